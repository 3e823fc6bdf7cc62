//! The parts of a contract that reach beyond the sandbox or the served folder. The browser may keep those that a
//! contract on disk has, and can add none.

use std::path::Path;

use serde_json::{Value, json};

use super::{bounds, contracts};
use crate::base::error::{Result, refuse};
use crate::contract::{Contract, Execution};
use crate::process::environment::Environment;

/// Each key that is set and that acts outside the sandbox, with its value. A new key does not compile until it is placed.
fn far_reaching(contract: &Contract) -> Vec<(&'static str, Value)> {
    let of = |agent: Value, notify: Value, execution: &Execution| {
        let Execution {
            env,
            secrets,
            connect,
            backend,
            slurm,
            dask,
            tool_output: _,
            sandbox: _,
            heartbeat: _,
            jobs: _,
            gpus: _,
            data: _,
        } = execution;
        [
            ("agent", agent),
            ("notify", notify),
            ("execution.env", json!(env)),
            ("execution.secrets", json!(secrets)),
            ("execution.connect", json!(connect)),
            ("execution.backend", json!(backend)),
            ("execution.slurm", json!(slurm)),
            ("execution.dask", json!(dask)),
        ]
    };
    let unset = of(Value::Null, Value::Null, &Execution::default());
    let own = of(json!(contract.agent), json!(contract.notify), &contract.execution);
    own.into_iter().filter(|key| !unset.contains(key)).collect()
}

/// The programs that are named by a path. The folder of each is mounted for it.
fn programs(contract: &Contract) -> impl Iterator<Item = &str> {
    contract
        .pinned()
        .flat_map(|(_, evidence)| evidence.programs())
        .map(|(_, word)| word)
        .filter(|word| word.contains(['/', '~']))
}

/// Refuses a `contract` for `folder` that reaches further than the contracts there do.
pub fn require_known(
    root: &Path,
    folder: &Path,
    contract: &Contract,
    environment: &Environment,
) -> Result<()> {
    let beside = std::cell::LazyCell::new(|| {
        let found = contracts::find(root).into_iter().filter(|(_, document)| document.folder() == folder);
        Vec::from_iter(found.filter_map(|(_, document)| document.parse::<Contract>().ok()))
    });
    for key in far_reaching(contract) {
        if !beside.iter().any(|known| far_reaching(known).contains(&key)) {
            let name = key.0;
            refuse!(
                "`{name}` acts outside the sandbox, so the browser can neither add nor change it",
                "write it into a contract in this folder with an editor, and start from that"
            );
        }
    }
    for word in
        programs(contract).filter(|word| !beside.iter().any(|known| programs(known).any(|own| own == *word)))
    {
        // The program itself may be a link, as a venv's Python is.
        let path = environment.resolve(word, folder);
        bounds::require_inside(root, path.parent().unwrap_or(&path), word)?;
    }
    let has_commits = |own: &Contract| {
        own.pinned().any(|(_, evidence)| evidence.commits.is_some() || evidence.compares_commits())
    };
    if has_commits(contract) && !beside.iter().any(has_commits) {
        let real = crate::ops::launch::real_place(folder)?;
        let repository = real.ancestors().find(|above| above.join(".git").exists());
        repository.map_or(Ok(()), |top| bounds::require_inside(root, top, "the git repository"))?;
    }
    Ok(())
}
