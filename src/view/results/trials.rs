//! A campaign's trials, read one at a time.

use crate::base::digest::Digest;
use crate::base::error::{Context, Result, refuse};
use crate::ledger::attempt::Attempt;
use crate::ledger::event::Trial;
use crate::store::disk;
use crate::store::record::Record;
use crate::store::trials::with_recorded;

/// Shows `visit` every trial of `attempts`, one attempt after another in their committed order, and whether it counts.
pub fn each(
    record: &Record,
    attempts: &[&Attempt],
    mut visit: impl FnMut(Trial, bool) -> Result<()>,
) -> Result<()> {
    for attempt in attempts {
        with_recorded(record, attempt, |trials| {
            (0..).zip(trials).try_for_each(|(at, trial)| visit(trial, at < attempt.trials()))
        })??;
    }
    Ok(())
}

/// Copies every kept file below `folder`, and returns their number. No other file is overwritten.
pub fn extract(record: &Record, folder: &std::path::Path) -> Result<u64> {
    let mut written = 0;
    each(record, &record.fold()?.state.attempts_in_order(), |trial, _| {
        let place = folder.join(format!("{}/{}/{}", trial.claim, trial.attempt, trial.index + 1));
        for (name, file) in &trial.kept {
            let target = place.join(name.as_str());
            record.check_object(file.sha256)?;
            if target.symlink_metadata().is_err() {
                let copy = || std::fs::copy(record.objects().path(file.sha256), &target);
                std::fs::create_dir_all(disk::folder_of(&target))
                    .and_then(|()| copy())
                    .cannot("write", &target)?;
            } else if Digest::of_file(&target).ok().map(|found| found.0) != Some(file.sha256) {
                let target = target.display();
                refuse!("{target} exists, with other content", "extract into a new folder");
            }
            written += 1;
        }
        Ok(())
    })?;
    Ok(written)
}
