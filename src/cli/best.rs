//! `best`: the best candidate of an improvement campaign, as a summary, as files or as a patch.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use super::exit::ExitStatus;
use super::invocation::RunDirectory;
use super::output;
use crate::base::error::{Result, refuse};
use crate::base::path::RelPath;
use crate::base::text::{count, literal, lossy};
use crate::ledger::claim::Status;
use crate::ledger::state::State;
use crate::ops::best::Best;
use crate::store::record::Record;
use crate::view::campaign::gain;
use crate::view::campaign::search::{self, CandidateView, ImproveView};
use crate::view::campaign::{effects, front};
use crate::view::results::patch::{self, FileChange};
use crate::view::words::verdict;

/// Show the best candidate of an improvement campaign or its front, write its files, or print it as a patch
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  inquest best runs/tune --output tuned\n  inquest best runs/tune --patch | git apply"
)]
pub struct Args {
    #[command(flatten)]
    dir: RunDirectory,
    /// Write its editable files into this folder, and the values of any ranges as values.json
    #[arg(long, short, value_name = "FOLDER")]
    output: Option<PathBuf>,
    /// Print what it changed in the start's files, for `git apply` in the contract's folder
    #[arg(long, conflicts_with = "output")]
    patch: bool,
    /// Take this candidate instead, such as a member of the front; the start is 0
    #[arg(long, value_name = "NUMBER")]
    candidate: Option<usize>,
}

/// The working folder, from the top of its git repository, if it lies below that.
fn folder_in_repository() -> Option<RelPath> {
    let here = std::env::current_dir().ok()?;
    RelPath::below(here.ancestors().find(|above| above.join(".git").exists())?, &here)
}

fn print_patch(record: &Record, changes: &[FileChange]) -> Result<()> {
    let mut stdout = std::io::stdout();
    let folder = folder_in_repository();
    let headers: Vec<String> =
        changes.iter().filter_map(|change| change.git_header(folder.as_ref())).collect();
    let contents = changes.iter().map(|change| change.content(record));
    for patch in contents.chain(headers.iter().map(|header| Ok(header.clone().into_bytes()))) {
        let patch = patch?;
        match stdout.is_terminal() {
            true => lossy(&patch)
                .lines()
                .try_for_each(|line| output::say(literal(&line.replace('\t', "    "))))?,
            false => stdout.write_all(&patch)?,
        }
    }
    if !headers.is_empty() {
        output::tell(
            "it ends with modes or empty files, which git applies only in the folder where the patch was printed",
        );
    }
    Ok(stdout.flush()?)
}

/// What it is, and how far its gain can be trusted.
fn summary(state: &State, best: &Best) -> Vec<String> {
    let view = CandidateView::of(state, best.number);
    let change = view.as_ref().map(CandidateView::change).filter(|change| !change.is_empty());
    let trust = match gain::headline(state) {
        Some(gain) if best.number == state.search.best && state.verdict() == Status::Supported => gain,
        _ if best.number == 0 && search::is_start_infeasible(state) => {
            "warning: this is the program as it was given, and it breaks `expect`".to_owned()
        }
        _ if best.number == 0 => "this is the program as it was given".to_owned(),
        _ if let Some(member) =
            front::members(state).iter().find(|own| own.candidate == best.number && own.is_fresh) =>
        {
            format!("it is on the front, where it was measured afresh: {}", member.describe_scores())
        }
        _ if let Some((_, reason)) =
            state.final_test().and_then(verdict::standing).filter(|_| best.number == state.search.best) =>
        {
            format!("warning: its gain is not confirmed; {reason}")
        }
        _ if let Some(view) = view.filter(|_| !state.may_be_finalist(best.number)) => {
            format!("warning: it has not met every check at the full effort; {}", view.reason)
        }
        _ => "warning: no final test has confirmed its gain".to_owned(),
    };
    let name = search::name(best.number) + &change.map(|change| format!(": {change}")).unwrap_or_default();
    vec![literal(&name), literal(&trust)]
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let dir = args.dir.find()?;
    let record = Record::open(&dir)?;
    let state = record.fold()?.state;
    let best = Best::of(&state, args.candidate)?;
    let changes: Vec<FileChange> = patch::changes(&state.charter.editable, best.files).collect();
    let mut lines = summary(&state, &best);
    if args.patch {
        lines.iter().for_each(output::tell);
        if changes.is_empty() {
            let name = search::name(best.number);
            refuse!(
                "{name} changes no file, so there is no patch",
                "--output writes its files and its values"
            );
        }
        return print_patch(&record, &changes).map(|()| ExitStatus::Success);
    }
    if let Some(search) = ImproveView::of(&state).filter(|_| args.candidate.is_none()) {
        let further =
            search.front_lines(usize::MAX).into_iter().chain(effects::rankings(&effects::all(&state)));
        lines.extend(further.map(|line| literal(&line)));
    }
    if let Some(folder) = &args.output {
        let written = count(best.write(&record, &state, folder)?.len() as u64, "file");
        lines.push(format!("wrote {written} to {}", output::path(folder)));
    }
    lines.extend(changes.iter().map(|change| {
        let verb = change.new.map_or("removed", |_| change.old.map_or("added", |_| "changed"));
        format!("{verb} {}", literal(change.name.as_str()))
    }));
    output::say(lines.join("\n")).map(|()| ExitStatus::Success)
}
