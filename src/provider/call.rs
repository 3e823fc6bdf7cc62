//! One request to a model, waited for in a way that the runner can interrupt.

use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};

use super::{Failure, Provider, Reply};
use crate::base::error::Error;
use crate::ledger::event::Exchange;
use crate::store::host::{Flow, Host, TICK};

/// Tokenizers give about four bytes a token for prose and fewer for code and numbers.
pub const BYTES_PER_TOKEN: u64 = 3;

pub fn exchange(
    host: &mut dyn Host,
    provider: &Arc<dyn Provider>,
    body: Vec<u8>,
) -> Flow<Result<(Reply, Exchange), Failure>> {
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
            return Err(Failure::passing("the reply is empty"));
        }
        let received = reply.text.len()
            + reply.calls.iter().map(|call| call.request.arguments.to_string().len()).sum::<usize>();
        let exchange = Exchange {
            model: provider.route().name.clone(),
            usage: reply.usage,
            estimated_tokens: (sent + received) as u64 / BYTES_PER_TOKEN,
            latency_ms: (host.clock().elapsed() - start).as_millis() as u64,
        };
        Ok((reply, exchange))
    }))
}
