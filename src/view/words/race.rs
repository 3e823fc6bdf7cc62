//! The start, a candidate's race or the final test, in words.

use super::estimate;
use crate::base::text::{count, number};
use crate::evidence::measured::EXIT_CODE;
use crate::evidence::race::{Race, RaceStage};
use crate::evidence::trial::Outcome;
use crate::evidence::{cases, metrics};
use crate::ledger::attempt::Attempt;
use crate::rules::finding::{Assurance, Decision, Estimate, Finding, Ground};
use crate::rules::scores::Scores;

/// How the start or a candidate has fared. The final test has a verdict like any other.
pub fn word(stage: RaceStage, ground: Option<Ground>) -> Option<&'static str> {
    Some(match (stage, ground) {
        (RaceStage::Final, _) => return None,
        (_, None) => "undecided",
        (_, Some(Ground::Started)) => "measured",
        (_, Some(Ground::Kept)) => "kept",
        (RaceStage::Start | RaceStage::FinalCases | RaceStage::Recheck, _) => "failed",
        (RaceStage::Candidate, _) => "discarded",
    })
}

/// What a heading calls `attempt`.
pub fn title(attempt: &Attempt) -> String {
    match attempt.evidence.rule.race().map(|race| race.stage) {
        Some(RaceStage::Start) => "The start".to_owned(),
        Some(RaceStage::FinalCases) => "The start on the final cases".to_owned(),
        Some(RaceStage::Final) => "The final test".to_owned(),
        _ => format!("Attempt {}", attempt.number),
    }
}

pub fn rule(race: &Race) -> String {
    let trials = count(race.max_trials, "trial");
    match race.stage {
        RaceStage::Start | RaceStage::FinalCases => {
            format!("start: {trials}, each of which must give a score")
        }
        RaceStage::Recheck => format!("recheck: {trials} on fresh seeds, each of which must meet the checks"),
        RaceStage::Candidate if !race.compares() => format!("measurement: {trials}"),
        RaceStage::Candidate if race.alone.is_some() => {
            format!("measurement: within {trials}, kept if it scores better than the best")
        }
        RaceStage::Candidate => format!("race: within {trials}, kept only if a gain over the best is shown"),
        RaceStage::Final => {
            format!(
                "final test: {trials} of the best against the start, for a gain above {}",
                number(race.margin)
            )
        }
    }
}

/// "in fold=2 with seed 7, the arm candidate exited with code 1".
fn fault(attempt: &Attempt, scores: &Scores) -> String {
    let Some((trial, outcome)) = &scores.fault else { return String::new() };
    let case = (!trial.spec.case.is_empty()).then(|| format!("in {}", cases::describe(&trial.spec.case)));
    let seed = attempt.uses("seed").then(|| format!("with seed {}", trial.spec.seed));
    let place: Vec<String> = case.into_iter().chain(seed).collect();
    let broken = trial.failed_check(&attempt.evidence);
    let said = attempt.tally().first_invalid.as_ref().filter(|(spec, _)| spec.index == trial.spec.index);
    let cause = match (broken.filter(|_| *outcome == Outcome::Violation), said) {
        (Some(check), _) => {
            let names: Vec<&str> = check.names().map(String::as_str).collect();
            format!("{} breaks {check}", metrics::describe_exactly(&metrics::select(&trial.checked, &names)))
        }
        (None, Some((_, reason))) => reason.clone(),
        (None, None) => "it gave no score".to_owned(),
    };
    if place.is_empty() { cause } else { format!("{}, {cause}", place.join(" ")) }
}

/// Whether the rival's program failed in the trial in which the entrant did.
fn has_failed_too(race: &Race, scores: &Scores) -> bool {
    let code = scores
        .fault
        .iter()
        .zip(race.rival())
        .find_map(|((trial, _), rival)| metrics::lookup(&trial.checked, &format!("{rival}.{EXIT_CODE}")));
    code.is_some_and(|code| code != 0)
}

/// "error 0.11 against 0.12".
fn means(race: &Race, scores: &Scores) -> String {
    format!("{} {} against {}", race.metric, number(scores.own.mean), number(scores.rivals.mean))
}

/// "error 0.11, seconds 3 over 5 trials".
fn measured(attempt: &Attempt, race: &Race) -> Option<String> {
    let readings = attempt.rule.readings()?;
    let scores = race.objectives().into_iter().zip(readings.sum_up()?.scores);
    let scores =
        Vec::from_iter(scores.map(|(objective, score)| format!("{} {}", objective.metric, number(score))));
    let broken = (readings.broken > 0).then(|| format!(", of which {} broke `expect`", readings.broken));
    Some(format!(
        "{} over {}{}",
        scores.join(", "),
        count(readings.trials, "trial"),
        broken.unwrap_or_default()
    ))
}

/// Why `attempt` has `finding`, unless it is a reason that any attempt can have.
pub fn reason(attempt: &Attempt, race: &Race, finding: &Finding) -> Option<String> {
    let scores = attempt.rule.scores()?;
    let trials = count(scores.gains.count, "trial");
    let mut text = match finding.ground {
        Ground::Started => measured(attempt, race)?,
        Ground::Faulted(_) if race.stage == RaceStage::Final && has_failed_too(race, scores) => {
            format!(
                "the best and the start both failed the final test, so the case may be at fault: {}",
                fault(attempt, scores)
            )
        }
        Ground::Faulted(_) if race.stage == RaceStage::Final => {
            format!("the best failed the final test: {}", fault(attempt, scores))
        }
        Ground::Faulted(_) => fault(attempt, scores),
        Ground::Discarded | Ground::TooFewValues if scores.gains.count == 0 => {
            "no trial gave both scores".to_owned()
        }
        Ground::TooFewValues => "too few trials gave both scores".to_owned(),
        Ground::Kept => format!("{} in {trials}", means(race, scores)),
        Ground::Discarded => {
            let why = match scores.gains.mean {
                gain if gain < 0.0 => "it did worse",
                0.0 => "it did the same",
                _ => "its gain cannot be told from noise",
            };
            let cases = attempt.evidence.cases.count();
            let part = (scores.gains.count < cases).then(|| format!(" of its {cases} cases"));
            format!("{why}, with {} in {trials}{}", means(race, scores), part.unwrap_or_default())
        }
        Ground::Gain => final_test(attempt, race, finding, scores),
        Ground::Stopped => "the time that was left is held for the final test".to_owned(),
        _ => return None,
    };
    let gains = finding.all_estimates();
    text.extend(
        gains
            .iter()
            .filter(|_| race.alone.is_none())
            .map(|gain| format!("; {}", estimate::brief(gain, &[race.margin]))),
    );
    Some(text + &remarks(attempt, race, finding, scores))
}

/// What follows the gains. Each remark begins with its own separator.
fn remarks(attempt: &Attempt, race: &Race, finding: &Finding, scores: &Scores) -> String {
    let mut text = String::new();
    if attempt.needs_higher_limits() {
        text += "; raise that limit in the budget, and the test goes on";
    }
    let are_cases_drawn = race.is_held_out && attempt.evidence.cases.count() > 1;
    text.extend(estimate::unseen(finding, if are_cases_drawn { "cases" } else { "trials" }));
    if finding.objection.is_some() {
        text += ", but no score varied, and so few trials may have agreed by chance";
    }
    if scores.unpaired > 0 {
        let rival = race.rival().unwrap_or_default();
        text += &format!("; left out: {} in which the {rival} failed", count(scores.unpaired, "trial"));
    }
    text
}

/// What the gain of a final test rests on, without its numbers.
pub fn basis(attempt: &Attempt) -> Option<String> {
    let race = attempt.evidence.rule.race()?;
    let finding = attempt.finding.as_ref()?;
    let scores = attempt.rule.scores()?;
    let extent = extent(attempt, race, finding, scores);
    Some(format!(
        "a final test of the best against the start, {extent}{}",
        remarks(attempt, race, finding, scores)
    ))
}

/// "over 20 fresh seeds, held out".
fn extent(attempt: &Attempt, race: &Race, finding: &Finding, scores: &Scores) -> String {
    let cases = attempt.evidence.cases.count();
    let is_descriptive = |gain: &Estimate| gain.label == Assurance::Descriptive;
    let is_descriptive = finding.estimate.iter().chain(&finding.estimates).all(is_descriptive);
    let is_exact = cases == 1 && is_descriptive;
    let trials = scores.gains.count;
    let units = match cases {
        _ if is_exact => format!("{trials} repeats that agree"),
        _ if race.may_be_exact && is_descriptive && trials > cases => {
            format!("{cases} cases whose repeats agree")
        }
        1 if attempt.uses("seed") => count(trials, "fresh seed"),
        1 => count(trials, "repeat"),
        _ if scores.unpaired > 0 => format!("{trials} trials on up to {cases} cases"),
        _ => format!("{cases} cases and {trials} trials"),
    };
    let held = match race.is_held_out {
        true => "held out",
        false if cases > 1 && finding.shown == Decision::Supported => {
            "not held out, and so for those cases alone"
        }
        false => "not held out",
    };
    let again = if race.was_tested { ", on cases that an earlier revision's final test used" } else { "" };
    format!("over {units}, {held}{again}")
}

fn final_test(attempt: &Attempt, race: &Race, finding: &Finding, scores: &Scores) -> String {
    let above = if race.margin > 0.0 { format!(" above {}", number(race.margin)) } else { String::new() };
    let found = match &finding.estimate {
        _ if finding.shown == Decision::Measured => "does not show a gain on every objective".to_owned(),
        _ if finding.shown == Decision::Supported => format!("shows a gain{above}"),
        Some(gain) if gain.high < 0.0 => "shows that the best is worse than the start".to_owned(),
        _ => format!("confirms no gain{above}"),
    };
    let each = race.for_each_objective().into_iter().enumerate();
    let means = Vec::from_iter(each.filter_map(|(at, own)| Some(means(&own, attempt.rule.scores_of(at)?))));
    format!(
        "the final test {found}: {} for the start, {}",
        means.join(" and "),
        extent(attempt, race, finding, scores)
    )
}
