//! An attempt: a sealed evidence contract, the trials that it calls for, and what they showed.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::action::ActionId;
use super::approval::Fate;
use super::breakdown::Breakdown;
use super::card::{Card, Ruling};
use super::circumstances::Circumstances;
use super::claim::{ClaimId, Order};
use super::event::{Built, Proposed, Trial};
use crate::base::digest::Digest;
use crate::base::limits::TRIALS_AHEAD;
use crate::base::path::RelPath;
use crate::evidence::cases::Case;
use crate::evidence::caution::TemplateNames;
use crate::evidence::contract::Evidence;
use crate::evidence::domain::CaseNumbers;
use crate::evidence::files::Files;
use crate::evidence::race::RaceStage;
use crate::evidence::trial::{Exit, Limit, Outcome, Role, Spec};
use crate::rules::decider::Remark;
use crate::rules::finding::{Decision, Finding, Ground};
use crate::rules::noise::{EVERY_METRIC, RESUMED, WHOLE_OUTPUT};
use crate::rules::state::RuleState;
use crate::rules::tally::{Counts, Tally};
use crate::rules::terms::Terms;
use crate::rules::witness::Witness;

/// A result that waits for its turn in the committed order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Early {
    outcome: Outcome,
    checked: Vec<(String, Value)>,
    reason: Option<String>,
    has_unkept_files: bool,
    /// What shows noise beyond the checked metrics, each under its name.
    digests: Vec<(String, Digest)>,
}

/// The attempt whose trials another judges.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lender {
    pub position: usize,
    /// Whether all of its cases ran, after calibrations that passed.
    pub is_whole: bool,
}

/// The results that are recorded and not counted: not yet, or never if they lie past the rule's stop.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ahead {
    waiting: BTreeMap<u64, Early>,
    /// The cases among them.
    counts: Counts,
    /// How many were left over at the verdict.
    pub uncounted: u64,
}

/// Which trials were begun, and how often that came to nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Starts {
    /// Every trial below this index was begun by the latest runner, or has its result.
    pub through: u64,
    /// The highest that `through` has ever been.
    pub reached: u64,
    /// Those that are known to be interrupted, and have not been begun again.
    pub lost: BTreeSet<u64>,
    pub interrupted: u64,
    /// Faults of the machine since the operator last looked into one.
    pub setbacks: u32,
}

/// What the recorded trials of an attempt cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Effort {
    pub ran: u64,
    pub milliseconds: u64,
    pub reused: u64,
    /// The runs of its stages, and those of them that were reused.
    pub stages: u64,
    pub reused_stages: u64,
    /// How many of its commands a limit of the budget has ended.
    pub limited: u64,
    /// How many trials were valid, and the time of the longest of them.
    pub valid: u64,
    pub longest_ms: u64,
    /// The campaign's active time at the result of the first that ran, and of the latest.
    span_ms: Option<(u64, u64)>,
}

impl Effort {
    pub(super) fn add_exit(&mut self, exit: Exit) {
        self.limited += u64::from(exit.limit.is_some_and(Limit::is_budgeted));
    }

    fn add(&mut self, trial: &Trial, active_ms: u64) {
        self.add_exit(trial.exit);
        if trial.outcome != Outcome::Invalid {
            self.valid += 1;
            self.longest_ms = self.longest_ms.max(trial.duration_ms);
        }
        if trial.reused_from.is_some() {
            self.reused += 1;
            return;
        }
        self.ran += 1;
        self.milliseconds = self.milliseconds.saturating_add(trial.duration_ms);
        self.span_ms = Some((self.span_ms.map_or(active_ms, |(first, _)| first), active_ms));
    }

    /// The active time from the first result to the latest.
    pub fn span(&self) -> Duration {
        Duration::from_millis(self.span_ms.map_or(0, |(first, latest)| latest.saturating_sub(first)))
    }

    /// The mean time from one result to the next. It includes what starting and recording a trial take.
    pub fn seconds_between_results(&self) -> Option<f64> {
        let (first, latest) = self.span_ms.filter(|_| self.ran > 1)?;
        Some(latest.saturating_sub(first) as f64 / (self.ran - 1) as f64 / 1000.0)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub claim: ClaimId,
    /// The position among its claim's attempts, from 1.
    pub number: u32,
    /// Its `commit`.
    pub action: ActionId,
    pub order: Order,
    pub evidence: Evidence,
    /// What was sealed besides the inputs.
    pub files: Files,
    pub in_templates: TemplateNames,
    /// Identifies the command and the sealed files.
    pub program: Digest,
    pub pinned: bool,
    /// Whether an earlier attempt has ruled out support.
    pub contradicted: bool,
    /// Whether an earlier attempt at the same mean had an invalid trial.
    pub has_lost_a_trial: bool,
    /// Whether it has the level of an earlier attempt that had no valid case.
    pub corrects_a_slip: bool,
    /// Whether its program gets a seed that Inquest draws.
    pub takes_seed: bool,
    /// How many attempts came before on the same statement or program.
    pub earlier: u32,
    /// The source of its seeds, drawn after the commit.
    pub entropy: Option<Digest>,
    /// The source before each fork, which still serves the trials below its index, since they were begun with it.
    pub former_entropy: Vec<(u64, Digest)>,
    /// What its `setup` gave.
    pub built: Option<Built>,
    /// A name that is a file and a folder at once, among the sealed and the built files.
    pub clash: Option<RelPath>,
    pub lender: Option<Lender>,
    /// In a race, the position of the attempt whose files its other arm runs.
    pub rival: Option<usize>,
    /// Whether a case that its analysis would read has kept files for which there was no room.
    pub lacks_files: bool,
    pub starts: Starts,
    pub circumstances: Circumstances,
    pub effort: Effort,
    /// Whether it stops once no verdict is left for it, and leaves its seeds to the next attempt after a fork.
    pub spares_trials: bool,
    pub breakdown: Option<Breakdown>,
    /// Whether a limit that ended one of its commands has been raised since. If it has no verdict, the plan tries again
    /// with the same seeds.
    pub is_outgrown: bool,
    pub rule: RuleState,
    #[serde(skip)]
    pub(super) case_numbers: CaseNumbers,
    pub ahead: Ahead,
    /// A running digest of every counted trial's case, seed, outcome and checked metrics.
    pub trail: Digest,
    pub finding: Option<Finding>,
    /// Its share of the campaign's `alpha`, for a rule that spends one.
    pub level: Option<f64>,
    /// Whether its verdict stands only once a review upholds it.
    pub needs_review: bool,
    pub card: Option<Card>,
    pub fate: Option<Fate>,
    /// What the operator said in approving or denying its verdict.
    pub operators_message: Option<String>,
    /// Whether its commit asked for a background job.
    pub in_background: bool,
    /// Whether the driver has stopped it. No further trial begins, and each that has begun counts.
    pub is_stopped: bool,
    /// Whether a fork left it to the parent. It gets no further trial, and the plan may try again.
    pub inherited: bool,
}

impl Attempt {
    pub fn tally(&self) -> &Tally {
        &self.rule.tally
    }

    pub fn terms(&self) -> Terms<'_> {
        let level = self.level.unwrap_or(0.0);
        Terms {
            evidence: &self.evidence,
            level,
            pinned: self.pinned,
            contradicted: self.contradicted,
            spares_trials: self.spares_trials,
            is_earlier: self.rule.is_earlier,
            takes_seed: self.takes_seed,
            has_lost_a_trial: self.has_lost_a_trial,
        }
    }

    /// The trials that count, or still may.
    pub fn trials(&self) -> u64 {
        self.tally().trials + self.ahead.waiting.len() as u64
    }

    /// The cases among them.
    pub fn cases(&self) -> Counts {
        self.tally().cases.plus(self.ahead.counts)
    }

    pub fn has_result(&self, index: u64) -> bool {
        index < self.tally().trials || self.ahead.waiting.contains_key(&index)
    }

    /// The trials that were begun, and of which nothing has been heard since.
    pub fn unfinished(&self) -> impl Iterator<Item = u64> {
        let begun = self.tally().trials..self.starts.through;
        let is_waiting = |index: &u64| {
            self.starts.lost.contains(index) || self.circumstances.deferred.binary_search(index).is_ok()
        };
        begun.filter(move |index| !self.has_result(*index) && !is_waiting(index))
    }

    /// The `setup`, if it has yet to run.
    pub fn due_setup(&self) -> Option<&Vec<String>> {
        self.evidence.setup.as_ref().filter(|_| self.built.is_none() && !self.inherited)
    }

    /// The analysis that is to run next, once every case is in.
    pub fn due_analysis(&self) -> Option<Spec> {
        self.evidence.analysis.as_ref().filter(|_| !self.rule.has_stopped && !self.is_stopped)?;
        self.spec(self.tally().trials).filter(|spec| spec.role == Role::Analysis)
    }

    /// Whether the trial at `index` is one of its lender's, and so does not run.
    pub fn borrows(&self, index: u64) -> bool {
        self.lender.is_some() && index < self.rule.planned
    }

    /// Whether a trial that has run before can stand for its own at `index`.
    pub fn may_take_an_offer(&self, index: u64) -> bool {
        self.evidence.may_reuse(self.takes_seed) && self.rule.may_take_an_offer(self.terms(), index)
    }

    /// Whether a higher `max_trials` than its own could still decide it.
    pub fn can_go_on_to(&self, most: u64) -> bool {
        let ran_out = |finding: &Finding| {
            let has_no_obstacle = matches!(
                finding.ground,
                Ground::Rate
                    | Ground::Mean
                    | Ground::Quantile
                    | Ground::Threshold
                    | Ground::Best
                    | Ground::Sensitivity
                    | Ground::TooFewValues
                    | Ground::NoneEligible
                    | Ground::ConstantValues
                    | Ground::Drift
            );
            finding.shown == Decision::Inconclusive
                && has_no_obstacle
                && self.ahead.uncounted == 0
                && !(self.rule.has_stopped && self.evidence.rule.chooses())
        };
        let rule = &self.evidence.rule;
        let is_longer = rule.is_sequential() && self.lender.is_none() && rule.draws() < Some(most);
        let is_unfinished = !self.inherited && !self.rule.has_stopped;
        is_longer
            && !self.is_stopped
            && self.fate.is_none()
            && self.finding.as_ref().map_or(is_unfinished, ran_out)
    }

    /// Why it can have no further trial at all.
    fn obstacle(&self) -> Option<Ground> {
        match &self.built {
            _ if self.inherited => Some(Ground::Forked),
            _ if self.lender.is_some_and(|lender| !lender.is_whole) => Some(Ground::NoSource),
            _ if self.lacks_files => Some(Ground::FilesDropped),
            Some(built) if built.has_failed() => Some(Ground::SetupFailed),
            _ => self.clash.as_ref().map(|_| Ground::SetupClash),
        }
    }

    /// The trial at `index`, if it is within reach and the outcomes so far are enough to know it.
    pub fn spec(&self, index: u64) -> Option<Spec> {
        let is_in_reach = index.checked_sub(self.tally().trials)? < TRIALS_AHEAD;
        (is_in_reach && self.may_have_trials()).then(|| self.named(index)).flatten()
    }

    fn may_have_trials(&self) -> bool {
        self.entropy.is_some() && self.obstacle().is_none() && self.due_setup().is_none()
    }

    /// The index of the probe whose case is to be recorded next.
    pub fn due_probe(&self) -> Option<u64> {
        self.rule.open_probe().filter(|_| self.may_have_trials() && !self.is_stopped)
    }

    /// Works out the case of that probe, which takes some milliseconds.
    pub fn propose(&self) -> Option<Proposed> {
        let index = self.due_probe()?;
        let case =
            self.rule.propose(&self.evidence, self.entropy_at(index)?, |earlier| self.named(earlier))?;
        Some(Proposed { index, case })
    }

    fn entropy_at(&self, index: u64) -> Option<Digest> {
        let former = self.former_entropy.iter().find(|(through, _)| index < *through);
        Some(former.map_or(self.entropy?, |(_, entropy)| *entropy))
    }

    /// Its sources of seeds, for an attempt that takes them over for the trials below `through`.
    pub(super) fn entropy_through(&self, through: u64) -> Vec<(u64, Digest)> {
        self.former_entropy.iter().copied().chain(self.entropy.map(|own| (through, own))).collect()
    }

    /// The trial that its rule has named at `index`, however far ahead that is.
    pub fn named(&self, index: u64) -> Option<Spec> {
        self.rule.spec(&self.evidence, self.entropy_at(index)?, index)
    }

    /// Whether its trials are given the placeholder `{name}`.
    pub fn uses(&self, name: &str) -> bool {
        self.evidence.uses(name) || self.in_templates.contains(name)
    }

    /// Whether a higher limit could give it the verdict that it lacks.
    pub fn needs_higher_limits(&self) -> bool {
        let is_open = self.decision().is_none_or(|decision| decision == Decision::Inconclusive);
        // A final test that has looked at its gain gets no second look.
        let may_go_on = self.evidence.rule.race().map_or(self.pinned, |race| {
            race.stage == RaceStage::Final
                && self.ground().is_none_or(|ground| matches!(ground, Ground::Faulted(_)))
        });
        is_open && may_go_on && self.effort.limited > 0
    }

    /// Whether the plan owes its claim another attempt in its place.
    pub fn is_void(&self) -> bool {
        self.inherited
            || self.fate == Some(Fate::Reopened)
            || self.is_outgrown && self.decision() == Some(Decision::Inconclusive)
    }

    /// Whether a fork ended it.
    pub fn was_cut_short(&self) -> bool {
        self.ground() == Some(Ground::Forked)
    }

    /// Whether it needs no further trial, and so is ready to be decided.
    pub fn is_complete(&self) -> bool {
        if self.is_stopped {
            return self.unfinished().next().is_none();
        }
        let has_next = self.rule.is_open() && self.obstacle().is_none();
        self.entropy.is_some() && self.due_setup().is_none() && !has_next
    }

    /// Whether a guard or a case is still to come. What follows those cannot be stopped.
    pub fn has_planned_trials_left(&self) -> bool {
        let has_next = self.entropy.is_none() || self.rule.is_among_its_cases();
        self.finding.is_none() && !self.rule.has_stopped && has_next
    }

    /// Whether it ran to its end, and none of its cases was valid.
    pub fn is_a_slip(&self) -> bool {
        let cases = self.cases();
        !self.rule.is_earlier && !self.is_stopped && self.finding.is_some() && cases.invalid == cases.total()
    }

    /// Whether it binds no later attempt.
    pub fn is_set_aside(&self) -> bool {
        self.ruling() == Some(Ruling::SetAside) || matches!(self.fate, Some(Fate::Denied | Fate::Retracted))
    }

    /// Takes a result, and counts all whose turn has come. Returns the case of a repeat that drifted.
    pub(super) fn record(&mut self, trial: &Trial, active_ms: u64) -> Option<Case> {
        let criteria = self.evidence.criteria_at(trial.role, trial.index);
        let checked = trial.metrics.iter().flat_map(|metrics| criteria.checked(metrics)).collect();
        let reason = trial
            .reason
            .clone()
            .filter(|_| trial.outcome == Outcome::Invalid || trial.role == Role::Calibration);
        let every_metric = criteria.is_open.then(|| (EVERY_METRIC, Digest::of_json(&trial.metrics)));
        let written = [trial.stdout, trial.stderr, trial.output];
        let whole_output = self.evidence.rule.is_across().then(|| (WHOLE_OUTPUT, Digest::of_json(&written)));
        let digests = every_metric
            .into_iter()
            .chain(whole_output)
            .chain(trial.was_resumed.then(|| (RESUMED, Digest::default())))
            .map(|(name, digest)| (name.to_owned(), digest))
            .collect();
        let has_unkept_files = trial.unkept.is_some();
        let early = Early { outcome: trial.outcome, checked, reason, has_unkept_files, digests };
        self.ahead.waiting.insert(trial.index, early);
        *self.ahead.counts.of(trial.outcome) += u64::from(trial.spec().is_of_a_case());
        self.starts.lost.remove(&trial.index);
        self.effort.add(trial, active_ms);
        let mut drifted = None;
        while !self.is_stopped
            && !self.rule.has_stopped
            && self.ahead.waiting.contains_key(&self.tally().trials)
        {
            let spec = self.spec(self.tally().trials)?;
            drifted = self.count(spec).or(drifted);
        }
        self.breakdown = self.breakdown.take().and_then(|so_far| so_far.after(trial));
        self.rule.has_stopped |= self.breakdown.as_ref().is_some_and(Breakdown::is_shown);
        drifted
    }

    /// Gives the rule the result of `spec`. Returns the case of a repeat that drifted.
    fn count(&mut self, spec: Spec) -> Option<Case> {
        let Early { outcome, checked, reason, has_unkept_files, digests } =
            self.ahead.waiting.remove(&spec.index)?;
        self.lacks_files |= has_unkept_files
            && spec.is_of_a_case()
            && outcome == Outcome::Pass
            && self.evidence.analysis.is_some();
        *self.ahead.counts.of(outcome) -= u64::from(spec.is_of_a_case());
        let mut witness = Witness { spec, checked: checked.into_iter().collect() };
        self.trail = Digest::of_json(&(self.trail, &witness.spec, outcome, &witness.checked));
        witness.checked.extend(digests.into_iter().map(|(name, digest)| (name, digest.to_string().into())));
        let case = witness.spec.case.clone();
        let (rule, terms) = self.rule_with_terms();
        (rule.take(terms, witness, outcome, reason) == Some(Remark::Drifted)).then_some(case)
    }

    pub(super) fn rule_with_terms(&mut self) -> (&mut RuleState, Terms<'_>) {
        let terms = self.terms().about(&self.evidence);
        (&mut self.rule, terms)
    }

    /// What the rule makes of the counted trials.
    pub fn decide(&self) -> Finding {
        match self.obstacle() {
            _ if self.is_stopped => Finding::inconclusive(Ground::Stopped, self.cases()),
            Some(ground) => Finding::inconclusive(ground, self.tally().cases),
            None => self.rule.finding(self.terms()),
        }
    }

    /// Its finding or, while it runs under a rule that may stop at any time, what its trials show so far.
    pub fn finding_so_far(&self) -> Option<Cow<'_, Finding>> {
        let has_one =
            self.evidence.rule.is_sequential() && !self.rule.is_earlier && self.tally().cases.total() > 0;
        let so_far = || has_one.then(|| Cow::Owned(self.rule.finding(self.terms())));
        self.finding.as_ref().map(Cow::Borrowed).or_else(so_far)
    }

    pub(super) fn conclude(&mut self, finding: Finding) {
        if self.is_stopped {
            let early: Vec<Spec> = self.ahead.waiting.keys().filter_map(|index| self.named(*index)).collect();
            for spec in early {
                self.count(spec);
            }
            self.rule.given_up_at = None;
        }
        self.ahead = Ahead { uncounted: self.ahead.waiting.len() as u64, ..Ahead::default() };
        self.finding = Some(finding);
        self.rule.release();
    }

    pub fn decision(&self) -> Option<Decision> {
        self.finding.as_ref().map(Finding::decision)
    }

    pub fn ground(&self) -> Option<Ground> {
        self.finding.as_ref().map(|finding| finding.ground)
    }

    pub fn ruling(&self) -> Option<Ruling> {
        self.card.as_ref()?.ruling
    }

    pub fn awaits_review(&self) -> bool {
        let has_verdict = self.decision().is_some_and(|decision| decision != Decision::Inconclusive);
        self.needs_review && has_verdict && self.ruling().is_none()
    }

    pub fn failed_setup(&self) -> Option<&Built> {
        self.built.as_ref().filter(|built| built.has_failed())
    }
}
