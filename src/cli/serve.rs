//! `serve`: a campaign's owner, on stdin and stdout.

use std::io::{BufRead, Read, Write};
use std::sync::mpsc::{RecvTimeoutError, sync_channel};

use super::exit::ExitStatus;
use super::output;
use crate::api::Setup;
use crate::api::serve::Transport;
use crate::base::error::Result;
use crate::base::limits::LINE_BYTES;
use crate::base::text::inert_json;
use crate::process::clock::TICK;

/// Own campaigns over stdin and stdout, with one JSON request a line
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  printf '%s\\n' '{\"op\": \"open\", \"dir\": \"artifacts/study\"}' '{\"op\": \"state_hash\"}' | inquest serve"
)]
pub struct Args {}

/// The next line. Of one that is too long, only enough to show that is kept.
fn read_line(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    input.take(LINE_BYTES as u64 + 1).read_until(b'\n', &mut line).ok().filter(|length| *length > 0)?;
    if line.len() > LINE_BYTES && !line.ends_with(b"\n") {
        input.skip_until(b'\n').ok()?;
    }
    Some(line)
}

pub fn main(_: &Args) -> Result<ExitStatus> {
    let services = super::process::runner_services()?;
    let (sender, lines) = sync_channel(0);
    let interrupt = services.interrupt.clone();
    let mut transport = Transport::new(Setup(services)).for_audience(super::process::audience());
    std::thread::Builder::new().spawn(move || {
        let mut input = std::io::stdin().lock();
        while read_line(&mut input).is_some_and(|line| sender.send(line).is_ok()) {}
    })?;
    loop {
        let signal = interrupt.pending();
        match lines.recv_timeout(TICK) {
            Ok(line) if line.trim_ascii().is_empty() => {}
            Ok(line) => {
                writeln!(std::io::stdout().lock(), "{}", inert_json(&transport.answer(&line).to_string()))?
            }
            Err(RecvTimeoutError::Timeout) => {
                transport.idle().unwrap_or_else(|error| output::complain(&error))
            }
            Err(RecvTimeoutError::Disconnected) => return Ok(ExitStatus::Success),
        }
        if let Some(signal) = signal {
            return Ok(if signal == nix::sys::signal::Signal::SIGINT {
                ExitStatus::Cancelled
            } else {
                ExitStatus::Resumable
            });
        }
    }
}
