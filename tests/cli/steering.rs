//! Each piece of advice arrives once, and in order.

use std::process::Command;

use serde_json::json;

use crate::common::lines::Lines;
use crate::common::{INQUEST, Lab, Output, Spawned, until};

#[test]
fn twelve_steers_reach_an_outside_driver_once_and_in_order() {
    let lab = Lab::with_contract(json!({}));
    let list = json!({"op": "step", "action": {"action": "list"}});
    let mut serve = Lines::start(&lab, &["serve"]);
    serve.op(json!({"op": "create", "contract": "c.json", "output": "run"}));
    let pieces: Vec<String> = (1..=12).map(|number| format!("Piece {number}.")).collect();
    pieces.iter().for_each(|piece| _ = lab.inquest(&["steer", "run", piece]).code(0));
    let told = serve.op(list.clone())["outcome"]["text"].take();
    assert_eq!(
        told.as_str().unwrap().lines().filter(|line| line.starts_with("Piece")).collect::<Vec<_>>(),
        pieces
    );
    serve.close();
    let mut serve = Lines::start(&lab, &["serve"]);
    serve.op(json!({"op": "open", "dir": "run"}));
    assert_eq!(serve.op(list)["outcome"]["text"], "no files");
    assert_eq!(lab.rows("advice").len(), 12);
}

#[test]
#[ignore = "live: needs root"]
fn root_steers_another_users_run() {
    let lab = Lab::gated(json!({}));
    Output::of(Command::new("install").arg(INQUEST).arg(lab.path("inquest"))).code(0);
    Output::of(Command::new("chmod").arg("777").arg(lab.path(""))).code(0);
    let as_nobody = |words: &[&str]| {
        let mut command = lab.program("setpriv");
        command.args(["--reuid=65534", "--regid=65534", "--clear-groups", "./inquest"]).args(words);
        command.env("PATH", "/usr/bin:/bin");
        command
    };
    let mut runner = Spawned(as_nobody(&["run", "--quiet", "c.json", "--output", "run"]).spawn().unwrap());
    lab.began(1);
    for number in 0..9 {
        let steer = format!("umask 077; ./inquest steer run 'Piece {number}.'");
        Output::of(lab.program("sh").args(["-c", &steer])).code(0);
    }
    until("the advice", || lab.rows("advice").len() >= 9);
    lab.write("open", "");
    assert_eq!((runner.code(), lab.rows("advice").len()), (0, 9));
    Output::of(Command::new("chown").args(["root", "run"]).current_dir(lab.path(""))).code(0);
    Output::of(Command::new("chmod").args(["700", "run"]).current_dir(lab.path(""))).code(0);
    Output::of(&mut as_nobody(&["status", "run"])).says("Permission denied");
}

#[test]
fn a_unit_in_other_capitals_makes_another_statement() {
    let lab = Lab::with_contract(json!({"hypothesis": "The laser gives 5 MW."}));
    let mut serve = Lines::start(&lab, &["serve"]);
    serve.op(json!({"op": "create", "contract": "c.json", "output": "run"}));
    for (id, statement, is_new) in
        [("a", "The laser gives 5 mW.", true), ("b", "the Laser gives 5 MW", false)]
    {
        let action = json!({"action": "propose", "id": id, "statement": statement, "parent": "root", "relation": "alternate"});
        assert_eq!(serve.op(json!({"op": "step", "action": action}))["outcome"]["ok"], is_new, "{statement}");
    }
}

#[test]
fn advice_does_not_go_to_an_outcome_that_no_driver_reads() {
    let lab = Lab::with_contract(json!({}));
    let mut serve = Lines::start(&lab, &["serve"]);
    serve.op(json!({"op": "create", "contract": "c.json", "output": "run"}));
    serve.send(json!({"op": "step", "action": {"action": "run", "command": ["sleep", "60"]}}));
    until("the action", || !lab.rows("action").is_empty());
    drop(serve);
    lab.inquest(&["steer", "run", "Be quick."]).code(0);
    let mut serve = Lines::start(&lab, &["serve"]);
    serve.op(json!({"op": "open", "dir": "run"}));
    let told = serve.op(json!({"op": "step", "action": {"action": "list"}}))["outcome"]["text"].take();
    assert!(told.as_str().unwrap().ends_with("Be quick."), "{told}");
}
