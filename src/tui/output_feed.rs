//! Reading a trial's output for the dashboard, again and again while it runs.

use std::path::PathBuf;
use std::sync::{OnceLock, Weak};
use std::time::Duration;

use super::background::Background;
use crate::base::error::{Result, refuse};
use crate::base::limits::SHOWN_STREAM_BYTES;
use crate::base::text::{clip, ends, literal};
use crate::process::identity::Liveness;
use crate::store::record::Record;
use crate::view::campaign::snapshot::RunnerView;
use crate::view::results::logs::{self, LogQuery, OutputSource};

const POLL: Duration = Duration::from_millis(300);

pub struct OutputWanted {
    pub dir: PathBuf,
    pub claim: Option<String>,
    /// Until it is set, the trial is the one that `inquest logs` would choose.
    pub subject: OnceLock<OutputSource>,
}

/// Its lines, and whether more may come.
fn read(wanted: &OutputWanted) -> Result<(Vec<String>, bool)> {
    let is_live = RunnerView::of(&wanted.dir).state != Liveness::Dead;
    let record = Record::open(&wanted.dir)?;
    let state = record.fold()?.state;
    let choose = || {
        logs::choose(
            &record,
            &state,
            &LogQuery { claim: wanted.claim.as_deref(), ..LogQuery::default() },
            is_live,
        )
    };
    let Some(subject) = wanted.subject.get().copied().map_or_else(choose, |known| Ok(Some(known)))? else {
        refuse!("no trial has begun", "look again once one has");
    };
    let _ = wanted.subject.set(subject);
    let logged = subject.logged(&record, &state)?;
    let title = logged
        .as_ref()
        .map_or_else(|| subject.running(&state, is_live, false), |logged| Ok(logged.title.clone()))?;
    let mut lines = vec![literal(&clip(&title, 1000))];
    for (stream, name) in [(1, "stderr"), (0, "stdout")] {
        let bytes = match &logged {
            Some(logged) => logs::recorded(&record, logged.streams[stream])?,
            None => subject.so_far(&record, &state, stream, 0),
        };
        let text = logs::readable(&bytes).replace('\t', "    ");
        let cut =
            if text.len() > SHOWN_STREAM_BYTES { ", whose middle only `inquest logs` shows" } else { "" };
        lines.extend([String::new(), format!("== {name}{cut} ==")].into_iter().filter(|_| !text.is_empty()));
        lines.extend(ends(&text, SHOWN_STREAM_BYTES).lines().map(literal));
    }
    Ok((lines, logged.is_none()))
}

/// Hands `show` the lines whenever they change, for as long as `wanted` lives.
pub fn follow<App: 'static>(
    background: &Background<App>,
    wanted: Weak<OutputWanted>,
    show: fn(&mut App, &Weak<OutputWanted>, Vec<String>),
) {
    background.spawn(move |background| {
        let mut shown = Vec::new();
        while let Some(reading) = wanted.upgrade().map(|wanted| read(&wanted)) {
            let (lines, may_go_on) = reading.unwrap_or_else(|error| (error.lines(), false));
            if lines != shown {
                shown.clone_from(&lines);
                let wanted = wanted.clone();
                background.send(move |app| show(app, &wanted, lines));
            }
            if !may_go_on {
                break;
            }
            std::thread::sleep(POLL);
        }
    });
}
