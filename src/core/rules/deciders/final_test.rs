//! The rule of the final test: the best against the start, once, with a fixed number of trials.

use serde::{Deserialize, Serialize};

use crate::evidence::contract::Evidence;
use crate::evidence::race::{AGREEING_REPEATS, Race};
use crate::rules::decider::{Decider, Prospect, Remark};
use crate::rules::drift::Series;
use crate::rules::finding::{Assurance, Decision, Estimate, Finding, Ground, Objection};
use crate::rules::moments::Moments;
use crate::rules::scores::Scores;
use crate::rules::stats;
use crate::rules::tally::Tally;
use crate::rules::terms::{Counted, Design, Terms};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FinalTestRule {
    /// One for each objective.
    tests: Vec<GainTest>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct GainTest {
    scores: Scores,
    /// The gains in each case, where there are several.
    by_case: Vec<Moments>,
    /// The gains in their order, where there is one case.
    series: Series,
}

impl GainTest {
    fn is_exact(&self, race: &Race) -> bool {
        if !self.by_case.is_empty() {
            let agree = |gains: &Moments| gains.count >= AGREEING_REPEATS && gains.squares == 0.0;
            return race.may_be_exact && self.by_case.iter().all(agree);
        }
        let has_repeats = self.scores.gains.count >= AGREEING_REPEATS.min(race.max_trials);
        race.may_be_exact && self.scores.are_constant() && has_repeats
    }

    /// The gains of the units. Seeds of one case share what is peculiar to it, so they count as one.
    fn units(&self) -> Moments {
        let mut cases = Moments::default();
        self.by_case.iter().filter(|gains| gains.count > 0).for_each(|gains| cases.add(gains.mean));
        if self.by_case.is_empty() { self.scores.gains } else { cases }
    }

    /// A rare loss shows as skew among the single trials, before it does among the means of the cases.
    fn interval(&self, tail: f64) -> [f64; 2] {
        if self.by_case.is_empty() {
            return self.scores.gains.interval_in_order(tail);
        }
        let [low, high] = self.units().interval(tail);
        let [from, to] = self.scores.gains.interval(tail);
        [low.min(from), high.max(to)]
    }

    fn take(&mut self, terms: Terms, race: &Race, counted: &Counted) -> Option<()> {
        let cases = terms.evidence.cases.count();
        let case = counted.trial.spec.index.checked_rem(cases)?;
        let [own, rivals] = self.scores.take(terms.evidence, race, counted.trial.clone(), counted.outcome)?;
        if cases > 1 {
            self.by_case.resize(cases as usize, Moments::default());
            self.by_case.get_mut(case as usize)?.add(race.gain(own, rivals));
        } else if !terms.is_earlier {
            self.series.add(race.gain(own, rivals));
        }
        Some(())
    }

    fn finding(&self, terms: Terms, race: &Race, tally: &Tally) -> Finding {
        let units = self.units();
        if let Some((_, outcome)) = &self.scores.fault {
            return Finding::inconclusive(Ground::Faulted(*outcome), tally.cases);
        }
        if units.count < 2 {
            return Finding::inconclusive(Ground::TooFewValues, tally.cases);
        }
        if self.series.drifts_near(&[race.margin]) {
            return Finding::inconclusive(Ground::Drift, tally.cases)
                .with(Estimate::bare("gain", units.mean));
        }
        let is_exact = self.is_exact(race);
        let tail = terms.level / 2.0;
        let ends = match is_exact {
            true => [units.mean; 2],
            false if terms.is_earlier => units.student(tail),
            false => self.interval(tail),
        };
        // A gain that is the margin but for rounding is not above it.
        let rounding = 4.0 * f64::EPSILON * self.scores.own.mean.abs().max(self.scores.rivals.mean.abs());
        let is_shown = ends[0] > race.margin + rounding;
        let shown = if is_shown { Decision::Supported } else { Decision::Inconclusive };
        let may_be_chance = is_shown && !is_exact && !self.scores.outweigh_chance(terms.level / 2.0);
        let objection = may_be_chance.then_some(Objection::ConstantValues);
        let gains = self.scores.gains.count;
        // An interval over cases speaks of other cases like them, which cases that chose the winner cannot do.
        let is_descriptive = is_exact
            || !terms.is_earlier
                && is_shown
                && !race.is_held_out
                && units.count == gains
                && !self.by_case.is_empty();
        let are_cases_drawn = race.is_held_out && !self.by_case.is_empty();
        let unseen = (!is_descriptive && !terms.is_earlier)
            .then(|| stats::unseen_share(if are_cases_drawn { units.count } else { gains }, tail));
        Finding { objection, unseen, ..Finding::new(shown, Ground::Gain, tally.cases) }.with(
            match is_descriptive {
                true => Estimate::bare("gain", units.mean),
                false => Estimate::new("gain", units.mean, ends, terms.level, Assurance::Approximate),
            },
        )
    }
}

fn races(evidence: &Evidence) -> Vec<Race> {
    evidence.rule.race().map(Race::for_each_objective).unwrap_or_default()
}

impl FinalTestRule {
    pub fn scores_of(&self, objective: usize) -> Option<&Scores> {
        self.tests.get(objective).map(|test| &test.scores)
    }
}

impl Decider for FinalTestRule {
    fn accepts(&self, design: Design) -> bool {
        design != Design::Adaptive
    }

    fn take(&mut self, terms: Terms, _: &Tally, counted: Counted) -> Option<Remark> {
        let races = races(terms.evidence);
        self.tests.resize(races.len(), GainTest::default());
        for (test, race) in self.tests.iter_mut().zip(&races) {
            test.take(terms, race, &counted);
        }
        None
    }

    fn prospect(&self, terms: Terms, tally: &Tally, _: u64) -> Prospect {
        let are_exact =
            terms.evidence.rule.race().is_some_and(|race| self.tests.iter().all(|test| test.is_exact(race)));
        match are_exact || self.tests.iter().any(|test| test.scores.fault.is_some()) {
            true => Prospect::Decided(self.finding(terms, tally).shown),
            false => Prospect::Open,
        }
    }

    /// A gain on every objective needs no correction for their number, since one test that errs is not enough.
    fn finding(&self, terms: Terms, tally: &Tally) -> Finding {
        let races = races(terms.evidence);
        let findings: Vec<Finding> =
            self.tests.iter().zip(&races).map(|(test, race)| test.finding(terms, race, tally)).collect();
        let telling = findings.iter().find(|finding| finding.estimate.is_none()).or(findings.first());
        let telling = telling.cloned().unwrap_or(Finding::inconclusive(Ground::TooFewValues, tally.cases));
        if races.len() == 1 {
            return telling;
        }
        let named = |(finding, race): (&Finding, &Race)| {
            Some(Estimate { quantity: format!("gain in {}", race.metric), ..finding.estimate.clone()? })
        };
        let estimates: Vec<Estimate> = findings.iter().zip(&races).filter_map(named).collect();
        let is_shown = estimates.len() == races.len()
            && findings.iter().all(|finding| finding.decision() == Decision::Supported);
        Finding {
            shown: if is_shown { Decision::Supported } else { Decision::Measured },
            ground: if telling.estimate.is_some() { Ground::Gain } else { telling.ground },
            objection: None,
            estimate: estimates.first().cloned(),
            estimates,
            ..telling
        }
    }
}
