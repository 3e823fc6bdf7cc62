//! A review's case card, as lines.

use crate::ledger::card::{Card, Opinion};

/// A line for each question with its last answer, and for each skill that was skipped.
pub fn lines(card: &Card) -> Vec<String> {
    let skipped = card.plan.iter().filter(|choice| choice.questions.is_empty());
    let skipped = skipped.map(|choice| format!("{}: skipped, since {}", choice.skill, choice.reason));
    answers(card, |_| true).chain(skipped).collect()
}

/// A line for each question that was not answered yes.
pub fn gaps(card: &Card) -> Vec<String> {
    answers(card, |opinion| opinion != Opinion::Yes).collect()
}

fn answers(card: &Card, is_shown: impl Fn(Opinion) -> bool) -> impl Iterator<Item = String> {
    card.questions().filter_map(move |(choice, position, answers)| {
        let last = answers.last().filter(|last| is_shown(last.answer))?;
        let cited =
            last.citations.first().map(|_| format!(" [{}]", last.citations.join(", "))).unwrap_or_default();
        let opinion = last.answer.name().to_uppercase();
        Some(format!("{}: {} {opinion}: {}{cited}", choice.skill, choice.questions[position], last.reason))
    })
}
