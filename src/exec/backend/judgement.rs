//! What a trial's output comes to: its metrics, its outcome, and what else is known of a failure.

use super::job::Finished;
use crate::evidence::arm_run;
use crate::evidence::check::Unusable;
use crate::evidence::complaint::{self, Complaint};
use crate::evidence::contract::Evidence;
use crate::evidence::criteria::Criteria;
use crate::evidence::derived;
use crate::evidence::measured::Measured;
use crate::evidence::metrics::Metrics;
use crate::evidence::outcome::{Classification, by_its_case, classify};
use crate::evidence::reading::place::Stream;
use crate::evidence::reading::{self, Reading, Written};
use crate::evidence::trial::{Exit, Limit, Outcome, Spec};
use crate::exec::command::{Completion, Hindrance};
use crate::exec::limits::Bound;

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
    pub bound: Option<Bound>,
    pub failed_arm: Option<String>,
    /// The stage that failed in its place, and the line that tells why.
    pub failed_stage: Option<(u32, Option<String>)>,
    /// Whether the command succeeded, so that a failure is its judge's.
    pub was_judged: bool,
    /// Whether there is more to say of that, which might quote a hidden file.
    pub is_withheld: bool,
    /// What the last record holds, if it has no checked metric.
    pub unchecked: Option<Metrics>,
    pub exit: Exit,
    /// The seed that the trial was given, once its case is known.
    pub seed: Option<u32>,
}

impl Judgement {
    pub fn new(criteria: &Criteria, exit: Exit, written: Written, measured: &Measured) -> Self {
        let reading = reading::read(criteria, written, measured);
        let classification = classify(criteria, exit, reading.metrics.as_ref());
        let failed_arm = arm_run::worst(written.arms);
        let Written { stdout, stderr, .. } = failed_arm.map_or(written, |run| written.of_arm(run));
        let failed_arm = failed_arm.map(|run| run.name.clone());
        let complaint = match classification.outcome() {
            _ if reading.sign.is_some() && exit.succeeded() => None,
            Outcome::Pass | Outcome::Violation if !matches!(classification, Classification::Counted(_)) => {
                None
            }
            _ if exit.limit.is_some() => None,
            _ if exit.code != 0 => complaint::last_words(stdout, stderr),
            // Some solvers report an error, and exit with 0 all the same.
            Outcome::Invalid if reading.doubt.is_none() => complaint::error(stdout, stderr),
            _ => None,
        };
        let unchecked = match criteria.output {
            _ if classification != Classification::NoResult => None,
            Some(_) => reading::survey(Stream::File, written.output),
            None => reading::survey(
                Stream::Stdout,
                if criteria.is_judged { written.output } else { written.stdout },
            ),
        };
        Self {
            unchecked,
            reading,
            classification,
            complaint,
            absence: None,
            hindrance: None,
            bound: None,
            failed_arm,
            failed_stage: None,
            was_judged: false,
            is_withheld: false,
            exit,
            seed: None,
        }
    }

    /// That of a trial whose command never ran.
    pub fn of_failed_stage(criteria: &Criteria, exit: Exit, number: u32, error: Option<String>) -> Self {
        let measured = Measured::new(exit.code, Default::default(), Default::default());
        Self {
            reading: Reading::default(),
            classification: classify(criteria, exit, None),
            failed_stage: Some((number, error)),
            ..Self::new(criteria, exit, Written::default(), &measured)
        }
    }

    /// Adds the metrics that need the case, and leaves the trial out if `given` does so by its case, whatever it gave.
    pub fn heed_the_case(&mut self, evidence: &Evidence, spec: &Spec) {
        self.seed = Some(spec.seed);
        let criteria = evidence.criteria_at(spec.role, spec.index);
        if let Some(metrics) = &mut self.reading.metrics
            && derived::complete(&criteria, &spec.case, metrics)
        {
            self.classification = classify(&criteria, self.exit, Some(metrics));
            let is_valid = matches!(self.classification, Classification::Pass | Classification::Violation(_));
            self.complaint.take_if(|_| is_valid);
        }
        if let Some(excluded) = by_its_case(evidence, spec) {
            self.classification = excluded;
        }
    }

    pub fn of(finished: &Finished, criteria: &Criteria) -> Self {
        let Completion { exit, stdout, stderr, hindrance, bound, .. } = &finished.completion;
        let written = Written {
            stdout,
            stderr,
            output: finished.output.as_deref().unwrap_or_default(),
            judge_log: finished.judge_log.as_deref().unwrap_or_default(),
            arms: &finished.arms,
        };
        let measured = if finished.arms.is_empty() {
            finished.completion.measured()
        } else {
            Measured::of_arms(&finished.arms)
        };
        let absence = match &finished.output {
            None => criteria.output.map(|_| Absence::NoFile),
            Some(_) if criteria.output.is_none() => None,
            Some(bytes) => bytes.trim_ascii().is_empty().then_some(Absence::EmptyFile),
        };
        let was_judged =
            arm_run::worst(&finished.arms).map_or(finished.judge_log.is_some(), |run| run.was_judged);
        let mut read = Self::new(criteria, *exit, written, &measured);
        let is_a_failure = exit.code != 0 || matches!(read.classification, Classification::Counted(_));
        let would_count = read.classification.outcome() != Outcome::Invalid;
        if is_a_failure && would_count && matches!(hindrance, Some(Hindrance::Socket | Hindrance::Endpoint)) {
            read = Self::new(criteria, Exit { limit: Some(Limit::Sandbox), ..*exit }, written, &measured);
        }
        let mut judgement = Self { absence, hindrance: *hindrance, bound: *bound, was_judged, ..read };
        if was_judged {
            let is_invalid = judgement.classification.outcome() == Outcome::Invalid && exit.limit.is_none();
            judgement.complaint = match exit.code {
                _ if !is_invalid || judgement.reading.sign.is_some() => None,
                0 => complaint::error(written.output, written.judge_log),
                _ => complaint::last_words(written.output, written.judge_log),
            };
        }
        judgement
    }

    /// Drops all that quotes a judge's output.
    pub fn withhold(&mut self, criteria: &Criteria) {
        self.reading.doubt = None;
        self.unchecked = None;
        self.reading.sign.take_if(|(culprit, _)| culprit.is_the_judge);
        self.reading.metrics = self.reading.metrics.as_ref().map(|found| criteria.confined(found));
        let quoted = match &self.classification {
            Classification::Unusable(Unusable::NoNumber { metric, .. }) => Some(metric),
            Classification::Unusable(Unusable::Incomparable { check, .. }) => Some(&check.metric),
            _ => None,
        };
        if let Some(metric) = quoted.cloned() {
            self.classification = Classification::Unusable(Unusable::Missing(metric));
        }
        if self.was_judged {
            self.complaint = None;
            self.is_withheld = true;
        }
    }
}
