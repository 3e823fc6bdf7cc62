//! Whether the other slots stay busy while the first trial is slow.

use std::path::Path;

use serde_json::json;

use crate::measure::{Result, expect, inquest, report, rows};

const CASES: u32 = 150;

pub fn run(dir: &Path) -> Result<()> {
    let command = ["sh", "-c", "if [ {x} = 0 ]; then sleep 15; else sleep 0.2; fi; echo '{\"x\": {x}}'"];
    let evidence = json!({"command": command, "cases": {"x": (0..CASES).collect::<Vec<_>>()}, "expect": [{"metric": "x", "op": ">=", "value": 0}]});
    std::fs::write(
        dir.join("c.json"),
        json!({"hypothesis": "It counts.", "evidence": evidence}).to_string(),
    )?;
    expect(&mut inquest(dir, &["run", "-q", "c.json", "-o", "run", "--jobs", "4"]), 0)?;
    let trials = rows(&dir.join("run"), "trial")?;
    let quick: Vec<_> = trials.iter().take_while(|row| row["index"] != 0).collect();
    let began = rows(&dir.join("run"), "seeded")?
        .first()
        .and_then(|row| row["active_ms"].as_f64())
        .ok_or("a row is missing")?;
    let ended = quick
        .last()
        .and_then(|row| row["active_ms"].as_f64())
        .ok_or("the slow trial was the first to finish")?;
    let busy =
        quick.iter().filter_map(|row| row["duration_ms"].as_f64()).sum::<f64>() / (3.0 * (ended - began));
    let measured = format!(
        "{} others finished before it, with a command in their slots for {:.1}% of the time",
        quick.len(),
        100.0 * busy
    );
    report(
        "150 trials on 4 slots, the first one slow",
        &measured,
        "no idle slot while a trial is due",
        quick.len() as u32 == CASES - 1 && busy > 0.95,
    );
    Ok(())
}
