//! `resume` and `verify` on a million rows, against hashing the same files.

use std::path::Path;

use crate::measure::{Result, command, cost, inquest, milliseconds, report};
use crate::records;

pub fn run(dir: &Path) -> Result<()> {
    records::paused(dir, "run", 1_000_000, 5)?;
    nix::unistd::sync();
    let floor =
        milliseconds(&mut command("find", dir, &["run", "-type", "f", "-exec", "sha256sum", "{}", "+"]), 3)?;
    let size = dir.join("run/transcript.jsonl").metadata()?.len() / 1_000_000;
    for (words, most) in [(&["resume", "-q", "run"][..], 2.0), (&["verify", "run"], 4.0)] {
        let (time, mib) = cost(&inquest(dir, words))?;
        let measured = format!(
            "{time:.0} ms, {mib:.1} MiB; sha256sum of its {size} MB {floor:.0} ms; {:.2} times that",
            time / floor
        );
        report(
            &format!("{}, 1,000,000 rows", words[0]),
            &measured,
            &format!("within {most} times, in bounded memory"),
            time / floor <= most && mib < 50.0,
        );
    }
    Ok(())
}
