//! Fingerprinting a runtime's installed packages and linked libraries, by the name, size and time of each file.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::libraries;
use super::named::ProgramsOnPath;
use super::reliance::Reliance;
use super::remembered::Remembered;
use crate::base::digest::Digest;
use crate::base::limits::{PACKAGE_FILES, PATH_DEPTH};
use crate::exec::command::Control;
use crate::ledger::circumstances::Unseen;
use crate::process::environment::Environment;
use crate::store::disk;

/// These change by themselves, or hold other environments.
const PASSED_OVER: [&str; 4] = ["__pycache__", ".git", "pkgs", "envs"];

/// What a command relies on, outside the run.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Footprint {
    pub programs: BTreeSet<PathBuf>,
    pub trees: BTreeSet<PathBuf>,
    /// Folders of which only the files at the top count.
    pub folders: BTreeSet<PathBuf>,
    pub unseen: Option<Unseen>,
    /// What another machine must have alike.
    pub reliance: Reliance,
}

#[derive(Clone, Debug, Default)]
pub struct Packages {
    pub digest: Digest,
    pub unseen: Option<Unseen>,
}

pub struct Footprints {
    environment: Environment,
    known: Remembered<Digest, Packages>,
    on_paths: Remembered<String, Arc<ProgramsOnPath>>,
}

struct PackageScan<'a> {
    /// The digest of the lines before, and the lines since.
    lines: Vec<u8>,
    files: u64,
    control: &'a Control,
}

impl PackageScan<'_> {
    fn add(&mut self, path: &Path, levels: usize) {
        let Ok(found) = path.metadata() else { return };
        if self.files > PACKAGE_FILES || self.control.is_stopped() {
            return;
        }
        self.files += 1;
        let stamp = (!found.is_dir()).then(|| (found.len(), found.mtime(), found.mtime_nsec()));
        self.lines.extend(path.as_os_str().as_encoded_bytes());
        self.lines.extend(format!("\0{stamp:?}\n").bytes());
        if self.lines.len() > 1 << 16 {
            self.lines = Digest::of(&self.lines).hex().into();
        }
        if !found.is_dir() || levels == 0 {
            return;
        }
        let mut inner: Vec<_> = disk::entries(path)
            .filter(|entry| PASSED_OVER.iter().all(|name| entry.file_name() != *name))
            .collect();
        inner.sort_by_cached_key(std::fs::DirEntry::file_name);
        for entry in inner {
            // A link to a folder may lead in a circle, so it is followed only a little way.
            let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
            self.add(&entry.path(), if is_link { (levels - 1).min(2) } else { levels - 1 });
        }
    }
}

impl Footprints {
    pub fn new(environment: Environment) -> Self {
        Self { environment, known: Remembered::default(), on_paths: Remembered::default() }
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    pub fn programs_on(&self, path: &str) -> Arc<ProgramsOnPath> {
        self.on_paths.get(path.to_owned(), || Arc::new(ProgramsOnPath::list(path)))
    }

    pub fn packages(&self, footprint: &Footprint, control: &Control) -> Packages {
        self.known.get(Digest::of(format!("{footprint:?}")), || self.survey(footprint, control))
    }

    fn survey(&self, footprint: &Footprint, control: &Control) -> Packages {
        let mut scan = PackageScan { lines: Vec::new(), files: 0, control };
        let mut unseen = footprint.unseen.clone();
        for program in &footprint.programs {
            let linked = libraries::linked(program, &self.environment);
            unseen = unseen.or(linked.is_none().then_some(Unseen::Libraries));
            linked
                .iter()
                .flat_map(|linked| &linked.found)
                .chain([program])
                .for_each(|file| scan.add(file, 0));
        }
        let is_inside_another =
            |tree: &&PathBuf| tree.ancestors().skip(1).any(|above| footprint.trees.contains(above));
        footprint
            .trees
            .iter()
            .filter(|tree| !is_inside_another(tree))
            .for_each(|tree| scan.add(tree, PATH_DEPTH));
        footprint.folders.iter().for_each(|folder| scan.add(folder, 1));
        let unseen = unseen.or((scan.files > PACKAGE_FILES).then_some(Unseen::TooManyFiles));
        Packages { digest: Digest::of(&scan.lines), unseen }
    }
}
