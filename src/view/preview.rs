//! What a launch contract would do, for review before it runs.

use std::collections::BTreeSet;

use super::evidence;
use crate::base::text::{count, literal};
use crate::base::units::Size;
use crate::contract::Contract;
use crate::evidence::files::Files;
use crate::ledger::claim::ClaimId;
use crate::ledger::event::Runtime;

/// What a check has found.
pub struct Preview {
    pub contract: Contract,
    pub inputs: Files,
    pub sandbox: String,
    pub runtimes: Vec<Runtime>,
    /// How many files the guide has, if there is one.
    pub guide_files: Option<usize>,
}

impl Preview {
    /// The campaign in inert lines.
    pub fn lines(&self) -> Vec<String> {
        let contract = &self.contract;
        let mut lines: Vec<String> =
            self.facts().iter().map(|(key, value)| format!("{key:12}{value}")).collect();
        let levels = contract.levels();
        let claims = contract.claim.iter().map(|claim| {
            (format!("{} ({} {})", claim.id, claim.relation, claim.parent), claim.id.clone(), &claim.evidence)
        });
        for (title, id, pinned) in
            [("root".to_owned(), ClaimId::root(), &contract.evidence)].into_iter().chain(claims)
        {
            lines.extend([String::new(), title]);
            let mut facts = match pinned {
                Some(pinned) => evidence::describe(pinned),
                None => vec![("evidence", "not pinned; a model or an agent must test it".to_owned())],
            };
            if let Some((pinned, &level)) = pinned.as_ref().zip(levels.get(&id)) {
                facts.push(("level", evidence::level(level, contract.alpha)));
                facts.extend(evidence::shortfall(pinned, level).map(|warning| ("warning", warning)));
            }
            lines.extend(facts.iter().map(|(key, value)| format!("  {key:10}{value}")));
        }
        lines.iter().map(|line| literal(line)).collect()
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        let contract = &self.contract;
        let Contract { budget, execution, .. } = contract;
        let bytes = Size(self.inputs.values().map(|file| file.bytes).sum());
        let deadline = budget.deadline.map(|deadline| format!(", until {deadline}")).unwrap_or_default();
        let mut facts = vec![("hypothesis", contract.hypothesis.trim().to_owned())];
        facts.extend(contract.instruction.iter().map(|text| ("instruction", text.trim().to_owned())));
        facts.extend([
            ("completion", contract.completion.to_string()),
            ("inputs", format!("{}, {bytes}", count(self.inputs.len() as u64, "file"))),
            (
                "budget",
                format!("{}, {} actions, {} tokens{deadline}", budget.wall, budget.actions, budget.tokens),
            ),
            (
                "each trial",
                format!("{}, {} of memory, {} of files", budget.command, budget.memory, budget.workspace),
            ),
            ("sandbox", self.sandbox.clone()),
            ("back end", format!("{}, {} at once", execution.backend, count(execution.jobs(), "job"))),
        ]);
        facts.extend(
            self.runtimes.iter().map(|runtime| ("runtime", runtime.label())).collect::<BTreeSet<_>>(),
        );
        facts.extend(execution.data.iter().map(|(name, path)| ("data", format!("{name} at {path}"))));
        facts.extend(self.guide_files.map(|files| ("guide", count(files as u64, "file"))));
        facts.extend(
            contract.routes().map(|(key, route)| (key, format!("{} ({})", route.name, route.provider))),
        );
        facts.extend(contract.agent.iter().map(|agent| ("agent", agent.program().to_owned())));
        facts
    }
}
