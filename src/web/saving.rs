//! Saving the form's contract beside its inputs. Only the file that the page has opened is ever replaced.

use std::path::{Path, PathBuf};

use super::bounds;
use super::form_contract::{FormContract, FormText};
use crate::base::digest::Digest;
use crate::base::error::{Context, Result, refuse};
use crate::base::path::base_name;
use crate::store::disk;
use crate::view::page::served::fields::Fields;

/// The folder of the served one into which examples are copied.
const EXAMPLES: &str = "examples";

/// `NAME.toml` in `folder`, which must not exist. With no name it is the first free one of `inquest.toml`, `inquest-2.toml`…
pub fn new_file(root: &Path, folder: &Path, name: &str) -> Result<PathBuf> {
    let is_free = |path: &PathBuf| path.symlink_metadata().is_err();
    let usual = ["inquest".to_owned()].into_iter().chain((2..).map(|number| format!("inquest-{number}")));
    let path = match name {
        "" => usual.map(|name| folder.join(format!("{name}.toml"))).find(is_free).unwrap_or_default(),
        _ => folder.join(format!("{}.toml", base_name(bounds::plain_name(name)?))),
    };
    if !is_free(&path) {
        let path = path.display();
        refuse!("the contract would be saved as {path}, which exists", "choose another name");
    }
    bounds::require_inside(root, &path, name).map(|()| path)
}

/// Where the contract's paths will be relative to, once it is saved.
pub fn folder(root: &Path, written: &FormText) -> PathBuf {
    written.example.as_ref().map_or(written.folder.clone(), |example| root.join(EXAMPLES).join(&example.name))
}

/// Copies any example's files into the served folder, where they can be edited and run again. Returns the file there
/// that holds exactly the form's text, if one does.
pub fn settle(root: &Path, written: &FormText) -> Result<Option<PathBuf>> {
    let folder = folder(root, written);
    for entry in written.example.iter().flat_map(|example| disk::entries(example.folder.path())) {
        let path = folder.join(entry.file_name());
        bounds::require_inside(root, &path, EXAMPLES)?;
        let content = std::fs::read(entry.path())?;
        match disk::read_optional(&path)? {
            None => disk::create_new(&path, &content)?,
            Some(found) if found == content => {}
            Some(_) => {
                let path = path.display();
                refuse!(
                    "{path} exists, and is not the example's",
                    "open the contract in that folder, or move the folder away"
                );
            }
        }
    }
    Ok(written.file().and_then(Path::file_name).map(|name| folder.join(name)))
}

/// Writes the text over the file that it was typed into, and else into a new one. Returns that file.
pub fn save(root: &Path, draft: &FormContract, fields: &Fields) -> Result<PathBuf> {
    let written = &draft.written;
    if let Some(file) = settle(root, written)? {
        return Ok(file);
    }
    let Some((path, document)) = written.own_file().filter(|_| written.is_typed && written.example.is_none())
    else {
        let path = new_file(root, &folder(root, written), fields.text("name"))?;
        return disk::create_new(&path, written.text.as_bytes()).map(|()| path);
    };
    if fields.text("opened") != Digest::of(document.text()).to_string() {
        let name = path.display();
        refuse!(
            "{name} has changed since this page opened it",
            "copy your text, press “Discard my edits”, and make them again"
        );
    }
    let real = path.canonicalize().cannot("read", path)?;
    let permissions = real.metadata()?.permissions();
    disk::replace(&*draft.services.disk, &real, written.text.as_bytes())?;
    std::fs::set_permissions(&real, permissions).cannot("write", path).map(|()| path.clone())
}
