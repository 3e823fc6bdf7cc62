//! Input past a limit is refused at once, and input at it works, with capped memory and processor time.

use serde_json::{Value, json};

use crate::common::lines::Lines;
use crate::common::mock::{Mock, call, http, message, tool_call};
use crate::common::steps::has;
use crate::common::{INQUEST, Lab, Output, echo, with};

/// Runs the program with 512 MiB of data and 60 s of processor time.
fn capped(lab: &Lab, words: &[&str]) -> Output {
    Output::of(lab.program("prlimit").args(["--data=536870912", "--cpu=60", INQUEST]).args(words))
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
    let ranges: Value = (0..count).map(|n| (format!("r{n}"), json!({"min": 0, "max": 1}))).collect();
    let all: String = (0..count).map(|n| format!("{{r{n}}} ")).collect();
    evidence(json!({"ranges": ranges, "env": {"ALL": all}}))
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
        (ranges(32), ranges(33), "32 ranges"),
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
            evidence(json!({"ranges": {"n": {"min": 0, "max": 9e15, "integer": true}}, "env": {"N": "{n}"}})),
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

fn long(bytes: usize) -> String {
    "x".repeat(bytes)
}

/// Evidence with `more`, in which `{a}` stands for `value`.
fn filling(value: Value, more: Value) -> Value {
    evidence(with(json!({"cases": {"x": [1], "a": [value]}}), more))
}

#[test]
fn words_and_variables_that_linux_would_not_take_are_refused() {
    let word = |bytes| filling(json!(long(bytes)), json!({"command": ["echo", "{a}"]}));
    let variable = |bytes| filling(json!(long(bytes)), json!({"env": {"A": "{a}"}}));
    let shared = |bytes| json!({"execution": {"env": {"A": long(bytes)}}});
    let words = |count| filling(json!(long(100_000)), json!({"command": vec!["echo{a}"; count]}));
    let list = |count| filling(json!(vec![""; count]), json!({"command": ["echo", "{a}"]}));
    let agent = |word: String| json!({"agent": {"command": ["true", word]}});
    let repeated = "{a}".repeat(30_000);
    let grown = |more| filling(json!(long(100_000)), more);
    let in_guard = json!({"command": ["echo", "{a}"], "control": {"x": 20, "a": long(200_000)}});
    for at in [word(131_071), variable(131_069), shared(131_069), list(200_000), agent(long(131_071))] {
        check(at).code(0);
    }
    for (past, cause) in [
        (word(131_072), "a word of `command` can reach 131072 bytes"),
        (variable(131_070), "the variable `A` can reach 131072 bytes"),
        (shared(131_070), "the variable `A` can reach 131072 bytes"),
        (words(21), "can pass 2 MiB"),
        (list(300_000), "can pass 2 MiB"),
        (agent(long(131_072)), "a word of `command`"),
        (agent("{prompt}".repeat(10_000)), "a word of `command`"),
        (grown(json!({"command": ["echo", repeated]})), "can reach 3000000000 bytes"),
        (grown(json!({"judge": ["echo", repeated]})), "a word of `judge`"),
        (grown(json!({"env": {"A": repeated}})), "the variable `A`"),
        (grown(json!({"stdin": repeated})), "the name in `stdin`"),
        (filling(json!(1), in_guard), "a word of `command`"),
    ] {
        check(past).code(2).says(cause).says("hint: ");
    }
    let longest = filling(json!(long(131_071)), json!({"command": ["sh", "-c", "echo x: {x}", "{a}"]}));
    capped(&Lab::with_contract(longest), &["run", "c.json", "-o", "run"]).code(0).says("root supported");
}

#[test]
fn templates_that_would_grow_too_large_are_refused_before_they_are_filled() {
    let contract = filling(json!(long(65_536)), json!({"templates": ["t"]}));
    let lab = Lab::with_contract(with(contract, json!({"inputs": ["t"]})));
    lab.write("t", "{a}".repeat(4096));
    capped(&lab, &["check", "c.json"]).code(0);
    lab.write("t", "{a}".repeat(4097));
    for words in [&["check", "c.json"][..], &["try", "c.json"], &["run", "c.json", "-o", "run"]] {
        capped(&lab, words).code(2).says("can pass 256 MiB").says("hint: use fewer placeholders");
    }
}

#[test]
fn a_typed_case_is_bounded_and_keeps_its_digits() {
    let contract = filling(json!(1), json!({"templates": ["t"]}));
    let lab = Lab::with_contract(with(contract, json!({"inputs": ["t"]})));
    lab.write("t", "{a}".repeat(4097));
    let typed = format!("a={}", long(65_536));
    capped(&lab, &["try", "c.json", "--case", &typed]).code(2).says("can pass 256 MiB");

    let command = ["sh", "-c", "echo x: 1; echo \"second is $2.\" >&2", "sh", "{a}"];
    let lab = Lab::with_contract(filling(json!(1), json!({"command": command})));
    capped(&lab, &["try", "c.json", "--case", "a=[1, 123456789012345678901234567]"])
        .code(0)
        .says("second is 123456789012345678901234567.");
}

#[test]
fn a_driver_is_told_which_limit_it_is_past() {
    let grown = filling(json!(long(100_000)), json!({"command": ["echo", "{a}".repeat(30_000)]}));
    let model = Mock::of(vec![
        call("commit", with(grown, json!({"claim": "root"}))),
        call("note", json!({"text": long(70_000)})),
    ]);
    let route = with(model.route(), json!({"context_tokens": 1_000_000}));
    let lab = Lab::with_contract(json!({"model": route, "budget": {"actions": 2}}));
    capped(&lab, &["run", "c.json", "-o", "run"]).code(3);
    has(&lab.results()[0], &["a word of `command` can reach"]);
    has(&lab.results()[1], &["a note holds at most 2000 bytes"]);
    lab.verifies();
}

#[test]
fn patterns_are_bounded_one_by_one_and_together() {
    let patterns = |count, source: &str| {
        let table: Value = (0..count).map(|n| (format!("p{n}"), format!("p{n}{source}"))).collect();
        check(evidence(json!({"patterns": table})))
    };
    patterns(128, r" \w+\s+=\s+(\S+)").code(0);
    patterns(129, r" (\S+)").code(2).says("more than 128 patterns");
    patterns(128, r"\w{150} (\S+)").code(2).says("would pass 160 MiB").says("hint: shorten");
    patterns(1, r"(\w{1000})").code(2).says("larger than 10 MiB").says("hint: shorten");
    patterns(1, &long(4096)).code(2).says("longer than 4096 bytes").says("hint: shorten");
}

#[test]
fn lists_that_cost_every_trial_are_bounded() {
    let keep = |count| json!({"keep": vec!["*.png"; count]});
    let measure = |count| json!({"measure": vec!["@seconds"; count]});
    let by =
        |count| json!({"rule": {"kind": "rate", "at_least": 0.5, "max_trials": 100, "by": vec!["x"; count]}});
    for (at, past, cause) in [
        (keep(1000), keep(1001), "1000 globs"),
        (measure(64), measure(65), "`measure` has more than 64"),
        (by(64), by(65), "`by` has more than 64"),
    ] {
        check(evidence(at)).code(0);
        check(evidence(past)).code(2).says(cause).says("hint: ");
    }
    check(evidence(json!({"templates": vec!["t"; 10_001]}))).code(2).says("10000 templates");
}

#[test]
fn too_many_trials_to_reuse_are_refused_before_any_is_read() {
    let lab = Lab::with_contract(json!({"evidence": echo((-1000..0).collect()), "execution": {"jobs": 2}}));
    lab.run().code(0);
    for copy in 0..2001 {
        std::fs::create_dir_all(lab.path(&format!("many/{copy}"))).unwrap();
        for file in ["mvp_manifest.json", "transcript.jsonl", "checkpoint.jsonl"] {
            std::fs::hard_link(lab.path(&format!("run/{file}")), lab.path(&format!("many/{copy}/{file}")))
                .unwrap();
        }
    }
    capped(&lab, &["check", "c.json", "--reuse", "many"])
        .code(2)
        .says("over 2000000 trials")
        .says("name fewer");

    // Campaigns with other inputs offer nothing, so they do not count.
    lab.write("input", "");
    lab.write(
        "other.json",
        json!({"hypothesis": "It holds.", "inputs": ["input"], "evidence": echo(json!([1]))}).to_string(),
    );
    capped(&lab, &["check", "other.json", "--reuse", "many"]).code(0);
}

#[test]
fn a_refusal_names_the_limit_that_was_passed() {
    let thousand: Vec<u32> = (0..1000).collect();
    check(json!({
        "improve": {"minimize": "x", "ranges": {"r": {"min": 0, "max": 1}}, "start": {"r": 0.5}},
        "evidence": {"command": ["echo", "{r}{a}{b}{c}"], "cases": {"a": thousand, "b": thousand, "c": [1, 2]}},
    }))
    .code(2)
    .says("takes from 1 to 1000 cases");

    let lab = Lab::new();
    let nested = |levels| format!("{}1{}", "{\"a\":".repeat(levels), "}".repeat(levels));
    lab.write("c.json", nested(127));
    capped(&lab, &["check", "c.json"]).code(2).says("unknown key `a`");
    lab.write("c.json", nested(128));
    capped(&lab, &["check", "c.json"]).code(2).says("128 or more levels").says("hint: nest them less");
    has(Lines::start(&lab, &["serve"]).send(nested(128)).receive(), &["128 or more levels"]);
}

#[test]
fn a_stream_without_an_end_is_given_up_with_a_remedy() {
    let comments = format!(": {}\n\n", long(1020)).repeat(257 << 10);
    let model = Mock::of(vec![http(200, "", &comments)]);
    let lab = Lab::with_contract(json!({"model": with(model.route(), json!({"retries": 0}))}));
    capped(&lab, &["run", "c.json", "-o", "run"])
        .code(4)
        .says("longer than 256 MiB")
        .says("`max_output_tokens`");
}

#[test]
fn only_a_metric_that_a_check_reads_makes_a_program_noisy() {
    let said = |script: &str| {
        let more = json!({"command": ["sh", "-c", script, "{x}"], "measure": ["@seconds"]});
        Lab::with_contract(evidence(more)).run().code(0).stdout
    };
    assert!(!said("echo x: 1").contains("noisy"));
    has(said("echo x: 0.$(date +%N)"), &["the program is noisy"]);
}

#[test]
fn an_agents_script_needs_its_whole_path() {
    let agent = |words: &[&str]| check(json!({"agent": {"command": words}}));
    agent(&["python3", "agent.py"]).code(2).says("private folder").says("whole path");
    agent(&["/bin/sh", "bin/agent.sh"]).code(2).says("private folder");
    agent(&["sh", "/opt/agent.sh"]).code(0);
    agent(&["true", "agent.py"]).code(0);
}
