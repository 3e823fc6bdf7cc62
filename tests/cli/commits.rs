//! `commits`: trials whose inputs come from the commits of a real repository.

use std::process::Command;

use serde_json::{Value, json};

use crate::common::steps::has;
use crate::common::{Lab, Output, with};

fn git(lab: &Lab, words: &[&str]) -> String {
    let mut git = Command::new("git");
    git.current_dir(lab.0.path())
        .args(["-c", "user.name=test", "-c", "user.email=test@example.org"])
        .args(words);
    Output::of(&mut git).code(0).stdout.trim().to_owned()
}

/// A repository with `count` commits, and their hashes. `edit` writes the files of each.
fn repository(count: usize, edit: impl Fn(&Lab, usize)) -> (Lab, Vec<String>) {
    let lab = Lab::new();
    git(&lab, &["init", "-q"]);
    let commit = |number: usize| {
        edit(&lab, number);
        lab.write("src/number", number.to_string());
        git(&lab, &["add", "-A", "src"]);
        git(&lab, &["commit", "-qm", &format!("Change {number}")]);
        git(&lab, &["rev-parse", "HEAD"])
    };
    let hashes = Vec::from_iter((0..count).map(commit));
    git(&lab, &["tag", "v1", &hashes[0]]);
    (lab, hashes)
}

/// A program in C, which does not build at the commits 11, 12 and 15.
fn program(lab: &Lab, number: usize, body: &str) {
    let slip = if [11, 12, 15].contains(&number) { "oops" } else { "" };
    let head = "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n";
    lab.write("src/main.c", format!("{head}int main(int count, char **words) {{ {slip} {body} }}\n"));
}

fn search(lab: &Lab, condition: Value, more: Value) {
    let rule = json!({"kind": "threshold", "x": "commit", "where": [condition]});
    let evidence = json!({"commits": "v1..HEAD", "setup": ["cc", "-o", "app", "src/main.c"], "command": ["./app"], "rule": rule});
    lab.write("c.json", json!({"inputs": ["src"], "seed": 1, "evidence": with(evidence, more)}).to_string());
}

fn is_wrong() -> Value {
    json!({"metric": "x", "op": "!=", "value": 42})
}

pub fn changing_at(first_bad: usize) -> (Lab, Vec<String>) {
    let (lab, hashes) = repository(24, |lab, number| {
        program(lab, number, &format!("puts(\"x: {}\");", if number < first_bad { 42 } else { 41 }))
    });
    search(&lab, is_wrong(), json!({}));
    (lab, hashes)
}

#[test]
fn it_names_the_commit_that_changed_a_result_and_touches_nothing() {
    let (lab, hashes) = changing_at(14);
    lab.write("src/main.c", "an edit that is not committed");
    let listing = || {
        Output::of(Command::new("find").current_dir(lab.0.path()).args([
            ".git",
            "src",
            "-printf",
            "%p %T@ %s\n",
        ]))
        .stdout
    };
    let before = listing();
    lab.inquest(&["try", "c.json", "--case", "commit=v1"]).says("x: 42");
    lab.run().code(0).says("(Change 14)");
    assert_eq!(lab.claim("root")["answer"], json!({"commit": hashes[14]}));
    assert_eq!(listing(), before);

    lab.write("src/main.c", "another edit");
    lab.run().code(0).says("trials reused");
    assert_eq!(lab.claim("root")["answer"], json!({"commit": hashes[14]}));
    std::fs::remove_dir_all(lab.path(".git")).unwrap();
    lab.disown();
    lab.verifies();
    lab.inquest(&["replay", "run"]).code(0);
}

#[test]
fn unbuildable_commits_at_the_change_are_named_and_there_is_no_answer() {
    let (lab, hashes) = changing_at(12);
    lab.run().code(3);
    let root = lab.claim("root");
    assert_eq!(root["answer"], Value::Null);
    has(&root["open_reason"], &[&hashes[11][..12], &hashes[12][..12], &hashes[13][..12]]);
}

#[test]
fn it_names_the_commit_that_made_a_test_fail_a_third_of_the_time() {
    let flaky = |number: usize| {
        format!("srand(atoi(words[1])); return {} && rand() % 3 == 0;", u8::from(number >= 14))
    };
    let (lab, hashes) = repository(24, |lab, number| program(lab, number, &flaky(number)));
    search(
        &lab,
        json!({"metric": "@exit_code", "op": "!=", "value": 0}),
        json!({"command": ["./app", "{seed}"]}),
    );
    lab.run().code(0).says("rises through");
    assert_eq!(lab.claim("root")["answer"], json!({"commit": hashes[14]}));
    lab.verifies();
}

#[test]
fn an_arm_holds_each_commit_against_the_first() {
    let work = |number: usize| format!("printf(\"work: %d\\n\", {});", if number < 14 { 100 } else { 120 });
    let (lab, hashes) = repository(24, |lab, number| program(lab, number, &work(number)));
    let is_slower = json!({"metric": "new.work", "op": ">", "other": "old.work", "factor": 1.1});
    search(&lab, is_slower.clone(), json!({"arms": {"old": {"commit": "v1"}, "new": {}}}));
    lab.run().code(0);
    assert_eq!(lab.claim("root")["answer"], json!({"commit": hashes[14]}));
    let arms = json!({"old": {"commit": "v1"}, "new": {"commit": "HEAD"}});
    search(
        &lab,
        Value::Null,
        json!({"arms": arms, "commits": null, "rule": {"kind": "all"}, "expect": [is_slower]}),
    );
    lab.run().code(0).says("root supported");
}

#[test]
fn each_commit_has_its_own_files_beside_the_untracked_ones_and_never_the_hidden() {
    let (lab, _) = repository(3, |lab, number| {
        let _ = std::fs::remove_dir_all(lab.path("src"));
        lab.write(&format!("src/only{number}"), "");
        lab.write(["src/old_key", "src/key", "src/key"][number], "secret");
        std::os::unix::fs::symlink("number", lab.path("src/link")).unwrap();
    });
    lab.write("list.sh", "echo $(cat src/link) $(ls src) > seen");
    lab.write("judge.sh", "echo \"{\\\"seen\\\": \\\"$(cat candidate/seen)\\\"}\"");
    let is = |text: &str| json!({"metric": "seen", "op": "==", "value": text});
    for (commit, seen) in [("HEAD~2", "0 link number only0"), ("HEAD~1", "1 link number only1")] {
        let evidence = json!({"commits": [commit], "command": ["sh", "list.sh"], "judge": ["sh", "judge.sh"], "expect": [is(seen)]});
        lab.write(
            "c.json",
            json!({"inputs": ["src", "list.sh", "judge.sh"], "hidden": ["src/key"], "evidence": evidence})
                .to_string(),
        );
        lab.run().code(0).says("root supported");
    }
}

#[test]
fn a_list_from_the_newest_names_the_same_commit() {
    let (lab, hashes) = changing_at(14);
    search(&lab, is_wrong(), json!({"commits": ["HEAD", hashes[14], hashes[13], "v1"]}));
    lab.run().code(0);
    assert_eq!(lab.claim("root")["answer"], json!({"commit": hashes[14]}));
    search(&lab, is_wrong(), json!({"commits": ["v1", "HEAD", hashes[13]]}));
    lab.inquest(&["check", "c.json"]).code(2).says("from the oldest");
}

#[test]
fn a_commit_that_lacks_the_script_is_no_failed_test() {
    let (lab, hashes) = repository(12, |lab, number| {
        if number >= 4 {
            lab.write("src/test.sh", "test $(cat src/number) -lt 9");
        }
    });
    search(
        &lab,
        json!({"metric": "@exit_code", "op": "!=", "value": 0}),
        json!({"setup": null, "command": ["sh", "src/test.sh"]}),
    );
    lab.run().code(0);
    assert_eq!(lab.claim("root")["answer"], json!({"commit": hashes[9]}));
}

#[test]
fn commits_that_cannot_be_found_are_refused() {
    let (lab, _) = changing_at(14);
    for (commits, words) in [
        (json!("v2..HEAD"), "v2"),
        (json!("HEAD..v1"), "older commit first"),
        (json!("HEAD"), "no range"),
        (json!(["--all"]), "--all"),
    ] {
        search(&lab, is_wrong(), json!({"commits": commits}));
        lab.inquest(&["check", "c.json"]).code(2).says(words);
    }
}
