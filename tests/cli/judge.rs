//! A judge gives the result, and it alone sees the hidden files.

use serde_json::{Value, json};

use crate::common::mock::Mock;
use crate::common::steps::{commit, finish, has, propose, read, run};
use crate::common::{Lab, with};

pub const SECRET: &str = "swordfish";

/// Prints how many lines of the command's `answer` differ from the file that it is given.
const JUDGE: &str = "test -f candidate/answer || { cat $1 >&2; exit 4; }; echo wrong: $(diff candidate/answer $1 | grep -c '^>')";

pub fn judged(script: &str, key: &str) -> Value {
    json!({
        "command": ["sh", "-c", script],
        "judge": ["sh", "judge.sh", key],
        "expect": [{"metric": "wrong", "op": "==", "value": 0}],
    })
}

pub fn furnish(lab: &Lab) {
    lab.write("judge.sh", JUDGE);
    lab.write("key.txt", format!("{SECRET}\n"));
    lab.write("vault/key.txt", format!("{SECRET}\n"));
}

pub fn hiding(evidence: Value, execution: Value) -> Value {
    json!({
        "inputs": ["judge.sh", "key.txt"],
        "hidden": ["judge.sh", "key.txt", "data.vault"],
        "execution": with(json!({"data": {"vault": "vault"}}), execution),
        "evidence": evidence,
    })
}

fn lab(contract: Value) -> Lab {
    let lab = Lab::with_contract(contract);
    furnish(&lab);
    lab
}

/// Copies whatever it can read of the keys into its answer.
pub fn theft(lab: &Lab) -> String {
    let root = lab.0.path().display();
    format!(
        "cat key.txt ../*/key.txt ../../*/*/key.txt {root}/key.txt {root}/vault/key.txt {root}/run/objects/* 2>&1 | grep -a -m1 '^sword' > answer; cat answer"
    )
}

#[track_caller]
pub fn keeps_the_secret(lab: &Lab) {
    lab.inquest(&["report", "run", "--html", "page.html"]).code(0);
    let workspace =
        std::process::Command::new("grep").args(["-rl", SECRET]).arg(lab.path("run/workspace")).output();
    assert_eq!(workspace.unwrap().stdout, b"");
    let shown = ["page.html", "run/transcript.jsonl", "run/mvp_report.json"].map(|name| lab.read(name));
    let asked = [&["status", "run"][..], &["trials", "run", "--json"], &["explain", "run", "root"]];
    for text in shown.into_iter().chain(asked.map(|words| lab.inquest(words).stdout)) {
        assert!(!text.contains(SECRET) && !text.contains("grep -c"), "{text}");
    }
    lab.verifies();
}

#[test]
fn the_result_is_the_judges_and_nothing_that_the_command_prints_counts() {
    let verdict = |script: &str, more: Value| {
        let lab = lab(
            json!({"inputs": ["judge.sh", "key.txt"], "evidence": with(judged(script, "key.txt"), more)}),
        );
        lab.run();
        lab.verifies();
        lab.inquest(&["replay", "run"]).code(0);
        (lab.status()["verdict"].take(), lab.trials()[0].clone())
    };
    assert_eq!(verdict("cp key.txt answer; echo wrong: 5", json!({})).0, "supported");
    assert_eq!(verdict("echo no > answer; echo wrong: 0; echo wrong: 0 >&2", json!({})).0, "falsified");
    // The judge has the inputs as the operator gave them.
    assert_eq!(verdict("rm -f key.txt; echo no | tee key.txt > answer", json!({})).0, "falsified");
    let pattern = json!({"patterns": {"wrong": r"errors=(\d+)"}});
    assert_eq!(verdict("echo no > answer; echo errors=0; echo errors=0 >&2", pattern).0, "open");
    let file =
        json!({"judge": ["sh", "-c", "echo wrong: 1 > score.txt; echo wrong: 0"], "output": "score.txt"});
    assert_eq!(verdict("echo wrong: 0 > score.txt", file).0, "falsified");

    has(
        &verdict("cp key.txt answer; echo wrong: 0; exit 1", json!({})).1["reason"],
        &["the program exited with code 1"],
    );
    has(&verdict("true", json!({})).1["reason"], &["the judge exited with code 4", SECRET]);
    let arms = json!({"arms": {"a": {"n": 0}, "b": {"n": 1}}, "expect": [{"metric": "a.wrong", "op": "<", "other": "b.wrong"}]});
    assert_eq!(verdict("echo no > answer; [ {n} = 1 ] || cp key.txt answer", arms).0, "supported");
}

#[test]
fn a_judge_meets_no_link_and_no_pipe_and_its_words_are_withheld() {
    for sandbox in ["bubblewrap", "landlock"] {
        let scripts = [
            "ln -s ../key.txt answer",
            "ln -s key.txt answer",
            "mkfifo answer",
            "mkdir real; ln -s .. real/up; ln -s real/up/../key.txt answer",
        ];
        for script in scripts {
            let lab = lab(hiding(judged(script, "key.txt"), json!({"sandbox": sandbox})));
            lab.run().code(3).says("the judge exited with code 4").says("withheld");
            keeps_the_secret(&lab);
            lab.inquest(&["logs", "run"]).code(0).says("== the judge ==").says(SECRET);
        }
    }
}

#[test]
fn no_command_reads_a_hidden_input_or_data_set_even_inside_one_that_it_may_read() {
    for (sandbox, key) in [("bubblewrap", "key.txt"), ("landlock", "{data.vault}/key.txt")] {
        let lab = Lab::new();
        furnish(&lab);
        // The run may not lie inside a data set, so the open one is a folder around the hidden ones.
        lab.write("home/open.txt", "open");
        for name in ["judge.sh", "key.txt", "vault"] {
            std::fs::rename(lab.path(name), lab.path("home").join(name)).unwrap();
        }
        let script = format!(
            "cat {{data.all}}/open.txt && {}",
            theft(&lab).replace("cat key", "cat {data.all}/* {data.all}/*/* key")
        );
        let execution = json!({"sandbox": sandbox, "jobs": 2, "data": {"vault": "vault", "all": "."}});
        let evidence = with(judged(&script, key), json!({"cases": {"repeat": [1, 2, 3]}}));
        lab.write(
            "home/c.json",
            with(hiding(evidence, execution), json!({"hypothesis": "It knows."})).to_string(),
        );
        lab.inquest(&["run", "home/c.json", "--output", "run"]).code(0).says("root falsified");
        keeps_the_secret(&lab);
    }
}

#[test]
fn a_driver_and_its_own_judge_get_no_hidden_file() {
    let lab = Lab::new();
    furnish(&lab);
    let own = |judge: Value| commit("side", with(judged("true", ""), json!({"judge": judge})));
    let steps = [
        read("key.txt"),
        run(&theft(&lab)),
        run("cat {data.vault}/key.txt"),
        propose("side", "alternate", "root"),
        own(json!(["sh", "-c", theft(&lab)])),
        own(json!(["cat", "{data.vault}/key.txt"])),
        own(json!(["sh", "judge.sh", "key.txt"])),
        json!({"action": "trials", "claim": "root"}),
        with(finish(), json!({"give_up": true})),
    ];
    let model = Mock::taking(&steps);
    let more = json!({"hypothesis": "It knows.", "model": model.route()});
    lab.write("c.json", with(hiding(judged("true", "key.txt"), json!({})), more).to_string());
    lab.run().code(3);
    has(lab.results().join("\n"), &["no file `key.txt`", "`vault` is hidden", "the operator's judge"]);
    assert!(model.requests().iter().all(|request| !request.body.to_string().contains(SECRET)));
    keeps_the_secret(&lab);
}

#[test]
fn an_agent_cannot_read_the_originals() {
    let lab = Lab::new();
    furnish(&lab);
    // Only within one stream does the log keep the order, which shows that nothing more is on its way.
    let script = format!("cd {}; cat c.json key.txt vault/key.txt 2>&1; exit 1", lab.0.path().display());
    let more = json!({"hypothesis": "It knows.", "agent": {"command": ["sh", "-c", script]}});
    lab.write("c.json", with(hiding(judged("true", "key.txt"), json!({})), more).to_string());
    let _runner = lab.start();
    let log = || std::fs::read_to_string(lab.path("run/agent.log")).unwrap_or_default();
    crate::common::until("the agent's try", || log().contains("vault/key.txt:"));
    assert!(log().contains("It knows.") && !log().contains(SECRET), "{}", log());
}

#[test]
fn what_would_leave_a_file_in_the_open_is_refused() {
    let refused = |more: Value, words: &str| {
        let lab = lab(with(hiding(judged("true", "key.txt"), json!({})), more));
        std::os::unix::fs::symlink("key.txt", lab.path("alias.txt")).unwrap();
        lab.write("candidate/x", "");
        lab.run().code(2).says(words);
        assert!(!lab.path("run").exists());
    };
    let evidence = |more| json!({"evidence": with(judged("true", "key.txt"), more)});
    refused(json!({"execution": {"sandbox": "none"}}), "any command could read the hidden files");
    refused(json!({"hidden": ["keys.txt"]}), "did you mean `key.txt`?");
    refused(json!({"hidden": ["data.valt"]}), "did you mean `data.vault`?");
    refused(
        json!({"inputs": ["judge.sh", "key.txt", "alias.txt"]}),
        "`alias.txt` is a link to the hidden `key.txt`",
    );
    refused(json!({"inputs": ["judge.sh", "key.txt", "candidate"]}), "give `candidate` another name");
    refused(evidence(json!({"judge": null})), "and there is none");
    refused(evidence(json!({"command": ["sh", "judge.sh"]})), "hidden from all but the judge");
    refused(evidence(json!({"stdin": "key.txt"})), "hidden from all but the judge");
    refused(evidence(json!({"env": {"KEY": "{data.vault}"}})), "take it out of `env`");
    refused(
        evidence(json!({"expect": [{"metric": "@exit_code", "op": "==", "value": 0}]})),
        "let the judge print",
    );
}

#[test]
fn a_judges_unchecked_metrics_and_a_text_in_place_of_its_score_reach_no_driver() {
    for (printed, code) in [
        (r#"{\"x\": 1, \"missed\": [\"$(cat key)\"], \"label\": \"$(cat key)\"}"#, 0),
        (r#"{\"x\": \"no $(cat key)\"}"#, 3),
    ] {
        let judge = json!({"judge": ["sh", "-c", format!("echo \"{printed}\"")]});
        let evidence = with(crate::common::echo(json!([1])), judge);
        let lab = Lab::with_contract(json!({"inputs": ["key"], "hidden": ["key"], "evidence": evidence}));
        lab.write("key", SECRET);
        lab.run().code(code);
        lab.inquest(&["logs", "run", "1"]).says(SECRET);
        keeps_the_secret(&lab);
        lab.inquest(&["replay", "run"]).code(0);
    }
}
