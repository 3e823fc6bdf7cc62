//! What has changed on this machine since a campaign ran, so that its result is not taken for today's.

use super::resume::relied_on;
use super::source::Source;
use crate::base::error::Result;
use crate::exec::command::Control;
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
    data::recall(&sets, &record.dir);
    let relied = sets.iter().filter(|set| state.runtimes.contains_key(&set.name));
    let found = Vec::from_iter(relied.filter_map(|set| set.fingerprint(&Control::default()).ok()));
    data::remember(&found, &record.dir);
    let has_changed = |recorded: &&Runtime| match found.iter().find(|set| set.content.name == recorded.name) {
        Some(set) => set.content != **recorded,
        None => runtimes.known().get(&recorded.name).is_some_and(|now| now.runtime != **recorded),
    };
    Ok(relied_on(state).filter(has_changed).cloned().collect())
}
