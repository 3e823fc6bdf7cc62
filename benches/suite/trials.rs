//! What a trial that only prints costs, from its row of intent to its synced result.

use std::path::Path;

use serde_json::json;

use crate::measure::{Result, command, expect, inquest, median, report, rows, seconds};

const TRIALS: u32 = 200;
const BARE: &str = "--unshare-all --die-with-parent --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 --proc /proc --dev /dev /usr/bin/echo";

/// The mean time of a trial, in milliseconds, from the record's own clock.
fn trial(dir: &Path, sandbox: &str, round: u32) -> Result<f64> {
    let name = format!("{sandbox}{round}");
    expect(&mut inquest(dir, &["run", "-q", "c.json", "-o", &name, "--sandbox", sandbox]), 0)?;
    let at = |kind: &str| -> Result<f64> {
        Ok(rows(&dir.join(&name), kind)?
            .first()
            .and_then(|row| row["active_ms"].as_f64())
            .ok_or("a row is missing")?)
    };
    Ok((at("verdict")? - at("seeded")?) / f64::from(TRIALS + 1))
}

pub fn run(dir: &Path) -> Result<()> {
    // Each trial prints something else, so that each stores an object.
    let evidence = json!({"command": ["echo", "{\"x\": {x}}"], "cases": {"x": (0..TRIALS).collect::<Vec<_>>()}, "expect": [{"metric": "x", "op": ">=", "value": 0}]});
    std::fs::write(
        dir.join("c.json"),
        json!({"hypothesis": "It counts.", "evidence": evidence}).to_string(),
    )?;
    let (mut bare, mut times) =
        (command("bwrap", dir, &BARE.split(' ').collect::<Vec<_>>()), [Vec::new(), Vec::new(), Vec::new()]);
    for round in 0..5 {
        times[0].push(
            1000.0 * seconds(|| (0..TRIALS).try_for_each(|_| expect(&mut bare, 0)))? / f64::from(TRIALS),
        );
        times[1].push(trial(dir, "bubblewrap", round)?);
        times[2].push(trial(dir, "landlock", round)?);
    }
    let [floor, bubblewrap, landlock] = times.map(median);
    let measured = format!(
        "{bubblewrap:.2} ms in bubblewrap, or {:.2} times its bare {floor:.2} ms; {landlock:.2} ms in Landlock",
        bubblewrap / floor
    );
    report(
        "a trivial trial",
        &measured,
        "at most 1.5 times bare bubblewrap; Landlock faster still",
        bubblewrap / floor <= 1.5 && landlock < bubblewrap,
    );
    Ok(())
}
