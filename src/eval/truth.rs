//! What is true of a case, and how a campaign's answer compares with that.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::text::named_enum;
use crate::view::campaign::claim_status::ClaimStatus;
use crate::view::campaign::snapshot::{Phase, Snapshot};

named_enum! {
    /// The right verdict on a case. `open` is for a claim that no trials could decide.
    RightVerdict { Supported = "supported", Falsified = "falsified", Measured = "measured", Open = "open" }
}

named_enum! {
    /// How an answer compares with the truth.
    Correctness { Right = "right", Wrong = "wrong", Unresolved = "unresolved" }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Truth {
    pub verdict: RightVerdict,
    /// Under `measured`: the value that is sought, and how far from it a number may lie.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<Value>,
    #[serde(default)]
    pub tolerance: f64,
}

/// The one value that the root's rule has found, whatever its driver called it.
pub fn found(run: &Snapshot) -> Option<Value> {
    let root = run.claims.first().filter(|root| root.status != ClaimStatus::Open)?;
    let sought = root.answer.as_ref().filter(|case| case.len() == 1).and_then(|case| case.values().next());
    sought.map(|value| value.meaning()).or(root.estimate.as_ref().map(|estimate| estimate.value.into()))
}

impl Truth {
    pub fn of(verdict: RightVerdict) -> Self {
        Self { verdict, answer: None, tolerance: 0.0 }
    }

    fn is_met_by(&self, found: &Value) -> bool {
        match self.answer.as_ref().and_then(Value::as_f64).zip(found.as_f64()) {
            Some((answer, found)) => (answer - found).abs() <= self.tolerance,
            None => self.answer.as_ref() == Some(found),
        }
    }

    pub fn judge(&self, run: &Snapshot) -> Correctness {
        let right_if = |is_right| if is_right { Correctness::Right } else { Correctness::Wrong };
        match (&run.verdict, self.verdict) {
            // To stall or to run out of budget is not to find that a claim cannot be decided.
            (ClaimStatus::Open, RightVerdict::Open) if run.phase == Phase::Unresolved && run.trials() > 0 => {
                Correctness::Right
            }
            (ClaimStatus::Open, _) => Correctness::Unresolved,
            (_, RightVerdict::Measured) => {
                found(run).map_or(Correctness::Unresolved, |found| right_if(self.is_met_by(&found)))
            }
            (verdict, truth) => right_if(*verdict == ClaimStatus::named(truth.name().to_owned())),
        }
    }
}
