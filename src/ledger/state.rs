//! The state of a campaign, and the questions that it answers.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::action::{Actor, Request};
use super::attempt::Attempt;
use super::charter::{Charter, Completion};
use super::claim::{Claim, ClaimId, Grade, Kind, Relation, Status};
use super::event::{Advice, Briefed, Call, Ended, Heartbeat, Paused, Protocol, Runtime, Usage};
use super::evidence::FileRef;
use crate::base::digest::Digest;
use crate::base::path::RelPath;

/// An action whose intent is recorded and whose outcome is not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    pub seq: u64,
    pub actor: Actor,
    pub request: Request,
    /// Whether it is a `commit` whose attempt has begun. That attempt is the last one.
    pub committed: bool,
    pub base: Option<Digest>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    pub usage: Usage,
    pub calls: u64,
    pub calls_without_usage: u64,
    pub estimated: u64,
}

impl Tokens {
    pub fn charge(&mut self, usage: Option<Usage>, estimate: u64) {
        self.calls += 1;
        match usage {
            Some(usage) => self.usage = self.usage.join(usage, u64::saturating_add),
            None => {
                self.calls_without_usage += 1;
                self.estimated = self.estimated.saturating_add(estimate);
            }
        }
    }

    /// What counts against the budget.
    pub fn spent(&self) -> u64 {
        self.usage.total().saturating_add(self.estimated)
    }
}

/// Where the exchange with the model stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Dialogue {
    pub protocol: Protocol,
    /// The actions of the last reply that have not been taken yet.
    pub queued: VecDeque<Call>,
    pub has_used_tools: bool,
    /// Whether a driver outside the runner has taken an action.
    pub has_guest: bool,
    /// Replies in a row that held no action.
    pub silent_turns: u32,
    pub needs_nudge: bool,
    /// Model actions and turns in a row that were refused or brought nothing new.
    pub idle_streak: u32,
    pub told_of_stall: bool,
    /// Whether there has been no reply since a pause for an outage.
    pub in_outage: bool,
    pub briefing: Option<Briefed>,
}

/// The last action that changed a workspace file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub file: FileRef,
    pub action: String,
    pub seq: u64,
}

/// The fold of a transcript's rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    #[serde(skip)]
    pub charter: Arc<Charter>,
    /// Kept apart in the checkpoint, since most readers have no use for it.
    #[serde(skip)]
    pub provenance: BTreeMap<RelPath, Origin>,
    pub rows: u64,
    pub active_ms: u64,
    pub updated_at: Option<Timestamp>,
    pub seed: u64,
    pub claims: Vec<Claim>,
    pub attempts: Vec<Attempt>,
    /// How many attempts have spent a share of `alpha`.
    pub statistical_attempts: u64,
    /// The last row that changed a claim.
    pub claims_changed_at: u64,
    /// Actions, and model turns that held none.
    pub iterations: u64,
    pub action_counts: BTreeMap<String, u64>,
    pub pending: Option<Pending>,
    pub tokens: Tokens,
    /// The size of all files that trials have kept.
    pub kept_bytes: u64,
    pub dialogue: Dialogue,
    pub runtimes: BTreeMap<String, Runtime>,
    pub warnings: Vec<String>,
    /// The driver's own closing words, once a `finish` is accepted.
    pub summary: Option<String>,
    pub ended: Option<Ended>,
    pub paused: Option<Paused>,
    pub stopped: Option<String>,
    /// How many runners have started.
    pub runners: u64,
    /// The latest heartbeat, and its row.
    pub heartbeat: Option<(u64, Heartbeat)>,
    /// The running attempt's tasks in a cluster.
    pub queue: Option<super::event::Queue>,
    /// The forks that led to this campaign, oldest first.
    pub lineage: Vec<super::event::Lineage>,
    /// The latest pieces of advice.
    pub advice: Vec<Advice>,
    /// The ids of the scheduled interventions that have been carried out.
    pub interventions: std::collections::BTreeSet<String>,
}

/// What completes a campaign.
pub struct Answer<'a> {
    /// The supported repair of a falsified root.
    pub repair: Option<&'a Claim>,
    /// The weakest grade from the root down to that repair.
    pub grade: Grade,
}

impl State {
    pub fn new(charter: Arc<Charter>) -> Self {
        let root = Claim {
            id: ClaimId::root(),
            statement: charter.hypothesis.clone(),
            kind: Kind::Scientific,
            relation: Relation::Root,
            parent: None,
            status: Status::Open,
            grade: charter.evidence.is_some().then_some(Grade::Pinned),
            closed_reason: None,
            proposed_at: 0,
            attempts: Vec::new(),
        };
        Self { seed: charter.seed, charter, claims: vec![root], ..Self::default() }
    }

    pub fn claim(&self, id: &ClaimId) -> Option<&Claim> {
        self.claims.iter().find(|claim| claim.id == *id)
    }

    pub fn verdict(&self) -> Status {
        self.claims.first().map_or(Status::Open, |root| root.status)
    }

    pub fn children<'a>(&'a self, id: &'a ClaimId) -> impl Iterator<Item = &'a Claim> {
        self.claims.iter().filter(move |claim| claim.parent.as_ref() == Some(id))
    }

    pub fn attempts_of<'a>(&'a self, claim: &'a Claim) -> impl DoubleEndedIterator<Item = &'a Attempt> {
        claim.attempts.iter().filter_map(|position| self.attempts.get(*position))
    }

    /// The attempt of the `commit` that is under way.
    pub fn running_attempt(&self) -> Option<&Attempt> {
        self.attempts.last().filter(|_| self.pending.as_ref().is_some_and(|pending| pending.committed))
    }

    /// Every attempt on the statement of `claim` or with `program`, oldest first.
    pub fn related_attempts(&self, claim: &Claim, program: Digest) -> impl Iterator<Item = &Attempt> {
        let twins: Vec<&ClaimId> =
            self.claims.iter().filter(|c| c.states(&claim.statement)).map(|c| &c.id).collect();
        self.attempts
            .iter()
            .filter(move |attempt| attempt.program == program || twins.contains(&&attempt.claim))
    }

    /// The claim itself, then each claim that it repairs in turn.
    pub fn repair_chain<'a>(&'a self, claim: &'a Claim) -> impl Iterator<Item = &'a Claim> {
        std::iter::successors(Some(claim), |claim| {
            self.claim(claim.parent.as_ref().filter(|_| claim.relation == Relation::Repairs)?)
        })
    }

    /// The answer, once the completion policy is met.
    pub fn answer(&self) -> Option<Answer<'_>> {
        let root = self
            .claims
            .first()
            .filter(|root| matches!(root.status, Status::Supported | Status::Falsified))?;
        let repairs =
            self.claims.iter().filter(|c| c.relation == Relation::Repairs && c.status == Status::Supported);
        let best = repairs
            .rev()
            .filter(|repair| self.repair_chain(repair).any(|claim| claim.relation == Relation::Root))
            .filter_map(|repair| {
                Some((repair, self.repair_chain(repair).filter_map(|claim| claim.grade).min()?))
            })
            .max_by_key(|(_, grade)| *grade);
        let needs_repair = self.charter.completion == Completion::Repair && root.status == Status::Falsified;
        match best {
            Some((repair, grade)) if needs_repair => Some(Answer { repair: Some(repair), grade }),
            None if needs_repair => None,
            _ => Some(Answer { repair: best.map(|(repair, _)| repair), grade: root.grade? }),
        }
    }

    /// The share of `alpha` that the next statistical attempt spends.
    pub fn next_level(&self) -> f64 {
        super::rule::level(self.charter.alpha, self.statistical_attempts + 1)
    }

    /// The entropy of a pinned attempt, which follows from the campaign's seed alone.
    pub fn planned_entropy(&self, attempt: &Attempt) -> Digest {
        Digest::of_json(&(self.seed, &attempt.claim, attempt.number))
    }

    /// Identifies the claims and the evidence. Times, costs and the way of driving have no part in it.
    pub fn digest(&self) -> Digest {
        let claims =
            self.claims.iter().map(|c| (&c.id, &c.statement, c.relation, &c.parent, c.status, c.grade));
        let attempts = self.attempts.iter().map(|attempt| {
            let decision = attempt.finding.as_ref().map(|finding| finding.decision);
            (&attempt.claim, &attempt.evidence, attempt.program, attempt.trail, decision)
        });
        Digest::of_json(&(claims.collect::<Vec<_>>(), attempts.collect::<Vec<_>>()))
    }
}
