//! The one table of the settings that front ends offer, and laying those that were given over a contract.

use std::path::Path;

use serde_json::{Value, json};

use super::directive::parse_span;
use crate::base::error::{Error, Result};
use crate::contract::Jobs;

/// What `--provider` takes.
pub const PROTOCOLS: [&str; 3] = ["openai", "openai-responses", "anthropic"];

/// How a setting's value is typed.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Word,
    /// Sentences, for which a form has several lines.
    Prose,
    OneOf(&'static [&'static str]),
    /// A list, to which each use of the flag adds a word.
    Words,
    /// A path that is relative to the caller, whereas a contract's are relative to the contract.
    Path,
    Count,
    /// A count, or "auto".
    Jobs,
    Mebibytes,
    Number,
    /// Seconds, or a duration with its unit.
    Time,
    Price,
}

/// A setting as a form shows it.
#[derive(Clone, Copy, Default, serde::Serialize)]
pub struct FormField {
    /// Its name in a web form.
    pub name: &'static str,
    pub label: &'static str,
    pub hint: &'static str,
}

#[derive(Clone, Copy)]
pub struct ContractSetting {
    /// A dotted key of the contract. It is empty for a fork's own arguments, which change no contract.
    pub key: &'static str,
    pub flag: &'static str,
    pub short_flag: Option<char>,
    /// What stands for the value in the flag's help.
    pub value_name: &'static str,
    pub syntax: Syntax,
    pub help: &'static str,
    /// It is empty for a setting that no form offers.
    pub field: FormField,
}

/// A setting's key, and its new value.
pub type KeyValue = (&'static str, Value);

const fn setting(
    key: &'static str,
    flag: &'static str,
    value_name: &'static str,
    syntax: Syntax,
) -> ContractSetting {
    let field = FormField { name: "", label: "", hint: "" };
    ContractSetting { key, flag, short_flag: None, value_name, syntax, help: "", field }
}

pub const HYPOTHESIS: ContractSetting = setting("hypothesis", "hypothesis", "TEXT", Syntax::Prose)
    .help("The statement to test")
    .field("hypothesis", "Hypothesis", "the statement to test");
pub const INSTRUCTION: ContractSetting = setting("instruction", "instruction", "TEXT", Syntax::Prose)
    .help("Guidance for the model; never part of the hypothesis")
    .field("instruction", "Instruction", "guidance for the model; never part of the hypothesis");
pub const SEED: ContractSetting = setting("seed", "seed", "SEED", Syntax::Count).help("The campaign's seed");
pub const MODEL: ContractSetting = setting("model.name", "model", "NAME", Syntax::Word)
    .help("The model's name")
    .field("model", "Model", "its name on the server");
pub const BASE_URL: ContractSetting = setting("model.base_url", "base-url", "URL", Syntax::Word)
    .help("The model server's address, such as http://127.0.0.1:8080/v1")
    .field("base_url", "Base URL", "such as http://127.0.0.1:8080/v1");
pub const PROVIDER: ContractSetting =
    setting("model.provider", "provider", "PROVIDER", Syntax::OneOf(&PROTOCOLS))
        .help("The protocol that the server speaks")
        .field("provider", "Protocol", "as it is, or openai");
pub const KEY_VARIABLE: ContractSetting = setting("model.api_key_env", "api-key-env", "NAME", Syntax::Word)
    .help("The variable that holds the key")
    .field("api_key_env", "Key variable", "the variable's name, never the key");
pub const SANDBOX: ContractSetting =
    setting("execution.sandbox", "sandbox", "SANDBOX", Syntax::OneOf(&["auto", "bubblewrap", "landlock"]))
        .help("The sandbox");
pub const CAPABILITIES: ContractSetting =
    setting("capability_directory", "capability-directory", "DIR", Syntax::Path)
        .help("A folder of your own capabilities")
        .field("capability_directory", "Capabilities", "a folder of your own");
pub const AGENT: ContractSetting =
    setting("agent.preset", "agent", "AGENT", Syntax::OneOf(&["claude", "codex"]))
        .help("An agent to drive the campaign, in place of a model");
pub const JOBS: ContractSetting = setting("execution.jobs", "jobs", "N", Syntax::Jobs)
    .short('j')
    .help("Trials at once, or auto")
    .field("jobs", "Trials at once", "");
pub const ACTIONS: ContractSetting = setting("budget.actions", "max-iterations", "N", Syntax::Count)
    .help("The budget of actions")
    .field("actions", "Actions", "the budget of actions");
pub const TOKENS: ContractSetting = setting("budget.tokens", "max-tokens", "N", Syntax::Count)
    .help("The budget of tokens")
    .field("tokens", "Tokens", "the budget of tokens");
pub const WALL: ContractSetting = setting("budget.wall", "max-wall-seconds", "SECONDS", Syntax::Time)
    .help("The budget of active time")
    .field("wall", "Time in all", "such as 6h; a bare number is seconds");
pub const COMMAND_TIME: ContractSetting =
    setting("budget.command", "max-command-seconds", "SECONDS", Syntax::Time)
        .help("The time of one run or trial")
        .field("command_time", "Time of one trial", "such as 10m");
pub const FORK_ROW: ContractSetting = setting("", "at", "SEQ", Syntax::Count)
    .help("The last row that the child shares [default: the parent's last]")
    .field("at", "From row", "the last row to share; by default the newest");
pub const FORK_TRIALS: ContractSetting = setting("", "max-trials", "N", Syntax::Count)
    .help("Go on with each attempt that ran out of trials, with those and its level, up to so many a group")
    .field("max_trials", "Trials to go on to", "for an attempt that ran out of trials");

/// What a campaign asks.
pub const QUESTION: &[ContractSetting] = &[
    HYPOTHESIS,
    INSTRUCTION,
    setting("completion", "completion", "COMPLETION", Syntax::OneOf(&["answer", "repair"]))
        .help("The completion policy"),
    setting("inputs", "input", "PATH", Syntax::Words).help("A file or folder to copy in; may be repeated"),
    SEED,
];

/// What it runs with.
pub const EQUIPMENT: &[ContractSetting] = &[
    MODEL,
    BASE_URL,
    PROVIDER,
    KEY_VARIABLE,
    setting("model.context_tokens", "context-tokens", "N", Syntax::Count).help("The model's window"),
    SANDBOX,
    CAPABILITIES,
    setting("skills_directory", "skills-directory", "DIR", Syntax::Path).help("A folder of your own skills"),
];

/// How it runs, and within which budget.
pub const CONDUCT: &[ContractSetting] = &[
    setting("guided_commission", "guided-commission", "MANIFEST", Syntax::Path)
        .help("The manifest of a program that is known to work, as the driver's starting point"),
    AGENT,
    JOBS,
    setting("model.retries", "max-model-retries", "N", Syntax::Count)
        .help("How often a failed request is tried again"),
    setting("model.failover_after", "model-failover-after", "N", Syntax::Count)
        .help("How many failures in a row send requests to the fallback"),
    setting("execution.heartbeat", "command-heartbeat-seconds", "SECONDS", Syntax::Time)
        .help("The time between heartbeats"),
    ACTIONS,
    TOKENS,
    setting("budget.cost", "max-cost", "X", Syntax::Number).help("The budget of cost"),
    setting("model.price", "price", "INPUT,OUTPUT[,CACHED]", Syntax::Price)
        .help("What a million of the model's tokens cost"),
    WALL,
    COMMAND_TIME,
    setting("budget.memory", "max-memory-mb", "MIB", Syntax::Mebibytes)
        .help("The memory of one run or trial"),
    setting("budget.workspace", "max-workspace-mb", "MIB", Syntax::Mebibytes)
        .help("The size of the workspace"),
    setting("budget.file", "max-file-mb", "MIB", Syntax::Mebibytes).help("The size of one file"),
    setting("execution.tool_output", "max-tool-output-chars", "N", Syntax::Count)
        .help("How much output the model is shown at once"),
];

/// Every setting of a contract, in the order of the help.
pub fn all() -> impl Iterator<Item = &'static ContractSetting> {
    QUESTION.iter().chain(EQUIPMENT).chain(CONDUCT)
}

impl Syntax {
    /// The value as a contract has it, or why the text is none. A number that is not finite gives null.
    pub fn parse(self, text: &str) -> Result<Value, String> {
        let count = || text.parse::<u64>().map_err(|error| error.to_string());
        let number = || text.parse::<f64>().map(Value::from).map_err(|error| error.to_string());
        match self {
            Self::Word | Self::Prose | Self::OneOf(_) | Self::Words => Ok(text.into()),
            Self::Path => Ok(absolute(Path::new(text))),
            Self::Jobs if text == Jobs::AUTO => Ok(text.into()),
            Self::Count | Self::Jobs => count().map(Value::from),
            Self::Mebibytes => count().map(|size| size.saturating_mul(1 << 20).into()),
            Self::Number => number(),
            Self::Time if parse_span(text).is_ok() => Ok(text.into()),
            Self::Time => number(),
            Self::Price => price(text),
        }
    }
}

pub fn absolute(path: &Path) -> Value {
    std::path::absolute(path).unwrap_or(path.to_owned()).display().to_string().into()
}

fn price(text: &str) -> Result<Value, String> {
    let amount = |part: &str| part.trim().parse::<f64>().ok().filter(|amount| amount.is_finite());
    match text.split(',').map(amount).collect::<Vec<_>>()[..] {
        [Some(input), Some(output)] => Ok(json!({"input": input, "output": output})),
        [Some(input), Some(output), Some(cached)] => {
            Ok(json!({"input": input, "output": output, "cached": cached}))
        }
        _ => Err("write it like 3,15 or 3,15,0.3".to_owned()),
    }
}

impl ContractSetting {
    const fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    const fn short(self, letter: char) -> Self {
        Self { short_flag: Some(letter), ..self }
    }

    const fn field(self, name: &'static str, label: &'static str, hint: &'static str) -> Self {
        Self { field: FormField { name, label, hint }, ..self }
    }

    /// The value that is typed into its field of a form.
    #[cfg_attr(not(feature = "web"), expect(dead_code))]
    pub fn read(&self, text: &str) -> Result<Value> {
        let refusal = || match self.syntax {
            Syntax::Time => Error::input(format!("`{text}` is no amount of time"), "write it like 90s or 2h"),
            _ => Error::input(
                format!("`{text}` is no number of {}", self.field.name),
                "give a whole number, in digits alone",
            ),
        };
        self.syntax.parse(text).ok().filter(|value| !value.is_null()).ok_or_else(refusal)
    }

    /// The flag that gives it the value `text`. They are one word, so that no value is taken for a flag.
    #[cfg_attr(not(any(feature = "tui", feature = "web")), expect(dead_code))]
    pub fn flag_with(&self, text: &str) -> String {
        format!("--{}={text}", self.flag)
    }
}

/// After the settings, the contract has a model without a name or without an address.
#[derive(Debug)]
pub struct IncompleteModel;

impl IncompleteModel {
    /// `hint` is in the terms of the front end.
    pub fn refusal(self, hint: &str) -> Error {
        Error::input("a model needs a name and an address", hint)
    }
}

/// A model or an agent that is named takes the other's place, and a model does not inherit another one's price.
pub fn lay_over(contract: &mut Value, given: &[KeyValue]) -> Result<(), IncompleteModel> {
    let value_of =
        |setting: ContractSetting| given.iter().find(|(key, _)| *key == setting.key).map(|(_, value)| value);
    if let Some(name) = value_of(MODEL) {
        contract["agent"] = Value::Null;
        if contract["model"].is_object() && contract["model"]["name"] != *name {
            contract["model"]["price"] = Value::Null;
        }
    }
    for (key, value) in given {
        let place = key.split('.').fold(&mut *contract, |table, part| &mut table[part]);
        *place = value.clone();
    }
    let model = &contract["model"];
    if model.is_object() && (model["name"].is_null() || model["base_url"].is_null()) {
        return Err(IncompleteModel);
    }
    if value_of(AGENT).is_some() {
        contract["model"] = Value::Null;
        contract["fallback"] = Value::Null;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::document::typed;
    use crate::contract::Contract;

    #[test]
    fn a_named_model_keeps_only_its_own_price_and_leaves_no_agent() {
        let named = |name: &str| ("model.name", json!(name));
        for (settings, price) in [
            (vec![named("old")], json!(3)),
            (vec![named("new")], Value::Null),
            (vec![("model.price", json!(5)), named("new")], json!(5)),
        ] {
            let mut contract = json!({"model": {"name": "old", "base_url": "u", "price": 3}, "agent": {}});
            lay_over(&mut contract, &settings).unwrap();
            assert_eq!(contract["model"]["price"], price);
            assert_eq!(contract["agent"], Value::Null);
        }
    }

    #[test]
    fn each_setting_is_a_key_of_the_contract_and_gives_a_value_of_its_type() {
        for setting in all() {
            let value = match setting.syntax {
                Syntax::OneOf(words) => setting.syntax.parse(words[0]).unwrap(),
                Syntax::Words => json!(["a"]),
                Syntax::Price => setting.syntax.parse("1,2").unwrap(),
                syntax => syntax.parse("7").unwrap(),
            };
            let mut contract = json!({"hypothesis": "h", "model": {"name": "m", "base_url": "http://h"}});
            lay_over(&mut contract, &[(setting.key, value)]).unwrap();
            typed::<Contract>(&contract).expect(setting.flag);
        }
    }
}
