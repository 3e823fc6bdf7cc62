//! The top and the end of a campaign's page: all that follows from its state, with no trial read.

use serde_json::{Value, json};

use super::subject::{Medium, PageCampaign};
use crate::base::text::{count, number};
use crate::base::units::millis;
use crate::evidence::trial::Outcome;
use crate::ledger::attempt::Attempt;
use crate::ledger::claim::{Grade, Status};
use crate::ledger::event::Event;
use crate::ledger::state::State;
use crate::rules::finding::{Assurance, Estimate};
use crate::view::campaign::claim_status::ClaimStatus;
use crate::view::campaign::gain;
use crate::view::campaign::snapshot::{Phase, Snapshot};
use crate::view::campaign::standing::{self, Standing};
use crate::view::campaign::{answer, controller_log, overview, search, tree};
use crate::view::imported;
use crate::view::results::sweep_table;
use crate::view::words::{estimate, race, rows, scope};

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
        (_, _, true) => "The hypothesis is undecided",
        _ => "No verdict yet",
    }
}

fn vouching(grade: Grade, state: &State) -> &'static str {
    match grade {
        Grade::Pinned if state.charter.drafted_by.is_some() => {
            "A model drafted the test, and the person who launched the campaign fixed it beforehand."
        }
        Grade::Pinned => {
            "The person who launched the campaign wrote the test beforehand, and no model could change it."
        }
        Grade::Approved => {
            "A model or an agent wrote the test, and the person who launched the campaign accepted it."
        }
        Grade::Reviewed => {
            "A model or an agent wrote the test, and a second model found no flaw. No person has vouched for it."
        }
        Grade::Unreviewed => {
            "A model or an agent wrote the test, and nobody has checked that it measures the statement. Read its program before you rely on it."
        }
    }
}

fn assurance(found: &Estimate) -> &'static str {
    match found.label {
        Assurance::Guaranteed => {
            "Guaranteed: such an interval holds the true value at least as often as it says."
        }
        Assurance::Approximate => {
            "Approximate: the interval rests on assumptions about the data, which nothing has checked."
        }
        Assurance::Descriptive => "Descriptive: this is what was measured, and it has no error rate.",
    }
}

/// The answer's labelled lines, each with what a newcomer needs to read it.
fn facts(run: &Snapshot, state: Option<&State>) -> Vec<Value> {
    let fact =
        |key: &str, value: String, meaning: &str| json!({"key": key, "value": value, "meaning": meaning});
    let Some(root) = run.claims.iter().find(|claim| claim.relation == "root") else { return Vec::new() };
    let Some(state) = state else {
        return vec![fact(
            "Why",
            root.detail(),
            "Simjecture recorded this verdict. Inquest has not recomputed it.",
        )];
    };
    let reading = match run.improve {
        Some(_) => {
            "Changed versions of a program, the candidates, were tried. The best was then tested once against the start, the program as it was. A trial is one run, and a case one set of parameter values. Held-out cases are those that the search never saw."
        }
        None => {
            "A trial is one run of a program on one case, a set of parameter values. It passes if its output meets the checks, and otherwise violates them. It is eligible if it meets the preconditions. Code computes the verdict from the trials."
        }
    };
    let mut facts = vec![fact(
        if root.status == ClaimStatus::Open && !run.phase.has_ended() { "So far" } else { "Why" },
        root.detail().replace("; ", ";\n"),
        reading,
    )];
    facts.splice(..0, overview::found(state).map(|answer| fact("Answer", answer, "")));
    let valid = if root.trials.invalid > 0 { " The value itself is of the valid trials alone." } else { "" };
    facts.extend(
        root.estimate
            .iter()
            .map(|found| fact("Estimate", estimate::line(found), &format!("{}{valid}", assurance(found)))),
    );
    for repair in answer::repairs(state) {
        let weakest = state.repair_chain(repair).filter_map(|claim| claim.grade).min();
        let own = weakest
            .filter(|_| weakest != root.grade && repair.status != Status::Open)
            .map(|grade| format!(" Its grade is {grade}. {}", vouching(grade, state)));
        let meaning = format!(
            "A repair is a changed statement that stands in for a falsified one. This one is {}.{}",
            repair.status,
            own.unwrap_or_default()
        );
        let key = if facts.iter().any(|known| known["key"] == "Repair") {
            format!("Repair {}", repair.id)
        } else {
            "Repair".to_owned()
        };
        facts.push(fact(&key, repair.statement.clone(), &meaning));
    }
    facts.extend(answer::counterexample(state).map(|found| {
        fact(
            "Counterexample",
            found,
            "A case that violates the checks, and did so again when it was repeated.",
        )
    }));
    let latest = state.claims.first().and_then(|root| state.attempts_of(root).next_back());
    let deciding = latest.filter(|_| run.improve.is_none()).or(state.final_test());
    if let Some(attempt) = deciding {
        let limit = if root.status == ClaimStatus::Supported {
            "The verdict says nothing of other cases."
        } else {
            ""
        };
        facts.push(fact("Scope", scope::describe(attempt), limit));
    }
    let grade = root.grade.filter(|_| root.status != ClaimStatus::Open);
    facts.extend(grade.map(|grade| fact("Grade", grade.to_string(), vouching(grade, state))));
    facts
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
    let activity = activity.chain(beat.map(rows::heartbeat)).chain(run.cluster.iter().map(rows::queue));
    json!({
        "name": subject.name,
        "place": crate::base::text::command_line(&[subject.place()]),
        "run": Snapshot { claims: Vec::new(), improve: None, ..run.clone() },
        "has_ended": run.phase.has_ended(),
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
    let branch = |tree::TreeRow { claim, prefix }| {
        json!({
            "claim": claim,
            "prefix": prefix,
            "mark": claim.status.mark(),
            "detail": claim.detail(),
        })
    };
    let warnings = run.warnings.iter().map(|warning| format!("Warning: {warning}"));
    let retractions = run
        .retractions()
        .into_iter()
        .map(|line| format!("A retraction is a request to set a claim's evidence aside. {line}"));
    let cautions = run.reservations.iter().cloned().chain(retractions).chain(run.descent()).chain(warnings);
    json!({
        "title": title(run, state.and_then(|state| state.charter.plan.root()).is_some_and(|root| root.is_a_sweep())),
        "mark": run.verdict.mark(),
        "gain": state.and_then(gain::headline).filter(|_| run.verdict == ClaimStatus::Supported),
        "facts": facts(run, state),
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
