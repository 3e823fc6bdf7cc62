//! Drives a campaign from Rust, with a driver and an executor of its own: `cargo run --example embed`.

use inquest::{Campaign, Completion, Control, Driver, Executor, Invocation, Observation, Setup};
use serde_json::{Value, json};

/// Counts Collatz steps in this process, where the built-in executor would start a sandbox.
struct Collatz;

impl Executor for Collatz {
    fn name(&self) -> String {
        "in process".to_owned()
    }

    fn execute(&self, invocation: &Invocation, _: &Control) -> inquest::Result<Completion> {
        let start: u64 = invocation.argv.last().and_then(|word| word.parse().ok()).unwrap_or(1);
        let orbit = std::iter::successors(Some(start), |n| {
            (*n > 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 })
        });
        let mut completion = Completion::default();
        completion.stdout = json!({"steps": orbit.count() - 1}).to_string().into_bytes();
        Ok(completion)
    }
}

/// Tests the root, and then finishes.
struct Tester;

impl Driver for Tester {
    fn next_action(&mut self, observation: &Observation) -> Option<Value> {
        let evidence = json!({
            "command": ["echo", "{n}"],
            "cases": {"n": (1..=30).collect::<Vec<_>>()},
            "expect": [{"metric": "steps", "op": "<", "value": 100}],
        });
        Some(match &observation.outcome {
            None => json!({"action": "commit", "claim": "root", "evidence": evidence}),
            Some(outcome) => json!({"action": "finish", "summary": outcome.text, "give_up": true}),
        })
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let contract = json!({"hypothesis": "Every Collatz orbit from 30 or less reaches 1 in under 100 steps."});
    let setup = Setup::new(std::env::vars_os()).with_executor(Collatz);
    let mut campaign = Campaign::create_from_json(&contract, ".", folder.path().join("run"), setup)?;
    campaign.drive(&mut Tester)?;
    println!("{}", campaign.snapshot()?["headline"]);
    println!("state {}", campaign.state_hash(None)?);
    Ok(())
}
