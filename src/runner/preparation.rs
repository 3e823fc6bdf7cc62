//! Getting an attempt ready in a worker: its files checked, its runtime fingerprinted, and its reusable trials found.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};

use crate::base::collections::Inserted;
use crate::base::error::Result;
use crate::evidence::trial::{Role, Spec};
use crate::exec::backend::job::{Handout, JobContext};
use crate::exec::backend::shared::{Holdings, SharedFiles};
use crate::exec::command::Control;
use crate::exec::launcher::Launcher;
use crate::exec::reuse::{Identifier, OfferIndex, ReuseTerms, TrialSurroundings};
use crate::exec::runtime::data::{self, DataSet, Fingerprint};
use crate::exec::runtime::footprint::{Footprints, Packages};
use crate::exec::runtime::programs::Tooling;
use crate::exec::runtime::toolchain::Toolchain;
use crate::ledger::action::ActionId;
use crate::ledger::attempt::Attempt;
use crate::ledger::state::State;
use crate::store::layout::SCRATCH;
use crate::store::offers::{self, Offer};
use crate::store::record::Record;
use crate::view::results::handout;

/// Offers, by the index of the trial that each stands for.
pub type Reusable = BTreeMap<u64, Arc<Offer>>;

pub struct Prepared {
    pub context: JobContext,
    pub data: Result<Vec<Fingerprint>>,
    pub packages: Option<Packages>,
    pub identifier: Option<Identifier>,
    pub reusable: Reusable,
    /// Whether offers may also stand for trials that its rule has yet to name.
    pub has_offers: bool,
    /// What each analysis reads, if it is those that are due.
    pub handouts: Option<BTreeMap<String, Handout>>,
}

/// The offers, and the attempts whose trials are yet to be added to them.
struct SharedOffers {
    known_offers: Option<OfferIndex>,
    arrivals: Receiver<Attempt>,
}

/// What all preparations of a runner share.
pub struct Preparer {
    record: Record,
    files: Arc<SharedFiles>,
    offers: Arc<Mutex<SharedOffers>>,
    arrivals: Sender<Attempt>,
    indexed: BTreeSet<ActionId>,
}

pub struct Preparation {
    attempt: Attempt,
    holdings: Holdings,
    lender: Option<Attempt>,
    tooling: Tooling,
    record: Record,
    files: Arc<SharedFiles>,
    offers: Arc<Mutex<SharedOffers>>,
    data: Arc<[DataSet]>,
    launcher: Arc<Launcher>,
    footprints: Arc<Footprints>,
}

impl Preparer {
    pub fn new(record: Record) -> Self {
        let (sender, arrivals) = channel();
        let offers = Arc::new(Mutex::new(SharedOffers { known_offers: None, arrivals }));
        Self {
            files: Arc::new(SharedFiles::new(record.clone())),
            record,
            offers,
            arrivals: sender,
            indexed: BTreeSet::new(),
        }
    }

    /// The offers for `trials`, which were named after their attempt was prepared.
    pub fn offers_for(
        &self,
        attempt: &Attempt,
        tooling: &Tooling,
        identifier: Identifier,
        trials: &[Spec],
    ) -> Reusable {
        let offers = self.offers.lock().unwrap_or_else(PoisonError::into_inner);
        let found = offers.known_offers.as_ref();
        found
            .map(|known| find_offers(known, attempt, tooling, identifier, trials.iter().cloned()))
            .unwrap_or_default()
    }

    pub fn begin(
        &mut self,
        state: &State,
        attempt: &Attempt,
        holdings: Holdings,
        toolchain: &Toolchain,
        tooling: Tooling,
    ) -> Preparation {
        let sources = state
            .with_program(attempt.program)
            .filter(|other| other.finding.is_some() && attempt.evidence.may_reuse());
        for source in sources.filter(|source| self.indexed.insert(source.action)) {
            let _ = self.arrivals.send(source.clone());
        }
        Preparation {
            attempt: attempt.clone(),
            holdings,
            lender: attempt.lender.and_then(|lender| state.attempts.get(lender.position)).cloned(),
            tooling,
            record: self.record.clone(),
            files: Arc::clone(&self.files),
            offers: Arc::clone(&self.offers),
            data: Arc::clone(&toolchain.data),
            launcher: Arc::clone(&toolchain.launcher),
            footprints: Arc::clone(&toolchain.footprints),
        }
    }
}

impl Preparation {
    pub fn run(&self, control: &Control) -> Result<Prepared> {
        let attempt = &self.attempt;
        let plain = || self.files.context(self.holdings.own.clone(), self.tooling.setting.clone(), control);
        let is_setup = attempt.due_setup().is_some();
        let handouts =
            attempt.due_analysis().map(|_| handout::by_group(&self.record, attempt)).transpose()?;
        let mut context = if is_setup {
            plain()?.for_setup()
        } else if handouts.is_some() {
            plain()?.for_analysis(&attempt.evidence)
        } else {
            self.files.for_trials(&attempt.evidence, &self.holdings, &self.tooling, control)?
        };
        context.shown_as = Some(attempt.action).filter(|_| !is_setup);
        // The arms of a race have files of their own, and a layer would reach them both.
        if attempt.evidence.rule.race().is_none() {
            let scratch = context.run.join(SCRATCH);
            self.files.share(&mut context, &self.launcher, &scratch)?;
        }
        let data = data::fingerprints(&self.data, control);
        let mut prepared = Prepared {
            context,
            data,
            packages: None,
            identifier: None,
            reusable: BTreeMap::new(),
            has_offers: false,
            handouts,
        };
        if is_setup || prepared.handouts.is_some() {
            return Ok(prepared);
        }
        if let Some(lender) = &self.lender {
            let offers = (0..).zip(offers::of_lender(&self.record, lender)?.into_iter().map(Arc::new));
            prepared.reusable =
                offers.filter(|(index, _)| attempt.borrows(*index) && !attempt.has_result(*index)).inserted();
        } else if let Ok(data) = &prepared.data
            && attempt.evidence.has_identities()
        {
            let packages = self.footprints.packages(&self.tooling.footprint, control);
            let surroundings = TrialSurroundings {
                evidence: &attempt.evidence,
                program: attempt.program,
                built: attempt.built.as_ref().map(|built| &built.files),
                tooling: &self.tooling,
                sandbox: &self.launcher.executor.name(),
                packages: &packages,
                data,
                takes_seed: attempt.uses("seed"),
            };
            let identifier = surroundings.identifier();
            let reusable = self.reusable(identifier, control)?;
            prepared.has_offers = reusable.is_some();
            prepared.reusable = reusable.unwrap_or_default();
            prepared.identifier = Some(identifier);
            prepared.packages = Some(packages);
        }
        Ok(prepared)
    }

    /// The offers for the trials that are named so far, unless there are no offers that it may take.
    fn reusable(&self, identifier: Identifier, control: &Control) -> Result<Option<Reusable>> {
        let attempt = &self.attempt;
        let mut offers = self.offers.lock().unwrap_or_else(PoisonError::into_inner);
        let SharedOffers { known_offers, arrivals } = &mut *offers;
        let known_offers = known_offers.get_or_insert_with(|| OfferIndex::brought_to(&self.record.dir));
        for source in arrivals.try_iter() {
            known_offers
                .add(offers::of_attempt(&self.record, &source)?, source.pinned.then_some(source.order));
        }
        if known_offers.is_empty() || !attempt.evidence.may_reuse() {
            return Ok(None);
        }
        let indices = (attempt.tally().trials..).take_while(|_| !control.is_stopped());
        let open =
            indices.filter(|index| !attempt.has_result(*index)).map_while(|index| attempt.named(index));
        Ok(Some(find_offers(known_offers, attempt, &self.tooling, identifier, open)))
    }
}

fn find_offers(
    known_offers: &OfferIndex,
    attempt: &Attempt,
    tooling: &Tooling,
    identifier: Identifier,
    trials: impl Iterator<Item = Spec>,
) -> Reusable {
    let terms = ReuseTerms {
        evidence: &attempt.evidence,
        limits: &tooling.setting.limits,
        order: attempt.pinned.then_some(attempt.order),
    };
    let offer = |spec: Spec| {
        let offer = known_offers.find(identifier.identity(&spec), &spec, &terms)?;
        Some((spec.index, Arc::clone(offer)))
    };
    let may_take = |spec: &Spec| {
        !matches!(spec.role, Role::Repeat | Role::Analysis) && attempt.may_take_an_offer(spec.index)
    };
    trials.filter(may_take).filter_map(offer).inserted()
}
