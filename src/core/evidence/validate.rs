//! What can be known to be wrong with an evidence contract.

use std::collections::BTreeSet;

use super::cases::Cases;
use super::caution::TemplateNames;
use super::contract::{CANDIDATE_FOLDER, Evidence};
use super::files::Files;
use super::placeholder::{names_in_template, names_in_word};
use super::reading::pattern::{BadPattern, Pattern, estimated_bytes};
use super::selection::ParameterSelection;
use super::{measured, ranges};
use crate::base::document::{Flaw, flaw};
use crate::base::limits::{
    ALL_COMPILED_BYTES, CHECKS, COMMAND_BYTES, KEEP_GLOBS, PATTERNS, TEMPLATE_BYTES, TEMPLATES, TRIALS,
};
use crate::base::path::RelPath;
use crate::base::units::Size;

const SHORTER_PATTERN: &str = r"shorten each long run of a class: write \w+ or \S+ in place of \w{200}";

pub fn validate_command(key: &str, command: &[String]) -> Result<(), Flaw> {
    if command.first().is_none_or(|program| program.trim().is_empty()) {
        flaw!(key, "`{key}` is empty", "give the program and its arguments, like [\"python3\", \"main.py\"]");
    }
    if command.iter().map(|word| word.len() + 1).sum::<usize>() > COMMAND_BYTES {
        flaw!(key, "`{key}` is longer than {COMMAND_BYTES} bytes", "put the program in a file");
    }
    if command.iter().any(|word| word.contains('\0')) {
        flaw!(key, "`{key}` holds a NUL character", "remove it");
    }
    Ok(())
}

fn validate_globs(key: &str, globs: &[String]) -> Result<(), Flaw> {
    let is_bad =
        |glob: &&String| glob::Pattern::new(glob).is_err() || RelPath::try_from((*glob).clone()).is_err();
    if let Some(glob) = globs.iter().find(is_bad) {
        flaw!(
            key,
            "`{glob}` is not a glob inside the trial's directory",
            "write it like \"*.png\" or \"out/**/*.npy\""
        );
    }
    Ok(())
}

impl Evidence {
    /// All that is wrong with it. `check_rule` adds what the rule asks for.
    pub fn flaws(&self, check_rule: impl FnOnce() -> Result<(), Flaw>) -> Vec<Flaw> {
        let mut results: Vec<_> = self.commands().map(|(key, words)| validate_command(key, words)).collect();
        results.push(self.validate_number_of_checks());
        let conditions = self.rule.conditions().unwrap_or_default();
        for (key, checks) in
            [("given", &self.given[..]), ("expect", &self.expect), ("rule.where", conditions)]
        {
            let checks = checks.iter().take(CHECKS).enumerate();
            results.extend(
                checks.map(|(at, check)| check.validate().map_err(|flaw| flaw.under(&format!("{key}.{at}")))),
            );
        }
        results.extend([
            self.validate_patterns(),
            self.validate_reduce(),
            self.validate_ignore_lines(),
            self.validate_on_failure(),
            self.validate_derived(),
            validate_globs("keep", &self.keep),
            validate_globs("checkpoints", &self.checkpoints),
            self.validate_stages(),
            self.validate_env(),
            ranges::validate(&self.ranges),
            check_rule(),
            self.validate_cases(),
            self.validate_parameters(&TemplateNames::new()),
            self.validate_lists(),
            self.validate_arms(),
            self.validate_calibration(),
            self.validate_by(),
            self.validate_measure(),
            self.validate_judge(),
        ]);
        results.into_iter().filter_map(Result::err).collect()
    }

    fn validate_judge(&self) -> Result<(), Flaw> {
        if self.judge.is_some() && self.reads(measured::EXIT_CODE) {
            flaw!(
                "judge",
                "with a `judge`, `@exit_code` could be the command's or the judge's",
                "let the judge print a metric, and check that"
            );
        }
        Ok(())
    }

    fn validate_env(&self) -> Result<(), Flaw> {
        if self.env.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>() > COMMAND_BYTES {
            flaw!("env", "`env` is longer than {COMMAND_BYTES} bytes", "put long values in a file");
        }
        Ok(())
    }

    /// Only a sweep may do without, and a rule that has something to find.
    pub fn require_a_check(&self) -> Result<(), Flaw> {
        if self.expect.is_empty() && (!self.only_measures() || self.rule.estimates_a_rate()) {
            if self.rule.needs_numbers() && !self.rule.is_across() {
                flaw!(
                    "expect",
                    "neither `expect` nor the rule names a metric",
                    "add a check, or give the rule `y` and `precision`"
                );
            }
            flaw!(
                "expect",
                "`expect` has no check, so no trial could be a violation",
                "add a check with `metric`, `op` and `value`"
            );
        }
        Ok(())
    }

    fn validate_number_of_checks(&self) -> Result<(), Flaw> {
        if !self.is_a_sweep() {
            self.require_a_check()?;
        }
        if self.checks().chain(self.rule.conditions().unwrap_or_default()).count() > CHECKS {
            flaw!("expect", "there are more than {CHECKS} checks", "split the claim into several");
        }
        Ok(())
    }

    fn validate_patterns(&self) -> Result<(), Flaw> {
        if self.patterns.len() > PATTERNS {
            flaw!("patterns", "there are more than {PATTERNS} patterns", "keep those that the checks need");
        }
        if self.patterns.values().map(|source| estimated_bytes(source)).sum::<usize>() > ALL_COMPILED_BYTES {
            let most = Size(ALL_COMPILED_BYTES as u64);
            flaw!("patterns", "together the patterns would pass {most} once compiled", "{SHORTER_PATTERN}");
        }
        for (name, source) in &self.patterns {
            let key = format!("patterns.{name}");
            if measured::is_measured(name) {
                flaw!(
                    key,
                    "Inquest measures `{name}`, and never reads it",
                    "give this pattern's metric another name"
                );
            }
            let Err(bad) = Pattern::compile(source) else { continue };
            let remedy = match bad {
                BadPattern::Groups(_) => "write the others as (?:...), or the value's as (?<value>...)",
                BadPattern::Long => "shorten it to the value and the few words before it",
                BadPattern::Large => SHORTER_PATTERN,
                BadPattern::Syntax(_) => {
                    r"write a regex with one group, in single quotes, like 'peak\s+(\S+)'"
                }
            };
            flaw!(key, "the pattern for `{name}` cannot be used: {bad}", "{remedy}");
        }
        Ok(())
    }

    fn validate_cases(&self) -> Result<(), Flaw> {
        if let Cases::File(name) = &self.cases {
            flaw!(
                "cases",
                "`cases` names the file `{name}`, which only a launch contract can do",
                "list the cases themselves"
            );
        }
        self.validate_points()?;
        match self.planned().max(self.cases.count()) {
            _ if self.cases.count() == 0 => {
                flaw!(
                    "cases",
                    "`cases` is empty",
                    "give every parameter a value, or leave `cases` out for one case"
                )
            }
            count if count > TRIALS => {
                flaw!("cases", "{count} trials are planned, and the limit is {TRIALS}", "plan fewer")
            }
            _ => Ok(()),
        }
    }

    /// A parameter that one case lacks would reach the program as the bare text `{name}`.
    fn validate_parameters(&self, in_templates: &TemplateNames) -> Result<(), Flaw> {
        let written: BTreeSet<&str> = self.written_names().collect();
        for name in
            self.parameters().filter(|name| written.contains(name.as_str()) || in_templates.contains(*name))
        {
            let is_unlisted = match &self.cases {
                Cases::List(cases) if !self.ranges.contains_key(name) => {
                    cases.iter().any(|case| !case.contains_key(name))
                }
                _ => false,
            };
            let guard =
                || self.guards().find(|(_, case)| !case.contains_key(name)).map(|(role, _)| role.name());
            if let Some(key) = is_unlisted.then_some("cases").or_else(guard) {
                flaw!(
                    key,
                    "`{key}` has a case with no `{name}`, which the command uses",
                    "give `{name}` a value there"
                );
            }
        }
        Ok(())
    }

    /// Refuses a placeholder in `setup`, unless it `is_tuned`. Stored attempts may have one, so this is not in `flaws`.
    pub fn validate_setup(&self, is_tuned: impl Fn(&str) -> bool) -> Result<(), Flaw> {
        let known = self.placeholders();
        let mut names = self.setup.iter().flatten().flat_map(|word| names_in_template(word.as_bytes()));
        if let Some(name) = names.find(|name| known.contains(name) && !is_tuned(name)) {
            flaw!(
                "setup",
                "`setup` runs once, before any case, so it has no one `{{{name}}}`",
                "make it one of the `stages`, which runs once for each value"
            );
        }
        Ok(())
    }

    /// A list inside a longer word could mean one word or several.
    fn validate_lists(&self) -> Result<(), Flaw> {
        let values = self.values().chain(self.guards().flat_map(|(_, case)| case));
        let lists: BTreeSet<&str> =
            values.filter(|(_, value)| value.0.is_array()).map(|(name, _)| name.as_str()).collect();
        let commands = self.stages.iter().map(|stage| &stage.command).chain([&self.command]);
        for (position, word) in commands.flat_map(|words| words.iter().enumerate()) {
            let Some(name) = names_in_word(word).find(|name| lists.contains(name)) else { continue };
            if word.len() > name.len() + 2
                || position == 0 && self.values().any(|(own, value)| own == name && value.words().is_empty())
            {
                flaw!(
                    "command",
                    "`{name}` has a list as a value, so `{{{name}}}` must be a whole word, and leave a program to run",
                    "make it a word of its own, or give its values as strings"
                );
            }
        }
        Ok(())
    }

    /// Checks the templates and stdin against the files that a trial holds. `read` gives a file's bytes.
    ///
    /// The fold repeats `flaws` and not this, so a bound that stored attempts may be past belongs here.
    pub fn validate_files(
        &self,
        held: &Files,
        read: impl Fn(&RelPath) -> crate::base::error::Result<Vec<u8>>,
    ) -> Result<TemplateNames, Flaw> {
        let is_in_the_way = |name: &&RelPath| name.as_str().split('/').next() == Some(CANDIDATE_FOLDER);
        if let Some(name) = self.judge.as_ref().and_then(|_| held.keys().find(is_in_the_way)) {
            flaw!(
                "judge",
                "`{name}` lies where the judge finds the command's files",
                "give `{CANDIDATE_FOLDER}` another name"
            );
        }
        for (key, globs) in [("keep", &self.keep), ("checkpoints", &self.checkpoints)] {
            if globs.len() > KEEP_GLOBS {
                flaw!(key, "`{key}` has more than {KEEP_GLOBS} globs", "let one with a `*` stand for many");
            }
        }
        self.validate_seen(held)?;
        if self.templates.len() > TEMPLATES {
            flaw!("templates", "there are more than {TEMPLATES} templates", "list each file once");
        }
        let mut texts = Vec::new();
        let mut room = TEMPLATE_BYTES;
        for (index, name) in self.templates.iter().enumerate() {
            let key = format!("templates.{index}");
            let Some(file) = held.get(name) else {
                flaw!(
                    key,
                    "the template `{name}` is not a file among the inputs or the sealed files",
                    "add it to `inputs` or, as a driver, to `files`"
                );
            };
            let most = Size(TEMPLATE_BYTES);
            let Some(left) = room.checked_sub(file.bytes) else {
                flaw!(
                    key,
                    "with `{name}` the templates pass {most}",
                    "keep the placeholders in a small file that includes the rest"
                );
            };
            room = left;
            let text = read(name).map_err(Flaw::at(&key))?;
            if text.contains(&0) {
                flaw!(
                    key,
                    "the template `{name}` holds NUL bytes, as UTF-16 and binary files do",
                    "save it as UTF-8 text"
                );
            }
            texts.push(text);
        }
        self.validate_filled(&texts)?;
        let in_templates = self.template_names(texts.iter().map(Vec::as_slice));
        self.validate_parameters(&in_templates)?;
        self.validate_stdin(held).map(|()| in_templates)
    }

    fn validate_stdin(&self, held: &Files) -> Result<(), Flaw> {
        let Some(stdin) = &self.stdin else { return Ok(()) };
        let written: BTreeSet<&str> = names_in_word(stdin).collect();
        let selection = ParameterSelection::new(&self.cases, |name| written.contains(name));
        let mut names = selection
            .distinct()
            .chain(self.guards().map(|(_, case)| case.clone()))
            .flat_map(|case| self.runs_of(case))
            .filter_map(|case| self.stdin_for(&case));
        if let Some(name) =
            names.find(|name| !RelPath::try_from(name.clone()).is_ok_and(|name| held.contains_key(&name)))
        {
            flaw!(
                "stdin",
                "`stdin` names `{name}`, which is not a file among the inputs or the sealed files",
                "add it to `inputs` or, as a driver, to `files`"
            );
        }
        Ok(())
    }
}
