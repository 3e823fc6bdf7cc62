//! `mcp`: a runner whose driver is an MCP client on stdio. Nothing else may be printed to stdout.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::exit::Exit;
use super::flags::Flags;
use super::{announce, attend, output, run};
use crate::base::document::Flaw;
use crate::base::error::{Context, ErrorKind, Result};
use crate::driver::desk::Desk;
use crate::driver::mcp;
use crate::runner::resume::{Opening, Permit};
use crate::runner::{Runner, launch};
use crate::store::host::TICK;
use crate::store::record::Record;
use crate::view::snapshot::Snapshot;

/// A client that reconnects starts this process while the last one is still leaving.
const HANDOVER: Duration = Duration::from_secs(8);

/// Run a campaign whose driver is an MCP client on stdin and stdout
#[derive(clap::Args)]
#[command(
    args_override_self = true,
    after_help = "Example:\n  claude mcp add inquest -- inquest mcp /srv/study/inquest.toml --output /srv/study/run"
)]
pub struct Args {
    /// A launch contract, with no [model] or [agent]
    contract: Option<PathBuf>,
    /// The run directory; a client that reconnects goes on with it
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// Also go on after a pause
    #[arg(long)]
    resume: bool,
    /// Go on although a runtime or a data set differs from the recorded one
    #[arg(long)]
    accept_runtime_change: bool,
    #[command(flatten)]
    flags: Flags,
}

pub fn main(args: &Args) -> Result<Exit> {
    let (mut source, dir, mut parts) =
        (args.flags.source(args.contract.as_deref())?, run::directory(Some(&args.output))?, attend::parts()?);
    if source.contract.has_free_driver() {
        let key = if source.contract.model.is_some() { "model" } else { "agent" };
        return Err(source.locate(Flaw::new(
            key,
            "under `mcp` the client is the driver",
            format!("remove [{key}], or use `inquest run`"),
        )));
    }
    (source.origin, parts.interrupt) = (Some(run::origin(&source)?), parts.interrupt.only_stopping());
    let (interrupt, start, permit) = (
        parts.interrupt.clone(),
        Instant::now(),
        Permit { lift_pause: args.resume, runtime_change: args.accept_runtime_change },
    );
    let opening = loop {
        match launch::launch(&source, &dir, parts.clone(), permit) {
            Err(error) if error.kind() == ErrorKind::Locked && start.elapsed() < HANDOVER => {
                std::thread::sleep(TICK)
            }
            opening => break opening?,
        }
    };
    let mut runner =
        if let Opening::Ready(ready) = opening { Some(Runner::new(*ready, None)?) } else { None };
    let desk = match &mut runner {
        Some(runner) => runner.open_desk(),
        None => Desk::new(&source.contract.hypothesis, &Record::open(&dir)?.fold()?.state),
    };
    let hang_up = interrupt.clone();
    mcp::serve_stdio(Arc::clone(&desk), move || hang_up.hang_up())?;
    let fault = runner.and_then(|mut runner| runner.host(&desk).err());
    let snapshot = Snapshot::read(&dir)?;
    let reason = fault.as_ref().map(ToString::to_string).or(snapshot.reason.clone()).unwrap_or_default();
    desk.close(&format!(
        "The campaign is {} · {}: {reason}. It takes no action now.",
        snapshot.phase_label, snapshot.headline
    ));
    fault.iter().for_each(output::complain);
    announce::announce(&dir, &snapshot, source.contract.notify.as_ref(), &source.folder);
    while interrupt.pending().is_none() {
        std::thread::sleep(TICK);
    }
    // The last answers are on their way out.
    std::thread::sleep(TICK * 2);
    Ok(snapshot.phase.into())
}

/// The MCP server that an `[agent]` is given. It only carries bytes to and from the runner.
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Bridge {
    socket: PathBuf,
}

pub fn bridge(args: &Bridge) -> Result<Exit> {
    let mut socket = UnixStream::connect(&args.socket).cannot("connect to", &args.socket)?;
    let mut upward = socket.try_clone()?;
    std::thread::Builder::new().spawn(move || {
        pump(std::io::stdin().lock(), &mut upward).and_then(|()| upward.shutdown(std::net::Shutdown::Write))
    })?;
    pump(&mut socket, std::io::stdout().lock())?;
    Ok(Exit::Success)
}

/// Unlike `io::copy`, it passes each piece on at once.
fn pump(mut from: impl Read, mut to: impl Write) -> std::io::Result<()> {
    let mut buffer = vec![0; 64 * 1024];
    while let length @ 1.. = from.read(&mut buffer)? {
        to.write_all(&buffer[..length]).and_then(|()| to.flush())?;
    }
    Ok(())
}
