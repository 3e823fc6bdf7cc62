//! The state of a campaign, and the questions that it answers.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::action::{ActionId, DriverKind, Request};
use super::approval::ApprovalRequest;
use super::attempt::Attempt;
use super::candidate::Search;
use super::charter::{Charter, CompletionPolicy};
use super::claim::{Approver, Claim, ClaimId, Grade, Kind, Order, Relation, Status};
use super::cluster::HostStanding;
use super::event::{
    Advice, Briefed, Call, Ended, Ending, Extended, Heartbeat, Lineage, Paused, Queue, Runtime,
};
use super::index::{Index, statement_key};
use super::job::{BackgroundJob, JobHistory, JobNumber};
use super::route::RouteKnowledge;
use super::semantics::Semantics;
use super::statement;
use super::usage::Tokens;
use super::warning::Warning;
use crate::base::digest::Digest;
use crate::base::error::Error;
use crate::base::path::RelPath;
use crate::base::text::nearest;
use crate::evidence::contract::Evidence;
use crate::evidence::files::FileRef;
use crate::evidence::improve::Improve;
use crate::rules::finding::Ground;
use crate::rules::planning;

/// An action whose intent is recorded and whose outcome is not, or one that goes on as a job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    pub id: ActionId,
    pub actor: DriverKind,
    pub request: Request,
    /// The position of its attempt, if it is a `commit` whose attempt has begun.
    pub attempt: Option<usize>,
    pub base: Option<Digest>,
    pub job: Option<BackgroundJob>,
}

/// What has happened beside the driver's actions, and it has not been told.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct News {
    pub row: u64,
    pub text: String,
    /// Whether it denies a retraction, so that the driver may want to dispute the answer.
    pub is_denial: bool,
}

/// Where the exchange with the driver stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Dialogue {
    /// By their table in the contract.
    pub routes: BTreeMap<String, RouteKnowledge>,
    /// The actions of the last reply that have not been taken yet.
    pub queued: VecDeque<Call>,
    /// Whether a driver outside the runner has taken an action.
    pub has_guest: bool,
    pub needs_nudge: bool,
    /// Model actions and turns in a row that were refused or brought nothing new.
    pub idle_streak: u32,
    pub told_of_stall: bool,
    /// Whether there has been no reply since a pause for an outage.
    pub in_outage: bool,
    pub briefing: Option<Briefed>,
    /// The row of that briefing.
    pub briefed_at: u64,
}

/// The operator's advice, and how far it has got.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Steering {
    /// The latest pieces.
    pub latest: Vec<Advice>,
    /// The ids of many more, by which a file that could not be removed is known again.
    pub ids: VecDeque<String>,
    /// The rows from the first to the last piece that no driver has had.
    pub untold: Option<(u64, u64)>,
    /// The ids of the scheduled interventions that have been carried out.
    pub interventions: BTreeSet<String>,
}

/// The last action that changed a workspace file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileOrigin {
    pub file: FileRef,
    pub action: String,
    pub seq: u64,
}

/// The fold of a transcript's rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    #[serde(skip)]
    pub charter: Arc<Charter>,
    #[serde(skip)]
    pub(super) index: Index,
    /// `[improve]` and its evidence, where Inquest has held some of their cases out.
    #[serde(skip)]
    pub(super) parted: Option<Arc<(Improve, Evidence)>>,
    /// Kept apart in the checkpoint, since most readers have no use for it.
    #[serde(skip)]
    pub provenance: BTreeMap<RelPath, FileOrigin>,
    pub semantics: Semantics,
    pub rows: u64,
    pub active_ms: u64,
    pub updated_at: Option<Timestamp>,
    pub seed: u64,
    /// In the order of their rows, which may depend on timing.
    pub claims: Vec<Claim>,
    pub attempts: Vec<Attempt>,
    pub search: Search,
    /// See [`Order::epoch`].
    pub epoch: u64,
    /// How many attempts have spent a share of `alpha`.
    pub statistical_attempts: u64,
    /// The last row that changed a claim.
    pub claims_changed_at: u64,
    /// Actions, and model turns that held none.
    pub iterations: u64,
    /// How many of them were the plan's.
    pub plan_actions: u64,
    pub action_counts: BTreeMap<String, u64>,
    pub pending: BTreeMap<ActionId, Pending>,
    pub job_history: JobHistory,
    /// Those that have no answer, oldest first. While there is one, no action begins.
    pub approvals: VecDeque<ApprovalRequest>,
    pub news: Vec<News>,
    /// The driver's latest notes, oldest first.
    pub notebook: VecDeque<String>,
    /// Whether the driver gave up on the campaign although it was complete.
    pub is_disputed: bool,
    pub tokens: Tokens,
    /// All that the operator has added to the budget.
    pub extra: Extended,
    /// The size of all files that trials have kept.
    pub kept_bytes: u64,
    pub dialogue: Dialogue,
    pub steering: Steering,
    pub runtimes: BTreeMap<String, Runtime>,
    /// The folders of libraries among them, in the order in which they are searched.
    pub library_folders: Vec<String>,
    pub warnings: Vec<Warning>,
    /// The driver's own closing words, once a `finish` is accepted.
    pub summary: Option<String>,
    pub ended: Option<Ended>,
    pub paused: Option<Paused>,
    pub stopped: Option<String>,
    /// How many runners have started.
    pub runners: u64,
    /// The latest heartbeat, and its row.
    pub heartbeat: Option<(u64, Heartbeat)>,
    /// The campaign's tasks in a cluster.
    pub queue: Option<Queue>,
    /// The machines of that cluster, as the latest runner has found them.
    pub hosts: Vec<HostStanding>,
    /// The forks that led to this campaign, oldest first.
    pub lineage: Vec<Lineage>,
    /// The `max_trials` of the last of them.
    pub prolonged_to: Option<u64>,
}

pub fn planned_entropy(seed: u64, claim: &ClaimId, attempt: u32) -> Digest {
    Digest::of_json(&(seed, claim, attempt))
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
            grade: charter.pins_the_root().then_some(Grade::Pinned),
            closure: None,
            proposed_at: 0,
            order: Order::default(),
            attempts: Vec::new(),
            retractions: Vec::new(),
        };
        let statistical_attempts = charter.spent_levels.saturating_add(charter.improve.is_some().into());
        Self {
            seed: charter.seed,
            semantics: charter.semantics,
            claims: vec![root],
            statistical_attempts,
            notebook: charter.forerunner.iter().flat_map(|earlier| earlier.notebook.clone()).collect(),
            ..Self::default()
        }
        .under(charter)
    }

    /// Whether a driver has anything left to do.
    pub fn is_open(&self) -> bool {
        !self.is_settled() || self.owes_a_hearing()
    }

    /// Whether a model or a driver outside the runner has taken part.
    pub fn has_had_a_driver(&self) -> bool {
        self.tokens.calls > 0 || self.dialogue.has_guest
    }

    /// Completes a state that was saved without its charter.
    pub fn under(self, charter: Arc<Charter>) -> Self {
        let improvement =
            charter.improve.as_ref().zip(charter.plan.root()).filter(|_| charter.semantics.heeds_noise());
        let parted = improvement
            .and_then(|(improve, root)| improve.with_cases_held_out(root, charter.seed))
            .map(Arc::new);
        Self { index: Index::build(&charter.plan, &self.claims, &self.attempts), parted, charter, ..self }
    }

    pub fn claim(&self, id: &ClaimId) -> Option<&Claim> {
        self.claims.get(*self.index.by_id.get(id)?)
    }

    /// The claim that a person names, or an error that suggests the nearest id.
    pub fn require_claim(&self, name: &str) -> Result<&Claim, Error> {
        self.claim_named(name).ok_or_else(|| {
            let near = nearest(name, self.claims.iter().map(|claim| claim.id.as_str())).unwrap_or("root");
            Error::input(format!("there is no claim `{name}`"), format!("did you mean `{near}`?"))
        })
    }

    pub fn claim_named(&self, name: &str) -> Option<&Claim> {
        self.claim(&ClaimId::try_from(name.to_owned()).ok()?)
    }

    /// The claims in an order that does not depend on timing.
    pub fn claims_in_order(&self) -> Vec<&Claim> {
        let mut claims: Vec<&Claim> = self.claims.iter().collect();
        claims.sort_by_key(|claim| claim.order);
        claims
    }

    /// The attempts in an order that does not depend on timing.
    pub fn attempts_in_order(&self) -> Vec<&Attempt> {
        let mut attempts: Vec<&Attempt> = self.attempts.iter().collect();
        attempts.sort_by_key(|attempt| attempt.order);
        attempts
    }

    pub fn verdict(&self) -> Status {
        self.claims.first().map_or(Status::Open, |root| root.status)
    }

    /// The validation claims directly below `id`.
    pub fn validations(&self, id: &ClaimId) -> impl Iterator<Item = &Claim> + use<'_> {
        self.index.validations.get(id).into_iter().flatten().filter_map(|at| self.claims.get(*at))
    }

    /// The claims that have `statement`.
    pub fn stating<'a>(&'a self, statement: &'a str) -> impl Iterator<Item = &'a Claim> {
        let alike = self.index.by_statement.get(&statement_key(statement)).into_iter().flatten();
        let alike = alike.filter_map(|at| self.claims.get(*at));
        alike.filter(move |claim| statement::same(self.semantics, &claim.statement, statement))
    }

    pub fn attempts_of<'a>(&'a self, claim: &'a Claim) -> impl DoubleEndedIterator<Item = &'a Attempt> {
        claim.attempts.iter().filter_map(|position| self.attempts.get(*position))
    }

    /// The attempt of a `commit` that is in flight.
    pub fn attempt(&self, action: ActionId) -> Option<&Attempt> {
        self.attempts.get(self.pending.get(&action)?.attempt?)
    }

    /// The actions whose driver waits for their outcome.
    pub fn foreground(&self) -> impl Iterator<Item = &Pending> {
        self.pending.values().filter(|pending| pending.job.is_none())
    }

    pub fn is_between_actions(&self) -> bool {
        self.foreground().next().is_none()
    }

    pub fn jobs(&self) -> impl Iterator<Item = (BackgroundJob, &Pending)> {
        self.pending.values().filter_map(|pending| Some((pending.job?, pending)))
    }

    /// Whether something may fall due while its driver is silent: a job's end, or a final test that needs the time left.
    pub fn needs_tending(&self) -> bool {
        self.jobs().next().is_some() || self.awaits_final_test()
    }

    pub fn job(&self, number: JobNumber) -> Option<(BackgroundJob, &Pending)> {
        self.jobs().find(|(job, _)| job.number == number)
    }

    /// Whether the latest attempt on `claim` is in flight.
    pub fn is_being_tested(&self, claim: &Claim) -> bool {
        self.attempts_of(claim).next_back().is_some_and(|attempt| self.pending.contains_key(&attempt.action))
    }

    /// Whether the plan has yet to commit on `id`, which exists.
    pub fn is_owed(&self, id: &ClaimId) -> bool {
        self.charter.plan.order.steps.get(id).is_some_and(|step| self.index.owed.contains(&step.commit_rank))
            && self.charter.plan.pinned(id).is_some()
            && !(self.charter.improve.is_some() && id.is_root() && self.has_begun_search())
    }

    /// Whether the start of an improvement campaign has had its attempt. A fork tries anew one that did not succeed.
    pub fn has_begun_search(&self) -> bool {
        let start = self.search.entries.first().and_then(|start| self.attempts.get(start.attempt));
        start.is_some_and(|start| !start.inherited || start.ground() == Some(Ground::Started))
    }

    pub fn awaits_operator(&self) -> bool {
        self.approvals.front().is_some_and(|request| request.approver == Approver::Operator)
    }

    /// Whether the answer is in, and nothing waits that could take it back.
    pub fn is_answered(&self) -> bool {
        self.answer().is_some() && self.approvals.is_empty()
    }

    /// Whether the driver has yet to hear that a verdict which it disowned stands.
    pub fn owes_a_hearing(&self) -> bool {
        self.news.iter().any(|news| news.is_denial)
    }

    pub fn attempts_in_flight(&self) -> impl Iterator<Item = &Attempt> {
        self.pending.values().filter_map(|pending| self.attempts.get(pending.attempt?))
    }

    /// The positions of the attempts that a fork could go on with, up to `most` trials.
    pub fn prolongable(&self, most: u64) -> Vec<usize> {
        let open = self.claims.iter().filter(|claim| claim.status == Status::Open);
        let latest = open.filter_map(|claim| claim.attempts.last().copied());
        latest.filter(|at| self.attempts.get(*at).is_some_and(|attempt| attempt.can_go_on_to(most))).collect()
    }

    pub fn with_program(&self, program: Digest) -> impl Iterator<Item = &Attempt> {
        self.index.by_program.get(&program).into_iter().flatten().filter_map(|at| self.attempts.get(*at))
    }

    /// The positions of the attempts with `program`, and of the others on the statement of `claim`.
    fn related(&self, claim: &Claim, program: Digest) -> (&[usize], Vec<usize>) {
        let on_statement = self.stating(&claim.statement).flat_map(|twin| &twin.attempts).copied();
        let others =
            on_statement.filter(|at| self.attempts.get(*at).is_some_and(|other| other.program != program));
        (self.index.by_program.get(&program).map_or(&[], Vec::as_slice), others.collect())
    }

    pub(super) fn count_related(&self, claim: &Claim, program: Digest) -> usize {
        let (with_program, others) = self.related(claim, program);
        with_program.len() + others.len()
    }

    /// The last `most` attempts before `attempt` on its statement or with its program, oldest first.
    pub fn earlier_attempts(&self, attempt: &Attempt, most: usize) -> Vec<&Attempt> {
        // Races only steer a search, so they are no earlier tries at its final test.
        let claim = self.claim(&attempt.claim).filter(|_| attempt.evidence.rule.race().is_none());
        let Some(claim) = claim else { return Vec::new() };
        let own = claim.attempts.get(attempt.number as usize - 1).copied().unwrap_or(0);
        let (with_program, mut earlier) = self.related(claim, attempt.program);
        let before = &with_program[..with_program.partition_point(|at| *at < own)];
        earlier.retain(|at| *at < own);
        earlier.extend(before.iter().rev().take(most));
        earlier.sort_unstable();
        earlier
            .iter()
            .skip(earlier.len().saturating_sub(most))
            .filter_map(|at| self.attempts.get(*at))
            .collect()
    }

    /// The place in the order of the attempt that `action` begins on `claim`.
    pub fn order_of_attempt(&self, action: ActionId, claim: &ClaimId) -> Order {
        let step = self.charter.plan.order.steps.get(claim).filter(|_| self.epoch < action.0);
        Order { epoch: self.epoch, rank: step.map_or(0, |step| step.commit_rank) }
    }

    /// The claim itself, then each claim that it repairs in turn.
    pub fn repair_chain<'a>(&'a self, claim: &'a Claim) -> impl Iterator<Item = &'a Claim> {
        std::iter::successors(Some(claim), |claim| {
            self.claim(claim.parent.as_ref().filter(|_| claim.relation == Relation::Repairs)?)
        })
    }

    /// The newest repair that a driver can still decide.
    pub fn open_repair(&self) -> Option<&Claim> {
        self.claims.get(*self.index.open_repairs.last()?)
    }

    pub fn ending(&self) -> Option<Ending> {
        self.ended.as_ref().map(|ended| ended.phase)
    }

    /// Whether more budget would take it further. A spent budget was final under earlier rules.
    pub fn can_be_extended(&self) -> bool {
        self.ending()
            .is_none_or(|ending| ending == Ending::BudgetExhausted && self.semantics.outlives_its_budget())
    }

    /// Whether a higher limit would have trials run again, although the campaign may have ended.
    pub fn needs_higher_limits(&self) -> bool {
        let is_given_up = self.summary.is_some() && self.search.final_test.is_none();
        let may_go_on = !matches!(self.ending(), Some(Ending::Cancelled | Ending::Failed)) && !is_given_up;
        let mut latest = self.claims.iter().filter_map(|claim| self.attempts_of(claim).next_back());
        may_go_on && self.semantics.outlives_its_budget() && latest.any(Attempt::needs_higher_limits)
    }

    /// Whether the record can take `more`.
    pub fn takes(&self, more: &Extended) -> bool {
        self.can_be_extended() || more.raises_limits && self.needs_higher_limits()
    }

    /// The answer, once the completion policy is met.
    pub fn answer(&self) -> Option<Answer<'_>> {
        let root = self
            .claims
            .first()
            .filter(|root| matches!(root.status, Status::Supported | Status::Falsified | Status::Measured))?;
        let repairs = self.index.supported_repairs.iter().rev().filter_map(|at| self.claims.get(*at));
        let best = repairs
            .filter(|repair| self.repair_chain(repair).any(|claim| claim.relation == Relation::Root))
            .filter_map(|repair| {
                Some((repair, self.repair_chain(repair).filter_map(|claim| claim.grade).min()?))
            })
            .max_by_key(|(repair, grade)| (*grade, std::cmp::Reverse(repair.order)));
        let needs_repair =
            self.charter.completion == CompletionPolicy::Repair && root.status == Status::Falsified;
        match best {
            Some((repair, grade)) if needs_repair => Some(Answer { repair: Some(repair), grade }),
            None if needs_repair => None,
            _ => Some(Answer { repair: best.map(|(repair, _)| repair), grade: root.grade? }),
        }
    }

    /// The share of `alpha` that the next statistical attempt spends.
    pub fn next_level(&self) -> f64 {
        self.level(self.statistical_attempts.saturating_add(1))
    }

    /// The share of the `k`-th, from 1. A final test has the first, whenever it runs.
    pub fn level(&self, k: u64) -> f64 {
        planning::level(self.charter.alpha, k, self.charter.equal_shares())
    }

    pub fn alpha_spent(&self) -> f64 {
        planning::spent(self.charter.alpha, self.statistical_attempts, self.charter.equal_shares())
    }

    /// The entropy of a pinned attempt, which follows from the campaign's seed alone.
    pub fn planned_entropy(&self, attempt: &Attempt) -> Digest {
        let own = planned_entropy(self.seed, &attempt.claim, attempt.number);
        // A search in a later revision has learned from the earlier seeds, so it needs others.
        let earlier = self.charter.earlier_search.as_ref().filter(|_| attempt.claim.is_root());
        earlier.map_or(own, |earlier| Digest::of_json(&(own, earlier.revision)))
    }

    /// Identifies the claims and the evidence. Times, costs and the way of driving have no part in it.
    pub fn digest(&self) -> Digest {
        let claims = self.claims_in_order().into_iter();
        let claims = claims.map(|c| (&c.id, &c.statement, c.relation, &c.parent, c.status, c.grade));
        let attempts = self.attempts_in_order().into_iter();
        let attempts = attempts.map(|a| (&a.claim, &a.evidence, a.program, a.trail, a.decision()));
        Digest::of_json(&(claims.collect::<Vec<_>>(), attempts.collect::<Vec<_>>()))
    }
}
