//! `serve`, the library and forks.

use inquest::{Campaign, Driver, Observation, Setup};
use serde_json::{Value, json};

use crate::common::lines::Lines;
use crate::common::mock::{Mock, call, commit};
use crate::common::terminal::Terminal;
use crate::common::{Lab, Output, echo, with};

fn setup() -> Setup {
    Setup::new(std::env::vars_os())
}

fn rate() -> Value {
    let rule = json!({"kind": "rate", "at_least": 0.4, "max_trials": 40});
    with(
        echo(json!([1])),
        json!({"command": ["sh", "-c", "echo \"{\\\"x\\\": $(({seed} % 10))}\""], "rule": rule}),
    )
}

/// A falsified root, and a repair that spends `alpha`.
fn seeded() -> Lab {
    let repair = json!({"id": "mostly", "statement": "Mostly it holds.", "relation": "repairs", "parent": "root", "evidence": rate()});
    Lab::with_contract(
        json!({"seed": 987_654_321, "completion": "repair", "evidence": echo(json!([1, 20])), "claim": [repair]}),
    )
}

fn report(lab: &Lab, dir: &str) -> Value {
    serde_json::from_str(&lab.read(&format!("{dir}/mvp_report.json"))).unwrap()
}

fn contents(lab: &Lab, dir: &str) -> String {
    Output::of(std::process::Command::new("find").arg(lab.path(dir)).args(["-printf", "%p %s %C@\n"])).stdout
}

#[test]
fn run_serve_and_the_library_give_one_state_hash() {
    let lab = seeded();
    lab.run().code(0);
    let mut serve = Lines::start(&lab, &["serve"]);
    serve.op(json!({"op": "create", "contract": "c.json", "output": "served"}));
    while serve.op(json!({"op": "step"}))["done"] == false {}
    let mut campaign = Campaign::create(lab.path("c.json"), lab.path("embedded"), setup()).unwrap();
    campaign.run().unwrap();
    assert_eq!(serve.op(json!({"op": "state_hash"})), report(&lab, "run")["state_hash"]);
    assert_eq!(campaign.state_hash(None).unwrap(), report(&lab, "run")["state_hash"]);
    assert_eq!(serve.op(json!({"op": "snapshot"}))["phase"], "completed");
    lab.inquest(&["verify", "served"]).code(0);
}

#[test]
fn a_fork_at_any_row_has_its_parents_hash_and_verifies_and_completes_alone() {
    let lab = seeded();
    lab.run().code(0);
    let (parent, before) = (Campaign::open(lab.path("run"), setup()).unwrap(), contents(&lab, "run"));
    let rows = lab.status()["rows"].as_u64().unwrap();
    for at in 0..=rows {
        let name = format!("fork{at}");
        parent.fork(Some(at), &Value::Null, lab.path(&name)).unwrap();
        lab.inquest(&["verify", &name]).code(0);
        let mut child = Campaign::open(lab.path(&name), setup()).unwrap();
        assert_eq!(child.state_hash(None), parent.state_hash(Some(at)), "row {at}");
        assert_ne!(child.inspect().unwrap()["seed"], 987_654_321);
        child.run().unwrap();
        assert_eq!(child.snapshot().unwrap()["phase"], "completed", "row {at}");
    }
    assert_eq!(contents(&lab, "run"), before);
    std::fs::remove_dir_all(lab.path("run")).unwrap();
    (0..=rows).for_each(|at| _ = lab.inquest(&["verify", &format!("fork{at}")]).code(0));
    // The parent spent alpha/2 after row 1, so the child's first statistical attempt has alpha/6.
    assert_eq!(report(&lab, "fork1")["attempts"][1]["level"], 0.05 / 6.0);
    lab.inquest(&["fork", "fork1", "--at", "1", "--output", "grandchild", "--no-run"]).code(0);
    let later = lab.inquest(&["status", "grandchild"]).stdout;
    assert_eq!(later.matches("root attempt 1 falsified").count(), 2, "{later}");
    lab.inquest(&["status", "fork1"])
        .says("at row 1")
        .says("root attempt 1 falsified")
        .says("mostly attempt 1 supported");
}

#[test]
fn a_fork_goes_on_after_a_budget_with_the_workspace_as_it_was() {
    let first = Mock::of(vec![
        call("write", json!({"path": "a", "content": "one two"})),
        call("edit", json!({"path": "a", "old": "two", "new": "three"})),
        call("write", json!({"path": "a", "content": "later"})),
    ]);
    let lab = Lab::with_contract(json!({"model": first.route(), "budget": {"actions": 3}}));
    lab.run().code(3);
    let second = Mock::of(vec![commit("root", echo(json!([1, 20])))]);
    let at = lab.rows("result")[1]["seq"].to_string();
    let fork = [
        "fork",
        "run",
        "--at",
        &at,
        "--output",
        "next",
        "--base-url",
        &second.url,
        "--instruction",
        "Be bold.",
    ];
    lab.inquest(&fork).code(0).says("root falsified");
    lab.inquest(&fork).code(0);
    assert_eq!((lab.read("next/workspace/a").as_str(), second.requests().len()), ("one three", 2));
    assert!(second.requests()[0].raw.contains("Be bold."));
    lab.inquest(&["fork", "run", "-o", "last", "--no-run"]).code(0);
    assert_eq!(lab.read("last/workspace/a"), "later");
    for (flags, cause) in [
        ("--at 999 -o x", "no row 999"),
        ("-o x --hypothesis Other.", "keeps its parent's `hypothesis`"),
        ("-o run/x", "inside the parent"),
        ("-o next", "different campaign"),
    ] {
        lab.inquest(&[vec!["fork", "run"], flags.split(' ').collect()].concat()).code(2).says(cause);
    }
    assert!(!lab.path("x").exists());
}

#[test]
fn an_attempt_that_the_budget_cut_short_goes_on_in_a_fork() {
    let script = "[ {x} = 1 ] || [ -e $LAB/open ] || sleep 100; echo '{\"x\": {x}}'";
    let lab = Lab::gated(
        json!({"budget": {"wall": "2s"}, "evidence": with(echo(json!([1, 2])), json!({"command": ["sh", "-c", script]}))}),
    );
    lab.run().code(3);
    lab.write("open", "");
    let terminal = Terminal::open(&lab, &["tui", "run"]);
    terminal.shows("Hypotheses");
    terminal.press("f").shows("From row");
    terminal.press("\t\t\t\t\t600\r").shows("Review the fork");
    terminal.press("\r").shows("forked from");
    terminal.shows("completed");
    assert!(terminal.press("\r").shows("Claim root").contains("1 contract, 3 trials"));
}

#[test]
fn serve_survives_bad_lines_and_shows_an_actor_no_seed() {
    let (lab, contract) = (Lab::new(), json!({"hypothesis": "x is small.", "seed": 987_654_321}));
    let mut serve = Lines::start(&lab, &["serve"]);
    let bad = [
        "{\"op\": \"observe\"}",
        "nonsense",
        "[1]",
        "{\"op\": \"grant\"}",
        "{\"op\": \"open\", \"dir\": \"nowhere\"}",
        &"[".repeat(9 << 20),
    ];
    bad.iter().for_each(|line| assert_eq!(serve.send(line).receive()["ok"], false));
    serve.op(json!({"op": "create", "contract": contract, "output": "run"}));
    assert_eq!(serve.send(json!({"op": "create", "contract": {}, "id": 7})).receive()["id"], 7);
    lab.inquest(&["steer", "run", "Try 20."]).code(0);
    let refused = serve.op(json!({"op": "step", "action": {"action": "finish", "summary": "Done."}}));
    assert!(
        refused["outcome"]["ok"] == false && refused["outcome"]["text"].as_str().unwrap().contains("Try 20."),
        "{refused}"
    );
    lab.inquest(&["pause", "run", "--wait"]).code(0);
    assert_eq!(serve.send(json!({"op": "step"})).receive()["ok"], false);
    serve.op(json!({"op": "open", "dir": "run"}));
    assert_eq!(serve.op(json!({"op": "step", "action": {"action": "commit", "claim": "root", "evidence": echo(json!([1, 20]))}}))["verdict"], "falsified");
    assert!(!serve.op(json!({"op": "observe"})).to_string().contains("987654321"));
    assert_eq!(serve.op(json!({"op": "inspect"}))["seed"], 987_654_321);
    assert_eq!(serve.op(json!({"op": "trajectory", "from": 2, "limit": 3}))[2]["seq"], 4);
    assert_eq!(
        serve.op(json!({"op": "fork", "at": 3, "output": "child"}))["state_hash"],
        serve.op(json!({"op": "state_hash", "at": 3}))
    );
    assert_eq!((serve.close(), lab.status()["phase"].take()), (0, json!("completed")));
    lab.verifies();
}

#[test]
fn a_plugged_in_driver_follows_the_plan_and_passes_the_gate() {
    struct Scripted(Vec<Value>, Vec<String>);
    impl Driver for Scripted {
        fn next_action(&mut self, observation: &Observation) -> Option<Value> {
            self.1.extend(observation.outcome.iter().map(|outcome| outcome.text.clone()));
            self.0.pop()
        }
    }
    let lab = Lab::with_contract(json!({"completion": "repair", "evidence": echo(json!([1, 20]))}));
    let mut driver = Scripted(
        vec![json!({"action": "commit", "claim": "root", "evidence": echo(json!([1]))})],
        Vec::new(),
    );
    Campaign::create(lab.path("c.json"), lab.path("run"), setup()).unwrap().drive(&mut driver).unwrap();
    assert!(driver.1[0].contains("falsified") && driver.1[1].starts_with("refused"), "{:?}", driver.1);
    lab.resume().code(4).says("must take it up again");
}

#[test]
fn a_fork_of_a_fork_does_not_get_a_second_chance_at_one_level() {
    let lab = Lab::with_contract(json!({"evidence": rate()}));
    lab.run().code(0);
    let at = lab.rows("seeded")[0]["seq"].to_string();
    lab.inquest(&["fork", "run", "--at", &at, "--output", "child", "--no-run"]).code(0);
    lab.inquest(&["cancel", "child"]).code(0);
    lab.inquest(&["fork", "child", "--at", &at, "--output", "grandchild"]).code(0);
    let attempts = report(&lab, "grandchild")["attempts"].take();
    assert_eq!(json!([attempts[0]["decision"], attempts[1]["level"]]), json!(["inconclusive", 0.05 / 6.0]));
}

#[test]
fn serve_forks_with_more_trials() {
    let lab = Lab::with_contract(
        json!({"seed": 1, "evidence": with(rate(), json!({"rule": {"kind": "rate", "at_least": 0.9, "max_trials": 5}}))}),
    );
    lab.run().code(3);
    let mut serve = Lines::start(&lab, &["serve"]);
    serve.op(json!({"op": "open", "dir": "run"}));
    serve.op(json!({"op": "fork", "output": "child", "max_trials": 200}));
    lab.inquest(&["resume", "child"]).code(0).says("root supported");
    lab.inquest(&["verify", "child"]).code(0);
}

#[test]
fn the_alpha_that_is_spent_is_the_sum_of_the_levels() {
    let unreached = json!({"id": "fix", "statement": "Mostly.", "relation": "repairs", "parent": "root", "evidence": rate()});
    for (split, level) in [(Value::Null, 0.05 / 2.0), (json!("equal"), 0.05 / 3.0)] {
        let lab = Lab::with_contract(json!({"alpha_split": split, "evidence": rate(), "claim": [unreached]}));
        lab.run().code(0);
        let seen = Campaign::open(lab.path("run"), setup()).unwrap().inspect().unwrap();
        assert_eq!([&seen["alpha_spent"], &seen["attempts"][0]["level"]], [level, level]);
    }
}
