//! A run directory that is shared, removed, moved, copied or damaged.

use std::io::Write;
use std::process::{Command, Stdio};

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::common::terminal::Terminal;
use crate::common::{Lab, Output, Spawned, echo, until, with};

fn shell(lab: &Lab, script: &str) -> Output {
    Output::of(Command::new("sh").args(["-ec", script]).current_dir(lab.path(""))).code(0)
}

fn killed_in_its_first_trial() -> Lab {
    let lab = Lab::gated(json!({}));
    let mut runner = lab.held();
    runner.signal(Signal::SIGKILL);
    runner.code();
    lab.write("open", "");
    lab
}

#[test]
fn a_lock_that_only_fcntl_shows_keeps_a_second_runner_out() {
    let lab = killed_in_its_first_trial();
    let hold = "import fcntl, sys; f = open('run/operator_input/runner.lock', 'a'); fcntl.lockf(f, fcntl.LOCK_EX); open('held', 'w'); sys.stdin.read()";
    let holder = Spawned(
        Command::new("python3")
            .args(["-c", hold])
            .current_dir(lab.path(""))
            .stdin(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    until("the lock", || lab.path("held").exists());
    lab.resume().code(75);
    drop(holder);
    lab.resume().code(0);
}

#[test]
fn a_runner_on_another_node_is_left_alone_while_it_shows_signs_of_life() {
    let lab = killed_in_its_first_trial();
    let path = "run/operator_input/supervisor.json";
    let mut supervisor: Value = serde_json::from_str(&lab.read(path)).unwrap();
    supervisor["host"] = "login2".into();
    supervisor["boot_id"] = "another".into();
    lab.write(path, supervisor.to_string());
    let life = format!("while touch {path}; do sleep 0.2; done");
    let other = Spawned(Command::new("sh").args(["-c", &life]).current_dir(lab.path("")).spawn().unwrap());
    lab.resume().code(75).says("login2");
    drop(other);
    lab.resume().code(0);
}

#[test]
fn a_runner_that_finds_a_row_not_its_own_stops_writing() {
    let lab = Lab::with_contract(
        json!({"execution": {"sandbox": "none"}, "evidence": with(echo(json!([1])), json!({"command": ["sleep", "60"]}))}),
    );
    let mut runner = lab.start();
    until("a trial", || !lab.rows("trials_started").is_empty());
    let mut transcript =
        std::fs::File::options().append(true).open(lab.path("run/transcript.jsonl")).unwrap();
    transcript.write_all(b"{\"kind\":\"started\"}\n").unwrap();
    assert_eq!(runner.code(), 75);
    assert!(lab.read("run/transcript.jsonl").ends_with("{\"kind\":\"started\"}\n"));
}

#[test]
fn the_runner_of_a_removed_run_leaves_a_new_one_at_that_path_alone() {
    let lab = Lab::gated(json!({}));
    let mut old = lab.held();
    old.signal(Signal::SIGSTOP);
    std::fs::remove_dir_all(lab.path("run")).unwrap();
    let mut new = lab.start();
    lab.began(2);
    old.signal(Signal::SIGCONT);
    assert_eq!(old.code(), 1);
    assert_eq!(lab.status()["runner"]["pid"], new.0.id());
    lab.write("open", "");
    assert_eq!(new.code(), 0);
    assert_eq!(lab.claim("root")["interrupted_trials"], 0);
    lab.verifies();
}

#[test]
fn moving_a_live_run_is_harmless() {
    for sandbox in ["bubblewrap", "landlock"] {
        let script = "sleep 0.3; echo {x} > f; echo \"{\\\"x\\\": $(cat \"$PWD/f\")}\"";
        let evidence = with(echo(json!([1, 2, 3])), json!({"command": ["sh", "-c", script]}));
        let lab = Lab::with_contract(json!({"execution": {"sandbox": sandbox}, "evidence": evidence}));
        let mut runner = lab.spawn(&["run", "c.json", "--output", "first"]);
        until("a result", || {
            std::fs::read_to_string(lab.path("first/transcript.jsonl"))
                .is_ok_and(|rows| rows.contains("\"trial\""))
        });
        std::fs::rename(lab.path("first"), lab.path("run")).unwrap();
        assert_eq!(runner.code(), 0, "{:#?}", lab.trials());
        assert!(!lab.path("first").exists());
        lab.verifies();
    }
}

#[test]
fn a_copy_that_lacks_objects_says_so_before_any_work() {
    let lab = Lab::with_contract(
        json!({"evidence": echo(json!([1, 2])), "intervention": [{"at_action": 2, "pause": true}],
        "claim": [{"id": "more", "statement": "More.", "parent": "root", "relation": "refines", "evidence": echo(json!([3]))}]}),
    );
    lab.run().code(4);
    let object = format!("objects/{}", lab.trials()[0]["stdout"].as_str().unwrap());
    lab.copy("run", "copy");
    std::fs::remove_file(lab.path(&format!("copy/{object}"))).unwrap();
    lab.inquest(&["resume", "copy"]).code(2).says(&object).says("copy `objects`");
    assert_eq!(lab.read("copy/transcript.jsonl"), lab.read("run/transcript.jsonl"));
    lab.copy("run/objects", "copy");
    lab.inquest(&["resume", "copy"]).code(0);
    lab.inquest(&["verify", "copy"]).code(0);
}

#[test]
fn a_git_clone_resumes_and_changed_line_ends_are_named() {
    let lab = Lab::with_contract(
        json!({"evidence": echo(json!([1])), "intervention": [{"at_action": 0, "pause": true}]}),
    );
    lab.run().code(4);
    let commit = "git add -A; git -c user.name=n -c user.email=n@example.invalid commit -qm run";
    shell(&lab, &format!("cd run; git init -q; {commit}; git clone -q -c core.autocrlf=true . ../clone"));
    assert!(!lab.path("clone/objects").exists());
    lab.inquest(&["resume", "clone"]).code(0);
    lab.inquest(&["verify", "clone"]).code(0);
    shell(
        &lab,
        &format!("cd run; rm .gitattributes; {commit}; git clone -q -c core.autocrlf=true . ../crlf"),
    );
    lab.inquest(&["resume", "crlf"]).code(2).says("line ends");
    shell(&lab, "sed -i 's/$/\\r/' run/transcript.jsonl");
    lab.inquest(&["verify", "run"]).code(1).says("line ends");
}

#[test]
fn a_checkpoint_of_another_build_is_ignored() {
    use sha2::Digest;
    let lab = Lab::with_contract(json!({"evidence": echo(json!([1]))}));
    lab.run().code(0);
    let mut saved = serde_json::from_str::<Value>(lab.read("run/checkpoint.jsonl").lines().next().unwrap())
        .unwrap()[1]
        .take();
    saved[3]["iterations"] = 77.into();
    let iterations_from = |saved: &Value| {
        lab.write(
            "run/checkpoint.jsonl",
            format!("[\"{}\",{saved}]\n", hex::encode(sha2::Sha256::digest(saved.to_string()))),
        );
        lab.status()["iterations"].take()
    };
    assert_eq!(iterations_from(&saved), 77);
    saved[0] = "another build".into();
    assert_eq!(iterations_from(&saved), 1);
}

#[test]
fn every_reader_warns_of_a_corrupt_last_row() {
    let lab = Lab::with_contract(json!({"evidence": echo(json!([1]))}));
    lab.run().code(0);
    lab.write(
        "run/transcript.jsonl",
        lab.read("run/transcript.jsonl").replace("\"kind\":\"ended\"", "\"kind\":ended"),
    );
    for words in ["status run", "status run --json", "watch run", "explain run", "trials run"] {
        let said = lab.inquest(&words.split(' ').collect::<Vec<_>>());
        let said = said.stdout + &said.stderr;
        assert!(said.contains("damaged") || said.contains("not a valid row"), "{words}: {said}");
    }
    lab.inquest(&["runs", "list", "."]).says("1 warning");
    let page = lab.inquest(&["report", "run", "--html", "-"]).stdout;
    assert!(page.split_once("<h1").unwrap().1.split_once("</h1>").unwrap().0.contains("damaged"));
    Terminal::open(&lab, &["tui", "run"]).shows("damaged");
}
