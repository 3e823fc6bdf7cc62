//! `approve`: answers a retraction, or a verdict that waits.

use super::directive::give;
use super::exit::ExitStatus;
use super::invocation::RunDirectory;
use crate::base::error::Result;
use crate::ops::directive::Directive;

/// Grant or deny what waits for you: a driver's retraction, or a verdict under `approval = true`
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  inquest approve artifacts/study\n  inquest approve artifacts/study --deny 'The bound was right.'"
)]
pub struct Args {
    #[command(flatten)]
    dir: RunDirectory,
    /// Deny it
    #[arg(long)]
    deny: bool,
    /// Your words, for the record and the driver
    message: Option<String>,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let dir = args.dir.find()?;
    give(Directive::Approve { grants: !args.deny, message: args.message.clone(), request: None }, &dir)
}
