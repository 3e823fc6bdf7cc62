//! How a trial's result becomes its outcome.

use super::check::{Check, Unusable};
use super::contract::Evidence;
use super::measured::EXIT_CODE;
use super::metrics::Metrics;
use super::trial::{Exit, Outcome};

/// An outcome, with what brought it about.
#[derive(Clone, Debug, PartialEq)]
pub enum Classification {
    Pass,
    /// The first check of `expect` that fails.
    Violation(Check),
    /// The first check of `given` that fails.
    Ineligible(Check),
    Failed(Exit),
    NoResult,
    Unusable(Unusable),
}

impl Classification {
    pub fn outcome(&self) -> Outcome {
        match self {
            Self::Pass => Outcome::Pass,
            Self::Violation(_) => Outcome::Violation,
            Self::Ineligible(_) => Outcome::Ineligible,
            Self::Failed(_) | Self::NoResult | Self::Unusable(_) => Outcome::Invalid,
        }
    }
}

pub fn classify(evidence: &Evidence, exit: Exit, metrics: Option<&Metrics>) -> Classification {
    let is_a_value = exit.is_the_programs_own() && evidence.reads(EXIT_CODE);
    let is_measured =
        || metrics.and_then(|metrics| metrics.get(EXIT_CODE)).is_some_and(|code| *code == exit.code);
    if !(exit.succeeded() || is_a_value && is_measured()) {
        return Classification::Failed(exit);
    }
    let Some(metrics) = metrics else { return Classification::NoResult };
    match (first_failure(&evidence.given, metrics), first_failure(&evidence.expect, metrics)) {
        (Err(unusable), _) | (_, Err(unusable)) => Classification::Unusable(unusable),
        (Ok(Some(check)), _) => Classification::Ineligible(check.clone()),
        (Ok(None), Ok(Some(check))) => Classification::Violation(check.clone()),
        (Ok(None), Ok(None)) => Classification::Pass,
    }
}

/// Makes every check, so that a missing metric is noticed even after one has failed.
fn first_failure<'a>(checks: &'a [Check], metrics: &Metrics) -> Result<Option<&'a Check>, Unusable> {
    checks.iter().try_fold(None, |failed, check| Ok(failed.or((!check.holds(metrics)?).then_some(check))))
}
