//! The violations that earlier attempts, and the campaigns of `--reuse`, recorded inside a new attempt's domain.

use std::collections::HashSet;

use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::limits::KNOWN_VIOLATIONS;
use crate::evidence::contract::Evidence;
use crate::evidence::domain::{CaseNumbers, KnownViolation};
use crate::evidence::metrics::Metrics;
use crate::ledger::action::ActionId;
use crate::ledger::event::{Committed, Trial};
use crate::ledger::known;
use crate::ledger::state::State;
use crate::rules::planning;
use crate::store::offers;
use crate::store::record::Record;
use crate::store::trials::with_trials;

/// The lower it is, the likelier the trial is to be a violation under `evidence` too.
fn least_margin(evidence: &Evidence, metrics: &Metrics) -> f64 {
    evidence.expect.iter().map(|check| check.signed_margin(metrics)).fold(f64::MAX, f64::min)
}

/// The violations that lie in the domain of `evidence`, by how likely each is to recur.
struct Ranking<'a> {
    evidence: &'a Evidence,
    takes_seed: bool,
    numbers: CaseNumbers,
    seen: HashSet<Digest>,
    ranked: Vec<(f64, KnownViolation)>,
}

impl Ranking<'_> {
    /// The lower its `rank`, the earlier it runs.
    fn add(&mut self, KnownViolation { case, seed }: KnownViolation, rank: f64) {
        let Some(case) = self.numbers.as_own(self.evidence, &case) else { return };
        if self.seen.insert(Digest::of_json(&(&case, self.takes_seed.then_some(seed)))) {
            let place = self.ranked.partition_point(|(other, _)| *other <= rank);
            self.ranked.insert(place, (rank, KnownViolation { case, seed }));
            self.ranked.truncate(KNOWN_VIOLATIONS);
        }
    }
}

/// Those for the attempt that `action` is about to begin, the likeliest to recur first.
pub fn violations(
    record: &Record,
    state: &State,
    action: ActionId,
    evidence: &Evidence,
    committed: &Committed,
) -> Result<Vec<KnownViolation>> {
    let Some(claim) = state.claim(&committed.claim) else { return Ok(Vec::new()) };
    let order = state.order_of_attempt(action, &claim.id);
    let takes_seed = evidence.draws_seeds(&committed.in_templates);
    let mut ranking = Ranking {
        evidence,
        takes_seed,
        numbers: CaseNumbers::default(),
        seen: HashSet::new(),
        ranked: Vec::new(),
    };
    for source in known::sources(state, claim, order, evidence, takes_seed) {
        let counterexample = source.rule.counterexample().map(|witness| witness.spec.index);
        let add = |trial: Trial| {
            let Some(violation) = trial.as_violation() else { return };
            let margin = least_margin(evidence, &trial.metrics.unwrap_or_default());
            // A counterexample is the simplest of its kind, so it comes first unless it is known to pass now.
            let is_first = counterexample == Some(trial.index) && margin <= 0.0;
            ranking.add(violation, if is_first { f64::MIN } else { margin });
        };
        with_trials(record, source, |trials| trials.for_each(add))?;
    }
    if planning::may_steer(evidence) && !evidence.ranges.is_empty() {
        // Their metrics are not at hand, so they come between those that still fail and those that now pass.
        offers::violations(&record.dir).for_each(|violation| ranking.add(violation, 0.0));
    }
    Ok(ranking.ranked.into_iter().map(|(_, violation)| violation).collect())
}
