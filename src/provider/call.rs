//! One exchange with a model, with its retries and its fallback route. It runs in a worker, and records nothing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::failure::{Failure, Trouble};
use super::interface::{Prompt, Provider, Reply};
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::units::Span;
use crate::ledger::event::{Pauser, Retry};
use crate::ledger::usage::Exchange;
use crate::process::clock::{Clock, TICK};

/// Tokenizers give about four bytes a token for prose and fewer for code and numbers.
pub const BYTES_PER_TOKEN: u64 = 3;
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// A server that asks for a longer wait gets a pause, which costs no budget.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// How long the fallback keeps the work before the first route is tried again.
const STAY_ON_FALLBACK: Duration = Duration::from_secs(300);
/// After a pause for an outage, each visit from cron only looks whether it is over.
const RETRIES_IN_OUTAGE: u32 = 2;

struct Lane {
    name: &'static str,
    provider: Arc<dyn Provider>,
    /// The clock's reading before which it is left alone, if another route can be used.
    shunned_until: Duration,
}

/// What has happened on one route during one exchange.
#[derive(Clone, Copy, Default)]
struct Tries {
    failures: u32,
    ready_at: Duration,
    given_up: Option<Pauser>,
}

/// A model's routes, in order of preference.
pub struct Routes(Vec<Lane>);

/// What an exchange takes from whoever asked for it.
pub struct Caller {
    pub clock: Arc<dyn Clock>,
    /// Whether the campaign has had no reply since a pause for an outage.
    pub in_outage: bool,
    /// Asked before each further try.
    pub is_wanted: Box<dyn Fn() -> bool + Send>,
    /// Is told of each failed request.
    pub on_retry: Box<dyn Fn(Retry) + Send>,
}

/// How an exchange ended.
pub enum Exchanged {
    Replied(Reply, Exchange),
    /// A different request might avoid this failure.
    Rejected(Failure),
    /// No route is left.
    GivenUp(Pauser, Failure),
    /// The caller no longer wanted it.
    Abandoned,
}

impl Routes {
    pub fn new(names: &[&'static str], providers: &BTreeMap<&str, Arc<dyn Provider>>) -> Option<Self> {
        let lane = |name: &&'static str| {
            Some(Lane { name, provider: Arc::clone(providers.get(name)?), shunned_until: Duration::ZERO })
        };
        Some(Self(names.iter().filter_map(lane).collect())).filter(|routes| !routes.0.is_empty())
    }

    /// The tokens that a request may have on every route.
    pub fn prompt_tokens(&self) -> u64 {
        let routes = self.0.iter().map(|lane| lane.provider.route());
        routes.map(|route| route.context_tokens - route.output_tokens()).min().unwrap_or(0)
    }

    /// The request for the first route.
    pub fn encode(&self, prompt: Prompt) -> Result<Vec<u8>> {
        self.0.first().map_or(Ok(Vec::new()), |lane| lane.provider.encode(prompt))
    }

    /// Sends `prompt`, whose encoding is `body`.
    pub fn exchange(&mut self, caller: &Caller, prompt: Prompt, body: Vec<u8>) -> Result<Exchanged> {
        let clock = &*caller.clock;
        let mut tries = vec![Tries::default(); self.0.len()];
        let mut body = Some(body);
        let mut choice = self.choose(&tries, clock.elapsed()).unwrap_or(0);
        loop {
            let lane = &mut self.0[choice];
            let body =
                body.take().filter(|_| choice == 0).map_or_else(|| lane.provider.encode(prompt), Ok)?;
            let mut failure = match send(clock, &*lane.provider, &body) {
                Ok((reply, exchange)) => {
                    let retries = tries.iter().map(|tried| tried.failures).sum();
                    return Ok(Exchanged::Replied(
                        reply,
                        Exchange { route: lane.name.to_owned(), retries, ..exchange },
                    ));
                }
                Err(failure) if matches!(failure.trouble, Trouble::Overflow | Trouble::Unsupported) => {
                    return Ok(Exchanged::Rejected(failure));
                }
                Err(failure) => failure,
            };
            let now = clock.elapsed();
            let route = lane.name.to_owned();
            lane.note(&mut tries[choice], &mut failure, now, caller.in_outage);
            let next = self.choose(&tries, now);
            let wait_ms = next.map(|next| tries[next].ready_at.saturating_sub(now).as_millis() as u64);
            (caller.on_retry)(Retry { route, error: failure.message.clone(), wait_ms, usage: failure.usage });
            let Some(next) = next else {
                let by = tries.iter().filter_map(|tried| tried.given_up).min().unwrap_or(Pauser::Outage);
                return Ok(Exchanged::GivenUp(by, failure));
            };
            choice = next;
            while (caller.is_wanted)() && clock.elapsed() < tries[choice].ready_at {
                clock.sleep(tries[choice].ready_at.saturating_sub(clock.elapsed()).min(TICK));
            }
            if !(caller.is_wanted)() {
                return Ok(Exchanged::Abandoned);
            }
        }
    }

    /// The first route that is not shunned, or else the one that is ready soonest.
    fn choose(&self, tries: &[Tries], now: Duration) -> Option<usize> {
        let usable = (0..self.0.len()).filter(|lane| tries[*lane].given_up.is_none());
        usable
            .clone()
            .find(|lane| self.0[*lane].shunned_until <= now)
            .or_else(|| usable.min_by_key(|lane| tries[*lane].ready_at))
    }
}

impl Lane {
    fn note(&mut self, tried: &mut Tries, failure: &mut Failure, now: Duration, in_outage: bool) {
        let route = self.provider.route();
        let backoff = route
            .retry_wait
            .0
            .saturating_mul(1 << tried.failures.min(20))
            .min(LONGEST_BACKOFF.max(route.retry_wait.0));
        // Jitter keeps campaigns that failed together from coming back together.
        let jitter = Digest::random().map_or(0, |entropy| entropy.draw("jitter", 0) % 250) as f64 / 1000.0;
        tried.ready_at = now + failure.retry_after.unwrap_or(backoff.mul_f64(1.0 - jitter));
        tried.failures += 1;
        if failure.trouble == Trouble::Lasting {
            tried.given_up = Some(Pauser::Provider);
        } else if let Some(wait) = failure.retry_after.filter(|wait| *wait > LONGEST_WAIT) {
            failure.message += &format!(" (the server asks for a wait of {})", Span(wait));
            tried.given_up = Some(Pauser::Outage);
        } else if tried.failures > route.retries.min(if in_outage { RETRIES_IN_OUTAGE } else { u32::MAX }) {
            tried.given_up = Some(Pauser::Outage);
        }
        if tried.given_up.is_some() || tried.failures >= route.failover_after {
            self.shunned_until = now + STAY_ON_FALLBACK;
        }
    }
}

/// One request, with no retry.
fn send(clock: &dyn Clock, provider: &dyn Provider, body: &[u8]) -> Result<(Reply, Exchange), Failure> {
    let start = clock.elapsed();
    let reply = provider.send(body)?;
    if reply.text.trim().is_empty() && reply.calls.is_empty() {
        return Err(Failure { usage: reply.usage, ..Failure::passing("the reply is empty") });
    }
    let received = reply.text.len()
        + reply.calls.iter().map(|call| call.request.arguments.to_string().len()).sum::<usize>();
    let exchange = Exchange {
        model: provider.route().name.clone(),
        usage: reply.usage,
        estimated_tokens: (body.len() + received) as u64 / BYTES_PER_TOKEN,
        latency_ms: clock.elapsed().saturating_sub(start).as_millis() as u64,
        ..Exchange::default()
    };
    Ok((reply, exchange))
}
