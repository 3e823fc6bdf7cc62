//! Equipping this machine to run a record's trials again.

use super::ownership;
use super::source::Source;
use crate::audit::replay::{self, Replay};
use crate::base::error::{Result, refuse};
use crate::base::phrase::{Argument, Mention};
use crate::contract::{BackendChoice, SandboxChoice};
use crate::format::manifest::Launch;
use crate::runner::services::Services;
use crate::store::record::Record;
use crate::store::withheld::Withheld;

/// The record may be anyone's, so its choice of sandbox and its stored paths count only with `trusted`, or if this
/// user made it here.
pub fn replay(record: &Record, claim: Option<&str>, services: &Services, trusted: bool) -> Result<Replay> {
    if !Withheld::from(record).is_empty() {
        refuse!(
            "this copy lacks the hidden files, without which no trial can be judged",
            "ask its author for an export that has them"
        );
    }
    let Launch { contract, origin, .. } = record.launch()?;
    let trusted = trusted || ownership::own_folder(record, &services.environment).is_some();
    let state = record.fold()?.state;
    claim.map(|id| state.require_claim(id)).transpose()?;
    let mut contract = contract.without_drivers();
    contract.validate()?;
    contract.execution.backend = BackendChoice::Local;
    contract.execution.jobs = None;
    if !trusted {
        contract.execution.sandbox = SandboxChoice::Auto;
    }
    let folder = origin.filter(|_| trusted).map_or(record.dir.clone(), |origin| origin.folder.into());
    let source = Source { is_trusted: trusted, ..Source::new(contract, &folder) };
    let inputs = record.manifest.all_inputs();
    if let Some(path) = source.outside(&inputs).first().filter(|_| !trusted) {
        refuse!(
            "the trials use {path}, outside the run",
            ["if you trust this record, ", Mention::TurnOn(Argument::Trust)]
        );
    }
    replay::replay(record, &state, claim, &mut source.equip(&record.manifest, services)?.toolchain)
}
