//! Whether a verdict would rest on what the program does. A model's evidence is held to this.

use super::check::Check;
use super::contract::Evidence;
use super::criteria::Criteria;
use super::formula::Formula;
use super::metrics::Metrics;
use super::{derived, ranges};
use crate::base::document::Flaw;

/// The values that a formula is tried with. One that turns on a metric gives different results for some two of them.
const STAND_INS: [f64; 13] = [0.0, 1e-12, 1e-6, 0.01, 0.3, 1.0, 7.0, 300.0, 1e5, 1e12, -1e-6, -1.0, -1e5];

/// Whether some metric that the program gives can change the value of the derived metric `name`.
fn turns_on_a_metric(criteria: &Criteria, name: &str) -> bool {
    let evidence = criteria.evidence;
    let mut inputs = criteria.expanded([name]);
    inputs.retain(|own| criteria.formula(own).is_none() && !criteria.is_parameter(own));
    let mut case = evidence.cases.get(0);
    case.extend(ranges::sample(&evidence.ranges, Default::default(), 0));
    let value = |moved: &String, to: f64| {
        let stand_in = |(own, others): (&String, u32)| {
            (own.clone(), if own == moved { to } else { 1.7 + 0.3 * f64::from(others) }.into())
        };
        let mut metrics: Metrics = inputs.iter().zip(0..).map(stand_in).collect();
        derived::complete(criteria, &case, &mut metrics);
        metrics.get(name)?.as_f64()
    };
    inputs.iter().any(|moved| {
        let values = Vec::from_iter(STAND_INS.into_iter().filter_map(|to| value(moved, to)));
        // A formula that has no value here, as where a parameter is 0, gets the benefit of the doubt.
        values.len() < 2 || values.iter().any(|other| *other != values[0])
    })
}

fn is_observed(criteria: &Criteria, name: &str) -> bool {
    !criteria.follows_from_the_case(name)
        && (criteria.formula(name).is_none() || turns_on_a_metric(criteria, name))
}

/// Whether `name` is written as a formula. A printed name may well hold a bare `-` or `/`.
fn looks_like_a_formula(name: &str) -> bool {
    (name.contains(['(', '*', '^', '+']) || name.contains(" - ") || name.contains(" / "))
        && Formula::parse(name).is_ok()
}

fn unobserved(criteria: &Criteria) -> Vec<Flaw> {
    let evidence = criteria.evidence;
    let is_derived = |name: &String| criteria.formula(name).is_some();
    let known =
        evidence.calibration.iter().flat_map(|one| &one.expect).filter(|check| check.names().any(is_derived));
    let checks = criteria.expect.iter().chain(known);
    let checks = checks.filter(|check| !check.names().any(|name| is_observed(criteria, name)));
    let quantities = evidence.quantities.values().map(|quantity| quantity.y().to_owned());
    let quantities = quantities.chain(evidence.rule.metric().cloned());
    let quantities = quantities.filter(|y| is_derived(y) && !is_observed(criteria, y));
    let flaw = |subject: String| {
        Flaw::new(
            "expect",
            format!("`{subject}` follows from the parameters alone, so no run could change it"),
            "check a metric that the program prints, under a name that no parameter has; `given` picks cases",
        )
    };
    checks.map(Check::to_string).chain(quantities).map(flaw).collect()
}

/// Refuses a `given` that would trim the very values whose mean or quantile is taken.
fn trimmed(criteria: &Criteria) -> Option<Flaw> {
    let evidence = criteria.evidence;
    let subject =
        evidence.subject().filter(|_| evidence.rule.needs_numbers() && !evidence.rule.is_across())?;
    let own = criteria.expanded(subject.names().map(String::as_str));
    let given = criteria.expanded(evidence.given.iter().flat_map(Check::names).map(String::as_str));
    let name = own
        .intersection(&given)
        .find(|name| !criteria.is_parameter(name) && !criteria.follows_from_the_case(name))?;
    Some(Flaw::new(
        "given",
        format!("`given` on `{name}` would pick the trials by their result"),
        "pick them by a parameter, or by another metric",
    ))
}

pub fn flaws(evidence: &Evidence) -> Vec<Flaw> {
    let criteria = &evidence.criteria();
    let formulas =
        criteria.names().into_iter().filter(|name| looks_like_a_formula(name) && criteria.is_in_record(name));
    let formulas = formulas.map(|name| {
        Flaw::new(
            "expect",
            format!("`{name}` is a formula, where the name of a metric belongs"),
            format!("name it in `derived`, as gap = \"{name}\", and use `gap`"),
        )
    });
    formulas.chain(unobserved(criteria)).chain(trimmed(criteria)).collect()
}
