//! `watch`: follows new rows, one line a row. It only reads, so Ctrl-C stops nothing but the viewer.

use std::io::Write;
use std::path::Path;

use super::exit::ExitStatus;
use super::invocation::RunDirectory;
use super::output;
use crate::base::error::Result;
use crate::base::text;
use crate::base::text::inert_json;
use crate::process::identity::Liveness;
use crate::store::record::{Fold, Record};
use crate::store::transcript::Reader;
use crate::view::campaign::follow::Changes;
use crate::view::campaign::snapshot::{Phase, RunnerView, Snapshot};
use crate::view::campaign::{reading, status};
use crate::view::imported;
use crate::view::words::rows;

/// Follow a campaign until it ends or pauses
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inquest watch artifacts/study --exit-status && echo completed")]
pub struct Args {
    #[command(flatten)]
    dir: RunDirectory,
    /// Print each row as it is in the transcript
    #[arg(long)]
    jsonl: bool,
    /// Exit with the campaign's own code
    #[arg(long)]
    exit_status: bool,
    /// How many earlier rows to print first
    #[arg(long, value_name = "ROWS", default_value_t = 200)]
    tail: u64,
}

/// A campaign that is being followed, whichever program wrote it.
enum Followed {
    Own { record: Box<Record>, fold: Box<Fold>, printed: Reader },
    Imported(imported::Log),
}

impl Followed {
    fn open(dir: &Path, args: &Args) -> Result<Self> {
        if imported::detect(dir) {
            return Ok(Self::Imported(imported::Log::open(dir, args.tail as usize)));
        }
        let record = Box::new(Record::open(dir)?);
        let fold = Box::new(record.fold()?);
        Ok(Self::Own {
            printed: record.reader_at(fold.state.rows.saturating_sub(args.tail) + 1)?,
            record,
            fold,
        })
    }

    fn print_new(&mut self, jsonl: bool) -> Result<()> {
        let mut out = std::io::BufWriter::new(std::io::stdout().lock());
        loop {
            let line = match self {
                Self::Own { printed, .. } => printed.next_row()?.map(|row| {
                    if jsonl { text::lossy(printed.line()).into_owned() } else { rows::line(&row) }
                }),
                Self::Imported(log) => log.next_entry().map(|entry| match jsonl {
                    true if !entry.kind.is_empty() => entry.raw,
                    true => serde_json::json!({"kind": "damaged", "text": entry.raw}).to_string(),
                    false => entry.line,
                }),
            };
            let Some(line) = line else { return Ok(out.flush()?) };
            writeln!(out, "{}", inert_json(&line))?;
        }
    }

    /// The snapshot, unless the runner is known to be alive.
    fn without_runner(&mut self, dir: &Path) -> Result<Option<Snapshot>> {
        Ok(match self {
            Self::Own { record, fold, .. } => {
                (RunnerView::of(dir).state != Liveness::Alive).then(|| Snapshot::refresh(record, fold))
            }
            Self::Imported(_) => {
                imported::runner(dir).is_none().then(|| reading::snapshot(dir)).transpose()?
            }
        })
    }
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let dir = &args.dir.find()?;
    let changes = Changes::of(dir);
    let mut followed = Followed::open(dir, args)?;
    loop {
        followed.print_new(args.jsonl)?;
        if let Some(snapshot) = followed.without_runner(dir)? {
            let at_rest = !matches!(snapshot.phase, Phase::Initialized | Phase::Running | Phase::Incomplete);
            if snapshot.runner.state == Liveness::Dead
                || at_rest && snapshot.runner.state == Liveness::Unknown
            {
                followed.print_new(args.jsonl)?;
                if !args.jsonl {
                    output::say(format!("\n{}", status::render(&snapshot)))?;
                }
                return Ok(if at_rest && !args.exit_status {
                    ExitStatus::Success
                } else {
                    snapshot.phase.into()
                });
            }
        }
        changes.wait();
    }
}
