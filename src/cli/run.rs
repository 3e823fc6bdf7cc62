//! `run`: starts a campaign or, repeated, goes on with it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::attend::{self, Manner};
use super::exit::Exit;
use super::flags::Flags;

use crate::base::error::Result;
use crate::runner::launch;
use crate::runner::resume::Permit;
use crate::store::manifest::Origin;
use crate::store::record::Record;

/// Run a campaign; repeated on the same directory, go on with it or print its result
#[derive(clap::Args)]
#[command(
    args_override_self = true,
    after_help = "Examples:\n  inquest run study.toml --output artifacts/study\n  \
    inquest run --quiet study.toml --output 'nightly/{date}' --expect supported\n  \
    inquest run --hypothesis-file claim.txt --model my-model --base-url http://127.0.0.1:8080/v1"
)]
pub struct Args {
    /// A launch contract, in TOML or JSON
    contract: Option<PathBuf>,
    /// The run directory; {date} becomes today's UTC date [default: a new one under artifacts/]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Also go on after a pause that was no outage
    #[arg(long)]
    resume: bool,
    /// Run the seeded plan twice, under DIR, and name the first step at which the runs differ
    #[arg(long, conflicts_with_all = ["detach", "resume", "expect"])]
    golden: bool,
    #[command(flatten)]
    manner: Manner,
    #[command(flatten)]
    flags: Flags,
}

/// The run directory that `--output` names, or a new one.
pub fn directory(output: Option<&Path>) -> Result<PathBuf> {
    let now = jiff::Timestamp::now();
    let dated = |dir: &Path| {
        dir.to_str()
            .map_or(dir.to_owned(), |text| text.replace("{date}", &now.strftime("%F").to_string()).into())
    };
    Ok(output.map(dated).unwrap_or(Path::new("artifacts").join(launch::campaign_id(now)?)))
}

pub fn main(args: &Args) -> Result<Exit> {
    let mut source = args.flags.runnable(args.contract.as_deref())?;
    let argv = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    source.origin = Some(Origin {
        directory: std::env::current_dir()?.display().to_string(),
        folder: std::path::absolute(&source.folder)?.display().to_string(),
        argv,
    });
    let dir = directory(args.output.as_deref())?;
    if args.golden {
        return super::golden::main(&source, &dir);
    }
    let permit = Permit { lift_pause: args.resume, runtime_change: args.manner.accept_runtime_change };
    let opening = launch::launch(&source, &dir, attend::parts()?, permit);
    // A contract that came through a pipe can be read only once, so the run's own copy serves where it can.
    let self_contained = source.contract.notify.is_none()
        && Record::open(&dir).and_then(|r| r.launch()).is_ok_and(|l| l.outside.is_empty());
    let again: Vec<OsString> = match self_contained {
        true => vec!["resume".into(), "--".into(), dir.clone().into()],
        false => std::env::args_os().skip(1).chain(["--output".into(), dir.clone().into()]).collect(),
    };
    args.manner.attend(opening, &dir, source.contract.notify.as_ref(), &source.folder, &again)
}
