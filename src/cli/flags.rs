//! A launch contract from flags, or flags laid over a contract.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::base::document::{self, Document, typed};
use crate::base::error::{Error, Result, refuse};
use crate::base::phrase::{Mention, phrase};
use crate::base::text;
use crate::ledger::proposal::validate_text;
use crate::ops::settings::{self, Setting};
use crate::ops::source::Source;

/// What `--provider` takes.
pub const PROTOCOLS: [&str; 3] = ["openai", "openai-responses", "anthropic"];

#[derive(clap::Args, Default)]
#[command(next_help_heading = "In place of a contract, or over it")]
pub struct Flags {
    /// The statement to test
    #[arg(long, value_name = "TEXT", conflicts_with = "hypothesis_file")]
    hypothesis: Option<String>,
    /// A file that holds the hypothesis
    #[arg(long, value_name = "FILE")]
    hypothesis_file: Option<PathBuf>,
    /// Guidance for the model; never part of the hypothesis
    #[arg(long, value_name = "TEXT", conflicts_with = "instruction_file")]
    instruction: Option<String>,
    /// A file that holds the instruction
    #[arg(long, value_name = "FILE")]
    instruction_file: Option<PathBuf>,
    /// The completion policy
    #[arg(long, value_parser = ["answer", "repair"])]
    completion: Option<String>,
    /// A file or folder to copy in; may be repeated
    #[arg(long, value_name = "PATH")]
    input: Vec<String>,
    /// The campaign's seed
    #[arg(long)]
    seed: Option<u64>,
    #[command(flatten)]
    equipping: Equipping,
    /// The manifest of a program that is known to work, as the driver's starting point
    #[arg(long, value_name = "MANIFEST")]
    guided_commission: Option<PathBuf>,
    /// An agent to drive the campaign, in place of a model
    #[arg(long, value_parser = ["claude", "codex"], conflicts_with = "model")]
    agent: Option<String>,
    /// Trials at once
    #[arg(long, short, value_name = "N")]
    jobs: Option<u64>,
    /// How often a failed request is tried again
    #[arg(long, value_name = "N")]
    max_model_retries: Option<u32>,
    /// How many failures in a row send requests to the fallback
    #[arg(long, value_name = "N")]
    model_failover_after: Option<u32>,
    /// The time between heartbeats
    #[arg(long, value_name = "SECONDS")]
    command_heartbeat_seconds: Option<f64>,

    /// The budget of actions
    #[arg(long, value_name = "N")]
    max_iterations: Option<u64>,
    /// The budget of tokens
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// The budget of cost
    #[arg(long, value_name = "X")]
    max_cost: Option<f64>,
    /// What a million of the model's tokens cost
    #[arg(long, value_name = "INPUT,OUTPUT[,CACHED]", value_parser = price)]
    price: Option<Value>,
    /// The budget of active time
    #[arg(long, value_name = "SECONDS")]
    max_wall_seconds: Option<f64>,
    /// The time of one run or trial
    #[arg(long, value_name = "SECONDS")]
    max_command_seconds: Option<f64>,
    /// The memory of one run or trial
    #[arg(long, value_name = "MIB")]
    max_memory_mb: Option<u64>,
    /// The size of the workspace
    #[arg(long, value_name = "MIB")]
    max_workspace_mb: Option<u64>,
    /// The size of one file
    #[arg(long, value_name = "MIB")]
    max_file_mb: Option<u64>,
    /// How much output the model is shown at once
    #[arg(long, value_name = "N")]
    max_tool_output_chars: Option<u64>,
}

// The flags that say what a campaign runs with.
#[derive(clap::Args, Clone, Default)]
pub struct Equipping {
    /// The model's name
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The model server's address, such as http://127.0.0.1:8080/v1
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The protocol that the server speaks
    #[arg(long, value_parser = PROTOCOLS)]
    provider: Option<String>,
    /// The variable that holds the key
    #[arg(long, value_name = "NAME")]
    api_key_env: Option<String>,
    /// The model's window
    #[arg(long, value_name = "N")]
    context_tokens: Option<u64>,
    /// The sandbox
    #[arg(long, value_parser = ["auto", "bubblewrap", "landlock"])]
    sandbox: Option<String>,
    /// A folder of your own capabilities
    #[arg(long, value_name = "DIR")]
    capability_directory: Option<PathBuf>,
    /// A folder of your own skills
    #[arg(long, value_name = "DIR")]
    skills_directory: Option<PathBuf>,
}

impl Equipping {
    pub fn with_sandbox(sandbox: Option<String>) -> Self {
        Self { sandbox, ..Self::default() }
    }

    /// The contract at `path`, or an empty one, with these flags over it.
    pub fn source(&self, path: Option<&Path>) -> Result<Source> {
        Flags { equipping: self.clone(), hypothesis: path.is_none().then(String::new), ..Flags::default() }
            .source(path)
    }
}

fn price(text: &str) -> Result<Value, &'static str> {
    let amount = |part: &str| part.trim().parse::<f64>().ok().filter(|amount| amount.is_finite());
    match text.split(',').map(amount).collect::<Vec<_>>()[..] {
        [Some(input), Some(output)] => Ok(json!({"input": input, "output": output})),
        [Some(input), Some(output), Some(cached)] => {
            Ok(json!({"input": input, "output": output, "cached": cached}))
        }
        _ => Err("write it like 3,15 or 3,15,0.3"),
    }
}

impl Flags {
    /// A setting for each flag that is given.
    fn settings(&self) -> Vec<Setting> {
        // A flag's path is relative to the caller, and a contract's to the contract.
        let absolute = |path: &Option<PathBuf>| {
            json!(
                path.as_ref()
                    .map(|path| std::path::absolute(path).unwrap_or(path.clone()).display().to_string())
            )
        };
        let mib = |size: Option<u64>| json!(size.map(|size| size.saturating_mul(1 << 20)));
        let all = [
            ("hypothesis", json!(self.hypothesis)),
            ("instruction", json!(self.instruction)),
            ("completion", json!(self.completion)),
            ("inputs", json!(Some(&self.input).filter(|paths| !paths.is_empty()))),
            ("seed", json!(self.seed)),
            ("model.name", json!(self.equipping.model)),
            ("model.provider", json!(self.equipping.provider)),
            ("capability_directory", absolute(&self.equipping.capability_directory)),
            ("skills_directory", absolute(&self.equipping.skills_directory)),
            ("guided_commission", absolute(&self.guided_commission)),
            ("execution.jobs", json!(self.jobs)),
            ("agent.preset", json!(self.agent)),
            ("model.retries", json!(self.max_model_retries)),
            ("model.failover_after", json!(self.model_failover_after)),
            ("execution.heartbeat", json!(self.command_heartbeat_seconds)),
            ("model.base_url", json!(self.equipping.base_url)),
            ("model.api_key_env", json!(self.equipping.api_key_env)),
            ("model.context_tokens", json!(self.equipping.context_tokens)),
            ("execution.sandbox", json!(self.equipping.sandbox)),
            ("execution.tool_output", json!(self.max_tool_output_chars)),
            ("budget.actions", json!(self.max_iterations)),
            ("budget.tokens", json!(self.max_tokens)),
            ("budget.cost", json!(self.max_cost)),
            ("model.price", json!(self.price)),
            ("budget.wall", json!(self.max_wall_seconds)),
            ("budget.command", json!(self.max_command_seconds)),
            ("budget.memory", mib(self.max_memory_mb)),
            ("budget.workspace", mib(self.max_workspace_mb)),
            ("budget.file", mib(self.max_file_mb)),
        ];
        all.into_iter().filter(|(_, value)| !value.is_null()).collect()
    }

    /// The contract at `path`, if there is one, with these flags over it.
    pub fn source(&self, path: Option<&Path>) -> Result<Source> {
        let load = |path: &Path| match path.as_os_str() == "-" {
            true => Source::read(Document::from_stdin()?, path),
            false => Source::load(path),
        };
        self.over(path.map(load).transpose()?)
    }

    /// Like `source`, and with something that would test the hypothesis.
    pub fn runnable(&self, path: Option<&Path>) -> Result<Source> {
        let source = self.source(path)?;
        source.require_a_test(phrase![
            "add an [evidence] table, a [model] or an [agent], or ",
            Mention::GiveDriver
        ])?;
        Ok(source)
    }

    /// `base`, or an empty contract, with these flags over it.
    pub fn over(&self, base: Option<Source>) -> Result<Source> {
        let mut value = base.as_ref().map_or(json!({}), |source| json!(source.contract));
        settings::lay_over(&mut value, self.settings());
        let mut originals = base.as_ref().map(|source| source.originals.clone()).unwrap_or_default();
        let files = [("hypothesis", &self.hypothesis_file), ("instruction", &self.instruction_file)];
        for ((key, path), original) in files.into_iter().zip(&mut originals) {
            let Some(path) = path else { continue };
            let bytes = document::read(path)?;
            let text = text::decode(&bytes);
            if key == "hypothesis" {
                validate_text(key, &text)
                    .map_err(|flaw| Error::from(flaw).at(format!("{}:1", path.display())))?;
            }
            value[key] = text.trim().into();
            *original = Some(bytes);
        }
        if value["hypothesis"].is_null() {
            refuse!(
                "there is no hypothesis",
                "give a contract or --hypothesis-file; `inquest init` writes a contract to start from"
            );
        }
        if value["model"].is_object()
            && (value["model"]["name"].is_null() || value["model"]["base_url"].is_null())
        {
            refuse!("a model needs a name and an address", "give both --model and --base-url");
        }
        if self.agent.is_some() {
            value["model"] = Value::Null;
            value["fallback"] = Value::Null;
        }
        if self.seed.is_some() && value["agent"].is_object() {
            refuse!(
                "an agent could read --seed from the list of processes",
                "put `seed` in the contract, or leave it out"
            );
        }
        let contract = typed(&value)?;
        Ok(match base {
            Some(base) => Source { contract, originals, ..base },
            None => Source { originals, ..Source::new(contract, Path::new(".")) },
        })
    }
}
