//! A campaign's first page: what the report holds, and the trials in flight.

use std::path::Path;

use serde_json::{Value, json};

use super::site::ServedFolder;
use crate::base::error::Result;
use crate::base::text::clip;
use crate::evidence::cases;
use crate::ledger::attempt::Attempt;
use crate::view::page::subject::PageCampaign;
use crate::view::page::{answer, evidence};

/// Past so many rows the evidence is fetched apart, so that the answer never waits for it.
const ROWS_READ_AT_ONCE: u64 = 3000;
const RUNNING_NAMED: u64 = 8;

fn running(subject: &PageCampaign) -> Vec<Value> {
    let number = subject.run.progress.as_ref().map_or(0, |progress| progress.running.min(RUNNING_NAMED));
    let of = |attempt: &Attempt| {
        let begun = attempt.unfinished().take(number as usize).filter_map(|index| attempt.spec(index));
        Vec::from_iter(begun.map(|spec| {
            let case = clip(&cases::describe(&spec.case), 120).into_owned();
            json!({"claim": attempt.claim, "attempt": attempt.number, "number": spec.index + 1, "case": case})
        }))
    };
    let attempts = subject.state().into_iter().flat_map(|state| state.attempts_in_flight());
    attempts.filter(|attempt| attempt.finding.is_none()).flat_map(of).take(number as usize).collect()
}

pub fn overview(site: &ServedFolder, dir: &Path) -> Result<String> {
    let subject = site.open(dir)?;
    let is_small = subject.own.is_none() || subject.run.rows <= ROWS_READ_AT_ONCE;
    let evidence = is_small.then(|| evidence::of(&subject)).transpose()?;
    let own = json!({"tab": "overview", "running": running(&subject)});
    site.render_about(&subject, "overview.html", [answer::of(&subject), own].into_iter().chain(evidence))
}

/// The part of the overview that reads the trials.
pub fn evidence(site: &ServedFolder, dir: &Path) -> Result<String> {
    let subject = site.open(dir)?;
    site.render_about(&subject, "evidence_apart.html", [evidence::of(&subject)?])
}
