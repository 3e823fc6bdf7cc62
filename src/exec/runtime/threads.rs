//! How many threads each of the trials that run at once is told to use.

use std::collections::BTreeMap;

use crate::base::collections::Inserted;
use crate::contract::{BackendChoice, Execution};
use crate::process::environment::Environment;

/// Most libraries heed the first, and prefer their own.
const VARIABLES: [&str; 7] = [
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
];

pub fn cores() -> u64 {
    std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64)
}

/// The variables to add. `is_set` tells which ones the contract gives itself.
pub fn share(
    execution: &Execution,
    environment: &Environment,
    is_set: impl Fn(&str) -> bool,
) -> BTreeMap<String, String> {
    let asked =
        environment.get(VARIABLES[0]).and_then(|count| count.parse::<u64>().ok()).filter(|count| *count > 0);
    let threads = match (execution.backend, execution.jobs()) {
        (BackendChoice::Slurm, _) => Some(execution.slurm.cpus.max(1).into()),
        // A trial takes one of a worker's threads.
        (BackendChoice::Dask, _) => Some(1),
        (BackendChoice::Local, 1) => asked,
        (BackendChoice::Local, jobs) => Some((cores() / jobs).clamp(1, asked.unwrap_or(u64::MAX))),
    };
    let counts = threads
        .filter(|_| !is_set(VARIABLES[0]))
        .into_iter()
        .flat_map(|count| VARIABLES.map(|name| (name, count.to_string())));
    // Each `mpirun` would pin its ranks to the same first cores.
    let binding = (execution.backend != BackendChoice::Slurm && execution.jobs() > 1)
        .then(|| ("OMPI_MCA_hwloc_base_binding_policy", "none".to_owned()));
    counts
        .chain(binding)
        .filter(|(name, _)| !is_set(name))
        .map(|(name, value)| (name.to_owned(), value))
        .inserted()
}
