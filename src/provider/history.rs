//! A conversation as one route gets it: its own turns as it gave them, and all others in a neutral form.

use std::borrow::Cow;

use super::interface::{Entry, Message, Outgoing, OwnForm, PastCall, PastTurn, Prompt};
use crate::contract::Route;
use crate::ledger::route::{Lesson, Protocol, RouteKnowledge};

const NO_PICTURES: &str = "[This model takes no pictures. Work from the numbers.]";
/// Stands between a result and the user's next words, for a server that refuses those in a row.
const BRIDGE: &str = "I have read the results.";

/// How the last turn went out, which its results must match.
enum TurnForm<'a> {
    Own(&'a [PastCall]),
    Neutral(&'a [PastCall]),
    Text(&'a [PastCall]),
}

pub fn outgoing<'a>(
    prompt: Prompt<'a>,
    name: &str,
    route: &'a Route,
    knowledge: &'a RouteKnowledge,
) -> Outgoing<'a> {
    let has_tools = knowledge.protocol == Protocol::Tools && !prompt.tools.is_empty();
    let mut request = Outgoing {
        route,
        knowledge,
        system: match has_tools || prompt.tools.is_empty() {
            true => prompt.system.into(),
            false => format!("{}\n\n{}", prompt.system, prompt.tools_as_text).into(),
        },
        tools: if has_tools { prompt.tools } else { &[] },
        schema: prompt.schema.filter(|_| !has_tools && knowledge.protocol != Protocol::Text),
        entries: Vec::with_capacity(prompt.messages.len()),
    };
    let mut form = TurnForm::Text(&[]);
    for message in prompt.messages {
        match message {
            Message::User(text) => request.add_text(text.into()),
            Message::Picture(_) if request.knows(Lesson::NoPictures) => request.add_text(NO_PICTURES.into()),
            Message::Picture(picture) => request.add_for_user(Entry::Picture(picture)),
            Message::Assistant(turn) => {
                let own = turn
                    .own
                    .as_ref()
                    .filter(|own| own.route == name && request.takes_back(turn, own, prompt.began_at));
                form = request.add_turn(turn, own);
            }
            Message::Tool { position, text, ok } => request.add_result(&form, *position, text, *ok),
        }
    }
    request
}

impl<'a> Outgoing<'a> {
    fn takes_back(&self, turn: &PastTurn, own: &OwnForm, began_at: Option<u64>) -> bool {
        let is_bound = self.knows(Lesson::BoundReasoning);
        let is_stale = is_bound && turn.row < self.knowledge.reasoning_from.max(began_at.unwrap_or(0));
        let has_unwanted_reasoning = own.has_reasoning && (is_stale || self.knows(Lesson::NoReasoningBack));
        own.wire == self.wire()
            && !has_unwanted_reasoning
            && (turn.calls.is_empty() || !self.tools.is_empty())
    }

    fn add_turn(&mut self, turn: &'a PastTurn, own: Option<&'a OwnForm>) -> TurnForm<'a> {
        if let Some(own) = own {
            self.entries.push(Entry::Own(own));
            return TurnForm::Own(&turn.calls);
        }
        if !self.tools.is_empty() && !self.knows(Lesson::OtherTurnsAsText) {
            self.entries.push(Entry::Neutral { text: turn.text.as_str().into(), calls: &turn.calls });
            return TurnForm::Neutral(&turn.calls);
        }
        let lines = std::iter::once(turn.text.clone()).chain(turn.calls.iter().map(as_text));
        let text = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
        self.entries.push(Entry::Neutral { text: text.into(), calls: &[] });
        TurnForm::Text(&turn.calls)
    }

    fn add_result(&mut self, form: &TurnForm<'a>, position: usize, text: &'a str, ok: bool) {
        let (TurnForm::Own(calls) | TurnForm::Neutral(calls) | TurnForm::Text(calls)) = *form;
        let Some(call) = calls.get(position) else { return };
        match form {
            TurnForm::Own(_) => self.entries.push(Entry::Tool { id: &call.id, text, ok }),
            TurnForm::Neutral(_) => self.entries.push(Entry::Tool { id: &call.neutral_id, text, ok }),
            TurnForm::Text(_) => self.add_text(format!("Result of {}:\n{text}", call.name).into()),
        }
    }

    /// Some chat templates reject two user messages in a row.
    fn add_text(&mut self, text: Cow<'a, str>) {
        match self.entries.last_mut() {
            Some(Entry::User(last)) => last.to_mut().extend(["\n\n", &text]),
            _ => self.add_for_user(Entry::User(text)),
        }
    }

    fn add_for_user(&mut self, entry: Entry<'a>) {
        if matches!(self.entries.last(), Some(Entry::Tool { .. })) && self.knows(Lesson::NoUserAfterResult) {
            self.entries.push(Entry::Neutral { text: BRIDGE.into(), calls: &[] });
        }
        self.entries.push(entry);
    }
}

/// `{"action": NAME, ...}`. The name needs no escaping, and the arguments are an object.
fn as_text(call: &PastCall) -> String {
    let rest = call.arguments.get().strip_prefix('{').unwrap_or("}");
    format!("{{\"action\":\"{}\"{}{rest}", call.name, if rest == "}" { "" } else { "," })
}
