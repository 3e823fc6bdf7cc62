//! The variables and programs that trials inherit from the shell of the launch, and the places that those name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::data::DataSet;
use super::editable::Editable;
use super::links;
use crate::base::error::{Result, refuse};
use crate::base::limits::{INPUT_BYTES, PATH_DEPTH, SEALED_FILES};
use crate::base::text::command_line;
use crate::exec::sandbox::variables::IMPORTS;
use crate::exec::sandbox::visible;
use crate::format::manifest::LaunchState;
use crate::process::environment::Environment;
use crate::store::disk;

pub const CONDA_PREFIX: &str = "CONDA_PREFIX";

/// The files and folders outside the system's that a variable's `value` names.
pub fn places(value: &str) -> Vec<PathBuf> {
    let paths = value.split(':').map(PathBuf::from).filter(|path| path.is_absolute() && path.exists());
    paths.filter(|path| !visible::is_system(path) && path != Path::new("/dev/null")).collect()
}

/// The source trees on a `PYTHONPATH` with this `value`.
pub fn imports(value: &str) -> Vec<Editable> {
    let roots = places(value)
        .into_iter()
        .filter(|place| place.is_dir())
        .filter_map(|place| place.canonicalize().ok());
    roots.map(|root| Editable { root, only: None }).collect()
}

/// Whether `place` is no larger than inputs may be.
fn is_small(place: &Path) -> bool {
    let mut waiting = vec![(place.to_owned(), 0)];
    let mut entries = 0;
    let mut bytes = 0;
    while let Some((path, depth)) = waiting.pop() {
        let Ok(found) = path.symlink_metadata() else { return false };
        if found.is_dir() {
            waiting
                .extend(disk::entries(&path).take(SEALED_FILES + 1).map(|entry| (entry.path(), depth + 1)));
        }
        entries += 1;
        bytes += found.len();
        if entries > SEALED_FILES || bytes > INPUT_BYTES || depth > PATH_DEPTH {
            return false;
        }
    }
    true
}

/// Whether `place` may be mounted and hashed unasked, for the contract in `folder`.
pub fn can_be_watched(place: &Path, folder: &Path, environment: &Environment) -> bool {
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    place.canonicalize().is_ok_and(|real| !links::is_too_much(&real, &folder, environment) && is_small(&real))
}

/// A record may be anyone's. So a path in it is followed only if this shell leads there too.
pub fn require_the_same_shell(state: &LaunchState, environment: &Environment) -> Result<()> {
    for (name, value) in &state.variables {
        if !places(value).is_empty() && environment.get(name) != Some(value.trim()) {
            let setting = command_line(&[format!("{name}={value}")]);
            refuse!(
                "the launch had {setting}, and this shell does not",
                "activate the same environment, or run `export {setting}`"
            );
        }
    }
    for (name, path) in state.programs.iter().map(|(name, path)| (name, Path::new(path))) {
        if path.exists() && environment.which(name).as_deref() != Some(path) {
            let path = path.display();
            refuse!(
                "the launch found `{name}` at {path}, and this shell does not",
                "put its folder first on PATH"
            );
        }
    }
    Ok(())
}

/// What must be readable for `variables` to lead somewhere, and what of that is watched. A conda environment is
/// known by its packages, and the folders on `PYTHONPATH` as code.
pub fn mounts(
    variables: &BTreeMap<String, String>,
    folder: &Path,
    environment: &Environment,
) -> (Vec<PathBuf>, Vec<DataSet>) {
    let conda = variables.get(CONDA_PREFIX).map(|prefix| places(prefix)).unwrap_or_default();
    let mut readable = conda.clone();
    let mut watched = Vec::new();
    for (name, value) in variables {
        for (position, place) in places(value).into_iter().enumerate() {
            if conda.contains(&place)
                || name == IMPORTS && place.is_dir()
                || !can_be_watched(&place, folder, environment)
            {
                continue;
            }
            let label = if position == 0 { format!("${name}") } else { format!("${name}.{position}") };
            if let Ok(set) = DataSet::find(&label, &place, &[], environment) {
                watched.push(set);
                readable.push(environment.resolve(&place.to_string_lossy(), folder));
            }
        }
    }
    (readable, watched)
}
