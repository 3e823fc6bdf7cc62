//! A contract takes memory by its size, and not by that of the cases which it stands for.

use serde_json::{Value, json};

use crate::common::{INQUEST, Lab, Output, echo, with};

/// Runs the program with 160 MiB of data. The processor time only ends a run that would take hours.
fn capped(lab: &Lab, words: &[&str]) -> Output {
    Output::of(lab.program("prlimit").args(["--data=167772160", "--cpu=60", INQUEST]).args(words))
}

fn check(contract: Value) -> Output {
    capped(&Lab::with_contract(contract), &["check", "c.json"])
}

fn evidence(more: Value) -> Value {
    json!({"evidence": with(echo(json!([1])), more)})
}

fn up_to(count: u64) -> Value {
    (1..=count).collect()
}

/// 100,000 cases that each have `more`.
fn product(more: Value) -> Value {
    with(json!({"x": up_to(1000), "z": up_to(100)}), more)
}

fn long() -> String {
    "a".repeat(60_000)
}

fn across(cases: Value, by: &[&str]) -> Value {
    evidence(json!({
        "cases": cases,
        "rule": {"kind": "across", "by": by},
        "quantities": {"q": {"kind": "slope", "x": "x", "y": "y"}},
        "expect": [{"metric": "q", "op": "<", "value": 2}],
    }))
}

#[test]
fn a_sweep_is_checked_without_its_cases_being_held() {
    let many: Value = (0..103).map(|n| (format!("p{n}"), json!(1))).collect();
    check(across(product(many), &[])).code(0).says("from 1000 points");
    check(across(product(json!({"b": long()})), &[])).code(0).says("from 1000 points");
    let longer = json!({"x": up_to(100), "z": up_to(1000), "b": long(), "c": long(), "d": long()});
    check(across(longer, &["z", "b", "c", "d"])).code(0).says("from 100 points");
    check(across(product(json!({"b": long()})), &["x", "z", "b"])).code(2).says("it needs 3 points");
}

#[test]
fn a_long_value_is_not_repeated_for_each_case_of_an_improvement() {
    let cases = json!({"x": up_to(1000), "b": long(), "c": long(), "d": long()});
    let improve = json!({"minimize": "y", "ranges": {"k": {"min": 1, "max": 4}}, "start": {"k": 2}});
    let evidence = json!({"command": ["echo", "{x}{k}", "{b}", "{c}", "{d}"], "cases": cases});
    check(json!({"improve": improve, "evidence": evidence})).code(0);
}

#[test]
fn many_listed_cases_are_checked_in_each_form() {
    let lab = Lab::new();
    let head = "hypothesis = 'h'\n[evidence]\ncommand = ['echo', '{x}']\nexpect = [{metric = 'x', op = '<', value = 2}]\n";
    let inline = format!("{head}cases = [{}]\n", "{x=1},".repeat(300_000));
    let borrower = "[[claim]]\nid = 'c'\nstatement = 's'\nparent = 'root'\nrelation = 'refines'\n\
                    evidence = {trials_of = 'root', expect = [{metric = 'x', op = '<', value = 3}]}";
    lab.write("inline.toml", &inline);
    lab.write("lent.toml", format!("{inline}{borrower}"));
    lab.write("tables.toml", format!("{head}{}", "[[evidence.cases]]\nx=1\n".repeat(150_000)));
    lab.write("file.toml", format!("{head}cases = 'c.csv'"));
    lab.write("c.csv", format!("x\n{}", "1\n".repeat(300_000)));
    let listed = format!("[{}{{\"x\":1}}]", "{\"x\":1},".repeat(300_000));
    let contract = with(evidence(json!({"cases": "LISTED"})), json!({"hypothesis": "h"}));
    lab.write("c.json", contract.to_string().replace("\"LISTED\"", &listed));
    for name in ["inline.toml", "lent.toml", "tables.toml", "file.toml", "c.json"] {
        capped(&lab, &["check", name, "--jobs", "2"]).code(0).says("is valid");
    }
    lab.write("flawed.toml", format!("{inline}keep = ['/x']"));
    capped(&lab, &["check", "flawed.toml"]).code(2).says("flawed.toml:6: `/x` is not a glob");
    lab.write("flawed.toml", format!("{inline}keep = [unquoted]"));
    capped(&lab, &["check", "flawed.toml"]).code(2).says("flawed.toml:6: string values must be quoted");
    lab.write("c.csv", format!("x,{}\n{}", long(), "1,2\n".repeat(300_000)));
    capped(&lab, &["check", "file.toml"]).code(2).says("shorten the names");
}

#[test]
fn many_unknown_placeholders_are_checked_against_many_parameters() {
    let words = ["echo".to_owned()].into_iter().chain((0..12_000).map(|n| format!("{{u{n}}}")));
    let cases: Value = (0..50_000).map(|n| json!({format!("name{n}"): 1})).collect();
    check(evidence(json!({"command": Vec::from_iter(words), "cases": cases}))).code(2).says("no `{name0}`");
}
