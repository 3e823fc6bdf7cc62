//! Which result that is on offer may stand for a trial or a stage.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::backend::built::sign_of_failure;
use super::backend::judgement::Judgement;
use crate::base::digest::Digest;
use crate::base::limits::OFFERED_VERSIONS;
use crate::contract::Budget;
use crate::evidence::contract::Evidence;
use crate::evidence::criteria::Criteria;
use crate::evidence::measured::Measured;
use crate::evidence::metrics::Metrics;
use crate::evidence::reading::Written;
use crate::evidence::stages::StageRun;
use crate::evidence::trial::{Outcome, Spec};
use crate::ledger::claim::Order;
use crate::store::offers::{self, BuildOffer, Offer, Offers};

/// What a trial must meet in order to be reused by an attempt.
pub struct ReuseTerms<'a> {
    pub evidence: &'a Evidence,
    /// As the operator has written them.
    pub limits: &'a Budget,
    /// Its place in the plan. It takes nothing from a later attempt of the plan, which may or may not be over.
    pub order: Option<Order>,
}

impl ReuseTerms<'_> {
    fn allow(&self, duration_ms: u64) -> bool {
        self.limits.command.is_none_or(|most| Duration::from_millis(duration_ms) <= most.0)
    }
}

/// The offers by their identity.
#[derive(Default)]
pub struct OfferIndex {
    /// Each with its attempt's place in this campaign's plan.
    trials: HashMap<Digest, Vec<RankedOffer>>,
    /// Two runs of a stage often differ in no more than a date, so the latest stands for all.
    builds: HashMap<Digest, Arc<BuildOffer>>,
}

type RankedOffer = (Arc<Offer>, Option<Order>);

/// Reads an offer's output anew, since the checks and the patterns may have changed.
pub fn judge(offer: &Offer, criteria: &Criteria, [stdout, stderr, output]: &[Vec<u8>; 3]) -> Judgement {
    if let Some(number) = offer.failed_stage {
        return Judgement::of_failed_stage(criteria, offer.exit, number, None);
    }
    let measured = Measured::recorded(offer.exit.code, Some(&offer.costs), &offer.arms);
    Judgement::new(
        criteria,
        offer.exit,
        Written { stdout, stderr, output, judge_log: &[], arms: &offer.arms },
        &measured,
    )
}

/// The judgement of `offer` as the trial `spec` and its checked metrics, if it is valid as that.
fn result(offer: &Offer, evidence: &Evidence, spec: &Spec) -> Option<(Judgement, Metrics)> {
    let criteria = evidence.criteria_at(spec.role, spec.index);
    let mut judgement = judge(offer, &criteria, &offer.read().ok()?);
    judgement.heed_the_case(evidence, spec);
    let checked = criteria.checked(judgement.reading.metrics.as_ref()?);
    // Another metric may have had its last value in the part of the log that is gone.
    let is_known = offer.read_before_cut.as_ref().is_none_or(|whole| criteria.checked(whole) == checked);
    let is_valid = offer.was_valid && judgement.classification.outcome() != Outcome::Invalid;
    (is_valid && is_known).then_some((judgement, checked))
}

impl OfferIndex {
    /// The offers that the launch of the run in `dir` brought. If one cannot be read none is taken, since it may be the
    /// one that disagrees.
    pub fn brought_to(dir: &Path) -> Self {
        offers::load(dir).map(Self::of).unwrap_or_default()
    }

    pub fn of(offers: Offers) -> Self {
        let mut index = Self::default();
        index.add(offers.trials, None);
        offers.builds.into_iter().for_each(|offer| index.add_build(offer));
        index
    }

    pub fn is_empty(&self) -> bool {
        self.trials.is_empty() && self.builds.is_empty()
    }

    pub fn add(&mut self, offers: impl IntoIterator<Item = Offer>, order: Option<Order>) {
        for offer in offers {
            // Most trials are offered once, and a list would begin with room for four.
            let known = self.trials.entry(offer.identity).or_insert_with(|| Vec::with_capacity(1));
            let adds_nothing = |(other, rank): &RankedOffer| {
                let is_alike = (other.written, other.exit, other.was_valid, other.limits)
                    == (offer.written, offer.exit, offer.was_valid, offer.limits);
                is_alike && other.may_be_taken >= offer.may_be_taken && *rank <= order
            };
            if known.len() <= OFFERED_VERSIONS && !known.iter().any(adds_nothing) {
                known.push((Arc::new(offer), order));
            }
        }
    }

    pub fn add_build(&mut self, offer: BuildOffer) {
        if let Some(identity) = offer.built.identity {
            self.builds.insert(identity, Arc::new(offer));
        }
    }

    /// The offer that may stand for the setup or the `stage` with `identity`.
    pub fn find_build(
        &self,
        identity: Digest,
        stage: Option<&StageRun>,
        terms: &ReuseTerms,
    ) -> Option<Arc<BuildOffer>> {
        let offer = self.builds.get(&identity).filter(|offer| terms.allow(offer.built.duration_ms))?;
        let [stdout, stderr] =
            [offer.built.stdout, offer.built.stderr].map(|digest| offer.home.read(digest).ok());
        // `ignore_lines` may have changed.
        sign_of_failure(terms.evidence, stage, &stdout?, &stderr?).is_none().then(|| Arc::clone(offer))
    }

    /// The offer that may stand for the trial `identity`, with its judgement, if every time that it ran agrees.
    pub fn find(&self, identity: Digest, spec: &Spec, terms: &ReuseTerms) -> Option<(Arc<Offer>, Judgement)> {
        let known = self.trials.get(&identity).filter(|known| known.len() <= OFFERED_VERSIONS)?;
        let is_earlier = |rank: Option<Order>| rank.zip(terms.order).is_none_or(|(rank, own)| rank <= own);
        // A run that a limit ended has no result that could disagree.
        let counts = |(offer, rank): &&RankedOffer| is_earlier(*rank) && offer.exit.limit.is_none();
        let all = || known.iter().filter(counts).map(|(offer, _)| offer);
        let fits = |offer: &&Arc<Offer>| {
            let mut sizes = offer.limits.iter().zip(terms.limits.written_sizes());
            offer.may_be_taken
                && terms.allow(offer.duration_ms)
                && sizes.all(|(then, now)| now.is_none_or(|now| *then <= now.0))
        };
        let chosen = all().find(fits)?;
        let (judgement, checked) = result(chosen, terms.evidence, spec)?;
        let is_open = terms.evidence.criteria_at(spec.role, spec.index).is_open;
        let agrees = |other: &Arc<Offer>| {
            let is_alike =
                (other.written, other.exit, &other.kept) == (chosen.written, chosen.exit, &chosen.kept);
            // An analysis may read any value of a trial, so all that they wrote must agree.
            other.was_valid && is_alike
                || !is_open && result(other, terms.evidence, spec).is_some_and(|(_, own)| own == checked)
        };
        all().all(agrees).then(|| (Arc::clone(chosen), judgement))
    }
}
