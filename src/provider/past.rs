//! A recorded turn, made ready to go back in later requests.

use serde_json::value::to_raw_value;
use serde_json::{Map, Value};

use super::interface::{OwnForm, PastCall, PastTurn};
use super::{anthropic, chat, responses};
use crate::base::limits::{CALLS_PER_REPLY, IDLE_REPLY_BYTES};
use crate::base::text::{clip, is_plain_name};
use crate::ledger::event::{Assistant, Call};
use crate::ledger::route::ProviderKind;

/// Nine letters and digits, which is the one form that every service takes.
pub fn neutral_id(row: u64, position: usize) -> String {
    format!("c{:08x}", row.wrapping_mul(CALLS_PER_REPLY as u64).wrapping_add(position as u64) as u32)
}

pub fn turn(row: u64, recorded: Assistant) -> PastTurn {
    let Assistant { text, calls, exchange, reply } = recorded;
    let rambles = calls.is_empty() && text.len() > IDLE_REPLY_BYTES;
    let calls: Vec<PastCall> =
        calls.into_iter().enumerate().filter_map(|(at, call)| past_call(row, at, call)).collect();
    let own = reply.and_then(|reply| {
        let (pieces, has_reasoning) = match reply.provider {
            ProviderKind::OpenAi => chat::own_form(reply.message, &calls),
            ProviderKind::OpenAiResponses => responses::own_form(reply.message, &calls),
            ProviderKind::Anthropic => anthropic::own_form(reply.message, &calls),
        };
        let pieces = pieces.iter().map(|piece| to_raw_value(piece).ok()).collect::<Option<_>>()?;
        Some(OwnForm { route: exchange.route, wire: reply.provider, pieces, has_reasoning })
    });
    let text = if rambles { clip(&text, IDLE_REPLY_BYTES).into_owned() } else { text };
    PastTurn { row, text, calls, own: own.filter(|own| own.has_reasoning || !rambles) }
}

/// Servers reject a history whose calls have broken arguments or names.
fn past_call(row: u64, position: usize, call: Call) -> Option<PastCall> {
    let name = call.request.action;

    let arguments = Some(call.request.arguments).filter(Value::is_object).unwrap_or(Map::new().into());
    Some(PastCall {
        id: call.id?,
        neutral_id: neutral_id(row, position),
        name: if is_plain_name(&name) { name } else { "unknown".to_owned() },
        arguments: to_raw_value(&arguments).ok()?,
    })
}
