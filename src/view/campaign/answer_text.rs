//! The root's answer for a reader with one minute: a sentence, its scope and its basis. No part repeats another.

use serde::Serialize;

use super::gain::{self, TunedValue};
use super::headline;
use super::overview::ClaimView;
use super::revision;
use crate::evidence::cases;
use crate::format::manifest::Revision;
use crate::ledger::attempt::Attempt;
use crate::ledger::claim::{Closure, Status};
use crate::ledger::state::State;
use crate::rules::finding::Finding;
use crate::view::rules::registry::wording;
use crate::view::words::{approval, estimate, race, scope, verdict};

pub const ESTIMATES_LISTED: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct AnswerText {
    /// The verdict in a line, without what was found.
    pub headline: String,
    /// Empty where the estimates are the whole answer.
    pub sentence: String,
    /// A line for each, where there are several.
    pub estimates: Vec<String>,
    pub values: Vec<TunedValue>,
    pub scope: Option<String>,
    /// What else the verdict rests on, and what it could have missed.
    pub basis: String,
}

/// The first clause of a reason, and the others.
fn clauses(reason: &str) -> [String; 2] {
    <[&str; 2]>::from(reason.split_once("; ").unwrap_or((reason, ""))).map(str::to_owned)
}

fn joined(parts: impl IntoIterator<Item = String>) -> String {
    let parts =
        Vec::from_iter(parts.into_iter().map(|part| part.trim_start_matches([';', ',', ' ']).to_owned()));
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("; ")
}

impl AnswerText {
    pub fn of_attempt(attempt: &Attempt, finding: &Finding) -> Self {
        let evidence = &attempt.evidence;
        let ground = verdict::ground(attempt, finding);
        let names_it = wording(&evidence.rule).ground_names_the_answer() && evidence.rule.by().is_empty();
        let has_a_lead = names_it || !evidence.only_measures() || finding.estimates.is_empty();
        let [lead, rest] = if has_a_lead { clauses(&ground) } else { [String::new(), ground] };
        // The counterexample has a line of its own.
        let has_shrunk = attempt.rule.counterexample().is_some() && !evidence.ranges.is_empty();
        let rest =
            if has_shrunk { "the counterexample is the simplest that was found".to_owned() } else { rest };
        let mut answer = Self {
            scope: Some(scope::describe(attempt)),
            basis: joined([rest, verdict::remarks(attempt, finding)]),
            ..Self::default()
        };
        if estimate::has_several(finding) {
            // Where a group has one estimate, that is its answer.
            let has_more = !evidence.rule.by().is_empty() && finding.answers.len() < finding.estimates.len();
            let answers =
                finding.answers.iter().filter(|_| has_more).take(ESTIMATES_LISTED).map(cases::describe);
            answer.sentence = joined([lead].into_iter().chain(answers));
            answer.estimates =
                estimate::lines(&finding.estimates, ESTIMATES_LISTED, &estimate::bounds(attempt));
        } else {
            answer.sentence = joined([lead].into_iter().chain(verdict::deciding_estimates(attempt, finding)));
        }
        answer
    }

    fn of_search(state: &State, test: &Attempt) -> Self {
        let gains = gain::gains(test).filter(|_| state.verdict() == Status::Supported);
        let gains = gains.map(|all| joined(all.into_iter().map(|[gain, means]| format!("{gain}, {means}"))));
        let tuned = state
            .improvement()
            .filter(|(improve, _)| !improve.ranges.is_empty())
            .map(|(improve, _)| format!(" The search covered {}.", scope::tuned_ranges(improve)));
        Self {
            values: gain::tuned_values(state).filter(|_| gains.is_some()).unwrap_or_default(),
            basis: gains
                .as_ref()
                .map_or_else(|| Some(verdict::standing(test)?.1), |_| race::basis(test))
                .unwrap_or_default(),
            sentence: gains.or_else(|| gain::headline(state)).unwrap_or_default(),
            scope: Some(scope::describe(test) + &tuned.unwrap_or_default()),
            ..Self::default()
        }
    }

    /// Where a root stands that has no verdict of its own, or none that Inquest has computed.
    pub fn of_detail(root: &ClaimView) -> Self {
        let [sentence, basis] = clauses(&root.detail());
        Self { sentence, basis, ..Self::default() }
    }

    /// None while the root is open. `claims` are those of `state`.
    pub fn of_verdict(state: &State, claims: &[ClaimView], revision: Option<&Revision>) -> Option<Self> {
        let root = state.claims.first().filter(|root| root.status != Status::Open)?;
        let view = claims.iter().find(|claim| claim.parent_id.is_none())?;
        let headline = headline::headline_with(state, None);
        let latest = state.attempts_of(root).next_back().filter(|_| root.closure == Some(Closure::Verdict));
        let own = match (state.final_test(), latest.and_then(|own| Some((own, own.finding.as_ref()?)))) {
            (Some(test), _) => Self::of_search(state, test),
            (None, Some((attempt, finding))) => Self::of_attempt(attempt, finding),
            (None, None) => return Some(Self { headline, ..Self::of_detail(view) }),
        };
        let revised = revision.map(|revision| revision::remarks(state, root, revision));
        let remarks = approval::marks(&view.retractions).into_iter().chain([own.basis.clone()]);
        Some(Self { headline, basis: joined(remarks.chain(revised).chain(view.history())), ..own })
    }
}
