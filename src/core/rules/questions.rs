//! What can be wrong with a contract whose rule seeks an answer, and what a driver's must keep to.

use crate::base::document::{Flaw, flaw};
use crate::base::text::{clip, nearest};
use crate::evidence::cases::CaseValue;
use crate::evidence::check::Check;
use crate::evidence::contract::{COMMIT, Evidence};
use crate::evidence::ordered::OrderedValues;

/// What `expect` speaks of under `threshold` and under `best`.
pub const THRESHOLD: &str = "threshold";
pub const BEST: &str = "best";

/// What it speaks of under `sensitivity`: each first-order index, and then each total one.
pub fn index_names(evidence: &Evidence) -> Vec<String> {
    let of = |order: &'static str| evidence.ranges.keys().map(move |name| format!("{order}.{name}"));
    of("first").chain(of("total")).collect()
}

pub fn validate_precision(evidence: &Evidence) -> Result<(), Flaw> {
    if evidence.rule.precision().is_some_and(|precision| !(precision > 0.0 && precision.is_finite())) {
        flaw!(
            "rule.precision",
            "`precision` must be above 0",
            "give the half-width that the interval may have"
        );
    }
    Ok(())
}

pub fn require_a_precision(evidence: &Evidence, remedy: &str) -> Result<(), Flaw> {
    if evidence.only_measures() && evidence.precision().is_none() {
        flaw!(
            "rule",
            "the rule has nothing to decide and no `precision`, so it would never stop",
            "{remedy}"
        );
    }
    Ok(())
}

pub const GIVE_A_PRECISION: &str =
    "give `precision`, the half-width that the interval may have, or a check in `expect`";

/// Under `mean` and `quantile`, which the name `rule` is for.
pub fn validate_subject(evidence: &Evidence, rule: &str) -> Result<(), Flaw> {
    let Some(first) = evidence.expect.first() else { return Ok(()) };
    let is_alike = |check: &Check| {
        (&check.metric, &check.other, check.factor()) == (&first.metric, &first.other, first.factor())
    };
    if evidence.expect.iter().any(|check| !check.op.orders() || !is_alike(check)) {
        flaw!(
            "expect",
            "under `{rule}`, every check in `expect` bounds the same quantity with <, <=, > or >=",
            "make a claim for each quantity; with `trials_of` they share their trials"
        );
    }
    if let Some(y) = evidence.rule.metric().filter(|y| **y != first.subject()) {
        let subject = first.subject();
        flaw!("rule.y", "`y` names `{y}`, and `expect` speaks of `{subject}`", "leave `y` out");
    }
    Ok(())
}

pub fn validate_quantile(evidence: &Evidence, p: f64) -> Result<(), Flaw> {
    if !(p > 0.0 && p < 1.0) {
        flaw!("rule.p", "`p` lies strictly between 0 and 1", "write 0.95 for the 95th percentile");
    }
    validate_subject(evidence, "quantile")?;
    require_a_precision(evidence, GIVE_A_PRECISION)
}

/// Refuses a `control` and a `baseline`, under a rule that has no use for them for this `reason`.
pub fn refuse_a_control(evidence: &Evidence, reason: &str) -> Result<(), Flaw> {
    let guards = [("control", &evidence.control), ("baseline", &evidence.baseline)];
    if let Some((key, _)) = guards.into_iter().find(|(_, case)| case.is_some()) {
        flaw!(key, "{reason}, so there is no `{key}`", "give known answers in `calibration`");
    }
    Ok(())
}

/// What all rules that choose their trials have in common. `names` are what `expect` may speak of.
pub fn validate_chooser(evidence: &Evidence, names: &[String]) -> Result<(), Flaw> {
    refuse_a_control(evidence, "under this rule no one trial meets `expect`")?;
    if let Some(name) = evidence.expect.iter().flat_map(Check::names).find(|name| !names.contains(name)) {
        let meant = nearest(name, names.iter().map(String::as_str))
            .or(names.first().map(String::as_str))
            .unwrap_or_default();
        let name = clip(name, 80);
        flaw!(
            "expect",
            "under this rule `expect` speaks of what it finds, and that is not called `{name}`",
            "did you mean `{meant}`?"
        );
    }
    Ok(())
}

/// The values of the parameter that the rule's `key` names.
pub fn sought_values(evidence: &Evidence, key: &str) -> Result<OrderedValues, Flaw> {
    let values = OrderedValues::of(evidence);
    let name = clip(&values.name, 80);
    let key = format!("rule.{key}");
    if !evidence.parameters().any(|own| *own == values.name) {
        let remedy = match nearest(&name, evidence.parameters().map(String::as_str)) {
            _ if name == COMMIT => "give the commits, as in commits = \"v1.0..HEAD\"".to_owned(),
            Some(near) => format!("did you mean `{near}`?"),
            None => "give its values in `cases` or `ranges`".to_owned(),
        };
        flaw!(key, "there is no parameter `{name}`", "{remedy}");
    }
    if evidence.rule.by().contains(&values.name) {
        flaw!(
            "rule.by",
            "`{name}` is what the rule seeks, so it cannot split the cases",
            "take it out of `by`"
        );
    }
    if evidence.ranges.get(&values.name).is_some_and(|range| !range.has_ends()) {
        flaw!(key, "`{name}` has a distribution, and so no ends", "give it `min` and `max`");
    }
    if values.values.len() == 1 {
        flaw!(key, "`{name}` has only one value", "give it two or more");
    }
    if values.groups().iter().flatten().any(Vec::is_empty) {
        flaw!(
            "cases",
            "some group lacks a value of `{name}` that another has",
            "give each group all the values"
        );
    }
    for check in evidence.expect.iter().filter(|_| !values.values.is_empty()) {
        let named = check.value.as_ref().map(|value| CaseValue(value.0.clone()));
        let is_listed = |named: &CaseValue| {
            values.values.iter().any(|own| {
                own == named || own.meaning().as_f64().is_some_and(|own| Some(own) == named.0.as_f64())
            })
        };
        if check.op.orders() && values.values.iter().any(|value| !value.meaning().is_number()) {
            flaw!(
                "expect",
                "the values of `{name}` are no numbers, so `{check}` cannot be checked",
                "use == or !="
            );
        }
        if let Some(named) = named.filter(|named| !check.op.orders() && !is_listed(named)) {
            let words = Vec::from_iter(values.values.iter().map(ToString::to_string));
            let near = nearest(&named.to_string(), words.iter().map(String::as_str)).unwrap_or(&words[0]);
            let named = clip(&named.to_string(), 80).into_owned();
            flaw!("expect", "`{named}` is not among the values of `{name}`", "did you mean `{near}`?");
        }
    }
    Ok(values)
}

pub fn validate_sensitivity(evidence: &Evidence) -> Result<(), Flaw> {
    if evidence.ranges.is_empty() {
        flaw!(
            "ranges",
            "`sensitivity` needs `ranges`",
            "give each input its `min` and `max`, its `choices` or its `distribution`"
        );
    }
    validate_chooser(evidence, &index_names(evidence))?;
    if let Some(check) = evidence.expect.iter().find(|check| !check.op.orders()) {
        flaw!(
            "expect",
            "an index has an interval, so `{check}` cannot be checked",
            "bound it with <, <=, > or >="
        );
    }
    require_a_precision(evidence, GIVE_A_PRECISION)
}

/// All that a driver's evidence lacks, under a rule that chooses its trials.
pub fn against_a_driver(evidence: &Evidence) -> Vec<Flaw> {
    let mut flaws = Vec::new();
    if !evidence.given.is_empty() {
        flaws.push(Flaw::new(
            "given",
            "under this rule, `given` would let a driver leave out the trials that it dislikes",
            "remove `given`",
        ));
    }
    // A threshold has seen its condition hold and fail, which is all that a control would show.
    if let Some(name) =
        evidence.rule.metric().filter(|_| !evidence.expect.is_empty() && !evidence.is_calibrated())
    {
        flaws.push(Flaw::new(
            "calibration",
            format!("to test a claim under this rule, a driver needs two calibrations whose checks on `{name}` exclude each other"),
            "give `calibration` two cases with known answers, each as {case, expect}: one where it is small, and one where it is large",
        ));
    }
    flaws
}
