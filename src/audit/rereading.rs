//! What today's reading and today's rules would make of an attempt that earlier ones decided.

use std::collections::BTreeMap;

use crate::evidence::cases::Case;
use crate::evidence::metrics::Metrics;
use crate::evidence::outcome::outcome_of;
use crate::evidence::trial::{Outcome, Role, Spec};
use crate::ledger::action::ActionId;
use crate::ledger::attempt::Attempt;
use crate::ledger::event::Trial;
use crate::ledger::state::State;
use crate::rules::finding::Decision;
use crate::rules::registry::SamplingTerms;
use crate::rules::state::RuleState;
use crate::rules::terms::Terms;
use crate::rules::witness::Witness;
use crate::store::record::Record;
use crate::store::trials::with_trials;

type TrialResult = (Outcome, Metrics);

pub struct Rereadings<'a> {
    record: &'a Record,
    /// The outcome and the checked metrics of each trial that now reads otherwise, by its attempt and index.
    changed: BTreeMap<ActionId, BTreeMap<u64, TrialResult>>,
}

/// What a rule makes of the recorded trials.
#[derive(PartialEq)]
enum Retrial {
    Decided(Decision),
    NeedsMoreTrials,
}

impl<'a> Rereadings<'a> {
    pub fn new(record: &'a Record) -> Self {
        Self { record, changed: BTreeMap::new() }
    }

    pub fn note(&mut self, attempt: &Attempt, trial: &Trial, today: Option<Metrics>) {
        let criteria = attempt.evidence.criteria_at(trial.role, trial.index);
        let outcome = outcome_of(&attempt.evidence, &trial.spec(), trial.exit, today.as_ref());
        let now = (outcome, today.map(|metrics| criteria.checked(&metrics)).unwrap_or_default());
        if now != (trial.outcome, trial.checked(&attempt.evidence)) {
            self.changed.entry(attempt.action).or_default().insert(trial.index, now);
        }
    }

    /// A note on the attempt of `action`, which has just been decided, if today's Inquest would decide it otherwise.
    pub fn change(&mut self, action: ActionId, state: &State) -> Option<String> {
        let attempt = state.attempt(action)?;
        let changed = self.changed.remove(&action).unwrap_or_default();
        let then = attempt.decision()?;
        let is_other = |today: &Retrial| *today != Retrial::Decided(then);
        let reread = || self.retry(attempt, attempt.terms(), &changed).filter(is_other);
        let rejudged = || {
            // Before rules 3 `across` had no level, and would now have the first.
            let terms = Terms {
                is_earlier: false,
                level: attempt.level.unwrap_or(state.level(1)),
                ..attempt.terms()
            };
            self.retry(attempt, terms, &changed).filter(is_other)
        };
        let has_verdict = then != Decision::Inconclusive;
        let today = match (!changed.is_empty()).then(reread).flatten() {
            Some(Retrial::Decided(today)) => format!("today's reading of its output would make it {today}"),
            _ => match (attempt.rule.is_earlier && has_verdict).then(rejudged).flatten()? {
                Retrial::Decided(today) => format!("today's rules would make it {today}"),
                Retrial::NeedsMoreTrials => {
                    "today's rules would run more trials before they gave a verdict".to_owned()
                }
            },
        };
        Some(format!("{} attempt {} is {then}, and {today}", attempt.claim, attempt.number))
    }

    /// Takes the recorded trials through the rule under `terms`. A repeat that did not run is taken to give what its
    /// case gave, unless it would have had a fresh seed.
    fn retry(
        &self,
        attempt: &Attempt,
        terms: Terms,
        changed: &BTreeMap<u64, TrialResult>,
    ) -> Option<Retrial> {
        let evidence = &attempt.evidence;
        let mut rule = RuleState::new(terms, SamplingTerms::default());
        let mut trials: Vec<(Spec, TrialResult)> = with_trials(self.record, attempt, |trials| {
            let result = |trial: &Trial| {
                changed.get(&trial.index).cloned().unwrap_or_else(|| (trial.outcome, trial.checked(evidence)))
            };
            trials.filter(|trial| !trial.shrinking).map(|trial| (trial.spec(), result(&trial))).collect()
        })
        .ok()?;
        let repeats: Vec<_> = trials.extract_if(.., |(spec, _)| spec.role == Role::Repeat).collect();
        // Today's search would go on with probes, whatever its draws gave.
        if evidence.probes() > 0 && attempt.rule.is_earlier && !terms.is_earlier {
            let is_supported = attempt.decision() == Some(Decision::Supported);
            return is_supported.then_some(Retrial::NeedsMoreTrials);
        }
        let take = |rule: &mut RuleState, spec: &Spec, (outcome, checked): &TrialResult| {
            rule.take(terms, Witness { spec: spec.clone(), checked: checked.clone() }, *outcome, None);
        };
        let result_of = |case: &Case, seed: u32| {
            let fits = |(spec, _): &&(Spec, TrialResult)| {
                spec.case == *case && (spec.seed == seed || !terms.takes_seed)
            };
            repeats.iter().chain(&trials).find(fits).map(|(_, result)| result)
        };
        let mut recorded = trials.iter();
        while rule.is_open() && rule.counterexample().is_none() {
            let named = rule.spec(evidence, attempt.entropy?, rule.tally.trials);
            match named.filter(|spec| spec.role == Role::Repeat) {
                Some(repeat) => {
                    let Some(result) = result_of(&repeat.case, repeat.seed) else {
                        return Some(Retrial::NeedsMoreTrials);
                    };
                    take(&mut rule, &repeat, result);
                }
                None => {
                    let Some((spec, result)) = recorded.next() else { return Some(Retrial::NeedsMoreTrials) };
                    take(&mut rule, spec, result);
                }
            }
        }
        Some(Retrial::Decided(rule.finding(terms).decision()))
    }
}
