//! JUnit XML, as a real parser reads it.

use std::process::Command;

use serde_json::{Value, json};

use crate::common::site::HOSTILE;
use crate::common::{Lab, Output, echo, with};

/// The suite's counts of tests, failures and errors, and each case's name with the tag of its element.
fn parsed(lab: &Lab) -> Value {
    lab.inquest(&["report", "run", "--junit", "out.xml"]).code(0);
    let script = "import json, xml.etree.ElementTree as tree; suite = tree.parse('out.xml').getroot()[0]; \
        print(json.dumps([[int(suite.get(key)) for key in ('tests', 'failures', 'errors')], {case.get('name'): case[0].tag for case in suite}]))";
    Output::of(Command::new("python3").args(["-c", script]).current_dir(lab.path(""))).code(0).json()
}

#[test]
fn each_claim_is_a_test_case_and_only_a_supported_one_passes() {
    let claim = |id, evidence| json!({"id": id, "statement": format!("{id} {HOSTILE} ]]> \u{ffff}"), "relation": "refines", "parent": "root", "evidence": evidence});
    let claims = [
        claim("fails", echo(json!([20]))),
        claim("crashes", with(echo(json!([1])), json!({"command": ["false"]}))),
    ];
    let lab = Lab::with_contract(json!({"evidence": echo(json!([1])), "claim": claims}));
    lab.run();
    assert_eq!(
        parsed(&lab),
        json!([[3, 1, 1], {"root": "system-out", "fails": "failure", "crashes": "error"}])
    );
    lab.write("pom.xml", "<?xml version=\"1.0\"?><project/>");
    lab.inquest(&["report", "run", "--junit", "pom.xml"]).code(2).says("is no JUnit report");
    lab.inquest(&["report", "run"]).code(2);
}

#[test]
fn a_pass_carries_the_campaigns_warnings() {
    let lab = Lab::with_contract(
        json!({"evidence": with(echo(json!([20])), json!({"command": ["echo", "x: 1"]}))}),
    );
    lab.run().code(0);
    lab.inquest(&["report", "run", "--junit", "-"]).code(0).says("the program never sees that parameter");
}

#[test]
fn an_open_claim_says_why_the_campaign_stopped() {
    let evidence = with(echo(json!([1])), json!({"command": ["sleep", "6{x}"]}));
    let lab = Lab::with_contract(json!({"evidence": evidence, "budget": {"wall": "1s"}}));
    lab.run();
    lab.inquest(&["report", "run", "--junit", "-"]).code(0).says("the wall budget of 1 s is spent");
}

#[test]
fn a_damaged_record_does_not_pass() {
    let lab = Lab::with_contract(json!({"evidence": echo(json!([1]))}));
    lab.run().code(0);
    assert_eq!(parsed(&lab), json!([[1, 0, 0], {"root": "system-out"}]));
    let whole = lab.read("run/transcript.jsonl");
    for damaged in [whole.clone() + "{}\n{}\n", whole.replacen("{\"x\":1}", "{\"x\":2}", 1)] {
        lab.write("run/transcript.jsonl", damaged);
        assert_eq!(parsed(&lab)[1]["(the campaign)"], "error");
    }
    lab.write("run/transcript.jsonl", whole);
    std::fs::remove_dir_all(lab.path("run/objects")).unwrap();
    assert_eq!(parsed(&lab)[1]["(the campaign)"], "error");
}
