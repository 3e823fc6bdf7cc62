//! Finding on this machine what the campaign of a [`Source`] needs.

use std::path::{Path, PathBuf};

use super::by_hand::left_out::{self, LeftOut};
use super::by_hand::program::ProgramText;
use super::by_hand::{self, Difference, shell};
use super::inputs::Inputs;
use super::source::Source;
use super::{commits, key_checks, unseen_inputs};
use crate::base::document::Flaw;
use crate::base::error::Result;
use crate::evidence::files::Files;
use crate::exec::runtime::inherited;
use crate::format::manifest::{LaunchState, Manifest};
use crate::process::environment::Environment;
use crate::runner::equipment::Equipment;
use crate::runner::services::Services;
use crate::store::tree;

impl Source {
    /// The originals of the hidden inputs, and the repository that may hold copies of them.
    pub fn hidden_paths(&self) -> Vec<PathBuf> {
        let named = self.contract.hidden_inputs().map(|(_, name)| self.folder.join(name.as_str()));
        let mut paths: Vec<PathBuf> = named.filter_map(|path| path.canonicalize().ok()).collect();
        let mut linked = Vec::new();
        for path in &paths {
            tree::walk(path, |inner, found| {
                linked.extend(found.is_symlink().then(|| inner.canonicalize().ok()).flatten())
            });
            linked.extend(path.ancestors().map(|above| above.join(".git")).find(|git| git.exists()));
        }
        paths.extend(linked);
        paths.extend(self.private.iter().filter(|_| !self.contract.hidden.is_empty()).cloned());
        paths
    }

    /// The files that the program reads and that are not among `inputs`.
    pub(super) fn left_out(
        &self,
        program: &ProgramText,
        inputs: &Files,
        environment: &Environment,
    ) -> Vec<LeftOut> {
        let folder = &self.folder.canonicalize().unwrap_or_else(|_| self.folder.clone());
        let apart = &self.no_inputs();
        left_out::Search { program, contract: &self.contract, folder, inputs, apart, environment }.run()
    }

    fn launch_state(
        &self,
        program: &ProgramText,
        inputs: &Inputs,
        environment: &Environment,
    ) -> Result<LaunchState> {
        let Self { contract, folder, .. } = self;
        let survey = shell::Survey { program, contract, folder, inputs: &inputs.files, environment };
        let shell = survey.run().map_err(|flaw| self.locate(flaw))?;
        let layout = inputs.layout(contract, &by_hand::result_folders(program, folder));
        let tracked = commits::tracked_inputs(contract, folder, &inputs.files)
            .map_err(|error| self.locate(Flaw { key: "inputs".to_owned(), error }))?;
        Ok(LaunchState { tracked, ..by_hand::launch_state(program, layout, shell) })
    }

    /// How a launch now would differ from the one that found `then`, beyond the contract and the inputs' content.
    pub(super) fn difference(
        &self,
        then: &LaunchState,
        inputs: &Inputs,
        environment: &Environment,
    ) -> Result<Option<Difference>> {
        let program = self.program_text(inputs);
        let left_out = self.left_out(&program, &inputs.files, environment);
        left_out::refuse_any(&left_out, |_| true).map_err(|flaw| self.locate(flaw))?;
        Ok(by_hand::difference(then, &self.launch_state(&program, inputs, environment)?, &program))
    }

    /// Equips a new campaign, unless its trials would miss something that a run by hand has.
    pub fn equip_new(&self, inputs: &Inputs, services: &Services) -> Result<(Equipment, LaunchState)> {
        self.equip_for(&self.program_text(inputs), inputs, services)
    }

    pub fn program_text(&self, inputs: &Inputs) -> ProgramText {
        ProgramText::of(&self.contract, &self.folder, &inputs.files)
    }

    /// Like `equip_new`, for a caller that has read the `program` already.
    pub fn equip_for(
        &self,
        program: &ProgramText,
        inputs: &Inputs,
        services: &Services,
    ) -> Result<(Equipment, LaunchState)> {
        let state = self.launch_state(program, inputs, &services.environment)?;
        let mut equipment = self.gather(&inputs.files, Some(&state), services)?;
        let Self { contract, folder, .. } = self;
        let real_folder = folder.canonicalize().unwrap_or_else(|_| folder.clone());
        key_checks::check(contract, folder, &inputs.files, &equipment.toolchain.secrets)
            .and_then(|()| unseen_inputs::check(contract, &real_folder, &inputs.files, &services.environment))
            .map_err(|flaw| self.locate(flaw))?;
        let left_out = self.left_out(program, &inputs.files, &services.environment);
        if !left_out.is_empty() {
            let shown = equipment.toolchain.shown_paths();
            let is_shown = |path: &Path| {
                shown.as_ref().is_none_or(|shown| shown.iter().any(|place| path.starts_with(place)))
            };
            left_out::refuse_any(&left_out, is_shown).map_err(|flaw| self.locate(flaw))?;
        }
        Ok((equipment, state))
    }

    /// Equips the campaign of `manifest` as its launch did.
    pub fn equip(&self, manifest: &Manifest, services: &Services) -> Result<Equipment> {
        let state = manifest.launch_state.as_ref();
        if let Some(state) = state.filter(|_| !self.is_trusted) {
            inherited::require_the_same_shell(state, &services.environment)?;
        }
        self.gather(&manifest.all_inputs(), state, services)
    }

    fn gather(&self, inputs: &Files, state: Option<&LaunchState>, services: &Services) -> Result<Equipment> {
        let Self { contract, folder, recalled_libraries, .. } = self;
        Equipment::gather(contract, folder, inputs, recalled_libraries, state, self.hidden_paths(), services)
            .map_err(|flaw| self.locate(flaw))
    }
}
