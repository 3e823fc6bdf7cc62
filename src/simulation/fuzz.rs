//! Seeded mutations of real input, fed to each parser that this crate has of its own. None may panic.
//!
//! `INQUEST_FUZZ_ROUNDS` makes the search longer.

use std::sync::Arc;

use serde_json::{Value, json};

use super::dice::Dice;
use super::study::{Study, evidence, verified};
use crate::api::Setup;
use crate::api::serve::Transport;
use crate::base::digest::Digest;
use crate::base::json::lay_over;
use crate::evidence::case_file;
use crate::evidence::contract::Evidence;
use crate::evidence::reading::place::Stream;
use crate::evidence::reading::{self, Written};
use crate::evidence::trial::Exit;
use crate::exec::backend::judgement::Judgement;
use crate::format::line;
use crate::ledger::event::Assistant;
use crate::provider::wire::Assembler;
use crate::provider::{Failure, Reply, anthropic, chat, chat_stream, past, reply, responses, wire};
use crate::store::disk::RealDisk;
use crate::store::record::Record;
use crate::view::campaign::activity;
use crate::view::campaign::snapshot::Snapshot;
use crate::view::words::trial;

const SPLINTERS: [&str; 20] = [
    "{",
    "}",
    "[",
    "\"",
    "\\",
    ",",
    ";",
    ":",
    "\n",
    "\0",
    "é",
    "\u{feff}",
    "NaN",
    "-",
    "1e999",
    "<think>",
    "</think>",
    "```",
    "\\ud800",
    "18446744073709551615",
];

fn rounds(share: u64) -> impl Iterator<Item = Dice> {
    (0..std::env::var("INQUEST_FUZZ_ROUNDS").map_or(20_000, |rounds| rounds.parse().unwrap()) / share)
        .map(Dice::new)
}

fn pick<'a, T>(dice: &mut Dice, items: &'a [T]) -> &'a T {
    &items[dice.below(items.len() as u64) as usize]
}

fn mangle(dice: &mut Dice, text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..=dice.below(4) {
        let start = dice.below(bytes.len() as u64 + 1) as usize;
        let end = bytes.len().min(start + dice.below(12) as usize);
        let new = match dice.below(4) {
            0 => vec![dice.below(256) as u8],
            1 => bytes[start..end].repeat(dice.below(200) as usize),
            _ => pick(dice, &SPLINTERS).as_bytes().to_vec(),
        };
        bytes.splice(start..end, new);
    }
    bytes
}

/// Replaces one value, most often with an extreme one of its own type.
fn distort(dice: &mut Dice, value: &mut Value) {
    let odd = json!([
        0,
        1,
        -1,
        u64::MAX,
        u32::MAX,
        1e308,
        -1e308,
        5e-324,
        "",
        "é",
        "root",
        "../x",
        [],
        {},
        null,
        true
    ]);
    let odd = odd.as_array().unwrap();
    let inner = dice.below(1000) as usize;
    match value {
        Value::Object(table) if !table.is_empty() && inner > 30 => {
            let at = inner % table.len();
            distort(dice, table.values_mut().nth(at).unwrap());
        }
        Value::Array(items) if !items.is_empty() && inner > 200 => {
            let at = inner % items.len();
            distort(dice, &mut items[at]);
        }
        Value::Number(_) => *value = pick(dice, &odd[..8]).clone(),
        _ => *value = pick(dice, odd).clone(),
    }
}

fn contracts() -> [Value; 4] {
    let more = [
        json!({}),
        json!({"rule": {"kind": "rate", "at_least": 0.2, "max_trials": 9}}),
        json!({"rule": {"kind": "mean", "trials": 4, "bounds": [0, 999]}}),
        json!({"cases": {}, "samples": 2, "ranges": {"x": {"min": 1, "max": 400, "integer": true}}}),
    ];
    more.map(|more| {
        let mut contract = evidence(&[1, 2]);
        more.as_object().unwrap().iter().for_each(|(key, value)| contract[key] = value.clone());
        contract
    })
}

#[test]
fn a_result_gives_an_outcome_and_metrics_that_a_row_can_hold() {
    let patterns = json!({"patterns": {"x": r"x\W+([\d.]+)", "all": r"(?s)é?.*?\b"}});
    let contracts = [json!({}), json!({"output": "out"}), patterns].map(|more| {
        let mut contract = evidence(&[1]);
        lay_over(&mut contract, &more);
        serde_json::from_value::<Evidence>(contract).unwrap()
    });
    let samples = [
        "log\n{\"x\": 1.5, \"y\": {\"z\": [NaN, -Infinity, \"a\\\"b\"]}}\nfinal x = 1.50 é\n",
        "[{\n  'x': np.float64(2),\n  y: tensor(1, device='a')\n}]\r 5%|#| 1/9{\"x\": [1D3]}",
        "[1] \"{\\\"x\\\":1}\"\n\x1b[1mx\x1b[0m: 99999999999999999999999\n",
        "a:\n  epoch=1 x=0.1234-101, n = \"é\"\nepoch=2 x=3",
        "title\nt;x\n0;1,5\n",
        "\"step\",\"x\",y\r\n1,2e3,\r\n1,,2\r\n",
    ];
    for mut dice in rounds(1) {
        let sample = *pick(&mut dice, &samples);
        let output = mangle(&mut dice, sample);
        let contract = pick(&mut dice, &contracts);
        let written = Written { stdout: &output, stderr: &output, output: &output, ..Written::default() };
        let exit = Exit { code: i32::from(dice.below(9) == 0), limit: None };
        let judgement = Judgement::new(&contract.criteria(), exit, written, &Default::default());
        let row = json!({"metrics": judgement.reading.metrics, "reason": trial::reason(&contract.criteria(), &judgement)});
        assert_eq!(serde_json::from_str::<Value>(&row.to_string()).unwrap(), row);
        reading::survey(Stream::File, &output);
        let _ = case_file::parse(&output, &["x"].into());
    }
}

#[test]
fn no_stream_and_no_error_of_a_server_makes_a_provider_panic() {
    let call = json!({"index": 0, "id": "a", "function": {"name": "list", "arguments": "{}"}, "extra_content": {"a": 1}});
    let delta = json!({"content": "a", "tool_calls": [call], "reasoning_details": [{"type": "reasoning.text", "text": "b"}]});
    let chunk = json!({"choices": [{"delta": delta, "finish_reason": "length"}], "usage": {"prompt_tokens": 1, "completion_tokens": 1}});
    let item = json!({"type": "function_call", "call_id": "a", "name": "list", "arguments": "{}"});
    let done = json!({"type": "response.output_item.done", "item": item});
    let completed =
        json!({"type": "response.completed", "response": {"output": [{"type": "reasoning"}, item]}});
    let start = json!({"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "id": "a", "name": "list"}});
    let more =
        json!({"type": "content_block_delta", "index": 0, "delta": {"partial_json": "{}", "text": "a"}});
    let error = json!({"error": {"code": 400, "message": "a", "metadata": {"raw": "{\"detail\": [{\"loc\": [\"a\"]}]}"}}});
    type Decoder = fn(Value) -> Reply;
    let mut replies = 0;
    for mut dice in rounds(2) {
        let (mut stream, decode, events): (Box<dyn Assembler>, Decoder, _) = match dice.below(3) {
            0 => (Box::<chat_stream::ChatStream>::default(), chat::decode, [&chunk, &chunk, &chunk]),
            1 => {
                (Box::<responses::ResponsesStream>::default(), responses::decode, [&done, &done, &completed])
            }
            _ => (
                Box::<anthropic::MessagesStream>::default(),
                anthropic::decode,
                [&start, &more, &json!({"type": "message_stop"})],
            ),
        };
        for mut event in events.into_iter().chain([&error]).cloned() {
            distort(&mut dice, &mut event);
            decode(event.clone());
            assert!(Failure::from_response(400, &event.to_string()).message.starts_with("HTTP 400"));
            let _ = stream.take(event);
        }
        let Some(reply) = stream.finish(true).map(decode) else { continue };
        let calls = reply.calls.len();
        let turn = past::turn(
            1,
            Assistant {
                text: reply.text,
                calls: reply.calls,
                exchange: Default::default(),
                reply: reply.native,
            },
        );
        assert!(turn.calls.len() == calls && turn.own.is_some());
        replies += 1;
    }
    assert!(replies > 0);
}

#[test]
fn a_reply_gives_at_most_an_action_that_a_row_can_hold() {
    for mut dice in rounds(1) {
        let action = json!({"action": "commit", "claim": "root", "evidence": pick(&mut dice, &contracts())});
        let text = String::from_utf8_lossy(&mangle(
            &mut dice,
            &format!("<think>{{}}</think>```json\n{action}\n```"),
        ))
        .into_owned();
        let native = wire::native_call(&Value::Null, &"commit".into(), &text.as_str().into()).request;
        for request in reply::actions(&text).into_iter().chain([native]) {
            let _ = (request.parse(), crate::view::words::action::describe(&request));
            assert_eq!(
                serde_json::from_str::<crate::ledger::action::Request>(&json!(request).to_string()).unwrap(),
                request
            );
        }
    }
}

#[test]
fn a_transcript_is_folded_or_refused_even_with_its_chain_mended() {
    let mut script = vec![("write", json!({"path": "offset", "content": "1"}))];
    for (id, contract) in ["a", "b", "c", "d"].into_iter().zip(contracts()) {
        script.push(("propose", json!({"id": id, "statement": id, "parent": "root", "relation": "refines"})));
        script.push(("commit", json!({"claim": id, "evidence": contract})));
    }
    script.push(("finish", json!({"summary": "Done.", "give_up": true})));
    let study = Study::new(json!({}), script);
    study.run(Arc::new(RealDisk), 0).unwrap();
    let record = Record::open(&study.dir()).unwrap();
    let path = study.dir().join("transcript.jsonl");
    let original = std::fs::read_to_string(&path).unwrap();
    let rows: Vec<Value> = original.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(original.matches("\"kind\":\"verdict\"").count() >= 3);
    for mut dice in rounds(20) {
        let mut head = record.origin;
        let target = dice.below(rows.len() as u64);
        let lines = (0..).zip(rows.clone()).map(|(at, mut row)| {
            if at == target {
                distort(&mut dice, &mut row);
            }
            if let Some(row) = row.as_object_mut() {
                row.insert("prev".to_owned(), json!(head));
            }
            let line = line::Decoder::default()
                .decode(row.to_string().as_bytes())
                .map_or(row.to_string(), |row| String::from_utf8(line::encode(row).unwrap()).unwrap());
            head = Digest::of(&line);
            line + "\n"
        });
        let text: String = lines.collect();
        let is_mangled = dice.below(4) == 0;
        std::fs::write(&path, if is_mangled { mangle(&mut dice, &text) } else { text.clone().into_bytes() })
            .unwrap();
        let mut fold = record.fold_from_start().unwrap();
        let found = crate::audit::verify::verify(&record, None).unwrap();
        while let Ok(Some(row)) = fold.step() {
            let _ = (
                crate::view::words::rows::line(&row),
                activity::activity(&fold.state),
                Snapshot::of(&record, &fold.state, Default::default()).spending(),
            );
        }
        assert!(is_mangled || (text == original) == found.problems.is_empty(), "{:?}", found.problems);
    }
}

#[test]
fn serve_answers_every_line_and_its_record_verifies() {
    for mut dice in rounds(200) {
        let study = Study::new(json!({}), Vec::new());
        let mut transport = Transport::new(Setup(study.services.clone()));
        study.create();
        assert_eq!(
            transport.answer(json!({"op": "open", "dir": study.dir()}).to_string().as_bytes())["ok"],
            true
        );
        for _ in 0..10 {
            let commit = json!({"op": "step", "action": {"action": "commit", "claim": "root", "evidence": pick(&mut dice, &contracts())}});
            let others = [
                json!({"op": "trajectory", "from": 2, "limit": 3}),
                json!({"op": "state_hash", "at": 1}),
                json!({"op": "step", "action": {"action": "read", "path": "program", "offset": 1}}),
            ];
            let mut request = if dice.below(3) > 0 { commit } else { pick(&mut dice, &others).clone() };
            distort(&mut dice, &mut request);
            let line = if dice.below(5) == 0 {
                mangle(&mut dice, &request.to_string())
            } else {
                request.to_string().into_bytes()
            };
            let answer = transport.answer(&line);
            assert!(answer["ok"] == true || answer["error"].is_string(), "{answer}");
        }
        drop(transport);
        verified(&study.dir());
    }
}
