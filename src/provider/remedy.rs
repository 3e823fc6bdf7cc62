//! The change to a route's requests that would avoid a refusal.

use super::failure::Failure;
use super::interface::{Entry, Outgoing};
use super::words::Cause;
use crate::ledger::route::{Lesson, Protocol, ProviderKind};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remedy {
    Protocol(Protocol),
    Lesson(Lesson),
}

/// Only a change that makes the request another counts, so no route can learn for ever.
pub fn find(request: &Outgoing, failure: &Failure) -> Option<Remedy> {
    let by_cause = failure.causes.iter().find_map(|cause| match *cause {
        Cause::NoTools if !request.tools.is_empty() => Some(Remedy::Protocol(Protocol::Schema)),
        Cause::NoSchema if request.schema.is_some() => Some(Remedy::Protocol(Protocol::Text)),
        Cause::Teaches(lesson) if would_change(request, lesson) => Some(Remedy::Lesson(lesson)),
        _ => None,
    });
    let was_sent_on = request.wire() != request.route.provider;
    let is_dead_end = was_sent_on && matches!(failure.status, Some(404 | 405));
    by_cause.or(is_dead_end.then_some(Remedy::Lesson(Lesson::NoResponses)))
}

fn would_change(request: &Outgoing, lesson: Lesson) -> bool {
    let wire = request.wire();
    let has_reasoning = request.reasoned_turns().next().is_some();
    let has = |wanted: fn(&Entry) -> bool| request.entries.iter().any(wanted);
    let is_in_use = match lesson {
        // It can be learned again, and then drops the reasoning that has come since.
        Lesson::BoundReasoning => return has_reasoning,
        Lesson::Responses | Lesson::CompletionLimit => wire == ProviderKind::OpenAi,
        Lesson::ReasoningOnEveryTurn | Lesson::SignatureOnEveryTurn => {
            wire == ProviderKind::OpenAi
                && has(|entry| matches!(entry, Entry::Neutral { .. } | Entry::Own(_)))
        }
        Lesson::NoTemperature => request.temperature().is_some(),
        Lesson::NoReasoningEffort => request.effort().is_some(),
        Lesson::NoThinking => wire == ProviderKind::Anthropic && request.effort().is_some(),
        Lesson::NoStream => request.streams(),
        Lesson::NoStreamOptions => wire == ProviderKind::OpenAi && request.streams(),
        Lesson::NoInclude => wire == ProviderKind::OpenAiResponses,
        Lesson::NoCacheControl => request.cache_mark().is_some(),
        Lesson::NoPictures => request.pictures().next().is_some(),
        Lesson::NoReasoningBack => has_reasoning,
        Lesson::OtherTurnsAsText => has(|entry| matches!(entry, Entry::Neutral { calls: [_, ..], .. })),
        Lesson::NoUserAfterResult => has(|entry| matches!(entry, Entry::Tool { .. })),
        Lesson::NoResponses | Lesson::SmallerWindow => false,
    };
    is_in_use && !request.knows(lesson)
}
