//! Reading campaigns for the screen, which is sent only what has changed.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::background::Background;
use crate::base::error::Result;
use crate::base::text::literal;
use crate::base::units::millis;
use crate::evidence::trial::Outcome;
use crate::ledger::event::{Event, Row};
use crate::ledger::usage::Exchange;
use crate::store::inbox::{self, Order};
use crate::store::record::Record;
use crate::view::campaign::follow::Changes;
use crate::view::campaign::snapshot::{Phase, Snapshot};
use crate::view::campaign::{controller_log, reading};
use crate::view::imported;
use crate::view::runs::history;
use crate::view::words::rows;

/// How far back the transcript is read on opening, and how many lines each list keeps.
const ROWS_READ: u64 = 5000;
const LINES_KEPT: usize = 500;

/// A busy campaign is drawn no more often than this, which spares a slow link.
const FRAME: Duration = Duration::from_millis(100);

#[derive(Clone, Default, PartialEq)]
pub struct CampaignNews {
    pub snapshot: Snapshot,
    /// Whether the operator has asked for a pause that has not come yet.
    pub is_pausing: bool,
    pub transcript: VecDeque<String>,
    pub timeline: VecDeque<String>,
    pub calls: VecDeque<String>,
    pub errors: VecDeque<String>,
    pub log: VecDeque<String>,
}

fn push(lines: &mut VecDeque<String>, line: &str) {
    lines.drain(..lines.len().saturating_sub(LINES_KEPT - 1));
    lines.push_back(line.to_owned());
}

fn call(row: &Row, exchange: &Exchange) -> String {
    let Exchange { route, model, retries, .. } = exchange;
    let tokens = exchange.usage.map_or("tokens unknown".to_owned(), |usage| {
        format!(
            "{} in ({} cached), {} out",
            usage.prompt_tokens, usage.cached_tokens, usage.completion_tokens
        )
    });
    let time = row.recorded_at.strftime("%H:%M:%S");
    let latency = millis(exchange.latency_ms);
    literal(&format!("{time} {:>4}  {route} {model} · {latency} · retries {retries} · {tokens}", row.seq))
}

impl CampaignNews {
    fn absorb(&mut self, row: &Row) {
        let line = rows::line(row);
        let (is_detail, is_error) = match &row.event {
            Event::Seeded(_) | Event::TrialsStarted(_) | Event::Heartbeat(_) => return,
            Event::Trial(trial) => (true, trial.outcome == Outcome::Invalid),
            Event::Acted(acted) => (true, !acted.ok),
            Event::Assistant(_) | Event::Answered(_) => (true, false),
            other => (false, matches!(other, Event::Retry(_) | Event::Recovered(_) | Event::Stopped(_))),
        };
        match &row.event {
            Event::Assistant(turn) => push(&mut self.calls, &call(row, &turn.exchange)),
            Event::Answered(said) if let Some(exchange) = &said.exchange => {
                push(&mut self.calls, &call(row, exchange))
            }
            Event::Retry(_) => push(&mut self.calls, &line),
            _ => {}
        }
        push(&mut self.transcript, &line);
        if !is_detail {
            push(&mut self.timeline, &line);
        }
        if is_error {
            push(&mut self.errors, &line);
        }
    }
}

type Refresh = Box<dyn FnMut(&mut CampaignNews)>;

fn source(dir: &Path) -> Result<Refresh> {
    if imported::detect(dir) {
        let mut log = imported::Log::open(dir, LINES_KEPT);
        let dir = dir.to_owned();
        let mut is_stale = true;
        return Ok(Box::new(move |reading| {
            while let Some(entry) = log.next_entry() {
                is_stale = true;
                push(&mut reading.transcript, &entry.line);
                let is_call = matches!(entry.kind.as_str(), "assistant" | "adjudication");
                push(if is_call { &mut reading.calls } else { &mut reading.timeline }, &entry.line);
            }
            let may_have_changed = std::mem::take(&mut is_stale) || !reading.snapshot.phase.has_ended();
            if may_have_changed && let Ok(snapshot) = reading::snapshot(&dir) {
                reading.snapshot = snapshot;
            }
        }));
    }
    let record = Record::open(dir)?;
    let mut fold = record.fold_from_checkpoint(false)?;
    // Damage is shown as a warning of the snapshot, beside the rows that can still be read.
    let _ = fold.catch_up();
    let mut reader = record.reader_at(fold.state.rows.saturating_sub(ROWS_READ) + 1).ok();
    Ok(Box::new(move |reading| {
        reading.snapshot = Snapshot::refresh(&record, &mut fold);
        while let Some(row) = reader.as_mut().and_then(|reader| reader.next_row().ok()?) {
            reading.absorb(&row);
        }
    }))
}

/// Follows the campaign in `dir` for as long as `wanted` has an owner.
pub fn follow<App: 'static>(
    background: &Background<App>,
    dir: PathBuf,
    wanted: Weak<()>,
    show: fn(&mut App, Result<Arc<CampaignNews>>),
) {
    background.spawn(move |background| {
        let changes = Changes::of(&dir);
        let mut reading = CampaignNews::default();
        let mut sent = Arc::default();
        let mut read = match source(&dir) {
            Ok(read) => read,
            Err(error) => {
                background.send(move |app| show(app, Err(error)));
                return;
            }
        };
        while wanted.strong_count() > 0 {
            let start = Instant::now();
            read(&mut reading);
            reading.log = controller_log::tail(&dir).unwrap_or_default().into();
            reading.is_pausing =
                reading.snapshot.phase == Phase::Running && inbox::order(&dir) == Some(Order::Pause);
            if reading != *sent {
                sent = Arc::new(reading.clone());
                let reading = Arc::clone(&sent);
                let wanted = wanted.clone();
                background.send(move |app| {
                    if wanted.strong_count() > 0 {
                        show(app, Ok(reading));
                    }
                });
            }
            std::thread::sleep(FRAME.max(start.elapsed() * 4));
            changes.wait();
        }
    });
}

pub fn list<App: 'static>(
    background: &Background<App>,
    root: PathBuf,
    show: fn(&mut App, Vec<history::ListedCampaign>),
) {
    background.spawn(move |background| {
        let mut sent = None;
        loop {
            let start = Instant::now();
            let entries = history::list(&root);
            if sent.as_ref() != Some(&entries) {
                sent = Some(entries.clone());
                background.send(move |app| show(app, entries));
            }
            std::thread::sleep(Duration::from_secs(1).max(start.elapsed() * 20));
        }
    });
}
