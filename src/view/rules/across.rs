//! The words of the rule `across`.

use super::methods::{CELIK, MARQUARDT, MILLER, Method, STUDENT};
use super::wording::{Wording, eligible_cases};
use crate::base::text::{count, number, round};
use crate::evidence::check;
use crate::evidence::contract::Evidence;
use crate::evidence::quantity::Quantity;
use crate::evidence::rule::RuleSpec;
use crate::ledger::attempt::Attempt;
use crate::rules::finding::{Decision, Finding, Ground};
use crate::rules::gap::Gap;
use crate::rules::tally::Counts;
use crate::rules::{across_checks, quantities, replication};

pub struct AcrossWords;

fn of_quantity(evidence: &Evidence, name: &str, quantity: &Quantity, is_pinned: bool) -> String {
    match quantity {
        Quantity::Slope { .. } => {
            let counts = across_checks::point_counts(evidence, quantity);
            let most = counts.iter().map(|counts| *counts.end()).min().unwrap_or(0);
            if most < 3 || evidence.enumerated() != evidence.planned() {
                return format!("{name}, unless its interval holds the bound");
            }
            let fewest = counts.iter().map(|counts| *counts.start()).min().unwrap_or(0).max(3);
            let confidence = quantities::confidence(quantity, is_pinned, counts.len());
            let errors = |points| number(round(quantities::reach_of_slope(points, confidence), 3));
            let percent = number(100.0 * confidence);
            let mut line = format!(
                "{name}, from {fewest} points, if it is over {} standard errors from the bound ({percent}%)",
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
        Quantity::Fit { .. } => {
            format!("each parameter of {name}, with an interval from how the points scatter")
        }
        Quantity::Limit { .. } => {
            format!("{name}, unless its convergence band holds the bound")
        }
        Quantity::Crossing { .. } => {
            format!("{name}, unless the bound lies between the two cases around it")
        }
        _ => format!("{name}, for these cases alone"),
    }
}

fn no_quantity(attempt: &Attempt, name: &str, gap: &Gap) -> String {
    if let (Gap::AnalysisFailed, Some(reason)) = (gap, &attempt.tally().failed_analysis) {
        return format!("the analysis failed: {reason}");
    }
    let (cause, remedy) = gap.explain(attempt.evidence.quantities.get(name));
    format!("{name} has no value, since {cause}; {remedy}")
}

impl Wording for AcrossWords {
    fn summary(&self, _: &RuleSpec) -> String {
        "across: every case runs, and each quantity's whole interval must meet its checks".to_owned()
    }

    fn reach(&self, evidence: &Evidence, _: Option<f64>, is_pinned: bool) -> Vec<String> {
        let is_checked = |name: &String| {
            evidence.only_measures()
                || evidence
                    .expect
                    .iter()
                    .flat_map(|check| check.names())
                    .any(|own| own.split('.').next() == Some(name))
        };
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

    fn cost_of_noise(&self, evidence: &Evidence) -> Option<String> {
        let trials = replication::noisy_trials(evidence);
        let rounds = trials / evidence.planned().max(1);
        let compares_two = evidence.quantities.values().any(|quantity| quantity.picks().is_some());
        let paired = if compares_two { ", and `arms` under `rate` stop as soon as they decide" } else { "" };
        let is_read = !evidence.criteria().names().is_empty() || evidence.analysis.is_some();
        (is_read && rounds > 1 && evidence.ranges.is_empty()).then(|| {
            format!("if a repeat shows noise, it takes {trials} trials in {rounds} rounds and a share of alpha; `samples` sets the rounds{paired}")
        })
    }

    fn method(&self, attempt: &Attempt) -> Method {
        let evidence = &attempt.evidence;
        let has = |is_meant: fn(&Quantity) -> bool| evidence.quantities.values().any(is_meant);
        let is_noisy = attempt.tally().noise.is_noisy();
        let has_a_regression = has(|own| matches!(own, Quantity::Slope { .. } | Quantity::Fit { .. }));
        Method::of("Every case ran, and the quantities were computed from them all", &[])
.and_if(has(|own| matches!(own, Quantity::Slope { .. })), "A slope is that of ordinary least squares", &[])
.and_if(has(|own| matches!(own, Quantity::Fit { .. })), "A model was fitted by nonlinear least squares, from several starting points", &[MARQUARDT])
.and_if(has_a_regression && !is_noisy, "The intervals are Student's, from the residuals", &[STUDENT])
.and_if(has(|own| matches!(own, Quantity::Order { .. } | Quantity::Limit { .. })), "An order or a limit comes from Richardson's extrapolation of the three smallest steps, and a limit's band is the grid convergence index", &[CELIK])
.and_if(is_noisy, "Since the program is noisy, the cases ran in several rounds, and the intervals come from a jackknife over those", &[MILLER])
.and_if(evidence.analysis.is_some(), "The analysis is a program of the study's own", &[])
.and_if(!evidence.expect.is_empty(), "A check counted as met only if the whole interval met it", &[])
    }

    fn ground(&self, attempt: &Attempt, finding: &Finding, counts: Counts) -> Option<String> {
        let expect = &attempt.evidence.expect;
        let crux = finding.crux.as_deref();
        let size = attempt.evidence.cases.count().max(1);
        let cases = match attempt.tally().cases.total() / size {
            rounds @ 2.. if attempt.tally().noise.is_noisy() => {
                format!("{} in {rounds} rounds", count(counts.eligible().div_ceil(rounds), "case"))
            }
            _ => eligible_cases(counts),
        };
        match finding.ground {
            Ground::Across => Some(match (finding.shown, crux.and_then(|crux| expect.get(crux.check?))) {
                (Decision::Falsified, Some(check)) => format!("across {cases}, {check} is violated"),
                (_, Some(check)) => format!("across {cases}, the interval overlaps the bound of {check}"),
                (Decision::Measured, None) => format!("across {cases}"),
                (_, None) => format!("across {cases}, {}", check::describe(expect)),
            }),
            Ground::RepeatDiffers(_) => Some("the repeat of a valid case was invalid".to_owned()),
            Ground::NoQuantity => crux?.gap.as_ref().map(|(name, gap)| no_quantity(attempt, name, gap)),
            _ => None,
        }
    }

    fn follow_ups(&self, evidence: &Evidence) -> Option<&'static str> {
        Some(if evidence.analysis.is_some() { "the repeat and the analysis" } else { "the repeat" })
    }
}
