//! `steer`: queues advice for the driver.

use std::path::PathBuf;

use super::directive::give;
use super::exit::ExitStatus;
use crate::base::error::Result;
use crate::ops::directive::Directive;

/// Queue advice for the driver's next turn; it is recorded, and changes no claim
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inquest steer artifacts/study 'Try eccentric orbits first.'")]
pub struct Args {
    /// The run directory
    dir: PathBuf,
    /// The advice
    #[arg(allow_hyphen_values = true)]
    message: String,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    give(Directive::Steer(args.message.clone()), &args.dir)
}
