//! Trials side by side, against what this machine gives two bare processes.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::measure::{Result, expect, inquest, median, report, seconds};

const WORK: &str = "i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done";
/// The launch and the closing repeat run alone, so there must be enough cases to outweigh them.
const CASES: u64 = 100;

pub fn run(dir: &Path) -> Result<()> {
    let command = ["sh", "-c", &format!("{WORK}; echo '{{\"x\": {{x}}}}'")];
    let evidence = json!({"command": command, "cases": {"x": (0..CASES).collect::<Vec<_>>()}, "expect": [{"metric": "x", "op": ">=", "value": 0}]});
    std::fs::write(
        dir.join("c.json"),
        json!({"hypothesis": "It counts.", "evidence": evidence}).to_string(),
    )?;
    let (mut gains, mut floors) = (Vec::new(), Vec::new());
    for round in 0..3 {
        let campaign = |jobs: &str| {
            seconds(|| {
                expect(
                    &mut inquest(
                        dir,
                        &["run", "-q", "c.json", "-o", &format!("{round}-{jobs}"), "--jobs", jobs],
                    ),
                    0,
                )
            })
        };
        let bare = |jobs: &str| {
            seconds(|| {
                expect(Command::new("sh").args(["-c", "seq 40 | xargs -n1 -P$1 sh -c \"$0\"", WORK, jobs]), 0)
            })
        };
        gains.push(campaign("1")? / campaign("2")?);
        floors.push(bare("1")? / bare("2")?);
    }
    let (gain, floor) = (median(gains), median(floors));
    report(
        "jobs = 2 on CPU-bound trials",
        &format!("{gain:.2} times as fast as jobs = 1 (bare processes: {floor:.2})"),
        "1.8 times",
        gain >= 1.8,
    );
    Ok(())
}
