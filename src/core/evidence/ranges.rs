//! Parameters that the controller samples.

use std::collections::BTreeMap;
use std::fmt;

use super::cases::Case;
use super::distribution::Distribution;
use crate::base::digest::Digest;
use crate::base::document::{Flaw, flaw};
use crate::base::limits::{CORNER_BITS, RANGES};

pub type Ranges = BTreeMap<String, Distribution>;

pub fn validate(ranges: &Ranges) -> Result<(), Flaw> {
    if ranges.len() > RANGES {
        flaw!(
            "ranges",
            "there are more than {RANGES} ranges",
            "draw the rest from `{{seed}}` in the program"
        );
    }
    ranges.iter().try_for_each(|(name, range)| range.validate(name))
}

pub fn have_ends(ranges: &Ranges) -> bool {
    ranges.values().all(Distribution::has_ends)
}

/// Each range at its one of `places`, which are in the order of the names.
pub fn at(ranges: &Ranges, places: &[f64]) -> Case {
    ranges.iter().zip(places).map(|((name, range), place)| (name.clone(), range.value_at(*place))).collect()
}

/// Each range at one of its ends. `is_high` is asked with the range's position.
pub fn ends(ranges: &Ranges, is_high: impl Fn(usize) -> bool) -> Case {
    let end = |axis: usize, range: &Distribution| {
        range.value_at(if is_high(axis) { range.places().max } else { range.places().min })
    };
    ranges.iter().enumerate().map(|(axis, (name, range))| (name.clone(), end(axis, range))).collect()
}

/// How many corners run.
pub fn corners(ranges: &Ranges) -> u64 {
    if have_ends(ranges) { 1 << ranges.len().min(CORNER_BITS) } else { 0 }
}

/// The corner with this `number`. The first has every range low, and each odd one is opposite the one before it.
///
/// Each range is high where an odd number of its own bits are set in a code. With up to [`CORNER_BITS`] ranges each has
/// one bit, which gives every corner. Further ones have an odd number of bits, so no three ranges cancel, and any three
/// meet in all eight ways.
pub fn corner(ranges: &Ranges, number: u64) -> Case {
    let code = if number.is_multiple_of(2) { number / 2 } else { corners(ranges) - 1 - number / 2 };
    let with_bits = |bits: u32| (0..1u64 << CORNER_BITS).filter(move |mask| mask.count_ones() == bits);
    let masks: Vec<u64> = with_bits(1).chain(with_bits(5)).chain(with_bits(3)).take(ranges.len()).collect();
    ends(ranges, |axis| masks.get(axis).is_some_and(|mask| (code & mask).count_ones() % 2 == 1))
}

pub fn sample(ranges: &Ranges, entropy: Digest, position: u64) -> Case {
    let share = |name: &str| entropy.draw_share(&format!("range {name}"), position);
    ranges.iter().map(|(name, range)| (name.clone(), range.sample(share(name)))).collect()
}

/// "n in integers [1, 100], x in [0.0, 1.0]".
pub fn describe(ranges: &BTreeMap<String, impl fmt::Display>) -> String {
    ranges.iter().map(|(name, range)| format!("{name} in {range}")).collect::<Vec<_>>().join(" and ")
}
