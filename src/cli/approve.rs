//! `approve`: answers a retraction, or a verdict that waits.

use std::path::PathBuf;

use super::directive::give;
use super::exit::ExitStatus;
use crate::base::error::Result;
use crate::ops::directive::Directive;

/// Grant or deny what waits for you: a driver's retraction, or a verdict under `approval = true`
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  inquest approve artifacts/study\n  inquest approve artifacts/study --deny 'The bound was right.'"
)]
pub struct Args {
    /// The run directory; `inquest status` shows what waits there
    dir: PathBuf,
    /// Deny it
    #[arg(long)]
    deny: bool,
    /// Your words, for the record and the driver
    message: Option<String>,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    give(Directive::Approve { grants: !args.deny, message: args.message.clone(), request: None }, &args.dir)
}
