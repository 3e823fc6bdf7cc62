//! One trial's work: make its directory, run its command, and pick up its result.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Completion, Control, Executor, Invocation, Setting};
use crate::base::error::{Context, Result};
use crate::base::path::RelPath;
use crate::base::text;
use crate::ledger::evidence::{Evidence, Files};
use crate::ledger::metrics::{self, Metrics};
use crate::ledger::trial::{Limit, Outcome, classify};
use crate::store::objects::Objects;
use crate::store::tree;

/// A trial this short costs less than storing it, so the next one starts meanwhile.
const BRIEF: std::time::Duration = std::time::Duration::from_millis(50);

/// What all trials of an attempt have in common.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bench {
    /// The run directory.
    pub run: PathBuf,
    pub files: Files,
    pub output: Option<RelPath>,
    pub keep: Vec<String>,
    pub setting: Setting,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub index: u64,
    pub argv: Vec<String>,
}

/// A folder that is removed, with whatever is in it, when this is dropped.
#[derive(Debug)]
pub struct Scratch(pub PathBuf);

impl Scratch {
    pub fn new(path: PathBuf) -> Result<Self> {
        tree::remove(&path).and_then(|()| fs::create_dir_all(&path)).cannot("make", &path)?;
        Ok(Self(path))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = tree::remove(&self.0);
    }
}

#[derive(Debug)]
pub struct Finished {
    pub completion: Completion,
    /// The result file, if the contract names one and the program left it.
    pub output: Option<Vec<u8>>,
    pub sandbox: String,
    /// The files that `keep` names, and where they are for as long as `_scratch` lives.
    pub kept: Vec<(RelPath, PathBuf)>,
    /// When the runner first knew it to be finished.
    pub seen: std::time::Instant,
    pub _scratch: Option<Scratch>,
}

impl Finished {
    pub fn was_brief(&self) -> bool {
        self.completion.duration < BRIEF
    }

    /// The trial's metrics, its outcome, and the reason for that.
    pub fn judge(&self, evidence: &Evidence) -> (Option<Metrics>, Outcome, Option<String>) {
        let Completion { exit, stdout, stderr, .. } = &self.completion;
        let found = metrics::extract(
            evidence,
            if evidence.output.is_some() { self.output.as_deref().unwrap_or_default() } else { stdout },
        );
        let (outcome, mut reason) = classify(evidence, *exit, found.as_ref());
        if let Some(reason) = reason.as_mut().filter(|_| exit.code != 0 && exit.limit.is_none()) {
            reason.extend(
                text::lossy(stderr)
                    .trim_end()
                    .lines()
                    .next_back()
                    .map(|line| format!(" (stderr: {})", text::clip(line.trim(), 160))),
            );
        }
        if let (Some(reason), true, None) =
            (&mut reason, exit.succeeded() && evidence.output.is_some(), &found)
        {
            let text = self.output.as_deref().map(text::decode);
            match text.as_deref().map(str::trim_start) {
                None => *reason += " (there is no such file)",
                Some("") => *reason += " (it is empty)",
                Some(text) if !text.contains('{') => {
                    *reason +=
                        " (as CSV, it needs a header that names the checked metrics, and a whole last row)"
                }
                Some(text) => reason.extend(metrics::loose_json::<Metrics>(text).err().map(|error| {
                    format!(" (it is not a JSON object: {})", text::clip(&error.to_string(), 120))
                })),
            }
        }
        (found, outcome, reason)
    }
}
impl Bench {
    /// Runs a job in the new folder `place`.
    pub fn perform(
        &self,
        executor: &dyn Executor,
        job: &Job,
        place: PathBuf,
        control: &Control,
    ) -> Result<Finished> {
        let scratch = Scratch::new(place)?;
        let (directory, temporary) = (scratch.0.join("work"), scratch.0.join("tmp"));
        fs::create_dir(&directory).and_then(|()| fs::create_dir(&temporary)).cannot("make", &scratch.0)?;
        Objects::of(&self.run).copy_out(&self.files, &directory)?;
        let invocation =
            Invocation { argv: job.argv.clone(), directory, temporary, setting: self.setting.clone() };
        let mut completion = executor.execute(&invocation, control)?;
        let most = self.setting.limits.output.0;
        let mut output =
            self.output.as_ref().and_then(|name| read_result(name, &invocation.directory, most + 1));
        if output.take_if(|bytes| bytes.len() as u64 > most).is_some() {
            completion.exit.limit.get_or_insert(Limit::Output);
        }
        let kept = self.kept_in(&invocation.directory);
        // Removing the folder then overlaps with the next trial.
        let lingers = !kept.is_empty() || completion.duration < BRIEF;
        Ok(Finished {
            completion,
            output,
            sandbox: executor.name(),
            seen: std::time::Instant::now(),
            _scratch: lingers.then_some(scratch),
            kept,
        })
    }

    /// The plain files in `directory` that are not sealed and that `keep` names, or names a folder of.
    fn kept_in(&self, directory: &Path) -> Vec<(RelPath, PathBuf)> {
        let globs: Vec<_> = self
            .keep
            .iter()
            .filter_map(|glob| glob::Pattern::new(RelPath::try_from(glob.clone()).ok()?.as_str()).ok())
            .collect();
        let is_named = |name: &RelPath| {
            Path::new(name.as_str()).ancestors().any(|path| globs.iter().any(|glob| glob.matches_path(path)))
        };
        let mut kept = Vec::new();
        if !globs.is_empty() {
            tree::walk(directory, |path, file| {
                let name = RelPath::below(directory, path)
                    .filter(|name| file.is_file() && !self.files.contains_key(name) && is_named(name));
                kept.extend(name.map(|name| (name, path.to_owned())));
            });
        }
        kept.sort();
        kept
    }
}

/// A link out of the directory, a pipe or a device is no result.
fn read_result(name: &RelPath, directory: &Path, most: u64) -> Option<Vec<u8>> {
    let path = name.resolve(directory).ok().filter(|path| path.is_file())?;
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(most).read_to_end(&mut bytes).ok().map(|_| bytes)
}
