//! Walking and removing folders that an experiment may have left in any state.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use super::folder::Folder;
use crate::base::limits::{PATH_DEPTH, WORKSPACE_ENTRIES};

/// Shows `visit` everything below `root` that is not a folder, and follows no link. Returns false if
/// there are too many entries or levels to see them all.
pub fn walk(root: &Path, mut visit: impl FnMut(&Path, &Metadata)) -> bool {
    walk_with_folders(root, |path, found| {
        if !found.is_dir() {
            visit(path, found);
        }
    })
}

/// Like `walk`, and shows the folders too.
pub fn walk_with_folders(root: &Path, mut visit: impl FnMut(&Path, &Metadata)) -> bool {
    let mut folders = vec![(root.to_owned(), 0, None)];
    let mut seen = 0;
    while let Some((name, depth, identity)) = folders.pop() {
        // A command that still runs may have put a link in the place of a folder since that was seen.
        let Ok(held) = Folder::hold(&name) else { continue };
        if identity.is_some() && held.metadata().ok().as_ref().map(identity_of) != identity {
            continue;
        }
        // An experiment could hide files from the limits by closing their folder.
        let open_up = || match held.metadata()?.permissions().mode() & 0o700 {
            0o700 => Ok(()),
            _ => fs::set_permissions(held.path(), Permissions::from_mode(0o700)),
        };
        let entries =
            fs::read_dir(held.path()).or_else(|_| open_up().and_then(|()| fs::read_dir(held.path())));
        for entry in entries.into_iter().flatten().flatten() {
            seen += 1;
            if seen > WORKSPACE_ENTRIES || depth > PATH_DEPTH {
                return false;
            }
            let path = name.join(entry.file_name());
            match entry.metadata().or_else(|_| open_up().and_then(|()| entry.metadata())) {
                Ok(metadata) if metadata.is_dir() => {
                    visit(&path, &metadata);
                    folders.push((path, depth + 1, Some(identity_of(&metadata))));
                }
                Ok(metadata) => visit(&path, &metadata),
                Err(_) => {}
            }
        }
    }
    true
}

pub fn identity_of(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

fn open_up(folder: &Path) -> io::Result<()> {
    match folder.symlink_metadata()? {
        found if found.is_dir() && found.permissions().mode() & 0o700 != 0o700 => {
            fs::set_permissions(folder, Permissions::from_mode(0o700))
        }
        _ => Ok(()),
    }
}

/// Removes a file or a folder, if it exists, also where folders were made read-only.
pub fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(found) if !found.is_dir() => fs::remove_file(path),
        Ok(_) => fs::remove_dir_all(path).or_else(|_| {
            let mut folders = vec![path.to_owned()];
            while let Some(folder) = folders.pop() {
                open_up(&folder)?;
                let entries = fs::read_dir(&folder)?.flatten();
                folders.extend(
                    entries
                        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
                        .map(|entry| entry.path()),
                );
            }
            fs::remove_dir_all(path)
        }),
    }
}
