//! What a claim is.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::limits::ID_BYTES;
use crate::base::text::named_enum;

/// A claim's name: letters, digits, `_`, `-` and `.`, at most 64 of them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(try_from = "String")]
pub struct ClaimId(String);

impl ClaimId {
    pub fn root() -> Self {
        Self("root".to_owned())
    }

    pub fn is_root(&self) -> bool {
        self.0 == "root"
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for ClaimId {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        let plain = id.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
        if plain && id.len() <= ID_BYTES && id.starts_with(|c: char| c.is_ascii_alphanumeric()) {
            return Ok(Self(id));
        }
        let id = crate::base::text::clip(&id, 80);
        Err(format!(
            "`{id}` is not a claim id; use up to {ID_BYTES} letters, digits, `_`, `-` and `.`, like `fine_steps`"
        ))
    }
}

impl fmt::Display for ClaimId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

named_enum! {
    /// Whether a claim is a hypothesis, or validates the means of testing one.
    #[derive(Default)]
    Kind { #[default] Scientific = "scientific", Instrument = "instrument", Diagnostic = "diagnostic", Control = "control" }
}

named_enum! {
    /// How a claim stands to its parent.
    Relation {
        Root = "root",
        Repairs = "repairs",
        Refines = "refines",
        Alternate = "alternate",
        Succeeds = "succeeds",
        InstrumentOf = "instrument_of",
        DiagnosticOf = "diagnostic_of",
        ControlFor = "control_for",
        PartOf = "part_of",
    }
}

impl Relation {
    /// Whether no other claim waits for the verdict on one that has this relation.
    pub fn may_be_measured(self) -> bool {
        matches!(self, Self::Root | Self::Refines | Self::Alternate | Self::Succeeds)
    }

    /// The kind of claim that has this relation. A successor has its parent's kind.
    pub fn kind(self, parent: Kind) -> Kind {
        match self {
            Self::Root | Self::Repairs | Self::Refines | Self::Alternate | Self::PartOf => Kind::Scientific,
            Self::Succeeds => parent,
            Self::InstrumentOf => Kind::Instrument,
            Self::DiagnosticOf => Kind::Diagnostic,
            Self::ControlFor => Kind::Control,
        }
    }
}

named_enum! {
    /// A claim is open, and then one of the others. Only a retraction that is granted opens it again.
    Status { Open = "open", Supported = "supported", Falsified = "falsified", Measured = "measured", Withdrawn = "withdrawn" }
}

named_enum! {
    /// Who vouches that the program measures what the statement says, weakest first.
    Grade { Unreviewed = "unreviewed", Reviewed = "reviewed", Approved = "approved", Pinned = "pinned" }
}

/// A place in the order in which claims and attempts would come one at a time, however they really came.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Order {
    /// The row of the latest action that had to come when it did.
    pub epoch: u64,
    /// The place in the plan, among what the plan did since.
    pub rank: usize,
}

/// What closed a claim.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Closure {
    /// The verdict of its latest attempt.
    Verdict,
    /// The verdicts of the parts that the plan gives it.
    Parts,
    /// The driver, with this reason.
    Withdrawal(String),
}

named_enum! {
    /// Who answers a retraction.
    #[derive(Default)]
    Approver { #[default] Operator = "operator", Reviewer = "reviewer" }
}

/// A driver's request to set a claim's attempts aside.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retraction {
    /// The driver's words.
    pub reason: String,
    pub resolution: Option<Resolution>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resolution {
    pub is_granted: bool,
    pub by: Approver,
    pub message: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub id: ClaimId,
    pub statement: String,
    pub kind: Kind,
    pub relation: Relation,
    pub parent: Option<ClaimId>,
    pub status: Status,
    pub grade: Option<Grade>,
    pub closure: Option<Closure>,
    /// The row of the action that proposed it; 0 for the root.
    pub proposed_at: u64,
    pub order: Order,
    /// Positions in the state's list of attempts.
    pub attempts: Vec<usize>,
    pub retractions: Vec<Retraction>,
}

impl Claim {
    pub fn is_pinned(&self) -> bool {
        self.grade == Some(Grade::Pinned)
    }
}
