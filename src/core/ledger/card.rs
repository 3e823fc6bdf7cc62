//! The case card: an attempt's review, from its plan to its outcome.

use serde::{Deserialize, Serialize};

use super::usage::Exchange;
use crate::base::limits::REVIEW_TRIES;
use crate::base::text::named_enum;

named_enum! {
    /// A reviewer's reply to a question, where yes means sound. An `unusable` one broke the form or cited nothing real.
    Opinion { Yes = "yes", No = "no", Unclear = "unclear", Unusable = "unusable" }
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

/// A reviewer's answer to one question.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answered {
    pub skill: String,
    pub question: usize,
    pub answer: Opinion,
    pub reason: String,
    pub citations: Vec<String>,
    pub exchange: Option<Exchange>,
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
            let is_to_it = |answer: &&Answered| answer.skill == choice.skill && answer.question == position;
            (choice, position, self.answers.iter().filter(is_to_it).collect())
        })
    }

    /// The question to put next, and the unusable answers that it has had.
    pub fn next(&self) -> Option<(&Choice, usize, Vec<&Answered>)> {
        self.questions().find(|(_, _, answers)| {
            answers.len() < REVIEW_TRIES && answers.iter().all(|answer| answer.answer == Opinion::Unusable)
        })
    }

    pub fn aggregate(&self) -> Ruling {
        let replies: Vec<_> =
            self.questions().map(|(_, _, answers)| answers.last().map(|answer| answer.answer)).collect();
        if replies.contains(&Some(Opinion::No)) {
            Ruling::SetAside
        } else if !replies.is_empty() && replies.iter().all(|reply| *reply == Some(Opinion::Yes)) {
            Ruling::Upheld
        } else {
            Ruling::Withheld
        }
    }
}
