//! A verdict as it is stored: a decision, a code and numbers. Its sentence is there for people alone.

use serde::{Deserialize, Serialize};

use crate::ledger::claim::ClaimId;
use crate::ledger::event::{Decided, Grounds};
use crate::rules::finding::{Decision, Objection};
use crate::rules::tally::Counts;

#[derive(Serialize, Deserialize)]
pub struct StoredVerdict {
    claim: ClaimId,
    attempt: u32,
    decision: Decision,
    code: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    objection: Option<Objection>,
    numbers: Numbers,
    reason: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Numbers {
    passes: u64,
    violations: u64,
    ineligible: u64,
    invalid: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    estimate: Option<Interval>,
}

#[derive(Serialize, Deserialize)]
struct Interval {
    value: f64,
    low: f64,
    high: f64,
}

impl From<Decided> for StoredVerdict {
    fn from(Decided { claim, attempt, decision, grounds, reason }: Decided) -> Self {
        let bare = Self {
            claim,
            attempt,
            decision,
            code: String::new(),
            objection: None,
            numbers: Numbers::default(),
            reason,
        };
        let Some(Grounds { code, objection, counts, estimate }) = grounds else { return bare };
        let Counts { passes, violations, ineligible, invalid } = counts;
        let estimate = estimate.map(|[value, low, high]| Interval { value, low, high });
        Self {
            code,
            objection,
            numbers: Numbers { passes, violations, ineligible, invalid, estimate },
            ..bare
        }
    }
}

impl From<StoredVerdict> for Decided {
    fn from(
        StoredVerdict { claim, attempt, decision, code, objection, numbers, reason }: StoredVerdict,
    ) -> Self {
        let Numbers { passes, violations, ineligible, invalid, estimate } = numbers;
        let counts = Counts { passes, violations, ineligible, invalid };
        let estimate = estimate.map(|found| [found.value, found.low, found.high]);
        Self {
            claim,
            attempt,
            decision,
            grounds: Some(Grounds { code, objection, counts, estimate }),
            reason,
        }
    }
}
