//! How long an evidence contract's texts can get once their placeholders are replaced. No text is built for this.

use std::collections::BTreeMap;

use super::arguments::Arguments;
use super::cases::CaseValue;
use super::contract::Evidence;
use super::placeholder::{template_length, word_length};
use crate::base::document::{Flaw, flaw};
use crate::base::limits::{FILLED_TEMPLATE_BYTES, WORD_BYTES};
use crate::base::units::Size;

const SEED_BYTES: u64 = 10;
/// A number that is drawn from a range has at most so many digits beyond those of its ends.
const DRAWN_DIGITS: u64 = 17;
/// What a data set's path is counted as in a template, since only the machine knows it.
const DATA_PATH_BYTES: u64 = 256;

/// The most that any value of one parameter takes.
#[derive(Clone, Copy, Default)]
struct Extent {
    /// As one text.
    joined: u64,
    /// As words: the longest of them, and their cost together.
    word: u64,
    cost: u64,
}

impl Extent {
    fn of_word(bytes: u64) -> Self {
        Self { joined: bytes, word: bytes, cost: Arguments::cost(bytes) }
    }

    fn of(value: &CaseValue) -> Self {
        let words = value.words();
        let lengths = || words.iter().map(|word| word.len() as u64);
        Self {
            joined: lengths().map(|bytes| bytes + 1).sum::<u64>().saturating_sub(1),
            word: lengths().max().unwrap_or(0),
            cost: lengths().map(Arguments::cost).sum(),
        }
    }

    fn widen(&mut self, other: Self) {
        self.joined = self.joined.max(other.joined);
        self.word = self.word.max(other.word);
        self.cost = self.cost.max(other.cost);
    }
}

fn extents(evidence: &Evidence) -> BTreeMap<&str, Extent> {
    let mut extents = BTreeMap::from([("seed", Extent::of_word(SEED_BYTES))]);
    for (name, value) in evidence.values().chain(evidence.guards().flat_map(|(_, case)| case)) {
        extents.entry(name).or_default().widen(Extent::of(value));
    }
    for (name, range) in &evidence.ranges {
        let ends = [range.places().min, range.places().max].map(|end| range.value_at(end));
        for value in range.choices().unwrap_or(&ends) {
            let bytes = Extent::of(value).word + DRAWN_DIGITS;
            extents.entry(name).or_default().widen(Extent::of_word(bytes));
        }
    }
    extents
}

impl Evidence {
    /// Counts each placeholder as its parameter's longest value. `templates` holds the text of each template.
    pub(super) fn validate_filled(&self, templates: &[Vec<u8>]) -> Result<(), Flaw> {
        let extents = extents(self);
        let longest = |name: &str| Some(extents.get(name)?.joined);
        let mut variables = Arguments::default();
        variables.add_variables(&self.env, |text| template_length(text.as_bytes(), longest))?;
        // A setup gets no case.
        for (key, words) in self.commands().filter(|(key, _)| *key != "setup") {
            let mut arguments = variables;
            for word in words {
                match word.strip_prefix('{').and_then(|rest| extents.get(rest.strip_suffix('}')?)) {
                    Some(whole) => arguments.add_list(key, whole.word, whole.cost)?,
                    None => arguments.add_word(key, word_length(word, longest))?,
                }
            }
        }
        if let Some(name) = &self.stdin
            && word_length(name, longest) >= WORD_BYTES
        {
            let most = Size(WORD_BYTES);
            flaw!(
                "stdin",
                "the name in `stdin` can reach {most}",
                "give a file's name there, and not its text"
            );
        }
        let in_template = |name: &str| longest(name).or(name.starts_with("data.").then_some(DATA_PATH_BYTES));
        let mut bytes = 0u64;
        for (index, (name, text)) in self.templates.iter().zip(templates).enumerate() {
            bytes = bytes.saturating_add(template_length(text, in_template));
            if bytes > FILLED_TEMPLATE_BYTES {
                let most = Size(FILLED_TEMPLATE_BYTES);
                flaw!(
                    format!("templates.{index}"),
                    "with `{name}` the templates can pass {most} once their placeholders are replaced",
                    "use fewer placeholders, or put a long value in a file and pass the file's name"
                );
            }
        }
        Ok(())
    }
}
