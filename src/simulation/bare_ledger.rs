//! The ledger with no runner and no disk, for simulations that need millions of trials.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::base::digest::Digest;
use crate::driver::optimiser::closing;
use crate::evidence::metrics::Metrics;
use crate::evidence::outcome::outcome_of;
use crate::evidence::race::FINAL_TRIALS;
use crate::evidence::trial::{Exit, Spec};
use crate::ledger::action::{ActionId, DriverKind, Request};
use crate::ledger::attempt::Attempt;
use crate::ledger::charter::{Charter, Plan};
use crate::ledger::circumstances::ReusedFrom;
use crate::ledger::claim::ClaimId;
use crate::ledger::event::{Acted, Committed, Decided, Event, Forked, Intent, Lineage, Row, Seeded, Trial};
use crate::ledger::semantics::Semantics;
use crate::ledger::state::State;
use crate::ledger::{fold, plan};
use crate::rules::finding::Decision;

pub struct BareLedger(pub State);

impl BareLedger {
    pub fn new() -> Self {
        Self::planned(Plan::default())
    }

    pub fn planned(plan: Plan) -> Self {
        Self::under(Charter { plan, ..Charter::default() })
    }

    pub fn under(charter: Charter) -> Self {
        let charter = Charter {
            hypothesis: "It holds.".to_owned(),
            alpha: 0.05,
            semantics: Semantics::CURRENT,
            ..charter
        };
        Self(State::new(Arc::new(charter)))
    }

    fn attempt(&self) -> &Attempt {
        self.0.attempts_in_flight().next().unwrap()
    }

    fn next_trial(&mut self) -> Option<Spec> {
        while let Some(proposed) = self.attempt().propose() {
            assert!(self.apply(proposed));
        }
        Some(self.attempt())
            .filter(|attempt| !attempt.is_complete())
            .and_then(|attempt| attempt.spec(attempt.tally().trials))
    }

    fn apply(&mut self, event: impl Into<Event>) -> bool {
        let seq = self.0.rows + 1;
        let action = self.0.pending.keys().next().copied().or(Some(ActionId(seq)));
        let attempt =
            self.0.attempts_in_flight().next().map(|attempt| (attempt.claim.clone(), attempt.number));
        let recorded_at = jiff::Timestamp::UNIX_EPOCH;
        let row = Row {
            seq,
            prev: Digest::default(),
            recorded_at,
            active_ms: 0,
            action,
            attempt,
            event: event.into(),
        };
        fold::apply(&mut self.0, &row).is_ok()
    }

    fn intend(&mut self, actor: DriverKind, action: &str, arguments: Value) {
        let request = Request::new(action.to_owned(), arguments);
        assert!(self.apply(Intent { actor, request, base: None }));
    }

    pub fn propose(&mut self, id: &str) {
        let proposal = json!({"id": id, "statement": id, "parent": "root", "relation": "alternate"});
        self.intend(DriverKind::Model, "propose", proposal);
        assert!(self.apply(Acted { ok: true, ..Acted::default() }));
    }

    /// Commits, and feeds the attempt from `program`. There is no decision if the gate refuses.
    pub fn commit(
        &mut self,
        id: &str,
        evidence: &Value,
        program: impl FnMut(&Spec) -> f64,
    ) -> Option<Decision> {
        self.commit_as(DriverKind::Model, json!({"claim": id, "evidence": evidence}), program)
    }

    /// Takes every action of the plan.
    pub fn follow_the_plan(&mut self, mut program: impl FnMut(&Spec) -> f64) {
        while let Some(request) = plan::next(&self.0) {
            if request.action == "commit" {
                self.commit_as(DriverKind::Plan, request.arguments, &mut program).unwrap();
            } else {
                self.intend(DriverKind::Plan, &request.action, request.arguments);
                assert!(self.apply(Acted { ok: true, ..Acted::default() }));
            }
        }
    }

    /// Forks with `--max-trials`, and goes on with the one attempt that this prolongs.
    pub fn prolong(&mut self, most: u64, program: impl FnMut(&Spec) -> f64) -> Option<Decision> {
        let lineage = Lineage {
            parent_id: String::new(),
            seq: self.0.rows,
            parent_head: Digest::default(),
            later_verdicts: Vec::new(),
        };
        let statistical_attempts = self.0.statistical_attempts;
        let fork = Forked {
            lineage,
            seed: 1,
            statistical_attempts,
            continues: true,
            lost: Vec::new(),
            max_trials: Some(most),
        };
        self.apply(fork).then(|| self.feed(program))
    }

    fn commit_as(
        &mut self,
        actor: DriverKind,
        commit: Value,
        program: impl FnMut(&Spec) -> f64,
    ) -> Option<Decision> {
        self.attempt_by(actor, Request::new("commit".to_owned(), commit), program)
    }

    /// Takes an action that begins an attempt.
    pub fn attempt_by(
        &mut self,
        actor: DriverKind,
        request: Request,
        program: impl FnMut(&Spec) -> f64,
    ) -> Option<Decision> {
        let claim = serde_json::from_value(request.arguments["claim"].clone()).unwrap_or(ClaimId::root());
        self.intend(actor, &request.action, request.arguments);
        let attempt = self.0.claim(&claim).unwrap().attempts.len() as u32 + 1;
        let final_trials =
            (self.0.owes_final_test() && request.action != "submit").then_some(*FINAL_TRIALS.end());
        if !self.apply(Committed {
            claim,
            attempt,
            files: Default::default(),
            in_templates: Default::default(),
            known: Vec::new(),
            final_trials,
            finalist: final_trials.and_then(|_| closing::finalist(&self.0)),
        }) {
            assert!(self.apply(Acted::default()));
            return None;
        }
        let entropy = match actor {
            DriverKind::Plan => self.0.planned_entropy(self.attempt()),
            _ => Digest::of_json(&(self.0.seed, self.0.rows)),
        };
        assert!(self.apply(Seeded { entropy }));
        Some(self.feed(program))
    }

    /// `program` gives the metric `x`. With arms it is called for each in its turn, with only that arm in the order.
    /// With several objectives it is called again for `y`.
    fn feed(&mut self, mut program: impl FnMut(&Spec) -> f64) -> Decision {
        let claim = self.attempt().claim.clone();
        let attempt = self.attempt().number;
        while let Some(spec) = self.next_trial() {
            let mut metrics = Metrics::new();
            for arm in &spec.arm_order {
                let case = self.attempt().evidence.case_of_arm(arm, &spec.case);
                let own = Spec { arm_order: vec![arm.clone()], case, ..spec.clone() };
                let names = ["x", "y"].into_iter().take(1 + usize::from(self.0.has_several_objectives()));
                metrics.extend(names.map(|name| (format!("{arm}.{name}"), program(&own).into())));
            }
            if metrics.is_empty() {
                metrics.insert("x".to_owned(), program(&spec).into());
            }
            metrics.extend(spec.arm_order.iter().map(|arm| (format!("{arm}.@exit_code"), 0.into())));
            let exit = Exit::default();
            let outcome = outcome_of(&self.attempt().evidence, &spec, exit, Some(&metrics));
            let Spec { index, role, case, seed, shrinking, steered, arm_order } = spec;
            let source = || ReusedFrom { campaign_id: String::new(), claim: claim.clone(), attempt, index };
            let reused_from = self.attempt().borrows(index).then(source);
            assert!(self.apply(Trial {
                claim: claim.clone(),
                attempt,
                index,
                role,
                case,
                seed,
                shrinking,
                steered,
                outcome,
                reason: None,
                metrics: Some(metrics),
                exit,
                duration_ms: 0,
                stdout: None,
                stderr: None,
                output: None,
                judge_log: None,
                kept: Default::default(),
                unkept: None,
                failed_stage: None,
                is_cut: false,
                was_resumed: false,
                host: None,
                sandbox: String::new(),
                runtime: String::new(),
                places: Default::default(),
                identity: None,
                reused_from,
                arm_order,
                arms: Vec::new(),
            }));
        }
        // The fold takes only the decision that it computes itself, so asking it spares computing that twice.
        let is_taken = |decision: &Decision| {
            self.apply(Decided {
                claim: claim.clone(),
                attempt,
                decision: *decision,
                grounds: None,
                reason: String::new(),
            })
        };
        let decision = [Decision::Inconclusive, Decision::Supported, Decision::Falsified, Decision::Measured]
            .into_iter()
            .find(is_taken)
            .unwrap();
        assert!(self.apply(Acted { ok: true, ..Acted::default() }));
        decision
    }
}
