//! Trivial trials, two at a time, beside the task runners that a user would have in Inquest's place.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::measure::{Result, command, expect, inquest, installed, median, report, seconds};

const TASKS: u32 = 2000;
const ROUNDS: u32 = 5;
const HYPERQUEUE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/hyperqueue_peer.py");

/// Its workers find their server by the host's name, which must therefore be one that resolves with no network.
fn hyperqueue(dir: &Path) -> Result<f64> {
    let mut peer = command("unshare", dir, &["-u", "sh", "-c", "hostname localhost && exec \"$@\"", "sh"]);
    peer.arg(installed("venv/bin/python")?).args([HYPERQUEUE, &TASKS.to_string()]);
    let printed = String::from_utf8(peer.stdout(Stdio::piped()).stderr(Stdio::null()).output()?.stdout)?;
    Ok(printed.lines().last().ok_or("HyperQueue failed; run `tests/live/install.sh bench`")?.parse()?)
}

pub fn run(dir: &Path) -> Result<()> {
    let numbers = Vec::from_iter(0..TASKS);
    std::fs::write(dir.join("numbers"), Vec::from_iter(numbers.iter().map(u32::to_string)).join("\n"))?;
    let evidence = json!({"command": ["echo", "x:", "{x}"], "cases": {"x": numbers}, "expect": [{"metric": "x", "op": ">=", "value": 0}]});
    let contract = json!({"hypothesis": "It counts.", "execution": {"jobs": 2}, "evidence": evidence});
    std::fs::write(dir.join("c.json"), contract.to_string())?;
    let timed = |mut whole: Command| seconds(|| expect(&mut whole, 0));
    let mut times: [Vec<f64>; 5] = Default::default();
    for round in 0..ROUNDS {
        let own = |sandbox| {
            inquest(dir, &["run", "-q", "c.json", "-o", &format!("{sandbox}{round}"), "--sandbox", sandbox])
        };
        times[0].push(timed(command("xargs", dir, &["-a", "numbers", "-P2", "-n1", "echo", "x:"]))?);
        times[1].push(hyperqueue(dir)?);
        times[2].push(timed(command("parallel", dir, &["-a", "numbers", "-j2", "echo", "x:"]))?);
        times[3].push(timed(own("landlock"))?);
        times[4].push(timed(own("auto"))?);
    }
    let [xargs, hyperqueue, parallel, landlock, default] =
        times.map(|rounds| median(rounds) * 1000.0 / f64::from(TASKS));
    let measured = format!(
        "{landlock:.2} ms, or {:.2} times HyperQueue's {hyperqueue:.2} ms; xargs takes {xargs:.2} ms",
        landlock / hyperqueue
    );
    report(
        "trivial trials in Landlock, two at a time",
        &measured,
        "0.7 times HyperQueue",
        landlock <= 0.7 * hyperqueue,
    );
    let measured =
        format!("{default:.2} ms, or {:.2} times GNU parallel's {parallel:.2} ms", default / parallel);
    report("the same in the default sandbox", &measured, "less than GNU parallel", default < parallel);
    Ok(())
}
