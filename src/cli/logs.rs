//! `logs`: a trial's whole output, also while it runs.

use std::time::Duration;

use super::exit::ExitStatus;
use super::invocation::RunDirectory;
use super::output;
use super::relay::Relay;
use crate::base::digest::Digest;
use crate::base::error::{Result, refuse};
use crate::base::text::{clip, literal};
use crate::process::identity::Liveness;
use crate::store::record::Record;
use crate::view::campaign::snapshot::RunnerView;
use crate::view::results::logs::{self, LogQuery};

const POLL: Duration = Duration::from_millis(100);

/// Print a trial's whole output, also while it runs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inquest logs artifacts/study 3 --stderr")]
pub struct Args {
    #[command(flatten)]
    dir: RunDirectory,
    /// The trial's number [default: what is running, else the first invalid one, else the last]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    trial: Option<u64>,
    /// The claim [default with TRIAL: the root]
    #[arg(long, value_name = "ID")]
    claim: Option<String>,
    /// The attempt's number [default with TRIAL: the latest]
    #[arg(long, value_name = "N")]
    attempt: Option<u32>,
    /// Print its stderr alone; without this, each stream goes to this command's own
    #[arg(long)]
    stderr: bool,
    /// Go on until the trial ends
    #[arg(long, short)]
    follow: bool,
    /// Print the bytes as they are, with colours and control codes
    #[arg(long)]
    raw: bool,
}

impl Args {
    /// Passes on what `news` gives of each stream, from where that stream has got to.
    fn relay(
        &self,
        relays: &mut [Relay; 2],
        is_last: bool,
        news: impl Fn(usize, usize) -> Result<Vec<u8>>,
    ) -> Result<()> {
        for (stream, relay) in relays.iter_mut().enumerate().skip(self.stderr.into()) {
            let mut out: Box<dyn std::io::Write> = if stream == 0 || self.stderr {
                Box::new(std::io::stdout())
            } else {
                Box::new(std::io::stderr())
            };
            relay.pass(&news(stream, relay.taken)?, &mut out)?;
            if is_last {
                relay.finish(&mut out)?;
            }
        }
        Ok(())
    }
}

/// Shows what a judge printed, apart from the command's stdout, and says whether there was any.
fn show_judge(record: &Record, objects: [Option<Digest>; 2], gap: &str) -> Result<bool> {
    let printed = objects.into_iter().flatten().map(|digest| record.read_object(digest));
    let printed = printed.collect::<Result<Vec<_>>>()?;
    if !printed.is_empty() {
        output::tell(format!("{gap}== the judge =="));
    }
    for bytes in &printed {
        let mut relay = Relay::default();
        relay.pass(&[bytes.trim_ascii_end(), b"\n"].concat(), &mut std::io::stderr())?;
        relay.finish(&mut std::io::stderr())?;
    }
    Ok(!printed.is_empty())
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let dir = args.dir.find()?;
    let record = Record::open(&dir)?;
    let wanted = LogQuery { claim: args.claim.as_deref(), attempt: args.attempt, trial: args.trial };
    let mut fold = record.fold()?;
    let new_relays = || [(); 2].map(|()| Relay::raw(args.raw));
    let mut relays = new_relays();
    let mut chosen = None;
    let mut has_title = false;
    loop {
        // The runner is looked at first, so that its last rows are read after it has gone.
        let is_live = RunnerView::of(&dir).state != Liveness::Dead;
        fold.catch_up()?;
        let state = &fold.state;
        if chosen.is_none() {
            chosen = logs::choose(&record, state, &wanted, is_live)?;
        }
        let waits = args.follow && is_live && state.ended.is_none();
        match chosen {
            None if waits => {}
            None => refuse!("no such trial has begun", "`inquest trials` lists those that have finished"),
            Some(subject) => {
                if let Some(logged) = subject.logged(&record, state)? {
                    let rest = |stream: usize, taken: usize| {
                        let whole = logs::recorded(&record, logged.streams[stream])?;
                        Ok(whole.get(taken..).unwrap_or_default().to_vec())
                    };
                    args.relay(&mut relays, true, rest)?;
                    let gap = if relays.iter().any(|relay| relay.is_mid_line) { "\n" } else { "" };
                    let gap = if show_judge(&record, logged.judges, gap)? { "" } else { gap };
                    output::tell(format!("{gap}{}", literal(&clip(&logged.title, 1000))));
                    if !(waits && logged.leads_to_trials) {
                        return Ok(ExitStatus::Success);
                    }
                    chosen = None;
                    relays = new_relays();
                    has_title = false;
                    continue;
                }
                let title = subject.running(state, is_live, waits)?;
                if !std::mem::replace(&mut has_title, true) {
                    output::tell(literal(&title));
                }
                args.relay(&mut relays, !waits, |stream, taken| {
                    Ok(subject.so_far(&record, state, stream, taken as u64))
                })?;
                if !waits {
                    return Ok(ExitStatus::Success);
                }
            }
        }
        std::thread::sleep(POLL);
    }
}
