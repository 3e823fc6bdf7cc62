//! Pausing, resuming, cancelling and steering a campaign.

use std::process::Command;
use std::sync::mpsc;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::common::mock::{Mock, give_up, note};
use crate::common::{Lab, Output, Spawned, echo, until, with};

const CONTROL: &str = "run/operator_input/control.json";
const SUPERVISOR: &str = "run/operator_input/supervisor.json";

#[test]
fn a_pause_lets_the_trial_finish_and_a_moved_run_resumes() {
    let lab = Lab::gated(json!({}));
    let mut runner = lab.held();
    let mut pause = lab.spawn(&["pause", "run", "--wait"]);
    until("the request", || lab.path(CONTROL).exists());
    assert!(lab.status()["phase"] == "running" && pause.0.try_wait().unwrap().is_none());
    lab.resume().code(75);
    lab.write("open", "");
    assert_eq!(pause.code(), 0);
    let status = lab.status();
    assert_eq!([&status["phase_label"], &status["paused_by"]], ["paused (action boundary)", "operator"]);
    assert_eq!((runner.code(), lab.trials().len()), (4, 1));
    assert!(!lab.path("run/mvp_report.json").exists());
    lab.inquest(&["pause", "run"]).code(0);
    lab.inquest(&["watch", "run"]).code(0);
    lab.verifies();

    std::fs::remove_file(lab.path("c.json")).unwrap();
    std::fs::rename(lab.path("run"), lab.path("moved")).unwrap();
    lab.inquest(&["resume", "moved"]).code(0).says("root supported");
    assert_eq!(lab.read("began").lines().count(), 4, "three cases and a repeat");
    lab.inquest(&["resume", "moved"]).code(2);
    lab.inquest(&["verify", "moved"]).code(0);
}

#[test]
fn a_detached_runner_is_verified_at_once_and_shows_heartbeats() {
    let lab = Lab::gated(json!({}));
    let dir = "run; $(touch shell)";
    lab.inquest(&["run", "c.json", "-o", dir, "--detach"]).code(0).says(dir);
    std::os::unix::fs::symlink(dir, lab.path("run")).unwrap();
    assert_eq!(lab.status()["runner"]["state"], "alive");
    lab.inquest(&["run", "c.json", "-o", dir, "--detach"]).code(75);
    lab.began(1);
    until("a heartbeat", || lab.rows("heartbeat").iter().any(|row| row["waiting_for"] == "command"));
    lab.pause_and_open();
    lab.inquest(&["watch", "run"]).code(0).says("waiting for the command");
    lab.inquest(&["resume", "run", "--detach"]).code(0);
    lab.reaches("completed");
    until("the log", || lab.read("run/controller.log").contains("root supported"));
    assert!(!lab.path("shell").exists());
    lab.verifies();
}

#[test]
fn cancel_ends_a_running_a_paused_and_a_dead_run() {
    for (state, code, trials) in [("running", 130, 0), ("paused", 4, 1), ("dead", -1, 0)] {
        let lab = Lab::gated(json!({}));
        let mut runner = lab.held();
        match state {
            "paused" => lab.pause_and_open(),
            "dead" => {
                runner.signal(Signal::SIGKILL);
                lab.reaches("incomplete");
                lab.inquest(&["pause", "run"]).code(2);
                assert!(!lab.path(CONTROL).exists());
            }
            _ => {}
        }
        lab.inquest(&["cancel", "run"]).code(0);
        assert_eq!(lab.status()["phase"], "cancelled", "{state}");
        assert_eq!((runner.code(), lab.trials().len()), (code, trials), "{state}");
        assert!(lab.read("run/mvp_report.json").contains("cancelled"));
        lab.resume().code(2);
        lab.run().code(130);
        lab.verifies();
    }
}

#[test]
fn sigterm_and_sighup_stop_a_trial_and_leave_the_run_resumable() {
    // Under `nohup` the runner would inherit an ignored SIGHUP. It inherits no handler.
    signal_hook::flag::register(Signal::SIGHUP as i32, std::sync::Arc::default()).unwrap();
    for signal in [Signal::SIGTERM, Signal::SIGHUP] {
        let lab = Lab::gated(json!({}));
        let mut runner = lab.held();
        runner.signal(signal);
        assert_eq!((runner.code(), lab.rows("stopped").len(), lab.trials().len()), (4, 1, 0));
        lab.write("open", "");
        lab.run().code(0).says("root supported");
        assert_eq!(lab.claim("root")["trials"]["invalid"], 0);
        lab.verifies();
    }
}

#[test]
fn a_pause_does_not_move_the_deadline() {
    let deadline = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(6);
    let mock = Mock::of(vec![note(0)]);
    let lab = Lab::with_contract(json!({
        "model": mock.route(), "budget": {"deadline": deadline}, "intervention": [{"at_action": 1, "pause": true}],
    }));
    let output = lab.run();
    until("the deadline", || jiff::Timestamp::now() > deadline);
    assert!([3, 4].contains(&output.code), "{output:?}");
    lab.inquest(&["run", "c.json", "-o", "run", "--resume"]).code(3).says("deadline");
    assert!(mock.requests().len() <= 1);
}

#[test]
fn advice_and_interventions_arrive_once_at_a_boundary() {
    let (release, wait) = mpsc::channel();
    let mock = Mock::with(move |number, _| match number {
        0 => wait.recv().map_or_else(|_| give_up(), |()| note(0)),
        1..4 => note(number),
        _ => give_up(),
    });
    let lab = Lab::with_contract(json!({"model": mock.route(), "intervention": [
        {"at_action": 2, "advice": "ADVICE-2"},
        {"at_action": 3, "pause": true},
        {"at_elapsed": "1ms", "advice": "ADVICE-EARLY"},
        {"at_elapsed": "5h", "advice": "ADVICE-NEVER"},
    ]}));
    let mut runner = lab.start();
    until("a request", || !mock.requests().is_empty());
    lab.inquest(&["steer", "run", "ADVICE-1: the root is supported"]).code(0);
    release.send(()).unwrap();
    assert_eq!((runner.code(), &lab.status()["paused_by"]), (4, &json!("intervention")));
    lab.inquest(&["steer", "run", "ADVICE-3"]).code(0);
    lab.run().code(4);
    lab.resume().code(3);
    let requests = mock.requests();
    let counts = |text: &str| requests.iter().map(|sent| sent.raw.matches(text).count()).collect::<Vec<_>>();
    assert_eq!(counts("ADVICE-1"), [0, 1, 1, 1, 1]);
    assert_eq!(counts("ADVICE-2"), [0, 0, 1, 1, 1]);
    assert_eq!(counts("ADVICE-3"), [0, 0, 0, 1, 1]);
    assert_eq!((counts("ADVICE-EARLY")[4], lab.rows("advice").len()), (1, 4));
    let status = lab.status();
    assert_eq!((&status["iterations"], &status["token_usage"]["total_tokens"]), (&json!(5), &json!(550)));
    assert_eq!(status["verdict"], "open");
    lab.inquest(&["steer", "run", "Too late."]).code(2);
    lab.verifies();
}

#[test]
fn a_forged_supervisor_record_gets_nobody_signalled() {
    let mut bystander = Spawned(Command::new("sleep").arg("300").spawn().unwrap());
    let pid = bystander.0.id();
    for (forgery, state) in [(json!({"pid": pid}), "dead"), (json!({"pid": pid, "host": "node7"}), "unknown")]
    {
        let lab = Lab::gated(json!({}));
        drop(lab.held());
        let record: Value = serde_json::from_str(&lab.read(SUPERVISOR)).unwrap();
        lab.write(SUPERVISOR, with(record, forgery).to_string());
        let status = lab.status();
        assert_eq!([&status["phase"], &status["runner"]["state"]], ["incomplete", state]);
        let pause = lab.inquest(&["pause", "run"]).code(2);
        lab.copy("run", "copy");
        if state == "unknown" {
            pause.says("node7");
            lab.inquest(&["cancel", "run"]).code(2).says("node7");
        } else {
            lab.inquest(&["cancel", "run"]).code(0);
            lab.write("open", "");
            lab.inquest(&["resume", "copy"]).code(0);
        }
        assert!(bystander.0.try_wait().unwrap().is_none());
    }
}

fn paused_on(program: &str) -> Lab {
    let evidence = with(echo(json!([1])), json!({"command": [program]}));
    let claim = json!({"id": "meter", "statement": "s", "relation": "instrument_of", "parent": "root", "evidence": evidence});
    let lab = Lab::with_contract(
        json!({"evidence": evidence, "claim": [claim], "intervention": [{"at_action": 2, "pause": true}]}),
    );
    lab.executable("bin/measure", "echo '{\"x\": 1}'");
    on_path(&lab, &["run", "c.json", "-o", "run"]).code(4);
    lab
}

fn on_path(lab: &Lab, arguments: &[&str]) -> Output {
    Output::of(lab.command(arguments).env("PATH", format!("{}:/usr/bin:/bin", lab.path("bin").display())))
}

#[test]
fn resume_and_fork_follow_a_path_out_of_ones_own_run_and_of_no_copy() {
    let lab = paused_on("./bin/measure");
    lab.copy(lab.path("run"), "copy");
    std::fs::rename(lab.path("run"), lab.path("own")).unwrap();
    std::fs::rename(lab.path("copy"), lab.path("run")).unwrap();
    lab.inquest(&["fork", "own", "-o", "child"]).code(0);
    lab.inquest(&["resume", "own"]).code(0);
    lab.inquest(&["fork", "run", "-o", "other"]).code(2).says("--trust");
    lab.resume().code(2).says("bin/measure").says("run c.json -o run");
    lab.inquest(&["run", "c.json", "-o", "run", "--resume"]).code(0);
    lab.verifies();
}

#[test]
fn a_changed_runtime_is_refused_until_it_is_accepted() {
    let lab = paused_on("measure");
    lab.executable("bin/measure", "echo '{\"x\": 2}'");
    on_path(&lab, &["resume", "run"]).code(2).says("measure").says("--accept-runtime-change");
    assert_eq!(lab.status()["phase"], "paused");
    on_path(&lab, &["resume", "run", "--accept-runtime-change"]).code(0);
    assert_ne!(lab.trials()[0]["runtime"], lab.trials().last().unwrap()["runtime"]);
    lab.verifies();
}
