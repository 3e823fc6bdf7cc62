//! Storing what a job left, so that a row can then name it.

use super::judgement::Judgement;
use crate::exec::reuse;
use crate::store::offers::Offer;
use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::job::{Finished, JobContext};
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::limits::{KEPT_FILES, SEALED_FILES};
use crate::evidence::arm_run::ArmRun;
use crate::evidence::complaint;
use crate::evidence::contract::Evidence;
use crate::evidence::criteria::Criteria;
use crate::evidence::files::Files;
use crate::evidence::measured::{Measured, Used};
use crate::evidence::reading::{Written, failure};
use crate::evidence::trial::{Exit, Limit};
use crate::exec::command::Control;
use crate::exec::runtime::data::DataSet;
use crate::ledger::action::ActionId;
use crate::ledger::event::Built;
use crate::store::disk::Disk;
use crate::store::record::Record;

/// A trial's result, with its output among the objects.
pub struct Collected {
    pub judgement: Judgement,
    pub exit: Exit,
    pub duration: Duration,
    pub stdout: Option<Digest>,
    pub stderr: Option<Digest>,
    pub output: Option<Digest>,
    pub judge_log: Option<Digest>,
    pub kept: Files,
    pub unkept: u64,
    pub sandbox: String,
    pub arms: Vec<ArmRun>,
}

impl Collected {
    /// What stands for a trial that was killed because the driver stopped its attempt.
    pub fn stopped(criteria: &Criteria, sandbox: String) -> Self {
        let exit = Exit { code: 128 + libc::SIGKILL, limit: Some(Limit::Stopped) };
        let measured = Measured::new(exit.code, Duration::ZERO, Used::default());
        Self {
            judgement: Judgement::new(criteria, exit, Written::default(), &measured),
            exit,
            duration: Duration::ZERO,
            stdout: None,
            stderr: None,
            output: None,
            judge_log: None,
            kept: Files::new(),
            unkept: 0,
            sandbox,
            arms: Vec::new(),
        }
    }
}

/// All that a back end needs in order to run the jobs of one attempt and to collect them.
pub struct AttemptWork {
    pub action: ActionId,
    pub evidence: Evidence,
    pub context: JobContext,
    /// Identifies the runtime and the data's stamps. Results from under other conditions do not count.
    pub conditions: Digest,
    pub data: Arc<[DataSet]>,
    /// The stamps of each data set when its content was checked.
    pub stamps: Vec<Digest>,
    pub record: Record,
    pub disk: Arc<dyn Disk>,
    /// What is left of `budget.kept`, for all attempts together.
    pub kept_room: Arc<AtomicU64>,
}

impl AttemptWork {
    /// Whether the data was still the same at some moment after `since`.
    pub fn data_is_untouched(&self, since: Instant, control: &Control) -> bool {
        self.data.iter().zip(&self.stamps).all(|(set, then)| set.stamps(since, control) == Ok(*then))
    }

    fn store(&self, bytes: &[u8]) -> Result<Option<Digest>> {
        (!bytes.is_empty()).then(|| self.record.objects().put(&*self.disk, bytes)).transpose()
    }

    /// Those of the guard or the case at `index`.
    pub fn criteria(&self, index: u64) -> Criteria<'_> {
        self.evidence.criteria_at(self.evidence.role_at(index), index)
    }

    fn guarded(&self, criteria: &Criteria, mut judgement: Judgement) -> Judgement {
        if self.context.judge.as_ref().is_some_and(|judge| judge.sees_hidden) {
            judgement.withhold(criteria);
        }
        judgement
    }

    pub fn collect_trial(&self, criteria: &Criteria, finished: &Finished) -> Result<Collected> {
        let mut kept = Files::new();
        for (name, path) in finished.kept.iter().take(KEPT_FILES) {
            // A file that the program made unreadable is left out, like one that is too large.
            let Ok(file) = File::open(path).and_then(|file| file.metadata()) else { continue };
            if self
                .kept_room
                .fetch_update(Ordering::SeqCst, Ordering::SeqCst, |room| room.checked_sub(file.len()))
                .is_ok()
            {
                kept.insert(name.clone(), self.record.objects().put_file(&*self.disk, path)?);
            }
        }
        let completion = &finished.completion;
        let judgement = self.guarded(criteria, Judgement::of(finished, criteria));
        Ok(Collected {
            exit: judgement.exit,
            judgement,
            duration: completion.duration,
            stdout: self.store(&completion.stdout)?,
            stderr: self.store(&completion.stderr)?,
            output: self.store(finished.output.as_deref().unwrap_or_default())?,
            judge_log: self.store(finished.judge_log.as_deref().unwrap_or_default())?,
            unkept: (finished.kept.len() - kept.len()) as u64,
            kept,
            sandbox: finished.sandbox.clone(),
            arms: finished.arms.clone(),
        })
    }

    /// Takes in the output of `offers`, which has been checked, with one sync for them all.
    pub fn link_offers<'a>(&self, offers: impl Iterator<Item = &'a Arc<Offer>>) -> Result<()> {
        let written = |offer: &'a Arc<Offer>| {
            offer.written.into_iter().flatten().map(|digest| (digest, offer.path(digest)))
        };
        self.record.objects().link(&*self.disk, offers.flat_map(written))
    }

    /// Copies a trial that has run before.
    pub fn collect_offer(&self, index: u64, offer: &Offer) -> Result<Collected> {
        let written = offer.read()?;
        let bytes = offer.kept.values().map(|file| file.bytes).fold(0, u64::saturating_add);
        // The files of a trial that is borrowed are kept already.
        let has_room = self.evidence.trials_of.is_some()
            || self
                .kept_room
                .fetch_update(Ordering::SeqCst, Ordering::SeqCst, |room| room.checked_sub(bytes))
                .is_ok();
        let kept = if has_room { offer.kept.clone() } else { Files::new() };
        kept.values().try_for_each(|file| offer.check(file.sha256))?;
        let objects = self.record.objects();
        objects.link(&*self.disk, kept.values().map(|file| (file.sha256, offer.path(file.sha256))))?;
        for digest in offer.written.into_iter().flatten().chain(kept.values().map(|file| file.sha256)) {
            objects.put_copy(&*self.disk, digest, &offer.path(digest))?;
        }
        let criteria = self.criteria(index);
        let [stdout, stderr, output] = offer.written;
        Ok(Collected {
            judgement: self.guarded(&criteria, reuse::judge(offer, &criteria, &written)),
            exit: offer.exit,
            duration: Duration::from_millis(offer.duration_ms),
            stdout,
            stderr,
            output,
            judge_log: None,
            unkept: offer.unkept + (offer.kept.len() - kept.len()) as u64,
            kept,
            sandbox: offer.sandbox.clone(),
            arms: offer.arms.clone(),
        })
    }

    /// Seals what the setup made.
    pub fn collect_setup(&self, finished: &Finished) -> Result<Built> {
        let completion = &finished.completion;
        let beside = finished.layout.as_ref().map_or(0, |layout| layout.folders.len() + layout.links.len());
        let too_many = (finished.kept.len().max(beside) > SEALED_FILES).then_some(Limit::Workspace);
        let exit = Exit { limit: completion.exit.limit.or(too_many), ..completion.exit };
        let store = || self.context.store_built(finished, self.evidence.output.as_ref(), &*self.disk);
        let error = match exit.succeeded() {
            true => failure::death_in_setup(&self.evidence, &completion.stdout, &completion.stderr),
            false => complaint::last_words(&completion.stdout, &completion.stderr).map(|last| last.line),
        };
        let has_worked = exit.succeeded() && error.is_none();
        let files = has_worked.then(store).transpose()?.unwrap_or_default();
        Ok(Built {
            exit,
            error,
            files,
            layout: finished.layout.clone().filter(|_| has_worked),
            stdout: self.store(&completion.stdout)?,
            stderr: self.store(&completion.stderr)?,
        })
    }
}
