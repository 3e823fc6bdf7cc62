//! `eval`: scores models and agents on a suite.

use std::path::PathBuf;

use serde_json::json;

use super::exit::ExitStatus;
use super::output;
use crate::base::document::{Document, typed};
use crate::base::error::Result;
use crate::base::text::literal;
use crate::eval::plan::{Contestant, Suite};
use crate::ops::settings::PROTOCOLS;

/// Run each case of a suite for each model, and write a leaderboard; repeated, go on with it
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  inquest init --example suite suite\n  inquest eval suite --model small --model large --base-url http://127.0.0.1:8080/v1"
)]
pub struct Args {
    /// A suite's file, or its folder
    suite: PathBuf,
    /// The evaluation's folder
    #[arg(long, short, value_name = "DIR", default_value = "artifacts/eval")]
    output: PathBuf,
    /// A model to score beside the reference plans; may be repeated
    #[arg(long, value_name = "NAME", requires = "base_url")]
    model: Vec<String>,
    /// The server of those models
    #[arg(long, value_name = "URL", requires = "model")]
    base_url: Option<String>,
    /// The protocol that the server speaks
    #[arg(long, default_value = "openai", value_parser = PROTOCOLS)]
    provider: String,
    /// The variable that holds the key
    #[arg(long, value_name = "NAME")]
    api_key_env: Option<String>,
    /// A file of [[contestant]] tables, for agents, reviewers and other settings
    #[arg(long, value_name = "FILE")]
    contestants: Option<PathBuf>,
    /// How often each case is run [default: the suite's]
    #[arg(long, value_name = "N")]
    seeds: Option<u64>,
}

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct ContestantsFile {
    contestant: Vec<Contestant>,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let suite = Suite::load(&args.suite)?;
    let services = super::process::runner_services()?;
    let mut others = match &args.contestants {
        Some(path) => Document::open(path)?.parse::<ContestantsFile>()?.contestant,
        None => Vec::new(),
    };
    for name in &args.model {
        let model = json!({
            "name": name,
            "base_url": args.base_url,
            "provider": args.provider,
            "api_key_env": args.api_key_env,
        });
        others.push(typed(&json!({"name": name, "model": model}))?);
    }
    let board = crate::eval::run(&suite, suite.plan(others, args.seeds)?, &args.output, &services, |line| {
        output::tell(literal(&line))
    })?;
    let next = if board.is_complete() { "" } else { "\nit is not complete; repeat the command to go on" };
    let _ = output::say(format!(
        "{}\n\nevaluation: {}{next}",
        board.table().aligned().join("\n"),
        output::path(&args.output)
    ));
    Ok(if board.is_complete() { ExitStatus::Success } else { ExitStatus::Resumable })
}
