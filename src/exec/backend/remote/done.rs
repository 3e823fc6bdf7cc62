//! A job's result on its way from a node to the runner. The files that it keeps travel beside it.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::limits::{KEPT_FILES, SEALED_FILES};
use crate::base::path::RelPath;
use crate::evidence::arm_run::ArmRun;
use crate::evidence::complaint;
use crate::evidence::files::Layout;
use crate::evidence::measured::Used;
use crate::evidence::reading::failure::could_not_start;
use crate::evidence::trial::{Exit, Interruption};
use crate::exec::backend::collect::AttemptWork;
use crate::exec::backend::interface::JobEnd;
use crate::exec::backend::job::{Finished, StageLabel};
use crate::exec::command::{Completion, Control, Hindrance, MachineFault};
use crate::exec::limits::Bound;
use crate::exec::sandbox::names::host_name;

/// Its bytes are in base64.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Done {
    pub index: u64,
    pub duration: Duration,
    pub exit: Exit,
    /// Its last words, if it has failed for want of a program, a library, a module or a file.
    pub false_start: Option<String>,
    stdout: String,
    stderr: String,
    output: Option<String>,
    sandbox: String,
    kept: Vec<RelPath>,
    used: Used,
    hindrance: Option<Hindrance>,
    arms: Vec<ArmRun>,
    judge_log: Option<String>,
    bound: Option<Bound>,
    stage: Option<StageLabel>,
    layout: Option<Layout>,
    was_resumed: bool,
    host: Option<String>,
}

/// The files of `finished` that the runner could store, each with its number among all that are kept.
pub fn travelling_files(finished: &Finished) -> impl Iterator<Item = (usize, &PathBuf)> {
    let most = if finished.stage.is_some() { SEALED_FILES } else { KEPT_FILES };
    let paths = finished.kept.iter().map(|(_, path)| path).enumerate().take(most);
    paths.filter(|(_, path)| std::fs::File::open(path).is_ok())
}

impl Done {
    /// That of the job `index`, which has run on this machine.
    pub fn of(index: u64, finished: &Finished) -> Self {
        let Completion { exit, stdout, stderr, duration, used, hindrance, bound, .. } = &finished.completion;
        let lacks_something =
            matches!(exit.code, 126 | 127) || [stdout, stderr].iter().any(|said| could_not_start(said));
        let last_words = || complaint::last_words(stdout, stderr).map_or(exit.to_string(), |last| last.line);
        Self {
            index,
            false_start: (exit.code != 0 && exit.limit.is_none() && lacks_something).then(last_words),
            bound: *bound,
            stage: finished.stage.clone(),
            layout: finished.layout.clone(),
            was_resumed: finished.was_resumed,
            duration: *duration,
            used: *used,
            hindrance: *hindrance,
            arms: finished.arms.clone(),
            exit: *exit,
            stdout: STANDARD.encode(stdout),
            stderr: STANDARD.encode(stderr),
            output: finished.output.as_ref().map(|bytes| STANDARD.encode(bytes)),
            judge_log: finished.judge_log.as_ref().map(|bytes| STANDARD.encode(bytes)),
            sandbox: finished.sandbox.clone(),
            kept: finished.kept.iter().map(|(name, _)| name.clone()).collect(),
            host: Some(host_name()),
        }
    }

    /// That of a job which its `scheduler` has ended, and which has left nothing.
    pub fn killed(index: u64, stage: Option<StageLabel>, exit: Exit, scheduler: &str) -> Self {
        Self { index, exit, stage, sandbox: scheduler.to_owned(), ..Self::default() }
    }

    /// Stores it, unless the runner's data was written to before `arrived_at`. `kept` says where the file with each
    /// number is now.
    pub fn collect(
        self,
        work: &AttemptWork,
        arrived_at: Instant,
        kept: impl Fn(usize) -> PathBuf,
    ) -> Result<JobEnd> {
        if !work.data_is_untouched(arrived_at, &Control::default()) {
            return Ok(JobEnd::Interrupted(MachineFault::new(Interruption::DataTouched, "")));
        }
        let decode =
            |text: &String| STANDARD.decode(text).map_err(|_| Error::damaged("a node's result is garbled"));
        let finished = Finished {
            completion: Completion {
                exit: self.exit,
                stdout: decode(&self.stdout)?,
                stderr: decode(&self.stderr)?,
                duration: self.duration,
                used: self.used,
                hindrance: self.hindrance,
                bound: self.bound,
                ..Completion::default()
            },
            output: self.output.as_ref().map(decode).transpose()?,
            judge_log: self.judge_log.as_ref().map(decode).transpose()?,
            sandbox: self.sandbox,
            kept: self.kept.into_iter().enumerate().map(|(number, name)| (name, kept(number))).collect(),
            layout: self.layout,
            was_resumed: self.was_resumed,
            stage: self.stage,
            arms: self.arms,
            host: self.host,
            ..Finished::default()
        };
        Ok(match finished.stage {
            Some(_) => JobEnd::Built(Box::new(work.seal(&finished)?)),
            None => JobEnd::Trial(Box::new(work.collect_trial(&work.criteria(self.index), &finished)?)),
        })
    }
}
