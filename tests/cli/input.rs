//! Bad input, files as people save them, and text that must stay text.

use serde_json::json;

use crate::common::mock::Mock;
use crate::common::{Lab, echo, with};

const EVIDENCE: &str =
    "[evidence]\ncommand = [\"echo\", '{\"x\": 1}']\nexpect = [{ metric = \"x\", op = \"<\", value = 2 }]\n";

#[test]
fn bad_input_gives_its_line_and_a_hint_and_makes_no_run() {
    let lab = Lab::new();
    std::os::unix::fs::symlink("/etc/passwd", lab.path("link")).unwrap();
    let model =
        "[model]\nname = \"m\"\nbase_url = \"http://127.0.0.1:9/v1\"\napi_key_env = \"NO_SUCH_KEY\"\n";
    let contracts = [
        format!("hypothesis = \"h\"\n[budget]\nwal = \"1m\"\n{EVIDENCE}"),
        format!("hypothesis = \"h\"\n[budget]\nwall = \"soon\"\n{EVIDENCE}"),
        format!("# a comment\nhypothesis = \" \"\n{EVIDENCE}"),
        format!("hypothesis = \"h\"\ninputs = [\"gone.py\"]\n{EVIDENCE}"),
        format!("hypothesis = \"h\"\ninputs = [\"../up.py\"]\n{EVIDENCE}"),
        format!("hypothesis = \"h\"\ninputs = [\"link\"]\n{EVIDENCE}"),
        format!("hypothesis = \"h\"\n{model}"),
        format!("hypothesis = \"h\"\n{}", EVIDENCE.replace("echo", "no-such-solver")),
        format!("hypothesis = \"h\"\n{}", EVIDENCE.replace("\"<\"", "\"=<\"")),
        format!(
            "hypothesis = \"h\"\n{EVIDENCE}[[claim]]\nid = \"a\"\nstatement = \"s\"\nparent = \"b\"\nrelation = \"refines\"\n"
        ),
        "hypothesis = \"h\"\n".to_owned(),
        "hypothesis = h\n".to_owned(),
        "{\n  \"hypothesis\": \"h\",\n  \"budget\": {\n    \"token\": 5\n  }\n}\n".to_owned(),
    ];
    let mut errors = lab.inquest(&["run", "missing.toml"]).code(2).stderr;
    for contract in contracts {
        lab.write("study.toml", contract);
        errors += &lab.inquest(&["run", "study.toml"]).code(2).says("hint: ").stderr;
    }
    assert!(!lab.path("artifacts").exists());
    insta::assert_snapshot!(errors);
}

#[test]
fn a_value_of_the_wrong_type_is_told_how_to_write_the_right_one() {
    let evidence = |more| json!({"evidence": with(echo(json!([1])), more)});
    for (contract, cause, hint) in [
        (evidence(json!({"command": "echo x: 1"})), "expected a list", "in brackets"),
        (evidence(json!({"command": ["echo", 1]})), "expected a text", "in quotes"),
        (evidence(json!({"expect": ["x < 5"]})), "expected a table", "in braces"),
        (json!({"execution": {"gpus": -1}}), "expected a whole number", "not negative"),
        (json!({"execution": {"jobs": -1}}), "no number of jobs", "or \"auto\""),
    ] {
        Lab::with_contract(contract).run().code(2).says(cause).says(hint);
    }
}

#[test]
fn a_key_that_is_like_no_other_gets_the_list_of_keys_and_no_guess() {
    let lab = Lab::new();
    lab.write("c.toml", format!("hypothesis = \"h\"\n[budget]\ntrials = 5\n{EVIDENCE}"));
    let said = lab.inquest(&["check", "c.toml"]).code(2).says("remove it, or use one of").says("`wall`");
    assert!(!said.stderr.contains("did you mean"));
}

fn saved_forms(text: &str) -> [Vec<u8>; 4] {
    let (marked, windows) = (format!("\u{feff}{text}"), text.replace('\n', "\r\n"));
    let wide =
        |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{windows}").encode_utf16().flat_map(bytes).collect();
    [marked.into_bytes(), wide(u16::to_le_bytes), wide(u16::to_be_bytes), windows.into_bytes()]
}

#[test]
fn a_mark_windows_line_ends_and_utf16_give_the_same_campaign() {
    let contracts = saved_forms(&format!("hypothesis = \"\"\"\nε stays\nsmall.\"\"\"\n{EVIDENCE}"));
    for (contract, hypothesis) in contracts.into_iter().zip(saved_forms("ε stays\nsmall.\n")) {
        let (lab, mock) = (Lab::new(), Mock::of(Vec::new()));
        lab.write("c.toml", contract);
        lab.write("h.txt", &hypothesis);
        lab.inquest(&["run", "c.toml", "-o", "planned"]).code(0).says("hypothesis: ε stays\\nsmall.\n");
        lab.inquest(&[
            "run",
            "--hypothesis-file",
            "h.txt",
            "--model",
            "m",
            "--base-url",
            &mock.url,
            "-o",
            "run",
        ])
        .code(3);
        assert_eq!(lab.claim("root")["statement"], "ε stays\nsmall.");
        assert_eq!(std::fs::read(lab.path("run/operator_input/hypothesis.txt")).unwrap(), hypothesis);
    }
}

#[test]
fn hostile_text_stays_text() {
    let mut evidence = echo(json!([1]));
    evidence["cases"]["label"] = json!(["=1+1", "\u{1b}[2J\nforged"]);
    evidence["env"] = json!({"LABEL": "{label}"});
    let lab = Lab::with_contract(json!({"evidence": evidence}));
    lab.write("h.txt", b"\x1b[31m[red]\ncompleted <script>|\xff");
    let run = lab.inquest(&["run", "c.json", "--hypothesis-file", "h.txt", "-o", "run"]).code(0);
    let run = run.says("hypothesis: \\x1b[31m[red]\\ncompleted <script>|\\xff");
    let csv = lab.inquest(&["trials", "run", "--csv"]).says(",'=1+1,").stdout;
    let (watch, table) =
        (lab.inquest(&["watch", "run"]).code(0).stdout, lab.inquest(&["trials", "run"]).stdout);
    for text in [run.stdout, run.stderr, csv, watch, table, lab.read("run/summary.md")] {
        assert!(!text.contains('\x1b') && !text.contains("\nforged"), "{text}");
    }
    assert!(lab.read("run/summary.md").contains("&lt;script&gt;\\|"));
}

#[test]
fn a_whole_number_that_json_would_round_is_refused() {
    let lab = Lab::new();
    let check = |number: &str| {
        let evidence = format!(
            r#"{{"command": ["echo", "{{n}}"], "expect": [{{"metric": "n", "op": ">", "value": 0}}],\n"cases": {{"n": [{number}]}}}}"#
        );
        lab.write("c.json", format!(r#"{{"hypothesis": "h", "evidence": {evidence}}}"#).replace("\\n", "\n"));
        lab.inquest(&["check", "c.json"])
    };
    for number in ["1180591620717411303425", "-9223372036854775809"] {
        check(number).code(2).says("c.json:2: a whole number has more than 64 bits");
    }
    for number in ["18446744073709551615", "\"1180591620717411303425\"", "0.1180591620717411303425", "1e30"] {
        check(number).code(0);
    }
}

#[test]
fn the_command_that_a_refused_resume_gives_works_after_a_launch_with_a_double_dash() {
    let contract = json!({"evidence": echo(json!([1])), "execution": {"data": {"d": "data"}}, "intervention": [{"at_action": 0, "pause": true}]});
    let lab = Lab::with_contract(contract);
    lab.write("data/a", "");
    lab.inquest(&["run", "--output=run", "--", "c.json"]).code(4);
    lab.disown();
    let hint = lab.resume().code(2).stderr;
    let command = hint.split_once("the original command: ").unwrap().1;
    crate::common::Output::of(lab.program("sh").args(["-c", command]).current_dir("/")).code(0);
}
