//! Asking Python and R where their packages are.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::editable::Editable;
use crate::base::error::{Context, Result, refuse};
use crate::base::path::base_name;
use crate::base::text;
use crate::exec::sandbox::visible;
use crate::process::detach;
use crate::process::environment::Environment;

/// Prints the version, the real executable, and then a line for each folder, marked by its kind.
const PYTHON: &str = "import sys
print(sys.version.split()[0]); print(sys.executable)
for p in [sys.prefix, getattr(sys, 'base_prefix', ''), getattr(sys, 'base_exec_prefix', '')]: print('prefix ' + p)
for p in sys.path[1:]: print('path ' + p)
for name, module in list(sys.modules.items()):
    if name.startswith('__editable__'):
        for p in getattr(module, 'MAPPING', {}).values(): print('mapped ' + p)
    elif name == 'editables.redirector':
        for p in module.RedirectingFinder._redirections.values(): print('mapped ' + p)";
const R: &str = "cat(R.home(), .libPaths(), sep = '\\n')";

/// What an interpreter needs beyond its own file.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    pub version: Option<String>,
    /// Where it really is. A pyenv shim is resolved to its interpreter.
    pub executable: Option<PathBuf>,
    pub prefixes: Vec<PathBuf>,
    /// The folders that hold its packages.
    pub packages: Vec<PathBuf>,
    pub editables: Vec<Editable>,
    pub env: BTreeMap<String, String>,
}

fn is_python(name: &str) -> bool {
    base_name(name)
        .strip_prefix("python")
        .is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.'))
}

fn ask(name: &str, path: &Path, arguments: &[&str], environment: &Environment) -> Result<String> {
    let mut probe = environment.command(path);
    detach::tether(&mut probe);
    let said = probe.args(arguments).output().cannot("run", path)?;
    if !said.status.success() || said.stdout.is_empty() {
        let path = path.display();
        let cause = text::clip(text::lossy(&said.stderr).trim(), 300).into_owned();
        refuse!(
            "`{name}` at {path} does not start: {cause}",
            "mend that installation, or put another first on PATH"
        );
    }
    Ok(text::lossy(&said.stdout).into_owned())
}

/// A finder names a module without its ending, or a package by its `__init__.py`.
fn mapped(path: &Path) -> Option<Editable> {
    let package = path.parent().filter(|_| path.ends_with("__init__.py")).unwrap_or(path);
    let found = package.canonicalize().or_else(|_| package.with_extension("py").canonicalize()).ok()?;
    Some(Editable { root: found.parent()?.to_owned(), only: Some(found.file_name()?.into()) })
}

fn python(name: &str, path: &Path, environment: &Environment) -> Result<Needs> {
    let said = ask(name, path, &["-E", "-c", PYTHON], environment)?;
    let mut lines = said.lines();
    let mut needs = Needs {
        version: lines.next().map(str::to_owned),
        executable: lines.next().map(PathBuf::from),
        ..Needs::default()
    };
    let folders =
        lines.filter_map(|line| line.split_once(' ')).map(|(kind, folder)| (kind, Path::new(folder)));
    for (kind, folder) in folders.filter(|(_, folder)| folder.is_absolute()) {
        let is_installed = || {
            let is_in_library = needs
                .prefixes
                .iter()
                .any(|prefix| ["lib", "lib64"].iter().any(|lib| folder.starts_with(prefix.join(lib))));
            is_in_library
                || visible::is_system(folder)
                || !folder.is_dir()
                || folder.iter().any(|part| part.as_encoded_bytes().ends_with(b"-packages"))
        };
        match kind {
            "prefix" => needs.prefixes.push(folder.to_owned()),
            "mapped" => needs.editables.extend(mapped(folder)),
            _ if is_installed() => needs.packages.push(folder.to_owned()),
            _ => needs.editables.extend(folder.canonicalize().ok().map(|root| Editable { root, only: None })),
        }
    }
    // `uv run` then takes this environment as it is, and neither looks for another nor tries to install.
    if let Some(venv) = needs.prefixes.first().filter(|prefix| prefix.join("pyvenv.cfg").is_file()) {
        needs.env.extend(
            ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"]
                .map(|name| (name.to_owned(), venv.display().to_string())),
        );
        needs.env.insert("UV_NO_SYNC".to_owned(), "1".to_owned());
    }
    // The user's own packages are found through HOME, which differs in the sandbox.
    let user_base = environment
        .get("PYTHONUSERBASE")
        .map(PathBuf::from)
        .or_else(|| Some(environment.home()?.join(".local")));
    if let Some(base) =
        user_base.filter(|base| needs.packages.iter().any(|folder| folder.starts_with(base.join("lib"))))
    {
        needs.env.insert("PYTHONUSERBASE".to_owned(), base.display().to_string());
    }
    Ok(needs)
}

fn r(name: &str, path: &Path, environment: &Environment) -> Needs {
    // No profile runs, since this is outside the sandbox.
    let arguments = ["--no-init-file", "--no-site-file", "--default-packages=NULL", "-e", R];
    let said = ask(name, &path.with_file_name("Rscript"), &arguments, environment).unwrap_or_default();
    let packages: Vec<PathBuf> =
        said.lines().map(PathBuf::from).filter(|folder| folder.is_absolute()).collect();
    let libraries: Vec<&str> = said.lines().skip(1).collect();
    let has_own = libraries.iter().any(|folder| !visible::is_system(Path::new(folder)));
    let env = has_own.then(|| ("R_LIBS".to_owned(), libraries.join(":")));
    Needs { packages, env: env.into_iter().collect(), ..Needs::default() }
}

pub fn needs(name: &str, path: &Path, environment: &Environment) -> Result<Needs> {
    let home = || Some(path.canonicalize().ok()?.parent()?.parent()?.to_owned());
    Ok(match base_name(name) {
        _ if is_python(name) => return python(name, path, environment),
        "R" | "Rscript" => r(name, path, environment),
        "java" => Needs {
            packages: Vec::from_iter(home().filter(|home| home.join("release").exists())),
            ..Needs::default()
        },
        "node" => Needs {
            packages: Vec::from_iter(home().map(|home| home.join("lib/node_modules"))),
            ..Needs::default()
        },
        _ => Needs::default(),
    })
}
