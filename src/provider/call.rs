//! One exchange with a model: retries, the fallback route, and waits that the runner can interrupt.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use super::{Failure, Prompt, Provider, Reply, Trouble};
use crate::base::digest::Digest;
use crate::base::error::Error;
use crate::base::units::Span;
use crate::ledger::event::{Exchange, Paused, Pauser, Retry};
use crate::store::host::{Flow, Halt, Host, TICK};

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

/// A reply, or a failure that a different request might avoid.
pub type Answer = Result<(Reply, Exchange), Failure>;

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
    pub fn encode(&self, prompt: Prompt) -> Result<Vec<u8>, Error> {
        self.0.first().map_or(Ok(Vec::new()), |lane| lane.provider.encode(prompt))
    }

    /// Sends `prompt`, whose encoding is `body`. When no route is left, the campaign pauses.
    pub fn exchange(&mut self, host: &mut dyn Host, prompt: Prompt, body: Vec<u8>) -> Flow<Answer> {
        let (mut tries, mut body) = (vec![Tries::default(); self.0.len()], Some(body));
        let mut choice = self.choose(&tries, host.clock().elapsed()).unwrap_or(0);
        loop {
            while let Some(left) =
                tries[choice].ready_at.checked_sub(host.clock().elapsed()).filter(|left| !left.is_zero())
            {
                host.rest()?;
                host.clock().sleep(left.min(TICK));
            }
            let lane = &mut self.0[choice];
            let body =
                body.take().filter(|_| choice == 0).map_or_else(|| lane.provider.encode(prompt), Ok)?;
            let mut failure = match send(host, &lane.provider, body)? {
                Ok((reply, exchange)) => {
                    let retries = tries.iter().map(|tried| tried.failures).sum();
                    return Ok(Ok((reply, Exchange { route: lane.name.to_owned(), retries, ..exchange })));
                }
                Err(failure) if matches!(failure.trouble, Trouble::Overflow | Trouble::Unsupported) => {
                    return Ok(Err(failure));
                }
                Err(failure) => failure,
            };
            let (now, route) = (host.clock().elapsed(), lane.name.to_owned());
            lane.note(&mut tries[choice], &mut failure, now, host.state().dialogue.in_outage);
            let next = self.choose(&tries, now);
            let wait_ms = next.map(|next| tries[next].ready_at.saturating_sub(now).as_millis() as u64);
            host.record(
                Retry { route, error: failure.message.clone(), wait_ms, usage: failure.usage }.into(),
            )?;
            let by = tries.iter().filter_map(|tried| tried.given_up).min().unwrap_or(Pauser::Outage);
            choice = next.ok_or_else(|| Halt::Pause(Paused::new(by, failure.message)))?;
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
fn send(host: &mut dyn Host, provider: &Arc<dyn Provider>, body: Vec<u8>) -> Flow<Answer> {
    let (start, sent) = (host.clock().elapsed(), body.len());
    let (sender, receiver) = channel();
    let worker = Arc::clone(provider);
    // If the wait is cut short, the thread ends by itself at the route's timeout.
    std::thread::Builder::new().spawn(move || sender.send(worker.send(&body))).map_err(Error::from)?;
    let answer = loop {
        match receiver.recv_timeout(TICK) {
            Ok(answer) => break answer,
            Err(RecvTimeoutError::Timeout) => host.tick()?,
            Err(RecvTimeoutError::Disconnected) => break Err(Failure::passing("the request's thread ended")),
        }
    };
    Ok(answer.and_then(|reply| {
        if reply.text.trim().is_empty() && reply.calls.is_empty() {
            return Err(Failure { usage: reply.usage, ..Failure::passing("the reply is empty") });
        }
        let received = reply.text.len()
            + reply.calls.iter().map(|call| call.request.arguments.to_string().len()).sum::<usize>();
        let exchange = Exchange {
            model: provider.route().name.clone(),
            usage: reply.usage,
            estimated_tokens: (sent + received) as u64 / BYTES_PER_TOKEN,
            latency_ms: (host.clock().elapsed() - start).as_millis() as u64,
            ..Exchange::default()
        };
        Ok((reply, exchange))
    }))
}
