//! A trivial trial beside 500 MB of inputs in 5,000 files.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::measure::{Result, expect, inquest, milliseconds, report, rows};

const FILES: u32 = 5000;
const FILE_BYTES: usize = 100_000;

/// The megabytes that a finished campaign's processes wrote, by GNU time.
fn run_counting_writes(dir: &Path, words: &[&str]) -> Result<f64> {
    let mut time =
        crate::measure::command("time", dir, &["-f", "%O", "-o", "written", env!("CARGO_BIN_EXE_inquest")]);
    expect(time.args(words), 0)?;
    Ok(fs::read_to_string(dir.join("written"))?.trim().parse::<f64>()? * 512.0 / 1e6)
}

/// The milliseconds and the megabytes of one trial: what a longer campaign takes beyond a shorter one.
fn trial(dir: &Path, sandbox: &str, more: u32) -> Result<(f64, f64)> {
    let mut totals = Vec::new();
    for cases in [1, 1 + more] {
        let command = ["sh", "-c", "test -s data/49/4999 && echo '{\"x\": {x}}'"];
        let evidence = json!({"command": command, "cases": {"x": (0..cases).collect::<Vec<_>>()}, "expect": [{"metric": "x", "op": ">=", "value": 0}]});
        let contract = json!({"hypothesis": "It counts.", "inputs": ["data"], "execution": {"sandbox": sandbox}, "budget": {"workspace": "2GiB"}, "evidence": evidence});
        fs::write(dir.join("c.json"), contract.to_string())?;
        let _ = fs::remove_dir_all(dir.join("run"));
        let written = run_counting_writes(dir, &["run", "-q", "c.json", "-o", "run"])?;
        let times: Vec<f64> =
            rows(&dir.join("run"), "trial")?.iter().filter_map(|row| row["active_ms"].as_f64()).collect();
        let span = times.last().zip(times.first()).map_or(f64::NAN, |(last, first)| last - first);
        totals.push((span / f64::from(cases), written));
    }
    Ok((totals[1].0, (totals[1].1 - totals[0].1) / f64::from(more)))
}

pub fn run(dir: &Path) -> Result<()> {
    for number in 0..FILES {
        let folder = dir.join(format!("data/{}", number / 100));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(number.to_string()), number.to_le_bytes().repeat(FILE_BYTES / 4))?;
    }
    let (landlock_ms, landlock_mb) = trial(dir, "landlock", 4)?;
    let (ms, mb) = trial(dir, "bubblewrap", 40)?;
    let measured = format!(
        "{ms:.0} ms and {mb:.2} MB written in bubblewrap; {landlock_ms:.0} ms and {landlock_mb:.0} MB in Landlock"
    );
    report(
        "a trivial trial beside 500 MB of inputs",
        &measured,
        "under 100 ms and 5 MB in bubblewrap",
        ms < 100.0 && mb < 5.0,
    );

    let size = Command::new("du").args(["-sb", "run"]).current_dir(dir).output()?.stdout;
    let size: f64 = String::from_utf8(size)?.split_whitespace().next().unwrap_or_default().parse()?;
    let copies = size / (f64::from(FILES) * FILE_BYTES as f64);
    report("the size of that run", &format!("{copies:.2} times its inputs"), "one copy", copies < 1.1);

    let repeat = milliseconds(&mut inquest(dir, &["run", "-q", "c.json", "-o", "run"]), 5)?;
    report("repeating `run` once it has ended", &format!("{repeat:.0} ms"), "under 500 ms", repeat < 500.0);
    Ok(())
}
