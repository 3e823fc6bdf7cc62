//! Whether Linux would start a program with words and variables of given lengths.

use std::collections::BTreeMap;

use crate::base::document::{Flaw, flaw};
use crate::base::limits::{ARGUMENT_BYTES, WORD_BYTES};
use crate::base::text::clip;
use crate::base::units::Size;

const REMEDY: &str = "put long text in a file, and pass the file's name";
/// Linux also counts the closing NUL of each word or variable, and the pointer to it.
const OVERHEAD: u64 = 9;

/// The bytes of one command's words and variables so far.
#[derive(Clone, Copy, Default)]
pub struct Arguments(u64);

impl Arguments {
    /// Counts a word of the command at `key`.
    pub fn add_word(&mut self, key: &str, bytes: u64) -> Result<(), Flaw> {
        self.add_list(key, bytes, Self::cost(bytes))
    }

    /// Counts the words of a list, by the longest of them and their cost together.
    pub fn add_list(&mut self, key: &str, longest: u64, cost: u64) -> Result<(), Flaw> {
        if longest >= WORD_BYTES {
            let most = Size(WORD_BYTES);
            flaw!(
                key,
                "a word of `{key}` can reach {longest} bytes, and Linux takes less than {most} for one",
                "{REMEDY}"
            );
        }
        self.add(key, cost)
    }

    /// Counts the table `env`. `length` gives the bytes that a value can reach.
    pub fn add_variables(
        &mut self,
        env: &BTreeMap<String, String>,
        length: impl Fn(&str) -> u64,
    ) -> Result<(), Flaw> {
        for (name, value) in env {
            let bytes = length(value).saturating_add(name.len() as u64 + 1);
            if bytes >= WORD_BYTES {
                let most = Size(WORD_BYTES);
                let shown = clip(name, 80);
                flaw!(
                    format!("env.{name}"),
                    "the variable `{shown}` can reach {bytes} bytes, and Linux takes less than {most} for one",
                    "{REMEDY}"
                );
            }
            self.add("env", Self::cost(bytes))?;
        }
        Ok(())
    }

    /// What a word or a variable of `bytes` takes of the room for all.
    pub fn cost(bytes: u64) -> u64 {
        bytes.saturating_add(OVERHEAD)
    }

    fn add(&mut self, key: &str, cost: u64) -> Result<(), Flaw> {
        self.0 = self.0.saturating_add(cost);
        if self.0 > ARGUMENT_BYTES {
            let most = Size(ARGUMENT_BYTES);
            flaw!(key, "with `{key}`, the words and variables of one command can pass {most}", "{REMEDY}");
        }
        Ok(())
    }
}
