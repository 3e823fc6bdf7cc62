//! The ledger with no runner and no disk, for simulations that need millions of trials.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::base::digest::Digest;
use crate::evidence::metrics::Metrics;
use crate::evidence::outcome::classify;
use crate::evidence::trial::{Exit, Spec};
use crate::ledger::action::{ActionId, DriverKind, Request};
use crate::ledger::attempt::Attempt;
use crate::ledger::charter::Charter;
use crate::ledger::claim::ClaimId;
use crate::ledger::event::{Acted, Committed, Decided, Event, Intent, Row, Seeded, Trial};
use crate::ledger::fold;
use crate::ledger::semantics::Semantics;
use crate::ledger::state::State;
use crate::rules::finding::Decision;

pub struct BareLedger(pub State);

impl BareLedger {
    pub fn new() -> Self {
        let charter = Charter {
            hypothesis: "It holds.".to_owned(),
            alpha: 0.05,
            semantics: Semantics::CURRENT,
            ..Charter::default()
        };
        Self(State::new(Arc::new(charter)))
    }

    fn attempt(&self) -> &Attempt {
        self.0.attempts_in_flight().next().unwrap()
    }

    fn next_trial(&self) -> Option<Spec> {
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

    fn intend(&mut self, action: &str, arguments: Value) {
        let request = Request::new(action.to_owned(), arguments);
        assert!(self.apply(Intent { actor: DriverKind::Model, request, base: None }));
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
        if !self.apply(Committed {
            claim: claim.clone(),
            attempt,
            files: Default::default(),
            in_templates: Default::default(),
        }) {
            assert!(self.apply(Acted::default()));
            return None;
        }
        assert!(self.apply(Seeded { entropy: Digest::of_json(&self.0.rows) }));
        while let Some(spec) = self.next_trial() {
            let (metrics, exit) =
                (Metrics::from_iter([("x".to_owned(), program(&spec).into())]), Exit::default());
            let outcome = classify(&self.attempt().evidence, exit, Some(&metrics)).outcome();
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
                reason: None,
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
                places: Default::default(),
                identity: None,
                reused_from: None,
            }));
        }
        let decision = self.attempt().decide().decision();
        assert!(self.apply(Decided { claim, attempt, decision, grounds: None, reason: String::new() }));
        assert!(self.apply(Acted { ok: true, ..Acted::default() }));
        Some(decision)
    }
}
