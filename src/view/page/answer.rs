//! The top and the end of a campaign's page: all that follows from its state, with no trial read.

use serde_json::{Value, json};

use super::subject::{Medium, PageCampaign};
use crate::base::text::{count, number};
use crate::base::units::millis;
use crate::evidence::trial::Outcome;
use crate::ledger::attempt::Attempt;
use crate::ledger::claim::{Claim, Status};
use crate::ledger::event::Event;
use crate::ledger::state::State;
use crate::view::campaign::answer_text::AnswerText;
use crate::view::campaign::claim_status::ClaimStatus;
use crate::view::campaign::gain;
use crate::view::campaign::snapshot::{Phase, Snapshot};
use crate::view::campaign::standing::{self, Standing};
use crate::view::campaign::{answer, controller_log, search, tree};
use crate::view::imported;
use crate::view::results::sweep_table;
use crate::view::words::grade::vouching;
use crate::view::words::{race, rows, scope};

const ROWS_SHOWN: usize = 20;
const ATTEMPTS_NAMED: usize = 10;

fn title(run: &Snapshot, is_a_sweep: bool) -> &'static str {
    match (&run.verdict, run.improve.is_some(), run.phase.has_ended()) {
        (ClaimStatus::Supported, true, _) => "The gain is confirmed",
        (ClaimStatus::Supported, ..) => "The hypothesis is supported",
        (ClaimStatus::Falsified, ..) => "The hypothesis is falsified",
        (ClaimStatus::Measured, true, _) => "The front is measured",
        (ClaimStatus::Measured, ..) if is_a_sweep => "Every case is measured",
        (ClaimStatus::Measured, ..) => "The question is answered",
        (_, true, true) => "No gain is confirmed",
        (_, _, true) if is_a_sweep => "Not every case is measured",
        (_, _, true) => "The hypothesis is undecided",
        _ => "No verdict yet",
    }
}

/// What is said of the root, whether or not it has a verdict.
fn answer_text(run: &Snapshot, state: Option<&State>) -> AnswerText {
    if let Some(answer) = &run.answer {
        return answer.clone();
    }
    let Some(root) = run.claims.iter().find(|claim| claim.relation == "root") else {
        return AnswerText::default();
    };
    let mut answer = AnswerText::of_detail(root);
    if let Some(state) = state {
        let latest = state.claims.first().and_then(|root| state.attempts_of(root).next_back());
        answer.scope = latest.filter(|_| run.improve.is_none()).or(state.final_test()).map(scope::describe);
        if let Some(headline) = gain::headline(state) {
            answer = AnswerText { sentence: headline, basis: root.detail(), ..answer };
        }
    }
    answer
}

/// What stands beside the answer's sentence: each repair and the counterexample.
fn findings(state: &State) -> Vec<Value> {
    let root_grade = state.claims.first().and_then(|root| root.grade);
    let repair = |claim: &Claim| {
        let weakest = state.repair_chain(claim).filter_map(|claim| claim.grade).min();
        let own = weakest.filter(|_| weakest != root_grade && claim.status != Status::Open);
        json!({
            "key": format!("repair/{}", claim.id),
            "title": format!("Repair, {}", claim.status),
            "value": claim.statement,
            "remark": own.map(|grade| format!("Its grade is {grade}. {}", vouching(grade, state))),
        })
    };
    let found = answer::counterexample(state)
        .map(|found| json!({"key": "counterexample", "title": "Counterexample", "value": found}));
    found.into_iter().chain(answer::repairs(state).into_iter().map(repair)).collect()
}

/// The labelled lines below the figure.
fn facts(run: &Snapshot, state: Option<&State>, answer: &AnswerText) -> Vec<Value> {
    let fact = |title: &str, value: &str| {
        (!value.is_empty()).then(|| json!({"key": title, "title": title, "value": value}))
    };
    let root = run.claims.iter().find(|claim| claim.relation == "root");
    let grade = root.filter(|root| root.status != ClaimStatus::Open).and_then(|root| root.grade);
    let grade = match state {
        Some(state) => grade.map(|grade| format!("{grade}. {}", vouching(grade, state))),
        None => Some("imported. Simjecture recorded this verdict. Inquest has not recomputed it.".to_owned()),
    };
    let all = [("Scope", answer.scope.clone()), ("Basis", Some(answer.basis.clone())), ("Grade", grade)];
    all.into_iter().filter_map(|(title, value)| fact(title, &value?)).collect()
}

/// How many trials gave no result, for the attempts that had any. Candidates that fail are a search's daily work.
fn invalid(state: &State) -> Value {
    let number = |attempt: &Attempt| {
        let tally = attempt.tally();
        let others =
            [tally.control, tally.baseline].into_iter().filter(|outcome| *outcome == Some(Outcome::Invalid));
        attempt.cases().invalid + others.count() as u64 + u64::from(tally.failed_analysis.is_some())
    };
    let all = state.attempts.iter().rev().filter(|attempt| !search::is_candidate_race(attempt));
    let failing: Vec<&Attempt> = all.filter(|attempt| number(attempt) > 0).collect();
    let line = |attempt: &&Attempt| {
        let total = if number(attempt) == attempt.cases().invalid {
            attempt.cases().total()
        } else {
            attempt.trials()
        };
        let text = format!(
            "{} of {} in {}, {}",
            number(attempt),
            count(total, "trial"),
            attempt.claim,
            race::title(attempt).to_lowercase()
        );
        json!({"text": text, "claim": attempt.claim, "attempt": attempt.number})
    };
    let total: u64 = failing.iter().map(|attempt| number(attempt)).sum();
    json!({
        "total": total,
        "title": count(total, "invalid trial"),
        "attempts": Vec::from_iter(failing.iter().take(ATTEMPTS_NAMED).map(line)),
        "more": failing.len().saturating_sub(ATTEMPTS_NAMED),
    })
}

/// What was used of each budget.
fn costs(run: &Snapshot) -> Vec<Value> {
    let row = |name: &str, used: Option<f64>, most: Option<f64>, spell: fn(f64) -> String| {
        let share = used.zip(most).filter(|(_, most)| *most > 0.0).map(|(used, most)| (used / most).min(1.0));
        json!({"name": name, "used": used.map_or("unknown".to_owned(), spell), "most": most.map(spell), "share": share})
    };
    let time = (!run.is_time_unknown).then_some(run.elapsed_wall_seconds);
    let whole = |count: Option<u64>| count.map(|count| count as f64);
    let mut rows = vec![
        row("Time", time, run.configured_wall_seconds, |seconds| {
            millis((seconds * 1000.0) as u64).to_string()
        }),
        row("Actions", whole(Some(run.iterations)), whole(run.configured_actions), |count| count.to_string()),
    ];
    if run.token_usage.calls > 0 || run.imported.is_some() {
        rows.push(row(
            "Tokens",
            whole(run.token_usage.total_tokens),
            whole(run.configured_tokens),
            |count| count.to_string(),
        ));
        rows.push(row("Price", run.cost, run.configured_cost, number));
    }
    rows
}

/// The newest first.
fn latest_rows(subject: &PageCampaign) -> Vec<Value> {
    let mut rows: Vec<Value> = match &subject.own {
        None => {
            let mut log = imported::Log::open(&subject.dir, ROWS_SHOWN);
            std::iter::from_fn(|| Some(json!({"line": log.next_entry()?.line}))).take(ROWS_SHOWN).collect()
        }
        Some((record, state)) => {
            let mut reader = record.reader_at(state.rows.saturating_sub(3 * ROWS_SHOWN as u64) + 1).ok();
            let read = std::iter::from_fn(|| reader.as_mut()?.next_row().ok()?)
                .take_while(|row| row.seq <= state.rows);
            let told = read.filter(|row| !matches!(row.event, Event::Seeded(_) | Event::TrialsStarted(_)));
            told.map(|row| json!({"seq": row.seq, "line": rows::line(&row)})).collect()
        }
    };
    rows.reverse();
    rows.truncate(ROWS_SHOWN);
    rows
}

/// A time as a field of a form takes it, with nothing rounded off.
fn exact_span(seconds: f64) -> String {
    let (length, unit) = [(3600.0, "h"), (60.0, "m")]
        .into_iter()
        .find(|(length, _)| seconds % length == 0.0)
        .unwrap_or((1.0, "s"));
    format!("{}{unit}", seconds / length)
}

/// What every page of a campaign begins with.
pub fn heading(subject: &PageCampaign) -> Value {
    let run = &subject.run;
    let beat = run.current_heartbeat();
    let action = run
        .current_action
        .iter()
        .filter(|_| run.phase == Phase::Running)
        .map(|action| format!("At work on: {action}"));
    let activity = action.chain(standing::progress(run));
    let activity = activity.chain(beat.map(rows::heartbeat)).chain(run.cluster_lines());
    json!({
        "name": subject.name,
        "place": crate::base::text::command_line(&[subject.place()]),
        "run": Snapshot { claims: Vec::new(), improve: None, ..run.clone() },
        "has_ended": run.phase.has_ended(),
        "is_a_search": run.improve.is_some(),
        "has_contract_file": subject.own.as_ref().is_some_and(|(record, _)| record.manifest.contract_file.is_some()),
        "exact_wall": run.configured_wall_seconds.map(exact_span),
        "takes_more": subject.state().is_some_and(|state| state.can_be_extended() || state.needs_higher_limits()),
        "standing": Standing::of(run, &subject.place()),
        "activity": Vec::from_iter(activity),
        "damage": run.damage,
        "started": run.created_at.map(|at| at.strftime("%F %R UTC").to_string()),
        "updated": run.updated_at.map(|at| at.strftime("%F %T UTC").to_string()),
    })
}

pub fn of(subject: &PageCampaign) -> Value {
    let run = &subject.run;
    let state = subject.state();
    let answer = answer_text(run, state);
    let is_a_sweep = state
        .and_then(|state| state.charter.plan.root())
        .is_some_and(|root| root.is_a_sweep() && run.improve.is_none());
    let branch = |tree::TreeRow { claim, prefix }| {
        json!({
            "claim": claim,
            "prefix": prefix,
            "mark": claim.status.mark(),
            "detail": claim.parent_id.as_ref().map(|_| claim.detail()),
        })
    };
    let warnings = run.warnings.iter().map(|warning| format!("Warning: {warning}"));
    let retractions = run
        .retractions()
        .into_iter()
        .map(|line| format!("A retraction is a request to set a claim's evidence aside. {line}"));
    let cautions = run.reservations.iter().cloned().chain(retractions).chain(run.descent()).chain(warnings);
    json!({
        "title": title(run, is_a_sweep),
        "mark": run.verdict.mark(),
        // A sweep's table is its answer.
        "sentence": (!is_a_sweep || run.answer.is_none()).then_some(&answer.sentence),
        "estimates": answer.estimates,
        "tuned": answer.values,
        "findings": state.map(findings),
        "facts": facts(run, state, &answer),
        "measured": subject.own.as_ref().and_then(|(record, state)| sweep_table::lines(record, state.attempts.last()?).ok()),
        "invalid": state.map(invalid),
        "cautions": Vec::from_iter(cautions),
        "branches": Vec::from_iter(tree::branches(&run.claims, |_| true).into_iter().map(branch)),
        "instruction": state.and_then(|state| state.charter.instruction.as_ref()),
        "summary": run.driver_summary,
        "spending": run.spending(),
        "costs": costs(run),
        "rows": latest_rows(subject),
        "log": (subject.medium == Medium::Served).then(|| controller_log::tail(&subject.dir).ok()).flatten(),
    })
}
