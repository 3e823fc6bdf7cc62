//! Turning the fields of the launch form into keys of a contract. No field leads to any other key.

use std::path::Path;

use serde_json::{Value, json};

use super::bounds;
use super::typing::{self, cases, checks, names, scalar};
use crate::base::error::{Error, Result, refuse};
use crate::ops::directive::parse_count;
use crate::ops::scaffold::Scaffold;
use crate::ops::settings;
use crate::view::page::served::fields::Fields;

/// The fields that go over any contract: each with its key, and whether it is a number.
const SETTINGS: [(&str, &str, bool); 9] = [
    ("instruction", "instruction", false),
    ("model", "model.name", false),
    ("base_url", "model.base_url", false),
    ("provider", "model.provider", false),
    ("api_key_env", "model.api_key_env", false),
    ("wall", "budget.wall", false),
    ("command_time", "budget.command", false),
    ("tokens", "budget.tokens", true),
    ("jobs", "execution.jobs", true),
];

fn rule(form: &Fields) -> Value {
    let field = |name: &str| form.filled(name).map(scalar);
    match form.text("rule") {
        "rate" => json!({"kind": "rate", "at_least": field("at_least"), "max_trials": field("max_trials")}),
        "mean" => json!({"kind": "mean", "max_trials": field("max_trials")}),
        _ => Value::Null,
    }
}

/// The contract that the form describes by itself, in `root`. Unless it lists its inputs, they are the files that the command names.
pub fn contract(root: &Path, form: &Fields) -> Result<Value> {
    let command = typing::command(form.text("command"))?;
    // A program's own folder is mounted for it. The program itself may be a link, as a venv's Python is.
    if let Some(program) = command.first().filter(|word| word.contains(['/', '{'])) {
        if program.contains(['{', '~']) {
            refuse!("the program `{program}` may lie outside the served folder", "name it plainly");
        }
        bounds::require_inside(root, root.join(program).parent().unwrap_or(root), program)?;
    }
    let mut inputs = names("inputs", form.text("inputs"))?;
    if inputs.is_empty() {
        inputs.extend(Scaffold::new(&command, &[], root)?.inputs.iter().map(ToString::to_string));
        inputs.retain(|name| name != form.text("output").trim_start_matches("./"));
    }
    let evidence = json!({
        "command": command,
        "cases": cases(form.text("cases"))?,
        "given": checks(form.text("given"))?,
        "expect": checks(form.text("expect"))?,
        "output": form.filled("output"),
        "keep": names("keep", form.text("keep"))?,
        "rule": rule(form),
    });
    Ok(json!({
        "hypothesis": form.text("hypothesis"),
        "inputs": inputs,
        "evidence": (!command.is_empty()).then_some(evidence),
    }))
}

/// Lays the settings that are filled in over `contract`, and says whether there were any.
pub fn lay_over(contract: &mut Value, form: &Fields) -> Result<bool> {
    let mut settings = Vec::from_iter(form.filled("approval").map(|_| ("approval", json!(true))));
    for (field, key, is_number) in SETTINGS {
        let Some(text) = form.filled(field) else { continue };
        let count = || {
            parse_count(text)
                .map_err(|remedy| Error::input(format!("`{text}` is no number of {field}"), remedy))
        };
        settings.push((key, if is_number { count()?.into() } else { text.into() }));
    }
    let is_changed = !settings.is_empty();
    settings::lay_over(contract, settings);
    Ok(is_changed)
}
