//! `mcp-bridge`: an agent's way to its runner. It is no command for people.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use super::exit::ExitStatus;
use crate::base::error::{Context, Result};

/// The MCP server that an `[agent]` is given. It only carries bytes to and from the runner.
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args {
    socket: PathBuf,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let mut socket = UnixStream::connect(&args.socket).cannot("connect to", &args.socket)?;
    let mut upward = socket.try_clone()?;
    std::thread::Builder::new().spawn(move || {
        pump(std::io::stdin().lock(), &mut upward).and_then(|()| upward.shutdown(std::net::Shutdown::Write))
    })?;
    pump(&mut socket, std::io::stdout().lock())?;
    Ok(ExitStatus::Success)
}

/// Unlike `io::copy`, it passes each piece on at once.
fn pump(mut from: impl Read, mut to: impl Write) -> std::io::Result<()> {
    let mut buffer = vec![0; 64 * 1024];
    while let length @ 1.. = from.read(&mut buffer)? {
        to.write_all(&buffer[..length]).and_then(|()| to.flush())?;
    }
    Ok(())
}
