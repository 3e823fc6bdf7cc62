//! Output as a person would see it: without colours, and without R's `[1]` and its quotes.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::place::{Doubt, Place, PlacedObscurity, Stream};

/// How much of a line is quoted on each side of a snag.
const QUOTED: usize = 80;

/// No code reaches past its line, so a stray escape cannot hide a later result.
static ESCAPES: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\x1b(?:\[[0-9;:?]*[@-Z`-z]|\([AB0]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))").ok());
static R_LINES: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?mR)^\[1\] (?:"((?:[^"\\\n\r]|\\.)*)["\\]?[ ]*$)?"#).ok());

#[derive(Clone)]
pub struct CleanedOutput {
    pub stream: Stream,
    pub text: String,
}

/// A regex for words of ASCII, which stays fast in text that has other letters too.
pub fn ascii_regex(source: &str) -> Option<regex::bytes::Regex> {
    regex::bytes::RegexBuilder::new(source).unicode(false).multi_line(true).crlf(true).build().ok()
}

/// The line of `text` that holds the offset `at`, without its line break.
pub fn line_at(text: &str, at: usize) -> Range<usize> {
    let (before, after) = text.as_bytes().split_at(at.min(text.len()));
    let start = memchr::memrchr2(b'\n', b'\r', before).map_or(0, |end| end + 1);
    start..before.len() + memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len())
}

fn replaced(text: String, regex: &Option<Regex>, with: impl regex::Replacer) -> String {
    match regex.as_ref().map(|regex| regex.replace_all(&text, with)) {
        Some(Cow::Owned(changed)) => changed,
        _ => text,
    }
}

/// A line break inside R's string becomes a carriage return, which parts lines and is not counted as one.
fn unescaped(found: &Captures) -> String {
    let mut text = String::new();
    let mut characters = found.get(1).map_or("", |inner| inner.as_str()).chars();
    while let Some(c) = characters.next() {
        text.extend(match c {
            '\\' => characters.next().map(|c| match c {
                'n' => '\r',
                't' => '\t',
                other => other,
            }),
            _ => Some(c),
        });
    }
    text
}

impl CleanedOutput {
    /// Every line keeps its number.
    pub fn new(stream: Stream, bytes: &[u8]) -> Self {
        let mut text = encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n");
        if text.contains('\x1b') {
            text = replaced(text, &ESCAPES, "");
        }
        if text.contains('\x08') {
            text = text.replace('\x08', "\r");
        }
        Self { stream, text }
    }

    pub fn drop_r_prefixes(&mut self) {
        if self.text.contains("[1] ") {
            self.text = replaced(std::mem::take(&mut self.text), &R_LINES, unescaped);
        }
    }

    pub fn line_at(&self, at: usize) -> Range<usize> {
        line_at(&self.text, at)
    }

    pub fn place(&self, at: usize) -> Place {
        let before = &self.text.as_bytes()[..at.min(self.text.len())];
        Place { stream: self.stream, line: 1 + memchr::memchr_iter(b'\n', before).count() as u64 }
    }

    pub fn doubt(&self, PlacedObscurity { kind, metric, at }: PlacedObscurity) -> Doubt {
        let (before, after) = self.text.split_at(self.text.floor_char_boundary(at));
        let before = &before[before.ceil_char_boundary(before.len().saturating_sub(QUOTED))..];
        let after = &after[..after.floor_char_boundary(QUOTED)];
        let quote = [before.rsplit(['\n', '\r']).next(), after.split(['\n', '\r']).next()];
        let quote = quote.into_iter().flatten().collect::<String>().trim().to_owned();
        Doubt { kind, metric, place: self.place(at), quote }
    }
}
