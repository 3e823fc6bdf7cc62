//! The order in which the plan would act if it took one action at a time and every claim came to be tried.
//!
//! It proposes all that it can, and then commits on the earliest claim that waits for no other. A claim
//! that is never reached leaves the order of the others as it is. So this one order serves for every way
//! that a campaign can go, and neither `jobs` nor timing has a part in it.

use std::collections::{BTreeMap, BTreeSet};

use super::claim::{ClaimId, Kind, Relation};
use super::proposal::PlannedClaim;
use crate::evidence::contract::Evidence;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Step {
    /// The position among the contract's claims. The root has none.
    pub position: Option<usize>,
    /// The positions of the claims whose parent it is.
    pub children: Vec<usize>,
    /// Those of them that are its parts.
    pub parts: Vec<usize>,
    pub proposal_rank: usize,
    pub commit_rank: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PlanOrder {
    pub steps: BTreeMap<ClaimId, Step>,
    /// The claims by their `commit_rank`.
    pub commits: Vec<ClaimId>,
}

fn waits_for_verdict(relation: Relation) -> bool {
    matches!(relation, Relation::Repairs | Relation::Succeeds)
}

impl PlanOrder {
    pub fn new(root: Option<&Evidence>, claims: &[PlannedClaim]) -> Self {
        let step = |(position, claim): (usize, &PlannedClaim)| {
            (claim.id.clone(), Step { position: Some(position), ..Step::default() })
        };
        let mut order = Self { steps: claims.iter().enumerate().map(step).collect(), commits: Vec::new() };
        order.steps.insert(ClaimId::root(), Step::default());
        for (position, claim) in claims.iter().enumerate() {
            if let Some(parent) = order.steps.get_mut(&claim.parent) {
                parent.children.push(position);
                if claim.relation == Relation::PartOf {
                    parent.parts.push(position);
                }
            }
        }
        order.rank(root, claims);
        order
    }

    fn children<'a>(&'a self, id: &ClaimId) -> impl Iterator<Item = usize> + use<'a> {
        self.steps.get(id).into_iter().flat_map(|step| step.children.iter().copied())
    }

    pub fn claim<'a>(&self, id: &ClaimId, claims: &'a [PlannedClaim]) -> Option<&'a PlannedClaim> {
        claims.get(self.steps.get(id)?.position?)
    }

    /// The claim whose trials `id` judges.
    fn source(&self, id: &ClaimId, root: Option<&Evidence>, claims: &[PlannedClaim]) -> Option<ClaimId> {
        let evidence = self.claim(id, claims).map_or(root, |claim| claim.evidence.as_ref())?;
        ClaimId::try_from(evidence.trials_of.as_ref()?.claim().to_owned()).ok()
    }

    /// The claims of which `id` is a part, at any remove, whether or not their parts decide them.
    pub fn enclosing<'a>(
        &'a self,
        id: &ClaimId,
        claims: &'a [PlannedClaim],
    ) -> impl Iterator<Item = &'a ClaimId> + use<'a> {
        let whole = |id: &ClaimId| {
            Some(&self.claim(id, claims).filter(|claim| claim.relation == Relation::PartOf)?.parent)
        };
        std::iter::successors(whole(id), move |id| whole(id)).take(claims.len())
    }

    /// The hypothesis that each validation claim serves.
    fn served(&self, claims: &[PlannedClaim]) -> BTreeMap<ClaimId, ClaimId> {
        let mut served = BTreeMap::new();
        let mut seen = BTreeSet::new();
        let mut waiting = vec![ClaimId::root()];
        while let Some(parent) = waiting.pop() {
            for claim in self.children(&parent).filter(|at| seen.insert(*at)).map(|at| &claims[at]) {
                let validates = claim.relation.kind(Kind::Scientific) != Kind::Scientific;
                if let Some(hypothesis) = served.get(&parent).or(validates.then_some(&parent)).cloned() {
                    served.insert(claim.id.clone(), hypothesis);
                }
                waiting.push(claim.id.clone());
            }
        }
        served
    }

    fn rank(&mut self, root: Option<&Evidence>, claims: &[PlannedClaim]) {
        let served = self.served(claims);
        let mut validations: BTreeMap<&ClaimId, usize> = BTreeMap::new();
        served.values().for_each(|hypothesis| *validations.entry(hypothesis).or_default() += 1);
        // A claim that only a driver can decide comes after all that the plan can do alone.
        let mut turns = BTreeMap::new();
        let mut ready = BTreeSet::new();
        let mut proposable = BTreeSet::new();
        let mut proposed = Some((ClaimId::root(), root.is_some()));
        let mut held: BTreeMap<ClaimId, Vec<_>> = BTreeMap::new();
        let mut committed = BTreeSet::new();
        loop {
            if let Some((id, is_pinned)) = proposed.take().filter(|(id, _)| !turns.contains_key(id)) {
                let turn = (!is_pinned, turns.len(), id.clone());
                self.steps.entry(id.clone()).or_default().proposal_rank = turns.len();
                proposable.extend(self.children(&id).filter(|at| !waits_for_verdict(claims[*at].relation)));
                if !validations.contains_key(&id) {
                    ready.insert(turn.clone());
                }
                turns.insert(id, turn);
            }
            if let Some(position) = proposable.pop_first() {
                proposed = Some((claims[position].id.clone(), claims[position].evidence.is_some()));
                continue;
            }
            let Some(turn) = ready.pop_first() else { return };
            let id = turn.2.clone();
            let is_unvalidated = |whole: &ClaimId| validations.get(whole).is_some_and(|left| *left > 0);
            let source = self.source(&id, root, claims).filter(|source| !committed.contains(source));
            if let Some(awaited) =
                source.or_else(|| self.enclosing(&id, claims).find(|whole| is_unvalidated(whole)).cloned())
            {
                held.entry(awaited).or_default().push(turn);
                continue;
            }
            committed.insert(id.clone());
            ready.extend(held.remove(&id).into_iter().flatten());
            proposable.extend(self.children(&id).filter(|at| waits_for_verdict(claims[*at].relation)));
            if let Some(hypothesis) = served.get(&id)
                && let Some(left) = validations.get_mut(hypothesis)
            {
                *left -= 1;
                ready.extend(turns.get(hypothesis).filter(|_| *left == 0).cloned());
                ready.extend(held.remove(hypothesis).into_iter().flatten());
            }
            self.steps.entry(id.clone()).or_default().commit_rank = self.commits.len();
            self.commits.push(id);
        }
    }
}
