//! What is fixed at launch, and so what the fold starts from.

use serde::{Deserialize, Serialize};

use super::action::Propose;
use super::claim::{ClaimId, Kind, Relation};
use super::evidence::{Evidence, Files};
use crate::base::text::named_enum;

named_enum! {
    /// `answer` needs a verdict on the root. `repair` also needs a supported repair of a falsified root.
    #[derive(Default)]
    Completion { #[default] Answer = "answer", Repair = "repair" }
}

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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Charter {
    pub hypothesis: String,
    pub instruction: Option<String>,
    pub completion: Completion,
    pub seed: u64,
    pub alpha: f64,
    /// Whether a verdict that is not pinned waits for a review.
    pub reviewed: bool,
    pub inputs: Files,
    /// The root's pinned evidence.
    pub evidence: Option<Evidence>,
    pub claims: Vec<PlannedClaim>,
}

impl Charter {
    /// Everything that a trial holds.
    pub fn with_inputs(&self, sealed: &Files) -> Files {
        sealed.iter().chain(&self.inputs).map(|(name, file)| (name.clone(), *file)).collect()
    }
    pub fn planned(&self, id: &ClaimId) -> Option<&PlannedClaim> {
        self.claims.iter().find(|claim| claim.id == *id)
    }

    pub fn pinned(&self, id: &ClaimId) -> Option<&Evidence> {
        if id.as_str() == "root" { self.evidence.as_ref() } else { self.planned(id)?.evidence.as_ref() }
    }
}
