//! `runs`: the history of a folder of campaigns.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::exit::ExitStatus;
use super::{invocation, output};
use crate::base::error::{Result, refuse};
use crate::base::table::Table;
use crate::base::text::{clip, count, literal};
use crate::ops::control;
use crate::store::changeover;
use crate::store::layout::REVISIONS;
use crate::view::runs::compare::Comparison;
use crate::view::runs::history::{self, DEFAULT_ROOT, ListedCampaign};

/// List, compare and clean up campaigns
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  inquest runs list\n  inquest runs compare nightly/* --format csv\n  inquest runs cleanup nightly --keep 30 --dry-run"
)]
pub struct Args {
    #[command(subcommand)]
    verb: RunsVerb,
}

#[derive(clap::Subcommand)]
enum RunsVerb {
    /// List campaigns, newest first
    List {
        /// A folder of run directories
        #[arg(default_value = DEFAULT_ROOT)]
        dir: PathBuf,
        /// Print each campaign's status, with its `name` and `directory`, as JSON
        #[arg(long)]
        json: bool,
    },
    /// Set verdicts, metrics, costs and the differences of the contracts side by side
    Compare {
        /// Two or more run directories, or one whose revisions are compared
        dirs: Vec<PathBuf>,
        /// The form of the table
        #[arg(long, default_value = "markdown", value_parser = ["markdown", "json", "csv"])]
        format: String,
    },
    /// Remove the older ended campaigns; running, resumable and imported ones always stay
    Cleanup {
        /// A folder of run directories, or one whose earlier revisions are removed
        #[arg(default_value = DEFAULT_ROOT)]
        dir: PathBuf,
        /// How many of the newest ended campaigns stay
        #[arg(long, value_name = "N")]
        keep: usize,
        /// Only name what would be removed
        #[arg(long)]
        dry_run: bool,
    },
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    match &args.verb {
        RunsVerb::List { dir, json } => list(dir, *json)?,
        RunsVerb::Cleanup { dir, keep, dry_run } => return cleanup(dir, *keep, *dry_run),
        RunsVerb::Compare { dirs, format } => {
            let comparison = Comparison::of(&compared(dirs)?)?;
            match format.as_str() {
                "json" => output::json(&comparison)?,
                "csv" => output::say(comparison.table(false).csv()?.trim_end())?,
                _ => output::say(comparison.table(true).markdown().trim_end())?,
            }
        }
    }
    Ok(ExitStatus::Success)
}

fn compared(dirs: &[PathBuf]) -> Result<Vec<PathBuf>> {
    if dirs.len() > 1 {
        return Ok(dirs.to_vec());
    }
    let dir = invocation::found_directory(dirs.first().map(PathBuf::as_path))?;
    let mut all = changeover::earlier(&dir);
    if all.is_empty() {
        let dir = dir.display();
        refuse!("{dir} has no earlier revision to compare with", "give two or more run directories");
    }
    all.push(dir);
    Ok(all)
}

fn list(root: &Path, as_json: bool) -> Result<()> {
    history::require(root)?;
    let entries = history::list(root);
    if as_json {
        let object = |entry: &ListedCampaign| {
            let mut object = entry
                .snapshot
                .as_ref()
                .map_or_else(|error| json!({"error": error.to_string()}), |found| json!(found));
            object["name"] = json!(entry.name);
            object["directory"] = json!(entry.dir.to_string_lossy());
            object
        };
        return output::json(&entries.iter().map(object).collect::<Value>());
    }
    if entries.is_empty() {
        return output::say(format!("there is no campaign in {}", output::path(root)));
    }
    let row = |entry: &ListedCampaign| match &entry.snapshot {
        Ok(found) => {
            let started = found.created_at.map(|at| at.strftime("%F %R").to_string()).unwrap_or_default();
            let verdict = format!(
                "{}{}",
                found.qualified_verdict(),
                if found.imported.is_some() { " (imported, not recomputed)" } else { "" }
            );
            let warned = (!found.warnings.is_empty())
                .then(|| format!(", {}", count(found.warnings.len() as u64, "warning")));
            [
                entry.name.clone(),
                started,
                found.phase.to_string() + &warned.unwrap_or_default(),
                verdict,
                clip(&found.hypothesis, 60).into_owned(),
            ]
        }
        Err(error) => {
            [entry.name.clone(), String::new(), "unreadable".to_owned(), String::new(), error.to_string()]
        }
    };
    let titles = ["campaign", "started (UTC)", "phase", "verdict", "hypothesis"].map(String::from);
    output::say(
        Table([titles].into_iter().chain(entries.iter().map(row)).map(Vec::from).collect())
            .aligned()
            .join("\n"),
    )
}

fn cleanup(root: &Path, keep: usize, dry_run: bool) -> Result<ExitStatus> {
    history::require(root)?;
    // Of one campaign, it is the earlier revisions that go. The current one is among those that stay.
    let revisions = root.join(REVISIONS);
    let (root, keep) =
        if history::is_campaign(root) { (&*revisions, keep.saturating_sub(1)) } else { (root, keep) };
    let mut removed = 0;
    let mut exit = ExitStatus::Success;
    let verb = if dry_run { "would remove" } else { "removed" };
    for entry in history::list(root).into_iter().filter(|entry| history::is_removable(root, entry)).skip(keep)
    {
        match if dry_run { Ok(()) } else { control::remove(&entry.dir) } {
            Ok(()) => {
                removed += 1;
                output::say(format!("{verb} {}", literal(&entry.name)))?;
            }
            Err(error) => {
                output::complain(&error);
                exit = ExitStatus::Failure;
            }
        }
    }
    output::say(format!("{verb} {} in all", count(removed, "campaign")))?;
    Ok(exit)
}
