//! The page that starts a campaign or a revision, and what its buttons do: check, save and launch.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::bounds::{self, Endpoint};
use super::form_contract::{self, FormContract, FormText};
use super::reply::{FormAnswer, ShownContract};
use super::state::ServerState;
use super::{contracts, saving};
use crate::base::digest::Digest;
use crate::base::error::{Error, Result, refuse};
use crate::base::path::RelPath;
use crate::base::sync::locked;
use crate::base::text::{clip, literal};
use crate::ops::detached;
use crate::ops::source::way_to_contract;
use crate::store::disk;
use crate::store::record::Record;
use crate::view::page::served::fields::Fields;
use crate::view::runs::history;

fn below(root: &Path, path: &Path) -> Option<String> {
    Some(path.strip_prefix(root).ok()?.to_str()?.to_owned())
}

/// The campaign at `address`, and the one of `files` that it was launched from.
fn revision(state: &ServerState, address: &str, files: &[&PathBuf]) -> Result<Value> {
    let root = &state.site.root;
    let dir = state
        .campaign(address)
        .ok_or_else(|| Error::input("there is no such campaign", "the list has those that are there now"))?;
    let own = Record::open(&dir)?.manifest.contract_file;
    let Some(file) = files.iter().find(|file| own.is_some() && way_to_contract(file, &dir) == own) else {
        refuse!(
            "the contract that this campaign was launched from is not in the served folder",
            "serve the folder that holds both, as in `inquest web . --control`"
        );
    };
    Ok(json!({"address": address, "name": history::name(root, &dir), "file": below(root, file)}))
}

/// The field `revise` is the address of a campaign whose contract is to be edited.
pub fn page(state: &ServerState, query: &Fields) -> Result<String> {
    let site = &state.site;
    if !site.has_control {
        refuse!("this server only reads", "start it as `inquest web . --control` to launch campaigns here");
    }
    let found = contracts::find(&site.root);
    let files = Vec::from_iter(found.iter().map(|(path, _)| path));
    let page = json!({
        "examples": Vec::from_iter(form_contract::examples()),
        "files": Vec::from_iter(files.iter().filter_map(|path| below(&site.root, path))),
        "revision": query.filled("revise").map(|address| revision(state, address, &files)).transpose()?,
        "endpoints": BTreeSet::from_iter(Endpoint::named_in(&found)),
        "folder": std::path::absolute(&site.root)?.display().to_string(),
    });
    site.render("new.html", [page])
}

/// The new run directory, and the new file for a contract that has none.
fn places(state: &ServerState, draft: &FormContract, fields: &Fields) -> Result<(PathBuf, Option<PathBuf>)> {
    let root = &state.site.root;
    let dir = bounds::new_campaign(root, fields.text("name"), state.services.clock.now())?;
    let name = dir.file_name().unwrap_or_default().to_string_lossy();
    let file = draft
        .written
        .file()
        .is_none()
        .then(|| saving::new_file(root, &saving::folder(root, &draft.written), &name));
    Ok((dir.clone(), file.transpose()?))
}

fn findings(state: &ServerState, fields: &Fields, written: FormText) -> Result<Vec<String>> {
    let draft = FormContract::of_text(state, fields, written)?;
    let preview = draft.check()?;
    if draft.revised.is_none() {
        places(state, &draft, fields)?;
    }
    let mut lines = preview.lines();
    let open = preview.inputs.keys().filter(|name| !preview.contract.hides(name));
    let names = Vec::from_iter(open.map(RelPath::as_str)).join(", ");
    if !names.is_empty() {
        lines.push(String::new());
        lines.push(literal(&format!("each trial starts with {}", clip(&names, 600))));
    }
    Ok(lines)
}

/// The text comes back even if it is refused, so that it can be mended.
pub fn check(state: &ServerState, fields: &Fields) -> Result<FormAnswer> {
    let written = FormText::of(&state.site.root, fields)?;
    let inert = |line: &str| Vec::from_iter(line.split('\t').map(literal)).join("\t");
    let contract = ShownContract {
        text: Vec::from_iter(written.text.split('\n').map(inert)).join("\n"),
        digest: Digest::of(&written.text),
        opened: written.base.as_ref().map(|(_, document)| Digest::of(document.text())),
    };
    let answer = findings(state, fields, written).map_or_else(FormAnswer::from, FormAnswer::done);
    Ok(FormAnswer { contract: Some(contract), ..answer })
}

/// A contract is saved once it is within the server's bounds, even if its check does not pass yet.
pub fn save(state: &ServerState, fields: &Fields) -> Result<FormAnswer> {
    let root = &state.site.root;
    let draft = FormContract::of(state, fields)?;
    let _alone = locked(&state.making);
    let file = below(root, &saving::save(root, &draft, fields)?).unwrap_or_default();
    Ok(FormAnswer {
        lines: vec![literal(&format!("saved as {file}"))],
        file: Some(file),
        ..FormAnswer::done(Vec::new())
    })
}

/// Runs the command that makes the campaign in `dir`, and leads to its page if there is one afterwards.
pub fn start(
    state: &ServerState,
    words: &[OsString],
    dir: &Path,
    earlier: Option<&Record>,
) -> Result<FormAnswer> {
    let printed = detached::run(state.command(words, earlier)?);
    Ok(match printed.ok && Record::exists(dir) {
        true => FormAnswer { go: Some(state.site.link(dir)), ..printed.into() },
        false => printed.into(),
    })
}

fn run_words(dir: &Path, contract: &Path, flags: &[&str]) -> Vec<OsString> {
    let start = ["run", "--detach"].iter().chain(flags).map(OsString::from);
    start.chain([detached::output_flag(dir), "--".into(), contract.into()]).collect()
}

/// A contract that is no file yet is saved beside its inputs, under the campaign's name, so that a command can repeat it.
/// That of a revision is saved over its file.
pub fn launch(state: &ServerState, fields: &Fields) -> Result<FormAnswer> {
    let root = &state.site.root;
    let draft = FormContract::of(state, fields)?;
    draft.check()?;
    let _alone = locked(&state.making);
    if fields.text("seen") != Digest::of(&draft.written.text).to_string() {
        refuse!("the contract is not the one that was shown", "read it again, and then launch");
    }
    if let Some(earlier) = &draft.revised {
        let file = saving::save(root, &draft, fields)?;
        let answer =
            start(state, &run_words(&earlier.dir, &file, &["--revise"]), &earlier.dir, Some(earlier))?;
        return Ok(FormAnswer { file: below(root, &file), ..answer });
    }
    let (dir, new_file) = places(state, &draft, fields)?;
    let settled = saving::settle(root, &draft.written)?;
    new_file.iter().try_for_each(|file| disk::create_new(file, draft.written.text.as_bytes()))?;
    let contract = new_file.clone().or(settled).unwrap_or_default();
    let answer = start(state, &run_words(&dir, &contract, &[]), &dir, None);
    if let Some(file) = new_file.filter(|_| !Record::exists(&dir)) {
        let _ = std::fs::remove_file(file);
    }
    answer
}
