//! Whether the files that a contract names are among its inputs, and of the right kind.

use std::collections::BTreeSet;
use std::path::Path;

use super::inputs::Inputs;
use crate::base::document::{Flaw, flaw};
use crate::base::limits::{EDITABLE_BYTES, EDITABLE_FILES};
use crate::base::path::{RelPath, is_script};
use crate::base::text::nearest;
use crate::base::units::Size;
use crate::contract::Contract;
use crate::evidence::cases::{self, CaseValue};
use crate::evidence::caution::TemplateNames;
use crate::evidence::contract::Evidence;
use crate::evidence::files::Files;
use crate::evidence::placeholder::names_in_word;
use crate::evidence::selection::ParameterSelection;
use crate::exec::runtime::libraries;
use crate::ledger::search_gate;
use crate::view::words::trial::script_fault;

/// Whether `name` is one of `inputs`, or a folder that holds one.
fn is_input(inputs: &Files, name: &RelPath) -> bool {
    inputs.keys().any(|input| input.is_within(name))
}

/// The files in the contract's `folder` that the `checkpoints` of `evidence` name.
pub fn checkpoints_in(folder: &Path, evidence: &Evidence) -> Vec<RelPath> {
    let Ok(folder) = folder.canonicalize() else { return Vec::new() };
    let start = glob::Pattern::escape(&folder.to_string_lossy());
    let globs = evidence.checkpoint_globs().into_iter();
    let globs = globs.flat_map(|glob| [format!("{start}/{glob}"), format!("{start}/{glob}/**/*")]);
    let found = globs.filter_map(|glob| glob::glob(&glob).ok()).flatten().flatten();
    found.filter(|path| path.is_file()).filter_map(|path| RelPath::below(&folder, &path)).collect()
}

/// `hidden` and `editable` name inputs. A typo in the first would leave a file in the open.
pub fn check_kinds(contract: &Contract, folder: &Path, inputs: &Inputs) -> Result<(), Flaw> {
    let hidden = contract.hidden_inputs().map(|(index, name)| (format!("hidden.{index}"), name));
    let editable = contract.improve.iter().flat_map(|improve| improve.editable.iter().enumerate());
    for (key, name) in hidden.chain(editable.map(|(index, name)| (format!("improve.editable.{index}"), name)))
    {
        if !is_input(&inputs.files, name) {
            let data = contract.execution.data.keys().map(|name| format!("data.{name}"));
            let listed = contract.inputs.iter().cloned().map(String::from);
            let known: Vec<String> =
                inputs.files.keys().map(RelPath::to_string).chain(listed).chain(data).collect();
            let near = nearest(name.as_str(), known.iter().map(String::as_str));
            let remedy = near
                .filter(|_| !folder.join(name.as_str()).exists())
                .map_or("add it to `inputs`".to_owned(), |near| format!("did you mean `{near}`?"));
            flaw!(key, "`{name}` is not among the inputs", "{remedy}");
        }
    }
    if let Some((name, hidden)) = inputs.link_to_hidden(contract) {
        flaw!("hidden", "the input `{name}` is a link to the hidden `{hidden}`", "hide it too, or remove it");
    }
    for (table, evidence) in contract.pinned() {
        if let Some(name) =
            checkpoints_in(folder, evidence).iter().find(|name| inputs.files.contains_key(name))
        {
            flaw!(
                format!("{table}.checkpoints"),
                "the input `{name}` is also a checkpoint, so every trial would go on from it",
                "take it out of `inputs`; if trials are to start from it, give it another name, and let `setup` copy it"
            );
        }
    }
    if search_gate::are_too_many(&inputs.by_kind(contract).editable) {
        let most = Size(EDITABLE_BYTES);
        flaw!(
            "improve.editable",
            "the editable files pass {EDITABLE_FILES} files or {most}",
            "name only the source that may change"
        );
    }
    Ok(())
}

/// Refuses a command, other than the judge, that names a hidden input.
pub fn check_unseen(contract: &Contract, evidence: &Evidence) -> Result<(), Flaw> {
    let commands = evidence.commands().filter(|(key, _)| *key != "judge");
    let words = commands.flat_map(|(key, words)| words.iter().map(move |word| (key, word.as_str())));
    let templates = evidence.templates.iter().map(|name| ("templates", name.as_str()));
    let stdin = evidence.stdin.iter().map(|name| ("stdin", name.as_str()));
    for (key, word) in words.chain(templates).chain(stdin) {
        // A bare word may well be an argument that only looks like a hidden folder's name.
        let name = RelPath::try_from(word.to_owned()).ok().filter(|_| word.contains(['.', '/']));
        if name.is_some_and(|name| contract.hides(&name)) {
            flaw!(
                key,
                "`{key}` names `{word}`, which is hidden from all but the judge",
                "let the `judge` read it, or take it out of `hidden`"
            );
        }
    }
    Ok(())
}

/// A range that the program never sees would have every candidate differ by noise alone.
pub fn check_tuned(
    contract: &Contract,
    evidence: &Evidence,
    in_templates: &TemplateNames,
) -> Result<(), Flaw> {
    let in_setup = |name: &str| {
        evidence.setup.iter().flatten().flat_map(|word| names_in_word(word)).any(|own| own == name)
    };
    let Some(improve) = &contract.improve else { return Ok(()) };
    if let Some(name) = improve
        .parameters()
        .find(|name| !evidence.uses(name) && !in_templates.contains(*name) && !in_setup(name))
    {
        let table = if improve.effort.contains_key(name) { "effort" } else { "ranges" };
        flaw!(
            format!("improve.{table}.{name}"),
            "the command has no `{{{name}}}`, so the program would never see that value",
            "put it in `command`, `env` or a template"
        );
    }
    Ok(())
}

/// A case is one unit of a race or of the final test, so two that run alike would make a gain look surer than it is.
pub fn check_distinct(
    contract: &Contract,
    evidence: &Evidence,
    in_templates: &TemplateNames,
) -> Result<(), Flaw> {
    let Some(improve) = &contract.improve else { return Ok(()) };
    let spelled = |value: &CaseValue| {
        value
            .0
            .as_f64()
            .filter(|number| number.abs() < 1e15)
            .map_or_else(|| value.words(), |number| vec![number.to_string()])
    };
    let written: BTreeSet<&str> = evidence.written_names().collect();
    let lists = [
        ("evidence.cases", contract.evidence.as_ref().map(|root| &root.cases)),
        ("improve.final.cases", improve.final_test.cases.as_ref()),
    ];
    for (key, cases) in lists.into_iter().filter_map(|(key, cases)| Some((key, cases?))) {
        let selection =
            ParameterSelection::new(cases, |name| written.contains(name) || in_templates.contains(name));
        // While no two cases are alike, each is the first of its class.
        if let Some((index, _)) = selection.classes(spelled).enumerate().find(|(index, class)| index != class)
        {
            let case = cases::describe(&cases.get(index as u64));
            flaw!(
                key,
                "the case {case} runs just what an earlier one does",
                "list it once; `{{seed}}` and `final.seeds` repeat a case"
            );
        }
    }
    Ok(())
}

/// A pinned trial holds only the inputs, so whatever its contract names must be among them.
pub fn check_files(evidence: &Evidence, inputs: &Files, folder: &Path) -> Result<(), Flaw> {
    if let Some(name) = evidence.files.iter().find(|name| !is_input(inputs, name)) {
        flaw!("files", "`{name}` is not among the inputs", "add it to `inputs`");
    }
    if let Some(name) =
        evidence.output.as_ref().filter(|name| is_input(inputs, name) && !inputs.contains_key(name))
    {
        flaw!(
            "output",
            "the result file `{name}` is a folder of inputs",
            "name the file that the program writes"
        );
    }
    for (key, word) in evidence.programs().filter(|(_, word)| word.contains('/')) {
        let own = RelPath::try_from(word.to_owned()).ok().filter(|name| inputs.contains_key(name));
        if let Some((fault, name)) = own.and_then(|name| {
            Some((script_fault(libraries::script_fault(&folder.join(name.as_str()))?), name))
        }) {
            flaw!(
                key,
                "`{name}` {fault}",
                "save it as plain UTF-8 with LF line ends, as `dos2unix {name}` does"
            );
        }
    }
    evidence
        .commands()
        .filter(|(key, _)| *key != "setup")
        .try_for_each(|(key, words)| check_script(evidence, key, words, inputs, folder))
}

fn check_script(
    evidence: &Evidence,
    key: &str,
    words: &[String],
    inputs: &Files,
    folder: &Path,
) -> Result<(), Flaw> {
    let runner = if key == "stages" { "stage" } else { key };
    let script = words.get(1).filter(|word| !word.contains(['{', '=']) && !word.starts_with('-'));
    match script
        .and_then(|word| RelPath::try_from(word.clone()).ok())
        .filter(|name| is_script(name.as_str()) && !is_input(inputs, name) && evidence.setup.is_none())
        .filter(|name| evidence.stages.is_empty() || folder.join(name.as_str()).exists())
    {
        Some(name) if folder.join(name.as_str()).exists() => {
            flaw!(
                key,
                "the {runner} runs `{name}`, which is not among the inputs",
                "add it to the `inputs` at the top of the contract"
            )
        }
        Some(name) => flaw!(
            key,
            "the {runner} runs `{name}`, which does not exist",
            "put it beside the contract, and add it to `inputs`"
        ),
        None => Ok(()),
    }
}
