//! The columns that a command needs of its file of cases.

use std::collections::BTreeSet;

use super::case_list::CaseList;
use super::contract::Evidence;
use super::placeholder::names_in_word;
use crate::base::error::Error;
use crate::base::text::{clip, likeness, nearest};

/// Whether `{name}` in `word` is a placeholder, and no part of a shell's, awk's or Python's own language.
fn is_a_placeholder(word: &str, name: &str) -> bool {
    let is_part = |c: char| c.is_alphanumeric() || c == '_';
    let braced = format!("{{{name}}}");
    let is_plain = name.starts_with(char::is_alphabetic) && name.chars().all(is_part) && name != "print";
    let is_bare = word.match_indices(&braced).any(|(at, _)| !word[..at].ends_with(['$', '%', '@', '{']));
    // The script in this word has a variable of that name, which an f-string shows.
    let is_a_variable = (word.contains("f\"") || word.contains("f'"))
        && word.replace(&braced, "").split(|c| !is_part(c)).any(|own| own == name);
    is_plain && is_bare && !is_a_variable
}

impl Evidence {
    /// The placeholders that only its file of cases can fill.
    pub fn needed_columns(&self) -> BTreeSet<&str> {
        let known = self.placeholders();
        let words = self
            .command
            .iter()
            .chain(self.judge.iter().flatten())
            .chain(&self.stdin)
            .chain(self.env.values());
        let names = words.flat_map(|word| names_in_word(word).filter(|name| is_a_placeholder(word, name)));
        names.filter(|name| !known.contains(name)).collect()
    }
}

/// Refuses `cases` unless they have each of `needed`, and each of `likely` that they have in other capitals.
pub fn require(cases: &CaseList, needed: &BTreeSet<&str>, likely: &BTreeSet<&str>) -> Result<(), Error> {
    let columns = || cases.names().iter().map(String::as_str);
    for name in needed.union(likely).filter(|name| columns().all(|column| column != **name)) {
        let is_unused = |column: &&str| !needed.contains(column) && !likely.contains(column);
        let near = nearest(name, columns().filter(is_unused)).filter(|near| likeness(name, near) > 0.8);
        let remedy = match near {
            Some(near) if near.to_lowercase() == name.to_lowercase() => {
                format!("capitals matter: call the column `{name}`, or write `{{{near}}}`")
            }
            _ if !needed.contains(name) => continue,
            Some(near) => format!("call the column `{near}` just `{name}`, or write `{{{near}}}`"),
            None => format!("add a column `{name}`, with the names in the first row"),
        };
        let all = columns().collect::<Vec<_>>().join("`, `");
        let cause = format!(
            "no column is called `{name}`, so `{{{name}}}` has no value; the header has `{}`",
            clip(&all, 200)
        );
        return Err(Error::input(cause, remedy));
    }
    Ok(())
}
