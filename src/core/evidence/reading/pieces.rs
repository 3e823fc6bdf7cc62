//! Cutting a text into outermost objects and the lines between them.

use std::ops::Range;

use super::literal;
use super::node::Node;

/// How much of the text beside an object goes into its label.
pub const LABEL_BYTES: usize = 200;

pub enum Piece {
    /// A line with no object in it.
    Line(Range<usize>),
    /// An object, or a list of objects. The label is empty if nothing but a progress bar shares its line.
    Object {
        node: Node,
        span: Range<usize>,
        label: String,
    },
    Broken {
        span: Range<usize>,
        label: String,
    },
}

pub struct Pieces<'a> {
    text: &'a str,
    at: usize,
    line_end: usize,
}

/// The words of `text`, so that "Epoch 1" and "Epoch 2" are one label.
pub fn label_of(text: &str) -> String {
    let text = &text[..text.floor_char_boundary(LABEL_BYTES)];
    text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

fn is_progress_bar(text: &str) -> bool {
    let has_count =
        text.as_bytes().windows(3).any(|w| w[0].is_ascii_digit() && w[1] == b'/' && w[2].is_ascii_digit());
    (has_count || text.contains('%') || text.ends_with("..")) && !text.ends_with([':', '='])
}

impl<'a> Pieces<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, line_end: 0 }
    }

    fn end_of_line(&self, at: usize) -> usize {
        memchr::memchr2(b'\n', b'\r', &self.text.as_bytes()[at..])
            .map_or(self.text.len(), |length| at + length)
    }

    /// Whether the bracket at `at` begins an object or a list of them, and is no part of prose.
    fn opens(&self, at: usize, is_first: bool) -> bool {
        let after = self.text[at + 1..].trim_start();
        if self.text.as_bytes()[at] == b'[' {
            return after.starts_with('{');
        }
        let rest = &self.text[at + 1..self.line_end];
        let inner = &rest[..rest.find(['{', '}']).unwrap_or(rest.len())];
        let is_closed = rest[inner.len()..].starts_with('}');
        let key = after.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        match is_first {
            true => !is_closed || inner.trim().is_empty() || inner.contains([':', '"']),
            false => inner.trim().is_empty() || after.starts_with(['"', '\'']) || key.starts_with(':'),
        }
    }

    /// Where an object ends that goes wrong at `fault`: after the lines that look like its remainder.
    fn end_of_broken(&self, start: usize, fault: usize) -> usize {
        let read = &self.text[start..fault];
        // A torn line may be followed by a whole object of its own.
        if read.ends_with(['\n', '\r']) && self.text[fault..].starts_with('{') {
            return fault;
        }
        let mut end = self.end_of_line(fault);
        let is_closed = self.text[fault..end].trim_end().ends_with('}') && !read.contains(['\n', '\r']);
        while !is_closed
            && self.text.get(end + 1..).is_some_and(|next| next.starts_with([' ', '\t', '"', '\'', ']', '}']))
        {
            end = self.end_of_line(end + 1);
        }
        end
    }

    /// Whether what follows `end` shows the object to be part of a larger one whose start is lost.
    fn is_inner(&self, end: usize) -> bool {
        let after = self.text[end..].trim_start();
        let goes_on = |rest: &str| rest.trim_start_matches(' ').starts_with(['\n', '\r', '{', '"', '\'']);
        after.starts_with([']', '}']) || after.strip_prefix(',').is_some_and(goes_on)
    }

    fn object(&mut self, start: usize) -> Piece {
        let before = self.text[self.at..start].trim();
        let mut label = if is_progress_bar(before) { String::new() } else { label_of(before) };
        let (node, end) = match literal::parse(self.text, start) {
            Ok((node, end)) if !self.is_inner(end) => (node, end),
            Ok((_, fault)) | Err(fault) => {
                self.at = self.end_of_broken(start, fault);
                return Piece::Broken { span: start..self.at, label };
            }
        };
        self.at = end;
        let after = &self.text[end..self.text.floor_char_boundary(end + LABEL_BYTES)];
        let after = after.split(['\n', '\r', '{']).next().unwrap_or_default().trim();
        if !is_progress_bar(after) {
            label += &label_of(after);
        }
        Piece::Object { node, span: start..end, label }
    }
}

impl Iterator for Pieces<'_> {
    type Item = Piece;

    fn next(&mut self) -> Option<Piece> {
        if self.at >= self.text.len() {
            return None;
        }
        if self.at >= self.line_end {
            self.line_end = self.end_of_line(self.at);
        }
        let line = &self.text[self.at..self.line_end];
        let indent = line.len() - line.trim_start().len();
        let mut brackets = memchr::memchr2_iter(b'{', b'[', line.as_bytes());
        if let Some(offset) = brackets.find(|offset| self.opens(self.at + offset, *offset == indent)) {
            return Some(self.object(self.at + offset));
        }
        let span = self.at..self.line_end;
        self.at = self.line_end + 1;
        Some(Piece::Line(span))
    }
}
