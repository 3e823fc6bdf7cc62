//! The row with which a runner leaves, and the clearing up after it.

use std::collections::BTreeMap;

use super::derived;
use super::recorder::Recorder;
use crate::base::error::Result;
use crate::contract::Contract;
use crate::exec::backend::choice;
use crate::ledger::event::{Ended, Ending, Paused, Pauser, Stopped};
use crate::ledger::fold;
use crate::ledger::halt::{Departure, Halt};
use crate::ledger::state::State;
use crate::process::environment::Environment;
use crate::store::inbox::{self, Order};
use crate::store::layout::{PULSE, REUSE, SCRATCH, SHARED, UNFINISHED, WORKSPACE};
use crate::store::{reports, tree};
use crate::view::report;
use crate::view::words::halt;

/// The id under which the record knows that the intervention `number` has paused the campaign.
pub fn pause_id(number: usize) -> String {
    format!("intervention-{number}-pause")
}

/// However a search ends with no answer and with no final test to finish, it is unresolved.
fn in_a_search(state: &State, halt: &Halt) -> Halt {
    let is_over = match halt.departure(false) {
        Departure::End(Ending::Cancelled | Ending::Failed) => false,
        Departure::End(_) => true,
        Departure::Pause(by) => by == Pauser::Stall && state.is_search_over(),
        Departure::Stop => false,
    };
    let has_no_gain = state.has_start() && !state.awaits_final_test() && !state.is_answered();
    if is_over && has_no_gain { Halt::NoGain(Box::new(halt.clone())) } else { halt.clone() }
}

/// Records why the work stopped, and brings every derived file up to date. No worker may be left by now.
pub fn depart(
    recorder: &mut Recorder,
    contract: &Contract,
    environment: &Environment,
    halt: &Halt,
) -> Result<()> {
    let dir = recorder.run().dir.clone();
    let halt = &in_a_search(recorder.state(), halt);
    let mut reason = halt::reason(recorder.state(), halt);
    match halt.departure(recorder.state().is_answered()) {
        Departure::Stop => recorder.record(Stopped { reason })?,
        Departure::Pause(by) => {
            let intervention =
                if let Halt::Intervention(number) = halt { Some(pause_id(*number)) } else { None };
            let status = if let Halt::Provider { status, .. } = halt { *status } else { None };
            recorder.record(Paused { by, reason, intervention, status })?;
            if by == Pauser::Operator {
                inbox::withdraw(&dir, Order::Pause);
            }
        }
        Departure::End(phase) => {
            reason.extend(
                choice::release(contract, recorder.run(), environment).as_deref().map(halt::jobs_left),
            );
            end(recorder, phase, reason)?;
            inbox::withdraw(&dir, Order::Cancel);
            // With more budget it goes on, and may yet take an offer.
            let offers = (phase != Ending::BudgetExhausted).then_some(REUSE);
            let is_final =
                matches!(phase, Ending::Completed | Ending::Cancelled) || recorder.state().is_search_over();
            for name in [SHARED].into_iter().chain(offers).chain(is_final.then_some(UNFINISHED)) {
                let _ = tree::remove(&dir.join(name));
            }
            remove_large_copies(recorder);
        }
    }
    for name in [SCRATCH, PULSE] {
        let _ = tree::remove(&dir.join(name));
    }
    derived::write_all(&mut recorder.journal)
}

/// The ending row names the reports as they are worded today.
fn end(recorder: &mut Recorder, phase: Ending, reason: String) -> Result<()> {
    let moment = recorder.moment();
    let journal = &recorder.journal;
    let mut ended = Ended { phase, reason, reports: BTreeMap::new() };
    let row = journal.next_row(None, ended.clone().into(), moment);
    let mut state = journal.state().clone();
    fold::apply(&mut state, &row)?;
    for (name, bytes) in report::files(&journal.record, &state, reports::blank(row.prev))? {
        ended.reports.insert(name.to_owned(), journal.record.objects().put(&*journal.disk, &bytes)?);
    }
    recorder.append(None, ended.into(), moment)
}

/// No driver will need the workspace's copy of large inputs again.
fn remove_large_copies(recorder: &Recorder) {
    let run = recorder.run();
    let workspace = run.dir.join(WORKSPACE);
    if run.manifest.shared_inputs && !workspace.is_symlink() {
        for name in run.manifest.inputs.keys() {
            let _ = name.resolve(&workspace).map(std::fs::remove_file);
        }
    }
}
