//! Telling the operator of a change once: on the screen, and through `[notify]`.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use super::output;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text;
use crate::contract::Notify;
use crate::ledger::event::Pauser;
use crate::store::disk;
use crate::store::layout::ANNOUNCED;
use crate::view::snapshot::Snapshot;

const NOTIFY_TIMEOUT: Duration = Duration::from_secs(60);

/// Sends a notification that is still owed, and says whether `snapshot` is news to the operator.
///
/// The file has two lines, what was shown and what was sent. Each is written after the deed, so a crash
/// or a failed command repeats a notification and never loses it.
pub fn announce(dir: &Path, snapshot: &Snapshot, notify: Option<&Notify>, folder: &Path) -> bool {
    // An outage stays one piece of news however its error changes. A refusal with another status is a new one.
    let refusal = snapshot
        .reason
        .as_deref()
        .filter(|_| snapshot.paused_by == Some(Pauser::Provider))
        .and_then(|reason| reason.split([':', '\n']).next());
    let cause = refusal.or(snapshot.paused_by.map(Pauser::name)).unwrap_or_default();
    let standing = format!(
        "{} {cause} {} {}",
        snapshot.phase,
        snapshot.iterations,
        snapshot.claims.iter().map(|c| c.evidence_count).sum::<u64>()
    );
    let file = File::options().read(true).write(true).create(true).truncate(false).open(dir.join(ANNOUNCED));
    let (Ok(mut file), mut text) = (file, String::new()) else { return true };
    let _ = fs2::FileExt::lock_exclusive(&file).and_then(|()| file.read_to_string(&mut text));
    let (shown, mut sent) =
        text.trim_end_matches('\n').split_once('\n').unwrap_or((text.trim_end_matches('\n'), ""));
    let is_owed = snapshot.phase.has_ended() || snapshot.paused_by.is_some_and(|by| by != Pauser::Operator);
    if let Some(notify) = notify.filter(|_| is_owed && sent != standing) {
        match send(notify, dir, snapshot, folder) {
            Ok(()) => sent = &standing,
            Err(error) if shown != standing => {
                output::tell(format!("warning: [notify] failed: {}", text::literal(&error.to_string())))
            }
            Err(_) => {}
        }
    }
    let updated = format!("{standing}\n{sent}\n");
    if updated != text {
        let _ = file
            .rewind()
            .and_then(|()| file.write_all(updated.as_bytes()))
            .and_then(|()| file.set_len(updated.len() as u64));
    }
    shown != standing
}

fn send(notify: &Notify, dir: &Path, snapshot: &Snapshot, folder: &Path) -> Result<()> {
    let (environment, failure) = (super::environment(), |message: String| Error::new(ErrorKind::Io, message));
    let program = notify.command.first().and_then(|name| environment.locate(name, folder));
    let mut command = environment.command(program.ok_or_else(|| failure("its program is gone".to_owned()))?);
    command.args(&notify.command[1..]).current_dir(folder).env("INQUEST_RUN_DIR", std::path::absolute(dir)?);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
    let (stdin, status) = (child.stdin.take(), disk::pretty(snapshot)?);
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
