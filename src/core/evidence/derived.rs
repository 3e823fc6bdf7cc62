//! The metrics that need a trial's case: those that `derived` computes, and parameters that a check names.

use serde_json::Value;

use super::cases::{Case, CaseValue};
use super::check::{Unusable, usable};
use super::criteria::Criteria;
use super::formula::Formula;
use super::metrics::{self, Metrics, UNIT};
use super::units;
use crate::base::text::round;

fn number(value: &Value) -> Option<f64> {
    let not_finite = || value.as_str().filter(|text| metrics::NOT_FINITE.contains(text))?.parse().ok();
    value.as_f64().or(value.as_bool().map(f64::from)).or_else(not_finite)
}

fn stored(number: f64) -> Value {
    match metrics::not_finite(&number.to_string()) {
        Some(name) => name.into(),
        // Without the noise of binary fractions, 0.1 + 0.2 is 0.3.
        None if number.fract() != 0.0 => round(number, 15).into(),
        None => number.into(),
    }
}

/// The value of the parameter `name`, which may begin with an arm's name.
fn parameter(criteria: &Criteria, case: &Case, name: &str) -> Option<CaseValue> {
    let bare = criteria.bare(name);
    let of_its_arm = || criteria.arms.get(criteria.arm(name)?)?.get(bare);
    case.get(bare).or_else(of_its_arm).cloned()
}

/// Two metrics in the formula of `name` that measure the same thing in different units.
fn mixed(criteria: &Criteria, metrics: &Metrics, name: &str) -> Option<Unusable> {
    let inputs = criteria.inputs(name);
    let unit = |name: &str| criteria.unit(metrics, name);
    let clash = |one: &String, other: &String| match (unit(one), unit(other)) {
        (Some(own), Some(others)) => own != others && units::kind(own) == units::kind(others),
        _ => criteria.mixes_units(metrics, one, other),
    };
    inputs.iter().find_map(|one| {
        let other = inputs.iter().find(|other| clash(one, other))?;
        Some(criteria.unlike_units(metrics, one, other))
    })
}

/// The value of the derived metric `name`, and the units on which it depends.
fn compute(criteria: &Criteria, case: &Case, metrics: &Metrics, name: &str) -> Option<(f64, String)> {
    let formula =
        Formula::parse(criteria.formula(name)?).ok().filter(|_| mixed(criteria, metrics, name).is_none())?;
    let value = formula.value(|written| match criteria.input(name, written) {
        input if criteria.is_parameter(&input) => parameter(criteria, case, &input)?.number(),
        input => number(metrics::lookup(metrics, &input)?),
    })?;
    let inputs = criteria.inputs(name);
    let printed = |input: &str| metrics.get(&format!("{input}{UNIT}"))?.as_str();
    // A ratio of two times has no unit, which shows in that it stays the same when both are doubled.
    let doubling = |unit: Option<&str>| {
        formula.value(|written| {
            let input = criteria.input(name, written);
            let any = 1.7 + 0.3 * inputs.iter().position(|own| *own == input)? as f64;
            Some(if unit.is_some() && criteria.unit(metrics, &input) == unit { 2.0 * any } else { any })
        })
    };
    let mut units: Vec<&str> = inputs.iter().filter_map(|input| printed(input)).collect();
    units.sort_unstable();
    units.dedup();
    units.retain(|unit| doubling(Some(unit)) != doubling(None));
    Some((value, units.join(", ")))
}

/// Adds to what a trial of `case` printed. Returns whether there was anything to add.
pub fn complete(criteria: &Criteria, case: &Case, metrics: &mut Metrics) -> bool {
    let mut is_changed = false;
    for name in criteria.names().into_iter().filter(|name| criteria.takes_from_the_case(name)) {
        let value = parameter(criteria, case, name).filter(|_| metrics::lookup(metrics, name).is_none());
        let Some(value) = value else { continue };
        let typed = match value.meaning() {
            _ if criteria.is_text(name) => value.0,
            Value::Bool(truth) if criteria.is_number(name) => u8::from(truth).into(),
            other => other,
        };
        metrics.insert(name.to_owned(), typed);
        is_changed = true;
    }
    let of_arms = criteria.arms.keys().map(|arm| format!("{arm}."));
    let prefixes: Vec<String> = of_arms.chain([String::new()]).collect();
    let mut waiting = Vec::new();
    for name in criteria.derived.keys() {
        is_changed = true;
        waiting.extend(
            prefixes
                .iter()
                .map(|prefix| format!("{prefix}{name}"))
                .filter(|name| criteria.formula(name).is_some()),
        );
    }
    // A formula may name another, so each round computes those whose inputs are there.
    loop {
        let count = waiting.len();
        waiting.retain(|name| {
            let Some((value, unit)) = compute(criteria, case, metrics, name) else { return true };
            metrics.insert(name.clone(), stored(value));
            metrics.extend((!unit.is_empty()).then(|| (format!("{name}{UNIT}"), unit.into())));
            false
        });
        if waiting.len() == count {
            return is_changed;
        }
    }
}

/// Why the derived metric `name` has no value.
pub fn obstacle(criteria: &Criteria, metrics: &Metrics, name: &str) -> Option<Unusable> {
    criteria.expanded([name]).iter().find_map(|input| match usable(metrics, input) {
        _ if criteria.formula(input).is_some() => mixed(criteria, metrics, input),
        _ if criteria.is_parameter(input) => None,
        Ok(value) if number(value).is_none() => {
            Some(Unusable::NoNumber { metric: input.clone(), value: value.clone() })
        }
        found => found.err(),
    })
}
