//! What a command relies on, in a form that two machines can compare.
//!
//! Two installations of one runtime differ in their files' times and caches. So only the programs' content, the
//! packages' versions and the content of mounts count. A package that one side lacks counts only if the program loads it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::inventory;
use super::remembered::Remembered;
use crate::base::digest::Digest;
use crate::base::limits::PACKAGE_FILES;

/// A larger file in a mount is known by its size.
const HASHED_BYTES: u64 = 32 << 20;
/// These only install or start the rest, and no trial loads them.
const TOOLS: [&str; 2] = ["pip", "inquest_lab"];
/// So many differences are named.
const NAMED: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reliance {
    /// Programs, the libraries outside the system's that they link, and the system's files that they name.
    pub files: BTreeSet<PathBuf>,
    pub package_folders: BTreeSet<PathBuf>,
    pub mounts: BTreeSet<PathBuf>,
    /// The names that the program seems to load from those folders.
    pub modules: BTreeSet<String>,
}

/// What one machine has of a [`Reliance`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Installation {
    contents: BTreeMap<PathBuf, Digest>,
    versions: BTreeMap<String, String>,
    modules: BTreeSet<String>,
}

fn content(path: &Path) -> Option<Digest> {
    Digest::of_file(path).ok().map(|(digest, _)| digest)
}

fn content_of_mount(mount: &Path) -> Option<Digest> {
    let real = mount.canonicalize().ok()?;
    let mut walk = ignore::WalkBuilder::new(&real);
    walk.standard_filters(false).sort_by_file_name(Ord::cmp);
    walk.filter_entry(|entry| entry.file_name() != "__pycache__" && entry.file_name() != ".git");
    let mut sum = Digest::default();
    for entry in walk.build().flatten().take(PACKAGE_FILES as usize) {
        if let Some(found) = entry.metadata().ok().filter(|found| found.is_file()) {
            let name = entry.path().strip_prefix(&real).unwrap_or(entry.path()).to_string_lossy();
            let digest = (found.len() <= HASHED_BYTES).then(|| content(entry.path()));
            sum = Digest::of_json(&(sum, name, found.len(), digest));
        }
    }
    Some(sum)
}

#[derive(Default)]
pub struct Surveys(Remembered<Reliance, Installation>);

impl Surveys {
    pub fn of(&self, reliance: &Reliance) -> Installation {
        self.0.get(reliance.clone(), || reliance.survey())
    }
}

impl Reliance {
    pub fn add(&mut self, other: &Self) {
        self.files.extend(other.files.iter().cloned());
        self.package_folders.extend(other.package_folders.iter().cloned());
        self.mounts.extend(other.mounts.iter().cloned());
        self.modules.extend(other.modules.iter().cloned());
    }

    pub fn has_python(&self) -> bool {
        self.files.iter().filter_map(|file| file.file_name()?.to_str()).any(|name| name.starts_with("python"))
    }

    fn survey(&self) -> Installation {
        let files = self.files.iter().filter_map(|file| Some((file.clone(), content(file)?)));
        let mounts = self.mounts.iter().filter_map(|mount| Some((mount.clone(), content_of_mount(mount)?)));
        let mut versions = BTreeMap::new();
        for (place, name, version) in inventory::versions(&self.files, &self.package_folders) {
            if !TOOLS.contains(&name.as_str()) {
                versions.insert(format!("{name} in {}", place.display()), version);
            }
        }
        let is_installed = |name: &&String| {
            let is_in =
                |folder: &PathBuf| folder.join(name).is_dir() || folder.join(format!("{name}.py")).is_file();
            self.package_folders.iter().any(is_in)
        };
        let modules = self.modules.iter().filter(is_installed).cloned().collect();
        Installation { contents: files.chain(mounts).collect(), versions, modules }
    }
}

impl Installation {
    /// How this one differs from `wanted`, which is the runner's.
    pub fn difference(&self, wanted: &Self) -> Option<String> {
        let mut found = Vec::new();
        for (path, digest) in &wanted.contents {
            match self.contents.get(path) {
                None => found.push(format!("it lacks {}", path.display())),
                Some(own) if own != digest => found.push(format!("its {} differs", path.display())),
                Some(_) => {}
            }
        }
        for (package, version) in &wanted.versions {
            let own = self.versions.get(package).filter(|own| *own != version);
            found.extend(own.map(|own| format!("its {package} is {own}, and not {version}")));
        }
        found.extend(
            wanted.modules.difference(&self.modules).map(|name| format!("it lacks the package {name}")),
        );
        found.extend(
            self.modules.difference(&wanted.modules).map(|name| format!("it alone has the package {name}")),
        );
        if found.len() > NAMED {
            let more = format!("and {} more", found.len() - NAMED);
            found.splice(NAMED.., [more]);
        }
        (!found.is_empty()).then(|| found.join("; "))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::store::tree;

    #[test]
    fn content_and_versions_count_and_times_and_caches_do_not() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        let reliance = Reliance {
            files: [at("solver")].into(),
            package_folders: [at("site")].into(),
            mounts: [at("mount")].into(),
            modules: ["numpy", "numba"].map(String::from).into(),
        };
        let install = || {
            for name in ["site", "mount"] {
                tree::remove(&at(name)).unwrap();
            }
            for name in
                ["site/numpy-2.1.dist-info", "site/numpy", "site/tqdm-4.dist-info", "mount/__pycache__"]
            {
                fs::create_dir_all(at(name)).unwrap();
            }
            for name in ["solver", "mount/table"] {
                fs::write(at(name), "1").unwrap();
            }
        };
        install();
        let wanted = reliance.survey();
        let table: [(&dyn Fn() -> std::io::Result<()>, &str); 9] = [
            (&|| fs::write(at("mount/__pycache__/a.pyc"), ""), ""),
            (&|| fs::create_dir(at("site/jupyter-1.0.dist-info")), ""),
            (&|| fs::write(at("solver"), "2"), "its /solver differs"),
            (&|| fs::remove_file(at("solver")), "it lacks /solver"),
            (&|| fs::write(at("mount/table"), "2"), "its /mount differs"),
            (&|| fs::remove_dir_all(at("site")), "it lacks the package numpy"),
            (&|| fs::remove_dir(at("site/tqdm-4.dist-info")), ""),
            (&|| fs::create_dir(at("site/numba")), "it alone has the package numba"),
            (
                &|| fs::rename(at("site/numpy-2.1.dist-info"), at("site/numpy-1.26.dist-info")),
                "its numpy in /site is 1.26, and not 2.1",
            ),
        ];
        for (change, words) in table {
            install();
            change().unwrap();
            let found = reliance.survey().difference(&wanted).unwrap_or_default();
            assert_eq!(found.replace(folder.path().to_str().unwrap(), ""), words);
        }
    }
}
