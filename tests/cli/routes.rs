//! What a route makes of its server's errors and counts, what it costs, and where its key goes.

use std::process::Command;

use serde_json::{Value, json};

use crate::common::mock::{Mock, Request, Response, call, commit, give_up, http, note, text, tool_call};
use crate::common::steps::{has, under};
use crate::common::{Lab, Output, with};

fn route(mock: &Mock, more: Value) -> Value {
    with(with(mock.route(), json!({"retry_wait": "1ms"})), more)
}

fn lab_for(mock: &Mock, more: Value) -> Lab {
    Lab::with_contract(json!({"model": route(mock, more)}))
}

fn error(status: u16, error: Value) -> Response {
    http(status, "", &json!({"error": error}).to_string())
}

fn saying(status: u16, message: &str) -> Response {
    error(status, json!({"message": message}))
}

fn answer(choice: Value, usage: Value) -> Response {
    http(200, "", &json!({"choices": [choice], "usage": usage}).to_string())
}

fn kinds_of_rows(lab: &Lab) -> [usize; 4] {
    ["retry", "briefing", "protocol", "lesson"].map(|kind| lab.rows(kind).len())
}

#[test]
fn each_error_gets_the_response_that_its_cause_calls_for() {
    let raw = |inner: Value| json!({"message": "Provider returned error", "code": 400, "metadata": {"raw": inner.to_string()}});
    let too_long = json!({"error": {"message": "prompt is too long: 9 tokens > 8 maximum"}});
    let gemini = json!([{"error": {"code": 400, "message": "The input token count (9) exceeds the maximum number of tokens allowed (8)"}}]);
    let generation =
        json!({"code": "tool_use_failed", "message": "Failed.", "failed_generation": "context length image"});
    let [retried, compacted, no_tools, learned] = [[1, 1, 0, 0], [0, 2, 0, 0], [0, 1, 1, 0], [0, 1, 0, 1]];
    let cases = [
        (error(400, generation), retried),
        (error(200, json!({"code": 502, "message": "Upstream is gone"})), retried),
        (saying(429, "Too many tokens a minute; streaming is not allowed now"), retried),
        (
            answer(
                json!({"message": {}, "finish_reason": "function_call_filter: MALFORMED_FUNCTION_CALL"}),
                Value::Null,
            ),
            retried,
        ),
        (error(400, raw(too_long.clone())), compacted),
        (error(200, raw(too_long)), compacted),
        (http(400, "", &gemini.to_string()), compacted),
        (saying(400, "Input is too long for requested model."), compacted),
        (
            error(400, json!({"code": "context_length_exceeded", "param": "max_tokens", "message": "No."})),
            compacted,
        ),
        (saying(404, "No endpoints found that support tool use."), no_tools),
        (saying(400, "registry/library/m does not support tools"), no_tools),
        (saying(400, "\"auto\" tool choice requires --enable-auto-tool-choice"), no_tools),
        (error(400, json!({"code": "unsupported_parameter", "param": "tools", "message": "No."})), no_tools),
        (
            error(400, json!({"code": "unsupported_parameter", "param": "max_tokens", "message": "No."})),
            learned,
        ),
        (
            error(400, json!({"code": "unsupported_value", "param": "stream", "message": "Verify first."})),
            learned,
        ),
        (saying(400, "`temperature` is deprecated for this model."), learned),
    ];
    for (response, expected) in cases {
        let mock = Mock::of(vec![response.clone()]);
        let lab = lab_for(&mock, json!({"temperature": 0.5}));
        lab.run().code(3);
        assert_eq!(kinds_of_rows(&lab), expected, "{}", response.0);
    }
}

#[test]
fn a_failure_that_no_retry_mends_is_named_at_once_and_costs_no_tools() {
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 900});
    let raw = json!({"message": "Provider returned error", "code": 400, "metadata": {"raw": "{\"message\": \"Region locked\"}"}});
    let cases = [
        (
            answer(
                json!({"message": {"content": "", "reasoning_content": "Hm"}, "finish_reason": "length"}),
                usage.clone(),
            ),
            "max_output_tokens",
        ),
        (
            answer(json!({"message": {"refusal": "I will not."}, "finish_reason": "stop"}), usage.clone()),
            "refused to answer: I will not.",
        ),
        (
            answer(
                json!({"message": {"tool_calls": [tool_call("list", "")]}, "finish_reason": "content_filter"}),
                usage,
            ),
            "content_filter",
        ),
        (error(200, json!({"code": 402, "message": "Buy credits"})), "HTTP 402: Buy credits"),
        (error(400, raw), "Region locked"),
        (saying(400, "The tool budget of this organisation needs an invoice"), "invoice"),
        (
            error(400, json!({"param": "messages[2].tool_call_id", "message": "tools: unknown id"})),
            "unknown id",
        ),
    ];
    for (number, (response, cause)) in cases.into_iter().enumerate() {
        let mock = Mock::of(vec![response]);
        let lab = lab_for(&mock, json!({}));
        lab.run().code(4).says("paused by provider").says(cause);
        assert_eq!(
            (mock.requests().len(), kinds_of_rows(&lab), lab.rows("action").len()),
            (1, [1, 1, 0, 0], 0)
        );
        assert_eq!(lab.status()["token_usage"]["total_tokens"], if number < 3 { 1000 } else { 0 });
    }
}

#[test]
fn a_route_without_tools_leaves_the_other_its_own_and_keeps_what_it_learned() {
    let first = Mock::with(|number, _| match number {
        0 => note(0),
        1 | 2 => saying(503, "down"),
        _ => give_up(),
    });
    let spare =
        Mock::with(|_, request: &Request| match (&request.body["tools"], &request.body["response_format"]) {
            (Value::Null, Value::Null) => text(r#"{"action": "list"}"#),
            (Value::Null, _) => saying(400, "response_format is unavailable"),
            _ => saying(400, "This model does not support tools"),
        });
    let pause = json!([{"at_action": 2, "pause": true}]);
    let lab = Lab::with_contract(
        json!({"model": route(&first, json!({})), "fallback": route(&spare, json!({})), "intervention": pause}),
    );
    lab.run().code(4).says("downgrade: [fallback] has neither native tools nor a schema");
    let schema = &spare.requests()[1].body["response_format"]["json_schema"]["schema"];
    assert!(schema["type"] == "object" && schema["anyOf"].is_null());
    has(&spare.requests()[2].body["messages"][2]["content"], &[r#"{\"action\":\"write\","#]);
    lab.resume().code(3);
    assert!(first.requests().iter().all(|request| request.body["tools"].is_array()));
    let routes = lab.status()["routes"].take();
    assert_eq!([&routes[0]["protocol"], &routes[1]["protocol"]], ["text", "tools"]);
    lab.verifies();
}

#[test]
fn a_server_with_no_responses_path_after_all_is_left_again() {
    let mock = Mock::with(|_, request| match request.body["reasoning_effort"].is_null() {
        _ if request.head.contains("/responses") => saying(404, "Not found"),
        false => error(
            400,
            json!({"param": "reasoning_effort", "message": "To use function tools, use /v1/responses"}),
        ),
        true => give_up(),
    });
    lab_for(&mock, json!({"reasoning_effort": "high"})).run().code(3).says("leaves out `reasoning_effort`");
    assert!(mock.requests().len() == 4 && mock.requests()[3].body["tools"].is_array());
}

#[test]
fn calls_in_the_text_and_nested_arguments_as_strings_run() {
    let evidence = under(10, json!([1])).to_string();
    let xml = format!(
        "<tool_call>\n<function=commit>\n<parameter=claim>\nroot\n</parameter>\n<parameter=dry_run>\nTrue\n</parameter>\n\
         <parameter=evidence>\n{evidence}\n</parameter>\n</function>\n</tool_call>"
    );
    let two = r#"<think>a</think><tool_call>{"name": "write", "arguments": {"path": "a", "content": "[1]"}}</tool_call>
        <tool_call>{"name": "read", "arguments": {"path": "a", "offset": null}}</tool_call>"#;
    let nested = with(under(10, json!([1])), json!({"cases": "{\"x\": [1]}", "files": null}));
    let mock = Mock::of(vec![
        text(two),
        text(&xml),
        call("commit", json!({"claim": "root", "evidence": nested.to_string()})),
    ]);
    let lab = lab_for(&mock, json!({}));
    lab.run().code(0).says("root supported");
    assert_eq!(lab.results()[1], "[1]");
    has(&lab.results()[2], &["dry run: the commit would be accepted"]);
    assert_eq!(kinds_of_rows(&lab), [0, 1, 0, 0]);
    lab.verifies();
}

/// A server that drops the oldest messages past `window`, as Ollama does. It fails a test if it loses the hypothesis.
fn forgetful(window: usize) -> Mock {
    Mock::with(move |number, request| {
        let mut messages = request.body["messages"].as_array().unwrap().clone();
        let tokens = |messages: &[Value]| {
            (json!(messages).to_string().len() + request.body["tools"].to_string().len()) / 4
        };
        while tokens(&messages) > window && messages.len() > 2 {
            messages.remove(1);
        }
        assert!(json!(messages).to_string().contains("x stays under 10."));
        let write = json!({"path": "f", "content": format!("turn {number} ").repeat(200)}).to_string();
        let call = if number < 40 {
            tool_call("write", &write)
        } else {
            tool_call("finish", r#"{"summary": "s", "give_up": true}"#)
        };
        answer(
            json!({"message": {"tool_calls": [call]}}),
            json!({"prompt_tokens": tokens(&messages), "completion_tokens": 9}),
        )
    })
}

#[test]
fn a_count_that_falls_when_the_protocol_changes_is_not_a_smaller_window() {
    let mock = Mock::with(|number, request| {
        let has_tools = request.body["tools"].is_array();
        let finish = json!({"action": "finish", "summary": "s", "give_up": true}).to_string();
        let content = if has_tools { "Words. ".repeat(400) } else { finish };
        let tokens = if has_tools { 6000 + 700 * number } else { 5000 };
        answer(
            json!({"message": {"content": content}}),
            json!({"prompt_tokens": tokens, "completion_tokens": 9}),
        )
    });
    let lab = lab_for(&mock, json!({}));
    lab.run().code(3).says("gave up");
    assert!(lab.rows("protocol").len() == 1 && lab.rows("lesson").is_empty() && lab.rows("retry").is_empty());
}

#[test]
fn a_server_that_drops_messages_in_silence_is_noticed_with_the_remedy() {
    lab_for(&forgetful(4096), json!({}))
        .run()
        .code(4)
        .says("paused by provider")
        .says("OLLAMA_CONTEXT_LENGTH");
    let mock = forgetful(8192);
    let lab = lab_for(&mock, json!({}));
    lab.run().code(3).says("downgrade: [model] compacts early").says("OLLAMA_CONTEXT_LENGTH");
    assert!(
        lab.rows("lesson").len() == 1
            && mock.requests()[25..].iter().all(|request| request.raw.len() / 4 < 8192)
    );
    lab.verifies();
    let lab = lab_for(&forgetful(1 << 20), json!({}));
    assert!(!lab.run().code(3).stdout.contains("warning"));
}

#[test]
fn reasoning_is_charged_once_wherever_it_is_counted() {
    let details = json!({"reasoning_tokens": 500});
    let cases = [
        (json!({"completion_tokens": 510, "completion_tokens_details": details, "total_tokens": 610}), 510),
        (json!({"completion_tokens": 10, "total_tokens": 610}), 510),
        (json!({"completion_tokens": 10, "completion_tokens_details": details}), 510),
        (json!({"completion_tokens": 600, "completion_tokens_details": details, "total_tokens": 1200}), 1100),
        (json!({"completion_tokens": 600, "reasoning_tokens": 500}), 1100),
    ];
    for (usage, charged) in cases {
        let reply = answer(
            json!({"message": {"tool_calls": [tool_call("list", "")]}}),
            with(usage, json!({"prompt_tokens": 100})),
        );
        let mock = Mock::of(vec![reply]);
        let lab = Lab::with_contract(json!({"model": mock.route(), "budget": {"tokens": 600}}));
        lab.run().code(3).says("600 tokens is spent");
        assert_eq!(lab.status()["token_usage"]["completion_tokens"], charged);
    }
}

#[test]
fn the_cost_sums_every_route_and_bounds_the_campaign() {
    // A call has 60 fresh and 40 cached tokens of prompt, and 10 of completion.
    let priced = |mock: &Mock, input: u32| {
        with(mock.route(), json!({"price": {"input": input, "cached": 1000, "output": 10_000}}))
    };
    let model = Mock::with(
        |number, _| if number == 0 { commit("root", under(10, json!([1]))) } else { note(number) },
    );
    let reviewer = Mock::with(|_, _| text(r#"{"answer": "no", "citations": ["contract"], "reason": "No."}"#));
    let contract =
        json!({"model": priced(&model, 1000), "reviewer": priced(&reviewer, 0), "budget": {"cost": 1.1}});
    let lab = Lab::with_contract(with(
        contract.clone(),
        json!({"intervention": [{"at_action": 1, "pause": true}]}),
    ));
    lab.run().code(4).says("cost 1.04 of 1.1");
    lab.inquest(&["extend", "run", "--cost", "0.5"]).code(0).says("1.6");
    lab.resume().code(3).says("the cost budget of 1.6 is spent");
    assert_eq!(
        (lab.status()["cost"].take(), model.requests().len(), reviewer.requests().len()),
        (json!(1.64), 4, 6)
    );
    lab.verifies();
    let fork = ["fork", "run", "-o", "dearer", "--no-run", "--model", "dear"];
    lab.inquest(&fork).code(2).says("[model] has no `price`");
    let priced = [&fork[..], &["--price", "5,25", "--max-cost", "9"]].concat();
    lab.inquest(&priced).code(0);
    // The same fork is there already, and another one may not take its place.
    lab.inquest(&priced).code(0);
    lab.inquest(&[&priced[..], &["--max-cost", "8"]].concat()).code(2).says("is not empty");
    assert_eq!(lab.inquest(&["status", "dearer", "--json"]).json()["configured_cost"], 9.0);

    Lab::with_contract(with(contract, json!({"reviewer": reviewer.route()})))
        .run()
        .code(2)
        .says("[reviewer] has no `price`");
    let lab = Lab::with_contract(
        json!({"model": model.route(), "intervention": [{"at_action": 1, "pause": true}]}),
    );
    lab.run().code(4);
    assert_eq!(lab.status()["cost"], Value::Null);
    lab.inquest(&["extend", "run", "--cost", "1"]).code(2).says("no cost budget");
}

#[test]
fn extra_and_query_reach_the_server_and_no_key_in_them_the_record() {
    let key = "0123/very+secret";
    let launch = |lab: &Lab| Output::of(lab.command(&["run", "c.json", "-o", "run"]).env("KEY", key));
    let mock = Mock::with(move |_, request| {
        saying(
            401,
            &format!(
                "bad {} {}",
                request.head.lines().next().unwrap().replace("%2f", "%2F").replace("%2b", "%2B"),
                request.body["auth"]
            ),
        )
    });
    let placed = json!({
        "api_key_env": "KEY",
        "query": {"api-version": "2024 10", "key": "{key}", "n": 1},
        "extra": {"auth": {"token": "{key}"}, "max_tokens": 7, "stream_options": {"more": true}, "prompt_cache_key": "mine"},
    });
    let lab = lab_for(&mock, placed);
    launch(&lab).code(4).says("key=[key]");
    let Request { head, body, .. } = mock.requests().remove(0);
    has(&head, &["/chat/completions?api-version=2024+10&key=0123%2fvery%2bsecret&n=1 "]);
    assert!(!head.contains("authorization") && body["auth"]["token"] == key && body["max_tokens"] == 7);
    assert_eq!(body["stream_options"], json!({"include_usage": true, "more": true}));
    Output::of(Command::new("grep").args(["-ri", "very.*secret"]).arg(lab.path("run"))).code(1);

    let spelled = [
        json!({"query": {"code": key}}),
        json!({"query": {"api-key": "another-secret"}}),
        json!({"extra": {"upstream": [{"name": format!("is {key}")}]}}),
        json!({"extra": {"byok": "sk-another-secret-key"}}),
    ];
    for more in spelled {
        let lab = lab_for(&mock, with(more, json!({"api_key_env": "KEY"})));
        let output = launch(&lab).code(2).says("seems to hold a key").says("{key}");
        assert!(!output.stderr.contains("secret") && !lab.path("run").exists());
    }
    lab_for(&mock, json!({"extra": {"messages": []}})).run().code(2).says("Inquest sets `messages`");
}

#[test]
fn the_workbench_finds_a_server_that_fails_at_the_second_turn() {
    let server = |takes_it_back: bool| {
        Mock::with(move |_, request| {
            match &request.body["messages"][2] {
            Value::Null => http(200, "", &json!({"choices": [{"message": {"reasoning_content": "Hm.", "tool_calls": [tool_call("list", "{}")]}}]}).to_string()),
            turn if takes_it_back && turn["reasoning_content"] == "Hm." => text("Done."),
            _ => saying(400, "Something is amiss in the history"),
        }
        })
    };
    let check = |mock: &Mock| lab_for(mock, json!({})).inquest(&["workbench", "model", "c.json", "--live"]);
    check(&server(true)).code(0).says("it took its call back, with its reasoning");
    check(&server(false)).code(1).says("Something is amiss");
}
