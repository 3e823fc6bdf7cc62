//! What has changed on this machine since a campaign ran, so that its result is not taken for today's.

use super::resume::relied_on;
use super::source::Source;
use crate::base::error::Result;
use crate::base::limits::COMPARED_DATA_BYTES;
use crate::exec::runtime::data::{self, DataSet};
use crate::exec::runtime::inherited;
use crate::exec::runtime::programs::Runtimes;
use crate::exec::runtime::surroundings::Surroundings;
use crate::exec::sandbox::variables::IMPORTS;
use crate::ledger::event::Runtime;
use crate::ledger::state::State;
use crate::process::environment::Environment;
use crate::store::record::Record;

/// The programs of `source` that the campaign ran. Their names are not taken from the record, which may be anyone's.
fn programs(source: &Source, state: &State, environment: &Environment) -> Runtimes {
    let mut runtimes = Runtimes::new(environment.clone(), &source.folder);
    let pinned = source.contract.pinned().flat_map(|(_, evidence)| evidence.programs().map(|(_, word)| word));
    for word in pinned.chain(["python3"]).filter(|word| state.runtimes.contains_key(*word)) {
        let _ = runtimes.admit(word);
    }
    runtimes
}

/// The programs, data sets and editable installs that the evidence rests on, and that are now different.
/// One that is gone is not among them, since nobody could expect a result from it.
pub fn changes(
    source: &Source,
    record: &Record,
    state: &State,
    environment: &Environment,
) -> Result<Vec<Runtime>> {
    let runtimes = programs(source, state, environment);
    let editables = runtimes.known().values().flat_map(|program| program.needs.editables.clone());
    let variables = record.manifest.launch_state.clone().unwrap_or_default().variables;
    let imports = variables.get(IMPORTS).into_iter().flat_map(|list| inherited::imports(list));
    let (_, named) = inherited::mounts(&variables, &source.folder, environment);
    let code =
        Surroundings::new(editables.chain(imports).collect(), Vec::new(), &record.manifest.all_inputs());
    let declared = data::find_each(&source.contract.execution.data, &source.folder, environment);
    let sets: Vec<DataSet> =
        declared.filter_map(|(_, found)| found.ok()).chain(named).chain(code.watched()).collect();
    let has_changed = |recorded: &&Runtime| match sets.iter().find(|set| set.name == recorded.name) {
        Some(set) => set.differs_from(recorded, COMPARED_DATA_BYTES).unwrap_or(false),
        None => runtimes.known().get(&recorded.name).is_some_and(|now| now.runtime != **recorded),
    };
    Ok(relied_on(state).filter(has_changed).cloned().collect())
}
