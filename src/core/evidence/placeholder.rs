//! `{name}`: where a case's value goes, in a command, a variable or a template.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::base::limits::PLACEHOLDER_BYTES;

/// Each pair of braces with no brace inside, and the text between them.
fn braces(text: &[u8]) -> impl Iterator<Item = (Range<usize>, &str)> {
    memchr::memchr_iter(b'{', text).filter_map(|open| {
        let rest = &text[open + 1..];
        let length = memchr::memchr2(b'{', b'}', rest).filter(|length| rest[*length] == b'}')?;
        Some((open..open + length + 2, std::str::from_utf8(&rest[..length]).ok()?))
    })
}

fn replace<'a>(
    text: &[u8],
    found: impl Iterator<Item = (Range<usize>, &'a str)>,
    value: impl Fn(&str) -> Option<String>,
) -> Vec<u8> {
    let mut filled = Vec::with_capacity(text.len());
    let mut done = 0;
    for (span, name) in found {
        if let Some(value) = value(name) {
            filled.extend([&text[done..span.start], value.as_bytes()].concat());
            done = span.end;
        }
    }
    filled.extend(&text[done..]);
    filled
}

/// Replaces each `{name}` that `value` knows, in one pass, and leaves other braces as they are.
pub fn substitute(word: &str, value: impl Fn(&str) -> Option<String>) -> String {
    String::from_utf8_lossy(&replace(word.as_bytes(), braces(word.as_bytes()), value)).into_owned()
}

/// `${name}` is a variable of the deck's own language, as in LAMMPS or a shell.
fn in_deck(text: &[u8]) -> impl Iterator<Item = (Range<usize>, &str)> {
    braces(text).filter(|(span, name)| name.len() <= PLACEHOLDER_BYTES && !text[..span.start].ends_with(b"$"))
}

/// Like `substitute`, for a template. Every other byte stays as it is.
pub fn fill(template: &[u8], value: impl Fn(&str) -> Option<String>) -> Vec<u8> {
    replace(template, in_deck(template), value)
}

fn length<'a>(
    text: &[u8],
    found: impl Iterator<Item = (Range<usize>, &'a str)>,
    value_bytes: impl Fn(&str) -> Option<u64>,
) -> u64 {
    found.fold(text.len() as u64, |bytes, (span, name)| {
        value_bytes(name).map_or(bytes, |value| (bytes - span.len() as u64).saturating_add(value))
    })
}

/// The bytes that `substitute` would give, for values of these lengths.
pub fn word_length(word: &str, value_bytes: impl Fn(&str) -> Option<u64>) -> u64 {
    length(word.as_bytes(), braces(word.as_bytes()), value_bytes)
}

/// The same for `fill`.
pub fn template_length(template: &[u8], value_bytes: impl Fn(&str) -> Option<u64>) -> u64 {
    length(template, in_deck(template), value_bytes)
}

pub fn names_in_word(word: &str) -> impl Iterator<Item = &str> {
    braces(word.as_bytes()).map(|(_, name)| name)
}

pub fn names_in_template(template: &[u8]) -> impl Iterator<Item = &str> {
    in_deck(template).map(|(_, name)| name)
}

/// The parameter that `written` is nearly, and is not. Short names are often alike, so those count only if unused.
pub fn near_miss<'a>(
    written: &str,
    parameters: &BTreeSet<&'a str>,
    is_used: impl Fn(&str) -> bool,
) -> Option<&'a str> {
    let bare = Some(written.trim()).filter(|bare| {
        !bare.is_empty() && bare.len() <= PLACEHOLDER_BYTES && !parameters.contains(written)
    })?;
    let bare = bare.split([':', '!']).next().unwrap_or(bare).to_lowercase();
    parameters.iter().copied().find(|name| {
        let distance = strsim::damerau_levenshtein(&bare, &name.to_lowercase());
        let is_unused = *name != "seed" && !is_used(name);
        distance == 0
            || distance == 1 && (name.len() >= 4 || is_unused)
            || distance == 2 && name.len() >= 5 && is_unused
    })
}
