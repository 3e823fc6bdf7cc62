//! Secrets and endpoints: a pinned trial has them, and nothing else does.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::common::mock::{Mock, call};
use crate::common::{Lab, Output, echo, with};

const TOKEN: &str = "tok-9fQx27LmA0zz81";

/// Answers each line with 1 if it is the token, and else with 50.
struct Server {
    port: u16,
    calls: Arc<Mutex<u32>>,
}

impl Server {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), calls: Arc::default() };
        let calls = Arc::clone(&server.calls);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                *calls.lock().unwrap() += 1;
                let line = BufReader::new(&stream).lines().next().and_then(Result::ok);
                let _ = writeln!(stream, "{}", if line.as_deref() == Some(TOKEN) { 1 } else { 50 });
            }
        });
        server
    }

    fn calls(&self) -> u32 {
        *self.calls.lock().unwrap()
    }
}

const CLIENT: &str = r#"
import os, socket, sys, time
token = os.environ["API_TOKEN"]
def ask(host, port):
    with socket.create_connection((host, int(port)), 5) as server:
        server.sendall(token.encode() + b"\n")
        return int(server.makefile().readline())
print("using", token[:5], end="", flush=True)
time.sleep(0.05)
print(token[5:])
print(token, file=sys.stderr)
open("kept.txt", "w").write(token)
try:
    x = 100 + ask("127.0.0.1", sys.argv[3])
except OSError:
    x = ask(sys.argv[1], sys.argv[2])
print("x:", x)
"#;

fn run(lab: &Lab, contract: &Value) -> Output {
    lab.write("c.json", with(json!({"hypothesis": "h"}), contract.clone()).to_string());
    Output::of(lab.command(&["run", "c.json", "-o", "run"]).env("API_TOKEN", TOKEN))
}

fn client(lab: &Lab, host: &str, [named, other]: [u16; 2], cases: Value) -> Value {
    lab.write("client.py", CLIENT);
    let command = json!(["python3", "client.py", host, named.to_string(), other.to_string(), "{x}"]);
    json!({
        "inputs": ["client.py"],
        "execution": {"secrets": ["API_TOKEN"], "connect": [format!("{host}:{named}")]},
        "evidence": with(echo(cases), json!({"command": command, "keep": ["kept.txt"]})),
    })
}

#[track_caller]
fn holds_no_token(lab: &Lab) {
    Output::of(Command::new("grep").args(["-r", TOKEN]).arg(lab.path("run"))).code(1);
}

#[test]
fn a_trial_reaches_its_endpoint_with_its_secret_and_no_other_and_the_run_holds_no_secret() {
    for host in ["127.0.0.1", "localhost"] {
        let lab = Lab::new();
        let [named, other] = [Server::start(), Server::start()];
        let study = |cases| client(&lab, host, [named.port, other.port], cases);
        let said =
            run(&lab, &study(json!([1]))).code(0).says("root supported").says("so none is ever reused");
        assert!(!format!("{said:?}").contains(TOKEN));
        assert_eq!((named.calls(), other.calls()), (2, 0));
        lab.inquest(&["logs", "run"]).says(&format!("using {}", "*".repeat(TOKEN.len())));
        run(&lab, &study(json!([1, 2]))).code(0);
        assert_eq!((named.calls(), other.calls()), (5, 0));
        holds_no_token(&lab);
        lab.verifies();
        lab.copy("run", "copy");
        lab.inquest(&["replay", "copy"]).code(2).says("the secret API_TOKEN");
    }
}

#[test]
fn an_endpoint_that_is_down_is_no_violation() {
    let lab = Lab::new();
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let other = Server::start();
    let mut study = client(&lab, "127.0.0.1", [closed, other.port], json!([1]));
    study["evidence"]["on_failure"] = "violation".into();
    run(&lab, &study).code(3).says("an endpoint of `connect` did not answer");
}

#[test]
fn a_sandbox_that_cannot_hold_to_the_endpoints_is_refused() {
    for sandbox in ["landlock", "none"] {
        let execution = json!({"sandbox": sandbox, "connect": ["127.0.0.1:9"]});
        run(&Lab::new(), &json!({"execution": execution, "evidence": echo(json!([1]))}))
            .code(2)
            .says("cannot hold a trial");
    }
}

#[test]
fn no_secret_gets_into_the_run_by_way_of_the_contract_an_input_or_a_stage() {
    let lab = Lab::new();
    let study = |more: Value| {
        with(json!({"execution": {"secrets": ["API_TOKEN"]}, "evidence": echo(json!([1]))}), more)
    };
    run(&lab, &study(json!({"execution": {"env": {"API_TOKEN": TOKEN}}})))
        .code(2)
        .says("secrets = [\"API_TOKEN\"]");
    run(&lab, &study(json!({"execution": {"secrets": ["UNSET_ONE"]}})))
        .code(2)
        .says("`UNSET_ONE` is not set");
    run(&lab, &study(json!({"hypothesis": TOKEN}))).code(2).says("the contract holds the value");
    lab.write("keys.txt", TOKEN);
    run(&lab, &study(json!({"inputs": ["keys.txt"]}))).code(2).says("the input `keys.txt` holds the value");
    let stages = json!({"stages": [{"command": ["sh", "-c", "echo $API_TOKEN | tee netrc"]}]});
    run(&lab, &study(json!({"evidence": with(echo(json!([1])), stages)})))
        .code(3)
        .says("`netrc` holds the secret API_TOKEN");
    holds_no_token(&lab);
}

#[test]
fn a_driver_has_neither_the_secrets_nor_the_endpoints() {
    let lab = Lab::new();
    let server = Server::start();
    let probe = format!(
        "echo $API_TOKEN >&2; echo x: ${{#API_TOKEN}}; python3 -c 'import socket; socket.create_connection((\"127.0.0.1\", {}))' 2>/dev/null; true",
        server.port
    );
    let evidence = with(echo(json!([1])), json!({"command": ["sh", "-c", probe, "{x}"]}));
    let agent = Mock::of(vec![
        call("run", json!({"command": ["sh", "-c", probe]})),
        call(
            "propose",
            json!({"id": "own", "parent": "root", "relation": "repairs", "statement": "Another one."}),
        ),
        call("commit", json!({"claim": "own", "evidence": evidence})),
    ]);
    let execution = json!({"secrets": ["API_TOKEN"], "connect": [format!("127.0.0.1:{}", server.port)]});
    run(
        &lab,
        &json!({"completion": "repair", "execution": execution, "evidence": evidence, "model": agent.route()}),
    );
    let lengths = |claim: &str| {
        Vec::from_iter(
            lab.rows("trial")
                .iter()
                .filter(|row| row["claim"] == claim)
                .map(|row| row["metrics"]["x"].clone()),
        )
    };
    assert_eq!(lengths("root"), [TOKEN.len(), TOKEN.len()]);
    assert_eq!(lengths("own"), [0, 0]);
    assert!(lab.results().iter().any(|text| text.contains("x: 0")), "{:?}", lab.results());
    assert!(
        !format!("{:?}", Vec::from_iter(agent.requests().iter().map(|request| &request.body)))
            .contains(TOKEN)
    );
    assert_eq!(server.calls(), 2);
    holds_no_token(&lab);
}
