//! What makes a claim well formed, whether a contract holds it or a driver proposes it.

use serde::{Deserialize, Serialize};

use super::action::Propose;
use super::claim::{ClaimId, Kind, Relation};
use crate::base::document::{Flaw, flaw};
use crate::base::limits::STATEMENT_BYTES;
use crate::evidence::contract::Evidence;

/// A claim that the operator wrote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlannedClaim {
    pub id: ClaimId,
    pub statement: String,
    pub parent: ClaimId,
    pub relation: Relation,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
    /// Pins the claim: only the plan commits on it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
}

impl PlannedClaim {
    pub fn proposal(&self) -> Propose {
        let Self { id, statement, parent, relation, kind, .. } = self.clone();
        Propose { id, statement, parent, relation, kind }
    }
}

pub fn validate_text(key: &str, text: &str) -> Result<(), Flaw> {
    if text.trim().is_empty() {
        flaw!(key, "the {key} is empty", "write it in a sentence or two");
    }
    if text.len() > STATEMENT_BYTES {
        flaw!(
            key,
            "the {key} is longer than {STATEMENT_BYTES} bytes",
            "shorten it; long material belongs in a file"
        );
    }
    Ok(())
}

/// The kind that a proposal has under a parent of kind `parent`, whatever that parent's status.
pub fn kind_of(proposal: &Propose, parent: Kind) -> Result<Kind, Flaw> {
    let relation = proposal.relation;
    let kind = proposal.relation.kind(parent);
    validate_text("statement", &proposal.statement)?;
    if relation == Relation::Root {
        flaw!(
            "relation",
            "there is only one root",
            "use `repairs`, `refines` or `alternate` for another hypothesis"
        );
    }
    if let Some(given) = proposal.kind.filter(|given| *given != kind) {
        flaw!(
            "kind",
            "`{relation}` is for a claim of kind `{kind}` here, not `{given}`",
            "leave `kind` out, or change `relation`"
        );
    }
    if parent != Kind::Scientific && relation != Relation::Succeeds {
        flaw!(
            "relation",
            "the parent under `{relation}` must be a hypothesis",
            "use `succeeds` to follow a validation claim"
        );
    }
    Ok(kind)
}
