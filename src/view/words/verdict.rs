//! A finding as a sentence. No record depends on these words.

use super::trial::failed_build;
use super::{estimate, race};
use crate::base::text::{clip, count, number};
use crate::evidence::cases::for_group;
use crate::evidence::trial::{Outcome, Spec};
use crate::evidence::{cases, check, groups};
use crate::ledger::approval::Fate;
use crate::ledger::attempt::{Attempt, Effort};
use crate::ledger::card::Ruling;
use crate::rules::finding::{Decision, Finding, Ground, Objection};
use crate::rules::stats;
use crate::rules::tally::Counts;
use crate::rules::units::MixedUnits;
use crate::view::planned::forecast;
use crate::view::rules::registry::wording;
use crate::view::rules::wording::{beside, percentage};

/// Why `attempt` has `finding`.
pub fn reason(attempt: &Attempt, finding: &Finding) -> String {
    if let Some(own) = attempt.evidence.rule.race().and_then(|terms| race::reason(attempt, terms, finding)) {
        return own;
    }
    let estimates =
        String::from_iter(deciding_estimates(attempt, finding).iter().map(|one| format!("; {one}")));
    ground(attempt, finding) + &estimates + &remarks(attempt, finding)
}

/// The estimate that decides, and any with which it is compared.
pub fn deciding_estimates(attempt: &Attempt, finding: &Finding) -> Vec<String> {
    let Some(found) = &finding.estimate else { return Vec::new() };
    let bounds = estimate::bounds(attempt);
    let own =
        estimate::brief(found, &bounds) + &estimate::convergence_index(attempt, found).unwrap_or_default();
    let other = estimate::counterpart(attempt, finding).map(|other| estimate::brief(other, &bounds));
    [own].into_iter().chain(other).collect()
}

/// What follows the ground and the estimate. Each remark begins with its own separator.
pub fn remarks(attempt: &Attempt, finding: &Finding) -> String {
    let mut text = String::new();
    text.extend(finding.objection.map(|found| format!(", but {}", objection(attempt, finding, found))));
    text.extend(estimate::unseen(finding, "trials"));
    // These rules work around invalid trials, whose cause would otherwise go unsaid.
    text.extend(first_invalid(attempt).filter(|_| {
        matches!(
            finding.ground,
            Ground::NoCrossing | Ground::UnusableBorder | Ground::Sensitivity | Ground::LostTrialsMatter
        )
    }));
    text.extend(always_failed(finding));
    text.extend(attempt.rule.given_up_at.iter().map(|last| given_up(attempt, finding, last)));
    text.extend(attempt.breakdown.iter().filter(|found| found.is_shown()).map(|found| {
        format!(
            "; stopped, since {} from all over its {} {}",
            count(found.failures, "trial"),
            attempt.rule.size(),
            if found.are_alike { "failed alike" } else { "all failed" }
        )
    }));
    text.extend(estimate::outlook(attempt, finding).map(|outlook| format!("; {outlook}")));
    if let Some(named) = attempt.evidence.trials_of.as_ref().filter(|_| finding.ground != Ground::NoSource) {
        text += &format!("; on the trials of {}", named.claim());
    } else if attempt.effort.reused > 0 {
        text += &format!("; {} reused", count(attempt.effort.reused, "trial"));
        text.extend(
            attempt.circumstances.unseen.iter().map(|found| format!(", though {}", forecast::unseen(found))),
        );
    }
    let Effort { stages, reused_stages, .. } = attempt.effort;
    text.extend(
        (reused_stages > 0).then(|| format!("; {reused_stages} of {} reused", count(stages, "stage run"))),
    );
    let endpoints = Vec::from_iter(attempt.circumstances.endpoints.iter().map(ToString::to_string));
    if !endpoints.is_empty() {
        text +=
            &format!("; its trials could reach {}, so none is ever reused", clip(&endpoints.join(", "), 200));
    }
    text
}

/// A pooled rate can hide a case that always fails.
fn always_failed(finding: &Finding) -> Option<String> {
    let (case, times) = finding.always_failed.as_ref()?;
    let trials = if *times == 1 { "its one trial".to_owned() } else { format!("all its {times} trials") };
    Some(format!("; {} failed in {trials}, and `by` would judge each case", cases::describe(case)))
}

/// How far a rule that may stop at any time has narrowed its answer down.
pub fn progress(attempt: &Attempt, finding: &Finding) -> Option<String> {
    match &finding.estimate {
        Some(found) => Some(estimate::brief(found, &estimate::bounds(attempt)) + &for_group(&found.group)),
        None => matches!(finding.ground, Ground::Threshold | Ground::InvalidTrials)
            .then(|| ground(attempt, finding)),
    }
}

/// What the trials of an attempt show that has no finding, since its campaign ended first.
pub fn so_far(attempt: &Attempt) -> Option<String> {
    let counts = attempt.tally().cases;
    if attempt.finding.is_some() || attempt.rule.is_earlier || counts.total() == 0 {
        return None;
    }
    let Counts { passes, violations, ineligible, invalid } = counts;
    let outcomes = match attempt.evidence.rule.conditions().is_some()
        || attempt.evidence.expect.is_empty() && !attempt.evidence.is_a_sweep()
    {
        true => format!("{} valid", counts.eligible()),
        false => format!("{passes} pass, {violations} violate"),
    };
    let mut text = format!(
        "no verdict after {} of {}; so far {outcomes}{}{}",
        counts.total(),
        count(attempt.rule.size(), "trial"),
        beside(ineligible, Outcome::Ineligible),
        beside(invalid, Outcome::Invalid)
    );
    let finding = attempt.rule.finding(attempt.terms());
    text.extend(match attempt.evidence.rule.is_sequential() {
        true => progress(attempt, &finding).map(|found| format!("; {found}")),
        false => finding
            .estimate
            .map(|found| format!("; {} {}{}", found.quantity, number(found.value), for_group(&found.group))),
    });
    if attempt.evidence.rule.takes_a_counterexample()
        && attempt.tally().noise.is_noisy()
        && violations + invalid == 0
    {
        text += &format!(
            "; with 95% confidence under {} of its runs violate",
            percentage(stats::unseen_share(passes, 0.05))
        );
    }
    Some(text)
}

/// An attempt's decision and its reason, with what a review did to them.
pub fn standing(attempt: &Attempt) -> Option<(&'static str, String)> {
    let finding = attempt.finding.as_ref()?;
    let reason = reason(attempt, finding);
    let reason = match attempt.ruling() {
        _ if attempt.fate == Some(Fate::Reopened) => {
            format!("it rested on a claim that was retracted, after {reason}")
        }
        _ if attempt.fate.is_some() => {
            let said = attempt
                .operators_message
                .as_ref()
                .map(|text| format!("the operator says \"{}\"; ", clip(text, 300)));
            format!("{}the trials came to {}: {reason}", said.unwrap_or_default(), finding.decision())
        }
        Some(Ruling::SetAside) => format!("a review found a flaw, after {reason}"),
        Some(Ruling::Withheld) => format!("a review could not confirm it, after {reason}"),
        _ => reason,
    };
    Some((word(attempt), reason))
}

/// An attempt's standing in a word or two.
pub fn word(attempt: &Attempt) -> &'static str {
    if let Some(word) =
        attempt.evidence.rule.race().and_then(|terms| race::word(terms.stage, attempt.ground()))
    {
        return word;
    }
    match attempt.fate {
        Some(Fate::AwaitsApproval) => return "awaiting approval",
        Some(Fate::Denied) => return "denied",
        Some(Fate::Retracted) => return "retracted",
        Some(Fate::Reopened) => return "reopened",
        None => {}
    }
    match (attempt.decision(), attempt.ruling()) {
        (None, _) => "undecided",
        (_, Some(Ruling::SetAside)) => "set aside",
        (_, Some(Ruling::Withheld)) => "withheld",
        _ if attempt.awaits_review() => "awaiting review",
        (Some(decision), _) => decision.name(),
    }
}

fn given_up(attempt: &Attempt, finding: &Finding, last: &Spec) -> String {
    let Counts { passes, violations, .. } = finding.counts;
    let mut text = format!(
        "; stopped after {} of {} trials, since no verdict was left",
        finding.counts.total(),
        attempt.rule.size()
    );
    if matches!(finding.ground, Ground::SameResults(_) | Ground::EarlierInvalid) {
        return text;
    }
    let is_named = finding.ground == Ground::InvalidTrials;
    let unnamed = || format!("; the last was {}, with seed {}", cases::describe(&last.case), last.seed);
    text.extend((!is_named).then(|| first_invalid(attempt).unwrap_or_else(unnamed)));
    if passes + violations > 0 && is_named {
        text += &format!("; of the valid ones, {passes} pass and {violations} violate");
        text.extend(
            attempt.rule.mean().map(|mean| format!(", with a mean of {} (descriptive)", number(mean))),
        );
    }
    text
}

/// "; in x=1, the program exited with code 1".
fn first_invalid(attempt: &Attempt) -> Option<String> {
    let (spec, reason) = attempt.tally().first_invalid.as_ref()?;
    let has_seed =
        attempt.uses("seed") && !spec.case.contains_key("seed") || attempt.rule.given_up_at.is_some();
    let trial = match (spec.case.is_empty(), has_seed) {
        (true, true) => format!("with seed {}", spec.seed),
        (true, false) => return Some(format!("; {reason}")),
        (false, true) => format!("in {} with seed {}", cases::describe(&spec.case), spec.seed),
        (false, false) => format!("in {}", cases::describe(&spec.case)),
    };
    Some(format!("; {trial}, {reason}"))
}

/// The ground of the group that decides, between its name and how many others are like it.
pub fn ground(attempt: &Attempt, finding: &Finding) -> String {
    let Some(crux) = finding.crux.as_ref().filter(|crux| !crux.group.is_empty()) else {
        return ground_of(attempt, finding, finding.counts) + &pooling(attempt, finding);
    };
    let own = ground_of(attempt, finding, crux.counts);
    let group = cases::describe(&crux.group);
    let groups = count(crux.groups as u64, "group");
    match finding.decision() {
        Decision::Supported => format!("it holds in each of {groups}; in the closest, {group}, {own}"),
        Decision::Falsified if crux.undecided > 0 => {
            let invalid = beside(finding.counts.invalid, Outcome::Invalid);
            format!(
                "it fails in {} of {groups} ({} undecided{invalid}); for {group}, {own}",
                crux.alike, crux.undecided
            )
        }
        Decision::Falsified => format!("it fails in {} of {groups}; for {group}, {own}", crux.alike),
        Decision::Measured => format!("it is measured in each of {groups}; for {group}, {own}"),
        Decision::Inconclusive => {
            format!("it is undecided in {} of {groups}; for {group}, {own}", crux.alike)
        }
    }
}

/// A pooled estimate can hide a case that always fails.
fn pooling(attempt: &Attempt, finding: &Finding) -> String {
    let cases = attempt.evidence.cases.count();
    let is_pooled = matches!(finding.ground, Ground::Rate | Ground::Mean) && cases > 1;
    if is_pooled { format!(", pooled over {cases} cases") } else { String::new() }
}

/// The rule words its own grounds. The others can arise under any rule.
fn ground_of(attempt: &Attempt, finding: &Finding, counts: Counts) -> String {
    let words = wording(&attempt.evidence.rule);
    let common = || common_ground(attempt, finding, counts) + &words.beside_ground(attempt, finding);
    words.ground(attempt, finding, counts).unwrap_or_else(common)
}

fn mixed_units(MixedUnits { metric, units }: &MixedUnits) -> String {
    let [first, second] = units.each_ref().map(|unit| match unit.is_empty() {
        true => "no unit".to_owned(),
        false => format!("the unit `{}`", clip(unit, 40)),
    });
    format!("`{metric}` has {first} in one trial and {second} in another; let the program print it in one")
}

fn common_ground(attempt: &Attempt, finding: &Finding, counts: Counts) -> String {
    let evidence = &attempt.evidence;
    let crux = finding.crux.as_deref();
    let Counts { passes, violations, ineligible, invalid } = counts;
    let left_out = beside(ineligible, Outcome::Ineligible);
    match finding.ground {
        Ground::InvalidTrials => {
            let is_own = |(spec, _): &(Spec, String)| {
                crux.is_none_or(|crux| groups::has_values(&spec.case, &crux.group))
            };
            let first =
                first_invalid(attempt).filter(|_| attempt.tally().first_invalid.as_ref().is_some_and(is_own));
            format!("{invalid} of {} invalid{}", count(counts.total(), "trial"), first.unwrap_or_default())
        }
        Ground::NoneEligible if evidence.rule.draws().is_none() => {
            format!("no case is eligible under {}", check::describe(&evidence.given))
        }
        Ground::NoneEligible => "no trial is eligible".to_owned(),
        Ground::CalibrationFailed => {
            let failed = attempt.tally().failed_calibration.as_ref();
            let said = failed.map(|(spec, reason)| format!(": in {}, {reason}", cases::describe(&spec.case)));
            format!("a calibration did not give its known answer{}", said.unwrap_or_default())
        }
        Ground::FilesDropped => {
            "the analysis would lack files that were not kept; raise `budget.kept`, or keep fewer".to_owned()
        }
        Ground::NoSource => {
            let source = evidence.trials_of.as_ref().map(|named| named.claim()).unwrap_or_default();
            format!("the attempt on {source}, whose trials it judges, ended before it had them all")
        }
        Ground::TooFewValues => "fewer than two trials are eligible".to_owned(),
        Ground::SetupFailed => {
            let exit = attempt.built.as_ref().map(|built| built.exit).unwrap_or_default();
            failed_build("the setup", exit, attempt.built.as_ref().and_then(|built| built.error.as_deref()))
        }
        Ground::SetupClash => {
            let name = attempt.clash.as_ref().map(ToString::to_string).unwrap_or_default();
            format!("after the setup, `{name}` is both a file and a folder; give what it makes another name")
        }
        Ground::Stopped => format!(
            "the driver stopped it after {} of {} trials: {passes} pass, {violations} violate{left_out}{}",
            counts.total(),
            attempt.rule.size(),
            beside(invalid, Outcome::Invalid)
        ),
        Ground::SameResults(copies) if attempt.takes_seed => format!(
            "{copies} different seeds gave one and the same result, which is one observation; the program ignores its seed or clamps it, or else has no noise and needs the rule `all`"
        ),
        Ground::SameResults(copies) => format!(
            "{copies} trials gave one and the same result, which is one observation; give the program `{{seed}}`, or use the rule `all`"
        ),
        Ground::Drift => format!(
            "the values of {} drift with the order in which they ran, so they are no independent sample; let the machine settle{}",
            count(counts.eligible(), "trial"),
            if evidence.arms.is_empty() { ", or compare two `arms`, which share a drift" } else { "" }
        ),
        Ground::MixedUnits => attempt.tally().units.mixed.as_ref().map(mixed_units).unwrap_or_default(),
        Ground::Forked => "the campaign was forked during this attempt".to_owned(),
        other => other.code().to_owned(),
    }
}

fn objection(attempt: &Attempt, finding: &Finding, objection: Objection) -> String {
    let named = |outcome: Option<Outcome>| outcome.map_or("unknown", Outcome::name);
    match objection {
        Objection::ConstantValues => {
            "every value was the same, and Student's t says nothing of rarer ones; give `bounds` on a new claim".to_owned()
        }
        Objection::Contradicted => {
            "an earlier attempt had a violation beside a pass, or from this very program, which rules out support".to_owned()
        }
        Objection::GroupsDiffer => {
            let names = finding.crux.iter().flat_map(|crux| &crux.unlike);
            let by: Vec<&String> = attempt.evidence.rule.by().iter().chain(names.clone()).collect();
            let names: Vec<&str> = names.map(String::as_str).collect();
            format!(
                "no one line fits, since each `{}` has its own; write rule = {{ kind = \"across\", by = {} }}",
                names.join("` and `"),
                serde_json::json!(by)
            )
        }
        Objection::NoControl => "support needs a `control`, a case that is a violation".to_owned(),
        Objection::ControlHolds => {
            format!("the control must be a violation, and its outcome is {}", named(attempt.tally().control))
        }
        Objection::BaselineFails => format!("the baseline must pass, and its outcome is {}", named(attempt.tally().baseline)),
        Objection::NoPass => "falsification needs a trial that passes, among the cases or as the `baseline`".to_owned(),
    }
}
