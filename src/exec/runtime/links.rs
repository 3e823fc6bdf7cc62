//! The places outside a data set that its links lead to. A program that follows them must find what it would outside.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use crate::base::error::{Result, refuse};
use crate::base::limits::{LINK_TARGETS, PATH_DEPTH};
use crate::process::environment::Environment;
use crate::store::disk;

/// No data set reaches into these by a link.
const MACHINE: [&str; 6] = ["/etc", "/proc", "/sys", "/dev", "/run", "/boot"];

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct LinkedPlaces {
    /// The real paths that are fingerprinted with the set.
    pub targets: BTreeSet<PathBuf>,
    /// The same places, as the links name them.
    pub aliases: BTreeSet<PathBuf>,
}

fn links(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    for entry in disk::entries(folder) {
        match entry.file_type() {
            Ok(kind) if kind.is_symlink() => found.push(entry.path()),
            Ok(kind) if kind.is_dir() && depth < PATH_DEPTH => links(&entry.path(), depth + 1, found),
            _ => {}
        }
    }
}

/// Whether `target` is more than data: a folder that holds the set or a home, the machine's settings, or a
/// hidden folder such as `.ssh` that the set itself is not in.
pub fn is_too_much(target: &Path, set: &Path, environment: &Environment) -> bool {
    let is_hidden = |part: &Component| part.as_os_str().as_encoded_bytes().starts_with(b".");
    let shared = target.components().zip(set.components()).take_while(|(a, b)| a == b).count();
    let is_a_store =
        |part: &Component| [".cache", ".git", ".dvc"].iter().any(|name| part.as_os_str() == *name);
    let is_annexed =
        target.to_string_lossy().contains("/.git/annex/") || !target.iter().any(|part| part == ".git");
    let enters_hidden =
        target.components().skip(shared).any(|part| is_hidden(&part) && !(is_a_store(&part) && is_annexed));
    let is_the_machines = MACHINE.iter().any(|folder| target.starts_with(folder) && !set.starts_with(folder));
    set.starts_with(target)
        || environment.home().is_some_and(|home| home.starts_with(target))
        || is_the_machines
        || enters_hidden
}

/// Follows the links of `set`. `declared` are the paths of all data sets, which are mounted anyway.
pub fn follow(set: &Path, declared: &[PathBuf], environment: &Environment) -> Result<LinkedPlaces> {
    let mut reach = LinkedPlaces::default();
    let mut waiting = Vec::new();
    links(set, 0, &mut waiting);
    let is_declared = |path: &Path| declared.iter().any(|set| path.starts_with(set));
    while let Some(link) = waiting.pop() {
        // A link that leads nowhere does so in a trial too.
        let (Ok(target), Ok(written), Some(folder)) = (link.canonicalize(), link.read_link(), link.parent())
        else {
            continue;
        };
        let alias = environment.resolve(&folder.join(written).to_string_lossy(), folder);
        if !is_declared(&alias) && alias != target {
            reach.aliases.insert(alias);
        }
        let is_new = !is_declared(&target) && !target.ancestors().any(|above| reach.targets.contains(above));
        let name = link.display();
        let place = target.display();
        if is_new && is_too_much(&target, set, environment) {
            refuse!(
                "the link {name} leaves the data set for {place}, which is not mounted unasked",
                "remove the link, or add it under [execution] with data.linked = \"{place}\""
            );
        }
        if reach.targets.len().max(reach.aliases.len()) >= LINK_TARGETS {
            let above = target.parent().unwrap_or(&target).display();
            refuse!(
                "over {LINK_TARGETS} links leave the data set, such as {name}",
                "link to real paths, and add their folder under [execution] with data.linked = \"{above}\""
            );
        }
        if is_new {
            links(&target, 0, &mut waiting);
            reach.targets.insert(target);
        }
    }
    Ok(reach)
}
