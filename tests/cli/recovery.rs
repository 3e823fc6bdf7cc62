//! Kills, torn rows and full disks.

use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::common::mock::{Mock, call, message, tool_call};
use crate::common::{INQUEST, Lab, Output, Spawned, echo, processes_with, until, with};

const TRANSCRIPT: &str = "run/transcript.jsonl";

fn paused() -> Lab {
    let lab = Lab::gated(json!({}));
    let _runner = lab.held();
    lab.pause_and_open();
    lab
}

#[test]
fn a_torn_tail_is_moved_aside_and_the_campaign_goes_on() {
    let lab = Lab::gated(json!({}));
    drop(lab.held());
    lab.write("open", "");
    let whole = lab.read(TRANSCRIPT);
    let whole = &whole[..=whole.rfind('\n').unwrap()];
    let last = whole.trim_end().rfind('\n').unwrap() + 1;
    let cuts = [last + 1, last.midpoint(whole.len()), whole.len() - 1].map(|end| whole[..end].to_owned());
    for (number, torn) in cuts.into_iter().chain([format!("{whole}\0\0\0\0")]).enumerate() {
        let dir = format!("torn{number}");
        lab.copy("run", &dir);
        lab.write(&format!("{dir}/transcript.jsonl"), &torn);
        lab.inquest(&["resume", &dir]).code(0).says("root supported");
        let after = lab.read(&format!("{dir}/transcript.jsonl"));
        assert!(after.starts_with(&whole[..last]) && after.matches("\"kind\":\"recovered\"").count() == 1);
        lab.inquest(&["resume", &dir]).code(2);
        lab.inquest(&["verify", &dir]).code(0);
    }
}

#[test]
fn damage_in_the_middle_is_located_and_nothing_is_truncated() {
    let lab = paused();
    let whole = lab.read(TRANSCRIPT);
    let rows: Vec<&str> = whole.split_inclusive('\n').collect();
    let place = format!("row 2 at offset {}", rows[0].len());
    for second in
        [rows[1].replace("kind", "\0\0\0\0"), rows[1].replace("_at\":\"2", "_at\":\"1"), String::new()]
    {
        let damaged = [rows[0], &second, &rows[2..].concat()].concat();
        lab.write(TRANSCRIPT, &damaged);
        assert!([1, 2].contains(&lab.resume().says(&place).code));
        lab.inquest(&["verify", "run"]).code(1).says(&place);
        assert_eq!(lab.read(TRANSCRIPT), damaged);
    }
}

#[test]
fn a_full_disk_stops_the_run_until_there_is_room() {
    for blocks in [0, 1, 2, 3, 5, 8, 13] {
        let lab = Lab::with_contract(json!({"evidence": echo((0..10).collect())}));
        let script = format!("trap '' XFSZ; ulimit -S -f {blocks}; exec \"$0\" run c.json -o run");
        let output = Output::of(lab.program("sh").args(["-c", &script, INQUEST]));
        assert!([1, 2, 4].contains(&output.code), "{blocks}: {output:?}");
        output.says("too large");
        lab.run().code(0).says("root supported");
        assert_eq!(lab.trials().len(), 11);
        lab.verifies();
    }
}

#[test]
fn a_lost_report_is_written_again() {
    let lab = Lab::with_contract(json!({"evidence": echo(json!([1]))}));
    lab.run().code(0);
    let report = lab.read("run/mvp_report.json");
    std::fs::remove_file(lab.path("run/mvp_report.json")).unwrap();
    lab.run().code(0);
    assert_eq!(lab.read("run/mvp_report.json"), report);
}

#[test]
fn time_in_a_killed_command_is_charged() {
    let lab = Lab::gated(json!({"budget": {"wall": "4s"}}));
    let elapsed = || lab.status()["elapsed_wall_seconds"].as_f64().unwrap();
    for (trial, seconds) in [(1, 0.7), (2, 1.4)] {
        let runner = lab.start();
        lab.began(trial);
        until("time to be charged", || elapsed() >= seconds);
        drop(runner);
        assert!(elapsed() >= seconds);
    }
    lab.resume().code(3).says("wall budget");
    assert!(lab.rows("started")[2]["active_ms"].as_u64().unwrap() >= 1400 && elapsed() >= 4.0);
    lab.verifies();
}

#[test]
fn an_interrupted_run_is_reported_and_every_call_gets_its_result() {
    let run = json!({"command": ["sh", "-c", "echo once >> ran; sleep 302.2"]}).to_string();
    let calls = [tool_call("run", &run), tool_call("list", "{}")];
    let mock = Mock::of(vec![message(json!({"tool_calls": calls})), call("read", json!({"path": "ran"}))]);
    let lab = Lab::with_contract(json!({"model": mock.route()}));
    let runner = lab.start();
    until("the command", || processes_with("302.2") == 1);
    drop(runner);
    until("the command to be gone", || processes_with("302.2") == 0);
    lab.resume().code(3);
    assert_eq!(lab.rows("result")[0]["interrupted"], true);
    assert_eq!(lab.read("run/workspace/ran"), "once\n");
    let messages = mock.requests()[1].body["messages"].clone();
    for position in 0..2 {
        assert_eq!(messages[2]["tool_calls"][position]["id"], messages[3 + position]["tool_call_id"]);
    }
    assert!(messages[3]["content"].as_str().unwrap().contains("interrupted"));
    lab.verifies();
}

#[test]
fn twenty_resumes_at_once_give_one_runner() {
    let lab = Lab::gated(json!({}));
    drop(lab.held());
    let mut resumes: Vec<_> = (0..20).map(|_| lab.spawn(&["resume", "run"])).collect();
    until("nineteen to leave", || {
        resumes.iter_mut().filter_map(|one| one.0.try_wait().unwrap()).count() >= 19
    });
    lab.write("open", "");
    let mut codes: Vec<i32> = resumes.iter_mut().map(|resume| resume.code()).collect();
    codes.sort_unstable();
    assert_eq!((codes[0], &codes[1..], lab.rows("started").len()), (0, &[75; 19][..], 2));
    lab.verifies();
}

fn survives_200_kills(sandbox: &str, marker: &str) {
    let script =
        format!("setsid sleep {marker} >/dev/null 2>&1 & echo '{{\"x\": {{x}}, \"seed\": {{seed}}}}'");
    let evidence = |values: Value| with(echo(values), json!({"command": ["sh", "-c", script]}));
    let contract = json!({
        "seed": 7, "completion": "repair", "execution": {"sandbox": sandbox}, "evidence": evidence(json!([1, 2, 20, 3])),
        "claim": [{"id": "fix", "statement": "s", "relation": "repairs", "parent": "root", "evidence": evidence(json!([4, 5, 6]))}],
    });
    let results = |lab: &Lab| {
        let keys = ["claim", "attempt", "role", "case", "seed", "outcome", "metrics"];
        let trials: Vec<_> = lab.trials().iter().map(|trial| keys.map(|key| trial[key].clone())).collect();
        (
            trials,
            ["root", "fix"].map(|id| lab.claim(id)["status"].clone()),
            lab.status()["action_counts"].clone(),
        )
    };
    // A pyenv shim starts so slowly that every kill would come before the first trial.
    let start_in = |lab: &Lab| {
        let mut command = lab.command(&["run", "c.json", "-o"]);
        command.arg(lab.path("run")).env("PATH", "/usr/bin:/bin").stdout(Stdio::null()).stderr(Stdio::null());
        Spawned(command.spawn().unwrap())
    };
    let (reference, start) = (Lab::with_contract(contract.clone()), Instant::now());
    assert_eq!(start_in(&reference).code(), 0);
    let (span, expected) = (start.elapsed().min(Duration::from_millis(400)), results(&reference));
    let (mut kills, mut restarts, mut random) = (0, 0, 7_u64);
    while kills < 200 {
        let lab = Lab::with_contract(contract.clone());
        let dir = lab.path("run").display().to_string();
        while kills < 200 {
            random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            let starts = lab.rows("started").len();
            let mut runner = start_in(&lab);
            // One kill in four may hit the launch or the recovery. The others are aimed at the work.
            until("the runner's first row", || {
                (random >> 40).is_multiple_of(4)
                    || lab.rows("started").len() > starts
                    || runner.0.try_wait().unwrap().is_some()
            });
            // This sleep waits for nothing: it picks the moment of the kill.
            std::thread::sleep(span.mul_f64((random >> 54) as f64 / 8192.0));
            runner.0.kill().unwrap();
            let code = runner.code();
            until("no survivor", || processes_with(marker) + processes_with(&dir) == 0);
            if code != -1 {
                assert_eq!(code, 0, "after {kills} kills: {:?}", lab.run());
                break;
            }
            kills += 1;
        }
        assert_eq!(start_in(&lab).code(), 0);
        restarts += lab.rows("started").len() - 1;
        assert_eq!(results(&lab), expected, "after {kills} kills");
        lab.verifies();
    }
    println!("{restarts} of the kills came between a runner's first row and its ending");
    assert!(restarts > 0);
}

#[test]
fn two_hundred_kills_change_no_result_under_landlock() {
    survives_200_kills("landlock", "302.3");
}

#[test]
#[ignore = "live: needs bubblewrap"]
fn two_hundred_kills_change_no_result_under_bubblewrap() {
    survives_200_kills("bubblewrap", "302.4");
}
