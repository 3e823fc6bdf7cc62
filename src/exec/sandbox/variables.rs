//! The variables of one command, some of which name its own folders.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::visible;
use crate::exec::command::Invocation;

const IMPORTS: &str = "PYTHONPATH";

/// `directory` and `temporary` are its folders as the command sees them. `more` is searched for imports last.
pub fn all(
    invocation: &Invocation,
    directory: &Path,
    temporary: &Path,
    more: Option<PathBuf>,
) -> BTreeMap<String, OsString> {
    let setting = &invocation.setting;
    let own = ["HOME", "TMPDIR", "JOBLIB_TEMP_FOLDER"].map(|name| (name.to_owned(), temporary.into()));
    let given = setting.env.iter().chain(&invocation.env).map(|(name, value)| (name.clone(), value.into()));
    let mut variables: BTreeMap<String, OsString> = own.into_iter().chain(given).collect();
    for folder in setting.own_imports.iter().map(|folder| directory.join(folder)).chain(more) {
        let list = variables.entry(IMPORTS.to_owned()).or_default();
        list.push(if list.is_empty() { "" } else { ":" });
        list.push(folder);
    }
    variables
}

/// Python lists a folder before it imports from it, and Landlock cannot let it list one that holds the run.
/// So this makes a folder of links to the rest of each such one.
pub fn stand_in_for_imports(invocation: &Invocation) -> io::Result<Option<PathBuf>> {
    let setting = &invocation.setting;
    let holds_a_secret = |folder: &&PathBuf| setting.hidden.iter().any(|secret| secret.starts_with(folder));
    let stand_in = invocation.temporary.join(".imports");
    for folder in setting.live_imports.iter().filter(holds_a_secret) {
        std::fs::create_dir_all(&stand_in)?;
        for part in
            visible::carve(folder, &setting.hidden).iter().filter(|part| part.parent() == Some(folder))
        {
            // An earlier folder's module of that name comes first.
            let _ = std::os::unix::fs::symlink(part, stand_in.join(part.file_name().unwrap_or_default()));
        }
    }
    Ok(setting.live_imports.iter().any(|folder| holds_a_secret(&folder)).then_some(stand_in))
}
