//! The page that starts a campaign, and what its buttons do: check and launch.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::PoisonError;

use serde_json::json;

use super::bounds::{self, Endpoint};
use super::contracts;
use super::form_contract::{self, FormContract};
use super::reply::FormAnswer;
use super::state::ServerState;
use crate::base::digest::Digest;
use crate::base::error::{Context, Result, refuse};
use crate::base::path::RelPath;
use crate::base::text::{clip, literal};
use crate::ops::detached;
use crate::store::record::Record;
use crate::view::page::served::fields::Fields;
use crate::view::page::served::site::ServedFolder;

pub fn page(site: &ServedFolder) -> Result<String> {
    let found = contracts::find(&site.root);
    let below = |(path, _): &(PathBuf, _)| Some(path.strip_prefix(&site.root).ok()?.to_str()?.to_owned());
    let page = json!({
        "examples": Vec::from_iter(form_contract::examples()),
        "files": Vec::from_iter(found.iter().filter_map(below)),
        "endpoints": BTreeSet::from_iter(Endpoint::named_in(&found)),
        "folder": std::path::absolute(&site.root)?.display().to_string(),
    });
    site.render("new.html", [page])
}

/// The new run directory, and where a contract that is no file yet is saved.
fn places(state: &ServerState, draft: &FormContract, fields: &Fields) -> Result<(PathBuf, PathBuf)> {
    let dir = bounds::new_campaign(&state.site.root, fields.text("name"), state.services.clock.now())?;
    let saved = draft.source.folder.join(format!("{}.toml", dir.file_name().unwrap_or_default().display()));
    if draft.file.is_none() && saved.symlink_metadata().is_ok() {
        let saved = saved.display();
        refuse!("the contract would be saved as {saved}, which exists", "choose another name");
    }
    Ok((dir, saved))
}

pub fn check(state: &ServerState, fields: &Fields) -> Result<FormAnswer> {
    let draft = FormContract::of(state, fields)?;
    let preview = draft.check(state)?;
    places(state, &draft, fields)?;
    let mut lines = preview.lines();
    let open = preview.inputs.keys().filter(|name| !preview.contract.hides(name));
    let names = Vec::from_iter(open.map(RelPath::as_str)).join(", ");
    if !names.is_empty() {
        lines.push(String::new());
        lines.push(literal(&format!("each trial starts with {}", clip(&names, 600))));
    }
    let shown = Vec::from_iter(draft.text.replace('\t', "    ").lines().map(literal)).join("\n");
    Ok(FormAnswer { contract: Some((shown, Digest::of(&draft.text))), ..FormAnswer::done(lines) })
}

/// Runs the command that makes the campaign in `dir`, and leads to its page if there is one afterwards.
pub fn start(state: &ServerState, words: &[OsString], dir: &Path) -> Result<FormAnswer> {
    let printed = detached::inquest(&state.services.program()?, words);
    Ok(match printed.ok && Record::exists(dir) {
        true => FormAnswer { go: Some(state.site.link(dir)), ..printed.into() },
        false => printed.into(),
    })
}

/// A contract that is no file yet is saved beside its inputs, under the campaign's name, so that a command can repeat it.
pub fn launch(state: &ServerState, fields: &Fields) -> Result<FormAnswer> {
    let draft = FormContract::of(state, fields)?;
    draft.check(state)?;
    let _alone = state.making.lock().unwrap_or_else(PoisonError::into_inner);
    let (dir, saved) = places(state, &draft, fields)?;
    if fields.text("seen") != Digest::of(&draft.text).to_string() {
        refuse!("the contract is not the one that was shown", "read it again, and then launch");
    }
    if draft.file.is_none() {
        let file =
            std::fs::create_dir_all(&draft.source.folder).and_then(|()| std::fs::File::create_new(&saved));
        file.and_then(|mut file| file.write_all(draft.text.as_bytes())).cannot("write", &saved)?;
    }
    let contract = draft.file.as_ref().unwrap_or(&saved);
    let answer = start(
        state,
        &["run".into(), "--detach".into(), detached::output_flag(&dir), "--".into(), contract.into()],
        &dir,
    );
    if draft.file.is_none() && !Record::exists(&dir) {
        let _ = std::fs::remove_file(&saved);
    }
    answer
}
