//! Large records, written straight to the transcript and then taken up by the real program.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::measure::{Result, expect, inquest};

/// Makes the paused campaign `name`, with about `rows` rows and with `claims` claims. Resumed, it runs two trials and ends.
pub fn paused(dir: &Path, name: &str, rows: u64, claims: u64) -> Result<()> {
    let evidence =
        json!({"command": ["echo", "{\"x\": 1}"], "expect": [{"metric": "x", "op": "<", "value": 2}]});
    let pauses = json!([{"at_action": 0, "pause": true}, {"at_action": 1, "pause": true}]);
    let contract = json!({"hypothesis": "x is small.", "evidence": evidence, "budget": {"actions": rows * 2, "tokens": rows * 10_000}, "intervention": pauses});
    fs::write(dir.join("large.json"), contract.to_string())?;
    expect(&mut inquest(dir, &["run", "--quiet", "large.json", "--output", name]), 4)?;

    let path = dir.join(name).join("transcript.jsonl");
    let start = fs::read_to_string(&path)?;
    let (mut seq, mut prev) =
        (start.lines().count(), Sha256::digest(start.lines().last().unwrap_or_default()));
    let mut file = BufWriter::new(File::options().append(true).open(&path)?);
    let mut append = |kind: &str, fields: Value| {
        seq += 1;
        let action = match kind {
            "action" => format!(r#""action":{seq},"#),
            "result" => format!(r#""action":{},"#, seq - 1),
            _ => String::new(),
        };
        let head = format!(
            r#"{{"seq":{seq},"prev":"{}","recorded_at":"2027-01-01T00:00:00.123456789Z","active_ms":{seq},"format":2,{action}"kind":"{kind}","#,
            hex::encode(prev)
        );
        let line = head + &fields.to_string()[1..];
        prev = Sha256::digest(&line);
        writeln!(file, "{line}")
    };
    for turn in 1..=rows / 3 {
        let request = match turn < claims {
            true => {
                json!({"action": "propose", "arguments": {"id": format!("c{turn}"), "statement": format!("Variant {turn} holds."), "parent": "root", "relation": "refines"}})
            }
            false => {
                json!({"action": "run", "arguments": {"command": ["python3", "model.py", turn.to_string()]}})
            }
        };
        let usage = json!({"prompt_tokens": 9000, "completion_tokens": 50, "cached_tokens": 8000});
        let exchange = json!({"model": "model", "usage": usage, "estimated_tokens": 9000, "latency_ms": 900, "route": "model", "retries": 0});
        append(
            "assistant",
            json!({"text": "The next step is to try a finer grid and compare the errors.", "calls": [{"id": "call", "request": request}], "exchange": exchange}),
        )?;
        append("action", json!({"actor": "model", "request": request}))?;
        append(
            "result",
            json!({"ok": true, "text": format!("the command exited with code 0 after 40 ms\nstdout:\n{{\"error\": 0.{turn}}}")}),
        )?;
    }
    file.flush()?;
    expect(&mut inquest(dir, &["resume", "--quiet", name]), 4)
}
