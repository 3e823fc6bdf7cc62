//! What could decide a claim under `across` whose interval overlaps its bound.

use super::finding::{self, Outlook};
use super::quantities::{self, Computed, Convergence, Point};
use crate::base::limits::POINTS;
use crate::base::text::round;
use crate::evidence::quantity::Quantity;

/// The cases that could take the interval of `quantity` off `threshold`.
pub fn of_cases(quantity: &Quantity, points: &[Point], found: Computed, threshold: f64) -> Option<Outlook> {
    let distance = (found.value - threshold).abs();
    let x = quantity.x()?.to_owned();
    match quantity {
        Quantity::Slope { scale, .. } => {
            let line = quantities::fit(points, scale.logs());
            let confidence = found.confidence?;
            let reach = quantities::reach_of_slope(line.points, confidence) * line.standard_error;
            if reach < distance {
                return Some(Outlook::StraighterCases);
            }
            let decides = |times: f64| {
                let count = (line.points as f64 * times).round() as usize;
                quantities::reach_of_slope(count, confidence) * line.standard_error / times.sqrt() < distance
            };
            Some(
                finding::needed(line.points as u64, POINTS, decides)
                    .map_or(Outlook::TooClose, Outlook::Cases),
            )
        }
        Quantity::Limit { .. } if distance == 0.0 => Some(Outlook::TooClose),
        Quantity::Limit { .. } => {
            let converging = Convergence::of(points).ok()?;
            let reach = converging.band() + (converging.limit - converging.finest[1]).abs();
            let shrink = libm::pow(distance / reach, 1.0 / converging.order).min(0.5);
            Some(Outlook::Case(x, round(converging.finest[0] * shrink * 0.9, 2)))
        }
        Quantity::Crossing { .. } => Some(Outlook::Case(x, threshold)),
        _ => None,
    }
}

/// The same for a noisy program that has run `rounds`, and may run `most`.
pub fn of_rounds(found: Computed, threshold: f64, rounds: u64, most: u64) -> Outlook {
    let reach = (found.ends()[usize::from(threshold > found.value)] - found.value).abs();
    let decides = |times: f64| reach / times.sqrt() < (found.value - threshold).abs();
    finding::needed(rounds, most, decides).map_or(Outlook::TooClose, Outlook::Rounds)
}
