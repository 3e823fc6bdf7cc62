//! The model's context, built from the transcript alone, so that it is the same after a resume. It belongs to no route.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::queue::Picture;
use crate::base::error::Result;
use crate::ledger::action::{ActionId, DriverKind};
use crate::ledger::event::{Acted, Event, Row};
use crate::provider::interface::EncodedPicture;
use crate::provider::{Message, past, picture_weight};
use crate::store::record::Record;
use crate::view::told::outcome;
use crate::view::words::action;

pub struct Conversation {
    pub messages: Vec<Message>,
    /// The position of each call of the last reply that has no result yet; none for an action in the text.
    unanswered: VecDeque<Option<usize>>,
    /// What must wait, since nothing may come between a call and its result.
    deferred: Vec<Message>,
    acting: BTreeMap<Option<ActionId>, (DriverKind, String)>,
    /// The row of each reply, and its position among the messages.
    replies: Vec<(u64, usize)>,
}

/// About how many bytes `message` takes in a request.
fn size(message: &Message) -> usize {
    match message {
        Message::User(text) | Message::Tool { text, .. } => text.len() + 80,
        Message::Picture(picture) => picture_weight(picture.base64.len()),
        Message::Assistant(turn) => {
            let neutral = turn.text.len()
                + turn.calls.iter().map(|call| call.arguments.get().len() + 120).sum::<usize>();
            neutral.max(turn.own.iter().flat_map(|own| &own.pieces).map(|piece| piece.get().len()).sum())
        }
    }
}

impl Conversation {
    pub fn new(opening: String) -> Self {
        Self {
            messages: vec![Message::User(opening)],
            unanswered: VecDeque::new(),
            deferred: Vec::new(),
            acting: BTreeMap::new(),
            replies: Vec::new(),
        }
    }

    pub fn absorb(&mut self, record: &Record, row: Row) -> Result<()> {
        match row.event {
            Event::Assistant(turn) => {
                self.replies.push((row.seq, self.messages.len()));
                self.unanswered =
                    turn.calls.iter().enumerate().map(|(at, call)| call.id.as_ref().map(|_| at)).collect();
                self.messages.push(Message::Assistant(past::turn(row.seq, turn)));
            }
            Event::Advice(advice) => self.deferred.push(Message::User(outcome::advice(&advice.text))),
            Event::Intent(intent) => {
                _ = self.acting.insert(row.action, (intent.actor, action::describe(&intent.request)))
            }
            Event::Acted(acted) => self.result(record, row.action, acted)?,
            Event::Notice(notice) => self.deferred.push(Message::User(notice.text)),
            _ => {}
        }
        if self.unanswered.is_empty() {
            self.messages.append(&mut self.deferred);
        }
        Ok(())
    }

    fn result(&mut self, record: &Record, action: Option<ActionId>, acted: Acted) -> Result<()> {
        let Acted { text, ok, picture, .. } = acted;
        match self.acting.remove(&action) {
            Some((DriverKind::Model, action)) => match self.unanswered.pop_front().flatten() {
                Some(position) => self.messages.push(Message::Tool { position, text, ok }),
                None => self.deferred.push(Message::User(format!("Result of {action}:\n{text}"))),
            },
            Some((actor, action)) => {
                self.deferred.push(Message::User(format!("The {actor} took the action {action}:\n{text}")))
            }
            None => return Ok(()),
        }
        if let Some(stored) = picture {
            let Picture { media_type, data } = Picture::load(record, &stored)?;
            self.deferred.push(Message::Picture(Arc::new(EncodedPicture { media_type, base64: data })));
        }
        Ok(())
    }

    /// The row of the earliest reply from which the messages fit into `room` bytes.
    pub fn recent(&self, room: usize) -> Option<u64> {
        let mut end = self.messages.len();
        let mut used = 0;
        let fitting = self.replies.iter().rev().take_while(|(_, start)| {
            used +=
                self.messages[*start..std::mem::replace(&mut end, *start)].iter().map(size).sum::<usize>();
            used <= room
        });
        fitting.last().map(|(seq, _)| *seq)
    }

    /// The row of the last reply, if it fits into `room` bytes with what has followed it.
    pub fn latest(&self, room: usize) -> Option<u64> {
        self.recent(room).and(self.replies.last()).map(|(seq, _)| *seq)
    }

    pub fn pictures(&self) -> usize {
        self.messages.iter().filter(|message| matches!(message, Message::Picture(_))).count()
    }

    pub fn has_replies(&self) -> bool {
        !self.replies.is_empty()
    }
}
