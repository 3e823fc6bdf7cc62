//! The text of a campaign's program: its commands, and each input that they lead to by name.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use super::mentions::{self, BLANK, Use, Word};
use super::tools::{TOOLS, Tool};
use crate::base::limits::{SEARCHED_BYTES, SEARCHED_EXECUTABLE_BYTES, SEARCHED_TEXT_BYTES};
use crate::base::path::{RelPath, base_name};
use crate::base::text::is_plain_name;
use crate::contract::Contract;
use crate::evidence::files::Files;

/// A text with one of these may start the programs that it names in quotes.
const STARTERS: [&str; 6] = ["subprocess", "system(", "system2(", "popen", "child_process", "ProcessBuilder"];

/// Files with these endings are data or prose, and tell a program nothing about other files.
const NO_CODE: [&str; 10] = ["csv", "tsv", "dat", "jsonl", "log", "out", "md", "rst", "html", "lock"];
/// A longer line is data.
const LINE_BYTES: usize = 4096;
/// So many of the values of the cases are read.
const VALUES: usize = 1000;

/// A word that may name a file.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mention {
    pub path: String,
    pub usage: Use,
    /// Whether it is quoted, or a word of a shell's. Any other may be prose, or the name of a field.
    pub is_literal: bool,
}

pub struct Text {
    /// Which input it is, unless it is the contract's commands.
    pub name: Option<RelPath>,
    pub mentions: BTreeSet<Mention>,
    /// The Python modules that it imports, each with whether that happens only under some condition.
    pub modules: BTreeSet<(String, bool)>,
}

impl Text {
    /// What a message calls it.
    pub fn label(&self) -> String {
        self.name.as_ref().map_or("the command".to_owned(), |name| format!("`{name}`"))
    }

    /// The file of each of its `modules`, with whether that is imported only under some condition.
    pub fn module_files(&self) -> impl Iterator<Item = (String, bool)> {
        let file = |module: &str| format!("{}.py", module.trim_start_matches('.').replace('.', "/"));
        self.modules.iter().map(move |(module, is_conditional)| (file(module), *is_conditional))
    }
}

#[derive(Default)]
pub struct ProgramText {
    pub texts: Vec<Text>,
    pub words: BTreeSet<String>,
    /// The words that may be programs that it runs, or libraries that it imports.
    pub called: BTreeSet<String>,
    /// Those of them that stand where a program is started.
    pub started: BTreeSet<String>,
    /// The first parts of the words that stand where a module or a package is loaded.
    pub loaded: BTreeSet<String>,
    /// The words that may be variables that it reads.
    pub variables: BTreeSet<String>,
    /// How a path begins that leads into a data set, or wherever one of the contract's variables does.
    elsewhere: Vec<String>,
}

/// The text in the file at `path`. That of an executable is its strings, each quoted on a line.
pub fn read(path: &Path) -> Option<String> {
    let size = path.metadata().ok().filter(std::fs::Metadata::is_file)?.len();
    let is_executable = crate::exec::runtime::libraries::is_binary(path);
    let most = if is_executable { SEARCHED_EXECUTABLE_BYTES } else { SEARCHED_TEXT_BYTES };
    let bytes = (size <= most).then(|| std::fs::read(path).ok())??;
    if !is_executable {
        return (!bytes.contains(&0)).then(|| String::from_utf8_lossy(&bytes).into_owned());
    }
    let strings = bytes.split(|byte| !byte.is_ascii_graphic()).filter(|string| string.len() >= 3);
    Some(strings.flat_map(|string| ["\"", std::str::from_utf8(string).unwrap_or_default(), "\"\n"]).collect())
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    let is_comment = |line: &str| {
        ["# ", "##", "//", "% ", "/*", "* "].iter().any(|mark| line.starts_with(mark)) || line == "#"
    };
    text.lines().filter(move |line| line.len() <= LINE_BYTES && !is_comment(line.trim_start()))
}

/// The names in `text` that stand where a variable's would: after a `$`, in quotes, as a field of `env`, or on a line
/// that takes them bare, as a shell's arithmetic does.
pub fn variable_names(text: &str) -> impl Iterator<Item = &str> {
    const BEFORE: [&str; 8] = ["$", "${", "$(", "\"", "'", "env.", "ENV{", "env:"];
    const TAKING_BARE: [&str; 7] = ["$((", "(( ", "for ((", "printenv", "process.env", "ifdef ", "ifndef "];
    let is_between = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let names = lines(text).flat_map(move |line| {
        let starts = BEFORE.into_iter().flat_map(move |start| line.match_indices(start));
        let marked = starts.filter_map(move |(at, start)| line[at + start.len()..].split(is_between).next());
        let bare = if TAKING_BARE.iter().any(|sign| line.contains(sign)) { line } else { "" };
        marked.chain(bare.split(is_between))
    });
    names.filter(|name| !name.is_empty())
}

fn ending(name: &str) -> &str {
    base_name(name).rsplit_once('.').map_or("", |(_, ending)| ending)
}

/// A matcher for the names that a mention's `path` can stand for.
pub fn pattern(path: &str) -> Option<glob::Pattern> {
    let mut glob = path.replace(BLANK, "*");
    while glob.contains("**") {
        glob = glob.replace("**", "*");
    }
    glob::Pattern::new(&glob).ok()
}

/// The lines of the contract that say what runs.
fn commands(contract: &Contract) -> String {
    let mut lines = Vec::from_iter(contract.execution.env.values().cloned());
    for (_, evidence) in contract.pinned() {
        lines.extend(evidence.commands().map(|(_, words)| words.join(" ")));
        lines.extend(evidence.env.values().chain(&evidence.stdin).cloned());
        lines.extend(evidence.templates.iter().map(RelPath::to_string));
        lines.extend(evidence.values().take(VALUES).map(|(_, value)| value.words().join(" ")));
    }
    lines.join("\n")
}

impl ProgramText {
    /// Reads the commands of `contract`, and those of the `inputs` in `folder` that they lead to.
    pub fn of(contract: &Contract, folder: &Path, inputs: &Files) -> Self {
        let given =
            contract.execution.env.keys().flat_map(|name| [format!("${name}/"), format!("${{{name}}}/")]);
        let mut program = Self { elsewhere: given.chain(["{data.".to_owned()]).collect(), ..Self::default() };
        program.add(None, &commands(contract));
        let mut unread: Vec<&RelPath> =
            inputs.keys().filter(|name| !NO_CODE.contains(&ending(name.as_str()))).collect();
        let mut room = SEARCHED_BYTES;
        let mut followed = 0;
        while followed < program.texts.len() {
            let leads = Leads::of(&program.texts[followed..]);
            followed = program.texts.len();
            let reached: Vec<&RelPath> =
                unread.extract_if(.., |name| program.leads_to(name, &leads)).collect();
            for name in reached {
                let text = (room > 0).then(|| read(&folder.join(name.as_str()))).flatten();
                room = room.saturating_sub(text.as_ref().map_or(0, String::len));
                text.iter().for_each(|text| program.add(Some(name), text));
            }
        }
        program
    }

    pub fn tools(&self) -> impl Iterator<Item = &'static Tool> {
        TOOLS.iter().filter(|tool| tool.names.iter().any(|name| self.called.contains(*name)))
    }

    fn leads_to(&self, input: &RelPath, leads: &Leads) -> bool {
        let name = base_name(input.as_str());
        let (stem, ending) = name.rsplit_once('.').unwrap_or((name, ""));
        let mut folders = input.as_str().rsplit('/').skip(1);
        let is_named_without_ending = match ending {
            "py" if stem.starts_with("__") => {
                folders.next().is_some_and(|package| self.words.contains(package))
            }
            "py" if self.called.contains("pytest") && name.contains("test") => true,
            "py" if folders.next().is_none() => self.called.contains(stem),
            "sh" | "txt" | "json" => false,
            _ => self.words.contains(stem),
        };
        is_named_without_ending
            || leads.names.contains(name)
            || leads.patterns.iter().any(|pattern| pattern.matches(name))
            || self.tools().any(|tool| tool.files.contains(&name))
    }

    fn add(&mut self, name: Option<&RelPath>, text: &str) {
        let file = name.map_or("", |name| base_name(name.as_str()));
        let is_makefile = file.to_lowercase().contains("makefile") || ending(file) == "mk";
        let names_a_shell =
            text.lines().next().is_some_and(|first| first.starts_with("#!") && first.ends_with("sh"));
        let is_shell =
            name.is_none() || is_makefile || names_a_shell || ["sh", "bash"].contains(&ending(file));
        let mut found = Text { name: name.cloned(), mentions: BTreeSet::new(), modules: BTreeSet::new() };
        let mut assigned = Vec::new();
        let starts_programs = STARTERS.iter().any(|sign| text.contains(sign));
        for line in lines(text) {
            let is_import = line
                .split([';', ':'])
                .any(|part| matches!(part.split_whitespace().next(), Some("import" | "from")));
            for word in mentions::words(line) {
                let parts = || word.text.split(['.', '/']).chain([word.text]).map(str::to_owned);
                self.words.extend(parts());
                if is_shell || is_import || line.starts_with("#!") {
                    self.called.extend(parts());
                } else if word.is_quoted() {
                    self.called.insert(base_name(word.text).to_owned());
                }
                let is_a_script = is_shell && !is_import && !word.is_quoted();
                if is_a_script || line.starts_with("#!") || starts_programs && word.is_quoted() {
                    self.started.insert(base_name(word.text).to_owned());
                }
                if is_import || line.contains("library(") || line.contains("require(") {
                    self.loaded.extend(parts().next().filter(|name| is_plain_name(name)));
                }
                if is_import {
                    found.modules.insert((
                        word.text.to_owned(),
                        line.starts_with([' ', '\t']) || line.starts_with("try"),
                    ));
                }
                let is_literal = is_shell || word.is_quoted();
                if self.elsewhere.iter().any(|start| word.text.starts_with(start))
                    || !(word.is_quoted() || word.text.contains(['.', '/']))
                {
                    continue;
                }
                let usage = if is_makefile && word.is_target() { Use::Write } else { word.usage() };
                assigned.extend(word.assigned_to().filter(|_| is_literal).map(|variable| (variable, word)));
                found.mentions.insert(Mention { path: word.path(), usage, is_literal });
            }
        }
        found.mentions.extend(through_variables(text, &assigned));
        self.variables.extend(variable_names(text).map(str::to_owned));
        self.texts.push(found);
    }
}

/// What `text` does with each name that it has put into a variable.
fn through_variables(text: &str, assigned: &[(&str, Word)]) -> Vec<Mention> {
    let mut uses: HashMap<&str, BTreeSet<Use>> =
        assigned.iter().map(|(name, _)| (*name, BTreeSet::new())).collect();
    for word in lines(text).filter(|_| !assigned.is_empty()).flat_map(mentions::words) {
        if let Some(uses) = uses.get_mut(word.variable()) {
            uses.insert(word.usage_as_variable());
        }
    }
    let mut mentions = Vec::new();
    for (name, word) in assigned.iter().filter(|(_, word)| word.usage() == Use::Unknown) {
        mentions.extend(uses[name].iter().map(|usage| Mention {
            path: word.path(),
            usage: *usage,
            is_literal: true,
        }));
    }
    mentions
}

/// The names of files, without their folders, that some texts give.
struct Leads {
    names: BTreeSet<String>,
    patterns: Vec<glob::Pattern>,
}

impl Leads {
    fn of(texts: &[Text]) -> Self {
        let mentions = texts.iter().flat_map(|text| &text.mentions);
        let mut by_kind: BTreeMap<bool, BTreeSet<String>> = BTreeMap::new();
        for name in mentions.map(|mention| base_name(&mention.path)) {
            by_kind.entry(name.contains(['*', BLANK])).or_default().insert(name.to_owned());
        }
        let open = by_kind.remove(&true).unwrap_or_default();
        let has_an_ending = |name: &&String| !ending(name).is_empty() && !ending(name).contains(['*', BLANK]);
        Self {
            names: by_kind.remove(&false).unwrap_or_default(),
            patterns: open.iter().filter(has_an_ending).filter_map(|name| pattern(name)).collect(),
        }
    }
}
