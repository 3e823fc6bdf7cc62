//! Judging and storing what a job left, so that a row can then name it.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::job::{Finished, JobContext};
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::limits::{KEPT_FILES, SEALED_FILES};
use crate::base::text;
use crate::evidence::contract::Evidence;
use crate::evidence::files::Files;
use crate::evidence::metrics::Metrics;
use crate::evidence::outcome::{Classification, classify};
use crate::evidence::result;
use crate::evidence::trial::{Exit, Limit};
use crate::exec::command::{Completion, Control};
use crate::exec::runtime::data::DataSet;
use crate::ledger::action::ActionId;
use crate::ledger::event::Built;
use crate::store::disk::Disk;
use crate::store::record::Record;

/// What else is known of why a trial is invalid.
#[derive(Clone, Debug, PartialEq)]
pub enum Symptom {
    /// The last line of stderr.
    Said(String),
    NoFile,
    EmptyFile,
    NotCsv,
    /// What the parser says of the result file.
    NotJson(String),
}

pub struct Judgement {
    pub metrics: Option<Metrics>,
    pub classification: Classification,
    pub symptom: Option<Symptom>,
}

impl Judgement {
    pub fn of(finished: &Finished, evidence: &Evidence) -> Self {
        let Completion { exit, stdout, stderr, .. } = &finished.completion;
        let source =
            if evidence.output.is_some() { finished.output.as_deref().unwrap_or_default() } else { stdout };
        let metrics = result::extract(evidence, source);
        let classification = classify(evidence, *exit, metrics.as_ref());
        let symptom = match classification {
            Classification::Failed(Exit { limit: None, .. }) => {
                let said = text::lossy(stderr);
                said.trim_end()
                    .lines()
                    .next_back()
                    .map(|line| Symptom::Said(text::clip(line.trim(), 160).into_owned()))
            }
            Classification::NoResult if evidence.output.is_some() => {
                match finished.output.as_deref().map(text::decode).as_deref().map(str::trim_start) {
                    None => Some(Symptom::NoFile),
                    Some("") => Some(Symptom::EmptyFile),
                    Some(text) if !text.contains('{') => Some(Symptom::NotCsv),
                    Some(text) => result::loose_json::<Metrics>(text)
                        .err()
                        .map(|error| Symptom::NotJson(error.to_string())),
                }
            }
            _ => None,
        };
        Self { metrics, classification, symptom }
    }
}

/// A trial's result, with its output among the objects.
pub struct Collected {
    pub judgement: Judgement,
    pub exit: Exit,
    pub duration: Duration,
    pub stdout: Option<Digest>,
    pub stderr: Option<Digest>,
    pub output: Option<Digest>,
    pub kept: Files,
    pub unkept: u64,
    pub sandbox: String,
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

    pub fn collect_trial(&self, finished: &Finished) -> Result<Collected> {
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
        Ok(Collected {
            judgement: Judgement::of(finished, &self.evidence),
            exit: completion.exit,
            duration: completion.duration,
            stdout: self.store(&completion.stdout)?,
            stderr: self.store(&completion.stderr)?,
            output: self.store(finished.output.as_deref().unwrap_or_default())?,
            unkept: (finished.kept.len() - kept.len()) as u64,
            kept,
            sandbox: finished.sandbox.clone(),
        })
    }

    /// Seals what the setup made.
    pub fn collect_setup(&self, finished: &Finished) -> Result<Built> {
        let completion = &finished.completion;
        let too_many = (finished.kept.len() > SEALED_FILES).then_some(Limit::Workspace);
        let exit = Exit { limit: completion.exit.limit.or(too_many), ..completion.exit };
        let mut files = Files::new();
        for (name, path) in finished.kept.iter().filter(|_| exit.succeeded()) {
            // Each trial must write its own result.
            if Some(name) != self.evidence.output.as_ref() && File::open(path).is_ok() {
                files.insert(name.clone(), self.record.objects().put_file(&*self.disk, path)?);
            }
        }
        let said = text::lossy(&completion.stderr);
        let telling = said
            .lines()
            .find(|line| line.to_lowercase().contains("error"))
            .or(said.trim_end().lines().next_back());
        let error =
            telling.filter(|_| !exit.succeeded()).map(|line| text::clip(line.trim(), 200).into_owned());
        Ok(Built {
            exit,
            error,
            files,
            stdout: self.store(&completion.stdout)?,
            stderr: self.store(&completion.stderr)?,
        })
    }
}
