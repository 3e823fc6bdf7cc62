//! The words of the rule `all`.

use super::wording::{Wording, beside, eligible_cases};
use crate::base::text::{count, measurement, round};
use crate::evidence::contract::Evidence;
use crate::evidence::rule::RuleSpec;
use crate::evidence::trial::Outcome;
use crate::evidence::{cases, check, metrics, ranges};
use crate::ledger::attempt::Attempt;
use crate::rules::finding::{Finding, Ground, Searched};
use crate::rules::nearest_miss::NearestMiss;
use crate::rules::stats;
use crate::rules::tally::Counts;

pub struct AllWords;

/// What surviving a search does and does not show.
fn scope(attempt: &Attempt, drawn_passes: u64) -> String {
    let evidence = &attempt.evidence;
    if evidence.ranges.is_empty() {
        return if attempt.uses("seed") { " (descriptive: one seed a case)" } else { "" }.to_owned();
    }
    let draws = count(evidence.planned() - evidence.enumerated(), "draw");
    let corners = ranges::corners(&evidence.ranges);
    let has_all = attempt.rule.is_earlier || corners.ilog2() as usize == evidence.ranges.len();
    let corners = if has_all { "the corners".to_owned() } else { count(corners, "corner") };
    let searched = format!("; scope: {corners} and {draws} from {}", ranges::describe(&evidence.ranges));
    if drawn_passes == 0 {
        return format!("{searched}, which bounds nothing inside");
    }
    let share = round(100.0 * stats::exact_interval(0, drawn_passes, 0.05)[1], 3);
    format!("{searched}; with 95% confidence, under {share}% of its eligible part violates")
}

/// "; 200 probes ran".
fn steered(attempt: &Attempt, searched: &Searched) -> String {
    let allowed = attempt.evidence.probes();
    let was_cut = attempt.rule.is_short_of_time && searched.probes < allowed;
    let probes = match searched.probes {
        ran if was_cut => Some(format!("{ran} of {}", count(allowed, "probe"))),
        0 => None,
        ran => Some(count(ran, "probe")),
    };
    let known = (searched.known > 0).then(|| count(searched.known, "earlier violation"));
    let kinds: Vec<String> = known.into_iter().chain(probes).collect();
    let why = if was_cut { ", with no time for more" } else { "" };
    if kinds.is_empty() { String::new() } else { format!("; {} ran{why}", kinds.join(" and ")) }
}

/// "; nearest miss: load = 0.92 against load < 1, at x=0.3".
fn nearest_miss(attempt: &Attempt, miss: &NearestMiss) -> Option<String> {
    let check = attempt.evidence.expect.get(miss.check)?;
    let value = |name: &String| {
        Some(format!("{name} = {}", measurement(metrics::lookup(&miss.trial.checked, name)?.as_f64()?)))
    };
    let values = check.names().map(value).collect::<Option<Vec<_>>>()?.join(" and ");
    Some(format!("; nearest miss: {values} against {check}, at {}", cases::describe(&miss.trial.spec.case)))
}

fn counterexample(attempt: &Attempt, counts: Counts) -> String {
    let evidence = &attempt.evidence;
    let Counts { violations, invalid, .. } = counts;
    let verb = if violations == 1 { "violates" } else { "violate" };
    let mut text =
        format!("{violations} of {} {verb} {}", eligible_cases(counts), check::describe(&evidence.expect));
    text.extend((invalid > 0).then(|| format!(", beside {}", count(invalid, "invalid trial"))));
    let simplest = attempt.rule.counterexample().filter(|_| !evidence.ranges.is_empty());
    text.extend(simplest.map(|found| format!("; simplest found: {}", cases::describe(&found.spec.case))));
    let failed =
        simplest.filter(|_| evidence.expect.len() > 1).and_then(|found| found.failed_check(evidence));
    text.extend(failed.map(|check| format!(", where {check} fails")));
    text
}

impl Wording for AllWords {
    fn summary(&self, _: &RuleSpec) -> String {
        "all: every eligible case must pass, and a repeat confirms the deciding trial".to_owned()
    }

    fn reach(&self, _: &Evidence, _: Option<f64>, _: bool) -> Vec<String> {
        vec!["whether these trials all pass; it says nothing of others".to_owned()]
    }

    fn ground(&self, attempt: &Attempt, finding: &Finding, counts: Counts) -> Option<String> {
        Some(match finding.ground {
            Ground::Counterexample => counterexample(attempt, counts),
            Ground::NoRecurrence => {
                "no violation recurred in a repeat with the same case and seed".to_owned()
            }
            Ground::AllPass { drawn } => {
                let verb = if counts.passes == 1 { "passes" } else { "pass" };
                let mut text = format!("{} of {} {verb}", counts.passes, eligible_cases(counts));
                if !attempt.evidence.ranges.is_empty() {
                    text += &beside(counts.ineligible, Outcome::Ineligible);
                }
                text += &self.beside_ground(attempt, finding);
                text + &scope(attempt, drawn)
            }
            Ground::RepeatDiffers(outcome) => {
                format!("the repeat of a passing case had the outcome {outcome}")
            }
            _ => return None,
        })
    }

    fn beside_ground(&self, attempt: &Attempt, finding: &Finding) -> String {
        let miss = finding.searched.nearest_miss.as_ref().and_then(|miss| nearest_miss(attempt, miss));
        steered(attempt, &finding.searched) + &miss.unwrap_or_default()
    }

    fn follow_ups(&self, _: &Evidence) -> Option<&'static str> {
        Some("the repeats")
    }
}
