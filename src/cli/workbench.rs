//! `workbench`: a report on one capability or provider.

use std::path::PathBuf;

use super::exit::ExitStatus;
use super::flags::Equipping;
use super::output;
use crate::base::error::Result;
use crate::base::table::Table;
use crate::base::text::literal;
use crate::ops::workbench::{CheckOutcome, check};

/// Check a capability or a provider, and print a report that is fit to paste into a bug report
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  inquest workbench c\n  inquest workbench model study.toml --live")]
pub struct Args {
    /// A capability; or model, fallback, reviewer, openai, openai-responses or anthropic
    name: String,
    /// A launch contract that has the route or the capability
    contract: Option<PathBuf>,
    /// Call the provider: a tool call over two turns, latency, retries and throughput
    #[arg(long)]
    live: bool,
    /// Print the checks as a JSON list
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: Equipping,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let checks = check(
        &args.name,
        &args.flags.source(args.contract.as_deref())?,
        &super::process::environment(),
        args.live,
    )?;
    let table = Table(
        checks
            .iter()
            .map(|check| vec![check.result.to_string(), check.name.clone(), check.detail.clone()])
            .collect(),
    );
    let version = env!("CARGO_PKG_VERSION");
    let kernel = sysinfo::System::kernel_version().unwrap_or_default();
    let title = format!(
        "workbench {} · Inquest {version} · Linux {} {}",
        literal(&args.name),
        literal(&kernel),
        std::env::consts::ARCH
    );
    let _ = if args.json {
        output::json(&checks)
    } else {
        output::say(format!("{title}\n\n{}", table.aligned().join("\n")))
    };
    Ok(if checks.iter().any(|check| check.result == CheckOutcome::Fail) {
        ExitStatus::Failure
    } else {
        ExitStatus::Success
    })
}
