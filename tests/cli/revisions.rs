//! One folder and one command: sweeps, revisions, and going on after Ctrl-C or a spent budget.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::common::terminal::Terminal;
use crate::common::{Lab, Output, echo, until, with};

const PROGRAM: &str = "echo $1 >> $LAB/ran; echo x: $1";

fn contract(lab: &Lab, cases: Value, more: Value) -> Value {
    let evidence = with(echo(cases), json!({"command": ["sh", "p.sh", "{x}"]}));
    let execution = json!({"sandbox": "none", "env": {"LAB": lab.0.path()}});
    let [evidence, execution] = [("evidence", evidence), ("execution", execution)]
        .map(|(key, table)| with(table, more.get(key).cloned().unwrap_or(json!({}))));
    let top = with(json!({"hypothesis": "h", "inputs": ["p.sh"]}), more);
    with(top, json!({"execution": execution, "evidence": evidence}))
}

fn lab() -> Lab {
    let lab = Lab::new();
    lab.write("p.sh", PROGRAM);
    lab
}

/// Runs `contract` in `run`, and returns the cases that really ran.
#[track_caller]
fn ran(lab: &Lab, contract: &Value) -> String {
    lab.write("c.json", contract.to_string());
    lab.write("ran", "");
    let said = lab.run();
    assert!(matches!(said.code, 0 | 3), "{said:?}");
    lab.read("ran").split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn each_edit_runs_only_what_it_changes_and_every_revision_verifies() {
    let lab = lab();
    let with_cases = |cases| contract(&lab, cases, json!({}));
    assert_eq!(ran(&lab, &with_cases(json!([1, 2]))), "1 2 1");
    assert_eq!(ran(&lab, &with_cases(json!([1, 2]))), "");
    lab.inquest(&["run", "c.json", "-o", "run", "-q"]).code(0).silent();
    assert_eq!(ran(&lab, &contract(&lab, json!([1, 2]), json!({"budget": {"wall": "1h"}}))), "");
    assert_eq!(lab.status()["revision"], 1);

    lab.write("c.json", with_cases(json!([1, 20, 2])).to_string());
    lab.inquest(&["check", "c.json", "-o", "run"]).code(0).says("2 would start, since").says("1 would run");
    assert_eq!(ran(&lab, &with_cases(json!([1, 20, 2]))), "20 20");
    lab.inquest(&["status", "run"]).says("root falsified").says("supported in revision 1");
    lab.write("p.sh", format!("{PROGRAM}.5"));
    assert_eq!(ran(&lab, &with_cases(json!([1, 2]))), "1 2 1");
    lab.inquest(&["status", "run"]).says("the input `p.sh` has changed").says("falsified in revision 2");
    lab.write("p.sh", PROGRAM);
    assert_eq!(ran(&lab, &with_cases(json!([1, 2]))), "1");

    assert_eq!(lab.status()["revision"], 4);
    let output = format!("objects/{}", lab.trials()[1]["stdout"].as_str().unwrap());
    let inode = |dir: &str| lab.path(dir).join(&output).metadata().unwrap().ino();
    assert_eq!(inode("run"), inode("run/revisions/1"));
    for dir in ["run", "run/revisions/1", "run/revisions/2", "run/revisions/3"] {
        lab.inquest(&["verify", dir]).code(0);
    }
    lab.inquest(&["runs", "compare", "run"]).code(0).says("falsified");
    lab.inquest(&["runs", "cleanup", "run", "--keep", "1"]).code(0).says("removed 3 campaigns");
    lab.verifies();
    assert_eq!(ran(&lab, &with_cases(json!([1, 2, 3]))), "3 1");
    assert_eq!(lab.status()["revision"], 5);
}

#[test]
fn a_seed_follows_its_case_wherever_that_stands_in_a_grid() {
    let lab = lab();
    let seeded = |cases: Value| {
        let evidence =
            json!({"cases": {"x": [2, 3], "y": cases}, "command": ["sh", "p.sh", "{x}", "{y}", "{seed}"]});
        contract(&lab, json!([]), json!({"evidence": evidence}))
    };
    assert_eq!(ran(&lab, &seeded(json!(["b", "c"]))), "2 2 3 3 3");
    assert_eq!(ran(&lab, &seeded(json!(["a", "b", "c"]))), "2 3 3");
}

#[test]
fn changed_data_is_tested_also_from_cron() {
    let lab = lab();
    lab.write("data/x", "x: 1");
    let evidence = json!({"command": ["cat", "{data.d}/x"]});
    ran(
        &lab,
        &contract(&lab, json!([1]), json!({"evidence": evidence, "execution": {"data": {"d": "data"}}})),
    );
    lab.write("data/x", "x: 50");
    lab.inquest(&["run", "c.json", "-o", "run", "-q", "--expect", "supported"])
        .code(5)
        .says("a data set has changed");
}

#[test]
fn only_the_trial_that_hit_a_limit_runs_again() {
    let lab = lab();
    lab.write("p.sh", format!("{PROGRAM}; [ $1 != 2 ] || sleep 1.5"));
    let limited = |time: &str, cases| contract(&lab, cases, json!({"budget": {"command": time}}));
    assert_eq!(ran(&lab, &limited("1s", json!([1, 2, 3]))), "1 2 3");
    assert_eq!(ran(&lab, &limited("1m", json!([1, 2, 3]))), "2 1");
    assert_eq!(ran(&lab, &limited("1m", json!([1, 2, 3, 4]))), "4 1");
}

#[test]
fn ctrl_c_stops_and_the_same_command_goes_on_with_other_jobs() {
    let lab = Lab::gated(json!({}));
    let mut runner = lab.held();
    runner.signal(Signal::SIGINT);
    assert_eq!(runner.code(), 4);
    lab.write("open", "");
    lab.inquest(&["run", "c.json", "-o", "run", "--jobs", "2"]).code(0).says("root supported");
    assert_eq!((&lab.status()["revision"], &lab.rows("extended")[0]["jobs"]), (&json!(1), &json!(2)));
    lab.verifies();
}

#[test]
fn a_spent_budget_goes_on_when_it_is_raised_or_extended() {
    for is_extended in [false, true] {
        let lab = lab();
        lab.write("p.sh", format!("{PROGRAM}; [ $(wc -l < $LAB/ran) != 4 ] || [ -e $LAB/open ] || sleep 60"));
        let rate = json!({"kind": "rate", "at_least": 0.5, "max_trials": 50});
        let within = |wall: &str| {
            contract(&lab, json!([1, 2]), json!({"budget": {"wall": wall}, "evidence": {"rule": rate}}))
        };
        ran(&lab, &within("2s"));
        assert_eq!(lab.status()["phase"], "budget_exhausted");
        assert_eq!(ran(&lab, &within("2s")), "");
        lab.verifies();
        let before = lab.trials();
        lab.write("open", "");
        if is_extended {
            lab.inquest(&["extend", "run", "--wall", "1h"]).code(0);
        }
        let further = ran(&lab, &within(if is_extended { "2s" } else { "1h" }));
        let status = lab.status();
        assert_eq!((&status["verdict"], &status["revision"]), (&json!("supported"), &json!(1)));
        let (all, further) = (lab.trials(), further.split(' ').count());
        assert_eq!(all[..before.len()], before);
        // One more trial may have begun while the deciding one was stored.
        assert!([0, 1].map(|spare| all.len() - before.len() + spare).contains(&further), "{further}");
        assert_eq!(status["claims"][0]["contract_count"], 1);
        lab.verifies();
    }
}

#[test]
fn what_the_operator_halted_and_another_contract_file_need_a_word() {
    let lab = Lab::gated(json!({}));
    let mut runner = lab.held();
    let edited = lab.read("c.json").replace("[1,2,3]", "[1,2,3,4]");
    lab.write("c.json", &edited);
    lab.run().code(75);
    lab.pause_and_open();
    runner.code();
    lab.run().code(2).says("it was paused").says("--revise");
    lab.inquest(&["run", "c.json", "-o", "run", "--revise"])
        .code(0)
        .says("4 of 4 cases pass; 1 trial reused");
    lab.inquest(&["status", "run/revisions/1"]).says("the next revision took its place");
    lab.inquest(&["verify", "run/revisions/1"]).code(0);
    lab.write("other/c.json", edited.replace("[1,2,3,4]", "[5]"));
    lab.inquest(&["run", "other/c.json", "-o", "run"]).code(2).says("another contract file");
}

#[test]
fn a_sweep_measures_and_a_later_check_judges_the_same_trials() {
    let lab = Lab::new();
    lab.write("p.sh", "echo y: $(($2 + $(cat $1)))\necho time: 4 ms");
    lab.write("a.txt", "10");
    lab.write("b.txt", "20");
    let sweep =
        |seeds: &str| lab.inquest(&["sweep", "mesh=a,b", seeds, "--", "sh", "p.sh", "{mesh}.txt", "{seed}"]);
    sweep("seed=1").code(0).says("root measured").says("b     4 ms  21");
    sweep("seed=1..3:3").code(0).says("a     4 ms  12 ± 1  3 trials").says("2 trials reused");
    assert_eq!(lab.inquest(&["status", "--json"]).json()["verdict"], "measured");
    lab.inquest(&["trials", "--csv"]).code(0).says("metrics.y");
    lab.inquest(&["report", "--html", "-"]).code(0).says("Every case is measured").says("12 ± 1");
    assert!(lab.read("run/summary.md").contains("12 ± 1"));
    lab.inquest(&["verify"]).code(0);

    let text = lab.read("inquest.toml") + "expect = [{ metric = 'y', op = '<', value = 30 }]\n";
    lab.write("inquest.toml", &text);
    sweep("seed=1").code(2).says("edited by hand");
    assert_eq!(lab.read("inquest.toml"), text);
    lab.inquest(&["run"])
        .code(0)
        .says("hypothesis: y < 30")
        .says("6 trials reused")
        .says("written after the data");
    assert_eq!(lab.trials().iter().filter(|trial| trial["reused"] == false).count(), 1);
}

#[test]
fn a_sweep_shows_its_failures_and_one_that_is_refused_writes_nothing() {
    let lab = Lab::new();
    lab.inquest(&["sweep", "n=1,5", "--", "echo", "y: {m}"]).code(2).says("no `{n}`");
    assert!(!lab.path("inquest.toml").exists());
    lab.inquest(&["status"]).code(2).says("no run directory is given");
    lab.inquest(&["sweep", "n=0,5", "--", "sh", "-c", "echo y: $((10 / {n}))"])
        .code(3)
        .says("1 invalid")
        .says("5  2");
}

#[test]
fn a_hypothesis_still_needs_a_check() {
    let lab = Lab::with_contract(json!({"evidence": {"command": ["echo", "x: 1"]}}));
    lab.run().code(2).says("`expect` has no check");
}

#[test]
fn jobs_that_the_machine_chooses_begin_with_one_and_stay_one_for_a_time() {
    let most_at_once = |metric: &str| {
        let lab = lab();
        lab.write("p.sh", "touch $LAB/on$1; sleep 0.3; ls $LAB | grep -c ^on >> $LAB/seen; sleep 0.1; rm $LAB/on$1; echo x: 1");
        let more = json!({"execution": {"jobs": "auto"}, "evidence": {"samples": 1, "expect": [{"metric": metric, "op": "<", "value": 50}]}});
        ran(&lab, &contract(&lab, json!([1, 2, 3, 4, 5]), more));
        let seen = lab.read("seen");
        assert!(seen.starts_with("1\n"), "{seen}");
        seen.lines().map(|count| count.parse::<usize>().unwrap()).max().unwrap()
    };
    assert_eq!(most_at_once("x") > 1, std::thread::available_parallelism().unwrap().get() > 1);
    assert_eq!(most_at_once("@seconds"), 1);
}

#[test]
fn a_run_that_lacked_a_package_runs_again_once_that_is_there() {
    let lab = Lab::new();
    Output::of(Command::new("python3").args(["-m", "venv", "--without-pip"]).arg(lab.path("venv"))).code(0);
    let sweep =
        || lab.inquest(&["sweep", "n=1", "--", "venv/bin/python", "-c", "import mine; print('y:', {n})"]);
    sweep().code(3).says("No module named");
    sweep().code(3).says("nothing ran");
    let packages =
        lab.path("venv/lib").read_dir().unwrap().next().unwrap().unwrap().path().join("site-packages");
    std::fs::write(packages.join("mine.py"), "").unwrap();
    sweep().code(0).says("revision 2 starts, since an installed package");
}

#[test]
fn a_log_among_the_inputs_starts_no_revision() {
    let lab = lab();
    ran(&lab, &contract(&lab, json!([1]), json!({"inputs": ["."]})));
    let log = std::fs::File::create(lab.path("cron.log")).unwrap();
    let said = Output::of(lab.command(&["run", "c.json", "-o", "run", "-q"]).stdout(log));
    said.code(2).says("prints into the input `cron.log`");
    assert_eq!(lab.status()["revision"], 1);
}

#[test]
fn a_fork_warns_of_an_edited_input_and_removes_what_a_killed_one_left() {
    let lab = lab();
    ran(&lab, &contract(&lab, json!([1]), json!({})));
    lab.write("p.sh", "echo x: 2");
    lab.write(".forking-old/operator_input/runner.lock", "");
    lab.inquest(&["fork", "run", "-o", "child", "--no-run", "--trust"])
        .code(0)
        .says("`p.sh` has been edited");
    assert!(!lab.path(".forking-old").exists());
}

#[test]
fn a_program_that_a_script_names_ends_reuse_when_it_changes() {
    let lab = Lab::new();
    lab.write("p.sh", "echo $1 >> $LAB/ran; helper $1");
    lab.executable("bin/helper", "echo x: $1");
    let path = format!("{}:/usr/bin:/bin", lab.path("bin").display());
    let ran = |cases| {
        lab.write("c.json", contract(&lab, cases, json!({})).to_string());
        lab.write("ran", "");
        Output::of(lab.command(&["run", "c.json", "-o", "run"]).env("PATH", &path)).code(0);
        lab.read("ran").lines().count()
    };
    assert_eq!((ran(json!([1, 2])), ran(json!([1, 2, 3]))), (3, 2));
    lab.executable("bin/helper", "echo x: 0$1");
    assert_eq!(ran(json!([1, 2, 3, 4])), 5);
}

#[test]
fn a_terminal_shows_a_bar_and_the_failures() {
    let lab = Lab::new();
    let script = "[ {x} != 2 ] || exit 7; [ {x} != 3 ] || sleep 60; echo x: {x}";
    let evidence = with(echo(json!([1, 2, 3, 4])), json!({"command": ["sh", "-c", script]}));
    lab.write("c.json", json!({"evidence": evidence}).to_string());
    let terminal = Terminal::open(&lab, &["run", "c.json", "-o", "run"]);
    let screen = || terminal.seen().parser.screen().contents();
    until("half a bar", || screen().contains("██████████░░░░░░░░░░"));
    let screen = screen();
    assert!(screen.contains("x=2: invalid") && !screen.contains("x=1: pass"), "{screen}");
    lab.inquest(&["cancel", "run"]).code(0);
}
