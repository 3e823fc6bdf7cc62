//! What an attempt could decide, in words, before any of its trials runs.

use crate::base::text::{count, number, round};
use crate::evidence::contract::Evidence;
use crate::evidence::quantity::Quantity;
use crate::evidence::rule::RuleSpec;
use crate::rules::interface::Reach;
use crate::rules::{planning, quantities, sweep};

fn beyond(threshold: f64, below: Option<f64>, above: Option<f64>) -> String {
    // Two digits of the distance from the threshold say enough.
    let shown = |value: f64| number(threshold + round(value - threshold, 2));
    match (below.map(shown), above.map(shown)) {
        (Some(below), Some(above)) => {
            format!("told from {threshold} if it is {below} or less or {above} or more")
        }
        (Some(below), None) => {
            format!("told from {threshold} only if it is {below} or less, and never shown to be above")
        }
        (None, Some(above)) => {
            format!("told from {threshold} only if it is {above} or more, and never shown to be below")
        }
        (None, None) => format!("never told from {threshold}"),
    }
}

fn of_quantity(evidence: &Evidence, name: &str, quantity: &Quantity, is_pinned: bool) -> String {
    match quantity {
        Quantity::Slope { .. } => {
            let counts = sweep::point_counts(evidence, quantity);
            let most = counts.iter().map(|counts| *counts.end()).min().unwrap_or(0);
            if most < 3 || evidence.enumerated() != evidence.planned() {
                return format!("{name}, unless its interval holds the bound (approximate)");
            }
            let fewest = counts.iter().map(|counts| *counts.start()).min().unwrap_or(0).max(3);
            let confidence = sweep::confidence(quantity, is_pinned, counts.len());
            let errors = |points| number(round(quantities::reach_of_slope(points, confidence), 3));
            let percent = number(100.0 * confidence);
            let mut line = format!(
                "{name}, from {fewest} points, if it is over {} standard errors from the bound ({percent}%, approximate)",
                errors(fewest)
            );
            if fewest < most {
                line += &format!(
                    "; copies count once, and repeats that differ give up to {most} points and {}",
                    errors(most)
                );
            }
            line
        }
        Quantity::Limit { .. } => {
            format!("{name}, unless its convergence band holds the bound (approximate)")
        }
        Quantity::Crossing { .. } => {
            format!("{name}, unless the bound lies between the two cases around it (approximate)")
        }
        _ => format!("{name}, for these cases alone, with no allowance for noise (descriptive)"),
    }
}

/// A line for each thing that it can decide. `level` is its share of `alpha`, if it spends one.
pub fn lines(evidence: &Evidence, level: Option<f64>, is_pinned: bool) -> Vec<String> {
    let each = if evidence.rule.by().is_empty() { "" } else { " a group" };
    let trials = count(evidence.rule.draws().unwrap_or(0), "trial");
    let describe = |reach: Reach| match (reach, &evidence.rule) {
        (Reach::Beyond { threshold, below, above }, RuleSpec::Rate { .. }) => {
            format!("with {trials}{each}, the share that pass is {}", beyond(threshold, below, above))
        }
        (Reach::Beyond { threshold, below, above }, _) => {
            format!("with {trials}{each} and no noise, the mean is {}", beyond(threshold, below, above))
        }
        (Reach::Deviations(distance), _) => format!(
            "with {trials}{each}, a mean that is {} standard deviations from the bound (approximate)",
            number(round(distance, 2))
        ),
    };
    match &evidence.rule {
        RuleSpec::Race(_) => Vec::new(),
        RuleSpec::All {} => vec!["whether these trials all pass; it says nothing of others".to_owned()],
        RuleSpec::Count { .. } => {
            vec!["whether enough of these seeds pass; it has no error rate (descriptive)".to_owned()]
        }
        RuleSpec::Rate { .. } | RuleSpec::Mean { .. } => {
            level.into_iter().flat_map(|level| planning::reach(evidence, level)).map(describe).collect()
        }
        RuleSpec::Across { .. } => {
            let is_checked =
                |name: &String| evidence.expect.iter().flat_map(|check| check.names()).any(|own| own == name);
            let checked = evidence.quantities.iter().filter(|(name, _)| is_checked(name));
            let analysed = evidence.analysis_metrics().into_iter();
            let analysed = analysed.map(|name| {
                format!("{name}, by the analysis; it has an interval only with {name}_low and {name}_high")
            });
            checked
                .map(|(name, quantity)| of_quantity(evidence, name, quantity, is_pinned))
                .chain(analysed)
                .collect()
        }
    }
}
