//! An evidence contract, in words.

use crate::base::text::{command_line, count, number};
use crate::evidence::caution::Caution;
use crate::evidence::contract::Evidence;
use crate::evidence::rule::RuleSpec;
use crate::evidence::{cases, check, ranges};
use crate::ledger::attempt::Attempt;
use crate::rules::planning;

/// An evidence contract as labelled facts.
pub fn describe(evidence: &Evidence) -> Vec<(&'static str, String)> {
    let mut facts = vec![("command", command_line(&evidence.command))];
    facts.extend(evidence.setup.iter().map(|setup| ("setup", command_line(setup))));
    facts.extend(evidence.templates.iter().map(|name| ("template", name.to_string())));
    facts.extend(evidence.env.iter().map(|(name, value)| ("env", format!("{name}={value}"))));
    facts.extend(evidence.stdin.iter().map(|name| ("stdin", name.clone())));
    facts.extend(evidence.patterns.iter().map(|(name, pattern)| ("pattern", format!("{name}: {pattern}"))));
    facts.extend(evidence.capability.iter().map(|name| ("runs with", name.clone())));
    facts.extend((!evidence.cases.names().is_empty()).then(|| ("cases", evidence.cases.count().to_string())));
    facts.extend((!evidence.given.is_empty()).then(|| ("given", check::describe(&evidence.given))));
    facts.push(("expect", check::describe(&evidence.expect)));
    facts.push(("rule", rule(evidence.rule)));
    let searched =
        format!("{}, in {}", ranges::describe(&evidence.ranges), count(evidence.planned(), "trial"));
    facts.extend((!evidence.ranges.is_empty()).then_some(("ranges", searched)));
    facts.extend(evidence.control.iter().map(|case| ("control", cases::describe(case))));
    facts.extend(evidence.baseline.iter().map(|case| ("baseline", cases::describe(case))));
    facts
}

/// The same for an attempt, with what it ran under.
pub fn of_attempt(attempt: &Attempt) -> Vec<(&'static str, String)> {
    let mut facts = describe(&attempt.evidence);
    let threads: Vec<String> =
        attempt.circumstances.variables.iter().map(|(name, value)| format!("{name}={value}")).collect();
    facts.extend((!threads.is_empty()).then(|| ("threads", threads.join(" "))));
    facts.extend(
        attempt.evidence.cautions(&attempt.in_templates).iter().map(|found| ("warning", caution(found))),
    );
    facts
}

pub fn shared_machine(at_once: u64) -> String {
    format!(
        "a checked time is measured while up to {at_once} trials share the machine; use `jobs = 1` for times that can be trusted"
    )
}

pub fn rule(rule: RuleSpec) -> String {
    match rule {
        RuleSpec::All {} => {
            "all: every eligible case must pass, and a repeat confirms the deciding trial".to_owned()
        }
        RuleSpec::Count { at_least, of } => format!("count: at least {at_least} of {of} seeds must pass"),
        RuleSpec::Rate { at_least, max_trials } => {
            format!("rate: the pass rate must be above {at_least}, within {max_trials} trials")
        }
        RuleSpec::Mean { trials, bounds: None } => format!("mean: of {trials} trials, with Student's t"),
        RuleSpec::Mean { trials, bounds: Some([low, high]) } => {
            format!("mean: of {trials} trials, each from {low} to {high}")
        }
    }
}

pub fn caution(caution: &Caution) -> String {
    match caution {
        Caution::NoSeed => {
            "the command has no `{seed}`, so its trials are all alike or cannot be replayed".to_owned()
        }
        Caution::UnusedParameter(name) => {
            format!("the command has no `{{{name}}}`, so the program never sees that parameter")
        }
        Caution::NearMiss { written, meant } => {
            format!(
                "`{{{written}}}` names no parameter, and stays as it is written; did you mean `{{{meant}}}`?"
            )
        }
    }
}

pub fn level(level: f64, alpha: f64) -> String {
    format!("{} of alpha {alpha}, half in each direction", number(level))
}

/// Warns of a rule that has enough trials to be falsified at `level`, and too few to be supported.
pub fn shortfall(evidence: &Evidence, level: f64) -> Option<String> {
    let fewest = planning::shortfall(evidence, level)?;
    Some(format!("support needs {fewest} trials or more, and `max_trials` is {}", evidence.planned()))
}
