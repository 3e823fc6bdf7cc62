//! An attempt: a sealed evidence contract, the trials that it calls for, and what they showed.

use serde::{Deserialize, Serialize};

use super::card::{Card, Ruling};
use super::cases;
use super::claim::ClaimId;
use super::event::{Built, Trial};
use super::evidence::{Evidence, Files};
use super::metrics::Metrics;
use super::rule::mean::{self, Moments};
use super::rule::shrink::Shrink;
use super::rule::{Decision, Finding, Rule, all, count, rate};
use super::trial::{Outcome, Role, Spec};
use crate::base::digest::Digest;
use crate::base::text;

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
    /// Passes among the drawn cases, as opposed to the enumerated ones.
    pub drawn_passes: u64,
    pub moments: Moments,
    pub shrink: Option<Shrink>,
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

    /// ", 3 ineligible", since an estimate must not hide the trials that it leaves out.
    pub fn left_out(&self) -> String {
        if self.ineligible > 0 { format!(", {} ineligible", self.ineligible) } else { String::new() }
    }
    pub fn invalid_reason(&self) -> Option<String> {
        let first = self.first_invalid.as_ref()?;
        Some(format!("{} of {} invalid; {first}", self.invalid, text::count(self.cases(), "trial")))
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
    /// What its `setup` gave.
    pub built: Option<Built>,
    /// How many trials have been started.
    pub started: u64,
    pub interrupted: u64,
    pub tally: Tally,
    /// A running digest of every trial's case, seed, outcome and checked metrics.
    pub trail: Digest,
    pub finding: Option<Finding>,
    /// Its share of the campaign's `alpha`, for a rule that spends one.
    pub level: Option<f64>,
    /// Whether its verdict stands only once a review upholds it.
    pub needs_review: bool,
    pub card: Option<Card>,
    /// Whether a fork left it to the parent. It gets no further trial, and the plan may try again.
    pub inherited: bool,
}

impl Attempt {
    /// The trial at `index`, if the trials recorded so far are enough to know it.
    pub fn spec(&self, index: u64) -> Option<Spec> {
        let is_built =
            self.evidence.setup.is_none() || self.built.as_ref().is_some_and(|built| built.exit.succeeded());
        let (entropy, evidence) = (self.entropy.filter(|_| is_built && !self.inherited)?, &self.evidence);
        let seed = |label: &str, position| (entropy.draw(label, position) >> 33) as u32;
        let mut position = index;
        for (role, case) in [(Role::Control, &evidence.control), (Role::Baseline, &evidence.baseline)] {
            match case {
                Some(case) if position == 0 => {
                    return Some(Spec {
                        index,
                        role,
                        case: case.clone(),
                        seed: seed(role.name(), 0),
                        shrinking: false,
                    });
                }
                Some(_) => position -= 1,
                None => {}
            }
        }
        if position < evidence.planned() && !self.stops_early() {
            let case = evidence.case(position, entropy);
            return Some(Spec {
                index,
                role: Role::Case,
                case,
                seed: seed("case", position),
                shrinking: false,
            });
        }
        if index != self.tally.trials || evidence.rule.draws().is_some() {
            return None;
        }
        match &self.tally.shrink {
            Some(shrink) => shrink.next(&evidence.ranges, index),
            None => Some(Spec { index, role: Role::Repeat, ..all::next_repeat(&self.tally)?.spec.clone() }),
        }
    }

    /// The `setup`, if it has yet to run.
    pub fn due_setup(&self) -> Option<&Vec<String>> {
        self.evidence.setup.as_ref().filter(|_| self.built.is_none() && !self.inherited)
    }

    /// Whether a sequential rule has decided. A falsification that still lacks its passing trial goes on.
    fn stops_early(&self) -> bool {
        let (Rule::Rate { at_least, .. }, Some(level)) = (self.evidence.rule, self.level) else {
            return false;
        };
        match rate::decision(at_least, &self.tally, level) {
            Decision::Falsified => self.objection(Decision::Falsified).is_none(),
            decision => decision == Decision::Supported,
        }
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
        if spec.role == Role::Case
            && !spec.shrinking
            && matches!(trial.outcome, Outcome::Pass | Outcome::Violation)
        {
            tally.drawn_passes +=
                u64::from(trial.outcome == Outcome::Pass && tally.cases() >= self.evidence.enumerated());
            if let Rule::Mean { bounds, .. } = self.evidence.rule {
                tally.moments.add(&self.evidence, bounds, &checked);
            }
        }
        match (spec.role, trial.outcome) {
            (_, outcome) if spec.shrinking => {
                if let Some(shrink) = &mut tally.shrink {
                    shrink.record(&self.evidence.ranges, Witness { spec, checked }, outcome);
                }
            }
            (Role::Control, outcome) => tally.control = Some(outcome),
            (Role::Baseline, outcome) => tally.baseline = Some(outcome),
            (Role::Repeat, outcome) => {
                if all::next_repeat(tally).is_some_and(|original| original.checked != checked) {
                    let case = cases::describe(&spec.case);
                    warning =
                        Some(format!("{}: the checked metrics drifted in a repeat of {case}", self.claim));
                }
                tally.repeats.push(outcome);
                tally.shrink = all::counterexample(tally)
                    .filter(|_| !self.evidence.ranges.is_empty())
                    .cloned()
                    .map(Shrink::new);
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
        if self.inherited {
            return Finding::inconclusive("the campaign was forked during this attempt");
        }
        if let Some(Built { exit, error, .. }) = self.built.as_ref().filter(|built| !built.exit.succeeded()) {
            return Finding::inconclusive(format!(
                "the setup {exit}{}",
                error.as_ref().map(|line| format!(" (stderr: {line})")).unwrap_or_default()
            ));
        }
        let (evidence, tally, level) = (&self.evidence, &self.tally, self.level.unwrap_or(0.0));
        let finding = match evidence.rule {
            Rule::All {} => all::decide(evidence, tally),
            Rule::Count { at_least, of } => count::decide(at_least, of, tally),
            Rule::Rate { at_least, .. } => rate::decide(at_least, tally, level),
            Rule::Mean { bounds, .. } => mean::decide(evidence, bounds, tally, level),
        };
        match self.objection(finding.decision) {
            Some(objection) => Finding {
                decision: Decision::Inconclusive,
                reason: format!("{}, but {objection}", finding.reason),
                ..finding
            },
            None => finding,
        }
    }

    fn objection(&self, decision: Decision) -> Option<String> {
        let Tally { control, baseline, .. } = self.tally;
        let is_degenerate =
            matches!(self.evidence.rule, Rule::Mean { bounds: None, .. }) && self.tally.moments.is_constant();
        match (decision, control, baseline) {
(Decision::Supported | Decision::Falsified, ..) if is_degenerate && !self.pinned => {
    Some("every value was the same, and Student's t says nothing of rarer ones; give `bounds` on a new claim".to_owned())
}
            (Decision::Supported, ..) if self.contradicted => {
                Some("an earlier attempt had a violation beside a pass, or from this very program, which rules out support".to_owned())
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

    /// Whether it rules out later support by `program`: it had a violation, and either a pass as well or
    /// that same program, which could then pass only by luck.
    pub fn contradicts(&self, program: Digest) -> bool {
        let Tally { violations, repeats, .. } = &self.tally;
        let violated = self.evidence.rule.draws().is_none()
            && (*violations > 0 || repeats.contains(&Outcome::Violation));
        violated && (self.tally.has_pass() || repeats.contains(&Outcome::Pass) || self.program == program)
    }

    pub fn ruling(&self) -> Option<Ruling> {
        self.card.as_ref()?.ruling
    }

    pub fn awaits_review(&self) -> bool {
        let has_verdict =
            self.finding.as_ref().is_some_and(|finding| finding.decision != Decision::Inconclusive);
        self.needs_review && has_verdict && self.ruling().is_none()
    }

    /// Its decision and reason, with what a review did to them.
    pub fn standing(&self) -> Option<(&'static str, String)> {
        let Finding { decision, reason, .. } = self.finding.as_ref()?;
        Some(match self.ruling() {
            Some(Ruling::SetAside) => ("set aside", format!("a review found a flaw, after {reason}")),
            Some(Ruling::Withheld) => ("withheld", format!("a review could not confirm it, after {reason}")),
            None if self.awaits_review() => ("awaiting review", reason.clone()),
            _ => (decision.name(), reason.clone()),
        })
    }
}
