//! Taking up a campaign that exists: from its own files, or from the command that launched it.

use std::ffi::OsStr;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::ownership;
use super::source::Source;
use crate::base::error::{Error, ErrorKind, Result, refuse};
use crate::base::phrase::{Argument, Mention, Operation, phrase};
use crate::base::text::command_line;
use crate::exec::runtime::companions;
use crate::format::manifest::{Launch, Origin};
use crate::ledger::event::{Pauser, Runtime};
use crate::ledger::state::State;
use crate::runner::derived;
use crate::runner::dispatcher::Ready;
use crate::runner::handle::Runner;
use crate::runner::services::Services;
use crate::store::changeover;
use crate::store::inbox::{self, Order};
use crate::store::journal::Journal;
use crate::store::layout::REPORT;
use crate::store::lock::Lock;
use crate::store::record::Record;
use crate::view::words::halt;

/// What the operator allows beyond going on after a crash, a stop or an outage.
#[derive(Clone, Copy, Default)]
pub struct Permit {
    pub lift_pause: bool,
    pub runtime_change: bool,
    /// Starting the next revision, where none starts unasked.
    pub revise: bool,
}

/// `resume` has refused a campaign that only its launch can go on with.
#[derive(Debug)]
pub struct OutsidePaths(Vec<String>);

impl fmt::Display for OutsidePaths {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let paths = self.0.join(", ");
        write!(
            f,
            "the launch used {paths}, outside the run, and `resume` follows a stored path only in a run that you made here"
        )
    }
}

impl std::error::Error for OutsidePaths {}

pub enum Opening {
    Ready(Box<Ready>),
    /// It has ended, or is paused and stays so.
    AtRest,
}

impl Opening {
    /// Becomes the campaign's runner, unless it is at rest.
    pub fn into_runner(self) -> Result<Option<Runner>> {
        match self {
            Self::Ready(ready) => Runner::new(*ready, Vec::new()).map(Some),
            Self::AtRest => Ok(None),
        }
    }
}

pub fn is_reported(record: &Record) -> Result<bool> {
    Ok(record.dir.join(REPORT).exists() && record.fold()?.state.ended.is_some())
}

/// Goes on from `launch.json` and the files inside the run. Paths outside it count only if this user made it here.
pub fn resume(dir: &Path, services: Services, permit: Permit) -> Result<Opening> {
    changeover::take_up(dir, &*services.disk)?;
    let record = Record::hold(dir)?;
    if is_reported(&record)? {
        let dir = dir.display();
        refuse!(
            "the campaign in {dir} has ended, and has its report",
            ["read it with ", Operation::Status, ", or go on from it with ", Operation::Fork]
        );
    }
    let Launch { contract, outside, origin, private } = record.launch()?;
    let own_folder = ownership::own_folder(&record, &services.environment);
    if !outside.is_empty() && own_folder.is_none() && record.fold()?.state.ended.is_none() {
        let command = how_to_repeat(origin, &record.place());
        return Err(
            Error::caused_by(ErrorKind::Input, OutsidePaths(outside)).with_hint(format!("repeat {command}"))
        );
    }
    let private = private.into_iter().map(Into::into).collect();
    let is_trusted = own_folder.is_some();
    let source =
        Source { private, is_trusted, ..Source::new(contract, &own_folder.unwrap_or(record.place())) };
    source.contract.validate()?;
    take_up(record, &source, services, permit)
}

/// The launch that goes on with the campaign in `dir`, in words. No command can repeat a contract from stdin.
fn how_to_repeat(origin: Option<Origin>, dir: &Path) -> String {
    let Some(origin) = origin.filter(|origin| origin.argv.iter().all(|word| word != "-")) else {
        return "the launch, and add --resume (in Python, `run` with resume=True)".to_owned();
    };
    let flags = ["--output".to_owned(), dir.display().to_string(), "--resume".to_owned()];
    let words = with_flags(origin.argv, flags);
    format!("the original command: cd {} && {}", command_line(&[&origin.directory]), command_line(&words))
}

/// A command line with further flags. They come before any `--`, after which they would be taken for paths.
pub fn with_flags<Word: AsRef<OsStr>>(
    mut words: Vec<Word>,
    flags: impl IntoIterator<Item = Word>,
) -> Vec<Word> {
    let end = words.iter().position(|word| word.as_ref() == "--").unwrap_or(words.len());
    words.splice(end..end, flags);
    words
}

pub fn take_up_unless_reported(
    record: Record,
    source: &Source,
    services: Services,
    permit: Permit,
) -> Result<Opening> {
    if is_reported(&record)? { Ok(Opening::AtRest) } else { take_up(record, source, services, permit) }
}

fn take_up(record: Record, source: &Source, services: Services, permit: Permit) -> Result<Opening> {
    let is_held = |state: &State| match state.paused.as_ref().map(|paused| paused.by) {
        None | Some(Pauser::Outage) => false,
        // Only an answer lifts this pause, and nothing more is needed then.
        Some(Pauser::Approval) => state.awaits_operator(),
        Some(_) => !permit.lift_pause,
    };
    // Cron looks in on a paused campaign often, and must not hold the lock against a `resume` each time.
    let before = record.fold()?.state;
    if is_held(&before) && before.ended.is_none() {
        return Ok(Opening::AtRest);
    }
    let lock = Lock::take(&record.dir)?;
    let mut journal = Journal::open(record, lock, Arc::clone(&services.disk))?;
    if journal.state().ended.is_some() {
        derived::write_all(&mut journal)?;
        return Ok(Opening::AtRest);
    }
    if is_held(journal.state()) {
        return Ok(Opening::AtRest);
    }
    journal.require_objects()?;
    let mut source = Source { recalled_libraries: journal.state().library_folders.clone(), ..source.clone() };
    source.contract = source.contract.adjusted(&journal.state().extra);
    let raised = source.contract.budget.with(&journal.state().extra);
    source.contract.budget.command = raised.command;
    source.contract.budget.memory = raised.memory;
    let mut equipment = source.equip(&journal.record.manifest, &services)?;
    for recorded in relied_on(journal.state()).filter(|_| !permit.runtime_change) {
        let found = equipment.toolchain.current(&recorded.name);
        if found.as_ref() != Some(recorded) {
            let (what, remedy) = halt::relied_on(&recorded.name);
            return Err(Error::input(
                format!(
                    "{what} has changed: it was {}, and is now {}",
                    recorded.label(),
                    found.map_or("missing".to_owned(), |now| now.label())
                ),
                phrase![
                    remedy,
                    ", or ",
                    Mention::TurnOn(Argument::AcceptRuntimeChange),
                    ", which is recorded"
                ],
            ));
        }
    }
    equipment.reach_cluster(&services).map_err(|flaw| source.locate(flaw))?;
    if permit.lift_pause {
        inbox::withdraw(&journal.record.dir, Order::Pause);
    }
    Ok(Opening::Ready(Box::new(Ready { journal, equipment, services })))
}

/// The runtimes that evidence rests on, or may. A tool that a driver only explored with is not among them.
pub fn relied_on(state: &State) -> impl Iterator<Item = &Runtime> {
    let words: std::collections::BTreeSet<String> = state
        .charter
        .plan
        .evidence()
        .chain(state.attempts.iter().map(|attempt| &attempt.evidence))
        .flat_map(|evidence| {
            evidence.programs().map(|(_, word)| word.to_owned()).chain(companions::names(evidence))
        })
        .collect();
    state.runtimes.values().filter(move |runtime| {
        runtime.version.is_some() || runtime.name.contains(':') || words.contains(runtime.name.as_str())
    })
}
