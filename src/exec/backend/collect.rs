//! Storing what a job left, so that a row can then name it.

use std::collections::BTreeSet;
use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

use super::job::{Finished, JobContext, StageLabel};
use super::judgement::Judgement;
use super::long_output;
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::limits::KEPT_FILES;
use crate::evidence::arm_run::ArmRun;
use crate::evidence::contract::Evidence;
use crate::evidence::criteria::Criteria;
use crate::evidence::files::Files;
use crate::evidence::measured::{Measured, Used};
use crate::evidence::reading::Written;
use crate::evidence::trial::{Exit, Limit};
use crate::exec::command::Control;
use crate::exec::limits::LiveLimits;
use crate::exec::reuse;
use crate::exec::runtime::data::DataSet;
use crate::exec::runtime::reliance::Reliance;
use crate::ledger::action::ActionId;
use crate::ledger::event::Built;
use crate::store::disk::Disk;
use crate::store::offers::{BuildOffer, Offer};
use crate::store::record::Record;

/// The times of files lag behind the clock by less than this.
const CLOCK_LAG: SignedDuration = SignedDuration::from_millis(10);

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
    pub is_cut: bool,
    pub was_resumed: bool,
    pub host: Option<String>,
}

impl Collected {
    /// What stands for a trial that was killed because the driver stopped its attempt.
    pub fn stopped(criteria: &Criteria, sandbox: String) -> Self {
        let exit = Exit { code: 128 + libc::SIGKILL, limit: Some(Limit::Stopped) };
        let measured = Measured::new(exit.code, Duration::ZERO, Used::default());
        Self::without_output(Judgement::new(criteria, exit, Written::default(), &measured), sandbox)
    }

    /// What stands for a trial that needs the stage `failed`.
    pub fn after(failed: &Built, criteria: &Criteria, sandbox: String) -> Self {
        let number = failed.stage.as_ref().map_or(0, |stage| stage.number);
        let judgement = Judgement::of_failed_stage(criteria, failed.exit, number, failed.error.clone());
        Self { stdout: failed.stdout, stderr: failed.stderr, ..Self::without_output(judgement, sandbox) }
    }

    fn without_output(judgement: Judgement, sandbox: String) -> Self {
        Self {
            exit: judgement.exit,
            judgement,
            duration: Duration::ZERO,
            stdout: None,
            stderr: None,
            output: None,
            judge_log: None,
            kept: Files::new(),
            unkept: 0,
            sandbox,
            arms: Vec::new(),
            is_cut: false,
            was_resumed: false,
            host: None,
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
    pub reliance: Reliance,
    pub data: Arc<[DataSet]>,
    /// The stamps of each data set when its content was checked.
    pub stamps: Vec<Digest>,
    pub record: Record,
    pub disk: Arc<dyn Disk>,
    /// What is left of `budget.kept`, for all attempts together.
    pub kept_room: Arc<AtomicU64>,
    /// Those of its command, and then those of each stage.
    pub limits: Vec<Arc<LiveLimits>>,
    /// Whether a long log may lose its middle.
    pub cuts_logs: bool,
}

impl AttemptWork {
    /// Whether the data was still the same at some moment after `since`.
    pub fn data_is_untouched(&self, since: Instant, control: &Control) -> bool {
        self.data.iter().zip(&self.stamps).all(|(set, then)| set.stamps(since, control) == Ok(*then))
    }

    /// A larger file than this cannot be kept any more.
    pub fn room_for_kept(&self) -> u64 {
        self.kept_room.load(Ordering::SeqCst)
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
        let whole = Judgement::of(finished, criteria);
        let (short, judgement) =
            match self.cuts_logs.then(|| long_output::shortened(finished, criteria, &whole)) {
                Some(Some((short, judgement))) => (Some(short), judgement),
                _ => (None, whole),
            };
        let completion = short.as_ref().unwrap_or(&finished.completion);
        let judgement = self.guarded(criteria, judgement);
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
            is_cut: short.is_some(),
            was_resumed: finished.was_resumed,
            host: finished.host.clone(),
        })
    }

    /// The judgement of a trial that is borrowed as the one at `index`.
    pub fn judge_borrowed(&self, index: u64, offer: &Offer) -> Result<Judgement> {
        let criteria = self.criteria(index);
        Ok(self.guarded(&criteria, reuse::judge(offer, &criteria, &offer.read()?)))
    }

    /// Takes in a trial that has run before, and whose output was checked when it got `judgement`.
    pub fn collect_offer(&self, offer: &Offer, judgement: Judgement) -> Result<Collected> {
        let bytes = offer.kept.values().map(|file| file.bytes).fold(0, u64::saturating_add);
        // The files of a trial that is borrowed are kept already.
        let has_room = self.evidence.trials_of.is_some()
            || self
                .kept_room
                .fetch_update(Ordering::SeqCst, Ordering::SeqCst, |room| room.checked_sub(bytes))
                .is_ok();
        let kept = if has_room { offer.kept.clone() } else { Files::new() };
        kept.values().try_for_each(|file| offer.home.check(file.sha256))?;
        for digest in offer.written.into_iter().flatten().chain(kept.values().map(|file| file.sha256)) {
            self.record.objects().adopt(&*self.disk, digest, &offer.home.path(digest))?;
        }
        let [stdout, stderr, output] = offer.written;
        Ok(Collected {
            judgement,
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
            is_cut: offer.read_before_cut.is_some(),
            was_resumed: offer.was_resumed,
            host: offer.host.clone(),
        })
    }

    /// Takes in a setup, or the stage `label`, that has run before. Its files count as made at `now`, in their old order.
    pub fn collect_build(
        &self,
        offer: &BuildOffer,
        label: Option<&StageLabel>,
        now: Timestamp,
    ) -> Result<Built> {
        offer.built.files.values().try_for_each(|file| offer.home.check(file.sha256))?;
        for digest in offer.built.objects() {
            self.record.objects().adopt(&*self.disk, digest, &offer.home.path(digest))?;
        }
        let mut built = Built { stage: label.map(|label| label.run.clone()), ..offer.built.clone() };
        let start = now.checked_sub(CLOCK_LAG).unwrap_or(now).max(self.context.sealed_at);
        if let Some(layout) = &mut built.layout {
            let ranks = Vec::from_iter(BTreeSet::from_iter(layout.times.values().copied()));
            for time in layout.times.values_mut() {
                let rank = ranks.partition_point(|other| other < time);
                *time = start.checked_add(SignedDuration::from_nanos(rank as i64)).unwrap_or(start);
            }
        }
        Ok(built)
    }

    /// Seals what the setup or a stage has made.
    pub fn seal(&self, finished: &Finished) -> Result<Built> {
        self.context.seal(&self.evidence, finished, &*self.disk)
    }
}
