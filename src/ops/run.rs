//! What a launch does in a directory: start a campaign, go on with the one that is there, or start its next revision.

use std::path::Path;

use super::changes::{self, NextStep};
use super::launch::{self, NewCampaign};
use super::resume::{self, Opening, Permit};
use super::source::Source;
use super::{control, revision};
use crate::base::error::{ErrorKind, Result};
use crate::base::phrase::{Mention, Operation, phrase};
use crate::runner::services::Services;
use crate::store::changeover;
use crate::store::record::Record;

pub fn open(source: &Source, dir: &Path, services: Services, permit: Permit) -> Result<Opening> {
    changeover::take_up(dir, &*services.disk)?;
    revision::close_earlier(dir, &services);
    let inputs = source.inputs_for(dir)?;
    if !Record::exists(dir) {
        let campaign = NewCampaign::prepare(source, &inputs, dir, &services)?;
        let (folder, lock) = launch::claim_directory(dir)?;
        if !Record::exists(folder.path()) {
            campaign.write(folder.path(), None, &services)?;
            return campaign.open(folder, lock, services);
        }
    }
    let record = Record::hold(dir)?;
    let mut has_another_cluster = false;
    match changes::next_step(source, &inputs, &record, &services, permit)? {
        NextStep::Revise(change) => return revision::start(source, &inputs, record, change, services),
        NextStep::GoOn(Some(settings)) => {
            has_another_cluster = settings.dask.is_some();
            control::extend(dir, settings, &services)?;
        }
        NextStep::GoOn(None) => {}
    }
    inputs.remember(&record.dir);
    resume::take_up_unless_reported(record, source, services, permit).map_err(|error| match error.kind() {
        ErrorKind::Locked if has_another_cluster => error.with_hint(phrase![
            "it keeps its cluster until you ",
            Mention::Operation(Operation::Pause),
            " it and repeat ",
            Mention::ResumingLaunch
        ]),
        _ => error,
    })
}
