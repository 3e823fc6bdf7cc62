//! The independent review of a model-written attempt. It can withhold a verdict and never grant one.

mod dossier;
pub mod planner;

use serde_json::{Value, json};

pub use self::dossier::Dossier;
use crate::base::text::clip;
use crate::ledger::card::{Choice, Reply};
use crate::ledger::event::Answered;
use crate::provider::call::Routes;
use crate::provider::{Message, Prompt, Trouble, reply};
use crate::store::host::{Flow, Host};

const PROMPT: &str = include_str!("prompt.md");
const MOST_CITATIONS: usize = 12;

fn schema() -> Value {
    let properties = json!({
        "answer": {"type": "string", "enum": ["yes", "no", "unclear"]},
        "citations": {"type": "array", "items": {"type": "string"}},
        "reason": {"type": "string"},
    });
    json!({"type": "object", "properties": properties, "required": ["answer", "citations", "reason"]})
}

/// Puts one question in a fresh context. `fault` is what was wrong with the last answer to it.
pub fn ask(
    host: &mut dyn Host,
    routes: &mut Routes,
    dossier: &Dossier,
    choice: &Choice,
    question: usize,
    fault: Option<&str>,
) -> Flow<Answered> {
    let unusable = |reason: String| Answered {
        skill: choice.skill.clone(),
        question,
        answer: Reply::Unusable,
        reason,
        citations: Vec::new(),
        exchange: None,
    };
    if let Some(reason) = &dossier.too_large {
        return Ok(unusable(reason.clone()));
    }
    // The question comes last, so that every request of a review shares the dossier as its prefix.
    let again =
        fault.map(|fault| format!("\n\nAn earlier reply could not be used: {fault}.")).unwrap_or_default();
    let text = format!(
        "{}\n\n# Your task\n{}\n\nQuestion: {}{again}",
        dossier.text,
        planner::guidance(&choice.skill)?,
        choice.questions[question]
    );
    let (messages, schema) = ([Message::User(text)], schema());
    let mut prompt = Prompt { system: PROMPT, tools: &[], schema: Some(&schema), messages: &messages };
    loop {
        let body = routes.encode(prompt)?;
        match routes.exchange(host, prompt, body)? {
            Err(failure) if failure.trouble == Trouble::Unsupported && prompt.schema.is_some() => {
                prompt.schema = None
            }
            Err(failure) => return Ok(unusable(failure.message)),
            Ok((said, exchange)) => {
                let answered = match read(&said.text, dossier) {
                    Ok((answer, reason, citations)) => Answered { answer, citations, ..unusable(reason) },
                    Err(reason) => unusable(reason),
                };
                return Ok(Answered { exchange: Some(exchange), ..answered });
            }
        }
    }
}

fn read(text: &str, dossier: &Dossier) -> Result<(Reply, String, Vec<String>), String> {
    let [object] = reply::objects(text, "answer")
        .try_into()
        .map_err(|_| "the reply is not one JSON object with `answer`")?;
    let word = |key: &str| object.get(key).and_then(Value::as_str).unwrap_or_default().trim();
    let answer = [Reply::Yes, Reply::No, Reply::Unclear]
        .into_iter()
        .find(|reply| word("answer").eq_ignore_ascii_case(reply.name()));
    let cited = object.get("citations").and_then(Value::as_array).into_iter().flatten();
    let mut citations: Vec<String> =
        cited.map(|citation| citation.as_str().unwrap_or_default().trim().to_owned()).collect();
    // A doubt with one real citation stands, or a slip beside it would give the attempt a second chance.
    if answer != Some(Reply::Yes) && citations.iter().any(|citation| dossier.holds(citation)) {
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
