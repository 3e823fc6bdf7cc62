//! What is fixed at launch, and so what the fold starts from.

use std::collections::BTreeSet;

use super::claim::{Approver, ClaimId};
use super::earlier_search::EarlierSearch;
use super::forerunner::Forerunner;
use super::plan_order::PlanOrder;
use super::proposal::PlannedClaim;
use super::semantics::Semantics;
use crate::base::text::named_enum;
use crate::evidence::contract::Evidence;
use crate::evidence::files::Files;
use crate::evidence::improve::Improve;
use crate::rules::planning;

named_enum! {
    /// `answer` needs a verdict on the root. `repair` also needs a supported repair of a falsified root.
    #[derive(Default)]
    #[serde(rename = "Completion")]
    CompletionPolicy { #[default] Answer = "answer", Repair = "repair" }
}

named_enum! {
    /// `equal` gives each of the plan's statistical attempts the same share of `alpha`.
    AlphaSplit { Equal = "equal" }
}

/// What the operator wrote of the claims and their evidence.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    root: Option<Evidence>,
    claims: Vec<PlannedClaim>,
    pub(super) order: PlanOrder,
    /// The pinned claims that spend `alpha`, in the order of their commits.
    pub statistical: Vec<ClaimId>,
    /// How many of them did before rules 3, when `across` spent none.
    earlier_statistical: u64,
    /// The proposals and commits that it takes at most.
    pub actions: u64,
    lenders: BTreeSet<String>,
}

impl Plan {
    pub fn new(root: Option<Evidence>, claims: Vec<PlannedClaim>) -> Self {
        let mut plan =
            Self { order: PlanOrder::new(root.as_ref(), &claims), root, claims, ..Self::default() };
        let spends = |id: &&ClaimId| plan.pinned(id).is_some_and(planning::plans_alpha);
        plan.statistical = plan.order.commits.iter().filter(spends).cloned().collect();
        plan.earlier_statistical = plan.evidence().filter(|own| planning::spends_alpha(own)).count() as u64;
        plan.lenders =
            plan.evidence().filter_map(|own| Some(own.trials_of.as_ref()?.claim().to_owned())).collect();
        plan.actions = (plan.claims.len() + plan.evidence().count()) as u64;
        plan
    }

    /// How many of a campaign's first statistical attempts have the same level. Any final test is among them.
    pub fn equal_shares(&self, split: Option<AlphaSplit>, has_final_test: bool, semantics: Semantics) -> u64 {
        let planned =
            if semantics.heeds_noise() { self.statistical.len() as u64 } else { self.earlier_statistical };
        split.map_or(0, |_| planned + u64::from(has_final_test))
    }

    /// The claims in the order of their commits.
    pub fn commits(&self) -> &[ClaimId] {
        &self.order.commits
    }

    pub fn root(&self) -> Option<&Evidence> {
        self.root.as_ref()
    }

    pub fn claims(&self) -> &[PlannedClaim] {
        &self.claims
    }

    /// Every pinned evidence contract.
    pub fn evidence(&self) -> impl Iterator<Item = &Evidence> {
        self.root.iter().chain(self.claims.iter().filter_map(|claim| claim.evidence.as_ref()))
    }

    pub fn claim(&self, id: &ClaimId) -> Option<&PlannedClaim> {
        self.order.claim(id, &self.claims)
    }

    /// The parts that decide the claim `id`. One that has evidence of its own has none.
    pub fn parts<'a>(&'a self, id: &ClaimId) -> impl ExactSizeIterator<Item = &'a PlannedClaim> + use<'a> {
        let step = self.order.steps.get(id).filter(|_| self.pinned(id).is_none());
        step.map_or(&[][..], |step| &step.parts).iter().map(|at| &self.claims[*at])
    }

    /// The claim that `id` helps to decide as its part, then the one that this helps to decide, and so on.
    pub fn wholes<'a>(&'a self, id: &ClaimId) -> impl Iterator<Item = &'a ClaimId> + use<'a> {
        self.order.enclosing(id, &self.claims).take_while(|whole| self.pinned(whole).is_none())
    }

    /// Whether another claim judges the trials of `id`.
    pub fn lends_trials(&self, id: &ClaimId) -> bool {
        self.lenders.contains(id.as_str())
    }

    pub fn pinned(&self, id: &ClaimId) -> Option<&Evidence> {
        if id.is_root() { self.root.as_ref() } else { self.claim(id)?.evidence.as_ref() }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Charter {
    pub hypothesis: String,
    pub instruction: Option<String>,
    pub completion: CompletionPolicy,
    pub seed: u64,
    pub alpha: f64,
    pub alpha_split: Option<AlphaSplit>,
    /// The levels of `alpha` that the campaigns which it reuses had spent on its claims.
    pub spent_levels: u64,
    /// Whether a verdict that is not pinned waits for a review.
    pub reviewed: bool,
    /// Whether it also waits for the operator.
    pub approval: bool,
    pub retractions: Approver,
    /// The inputs that are neither editable nor hidden.
    pub inputs: Files,
    /// The editable ones, as the operator gave them.
    pub editable: Files,
    pub hidden: Files,
    pub improve: Option<Improve>,
    pub earlier_search: Option<EarlierSearch>,
    pub forerunner: Option<Forerunner>,
    /// The model or the agent that wrote the pinned evidence.
    pub drafted_by: Option<String>,
    /// Whether its driver only writes a contract, and tests no claim.
    pub is_a_draft: bool,
    pub plan: Plan,
    /// Those of the first row.
    pub semantics: Semantics,
}

impl Charter {
    pub fn equal_shares(&self) -> u64 {
        self.plan.equal_shares(self.alpha_split, self.improve.is_some(), self.semantics)
    }

    pub fn pins_the_root(&self) -> bool {
        self.plan.root().is_some_and(|root| self.improve.iter().all(|improve| improve.is_pinned(root)))
    }

    /// Everything that a trial holds.
    pub fn with_inputs(&self, sealed: &Files) -> Files {
        sealed.iter().chain(&self.inputs).map(|(name, file)| (name.clone(), *file)).collect()
    }
}
