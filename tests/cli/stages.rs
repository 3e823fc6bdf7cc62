//! Stages, a command's own inputs, and checkpoints: each time, just the commands run that have to.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::common::{Lab, Spawned, echo, until, with};

const MESH: &str = "echo m$1 >> $LAB/ran; cat $2 > mesh.txt";
const SOLVE: &str = "echo s$1$2 >> $LAB/ran; echo $(($(cat mesh.txt) * $2)) > solution.txt";
const ANALYSE: &str = "echo a$1$2 >> $LAB/ran; echo x: $(cat solution.txt)";

fn lab() -> Lab {
    let lab = Lab::new();
    for (name, text) in [
        ("mesh.sh", MESH),
        ("solve.sh", SOLVE),
        ("analyse.sh", ANALYSE),
        ("shapes/p", "1"),
        ("shapes/q", "2"),
    ] {
        lab.write(name, text);
    }
    lab
}

pub fn staged(shapes: Value, loads: Value) -> Value {
    let path = "{data.shapes}/{shape}";
    json!({
        "stages": [
            {"command": ["sh", "mesh.sh", "{shape}", path], "inputs": [path]},
            {"command": ["sh", "solve.sh", "{shape}", "{x}"], "inputs": []},
        ],
        "command": ["sh", "analyse.sh", "{shape}", "{x}"],
        "inputs": [],
        "cases": {"shape": shapes, "x": loads},
        "expect": [{"metric": "x", "op": "<", "value": 50}],
    })
}

fn contract(lab: &Lab, evidence: Value) -> Value {
    json!({
        "hypothesis": "h",
        "inputs": ["mesh.sh", "solve.sh", "analyse.sh"],
        "execution": {"sandbox": "none", "env": {"LAB": lab.0.path()}, "data": {"shapes": "shapes"}},
        "evidence": evidence,
    })
}

/// Runs `contract` in `run`, and returns the commands that really ran, in sorted order.
#[track_caller]
fn ran(lab: &Lab, contract: &Value) -> String {
    lab.write("c.json", contract.to_string());
    lab.write("ran", "");
    let said = lab.run();
    assert!(matches!(said.code, 0 | 3), "{said:?}");
    lab.verifies();
    let text = lab.read("ran");
    let mut names = Vec::from_iter(text.split_whitespace());
    names.sort();
    names.join(" ")
}

#[test]
fn each_edit_runs_only_the_stages_that_it_reaches() {
    let lab = lab();
    let study = |shapes, loads| contract(&lab, staged(shapes, loads));
    assert_eq!(ran(&lab, &study(json!(["p"]), json!([1, 2]))), "ap1 ap1 ap2 mp mp sp1 sp1 sp2");
    let three_loads = study(json!(["p"]), json!([1, 2, 3]));
    lab.write("c.json", three_loads.to_string());
    let check = lab.inquest(&["check", "c.json", "-o", "run"]).code(0);
    check.says("stage 1: 0 would run; 1 would be reused").says("stage 2: 1 would run; 2 would be reused");
    assert_eq!(ran(&lab, &three_loads), "ap1 ap3 sp3");
    lab.write("shapes/r", "3");
    let both = study(json!(["p", "r"]), json!([1, 2]));
    assert_eq!(ran(&lab, &both), "ap1 ar1 ar2 mr sr1 sr2");
    lab.write("analyse.sh", format!("{ANALYSE}.5"));
    assert_eq!(ran(&lab, &both), "ap1 ap1 ap2 ar1 ar2");
    lab.write("solve.sh", SOLVE.replace("* $2", "* $2 + 1"));
    assert_eq!(ran(&lab, &both), "ap1 ap1 ap2 ar1 ar2 sp1 sp1 sp2 sr1 sr2");
    lab.write("mesh.sh", format!("{MESH} # The files stay the same."));
    assert_eq!(ran(&lab, &both), "ap1 mp mp mr");
    lab.write("shapes/r", "4");
    assert_eq!(ran(&lab, &both), "ap1 ar1 ar2 mr sr1 sr2");
    let values = Vec::from_iter(lab.trials().iter().map(|trial| trial["metrics"]["x"].as_f64().unwrap()));
    assert_eq!(values, [2.5, 3.5, 5.5, 9.5, 2.5]);
    lab.inquest(&["replay", "run"]).code(0);
    lab.inquest(&["try", "c.json", "--case", "shape=q"]).code(0).says("stage 2").says("3.5");
}

#[test]
fn a_stage_that_fails_costs_only_the_trials_that_need_it() {
    for (failure, words) in [
        ("{ echo no mesh >&2; exit 3; }", "exited with code 3 (no mesh)"),
        ("echo the solver did not converge", "did not converge"),
    ] {
        let lab = lab();
        lab.write("mesh.sh", format!("{MESH}; [ $1 = p ] || {failure}"));
        let study = contract(&lab, staged(json!(["p", "q"]), json!([1, 2])));
        assert_eq!(ran(&lab, &study), "ap1 ap2 mp mq sp1 sp2");
        lab.inquest(&["status", "run"]).says("2 of 4 trials invalid").says("stage 1 (sh mesh.sh").says(words);
        lab.inquest(&["logs", "run"]).code(0).says(if failure.contains("exit") { "no mesh" } else { words });
        lab.write("mesh.sh", MESH);
        assert_eq!(ran(&lab, &study), "ap1 aq1 aq2 mp mp mq sp1 sq1 sq2");
    }
}

#[test]
fn a_command_sees_only_what_it_lists_and_what_the_stages_before_it_made() {
    for sandbox in ["bubblewrap", "landlock"] {
        let lab = lab();
        let path = "{data.shapes}/{shape}";
        let listing = "echo x: $(cat {data.shapes}/p {data.shapes}/q 2>/dev/null | wc -c)$(ls | wc -l)";
        let evidence = json!({
            "stages": [{"command": ["sh", "-c", "ls > seen; touch gone"], "inputs": ["solve.sh"]}, {"command": ["rm", "gone"], "inputs": []}],
            "command": ["sh", "-c", listing], "inputs": [path], "keep": ["seen"],
            "cases": {"shape": ["p"]}, "expect": [{"metric": "x", "op": "==", "value": 11}],
        });
        let execution = json!({"sandbox": sandbox, "data": {"shapes": "shapes"}});
        lab.write("c.json", with(contract(&lab, evidence), json!({"execution": execution})).to_string());
        lab.run().code(0).says("root supported");
        let seen = lab.rows("trial")[0]["kept"]["seen"]["sha256"].as_str().unwrap().to_owned();
        assert_eq!(lab.read(&format!("run/objects/{seen}")), "seen\nsolve.sh\n");
    }
}

#[test]
fn a_list_of_inputs_that_cannot_be_right_is_refused() {
    let lab = lab();
    lab.write("settings.toml", "gain = 2");
    lab.write("solve.sh", "[ ! -e settings.toml ] || cat settings.toml");
    let refusal = |change: &dyn Fn(&mut Value)| {
        let mut study = contract(&lab, staged(json!(["p"]), json!([1])));
        study["inputs"].as_array_mut().unwrap().push("settings.toml".into());
        study["evidence"]["stages"][1]["inputs"] = json!(["settings.toml"]);
        change(&mut study["evidence"]);
        lab.write("c.json", study.to_string());
        lab.run().code(2)
    };
    refusal(&|own| own["stages"][1]["inputs"] = json!([]))
        .says("`solve.sh` reads `settings.toml`, which these `inputs` leave out");
    refusal(&|own| own["stages"][0]["inputs"] = json!(["mesh.py"]))
        .says("`mesh.py` is not among the contract's inputs");
    refusal(&|own| own["cases"]["shape"] = json!(["z"])).says("the data set `shapes` has no `z`");
    refusal(&|own| own["inputs"] = json!(["{data.shapes}/../x"])).says("no `..`");
    refusal(&|own| own["inputs"] = json!(["f{seed}"])).says("whose values are drawn");
}

#[test]
fn a_setup_that_is_unchanged_does_not_run_again() {
    let lab = lab();
    let study = |cases| {
        let own = json!({"setup": ["sh", "-c", "echo built >> $LAB/ran; date +%N > made"], "command": ["sh", "-c", "echo t{x} >> $LAB/ran; cat made >&2; echo x: {x}"]});
        contract(&lab, with(echo(cases), own))
    };
    assert_eq!(ran(&lab, &study(json!([1]))), "built t1 t1");
    assert_eq!(ran(&lab, &study(json!([1, 2]))), "t1 t2");
}

#[test]
fn stages_of_different_cases_run_side_by_side_and_only_the_repeat_runs_any_again() {
    let lab = lab();
    lab.write(
        "mesh.sh",
        format!("{MESH}; until grep -q mp $LAB/ran && grep -q mq $LAB/ran; do sleep 0.01; done"),
    );
    let mut study = contract(&lab, staged(json!(["p", "q"]), json!([1, 2, 3])));
    study["execution"]["jobs"] = 4.into();
    study["budget"] = json!({"command": "1m"});
    assert_eq!(ran(&lab, &study), "ap1 ap1 ap2 ap3 aq1 aq2 aq3 mp mp mq sp1 sp1 sp2 sp3 sq1 sq2 sq3");
}

/// Counts to 4 in the file `state`, and waits at 2 until the file `open` exists.
const COUNTER: &str = "n=$(cat state 2>/dev/null || echo 0); [ $n != torn ] || exit 9
while [ $n -lt 4 ]; do
  n=$((n + 1)); echo $n > state; echo $n >> $LAB/ran
  while [ $n = 2 ] && [ ! -e $LAB/open ]; do sleep 0.02; done
done; echo x: $n";

#[test]
fn an_interrupted_command_goes_on_from_its_checkpoint_and_a_repeat_does_not() {
    let as_trial = json!({"command": ["sh", "solve.sh", "{x}"]});
    let as_stage = json!({"stages": [{"command": ["sh", "solve.sh"]}]});
    let timed = json!({"command": ["sh", "solve.sh", "{x}"], "samples": 1, "expect": [{"metric": "@seconds", "op": "<", "value": 99}]});
    for (evidence, signal, is_torn, steps) in [
        (&as_trial, Signal::SIGKILL, false, "1 2 3 3 4 4"),
        (&as_trial, Signal::SIGINT, false, "1 2 3 3 4 4"),
        (&as_trial, Signal::SIGINT, true, "1 1 2 2 3 3 4 4"),
        (&as_stage, Signal::SIGKILL, false, "1 2 3 3 4 4"),
        (&timed, Signal::SIGKILL, false, "1 1 2 2 3 3 4 4"),
    ] {
        let lab = lab();
        lab.write("solve.sh", COUNTER);
        let study =
            contract(&lab, with(with(echo(json!([1])), evidence.clone()), json!({"checkpoints": ["state"]})));
        lab.write("c.json", study.to_string());
        lab.write("ran", "");
        let mut runner = lab.start();
        until("the second step", || lab.read("ran").contains('2'));
        runner.signal(signal);
        runner.code();
        for saved in glob::glob(&format!("{}/*/saved/state", lab.path("run/unfinished").display())).unwrap() {
            std::fs::write(saved.unwrap(), if is_torn { "torn" } else { "2" }).unwrap();
        }
        lab.write("open", "");
        // A change of the checks starts a revision, which finds the checkpoints too.
        assert_eq!(ran(&lab, &with(study, json!({"hypothesis": "other"}))), steps, "{evidence} {signal}");
        assert_eq!(lab.status()["verdict"], "supported");
        assert!(!lab.path("run/unfinished").exists());
    }
}

#[test]
fn the_arms_of_a_race_share_the_stages_that_no_tuned_value_reaches() {
    let lab = lab();
    let evidence = json!({
        "stages": [{"command": ["sh", "-c", "echo m >> $LAB/ran; echo 3 > best"]}],
        "command": ["sh", "-c", "echo loss: $((({k} - $(cat best)) * ({k} - $(cat best))))"],
    });
    let improve = json!({"minimize": "loss", "ranges": {"k": {"min": 0, "max": 6, "integer": true}}, "start": {"k": 0}, "candidates": 4});
    assert_eq!(ran(&lab, &with(contract(&lab, evidence), json!({"improve": improve}))), "m");
}

/// The stage gives 1, 2, 3 and so on, as a program with no seed gives another number each time.
fn drawing(lab: &Lab, bound: u32, more: Value) -> Value {
    let stage = json!({"command": ["sh", "-c", "echo s >> $LAB/ran; echo x: $(wc -l < $LAB/ran) > drawn"]});
    let evidence = json!({"stages": [stage], "command": ["cat", "drawn"], "expect": [{"metric": "x", "op": "<", "value": bound}]});
    contract(lab, with(evidence, more))
}

#[test]
fn a_stage_that_is_random_with_no_seed_runs_for_each_observation() {
    let rate = json!({"rule": {"kind": "rate", "at_least": 0.7, "max_trials": 100}});
    for more in [json!({}), json!({"cases": {"repeat": Vec::from_iter(1..=20)}}), rate] {
        let lab = lab();
        ran(&lab, &drawing(&lab, 4, more.clone()));
        assert_eq!(lab.status()["verdict"], "falsified", "{more}");
    }
}

#[test]
fn the_draws_of_a_stage_stay_with_their_cases_when_a_grid_grows() {
    let lab = lab();
    let stage = json!({"command": ["sh", "-c", "echo s{a} >> $LAB/ran; echo $$ > log"]});
    let grid = |values: Value| {
        let own =
            json!({"stages": [stage], "command": ["echo", "x: 1"], "cases": {"a": [1, 2], "repeat": values}});
        contract(&lab, with(echo(json!([])), own))
    };
    ran(&lab, &grid(json!([1, 2])));
    assert_eq!(ran(&lab, &grid(json!([1, 2, 3]))), "s1 s2");
}

#[test]
fn a_steady_stage_runs_twice_however_noisy_the_command_is() {
    let lab = lab();
    let stage = json!({"command": ["sh", "-c", "echo s >> $LAB/ran; echo 1 > one"]});
    let evidence = json!({"stages": [stage], "command": ["sh", "-c", "echo a >> $LAB/count; echo x: $(wc -l < $LAB/count)"]});
    let evidence = with(evidence, json!({"expect": [{"metric": "x", "op": "<", "value": 100}]}));
    assert_eq!(ran(&lab, &contract(&lab, evidence)), "s s");
    assert_eq!(lab.trials().len(), 60);
}

#[test]
fn a_restart_that_changes_the_last_digits_makes_no_program_noisy() {
    let script = "echo r >> $LAB/ran; if [ -e state1 ]; then echo x: 9.51; else touch state1; \
                  [ -e $LAB/go ] || { touch $LAB/go; sleep 60; }; echo x: 9.5; fi";
    let as_a_stage = json!({"stages": [{"command": ["sh", "-c", format!("({script}) > out; rm state1 # {{x}}")]}], "command": ["cat", "out"]});
    for evidence in [json!({"command": ["sh", "-c", format!("{script} # {{x}}")]}), as_a_stage] {
        let lab = lab();
        let evidence = with(with(echo(json!([1])), evidence), json!({"checkpoints": ["state{x}"]}));
        lab.write("c.json", contract(&lab, evidence.clone()).to_string());
        let mut runner = lab.start();
        until("the checkpoint", || lab.path("go").exists());
        runner.signal(Signal::SIGINT);
        assert_eq!(runner.code(), 4);
        assert_eq!(ran(&lab, &contract(&lab, evidence)), "r r r");
        assert_eq!(
            (&lab.status()["verdict"], &lab.trials()[0]["metrics"]["x"]),
            (&json!("supported"), &json!(9.51))
        );
    }
}

#[test]
fn a_checkpoint_that_a_run_by_hand_left_is_no_input() {
    let lab = Lab::new();
    lab.write("p.sh", "[ -e state.dat ] || echo $1 > state.dat; echo x: $(cat state.dat)");
    lab.write("state.dat", "1");
    let evidence =
        with(echo(json!([1, 20])), json!({"command": ["sh", "p.sh", "{x}"], "checkpoints": ["*.dat"]}));
    lab.write("c.json", json!({"inputs": ["p.sh", "state.dat"], "evidence": evidence}).to_string());
    lab.run().code(2).says("`state.dat` is also a checkpoint");
    lab.write("c.json", json!({"inputs": ["."], "evidence": evidence}).to_string());
    lab.run().code(0).says("root falsified");
}

#[test]
fn a_script_in_a_line_for_the_shell_is_seen_and_a_module_that_is_not_is_named() {
    let lab = Lab::new();
    lab.write("s.py", "import helper\nprint('x:', helper.X)");
    lab.write("helper.py", "X = 1");
    let launch = |seen: Value| {
        let stage = json!({"command": ["sh", "-c", "python3 s.py>out # {x}"], "inputs": seen});
        let evidence = with(echo(json!([1])), json!({"stages": [stage], "command": ["cat", "out"]}));
        lab.write("c.json", json!({"inputs": ["s.py", "helper.py"], "evidence": evidence}).to_string());
        lab.run()
    };
    launch(json!([])).code(2).says("add \"helper.py\" to them");
    launch(json!(["helper.py"])).code(0).says("root supported");
}

#[test]
fn logs_follow_the_setup_and_a_stage_while_they_run() {
    let lab = lab();
    let step = |name: &str| {
        let script = format!(
            "echo in {name}; until [ -e $LAB/{name} ]; do sleep 0.02; done; echo x: 1; echo {name} ends"
        );
        json!(["sh", "-c", script])
    };
    let evidence = json!({"setup": step("setup"), "stages": [{"command": step("stage")}]});
    lab.write("c.json", contract(&lab, with(echo(json!([1])), evidence)).to_string());
    let mut runner = lab.start();
    let shows = |text: &str| until(text, || lab.inquest(&["logs", "run"]).stdout.contains(text));
    shows("in setup");
    lab.inquest(&["logs", "run"]).code(0).says("the setup: running");
    lab.write("setup", "");
    shows("in stage");
    let followed = std::fs::File::create(lab.path("followed")).unwrap();
    let mut follower = Spawned(lab.command(&["logs", "run", "--follow"]).stdout(followed).spawn().unwrap());
    until("the stage's output", || lab.read("followed").contains("in stage"));
    lab.write("stage", "");
    assert_eq!((runner.code(), follower.code()), (0, 0));
    assert!(lab.read("followed").starts_with("in stage\nx: 1\nstage ends\n"), "{}", lab.read("followed"));
}
