//! Estimates and quantities, in words.

use super::rounding;
use crate::base::text::{number, round};
use crate::evidence::cases::{self, Case};
use crate::evidence::check::Check;
use crate::evidence::groups::has_values;
use crate::evidence::quantity::{FitScale, Quantity};
use crate::ledger::attempt::Attempt;
use crate::rules::finding::{Assurance, Decision, Estimate, Finding, Outlook};
use crate::view::rules::wording::percentage;

/// So many of an attempt's estimates get a line in a list.
const LISTED: usize = 200;

/// The numbers with which the estimates of `attempt` are compared.
pub fn bounds(attempt: &Attempt) -> Vec<f64> {
    let evidence = &attempt.evidence;
    let checked = evidence.expect.iter().filter_map(Check::threshold);
    checked.chain(evidence.rule.least_rate()).chain(evidence.rule.race().map(|race| race.margin)).collect()
}

/// "97.5% interval". The confidence is rounded down.
pub fn interval_name(confidence: f64) -> String {
    let missed = percentage(1.0 - confidence).trim_end_matches('%').parse().unwrap_or(0.0);
    format!("{}% interval", round(100.0 - missed, 12))
}

/// "97.5% interval of the threshold", for a legend.
pub fn interval_of(found: &Estimate) -> String {
    format!("{} of the {}", found.confidence.map_or("interval".to_owned(), interval_name), found.quantity)
}

fn with_interval(found: &Estimate, bounds: &[f64]) -> String {
    let [value, low, high] = rounding::to_the_interval(found.value, [found.low, found.high], bounds);
    match found.confidence {
        Some(confidence) => {
            format!("{} {value}, {} {low} to {high}", found.quantity, interval_name(confidence))
        }
        None if found.label == Assurance::Descriptive => format!("{} {value}", found.quantity),
        None => format!("{} {value}, interval {low} to {high}", found.quantity),
    }
}

/// "mean x 0.70, 95% interval 0.61 to 0.79 (approximate)". Only a guaranteed one goes without its label.
pub fn brief(found: &Estimate, bounds: &[f64]) -> String {
    let label = (found.label != Assurance::Guaranteed).then(|| format!(" ({})", found.label));
    with_interval(found, bounds) + &label.unwrap_or_default()
}

/// One estimate of several, with its group.
pub fn line(found: &Estimate, bounds: &[f64]) -> String {
    let group = (!found.group.is_empty()).then(|| format!("{}: ", cases::describe(&found.group)));
    group.unwrap_or_default() + &brief(found, bounds)
}

pub fn lines(estimates: &[Estimate], most: usize, bounds: &[f64]) -> Vec<String> {
    let rest = (estimates.len() > most)
        .then(|| format!("and {} more, which `status --json` lists", estimates.len() - most));
    estimates.iter().take(most).map(|found| line(found, bounds)).chain(rest).collect()
}

/// The estimates that a decided `attempt` has for `group`.
pub fn found_for<'a>(attempt: &'a Attempt, group: &'a Case) -> impl Iterator<Item = &'a Estimate> {
    attempt
        .finding
        .iter()
        .flat_map(|finding| &finding.estimates)
        .filter(|found| has_values(&found.group, group))
}

/// A line for each of those that `is_meant`.
pub fn of_group(attempt: &Attempt, group: &Case, is_meant: impl Fn(&&Estimate) -> bool) -> Vec<String> {
    let bounds = bounds(attempt);
    found_for(attempt, group).filter(is_meant).map(|found| line(found, &bounds)).collect()
}

/// Whether there is more to list than the one that stands in the verdict.
pub fn has_several(finding: &Finding) -> bool {
    finding.estimates.len() > usize::from(finding.estimate.is_some())
}

/// Those of an attempt that has several, and the quantities that have no value. One alone stands in its verdict.
pub fn of_attempt(attempt: &Attempt) -> Vec<String> {
    let Some(finding) = &attempt.finding else { return Vec::new() };
    let gaps = finding.gaps.iter().take(LISTED).map(|(group, name, gap)| {
        format!(
            "{name} has no value{}, since {}",
            cases::for_group(group),
            gap.explain(attempt.evidence.quantities.get(name)).0
        )
    });
    let listed = if has_several(finding) { &finding.estimates[..] } else { &[] };
    lines(listed, LISTED, &bounds(attempt)).into_iter().chain(gaps).collect()
}

/// The quantity with which the deciding check compares its own.
pub fn counterpart<'a>(attempt: &Attempt, finding: &'a Finding) -> Option<&'a Estimate> {
    let crux = finding.crux.as_ref().filter(|_| attempt.evidence.rule.is_across())?;
    let other = attempt.evidence.expect.get(crux.check.unwrap_or(0))?.other.as_ref()?;
    finding.estimates.iter().find(|found| found.quantity == *other && found.group == crux.group)
}

/// ", a convergence index of 2.2%", if the estimate is a limit. Its interval lies around the finest value.
pub fn convergence_index(attempt: &Attempt, found: &Estimate) -> Option<String> {
    let finest = found.low.midpoint(found.high);
    let is_a_limit = matches!(attempt.evidence.quantities.get(&found.quantity), Some(Quantity::Limit { .. }));
    let index = 100.0 * (found.high - finest) / finest.abs();
    (is_a_limit && index.is_finite() && index > 0.0)
        .then(|| format!(", a convergence index of {}%", number(round(index, 2))))
}

/// What could decide an attempt that is inconclusive.
pub fn outlook(attempt: &Attempt, finding: &Finding) -> Option<String> {
    let rule = &attempt.evidence.rule;
    let done = finding.crux.as_ref().map_or(finding.counts, |crux| crux.counts).total();
    let each = if rule.by().is_empty() { "in all" } else { "in that group" };
    Some(match finding.outlook.as_ref()? {
        Outlook::TooClose if attempt.evidence.only_measures() => {
            "no attempt has the trials for that `precision`".to_owned()
        }
        Outlook::Trials(trials) if rule.is_sequential() && attempt.pinned && attempt.lender.is_none() => {
            format!(
                "about {} more trials could decide it, as with `inquest fork --max-trials {trials}`",
                trials.saturating_sub(done)
            )
        }
        Outlook::Trials(trials) => format!("a new attempt of about {trials} trials {each} could decide it"),
        Outlook::Cases(cases) => {
            format!("about {cases} cases {each}, or a wider range of them, could decide it")
        }
        Outlook::Rounds(rounds) => {
            format!("about {rounds} rounds could decide it, as with `samples = {rounds}`")
        }
        Outlook::MoreRounds => "more rounds could decide it, as `samples` sets them".to_owned(),
        Outlook::NearerCases => {
            "cases nearer to the bound could decide it, with more rounds as `samples`".to_owned()
        }
        Outlook::StraighterCases => {
            "the points bend or scatter unevenly, so keep the cases to the range that you mean".to_owned()
        }
        Outlook::Case(name, value) => format!("a case with {name}={} could decide it", number(*value)),
        Outlook::TooClose => {
            "the estimate is too near the bound for more trials to be likely to decide it".to_owned()
        }
    })
}

/// "the slope of error on h, both as logarithms".
pub fn quantity(quantity: &Quantity) -> String {
    match quantity {
        Quantity::Slope { x, y, scale, .. } => match scale {
            FitScale::Linear => format!("the slope of {y} on {x}"),
            FitScale::Log => format!("the slope of log {y} on log {x}"),
            FitScale::LogX => format!("the slope of {y} on log {x}"),
            FitScale::LogY => format!("the slope of log {y} on {x}"),
        },
        Quantity::Fit { x, y, model, .. } => format!("the fit of {model} to {y} over {x}"),
        Quantity::Order { x, y } => format!("the order with which {y} converges as {x} shrinks"),
        Quantity::Limit { x, y } => format!("the limit of {y} as {x} shrinks"),
        Quantity::Ratio { y, of, to } => {
            format!("{y} at {}, over that at {}", cases::describe(of), cases::describe(to))
        }
        Quantity::Difference { y, of, to } => {
            format!("{y} at {}, less that at {}", cases::describe(of), cases::describe(to))
        }
        Quantity::Min { y } => format!("the smallest {y}"),
        Quantity::Max { y } => format!("the largest {y}"),
        Quantity::Spread { y } => format!("the largest {y} less the smallest"),
        Quantity::Trend { x, y } => {
            format!("1 if {y} strictly rises with {x}, -1 if it strictly falls, and else 0")
        }
        Quantity::Crossing { x, y, level } => format!("the {x} at which {y} crosses {}", number(*level)),
    }
}

/// What a verdict with no guarantee could have missed. `units` are what was drawn.
pub fn unseen(finding: &Finding, units: &str) -> Option<String> {
    let share = finding.unseen.filter(|_| finding.decision() != Decision::Inconclusive)?;
    Some(format!("; an event in under {} of {units} could have gone unseen", percentage(share)))
}
