//! The cases and the size of an improvement campaign's final test.

use super::cases::{self, Cases};
use super::contract::Evidence;
use super::improve::{FinalTest, Improve};
use super::race::AGREEING_REPEATS;
use crate::base::digest::Digest;
use crate::base::limits::ACTION_BYTES;

/// From so many cases on, a third is held out unasked.
const CASES_TO_PART: u64 = 15;

impl Improve {
    pub fn final_cases<'a>(&'a self, evidence: &'a Evidence) -> &'a Cases {
        self.final_test.cases.as_ref().unwrap_or(&evidence.cases)
    }

    /// Whether the search runs none of the final test's cases.
    pub fn is_held_out(&self, evidence: &Evidence) -> bool {
        let own = self.final_cases(evidence);
        evidence.cases.missing_from(own).count() as u64 == own.count()
    }

    /// `varies` says whether two trials of one case are expected to differ, and there is time for `affordable`.
    pub fn final_trials(&self, evidence: &Evidence, varies: bool, affordable: u64) -> u64 {
        let cases = self.final_cases(evidence).count().max(1);
        let default = if varies || cases == 1 { affordable.div_ceil(cases) } else { 1 };
        self.final_test.seeds.unwrap_or(default).saturating_mul(cases)
    }

    /// The trials of a final test that compares several of the search's own cases exactly, once their repeats agree.
    pub fn exact_trials(&self, evidence: &Evidence, varies: bool) -> Option<u64> {
        let cases = self.final_cases(evidence).count();
        let rounds = self.final_test.seeds.unwrap_or(AGREEING_REPEATS);
        let may_be_exact = !varies && (2..CASES_TO_PART).contains(&cases) && rounds >= AGREEING_REPEATS;
        (may_be_exact && !self.is_held_out(evidence)).then(|| rounds.saturating_mul(cases))
    }

    /// This table and `evidence` with a drawn third of the cases kept for the final test, if it names none itself and
    /// there are enough. `seed` is the campaign's.
    pub fn with_cases_held_out(&self, evidence: &Evidence, seed: u64) -> Option<(Self, Evidence)> {
        let count = evidence.cases.count();
        // A product can stand for more text than its cases could be listed in.
        let fits = |room: usize, number| room.checked_sub(cases::describe(&evidence.cases.get(number)).len());
        if self.final_test.cases.is_some()
            || count < CASES_TO_PART
            || (0..count).try_fold(ACTION_BYTES, fits).is_none()
        {
            return None;
        }
        let entropy = Digest::of_json(&(seed, "held out"));
        let mut numbers: Vec<u64> = (0..count).collect();
        numbers.sort_by_cached_key(|number| entropy.draw("case", *number));
        let (held, searched) = numbers.split_at_mut(count as usize / 3);
        let [held, searched] = [held, searched].map(|numbers| {
            numbers.sort_unstable();
            Cases::List(numbers.iter().map(|number| evidence.cases.get(*number)).collect())
        });
        let final_test = FinalTest { cases: Some(held), ..self.final_test.clone() };
        Some((Self { final_test, ..self.clone() }, Evidence { cases: searched, ..evidence.clone() }))
    }
}
