//! Rows of format 1. They have today's fields, but name neither their action nor, mostly, their attempt.

use serde::Deserialize;

use crate::format::rows;
use crate::ledger::action::ActionId;
use crate::ledger::claim::ClaimId;
use crate::ledger::event::{Decided, Event, Pauser, Row};
use crate::ledger::semantics::Semantics;
use crate::rules::finding::Decision;

pub const VERSION: u32 = 1;
pub const SEMANTICS: Semantics = Semantics::FIRST;

#[derive(Deserialize)]
struct BareVerdict {
    claim: ClaimId,
    attempt: u32,
    decision: Decision,
    reason: String,
}

pub fn parse(kind: &str, line: &[u8]) -> serde_json::Result<Event> {
    if kind != "verdict" {
        return rows::parse(kind, line);
    }
    let BareVerdict { claim, attempt, decision, reason } = serde_json::from_slice(line)?;
    Ok(Decided { claim, attempt, decision, grounds: None, reason }.into())
}

/// Only one action was in flight at a time, so each row belongs to the latest.
#[derive(Default)]
pub struct Upgrader {
    action: Option<ActionId>,
    attempt: Option<(ClaimId, u32)>,
}

impl Upgrader {
    pub fn upgrade(&mut self, mut row: Row) -> Row {
        match &mut row.event {
            Event::Intent(_) => *self = Self { action: Some(ActionId(row.seq)), attempt: None },
            Event::Committed(_) => self.attempt.clone_from(&row.attempt),
            Event::Acted(acted) => acted.advice_through = Some(row.seq),
            Event::Paused(paused) if paused.by == Pauser::Provider => {
                paused.status =
                    paused.reason.strip_prefix("HTTP ").and_then(|rest| rest.get(..3)?.parse().ok());
            }
            _ => {}
        }
        Row { action: self.action, attempt: row.attempt.or_else(|| self.attempt.clone()), ..row }
    }
}
