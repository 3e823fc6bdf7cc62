//! Short campaigns against a real server and a model that is too weak to do them.

use serde_json::{Value, json};

use crate::common::llama::Llama;
use crate::common::{Lab, with};

fn ends_in_order(native_tools: bool, settings: Value) -> Lab {
    let llama = Llama::start(native_tools);
    let model =
        json!({"base_url": llama.url, "name": "smol", "context_tokens": 8192, "max_output_tokens": 96});
    let lab =
        Lab::with_contract(json!({"model": with(model, settings), "budget": {"actions": 4, "wall": "5m"}}));
    let output = lab.run();
    assert!([0, 3].contains(&output.code), "{output:?}");
    assert!(lab.status()["token_usage"]["total_tokens"].as_u64().unwrap() > 1000);
    lab.verifies();
    lab
}

#[test]
#[ignore = "live: needs llama.cpp"]
fn llama_with_native_tools() {
    assert!(!ends_in_order(true, json!({})).rows("assistant").is_empty());
}

#[test]
#[ignore = "live: needs llama.cpp"]
fn llama_that_ignores_tools() {
    let lab = ends_in_order(false, json!({}));
    let took_action = lab.rows("assistant").iter().take(2).any(|turn| turn["calls"] != json!([]));
    assert!(took_action || lab.rows("protocol")[0]["protocol"] == "schema");
}

#[test]
#[ignore = "live: needs llama.cpp"]
fn llama_through_the_anthropic_protocol() {
    let lab = ends_in_order(true, json!({"provider": "anthropic"}));
    assert!(lab.rows("assistant").len() > 1 && lab.rows("retry").is_empty());
}
