//! The model's context, built from the transcript alone, so that it is the same after a resume.

use std::collections::{BTreeMap, VecDeque};

use crate::base::text::clip;
use crate::ledger::action::{ActionId, DriverKind, Request};
use crate::ledger::event::{Assistant, Call, Event, Protocol, Row};
use crate::provider::{Message, PastCall};
use crate::view::{action, outcome};

pub struct Conversation {
    pub protocol: Protocol,
    pub messages: Vec<Message>,
    /// The ids of the last reply's calls that have no result yet; none for an action in the text.
    unanswered: VecDeque<Option<String>>,
    /// Text that must wait, since nothing may come between a call and its result.
    deferred: Vec<String>,
    acting: BTreeMap<Option<ActionId>, (DriverKind, String)>,
    /// The row of each reply, and its position among the messages.
    replies: Vec<(u64, usize)>,
}

impl Conversation {
    pub fn new(protocol: Protocol, opening: String) -> Self {
        Self {
            protocol,
            messages: vec![Message::User(opening)],
            unanswered: VecDeque::new(),
            deferred: Vec::new(),
            acting: BTreeMap::new(),
            replies: Vec::new(),
        }
    }

    pub fn absorb(&mut self, row: Row) {
        match row.event {
            Event::Assistant(turn) => {
                self.replies.push((row.seq, self.messages.len()));
                self.reply(turn);
            }
            Event::Advice(advice) => self.deferred.push(outcome::advice(&advice.text)),
            Event::Intent(intent) => {
                _ = self.acting.insert(row.action, (intent.actor, action::describe(&intent.request)))
            }
            Event::Acted(acted) => match self.acting.remove(&row.action) {
                Some((DriverKind::Model, action)) => match self.unanswered.pop_front().flatten() {
                    Some(id) => self.messages.push(Message::Tool { id, text: acted.text, ok: acted.ok }),
                    None => self.deferred.push(format!("Result of {action}:\n{}", acted.text)),
                },
                Some((actor, action)) => {
                    self.deferred.push(format!("The {actor} took the action {action}:\n{}", acted.text))
                }
                None => {}
            },
            Event::Notice(notice) => self.deferred.push(notice.text),
            _ => {}
        }
        if self.unanswered.is_empty() {
            // Some chat templates reject two user messages in a row.
            for text in self.deferred.drain(..) {
                match self.messages.last_mut() {
                    Some(Message::User(last)) => last.extend(["\n\n", &text]),
                    _ => self.messages.push(Message::User(text)),
                }
            }
        }
    }

    /// The row of the earliest reply from which the messages fit into `room` bytes.
    pub fn recent(&self, room: usize) -> Option<u64> {
        let size = |message: &Message| match message {
            Message::User(text) | Message::Tool { text, .. } => text.len() + 80,
            Message::Assistant { text, calls } => {
                text.len() + calls.iter().map(|c| c.arguments.get().len() + 120).sum::<usize>()
            }
        };
        let (mut end, mut used) = (self.messages.len(), 0);
        let fitting = self.replies.iter().rev().take_while(|(_, start)| {
            used +=
                self.messages[*start..std::mem::replace(&mut end, *start)].iter().map(size).sum::<usize>();
            used <= room
        });
        fitting.last().map(|(seq, _)| *seq)
    }

    pub fn has_replies(&self) -> bool {
        !self.replies.is_empty()
    }

    fn reply(&mut self, turn: Assistant) {
        let native = self.protocol == Protocol::Tools;
        self.unanswered = turn.calls.iter().map(|call| call.id.clone().filter(|_| native)).collect();
        let mut text = if turn.calls.is_empty() { clip(&turn.text, 4000).into_owned() } else { turn.text };
        let mut calls: Vec<Call> =
            turn.calls.into_iter().filter(|call| call.id.is_some()).map(presentable).collect();
        if !native {
            for Call { request: Request { action, mut arguments }, .. } in calls.drain(..) {
                arguments["action"] = action.into();
                text += &format!("\n{arguments}");
            }
        }
        let calls = calls.into_iter().filter_map(past).collect();
        self.messages.push(Message::Assistant { text, calls });
    }
}

fn past(call: Call) -> Option<PastCall> {
    let arguments = serde_json::value::to_raw_value(&call.request.arguments).ok()?;
    Some(PastCall { id: call.id?, name: call.request.action, arguments })
}

/// Servers reject a history whose calls have broken arguments or names.
fn presentable(mut call: Call) -> Call {
    let Request { action, arguments } = &mut call.request;
    if !arguments.is_object() {
        *arguments = serde_json::Map::new().into();
    }
    if action.is_empty()
        || action.len() > 64
        || !action.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    {
        "unknown".clone_into(action);
    }
    call
}
