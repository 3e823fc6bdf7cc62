//! The checks of a route to a model. The live ones send requests just as a campaign does.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::checklist::{CheckOutcome, Checklist};
use crate::base::error::{Error, Result};
use crate::base::text::count;
use crate::base::units::Span;
use crate::contract::Route;
use crate::driver::model::calls_of;
use crate::driver::tools::{self, Forms};
use crate::ledger::event::{Assistant, Event};
use crate::ledger::route::{Protocol, RouteKnowledge};
use crate::ledger::usage::Exchange;
use crate::process::clock::SystemClock;
use crate::process::environment::Environment;
use crate::provider::call::{Caller, Exchanged, Routes};
use crate::provider::{self, Message, Prompt, Reply, past, reply};
use crate::view::words::route::lesson;

const NAME: &str = "model";
const TIMED_REQUESTS: usize = 3;
const RETRIES: u32 = 3;
/// A model that thinks needs room even for a short reply.
const OUTPUT_TOKENS: u64 = 8192;
const ORDER: &str = "Take the action `list`, with no arguments.";

impl Checklist {
    pub fn route(&mut self, route: &Route, environment: &Environment, live: bool) -> Option<()> {
        let host = route.base_url.split('/').nth(2).unwrap_or_default();
        let endpoint = [route.base_url.as_str(), host, host.split(':').next().unwrap_or(host)];
        self.private.extend(endpoint.map(|text| (text.to_owned(), "[endpoint]")));
        self.need("settings", route.validate().map_err(Error::from), |()| {
            format!("{} over {}, a window of {} tokens", route.name, route.provider, route.context_tokens)
        })?;
        let route = Route {
            max_output_tokens: Some(route.output_tokens().min(OUTPUT_TOKENS)),
            retries: route.retries.min(RETRIES),
            ..route.clone()
        };
        let provider = self.need("key", provider::connect(&route, environment), |_| {
            route.api_key_env.as_ref().map_or("none is named".to_owned(), |name| format!("{name} is set"))
        })?;
        if !live {
            self.add("requests", CheckOutcome::Skip, "nothing was sent; --live sends six short requests");
            return Some(());
        }
        let routes = Routes::new(&[NAME], &[(NAME, provider)].into())?;
        let mut calls = Calls { routes, knowledge: RouteKnowledge::default(), events: Vec::new() };
        self.speed(&mut calls)?;
        self.actions(&mut calls, &Forms::new(tools::CampaignKind::Test).ok()?);
        let mut retries = 0;
        for event in calls.events {
            match event {
                Event::Retry(retry) => retries += u32::from(retry.wait_ms.is_some()),
                Event::Learned(learned) => {
                    let (change, is_downgrade) = lesson(learned.lesson);
                    self.add(
                        "learned",
                        if is_downgrade { CheckOutcome::Warn } else { CheckOutcome::Pass },
                        format!("the route {change}: {}", learned.reason),
                    );
                }
                _ => {}
            }
        }
        self.add(
            "retries",
            if retries == 0 { CheckOutcome::Pass } else { CheckOutcome::Warn },
            retries.to_string(),
        );
        Some(())
    }

    fn speed(&mut self, calls: &mut Calls) -> Option<()> {
        let messages = [Message::User("Count from 1 to 20.".to_owned())];
        let prompt = Prompt { system: "Answer briefly.", messages: &messages, ..Prompt::default() };
        let replies =
            (0..TIMED_REQUESTS).map(|_| Ok(calls.ask(prompt)?.1)).collect::<Result<Vec<Exchange>>>();
        let exchanges =
            self.need("replies", replies, |replies| count(replies.len() as u64, "request") + " answered")?;
        let mut times: Vec<Duration> =
            exchanges.iter().map(|one| Duration::from_millis(one.latency_ms.max(1))).collect();
        times.sort();
        self.add(
            "latency",
            CheckOutcome::Pass,
            format!(
                "median {}, slowest {}",
                Span(times[TIMED_REQUESTS / 2]),
                Span(times[TIMED_REQUESTS - 1])
            ),
        );
        let seconds = times.iter().sum::<Duration>().as_secs_f64();
        match exchanges.iter().map(|one| Some(one.usage?.completion_tokens as f64)).sum::<Option<f64>>() {
            Some(tokens) => self.add(
                "throughput",
                CheckOutcome::Pass,
                format!("{:.1} output tokens a second", tokens / seconds),
            ),
            None => self.add(
                "throughput",
                CheckOutcome::Warn,
                "it reports no usage, so the token budget will use estimates",
            ),
        }
        Some(())
    }

    fn actions(&mut self, calls: &mut Calls, forms: &Forms) {
        let order = [Message::User(ORDER.to_owned())];
        let prompt = Prompt { messages: &order, ..forms.prompt(tools::CampaignKind::Test.prompt()) };
        let first = calls.ask(prompt);
        let refusal = calls.refusal_of_tools();
        let why_not = refusal.or(first.as_ref().err().map(ToString::to_string));
        let called = first.ok().filter(|(reply, _)| why_not.is_none() && !calls_of(reply, 1).is_empty());
        let has_tools = called.is_some();
        let second = called.map(|(reply, exchange)| calls.answer(prompt, reply, exchange));
        calls.knowledge.change_protocol(calls.knowledge.protocol.max(Protocol::Schema));
        let has_json = calls.ask(prompt).is_ok_and(|(said, _)| !reply::actions(&said.text).is_empty());
        let lacking = if has_tools || has_json { CheckOutcome::Warn } else { CheckOutcome::Fail };
        let no_action = "it gave no action; one of the two forms must work";
        match has_tools {
            true => self.add("native tool calls", CheckOutcome::Pass, "it gave an action"),
            false => self.add("native tool calls", lacking, why_not.unwrap_or(no_action.to_owned())),
        }
        match second {
            Some(answered) => _ = self.need("a second turn", answered, |said| (*said).to_owned()),
            None => self.add("a second turn", CheckOutcome::Skip, "there was no call to answer"),
        }
        match has_json {
            true => self.add("actions as JSON", CheckOutcome::Pass, "it gave an action"),
            false => self.add("actions as JSON", lacking, no_action),
        }
    }
}

/// Requests that are tried again, and learned from, just as a campaign's are.
struct Calls {
    routes: Routes,
    knowledge: RouteKnowledge,
    events: Vec<Event>,
}

impl Calls {
    fn ask(&mut self, prompt: Prompt) -> Result<(Reply, Exchange)> {
        let (sender, events) = std::sync::mpsc::channel();
        let caller = Caller {
            clock: Arc::new(SystemClock),
            in_outage: false,
            is_wanted: Box::new(|| true),
            on_event: Box::new(move |event| _ = sender.send(event)),
        };
        self.routes.recall(&BTreeMap::from([(NAME.to_owned(), self.knowledge.clone())]));
        let request = self.routes.prepare(prompt)?;
        let exchanged = self.routes.exchange(&caller, prompt, request)?;
        let mut retries = 0;
        for event in events.try_iter() {
            match &event {
                Event::Retry(retry) => retries += u32::from(retry.wait_ms.is_some()),
                Event::ProtocolChanged(change) => self.knowledge.change_protocol(change.protocol),
                Event::Learned(learned) => self.knowledge.learn(learned.lesson, u64::MAX, learned.window),
                _ => {}
            }
            self.events.push(event);
        }
        let cause = match exchanged {
            Exchanged::Replied(reply, exchange) => return Ok((*reply, exchange)),
            Exchanged::TooLong(failure) | Exchanged::GivenUp(_, failure) => failure.message,
            Exchanged::Abandoned => "it was abandoned".to_owned(),
        };
        Err(Error::input(
            format!("{cause}, after {retries} retries"),
            "check the address, the model's name and the key",
        ))
    }

    fn refusal_of_tools(&self) -> Option<String> {
        self.events.iter().find_map(|event| {
            if let Event::ProtocolChanged(change) = event { Some(change.reason.clone()) } else { None }
        })
    }

    /// Sends the reply back with a result for each of its calls, which is where servers ask for their reasoning.
    fn answer(&mut self, prompt: Prompt, reply: Reply, exchange: Exchange) -> Result<&'static str> {
        let calls = calls_of(&reply, 1);
        let turn = past::turn(1, Assistant { text: reply.text, calls, exchange, reply: reply.native });
        let has_reasoning = turn.own.as_ref().is_some_and(|own| own.has_reasoning);
        let result = "sum.py (120 bytes)".to_owned();
        let results: Vec<Message> = match turn.calls.len() {
            0 => vec![Message::User(result)],
            calls => (0..calls)
                .map(|position| Message::Tool { position, text: result.clone(), ok: true })
                .collect(),
        };
        let messages = [prompt.messages, &[Message::Assistant(turn)], &results].concat();
        self.ask(Prompt { messages: &messages, ..prompt })?;
        if let Some(reason) = self.refusal_of_tools() {
            return Err(Error::input(
                format!("it refused tools once they had a result: {reason}"),
                "a campaign would go on without them",
            ));
        }
        Ok(if has_reasoning { "it took its call back, with its reasoning" } else { "it took its call back" })
    }
}
