//! A command as this machine runs it, with every placeholder filled.

use std::collections::BTreeMap;

use super::data;
use super::programs::Tooling;
use super::toolchain::Toolchain;
use crate::evidence::cases::Case;
use crate::evidence::contract::Evidence;
use crate::evidence::placeholder::{names_in_template, substitute};
use crate::evidence::rendering;
use crate::evidence::trial::Spec;
use crate::exec::backend::job::{Handout, Job};

impl Toolchain {
    fn data_paths(&self, tooling: &Tooling) -> BTreeMap<String, String> {
        data::paths(self.data.iter().filter(|set| tooling.sees_hidden || !self.is_hidden(set)))
    }

    /// The words that are really run: with the program's path, and each data set's.
    pub fn argv(&self, tooling: &Tooling, words: &[String]) -> Vec<String> {
        let paths = self.data_paths(tooling);
        tooling.argv(words.iter().map(|word| substitute(word, |name| paths.get(name).cloned())).collect())
    }

    /// A setup has no case, so it gets only the variables that need none. A candidate's has that one's values.
    pub fn setup_job(&self, tooling: &Tooling, evidence: &Evidence) -> Job {
        let paths = self.data_paths(tooling);
        let known = evidence.placeholders();
        let mut env = evidence.variables(|name| paths.get(name).cloned());
        env.retain(|_, value| names_in_template(value.as_bytes()).all(|name| !known.contains(name)));
        let tuned = evidence.rule.race().and_then(|race| evidence.arms.get(race.entrant()));
        let value = |name: &str| Some(tuned?.get(name)?.words().join(" "));
        let words: Vec<String> =
            evidence.setup.iter().flatten().map(|word| substitute(word, value)).collect();
        Job { argv: self.argv(tooling, &words), env, ..Job::default() }
    }

    /// The command of `evidence` for one case, as the job `index`.
    pub fn one_run(&self, tooling: &Tooling, evidence: &Evidence, index: u64, case: &Case, seed: u32) -> Job {
        let mut values = self.data_paths(tooling);
        values.extend(rendering::values(case, seed));
        let env = evidence.variables(|name| values.get(name).cloned());
        let judge = tooling.judge.as_ref().zip(evidence.judge.as_ref()).map(|(tooling, words)| Job {
            index,
            argv: self.argv(tooling, &rendering::fill_words(words, case, seed)),
            env: env.clone(),
            ..Job::default()
        });
        Job {
            index,
            argv: self.argv(tooling, &evidence.argv(case, seed)),
            env,
            judge: judge.map(Box::new),
            stdin: evidence.stdin_for(case),
            values: if evidence.templates.is_empty() { BTreeMap::new() } else { values },
            ..Job::default()
        }
    }

    /// An analysis has the values of its group, and otherwise what a setup has.
    pub fn analysis_job(&self, tooling: &Tooling, evidence: &Evidence, spec: &Spec, handout: Handout) -> Job {
        let words =
            rendering::fill_words(evidence.analysis.as_deref().unwrap_or_default(), &spec.case, spec.seed);
        Job {
            index: spec.index,
            argv: self.argv(tooling, &words),
            handout,
            ..self.setup_job(tooling, evidence)
        }
    }
}
