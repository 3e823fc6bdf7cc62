//! Making every check that a launch makes, and nothing else.

use std::path::Path;

use super::changes::{self, NextStep};
use super::forecast::Forecaster;
use super::inputs::Inputs;
use super::resume::Permit;
use super::reuse::ReusableTrials;
use super::revision;
use super::source::Source;
use crate::base::error::Result;
use crate::evidence::caution::Caution;
use crate::evidence::contract::Evidence;
use crate::exec::runtime::data::DataSet;
use crate::exec::runtime::toolchain::Toolchain;
use crate::ledger::claim::ClaimId;
use crate::ledger::cluster::HostStanding;
use crate::runner::equipment::Equipment;
use crate::runner::services::Services;
use crate::store::record::Record;
use crate::view::planned::preview::Preview;

/// The same for a launch into `dir`, which may hold an earlier revision.
pub fn check_in(source: &Source, dir: &Path, services: &Services) -> Result<Preview> {
    if !Record::exists(dir) {
        return check(source, services);
    }
    let current = Record::open(dir)?;
    let state = current.fold()?.state;
    let number = current.manifest.revision_number();
    let inputs = source.inputs_for(dir)?;
    let next = |revise| {
        changes::next_step(source, &inputs, &current, services, Permit { revise, ..Permit::default() })
    };
    let (next, condition) = match next(false) {
        Ok(next) => (next, ""),
        Err(_) => (next(true)?, " only with --revise"),
    };
    let step = match next {
        NextStep::Revise(change) => format!("{} would start{condition}, since {change}", number + 1),
        NextStep::GoOn(None) if state.ended.is_some() => {
            format!("{number} has ended, so nothing would run; the rest is for a further revision")
        }
        NextStep::GoOn(_) => format!("{number} would go on, with the trials that it has"),
    };
    let mut preview = preview(&revision::after(source, &current, &state), inputs, services)?;
    // That line says what is new, so the earlier revisions need not.
    preview.unfit.retain(|(name, _)| !Path::new(name).starts_with(current.place()));
    Ok(Preview { revision: Some(step), ..preview })
}

pub fn check(source: &Source, services: &Services) -> Result<Preview> {
    preview(source, source.inputs()?, services)
}

/// What a campaign needs, with the machines of its cluster as its trials would find them.
pub fn equipped(
    source: &Source,
    inputs: &Inputs,
    services: &Services,
) -> Result<(Toolchain, Vec<HostStanding>)> {
    let (mut equipment, _) = source.equip_new(inputs, services)?;
    equipment.reach_cluster(services).map_err(|flaw| source.locate(flaw))?;
    let Equipment { mut toolchain, backend, .. } = equipment;
    let hosts = backend.examine(&mut toolchain, &inputs.files)?;
    Ok((toolchain, hosts))
}

fn preview(source: &Source, inputs: Inputs, services: &Services) -> Result<Preview> {
    let (mut toolchain, hosts) = equipped(source, &inputs, services)?;
    let inputs = inputs.files;
    let programs = source
        .contract
        .pinned()
        .flat_map(|(_, evidence)| evidence.programs().map(move |(_, word)| (evidence, word)));
    let runtimes = programs
        .filter_map(|(evidence, word)| toolchain.tooling_for(evidence, word, &inputs).ok()?.runtime)
        .collect();
    let reusable = ReusableTrials::gather(source, &inputs)?;
    let unfit = reusable.unfit.clone();
    let spent_levels = reusable.spent_levels();
    let forecasts = Forecaster::plan(source, &inputs, reusable, &mut toolchain)?.into_iter().collect();
    let pinned = source.contract.claims().filter_map(|(id, evidence)| Some((id, evidence?)));
    let cautions = pinned.map(|(id, evidence)| {
        let improve = source.contract.improve.as_ref().filter(|_| id == ClaimId::root());
        let plain = improve.map_or_else(|| evidence.clone(), |improve| improve.on_search_cases(evidence));
        let mut cautions = plain.cautions(&source.template_names(&plain, &inputs)?);
        // A launch has refused a range that is not used, and one may be used by the setup alone.
        let is_tuned = |name: &String| improve.is_some_and(|improve| improve.sets(name));
        cautions.retain(|caution| !matches!(caution, Caution::UnusedParameter(name) if is_tuned(name)));
        Ok((id, cautions))
    });
    let root = source.contract.runnable().next().filter(|_| source.contract.improve.is_some());
    let has_seed = |root: &Evidence| {
        root.uses("seed") || source.template_names(root, &inputs).is_ok_and(|names| names.contains("seed"))
    };
    Ok(Preview {
        root_has_seed: root.is_some_and(|(_, root)| has_seed(&root)),
        revision: None,
        forecasts,
        unfit,
        spent_levels,
        cautions: cautions.collect::<Result<_>>()?,
        mounts: toolchain.data.iter().flat_map(DataSet::unnamed).cloned().collect(),
        contract: source.contract.clone(),
        sandbox: toolchain.launcher.executor.name(),
        inputs,
        runtimes,
        hosts,
        guide_files: source.guide(&services.environment)?.map(|(guide, _)| guide.files.len()),
    })
}
