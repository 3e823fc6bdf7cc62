//! What a foreground runner shows: a bar and the failures on a terminal, and plain lines elsewhere.

use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::output;
use crate::base::text::literal;
use crate::evidence::trial::Outcome;
use crate::ledger::event::Event;
use crate::ledger::state::State;
use crate::runner::recorder::Observer;
use crate::view::campaign::activity;
use crate::view::campaign::progress::Progress;
use crate::view::campaign::usage::TokenUsage;
use crate::view::words::rows;

/// On a terminal, so many invalid trials get a line with their error.
const FAILURES_SHOWN: u32 = 10;

/// Tells only of each action, and of what fails.
pub fn actions() -> Observer {
    Box::new(|row, _| {
        let has_failed = matches!(&row.event, Event::Acted(acted) if !acted.ok);
        if has_failed || matches!(row.event, Event::Intent(_) | Event::Retry(_)) {
            output::tell(rows::line(row));
        }
    })
}

pub fn observer() -> Observer {
    if !std::io::stderr().is_terminal()
        || super::process::environment().get("TERM").is_none_or(|term| term == "dumb")
    {
        return Box::new(|row, state| match &row.event {
            Event::Seeded(_) | Event::TrialsStarted(_) => {}
            Event::Trial(_) => {
                let progress =
                    Progress::of(state, true).map(|progress| format!("  [{}]", progress.describe()));
                output::tell(rows::line(row) + &progress.unwrap_or_default());
            }
            _ => output::tell(rows::line(row)),
        });
    }
    let [waiting, counting] = ["{spinner} {elapsed} {wide_msg}", "{bar:20} {elapsed} {wide_msg}"]
        .map(|text| ProgressStyle::with_template(text).unwrap_or_else(|_| ProgressStyle::default_spinner()));
    let bar = ProgressBar::new_spinner().with_style(waiting.clone()).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(120));
    let mut failures = 0;
    Box::new(move |row, state| {
        match &row.event {
            Event::Intent(_)
            | Event::Decided(_)
            | Event::ProtocolChanged(_)
            | Event::Learned(_)
            | Event::Retry(_)
            | Event::Approval(_)
            | Event::Advice(_) => bar.println(rows::line(row)),
            Event::Acted(acted) if !acted.ok => bar.println(rows::line(row)),
            Event::Trial(trial) if trial.outcome == Outcome::Invalid && failures < FAILURES_SHOWN => {
                failures += 1;
                bar.println(rows::line(row));
            }
            _ => {}
        }
        let progress = Progress::of(state, true);
        bar.set_style(if progress.is_some() { &counting } else { &waiting }.clone());
        if let Some(progress) = progress {
            bar.update(|shown| {
                shown.set_len(progress.planned);
                shown.set_pos(progress.finished);
            });
        }
        bar.set_message(activity(state));
    })
}

fn activity(state: &State) -> String {
    literal(&activity::activity(state).unwrap_or_else(|| {
        format!("waiting for the driver · {}", TokenUsage::of(&state.tokens).describe(true))
    }))
}
