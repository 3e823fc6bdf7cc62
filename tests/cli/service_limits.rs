//! What services limit and charge: silence, tokens a minute, pictures, caches, and the way through a proxy.

use std::io::Write;
use std::net::TcpListener;
use std::time::Duration;

use serde_json::{Value, json};

use crate::common::mock::{self, Mock, action, events, give_up, http, note, tool_call};
use crate::common::steps::{draw, read, run};
use crate::common::{Lab, Output, with};

fn lab_for(url: &str, settings: Value) -> Lab {
    Lab::with_contract(
        json!({"model": with(json!({"base_url": url, "name": "m", "retries": 1, "retry_wait": "1ms"}), settings)}),
    )
}

fn word(text: &str) -> Value {
    json!({"id": "x".repeat(200), "choices": [{"delta": {"content": text}}]})
}

#[test]
fn the_timeout_is_for_silence_and_a_cut_stream_is_charged_for_what_came() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut incoming = listener.incoming().flatten();
        let mut silent = incoming.next().unwrap();
        mock::read(&silent);
        silent.write_all(events(&vec![word("123456"); 5000], "").0.as_bytes()).unwrap();
        let mut slow = incoming.next().unwrap();
        mock::read(&slow);
        slow.write_all(events(&[], "").0.as_bytes()).unwrap();
        for _ in 0..30 {
            write!(slow, "data: {}\n\n", word("a")).unwrap();
            std::thread::sleep(Duration::from_millis(100));
        }
        let call = tool_call("finish", r#"{"summary": "Done.", "give_up": true}"#);
        let last = json!({"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]});
        write!(slow, "data: {last}\n\ndata: [DONE]\n\n").unwrap();
    });
    let lab = lab_for(&url, json!({"timeout": "2s", "price": {"input": 0, "output": 100}}));
    lab.run().code(3).says("gave up");
    let retries = lab.rows("retry");
    assert!(retries.len() == 1 && retries[0]["error"].as_str().unwrap().contains("silent"), "{retries:?}");
    assert_eq!(retries[0]["cost"], 1.0);
}

#[test]
fn a_request_over_the_tokens_of_a_minute_is_compacted() {
    let refusals = [
        (
            429,
            "Request too large for m in organization o on tokens per min (TPM): Limit 30000, Requested 31538.",
        ),
        (
            413,
            "Request too large for model `m` in organization `o` on tokens per minute (TPM): Limit 6000, Requested 14810",
        ),
    ];
    for (status, message) in refusals {
        let error = json!({"error": {"message": message, "type": "tokens", "code": "rate_limit_exceeded"}})
            .to_string();
        let mut written = 0;
        let model = Mock::with(move |_, request| {
            if request.raw.len() > 30_000 {
                return http(status, "retry-after: 3600\r\n", &error);
            }
            written += 1;
            let long =
                json!({"action": "write", "path": format!("file{written}"), "content": "x".repeat(6000)});
            if written > 6 { give_up() } else { action(&long) }
        });
        let lab = lab_for(&model.url, json!({}));
        lab.run().code(3).says("gave up");
        assert!(lab.rows("briefing").len() > 1 && lab.rows("retry").is_empty());
    }
}

#[test]
fn the_wait_in_the_body_of_googles_error_is_heeded() {
    let refusal = |delay: &str| {
        let details = json!([{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}]);
        http(429, "", &json!([{"error": {"code": 429, "message": "Slow down.", "status": "RESOURCE_EXHAUSTED", "details": details}}]).to_string())
    };
    let model = Mock::of(vec![refusal("0.25s"), note(1), refusal("3600s")]);
    let lab = lab_for(&model.url, json!({}));
    lab.run().code(4).says("asks for a wait of 60 min");
    assert_eq!(lab.rows("retry")[0]["wait_ms"], 250);
}

#[test]
fn claude_is_marked_for_caching_behind_a_gateway_and_for_as_long_as_extra_says() {
    let first_request = |settings: Value| {
        let model = Mock::with(|_, _| http(401, "", "{}"));
        lab_for(&model.url, settings).run().code(4);
        model.requests().remove(0).body
    };
    assert_eq!(
        first_request(json!({"name": "anthropic/claude-opus-4.8"}))["cache_control"],
        json!({"type": "ephemeral"})
    );
    assert_eq!(first_request(json!({"name": "openai/gpt-6"})).get("cache_control"), None);
    let body = first_request(json!({"provider": "anthropic", "extra": {"cache_control": {"ttl": "1h"}}}));
    let hour = json!({"type": "ephemeral", "ttl": "1h"});
    assert_eq!([&body["cache_control"], &body["system"][0]["cache_control"]], [&hour, &hour]);

    let model =
        Mock::of(vec![http(400, "", r#"{"error": {"message": "Unknown parameter: cache_control"}}"#)]);
    lab_for(&model.url, json!({"name": "anthropic/claude"})).run().code(3);
    assert_eq!(model.requests()[1].body.get("cache_control"), None);
}

#[test]
fn no_request_has_more_than_twenty_pictures_and_the_latest_always_goes() {
    let copies = run("for n in $(seq 25); do cp a.png $n.png; done");
    let looks = (1..=25).map(|number| read(&format!("{number}.png")));
    let model = Mock::taking(&Vec::from_iter([draw("a.png"), copies].into_iter().chain(looks)));
    let lab = lab_for(&model.url, json!({}));
    lab.run().code(3);
    let pictures =
        Vec::from_iter(model.requests().iter().map(|request| request.raw.matches("data:image/png").count()));
    assert!(
        pictures.iter().max() == Some(&20) && pictures[3..].iter().all(|count| *count > 0),
        "{pictures:?}"
    );
}

#[test]
fn a_proxy_that_refuses_a_tunnel_is_named_as_the_cause() {
    let proxy = Mock::with(|_, _| http(403, "", ""));
    let lab = lab_for("http://model.invalid:8000/v1", json!({}));
    let address = proxy.url.trim_end_matches("/v1");
    Output::of(lab.command(&["run", "c.json", "-o", "run"]).env("http_proxy", address))
        .code(4)
        .says("paused by provider")
        .says("add the server's host to no_proxy");
    assert_eq!(proxy.requests().len(), 1);
}
