//! Running the arms of a trial one after another, and joining what they leave into one result.

use std::ops::Range;
use std::path::Path;

use super::job::{Finished, Job, JobContext, Performed};
use crate::base::error::Result;
use crate::base::path::RelPath;
use crate::evidence::arm_run::{self, ArmRun};
use crate::evidence::trial::Interruption;
use crate::exec::command::{Completion, Control, MachineFault};
use crate::exec::launcher::Launcher;

/// Adds an arm's `bytes` to a stream, under a line with its name, and returns where they are.
fn append(stream: &mut Vec<u8>, arm: &str, bytes: &[u8]) -> Range<usize> {
    if !bytes.is_empty() {
        stream.extend(stream.last().is_some_and(|last| *last != b'\n').then_some(b'\n'));
        stream.extend(format!("== arm {arm} ==\n").as_bytes());
    }
    stream.extend(bytes);
    stream.len() - bytes.len()..stream.len()
}

fn add(whole: &mut Finished, name: &str, arm: Finished) {
    let Completion { exit, stdout, stderr, duration, used, hindrance, bound, .. } = arm.completion;
    let output = arm.output.map(|bytes| append(whole.output.get_or_insert_default(), name, &bytes));
    whole.arms.push(ArmRun {
        name: name.to_owned(),
        exit,
        microseconds: duration.as_micros() as u64,
        cpu_microseconds: used.cpu.map(|time| time.as_micros() as u64),
        memory_bytes: used.memory_bytes,
        stdout: append(&mut whole.completion.stdout, name, &stdout),
        stderr: append(&mut whole.completion.stderr, name, &stderr),
        output: output.unwrap_or_default(),
        was_judged: arm.judge_log.is_some(),
    });
    if let Some(log) = arm.judge_log {
        append(whole.judge_log.get_or_insert_default(), name, &log);
    }
    whole.completion.exit = arm_run::worst(&whole.arms).map(|run| run.exit).unwrap_or_default();
    whole.completion.duration += duration;
    whole.completion.hindrance = whole.completion.hindrance.or(hindrance);
    whole.completion.bound = whole.completion.bound.or(bound);
    let renamed =
        |(file, path): (RelPath, _)| Some((RelPath::try_from(format!("{name}/{file}")).ok()?, path));
    whole.kept.extend(arm.kept.into_iter().filter_map(renamed));
    whole.scratch.extend(arm.scratch);
    whole._checkpoints = arm._checkpoints;
    whole.was_resumed |= arm.was_resumed;
    whole.sandbox = arm.sandbox;
}

impl JobContext {
    /// Runs a job, or each of its arms, in a new folder below `parent`.
    /// If the machine interrupts one arm, they all run again, since a pair from two moments is no pair.
    pub fn perform(
        &self,
        launcher: &Launcher,
        job: &Job,
        parent: &Path,
        control: &Control,
    ) -> Result<Performed> {
        if job.arms.is_empty() {
            let is_rival = job.stage.as_ref().is_some_and(|stage| stage.run.is_rival);
            return self.perform_run(is_rival, launcher, job, parent, control);
        }
        let mut whole = Finished::default();
        for (name, job) in &job.arms {
            if control.is_stopped() {
                return Ok(Performed::Interrupted(MachineFault::new(Interruption::Runner, "")));
            }
            let is_rival = self.rival.as_ref().is_some_and(|(arm, _)| arm == name);
            match self.perform_run(is_rival, launcher, job, parent, control)? {
                Performed::Finished(arm) => add(&mut whole, name, arm),
                interrupted @ Performed::Interrupted(_) => return Ok(interrupted),
            }
        }
        Ok(Performed::Finished(whole))
    }

    fn perform_run(
        &self,
        is_rival: bool,
        launcher: &Launcher,
        job: &Job,
        parent: &Path,
        control: &Control,
    ) -> Result<Performed> {
        let rivals = is_rival.then(|| self.of_rival()).flatten();
        let context = rivals.as_ref().unwrap_or(self);
        context.fitted(job).as_ref().unwrap_or(context).perform_judged(launcher, job, parent, control)
    }
}
