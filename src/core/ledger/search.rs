//! Where an improvement campaign stands: its candidates, the best of them, and its final test.

use super::attempt::Attempt;
use super::candidate::{Candidate, FinalCaseCheck, SearchEntry};
use super::state::State;
use crate::evidence::contract::Evidence;
use crate::evidence::improve::Improve;
use crate::evidence::ladder::RUNG_RATIO;
use crate::evidence::objective;
use crate::rules::finding::{Decision, Ground};
use crate::rules::readings::Reading;

/// A limit is no sign of a mistake in a case, and a faster candidate may stay within it.
fn has_passed_its_check(attempt: &Attempt) -> bool {
    attempt.ground().is_some_and(|ground| ground == Ground::Started || attempt.effort.limited > 0)
}

impl State {
    /// The table `[improve]`, with the evidence that it goes with.
    pub fn improvement(&self) -> Option<(&Improve, &Evidence)> {
        let parted = self.parted.as_deref().map(|(improve, evidence)| (improve, evidence));
        parted.or(self.charter.improve.as_ref().zip(self.charter.plan.root()))
    }

    pub fn has_several_objectives(&self) -> bool {
        self.charter.improve.as_ref().is_some_and(|improve| improve.metrics().count() > 1)
    }

    pub fn latest_entry(&self, number: usize) -> Option<&SearchEntry> {
        self.search.entries.get(self.search.candidates.get(number)?.entry)
    }

    /// A candidate, with its latest attempt in the search.
    pub fn candidate(&self, number: usize) -> Option<(&Candidate, &Attempt)> {
        Some((self.search.candidates.get(number)?, self.attempts.get(self.latest_entry(number)?.attempt)?))
    }

    pub fn reading(&self, number: usize) -> Option<&Reading> {
        self.latest_entry(number)?.reading.as_ref()
    }

    pub fn losses(&self, reading: &Reading) -> Vec<f64> {
        let objectives = self.charter.improve.as_ref().map(Improve::objectives).unwrap_or_default();
        objective::losses(&objectives, &reading.scores)
    }

    pub fn top_rung(&self) -> usize {
        self.charter.improve.as_ref().map_or(0, Improve::top_rung)
    }

    /// Whether it has met every check at the full effort, so that the final test may take it.
    pub fn may_be_finalist(&self, number: usize) -> bool {
        let is_at_the_top = self.latest_entry(number).is_some_and(|entry| entry.rung == self.top_rung());
        number > 0 && is_at_the_top && self.reading(number).is_some_and(|reading| reading.is_feasible)
    }

    /// The attempt that has measured it afresh, after the search.
    pub fn recheck(&self, number: usize) -> Option<&Attempt> {
        let (_, position) = self.search.rechecks.iter().find(|(own, _)| *own == number)?;
        self.attempts.get(*position)
    }

    /// The position of the entry whose attempt this is.
    pub fn entry_of(&self, attempt: &Attempt) -> Option<usize> {
        let action_of = |entry: &SearchEntry| self.attempts.get(entry.attempt).map(|own| own.action);
        self.search.entries.binary_search_by_key(&Some(attempt.action), action_of).ok()
    }

    /// The number of the candidate, or of the start, that `attempt` measures. A final test has none.
    pub fn number_of(&self, attempt: &Attempt) -> Option<usize> {
        let check = self.final_case_check().filter(|own| own.action == attempt.action).map(|_| 0);
        let mut rechecked = self.search.rechecks.iter().map(|(number, _)| *number);
        let entered = self.entry_of(attempt).map(|at| self.search.entries[at].candidate);
        entered.or(check).or_else(|| {
            rechecked.find(|number| self.recheck(*number).is_some_and(|own| own.action == attempt.action))
        })
    }

    /// Whether `attempt` must wait for its finding until an earlier entry has one.
    pub fn awaits_its_turn(&self, attempt: &Attempt) -> bool {
        self.entry_of(attempt).is_some_and(|at| at > self.search.decided)
    }

    /// How many there have been, beside the start.
    pub fn candidates_tried(&self) -> u64 {
        self.search.candidates.len().saturating_sub(1) as u64
    }

    pub fn final_test(&self) -> Option<&Attempt> {
        self.attempts.get(self.search.final_test?)
    }

    fn final_case_check(&self) -> Option<&Attempt> {
        let FinalCaseCheck::Begun(position) = self.search.final_case_check else { return None };
        self.attempts.get(position)
    }

    fn is_start_measured(&self) -> bool {
        self.candidate(0).is_some_and(|(_, start)| start.ground() == Some(Ground::Started))
    }

    /// Whether the start has run every case without a fault, the final ones too.
    pub fn has_start(&self) -> bool {
        let is_needless = self.search.final_case_check == FinalCaseCheck::Needless;
        self.is_start_measured() && (is_needless || self.final_case_check().is_some_and(has_passed_its_check))
    }

    pub fn owes_final_case_check(&self) -> bool {
        let is_void = |check: &Attempt| check.inherited && check.finding.is_some();
        self.is_start_measured() && !self.has_start() && self.final_case_check().is_none_or(is_void)
    }

    /// The attempt in which the start has failed. A fork tries it anew.
    pub fn failed_start(&self) -> Option<&Attempt> {
        let latest = if self.is_start_measured() { self.final_case_check()? } else { self.candidate(0)?.1 };
        (latest.finding.is_some() && !latest.inherited && !self.has_start()).then_some(latest)
    }

    /// Whether the search itself may go on.
    fn is_searching(&self) -> bool {
        let search = &self.search;
        let is_closed =
            search.final_test.is_some() || search.cut_for_ms.is_some() || !search.rechecks.is_empty();
        self.has_start() && !is_closed && self.summary.is_none()
    }

    pub fn takes_candidates(&self) -> bool {
        let has_room =
            self.improvement().is_some_and(|(improve, _)| self.candidates_tried() < improve.candidates);
        has_room && self.is_searching()
    }

    /// How many candidates have a reading at `rung` among the first `entries`, and how many have gone on from there.
    pub fn rung_counts(&self, rung: usize, entries: usize) -> [usize; 2] {
        let own = || self.search.entries.iter().enumerate().filter(|(_, entry)| entry.rung == rung);
        let measured = own().filter(|(at, entry)| *at < entries && entry.reading.is_some());
        let promoted = own().filter(|(at, entry)| self.search.candidates[entry.candidate].entry != *at);
        [measured.count(), promoted.count()]
    }

    /// Whether a further entry may begin: a new candidate, or one that has earned more effort.
    pub fn takes_entries(&self) -> bool {
        let is_owed = |rung: usize| {
            let [measured, promoted] = self.rung_counts(rung, self.search.decided);
            promoted < measured.div_ceil(RUNG_RATIO)
        };
        self.takes_candidates() || self.is_searching() && (0..self.top_rung()).any(is_owed)
    }

    pub fn is_racing(&self) -> bool {
        self.attempts_in_flight().any(|attempt| attempt.evidence.rule.race().is_some())
    }

    /// Whether a final test may begin: there has been none, or one that a limit ended which has been raised since.
    pub fn lacks_final_test(&self) -> bool {
        self.final_test().is_none_or(|test| {
            let has_faulted = matches!(test.ground(), Some(Ground::Faulted(_)));
            test.is_outgrown && has_faulted && test.decision() == Some(Decision::Inconclusive)
        })
    }

    /// Whether there is a candidate whose gain the final test has yet to try.
    pub fn owes_final_test(&self) -> bool {
        self.search.best > 0 && self.lacks_final_test()
    }

    /// Whether the final test is owed, or has begun and found nothing yet.
    pub fn awaits_final_test(&self) -> bool {
        self.owes_final_test() || self.final_test().is_some_and(|test| test.finding.is_none())
    }

    /// Whether an improvement campaign has no trial of its own left to run.
    pub fn is_search_over(&self) -> bool {
        self.has_start() && !self.takes_entries() && !self.owes_final_test() && !self.is_racing()
    }

    /// Whether no action could bring an answer that is not in yet.
    pub fn is_settled(&self) -> bool {
        self.answer().is_some() || self.is_search_over()
    }
}
