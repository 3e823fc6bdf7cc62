//! Checks one capability or provider against what Inquest needs, for a report that can be pasted anywhere.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::base::error::{Error, Result};
use crate::base::text::{clip, count};
use crate::base::units::Span;
use crate::catalog::Catalog;
use crate::catalog::capability::Capability;
use crate::contract::{Contract, Route, SandboxChoice};
use crate::driver::tools;
use crate::exec::runtime::capability::InstalledCapability;
use crate::exec::sandbox::select::Sandbox;
use crate::ops::source::Source;
use crate::process::clock::SystemClock;
use crate::process::environment::Environment;
use crate::provider::call::{Caller, Exchanged, Routes};
use crate::provider::{self, Message, Prompt, Reply, reply};

const TIMED_REQUESTS: usize = 3;
const RETRIES: u32 = 3;

#[derive(serde::Serialize)]
pub struct CheckResult {
    pub name: String,
    /// `pass`, `fail`, `warn`, or `skip` for what was not tried.
    pub result: &'static str,
    pub detail: String,
}

#[derive(Default)]
struct Checklist {
    checks: Vec<CheckResult>,
    /// What must not be pasted, and what stands for it.
    private: Vec<(String, &'static str)>,
}

impl Checklist {
    fn add(&mut self, name: &str, result: &'static str, detail: impl Into<String>) {
        let private = self.private.iter().filter(|(text, _)| text.len() > 3);
        let detail = private.fold(detail.into(), |detail, (text, mask)| detail.replace(text, mask));
        self.checks.push(CheckResult { name: name.to_owned(), result, detail });
    }

    fn need<T>(&mut self, name: &str, outcome: Result<T>, detail: impl FnOnce(&T) -> String) -> Option<T> {
        match &outcome {
            Ok(found) => self.add(name, "pass", detail(found)),
            Err(error) => self.add(name, "fail", error.explained().replace("\nnext", "; next")),
        }
        outcome.ok()
    }

    fn capability(
        &mut self,
        capability: &Capability,
        contract: &Contract,
        environment: &Environment,
    ) -> Option<()> {
        self.private.extend(capability.env.values().map(|value| (value.clone(), "[value]")));
        self.add(
            "descriptor",
            "pass",
            format!(
                "hash {}, skill {}",
                capability.hash.short(),
                capability.skill.as_deref().unwrap_or("none")
            ),
        );
        let found = InstalledCapability::find(capability, contract, environment);
        let mut kit = self.need("runtime, mounts and devices", found, |kit| {
            format!("{}, {}", capability.runtime, count(kit.mounts.len() as u64, "mount"))
        })?;
        let sandboxes = [SandboxChoice::Bubblewrap, SandboxChoice::Landlock]
            .map(|choice| (choice, Sandbox::select(choice, environment)));
        let absent = if sandboxes.iter().any(|(_, found)| found.is_ok()) { "skip" } else { "fail" };
        for (choice, sandbox) in sandboxes {
            let Ok(sandbox) = sandbox else {
                self.add(choice.name(), absent, "this sandbox does not work here");
                continue;
            };
            let mut examine = || {
                kit.examine(&sandbox, contract)
                    .and_then(|()| Ok(kit.tooling(None, contract)?.runtime.map(|runtime| runtime.label())))
            };
            let start = Instant::now();
            let Some(first) = self
                .need(&format!("{choice}: it runs"), examine(), |_| format!("in {}", Span(start.elapsed())))
            else {
                continue;
            };
            let again = examine().and_then(|second| {
                second
                    .filter(|now| Some(now) == first.as_ref())
                    .ok_or(Error::input("it differs between two runs", "let `identity` print only versions"))
            });
            self.need(&format!("{choice}: its identity is steady"), again, String::clone);
        }
        if capability.smoke.is_none() {
            self.add(
                "smoke check",
                "warn",
                "there is none, so a broken runtime shows only as invalid trials",
            );
        }
        Some(())
    }

    fn provider(&mut self, route: &Route, environment: &Environment, live: bool) -> Option<()> {
        let host = route.base_url.split('/').nth(2).unwrap_or_default();
        self.private.extend(
            [route.base_url.as_str(), host, host.split(':').next().unwrap_or(host)]
                .map(|text| (text.to_owned(), "[endpoint]")),
        );
        self.need("settings", route.validate().map_err(Error::from), |()| {
            format!("{} over {}, a window of {} tokens", route.name, route.provider, route.context_tokens)
        })?;
        let provider = self.need("key", provider::connect(route, environment), |_| {
            route.api_key_env.as_ref().map_or("none is named".to_owned(), |name| format!("{name} is set"))
        })?;
        if !live {
            self.add("requests", "skip", "nothing was sent; --live sends five short requests");
            return Some(());
        }
        let routes = Routes::new(&["model"], &[("model", provider)].into())?;
        let mut calls = Calls { routes, retries: 0, times: Vec::new() };
        let tools = tools::tools().ok()?;
        let plain = Prompt { system: "Answer briefly.", ..Prompt::default() };
        let replies =
            (0..TIMED_REQUESTS).map(|_| calls.ask(plain, "Count from 1 to 20.")).collect::<Result<Vec<_>>>();
        let replies =
            self.need("replies", replies, |replies| count(replies.len() as u64, "request") + " answered")?;
        calls.times.sort();
        self.add(
            "latency",
            "pass",
            format!(
                "median {}, slowest {}",
                Span(calls.times[TIMED_REQUESTS / 2]),
                Span(calls.times[TIMED_REQUESTS - 1])
            ),
        );
        match replies.iter().map(|reply| Some(reply.usage?.completion_tokens as f64)).sum::<Option<f64>>() {
            Some(tokens) => self.add(
                "throughput",
                "pass",
                format!(
                    "{:.1} output tokens a second",
                    tokens / calls.times.iter().sum::<Duration>().as_secs_f64()
                ),
            ),
            None => {
                self.add("throughput", "warn", "it reports no usage, so the token budget will use estimates")
            }
        }
        let (order, schema, spelled_out) = (
            "Take the action `list`, with no arguments.",
            tools::action_schema(&tools),
            tools::prompt_with_actions(&tools),
        );
        let native = calls
            .ask(Prompt { system: tools::PROMPT, tools: &tools, ..plain }, order)
            .is_ok_and(|reply| !reply.calls.is_empty());
        let json = calls
            .ask(Prompt { system: &spelled_out, schema: Some(&schema), ..plain }, order)
            .is_ok_and(|said| reply::action(&said.text).is_some());
        for (name, works) in [("native tool calls", native), ("actions as JSON", json)] {
            let (result, detail) = if works {
                ("pass", "it gave an action")
            } else {
                (
                    if native || json { "warn" } else { "fail" },
                    "it gave no action; one of the two forms must work",
                )
            };
            self.add(name, result, detail);
        }
        self.add("retries", if calls.retries == 0 { "pass" } else { "warn" }, calls.retries.to_string());
        Some(())
    }
}

/// Requests that are tried again just as a campaign's are.
struct Calls {
    routes: Routes,
    retries: u32,
    times: Vec<Duration>,
}

impl Calls {
    fn ask(&mut self, prompt: Prompt, text: &str) -> Result<Reply> {
        let (sender, failures) = std::sync::mpsc::channel();
        let caller = Caller {
            clock: Arc::new(SystemClock),
            in_outage: false,
            is_wanted: Box::new(|| true),
            on_retry: Box::new(move |retry| _ = sender.send(retry)),
        };
        let prompt = Prompt { messages: &[Message::User(text.to_owned())], ..prompt };
        let body = self.routes.encode(prompt)?;
        let exchanged = self.routes.exchange(&caller, prompt, body)?;
        let retries = failures.try_iter().filter(|retry| retry.wait_ms.is_some()).count() as u32;
        self.retries += retries;
        let cause = match exchanged {
            Exchanged::Replied(reply, exchange) => {
                self.times.push(Duration::from_millis(exchange.latency_ms.max(1)));
                return Ok(reply);
            }
            Exchanged::Rejected(failure) | Exchanged::GivenUp(_, failure) => failure.message,
            Exchanged::Abandoned => "it was abandoned".to_owned(),
        };
        Err(Error::input(
            format!("{cause}, after {retries} retries"),
            "check the address, the model's name and the key",
        ))
    }
}

/// `name` is a capability, a table such as `model`, or the protocol of one of those.
pub fn check(name: &str, source: &Source, environment: &Environment, live: bool) -> Result<Vec<CheckResult>> {
    let (contract, mut checklist) = (&source.contract, Checklist::default());
    checklist.private.extend(environment.home().map(|home| (home.display().to_string(), "~")));
    let (catalog, broken) =
        Catalog::survey(contract, &source.folder, environment).map_err(|flaw| source.locate(flaw))?;
    if let Some((_, error)) = broken.into_iter().find(|(broken, _)| broken == name) {
        checklist.need::<()>("descriptor", Err(error), |()| String::new());
    } else if let Some(capability) = catalog.capabilities.get(name) {
        checklist.capability(capability, contract, environment);
    } else if let Some((_, route)) =
        contract.routes().find(|(key, route)| [*key, route.provider.name()].contains(&name))
    {
        checklist.provider(
            &Route {
                max_output_tokens: Some(route.output_tokens().min(1024)),
                retries: route.retries.min(RETRIES),
                ..route.clone()
            },
            environment,
            live,
        );
    } else if ["model", "fallback", "reviewer", "openai", "anthropic"].contains(&name) {
        checklist.add(
            "settings",
            "fail",
            "there is no such route; next: give a contract that has it, or --model and --base-url",
        );
    } else {
        let names = catalog.capabilities.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        return Err(Error::input(
            format!("`{}` is no capability or provider", clip(name, 80)),
            format!("use one of {names}, model, fallback, reviewer, openai, anthropic"),
        ));
    }
    Ok(checklist.checks)
}
