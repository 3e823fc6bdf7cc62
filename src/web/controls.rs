//! The addresses that change something. Each does what the command of its name does.

use std::ffi::OsString;
use std::path::Path;

use hyper::StatusCode;

use super::bounds::{self, Endpoint};
use super::form::FORK_SETTINGS;
use super::reply::{self, FormAnswer, HttpReply};
use super::state::ServerState;
use super::{drafting, launching, trying};
use crate::base::error::{Result, refuse};
use crate::base::sync::locked;
use crate::ledger::event::Pauser;
use crate::ops::detached;
use crate::ops::directive::Directive;
use crate::ops::settings::{BASE_URL, KEY_VARIABLE};
use crate::process::interrupt::Interrupt;
use crate::store::record::Record;
use crate::view::campaign::reading;
use crate::view::page::served::fields::Fields;

fn accepted_change(form: &Fields) -> Option<OsString> {
    form.filled("accept_runtime_change").map(|_| "--accept-runtime-change".into())
}

fn resume(state: &ServerState, dir: &Path, form: &Fields) -> Result<FormAnswer> {
    let record = Record::open(dir)?;
    bounds::require_sandbox(&record.launch()?.contract)?;
    let mut words = detached::resume_words(dir);
    words.splice(1..1, accepted_change(form));
    let printed = detached::run(state.command(&words, Some(&record))?);
    Ok(if printed.ok { FormAnswer::done(vec!["resumed".to_owned()]) } else { printed.into() })
}

/// Gives the answer, and goes on with a campaign that had paused for it alone.
fn approve(state: &ServerState, dir: &Path, form: &Fields) -> Result<FormAnswer> {
    let answer = form.filled("answer").filter(|answer| ["grant", "deny"].contains(answer));
    let Some((answer, request)) = answer.zip(form.number("request")) else {
        refuse!("the form does not say what is answered, and how", "load the page again");
    };
    let directive = Directive::Approve {
        grants: answer == "grant",
        message: form.filled("message").map(str::to_owned),
        request: Some(request),
    };
    let mut lines = directive.give(dir, &state.services)?.into_lines();
    let run = reading::snapshot(dir)?;
    if run.paused_by != Some(Pauser::Approval) || run.approval.is_some() {
        return Ok(FormAnswer::done(lines));
    }
    // The further lines say how to go on from a shell.
    lines.truncate(1);
    let resumed = resume(state, dir, form).unwrap_or_else(FormAnswer::from);
    Ok(FormAnswer::done([lines, resumed.lines].concat()))
}

fn fork(state: &ServerState, dir: &Path, form: &Fields) -> Result<FormAnswer> {
    let site = &state.site;
    let record = Record::open(dir)?;
    let parent = record.launch()?.contract;
    bounds::require_sandbox(&parent)?;
    let inherited = parent.model.as_ref();
    let variable =
        form.filled(KEY_VARIABLE.field.name).or(inherited.and_then(|route| route.api_key_env.as_deref()));
    let url = form.filled(BASE_URL.field.name).or(inherited.map(|route| route.base_url.as_str()));
    if let Some((variable, url)) = variable.zip(url) {
        bounds::require_named(&site.root, Some(&parent), &Endpoint::new(variable, url))?;
    }
    let mut flags = Vec::from_iter(accepted_change(form));
    for setting in FORK_SETTINGS {
        if let Some(text) = form.filled(setting.field.name) {
            setting.read(text)?;
            flags.push(OsString::from(setting.flag_with(text)));
        }
    }

    let _alone = locked(&state.making);
    let child = bounds::new_campaign(&site.root, form.text("name"), state.services.clock.now())?;
    let mut words: Vec<OsString> = vec!["fork".into(), "--detach".into(), detached::output_flag(&child)];
    words.extend(flags.into_iter().chain(["--".into(), dir.into()]));
    launching::start(state, &words, &child, Some(&record))
}

fn directive(verb: &str, form: &Fields) -> Result<Option<Directive>> {
    Ok(Some(match verb {
        "pause" => Directive::Pause { wait: false },
        "cancel" if form.text("confirmed") == "yes" => Directive::Cancel,
        "cancel" => refuse!("a cancel ends the campaign for good", "confirm it"),
        "steer" => Directive::Steer(form.text("advice").to_owned()),
        "extend" => Directive::extend_typed(
            ["wall", "actions", "tokens", "cost", "command", "memory"].map(|name| form.text(name)),
        )?,
        _ => return Ok(None),
    }))
}

fn route(state: &ServerState, path: &str, form: &Fields, interrupt: Interrupt) -> Result<Option<FormAnswer>> {
    let answer = match path.split_once('/').unwrap_or_default() {
        ("new", "check") => launching::check(state, form)?,
        ("new", "try") => trying::try_one(state, form, interrupt)?,
        ("new", "draft") => drafting::draft(state, form, &interrupt)?,
        ("new", "save") => launching::save(state, form)?,
        ("new", "launch") => launching::launch(state, form)?,
        (address, verb) => match (state.campaign(address), verb) {
            (None, _) => return Ok(None),
            (Some(dir), "resume") => resume(state, &dir, form)?,
            (Some(dir), "approve") => approve(state, &dir, form)?,
            (Some(dir), "fork") => fork(state, &dir, form)?,
            (Some(dir), verb) => {
                let Some(directive) = directive(verb, form)? else { return Ok(None) };
                FormAnswer::done(directive.give(&dir, &state.services)?.into_lines())
            }
        },
    };
    Ok(Some(answer))
}

/// `interrupt` is raised when the client has gone.
pub fn answer(state: &ServerState, path: &str, form: &Fields, interrupt: Interrupt) -> HttpReply {
    match route(state, path, form, interrupt) {
        Ok(Some(answer)) => answer.reply(),
        Ok(None) => reply::text(StatusCode::NOT_FOUND, "There is no such campaign, or no such change.\n"),
        Err(error) => FormAnswer::from(error).reply(),
    }
}
