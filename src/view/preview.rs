//! What a launch contract would do, for review before it runs.

use crate::base::error::Result;
use crate::base::text::{command_line, count, literal};
use crate::base::units::Size;
use crate::ledger::evidence::Evidence;
use crate::ledger::ranges;
use crate::ledger::{cases, check};
use crate::runner::Parts;
use crate::runner::equipment::Equipment;
use crate::runner::prepare::Source;

/// Makes every check that a launch makes, and describes the campaign in inert lines.
pub fn preview(source: &Source, parts: &Parts) -> Result<Vec<String>> {
    let (contract, inputs) = (&source.contract, source.inputs()?);
    let mut equipment = Equipment::gather(source, &inputs.files, parts)?;
    let (budget, bytes) = (&contract.budget, Size(inputs.files.values().map(|file| file.bytes).sum()));
    let mut facts = vec![("hypothesis", contract.hypothesis.trim().to_owned())];
    facts.extend(contract.instruction.iter().map(|text| ("instruction", text.trim().to_owned())));
    facts.push(("completion", contract.completion.to_string()));
    facts.push(("inputs", format!("{}, {bytes}", count(inputs.files.len() as u64, "file"))));
    let deadline = budget.deadline.map(|deadline| format!(", until {deadline}")).unwrap_or_default();
    facts.push((
        "budget",
        format!("{}, {} actions, {} tokens{deadline}", budget.wall, budget.actions, budget.tokens),
    ));
    facts.push((
        "each trial",
        format!("{}, {} of memory, {} of files", budget.command, budget.memory, budget.workspace),
    ));
    facts.push(("sandbox", equipment.executor.name()));
    let execution = &contract.execution;
    facts.push(("back end", format!("{}, {} at once", execution.backend, count(execution.jobs(), "job"))));
    let programs = contract
        .pinned()
        .flat_map(|(_, evidence)| evidence.programs().map(move |(_, word)| (evidence, word)));
    let runtimes = programs.filter_map(|(evidence, word)| {
        equipment.tooling_for(evidence, word, &inputs.files, std::path::Path::new("")).ok()?.runtime
    });
    facts.extend(
        runtimes.map(|runtime| ("runtime", runtime.label())).collect::<std::collections::BTreeSet<_>>(),
    );
    facts.extend(execution.data.iter().map(|(name, path)| ("data", format!("{name} at {path}"))));
    facts.extend(
        source
            .guide(&parts.environment)?
            .map(|(guide, _)| ("guide", count(guide.files.len() as u64, "file"))),
    );
    facts.extend(contract.routes().map(|(key, route)| (key, format!("{} ({})", route.name, route.provider))));
    facts.extend(contract.agent.iter().map(|agent| ("agent", agent.program().to_owned())));
    let mut lines: Vec<String> = facts.iter().map(|(key, value)| format!("{key:12}{value}")).collect();
    let root = [("root".to_owned(), &contract.evidence)];
    let claims = contract
        .claim
        .iter()
        .map(|claim| (format!("{} ({} {})", claim.id, claim.relation, claim.parent), &claim.evidence));
    for (title, evidence) in root.into_iter().chain(claims) {
        lines.extend([String::new(), title]);
        let level = contract
            .levels()
            .find(|(_, spending, _)| evidence.as_ref().is_some_and(|own| std::ptr::eq(own, *spending)));
        let mut facts = evidence
            .as_ref()
            .map_or(vec![("evidence", "not pinned; a model or an agent must test it".to_owned())], describe);
        facts.extend(level.clone().map(|(.., level)| {
            (
                "level",
                format!(
                    "{} of alpha {}, half in each direction",
                    crate::base::text::number(level),
                    contract.alpha
                ),
            )
        }));
        facts.extend(level.and_then(|(_, evidence, level)| Some(("warning", evidence.rule.caution(level)?))));
        lines.extend(facts.iter().map(|(key, value)| format!("  {key:10}{value}")));
    }
    Ok(lines.iter().map(|line| literal(line)).collect())
}

/// An evidence contract as labelled facts.
pub fn describe(evidence: &Evidence) -> Vec<(&'static str, String)> {
    let mut facts = vec![("command", command_line(&evidence.command))];
    facts.extend(evidence.setup.iter().map(|setup| ("setup", command_line(setup))));
    facts.extend(evidence.capability.iter().map(|name| ("runs with", name.clone())));
    facts.extend((!evidence.cases.names().is_empty()).then(|| ("cases", evidence.cases.count().to_string())));
    facts.extend((!evidence.given.is_empty()).then(|| ("given", check::describe(&evidence.given))));
    facts.push(("expect", check::describe(&evidence.expect)));
    facts.push(("rule", evidence.rule.to_string()));
    let searched =
        format!("{}, in {}", ranges::describe(&evidence.ranges), count(evidence.planned(), "trial"));
    facts.extend((!evidence.ranges.is_empty()).then_some(("ranges", searched)));
    facts.extend(evidence.control.iter().map(|case| ("control", cases::describe(case))));
    facts.extend(evidence.baseline.iter().map(|case| ("baseline", cases::describe(case))));
    facts.extend(evidence.caution().map(|caution| ("warning", caution)));
    facts
}
