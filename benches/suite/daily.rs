//! The daily loop of a study with three stages, beside Snakemake.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;

use serde_json::json;

use crate::measure::{Result, command, expect, inquest, installed, median, report, seconds};

/// At 10,000 cases Snakemake needs over an hour for the last step.
const PATIENCE: f64 = 20.0;
const MESHES: u32 = 10;
const SCRIPTS: [(&str, &str); 3] = [
    ("mesh.sh", "seq $1 > $2"),
    ("solve.sh", "read first < $1; echo $(($2 * 2 + first)) > $3"),
    ("analyse.sh", "read value < $1; echo \"x: $value\""),
];
const RULES: &str = r#"
rule all:
    input: [f"results/{mesh}-{load}.txt" for mesh, load in CASES]
rule mesh:
    input: "mesh.sh"
    output: "meshes/{mesh}.txt"
    shell: "sh mesh.sh {wildcards.mesh} {output}"
rule solve:
    input: "solve.sh", mesh="meshes/{mesh}.txt"
    output: "solutions/{mesh}-{load}.txt"
    shell: "sh solve.sh {input.mesh} {wildcards.load} {output}"
rule analyse:
    input: "analyse.sh", solution="solutions/{mesh}-{load}.txt"
    output: "results/{mesh}-{load}.txt"
    shell: "sh analyse.sh {input.solution} > {output}"
"#;

/// Gives both tools the first `count` cases.
fn write_cases(dir: &Path, count: u32) -> Result<()> {
    let cases = Vec::from_iter((0..count).map(|load| [load % MESHES + 1, load]));
    fs::write(dir.join("Snakefile"), format!("CASES = {cases:?}\n{RULES}"))?;
    let evidence = json!({
        "stages": [
            {"command": ["sh", "mesh.sh", "{mesh}", "mesh.txt"], "inputs": []},
            {"command": ["sh", "solve.sh", "mesh.txt", "{load}", "solution.txt"], "inputs": []},
        ],
        "command": ["sh", "analyse.sh", "solution.txt"],
        "inputs": [],
        "cases": Vec::from_iter(cases.iter().map(|[mesh, load]| json!({"mesh": mesh, "load": load}))),
        "expect": [{"metric": "x", "op": ">=", "value": 0}],
    });
    let contract =
        json!({"inputs": SCRIPTS.map(|(name, _)| name), "execution": {"jobs": 2}, "evidence": evidence});
    Ok(fs::write(dir.join("c.json"), contract.to_string())?)
}

/// The seconds that Inquest and Snakemake take to bring the study up to date. With `patience`, Snakemake is ended once
/// it has taken so many times as long.
fn both(dir: &Path, patience: Option<f64>) -> Result<[f64; 2]> {
    let own = seconds(|| expect(&mut inquest(dir, &["run", "-q", "c.json", "-o", "run"]), 0))?;
    let limit = patience.map_or(0.0, |times| times * own).to_string();
    let mut peer = command("timeout", dir, &["--signal=KILL", &limit]);
    peer.arg(installed("snakemake/bin/snakemake")?).args([
        "--cores",
        "2",
        "--quiet",
        "--scheduler",
        "greedy",
    ]);
    let peer = seconds(|| match peer.stderr(Stdio::null()).status()? {
        status if status.success() => Ok(()),
        status if patience.is_some() && status.signal() == Some(libc::SIGKILL) => {
            println!("       Snakemake was ended before it had finished, so its next time is a lower bound");
            Ok(())
        }
        status => Err(format!("Snakemake ended with {status}").into()),
    })?;
    Ok([own, peer])
}

fn of_size(dir: &Path, cases: u32, rounds: u32) -> Result<()> {
    fs::create_dir(dir)?;
    SCRIPTS.iter().try_for_each(|(name, text)| fs::write(dir.join(name), text))?;
    write_cases(dir, cases)?;
    let [own, peer] = both(dir, None)?;
    println!("       the first run of {cases} cases took {own:.2} s, and Snakemake's {peer:.2} s");
    let mut times: [Vec<[f64; 2]>; 3] = Default::default();
    for round in 1..=rounds {
        times[0].push(both(dir, None)?);
        write_cases(dir, cases + round)?;
        times[1].push(both(dir, None)?);
        fs::write(dir.join("analyse.sh"), format!("read value < $1; echo \"x: $((value + {round}))\""))?;
        times[2].push(both(dir, (round == rounds).then_some(PATIENCE))?);
    }
    for (step, times) in ["nothing changed", "one case added", "the last stage edited"].iter().zip(times) {
        let [own, peer] = [0, 1].map(|tool| median(times.iter().map(|pair| pair[tool]).collect()));
        let measured = format!("{own:.3} s, or {:.3} times Snakemake's {peer:.2} s", own / peer);
        let is_unchanged = *step == "nothing changed";
        let target = if is_unchanged { "0.2 times Snakemake, and under 1 s" } else { "0.2 times Snakemake" };
        report(
            &format!("{cases} cases, {step}"),
            &measured,
            target,
            own <= 0.2 * peer && (!is_unchanged || own < 1.0),
        );
    }
    Ok(())
}

pub fn run(dir: &Path) -> Result<()> {
    of_size(&dir.join("small"), 100, 5)?;
    of_size(&dir.join("large"), 10_000, 1)
}
