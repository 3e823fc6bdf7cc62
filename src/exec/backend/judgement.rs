//! What a trial's output comes to: its metrics, its outcome, and what else is known of a failure.

use super::job::Finished;
use crate::evidence::complaint::{self, Complaint};
use crate::evidence::contract::Evidence;
use crate::evidence::measured::Measured;
use crate::evidence::outcome::{Classification, classify};
use crate::evidence::reading::{self, Reading, Written};
use crate::evidence::trial::{Exit, Outcome};
use crate::exec::command::{Completion, Hindrance};

/// Why a result file holds no result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Absence {
    NoFile,
    EmptyFile,
}

pub struct Judgement {
    pub reading: Reading,
    pub classification: Classification,
    pub complaint: Option<Complaint>,
    pub absence: Option<Absence>,
    pub hindrance: Option<Hindrance>,
}

impl Judgement {
    pub fn new(evidence: &Evidence, exit: Exit, written: Written, measured: &Measured) -> Self {
        let reading = reading::read(evidence, written, measured);
        let classification = classify(evidence, exit, reading.metrics.as_ref());
        let Written { stdout, stderr, .. } = written;
        let complaint = match classification.outcome() {
            Outcome::Pass | Outcome::Violation => None,
            _ if exit.limit.is_some() => None,
            _ if exit.code != 0 => complaint::last_words(stdout, stderr),
            // Some solvers report an error, and exit with 0 all the same.
            Outcome::Invalid if reading.doubt.is_none() => complaint::error(stdout, stderr),
            Outcome::Invalid | Outcome::Ineligible => None,
        };
        Self { reading, classification, complaint, absence: None, hindrance: None }
    }

    pub fn of(finished: &Finished, evidence: &Evidence) -> Self {
        let Completion { exit, stdout, stderr, hindrance, .. } = &finished.completion;
        let written = Written { stdout, stderr, output: finished.output.as_deref().unwrap_or_default() };
        let absence = match &finished.output {
            None => evidence.output.as_ref().map(|_| Absence::NoFile),
            Some(bytes) => bytes.trim_ascii().is_empty().then_some(Absence::EmptyFile),
        };
        Self {
            absence,
            hindrance: *hindrance,
            ..Self::new(evidence, *exit, written, &finished.completion.measured())
        }
    }
}
