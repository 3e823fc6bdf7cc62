//! What a launch contract would do, for review before it runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::forecast::{self, Forecast, Unfit};
use crate::base::text::{count, literal};
use crate::base::units::Size;
use crate::contract::{BackendChoice, Contract, DaskCluster};
use crate::evidence::caution::Caution;
use crate::evidence::files::Files;
use crate::ledger::claim::{ClaimId, Relation};
use crate::ledger::cluster::HostStanding;
use crate::ledger::event::Runtime;
use crate::view::rules::registry::wording;
use crate::view::told::search_facts;
use crate::view::words::{evidence, rows};

const LISTED: usize = 10;

/// What a check has found.
pub struct Preview {
    pub contract: Contract,
    pub inputs: Files,
    pub sandbox: String,
    pub runtimes: Vec<Runtime>,
    /// The machines of its Dask cluster.
    pub hosts: Vec<HostStanding>,
    /// How many files the guide has, if there is one.
    pub guide_files: Option<usize>,
    pub forecasts: BTreeMap<ClaimId, Forecast>,
    pub cautions: BTreeMap<ClaimId, Vec<Caution>>,
    pub root_has_seed: bool,
    /// What a launch would do with the campaign that its directory holds.
    pub revision: Option<String>,
    /// The levels of `alpha` that the campaigns to reuse have spent.
    pub spent_levels: u64,
    /// The campaigns that were named for reuse and offer nothing.
    pub unfit: Vec<(String, Unfit)>,
    /// What is mounted and watched beyond the data sets that the contract names.
    pub mounts: Vec<PathBuf>,
}

/// The limits of one trial. Those that are not written end no healthy pinned trial on this machine.
fn each_trial(contract: &Contract) -> String {
    let budget = &contract.budget;
    let is_bounded = contract.has_free_driver() || contract.improve.is_some();
    let budget = if is_bounded { budget.spelled_out() } else { budget.clone() };
    let execution = &contract.execution;
    let of_a_task = execution.slurm.time.unwrap_or(budget.limits().time);
    let time = budget.command.or((execution.backend == BackendChoice::Slurm).then_some(of_a_task));
    format!(
        "{}, {}, {}",
        time.map_or("any time unless it hangs".to_owned(), |time| time.to_string()),
        budget.memory.map_or("the machine's memory".to_owned(), |size| format!("{size} of memory")),
        budget.workspace.map_or("the free disk".to_owned(), |size| format!("{size} of files")),
    )
}

impl Preview {
    /// The campaign in inert lines.
    pub fn lines(&self) -> Vec<String> {
        let contract = &self.contract;
        let mut lines: Vec<String> =
            self.facts().iter().map(|(key, value)| format!("{key:12}{value}")).collect();
        let levels = contract.levels(self.spent_levels);
        let plan = contract.plan();
        let wholes: BTreeSet<&ClaimId> = contract
            .claim
            .iter()
            .filter(|claim| claim.relation == Relation::PartOf)
            .map(|part| &part.parent)
            .collect();
        let further =
            contract.claim.iter().map(|claim| format!("{} ({} {})", claim.id, claim.relation, claim.parent));
        let titles = std::iter::once("root".to_owned()).chain(further);
        for (title, (id, pinned)) in titles.zip(contract.claims()) {
            lines.extend([String::new(), title]);
            let improve = contract.improve.as_ref().filter(|_| id == ClaimId::root());
            let mut facts = match pinned {
                Some(root) if let Some((improve, level)) = improve.zip(levels.get(&id)) => {
                    search_facts::preview(
                        improve,
                        root,
                        self.root_has_seed,
                        contract.has_free_driver(),
                        *level,
                    )
                }
                Some(pinned) => evidence::describe(pinned),
                None if plan.parts(&id).next().is_some() => {
                    let parts: Vec<&str> = plan.parts(&id).map(|part| part.id.as_str()).collect();
                    vec![(
                        "parts",
                        format!("{}; one falsifies it, and all together support it", parts.join(", ")),
                    )]
                }
                None => vec![("evidence", "not pinned; a model or an agent must test it".to_owned())],
            };
            facts.extend(
                pinned
                    .iter()
                    .zip(self.forecasts.get(&id))
                    .flat_map(|(pinned, forecast)| forecast.facts(pinned)),
            );
            facts.extend(
                self.cautions
                    .get(&id)
                    .into_iter()
                    .flatten()
                    .map(|found| ("warning", evidence::caution(found))),
            );
            let execution = &contract.execution;
            let is_shared = execution.has_devices_here()
                && execution.jobs() > 1
                && pinned.is_some_and(|own| {
                    improve.map_or(own.is_timed(), |improve| improve.on_search_cases(own).is_timed())
                });
            facts.extend(is_shared.then(|| ("warning", evidence::shared_machine(execution.jobs()))));
            if let Some((pinned, &level)) = pinned.zip(levels.get(&id)) {
                facts.push(("level", evidence::level(level, contract.alpha)));
                facts.extend(evidence::shortfall(pinned, level).map(|warning| ("warning", warning)));
            }
            let cost = pinned.zip(levels.get(&id)).and_then(|(pinned, level)| evidence::cost(pinned, *level));
            facts.extend(cost.map(|line| ("takes", line)));
            let decides = pinned
                .iter()
                .filter(|_| improve.is_none())
                .flat_map(|pinned| wording(&pinned.rule).reach(pinned, levels.get(&id).copied(), true));
            facts.extend(decides.map(|line| ("decides", line)));
            let noise = pinned
                .filter(|_| improve.is_none())
                .and_then(|pinned| wording(&pinned.rule).cost_of_noise(pinned));
            facts.extend(noise.map(|line| ("noise", line)));
            if pinned.is_some() && wholes.contains(&id) {
                facts.push((
                    "warning",
                    "it has evidence of its own, so its parts decide nothing of it".to_owned(),
                ));
            }
            lines.extend(facts.iter().map(|(key, value)| format!("  {key:9} {value}")));
        }
        lines.iter().map(|line| literal(line)).collect()
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        let contract = &self.contract;
        let Contract { budget, execution, .. } = contract;
        let bytes = Size(self.inputs.values().map(|file| file.bytes).sum());
        let deadline = budget.deadline.map(|deadline| format!(", until {deadline}")).unwrap_or_default();
        let cost = budget.cost.map(|cost| format!(", a cost of {cost}")).unwrap_or_default();
        let jobs = match contract.fills_the_machine() {
            true => "as many jobs as the machine bears".to_owned(),
            false if execution.fills_the_cluster() => "a job for each thread of the workers".to_owned(),
            false => count(execution.jobs(), "job"),
        };
        let mut facts = vec![("hypothesis", contract.statement())];
        facts.extend(self.revision.iter().map(|step| ("revision", step.clone())));
        facts.extend(contract.instruction.iter().map(|text| ("instruction", text.trim().to_owned())));
        facts.extend([
            ("completion", contract.completion.to_string()),
            ("inputs", format!("{}, {bytes}", count(self.inputs.len() as u64, "file"))),
            (
                "budget",
                format!(
                    "{}, {} actions, {} tokens{cost}{deadline}",
                    budget.wall, budget.actions, budget.tokens
                ),
            ),
            ("each trial", each_trial(contract)),
            ("sandbox", self.sandbox.clone()),
            ("back end", format!("{}, {jobs} at once", execution.backend)),
        ]);
        if execution.backend == BackendChoice::Dask {
            facts.extend(rows::hosts(&self.hosts).into_iter().map(|line| ("workers", line)));
        } else if execution.dask != DaskCluster::default() {
            facts.push(("warning", "[execution.dask] is not used without backend = \"dask\"".to_owned()));
        }
        facts.extend(
            self.runtimes.iter().map(|runtime| ("runtime", runtime.label())).collect::<BTreeSet<_>>(),
        );
        facts.extend(
            execution.secrets.iter().map(|name| ("secret", format!("{name}, for pinned evidence alone"))),
        );
        facts.extend(
            execution
                .connect
                .iter()
                .map(|endpoint| ("connect", format!("{endpoint}, so no pinned trial is reused"))),
        );
        facts.extend(execution.data.iter().map(|(name, path)| ("data", format!("{name} at {path}"))));
        facts
            .extend(contract.hidden.iter().map(|name| ("hidden", format!("{name}, from all but the judge"))));
        facts.extend(self.mounts.iter().take(LISTED).map(|path| ("watched", path.display().to_string())));
        facts.extend(
            (self.mounts.len() > LISTED)
                .then(|| ("watched", format!("and {} more", self.mounts.len() - LISTED))),
        );
        facts.extend(self.unfit.iter().take(LISTED).map(|(name, why)| ("reuse", forecast::unfit(name, why))));
        facts.extend(self.guide_files.map(|files| ("guide", count(files as u64, "file"))));
        facts.extend(
            contract.routes().map(|(key, route)| (key, format!("{} ({})", route.name, route.provider))),
        );
        facts.extend(
            contract
                .approval
                .then(|| ("approval", "each verdict that is not pinned waits for you".to_owned())),
        );
        facts.extend(contract.agent.iter().map(|agent| ("agent", agent.program().to_owned())));
        facts
    }
}
