//! `{name}`: where a case's value goes, in a command, a variable or a template.

use std::collections::{BTreeMap, BTreeSet};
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

/// A name in lower case.
struct NameSpelling {
    letters: Vec<char>,
    /// A bit for each letter that it has. Several letters share a bit.
    letter_bits: u128,
}

impl NameSpelling {
    fn of(name: &str) -> Self {
        let letters: Vec<char> = name.to_lowercase().chars().collect();
        let letter_bits = letters.iter().fold(0, |bits, letter| bits | 1 << (u32::from(*letter) % 128));
        Self { letters, letter_bits }
    }

    /// The Damerau-Levenshtein distance, if it is at most 2.
    fn distance(&self, other: &Self) -> Option<usize> {
        // An edit brings in one letter at most, and takes out one at most.
        let unshared = (self.letter_bits ^ other.letter_bits).count_ones() as usize;
        (unshared.div_ceil(2)..=2).find(|edits| is_within(&self.letters, &other.letters, *edits))
    }
}

/// Whether so many edits, 2 at most, make one word the other. Unlike a table of all distances, this takes linear time.
fn is_within(one: &[char], other: &[char], edits: usize) -> bool {
    if one.len().abs_diff(other.len()) > edits {
        return false;
    }
    let same = one.iter().zip(other).take_while(|(own, theirs)| own == theirs).count();
    let one = &one[same..];
    let other = &other[same..];
    if one.is_empty() || other.is_empty() {
        return true;
    }
    // Each way on takes so many letters of each word, for so many edits.
    let goes_on = |own: usize, theirs: usize, cost: usize| {
        edits >= cost && is_within(&one[own..], &other[theirs..], edits - cost)
    };
    let is_swap =
        |own: usize, theirs: usize| one.get(own - 1) == other.first() && other.get(theirs - 1) == one.first();
    goes_on(1, 1, 1)
        || goes_on(1, 0, 1)
        || goes_on(0, 1, 1)
        || [(2, 2, 1), (2, 3, 2), (3, 2, 2)]
            .into_iter()
            .any(|(own, theirs, cost)| is_swap(own, theirs) && goes_on(own, theirs, cost))
}

/// Whether `written` is `name` with a typing mistake, or with two if it is long.
pub fn is_a_slip(written: &str, name: &str) -> bool {
    let edits = NameSpelling::of(written).distance(&NameSpelling::of(name));
    edits.is_some_and(|edits| edits <= name.len() / 4)
}

/// The names of the parameters, ready to be compared with many others.
pub struct ParameterSpellings<'a>(BTreeMap<&'a str, NameSpelling>);

impl<'a> ParameterSpellings<'a> {
    pub fn new(parameters: &BTreeSet<&'a str>) -> Self {
        Self(parameters.iter().map(|name| (*name, NameSpelling::of(name))).collect())
    }

    /// The parameter that `written` is nearly, and is not. Short names are often alike, so those count only if unused.
    pub fn near_miss(&self, written: &str, is_used: impl Fn(&str) -> bool) -> Option<&'a str> {
        let bare = Some(written.trim()).filter(|bare| {
            !bare.is_empty() && bare.len() <= PLACEHOLDER_BYTES && !self.0.contains_key(written)
        })?;
        let bare = NameSpelling::of(bare.split([':', '!']).next().unwrap_or(bare));
        let is_near = |name: &str, spelling: &NameSpelling| {
            let is_unused = || name != "seed" && !is_used(name);
            match bare.distance(spelling) {
                Some(0) => true,
                Some(1) => name.len() >= 4 || is_unused(),
                Some(_) => name.len() >= 5 && is_unused(),
                None => false,
            }
        };
        self.0.iter().find(|(name, spelling)| is_near(name, spelling)).map(|(name, _)| *name)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(20_000))]

        #[test]
        fn a_small_distance_is_that_of_damerau_and_levenshtein(one in "[abcé]{0,5}", other in "[abcé]{0,5}") {
            let wanted = Some(strsim::damerau_levenshtein(&one, &other)).filter(|distance| *distance <= 2);
            prop_assert_eq!(NameSpelling::of(&one).distance(&NameSpelling::of(&other)), wanted);
        }
    }
}
