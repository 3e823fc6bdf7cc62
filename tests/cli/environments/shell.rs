//! A trial gets the variables and the programs that it would get in the user's shell, and no secret.

use std::process::Command;

use serde_json::json;

use super::{SANDBOXES, lab, sh, with_path};
use crate::common::{Lab, Output, installed};

const RUN: [&str; 4] = ["run", "c.json", "-o", "run"];

#[test]
fn a_variable_that_the_program_reads_is_passed_on_and_recorded() {
    let lab = lab(&["sh", "main.sh"], json!({"inputs": ["main.sh"]}));
    lab.write("main.sh", "env; echo x: $((ORDER ? ORDER : 1))");
    let run = |order: &str| Output::of(lab.command(&RUN).env("ORDER", order).env("UNREAD", "canary"));
    run("4").code(0).says("root falsified");
    sh(&lab, "! grep -r canary run");
    lab.inquest(&["replay", "run"]).code(0);
    lab.inquest(&["fork", "run", "--at", "0", "--output", "child"]).code(0).says("root falsified");
    run("4").code(0);
    lab.run().code(2).says("this shell lacks it");
    run("1").code(0).says("the variable `ORDER` was \"4\" and is now \"1\"").says("root supported");
}

#[test]
fn a_variable_that_may_be_a_secret_stops_the_launch() {
    for (name, value) in [("LAB_TOKEN", "word"), ("LICENCE", "9fQx27LmA0c")] {
        let lab = lab(&["sh", "-c", &format!("echo ${name}; echo x: 1")], json!({}));
        let refused = Output::of(lab.command(&RUN).env(name, value)).code(2).says(name);
        assert!(!refused.stderr.contains(value) && !lab.path("run").exists());
    }
}

#[test]
fn what_a_variable_names_is_readable_and_watched() {
    for sandbox in SANDBOXES {
        let source =
            "import os, offset; print('x:', offset.V + int(open(os.environ['TABLES'] + '/t').read()))";
        let pause = json!([{"at_action": 0, "pause": true}]);
        let lab = lab(
            &["python3", "-c", source],
            json!({"intervention": pause, "execution": {"sandbox": sandbox}}),
        );
        let inquest = |arguments: &[&str]| {
            Output::of(
                lab.command(arguments).env("PYTHONPATH", lab.path("lib")).env("TABLES", lab.path("tables")),
            )
        };
        sh(&lab, "mkdir lib tables; echo V = 1 > lib/offset.py; echo 0 > tables/t");
        inquest(&RUN).code(4);
        lab.resume().code(2).says("export");
        for (file, original) in [("lib/offset.py", "V = 1\n"), ("tables/t", "0\n")] {
            lab.write(file, "5");
            inquest(&["resume", "run"]).code(2).says("has changed");
            lab.write(file, original);
        }
        inquest(&["resume", "run"]).code(0).says("root supported");
    }
}

#[test]
fn a_script_calls_the_program_that_the_shell_would() {
    for sandbox in SANDBOXES {
        let lab = lab(&["sh", "main.sh"], json!({"inputs": ["main.sh"], "execution": {"sandbox": sandbox}}));
        lab.write("main.sh", "echo x: $(expr 5)");
        lab.executable("tool/bin/expr", "echo 1");
        Output::of(&mut with_path(&lab, "tool/bin", &RUN)).code(0).says("root supported");
    }
}

#[test]
#[ignore = "live: needs bubblewrap and conda's Octave"]
fn condas_octave_runs_as_in_its_activated_shell() {
    let prefix = installed("octave");
    let activated = |lab: &Lab, command: &str| {
        let script = format!("for s in $CONDA_PREFIX/etc/conda/activate.d/*.sh; do . $s; done; {command}");
        let mut shell = Command::new("bash");
        shell.args(["-c", &script]).current_dir(lab.path("")).env_clear().env("CONDA_PREFIX", &prefix);
        Output::of(shell.env("PATH", format!("{}/bin:/usr/bin:/bin", prefix.display())))
    };
    for sandbox in ["bubblewrap", "landlock"] {
        let lab =
            lab(&["octave-cli", "main.m"], json!({"inputs": ["main.m"], "execution": {"sandbox": sandbox}}));
        lab.write("main.m", "printf('x: %d\\n', round(polyfit(1:3, 2:4, 1)(1)))");
        activated(&lab, "octave-cli main.m").code(0).says("x: 1");
        activated(&lab, &format!("{} run c.json -o run", crate::common::INQUEST))
            .code(0)
            .says("root supported");
    }
}
