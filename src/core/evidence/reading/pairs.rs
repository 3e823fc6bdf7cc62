//! Lines of `name: value` or `name = value`, and the blocks that they form.

use std::ops::Range;

use super::node::{Extract, Node, Query, is_step};
use super::pieces::label_of;
use crate::base::limits::{METRIC_NAME_BYTES, UNCHECKED_VALUES};
use crate::evidence::units;

const BETWEEN: [char; 3] = [',', ';', '|'];

/// A value's text, and what follows it. A comma before a digit is part of the value.
fn first_value(text: &str, is_earlier: bool) -> (&str, &str) {
    let quoted = text.strip_prefix('"').and_then(|inner| Some(inner.find('"')? + 2));
    let ends = |(at, c): &(usize, char)| {
        let is_in_number = *c == ',' && text[at + 1..].starts_with(|c: char| c.is_ascii_digit());
        c.is_whitespace() || BETWEEN.contains(c) && !is_in_number
    };
    let end = quoted.or_else(|| Some(text.char_indices().find(ends)?.0)).unwrap_or(text.len());
    // Several words are one text, up to the next pair.
    let rest = text.trim_start_matches(|c: char| c.is_alphabetic() || c == ' ');
    if !is_earlier && (rest.is_empty() || rest.starts_with(BETWEEN)) {
        return text.split_at(text[..text.len() - rest.len()].trim_end().len());
    }
    let unit = (!is_earlier && end < text.len()).then(|| units::leading(&text[end..])).flatten();
    // In `epoch: 1 min loss: 0.3`, `min` begins a name.
    let is_own =
        |unit: &&str| units::split(&text[..end + unit.len()]).is_some() && !text[end..].starts_with(" min ");
    text.split_at(end + unit.filter(is_own).map_or(0, str::len))
}

fn named(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = text.split_once([':', '='])?;
    let name = name.trim();
    (!name.is_empty() && name.len() <= METRIC_NAME_BYTES).then(|| (name, rest.trim()))
}

/// The pairs of a line that holds nothing else.
fn several(line: &str, is_earlier: bool) -> Option<Vec<(&str, &str)>> {
    let mut pairs = Vec::new();
    let mut rest = line;
    let mut may_have_spaces = true;
    while !rest.is_empty() {
        let (name, after) = named(rest).filter(|(name, _)| may_have_spaces || !name.contains(' '))?;
        let (value, after) = first_value(after, is_earlier);
        if value.is_empty()
            || value.contains([':', '=']) && !value.starts_with(|c: char| c.is_ascii_digit() || c == '"')
        {
            return None;
        }
        pairs.push((name, value));
        may_have_spaces = after.trim_start().starts_with(BETWEEN);
        rest = after.trim_start_matches(|c: char| c.is_whitespace() || BETWEEN.contains(&c));
    }
    Some(pairs)
}

/// The names and values of a line. It has none if it is prose.
pub fn split<'a>(line: &'a str, query: Query) -> Vec<(&'a str, &'a str)> {
    several(line.trim(), query.is_earlier).unwrap_or_else(|| Vec::from_iter(named(line)))
}

fn node(value: &str) -> Node {
    let quoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    // A sentence's full stop, NumPy's type and the brackets of a list of one are no part of a number.
    let bare = value.strip_suffix('.').or_else(|| value.strip_prefix('[')?.strip_suffix(']'));
    let wrapped = || Some(value.strip_prefix("np.")?.split_once('(')?.1.trim_end_matches(')'));
    let number =
        bare.or_else(wrapped).map(str::trim).filter(|bare| Node::Word((*bare).to_owned()).number().is_some());
    quoted.map_or_else(|| Node::Word(number.unwrap_or(value).to_owned()), |text| Node::Text(text.to_owned()))
}

/// One record of pairs.
#[derive(Default)]
pub struct PairBlock<'a> {
    pairs: Vec<(&'a str, &'a str)>,
    offsets: Vec<(String, usize)>,
    /// The heading that it is indented under, and the words that its line gives before it.
    pub label: String,
    /// The step that it belongs to.
    pub step: Option<(&'a str, &'a str)>,
    /// The last line that gave it a checked metric.
    pub line: Range<usize>,
}

impl PairBlock<'_> {
    pub fn has_result(&self) -> bool {
        !self.offsets.is_empty()
    }

    pub fn extract(&self) -> Extract {
        let pairs = self.pairs.iter().map(|(name, value)| ((*name).to_owned(), node(value)));
        Extract { node: Node::Table(pairs.collect()), at: self.line.start, offsets: self.offsets.clone() }
    }
}

/// Gathers lines into blocks. Prose ends a block, and so does a checked name that comes again.
pub struct PairBlocks<'a> {
    query: Query<'a>,
    pub open: PairBlock<'a>,
    /// The latest step that a pair has named.
    step: Option<(&'a str, &'a str)>,
    heading: Option<(usize, &'a str)>,
}

impl<'a> PairBlocks<'a> {
    /// With no names, every number counts as checked.
    pub fn new(query: Query<'a>) -> Self {
        Self { query, open: PairBlock::default(), step: None, heading: None }
    }

    fn has_unit(&self, value: &str) -> bool {
        !self.query.is_earlier && units::split(value).is_some_and(|(_, unit)| unit != "%")
    }

    fn is_checked(&self, (name, value): &(&str, &str)) -> bool {
        if self.query.names.is_empty() {
            self.open.offsets.len() < UNCHECKED_VALUES
                && (node(value).number().is_some() || self.has_unit(value))
        } else {
            self.query.names.contains(name)
        }
    }

    pub fn close(&mut self) -> Option<PairBlock<'a>> {
        Some(std::mem::take(&mut self.open)).filter(PairBlock::has_result)
    }

    /// Takes a line, and returns the block with a result that it ends.
    pub fn take(&mut self, line: &'a str, span: Range<usize>) -> Option<PairBlock<'a>> {
        if line.trim().is_empty() {
            return None;
        }
        let indent = line.len() - line.trim_start().len();
        self.heading.take_if(|(depth, _)| indent <= *depth);
        let pairs = split(line, self.query);
        let has = |name: &str| self.open.offsets.iter().any(|(own, _)| own == name);
        let is_over = pairs.is_empty() || pairs.iter().any(|(name, _)| has(name));
        let closed = if is_over { self.close() } else { None };
        if let [(title, "")] = pairs[..] {
            self.heading = Some((indent, title));
        }
        let mut label = self
            .heading
            .filter(|(depth, _)| indent > *depth)
            .map_or(String::new(), |(_, title)| label_of(title));
        for pair in pairs {
            self.add(pair, &mut label, &span);
        }
        closed
    }

    fn add(&mut self, pair @ (name, value): (&'a str, &'a str), label: &mut String, span: &Range<usize>) {
        let is_checked = self.is_checked(&pair);
        let has_unit = self.has_unit(value);
        let block = &mut self.open;
        if is_checked {
            if !block.has_result() {
                block.label.clone_from(label);
                block.step = self.step.take();
            }
            if block.offsets.iter().all(|(own, _)| own != name) {
                block.offsets.push((name.to_owned(), span.start));
            }
            block.line = span.clone();
            return block.pairs.push(pair);
        }
        if Node::plain(value).is_none() && !has_unit && label.len() < METRIC_NAME_BYTES {
            *label += &label_of(value);
        } else if is_step(name) && !name.eq_ignore_ascii_case("time") && name != "t" {
            self.step = Some(pair);
        }
        if block.pairs.len() < UNCHECKED_VALUES && !value.is_empty() && (has_unit || !value.contains(' ')) {
            block.pairs.retain(|(own, _)| *own != name);
            block.pairs.push(pair);
        }
    }
}
