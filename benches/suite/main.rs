//! The benchmarks: `cargo bench`, or `cargo bench -- NAME...` for some of them. See docs/performance.md.

mod actions;
mod audit;
mod claims;
mod daily;
mod dashboard;
mod dask;
mod inputs;
mod jobs;
mod measure;
mod million;
mod peer;
mod peers;
mod records;
mod sharing;
mod slots;
mod status;
mod trials;
mod watch;
mod web;

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use self::measure::Result;

type Benchmark = fn(&Path) -> Result<()>;

const BENCHMARKS: [(&str, Benchmark); 16] = [
    ("status", status::run),
    ("watch", watch::run),
    ("actions", actions::run),
    ("trials", trials::run),
    ("peers", peers::run),
    ("daily", daily::run),
    ("audit", audit::run),
    ("jobs", jobs::run),
    ("slots", slots::run),
    ("dask", dask::run),
    ("inputs", inputs::run),
    ("claims", claims::run),
    ("dashboard", dashboard::run),
    ("web", web::run),
    ("sharing", sharing::run),
    ("million", million::run),
];

fn main() -> Result<()> {
    // Simjecture's runner calls outside hosts and cannot be told not to, so all of this gets loopback alone.
    if std::env::var_os("INQUEST_OFFLINE").is_none() {
        let mut again = Command::new("unshare");
        again
            .args(["-rn", "sh", "-c", "ip link set lo up && exec \"$@\"", "sh"])
            .arg(std::env::current_exe()?);
        return Err(again.args(std::env::args_os().skip(1)).env("INQUEST_OFFLINE", "1").exec().into());
    }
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
