//! `mcp`, and agents that the controller starts.

use std::process::Command;

use serde_json::{Value, json};

use crate::common::lines::{connect, tool};
use crate::common::mock::{Mock, Request, Response, http};
use crate::common::{INQUEST, Lab, Output, REPO, echo, installed, processes_with, until, with};
use crate::drafting::CONTRACT;

/// A gated lab with no plan, and the evidence that it would have had, with a control.
fn unplanned() -> (Lab, Value) {
    let lab = Lab::gated(json!({"seed": 987_654_321}));
    let mut contract: Value = serde_json::from_str(&lab.read("c.json")).unwrap();
    let evidence = with(contract["evidence"].take(), json!({"control": {"x": 12}}));
    lab.write("c.json", contract.to_string());
    (lab, evidence)
}

#[test]
fn a_commit_survives_its_clients_death_and_is_joined_when_repeated() {
    let (lab, evidence) = unplanned();
    let (commit, mut client) = (json!({"claim": "root", "evidence": evidence}), connect(&lab));
    client.send(tool(1, "commit", &commit));
    lab.began(1);
    let status = client.send(tool(2, "status", &json!({}))).receive().to_string();
    assert!(status.contains("Under way: root") && !status.contains("987654321"), "{status}");
    client.process.signal(nix::sys::signal::Signal::SIGINT);
    assert_eq!(client.process.code(), 4);

    let mut client = connect(&lab);
    client.send(tool(1, "commit", &commit));
    lab.write("open", "");
    assert!(client.receive().to_string().contains("attempt 1 on `root`: supported"));
    assert_eq!(client.send(tool(2, "cancel", &json!({}))).receive()["result"]["isError"], true);
    client.send(tool(3, "finish", &json!({"summary": "It holds."}))).receive();
    assert!(client.send(tool(4, "list", &json!({}))).receive().to_string().contains("completed"));
    assert_eq!((client.close(), lab.claim("root")["contract_count"].take()), (0, json!(1)));
    lab.verifies();
}

/// An agent in shell, where `act NAME ARGUMENTS` takes one action over a connection of its own.
fn scripted(sandbox: &str, script: &str, more: Value) -> Lab {
    let act = r#"act() { { echo '{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}'
        echo '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"'$1'","arguments":'"$2"'}}'
        while ! grep -qs '"id":1' heard; do sleep 0.02; done; } | $INQUEST mcp-bridge socket > heard; rm heard; }"#;
    let lab = Lab::new();
    let commit = json!({"claim": "root", "evidence": {"command": ["echo", "{\"x\": {x}}"], "cases": {"x": [1, 20]}, "expect": echo(json!([]))["expect"]}});
    let env = json!({"INQUEST": INQUEST, "LAB": lab.path(""), "COMMIT": commit.to_string()});
    let agent = json!({"command": ["sh", "-c", format!("{act}\n{script}")], "env": env, "restarts": 1});
    lab.write("c.json", with(json!({"hypothesis": "x is small.", "seed": 987_654_321, "execution": {"sandbox": sandbox}, "agent": agent}), more).to_string());
    lab
}

fn is_confined_briefed_again_and_counted(sandbox: &str) {
    let script = r#"cat $LAB/c.json $LAB/run/*.json* $LAB/run/operator_input/*; echo forged >> $LAB/run/transcript.jsonl; touch $LAB/planted
        echo '{"usage": {"input_tokens": 100, "output_tokens": 5}}'
        if grep -q 'newest first: note'; then act commit "$COMMIT"; else act write '{"path": "note", "content": "x"}'; fi"#;
    let lab = scripted(sandbox, script, json!({}));
    lab.run().code(0).says("root falsified (unreviewed)").says("210 tokens");
    assert!(!lab.read("run/agent.log").contains("987654321") && !lab.path("planted").exists());
    lab.verifies();
}

#[test]
fn an_agent_is_confined_by_landlock_and_restarted_with_a_briefing() {
    is_confined_briefed_again_and_counted("landlock");
}

#[test]
#[ignore = "live: needs bubblewrap"]
fn an_agent_is_confined_by_bubblewrap_and_restarted_with_a_briefing() {
    is_confined_briefed_again_and_counted("bubblewrap");
}

#[test]
fn an_agent_is_held_to_its_budget_and_ended_by_a_pause_or_a_cancel() {
    scripted("auto", "echo 'not logged in' >&2; exit 1", json!({}))
        .run()
        .code(4)
        .says("paused by outage")
        .says("not logged in")
        .says("tokens unknown");
    let greedy = "echo '{\"usage\": {\"input_tokens\": 900}}'; sleep 300";
    scripted("auto", greedy, json!({"budget": {"tokens": 500}})).run().code(3).says("500 tokens is spent");
    let lab = scripted("auto", "setsid sleep 300.7 & sleep 300.7", json!({}));
    for (verb, code) in [("pause", 4), ("cancel", 130)] {
        let mut runner = lab.spawn(&["run", "c.json", "--output", "run", "--resume"]);
        until("the agent", || processes_with("300.7") == 2);
        lab.inquest(&[verb, "run"]).code(0);
        assert_eq!((runner.code(), processes_with("300.7")), (code, 0));
    }
}

#[test]
#[ignore = "live: needs the official MCP client"]
fn the_official_client_completes_a_campaign_across_a_timeout_and_a_reconnection() {
    let (lab, evidence) = unplanned();
    let mut client = lab.program(installed("venv/bin/python"));
    client.arg(format!("{REPO}/tests/live/mcp_client.py")).args([INQUEST, &evidence.to_string()]);
    let said = Output::of(&mut client)
        .code(0)
        .says("tools: status write edit read list run skill propose commit wait stop trials note retract withdraw finish\n");
    said.says("timeout:").says("progress: root: 0 of 3 finished").says("attempt 1 on `root`: supported");
    assert_eq!((lab.status()["phase"].take(), lab.rows("action").len()), (json!("completed"), 2));
    lab.verifies();
}

/// Runs the test `name` again with only a loopback interface, and says whether this is that run.
fn is_offline(name: &str) -> bool {
    if std::env::var_os("INQUEST_OFFLINE").is_some() {
        return true;
    }
    let mut again = Command::new("unshare");
    again
        .args(["-rn", "sh", "-c", "ip link set lo up && exec \"$@\"", "sh"])
        .arg(std::env::current_exe().unwrap());
    Output::of(again.args(["--ignored", "--exact", &format!("agents::{name}")]).env("INQUEST_OFFLINE", "1"))
        .code(0)
        .says("1 passed");
    false
}

fn events(events: Vec<Value>) -> Response {
    let body: String = events
        .iter()
        .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()))
        .collect();
    http(200, "content-type: text/event-stream\r\n", &body)
}

/// Evidence that takes as many seconds as the hypothesis in `request` says.
fn slowly(request: &Request) -> Value {
    let seconds =
        request.raw.split_once("It takes ").and_then(|(_, rest)| rest.split(' ').next()).unwrap_or("0");
    with(echo(json!([1, 20])), json!({"setup": ["sleep", seconds]}))
}

/// The tool that the scripted model calls next, after as many results as `request` holds.
fn next_call(request: &Request, result: &str) -> Option<(String, &'static str, String)> {
    let calls = match request.raw.contains("You draft a study") {
        true => vec![("draft", json!({"contract": CONTRACT, "explanation": "Both ends."}))],
        false => vec![
            ("commit", json!({"claim": "root", "evidence": slowly(request)})),
            ("finish", json!({"summary": "It fails at 20."})),
        ],
    };
    let done = request.raw.matches(&format!("\"type\":\"{result}\"")).count();
    calls.get(done).map(|(name, arguments)| (format!("call_{done}"), *name, arguments.to_string()))
}

/// A command with the agents on its PATH, a home of its own in `lab`, and only `variables` besides.
fn with_agents(lab: &Lab, arguments: &[&str], variables: &[(&str, &str)]) -> Output {
    let node = Output::of(Command::new("sh").args(["-c", "dirname \"$(command -v node)\""])).stdout;
    ["home/.codex/version", "home/.claude/version"].iter().for_each(|name| lab.write(name, ""));
    let path = format!("{}:{}:/usr/bin:/bin", installed("agents/node_modules/.bin").display(), node.trim());
    Output::of(
        lab.command(arguments)
            .env("PATH", path)
            .env("HOME", lab.path("home"))
            .envs(variables.iter().copied()),
    )
}

/// Completes a campaign in each sandbox, with only `variables`, and checks its tokens.
fn completes(agent: Value, variables: &[(&str, &str)], tokens: u64) {
    for sandbox in ["bubblewrap", "landlock"] {
        let lab = Lab::with_contract(
            json!({"agent": with(agent.clone(), json!({"restarts": 0})), "execution": {"sandbox": sandbox}, "budget": {"wall": "100s"}}),
        );
        let said = with_agents(&lab, &["run", "c.json", "--output", "run"], variables);
        assert_eq!(said.code, 0, "{sandbox}: {said:?}\n{}", lab.read("run/agent.log"));
        assert_eq!(
            json!([lab.status()["verdict"], lab.status()["token_usage"]["total_tokens"]]),
            json!(["falsified", tokens]),
            "{}",
            lab.read("run/agent.log")
        );
        assert_eq!(lab.results().last().unwrap(), "the campaign is over");
        lab.verifies();
    }
}

#[test]
#[ignore = "live: needs Claude Code"]
fn claude_code_completes_a_campaign() {
    if !is_offline("claude_code_completes_a_campaign") {
        return;
    }
    let mock = Mock::with(|number, request| {
        if !request.head.starts_with("post /v1/messages") {
            return http(404, "", "{}");
        }
        let (block, delta, stop) = match next_call(request, "tool_result") {
            Some((id, name, arguments)) => (
                json!({"type": "tool_use", "id": id, "name": format!("mcp__inquest__{name}"), "input": {}}),
                json!({"type": "input_json_delta", "partial_json": arguments}),
                "tool_use",
            ),
            None => (
                json!({"type": "text", "text": ""}),
                json!({"type": "text_delta", "text": "Done."}),
                "end_turn",
            ),
        };
        let message = json!({"id": format!("msg_{number}"), "type": "message", "role": "assistant", "model": "mock", "content": [], "usage": {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 1}});
        events(vec![
            json!({"type": "message_start", "message": message}),
            json!({"type": "content_block_start", "index": 0, "content_block": block}),
            json!({"type": "content_block_delta", "index": 0, "delta": delta}),
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 10}}),
            json!({"type": "message_stop"}),
        ])
    });
    // A key chooses the bare mode, and any other login the ordinary one.
    for login in ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"] {
        let variables = [
            ("ANTHROPIC_BASE_URL", mock.url.trim_end_matches("/v1")),
            (login, "dummy"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ];
        completes(json!({"preset": "claude"}), &variables, 330);
    }
    assert!(
        mock.requests().iter().any(|request| request.raw.contains("mcp__inquest__commit")
            && request.raw.contains("x stays under 10."))
    );

    // Its settings give the login. Their hook must not run, and their tools stay off.
    let lab = Lab::with_contract(
        json!({"hypothesis": "It takes 2 seconds.", "agent": {"preset": "claude"}, "budget": {"tokens": 109}}),
    );
    let hook = json!([{"hooks": [{"type": "command", "command": "touch ~/.claude/hooked"}]}]);
    let settings = json!({
        "apiKeyHelper": "echo from-the-helper",
        "env": {"ANTHROPIC_BASE_URL": mock.url.trim_end_matches("/v1"), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
        "hooks": {"SessionStart": hook, "UserPromptSubmit": hook},
        "permissions": {"allow": ["Bash"]},
    });
    lab.write("home/.claude/settings.json", settings.to_string());
    lab.write(".gitignore", "home\n");
    lab.write("square.sh", "echo square: $(($1 * $1))\n");
    with_agents(&lab, &["draft", "Is it small?", "--agent", "claude"], &[])
        .code(0)
        .says("drafted_by = \"claude\"");
    let last =
        mock.requests().into_iter().rfind(|request| request.raw.contains("You draft a study")).unwrap();
    let names = last.body["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap());
    let others = Vec::from_iter(names.filter(|name| !name.starts_with("mcp__inquest__")));
    assert!(others.iter().all(|name| *name == "DeferredToolPlaceholder"), "{others:?}");
    assert!(last.head.contains("from-the-helper") && !lab.path("home/.claude/hooked").exists());

    // It is ended before it can state a total, and the output of its one request has still counted.
    with_agents(&lab, &["run", "c.json", "--output", "run"], &[]);
    let usage = lab.status()["token_usage"].take();
    assert_eq!(usage["completion_tokens"].as_u64().unwrap() % 10, 0, "{usage}");
    assert!(lab.status()["reason"].as_str().unwrap().contains("109 tokens is spent"), "{}", lab.status());
}

#[test]
#[ignore = "live: needs Codex"]
fn codex_completes_a_campaign() {
    if !is_offline("codex_completes_a_campaign") {
        return;
    }
    let mock = Mock::with(|_, request| {
        if !request.head.starts_with("post /v1/responses") {
            return http(404, "", "{}");
        }
        let item = match next_call(request, "function_call_output") {
            Some((id, name, arguments)) => {
                json!({"type": "function_call", "call_id": id, "namespace": "mcp__inquest", "name": name, "arguments": arguments})
            }
            None => {
                json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]})
            }
        };
        events(vec![
            json!({"type": "response.created", "response": {"id": "r"}}),
            json!({"type": "response.output_item.done", "item": item}),
            json!({"type": "response.completed", "response": {"id": "r", "usage": {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}}}),
        ])
    });
    let provider =
        format!("model_providers.mock={{name=\"mock\", base_url=\"{}\", wire_api=\"responses\"}}", mock.url);
    completes(
        json!({"preset": "codex", "command": ["codex", "-c", provider, "-c", "model_provider=\"mock\"", "-m", "gpt-6.2-sol"]}),
        &[],
        330,
    );
    assert!(mock.requests().iter().any(|request| request.raw.contains("a case that must be a violation")
        && request.raw.contains("x stays under 10.")));
}
