//! The case card: an attempt's review, from its plan to its outcome.

use serde::{Deserialize, Serialize};

use super::attempt::Attempt;
use super::event::Answered;
use super::state::State;
use crate::base::text::named_enum;

/// How often one question is put before it counts as unanswered.
const TRIES: usize = 2;

named_enum! {
    /// A reviewer's reply to a question, where yes means sound. An `unusable` one broke the form or cited nothing real.
    Reply { Yes = "yes", No = "no", Unclear = "unclear", Unusable = "unusable" }
}

named_enum! {
    /// Only `upheld` lets a verdict stand, and only `set_aside` frees a claim from the attempt.
    Ruling { Upheld = "upheld", SetAside = "set_aside", Withheld = "withheld" }
}

/// A review skill, and why it is used or skipped. A skipped one has no questions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub skill: String,
    pub reason: String,
    pub questions: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Card {
    pub plan: Vec<Choice>,
    pub answers: Vec<Answered>,
    pub ruling: Option<Ruling>,
}

impl Card {
    /// Each question with its skill, its position there, and the answers that it has had.
    pub fn questions(&self) -> impl Iterator<Item = (&Choice, usize, Vec<&Answered>)> {
        let all = self
            .plan
            .iter()
            .flat_map(|choice| (0..choice.questions.len()).map(move |position| (choice, position)));
        all.map(|(choice, position)| {
            (
                choice,
                position,
                self.answers
                    .iter()
                    .filter(|answer| answer.skill == choice.skill && answer.question == position)
                    .collect(),
            )
        })
    }

    /// The question to put next, and the unusable answers that it has had.
    pub fn next(&self) -> Option<(&Choice, usize, Vec<&Answered>)> {
        self.questions().find(|(_, _, answers)| {
            answers.len() < TRIES && answers.iter().all(|answer| answer.answer == Reply::Unusable)
        })
    }

    pub fn aggregate(&self) -> Ruling {
        let replies: Vec<_> =
            self.questions().map(|(_, _, answers)| answers.last().map(|answer| answer.answer)).collect();
        if replies.contains(&Some(Reply::No)) {
            Ruling::SetAside
        } else if !replies.is_empty() && replies.iter().all(|reply| *reply == Some(Reply::Yes)) {
            Ruling::Upheld
        } else {
            Ruling::Withheld
        }
    }

    /// A line for each question with its last answer. With `gaps_only`, those answered yes are left out.
    pub fn lines(&self, gaps_only: bool) -> Vec<String> {
        let line = |(choice, position, answers): (&Choice, usize, Vec<&Answered>)| {
            let last = answers.last().filter(|last| !gaps_only || last.answer != Reply::Yes)?;
            let cited = if last.citations.is_empty() {
                String::new()
            } else {
                format!(" [{}]", last.citations.join(", "))
            };
            Some(format!(
                "{}: {} {}: {}{cited}",
                choice.skill,
                choice.questions[position],
                last.answer.name().to_uppercase(),
                last.reason
            ))
        };
        let skipped = self.plan.iter().filter(|choice| choice.questions.is_empty() && !gaps_only);
        self.questions()
            .filter_map(line)
            .chain(skipped.map(|choice| format!("{}: skipped, since {}", choice.skill, choice.reason)))
            .collect()
    }
}

/// Whether the record holds what `citation` names. A file's line is not checked here, since that needs its bytes.
pub fn exists(state: &State, attempt: &Attempt, citation: &str) -> bool {
    let within =
        |number: &str, last: u64| number.parse().is_ok_and(|number: u64| (1..=last).contains(&number));
    match citation.split_once(':') {
        None => matches!(citation, "statement" | "contract" | "history"),
        Some(("trial", number)) => within(number, attempt.tally.trials),
        Some(("attempt", number)) => within(number, u64::from(attempt.earlier) + 1),
        Some(("row", number)) => within(number, state.rows),
        Some(("file", place)) => {
            let names = attempt.files.keys().chain(state.charter.inputs.keys());
            names.into_iter().any(|name| {
                name.as_str() == place
                    || place.rsplit_once(':').is_some_and(|(path, _)| path == name.as_str())
            })
        }
        Some(_) => false,
    }
}
