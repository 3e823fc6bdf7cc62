//! An evidence contract, in words.

use super::estimate;
use crate::base::text::{command_line, count, number};
use crate::evidence::caution::Caution;
use crate::evidence::contract::Evidence;
use crate::evidence::rule::RuleSpec;
use crate::evidence::{cases, check, ranges};
use crate::ledger::attempt::Attempt;
use crate::rules::planning;
use crate::view::rules::registry::wording;

/// An evidence contract as labelled facts.
pub fn describe(evidence: &Evidence) -> Vec<(&'static str, String)> {
    describe_with(evidence, evidence.planned(), evidence.probes())
}

fn describe_with(evidence: &Evidence, planned: u64, probes: u64) -> Vec<(&'static str, String)> {
    let mut facts =
        Vec::from_iter(evidence.trials_of.iter().map(|named| ("trials of", named.claim().to_owned())));
    facts.push(("command", command_line(&evidence.command)));
    facts.extend(evidence.setup.iter().map(|setup| ("setup", command_line(setup))));
    let seeing =
        |inputs: &Option<Vec<String>>| inputs.as_ref().map(|names| format!("only [{}]", names.join(", ")));
    facts.extend(evidence.stages.iter().map(|stage| {
        let sees = seeing(&stage.inputs).map(|names| format!("; it sees {names}"));
        ("stage", command_line(&stage.command) + &sees.unwrap_or_default())
    }));
    facts.extend(seeing(&evidence.inputs).map(|names| ("sees", names)));
    facts.extend(evidence.checkpoints.iter().map(|glob| ("resumes", glob.clone())));
    facts.extend(evidence.judge.iter().map(|judge| ("judge", command_line(judge))));
    facts.extend(evidence.templates.iter().map(|name| ("template", name.to_string())));
    facts.extend(evidence.env.iter().map(|(name, value)| ("env", format!("{name}={value}"))));
    facts.extend(evidence.stdin.iter().map(|name| ("stdin", name.clone())));
    facts.extend(evidence.patterns.iter().map(|(name, pattern)| ("pattern", format!("{name}: {pattern}"))));
    facts.extend(evidence.reduce.iter().map(|(name, how)| ("reduce", format!("{name}: {how}"))));
    facts.extend(evidence.derived.iter().map(|(name, formula)| ("derived", format!("{name}: {formula}"))));
    facts.extend(evidence.ignore_lines.iter().map(|source| ("ignores", source.clone())));
    facts.extend(evidence.on_failure.map(|outcome| ("on failure", outcome.to_string())));
    facts.extend(evidence.capability.iter().map(|name| ("runs with", name.clone())));
    facts.extend((!evidence.cases.names().is_empty()).then(|| ("cases", evidence.cases.count().to_string())));
    facts.extend((!evidence.given.is_empty()).then(|| ("given", check::describe(&evidence.given))));
    facts.extend(spanning(evidence));
    facts.extend((!evidence.expect.is_empty()).then(|| ("expect", check::describe(&evidence.expect))));
    facts.push(("rule", rule_of(evidence)));
    let mut searched = ranges::describe(&evidence.ranges);
    searched.extend((!evidence.rule.is_sequential()).then(|| format!(", in {}", trials(planned, probes))));
    facts.extend((!evidence.ranges.is_empty()).then_some(("ranges", searched)));
    facts.extend(
        (!evidence.points.is_empty())
            .then(|| ("listed", format!("{}, among those", count(evidence.points.len() as u64, "case")))),
    );
    facts.extend(evidence.control.iter().map(|case| ("control", cases::describe(case))));
    facts.extend(evidence.baseline.iter().map(|case| ("baseline", cases::describe(case))));
    facts
}

/// "104 trials and up to 200 probes".
pub fn trials(planned: u64, probes: u64) -> String {
    let steered = (probes > 0).then(|| format!(" and up to {}", count(probes, "probe")));
    count(planned, "trial") + &steered.unwrap_or_default()
}

/// The keys that tie its trials together.
pub fn spanning(evidence: &Evidence) -> Vec<(&'static str, String)> {
    let arms =
        evidence.arms.iter().filter(|(_, values)| !values.is_empty() || evidence.rule.race().is_none());
    let arms = arms.map(|(name, values)| ("arm", format!("{name}: {}", cases::describe(values))));
    let quantities = evidence
        .quantities
        .iter()
        .map(|(name, quantity)| ("quantity", format!("{name}: {}", estimate::quantity(quantity))));
    let analysis = evidence.analysis.iter().map(|words| ("analysis", command_line(words)));
    let known = evidence.calibration.iter().map(|one| {
        ("known", format!("{} gives {}", cases::describe(&one.case), check::describe(&one.expect)))
    });
    arms.chain(quantities).chain(analysis).chain(known).collect()
}

/// The same for an attempt, with what it ran under.
pub fn of_attempt(attempt: &Attempt) -> Vec<(&'static str, String)> {
    let mut facts = Vec::from_iter(estimate::of_attempt(attempt).into_iter().map(|line| ("estimate", line)));
    let probes = if attempt.rule.is_earlier { 0 } else { attempt.evidence.probes() };
    facts.extend(describe_with(&attempt.evidence, attempt.rule.planned, probes));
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

pub fn rule_of(evidence: &Evidence) -> String {
    if evidence.is_a_sweep() { "none: each case runs once".to_owned() } else { rule(&evidence.rule) }
}

pub fn rule(rule: &RuleSpec) -> String {
    let text = wording(rule).summary(rule);
    if rule.by().is_empty() { text } else { format!("{text}, for each {}", rule.by().join(" and ")) }
}

pub fn caution(caution: &Caution) -> String {
    match caution {
        Caution::NoSeed => {
            "the command has no `{seed}`, so its trials are all alike or cannot be replayed".to_owned()
        }
        Caution::UnusedParameter(name) => {
            format!("the command has no `{{{name}}}`, so the program never sees that parameter")
        }
        Caution::PooledFit(x) => format!(
            "several cases have the same `{x}`, and one slope through them all decides nothing if they differ; name what tells them apart in `by`, unless they are repeats"
        ),
        Caution::NearlyAParameter { written, meant } => {
            format!("`{written}` is no parameter, so it is read as a metric; did you mean `{meant}`?")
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

/// About how many trials it takes at `level`, under a rule that seeks an answer.
pub fn cost(evidence: &Evidence, level: f64) -> Option<String> {
    let groups = evidence.group_count();
    let each = if groups > 1 { format!(" in each of {groups} groups") } else { String::new() };
    Some(format!("trials{each}: {}", wording(&evidence.rule).cost(evidence, level / groups.max(1) as f64)?))
}

/// Warns of a rule that has enough trials to be falsified at `level`, and too few to be supported.
pub fn shortfall(evidence: &Evidence, level: f64) -> Option<String> {
    let fewest = planning::shortfall(evidence, level)?;
    Some(format!("support needs {fewest} trials or more, and `max_trials` is {}", evidence.rule.draws()?))
}
