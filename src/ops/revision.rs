//! Starting the next revision of a campaign in its own directory.

use std::fs;
use std::path::Path;

use super::control;
use super::inputs::Inputs;
use super::launch::NewCampaign;
use super::resume::Opening;
use super::source::Source;
use crate::base::digest::Digest;
use crate::base::error::{Context, Error, ErrorKind, Result};
use crate::base::limits::{EARLIER_VERDICTS, REVISIONS_REUSED};
use crate::contract::Contract;
use crate::evidence::contract::Evidence;
use crate::format::manifest::{EarlierVerdict, Revision};
use crate::ledger::claim::{ClaimId, Status};
use crate::ledger::halt::Halt;
use crate::ledger::state::State;
use crate::runner::services::Services;
use crate::store::changeover::{self, Changeover};
use crate::store::folder::Folder;
use crate::store::layout::{DATA_STAMPS, OPERATOR, REPORT, REUSE};
use crate::store::lock::Lock;
use crate::store::record::Record;
use crate::store::tree;

/// `source` as the revision after `current`: with its seed, and with the trials of the latest revisions on offer.
pub fn after(source: &Source, current: &Record, state: &State) -> Source {
    let dir = current.place();
    let earlier = changeover::earlier(&dir).into_iter().rev().take(REVISIONS_REUSED - 1).rev();
    Source { revisions: earlier.chain([dir]).collect(), kept_seed: Some(state.seed), ..source.clone() }
}

/// What the revision after `current` records of those before it.
fn history(contract: &Contract, current: &Record, state: &State, change: String) -> Revision {
    let before = current.manifest.revision.clone().unwrap_or_default();
    let number = current.manifest.revision_number();
    let decided =
        state.claims.iter().filter(|claim| matches!(claim.status, Status::Supported | Status::Falsified));
    let mut verdicts = before.earlier_verdicts;
    verdicts.extend(decided.map(|claim| EarlierVerdict {
        revision: number,
        statement: Digest::of(&claim.statement),
        status: claim.status,
    }));
    verdicts.drain(..verdicts.len().saturating_sub(EARLIER_VERDICTS));
    let has_later_checks = |id: &ClaimId, now: &Evidence| {
        let Some(then) = state.charter.plan.pinned(id) else { return true };
        let has_reused =
            state.attempts.iter().any(|attempt| attempt.claim == *id && attempt.effort.reused > 0);
        (&then.expect, &then.given) != (&now.expect, &now.given)
            || has_reused && before.later_checks.contains(id)
    };
    let pinned = contract.claims().filter_map(|(id, evidence)| Some((id, evidence?)));
    let later_checks =
        pinned.filter(|(id, now)| !now.is_a_sweep() && has_later_checks(id, now)).map(|(id, _)| id).collect();
    Revision { number: number + 1, change, earlier_verdicts: verdicts, later_checks }
}

/// Gives `draft` the inputs that `current` has already, as further names of the same files.
fn share_inputs(current: &Record, draft: &Record) {
    let time = |path: &Path| path.metadata().and_then(|found| found.modified()).ok();
    let link = draft.dir.join(OPERATOR).join("link");
    let earlier = current.manifest.all_inputs();
    for (name, file) in
        draft.manifest.all_inputs().iter().filter(|(name, file)| earlier.get(*name) == Some(*file))
    {
        let [old, new] = [current, draft].map(|record| record.dir.join(record.stored_at(name, file)));
        // Trials see the time of a shared input.
        let is_alike = !draft.manifest.shared_inputs || time(&old) == time(&new);
        if is_alike && current.check_file(name, file).is_ok() {
            // Where no link can be made, the copy serves.
            let _ = fs::hard_link(&old, &link).and_then(|()| fs::rename(&link, &new));
            let _ = fs::remove_file(&link);
        }
    }
}

/// Gives each earlier revision its ending and its report. If that fails, the next launch tries again.
pub fn close_earlier(dir: &Path, services: &Services) {
    for place in changeover::earlier(dir).into_iter().filter(|place| !place.join(REPORT).exists()) {
        let _ =
            Record::hold(&place).and_then(|earlier| control::settle_idle(&earlier, services, Halt::Revised));
    }
}

pub fn start(
    source: &Source,
    inputs: &Inputs,
    current: Record,
    change: String,
    services: Services,
) -> Result<Opening> {
    let dir = current.place();
    let disk = services.disk.clone();
    let changeover = Changeover::begin(&dir, &*disk)?;
    let last_runner = Lock::take(&dir)?;
    if Record::open(&dir)?.origin != current.origin {
        return Err(Error::new(ErrorKind::Locked, "another launch has just started the next revision"));
    }
    let state = current.fold()?.state;
    let source = after(source, &current, &state);
    let campaign = NewCampaign::prepare(&source, inputs, &dir, &services)?;
    let draft = changeover.draft()?;
    fs::create_dir(draft.join(OPERATOR)).cannot("make", &draft)?;
    let lock = Lock::take(&draft)?;
    campaign.write(&draft, Some(history(&source.contract, &current, &state, change)), &services)?;
    share_inputs(&current, &Record::open(&draft)?);
    let _ = fs::copy(current.dir.join(DATA_STAMPS), draft.join(DATA_STAMPS));
    changeover.commit()?;
    let _ = tree::remove(&changeover::place_of(&dir, current.manifest.revision_number()).join(REUSE));
    drop(last_runner);
    close_earlier(&dir, &services);
    campaign.open(Folder::hold(&dir)?, lock, services)
}
