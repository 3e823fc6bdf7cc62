//! Making every check that a launch makes, and nothing else.

use super::source::Source;
use crate::base::error::Result;
use crate::runner::services::Services;
use crate::view::preview::Preview;

pub fn check(source: &Source, services: &Services) -> Result<Preview> {
    let inputs = source.inputs()?.files;
    let mut toolchain = source.equip(&inputs, services)?.toolchain;
    let programs = source
        .contract
        .pinned()
        .flat_map(|(_, evidence)| evidence.programs().map(move |(_, word)| (evidence, word)));
    let runtimes = programs
        .filter_map(|(evidence, word)| toolchain.tooling_for(evidence, word, &inputs).ok()?.runtime)
        .collect();
    Ok(Preview {
        contract: source.contract.clone(),
        sandbox: toolchain.launcher.executor.name(),
        inputs,
        runtimes,
        guide_files: source.guide(&services.environment)?.map(|(guide, _)| guide.files.len()),
    })
}
