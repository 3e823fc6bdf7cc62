//! Telling the operator of a change once: on the screen, and through `[notify]`.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use super::ownership;
use crate::base::error::{Error, ErrorKind, Result};
use crate::contract::Notify;
use crate::ledger::event::Pauser;
use crate::process::environment::Environment;
use crate::runner::recorder::Observer;
use crate::store::disk;
use crate::store::layout::ANNOUNCED;
use crate::store::record::Record;
use crate::view::campaign::reading;
use crate::view::campaign::snapshot::Snapshot;

const NOTIFY_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Announcement {
    /// Whether the operator has not been shown this standing yet.
    pub is_news: bool,
    /// Why the notification failed, the first time that it does.
    pub failure: Option<Error>,
}

/// The run's own `[notify]`, and the folder to run it in. A stranger's stored path is never followed, so a notification
/// that needs one waits for the launch to be repeated.
pub fn stored(record: &Record, environment: &Environment) -> Result<Option<(Notify, PathBuf)>> {
    let launch = record.launch()?;
    let folder = ownership::own_folder(record, environment).or(launch.outside.is_empty().then(|| ".".into()));
    Ok(launch.contract.notify.zip(folder))
}

/// Like [`announce`], with the run's own `[notify]`.
pub fn announce_stored(dir: &Path, snapshot: &Snapshot, environment: &Environment) -> Result<Option<Error>> {
    let record = Record::open(dir)?;
    let (notify, folder) = stored(&record, environment)?.unzip();
    if notify.is_none() && !record.launch()?.outside.is_empty() {
        return Ok(None);
    }
    Ok(announce(dir, snapshot, notify.as_ref(), &folder.unwrap_or_default(), environment).failure)
}

/// Sends a notification that is still owed, and takes the standing to be shown.
pub fn announce(
    dir: &Path,
    snapshot: &Snapshot,
    notify: Option<&Notify>,
    folder: &Path,
    environment: &Environment,
) -> Announcement {
    update(dir, snapshot, notify, folder, environment, true)
}

/// Watches a runner's rows, and notifies of a request for approval while jobs still keep the runner from pausing.
pub fn early_notifier(dir: &Path, notify: &Notify, folder: &Path, environment: &Environment) -> Observer {
    let context = (dir.to_owned(), notify.clone(), folder.to_owned(), environment.clone());
    let mut last = None;
    Box::new(move |_, state| {
        let waiting = state.approvals.front().filter(|_| state.awaits_operator()).map(|request| request.row);
        if waiting.is_some() && waiting != last && state.jobs().next().is_some() {
            last = waiting;
            let (dir, notify, folder, environment) = context.clone();
            // If this fails, the notification is still owed at the pause.
            let _ = std::thread::Builder::new().spawn(move || {
                let snapshot = reading::snapshot(&dir).ok().filter(|snapshot| snapshot.approval.is_some());
                if let Some(snapshot) = snapshot {
                    update(&dir, &snapshot, Some(&notify), &folder, &environment, false);
                }
            });
        }
    })
}

/// Names a standing, so that the same one is known again.
fn standing(snapshot: &Snapshot) -> String {
    if let Some(waiting) = &snapshot.approval {
        return format!("approval {}", waiting.row);
    }
    // An outage stays one piece of news however its error changes. A refusal with another status is a new one.
    let refusal = snapshot
        .refused_with
        .filter(|_| snapshot.paused_by == Some(Pauser::Provider))
        .map(|status| format!("HTTP {status}"));
    let cause = refusal.as_deref().or(snapshot.paused_by.map(Pauser::name)).unwrap_or_default();
    let trials: u64 = snapshot.claims.iter().map(|claim| claim.evidence_count).sum();
    format!("{} {cause} {} {trials}", snapshot.phase, snapshot.iterations)
}

/// The file has two lines, what was shown and what was sent. Each is written after the deed, so a crash
/// or a failed command repeats a notification and never loses it.
fn update(
    dir: &Path,
    snapshot: &Snapshot,
    notify: Option<&Notify>,
    folder: &Path,
    environment: &Environment,
    is_shown: bool,
) -> Announcement {
    let standing = standing(snapshot);
    let file = File::options().read(true).write(true).create(true).truncate(false).open(dir.join(ANNOUNCED));
    let Ok(mut file) = file else {
        return Announcement { is_news: true, failure: None };
    };
    let mut text = String::new();
    let mut failure = None;
    disk::adopt(&file, dir);
    let _ = fs2::FileExt::lock_exclusive(&file).and_then(|()| file.read_to_string(&mut text));
    let (shown, mut sent) =
        text.trim_end_matches('\n').split_once('\n').unwrap_or((text.trim_end_matches('\n'), ""));
    let has_paused_itself =
        snapshot.paused_by.is_some_and(|by| !matches!(by, Pauser::Operator | Pauser::Approval));
    let is_owed = snapshot.phase.has_ended() || has_paused_itself || snapshot.approval.is_some();
    if let Some(notify) = notify.filter(|_| is_owed && sent != standing) {
        match send(notify, dir, snapshot, folder, environment) {
            Ok(()) => sent = &standing,
            Err(error) if shown != standing => failure = Some(error.at("[notify] failed")),
            Err(_) => {}
        }
    }
    let updated = format!("{}\n{sent}\n", if is_shown { &standing } else { shown });
    if updated != text {
        let _ = file
            .rewind()
            .and_then(|()| file.write_all(updated.as_bytes()))
            .and_then(|()| file.set_len(updated.len() as u64));
    }
    Announcement { is_news: shown != standing, failure }
}

fn send(
    notify: &Notify,
    dir: &Path,
    snapshot: &Snapshot,
    folder: &Path,
    environment: &Environment,
) -> Result<()> {
    let failure = |message: String| Error::new(ErrorKind::Io, message);
    let program = notify.command.first().and_then(|name| environment.locate(name, folder));
    let mut command = environment.command(program.ok_or_else(|| failure("its program is gone".to_owned()))?);
    command.args(&notify.command[1..]).current_dir(folder).env("INQUEST_RUN_DIR", std::path::absolute(dir)?);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
    let stdin = child.stdin.take();
    let status = disk::pretty(snapshot)?;
    // A command that never reads must not block the wait below.
    std::thread::Builder::new().spawn(move || stdin.map(|mut stdin| stdin.write_all(&status)))?;
    let start = Instant::now();
    loop {
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => return Err(failure(status.to_string())),
            None if start.elapsed() > NOTIFY_TIMEOUT => {
                child.kill().and_then(|()| child.wait())?;
                return Err(failure(format!("it did not finish in {} s", NOTIFY_TIMEOUT.as_secs())));
            }
            None => std::thread::sleep(Duration::from_millis(5)),
        }
    }
}
