//! Choosing the result among the records of a text, and refusing to if a later one may have been meant.

use std::ops::Range;

use super::mentions;
use super::node::{Extract, Node, Query, is_final};
use super::pairs::{self, PairBlock, PairBlocks};
use super::pieces::{LABEL_BYTES, Piece, Pieces, label_of};
use super::place::{Obscurity, PlacedObscurity};
use super::screen::line_at;
use super::series::{Entry, Series};

const LEVEL_KEYS: [&str; 8] =
    ["level", "levelname", "severity", "lvl", "log.level", "log_level", "@level", "record.level.name"];
const MESSAGE_KEYS: [&str; 6] = ["message", "msg", "event", "@message", "fields.message", "record.message"];
const QUIET_LEVELS: [&str; 7] = ["trace", "debug", "verbose", "fine", "info", "information", "notice"];

/// What was read, and what is wrong with it. A result with a snag lacks a checked metric.
pub type Chosen = (Option<Extract>, Option<PlacedObscurity>);

/// Whether `node` is a log entry with a message, and a level below warning.
fn is_quiet_log(node: &Node) -> bool {
    let is_quiet = |level: &Node| match level.number().map(|number| number.float()) {
        // 30 is information for the loggers that add a `pid`, and a warning for Python's.
        Some(number) => {
            number == 10.0
                || number == 20.0
                || number == 30.0 && node.named("pid").is_some() && node.named("hostname").is_some()
        }
        None => {
            level.text().is_some_and(|word| QUIET_LEVELS.iter().any(|known| known.eq_ignore_ascii_case(word)))
        }
    };
    let level = LEVEL_KEYS.iter().find_map(|key| node.named(key));
    level.is_some_and(is_quiet) && MESSAGE_KEYS.iter().any(|key| node.named(key).is_some())
}

struct ResultRecord<'a> {
    extract: Extract,
    /// An object, or else the last line of a block.
    span: Range<usize>,
    is_object: bool,
    label: String,
    step: Option<(&'a str, &'a str)>,
    /// The metric to which an earlier record under another label gave another value.
    rival: Option<&'a str>,
    follows_a_whole_line: bool,
}

struct RecordSearch<'a> {
    text: &'a str,
    query: Query<'a>,
    series: &'a mut Series,
    last: Option<ResultRecord<'a>>,
    /// The latest thing that keeps `last` from standing.
    snag: Option<PlacedObscurity>,
    /// The latest object that names no checked metric.
    stranger: Option<Extract>,
}

impl<'a> RecordSearch<'a> {
    fn is_result(&self, node: &Node) -> bool {
        self.query.names.iter().any(|name| node.named(name).is_some())
            || self.query.names.is_empty() && !is_quiet_log(node)
    }

    fn snag(&mut self, kind: Obscurity, at: usize) {
        self.snag = Some(PlacedObscurity::new(kind, self.query.names.first().unwrap_or(&""), at));
    }

    fn offer(&mut self, mut new: ResultRecord<'a>) {
        if let Some(old) = &self.last {
            let differs = |name: &&str| {
                old.extract
                    .node
                    .named(name)
                    .zip(new.extract.node.named(name))
                    .is_some_and(|(a, b)| !a.is_same(b))
            };
            // A message that only quotes the result leaves it as it is.
            if old.is_object
                && old.label.is_empty()
                && !new.label.is_empty()
                && !self.query.names.iter().any(differs)
                && !is_final(&new.label)
            {
                return;
            }
            new.follows_a_whole_line = self.text[old.span.end..].starts_with('\n');
            let is_rival = |name: &&str| differs(name) && !self.query.reduced.contains(name);
            new.rival = match &new.label {
                label if label.is_empty() || is_final(label) => None,
                label if *label == old.label => old.rival,
                _ => self.query.names.iter().copied().find(is_rival),
            };
        }
        self.snag.take_if(|snag| {
            snag.at < new.span.start && (snag.kind != Obscurity::Broken || self.query.reduced.is_empty())
        });
        if new.is_object && !self.has_object() {
            *self.series = Series::default();
        }
        self.series.push(self.entry(&new));
        self.last = Some(new);
    }

    fn entry(&self, record: &ResultRecord) -> Entry {
        let Extract { node, offsets, .. } = &record.extract;
        let span = offsets.first().map_or(record.span.start, |(_, at)| *at)..record.span.end;
        let context = if record.is_object {
            let before =
                &self.text[self.text.ceil_char_boundary(span.start.saturating_sub(LABEL_BYTES))..span.start];
            format!(
                "{} {}",
                before[line_at(before, before.len())].rsplit('}').next().unwrap_or_default(),
                node.fields(2)
            )
        } else {
            self.text[span.clone()].to_owned()
        };
        Entry {
            span,
            context,
            values: self.query.names.iter().map(|name| node.named(name).cloned()).collect(),
        }
    }

    fn has_object(&self) -> bool {
        self.last.as_ref().is_some_and(|last| last.is_object)
    }

    /// Text never takes the place of an object. It is only compared with it.
    fn block(&mut self, block: Option<PairBlock<'a>>) {
        let Some(block) = block.filter(|_| !self.has_object()) else { return };
        let extract = block.extract();
        let PairBlock { line: span, label, step, .. } = block;
        self.offer(ResultRecord {
            extract,
            span,
            is_object: false,
            label,
            step,
            rival: None,
            follows_a_whole_line: false,
        });
    }

    fn object(&mut self, node: Node, span: Range<usize>, mut label: String) {
        let node = match node {
            Node::List(mut items) if items.len() == 1 && self.is_result(&items[0]) => items.remove(0),
            Node::List(items) if items.iter().any(|item| self.is_result(item)) => {
                if self.query.reduced.is_empty() {
                    return self.snag(Obscurity::Several, span.start);
                }
                return items.into_iter().for_each(|item| self.object(item, span.clone(), label.clone()));
            }
            Node::List(_) => return,
            node => node,
        };
        let is_log = is_quiet_log(&node);
        let extract = Extract { node, at: span.start, offsets: Vec::new() };
        if self.is_result(&extract.node) {
            if is_log {
                label += " log";
            }
            self.offer(ResultRecord {
                extract,
                span,
                is_object: true,
                label,
                step: None,
                rival: None,
                follows_a_whole_line: false,
            });
        } else if label.is_empty() && !is_log {
            self.snag(Obscurity::Afterword, span.start);
            self.stranger = Some(extract);
        }
    }

    fn broken(&mut self, span: Range<usize>, label: &str) {
        let source = &self.text[span.clone()];
        let names_one =
            self.query.names.iter().any(|name| source.contains(name.rsplit('.').next().unwrap_or(name)));
        let is_alike = self.last.as_ref().is_some_and(|last| last.label == label);
        if label.is_empty() || is_final(label) || is_alike || names_one || span.end == self.text.len() {
            self.snag(Obscurity::Broken, span.start);
        }
    }

    fn scan(&mut self) {
        let mut blocks = PairBlocks::new(self.query);
        for piece in Pieces::new(self.text) {
            match piece {
                Piece::Line(_) if self.has_object() => {}
                Piece::Line(span) => self.block(blocks.take(&self.text[span.clone()], span)),
                Piece::Object { node, span, label } => {
                    if label.is_empty() || self.is_result(&node) {
                        self.block(blocks.close());
                    }
                    self.object(node, span, label);
                }
                Piece::Broken { span, label } => self.broken(span, &label),
            }
        }
        self.block(blocks.close());
    }

    /// The output's last line, if it has no line break and may be the start of a further result.
    fn cut(&self, last: &ResultRecord) -> Option<usize> {
        let start = self.text.rfind(['\n', '\r']).map_or(0, |at| at + 1);
        let tail = self.text[start..].trim();
        if tail.is_empty() || start < last.span.end {
            return (!last.is_object && last.follows_a_whole_line && last.span.end == self.text.len())
                .then_some(start);
        }
        let begins_a_line = tail.contains('\x1b') || "[1]".starts_with(tail);
        let words = label_of(tail);
        let is_alike = label_of(&self.text[last.span.clone()]).starts_with(&words)
            || self.query.names.iter().any(|name| name.starts_with(tail));
        (begins_a_line || !last.is_object && !words.is_empty() && is_alike).then_some(start)
    }

    /// A line that names another step than the result's.
    fn later_step(&self, last: &ResultRecord) -> Option<usize> {
        let (name, value) = last.step?;
        let mut at = last.span.end;
        self.text[at..].split_inclusive(['\n', '\r']).find_map(|line| {
            at += line.len();
            pairs::split(line, self.query)
                .iter()
                .any(|pair| pair.0 == name && pair.1 != value)
                .then_some(at - line.len())
        })
    }

    fn objection(&self, last: &ResultRecord, lowered: &str) -> Option<PlacedObscurity> {
        let first = self.query.names.first()?;
        let disagreement = |name: &&str| {
            let value = last.extract.node.named(name).filter(|_| !self.query.reduced.contains(name))?;
            let mut later = mentions::find(self.text, lowered, last.span.end, name);
            let found = later.find(|mention| mention.disagrees(value, !last.is_object))?;
            Some(PlacedObscurity::new(Obscurity::Disagrees, name, found.at))
        };
        let rival = last.rival.map(|name| PlacedObscurity::new(Obscurity::Rivals, name, last.span.start));
        let cut = || Some(PlacedObscurity::new(Obscurity::Cut, first, self.cut(last)?));
        let unfinished = || Some(PlacedObscurity::new(Obscurity::Unfinished, first, self.later_step(last)?));
        rival.or_else(|| self.query.names.iter().find_map(disagreement)).or_else(cut).or_else(unfinished)
    }

    /// The last place where a name that `found` lacks stands beside a value, or in other capitals.
    fn elsewhere(&self, found: Option<&Extract>, lowered: &str) -> Option<PlacedObscurity> {
        let name = self
            .query
            .names
            .iter()
            .find(|name| found.is_none_or(|found| found.node.named(name).is_none()))?;
        let mention = mentions::find(self.text, lowered, 0, name)
            .filter(|mention| {
                mention.has_number()
                    || mention.given().is_some() && !self.query.is_earlier
                    || !self.text[mention.at..].starts_with(name)
            })
            .last()?;
        Some(PlacedObscurity::new(Obscurity::Elsewhere, name, mention.at))
    }
}

/// The last record that names one of the names. With none, it is the last record of any kind.
pub fn choose(text: &str, query: Query, series: &mut Series) -> Chosen {
    let mut search = RecordSearch { text, query, series, last: None, snag: None, stranger: None };
    search.scan();
    let lowered = text.to_ascii_lowercase();
    let (found, snag) = match (search.last.take(), search.snag.take()) {
        (None, Some(PlacedObscurity { kind: Obscurity::Afterword, .. })) => (search.stranger.take(), None),
        (_, Some(snag @ PlacedObscurity { kind: Obscurity::Afterword, .. })) => {
            return (search.stranger, Some(snag));
        }
        (_, Some(snag)) => return (None, Some(snag)),
        (Some(last), None) => match search.objection(&last, &lowered) {
            Some(snag) => return (None, Some(snag)),
            None => (Some(located(last, text, query.names)), None),
        },
        (None, None) => (None, None),
    };
    let snag = snag.or_else(|| search.elsewhere(found.as_ref(), &lowered));
    (found, snag)
}

/// In an object over several lines, a metric is on the least indented line that has its key.
fn located(last: ResultRecord, text: &str, names: &[&str]) -> Extract {
    let mut extract = last.extract;
    for name in names.iter().filter(|name| last.is_object && !name.contains('.')) {
        let mut at = last.span.start;
        let lines = text[last.span.clone()].split_inclusive('\n').filter_map(|line| {
            at += line.len();
            let key = line.trim_start().trim_start_matches(['"', '\'']).strip_prefix(name)?;
            key.starts_with(['"', '\'', ':']).then(|| (line.len() - line.trim_start().len(), at - line.len()))
        });
        extract.offsets.extend(lines.min().map(|(_, at)| ((*name).to_owned(), at)));
    }
    extract
}
