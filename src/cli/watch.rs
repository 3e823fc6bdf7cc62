//! `watch`: follows new rows, one line a row. It only reads, so Ctrl-C stops nothing but the viewer.

use std::io::Write;
use std::path::PathBuf;

use super::exit::Exit;
use super::{output, status};
use crate::base::error::Result;
use crate::base::text;
use crate::process::identity::Liveness;
use crate::store::record::Record;
use crate::view::follow::Changes;
use crate::view::rows;
use crate::view::snapshot::{Phase, RunnerView, Snapshot};

/// Follow a campaign until it ends or pauses
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inquest watch artifacts/study --exit-status && echo completed")]
pub struct Args {
    /// The run directory
    dir: PathBuf,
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

pub fn main(args: &Args) -> Result<Exit> {
    let record = Record::open(&args.dir)?;
    let (changes, mut fold) = (Changes::of(&args.dir), record.fold()?);
    let mut printed = record.reader_at(fold.state.rows.saturating_sub(args.tail) + 1)?;
    let mut print_new = || -> Result<()> {
        let mut out = std::io::BufWriter::new(std::io::stdout().lock());
        while let Some(row) = printed.next_row()? {
            let line =
                if args.jsonl { output::inert_json(&text::lossy(printed.line())) } else { rows::line(&row) };
            writeln!(out, "{line}")?;
        }
        Ok(out.flush()?)
    };
    loop {
        print_new()?;
        if RunnerView::of(&args.dir).state != Liveness::Alive {
            let snapshot = Snapshot::refresh(&record, &mut fold);
            let at_rest = !matches!(snapshot.phase, Phase::Initialized | Phase::Running | Phase::Incomplete);
            if snapshot.runner.state == Liveness::Dead
                || at_rest && snapshot.runner.state == Liveness::Unknown
            {
                print_new()?;
                if !args.jsonl {
                    output::say(format!("\n{}", status::render(&snapshot)))?;
                }
                return Ok(if at_rest && !args.exit_status { Exit::Success } else { snapshot.phase.into() });
            }
        }
        changes.wait();
    }
}
