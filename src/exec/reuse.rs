//! Telling that a trial is the same as one that has run, and which result may then stand for it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::backend::judgement::Judgement;
use super::runtime::data::Fingerprint;
use super::runtime::footprint::Packages;
use super::runtime::programs::Tooling;
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::limits::OFFERED_VERSIONS;
use crate::contract::Budget;
use crate::evidence::contract::{Collection, Evidence};
use crate::evidence::criteria::Criteria;
use crate::evidence::files::Files;
use crate::evidence::measured::Measured;
use crate::evidence::reading::Written;
use crate::evidence::trial::{Outcome, Spec};
use crate::ledger::claim::Order;
use crate::store::offers::{self, Offer};

/// All that the trials of an attempt can see, but for their cases and seeds.
pub struct TrialSurroundings<'a> {
    pub evidence: &'a Evidence,
    /// Identifies the method, the inputs and the sealed files.
    pub program: Digest,
    pub built: Option<&'a Files>,
    pub tooling: &'a Tooling,
    pub sandbox: &'a str,
    pub packages: &'a Packages,
    pub data: &'a [Fingerprint],
    pub takes_seed: bool,
}

/// Gives each trial of an attempt its identity.
#[derive(Clone, Copy, Debug)]
pub struct Identifier {
    surroundings: Digest,
    takes_seed: bool,
}

impl TrialSurroundings<'_> {
    pub fn identifier(&self) -> Identifier {
        let Tooling { path, runtime, setting, layout, .. } = self.tooling;
        let data: Vec<_> = self.data.iter().map(|set| (&set.content, set.path.to_string_lossy())).collect();
        let path = path.as_ref().map(|path| path.to_string_lossy());
        let Collection { output, keep } = self.evidence.collection();
        let files = (self.program, self.built, output, keep, data);
        let machine = (
            path,
            runtime,
            self.packages.digest,
            self.sandbox,
            &setting.env,
            &setting.own_imports,
            &setting.devices,
        );
        let plain = Digest::of_json(&(files, machine));
        let surroundings = layout.map_or(plain, |layout| Digest::of_json(&(plain, layout)));
        Identifier { surroundings, takes_seed: self.takes_seed }
    }
}

impl Identifier {
    pub fn identity(self, spec: &Spec) -> Digest {
        let seed = (self.takes_seed && !spec.case.contains_key("seed")).then_some(spec.seed);
        Digest::of_json(&(self.surroundings, &spec.case, seed))
    }
}

/// What a trial must meet in order to be reused by an attempt.
pub struct ReuseTerms<'a> {
    pub evidence: &'a Evidence,
    pub limits: &'a Budget,
    /// Its place in the plan. It takes nothing from a later attempt of the plan, which may or may not be over.
    pub order: Option<Order>,
}

/// The offers by their identity, each with its attempt's place in this campaign's plan.
#[derive(Default)]
pub struct OfferIndex(HashMap<Digest, Vec<RankedOffer>>);

type RankedOffer = (Arc<Offer>, Option<Order>);

/// Reads an offer's output anew, since the checks and the patterns may have changed.
pub fn judge(offer: &Offer, criteria: &Criteria, [stdout, stderr, output]: &[Vec<u8>; 3]) -> Judgement {
    let measured = Measured::recorded(offer.exit.code, Some(&offer.costs), &offer.arms);
    Judgement::new(
        criteria,
        offer.exit,
        Written { stdout, stderr, output, judge_log: &[], arms: &offer.arms },
        &measured,
    )
}

impl OfferIndex {
    /// The offers that the launch of the run in `dir` brought. If one cannot be read none is taken, since it may be the
    /// one that disagrees.
    pub fn brought_to(dir: &Path) -> Self {
        let mut known_offers = Self::default();
        for offer in offers::load(dir) {
            let Some(offer) = offer else { return Self::default() };
            known_offers.add([offer], None);
        }
        known_offers
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, offers: impl IntoIterator<Item = Offer>, order: Option<Order>) {
        for offer in offers {
            // Most trials are offered once, and a list would begin with room for four.
            let known = self.0.entry(offer.identity).or_insert_with(|| Vec::with_capacity(1));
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

    /// The offer that may stand for the trial `identity`, if every time that it ran agrees.
    pub fn find(&self, identity: Digest, spec: &Spec, terms: &ReuseTerms) -> Option<&Arc<Offer>> {
        let known = self.0.get(&identity).filter(|known| known.len() <= OFFERED_VERSIONS)?;
        let is_earlier = |rank: Option<Order>| rank.zip(terms.order).is_none_or(|(rank, own)| rank < own);
        // A run that a limit ended has no result that could disagree.
        let counts = |(offer, rank): &&RankedOffer| is_earlier(*rank) && offer.exit.limit.is_none();
        let all = || known.iter().filter(counts).map(|(offer, _)| offer);
        let fits = |offer: &&Arc<Offer>| {
            let is_within =
                offer.limits.iter().zip(offers::limits(terms.limits)).all(|(then, now)| *then <= now);
            offer.may_be_taken
                && is_within
                && Duration::from_millis(offer.duration_ms) <= terms.limits.command.0
        };
        let chosen = all().find(fits)?;
        let criteria = terms.evidence.criteria_at(spec.role, spec.index);
        let result = |offer: &Offer| -> Result<_> {
            let mut judgement = judge(offer, &criteria, &offer.read()?);
            judgement.heed_the_case(terms.evidence, spec);
            let is_valid = offer.was_valid && judgement.classification.outcome() != Outcome::Invalid;
            Ok(judgement.reading.metrics.filter(|_| is_valid).map(|metrics| criteria.checked(&metrics)))
        };
        let mut results = all().map(|offer| result(offer).ok().flatten());
        let first = results.next()??;
        // An analysis may read any value of a trial, so all that they wrote must agree.
        let is_alike = !criteria.is_open
            || all().all(|offer| offer.written == chosen.written && offer.kept == chosen.kept);
        (is_alike && results.all(|other| other.as_ref() == Some(&first))).then_some(chosen)
    }
}
