//! The other programs that a command names, such as the solver after `mpirun`.

use std::collections::BTreeSet;

use crate::base::limits::COMPANION_NAMES;
use crate::base::path::base_name;
use crate::evidence::contract::Evidence;

const SHELLS: [&str; 5] = ["sh", "bash", "dash", "zsh", "ksh"];
/// Each runs the program that a later word names.
const STARTERS: [&str; 13] = [
    "mpirun", "mpiexec", "env", "timeout", "time", "nice", "stdbuf", "taskset", "numactl", "xvfb-run",
    "valgrind", "perf", "xargs",
];
/// These run whatever their files tell them to.
const BUILDERS: [&str; 9] = ["uv", "poetry", "make", "cmake", "cc", "gcc", "g++", "gfortran", "cargo"];

/// Whether nobody can tell which programs `word` starts.
pub fn starts_anything(word: &str) -> bool {
    SHELLS.contains(&base_name(word)) || starts_unnamed_programs(word)
}

/// Whether `word` also starts programs that no file of the experiment names.
pub fn starts_unnamed_programs(word: &str) -> bool {
    BUILDERS.contains(&base_name(word))
}

/// The words of `evidence` that may name a program, beside the first of its setup and of its command.
pub fn names(evidence: &Evidence) -> BTreeSet<String> {
    let mut names = Vec::new();
    for (_, command) in evidence.commands() {
        let Some((first, rest)) = command.split_first() else { continue };
        if SHELLS.contains(&base_name(first)) {
            // Only the first word of each of the script's commands, since the others are often prose.
            let commands = rest.iter().flat_map(|script| script.split([';', '|', '&', '\n', '(']));
            names.extend(
                commands
                    .filter_map(|command| {
                        command.split_whitespace().find(|word| !word.contains('=') && *word != "exec")
                    })
                    .map(str::to_owned),
            );
        } else if STARTERS.contains(&base_name(first)) {
            names.extend(rest.iter().cloned());
        }
        let chosen = evidence.values().filter(|(name, _)| *first == format!("{{{name}}}"));
        names.extend(chosen.filter_map(|(_, value)| value.words().into_iter().next()));
    }
    let is_name = |name: &String| {
        name.starts_with(char::is_alphabetic)
            && name.chars().all(|c| c.is_alphanumeric() || "._+-".contains(c))
    };
    names.into_iter().filter(is_name).collect::<BTreeSet<_>>().into_iter().take(COMPANION_NAMES).collect()
}
