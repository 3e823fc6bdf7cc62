//! Input past a limit is refused at once, and input at it works, with capped memory and processor time.

use std::process::Command;

use serde_json::{Value, json};

use crate::common::mock::{Mock, call, http, message, tool_call};
use crate::common::{INQUEST, Lab, Output, echo, with};

/// Runs the program with 512 MiB of data and 60 s of processor time.
fn capped(lab: &Lab, words: &[&str]) -> Output {
    Output::of(
        Command::new("prlimit")
            .args(["--data=536870912", "--cpu=60", INQUEST])
            .args(words)
            .current_dir(lab.path("")),
    )
}

fn check(more: Value) -> Output {
    capped(&Lab::with_contract(with(json!({"evidence": echo(json!([1]))}), more)), &["check", "c.json"])
}

fn evidence(more: Value) -> Value {
    json!({"evidence": with(echo(json!([1])), more)})
}

fn claims(count: usize) -> Value {
    let claim = |n| json!({"id": format!("c{n}"), "statement": format!("Claim {n}."), "parent": "root", "relation": "refines"});
    json!({"claim": (0..count).map(claim).collect::<Value>()})
}

fn ranges(count: usize) -> Value {
    evidence(
        json!({"ranges": (0..count).map(|n| (format!("r{n}"), json!({"min": 0, "max": 1}))).collect::<Value>()}),
    )
}

#[test]
fn a_contract_is_taken_at_each_limit_and_refused_past_it() {
    let thousand: Vec<u32> = (0..1000).collect();
    let route =
        |more| json!({"model": with(json!({"name": "m", "base_url": "http://127.0.0.1:1/v1"}), more)});
    let checks =
        |count| evidence(json!({"expect": vec![json!({"metric": "x", "op": "<", "value": 1}); count]}));
    let id = |length| json!({"claim": [{"id": "c".repeat(length), "statement": "It holds.", "parent": "root", "relation": "refines"}]});
    let pairs = [
        (
            json!({"hypothesis": "h".repeat(65_536)}),
            json!({"hypothesis": "h".repeat(65_537)}),
            "longer than 65536",
        ),
        (
            json!({"instruction": "h".repeat(65_536)}),
            json!({"instruction": "h".repeat(5 << 20)}),
            "larger than 4 MiB",
        ),
        (json!({"budget": {"wall": "10y"}}), json!({"budget": {"wall": "11y"}}), "10 years"),
        (json!({"budget": {"memory": "1PiB"}}), json!({"budget": {"memory": "2PiB"}}), "1 PiB"),
        (json!({"alpha": 1e-9}), json!({"alpha": 1e-10}), "`alpha`"),
        (json!({"execution": {"jobs": 10_000}}), json!({"execution": {"jobs": 10_001}}), "`jobs`"),
        (json!({"execution": {"heartbeat": "50ms"}}), json!({"execution": {"heartbeat": "49ms"}}), "50 ms"),
        (claims(9999), claims(10_000), "10000 claims"),
        (id(64), id(65), "not a claim id"),
        (ranges(12), ranges(13), "12 ranges"),
        (checks(64), checks(65), "64 checks"),
        (
            evidence(json!({"cases": {"x": thousand, "y": thousand}})),
            evidence(json!({"cases": {"x": thousand, "y": thousand, "z": thousand}})),
            "1000000",
        ),
        (
            evidence(json!({"command": ["echo", "x".repeat(102_000)]})),
            evidence(json!({"command": ["echo", "x".repeat(102_400)]})),
            "longer than 102400",
        ),
        (
            evidence(json!({"output": "a/".repeat(64)})),
            evidence(json!({"output": "a/".repeat(65)})),
            "too long",
        ),
        (
            evidence(json!({"ranges": {"n": {"min": 0, "max": 9e15, "integer": true}}})),
            evidence(json!({"ranges": {"n": {"min": 0, "max": 1e16, "integer": true}}})),
            "9e15",
        ),
        (route(json!({"retries": 1000})), route(json!({"retries": 1001})), "`retries`"),
        (route(json!({"context_tokens": 4000})), route(json!({"context_tokens": 3999})), "`context_tokens`"),
        (
            route(json!({"max_output_tokens": 64_000})),
            route(json!({"max_output_tokens": 64_001})),
            "`max_output_tokens`",
        ),
    ];
    for (at, past, cause) in pairs {
        check(at).code(0);
        check(past).code(2).says(cause).says("hint: ");
    }
}

#[test]
fn files_that_are_endless_deep_or_many_are_refused() {
    let lab = Lab::with_contract(json!({"inputs": ["many"], "evidence": echo(json!([1]))}));
    capped(&lab, &["check", "/dev/zero"]).code(2).says("larger than 4 MiB");
    for (name, text) in [
        ("deep.json", "{\"a\":".repeat(100_000)),
        ("deep.toml", format!("a = {}", "[".repeat(100_000))),
        ("keys.toml", format!("{}a = 1", "a.".repeat(100_000))),
    ] {
        lab.write(name, text);
        capped(&lab, &["check", name]).code(2);
    }
    lab.write("many/huge", "");
    std::fs::File::create(lab.path("many/huge")).unwrap().set_len(2 << 30).unwrap();
    capped(&lab, &["check", "c.json"]).code(2).says("1 GiB");
    lab.write("many/huge", "");
    (0..10_000).for_each(|n| lab.write(&format!("many/{n}"), ""));
    capped(&lab, &["check", "c.json"]).code(2).says("10000 files");
    capped(&lab, &["doctor", "--capability-directory", "many"]).code(2).says("1000 entries");
    lab.write(
        "suite.json",
        json!({"case": [{"id": "a", "hypothesis": "h", "truth": "supported", "evidence": echo(json!([1]))}]})
            .to_string(),
    );
    capped(&lab, &["eval", "suite.json", "--seeds", "100001"]).code(2).says("100000 campaigns");
}

#[test]
fn a_model_that_floods_is_cut_off_and_the_record_stays_whole() {
    let model = Mock::of(vec![
        http(200, "", &" ".repeat(5 << 20)),
        message(json!({"tool_calls": vec![tool_call("list", "{}"); 70]})),
        call(
            "write",
            json!({"path": "deep", "content": serde_json::from_str::<Value>(&("[".repeat(40) + &"]".repeat(40))).unwrap()}),
        ),
    ]);
    let lab = Lab::with_contract(json!({"model": with(model.route(), json!({"retry_wait": "1ms"}))}));
    capped(&lab, &["run", "c.json", "-o", "run"]).code(4).says("stalled");
    assert_eq!((lab.rows("retry").len(), lab.status()["action_counts"]["list"].take()), (1, json!(64)));
    (0..100).for_each(|_| _ = lab.inquest(&["steer", "run", "Go on."]).code(0));
    capped(&lab, &["steer", "run", "Go on."]).code(2).says("100 pieces");
    capped(&lab, &["resume", "run"]).code(3).says("too large or not a JSON object");
    capped(&lab, &["verify", "run"]).code(0);
}

#[test]
fn a_row_without_an_end_is_refused() {
    let lab = Lab::with_contract(
        json!({"evidence": echo(json!([1])), "intervention": [{"at_action": 0, "pause": true}]}),
    );
    lab.run().code(4);
    std::fs::File::options()
        .append(true)
        .open(lab.path("run/transcript.jsonl"))
        .unwrap()
        .set_len(4 << 30)
        .unwrap();
    capped(&lab, &["resume", "run"]).code(2).says("has no end");
    capped(&lab, &["status", "run"]).code(0).says("has no end");
}
