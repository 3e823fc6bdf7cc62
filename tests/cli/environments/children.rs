//! A trial lasts as long as a process that its program left behind is at work, and no longer.

use serde_json::{Value, json};

use crate::common::{Lab, Output, processes_with};

/// A data set under /tmp makes bubblewrap start anew for each trial.
fn settings() -> [Value; 3] {
    [json!({"sandbox": "landlock"}), json!({}), json!({"data": {"d": "c.json"}})]
}

fn run(script: &str, execution: Value, limit: &str) -> Output {
    let expect = json!([{"metric": "x", "op": "==", "value": 1}]);
    let evidence = json!({"command": ["sh", "-c", script], "output": "result", "expect": expect});
    Lab::with_contract(json!({"execution": execution, "budget": {"command": limit}, "evidence": evidence}))
        .run()
}

#[test]
fn a_child_at_work_is_waited_for() {
    let timer =
        "python3 -c \"import threading; threading.Event().wait(0.5); open('result', 'w').write('x: 2')\" &";
    for child in [
        "(sleep 0.5; echo x: 2 > result) &",
        "setsid sh -c 'sleep 0.5; echo x: 2 > result' > /dev/null 2>&1 &",
        "(i=0; while [ $i -lt 300000 ]; do i=$((i + 1)); done; echo x: 2 > result) > /dev/null 2>&1 &",
        timer,
    ] {
        for execution in settings() {
            run(&format!("echo x: 1 > result; {child}"), execution, "2m").code(0).says("root falsified");
        }
    }
}

#[test]
fn a_child_that_passes_the_limit_makes_the_trial_invalid() {
    for execution in settings() {
        run("echo x: 1 > result; sleep 300.21 &", execution, "1s").code(3).says("left in the background");
        assert_eq!(processes_with("300.21"), 0);
    }
}

#[test]
fn an_idle_helper_is_ended() {
    let helpers = "mkfifo requests; cat requests & sleep 300.22 > /dev/null 2>&1 & echo x: 1 > result";
    for execution in settings() {
        run(helpers, execution, "2m").code(0).says("root supported");
        assert_eq!(processes_with("300.22"), 0);
    }
}

#[test]
#[ignore = "live: needs bubblewrap"]
fn a_server_that_a_script_started_is_ended() {
    let script = "python3 -m http.server -b 127.0.0.1 8123 & echo x: 1 > result";
    run(script, json!({"sandbox": "bubblewrap"}), "2m").code(0).says("root supported");
}
