//! A trial's files are as a run by hand finds them: writable, with their times, and with the empty folders.

use serde_json::{Value, json};

use super::{SANDBOXES, sh};
use crate::common::{Lab, with};

/// Runs `test` in each sandbox, with inputs that are copied and with inputs that are shared.
fn in_each_setting(evidence: Value, test: impl Fn(&Lab)) {
    for (sandbox, padding) in SANDBOXES.into_iter().flat_map(|sandbox| [(sandbox, 0), (sandbox, 16 << 20)]) {
        let evidence = with(json!({"expect": [{"metric": "x", "op": "==", "value": 1}]}), evidence.clone());
        let contract = json!({"inputs": ["."], "execution": {"sandbox": sandbox}, "evidence": evidence});
        let lab = Lab::with_contract(with(contract, json!({"seed": 1})));
        lab.write("padding.bin", vec![0; padding]);
        test(&lab);
    }
}

/// The campaign is supported, and so are a single trial, a replay of a copy that has lost its times, and a fork.
fn holds_everywhere(lab: &Lab) {
    lab.inquest(&["try", "c.json"]).code(0).says("\npass");
    lab.run().code(0).says("root supported");
    lab.verifies();
    lab.copy("run", "copy");
    lab.inquest(&["replay", "copy", "--trust"]).code(0);
    lab.inquest(&["fork", "run", "--at", "0", "--output", "child"]).code(0).says("root supported");
}

#[test]
fn each_trial_writes_its_own_view_of_the_inputs() {
    let script = "echo {n} >> state/tally; echo x: $(grep -c . state/tally)";
    let evidence = json!({"command": ["sh", "-c", script], "cases": {"n": [7, 8]}, "keep": ["state"]});
    in_each_setting(evidence, |lab| {
        lab.write("state/tally", "");
        lab.write("state/untouched", "same");
        holds_everywhere(lab);
        let kept = &lab.rows("trial")[0]["kept"];
        assert_eq!(Vec::from_iter(kept.as_object().unwrap().keys()), ["state/tally"]);
        assert_eq!(lab.read("state/tally"), "");
    });
}

#[test]
fn trials_find_the_folder_as_the_setup_left_it() {
    let setup = "echo 1 > knob; rm stale; mkdir -p made/empty; ln -s $PWD/knob made/link";
    let script = "test ! -e stale && test -d made/empty && test -d spare && echo x: $(cat made/link)";
    for setup in [setup, &setup.replace("rm stale", "rm -f other")] {
        let script = if setup.contains("stale") { script } else { &script.replace("! -e", "-e") };
        in_each_setting(json!({"setup": ["sh", "-c", setup], "command": ["sh", "-c", script]}), |lab| {
            sh(lab, "echo 2 > knob; touch stale; mkdir spare; echo spare > .gitignore");
            holds_everywhere(lab);
        });
    }
}

#[test]
fn files_keep_their_times_and_what_a_setup_made_stays_newer() {
    let script = "test b.src -nt z.src && test z.src -nt a.src && test a.made -nt b.src && echo x: 1";
    in_each_setting(json!({"setup": ["touch", "a.made"], "command": ["sh", "-c", script]}), |lab| {
        sh(lab, "touch -d 2001-01-01 a.src; touch -d 2003-01-01 b.src; touch -d 2002-01-01 z.src");
        holds_everywhere(lab);
    });
}

#[test]
fn a_touch_that_changes_a_build_is_neither_repeated_nor_reused() {
    let evidence = json!({"command": ["make", "-s"], "expect": [{"metric": "x", "op": "==", "value": 1}]});
    let lab = Lab::with_contract(json!({"seed": 1, "inputs": ["."], "evidence": evidence}));
    lab.write("Makefile", "show: table\n\techo x: `cat table`\ntable: source\n\tcp source table\n");
    sh(&lab, "echo 2 > source; echo 1 > table; touch -d 2001-01-01 source; touch -d 2002-01-01 table");
    lab.run().code(0).says("root supported");
    sh(&lab, "touch -d 2001-06-01 source");
    lab.inquest(&["run", "c.json", "-o", "same", "--reuse", "run"]).code(0).says("1 trial reused");
    assert_eq!(lab.inquest(&["status", "same", "--json"]).json()["state_hash"], lab.status()["state_hash"]);
    sh(&lab, "touch source");
    lab.run().code(0).says("the times of the inputs").says("root falsified");
}

#[test]
fn a_touch_changes_nothing_for_a_program_that_compares_no_times() {
    let lab = super::lab(&["cat", "a"], json!({"inputs": ["a", "b"]}));
    sh(&lab, "echo x: 1 > a; touch b; touch -d 2001-01-01 a");
    lab.run().code(0);
    sh(&lab, "touch -d 2000-01-01 b");
    lab.run().code(0).says("root supported");
    lab.inquest(&["run", "c.json", "-o", "new", "--reuse", "run"]).code(0).says("1 trial reused");
}

#[test]
fn a_result_file_counts_only_if_the_trial_wrote_it() {
    for (script, said) in [("true", "left no result"), ("echo x: 1 > case/result", "root supported")] {
        for inputs in [json!(["case"]), json!(["case/result"])] {
            let expect = json!([{"metric": "x", "op": "==", "value": 1}]);
            let evidence =
                json!({"command": ["sh", "-c", script], "output": "case/result", "expect": expect});
            let lab = Lab::with_contract(json!({"inputs": inputs, "evidence": evidence}));
            lab.write("case/result", "x: 1\n");
            lab.run().says(said);
        }
    }
}

#[test]
fn a_judge_sees_only_what_the_command_wrote() {
    let judge = "test ! -e candidate/old && echo x: $(cat candidate/again)";
    in_each_setting(
        json!({"command": ["sh", "-c", "echo 1 > again"], "judge": ["sh", "-c", judge]}),
        |lab| {
            sh(lab, "echo 1 > old; echo 1 > again");
            lab.run().code(0).says("root supported");
        },
    );
}
