//! A command as this machine runs it, with every placeholder filled.

use std::collections::BTreeMap;

use super::data;
use super::programs::Tooling;
use super::toolchain::Toolchain;
use crate::evidence::contract::Evidence;
use crate::evidence::placeholder::{names_in_template, substitute};
use crate::evidence::rendering;
use crate::evidence::trial::Spec;
use crate::exec::backend::job::Job;

impl Toolchain {
    /// The words that are really run: with the program's path, and each data set's.
    pub fn argv(&self, tooling: &Tooling, words: &[String]) -> Vec<String> {
        let paths = data::paths(&self.data);
        tooling.argv(words.iter().map(|word| substitute(word, |name| paths.get(name).cloned())).collect())
    }

    /// A setup has no case, so it gets only the variables that need none.
    pub fn setup_job(&self, tooling: &Tooling, evidence: &Evidence) -> Job {
        let paths = data::paths(&self.data);
        let known = evidence.placeholders();
        let mut env = evidence.variables(|name| paths.get(name).cloned());
        env.retain(|_, value| names_in_template(value.as_bytes()).all(|name| !known.contains(name)));
        Job { argv: self.argv(tooling, evidence.setup.as_deref().unwrap_or_default()), env, ..Job::default() }
    }

    pub fn job(&self, tooling: &Tooling, evidence: &Evidence, spec: &Spec) -> Job {
        let mut values = data::paths(&self.data);
        values.extend(rendering::values(&spec.case, spec.seed));
        Job {
            index: spec.index,
            argv: self.argv(tooling, &evidence.argv(&spec.case, spec.seed)),
            env: evidence.variables(|name| values.get(name).cloned()),
            stdin: evidence.stdin_for(&spec.case),
            values: if evidence.templates.is_empty() { BTreeMap::new() } else { values },
        }
    }
}
