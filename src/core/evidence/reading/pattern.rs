//! Reading one metric by the last match of a regex.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex};

use regex::{Captures, Regex, RegexBuilder};
use regex_syntax::hir::{Class, Hir, HirKind};

use super::node::Node;
use super::number::{Numeral, is_no_number};
use super::place::Obscurity;
use super::screen::line_at;
use super::series::{Entry, Series};
use crate::base::limits::{ALL_COMPILED_BYTES, COMPILED_BYTES, PATTERN_BYTES};
use crate::base::sync::locked;
use crate::base::units::Size;
use crate::evidence::units;

/// Matches are gone through one by one only within so many bytes, since each search may read to the end.
const WINDOW: usize = 1024;
/// How much of a match's line is looked at, on each side of its value.
const CONTEXT: usize = 200;
/// Each trial needs the same few patterns.
const KEPT: usize = 256;
/// About what a literal byte, or one range of a class, takes once compiled.
const STATE_BYTES: usize = 64;
static KNOWN: LazyLock<Mutex<HashMap<String, Arc<Pattern>>>> = LazyLock::new(Mutex::default);

pub struct Pattern {
    whole: Regex,
    /// The group that holds the value.
    group: usize,
    /// What comes before that group, if that has a word in it, and the same with the group.
    lead: Option<(Regex, Regex)>,
    /// The last word before the group, with a bound after it in place of a value.
    bound: Option<Regex>,
    estimated_bytes: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum BadPattern {
    #[error("it is longer than {PATTERN_BYTES} bytes")]
    Long,
    #[error("it is larger than {} once compiled", Size(COMPILED_BYTES as u64))]
    Large,
    #[error("{0}")]
    Syntax(String),
    #[error("it has {0} groups, and none is named `value`")]
    Groups(usize),
}

fn build(source: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(source).multi_line(true).crlf(true).size_limit(COMPILED_BYTES).build()
}

fn parse(source: &str) -> Result<Hir, BadPattern> {
    if source.len() > PATTERN_BYTES {
        return Err(BadPattern::Long);
    }
    let hir = regex_syntax::ParserBuilder::new().multi_line(true).crlf(true).build().parse(source);
    hir.map_err(|error| match error {
        regex_syntax::Error::Parse(error) => BadPattern::Syntax(error.kind().to_string()),
        regex_syntax::Error::Translate(error) => BadPattern::Syntax(error.kind().to_string()),
        other => BadPattern::Syntax(other.to_string()),
    })
}

/// A counted repeat is compiled as so many copies. The parser bounds the depth.
fn estimate(hir: &Hir) -> usize {
    let bytes = match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => STATE_BYTES,
        HirKind::Literal(text) => STATE_BYTES * text.0.len(),
        HirKind::Class(Class::Unicode(class)) => STATE_BYTES * class.ranges().len().max(1),
        HirKind::Class(Class::Bytes(class)) => STATE_BYTES * class.ranges().len().max(1),
        HirKind::Repetition(repeat) => {
            estimate(&repeat.sub).saturating_mul(repeat.max.unwrap_or(repeat.min).max(1) as usize)
        }
        HirKind::Capture(group) => STATE_BYTES + estimate(&group.sub),
        HirKind::Concat(parts) | HirKind::Alternation(parts) => {
            parts.iter().map(estimate).fold(0, usize::saturating_add)
        }
    };
    bytes.min(COMPILED_BYTES)
}

/// About what `source` takes once compiled, without compiling it. One that cannot be parsed takes nothing.
pub fn estimated_bytes(source: &str) -> usize {
    let known = locked(&KNOWN).get(source).cloned();
    match known {
        Some(pattern) => pattern.estimated_bytes,
        None => parse(source).map_or(0, |hir| estimate(&hir)),
    }
}

fn lead(hir: &Hir, group: usize) -> Option<(Regex, Regex)> {
    let HirKind::Concat(parts) = hir.kind() else { return None };
    let at = parts
        .iter()
        .position(|part| matches!(part.kind(), HirKind::Capture(own) if own.index as usize == group))?;
    let is_word = |part: &Hir| matches!(part.kind(), HirKind::Literal(text) if text.0.iter().any(u8::is_ascii_alphabetic));
    let is_letter = |part: &Hir| {
        matches!(part.kind(), HirKind::Class(_))
            && build(&part.to_string()).is_ok_and(|class| !class.is_match("0 .:=-"))
    };
    let up_to = |end: usize| build(&Hir::concat(parts[..end].to_vec()).to_string()).ok();
    parts[..at].iter().any(|part| is_word(part) || is_letter(part)).then(|| up_to(at).zip(up_to(at + 1)))?
}

fn bound(hir: &Hir) -> Option<Regex> {
    let HirKind::Concat(parts) = hir.kind() else { return None };
    let before = parts.iter().take_while(|part| !matches!(part.kind(), HirKind::Capture(_)));
    let words = before.filter_map(|part| match part.kind() {
        HirKind::Literal(text) => std::str::from_utf8(&text.0).ok(),
        _ => None,
    });
    let word = words
        .map(|text| text.trim_end_matches([' ', '=', ':']))
        .filter(|word| word.ends_with(char::is_alphanumeric))
        .last()?;
    build(&format!(r"\b{}[ \t]*[<>][ \t]*[-.0-9]", regex::escape(word))).ok()
}

/// The last match that begins at `from` or later.
fn last_match<'t>(regex: &Regex, text: &'t str, from: usize) -> Option<Captures<'t>> {
    let mut low = regex.find_at(text, from)?.start();
    let mut high = text.len();
    let first = low;
    while high.saturating_sub(low) > WINDOW {
        let middle = text.floor_char_boundary(low.midpoint(high));
        match regex.find_at(text, middle) {
            Some(found) => low = found.start(),
            None => high = middle,
        }
    }
    // The halving may have cut into a match, so the count starts a little earlier.
    let mut at = text.floor_char_boundary(low.saturating_sub(WINDOW)).max(first);
    let mut last = None;
    while at <= text.len()
        && let Some(found) = regex.find_at(text, at)
    {
        at = if found.is_empty() {
            text.ceil_char_boundary(found.end() + 1).max(found.end() + 1)
        } else {
            found.end()
        };
        last = Some(found.start());
    }
    regex.captures_at(text, last?)
}

/// Whether the number at `span` goes on beyond it.
fn is_partial(text: &str, span: &Range<usize>, ends_the_match: bool) -> bool {
    let digit = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
    let mut before = text[..span.start].chars().rev();
    let goes_back = match (before.next(), before.next()) {
        (Some('0'..='9'), _) | (Some('.'), Some('0'..='9' | ' ')) => true,
        (Some('-' | '+'), Some('e' | 'E')) => before.next().is_some_and(|c| c.is_ascii_digit()),
        (Some('-'), earlier) => earlier.is_none_or(|c| !c.is_alphanumeric() && c != '-'),
        _ => false,
    };
    let after = &text[span.end..];
    let exponent =
        after.strip_prefix(['e', 'E', 'D', 'd']).map(|rest| rest.strip_prefix(['+', '-']).unwrap_or(rest));
    let goes_on =
        digit(after) || exponent.is_some_and(digit) || after.strip_prefix(['.', ',']).is_some_and(digit);
    goes_back || ends_the_match && goes_on
}

/// A regex that is only matched, and so may have any groups.
pub fn plain(source: &str) -> Result<Arc<Pattern>, BadPattern> {
    Pattern::compile(source).or_else(|bad| match bad {
        BadPattern::Groups(_) => Pattern::compile(&format!("(?<value>{source})")),
        _ => Err(bad),
    })
}

/// The value at `span`, with the unit that follows it if that is to be kept.
pub fn value(text: &str, span: Range<usize>, keeps_unit: bool) -> Node {
    let word = text[span.clone()].trim();
    let number = word.strip_suffix([',', ';', '.']).filter(|bare| Numeral::parse(bare).is_some());
    let unit = (keeps_unit && Numeral::parse(word).is_some()).then(|| units::leading(&text[span.end..]));
    Node::Word(format!("{}{}", number.unwrap_or(word), unit.flatten().unwrap_or_default()))
}

fn entry(text: &str, own: Range<usize>, keeps_unit: bool) -> Entry {
    let start = text.ceil_char_boundary(own.start.saturating_sub(CONTEXT));
    let line = line_at(&text[start..text.floor_char_boundary(own.end + CONTEXT)], own.start - start);
    let span = start + line.start..start + line.end;
    let is_partial = Numeral::parse(&text[own.clone()]).is_some() && is_partial(text, &own, true);
    // A part of a number must not enter a reduction, and the whole word will not pass for a number.
    let value =
        if is_partial { Node::Word(text[span.clone()].to_owned()) } else { value(text, own, keeps_unit) };
    Entry { context: text[span.clone()].to_owned(), span, values: vec![Some(value)] }
}

impl Pattern {
    pub fn is_match(&self, line: &str) -> bool {
        self.whole.is_match(line)
    }

    /// Its last matches, up to the one whose value is at `last`. The context of each is its line.
    pub fn series(&self, text: &str, last: &Range<usize>, keeps_unit: bool) -> Series {
        let mut series = Series::default();
        let mut at = 0;
        // A search may read to the end of its text, so each one gets only a window of it.
        while at < last.start {
            let start = at;
            let end = text.ceil_char_boundary(start + 2 * WINDOW);
            let found = self.whole.captures_at(&text[..end], start);
            let is_whole = |found: &Captures| found.get_match().end() < end || end == text.len();
            let Some(found) = found.filter(is_whole) else {
                at = text.ceil_char_boundary(start + WINDOW);
                continue;
            };
            at = text.ceil_char_boundary(found.get_match().end().max(start + 1));
            if let Some(own) = found.get(self.group).filter(|own| own.end() <= last.start) {
                series.push(entry(text, own.range(), keeps_unit));
            }
        }
        series.push(entry(text, last.clone(), keeps_unit));
        series
    }

    pub fn compile(source: &str) -> Result<Arc<Self>, BadPattern> {
        let known = || locked(&KNOWN);
        if let Some(pattern) = known().get(source) {
            return Ok(Arc::clone(pattern));
        }
        let pattern = Arc::new(Self::new(source)?);
        let mut known = known();
        let bytes: usize = known.values().chain([&pattern]).map(|one| one.estimated_bytes).sum();
        if known.len() >= KEPT || bytes > ALL_COMPILED_BYTES {
            known.clear();
        }
        known.insert(source.to_owned(), Arc::clone(&pattern));
        Ok(pattern)
    }

    fn new(source: &str) -> Result<Self, BadPattern> {
        let hir = parse(source)?;
        let whole = build(source).map_err(|error| match error {
            regex::Error::CompiledTooBig(_) => BadPattern::Large,
            other => BadPattern::Syntax(other.to_string()),
        })?;
        let groups = whole.captures_len() - 1;
        let named = whole.capture_names().position(|name| name == Some("value"));
        let group = named.or((groups <= 1).then_some(groups)).ok_or(BadPattern::Groups(groups))?;
        Ok(Self {
            lead: lead(&hir, group),
            bound: bound(&hir),
            whole,
            group,
            estimated_bytes: estimate(&hir),
        })
    }

    /// A later place with the words before the value, and then a value that the group does not take.
    fn unmatched(&self, text: &str, from: usize) -> Option<usize> {
        let (lead, with_group) = self.lead.as_ref()?;
        let found = last_match(lead, text, from)?.get(0)?;
        let rest = text[found.end()..].trim_start_matches([' ', '\t']);
        let word = rest.split(|c: char| c.is_whitespace() || ",;)".contains(c)).next().unwrap_or_default();
        let is_value = rest.is_empty() || is_no_number(word) || Numeral::parse(word).is_some();
        let taken = with_group.find_at(text, found.start()).filter(|taken| taken.start() == found.start());
        let is_whole = taken.is_some_and(|taken| {
            taken.end() >= text.len() - rest.len() + word.len() && taken.end() < text.len()
        });
        (is_value && !is_whole).then_some(found.start())
    }

    /// Where the value is, if anything matches.
    pub fn find(&self, text: &str) -> Result<Option<Range<usize>>, (Obscurity, usize)> {
        let Some(found) = last_match(&self.whole, text, 0) else { return Ok(None) };
        let whole = found.get_match();
        let bounded = || Some(self.bound.as_ref()?.find_at(text, whole.end())?.start());
        if let Some(at) = self.unmatched(text, whole.end()).or_else(bounded) {
            return Err((Obscurity::Unmatched, at));
        }
        let span = found.get(self.group).ok_or((Obscurity::Unreadable, whole.start()))?.range();
        if Numeral::parse(&text[span.clone()]).is_some() && is_partial(text, &span, span.end == whole.end()) {
            return Err((Obscurity::Partial, span.start));
        }
        Ok(Some(span))
    }
}
