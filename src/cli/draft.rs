//! `draft`: has a model or an agent write a contract for a question. It runs no campaign.

use std::path::PathBuf;

use super::exit::ExitStatus;
use super::flags::DriverFlags;
use super::invocation::CONTRACT;
use super::output::{self, BOLD};
use super::progress;
use crate::base::error::{Error, Result};
use crate::base::text::{command_line, literal};
use crate::ledger::action::Draft;
use crate::ops::draft::{self, Drafting};
use crate::view::campaign::snapshot::Snapshot;
use crate::view::campaign::status;

/// Have a model study this folder and write a contract for your question; only one trial runs
#[derive(clap::Args)]
#[command(
    args_override_self = true,
    after_help = "Examples:\n  inquest draft 'At which step does solve.py blow up?' --agent claude\n  \
    inquest draft 'Which method is fastest?' -o fastest.toml --model my-model --base-url http://127.0.0.1:8080/v1"
)]
pub struct Args {
    /// What you want to know, in plain words
    question: String,
    /// The contract to write, which must be a new file in this folder
    #[arg(long, short, value_name = "FILE", default_value = CONTRACT)]
    output: PathBuf,
    #[command(flatten)]
    flags: DriverFlags,
}

fn indented(text: &str) -> String {
    let lines = text.trim().lines().map(|line| format!("  {}", literal(&line.replace('\t', "    "))));
    Vec::from_iter(lines.map(|line| line.trim_end().to_owned())).join("\n")
}

/// Shows what there is of a drafting that has given no contract.
fn tell_of_failure(snapshot: &Snapshot, refused: Option<(Draft, Error)>) {
    if let Some((draft, error)) = refused {
        output::tell(format!(
            "the last draft:\n{}\nwas refused:\n{}",
            indented(&draft.contract),
            indented(&error.to_string())
        ));
    }
    snapshot.driver_summary.iter().flat_map(|words| status::own_words(words)).for_each(output::tell);
    let hint = match snapshot.phase.has_ended() {
        true => "say more in the question, give a larger budget, or start from `inquest init -- COMMAND`",
        false => "repeat the command to start anew",
    };
    let reason = snapshot.reason.as_deref().unwrap_or("the drafting stopped");
    output::complain(&Error::input(format!("no contract was written: {reason}"), hint));
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let source = args.flags.over(draft::source(&args.question))?;
    let services = super::process::runner_services()?;
    let Drafting { snapshot, last } =
        draft::draft(&source, &args.output, services, vec![progress::actions()])?;
    let (draft, accepted) = match last {
        Some((draft, Ok(accepted))) => (draft, accepted),
        last => {
            tell_of_failure(&snapshot, last.and_then(|(draft, examined)| Some((draft, examined.err()?))));
            return Ok(snapshot.phase.into());
        }
    };
    let text = draft::text(&source.contract, &draft, &accepted.preview.contract, &args.output);
    let written = draft::write(&args.output, &text);
    let name = args.output.to_string_lossy();
    let run = if name == CONTRACT { vec!["inquest", "run"] } else { vec!["inquest", "run", &name] };
    let mut sections = vec![format!("{BOLD}{}{BOLD:#}\n{}", output::path(&args.output), indented(&text))];
    if written.is_ok() {
        sections.extend([
            format!("{BOLD}What it would do{BOLD:#}\n{}", indented(&accepted.preview.lines().join("\n"))),
            format!("{BOLD}What has run{BOLD:#}\n{}", indented(&accepted.trials.join("\n"))),
            status::own_words(&draft.explanation).join("\n"),
            format!(
                "the draft took {}\nnext: read it, and then `{}`",
                snapshot.token_usage.describe(true),
                literal(&command_line(&run))
            ),
        ]);
    }
    output::say(sections.join("\n\n"))?;
    written.map(|()| ExitStatus::Success)
}
