//! What a Slurm array task runs. It is no command for people.

use super::exit::ExitStatus;
use crate::base::error::Result;
use crate::exec::backend::slurm::worker;

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    batch: u64,
    task: u32,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    worker::work(&std::env::current_dir()?, (args.batch, args.task), &super::process::environment())
        .map(|()| ExitStatus::Success)
}
