//! The code outside the run that trials load from where it lies: editable installs, and modules and libraries on the
//! operator's search paths. Each is mounted and watched, so that the record says what ran.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::data::DataSet;
use super::editable::{Editable, SourceTree};
use super::libraries::{self, SEARCH_PATH};
use crate::evidence::files::Files;
use crate::exec::command::Setting;

#[derive(Default)]
pub struct Surroundings {
    live: Vec<SourceTree>,
    own_imports: Vec<String>,
    library_folders: Vec<PathBuf>,
    library_mounts: Vec<PathBuf>,
}

impl Surroundings {
    pub fn new(editables: BTreeSet<Editable>, library_folders: Vec<PathBuf>, inputs: &Files) -> Self {
        let mut trees: Vec<SourceTree> =
            editables.into_iter().map(|editable| editable.beside(inputs)).collect();
        let own_imports: BTreeSet<String> = trees.iter().filter_map(|tree| tree.sealed_in.clone()).collect();
        trees.retain(|tree| !tree.live_files().is_empty());
        let library_mounts = library_folders.iter().flat_map(|folder| libraries::mounts(folder)).collect();
        Self { live: trees, own_imports: own_imports.into_iter().collect(), library_folders, library_mounts }
    }

    pub fn watched(&self) -> impl Iterator<Item = DataSet> {
        self.live
            .iter()
            .cloned()
            .map(DataSet::of_code)
            .chain(self.library_folders.iter().map(|folder| DataSet::of_libraries(folder)))
    }

    pub fn add_to(&self, setting: &mut Setting) {
        setting.readable.extend(self.live.iter().map(|tree| tree.editable.path()));
        let listed = self.live.iter().filter(|tree| tree.editable.only.is_none());
        setting.live_imports = listed.map(|tree| tree.editable.root.clone()).collect();
        setting.own_imports.clone_from(&self.own_imports);
        setting.readable.extend(self.library_mounts.iter().cloned());
        if !self.library_folders.is_empty() {
            let folders: Vec<_> =
                self.library_folders.iter().map(|folder| folder.to_string_lossy()).collect();
            setting.env.entry(SEARCH_PATH.to_owned()).or_insert(folders.join(":"));
        }
    }
}
