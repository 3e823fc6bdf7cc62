//! The words and the variables of one command, some of which name its own folders.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use super::visible;
use super::warden::message::CommandDescription;
use crate::base::collections::Inserted;
use crate::exec::command::Invocation;

pub const IMPORTS: &str = "PYTHONPATH";

/// The command in its own directory, with no variables yet.
pub fn launch(invocation: &Invocation) -> CommandDescription {
    CommandDescription {
        argv: invocation.argv.iter().map(OsString::from).collect(),
        directory: invocation.directory.clone(),
        // One byte over the limit is allowed, so that a file which was cut can be told from one that fits.
        file_bytes: invocation.setting.limits.limits().file.0 + 1,
        awaits_children: invocation.awaits_children,
        ..CommandDescription::default()
    }
}

/// `directory` and `temporary` are its folders as the command sees them. `more` is searched for imports last.
pub fn all(
    invocation: &Invocation,
    directory: &Path,
    temporary: &Path,
    more: Option<PathBuf>,
) -> BTreeMap<OsString, OsString> {
    let setting = &invocation.setting;
    let own = ["HOME", "TMPDIR", "JOBLIB_TEMP_FOLDER"].map(|name| (name.into(), temporary.into()));
    let given = setting.env.iter().chain(&invocation.env).map(|(name, value)| (name.into(), value.into()));
    let mut variables: BTreeMap<OsString, OsString> = own.into_iter().chain(given).inserted();
    let own_imports = setting.own_imports.iter().map(|folder| directory.join(folder).into_os_string());
    let imports: Vec<OsString> =
        own_imports.chain(variables.remove(OsStr::new(IMPORTS))).chain(more.map(OsString::from)).collect();
    if !imports.is_empty() {
        variables.insert(IMPORTS.into(), imports.join(OsStr::new(":")));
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
