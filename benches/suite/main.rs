//! The benchmarks: `cargo bench`, or `cargo bench -- NAME...` for some of them.

mod dashboard;
mod jobs;
mod measure;
mod records;

use std::path::Path;

use self::measure::Result;

type Benchmark = fn(&Path) -> Result<()>;

const BENCHMARKS: [(&str, Benchmark); 2] = [("dashboard", dashboard::run), ("jobs", jobs::run)];

fn main() -> Result<()> {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    if let Some(name) = wanted.iter().find(|name| BENCHMARKS.iter().all(|(known, _)| known != name)) {
        return Err(format!(
            "there is no benchmark {name}; there are {:?}",
            BENCHMARKS.map(|(name, _)| name)
        )
        .into());
    }
    for (_, run) in
        BENCHMARKS.into_iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
    {
        // The system's temporary folder may be in memory, where a sync costs nothing.
        run(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?.path())?;
    }
    Ok(())
}
