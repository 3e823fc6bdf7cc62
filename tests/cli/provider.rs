//! Model servers that fail, and campaigns that outgrow the window.

use std::io::Write;
use std::net::TcpListener;
use std::sync::mpsc;

use serde_json::{Value, json};

use crate::common::mock::{self, Mock, Response, call, give_up, http, tool_call};
use crate::common::{Lab, Output, until, with};

fn route(mock: &Mock, more: Value) -> Value {
    with(with(mock.route(), json!({"retry_wait": "1ms"})), more)
}

fn lab_for(mock: &Mock, more: Value) -> Lab {
    Lab::with_contract(json!({"model": route(mock, more)}))
}

fn error(status: u16, message: &str) -> Response {
    http(status, "", &json!({"error": {"message": message}}).to_string())
}

fn waits(lab: &Lab) -> Vec<u64> {
    lab.rows("retry").iter().map(|row| row["wait_ms"].as_u64().unwrap()).collect()
}

fn overflow() -> Response {
    http(400, "", r#"{"error": {"code": 400, "type": "exceed_context_size_error", "message": "too long"}}"#)
}

#[test]
fn passing_faults_are_retried_with_the_same_request_and_a_growing_wait() {
    let mut faults = [408, 409, 429, 500, 503, 529].map(|status| error(status, "busy")).to_vec();
    faults.extend([Response(String::new()), http(200, "", ""), http(200, "", "{\"choices\": [{")]);
    let mock = Mock::of(faults);
    let lab = lab_for(&mock, json!({"retries": 9}));
    lab.run().code(3);
    let (requests, waits) = (mock.requests(), waits(&lab));
    assert!(requests.len() == 10 && requests.iter().all(|request| request.raw == requests[0].raw));
    assert!(waits.len() == 9 && waits[8] > waits[0], "{waits:?}");
    assert_eq!(lab.status()["iterations"], 1);
    lab.verifies();
}

#[test]
fn the_wait_that_a_server_asks_for_is_kept_and_can_be_broken_off() {
    let date = (jiff::Timestamp::now() + jiff::SignedDuration::from_secs(55)).strftime("%a, %d %b %Y %T GMT");
    let cases = [
        (format!("Retry-After: {date}"), 10_000..=70_000, "pause", 4),
        ("Retry-After: 50".to_owned(), 50_000..=65_000, "cancel", 130),
        ("retry-after-ms: 40000\r\nRetry-After: 1".to_owned(), 40_000..=50_000, "pause", 4),
    ];
    for (header, range, verb, code) in cases {
        let mock = Mock::of(vec![http(429, &format!("{header}\r\n"), "{}")]);
        let lab = lab_for(&mock, json!({}));
        let mut runner = lab.start();
        until("a retry", || !waits(&lab).is_empty());
        assert!(range.contains(&waits(&lab)[0]), "{header}: {:?}", waits(&lab));
        lab.inquest(&[verb, "run"]).code(0);
        assert_eq!((runner.code(), mock.requests().len()), (code, 1));
    }
}

#[test]
fn a_silent_server_gives_heartbeats_and_does_not_hold_up_a_cancel() {
    let (_hold, wait) = mpsc::channel::<()>();
    let mock = Mock::with(move |_, _| wait.recv().map_or_else(|_| give_up(), |()| give_up()));
    let lab = Lab::with_contract(json!({"model": mock.route(), "execution": {"heartbeat": "50ms"}}));
    let mut runner = lab.start();
    until("a heartbeat", || !lab.rows("heartbeat").is_empty());
    lab.inquest(&["cancel", "run"]).code(0);
    assert_eq!(runner.code(), 130);
    lab.verifies();
}

#[test]
fn lasting_trouble_pauses_with_the_message_and_only_an_outage_lifts_itself() {
    let cases = [
        (vec![error(503, "SAID"); 3], "outage"),
        (vec![error(401, "SAID")], "provider"),
        (vec![error(429, "SAID insufficient_quota")], "provider"),
    ];
    for (replies, by) in cases {
        let mock = Mock::of(replies);
        let lab = lab_for(&mock, json!({"retries": 2}));
        lab.run().code(4).says("SAID");
        let status = lab.status();
        assert!(status["paused_by"] == by && status["reason"].as_str().unwrap().contains("SAID"), "{status}");
        if by != "outage" {
            lab.run().code(4);
            assert_eq!(mock.requests().len(), 1);
        }
        if by == "outage" { lab.run() } else { lab.resume() }.code(3);
        lab.verifies();
    }
    let mock = Mock::of(vec![http(429, "Retry-After: 259200\r\n", "SAID")]);
    lab_for(&mock, json!({})).run().code(4).says("SAID");
}

#[test]
fn the_fallback_takes_over() {
    for (status, tries) in [(503, 2), (401, 1)] {
        let (first, second) = (Mock::with(move |_, _| error(status, "down")), Mock::of(Vec::new()));
        let fallback = route(&second, json!({"name": "spare"}));
        let lab = Lab::with_contract(json!({"model": route(&first, json!({})), "fallback": fallback}));
        lab.run().code(3);
        assert_eq!((first.requests().len(), &second.requests()[0].body["model"]), (tries, &json!("spare")));
        assert_eq!(lab.rows("assistant")[0]["exchange"]["model"], "spare");
    }
}

#[test]
fn an_overflow_is_compacted_and_retried_a_bounded_number_of_times() {
    let long =
        |number: usize| call("write", json!({"path": number.to_string(), "content": "word ".repeat(600)}));
    let mock = Mock::of((0..8).map(long).chain([overflow()]).collect());
    lab_for(&mock, json!({})).run().code(3);
    let requests = mock.requests();
    assert!(requests[9].raw.len() < requests[8].raw.len() && requests[9].raw.contains("x stays under 10."));

    let mock = Mock::with(|_, _| overflow());
    lab_for(&mock, json!({})).run().code(4).says("too long");
    assert!(mock.requests().len() < 12);
}

#[test]
fn a_model_that_gets_nowhere_is_told_once_and_then_paused() {
    let scripts: [fn(usize) -> Response; 2] = [
        |number| call("finish", json!({"summary": format!("Done, in wording {number}.")})),
        |_| call("list", json!({})),
    ];
    for script in scripts {
        let mock = Mock::with(move |number, _| if number < 20 { script(number) } else { give_up() });
        let lab = lab_for(&mock, json!({}));
        lab.run().code(4);
        assert_eq!((&lab.status()["paused_by"], lab.rows("notice").len()), (&json!("stall"), 1));
        assert!((16..=17).contains(&mock.requests().len()));
        lab.run().code(4);
        lab.resume().code(3);
    }
}

#[test]
fn anthropic_gets_its_own_wire_format_and_cache_reads_count_as_prompt() {
    let reply = |content: Value| {
        let usage = json!({"input_tokens": 5, "cache_read_input_tokens": 70, "cache_creation_input_tokens": 25, "output_tokens": 10});
        http(200, "", &json!({"content": content, "stop_reason": "tool_use", "usage": usage}).to_string())
    };
    let tool = |id: &str, name: &str, input: Value| json!({"type": "tool_use", "id": id, "name": name, "input": input});
    let mock = Mock::of(vec![
        reply(
            json!([{"type": "text", "text": "Hm."}, tool("a", "list", json!({})), tool("b", "read", json!({"path": "none"}))]),
        ),
        reply(json!([tool("c", "finish", json!({"summary": "s", "give_up": true}))])),
    ]);
    let lab = lab_for(&mock, json!({"provider": "anthropic", "api_key_env": "KEY"}));
    Output::of(lab.command(&["run", "c.json", "-o", "run"]).env("KEY", "not-a-real-key")).code(3);
    let mock::Request { head, raw, body } = mock.requests().remove(1);
    for line in ["post /v1/messages ", "x-api-key: not-a-real-key", "anthropic-version: 2023-06-01"] {
        assert!(head.contains(line), "{head}");
    }
    assert!(
        body["max_tokens"].is_u64()
            && !body["system"].is_null()
            && body["tools"][0]["input_schema"].is_object()
    );
    assert!((1..=4).contains(&raw.matches("\"cache_control\"").count()));
    let messages = body["messages"].as_array().unwrap();
    assert_eq!(messages.iter().map(|one| &one["role"]).collect::<Vec<_>>(), ["user", "assistant", "user"]);
    for position in 0..2 {
        assert_eq!(
            messages[1]["content"][position + 1]["id"],
            messages[2]["content"][position]["tool_use_id"]
        );
    }
    assert_eq!(messages[2]["content"][1]["is_error"], true);
    let usage = &lab.status()["token_usage"];
    assert_eq!(
        ["prompt_tokens", "cached_tokens", "completion_tokens"].map(|key| &usage[key]),
        [200, 140, 20]
    );
}

#[test]
fn a_proxy_carries_requests_for_any_host_but_loopback() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (proxy, (sender, tunnels)) = (format!("http://{}", listener.local_addr().unwrap()), mpsc::channel());
    // The proxy is the far end of its own tunnels, and so connects to nothing.
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            sender.send(mock::read(&stream).unwrap().head).unwrap();
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            mock::read(&stream).unwrap();
            stream.write_all(give_up().0.as_bytes()).unwrap();
        }
    });
    let mock = Mock::of(Vec::new());
    for url in ["http://model.invalid/v1", &mock.url] {
        let lab = lab_for(&mock, json!({"base_url": url, "retries": 0}));
        Output::of(lab.command(&["run", "c.json", "-o", "run"]).env("http_proxy", &proxy)).code(3);
    }
    let heads: Vec<String> = tunnels.try_iter().collect();
    assert!(heads.len() == 1 && heads[0].starts_with("connect model.invalid:80 "), "{heads:?}");
    assert_eq!(mock.requests().len(), 1);
}

#[test]
fn two_thousand_turns_fit_a_small_window_and_outlive_an_outage() {
    let (sender, seen) = mpsc::channel();
    let mut before = String::new();
    let mock = Mock::with(move |number, request| {
        let (raw, tokens) = (&request.raw, request.raw.len() as u64 / 4);
        let room = ["max_tokens", "max_completion_tokens"].iter().find_map(|key| request.body[key].as_u64());
        let remembers = raw.contains("x stays under 10.") && (number == 0 || raw.contains("early_claim"));
        sender
            .send((tokens + room.unwrap(), remembers, raw.starts_with(before.trim_end_matches("]}"))))
            .unwrap();
        before.clone_from(raw);
        let (name, arguments) = match number {
            0 => (
                "propose",
                json!({"id": "early_claim", "statement": "s", "parent": "root", "relation": "refines"}),
            ),
            1000..1003 => return error(503, "down"),
            2002.. => return give_up(),
            _ => ("write", json!({"path": "notes", "content": format!("Turn {number}. ").repeat(30)})),
        };
        let reply = json!({
            "choices": [{"message": {"tool_calls": [tool_call(name, &arguments.to_string())]}}],
            "usage": {"prompt_tokens": tokens, "completion_tokens": 100},
        });
        http(200, "", &reply.to_string())
    });
    let model = route(&mock, json!({"context_tokens": 16_000, "retries": 2}));
    let lab = Lab::with_contract(json!({"model": model, "budget": {"tokens": 40_000_000}}));
    lab.run().code(4);
    assert_eq!(lab.status()["paused_by"], "outage");
    lab.resume().code(3);
    assert_eq!(lab.status()["iterations"], 2000);
    let seen: Vec<(u64, bool, bool)> = seen.try_iter().collect();
    assert_eq!(seen.iter().find(|(tokens, remembers, _)| *tokens > 16_000 || !remembers), None);
    let rewritten = seen.iter().filter(|(_, _, appends)| !appends).count();
    assert!((1..200).contains(&rewritten) && rewritten <= lab.rows("briefing").len(), "{rewritten}");
    lab.verifies();
}
