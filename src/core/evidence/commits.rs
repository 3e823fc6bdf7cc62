//! `commits`: trials whose inputs come from commits of the contract's repository.

use std::collections::BTreeMap;

use super::cases::{Case, CaseValue};
use super::contract::{COMMIT, Commits, Evidence, Stage};
use crate::base::document::{Flaw, flaw};

impl Evidence {
    /// The commit whose files a run of `case` has.
    pub fn commit_of<'a>(&self, case: &'a Case) -> Option<&'a str> {
        self.commits.as_ref().and(case.get(COMMIT))?.0.as_str()
    }

    /// Whether the parameter `name` is the one that `commits` adds.
    pub fn is_a_commit(&self, name: &str) -> bool {
        self.commits.is_some() && name == COMMIT
    }

    pub fn subject_of(&self, hash: &str) -> Option<&str> {
        let Some(Commits::Found { subjects }) = &self.commits else { return None };
        subjects.get(hash).map(String::as_str)
    }

    /// Each value of `commit` that is written beside the cases.
    pub fn named_commits(&mut self) -> impl Iterator<Item = &mut serde_json::Value> {
        let seeks_one = self.rule.sought().is_some_and(|name| name == COMMIT);
        let expected = self.expect.iter_mut().filter(move |_| seeks_one);
        let expected = expected.filter_map(|check| Some(&mut check.value.as_mut()?.0));
        let known = self.calibration.iter_mut().map(|one| &mut one.case);
        let cases = self.arms.values_mut().chain(&mut self.control).chain(&mut self.baseline).chain(known);
        cases.filter_map(|case| Some(&mut case.get_mut(COMMIT)?.0)).chain(expected)
    }

    /// Whether its arms name commits although it has no `commits`. A `commit` that the program gets is its own parameter.
    pub fn compares_commits(&self) -> bool {
        let is_set = !self.arms.is_empty() && self.arms.values().all(|values| values.contains_key(COMMIT));
        is_set && (self.commits.is_some() || !self.uses(COMMIT) && self.templates.is_empty())
    }

    /// Runs each of its cases at each of `hashes`. What the setup builds then differs by commit, so it becomes a stage.
    pub fn set_commits(&mut self, hashes: &[String], subjects: BTreeMap<String, String>) -> Result<(), Flaw> {
        if self.parameters().any(|name| name == COMMIT) {
            flaw!(
                "commits",
                "`commits` adds the parameter `commit`, and there is one already",
                "rename that"
            );
        }
        if !self.compares_commits() {
            let values = Vec::from_iter(hashes.iter().map(|hash| CaseValue(hash.as_str().into())));
            self.cases = self.cases.crossed_with(COMMIT, values)?;
        }
        self.commits = Some(Commits::Found { subjects });
        if let Some(command) = self.setup.take() {
            self.stages.insert(0, Stage { command, inputs: None });
        }
        Ok(())
    }
}
