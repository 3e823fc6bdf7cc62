//! A whole number that JSON would round is refused, by whichever way an action or a case comes in.

use serde_json::{Value, json};

use crate::common::lines::{Lines, connect, tool};
use crate::common::mock::{Mock, Response, call, events, http, message, text};
use crate::common::steps::has;
use crate::common::{Lab, with};

const LONG: &str = "98765432109876543211";
const REFUSED: &str = "a whole number has more than 64 bits";
/// Stands for `LONG`, which no `Value` can hold. It is as long, so a reply's length stays true.
const STAND_IN: &str = "11111111111111111111";

fn evidence(n: Value) -> Value {
    json!({"command": ["echo", "n: {n}"], "cases": {"n": [n]}, "expect": [{"metric": "n", "op": ">", "value": 0}]})
}

fn commit() -> Value {
    json!({"claim": "root", "evidence": evidence(STAND_IN.parse().unwrap())})
}

fn with_long(json: impl ToString) -> String {
    let json = json.to_string();
    assert!(json.contains(STAND_IN), "{json}");
    json.replace(STAND_IN, LONG)
}

fn refuses_each(provider: &str, replies: &[Response]) {
    let model = Mock::of(replies.iter().map(|reply| Response(with_long(&reply.0))).collect());
    let route = with(model.route(), json!({"provider": provider}));
    let lab = Lab::with_contract(json!({"model": route, "budget": {"actions": replies.len()}}));
    lab.run().code(3);
    let results = lab.results();
    assert_eq!(results.len(), replies.len());
    results.iter().for_each(|result| has(result, &[REFUSED, "put it in quotes"]));
    lab.verifies();
}

#[test]
fn a_models_action_is_refused_in_every_form() {
    let as_object = json!({"id": "a", "function": {"name": "commit", "arguments": commit()}});
    let evidence = commit()["evidence"].to_string();
    refuses_each(
        "openai",
        &[
            call("commit", commit()),
            call("commit", json!({"claim": "root", "evidence": evidence})),
            message(json!({"tool_calls": [as_object]})),
            events(&[json!({"choices": [{"delta": {"tool_calls": [as_object]}}]})], "data: [DONE]\n\n"),
            text(&format!("A \"stray quote. {}", with(commit(), json!({"action": "commit"})))),
            text(&format!("<tool_call>{}</tool_call>", json!({"name": "commit", "arguments": commit()}))),
            text(&format!("<function=commit><parameter=evidence>{evidence}</parameter></function>")),
        ],
    );
    let block = |input: Value| json!({"type": "tool_use", "id": "a", "name": "commit", "input": input});
    let streamed = [
        json!({"type": "content_block_start", "content_block": block(json!({}))}),
        json!({"type": "content_block_delta", "delta": {"partial_json": commit().to_string()}}),
        json!({"type": "message_stop"}),
    ];
    let whole = json!({"content": [block(commit())]}).to_string();
    refuses_each("anthropic", &[http(200, "", &whole), events(&streamed, "")]);
}

#[test]
fn an_mcp_call_is_refused_and_runs_once_the_number_is_in_quotes() {
    let lab = Lab::with_contract(json!({}));
    let mut client = connect(&lab);
    has(client.send(with_long(tool(1, "commit", &commit()))).receive(), &[REFUSED]);
    let sound =
        json!({"claim": "root", "evidence": with(evidence(json!(1)), json!({"cases": {"n": [LONG, 1e30]}}))});
    has(client.send(tool(2, "commit", &sound)).receive(), &["attempt 1"]);
    client.close();
    assert_eq!(lab.rows("trial")[0]["case"]["n"], LONG);
    lab.verifies();
}

#[test]
fn a_line_to_serve_and_a_list_in_a_file_of_cases_are_refused() {
    let lab = Lab::with_contract(json!({"evidence": with(evidence(json!(1)), json!({"cases": "n.csv"}))}));
    lab.write("n.csv", format!("n\n[{LONG}]\n"));
    lab.inquest(&["check", "c.json"]).code(2).says(&format!("n.csv:2: {REFUSED}"));
    let contract = json!({"hypothesis": "h", "evidence": commit()["evidence"]});
    let create = json!({"op": "create", "id": 7, "contract": contract, "output": "run"});
    let reply = Lines::start(&lab, &["serve"]).send(with_long(create)).receive();
    has(&reply["error"], &[REFUSED]);
    assert!(reply["id"] == 7 && !lab.path("run").exists());
}
