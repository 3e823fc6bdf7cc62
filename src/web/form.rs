//! Turning the fields of the launch form into keys of a contract. No field leads to any other key.

use std::path::Path;

use serde_json::{Value, json};

use super::bounds;
use super::typing::{self, cases, checks, names, scalar};
use crate::base::error::{Result, refuse};
use crate::ops::scaffold::Scaffold;
use crate::ops::settings::{self, ContractSetting, Syntax};
use crate::view::page::served::fields::Fields;

/// The settings that go over any contract.
const SETTINGS: [ContractSetting; 9] = [
    settings::INSTRUCTION,
    settings::MODEL,
    settings::BASE_URL,
    settings::PROVIDER,
    settings::KEY_VARIABLE,
    settings::WALL,
    settings::COMMAND_TIME,
    settings::TOKENS,
    settings::JOBS,
];

/// The settings of a fork's form.
pub const FORK_SETTINGS: [ContractSetting; 9] = [
    settings::FORK_ROW,
    settings::FORK_TRIALS,
    settings::INSTRUCTION,
    settings::MODEL,
    settings::BASE_URL,
    settings::KEY_VARIABLE,
    settings::ACTIONS,
    settings::TOKENS,
    settings::WALL,
];

/// The field of each setting by its name, for the templates.
pub fn setting_fields() -> Value {
    let described = |setting: &ContractSetting| {
        let mut field = json!(setting.field);
        field["is_prose"] = json!(setting.syntax == Syntax::Prose);
        if let Syntax::OneOf(choices) = setting.syntax {
            field["choices"] = json!(choices);
        }
        (setting.field.name, field)
    };
    SETTINGS.iter().chain(&FORK_SETTINGS).chain([&settings::HYPOTHESIS]).map(described).collect()
}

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
        inputs.extend(
            Scaffold::new(&command, &Default::default(), &[], root)?.inputs.iter().map(ToString::to_string),
        );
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
    let mut given = Vec::from_iter(form.filled("approval").map(|_| ("approval", json!(true))));
    for setting in SETTINGS {
        if let Some(text) = form.filled(setting.field.name) {
            given.push((setting.key, setting.read(text)?));
        }
    }
    settings::lay_over(contract, &given).map_err(|model| model.refusal("fill in both"))?;
    Ok(!given.is_empty())
}
