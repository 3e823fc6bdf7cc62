//! Storing what a setup or a stage has made.

use std::fs::File;

use super::job::{Finished, JobContext};
use super::long_output;
use crate::base::error::Result;
use crate::base::limits::SEALED_FILES;
use crate::evidence::complaint;
use crate::evidence::contract::Evidence;
use crate::evidence::files::Files;
use crate::evidence::reading::failure;
use crate::evidence::stages::StageRun;
use crate::evidence::trial::{Exit, Limit};
use crate::ledger::event::Built;
use crate::store::disk::Disk;

/// The line by which the setup or the `stage` of `evidence` shows that it has failed, whatever its exit code.
pub fn sign_of_failure(
    evidence: &Evidence,
    stage: Option<&StageRun>,
    stdout: &[u8],
    stderr: &[u8],
) -> Option<String> {
    match stage.and_then(|run| evidence.stages.get((run.number as usize).checked_sub(1)?)) {
        Some(stage) => failure::sign_in_stage(evidence, &stage.command, stdout, stderr),
        None => failure::death_in_setup(evidence, stdout, stderr),
    }
}

impl JobContext {
    /// Each trial must write its own result, so a new file of a setup's that is named `output` is left out.
    pub fn seal(&self, evidence: &Evidence, finished: &Finished, disk: &dyn Disk) -> Result<Built> {
        let completion = &finished.completion;
        let stage = finished.stage.as_ref().map(|label| &label.run);
        let beside = finished.layout.as_ref().map_or(0, |layout| layout.folders.len() + layout.links.len());
        let too_many = (finished.kept.len().max(beside) > SEALED_FILES).then_some(Limit::Workspace);
        let exit = Exit { limit: completion.exit.limit.or(too_many), ..completion.exit };
        let error = match completion.bound {
            _ if exit.succeeded() => sign_of_failure(evidence, stage, &completion.stdout, &completion.stderr),
            Some(bound) => Some(bound.to_string()),
            None if too_many.is_some() => {
                Some(format!("it made over {SEALED_FILES} files; pack them into an archive"))
            }
            None => complaint::last_words(&completion.stdout, &completion.stderr).map(|last| last.line),
        };
        let has_worked = exit.succeeded() && error.is_none();
        let objects = self.own_objects();
        let mut files = Files::new();
        for (name, path) in finished.kept.iter().filter(|_| has_worked) {
            let is_a_result =
                stage.is_none() && evidence.output.as_ref() == Some(name) && self.given(name).is_none();
            if !is_a_result && File::open(path).is_ok() {
                files.insert(name.clone(), objects.put_file(disk, path)?);
            }
        }
        let store = |bytes: &[u8]| {
            (!bytes.is_empty()).then(|| objects.put(disk, &long_output::cut(bytes))).transpose()
        };
        Ok(Built {
            stage: stage.cloned(),
            identity: finished.stage.as_ref().map(|label| label.identity),
            reused_from: None,
            duration_ms: completion.duration.as_millis() as u64,
            was_resumed: finished.was_resumed,
            host: finished.host.clone(),
            exit,
            error,
            files,
            layout: finished.layout.clone().filter(|_| has_worked),
            stdout: store(&completion.stdout)?,
            stderr: store(&completion.stderr)?,
        })
    }
}
