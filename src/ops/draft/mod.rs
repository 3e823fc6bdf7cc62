//! Having a driver write a contract for the user's question. It works in a campaign of its own, which is then removed.

mod examination;
mod permission;

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex};

pub use self::examination::Accepted;
use self::examination::Examination;
use super::inputs::Inputs;
use super::resume::{Opening, Permit};
use super::run;
use super::source::Source;
use crate::base::document::Document;
use crate::base::error::{Context, Error, ErrorKind, Result, refuse};
use crate::base::path::InputPath;
use crate::base::phrase::Argument;
use crate::base::sync::locked;
use crate::base::text::toml_string;
use crate::base::text::{clip, literal};
use crate::base::units::Span;
use crate::contract::{Budget, Contract};
use crate::evidence::files::Files;
use crate::ledger::action::Draft;
use crate::runner::handle::Runner;
use crate::runner::recorder::Observer;
use crate::runner::services::{DraftCheck, Services};
use crate::store::disk;
use crate::store::scratch::Scratch;
use crate::view::campaign::reading;
use crate::view::campaign::snapshot::Snapshot;

/// How a drafting has ended.
pub struct Drafting {
    /// That of the campaign in which the driver worked.
    pub snapshot: Snapshot,
    /// The last contract that the driver handed in, and what came of it.
    pub last: Option<(Draft, Result<Accepted>)>,
}

/// The campaign that drafts a contract for `question` about the working folder, but for its driver.
pub fn source(question: &str) -> Source {
    let budget = Budget {
        wall: Span::seconds(1800),
        actions: 40,
        tokens: 1_000_000,
        command: Some(Span::seconds(120)),
        ..Budget::default()
    };
    Source::new(
        Contract { inputs: vec![InputPath::Whole], budget, ..Contract::about(question) },
        Path::new("."),
    )
}

/// Refuses a `file` that is taken, or whose paths would not be those of the working folder.
fn require_a_place(file: &Path) -> Result<()> {
    let name = file.display();
    if file.symlink_metadata().is_ok() {
        refuse!(
            "{name} exists, and a draft overwrites nothing",
            ["name another file with ", Argument::Output]
        );
    }
    if disk::folder_of(file).canonicalize().ok() != Path::new(".").canonicalize().ok() {
        refuse!(
            "{name} is not in the working folder, and a contract's paths start from its own folder",
            "name a file in this folder, or draft in that one"
        );
    }
    if file.extension().is_some_and(|extension| extension == "json") {
        refuse!("a draft is TOML, so that it can have comments", "end the file's name in .toml");
    }
    Ok(())
}

/// `source` with only the inputs that its driver may see, and those.
fn with_visible_files(source: &Source) -> Result<(Source, Files)> {
    let found = source.fill(Inputs::without_outer_links())?;
    let has_skipped = found.skipped_links > Some(0);
    let all = found.files;
    let folder = source.folder.canonicalize()?;
    let mut visible = all.clone();
    visible.retain(|name, _| permission::may_be_seen(name, &all, &folder));
    let mut source = source.clone();
    if has_skipped || visible.len() < all.len() {
        source.contract.inputs = visible.keys().cloned().map(InputPath::Named).collect();
    }
    Ok((source, visible))
}

/// Lets the driver of `source` work until a contract for `file` passes, or its budget ends.
pub fn draft(source: &Source, file: &Path, services: Services, observers: Vec<Observer>) -> Result<Drafting> {
    require_a_place(file)?;
    if source.contract.hypothesis.trim().is_empty() {
        refuse!("the question is empty", "ask it in a sentence or two");
    }
    if !source.contract.has_free_driver() {
        refuse!("a draft needs a model or an agent", "give --model with --base-url, or --agent");
    }
    let (source, visible) = with_visible_files(source)?;
    let examination = Examination {
        drafting: source.contract.clone(),
        visible,
        file: file.to_owned(),
        services: services.clone(),
    };
    let last = Arc::new(Mutex::new(None));
    let remembered = Arc::clone(&last);
    let check: DraftCheck = Arc::new(move |draft: &Draft| {
        // Whatever keeps this contract from running, the driver may be able to write one that does.
        let examined = examination.examine(draft).map_err(|error| error.with_kind(ErrorKind::Input));
        let told = examined.as_ref().map(|_| "accepted: the user has it now, and you are done".to_owned());
        let told = told.map_err(Error::clone);
        *locked(&remembered) = Some((draft.clone(), examined));
        told
    });
    let scratch = Scratch::temporary()?;
    let dir = scratch.0.join("draft");
    let services = Services { draft_check: Some(check), ..services };
    if let Opening::Ready(ready) = run::open(&source, &dir, services, Permit::default())? {
        Runner::new(*ready, observers)?.run()?;
    }
    let last = locked(&last).take();
    Ok(Drafting { snapshot: reading::snapshot(&dir)?, last })
}

/// The text of the file: the driver's contract, under the lines that say where it came from.
pub fn text(drafting: &Contract, draft: &Draft, drafted: &Contract, file: &Path) -> String {
    let question = Vec::from_iter(drafting.hypothesis.split_whitespace()).join(" ");
    let mut lines = vec![
        "# A model drafted this contract. Read it before you run it.".to_owned(),
        format!("# The question: {}", literal(&clip(&question, 500))),
        format!("drafted_by = {}", toml_string(drafting.driver_name().unwrap_or_default())),
    ];
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let places = ["run".to_owned(), format!("{stem}-run")].into_iter().skip(usize::from(stem != "inquest"));
    let mut free = places.filter(|place| drafted.run_directory.is_none() && !Path::new(place).exists());
    lines.extend(free.next().map(|place| format!("run_directory = {}", toml_string(&place))));
    let capabilities = drafting.capability_directory.iter();
    lines.extend(capabilities.map(|folder| format!("capability_directory = {}", toml_string(folder))));
    format!("{}\n\n{}\n", lines.join("\n"), draft.contract.trim())
}

pub fn write(file: &Path, text: &str) -> Result<()> {
    Document::new(file, text.to_owned()).parse::<Contract>()?;
    File::create_new(file).and_then(|mut made| made.write_all(text.as_bytes())).cannot("write", file)
}
