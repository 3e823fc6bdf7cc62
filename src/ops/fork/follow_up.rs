//! A new question about an old campaign's program. It has a ledger of its own, and starts with what that one found.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use super::child::{self, ChildFolder};
use super::workspace;
use crate::base::error::{Context, Result, refuse};
use crate::base::limits::EARLIER_TRIALS;
use crate::base::phrase::Operation;
use crate::contract::Contract;
use crate::evidence::files::Files;
use crate::format::line;
use crate::format::manifest::Manifest;
use crate::ledger::attempt::Attempt;
use crate::ledger::charter::CompletionPolicy;
use crate::ledger::forerunner::Forerunner;
use crate::ledger::semantics::Semantics;
use crate::ledger::state::State;
use crate::ops::launch;
use crate::ops::resume::{Opening, Permit};
use crate::ops::reuse::ReusableTrials;
use crate::ops::source::Source;
use crate::runner::services::Services;
use crate::store::layout::{TRANSCRIPT, WORKSPACE};
use crate::store::objects::copy_out;
use crate::store::record::Record;
use crate::store::{disk, offers};
use crate::view::results::trial_table::{self, TableReader};
use crate::view::results::trials::PickedTrials;
use crate::view::told::briefing;

/// `inherited` with `question` in the place of all that its campaign asked and planned.
pub fn source(inherited: Source, question: &str) -> Source {
    let contract = Contract {
        hypothesis: question.to_owned(),
        completion: CompletionPolicy::Answer,
        drafted_by: None,
        run_directory: None,
        seed: None,
        alpha_split: None,
        intervention: Vec::new(),
        guided_commission: None,
        ..inherited.contract.with_evidence_of(&Contract::about(""))
    };
    Source { contract, originals: [None, None], ..inherited }
}

/// Writes each claim's latest evidence and its trials into a new folder of `workspace`, and returns that folder's name.
fn write_trials(parent: &Record, state: &State, workspace: &Path) -> Result<String> {
    let mut names =
        (1..).map(|number| if number == 1 { "earlier".to_owned() } else { format!("earlier-{number}") });
    let is_free = |name: &String| {
        workspace.join(name).symlink_metadata().is_err()
            && parent.manifest.inputs.keys().all(|input| input.as_str().split('/').next() != Some(name))
    };
    let name = names.find(is_free).unwrap_or_default();
    let folder = workspace.join(&name);
    fs::create_dir(&folder).cannot("make", &folder)?;
    let mut room = EARLIER_TRIALS;
    for claim in state.claims_in_order() {
        let attempts: Vec<&Attempt> = state.attempts_of(claim).collect();
        let Some(latest) = attempts.last() else { continue };
        let evidence = state.charter.plan.pinned(&claim.id).unwrap_or(&latest.evidence);
        let path = folder.join(format!("{}.json", claim.id));
        fs::write(&path, disk::pretty(&evidence.clone().with_points_listed())?).cannot("write", &path)?;
        let Some(left) = room.checked_sub(attempts.iter().map(|attempt| attempt.trials()).sum()) else {
            continue;
        };
        room = left;
        let path = folder.join(format!("{}.csv", claim.id));
        let mut table = BufWriter::new(File::create(&path).cannot("write", &path)?);
        trial_table::csv(&PickedTrials::of(parent, state, &attempts), TableReader::Program, &mut table)?;
        table.flush().cannot("write", &path)?;
    }
    Ok(name)
}

/// The files that could be edited are the new driver's own. Where no driver has had them, they come from the record.
fn furnish(parent: &Record, state: &State, dir: &Path) -> Result<()> {
    workspace::restore(parent, state, true, dir)?;
    for (name, file) in &parent.manifest.editable {
        let target = name.resolve(&dir.join(WORKSPACE))?;
        if target.symlink_metadata().is_err() {
            copy_out(&parent.objects().path(file.sha256), file, &target)?;
        }
    }
    Ok(())
}

fn make(parent: &Record, source: &Source, dir: &Path, services: &Services) -> Result<()> {
    let contract = &source.contract;
    if contract.hypothesis.trim().is_empty() {
        refuse!("the question is empty", "ask it in a sentence or two");
    }
    if !contract.has_free_driver() {
        refuse!(
            "the campaign had no model and no agent, so nobody would take up the question",
            ["give ", Operation::Ask, " a model with its base URL, or an agent"]
        );
    }
    contract.validate()?;
    child::require_a_place(parent, dir)?;
    let fold = parent.fold()?;
    let state = &fold.state;
    let now = services.clock.now();
    let mut manifest = Manifest {
        format_version: line::VERSION,
        semantics: Semantics::CURRENT,
        campaign_id: launch::id_for(dir, now)?,
        created_at: now,
        revision: None,
        contract_file: None,
        hypothesis: contract.statement(),
        instruction: contract.trimmed_instruction(),
        completion: contract.completion,
        seed: launch::fresh_seed()?,
        alpha_split: None,
        // An equal share that was planned may be larger than the level that now has its number.
        spent_levels: state.statistical_attempts.max(state.charter.equal_shares()),
        editable: Files::new(),
        improve: None,
        earlier_search: None,
        drafted_by: None,
        evidence: None,
        claims: Vec::new(),
        budget: contract.budget.clone(),
        guided_commissioning: None,
        ..Manifest::clone(&parent.manifest)
    };
    let equipment = source.equip(&manifest, services)?;
    let lending = Source { reuse: vec![parent.place()], ..source.clone() };
    let reusable = ReusableTrials::gather(&lending, &manifest.inputs)?;
    let folder = ChildFolder::beside(dir, parent)?;
    offers::store(&reusable.offers, folder.path())?;
    furnish(parent, state, folder.path())?;
    let tables = write_trials(parent, state, &folder.path().join(WORKSPACE))?;
    manifest.forerunner = Some(Forerunner {
        campaign_id: parent.manifest.campaign_id.clone(),
        head: fold.cursor.head,
        account: briefing::account(state, &tables),
        notebook: state.notebook.iter().cloned().collect(),
    });
    manifest.catalog = equipment.toolchain.catalog.digests();
    manifest.operator_input = launch::write_operator_input(
        source,
        &manifest.all_inputs(),
        BTreeMap::new(),
        folder.path(),
        &*services.disk,
    )?;
    disk::replace(&*services.disk, &folder.path().join(TRANSCRIPT), b"")?;
    folder.publish(&disk::pretty(&manifest)?, dir, services, |_| Ok(()))
}

/// Makes the follow-up of `parent` in `dir` or, if the same `source` has made it already, goes on with it.
pub fn open(
    parent: &Record,
    source: &Source,
    dir: &Path,
    services: Services,
    permit: Permit,
) -> Result<Opening> {
    if !Record::exists(dir) {
        make(parent, source, dir, &services)?;
    }
    child::take_up(dir, source, services, permit, |child| {
        let followed = child.manifest.forerunner.as_ref().map(|earlier| &earlier.campaign_id);
        Ok(followed == Some(&parent.manifest.campaign_id) && child.launch()?.contract == source.contract)
    })
}
