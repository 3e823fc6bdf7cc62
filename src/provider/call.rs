//! One exchange with a model, with its retries and its fallback route. It runs in a worker, and records nothing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::failure::{Failure, Trouble};
use super::interface::{Prompt, Provider, Reply};
use super::session::{BYTES_PER_TOKEN, Encoded, RouteSession};
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::limits::{LONGEST_BACKOFF, LONGEST_WAIT, RETRIES_IN_OUTAGE};
use crate::base::units::Span;
use crate::ledger::event::{Event, Pauser, Retry};
use crate::ledger::route::RouteKnowledge;
use crate::ledger::usage::Exchange;
use crate::process::clock::{Clock, TICK};

/// How long the fallback keeps the work before the first route is tried again.
const STAY_ON_FALLBACK: Duration = Duration::from_secs(300);

/// What has happened on one route during one exchange.
#[derive(Clone, Copy, Default)]
struct RouteFailures {
    failures: u32,
    ready_at: Duration,
    given_up: Option<Pauser>,
}

/// A model's routes, in order of preference.
pub struct Routes {
    sessions: Vec<RouteSession>,
    /// The one that replied last.
    current: usize,
}

/// A request for the route that will most likely take it.
pub struct PreparedRequest {
    session: usize,
    request: Encoded,
}

impl PreparedRequest {
    /// Its size in bytes of text.
    pub fn weight(&self) -> usize {
        self.request.weight
    }
}

/// What an exchange takes from whoever asked for it.
pub struct Caller {
    pub clock: Arc<dyn Clock>,
    /// Whether the campaign has had no reply since a pause for an outage.
    pub in_outage: bool,
    /// Asked before each further try.
    pub is_wanted: Box<dyn Fn() -> bool + Send>,
    /// Is given the row of each failed request, and of each thing that a route learns.
    pub on_event: Box<dyn Fn(Event) + Send>,
}

/// How an exchange ended.
pub enum Exchanged {
    Replied(Box<Reply>, Exchange),
    /// The request is too long for the server.
    TooLong(Failure),
    /// No route is left.
    GivenUp(Pauser, Failure),
    /// The caller no longer wanted it.
    Abandoned,
}

impl Routes {
    pub fn new(names: &[&'static str], providers: &BTreeMap<&str, Arc<dyn Provider>>) -> Option<Self> {
        let session = |name: &&'static str| Some(RouteSession::new(name, Arc::clone(providers.get(name)?)));
        let sessions: Vec<RouteSession> = names.iter().filter_map(session).collect();
        (!sessions.is_empty()).then_some(Self { sessions, current: 0 })
    }

    /// Takes up what the record says that the routes have learned.
    pub fn recall(&mut self, recorded: &BTreeMap<String, RouteKnowledge>) {
        for session in &mut self.sessions {
            session.recall(recorded.get(session.name).cloned().unwrap_or_default());
        }
    }

    /// The tokens that a request may have on every route.
    pub fn prompt_tokens(&self) -> u64 {
        self.sessions.iter().map(RouteSession::prompt_tokens).min().unwrap_or(0)
    }

    /// The same, as bytes of text.
    pub fn prompt_bytes(&self) -> usize {
        (self.prompt_tokens() * BYTES_PER_TOKEN) as usize
    }

    pub fn prepare(&self, prompt: Prompt) -> Result<PreparedRequest> {
        Ok(PreparedRequest { session: self.current, request: self.sessions[self.current].encode(prompt)? })
    }

    /// Sends `prompt`, which `prepared` was made of.
    pub fn exchange(
        &mut self,
        caller: &Caller,
        prompt: Prompt,
        prepared: PreparedRequest,
    ) -> Result<Exchanged> {
        let clock = &*caller.clock;
        let mut tries = vec![RouteFailures::default(); self.sessions.len()];
        let mut prepared = Some(prepared);
        let mut choice = self.choose(&tries, clock.elapsed()).unwrap_or(0);
        loop {
            let session = &mut self.sessions[choice];
            let fitting = prepared.take().filter(|prepared| prepared.session == choice);
            let request = fitting.map_or_else(|| session.encode(prompt), |prepared| Ok(prepared.request))?;
            let start = clock.elapsed();
            let mut failure = match session.send(&request) {
                Err(failure) => failure,
                Ok(reply) => match session.check_window(prompt, &request, reply.usage) {
                    Some((failure, learned)) => {
                        if let Some(learned) = learned {
                            (caller.on_event)(learned);
                        }
                        failure
                    }
                    None => {
                        let exchange = Exchange {
                            latency_ms: clock.elapsed().saturating_sub(start).as_millis() as u64,
                            retries: tries.iter().map(|tried| tried.failures).sum(),
                            ..session.bill(&request, reply.usage, received(&reply))
                        };
                        self.current = choice;
                        return Ok(Exchanged::Replied(Box::new(reply), exchange));
                    }
                },
            };
            let mut retry = row_of(session, &request, &failure);
            let learned = session.adapt(prompt, &failure);
            if learned.is_some() || failure.trouble == Trouble::Overflow {
                // Such a failure has a row of its own only if it has cost something.
                if retry.usage.is_some() || retry.estimated_tokens > 0 {
                    (caller.on_event)(retry.into());
                }
                let Some(learned) = learned else { return Ok(Exchanged::TooLong(failure)) };
                (caller.on_event)(learned);
            } else {
                let now = clock.elapsed();
                tries[choice].note(session, &mut failure, now, caller.in_outage);
                let next = self.choose(&tries, now);
                retry.error.clone_from(&failure.message);
                retry.wait_ms = next.map(|next| tries[next].ready_at.saturating_sub(now).as_millis() as u64);
                (caller.on_event)(retry.into());
                let Some(next) = next else {
                    let by = tries.iter().filter_map(|tried| tried.given_up).min().unwrap_or(Pauser::Outage);
                    return Ok(Exchanged::GivenUp(by, failure));
                };
                choice = next;
            }
            while (caller.is_wanted)() && clock.elapsed() < tries[choice].ready_at {
                clock.sleep(tries[choice].ready_at.saturating_sub(clock.elapsed()).min(TICK));
            }
            if !(caller.is_wanted)() {
                return Ok(Exchanged::Abandoned);
            }
        }
    }

    /// The first route that is not shunned, or else the one that is ready soonest.
    fn choose(&self, tries: &[RouteFailures], now: Duration) -> Option<usize> {
        let usable = (0..self.sessions.len()).filter(|session| tries[*session].given_up.is_none());
        usable
            .clone()
            .find(|session| self.sessions[*session].shunned_until <= now)
            .or_else(|| usable.min_by_key(|session| tries[*session].ready_at))
    }
}

/// About how many bytes the model has written, its reasoning included.
fn received(reply: &Reply) -> usize {
    match &reply.native {
        Some(native) => native.message.to_string().len(),
        None => {
            reply.text.len()
                + reply.calls.iter().map(|call| call.request.arguments.to_string().len()).sum::<usize>()
        }
    }
}

fn row_of(session: &RouteSession, request: &Encoded, failure: &Failure) -> Retry {
    let bill = (failure.usage.is_some() || failure.received.is_some())
        .then(|| session.bill(request, failure.usage, failure.received.unwrap_or(0) as usize));
    Retry {
        route: session.name.to_owned(),
        error: failure.message.clone(),
        wait_ms: None,
        usage: failure.usage,
        estimated_tokens: bill
            .as_ref()
            .filter(|_| failure.usage.is_none())
            .map_or(0, |bill| bill.estimated_tokens),
        cost: bill.and_then(|bill| bill.cost),
    }
}

impl RouteFailures {
    fn note(&mut self, session: &mut RouteSession, failure: &mut Failure, now: Duration, in_outage: bool) {
        let route = session.provider.route();
        let backoff = route
            .retry_wait
            .0
            .saturating_mul(1 << self.failures.min(20))
            .min(LONGEST_BACKOFF.max(route.retry_wait.0));
        // Jitter keeps campaigns that failed together from coming back together.
        let jitter = Digest::random().map_or(0, |entropy| entropy.draw("jitter", 0) % 250) as f64 / 1000.0;
        self.ready_at = now + failure.retry_after.unwrap_or(backoff.mul_f64(1.0 - jitter));
        self.failures += 1;
        if failure.trouble == Trouble::Lasting {
            self.given_up = Some(Pauser::Provider);
        } else if let Some(wait) = failure.retry_after.filter(|wait| *wait > LONGEST_WAIT) {
            failure.message += &format!(" (the server asks for a wait of {})", Span(wait));
            self.given_up = Some(Pauser::Outage);
        } else if self.failures > route.retries.min(if in_outage { RETRIES_IN_OUTAGE } else { u32::MAX }) {
            self.given_up = Some(Pauser::Outage);
        }
        if self.given_up.is_some() || self.failures >= route.failover_after {
            session.shunned_until = now + STAY_ON_FALLBACK;
        }
    }
}
