//! Checks against intervals, and the counts at which a costly interval is looked at.

use super::finding::{Decision, Estimate, Outlook};
use crate::evidence::check::Check;

/// A costly interval is looked at so many times while the trials double.
const LOOKS: u64 = 64;
/// Decimal ends that are `2 * precision` apart may be a little further apart as floats.
const ROUNDING: f64 = 1.0 + 1e-9;

/// Whether all of an interval meets `check`, none of it does, or only a part.
pub fn standing(check: &Check, [low, high]: [f64; 2]) -> Decision {
    let threshold = check.threshold().unwrap_or(0.0);
    let inside = (low < threshold && threshold < high).then_some(threshold);
    let met = [low, high].into_iter().chain(inside).map(|value| check.is_met_by(value));
    match met.fold((false, false), |(any, not_all), is_met| (any || is_met, not_all || !is_met)) {
        (true, false) => Decision::Supported,
        (false, true) => Decision::Falsified,
        _ => Decision::Inconclusive,
    }
}

/// One check falsifies, and support needs them all. No check at all decides nothing.
pub fn together(standings: impl Iterator<Item = Decision>) -> Decision {
    let weight = |decision: &Decision| match decision {
        Decision::Falsified => 2,
        Decision::Inconclusive => 1,
        Decision::Supported | Decision::Measured => 0,
    };
    standings.max_by_key(weight).unwrap_or(Decision::Inconclusive)
}

pub fn judge(expect: &[Check], interval: [f64; 2]) -> Decision {
    together(expect.iter().map(|check| standing(check, interval)))
}

pub fn half_width([low, high]: [f64; 2]) -> f64 {
    high / 2.0 - low / 2.0
}

pub fn is_precise(interval: [f64; 2], precision: f64) -> bool {
    half_width(interval) <= precision * ROUNDING
}

pub fn measured_if(is_precise: bool) -> Decision {
    if is_precise { Decision::Measured } else { Decision::Inconclusive }
}

/// About how many trials would bring `found`, which rests on `done`, to `precision` or else off its bounds.
pub fn outlook(found: &Estimate, done: u64, precision: Option<f64>, expect: &[Check]) -> Outlook {
    let wanted = precision.unwrap_or_else(|| found.distance_to(expect.iter().filter_map(Check::threshold)));
    Outlook::of_trials(done, |times| half_width([found.low, found.high]) / times.sqrt() < 0.95 * wanted)
}

pub fn is_a_look(count: u64) -> bool {
    count.is_multiple_of(((1 << count.max(1).ilog2()) / LOOKS).max(1))
}
