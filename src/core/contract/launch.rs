//! The top level of a launch contract.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::agent::Agent;
use super::route::Route;
use super::settings::{Budget, Execution, Intervention, Jobs, Notify};
use crate::base::path::{InputPath, RelPath};
use crate::base::text::{clip, command_line};
use crate::evidence::contract::Evidence;
use crate::evidence::improve::Improve;
use crate::ledger::charter::{AlphaSplit, CompletionPolicy, Plan};
use crate::ledger::claim::{Approver, ClaimId, Kind};
use crate::ledger::event::Extended;
use crate::ledger::proposal::PlannedClaim;
use crate::rules::planning;

/// So much of a sweep's command stands in its statement.
const STATED_BYTES: usize = 300;

/// An Inquest launch contract. Paths are relative to the file that holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Contract {
    /// The statement to test. Without it, the checks in `expect` are that statement. With neither, this is a sweep.
    #[serde(default)]
    pub hypothesis: String,
    /// Guidance for a model; never part of the hypothesis.
    pub instruction: Option<String>,
    /// The model or the agent that wrote this contract's evidence. The record keeps it, and shows it beside the verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drafted_by: Option<String>,
    #[serde(default)]
    pub completion: CompletionPolicy,
    /// The default of `--output`. Commands find it from `inquest.toml` in the working directory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run_directory: Option<String>,
    /// Files or folders, copied in under these paths. "." is all of this folder that git would not ignore.
    #[serde(default)]
    pub inputs: Vec<InputPath>,
    /// Inputs, or data sets as "data.NAME", that only the judge of pinned evidence sees.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden: Vec<RelPath>,
    /// Drawn at launch if absent; never shown to a driver.
    pub seed: Option<u64>,
    /// The error budget that all statistical verdicts of the campaign share.
    #[serde(default = "Contract::default_alpha")]
    pub alpha: f64,
    /// Without it, each statistical attempt gets less than the one before.
    pub alpha_split: Option<AlphaSplit>,
    #[serde(default)]
    pub budget: Budget,
    #[serde(default)]
    pub execution: Execution,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub improve: Option<Improve>,
    /// The root's evidence contract, pinned by the operator.
    pub evidence: Option<Evidence>,
    #[serde(default)]
    pub claim: Vec<PlannedClaim>,
    pub model: Option<Route>,
    /// Takes over while `model` fails.
    pub fallback: Option<Route>,
    /// Reviews each model-written attempt before its verdict stands.
    pub reviewer: Option<Route>,
    /// Whether each verdict that is not pinned waits for `inquest approve`.
    #[serde(default)]
    pub approval: bool,
    /// Who grants a driver's retraction.
    #[serde(default)]
    pub retractions: Approver,
    /// An outside agent, in place of `model`.
    pub agent: Option<Agent>,
    pub notify: Option<Notify>,
    #[serde(default)]
    pub intervention: Vec<Intervention>,
    /// A folder of the operator's own skills.
    pub skills_directory: Option<String>,
    /// A folder of the operator's own capabilities.
    pub capability_directory: Option<String>,
    /// The manifest of a program that is known to work, as a driver's starting point.
    pub guided_commission: Option<String>,
}

impl Contract {
    /// What the root claims: the hypothesis, or else what its evidence asks, or else what it sweeps.
    pub fn statement(&self) -> String {
        match &self.evidence {
            Some(root) if self.is_a_sweep() => {
                format!("A sweep of {}", clip(&command_line(&root.command), STATED_BYTES))
            }
            Some(root) if self.hypothesis.is_empty() => {
                self.improve.as_ref().map_or_else(|| root.statement(), Improve::statement)
            }
            _ => self.hypothesis.trim().to_owned(),
        }
    }

    /// Whether the machine is to choose how many trials run at once. Times are only right from one at a time, a driver may
    /// check one, and GPUs are shared out beforehand.
    pub fn fills_the_machine(&self) -> bool {
        let Execution { jobs, gpus, .. } = self.execution;
        let may_be_timed =
            || self.has_free_driver() || self.runnable().any(|(_, evidence)| evidence.is_timed());
        jobs == Some(Jobs::Auto) && self.execution.has_devices_here() && gpus == 0 && !may_be_timed()
    }

    /// Whether it only measures, and claims nothing.
    pub fn is_a_sweep(&self) -> bool {
        self.hypothesis.is_empty()
            && self.improve.is_none()
            && self.evidence.as_ref().is_some_and(Evidence::is_a_sweep)
    }

    /// This contract with the budget, the `jobs` and the Dask cluster that a later launch has put in place of its own.
    pub fn adjusted(mut self, extra: &Extended) -> Self {
        self.budget = extra.budget.as_deref().cloned().unwrap_or(self.budget);
        self.execution.jobs = extra.jobs.or(self.execution.jobs);
        self.execution.dask = extra.dask.as_deref().cloned().unwrap_or(self.execution.dask);
        self
    }

    /// This contract with nothing that proposes, reviews or is notified.
    pub fn without_drivers(self) -> Self {
        Self { model: None, fallback: None, reviewer: None, notify: None, agent: None, ..self }
    }

    /// Every pinned evidence contract, with its key in the document.
    pub fn pinned(&self) -> impl Iterator<Item = (String, &Evidence)> {
        let claims = self.claim.iter().enumerate();
        let further = claims
            .filter_map(|(index, claim)| Some((format!("claim.{index}.evidence"), claim.evidence.as_ref()?)));
        self.evidence.iter().map(|evidence| ("evidence".to_owned(), evidence)).chain(further)
    }

    /// The root and each planned claim, with its evidence if that is pinned.
    pub fn claims(&self) -> impl Iterator<Item = (ClaimId, Option<&Evidence>)> {
        let further = self.claim.iter().map(|claim| (claim.id.clone(), claim.evidence.as_ref()));
        std::iter::once((ClaimId::root(), self.evidence.as_ref())).chain(further)
    }

    /// The pinned evidence as it runs. Under `[improve]` the root's has the start's values, on the search's cases and the final ones.
    pub fn runnable(&self) -> impl Iterator<Item = (String, Cow<'_, Evidence>)> {
        self.pinned().flat_map(|(key, evidence)| match self.improve.as_ref().filter(|_| key == "evidence") {
            Some(improve) => [improve.on_search_cases(evidence), improve.on_final_cases(evidence)]
                .map(|plain| (key.clone(), Cow::Owned(plain)))
                .into(),
            None => vec![(key, Cow::Borrowed(evidence))],
        })
    }

    /// The data set that an entry of `hidden` names, unless it names an input.
    fn data_named<'a>(&self, entry: &'a RelPath) -> Option<&'a str> {
        entry.as_str().strip_prefix("data.").filter(|name| self.execution.data.contains_key(*name))
    }

    pub fn hides_data(&self, name: &str) -> bool {
        self.hidden.iter().any(|entry| self.data_named(entry) == Some(name))
    }

    /// The entries of `hidden` that name inputs, each with its position.
    pub fn hidden_inputs(&self) -> impl Iterator<Item = (usize, &RelPath)> {
        self.hidden.iter().enumerate().filter(|(_, entry)| self.data_named(entry).is_none())
    }

    pub fn hides(&self, input: &RelPath) -> bool {
        self.hidden_inputs().any(|(_, entry)| input.is_within(entry))
    }

    pub fn may_edit(&self, input: &RelPath) -> bool {
        self.improve.as_ref().is_some_and(|improve| improve.may_edit(input))
    }

    pub fn pinned_mut(&mut self) -> impl Iterator<Item = (String, &mut Evidence)> {
        let claims = self.claim.iter_mut().enumerate();
        let further = claims
            .filter_map(|(index, claim)| Some((format!("claim.{index}.evidence"), claim.evidence.as_mut()?)));
        self.evidence.iter_mut().map(|evidence| ("evidence".to_owned(), evidence)).chain(further)
    }

    /// Whether anything but the plan may act.
    pub fn has_free_driver(&self) -> bool {
        self.model.is_some() || self.agent.is_some()
    }

    /// The name of its model or its agent.
    pub fn driver_name(&self) -> Option<&str> {
        self.model.as_ref().map(|model| model.name.as_str()).or(self.agent.as_ref().map(Agent::program))
    }

    /// A contract with only a hypothesis.
    pub fn about(hypothesis: &str) -> Self {
        Self {
            hypothesis: hypothesis.to_owned(),
            instruction: None,
            drafted_by: None,
            completion: CompletionPolicy::default(),
            run_directory: None,
            inputs: Vec::new(),
            hidden: Vec::new(),
            seed: None,
            alpha: Self::default_alpha(),
            alpha_split: None,
            budget: Budget::default(),
            execution: Execution::default(),
            improve: None,
            evidence: None,
            claim: Vec::new(),
            model: None,
            fallback: None,
            reviewer: None,
            approval: false,
            retractions: Approver::default(),
            agent: None,
            notify: None,
            intervention: Vec::new(),
            skills_directory: None,
            capability_directory: None,
            guided_commission: None,
        }
    }

    /// This contract with the evidence, the claims and the `[improve]` of `other`.
    pub fn with_evidence_of(self, other: &Self) -> Self {
        Self {
            evidence: other.evidence.clone(),
            claim: other.claim.clone(),
            improve: other.improve.clone(),
            ..self
        }
    }

    fn default_alpha() -> f64 {
        0.05
    }

    /// The level of each pinned attempt that spends `alpha`, if all of them run and `spent` levels are gone.
    pub fn levels(&self, spent: u64) -> BTreeMap<ClaimId, f64> {
        let plan = self.plan();
        let root = ClaimId::root();
        let spending = self.improve.iter().map(|_| &root).chain(&plan.statistical);
        let equal = plan.equal_shares(self.alpha_split, self.improve.is_some(), Default::default());
        let level = |k| planning::level(self.alpha, k, equal);
        spending.zip(spent + 1..).map(|(id, k)| (id.clone(), level(k))).collect()
    }

    pub fn plan(&self) -> Plan {
        Plan::new(self.evidence.clone(), self.claim.clone())
    }

    /// The keys and levels by which a contract is refused: the root's validation claims first, then the rest as
    /// written. `resume` validates stored contracts too, so this order cannot follow the plan's more closely.
    pub(super) fn nominal_levels(&self) -> impl Iterator<Item = (String, &Evidence, f64)> {
        let validates_the_root = |claim: &PlannedClaim| {
            claim.parent.is_root() && claim.relation.kind(Kind::Scientific) != Kind::Scientific
        };
        let pinned_claims = self.claim.iter().filter(|claim| claim.evidence.is_some());
        let come_first = self.evidence.iter().map(|_| false).chain(pinned_claims.map(validates_the_root));
        let mut spending: Vec<_> = self.pinned().zip(come_first).collect();
        spending.retain(|((_, evidence), _)| planning::spends_alpha(evidence));
        spending.sort_by_key(|(_, comes_first)| !comes_first);
        let reserved = u64::from(self.improve.is_some());
        let equal = self.alpha_split.map_or(0, |_| spending.len() as u64 + reserved);
        spending
            .into_iter()
            .zip(reserved + 1..)
            .map(move |(((key, evidence), _), k)| (key, evidence, planning::level(self.alpha, k, equal)))
    }

    /// Every model route, with its key in the document.
    pub fn routes(&self) -> impl Iterator<Item = (&'static str, &Route)> {
        [("model", &self.model), ("fallback", &self.fallback), ("reviewer", &self.reviewer)]
            .into_iter()
            .filter_map(|(key, route)| Some((key, route.as_ref()?)))
    }

    /// The instruction as a driver gets it, if it says anything.
    pub fn trimmed_instruction(&self) -> Option<String> {
        self.instruction.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned)
    }
}
