//! What can be known about an evidence contract before any trial runs.

use super::interface::Reach;
use super::registry::AnyRule;
use super::sweep;
use crate::base::document::{Flaw, flaw};
use crate::base::text::number;
use crate::evidence::contract::Evidence;
use crate::evidence::rule::RuleSpec;

/// The error budget of the `k`-th statistical attempt, from 1. Over all `k` these sum to `alpha`.
/// The first `equal` attempts share evenly what they would have had together.
pub fn level(alpha: f64, k: u64, equal: u64) -> f64 {
    if k <= equal { alpha / (equal as f64 + 1.0) } else { alpha / (k as f64 * (k as f64 + 1.0)) }
}

/// The sum of the first `k` levels.
pub fn spent(alpha: f64, k: u64, equal: u64) -> f64 {
    if k < equal { k as f64 * level(alpha, k, equal) } else { alpha * (1.0 - 1.0 / (k as f64 + 1.0)) }
}

pub fn spends_alpha(evidence: &Evidence) -> bool {
    AnyRule::new(&evidence.rule).get().spends_alpha()
}

pub fn validate(evidence: &Evidence) -> Result<(), Flaw> {
    flaws(evidence).into_iter().next().map_or(Ok(()), Err)
}

pub fn flaws(evidence: &Evidence) -> Vec<Flaw> {
    evidence.flaws(|| {
        if evidence.rule.race().is_some() {
            flaw!("rule", "only Inquest writes the rule `race`", "use [improve] in a launch contract");
        }
        if !evidence.rule.is_across() {
            sweep::refuse_its_keys(evidence)?;
        }
        let has_a_size = !matches!(evidence.rule, RuleSpec::Mean { trials: None, max_trials: None, .. });
        if has_a_size && evidence.rule.draws() == Some(0) {
            flaw!("rule", "the rule allows no trial", "raise its number of trials");
        }
        if evidence.rule.draws().is_some() && evidence.cases.names().iter().any(|name| *name == "seed") {
            flaw!(
                "cases",
                "under this rule the controller draws the seeds",
                "remove `seed` from `cases`, and keep `{{seed}}` in the command"
            );
        }
        AnyRule::new(&evidence.rule).get().validate(evidence)
    })
}

/// The trials that support would need at `level`, if the contract plans too few for that.
pub fn shortfall(evidence: &Evidence, level: f64) -> Option<u64> {
    AnyRule::new(&evidence.rule)
        .get()
        .fewest_to_support(evidence, level)
        .filter(|fewest| evidence.rule.draws() < Some(*fewest))
}

/// What its trials can tell apart at `level`.
pub fn reach(evidence: &Evidence, level: f64) -> Vec<Reach> {
    AnyRule::new(&evidence.rule).get().reach(evidence, evidence.rule.draws().unwrap_or(0), level)
}

/// Refuses a rule whose trials could not decide anything at `level`, however they came out.
pub fn can_decide(evidence: &Evidence, level: f64) -> Result<(), Flaw> {
    let rule = AnyRule::new(&evidence.rule);
    let decides = |trials: u64| rule.get().can_decide(evidence, trials, level);
    let Some(trials) = evidence.rule.draws().filter(|trials| !decides(*trials)) else { return Ok(()) };
    let remedy = match (1..=20).map(|doubling| 1 << doubling).find(|more| decides(*more)) {
        Some(enough) => format!("plan {enough} or, for real data, many more"),
        None => "this bound cannot be decided; choose another".to_owned(),
    };
    let level = number(level);
    flaw!("rule", "{trials} trials are too few to decide anything at the level {level}", "{remedy}")
}
