//! `trials_of`: evidence that judges the trials of another claim.

use super::contract::Evidence;
use super::rule::{RuleSpec, TrialsOf};
use crate::base::document::{Flaw, flaw};

impl Evidence {
    /// The rule that plans its trials.
    pub fn sampling_rule(&self) -> &RuleSpec {
        match &self.trials_of {
            Some(TrialsOf::Found { rule, .. }) => rule,
            _ => &self.rule,
        }
    }

    /// This evidence with all that makes the trials of `source`, the claim `id`. Doing it twice changes nothing.
    pub fn over_trials_of(&self, id: &str, source: &Self) -> Result<Self, Flaw> {
        self.admit_source(id, source)?;
        let mut patterns = source.patterns.clone();
        patterns.extend(self.patterns.clone());
        let mut reduce = source.reduce.clone();
        reduce.extend(self.reduce.clone());
        let mut derived = source.derived.clone();
        derived.extend(self.derived.clone());
        let mut ignore_lines = source.ignore_lines.clone();
        ignore_lines
            .extend(self.ignore_lines.iter().filter(|own| !source.ignore_lines.contains(own)).cloned());
        let whole = Self {
            trials_of: Some(TrialsOf::Found { claim: id.to_owned(), rule: source.rule.clone() }),
            patterns,
            reduce,
            ignore_lines,
            on_failure: self.on_failure,
            derived,
            given: self.given.clone(),
            expect: self.expect.clone(),
            rule: self.rule.clone(),
            quantities: self.quantities.clone(),
            analysis: self.analysis.clone(),
            measure: self.measure.clone(),
            probes: self.probes,
            control: None,
            baseline: None,
            calibration: Vec::new(),
            command: source.command.clone(),
            judge: source.judge.clone(),
            files: source.files.clone(),
            setup: source.setup.clone(),
            stages: source.stages.clone(),
            inputs: source.inputs.clone(),
            checkpoints: source.checkpoints.clone(),
            templates: source.templates.clone(),
            env: source.env.clone(),
            stdin: source.stdin.clone(),
            capability: source.capability.clone(),
            commits: source.commits.clone(),
            cases: source.cases.clone(),
            points: source.points.clone(),
            ranges: source.ranges.clone(),
            samples: source.samples,
            output: source.output.clone(),
            keep: source.keep.clone(),
            arms: source.arms.clone(),
        };
        let [own, filled, empty] = [self, &whole, &Self::default()].map(|evidence| {
            // Cases are large as JSON, and all that matters is which of the other two they equal.
            let mut keys = serde_json::json!(Self { cases: Default::default(), ..evidence.clone() });
            keys["cases"] = [evidence.cases == whole.cases, evidence.cases == Default::default()].into();
            keys
        });
        let is_own = |key: &&String| {
            !["trials_of", "patterns", "reduce", "ignore_lines", "derived"].contains(&key.as_str())
        };
        let mut keys = own.as_object().into_iter().flat_map(|table| table.keys()).filter(is_own);
        if let Some(key) = keys.find(|key| own[key] != filled[key] && own[key] != empty[key]) {
            flaw!(
                key,
                "with `trials_of`, the trials are those of `{id}`, so `{key}` has no place here",
                "move it to the evidence of `{id}`; `given` picks among its trials"
            );
        }
        Ok(whole)
    }

    fn admit_source(&self, id: &str, source: &Self) -> Result<(), Flaw> {
        if let Some(further) = &source.trials_of {
            let further = further.claim();
            flaw!("trials_of", "`{id}` has no trials of its own", "name `{further}`, whose trials it judges");
        }
        if source.rule.is_sequential() {
            flaw!(
                "trials_of",
                "`{id}` stops as soon as it is decided, so its trials favour its own verdict",
                "give it a fixed size, as with rule = {{ kind = \"mean\", trials = 200 }}"
            );
        }
        if self.rule.chooses() {
            flaw!(
                "trials_of",
                "this rule chooses its own trials",
                "give it a `command`; what has run before is reused"
            );
        }
        let Some(wanted) = self.rule.draws() else { return Ok(()) };
        let Some(each) = source.rule.draws() else {
            flaw!(
                "rule",
                "this rule needs trials that are sampled, and `{id}` runs each of its cases once",
                "use `all` or `across` here, or `count` or `mean` there"
            );
        };
        if let Some(name) = source.rule.by().iter().find(|name| !self.rule.by().contains(name)) {
            flaw!(
                "rule",
                "`{id}` samples each `{name}` apart, so its trials are no one sample",
                "use `rate` or `mean` with `{name}` in `by`"
            );
        }
        if wanted > each {
            flaw!(
                "rule",
                "this rule counts {wanted} trials, and `{id}` has {each}",
                "lower it to {each}, or raise that"
            );
        }
        Ok(())
    }
}
