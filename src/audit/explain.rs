//! Walks from a verdict back to everything that it rests on.

use serde::Serialize;

use crate::base::error::Result;
use crate::base::text::{clip, count};
use crate::evidence::cases;
use crate::evidence::metrics;
use crate::evidence::trial::{Outcome, Role};
use crate::ledger::attempt::Attempt;
use crate::ledger::claim::Claim;
use crate::ledger::event::{Event, Trial};
use crate::ledger::state::State;
use crate::store::record::Record;
use crate::store::trials::with_trials;
use crate::view::campaign::earlier;
use crate::view::campaign::overview::ClaimView;
use crate::view::words::approval::RetractionView;
use crate::view::words::trial::{origin, purpose};
use crate::view::words::{action, card, evidence, rows};

/// How many trials of cases are listed for each outcome.
const LISTED: u32 = 6;

#[derive(Serialize)]
pub struct Explanation {
    pub title: &'static str,
    pub lines: Vec<String>,
}

pub fn explain(record: &Record, id: &str) -> Result<Vec<Explanation>> {
    let state = record.fold()?.state;
    let claim = state.require_claim(id)?;
    let grade = claim.grade.map(|grade| format!(" ({grade})")).unwrap_or_default();
    let mut verdict = vec![
        format!("{} is {}{grade}: {}", claim.id, claim.status, ClaimView::of(&state, claim).detail()),
        claim.statement.clone(),
    ];
    if state.is_disputed
        && let Some(summary) = &state.summary
    {
        verdict.push(format!("the driver has disputed the campaign's answer: {}", clip(summary, 1000)));
    }
    let mut steps = vec![("verdict", verdict)];
    let parts = state.charter.plan.parts(&claim.id).filter_map(|part| state.claim(&part.id));
    let describe =
        |part: &Claim| format!("{} is {}: {}", part.id, part.status, ClaimView::of(&state, part).detail());
    steps.push(("parts", parts.map(describe).collect()));
    let latest = state.attempts_of(claim).next_back();
    if let Some(attempt) = latest {
        let mut rule: Vec<String> =
            evidence::of_attempt(attempt).into_iter().map(|(key, value)| format!("{key}: {value}")).collect();
        rule.extend(
            attempt.level.map(|level| format!("level: {}", evidence::level(level, state.charter.alpha))),
        );
        let sealed = attempt
            .files
            .iter()
            .map(|file| (file, "sealed"))
            .chain(state.charter.inputs.iter().map(|file| (file, "input")));
        let program = sealed
            .take(100)
            .map(|((name, file), kind)| format!("{name} ({kind}): {}", record.stored_at(name, file)));
        let review = match &attempt.card {
            Some(card) => {
                let ruling = card.ruling.map_or("none yet", |ruling| ruling.name());
                let heading = format!("ruling: {ruling}; the reasons are a model's prose");
                [vec![heading], card::lines(card)].concat()
            }
            None if attempt.pinned => vec!["none: the operator pinned the program and the checks".to_owned()],
            None => vec!["none".to_owned()],
        };
        steps.extend([
            ("rule", rule),
            ("deciding trials", deciding(record, attempt)?),
            ("sealed program", program.collect()),
        ]);
        steps.extend([("against its parent", earlier::repair_changes(&state, claim)), ("review", review)]);
        steps.push(("earlier attempts", earlier::earlier_attempts(&state, attempt)));
    }
    steps.push((
        "retractions",
        claim.retractions.iter().map(|one| RetractionView::of(one).describe()).collect(),
    ));
    steps.push(("lineage", state.lineage.iter().flat_map(rows::lineage).collect()));
    steps.extend(origins(record, &state, claim, latest)?);
    Ok(steps
        .into_iter()
        .filter(|(_, lines)| !lines.is_empty())
        .map(|(title, lines)| Explanation { title, lines })
        .collect())
}

fn deciding(record: &Record, attempt: &Attempt) -> Result<Vec<String>> {
    let counterexample = attempt.rule.counterexample().map(|witness| witness.spec.index);
    let line = |trial: &Trial| {
        let found = trial
            .metrics
            .as_ref()
            .filter(|_| trial.outcome != Outcome::Invalid)
            .map(|_| trial.checked(&attempt.evidence));
        let found = found
            .map(|found| metrics::describe_for(trial.outcome, &found))
            .or(trial.reason.clone())
            .unwrap_or_default();
        let origin = origin(trial).map(|origin| format!(" ({origin})")).unwrap_or_default();
        let mark = if counterexample == Some(trial.index) { "  <- the counterexample" } else { "" };
        format!(
            "trial {}: {} {}, seed {}: {}, {found}{origin}{mark}",
            trial.index + 1,
            purpose(trial),
            cases::describe(&trial.case),
            trial.seed,
            trial.outcome
        )
    };
    // Under `all`, one violation decides, and the passes beside it do not.
    let passes_count = !attempt.evidence.rule.takes_a_counterexample() || attempt.cases().violations == 0;
    with_trials(record, attempt, |trials| {
        let mut listed = std::collections::BTreeMap::<Outcome, u32>::new();
        let mut lines = Vec::new();
        let mut place = String::new();
        let mut by_host = std::collections::BTreeMap::<String, [u64; 3]>::new();
        for trial in trials {
            let count = listed.entry(trial.outcome).or_default();
            *count += 1;
            let telling = !trial.shrinking
                && trial.outcome != Outcome::Ineligible
                && (passes_count || trial.outcome != Outcome::Pass);
            if trial.role != Role::Case || counterexample == Some(trial.index) || telling && *count <= LISTED
            {
                lines.push(line(&trial));
            }
            place = format!(", in {} with {}", trial.sandbox, trial.runtime);
            if let Some(host) = trial.host {
                let [all, violations, invalid] = by_host.entry(host).or_default();
                *all += 1;
                *violations += u64::from(trial.outcome == Outcome::Violation);
                *invalid += u64::from(trial.outcome == Outcome::Invalid);
            }
        }
        lines.extend(by_host.iter().take(LISTED as usize).map(|(host, [all, violations, invalid])| {
            format!("on {host}: {}, {violations} violating, {invalid} invalid", count(*all, "trial"))
        }));
        lines.push(format!(
            "{} in all{place}; {} interrupted; `inquest trials` lists every one, and `inquest logs` shows what it printed",
            count(attempt.trials(), "trial"),
            attempt.starts.interrupted
        ));
        lines
    })
}

/// The actions that proposed and committed, and the advice that came before the last of them.
fn origins(
    record: &Record,
    state: &State,
    claim: &Claim,
    latest: Option<&Attempt>,
) -> Result<[(&'static str, Vec<String>); 2]> {
    let mut actions = Vec::from_iter(
        (claim.proposed_at == 0).then(|| "the operator stated the hypothesis at launch".to_owned()),
    );
    let mut advice = Vec::from_iter(
        state.charter.instruction.iter().map(|text| format!("instruction: {}", clip(text, 1000))),
    );
    let mut reader = record.reader()?;
    let until = latest.map_or(state.rows, |attempt| attempt.action.0);
    while let Some(row) = reader.next_of(&["action", "advice"])? {
        match row.event {
            Event::Intent(intent) if row.seq == claim.proposed_at || latest.is_some() && row.seq == until => {
                actions.push(format!(
                    "row {} at {:.0}, by the {}: {}",
                    row.seq,
                    row.recorded_at,
                    intent.actor,
                    action::describe(&intent.request)
                ));
            }
            Event::Advice(given) => {
                let late = if row.seq > until { ", after the commit" } else { "" };
                advice.push(format!("row {}{late}: {}", row.seq, clip(&given.text, 1000)));
            }
            _ => {}
        }
    }
    Ok([("proposed and committed", actions), ("operator advice", advice)])
}
