//! How a later evidence contract differs from an earlier one that binds it.

use super::refusal::Fixed;
use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::evidence::quantity::Quantity;

/// What `new` changes of the things that a valid trial under `old` has fixed.
pub fn changes(old: &Evidence, new: &Evidence) -> Vec<Fixed> {
    let differ = |old: &[Check], new: &[Check]| {
        old.iter().any(|check| !new.contains(check)) || new.iter().any(|check| !old.contains(check))
    };
    let samples = |evidence: &Evidence| evidence.planned() - evidence.enumerated();
    let is_narrowed =
        old.ranges.iter().any(|(name, range)| new.ranges.get(name).is_none_or(|now| !now.contains(*range)));
    let draws = old.rule.draws().is_some();
    let mut changes = Vec::new();
    changes.extend(differ(&old.given, &new.given).then_some(Fixed::Given));
    changes.extend(differ(&old.expect, &new.expect).then_some(Fixed::Expect));
    let keys = [
        ("quantities", old.quantities != new.quantities),
        ("analysis", old.analysis != new.analysis),
        ("arms", old.arms != new.arms),
        ("calibration", old.calibration != new.calibration),
    ];
    changes.extend(keys.into_iter().filter(|(_, differs)| *differs).map(|(key, _)| Fixed::Key(key)));
    if !old.rule.same_test(&new.rule) {
        changes.push(Fixed::Rule);
    } else if draws && (old.cases != new.cases || old.ranges != new.ranges) {
        changes.push(Fixed::Population);
    } else if is_narrowed || !draws && samples(new) < samples(old) {
        changes.push(Fixed::Search);
    } else {
        changes.extend(new.cases.missing_from(&old.cases).next().map(Fixed::Case));
    }
    changes
}

/// A repair has a driver's confidence, and otherwise the operator's quantities.
fn quantities(evidence: &Evidence) -> impl Iterator<Item = (&String, Quantity)> {
    evidence.quantities.iter().map(|(name, quantity)| (name, quantity.without_confidence()))
}

/// Whether two run the same method, and read its results in the same way.
pub fn measure_alike(old: &Evidence, new: &Evidence) -> bool {
    old.method() == new.method()
        && old.output == new.output
        && old.patterns == new.patterns
        && old.analysis == new.analysis
        && quantities(old).eq(quantities(new))
}
