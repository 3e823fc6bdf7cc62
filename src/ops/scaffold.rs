//! A first contract for a program that the user already has.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value;

use super::by_hand::left_out::holds_a_secret;
use super::by_hand::program::ProgramText;
use super::rehearse::for_one_trial;
use super::source::Source;
use crate::base::document::{self, typed};
use crate::base::error::{Result, refuse};
use crate::base::limits::SEALED_FILES;
use crate::base::path::RelPath;
use crate::base::text::toml_string;
use crate::base::text::{decode, literal};
use crate::evidence::cases::CaseValue;
use crate::evidence::files::DOT_ENV;
use crate::evidence::metrics::Metrics;
use crate::evidence::reading::{self, place::Stream};
use crate::exec::backend::job::Finished;
use crate::exec::runtime::editable::is_foreign;
use crate::process::environment::Environment;
use crate::view::planned::rehearsal;

const HYPOTHESIS: &str = "State here what you expect to be true.";
/// So many of a script's own modules are followed.
const MODULES: usize = 200;

pub struct Scaffold {
    command: Vec<String>,
    cases: BTreeMap<String, Vec<Value>>,
    pub inputs: BTreeSet<RelPath>,
    /// The first of the program's own files that holds a result, if stdout holds none.
    output: Option<RelPath>,
    pub found: Option<Metrics>,
}

/// The modules beside a Python script that it imports.
fn imported(script: &RelPath, folder: &Path) -> Vec<RelPath> {
    let source = script
        .as_str()
        .ends_with(".py")
        .then(|| document::read(&folder.join(script.as_str())).ok())
        .flatten();
    let source = decode(&source.unwrap_or_default());
    let lists = source.lines().map(str::trim).filter_map(|line| {
        line.strip_prefix("import ").or_else(|| line.strip_prefix("from ")?.split(' ').next())
    });
    let tops = lists
        .flat_map(|list| list.split(','))
        .filter_map(|name| name.trim().split(['.', ' ']).next().filter(|top| !top.is_empty()));
    let beside = Path::new(script.as_str()).parent().unwrap_or(Path::new(""));
    let candidates = tops.flat_map(|top| [beside.join(format!("{top}.py")), beside.join(top)]);
    let is_module =
        |path: &Path| path.extension().is_some() && path.is_file() || path.join("__init__.py").is_file();
    candidates
        .filter(|path| is_module(&folder.join(path)))
        .filter_map(|path| RelPath::below(Path::new(""), &path))
        .collect()
}

/// `word` with each of the values that `cases` has for its placeholders.
fn filled(word: &str, cases: &BTreeMap<String, Vec<Value>>) -> Vec<String> {
    let mut words = vec![word.to_owned()];
    for (name, values) in cases {
        let placeholder = &format!("{{{name}}}");
        let spelled = |value: &Value| CaseValue(value.clone()).words().join(" ");
        if word.contains(placeholder) {
            let each = words
                .iter()
                .flat_map(|word| values.iter().map(move |value| word.replace(placeholder, &spelled(value))));
            words = each.take(SEALED_FILES).collect();
        }
    }
    words
}

/// The arguments, without those that name an output. One that is left from a run by hand is no input.
fn read_arguments(command: &[String]) -> impl Iterator<Item = &String> {
    let is_output = |flag: &str| ["-o", "--out", "--output", "--outfile", "--output-file"].contains(&flag);
    let is_read = move |pair: &&[String]| {
        !is_output(&pair[0]) && !pair[1].split_once('=').is_some_and(|(flag, _)| is_output(flag))
    };
    command.windows(2).filter(is_read).map(|pair| &pair[1])
}

pub(super) fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    format!(
        "[{}]",
        items.into_iter().map(|item| toml_string(&item.to_string())).collect::<Vec<_>>().join(", ")
    )
}

impl Scaffold {
    /// Its inputs are the files in `folder` that the command names in any of its `cases`, their modules, and `more`.
    pub fn new(
        command: &[String],
        cases: &BTreeMap<String, Vec<Value>>,
        more: &[String],
        folder: &Path,
    ) -> Result<Self> {
        let named = |word: &str| {
            RelPath::try_from(word.to_owned()).ok().filter(|name| folder.join(name.as_str()).exists())
        };
        let mut inputs = BTreeSet::new();
        for word in more {
            let Some(name) = named(word) else {
                refuse!("the input `{word}` is not in the contract's folder", "give a path below that folder")
            };
            inputs.insert(name);
        }
        // A venv's own Python is a runtime, and no input.
        let is_own =
            |word: &&String| word.contains('/') && named(word).is_some() && !word.contains("bin/python");
        let words = command.first().filter(is_own).into_iter().chain(read_arguments(command));
        let words: Vec<String> = words.flat_map(|word| filled(word, cases)).collect();
        let parts = words.iter().flat_map(|word| {
            [word.as_str(), word.rsplit('=').next().unwrap_or(word), word.split("::").next().unwrap_or(word)]
        });
        let mut waiting: Vec<RelPath> =
            parts.filter_map(named).filter(|name| !is_foreign(&folder.join(name.as_str()))).collect();
        while let Some(name) = waiting.pop() {
            if inputs.insert(name.clone()) && inputs.len() < MODULES {
                waiting.extend(imported(&name, folder));
            }
        }
        Ok(Self { command: command.to_vec(), cases: cases.clone(), inputs, output: None, found: None })
    }

    /// Adds the files that the inputs so far read, and tells whether there were any.
    pub fn add_files_read(&mut self, folder: &Path, environment: &Environment) -> Result<bool> {
        let source = self.source(folder)?;
        let source = Source { contract: for_one_trial(&source.contract), ..source };
        let inputs = source.inputs()?.files;
        let program = ProgramText::of(&source.contract, folder, &inputs);
        let before = self.inputs.len();
        for file in source.left_out(&program, &inputs, environment) {
            let Some(name) = file.name.filter(|_| !file.path.ends_with(DOT_ENV)) else { continue };
            if holds_a_secret(&file.path) {
                refuse!(
                    "the program reads `{name}`, which may hold a key, and every input is stored in the record",
                    "if it holds none, add `--input {name}`"
                );
            }
            self.inputs.insert(name);
        }
        Ok(self.inputs.len() > before)
    }

    /// The contract under which the command is tried. It keeps the files that may hold a result.
    pub fn source(&self, folder: &Path) -> Result<Source> {
        let evidence = serde_json::json!({
            "command": self.command,
            "cases": self.cases,
            "expect": [],
            "keep": ["*.json", "*.jsonl", "*.csv", "*.tsv"],
        });
        Ok(Source::new(
            typed(
                &serde_json::json!({"hypothesis": HYPOTHESIS, "inputs": self.inputs, "evidence": evidence}),
            )?,
            folder,
        ))
    }

    pub fn take(&mut self, finished: &Finished, on_stdout: Option<Metrics>) {
        let has_number = |found: &Metrics| {
            crate::evidence::metrics::flatten(found).iter().any(|(_, value)| value.is_number())
        };
        let in_a_file = || {
            let read = |path| reading::survey(Stream::File, &document::read(path).ok()?).filter(has_number);
            finished.kept.iter().find_map(|(name, path)| Some((Some(name.clone()), Some(read(path)?))))
        };
        let on_stdout = on_stdout.filter(|found| !found.is_empty()).map(|found| (None, Some(found)));
        (self.output, self.found) = on_stdout.or_else(in_a_file).unwrap_or_default();
    }

    pub fn text(&self, finished: &Finished) -> String {
        let found = self.found.iter().flat_map(|found| rehearsal::others(found, &[]));
        let measured =
            finished.completion.measured().0.into_iter().map(|(name, value)| (name, value.to_string()));
        let metrics: Vec<(String, String)> = found.chain(measured).collect();
        let mut lines = vec![
            format!("hypothesis = {}", toml_string(HYPOTHESIS)),
            "run_directory = \"run\"".to_owned(),
            format!("inputs = {}", list(&self.inputs)),
            "execution.jobs = \"auto\"".to_owned(),
            String::new(),
            "[evidence]".to_owned(),
            format!("command = {}", list(&self.command)),
        ];
        lines.extend(self.output.iter().map(|name| format!("output = {}", toml_string(name.as_str()))));
        lines.push(
            "# To sweep, put {n} or {seed} in the command, and add: cases = { n = [10, 100] }".to_owned(),
        );
        if self.found.is_none() {
            lines.push(
                r"# Its output holds no record. Read a value with: patterns = { peak = 'peak is (\S+)' }"
                    .to_owned(),
            );
        }
        lines.push("# One run gave these metrics. Write the check that your hypothesis makes.".to_owned());
        lines.extend(metrics.iter().map(|(name, value)| literal(&format!("#   {name} = {value}"))));
        let is_number = |(_, value): &&(String, String)| value.parse::<f64>().is_ok();
        let example = metrics.iter().find(is_number).filter(|_| self.found.is_some());
        let (name, op, value) =
            example.map_or(("@exit_code", "==", "0"), |(name, value)| (name, "<=", value));
        lines.push(literal(&format!(
            "# expect = [{{ metric = {}, op = \"{op}\", value = {value} }}]",
            toml_string(name)
        )));
        lines.push("expect = []\n".to_owned());
        lines.join("\n")
    }
}
