//! When an attempt must hold back the trials that its verdict can do without, so that the others fit into the time left.

use std::time::Duration;

use crate::contract::Contract;
use crate::ledger::attempt::Attempt;
use crate::ledger::event::Paced;
use crate::ledger::plan;
use crate::ledger::state::State;
use crate::rules::steering::schedule;

/// The needed trials are given this many times their estimate, and this long beside that.
const SAFETY: f64 = 1.25;
const SLACK_SECONDS: f64 = 1.0;
/// Optional trials are taken up again once there is time for this many, so that the answer does not flip at each one.
const WORTH_RESUMING: f64 = 4.0;

/// The row that is due if `left` remains of the campaign's time.
pub fn change(state: &State, contract: &Contract, attempt: &Attempt, left: Duration) -> Option<Paced> {
    let needed = attempt.rule.needed_beside_optional().filter(|_| attempt.effort.ran > 0)?;
    let effort = attempt.effort;
    let own_time = effort.milliseconds as f64 / effort.ran as f64 / 1000.0;
    // What it takes to start a trial, such as a wait in a cluster's queue, shows only in the time between results.
    let each = own_time.max(effort.seconds_between_results().unwrap_or(0.0));
    let offered = state.hosts.iter().map(|host| host.slots).reduce(u64::saturating_add);
    let slots = contract.execution.jobs().min(offered.unwrap_or(u64::MAX)).clamp(1, schedule::SLOTS);
    let seconds_for = |trials: u64| each * trials.div_ceil(slots) as f64;
    // The repeat runs alone, and so may one more optional trial before the next look.
    let own = seconds_for(needed) + 2.0 * each;
    let others = seconds_for(plan::trials_to_come(state, &attempt.claim));
    // A driver keeps as much time as this attempt has taken.
    let has_driver = contract.has_free_driver() || state.dialogue.has_guest;
    let drivers = if has_driver { effort.span().as_secs_f64() } else { 0.0 };
    let reserve = SAFETY * (own + others) + drivers + SLACK_SECONDS;
    let left = left.as_secs_f64();
    let was_short = attempt.rule.is_short_of_time;
    // If the needed trials cannot fit either, only a probe's violation can still bring a verdict.
    let is_hopeless = left < seconds_for(needed) / 2.0 && needed > 2 * slots + 1;
    let is_short = !is_hopeless && left <= reserve + if was_short { WORTH_RESUMING * each } else { 0.0 };
    (is_short != was_short).then_some(Paced { is_short, reserve_ms: (reserve * 1000.0) as u64 })
}
