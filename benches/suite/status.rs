//! `status --json` on short and long records, with warm caches.

use std::path::Path;

use crate::measure::{Result, command, cost, inquest, median, milliseconds, report};
use crate::{peer, records};

pub fn run(dir: &Path) -> Result<()> {
    let theirs = |rows: u64| -> Result<(f64, f64)> {
        let name = format!("classic{rows}");
        peer::classic(&dir.join(&name), rows)?;
        let costs = (0..3)
            .map(|_| cost(&peer::simjecture(dir, &["status", &name, "--json"])?))
            .collect::<Result<Vec<_>>>()?;
        Ok((median(costs.iter().map(|cost| cost.0).collect()), costs[0].1))
    };
    let ours = |name: &str, runs| -> Result<(f64, f64)> {
        let mut status = inquest(dir, &["status", name, "--json"]);
        Ok((milliseconds(&mut status, runs)?, cost(&status)?.1))
    };
    let ((short_peer, short_peer_mib), (long_peer, long_peer_mib)) = (theirs(100)?, theirs(100_000)?);
    for rows in [100, 100_000, 1_000_000] {
        records::paused(dir, &rows.to_string(), rows, 5)?;
    }
    // Writing back the new records would disturb the timing.
    nix::unistd::sync();
    let (floor, (short, mib), (long, _), (longest, _)) = (
        milliseconds(&mut command("true", dir, &[]), 200)?,
        ours("100", 200)?,
        ours("100000", 200)?,
        ours("1000000", 200)?,
    );
    let measured = format!(
        "{short:.2} ms, {mib:.1} MiB; Simjecture {short_peer:.0} ms, {short_peer_mib:.0} MiB; starting a process {floor:.2} ms; {:.0} times as fast",
        short_peer / short
    );
    report(
        "status --json, 100 rows",
        &measured,
        "300 times as fast; under 15 MiB",
        short_peer / short >= 300.0 && mib < 15.0,
    );
    let measured = format!(
        "{long:.2} ms; Simjecture {long_peer:.0} ms, {long_peer_mib:.0} MiB; {:.0} times as fast; 1,000,000 rows cost {:.2} times what 100 do",
        long_peer / long,
        longest / short
    );
    report(
        "status --json, 100,000 rows",
        &measured,
        "1,000 times as fast; at most 1.5 times",
        long_peer / long >= 1000.0 && longest / short <= 1.5,
    );
    let (imported, mib) = ours("classic100000", 5)?;
    let measured = format!("{imported:.0} ms, {mib:.1} MiB; {:.0} times as fast", long_peer / imported);
    report(
        "status on Simjecture's own 100,000 rows",
        &measured,
        "15 times as fast; under 30 MiB",
        long_peer / imported >= 15.0 && mib < 30.0,
    );
    Ok(())
}
