//! What a run by hand would meet beside the inputs, found from what the program's own text names.
//!
//! A program that misses a file or a variable often goes on with a default, and nothing then shows the difference.
//! So it is looked for before the launch: what is safe is passed on, and the rest stops the launch.

pub mod left_out;
pub mod mentions;
pub mod program;
pub mod secrets;
pub mod shell;
mod tools;

use std::collections::BTreeSet;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};

use self::mentions::Use;
use self::program::ProgramText;
use self::shell::Shell;
use crate::base::digest::Digest;
use crate::base::path::RelPath;
use crate::evidence::files::Layout;
use crate::format::manifest::LaunchState;

/// Words by which a program asks when a file was written.
const TIME_WORDS: [&str; 9] = [
    "mtime",
    "-nt",
    "-ot",
    "-newer",
    "lastModified",
    "ModifiedTime",
    "ModTime",
    "last_write_time",
    "st_mtim",
];

fn reads_times(program: &ProgramText) -> bool {
    let asks = |word: &str| {
        TIME_WORDS.iter().any(|sign| if sign.starts_with('-') { word == *sign } else { word.contains(sign) })
    };
    let lists_by_time = |word: &str| word.starts_with('-') && !word.starts_with("--") && word.contains('t');
    program.tools().any(|tool| tool.reads_times)
        || program.words.iter().any(|word| asks(word))
        || program.called.contains("ls") && program.called.iter().any(|word| lists_by_time(word))
}

/// The folders in `folder` that the program writes into, if it makes none itself. Git often ignores such a one.
pub fn result_folders(program: &ProgramText, folder: &Path) -> BTreeSet<RelPath> {
    if ["mkdir", "makedirs"].iter().any(|word| program.words.contains(*word)) {
        return BTreeSet::new();
    }
    let written =
        program.texts.iter().flat_map(|text| &text.mentions).filter(|mention| mention.usage == Use::Write);
    let above =
        written.filter_map(|mention| RelPath::try_from(mention.path.rsplit_once('/')?.0.to_owned()).ok());
    above.filter(|name| folder.join(name.as_str()).is_dir()).collect()
}

pub fn launch_state(program: &ProgramText, layout: Layout, shell: Shell) -> LaunchState {
    let is_named = |folder: &Path| folder.iter().any(|part| program.words.contains(&*part.to_string_lossy()));
    let newest = layout.times.values().max();
    let after_newest = newest.and_then(|time| time.checked_add(SignedDuration::from_nanos(1)).ok());
    LaunchState {
        sealed_at: Timestamp::now().max(after_newest.unwrap_or_default()),
        order: reads_times(program).then(|| Digest::of_json(&layout.order())),
        named_folders: layout
            .folders
            .iter()
            .filter(|name| is_named(name.as_str().as_ref()))
            .cloned()
            .collect(),
        layout,
        tracked: Default::default(),
        variables: shell.variables,
        programs: shell.programs,
        named: shell.named,
    }
}

/// How a launch differs from an earlier one.
pub struct Difference {
    pub words: String,
    /// Whether this shell lacks a variable that the earlier one had, as cron's does.
    pub lacks_a_variable: bool,
}

impl From<String> for Difference {
    fn from(words: String) -> Self {
        Self { words, lacks_a_variable: false }
    }
}

/// How a launch now would differ from the one that found `then`. A launch from cron lacks most variables, so one
/// that is gone counts only if the program names it.
pub fn difference(then: &LaunchState, now: &LaunchState, program: &ProgramText) -> Option<Difference> {
    if let Some(folder) = then.named_folders.symmetric_difference(&now.named_folders).next() {
        let change = if now.named_folders.contains(folder) { "new" } else { "gone" };
        return Some(format!("the empty folder `{folder}` is {change}").into());
    }
    if then.order != now.order {
        return Some(
            "the times of the inputs, which the program compares, are in another order".to_owned().into(),
        );
    }
    let named = then.variables.keys().filter(|name| program.variables.contains(*name));
    let name = now
        .variables
        .keys()
        .chain(named)
        .find(|name| then.variables.get(*name) != now.variables.get(*name))?;
    let [old, new] = [then, now]
        .map(|state| state.variables.get(name).map_or("unset".to_owned(), |value| format!("{value:?}")));
    let words = format!("the variable `{name}` was {old} and is now {new}");
    Some(Difference { words, lacks_a_variable: !now.variables.contains_key(name) })
}
