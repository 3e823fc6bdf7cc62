//! A file that a run by hand would read is an input, or the launch stops and names it.

use serde_json::json;

use super::{lab, sh};
use crate::common::Lab;

#[test]
fn a_file_that_is_read_and_is_no_input_stops_the_launch() {
    for (program, file) in [
        ("[ -f site.conf ] && . ./site.conf", "site.conf"),
        ("TABLE=weights.txt\nif [ -e \"$TABLE\" ]; then :; fi", "weights.txt"),
        (": --deck deck.json", "deck.json"),
        ("python3 -c \"import glob; glob.glob('*.dat')\"", "a.dat"),
        ("for part in extra/*.txt; do :; done", "extra/one.txt"),
        ("python3 -c \"import os; os.path.join('extra', 'tuning.yaml')\"", "extra/tuning.yaml"),
        ("python3 -c \"'site' + '.ini'\"", "site.ini"),
        ("python3 -c '\ntry:\n  import mine\nexcept ImportError: pass'", "mine.py"),
    ] {
        for inputs in [".", "main.sh"] {
            let lab = lab(&["sh", "main.sh"], json!({"inputs": [inputs]}));
            lab.write("main.sh", format!("{program}\necho x: 1\n"));
            lab.write(".gitignore", file);
            lab.write(file, "");
            for verb in ["check", "try"] {
                lab.inquest(&[verb, "c.json"]).code(2).says(&format!("add \"{file}\" to `inputs`"));
            }
            lab.run().code(2).says(file);
            lab.write(
                "c.json",
                lab.read("c.json").replace("\"inputs\":[", &format!("\"inputs\":[\"{file}\",")),
            );
            lab.run().code(0).says("root supported");
        }
    }
}

#[test]
fn what_a_run_by_hand_left_behind_stops_nothing() {
    let lab = lab(&["sh", "main.sh"], json!({"inputs": ["."]}));
    lab.write("main.sh", "# reads old.ini\n[ -f results.csv ]\nOUT=out/x.yaml\nmkdir -p out; echo 1 > $OUT; echo 1 > x.txt\necho x: $(cat x.txt) | tee run.log");
    lab.write("plot.py", "open('big.csv')");
    lab.write(".gitignore", "out\n*.log\n*.txt\n*.csv\n*.ini\n");
    sh(&lab, "sh main.sh; touch results.csv big.csv old.ini; echo TOKEN=abc > .env");
    lab.run().code(0).says("root supported");
    assert!(!lab.read("run/mvp_manifest.json").contains("x.txt\":"));
}

#[test]
fn an_ignored_folder_for_results_is_there_and_empty() {
    let lab = lab(
        &["sh", "-c", "echo 1 > results/new.txt && echo x: $(ls results | wc -l)"],
        json!({"inputs": ["."]}),
    );
    lab.write(".gitignore", "results/");
    lab.write("results/old.txt", "");
    lab.run().code(0).says("root supported");
}

#[test]
fn a_dot_env_is_named_and_never_stored() {
    let lab = lab(&["sh", "app/main.sh"], json!({"inputs": ["app"]}));
    lab.write("app/main.sh", "[ -f app/.env ] && . app/.env; echo x: ${STEP:-1}");
    lab.write("app/.env", "STEP=2\nAPI_KEY=k-7781\n");
    lab.run().code(2).says("`app/.env`");
    lab.write("app/.env", "API_KEY=k-7781\n");
    lab.run().code(0);
    sh(&lab, "! grep -r k-7781 run");
    lab.write("c.json", lab.read("c.json").replace("[\"app\"]", "[\"app\",\"app/.env\"]"));
    lab.inquest(&["check", "c.json"]).code(2).says("seems to hold a key");
}

#[test]
fn init_takes_the_settings_that_the_program_reads() {
    let lab = Lab::new();
    lab.write("main.sh", "[ -r site.cfg ] && . ./site.cfg; echo x: ${STEP:-1}");
    lab.write("site.cfg", "STEP=5");
    lab.inquest(&["init", "--", "sh", "main.sh"]).code(0).says("x: 5");
    assert!(lab.read("inquest.toml").contains("site.cfg"));
}

#[test]
fn a_script_outside_the_folder_is_refused_unless_the_sandbox_shows_it() {
    let lab = Lab::new();
    lab.write("tools/solve.sh", "echo x: 1");
    let whole = lab.path("tools/solve.sh").display().to_string();
    let data = json!({"data": {"tools": "../tools"}});
    for (script, execution, code) in
        [("../tools/solve.sh", json!({}), 2), (&whole, json!({}), 2), (&whole, data, 0)]
    {
        let evidence =
            json!({"command": ["sh", script], "expect": [{"metric": "x", "op": "==", "value": 1}]});
        lab.write(
            "study/c.json",
            json!({"hypothesis": "h", "execution": execution, "evidence": evidence}).to_string(),
        );
        let checked = lab.inquest(&["check", "study/c.json"]).code(code);
        assert_eq!(checked.stderr.contains("solve.sh, which a trial would not find"), code == 2);
    }
    lab.inquest(&["run", "study/c.json", "-o", "run"]).code(0).says("root supported");
}

#[test]
fn another_contract_is_no_file_that_the_program_lacks() {
    let evidence =
        json!({"command": ["wc", "notes.txt"], "expect": [{"metric": "@exit_code", "op": "==", "value": 0}]});
    let lab = Lab::with_contract(json!({"inputs": ["notes.txt"], "evidence": evidence}));
    lab.write("notes.txt", "Its name ends in `.toml`.");
    lab.write("other.toml", "hypothesis = 'h'");
    lab.inquest(&["check", "c.json"]).code(0);
    lab.write("other.toml", "steps = 3");
    lab.inquest(&["check", "c.json"]).code(2).says("other.toml");
}
