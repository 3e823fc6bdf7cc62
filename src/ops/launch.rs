//! Making a run directory. The manifest is written last, so a campaign exists whole or not at all.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use super::inputs::{InputKinds, Inputs};
use super::resume::Opening;
use super::reuse::ReusableTrials;
use super::source::Source;
use super::{commits, ownership};
use crate::base::digest::Digest;
use crate::base::error::{Context, Error, ErrorKind, Result, refuse};
use crate::base::path::RelPath;
use crate::base::phrase::Argument;
use crate::catalog::guide::Guide;
use crate::evidence::files::{Files, are_large};
use crate::exec::runtime::data::DataSet;
use crate::format::line::VERSION;
use crate::format::manifest::{FORMAT, Launch, LaunchState, Manifest, Revision, Software};
use crate::ledger::semantics::Semantics;
use crate::runner::dispatcher::Ready;
use crate::runner::equipment::Equipment;
use crate::runner::services::Services;
use crate::store::disk::{self, DRAFT_PREFIX};
use crate::store::folder::Folder;
use crate::store::journal::Journal;
use crate::store::layout::{
    GIT_ATTRIBUTES, HYPOTHESIS, INPUTS, INSTRUCTION, LAUNCH, LOCK, LOG, MANIFEST, OBJECTS, OPERATOR, REUSE,
    TRANSCRIPT,
};
use crate::store::lock::Lock;
use crate::store::offers;
use crate::store::record::Record;

/// "YYYYMMDDTHHMMSSZ-xxxxxxxx".
pub fn campaign_id(now: Timestamp) -> Result<String> {
    Ok(format!("{}-{}", now.strftime("%Y%m%dT%H%M%SZ"), &Digest::random()?.short()[..8]))
}

/// The id of a campaign that is made in `dir`. A folder that has just been named by [`campaign_id`] gives its name.
pub(super) fn id_for(dir: &Path, now: Timestamp) -> Result<String> {
    let is_fresh = |name: &String| {
        let Some((time, tail)) = name.split_once('-') else { return false };
        let made = jiff::civil::DateTime::strptime("%Y%m%dT%H%M%SZ", time)
            .and_then(|at| jiff::tz::Offset::UTC.to_timestamp(at));
        let is_drawn = tail.len() == 8 && tail.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_drawn && made.is_ok_and(|made| (0..3600).contains(&now.duration_since(made).as_secs()))
    };
    let name = crate::base::error::shown(dir).file_name().map(|name| name.to_string_lossy().into_owned());
    name.filter(is_fresh).map_or_else(|| campaign_id(now), Ok)
}

/// The real path of `dir`, or of the nearest folder above it that exists.
pub fn real_place(dir: &Path) -> Result<PathBuf> {
    Ok(std::path::absolute(dir)?.ancestors().find_map(|above| above.canonicalize().ok()).unwrap_or_default())
}

/// Makes `dir`, which must be new, empty, or left by a launch that did not get to its manifest.
pub(super) fn claim_directory(dir: &Path) -> Result<(Folder, Lock)> {
    let names: Vec<_> =
        dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name()).collect();
    // Without a lock beside it, a file of one of these names may well be the operator's own.
    let has_lock = dir.join(LOCK).exists();
    let ours = |name: &std::ffi::OsString| {
        [OPERATOR, OBJECTS, TRANSCRIPT, LOG].iter().any(|own| name == *own)
            || has_lock && [INPUTS, REUSE, GIT_ATTRIBUTES].iter().any(|own| name == *own)
            || name.as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes())
    };
    if !names.iter().all(ours) && !Record::exists(dir) {
        let dir = dir.display();
        refuse!(
            "{dir} is not empty, and is not a campaign",
            ["choose a new or empty directory for ", Argument::Output]
        );
    }
    fs::create_dir_all(dir.join(OPERATOR))
        .cannot("make", dir)
        .map_err(|error| error.with_kind(ErrorKind::Input))?;
    let folder = Folder::hold(dir)?;
    Lock::take(folder.path()).map(|lock| (folder, lock))
}

/// A campaign that has passed every check, and is yet to be written.
pub struct NewCampaign<'a> {
    source: &'a Source,
    inputs: &'a Inputs,
    equipment: Equipment,
    launch_state: LaunchState,
    software: Vec<Software>,
    guide: Option<(Guide, PathBuf)>,
    reusable: ReusableTrials,
    contract_file: Option<Digest>,
}

impl<'a> NewCampaign<'a> {
    /// Finds all that the campaign of `source` needs, in order to run in `dir`.
    pub fn prepare(source: &'a Source, inputs: &'a Inputs, dir: &Path, services: &Services) -> Result<Self> {
        let program = source.program_text(inputs);
        let (mut equipment, launch_state) = source.equip_for(&program, inputs, services)?;
        let guide = source.guide(&services.environment)?;
        if let Some(name) = guide.as_ref().and_then(|(guide, _)| guide.capability()) {
            equipment.toolchain.catalog.capability(name)?;
        }
        let place = real_place(dir)?;
        if let Some(path) =
            equipment.toolchain.data.iter().flat_map(DataSet::mounts).find(|path| place.starts_with(path))
        {
            let path = path.display();
            refuse!(
                "the run directory would lie inside the data set {path}, and change it",
                ["choose another ", Argument::Output]
            );
        }
        let reusable = ReusableTrials::gather(source, &inputs.files)?;
        equipment.reach_cluster(services).map_err(|flaw| source.locate(flaw))?;
        Ok(Self {
            source,
            inputs,
            software: equipment.toolchain.software(&inputs.files, &program.called),
            equipment,
            launch_state,
            guide,
            reusable,
            contract_file: source.contract_file(dir),
        })
    }

    /// Becomes ready to run, once it has been written to `folder`.
    pub fn open(self, folder: Folder, lock: Lock, services: Services) -> Result<Opening> {
        let journal = Journal::open(Record::within(folder)?, lock, Arc::clone(&services.disk))?;
        Ok(Opening::Ready(Box::new(Ready { journal, equipment: self.equipment, services })))
    }

    pub fn write(&self, dir: &Path, revision: Option<Revision>, services: &Services) -> Result<()> {
        let Self { source, inputs, equipment, guide, reusable, .. } = self;
        offers::store(&reusable.offers, dir)?;
        let contract = &source.contract;
        let disk = &*services.disk;
        let now = services.clock.now();
        if dir.join(TRANSCRIPT).metadata().is_ok_and(|transcript| transcript.len() > 0) {
            let dir = crate::base::error::shown(dir).display().to_string();
            refuse!(
                "{dir} holds a transcript, and its {MANIFEST} is gone",
                "restore that file, or choose another directory"
            );
        }
        fs::create_dir_all(dir.join(OBJECTS)).cannot("make", dir)?;
        inputs.store(contract, disk, dir)?;
        let InputKinds { fixed, editable, hidden } = inputs.by_kind(contract);
        let guided = guide.as_ref().map(|(guide, path)| guide.copies(path)).transpose()?.unwrap_or_default();
        let operator_input = write_operator_input(source, &inputs.files, guided, dir, disk)?;
        let seed = source.seed().or(self.reusable.seed).unwrap_or(fresh_seed()?);
        let manifest = Manifest {
            format: FORMAT.to_owned(),
            format_version: VERSION,
            semantics: Semantics::CURRENT,
            campaign_id: id_for(dir, now)?,
            created_at: now,
            revision,
            contract_file: self.contract_file,
            hypothesis: contract.statement(),
            instruction: contract.trimmed_instruction(),
            completion: contract.completion,
            seed,
            alpha: contract.alpha,
            spent_levels: reusable.spent_levels(),
            reviewed: contract.reviewer.is_some(),
            alpha_split: contract.alpha_split,
            approval: contract.approval,
            retractions: contract.retractions,
            shared_inputs: are_large(&fixed),
            launch_state: Some(self.launch_state.clone()),
            software: self.software.clone(),
            inputs: fixed,
            editable,
            hidden,
            improve: contract.improve.clone(),
            earlier_search: reusable.earlier_search.clone(),
            forerunner: None,
            drafted_by: contract.drafted_by.clone(),
            is_a_draft: services.draft_check.is_some(),
            evidence: contract.evidence.clone(),
            claims: contract.claim.clone(),
            budget: contract.budget.clone(),
            catalog: equipment.toolchain.catalog.digests(),
            guided_commissioning: guide.as_ref().map(|(guide, _)| guide.digest()),
            operator_input,
        };
        disk::replace(disk, &dir.join(TRANSCRIPT), b"")?;
        disk::replace(disk, &dir.join(MANIFEST), &disk::pretty(&manifest)?)?;
        ownership::seal(&Record::open(dir)?, &services.environment);
        disk.sync_folder(&dir.join("..")).cannot("sync", dir)
    }
}

/// Writes the operator's texts, `launch.json` and the files `more`, and returns their digests.
pub fn write_operator_input(
    source: &Source,
    inputs: &Files,
    more: BTreeMap<String, Vec<u8>>,
    dir: &Path,
    disk: &dyn disk::Disk,
) -> Result<BTreeMap<RelPath, Digest>> {
    let contract = &source.contract;
    let [hypothesis, instruction] = source.originals.clone();
    let mut outside = source.outside(inputs);
    outside.extend(commits::are_used_by(contract).then(|| "the contract's git repository".to_owned()));
    let origin = source.origin.clone().filter(|_| !outside.is_empty());
    let private: std::collections::BTreeSet<_> = source
        .private
        .iter()
        .filter(|_| contract.agent.is_some())
        .chain(&source.hidden_paths())
        .map(|path| path.display().to_string())
        .collect();
    disk::replace(disk, &dir.join(GIT_ATTRIBUTES), b"* -text\n")?;
    let files = [
        (
            HYPOTHESIS,
            hypothesis.or(Some(
                if contract.hypothesis.is_empty() {
                    contract.statement()
                } else {
                    contract.hypothesis.clone()
                }
                .into_bytes(),
            )),
        ),
        (INSTRUCTION, instruction.or(contract.instruction.clone().map(String::into_bytes))),
        (
            LAUNCH,
            Some(disk::pretty(&Launch {
                contract: contract.clone(),
                outside,
                origin,
                private: private.into_iter().collect(),
            })?),
        ),
    ];
    let write = |(name, bytes): (String, Vec<u8>)| {
        let path = dir.join(&name);
        fs::create_dir_all(disk::folder_of(&path)).cannot("make", &path)?;
        disk::replace(disk, &path, &bytes)?;
        Ok((RelPath::try_from(name).map_err(Error::damaged)?, Digest::of(bytes)))
    };
    files
        .into_iter()
        .filter_map(|(name, bytes)| Some((name.to_owned(), bytes?)))
        .chain(more)
        .map(write)
        .collect()
}

/// A drawn seed stays below 2^53, so that every JSON reader keeps it exactly.
pub(super) fn fresh_seed() -> Result<u64> {
    Ok(Digest::random()?.draw("seed", 0) >> 11)
}
