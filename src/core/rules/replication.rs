//! How many trials a noisy program needs under `all` and `across`.

use super::tally::Tally;
use super::terms::Terms;
use crate::base::limits::TRIALS;
use crate::evidence::contract::Evidence;
use crate::evidence::trial::Outcome;

/// The default under `all` is Wilks's number: if so many pass, 95% of all runs do, with 95% confidence.
const NOISY_TRIALS: u64 = 59;
const NOISY_ROUNDS: u64 = 10;
/// So many trials are enough where each margin is over `FAR` times the spread. Some of them must share a case.
pub const FEW_TRIALS: u64 = 5;
const FEW_REPLICATES: u64 = 3;
pub const FAR: f64 = 100.0;
/// Where `given` leaves trials out, at most so many times `samples` run.
const TRIES_FOR_EACH: u64 = 20;

/// The passing trials that `all` needs of a noisy program, or the rounds that `across` runs.
pub fn samples(evidence: &Evidence) -> u64 {
    let is_across = evidence.rule.is_across();
    // Borrowed evidence has the `samples` of its source, which counts something else under another rule.
    let own = evidence.samples.filter(|_| evidence.sampling_rule().is_across() == is_across);
    own.unwrap_or(default_samples(evidence))
}

pub fn default_samples(evidence: &Evidence) -> u64 {
    if evidence.rule.is_across() { NOISY_ROUNDS } else { NOISY_TRIALS }
}

/// The trials of cases that a noisy program takes if every one passes, and none is far from its bound.
pub fn noisy_trials(evidence: &Evidence) -> u64 {
    let round = evidence.planned().max(1);
    match evidence.rule.is_across() {
        true if evidence.sampling_rule().draws().is_some() => round,
        true => samples(evidence).min(TRIALS / round) * round,
        false => samples(evidence).max(round),
    }
}

/// The same under `all`, where every trial is far from its bound.
pub fn few_trials(evidence: &Evidence) -> u64 {
    FEW_TRIALS.max(evidence.planned() + FEW_REPLICATES).min(noisy_trials(evidence))
}

/// Whether few trials may do, as far as those so far show. More than the default are run because they were asked for.
fn is_far(terms: Terms, tally: &Tally) -> bool {
    let noise = &tally.noise;
    let has_room = noise.room.iter().all(|room| room.least_margin > FAR * room.spread);
    has_room && !noise.has_coins() && samples(terms.evidence) <= NOISY_TRIALS
}

/// How many more passes a noisy program needs under `all`.
pub fn lacking_passes(terms: Terms, tally: &Tally) -> u64 {
    let wanted = match is_far(terms, tally) {
        true => few_trials(terms.evidence).min(samples(terms.evidence)),
        false => samples(terms.evidence),
    };
    wanted.saturating_sub(tally.cases.passes)
}

/// How many more trials of cases are due, as far as the outcomes so far show.
pub fn further_trials(terms: Terms, tally: &Tally) -> u64 {
    let evidence = terms.evidence;
    let cases = tally.cases;
    let has_failed_repeat =
        tally.noise.repeat.is_some_and(|outcome| matches!(outcome, Outcome::Violation | Outcome::Invalid));
    // Under `by`, a group with no invalid trial could still falsify.
    let is_spoiled = cases.invalid > 0 && evidence.rule.by().is_empty() || cases.violations > 0;
    if !tally.noise.is_noisy() || has_failed_repeat || is_spoiled {
        return 0;
    }
    if evidence.rule.is_across() {
        return noisy_trials(evidence).saturating_sub(cases.total());
    }
    let most = samples(evidence).saturating_mul(TRIES_FOR_EACH).max(evidence.planned() * 2).min(TRIALS);
    lacking_passes(terms, tally).min(most.saturating_sub(cases.total()))
}

/// How many rounds have an analysis of their own, unless one analysis reads all the trials.
pub fn analysed_rounds(evidence: &Evidence, tally: &Tally) -> Option<u64> {
    Some(tally.cases.total() / evidence.planned().max(1))
        .filter(|rounds| tally.noise.is_noisy() && *rounds > 1)
}
