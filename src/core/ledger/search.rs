//! Where an improvement campaign stands: its candidates, the best of them, and its final test.

use super::attempt::Attempt;
use super::candidate::Candidate;
use super::state::State;
use crate::evidence::contract::Evidence;
use crate::evidence::improve::Improve;
use crate::rules::finding::Ground;

impl State {
    /// The table `[improve]`, with the evidence that it goes with.
    pub fn improvement(&self) -> Option<(&Improve, &Evidence)> {
        let parted = self.parted.as_deref().map(|(improve, evidence)| (improve, evidence));
        parted.or(self.charter.improve.as_ref().zip(self.charter.plan.root()))
    }

    pub fn candidate(&self, number: usize) -> Option<(&Candidate, &Attempt)> {
        let candidate = self.search.candidates.get(number)?;
        Some((candidate, self.attempts.get(candidate.attempt)?))
    }

    /// The number of the candidate, or of the start, whose attempt this is.
    pub fn number_of(&self, attempt: &Attempt) -> Option<usize> {
        let action_of = |candidate: &Candidate| self.attempts.get(candidate.attempt).map(|own| own.action);
        self.search.candidates.binary_search_by_key(&Some(attempt.action), action_of).ok()
    }

    /// How many there have been, beside the start.
    pub fn candidates_tried(&self) -> u64 {
        self.search.candidates.len().saturating_sub(1) as u64
    }

    pub fn final_test(&self) -> Option<&Attempt> {
        self.attempts.get(self.search.final_test?)
    }

    /// Whether the start has run every case without a fault.
    pub fn has_start(&self) -> bool {
        self.candidate(0).is_some_and(|(_, start)| start.ground() == Some(Ground::Started))
    }

    /// The start's attempt, if it has failed. A fork tries it anew.
    pub fn failed_start(&self) -> Option<&Attempt> {
        let (_, start) = self.candidate(0)?;
        (start.finding.is_some() && !start.inherited && !self.has_start()).then_some(start)
    }

    pub fn takes_candidates(&self) -> bool {
        let has_room =
            self.improvement().is_some_and(|(improve, _)| self.candidates_tried() < improve.candidates);
        let is_closed = self.search.final_test.is_some() || self.search.cut_for_ms.is_some();
        self.has_start() && has_room && !is_closed
    }

    /// Whether there is a candidate whose gain the final test has yet to try.
    pub fn owes_final_test(&self) -> bool {
        self.search.best > 0 && self.search.final_test.is_none()
    }

    /// Whether the final test is owed, or has begun and found nothing yet.
    pub fn awaits_final_test(&self) -> bool {
        self.owes_final_test() || self.final_test().is_some_and(|test| test.finding.is_none())
    }

    /// Whether an improvement campaign has no trial of its own left to run.
    pub fn is_search_over(&self) -> bool {
        let is_racing = self.attempts_in_flight().any(|attempt| attempt.evidence.rule.race().is_some());
        self.has_start() && !self.takes_candidates() && !self.owes_final_test() && !is_racing
    }

    /// Whether no action could bring an answer that is not in yet.
    pub fn is_settled(&self) -> bool {
        self.answer().is_some() || self.is_search_over()
    }
}
