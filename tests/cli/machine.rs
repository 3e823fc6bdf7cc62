//! The machine's faults are never a trial's outcome.

use std::process::Command;
use std::time::Duration;

use inquest::{Campaign, Completion, Control, Executor, Invocation, Setup};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::common::{INQUEST, Lab, Output, echo, with};

/// Three cases whose trials first run `before`, with no sandbox and the lab's path in `$LAB`.
fn lab_with(before: &str, more: Value) -> Lab {
    let lab = Lab::new();
    let command = json!({"command": ["sh", "-c", format!("{before}; echo '{{\"x\": {{x}}}}'")]});
    let contract = json!({
        "hypothesis": "x stays under 10.",
        "execution": {"sandbox": "none", "env": {"LAB": lab.0.path()}},
        "evidence": with(echo(json!([1, 2, 3])), command),
    });
    lab.write("c.json", with(contract, more).to_string());
    lab
}

#[track_caller]
fn all_pass_after(lab: &Lab, cause: &str) {
    assert!(lab.trials().iter().all(|trial| trial["outcome"] == "pass"), "{:#?}", lab.trials());
    assert_eq!(lab.status()["verdict"], "supported");
    assert!(lab.rows("trials_interrupted").iter().any(|row| row["cause"] == cause));
    lab.verifies();
}

#[test]
fn a_trial_whose_warden_is_killed_runs_again_with_its_seed() {
    let lab = lab_with("echo {seed} >> $LAB/seeds; mkdir $LAB/once 2> /dev/null && kill -9 $PPID", json!({}));
    lab.run().code(0).says("3 of 3 cases pass").says("; 1 interrupted trial");
    all_pass_after(&lab, "warden_killed");
    let seeds = lab.read("seeds");
    assert_eq!(seeds.lines().next(), seeds.lines().nth(1));
}

#[test]
fn a_sandbox_that_cannot_start_pauses_the_campaign_and_spoils_no_trial() {
    let lab =
        Lab::with_contract(json!({"execution": {"sandbox": "bubblewrap"}, "evidence": echo(json!([1, 2]))}));
    let real = Output::of(Command::new("sh").args(["-c", "command -v bwrap"])).code(0).stdout;
    let refusal = "echo 'bwrap: Creating new namespace failed: Resource temporarily unavailable' >&2; exit 1";
    let mended = lab.path("mended");
    lab.executable(
        "bin/bwrap",
        &format!(
            "case \"$*\" in */run/*) [ -e {} ] || {{ {refusal}; }};; esac; exec {} \"$@\"",
            mended.display(),
            real.trim()
        ),
    );
    let run = |words: &[&str]| {
        Output::of(lab.command(words).env("PATH", format!("{}:/usr/bin:/bin", lab.path("bin").display())))
    };
    run(&["run", "c.json", "--output", "run"])
        .code(4)
        .says("paused by equipment")
        .says("temporarily unavailable");
    assert_eq!(lab.trials().len(), 0);
    lab.write("mended", "");
    run(&["resume", "run"]).code(0);
    all_pass_after(&lab, "no_sandbox");
}

/// Runs `script` beside a file system of 8 MiB at `disk`, and then brings the run out of it.
fn on_a_small_disk(lab: &Lab, script: &str) -> Output {
    let script = format!(
        "mkdir disk && mount -t tmpfs -o size=8m none disk || exit 99; {script}; code=$?; cp -r disk/run run; exit $code"
    );
    Output::of(lab.program("unshare").args(["-rm", "sh", "-c", &script, INQUEST]))
}

#[test]
#[ignore = "live: mounts a file system in a user namespace"]
fn a_disk_that_is_full_for_a_moment_or_for_good_spoils_no_trial() {
    let fill = "mkdir $LAB/once 2> /dev/null && cat /dev/zero > $LAB/disk/other; echo data > own || exit 1";
    let lab = lab_with(fill, json!({}));
    let clears = "(until [ -e disk/other ]; do sleep 0.05; done; sleep 2; rm disk/other) & $0 run c.json --output disk/run";
    on_a_small_disk(&lab, clears).code(0);
    all_pass_after(&lab, "disk_full");

    let lab = lab_with(fill, json!({}));
    let stays = "$0 run c.json --output disk/run; [ $? = 4 ] && rm disk/other && $0 resume disk/run";
    on_a_small_disk(&lab, stays).code(0).says("paused by equipment").says("free some space");
    all_pass_after(&lab, "disk_full");
}

#[test]
fn time_for_which_the_runner_or_its_whole_tree_is_stopped_is_not_charged() {
    for is_whole_tree in [false, true] {
        let budget = json!({"budget": {"command": "3s", "wall": "1h"}});
        let lab = lab_with(
            "[ {x} = 1 ] && [ ! -e $LAB/began ] && { echo $$ $PPID > $LAB/began; sleep 0.3; sleep 0.3; }",
            budget,
        );
        let mut runner = lab.held();
        let others: Vec<Pid> =
            lab.read("began").split_whitespace().map(|pid| Pid::from_raw(pid.parse().unwrap())).collect();
        let send = |signal| others.iter().filter(|_| is_whole_tree).for_each(|pid| _ = kill(*pid, signal));
        runner.signal(Signal::SIGSTOP);
        send(Signal::SIGSTOP);
        std::thread::sleep(Duration::from_secs(4));
        send(Signal::SIGCONT);
        runner.signal(Signal::SIGCONT);
        assert_eq!(runner.code(), 0);
        assert!(lab.trials().iter().all(|trial| trial["outcome"] == "pass"));
        let ending = lab.rows("ended").remove(0);
        let started: jiff::Timestamp =
            lab.rows("started")[0]["recorded_at"].as_str().unwrap().parse().unwrap();
        let passed = ending["recorded_at"]
            .as_str()
            .unwrap()
            .parse::<jiff::Timestamp>()
            .unwrap()
            .duration_since(started);
        assert!(passed.as_millis() - i128::from(ending["active_ms"].as_u64().unwrap()) > 3500, "{ending}");
    }
}

#[test]
fn a_setup_that_makes_a_folder_of_a_sealed_files_name_is_inconclusive() {
    let evidence =
        with(echo(json!([1])), json!({"setup": ["sh", "-c", "rm model; mkdir model; echo > model/weights"]}));
    let lab = Lab::with_contract(json!({"inputs": ["model"], "evidence": evidence}));
    lab.write("model", "a file");
    lab.run().code(3).says("`model`");
    assert_eq!(lab.rows("verdict")[0]["decision"], "inconclusive");
    lab.verifies();
}

#[test]
fn an_executor_that_panics_gives_an_error_and_the_campaign_goes_on_later() {
    struct Broken;
    impl Executor for Broken {
        fn name(&self) -> String {
            "broken".to_owned()
        }

        fn execute(&self, _: &Invocation, _: &Control) -> inquest::Result<Completion> {
            panic!("it has a bug")
        }
    }
    let lab = Lab::with_contract(json!({"evidence": echo(json!([1]))}));
    let setup = Setup::new(std::env::vars_os()).with_executor(Broken);
    let error = Campaign::create(lab.path("c.json"), lab.path("run"), setup).unwrap().run().unwrap_err();
    assert!(error.to_string().contains("it has a bug"), "{error}");
    lab.resume().code(0);
}

#[test]
#[ignore = "live: needs a time namespace"]
fn a_live_runner_is_not_dead_when_seen_from_another_time_namespace() {
    let lab = Lab::gated(json!({}));
    let _runner = lab.held();
    let mut elsewhere = lab.program("unshare");
    elsewhere
        .args(["-r", "--time", "--boottime", "86400", "--fork", INQUEST, "status", "--json"])
        .arg(lab.path("run"));
    assert_ne!(Output::of(&mut elsewhere).code(0).json()["runner"]["state"], "dead");
}
