//! Whether the longest campaign keeps the rate of a short one, and how much memory its runner takes.

use std::path::Path;

use serde_json::json;

use crate::measure::{Result, cost, inquest, median, report};

const ROW: u32 = 1000;
const SHORT_ROWS: u32 = 10;
const ROUNDS: u32 = 3;

/// The milliseconds for each trial and the runner's peak in MiB, over a grid of cases that each print something else.
fn sweep(dir: &Path, rows: u32, name: &str) -> Result<(f64, f64)> {
    let evidence = json!({
        "command": ["echo", "x: {a}.{b}"],
        "cases": {"a": Vec::from_iter(0..rows), "b": Vec::from_iter(0..ROW)},
        "expect": [{"metric": "x", "op": ">=", "value": 0}],
    });
    let contract = json!({"hypothesis": "It counts.", "execution": {"jobs": 2}, "evidence": evidence});
    std::fs::write(dir.join("c.json"), contract.to_string())?;
    let (milliseconds, mib) =
        cost(&inquest(dir, &["run", "-q", "c.json", "-o", name, "--sandbox", "landlock"]))?;
    Ok((milliseconds / f64::from(rows * ROW), mib))
}

pub fn run(dir: &Path) -> Result<()> {
    let short = (0..ROUNDS).map(|round| Ok(sweep(dir, SHORT_ROWS, &format!("short{round}"))?.0));
    let short = median(short.collect::<Result<_>>()?);
    let (long, mib) = sweep(dir, ROW, "long")?;
    let measured =
        format!("{long:.2} ms, or {:.2} times the {short:.2} ms among 10,000; {mib:.0} MiB", long / short);
    report(
        "a trial among 1,000,000, in Landlock",
        &measured,
        "within 20%, under 100 MiB",
        long <= 1.2 * short && mib < 100.0,
    );
    Ok(())
}
