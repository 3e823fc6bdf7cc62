//! What one case and one seed make of an evidence contract's words.

use std::collections::BTreeMap;

use super::cases::{Case, CaseValue};
use super::contract::Evidence;
use super::placeholder::{fill, substitute};

/// The text of each placeholder in one trial.
pub fn values(case: &Case, seed: u32) -> BTreeMap<String, String> {
    let own = case.iter().map(|(name, value)| (name.clone(), value.words().join(" ")));
    [("seed".to_owned(), seed.to_string())].into_iter().chain(own).collect()
}

/// `command` for one case. A value is never split, and a list gives a word for each of its items.
pub fn fill_words(command: &[String], case: &Case, seed: u32) -> Vec<String> {
    let values = values(case, seed);
    let words = |word: &String| {
        let whole = word.strip_prefix('{').and_then(|rest| case.get(rest.strip_suffix('}')?));
        whole.map_or_else(|| vec![substitute(word, |name| values.get(name).cloned())], CaseValue::words)
    };
    command.iter().flat_map(words).collect()
}

impl Evidence {
    /// The command of one trial.
    pub fn argv(&self, case: &Case, seed: u32) -> Vec<String> {
        fill_words(&self.command, case, seed)
    }

    /// Its variables, with what `value` knows filled in.
    pub fn variables(&self, value: impl Fn(&str) -> Option<String>) -> BTreeMap<String, String> {
        let filled = |text: &String| String::from_utf8_lossy(&fill(text.as_bytes(), &value)).into_owned();
        self.env.iter().map(|(name, text)| (name.clone(), filled(text))).collect()
    }

    /// The name of the file that a trial is fed.
    pub fn stdin_for(&self, case: &Case) -> Option<String> {
        Some(substitute(self.stdin.as_ref()?, |name| Some(case.get(name)?.words().join(" "))))
    }
}
