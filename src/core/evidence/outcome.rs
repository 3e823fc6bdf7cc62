//! How a trial's result becomes its outcome.

use super::check::{Check, Unusable, usable};
use super::contract::Evidence;
use super::criteria::Criteria;
use super::derived;
use super::measured::EXIT_CODE;
use super::metrics::{self, FAILURE, Metrics};
use super::trial::{Exit, Outcome, Role, Spec};

/// An outcome, with what brought it about.
#[derive(Clone, Debug, PartialEq)]
pub enum Classification {
    Pass,
    /// The first check of `expect` that fails.
    Violation(Check),
    /// The first check of `given` that fails.
    Ineligible(Check),
    /// It crashed or, with the code 0, showed a sign of failure.
    Failed(Exit),
    NoResult,
    Unusable(Unusable),
    /// A failure, which `on_failure` makes a violation.
    Counted(Box<Self>),
}

impl Classification {
    pub fn outcome(&self) -> Outcome {
        match self {
            Self::Pass => Outcome::Pass,
            Self::Violation(_) | Self::Counted(_) => Outcome::Violation,
            Self::Ineligible(_) => Outcome::Ineligible,
            Self::Failed(_) | Self::NoResult | Self::Unusable(_) => Outcome::Invalid,
        }
    }
}

/// Whether the code of each program that failed is a value that the checks read.
fn is_a_value(criteria: &Criteria, exit: Exit, metrics: &Metrics) -> bool {
    let code = |name: &str| metrics::lookup(metrics, name);
    let checked: Vec<&String> = criteria.checks().flat_map(Check::names).collect();
    let is_checked = |name: &str| checked.iter().any(|own| *own == name);
    if criteria.arms.is_empty() {
        return is_checked(EXIT_CODE) && code(EXIT_CODE).is_some_and(|code| *code == exit.code);
    }
    let mut names = criteria.arms.keys().map(|arm| format!("{arm}.{EXIT_CODE}"));
    names.all(|name| code(&name).is_some_and(|code| *code == 0 || is_checked(&name)))
}

fn require_number(metrics: &Metrics, name: &str) -> Result<(), Unusable> {
    match usable(metrics, name)? {
        value if value.is_number() => Ok(()),
        value => Err(Unusable::NoNumber { metric: name.to_owned(), value: value.clone() }),
    }
}

/// Two metrics in different units that a check compares, or that are one metric of two arms.
fn mixed_units(criteria: &Criteria, metrics: &Metrics) -> Option<Unusable> {
    let compared =
        criteria.checks().filter_map(|check| Some((check.metric.as_str(), check.other.as_deref()?)));
    let of_arms = criteria.numbers.iter().filter_map(|one| {
        Some((*criteria.numbers.iter().find(|other| criteria.bare(other) == criteria.bare(one))?, *one))
    });
    let are_there = |one, other| usable(metrics, one).and(usable(metrics, other)).is_ok();
    let mut pairs = compared.chain(of_arms);
    let (one, other) =
        pairs.find(|(one, other)| are_there(one, other) && criteria.mixes_units(metrics, one, other))?;
    Some(criteria.unlike_units(metrics, one, other))
}

pub fn classify(criteria: &Criteria, exit: Exit, metrics: Option<&Metrics>) -> Classification {
    let found = match (by_its_checks(criteria, exit, metrics), metrics) {
        (Classification::Unusable(Unusable::Missing(name)), Some(metrics))
            if criteria.formula(&name).is_some() =>
        {
            Classification::Unusable(
                derived::obstacle(criteria, metrics, &name).unwrap_or(Unusable::Missing(name)),
            )
        }
        (found, _) => found,
    };
    let Some(metrics) = metrics.filter(|_| criteria.counts_failures) else { return found };
    let is_an_answer = match found {
        Classification::Failed(exit) => {
            let has_run = exit.limit.is_none() && !matches!(exit.code, 126 | 127);
            has_run && metrics.get(FAILURE).is_some_and(|failure| failure == metrics::PROGRAM)
        }
        Classification::Unusable(Unusable::NotFinite { .. }) => true,
        _ => false,
    };
    match criteria.preconditions().find(|check| check.holds(metrics) == Ok(false)) {
        _ if !is_an_answer => found,
        Some(check) => Classification::Ineligible(check.clone()),
        None => Classification::Counted(Box::new(found)),
    }
}

fn by_its_checks(criteria: &Criteria, exit: Exit, metrics: Option<&Metrics>) -> Classification {
    let is_a_value = || metrics.is_some_and(|metrics| is_a_value(criteria, exit, metrics));
    let shows_failure = metrics.is_some_and(|metrics| metrics.contains_key(FAILURE));
    if shows_failure || !(exit.succeeded() || exit.is_the_programs_own() && is_a_value()) {
        return Classification::Failed(exit);
    }
    let Some(metrics) = metrics else { return Classification::NoResult };
    if let Some(unusable) = mixed_units(criteria, metrics) {
        return Classification::Unusable(unusable);
    }
    let given = first_failure(criteria.preconditions(), metrics);
    // `given` may be there to leave out the very trials that have no number.
    if given == Ok(None)
        && let Err(unusable) = criteria.numbers.iter().try_for_each(|name| require_number(metrics, name))
    {
        return Classification::Unusable(unusable);
    }
    match (given, first_failure(criteria.expect, metrics)) {
        (Err(unusable), _) | (_, Err(unusable)) => Classification::Unusable(unusable),
        (Ok(Some(check)), _) => Classification::Ineligible(check.clone()),
        (Ok(None), Ok(Some(check))) => Classification::Violation(check.clone()),
        (Ok(None), Ok(None)) => Classification::Pass,
    }
}

/// The classification of a trial whose case alone leaves it out.
pub fn by_its_case(evidence: &Evidence, spec: &Spec) -> Option<Classification> {
    let is_exempt = matches!(spec.role, Role::Calibration | Role::Analysis);
    evidence.excluding(&spec.case).filter(|_| !is_exempt).cloned().map(Classification::Ineligible)
}

pub fn outcome_of(evidence: &Evidence, spec: &Spec, exit: Exit, metrics: Option<&Metrics>) -> Outcome {
    let by_its_result = || classify(&evidence.criteria_at(spec.role, spec.index), exit, metrics);
    by_its_case(evidence, spec).unwrap_or_else(by_its_result).outcome()
}

/// Makes every check, so that a missing metric is noticed even after one has failed.
fn first_failure<'a>(
    checks: impl IntoIterator<Item = &'a Check>,
    metrics: &Metrics,
) -> Result<Option<&'a Check>, Unusable> {
    checks
        .into_iter()
        .try_fold(None, |failed, check| Ok(failed.or((!check.holds(metrics)?).then_some(check))))
}
