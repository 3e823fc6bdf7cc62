//! The leaderboards of the evaluations in the dashboard's folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::base::text::literal;
use crate::eval::board::Board;
use crate::eval::plan::EvaluationPlan;
use crate::store::layout::EVALUATION;
use crate::view::runs::history;

/// The standings of each evaluation that a campaign below `root` belongs to.
pub fn lines(root: &Path) -> Vec<String> {
    let evaluation = |dir: PathBuf| {
        Some(dir.ancestors().nth(3).filter(|above| above.join(EVALUATION).is_file())?.to_owned())
    };
    let folders: BTreeSet<PathBuf> = history::find(root).into_iter().filter_map(evaluation).collect();
    let shown = |dir: &PathBuf| {
        let table = EvaluationPlan::read(dir)
            .map(|plan| plan.map(|plan| Board::read(&plan, dir).table().aligned()).unwrap_or_default());
        [
            vec![literal(&history::name(root, dir))],
            table.unwrap_or_else(|error| vec![literal(&error.to_string())]),
            vec![String::new()],
        ]
        .concat()
    };
    let note = if folders.is_empty() {
        "There is no evaluation here. `inquest eval` makes one."
    } else {
        "Each count has the 95% interval of its share."
    };
    folders.iter().flat_map(shown).chain([note.to_owned()]).collect()
}
