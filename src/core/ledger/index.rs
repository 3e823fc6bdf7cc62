//! Ways into the claims and attempts, so that no action costs more as a campaign grows. It follows from them alone.

use std::collections::{BTreeMap, BTreeSet};

use super::attempt::Attempt;
use super::charter::Plan;
use super::claim::{Claim, ClaimId, Grade, Kind, Relation, Status};
use super::statement;
use crate::base::digest::Digest;

/// Each number is a position in the state's claims or attempts, unless it says otherwise.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Index {
    pub by_id: BTreeMap<ClaimId, usize>,
    pub by_statement: BTreeMap<Digest, Vec<usize>>,
    /// The validation claims directly below each claim.
    pub validations: BTreeMap<ClaimId, Vec<usize>>,
    pub by_program: BTreeMap<Digest, Vec<usize>>,
    pub supported_repairs: BTreeSet<usize>,
    /// Those that are not pinned.
    pub open_repairs: BTreeSet<usize>,
    /// The positions in the plan of the claims that it can propose now.
    pub proposable: BTreeSet<usize>,
    /// How many of the plan's claims exist.
    pub planned_claims: usize,
    /// The ranks of the commits that the plan owes on claims that exist.
    pub owed: BTreeSet<usize>,
    /// By the claim that they decide.
    pub parts: BTreeMap<ClaimId, PartVerdicts>,
}

/// The parts of one claim that have a verdict, each as its grade and its position.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PartVerdicts {
    supported: BTreeSet<(Option<Grade>, usize)>,
    falsified: BTreeSet<(Option<Grade>, usize)>,
    /// The grade under which each of them is filed.
    grades: BTreeMap<usize, Option<Grade>>,
}

impl PartVerdicts {
    fn update(&mut self, position: usize, part: &Claim) {
        if let Some(former) = self.grades.remove(&position) {
            self.supported.remove(&(former, position));
            self.falsified.remove(&(former, position));
        }
        let alike = match part.status {
            Status::Supported => &mut self.supported,
            Status::Falsified => &mut self.falsified,
            Status::Open | Status::Measured | Status::Withdrawn => return,
        };
        alike.insert((part.grade, position));
        self.grades.insert(position, part.grade);
    }

    /// What they make of a claim with so many `parts`: its strongest falsification, or its weakest support once all have one.
    pub fn of_whole(&self, parts: usize) -> (Status, Option<Grade>) {
        match (self.falsified.last(), self.supported.first()) {
            (Some((strongest, _)), _) => (Status::Falsified, *strongest),
            (None, Some((weakest, _))) if self.supported.len() == parts => (Status::Supported, *weakest),
            (None, _) => (Status::Open, None),
        }
    }
}

fn set_member(set: &mut BTreeSet<usize>, member: usize, is_in: bool) {
    if is_in {
        set.insert(member);
    } else {
        set.remove(&member);
    }
}

pub fn statement_key(statement: &str) -> Digest {
    Digest::of(statement::key(statement))
}

impl Index {
    pub fn build(plan: &Plan, claims: &[Claim], attempts: &[Attempt]) -> Self {
        let mut index = Self::default();
        claims.iter().enumerate().for_each(|(position, claim)| index.add_claim(plan, position, claim));
        attempts.iter().enumerate().for_each(|(position, attempt)| index.add_attempt(position, attempt));
        claims.iter().for_each(|claim| index.update(plan, claim, attempts));
        index
    }

    pub fn add_claim(&mut self, plan: &Plan, position: usize, claim: &Claim) {
        self.by_id.insert(claim.id.clone(), position);
        self.by_statement.entry(statement_key(&claim.statement)).or_default().push(position);
        if let Some(parent) = claim.parent.as_ref().filter(|_| claim.kind != Kind::Scientific) {
            self.validations.entry(parent.clone()).or_default().push(position);
        }
        if let Some(planned) = plan.order.steps.get(&claim.id).and_then(|step| step.position) {
            self.proposable.remove(&planned);
            self.planned_claims += 1;
        }
    }

    pub fn add_attempt(&mut self, position: usize, attempt: &Attempt) {
        self.by_program.entry(attempt.program).or_default().push(position);
    }

    /// Takes up a change of the claim's status or of its attempts.
    pub fn update(&mut self, plan: &Plan, claim: &Claim, attempts: &[Attempt]) {
        let Some(&position) = self.by_id.get(&claim.id) else { return };
        let is_open = claim.status == Status::Open;
        if claim.relation == Relation::Repairs {
            set_member(&mut self.supported_repairs, position, claim.status == Status::Supported);
            set_member(&mut self.open_repairs, position, is_open && !claim.is_pinned());
        }
        let Some(step) = plan.order.steps.get(&claim.id) else { return };
        if let Some(whole) = plan.wholes(&claim.id).next() {
            self.parts.entry(whole.clone()).or_default().update(position, claim);
        }
        let is_untried = claim.attempts.iter().filter_map(|at| attempts.get(*at)).all(Attempt::is_void);
        set_member(
            &mut self.owed,
            step.commit_rank,
            plan.pinned(&claim.id).is_some() && is_open && is_untried,
        );
        for &child in &step.children {
            let planned = &plan.claims()[child];
            let is_allowed = match planned.relation {
                Relation::Repairs => claim.status == Status::Falsified,
                Relation::Succeeds => !is_open,
                _ => true,
            };
            set_member(&mut self.proposable, child, is_allowed && !self.by_id.contains_key(&planned.id));
        }
    }
}
