//! The bytes from which a result is read.

use memchr::memmem;

use crate::evidence::arm_run::ArmRun;

/// What a program wrote.
#[derive(Clone, Copy, Default)]
pub struct Written<'a> {
    pub stdout: &'a [u8],
    pub stderr: &'a [u8],
    /// The result file, or else a judge's stdout.
    pub output: &'a [u8],
    /// All else that a judge printed.
    pub judge_log: &'a [u8],
    /// Whose each part of those is.
    pub arms: &'a [ArmRun],
}

impl Written<'_> {
    pub fn of_arm(self, run: &ArmRun) -> Self {
        let parts = [(self.stdout, &run.stdout), (self.stderr, &run.stderr), (self.output, &run.output)];
        let [stdout, stderr, output] = parts.map(|(bytes, part)| bytes.get(part.clone()).unwrap_or_default());
        // A row does not say where an arm's part of this log is, but each part has a heading.
        let heading = format!("== arm {} ==\n", run.name);
        let start = memmem::find(self.judge_log, heading.as_bytes()).map(|at| at + heading.len());
        let log = start.map_or(&[][..], |start| &self.judge_log[start..]);
        let judge_log = &log[..memmem::find(log, b"\n== arm ").unwrap_or(log.len())];
        Self { stdout, stderr, output, judge_log, arms: &[] }
    }
}
