//! The ledger with no runner and no disk, for simulations that need millions of trials.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::base::digest::Digest;
use crate::contract::Contract;
use crate::ledger::action::{Actor, Request};
use crate::ledger::claim::ClaimId;
use crate::ledger::event::{Acted, Committed, Decided, Event, Intent, Row, Seeded, Trial};
use crate::ledger::metrics::Metrics;
use crate::ledger::rule::Decision;
use crate::ledger::state::State;
use crate::ledger::trial::{Exit, Spec, classify};

pub struct Desk(pub State);

impl Desk {
    pub fn new() -> Self {
        let contract: Contract = serde_json::from_value(json!({"hypothesis": "It holds."})).unwrap();
        Self(State::new(Arc::new(contract.charter(0, Default::default()))))
    }

    fn apply(&mut self, event: impl Into<Event>) -> bool {
        let (seq, recorded_at) = (self.0.rows + 1, jiff::Timestamp::UNIX_EPOCH);
        self.0
            .apply(&Row { seq, prev: Digest::default(), recorded_at, active_ms: 0, event: event.into() })
            .is_ok()
    }

    fn intend(&mut self, action: &str, arguments: Value) {
        let request = Request::new(action.to_owned(), arguments);
        assert!(self.apply(Intent { actor: Actor::Model, request, base: None }));
    }

    pub fn propose(&mut self, id: &str) {
        self.intend("propose", json!({"id": id, "statement": id, "parent": "root", "relation": "alternate"}));
        assert!(self.apply(Acted { ok: true, ..Acted::default() }));
    }

    /// Commits, and feeds the attempt from `program`. There is no decision if the gate refuses.
    pub fn commit(
        &mut self,
        id: &str,
        evidence: &Value,
        mut program: impl FnMut(&Spec) -> f64,
    ) -> Option<Decision> {
        self.intend("commit", json!({"claim": id, "evidence": evidence}));
        let claim = ClaimId::try_from(id.to_owned()).unwrap();
        let attempt = self.0.claim(&claim).unwrap().attempts.len() as u32 + 1;
        if !self.apply(Committed { claim: claim.clone(), attempt, files: Default::default() }) {
            assert!(self.apply(Acted::default()));
            return None;
        }
        assert!(self.apply(Seeded { entropy: Digest::of_json(&self.0.rows) }));
        while let Some(spec) = self.0.running_attempt().unwrap().next() {
            let (metrics, exit) =
                (Metrics::from_iter([("x".to_owned(), program(&spec).into())]), Exit::default());
            let (outcome, reason) =
                classify(&self.0.running_attempt().unwrap().evidence, exit, Some(&metrics));
            let Spec { index, role, case, seed, shrinking } = spec;
            assert!(self.apply(Trial {
                claim: claim.clone(),
                attempt,
                index,
                role,
                case,
                seed,
                shrinking,
                outcome,
                reason,
                metrics: Some(metrics),
                exit,
                duration_ms: 0,
                stdout: None,
                stderr: None,
                output: None,
                kept: Default::default(),
                unkept: None,
                sandbox: String::new(),
                runtime: String::new(),
            }));
        }
        let finding = self.0.running_attempt().unwrap().decide();
        assert!(self.apply(Decided { claim, attempt, decision: finding.decision, reason: finding.reason }));
        assert!(self.apply(Acted { ok: true, ..Acted::default() }));
        Some(finding.decision)
    }
}
