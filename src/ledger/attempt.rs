//! An attempt: a sealed evidence contract, the trials that it calls for, and what they showed.

use serde::{Deserialize, Serialize};

use super::cases;
use super::claim::ClaimId;
use super::event::Trial;
use super::evidence::{Evidence, Files};
use super::metrics::Metrics;
use super::rule::{Decision, Finding, all};
use super::trial::{Outcome, Role, Spec};
use crate::base::digest::Digest;

/// How many violations are repeated, one after another, in search of one that recurs.
const VIOLATIONS_TO_REPEAT: usize = 5;

/// A trial that a verdict may rest on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Witness {
    pub spec: Spec,
    pub checked: Metrics,
}

/// What an attempt's trials showed, in a size that does not grow with their number.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// Trials of every role. The four counts below it are of cases alone.
    pub trials: u64,
    pub passes: u64,
    pub violations: u64,
    pub ineligible: u64,
    pub invalid: u64,
    pub control: Option<Outcome>,
    pub baseline: Option<Outcome>,
    pub repeats: Vec<Outcome>,
    pub first_pass: Option<Witness>,
    pub violators: Vec<Witness>,
    pub first_invalid: Option<String>,
    pub any_valid: bool,
}

impl Tally {
    pub fn eligible(&self) -> u64 {
        self.passes + self.violations
    }

    pub fn cases(&self) -> u64 {
        self.eligible() + self.ineligible + self.invalid
    }

    pub fn has_pass(&self) -> bool {
        self.passes > 0 || self.baseline == Some(Outcome::Pass)
    }

    pub fn invalid_reason(&self) -> Option<String> {
        let first = self.first_invalid.as_ref()?;
        Some(format!(
            "{} of {} invalid; {first}",
            self.invalid,
            crate::base::text::count(self.cases(), "trial")
        ))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub claim: ClaimId,
    /// The position among its claim's attempts, from 1.
    pub number: u32,
    /// The row of the `commit` action.
    pub committed_at: u64,
    pub evidence: Evidence,
    /// What was sealed besides the inputs.
    pub files: Files,
    /// Identifies the command and the sealed files.
    pub program: Digest,
    pub pinned: bool,
    /// Whether an earlier attempt has ruled out support.
    pub contradicted: bool,
    /// How many attempts came before on the same statement or program.
    pub earlier: u32,
    /// The source of its seeds, drawn after the commit.
    pub entropy: Option<Digest>,
    /// How many trials have been started.
    pub started: u64,
    pub interrupted: u64,
    pub tally: Tally,
    /// A running digest of every trial's case, seed, outcome and checked metrics.
    pub trail: Digest,
    pub finding: Option<Finding>,
}

impl Attempt {
    /// The trial at `index`, if the trials recorded so far are enough to know it.
    pub fn spec(&self, index: u64) -> Option<Spec> {
        let (entropy, evidence) = (self.entropy?, &self.evidence);
        let seed = |label: &str, position| (entropy.draw(label, position) >> 33) as u32;
        let mut position = index;
        for (role, case) in [(Role::Control, &evidence.control), (Role::Baseline, &evidence.baseline)] {
            match case {
                Some(case) if position == 0 => {
                    return Some(Spec { index, role, case: case.clone(), seed: seed(role.name(), 0) });
                }
                Some(_) => position -= 1,
                None => {}
            }
        }
        if position < evidence.planned() {
            let case = evidence.cases.get(position);
            return Some(Spec { index, role: Role::Case, case, seed: seed("case", position) });
        }
        let repeated = all::next_repeat(&self.tally).filter(|_| index == self.tally.trials)?;
        Some(Spec { index, role: Role::Repeat, ..repeated.spec.clone() })
    }

    /// The trial that must be recorded next. Without one, the attempt is ready to be decided.
    pub fn next(&self) -> Option<Spec> {
        self.spec(self.tally.trials)
    }

    /// Counts a trial, and returns a warning if it is a repeat whose checked metrics drifted.
    pub(super) fn count(&mut self, trial: &Trial, spec: Spec) -> Option<String> {
        let checked =
            trial.metrics.as_ref().map(|metrics| self.evidence.checked(metrics)).unwrap_or_default();
        self.trail = Digest::of_json(&(self.trail, &spec, trial.outcome, &checked));
        let (tally, mut warning) = (&mut self.tally, None);
        match (spec.role, trial.outcome) {
            (Role::Control, outcome) => tally.control = Some(outcome),
            (Role::Baseline, outcome) => tally.baseline = Some(outcome),
            (Role::Repeat, outcome) => {
                if all::next_repeat(tally).is_some_and(|original| original.checked != checked) {
                    let case = cases::describe(&spec.case);
                    warning =
                        Some(format!("{}: the checked metrics drifted in a repeat of {case}", self.claim));
                }
                tally.repeats.push(outcome);
            }
            (Role::Case, Outcome::Pass) => {
                tally.passes += 1;
                tally.first_pass.get_or_insert(Witness { spec, checked });
            }
            (Role::Case, Outcome::Violation) => {
                tally.violations += 1;
                if tally.violators.len() < VIOLATIONS_TO_REPEAT {
                    tally.violators.push(Witness { spec, checked });
                }
            }
            (Role::Case, Outcome::Ineligible) => tally.ineligible += 1,
            (Role::Case, Outcome::Invalid) => {
                tally.invalid += 1;
                let reason = trial.reason.as_deref().unwrap_or_default();
                tally
                    .first_invalid
                    .get_or_insert_with(|| format!("in {}, {reason}", cases::describe(&spec.case)));
            }
        }
        tally.trials += 1;
        tally.any_valid |= trial.outcome != Outcome::Invalid;
        warning
    }

    /// What the rule makes of the trials, after the guards that show the test can go either way.
    pub fn decide(&self) -> Finding {
        let finding = all::decide(&self.evidence, &self.tally);
        match self.objection(finding.decision) {
            Some(objection) => Finding::inconclusive(format!("{}, but {objection}", finding.reason)),
            None => finding,
        }
    }

    fn objection(&self, decision: Decision) -> Option<String> {
        let Tally { control, baseline, .. } = self.tally;
        match (decision, control, baseline) {
            (Decision::Supported, ..) if self.contradicted => {
                Some("an earlier attempt had both a pass and a violation, which rules out support".to_owned())
            }
            (Decision::Supported, None, _) if !self.pinned => {
                Some("support needs a `control`, a case that is a violation".to_owned())
            }
            (Decision::Supported, Some(outcome), _) if outcome != Outcome::Violation => {
                Some(format!("the control must be a violation, and its outcome is {outcome}"))
            }
            (Decision::Supported, _, Some(outcome)) if outcome != Outcome::Pass => {
                Some(format!("the baseline must pass, and its outcome is {outcome}"))
            }
            (Decision::Falsified, ..) if !self.tally.has_pass() && (!self.pinned || baseline.is_some()) => {
                Some(
                    "falsification needs a trial that passes, among the cases or as the `baseline`"
                        .to_owned(),
                )
            }
            _ => None,
        }
    }

    /// Whether it showed that the test can pass and that the claim's own cases can fail it.
    pub fn is_mixed(&self) -> bool {
        self.tally.has_pass()
            && (self.tally.violations > 0 || self.tally.repeats.contains(&Outcome::Violation))
    }
}
