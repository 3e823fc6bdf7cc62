//! When an attempt must give up the trials that its verdict can do without, so that the others fit into the time left.

use std::time::Duration;

use crate::ledger::attempt::Attempt;
use crate::ledger::event::ShortOfTime;
use crate::ledger::plan;
use crate::ledger::state::State;

/// The needed trials are given this many times their estimate, and this long beside that.
const SAFETY: f64 = 1.25;
const SLACK_SECONDS: f64 = 1.0;
/// What starting and recording a trial may add to its own time.
const OVERHEAD_SECONDS: f64 = 0.02;

/// The row that is due if only `left` remains of the campaign's time. `has_driver` is whether a model or an agent
/// will want time afterwards.
pub fn shortage(state: &State, attempt: &Attempt, left: Duration, has_driver: bool) -> Option<ShortOfTime> {
    let needed = attempt.rule.needed_beside_optional()?;
    let effort = attempt.effort;
    let each = effort.milliseconds.checked_div(effort.ran)? as f64 / 1000.0 + OVERHEAD_SECONDS;
    let slots = state.slots(attempt).max(1);
    let seconds_for = |trials: u64| each * trials.div_ceil(slots) as f64;
    // If the needed trials cannot fit either, only a probe's violation can still bring a verdict.
    if left.as_secs_f64() < seconds_for(needed) / 2.0 && needed > 2 * slots + 1 {
        return None;
    }
    // The repeat runs alone, and so may one more optional trial before the next look.
    let own = seconds_for(needed) + 2.0 * each;
    let others = seconds_for(plan::trials_to_come(state, &attempt.claim));
    // A driver keeps as much time as this attempt has taken.
    let drivers = if has_driver { effort.span().as_secs_f64() } else { 0.0 };
    let reserve = SAFETY * (own + others) + drivers + SLACK_SECONDS;
    (left.as_secs_f64() <= reserve).then_some(ShortOfTime { reserve_ms: (reserve * 1000.0) as u64 })
}
