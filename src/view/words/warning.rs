//! A campaign's warnings, in words.

use super::{evidence, route};
use crate::base::limits::KEPT_FILES;
use crate::evidence::cases;
use crate::ledger::state::State;
use crate::ledger::warning::Warning;

pub fn all(state: &State) -> Vec<String> {
    state.warnings.iter().map(describe).chain(route::downgrades(state)).collect()
}

fn describe(warning: &Warning) -> String {
    match warning {
        Warning::TornLine { bytes, tail } => {
            format!("a torn last line of {bytes} bytes was moved to objects/{tail}")
        }
        Warning::RuntimeChanged { old, new, row } => {
            format!("a runtime or data set changed from {} to {} at row {row}", old.label(), new.label())
        }
        Warning::Caution(claim, caution) => format!("{claim}: {}", evidence::caution(caution)),
        Warning::Drift(claim, case) => {
            format!("{claim}: the checked metrics drifted in a repeat of {}", cases::describe(case))
        }
        Warning::Unkept(claim) => {
            format!(
                "{claim}: some files were not kept, since they pass `budget.kept` or {KEPT_FILES} files a trial"
            )
        }
        Warning::SharedMachine(claim, at_once) => format!("{claim}: {}", evidence::shared_machine(*at_once)),
        Warning::PackagesChanged(claim) => {
            format!("{claim}: the runtime's packages or libraries changed during the attempt")
        }
        Warning::NotRestored(names) => {
            format!("the fork could not restore these workspace files: {}", names.join(", "))
        }
    }
}
