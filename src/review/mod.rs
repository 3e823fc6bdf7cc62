//! The independent review of a model-written attempt. It can withhold a verdict and never grant one.

mod dossier;
pub mod planner;

use std::sync::Arc;

use serde_json::{Value, json};

use self::dossier::Dossier;
use crate::base::error::{Error, Result};
use crate::base::text::clip;
use crate::ledger::action::ActionId;
use crate::ledger::attempt::Attempt;
use crate::ledger::card::{Answered, Card, Choice, Opinion};
use crate::ledger::event::Pauser;
use crate::ledger::gate;
use crate::ledger::state::State;
use crate::provider::call::{Caller, Exchanged, Routes};
use crate::provider::{Failure, Message, Prompt, reply};
use crate::store::record::Record;

const PROMPT: &str = include_str!("prompt.md");
/// Room in a request for the prompt, the skill and the question.
const OVERHEAD: usize = 3000;
const MOST_CITATIONS: usize = 12;

fn schema() -> Value {
    let properties = json!({
        "answer": {"type": "string", "enum": ["yes", "no", "unclear"]},
        "citations": {"type": "array", "items": {"type": "string"}},
        "reason": {"type": "string"},
    });
    json!({"type": "object", "properties": properties, "required": ["answer", "citations", "reason"]})
}

/// What came of putting a question.
pub enum Asked {
    Answered(Answered),
    /// No route to the reviewer is left.
    GivenUp(Pauser, Failure),
    Abandoned,
}

/// One question of a review, with all that a worker needs to put it.
pub struct Question {
    dossier: Arc<Dossier>,
    choice: Choice,
    position: usize,
    /// What was wrong with the last answer to it.
    fault: Option<String>,
}

pub struct Reviewer {
    routes: Routes,
    /// That of the attempt under review.
    dossier: Option<(ActionId, Arc<Dossier>)>,
}

impl Reviewer {
    pub fn new(routes: Routes) -> Self {
        Self { routes, dossier: None }
    }

    pub fn recall(&mut self, state: &State) {
        self.routes.recall(&state.dialogue.routes);
    }

    pub fn next_question(&mut self, record: &Record, state: &State, attempt: &Attempt) -> Result<Question> {
        let missing = || Error::damaged("no review is under way");
        let (choice, position, unusable) = attempt.card.as_ref().and_then(Card::next).ok_or_else(missing)?;
        let dossier = match self.dossier.take() {
            Some((action, dossier)) if action == attempt.action => dossier,
            _ => Arc::new(self.compile(record, state, attempt)?),
        };
        self.dossier = Some((attempt.action, Arc::clone(&dossier)));
        Ok(Question {
            dossier,
            choice: choice.clone(),
            position,
            fault: unusable.last().map(|answer| answer.reason.clone()),
        })
    }

    fn compile(&self, record: &Record, state: &State, attempt: &Attempt) -> Result<Dossier> {
        let claim = state.claim(&attempt.claim).ok_or_else(|| Error::damaged("the attempt has no claim"))?;
        let room = self.routes.prompt_bytes().saturating_sub(OVERHEAD);
        Dossier::compile(record, state, claim, attempt, room)
    }

    /// The question whether the retraction that waits is to be granted.
    pub fn about_retraction(&self, record: &Record, state: &State) -> Result<Question> {
        let missing = || Error::damaged("no retraction waits");
        let claim =
            state.approvals.front().and_then(|request| state.claim(&request.claim)).ok_or_else(missing)?;
        let (_, latest) = gate::binding_attempts(state, claim).last().ok_or_else(missing)?;
        let mut dossier = self.compile(record, state, latest)?;
        dossier.add_plea(&claim.retractions.last().ok_or_else(missing)?.reason);
        Ok(Question { dossier: Arc::new(dossier), choice: planner::retraction()?, position: 0, fault: None })
    }

    /// Puts the question in a fresh context. This waits for the server, so it is for a worker.
    pub fn ask(&mut self, caller: &Caller, question: &Question) -> Result<Asked> {
        let Question { dossier, choice, position, fault } = question;
        let unusable = |reason: String| Answered {
            skill: choice.skill.clone(),
            question: *position,
            answer: Opinion::Unusable,
            reason,
            citations: Vec::new(),
            exchange: None,
        };
        if let Some(reason) = &dossier.too_large {
            return Ok(Asked::Answered(unusable(reason.clone())));
        }
        // The question comes last, so that every request of a review shares the dossier as its prefix.
        let again = fault
            .as_ref()
            .map(|fault| format!("\n\nAn earlier reply could not be used: {fault}."))
            .unwrap_or_default();
        let text = format!(
            "{}\n\n# Your task\n{}\n\nQuestion: {}{again}",
            dossier.text,
            planner::guidance(&choice.skill)?,
            choice.questions[*position]
        );
        let messages = [Message::User(text)];
        let schema = schema();
        let prompt =
            Prompt { system: PROMPT, schema: Some(&schema), messages: &messages, ..Prompt::default() };
        let request = self.routes.prepare(prompt)?;
        Ok(match self.routes.exchange(caller, prompt, request)? {
            Exchanged::TooLong(failure) => Asked::Answered(unusable(failure.message)),
            Exchanged::GivenUp(by, failure) => Asked::GivenUp(by, failure),
            Exchanged::Abandoned => Asked::Abandoned,
            Exchanged::Replied(said, exchange) => {
                let answered = match read(&said.text, dossier) {
                    Ok((answer, reason, citations)) => Answered { answer, citations, ..unusable(reason) },
                    Err(reason) => unusable(reason),
                };
                Asked::Answered(Answered { exchange: Some(exchange), ..answered })
            }
        })
    }
}

fn read(text: &str, dossier: &Dossier) -> Result<(Opinion, String, Vec<String>), String> {
    let [object] = reply::objects(text, "answer")
        .try_into()
        .map_err(|_| "the reply is not one JSON object with `answer`")?;
    let word = |key: &str| object.get(key).and_then(Value::as_str).unwrap_or_default().trim();
    let answer = [Opinion::Yes, Opinion::No, Opinion::Unclear]
        .into_iter()
        .find(|reply| word("answer").eq_ignore_ascii_case(reply.name()));
    let cited = object.get("citations").and_then(Value::as_array).into_iter().flatten();
    let mut citations: Vec<String> =
        cited.map(|citation| citation.as_str().unwrap_or_default().trim().to_owned()).collect();
    // A doubt with one real citation stands, or a slip beside it would give the attempt a second chance.
    if answer != Some(Opinion::Yes) && citations.iter().any(|citation| dossier.holds(citation)) {
        citations.retain(|citation| dossier.holds(citation));
    }
    if let Some(citation) = citations.iter().find(|citation| !dossier.holds(citation)) {
        return Err(format!("it cites `{}`, which does not exist", clip(citation, 80)));
    }
    if citations.is_empty() {
        return Err("it cites no evidence".to_owned());
    }
    citations.truncate(MOST_CITATIONS);
    Ok((
        answer.ok_or("`answer` is not yes, no or unclear")?,
        clip(word("reason"), 600).into_owned(),
        citations,
    ))
}
