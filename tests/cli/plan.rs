//! Campaigns that the operator's plan runs alone.

use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::common::{Lab, Output, REPO, echo, installed, processes_with, until, with};

fn kepler(sandbox: &str) {
    let lab = Lab::new();
    let contract = format!("{REPO}/contracts/kepler-energy.toml");
    lab.inquest(&["run", &contract, "--output", "run", "--sandbox", sandbox])
        .code(0)
        .says("completed · root falsified (pinned) · repair supported")
        .says("5 of 6 eligible cases violate position_error < 0.01");
    assert_eq!(
        lab.claim("root")["trials"],
        json!({"planned": 12, "done": 12, "eligible": 6, "violating": 5, "invalid": 0})
    );
    let trial =
        lab.trials().into_iter().find(|trial| trial["case"] == json!({"e": 0, "steps": 256})).unwrap();
    let errors = ["energy_error", "position_error"]
        .map(|name| format!("{:.5e}", trial["metrics"][name].as_f64().unwrap()));
    assert_eq!(errors, ["9.06374e-8", "2.52822e-2"]);
    assert_eq!(trial["sandbox"], sandbox);
    lab.verifies();
}

#[test]
fn kepler_reproduces_the_published_result_under_landlock() {
    kepler("landlock");
}

#[test]
#[ignore = "live: needs bubblewrap"]
fn kepler_reproduces_the_published_result_under_bubblewrap() {
    kepler("bubblewrap");
}

#[test]
fn init_writes_a_campaign_that_runs_and_overwrites_nothing() {
    for name in ["study/inquest.toml", "study/inquest.json"] {
        let lab = Lab::new();
        lab.inquest(&["init", name]).code(0);
        lab.inquest(&["init", name]).code(2).says("already exists");
        lab.inquest(&["check", name]).code(0).says("error < 0.001");
        assert!(!lab.path("artifacts").exists());
        lab.inquest(&["run", name, "--expect", "falsified"])
            .code(5)
            .says("root supported")
            .says("run directory: artifacts/2");
    }
}

#[test]
fn each_way_of_missing_a_verdict_gives_its_reason() {
    let script = |script: &str| json!({"command": ["sh", "-c", script]});
    let ways = [
        (script("echo '{\"x\": 1}'; exit 3"), "exited with code 3"),
        (script("echo hello"), "no record on stdout names `x`"),
        (script("echo '{\"x\": NaN}'"), "is not finite"),
        (script("echo '{\"x\": -1e999}'"), "is not finite"),
        (script("echo '{\"y\": 1}'"), "`x` is missing"),
        (with(script("ln -s /etc/passwd r.json"), json!({"output": "r.json"})), "left no result"),
        (json!({"given": [{"metric": "x", "op": ">", "value": 5}]}), "no case is eligible"),
        (json!({"control": {"x": 2}}), "the control must be a violation"),
        (json!({"cases": {"x": [20]}, "baseline": {"x": 30}}), "needs a trial that passes"),
    ];
    for (change, reason) in ways {
        let lab = Lab::with_contract(json!({"evidence": with(echo(json!([1])), change)}));
        lab.run().code(3).says("unresolved · root open").says(reason);
        lab.verifies();
    }
}

#[test]
fn validation_runs_first_and_a_repair_only_after_a_fall() {
    let claim = |id: &str, relation: &str, parent: &str, x: u32| json!({"id": id, "statement": id, "relation": relation, "parent": parent, "evidence": echo(json!([x]))});
    let plan =
        |claims: Vec<Value>| Lab::with_contract(json!({"evidence": echo(json!([1])), "claim": claims}));
    let lab = plan(vec![
        claim("fix", "repairs", "root", 1),
        claim("again", "succeeds", "meter", 1),
        claim("meter", "instrument_of", "root", 20),
    ]);
    lab.run().code(0);
    let decided: Vec<Value> = lab.rows("verdict").iter().map(|row| row["claim"].clone()).collect();
    assert_eq!(decided, ["meter", "again", "root"]);
    assert_eq!(lab.claim("again")["kind"], "instrument");

    let lab = plan(vec![claim("meter", "control_for", "root", 20)]);
    lab.run().code(3);
    assert_eq!(lab.claim("root")["contract_count"], 0);
}

#[test]
fn seeds_follow_from_the_seed_and_an_experiment_sees_no_secret() {
    let seeds = |seed: u32| {
        let evidence = json!({"command": ["sh", "-c", "echo {\\\"x\\\": ${SECRET:-{x}}, \\\"n\\\": $N}"]});
        let lab = Lab::with_contract(
            json!({"seed": seed, "execution": {"env": {"N": 3}}, "evidence": with(echo(json!([1, 2])), evidence)}),
        );
        Output::from(lab.command(&["run", "c.json", "-o", "run"]).env("SECRET", "99").output().unwrap())
            .code(0);
        assert_eq!(lab.trials()[0]["metrics"], json!({"x": 1, "n": 3}));
        lab.trials().iter().map(|trial| trial["seed"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(seeds(7), seeds(7));
    assert_ne!(seeds(7), seeds(8));
}

fn leaves_nothing_behind(sandbox: &str, marker: &str) {
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let evidence = with(
            echo(json!([1])),
            json!({"command": ["sh", "-c", format!("setsid sleep {marker} & sleep {marker}")]}),
        );
        let lab = Lab::with_contract(json!({"evidence": evidence, "execution": {"sandbox": sandbox}}));
        let mut runner = lab.start();
        until("both sleepers", || processes_with(marker) == 2);
        let mut viewer = lab.spawn(&["watch", "run"]);
        assert_eq!(lab.status()["phase"], "running");
        lab.run().code(75);
        runner.signal(signal);
        let expected = (if signal == Signal::SIGINT { 4 } else { -1 }, 4, json!("incomplete"));
        assert_eq!((runner.code(), viewer.code(), lab.status()["phase"].clone()), expected);
        until("the sleepers to be gone", || processes_with(marker) == 0);
        lab.verifies();
    }
}

#[test]
fn no_process_outlives_its_runner_under_landlock() {
    leaves_nothing_behind("landlock", "301.1");
}

#[test]
#[ignore = "live: needs bubblewrap"]
fn no_process_outlives_its_runner_under_bubblewrap() {
    leaves_nothing_behind("bubblewrap", "301.2");
}

#[test]
fn landlock_takes_over_from_a_bubblewrap_that_may_not_make_namespaces() {
    let lab = Lab::with_contract(json!({"evidence": echo(json!([1]))}));
    lab.write("bin/bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n");
    assert!(Command::new("chmod").arg("+x").arg(lab.path("bin/bwrap")).status().unwrap().success());
    let path = format!("{}:/usr/bin:/bin", lab.path("bin").display());
    let run = |more: &[&str]| {
        Output::from(
            lab.command(&["run", "c.json", "-o", "run"]).args(more).env("PATH", &path).output().unwrap(),
        )
    };
    run(&["--sandbox", "bubblewrap"]).code(2).says("Permission denied").says("hint: install bubblewrap");
    run(&[]).code(0);
    assert_eq!(lab.trials()[0]["sandbox"], "landlock");
}

#[test]
#[ignore = "live: needs bubblewrap, a venv and a conda environment"]
fn python_brings_its_packages_from_a_venv_or_conda() {
    for (folder, package) in [("venv/bin", "numpy"), ("conda/bin", "six")] {
        for sandbox in ["landlock", "bubblewrap"] {
            let command =
                json!({"command": ["python3", "-c", format!("import {package}; print('{{\"x\": 1}}')")]});
            let lab = Lab::with_contract(
                json!({"evidence": with(echo(json!([1])), command), "execution": {"sandbox": sandbox}}),
            );
            let path = format!("{}:/usr/bin:/bin", installed(folder).display());
            Output::from(lab.command(&["run", "c.json"]).env("PATH", path).output().unwrap()).code(0);
        }
    }
}
