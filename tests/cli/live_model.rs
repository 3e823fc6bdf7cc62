//! Short campaigns against real servers: llama.cpp, with a model that is too weak to do them, and a TLS gateway.

use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::common::llama::Llama;
use crate::common::mock::{Mock, events, tool_call};
use crate::common::{Lab, Output, Spawned, echo, until, with};

fn ends_in_order(llama: &Llama, settings: Value, actions: u64) -> Lab {
    let model =
        json!({"base_url": llama.url, "name": "smol", "context_tokens": 8192, "max_output_tokens": 96});
    let lab = Lab::with_contract(
        json!({"model": with(model, settings), "budget": {"actions": actions, "wall": "5m"}}),
    );
    let output = lab.run();
    assert!([0, 3].contains(&output.code), "{output:?}");
    assert!(lab.status()["token_usage"]["total_tokens"].as_u64().unwrap() > 1000);
    lab.verifies();
    lab
}

/// The model is too weak to call a tool by itself, so the server is told to make it.
#[test]
#[ignore = "live: needs llama.cpp"]
fn llama_streams_tool_calls_and_takes_them_back_on_each_protocol() {
    let llama = Llama::start(true);
    let choices = [
        ("openai", json!("required")),
        ("openai-responses", json!("required")),
        ("anthropic", json!({"type": "any"})),
    ];
    for (provider, choice) in choices {
        let lab = ends_in_order(
            &llama,
            json!({"provider": provider, "temperature": 0, "extra": {"tool_choice": choice}}),
            3,
        );
        let turns = lab.rows("assistant");
        assert!(turns.len() > 1 && turns[0]["calls"][0]["id"].is_string(), "{turns:#?}");
        assert!(
            turns
                .iter()
                .all(|turn| turn["reply"]["provider"] == provider && turn["exchange"]["usage"].is_object())
        );
        assert_eq!(
            ["retry", "lesson", "protocol"].map(|kind| lab.rows(kind)),
            [[], [], []].map(Vec::<Value>::from)
        );
    }
}

#[test]
#[ignore = "live: needs llama.cpp"]
fn llama_that_ignores_tools() {
    let lab = ends_in_order(&Llama::start(false), json!({}), 4);
    let took_action = lab.rows("assistant").iter().take(2).any(|turn| turn["calls"] != json!([]));
    assert!(took_action || lab.rows("protocol")[0]["protocol"] == "schema");
}

#[test]
#[ignore = "live: needs llama.cpp"]
fn llama_gets_through_a_draft_and_a_follow_up() {
    let llama = Llama::start(false);
    let lab = Lab::with_contract(json!({"evidence": echo(json!([1, 2]))}));
    let driver = [
        "--model",
        "smol",
        "--base-url",
        &llama.url,
        "--context-tokens",
        "8192",
        "--max-iterations",
        "3",
        "--max-wall-seconds",
        "45",
    ];
    lab.inquest(&[&["draft", "Is x small?"], &driver[..]].concat()).code(3).says("no contract was written");
    lab.run().code(0);
    lab.inquest(&[&["ask", "run", "And beyond 2?", "-o", "next"], &driver[..]].concat())
        .code(3)
        .says("a follow-up of");
    lab.inquest(&["verify", "next"]).code(0);
}

#[test]
#[ignore = "live: needs openssl and socat"]
fn a_server_with_a_private_authority_is_trusted_only_once_that_is_named() {
    let call = tool_call("finish", r#"{"summary": "Done.", "give_up": true}"#);
    let chunk = json!({"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]});
    let mock = Mock::of(vec![events(&[chunk], "data: [DONE]\n\n")]);
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let lab =
        Lab::with_contract(json!({"model": {"base_url": format!("https://{address}/v1"), "name": "m"}}));
    let certificates = "new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
        $new -subj /CN=authority -keyout ca.key -out ca.pem
        $new -subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    Output::of(Command::new("sh").args(["-ec", certificates]).current_dir(lab.path(""))).code(0);
    let front = format!(
        "OPENSSL-LISTEN:{},bind=127.0.0.1,reuseaddr,fork,verify=0,cert=server.pem,key=server.key",
        address.port()
    );
    let back = format!("TCP:{}", mock.url.split('/').nth(2).unwrap());
    let open_gateway = || {
        let mut socat = Command::new("socat");
        let gateway = Spawned(
            socat.args([&front, &back]).current_dir(lab.path("")).stderr(Stdio::null()).spawn().unwrap(),
        );
        until("the gateway", || TcpStream::connect(address).is_ok());
        gateway
    };
    let mut gateway = open_gateway();

    lab.run().code(4).says("paused by provider").says("SSL_CERT_FILE");
    assert!(mock.requests().is_empty() && lab.rows("retry").len() == 1);
    Output::of(lab.command(&["resume", "run"]).env("SSL_CERT_FILE", lab.path("ca.pem")))
        .code(3)
        .says("gave up");
    assert_eq!(mock.requests()[0].body["stream"], true);
    lab.verifies();

    // The server now has a certificate of its own making, first as openssl makes one by default.
    let own = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=127.0.0.1 -keyout server.key -out server.pem";
    let attempts = [
        ("", 4, "basicConstraints=CA:FALSE"),
        ("-addext basicConstraints=CA:FALSE", 4, "subjectAltName must hold"),
        ("-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1", 3, "gave up"),
    ];
    for (number, (extensions, code, words)) in attempts.into_iter().enumerate() {
        Output::of(Command::new("sh").args(["-c", &format!("{own} {extensions}")]).current_dir(lab.path("")))
            .code(0);
        drop(gateway);
        gateway = open_gateway();
        let mut launch = lab.command(&["run", "c.json", "-o", &format!("own{number}")]);
        Output::of(launch.env("SSL_CERT_FILE", lab.path("server.pem"))).code(code).says(words);
    }
}
