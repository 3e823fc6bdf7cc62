//! `mcp`: a runner whose driver is an MCP client on stdio. Nothing else may be printed to stdout.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::exit::ExitStatus;
use super::flags::Flags;
use super::{attend, invocation, output};
use crate::base::document::Flaw;
use crate::base::error::{ErrorKind, Result};
use crate::driver::mcp::{self, SharedQueueLink};
use crate::driver::queue::ActionQueue;
use crate::ledger::event::Pauser;
use crate::ops::announce;
use crate::ops::resume::Permit;
use crate::ops::run;
use crate::ops::source::Source;
use crate::process::clock::TICK;
use crate::process::interrupt::Interrupt;
use crate::runner::handle::Runner;
use crate::store::record::Record;
use crate::view::campaign::reading;
use crate::view::campaign::snapshot::Snapshot;
use crate::view::told::outcome;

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

pub fn main(args: &Args) -> Result<ExitStatus> {
    let mut source = args.flags.source(args.contract.as_deref())?;
    let dir = invocation::directory(Some(&args.output))?;
    let services = super::process::runner_services()?;
    if source.contract.has_free_driver() {
        let key = if source.contract.model.is_some() { "model" } else { "agent" };
        return Err(source.locate(Flaw::new(
            key,
            "under `mcp` the client is the driver",
            format!("remove [{key}], or use `inquest run`"),
        )));
    }
    source.origin = Some(invocation::origin(&source)?);
    let interrupt = services.interrupt.clone();
    let permit =
        Permit { lift_pause: args.resume, runtime_change: args.accept_runtime_change, revise: false };
    let open = |permit| {
        let start = Instant::now();
        loop {
            match run::open(&source, &dir, services.clone(), permit) {
                Err(error) if error.kind() == ErrorKind::Locked && start.elapsed() < HANDOVER => {
                    std::thread::sleep(TICK)
                }
                opening => break opening?.into_runner(),
            }
        }
    };
    let mut runner = open(permit)?;
    let queue_link = SharedQueueLink::new(match &mut runner {
        Some(runner) => runner.open_queue(),
        None => ActionQueue::new(&source.contract.statement(), &Record::open(&dir)?.fold()?.state, || {}),
    });
    let hang_up = interrupt.clone();
    mcp::serve_stdio(queue_link.clone(), move || hang_up.hang_up())?;
    let phase = loop {
        let snapshot = serve(runner, &queue_link, &dir, &source)?;
        if snapshot.paused_by != Some(Pauser::Approval) || !is_answered(&dir, &queue_link, &interrupt)? {
            break snapshot.phase;
        }
        runner = open(Permit { lift_pause: false, ..permit })?;
        if let Some(runner) = &mut runner {
            queue_link.connect(runner.open_queue());
        }
    };
    while interrupt.pending().is_none() {
        std::thread::sleep(TICK);
    }
    // The last answers are on their way out.
    std::thread::sleep(TICK * 2);
    Ok(phase.into())
}

/// Serves the client until the runner has left, and from then on tells it why.
fn serve(
    runner: Option<Runner>,
    queue_link: &SharedQueueLink,
    dir: &Path,
    source: &Source,
) -> Result<Snapshot> {
    let notify = source.contract.notify.as_ref();
    let fault = runner.and_then(|mut runner| {
        if let Some(notify) = notify {
            runner.observe(announce::early_notifier(
                dir,
                notify,
                &source.folder,
                &super::process::environment(),
            ));
        }
        runner.serve().err()
    });
    let snapshot = reading::snapshot(dir)?;
    let reason = fault
        .as_ref()
        .map(ToString::to_string)
        .or(snapshot.reason.clone().map(String::from))
        .unwrap_or_default();
    queue_link.note_unanswered((snapshot.paused_by == Some(Pauser::Approval)).then(Instant::now));
    queue_link.queue().close(&match snapshot.paused_by {
        Some(Pauser::Approval) => outcome::AWAITING_OPERATOR.to_owned(),
        _ => format!(
            "The campaign is {} · {}: {reason}. It takes no action now.",
            snapshot.phase_label, snapshot.headline
        ),
    });
    if let Some(fault) = &fault {
        output::complain(fault);
    }
    attend::announce(dir, &snapshot, notify, &source.folder);
    Ok(snapshot)
}

/// Waits until the operator has answered, or the client has left.
fn is_answered(dir: &Path, queue_link: &SharedQueueLink, interrupt: &Interrupt) -> Result<bool> {
    let mut fold = Record::open(dir)?.fold()?;
    while fold.state.awaits_operator() && fold.state.ended.is_none() && interrupt.pending().is_none() {
        std::thread::sleep(TICK);
        let looked_at = Instant::now();
        fold.catch_up()?;
        if fold.state.awaits_operator() {
            queue_link.note_unanswered(Some(looked_at));
        }
    }
    Ok(interrupt.pending().is_none())
}
