//! How a later evidence contract differs from an earlier one that binds it.

use std::collections::HashSet;

use super::refusal::Fixed;
use crate::base::digest::Digest;
use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::evidence::distribution::Distribution;
use crate::evidence::quantity::Quantity;

/// All but the range in which a threshold is sought, which may be widened.
fn drawn_ranges(evidence: &Evidence) -> Vec<(&String, &Distribution)> {
    evidence.ranges.iter().filter(|(name, _)| evidence.rule.sought() != Some(name)).collect()
}

/// What `new` changes of the things that a valid trial under `old` has fixed.
pub fn changes(old: &Evidence, new: &Evidence) -> Vec<Fixed> {
    let differ = |old: &[Check], new: &[Check]| {
        old.iter().any(|check| !new.contains(check)) || new.iter().any(|check| !old.contains(check))
    };
    let Evidence {
        command: _,
        judge: _,
        files: _,
        setup: _,
        stages: _,
        inputs: _,
        checkpoints: _,
        templates: _,
        env: _,
        stdin: _,
        capability: _,
        commits: _,
        cases,
        points,
        ranges,
        samples: _,
        probes: _,
        given,
        expect,
        control: _,
        baseline: _,
        patterns: _,
        reduce,
        ignore_lines,
        on_failure: _,
        derived,
        output: _,
        keep: _,
        rule,
        arms,
        quantities,
        analysis,
        calibration,
        measure: _,
        trials_of: _,
    } = old;
    let searches_less = new.samples() < old.samples() || new.probes() < old.probes();
    let is_narrowed =
        ranges.iter().any(|(name, range)| new.ranges.get(name).is_none_or(|now| !now.contains(range)));
    let draws = rule.draws().is_some();
    let mut changes = Vec::new();
    changes.extend(differ(given, &new.given).then_some(Fixed::Given));
    changes.extend(differ(expect, &new.expect).then_some(Fixed::Expect));
    let keys = [
        ("quantities", *quantities != new.quantities),
        ("analysis", *analysis != new.analysis),
        ("derived", *derived != new.derived),
        ("reduce", *reduce != new.reduce),
        ("ignore_lines", *ignore_lines != new.ignore_lines),
        ("arms", *arms != new.arms),
        ("calibration", *calibration != new.calibration),
    ];
    changes.extend(keys.into_iter().filter(|(_, differs)| *differs).map(|(key, _)| Fixed::Key(key)));
    if !rule.same_test(&new.rule) {
        changes.push(Fixed::Rule);
    } else if draws && (*cases != new.cases || drawn_ranges(old) != drawn_ranges(new)) {
        changes.push(Fixed::Population);
    } else if is_narrowed || !draws && searches_less {
        changes.push(Fixed::Search);
    } else {
        let kept: HashSet<Digest> = new.points.iter().map(Digest::of_json).collect();
        let mut dropped = new.cases.missing_from(cases).chain(points.iter().cloned());
        changes.extend(dropped.find(|case| !kept.contains(&Digest::of_json(case))).map(Fixed::Case));
    }
    changes
}

/// Whether two would read one output in the same way, and hold it to the same checks.
pub fn check_alike(old: &Evidence, new: &Evidence) -> bool {
    measure_alike(old, new)
        && old.rule.same_test(&new.rule)
        && (&old.expect, &old.given, &old.calibration) == (&new.expect, &new.given, &new.calibration)
}

/// A repair has a driver's confidence, and otherwise the operator's quantities.
fn quantities(evidence: &Evidence) -> impl Iterator<Item = (&String, Quantity)> {
    evidence.quantities.iter().map(|(name, quantity)| (name, quantity.without_confidence()))
}

/// Whether two run the same method, and read its results in the same way.
pub fn measure_alike(old: &Evidence, new: &Evidence) -> bool {
    let Evidence {
        command: _,
        judge: _,
        files: _,
        setup: _,
        stages: _,
        inputs: _,
        checkpoints,
        templates: _,
        env: _,
        stdin: _,
        capability: _,
        commits: _,
        cases: _,
        points: _,
        ranges: _,
        samples: _,
        probes: _,
        given: _,
        expect: _,
        control: _,
        baseline: _,
        patterns,
        reduce,
        ignore_lines,
        on_failure: _,
        derived,
        output,
        keep: _,
        rule: _,
        arms: _,
        quantities: _,
        analysis,
        calibration: _,
        measure: _,
        trials_of: _,
    } = old;
    old.method() == new.method()
        && *checkpoints == new.checkpoints
        && *output == new.output
        && *patterns == new.patterns
        && *reduce == new.reduce
        && *ignore_lines == new.ignore_lines
        && *derived == new.derived
        && *analysis == new.analysis
        && quantities(old).eq(quantities(new))
}
