//! Stages: the commands that run before a trial's own, and the files that each command sees.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::cases::{Case, CaseValue};
use super::caution::TemplateNames;
use super::contract::COMMIT;
use super::contract::{Evidence, Stage};
use super::files::Files;
use super::placeholder::{names_in_word, substitute};
use super::race::Promotion;
use super::rendering::fill_words;
use super::selection::ParameterSelection;
use crate::base::document::{Flaw, flaw};
use crate::base::limits::{SEEN_ENTRIES, STAGES};
use crate::base::path::RelPath;

/// The files of a commit are recorded as those of a stage with this number.
pub const CHECKOUT: u32 = 0;

/// Which run of a stage something belongs to, within its attempt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StageRun {
    /// The position among the stages, from 1, or [`CHECKOUT`].
    pub number: u32,
    /// The values that it and the stages before it name.
    #[serde(default, skip_serializing_if = "Case::is_empty")]
    pub values: Case,
    /// Whether it has the files of the other arm of a race.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_rival: bool,
    /// Tells a further run with the same values from the first, and from the others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub draw: Option<u64>,
}

impl StageRun {
    pub fn checkout(commit: &str) -> Self {
        let values = Case::from([(COMMIT.to_owned(), CaseValue(commit.into()))]);
        Self { number: CHECKOUT, values, is_rival: false, draw: None }
    }

    pub fn first(&self) -> Self {
        Self { draw: None, ..self.clone() }
    }
}

/// The data set that an entry of `inputs` names, and the path inside it.
pub fn data_entry(entry: &str) -> Option<(&str, &str)> {
    let (name, inner) = entry.strip_prefix("{data.")?.split_once('}')?;
    Some((name, inner.trim_start_matches('/')))
}

/// The files among `held` that are `name` or lie inside it.
pub fn files_within<'a>(held: &'a Files, name: &'a RelPath) -> impl Iterator<Item = &'a RelPath> {
    let following = held.range(name..).map(|(own, _)| own);
    following.take_while(|own| own.as_str().starts_with(name.as_str())).filter(|own| own.is_within(name))
}

/// The words of `command`, and the parts of those that are lines for a shell.
fn names_in_command(command: &[String]) -> impl Iterator<Item = &str> {
    let is_a_gap = |c: char| c.is_whitespace() || ";&|<>()='\"".contains(c);
    command.iter().flat_map(move |word| word.split(is_a_gap).chain([word.as_str()]))
}

impl Stage {
    /// Whether it may see the input `name`, for some case.
    fn may_see(&self, name: &RelPath) -> bool {
        let Some(listed) = &self.inputs else { return true };
        let covers = |entry: &str| match entry.split_once('{') {
            Some((start, _)) => {
                data_entry(entry).is_none() && name.as_str().starts_with(start.trim_start_matches("./"))
            }
            None => RelPath::try_from(entry.to_owned()).is_ok_and(|entry| name.is_within(&entry)),
        };
        let named = names_in_command(&self.command).filter(|word| !word.contains('{'));
        listed.iter().map(String::as_str).chain(named).any(covers)
    }
}

impl Evidence {
    /// Whether anything makes files before its command runs.
    pub fn builds(&self) -> bool {
        self.setup.is_some() || !self.stages.is_empty() || self.commits.is_some()
    }

    /// Whether its commands have files of their own, so that an edit may leave some of them as they were.
    pub fn has_separate_files(&self) -> bool {
        self.inputs.is_some() || !self.stages.is_empty() || self.commits.is_some()
    }

    /// Whether a trial that was interrupted goes on from its files. Its time, its memory and the records that it had
    /// printed are lost, so one that is read for those starts afresh.
    pub fn resumes_trials(&self) -> bool {
        let needs_all_of_it = self.reads_a_cost() || !self.reduce.is_empty();
        let has_one_run = self.arms.is_empty() || self.promotion().is_some();
        !self.checkpoints.is_empty() && has_one_run && !needs_all_of_it
    }

    /// Under `effort`, the candidate whose checkpoints its trials go on from.
    pub fn promotion(&self) -> Option<Promotion> {
        self.rule.race()?.alone.as_ref()?.promotion
    }

    /// Each command has a folder of its own, so a placeholder in `checkpoints` may stand for any text.
    pub fn checkpoint_globs(&self) -> Vec<String> {
        let known = self.placeholders();
        let widen = |glob: &String| substitute(glob, |name| known.contains(name).then(|| "?*".to_owned()));
        self.checkpoints.iter().map(widen).collect()
    }

    /// Each stage as evidence whose command it is, with the stages before it.
    pub fn of_stages(&self) -> impl Iterator<Item = Self> {
        self.stages.iter().enumerate().map(|(position, stage)| {
            let mut templates = self.templates.clone();
            templates.retain(|name| self.stages[..=position].iter().any(|stage| stage.may_see(name)));
            Self {
                command: stage.command.clone(),
                inputs: stage.inputs.clone(),
                stages: self.stages[..position].to_vec(),
                templates,
                judge: None,
                analysis: None,
                stdin: None,
                output: None,
                keep: Vec::new(),
                ..self.clone()
            }
        })
    }

    /// The placeholders that its commands get. `in_templates` are those of all templates of the attempt.
    pub fn given_names(&self, in_templates: &TemplateNames) -> BTreeSet<String> {
        let is_given =
            |name: &&str| self.uses(name) || !self.templates.is_empty() && in_templates.contains(*name);
        self.placeholders().into_iter().filter(is_given).map(str::to_owned).collect()
    }

    /// What `inputs` lists for `case`, with the file that is fed to the command.
    pub fn listed_inputs(&self, case: &Case) -> Option<Vec<String>> {
        let mut entries = fill_words(self.inputs.as_ref()?, case, 0);
        entries.extend(self.stdin_for(case));
        Some(entries)
    }

    /// Each list of inputs that its command can have, over all its cases.
    pub fn every_listing(&self) -> Vec<Vec<String>> {
        let entries = self.inputs.iter().flatten().chain(self.stdin.iter().filter(|_| self.inputs.is_some()));
        let written: BTreeSet<&str> = entries.flat_map(|entry| names_in_word(entry)).collect();
        let selection = ParameterSelection::new(&self.cases, |name| written.contains(name));
        let cases = selection.distinct().chain(self.guards().map(|(_, case)| case.clone()));
        cases.flat_map(|case| self.runs_of(case)).filter_map(|case| self.listed_inputs(&case)).collect()
    }

    /// The files and folders among `held` that its command sees, if it lists `entries`. A template, and a word of the
    /// command that is one of those files, need no entry.
    pub fn seen_paths(&self, entries: &[String], held: &Files) -> BTreeSet<RelPath> {
        let path = |word: &str| RelPath::try_from(word.to_owned()).ok();
        let listed =
            entries.iter().map(String::as_str).filter(|entry| data_entry(entry).is_none()).filter_map(path);
        let named = names_in_command(&self.command).filter_map(path).filter(|name| held.contains_key(name));
        listed.chain(named).chain(self.templates.iter().cloned()).collect()
    }

    pub(super) fn validate_stages(&self) -> Result<(), Flaw> {
        if self.stages.len() > STAGES {
            flaw!("stages", "there are more than {STAGES} stages", "let one stage do several steps");
        }
        let is_drawn = |name: &&str| {
            self.ranges.contains_key(*name) || *name == "seed" && !self.parameters().any(|own| own == name)
        };
        for (key, entries) in self.input_lists() {
            if entries.len() > SEEN_ENTRIES {
                flaw!(key, "`inputs` has more than {SEEN_ENTRIES} entries", "name their folders");
            }
            if let Some(name) = entries.iter().flat_map(|entry| names_in_word(entry)).find(is_drawn) {
                flaw!(
                    key,
                    "`inputs` names a file by `{{{name}}}`, whose values are drawn",
                    "list the values in `cases`, or name the folder that holds the files"
                );
            }
        }
        Ok(())
    }

    /// Each list of `inputs` that it has, with its key.
    pub fn input_lists(&self) -> impl Iterator<Item = (String, &Vec<String>)> {
        let stages = self.stages.iter().enumerate();
        let of_stages =
            stages.filter_map(|(at, stage)| Some((format!("stages.{at}.inputs"), stage.inputs.as_ref()?)));
        of_stages.chain(self.inputs.iter().map(|entries| ("inputs".to_owned(), entries)))
    }

    /// Each stage or command that has `inputs`, as evidence whose command it is, with the key of that list.
    pub fn narrowed_commands(&self) -> impl Iterator<Item = (String, Self)> {
        let stages = self.of_stages().enumerate().map(|(at, stage)| (format!("stages.{at}.inputs"), stage));
        let own = self.inputs.as_ref().map(|_| ("inputs".to_owned(), self.clone()));
        stages.filter(|(_, stage)| stage.inputs.is_some()).chain(own)
    }

    /// Refuses an entry that is no path or, unless an earlier command may make it, that is not among `held`.
    pub(super) fn validate_seen(&self, held: &Files) -> Result<(), Flaw> {
        for (key, command) in self.narrowed_commands() {
            for entry in command.every_listing().concat() {
                let in_data = data_entry(&entry).map(|(_, inner)| inner);
                let name = match RelPath::try_from(in_data.unwrap_or(&entry).to_owned()) {
                    _ if in_data == Some("") => continue,
                    Ok(name) => name,
                    Err(cause) => flaw!(key, "{cause}", "leave `inputs` out here for all of them"),
                };
                if in_data.is_none() && !command.builds() && files_within(held, &name).next().is_none() {
                    flaw!(
                        key,
                        "`{name}` is not among the contract's inputs",
                        "add it to the `inputs` at the top; a path in a data set is written \"{{data.NAME}}/PATH\""
                    );
                }
            }
        }
        Ok(())
    }
}

/// What of `case` and `seed` a stage that gets `names` runs with.
pub fn values_for(names: &BTreeSet<String>, case: &Case, seed: u32) -> Case {
    let value = |name: &String| case.get(name).cloned().or((name == "seed").then(|| CaseValue(seed.into())));
    names.iter().filter_map(|name| Some((name.clone(), value(name)?))).collect()
}
