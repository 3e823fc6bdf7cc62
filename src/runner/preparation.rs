//! Getting an attempt ready in a worker: its files checked, its commands identified, and the offers read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};

use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::path::RelPath;
use crate::base::sync::locked;
use crate::evidence::files::{FileRef, Files};
use crate::exec::backend::job::{Handout, Job, JobContext};
use crate::exec::backend::shared::{Holdings, SharedFiles};
use crate::exec::command::Control;
use crate::exec::launcher::Launcher;
use crate::exec::pipeline::{self, Pipeline};
use crate::exec::reuse::OfferIndex;
use crate::exec::runtime::data::{self, Fingerprint};
use crate::exec::runtime::programs::Tooling;
use crate::exec::runtime::toolchain::Toolchain;
use crate::exec::visibility::{Identifying, Machine, Surveyor};
use crate::ledger::action::ActionId;
use crate::ledger::attempt::Attempt;
use crate::ledger::event::Built;
use crate::ledger::state::State;
use crate::store::layout::SCRATCH;
use crate::store::offers::{self, BuildOffer, Home, Offer};
use crate::store::record::Record;
use crate::view::results::handout;

pub struct Prepared {
    pub context: JobContext,
    /// An error says that the data cannot be read.
    pub found: Result<(Vec<Fingerprint>, Purpose)>,
}

/// What an attempt is ready for.
pub enum Purpose {
    /// With the identity of the setup.
    Setup(Digest),
    Trials {
        pipeline: Box<Pipeline>,
        /// The stages that it has recorded so far.
        stages: Vec<Built>,
        lent: Vec<Offer>,
        has_offers: bool,
    },
    /// With what each analysis reads.
    Analyses(BTreeMap<String, Handout>),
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
    /// The attempts of earlier runners whose setups and stages are on offer.
    builders: Arc<BTreeSet<ActionId>>,
}

pub struct Preparation {
    attempt: Attempt,
    holdings: Holdings,
    /// The inputs with the files that it has sealed, and the same for its rival.
    held: Files,
    rival: Option<(Files, Option<Digest>)>,
    lender: Option<Attempt>,
    tooling: Tooling,
    setup: Option<Job>,
    record: Record,
    files: Arc<SharedFiles>,
    offers: Arc<Mutex<SharedOffers>>,
    builders: Arc<BTreeSet<ActionId>>,
    launcher: Arc<Launcher>,
    machine: Machine,
}

impl Preparer {
    pub fn new(record: Record, state: &State) -> Self {
        let (sender, arrivals) = channel();
        let offers = Arc::new(Mutex::new(SharedOffers { known_offers: None, arrivals }));
        let builders = state
            .attempts
            .iter()
            .filter(|attempt| attempt.evidence.builds() && offers::offers_builds(attempt));
        Self {
            files: Arc::new(SharedFiles::new(record.clone())),
            record,
            offers,
            arrivals: sender,
            indexed: BTreeSet::new(),
            builders: Arc::new(builders.map(|attempt| attempt.action).collect()),
        }
    }

    /// Lends `visit` the offers, once a preparation has read them.
    pub fn with_offers<T>(&self, visit: impl FnOnce(&mut OfferIndex) -> Option<T>) -> Option<T> {
        locked(&self.offers).known_offers.as_mut().and_then(visit)
    }

    /// Offers a setup or a stage that `attempt` has just run.
    pub fn offer(&self, attempt: &Attempt, built: &Built) {
        let offer = BuildOffer::of(&self.record, &Home::of(&self.record), built.clone());
        if let Some(offer) = offer.filter(|_| offers::offers_builds(attempt)) {
            self.with_offers(|known| {
                known.add_build(offer);
                Some(())
            });
        }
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
            .filter(|other| other.finding.is_some() && attempt.evidence.may_reuse(attempt.takes_seed));
        for source in sources.filter(|source| self.indexed.insert(source.action)) {
            let _ = self.arrivals.send(source.clone());
        }
        let rival = attempt.rival.and_then(|position| state.attempts.get(position));
        let rival = rival.filter(|_| attempt.evidence.has_separate_files());
        Preparation {
            attempt: attempt.clone(),
            holdings,
            held: state.charter.with_inputs(&attempt.files),
            rival: rival.map(|rival| {
                (state.charter.with_inputs(&rival.files), rival.built.as_ref().map(pipeline::content))
            }),
            lender: attempt.lender.and_then(|lender| state.attempts.get(lender.position)).cloned(),
            setup: attempt.due_setup().map(|_| toolchain.setup_job(&tooling, &attempt.evidence)),
            tooling,
            record: self.record.clone(),
            files: Arc::clone(&self.files),
            offers: Arc::clone(&self.offers),
            builders: Arc::clone(&self.builders),
            launcher: Arc::clone(&toolchain.launcher),
            machine: toolchain.machine(),
        }
    }
}

impl Preparation {
    pub fn run(&self, control: &Control) -> Result<Prepared> {
        let attempt = &self.attempt;
        let plain = || self.files.context(self.holdings.own.clone(), self.tooling.setting.clone(), control);
        let is_analysing = attempt.due_analysis().is_some();
        let mut context = if self.setup.is_some() {
            plain()?.for_setup()
        } else if is_analysing {
            plain()?.for_analysis(&attempt.evidence)
        } else {
            self.files.for_trials(&attempt.evidence, &self.holdings, &self.tooling, control)?
        };
        context.shown_as = Some(attempt.action);
        // The arms of a race have files of their own, and a layer would reach them both.
        if attempt.evidence.rule.race().is_none() && attempt.evidence.inputs.is_none() {
            let scratch = context.run.join(SCRATCH);
            self.files.share(&mut context, &self.launcher, &scratch)?;
        }
        let data = match data::fingerprints(&self.machine.data, control) {
            Ok(data) => data,
            Err(error) => return Ok(Prepared { context, found: Err(error) }),
        };
        let purpose = match is_analysing {
            true => Purpose::Analyses(handout::by_group(&self.record, attempt)?),
            false => self.identify(&data, control)?,
        };
        Ok(Prepared { context, found: Ok((data, purpose)) })
    }

    fn identify(&self, data: &[Fingerprint], control: &Control) -> Result<Purpose> {
        let Self { attempt, tooling, record, .. } = self;
        let evidence = &attempt.evidence;
        let read = |name: &RelPath, file: &FileRef| record.read_file(name, file).ok();
        let is_connected = !tooling.setting.endpoints.is_empty();
        let salt = is_connected.then(|| Digest::of_json(&(&record.manifest.campaign_id, attempt.action.0)));
        let needs_identities = evidence.has_identities(attempt.takes_seed)
            || evidence.builds()
            || !evidence.checkpoints.is_empty();
        let identifying = Some(Identifying { data, read: &read, salt })
            .filter(|_| needs_identities && self.lender.is_none());
        let has_offers = identifying.is_some() && self.read_offers()?;
        let surveyor = |held| Surveyor::new(&self.machine, identifying, held, &tooling.setting, control);
        if let Some(job) = &self.setup {
            return Ok(Purpose::Setup(pipeline::identity_of_setup(
                evidence,
                tooling,
                job,
                &mut surveyor(&self.held),
            )));
        }
        let with =
            |held, built| Pipeline::new(evidence, tooling, &attempt.in_templates, built, &mut surveyor(held));
        let mut pipeline = with(&self.held, attempt.built.as_ref().map(pipeline::content));
        if let Some(((held, built), (arm, _))) = self.rival.as_ref().zip(self.holdings.rival.as_ref()) {
            pipeline = pipeline.against(arm.clone(), with(held, *built));
        }
        let recorded = (attempt.effort.stages > 0 || evidence.commits.is_some())
            .then(|| offers::builds_from(record, attempt.action.0))
            .transpose()?;
        let own = recorded.into_iter().flatten().filter(|(action, _)| *action == Some(attempt.action));
        let lent = self.lender.as_ref().map(|lender| offers::of_lender(record, lender)).transpose()?;
        Ok(Purpose::Trials {
            pipeline: Box::new(pipeline),
            stages: own.map(|(_, built)| built).collect(),
            has_offers: lent.is_some()
                || has_offers && !is_connected && evidence.may_reuse(attempt.takes_seed),
            lent: lent.unwrap_or_default(),
        })
    }

    /// Brings the offers up to date, and returns whether there are any.
    fn read_offers(&self) -> Result<bool> {
        let record = &self.record;
        let home = Home::of(record);
        let mut offers = locked(&self.offers);
        let SharedOffers { known_offers, arrivals } = &mut *offers;
        let earlier = self.builders.first().filter(|_| known_offers.is_none());
        let earlier =
            earlier.map(|first| offers::builds_from(record, first.0)).transpose()?.unwrap_or_default();
        let known_offers = known_offers.get_or_insert_with(|| OfferIndex::brought_to(&record.dir));
        for (action, built) in earlier {
            let is_offered = action.is_some_and(|action| self.builders.contains(&action));
            BuildOffer::of(record, &home, built)
                .filter(|_| is_offered)
                .into_iter()
                .for_each(|offer| known_offers.add_build(offer));
        }
        for source in arrivals.try_iter() {
            known_offers
                .add(offers::of_attempt(record, &home, &source)?, source.pinned.then_some(source.order));
        }
        Ok(!known_offers.is_empty())
    }
}
