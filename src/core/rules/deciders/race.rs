//! The rule of the start and of each candidate. It only steers the search, so it never gives a verdict.

use serde::{Deserialize, Serialize};

use crate::evidence::race::{AGREEING_REPEATS, Alone, Race, RaceStage};
use crate::evidence::trial::Outcome;
use crate::rules::decider::{Decider, Prospect, Remark};
use crate::rules::finding::{Assurance, Decision, Estimate, Finding, Ground};
use crate::rules::readings::Readings;
use crate::rules::scores::Scores;
use crate::rules::tally::Tally;
use crate::rules::terms::{Counted, Design, Terms};

/// A close call runs about so many trials.
const CLOSE_CALL: u64 = 24;
/// No gain is believed from fewer trials, if there can be so many.
const FEWEST: u64 = 4;
/// Looking after each of those trials errs at most so many times as often as looking once.
const WORTH_OF_LOOKS: u64 = 7;
/// A race is given up once no gain is likelier than one of `SOUGHT` deviations, by this log of the odds.
const ODDS_AGAINST: f64 = 0.9;
const SOUGHT: f64 = 0.6;
/// From so many cases on, a sample of half as many may show a loss, with this chance of error at each look.
const CASES_TO_SAMPLE: u64 = 10;
const SAMPLE_TAIL: f64 = 0.01;

/// The most trials that a race runs on so many `cases`. `varies` says whether two trials of a case should differ.
pub fn max_trials(stage: RaceStage, cases: u64, varies: bool) -> u64 {
    match stage {
        RaceStage::Start if cases == 1 => AGREEING_REPEATS,
        RaceStage::Candidate if varies || cases == 1 => CLOSE_CALL.next_multiple_of(cases),
        _ => cases,
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RaceRule {
    pub scores: Scores,
    pub readings: Readings,
}

/// The chance of error that each look at the gain may take.
fn tail(race: &Race, cases: u64) -> f64 {
    let looks = (race.max_trials / cases + 1).saturating_sub(FEWEST.div_ceil(cases));
    race.alpha / looks.clamp(1, WORTH_OF_LOOKS) as f64
}

impl RaceRule {
    fn interval(&self, race: &Race, cases: u64) -> Option<[f64; 2]> {
        (self.scores.gains.count >= 2).then(|| self.scores.gains.student(tail(race, cases)))
    }

    /// The gain is looked at only after whole rounds, so a candidate that is kept has run every case.
    fn has_won(&self, race: &Race, cases: u64, trials: u64) -> bool {
        let Scores { gains, .. } = self.scores;
        if race.alone.is_some() {
            return trials >= race.max_trials && gains.mean > 0.0;
        }
        if race.may_be_exact && self.scores.are_constant() {
            return gains.count >= AGREEING_REPEATS && gains.mean > 0.0;
        }
        trials.is_multiple_of(cases)
            && gains.count >= FEWEST.min(race.max_trials)
            && gains.mean > 0.0
            && self.scores.outweigh_chance(race.alpha)
            && self.interval(race, cases).is_some_and(|[low, _]| low > 0.0)
    }

    /// Whether the cases that are left cannot make up for those that ran, or are unlikely to where it may guess.
    fn is_behind(&self, race: &Race, alone: &Alone, cases: u64) -> bool {
        let Scores { own, gains, .. } = self.scores;
        let known = || alone.known.iter().map(|(_, score)| *score);
        let has_a_floor = !race.maximizes && !own.has_negative && known().all(|score| score > 0.0);
        let is_a_sample = alone.may_guess && cases >= CASES_TO_SAMPLE && gains.count >= CASES_TO_SAMPLE / 2;
        has_a_floor && own.mean * own.count as f64 > known().sum()
            || is_a_sample && gains.student(SAMPLE_TAIL)[1] < 0.0
    }

    /// Wald's test, with the deviation taken from earlier races until this one has shown its own.
    fn has_lost(&self, race: &Race, cases: u64) -> bool {
        if let Some(alone) = &race.alone {
            return self.is_behind(race, alone, cases);
        }
        let Scores { gains, .. } = self.scores;
        let own = (gains.count >= 2).then(|| gains.deviation());
        let deviation = match (gains.count, race.noise) {
            (0, _) | (1..=2, None) => None,
            // One case says little of the others.
            (1, Some(noise)) => (cases == 1).then_some(noise),
            (2..FEWEST, Some(noise)) => own.map(|own| own.max(noise)),
            _ => own,
        };
        let trials = gains.count as f64;
        let sought = SOUGHT * (CLOSE_CALL as f64 / race.max_trials.max(CLOSE_CALL) as f64).sqrt();
        deviation
            .is_some_and(|unit| gains.mean * trials <= unit * (trials * sought / 2.0 - ODDS_AGAINST / sought))
    }
}

impl Decider for RaceRule {
    fn accepts(&self, design: Design) -> bool {
        design != Design::Adaptive
    }

    fn take(&mut self, terms: Terms, _: &Tally, counted: Counted) -> Option<Remark> {
        let Counted { trial, outcome, .. } = counted;
        let evidence = terms.evidence;
        let race = evidence.rule.race()?;
        let has_scores = self.readings.take(evidence, race, &trial, outcome);
        // With no range to search, a start that never meets the checks points to a mistake in them.
        let is_hopeless = race.stage == RaceStage::Start
            && self.readings.broken == race.max_trials
            && evidence.arms.values().all(|values| values.is_empty());
        let is_borne =
            has_scores && !is_hopeless && race.alone.as_ref().is_some_and(|alone| alone.bears_violations);
        self.scores.take(evidence, race, trial, if is_borne { Outcome::Pass } else { outcome });
        None
    }

    fn prospect(&self, terms: Terms, tally: &Tally, _: u64) -> Prospect {
        let cases = terms.evidence.cases.count().max(1);
        let is_decided = |race: &Race| {
            race.compares() && (self.has_won(race, cases, tally.trials) || self.has_lost(race, cases))
        };
        let is_over = self.scores.fault.is_some() || terms.evidence.rule.race().is_some_and(is_decided);
        if is_over { Prospect::Decided(Decision::Inconclusive) } else { Prospect::Open }
    }

    fn finding(&self, terms: Terms, tally: &Tally) -> Finding {
        let finding = |ground| Finding::inconclusive(ground, tally.cases);
        let cases = terms.evidence.cases.count().max(1);
        let race = match (&self.scores.fault, terms.evidence.rule.race()) {
            (Some((_, outcome)), _) => return finding(Ground::Faulted(*outcome)),
            (None, Some(race)) if race.compares() => race,
            (None, _) => return finding(Ground::Started),
        };
        let finding =
            finding(if self.has_won(race, cases, tally.trials) { Ground::Kept } else { Ground::Discarded });
        let gain = self.scores.gains.mean;
        let is_exact = race.alone.is_some() || race.may_be_exact && self.scores.are_constant();
        match self.interval(race, cases).filter(|_| !is_exact) {
            _ if self.scores.gains.count == 0 => finding,
            // It holds at every look at once, and says nothing of a candidate that was picked for its score.
            Some(ends) => {
                finding.with(Estimate::new("gain", gain, ends, 2.0 * race.alpha, Assurance::Approximate))
            }
            None => finding.with(Estimate::bare("gain", gain)),
        }
    }
}
