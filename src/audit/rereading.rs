//! What today's reading would make of an attempt whose results an earlier one read.

use std::collections::BTreeMap;

use crate::evidence::metrics::Metrics;
use crate::evidence::outcome::classify;
use crate::evidence::trial::{Outcome, Role};
use crate::ledger::action::ActionId;
use crate::ledger::attempt::Attempt;
use crate::ledger::event::Trial;
use crate::ledger::state::State;
use crate::rules::finding::Decision;
use crate::rules::registry::SamplingTerms;
use crate::rules::state::RuleState;
use crate::rules::tally::Witness;
use crate::store::record::Record;
use crate::store::trials::with_trials;

pub struct Rereadings<'a> {
    record: &'a Record,
    /// The outcome and the checked metrics of each trial that now reads otherwise, by its attempt and index.
    changed: BTreeMap<ActionId, BTreeMap<u64, (Outcome, Metrics)>>,
}

fn checked(attempt: &Attempt, metrics: Option<&Metrics>) -> Metrics {
    metrics.map(|metrics| attempt.evidence.checked(metrics)).unwrap_or_default()
}

impl<'a> Rereadings<'a> {
    pub fn new(record: &'a Record) -> Self {
        Self { record, changed: BTreeMap::new() }
    }

    pub fn note(&mut self, attempt: &Attempt, trial: &Trial, today: Option<Metrics>) {
        let now = (
            classify(&attempt.evidence.criteria(), trial.exit, today.as_ref()).outcome(),
            checked(attempt, today.as_ref()),
        );
        if now != (trial.outcome, checked(attempt, trial.metrics.as_ref())) {
            self.changed.entry(attempt.action).or_default().insert(trial.index, now);
        }
    }

    /// A note on the attempt of `action`, which has just been decided, if today's Inquest would decide it otherwise.
    pub fn change(&mut self, action: ActionId, state: &State) -> Option<String> {
        let attempt = state.attempt(action)?;
        let then = attempt.decision()?;
        let today = self.verdict(action, state).filter(|today| *today != then)?;
        let Attempt { claim, number, .. } = attempt;
        Some(format!(
            "{claim} attempt {number} is {then}, and today's reading of its output would make it {today}"
        ))
    }

    /// The decision that the rule would give, if any trial reads otherwise. A trial that it would have repeated
    /// is taken to give the same again.
    fn verdict(&mut self, action: ActionId, state: &State) -> Option<Decision> {
        let (mut changed, attempt) = self.changed.remove(&action).zip(state.attempt(action))?;
        let terms = attempt.terms();
        let mut rule = RuleState::new(terms, SamplingTerms { is_earlier: true, ..SamplingTerms::default() });
        let mut outcomes = BTreeMap::new();
        let retake = |trial: Trial| {
            let (outcome, checked) = changed
                .remove(&trial.index)
                .unwrap_or_else(|| (trial.outcome, checked(attempt, trial.metrics.as_ref())));
            if !rule.has_stopped && trial.role != Role::Repeat && !trial.shrinking {
                outcomes.insert(trial.seed, outcome);
                rule.take(terms, Witness { spec: trial.spec(), checked }, outcome, None);
            }
        };
        with_trials(self.record, attempt, |trials| trials.for_each(retake)).ok()?;
        let repeat = rule
            .spec(&attempt.evidence, attempt.entropy?, rule.tally.trials)
            .filter(|spec| spec.role == Role::Repeat);
        if let Some((outcome, spec)) = repeat.and_then(|spec| Some((*outcomes.get(&spec.seed)?, spec))) {
            rule.take(terms, Witness { spec, checked: Metrics::new() }, outcome, None);
        }
        Some(rule.finding(terms).decision())
    }
}
