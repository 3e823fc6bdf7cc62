//! What a Dask worker starts for a runner, in its machine's cache. It is no command for people.

use super::exit::ExitStatus;
use crate::base::error::Result;
use crate::exec::backend::dask::node;

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {}

pub fn main(_: &Args) -> Result<ExitStatus> {
    node::serve(&std::env::current_dir()?, &super::process::environment()).map(|()| ExitStatus::Success)
}
