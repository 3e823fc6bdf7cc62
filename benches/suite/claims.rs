//! How the cost grows with ten times the claims.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::actions::drive;
use crate::measure::{Result, inquest, milliseconds, report};

fn evidence() -> Value {
    json!({"command": ["echo", "{\"x\": {x}}"], "cases": {"x": [1]}, "control": {"x": 5}, "expect": [{"metric": "x", "op": "<", "value": 2}]})
}

fn claim(number: usize) -> Value {
    json!({"id": format!("c{number}"), "statement": format!("Variant {number} holds."), "parent": "root", "relation": "alternate"})
}

fn check(dir: &Path, claims: usize) -> Result<f64> {
    let pinned = |number| {
        let mut claim = claim(number);
        claim["evidence"] = evidence();
        claim
    };
    let planned: Value = (0..claims).map(pinned).collect();
    let contract = json!({"hypothesis": "x is small.", "evidence": evidence(), "claim": planned, "budget": {"actions": 30_000}});
    fs::write(dir.join("plan.json"), contract.to_string())?;
    milliseconds(&mut inquest(dir, &["check", "plan.json"]), 5)
}

/// The controller's processor time for a model that proposes and decides `claims` claims.
fn by_model(dir: &Path, claims: usize) -> Result<f64> {
    let start = |url: &str| {
        let contract = json!({"hypothesis": "x is small.", "model": {"name": "model", "base_url": url}, "budget": {"actions": 30_000, "tokens": 1u64 << 40}});
        fs::write(dir.join("model.json"), contract.to_string())?;
        Ok(inquest(dir, &["run", "-q", "model.json", "-o", &format!("model{claims}")]))
    };
    let turn = std::cell::Cell::new(0);
    let course = drive(2 * claims, start, |_, _| {
        let turn = turn.replace(turn.get() + 1);
        let (name, arguments) = match turn % 2 {
            0 => ("propose", claim(turn / 2)),
            _ => ("commit", json!({"claim": format!("c{}", turn / 2), "evidence": evidence()})),
        };
        let call = json!({"id": format!("call{turn}"), "type": "function", "function": {"name": name, "arguments": arguments.to_string()}});
        json!({"role": "assistant", "content": null, "tool_calls": [call]})
    })?;
    let decided = crate::measure::rows(&dir.join(format!("model{claims}")), "verdict")?.len();
    if decided == claims {
        Ok(course.total())
    } else {
        Err(format!("only {decided} of {claims} claims were decided").into())
    }
}

pub fn run(dir: &Path) -> Result<()> {
    let (few, many) = (check(dir, 999)?, check(dir, 9999)?);
    let measured = format!("{few:.0} ms for 999 and {many:.0} ms for 9,999, or {:.1} times", many / few);
    report("ten times the claims, in `check`", &measured, "at most 15 times", many / few <= 15.0);
    let (few, many) = (by_model(dir, 100)?, by_model(dir, 1000)?);
    let measured =
        format!("{few:.0} ms of CPU for 100 and {many:.0} ms for 1,000, or {:.1} times", many / few);
    report("ten times the claims, in a model's campaign", &measured, "at most 15 times", many / few <= 15.0);
    Ok(())
}
