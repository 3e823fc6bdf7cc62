//! What can be known of an evidence contract under `across` before any trial runs, and what a driver's must keep to.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::gap::Gap;
use super::quantities::{self, DRIVERS_ATTEMPTS, DRIVERS_CONFIDENCE, confidence, points};
use super::questions;
use crate::base::document::{Flaw, flaw};
use crate::base::limits::{FIT_PARAMETERS, POINTS, QUANTITIES};
use crate::base::text::{is_plain_name, nearest};
use crate::evidence::cases::{self, Case, Cases};
use crate::evidence::check::{Check, Op};
use crate::evidence::contract::Evidence;
use crate::evidence::formula::{self, Formula};
use crate::evidence::groups;
use crate::evidence::placeholder::names_in_word;
use crate::evidence::quantity::Quantity;
use crate::evidence::selection::ParameterSelection;

/// Refuses the keys of `across` under any other rule.
pub fn refuse_its_keys(evidence: &Evidence) -> Result<(), Flaw> {
    let keys = [("quantities", !evidence.quantities.is_empty()), ("analysis", evidence.analysis.is_some())];
    if let Some((key, _)) = keys.into_iter().find(|(_, is_given)| *is_given) {
        flaw!(key, "only the rule `across` has `{key}`", "add rule = {{ kind = \"across\" }}");
    }
    Ok(())
}

pub fn validate(evidence: &Evidence) -> Result<(), Flaw> {
    questions::refuse_a_control(evidence, "under `across` no one trial passes or violates")?;
    if !evidence.ranges.is_empty() && evidence.trials_of.is_none() {
        flaw!("ranges", "under `across` every case runs, and nothing is drawn", "list the values in `cases`");
    }
    if evidence.trials_of.is_none() && evidence.samples.is_some_and(|rounds| rounds < 2) {
        flaw!(
            "samples",
            "noise cannot be measured in fewer than 2 rounds",
            "raise it; a program with no noise runs only one"
        );
    }
    if evidence.planned() > POINTS {
        flaw!("cases", "under `across` an attempt has at most {POINTS} cases", "plan fewer");
    }
    if evidence.quantities.len() > QUANTITIES {
        flaw!(
            "quantities",
            "there are more than {QUANTITIES} quantities",
            "make further claims, with `trials_of`"
        );
    }
    validate_checks(evidence)?;
    validate_analysis(evidence)?;
    evidence
        .quantities
        .iter()
        .try_for_each(|(name, quantity)| validate_quantity(evidence, name, quantity))?;
    foresee(evidence, false)
}

fn validate_checks(evidence: &Evidence) -> Result<(), Flaw> {
    if let Some(name) = evidence.analysis_metrics().first().filter(|_| evidence.analysis.is_none()) {
        let known =
            Vec::from_iter(evidence.quantities.iter().flat_map(|(own, quantity)| quantity.results(own)));
        let of_a_fit = known.iter().map(String::as_str).find(|own| own.split('.').any(|part| part == *name));
        let remedy = match of_a_fit.or(nearest(name, known.iter().map(String::as_str))) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!(
                "define it, as in quantities.{name} = {{ kind = \"slope\", x = \"h\", y = \"error\" }}, or give an `analysis`"
            ),
        };
        flaw!(
            "expect",
            "under `across`, `expect` speaks of quantities, and none is called `{name}`",
            "{remedy}"
        );
    }
    if let Some(check) = evidence.expect.iter().find(|check| check.threshold().is_none()) {
        flaw!(
            "expect",
            "a quantity is a number, so `{check}` cannot be checked",
            "compare it with a number, such as 1 for true"
        );
    }
    let has_interval = |name: &&String| evidence.quantity(name).is_some_and(Quantity::has_interval);
    let equalities = evidence.expect.iter().filter(|check| check.op == Op::Equal);
    if let Some(name) = equalities.flat_map(Check::names).find(has_interval) {
        flaw!(
            "expect",
            "`{name}` has an interval, which meets `==` only if it has no width",
            "give it a band, with one check for each end: `>=` and `<=`"
        );
    }
    let is_only_a_quantity = |name: &&String| {
        evidence.quantities.contains_key(*name)
            && !evidence.quantities.values().any(|quantity| quantity.variables().any(|own| own == *name))
    };
    if let Some(name) = evidence.given.iter().flat_map(Check::names).find(is_only_a_quantity) {
        flaw!(
            "given",
            "`given` picks single trials, so it cannot check the quantity `{name}`",
            "name a parameter or a metric"
        );
    }
    Ok(())
}

fn validate_analysis(evidence: &Evidence) -> Result<(), Flaw> {
    let known = evidence.placeholders();
    let mut names = evidence.analysis.iter().flatten().flat_map(|word| names_in_word(word));
    if let Some(name) =
        names.find(|name| known.contains(name) && !evidence.rule.by().iter().any(|own| own == name))
    {
        flaw!(
            "analysis",
            "an analysis runs once a group, so it has no one `{{{name}}}`",
            "read it from trials.json, or name it in `by`"
        );
    }
    Ok(())
}

fn validate_model(key: &str, x: &str, model: &str, start: &BTreeMap<String, f64>) -> Result<(), Flaw> {
    if let Err(bad) = Formula::parse(model) {
        let remedy = bad.remedy();
        flaw!(key, "the `model` cannot be used: {bad}", "{remedy}");
    }
    if !(1..=FIT_PARAMETERS).contains(&start.len()) || start.values().any(|value| !value.is_finite()) {
        flaw!(
            key,
            "`start` needs from 1 to {FIT_PARAMETERS} parameters, each with a finite number",
            "write it like start = {{ a = 1, b = 0 }}"
        );
    }
    if let Some(name) =
        formula::names(model).find(|name| !start.contains_key(*name) && ![x, "x"].contains(name))
    {
        flaw!(
            key,
            "the `model` names `{name}`, which is neither `{x}` nor in `start`",
            "give it a first guess in `start`"
        );
    }
    if let Some(name) = start.keys().find(|name| *name == x || formula::names(model).all(|own| own != *name))
    {
        flaw!(key, "`start` has `{name}`, which is no parameter of the `model`", "remove it from `start`");
    }
    Ok(())
}

fn validate_quantity(evidence: &Evidence, name: &str, quantity: &Quantity) -> Result<(), Flaw> {
    let key = format!("quantities.{name}");
    if !is_plain_name(name) {
        flaw!(key, "`{name}` cannot be a quantity's name", "use up to 64 letters, digits, `_` and `-`");
    }
    if quantity.x() == Some(quantity.y()) || quantity.variables().any(str::is_empty) {
        flaw!(
            key,
            "`{name}` needs an `x` and a `y` that are different names",
            "name a parameter or a metric as each"
        );
    }
    match quantity {
        _ if quantity.confidence().is_some_and(|confidence| !(0.5..=1.0 - 1e-9).contains(&confidence)) => {
            flaw!(key, "`confidence` must be at least 0.5, and under 1", "write 0.95 for 95%")
        }
        Quantity::Fit { x, model, start, .. } => validate_model(&key, x, model, start)?,
        Quantity::Crossing { level, .. } if !level.is_finite() => {
            flaw!(key, "`level` is not finite", "give a number")
        }
        _ if quantity.picks().is_some_and(|[of, to]| of == to) => {
            flaw!(key, "`of` and `to` are the same", "pick two cases")
        }
        _ => {}
    }
    let names = evidence.cases.names();
    for variable in quantity.variables().filter(|variable| names.iter().any(|name| name == variable)) {
        let lacks_a_number = |case: &Case| case.get(variable).is_none_or(|value| value.number().is_none());
        let selection = ParameterSelection::new(&evidence.cases, |name| name == variable);
        if let Some(index) = (0..evidence.cases.count()).find(|index| lacks_a_number(&selection.get(*index)))
        {
            let case = cases::describe(&evidence.cases.get(index));
            flaw!(
                key,
                "`{name}` needs `{variable}` as a number, and the case {case} has none",
                "write it as a number, or name it in `by`"
            );
        }
    }
    Ok(())
}

/// Whether each case is left in by the checks of `given` that turn on the case alone.
fn eligibility(evidence: &Evidence) -> Vec<bool> {
    let checked = evidence.given.iter().flat_map(Check::names);
    // A dotted name may reach into a list.
    let names: BTreeSet<&str> =
        checked.flat_map(|name| name.split('.').take(1).chain([name.as_str()])).collect();
    let selection = ParameterSelection::new(&evidence.cases, |name| names.contains(name));
    let of_class: Vec<bool> = selection.distinct().map(|case| evidence.excluding(&case).is_none()).collect();
    selection.classes(|value| value.0.to_string()).map(|class| of_class[class]).collect()
}

/// The parameters that decide which points a case gives `quantity`.
fn read_by<'a>(quantity: &Quantity, cases: &'a Cases) -> ParameterSelection<'a> {
    ParameterSelection::new(cases, |name| {
        quantity.variables().any(|own| own == name)
            || quantity.picks().iter().flatten().any(|pick| pick.contains_key(name))
    })
}

/// How many points each group gives a slope: from that with every repeat a copy, to that with none.
pub fn point_counts(evidence: &Evidence, slope: &Quantity) -> Vec<RangeInclusive<usize>> {
    let apart: Vec<String> = match slope.x().filter(|x| evidence.has_parameter(x)) {
        Some(x) => vec![x.to_owned()],
        None => evidence.parameters().filter(|name| *name != "seed").cloned().collect(),
    };
    let places = groups::positions(&evidence.cases, &apart);
    let is_eligible = eligibility(evidence);
    let counts = |mut members: Vec<u64>| {
        members.retain(|index| is_eligible[*index as usize]);
        let distinct: BTreeSet<usize> = members.iter().map(|index| places[*index as usize]).collect();
        distinct.len()..=members.len()
    };
    groups::members(&evidence.cases, evidence.rule.by()).into_iter().map(counts).collect()
}

/// Refuses a quantity that no outcome of the trials could give a value.
fn foresee(evidence: &Evidence, needs_distinct_x: bool) -> Result<(), Flaw> {
    if evidence.enumerated() != evidence.planned() || !evidence.ranges.is_empty() {
        return Ok(());
    }
    // Where `given` turns on a metric, it may yet leave out the case that is in the way.
    let are_all_eligible = evidence.criteria().given.is_empty();
    let is_eligible = eligibility(evidence);
    let selections: Vec<_> =
        evidence.quantities.values().map(|quantity| read_by(quantity, &evidence.cases)).collect();
    for members in groups::members(&evidence.cases, evidence.rule.by()) {
        for ((name, quantity), selection) in evidence.quantities.iter().zip(&selections) {
            // A metric is not known yet, so it stands as a number that is positive and new in each case.
            let points = members.iter().filter(|index| is_eligible[**index as usize]).zip(1..).flat_map(
                |(index, at)| points(evidence, quantity, &selection.get(*index), |_| Some(f64::from(at))),
            );
            let Err(gap) = quantities::admit(quantity, &points.collect::<Vec<_>>(), needs_distinct_x) else {
                continue;
            };
            if are_all_eligible || matches!(gap, Gap::TooFewPoints { .. } | Gap::Pick { found: 0, .. }) {
                let (cause, remedy) = gap.explain(Some(quantity));
                let values = groups::values(&evidence.cases, evidence.rule.by(), &members);
                let place = cases::for_group(&values);
                flaw!(
                    format!("quantities.{name}"),
                    "`{name}` cannot be computed{place}: {cause}",
                    "{remedy}"
                );
            }
        }
    }
    Ok(())
}

/// Refuses a slope that has three points only because a case is listed again. Stored attempts may have one, so the
/// fold does not ask for this.
pub fn require_distinct_cases(evidence: &Evidence) -> Result<(), Flaw> {
    let is_a_slope = |(_, quantity): &(&String, &Quantity)| matches!(quantity, Quantity::Slope { .. });
    let slope =
        evidence.quantities.iter().find(is_a_slope).filter(|_| evidence.enumerated() == evidence.planned());
    let Some((name, _)) = slope.filter(|_| evidence.ranges.is_empty()) else { return Ok(()) };
    let classes = groups::positions(&evidence.cases, &Vec::from_iter(evidence.parameters().cloned()));
    let distinct =
        |members: Vec<u64>| BTreeSet::from_iter(members.iter().map(|index| classes[*index as usize])).len();
    let fewest = groups::members(&evidence.cases, evidence.rule.by()).into_iter().map(distinct).min();
    if let Some(fewest @ ..3) = fewest {
        flaw!(
            format!("quantities.{name}"),
            "`{name}` needs 3 points, and has {fewest}, since a case that is listed again counts once",
            "add cases with other values"
        );
    }
    Ok(())
}

/// All that a driver's evidence under `across` lacks. It is well formed.
pub fn against_a_driver(evidence: &Evidence) -> Vec<Flaw> {
    let deciding = evidence.deciding_metrics();
    let mut results = vec![foresee(evidence, true), require_calibrations(evidence, &deciding)];
    let mut given = evidence.given.iter().flat_map(Check::names);
    let measured: Vec<&str> = evidence.quantities.values().map(Quantity::y).chain(deciding).collect();
    if let Some(name) = given.find(|name| measured.contains(&name.as_str())) {
        let cause = format!("`given` on `{name}` would pick the points by their result");
        results.push(Err(Flaw::new("given", cause, "pick them by a parameter, or by another metric")));
    }
    for (name, quantity) in evidence
        .quantities
        .iter()
        .filter(|(_, quantity)| confidence(quantity, false, 1) < DRIVERS_CONFIDENCE - 1e-12)
    {
        let cause = format!(
            "a driver has {DRIVERS_ATTEMPTS} attempts, so the fit of `{}` needs a `confidence` of {DRIVERS_CONFIDENCE} or more",
            quantity.y()
        );
        results.push(Err(Flaw::new(format!("quantities.{name}"), cause, "leave `confidence` out")));
    }
    results.into_iter().filter_map(Result::err).collect()
}

fn require_calibrations(evidence: &Evidence, deciding: &[&str]) -> Result<(), Flaw> {
    if let Some(name) = deciding.iter().find(|name| evidence.has_parameter(name)) {
        flaw!(
            "quantities",
            "`{name}` is a parameter, so the verdict would rest on the cases alone",
            "make `y` a metric that the program computes"
        );
    }
    let has_its_analysis_checked = evidence.analysis_metrics().is_empty() || evidence.is_calibrated();
    let lacking = deciding.iter().find(|name| !evidence.is_calibrated_on(name));
    if lacking.is_some() || !has_its_analysis_checked {
        let metric =
            lacking.map_or("the metric that the analysis rests on".to_owned(), |name| format!("`{name}`"));
        flaw!(
            "calibration",
            "under `across`, a driver needs two calibrations whose checks on {metric} exclude each other",
            "give `calibration` two cases with known answers, each as {{case, expect}}: one where it is small, and one where it is large"
        );
    }
    Ok(())
}
