//! The rule `threshold`: where a condition begins or ceases to hold or, if the program is noisy, where its chance
//! crosses a level.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::digest::Digest;
use crate::base::document::{Flaw, flaw};
use crate::base::memo::Memo;
use crate::base::text::round;
use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::evidence::interval::Range;
use crate::evidence::measured::EXIT_CODE;
use crate::evidence::ordered::OrderedValues;
use crate::evidence::rule::RuleSpec;
use crate::evidence::trial::Outcome;
use crate::rules::crossing::bets::Bets;
use crate::rules::crossing::exact::{self, Grain};
use crate::rules::crossing::goal::CrossingGoal;
use crate::rules::crossing::responses::Responses;
use crate::rules::decider::{Decider, Prospect, Remark, StatisticalTest};
use crate::rules::detail::{CrossingDetail, Detail, Shape};
use crate::rules::finding::{Assurance, Decision, Estimate, Finding, Ground};
use crate::rules::noise::{has_many_digits, is_binary};
use crate::rules::tally::Tally;
use crate::rules::terms::{Counted, Design, Terms};
use crate::rules::{judging, questions};

const DEFAULT_LEVEL: f64 = 0.5;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Threshold {
    pub responses: Responses,
    /// From the moment that the program is known to be noisy.
    pub bets: Option<Bets>,
    /// Until then, what stands for the first result at each place, by the bits of that place.
    results: BTreeMap<u64, u64>,
    pub grain: Grain,
    #[serde(skip)]
    values: Memo<OrderedValues>,
}

fn written_level(evidence: &Evidence) -> Option<f64> {
    if let RuleSpec::Threshold { level, .. } = evidence.rule { level } else { None }
}

/// Whether the contract alone shows that two trials at one place may differ.
pub fn is_known_to_be_noisy(evidence: &Evidence, values: &OrderedValues) -> bool {
    let criteria = evidence.criteria();
    let draws_others = evidence.ranges.keys().any(|name| *name != values.name)
        || values.groups().iter().flatten().any(|members| members.len() > 1);
    let checks_a_cost = criteria.checks().flat_map(Check::names).any(|name| criteria.is_cost(name));
    written_level(evidence).is_some() || draws_others || checks_a_cost
}

/// Whether a crossing anywhere among the values that it searches would give one and the same verdict.
pub fn is_decided_by_its_range(evidence: &Evidence) -> bool {
    if !matches!(evidence.rule, RuleSpec::Threshold { .. }) || evidence.expect.is_empty() {
        return false;
    }
    let values = &OrderedValues::of(evidence);
    let Range { min, max, integer, .. } = values.places;
    let whole = if integer { [min, max] } else { [min.next_up(), max.next_down()] };
    CrossingGoal { evidence, values }.decision(whole) != Decision::Inconclusive
}

fn validate(evidence: &Evidence) -> Result<(), Flaw> {
    let RuleSpec::Threshold { conditions, level, .. } = &evidence.rule else { return Ok(()) };
    questions::validate_chooser(evidence, &[questions::THRESHOLD.to_owned()])?;
    let values = questions::sought_values(evidence, "x")?;
    if conditions.is_empty() {
        flaw!(
            "rule.where",
            "`where` has no check",
            "say what holds on one side of the threshold, with `metric`, `op` and `value`"
        );
    }
    if level.is_some_and(|level| !(1e-4..=1.0 - 1e-4).contains(&level)) {
        flaw!(
            "rule.level",
            "`level` is a chance, from 0.0001 to 0.9999",
            "write 0.5 for half of the trials; a bound on a metric goes in `where`"
        );
    }
    if values.places.integer {
        return Ok(());
    }
    if !(values.places.max - values.places.min).is_finite() {
        flaw!("ranges", "the range of `x` is too wide for a float", "narrow it");
    }
    if let Some(check) = evidence.expect.iter().find(|check| !check.op.orders()) {
        flaw!(
            "expect",
            "the threshold has an interval, so `{check}` cannot be checked",
            "give it a band, with one check for each end: `>=` and `<=`"
        );
    }
    questions::require_a_precision(evidence, questions::GIVE_A_PRECISION)
}

impl Threshold {
    pub fn goal<'a>(&'a self, evidence: &'a Evidence) -> CrossingGoal<'a> {
        CrossingGoal { evidence, values: self.values.get(|| OrderedValues::of(evidence)) }
    }

    /// Whether a result shows noise. A yes or a no from a seed does, since one repeat cannot show that it is steady.
    fn shows_noise(&mut self, terms: Terms, place: f64, counted: &Counted) -> bool {
        let evidence = terms.evidence;
        let is_judged = counted.outcome.is_judged();
        let names = evidence.criteria().expect.iter().flat_map(Check::names);
        let names = names.filter(|name| is_judged && !evidence.has_parameter(name));
        let results = Vec::from_iter(names.filter_map(|name| Some((name, counted.trial.checked.get(name)?))));
        let grain_of = |(name, value): &(&String, &Value)| match value {
            _ if is_binary(value) || name.ends_with(EXIT_CODE) => Grain::YesOrNo,
            _ if has_many_digits(value) => Grain::ManyDigits,
            _ => Grain::FewDigits,
        };
        // A yes or a no can hide noise, whatever the metrics beside it show.
        self.grain = self.grain.max(results.iter().map(grain_of).min().unwrap_or_default());
        let result = Digest::of_json(&(counted.outcome, results)).draw("result", 0);
        let has_moved = *self.results.entry(place.to_bits()).or_insert(result) != result;
        let has_opened = self.responses.all.len() + 1 >= exact::opening(self.goal(evidence), false).len();
        has_moved
            || terms.takes_seed
                && has_opened
                && self.grain == Grain::YesOrNo
                && self.responses.ends().is_some()
    }

    fn shape(&self) -> Shape {
        self.bets.as_ref().map_or_else(|| exact::shape(&self.responses), |bets| bets.shape(&self.responses))
    }

    fn is_over(&self, goal: CrossingGoal, shape: Shape) -> bool {
        match &self.bets {
            Some(bets) => bets.is_over(goal, &self.responses, shape),
            None => exact::lacking(&self.responses, goal, self.grain).is_empty(),
        }
    }

    /// The place that stands for the crossing in `bracket`.
    fn likeliest(&self, goal: CrossingGoal, [before, after]: [f64; 2]) -> f64 {
        let middle = self.bets.as_ref().map_or(before.midpoint(after), |bets| bets.estimate(goal));
        match goal.values.places.integer {
            true => middle.ceil().max(before + 1.0).min(after),
            false => round(middle, 15).max(before).min(after),
        }
    }

    fn estimate(&self, terms: Terms, bracket: [f64; 2]) -> Option<Estimate> {
        let goal = self.goal(terms.evidence);
        let [low, high] = goal.interval(bracket)?;
        let value = goal.values.number_at(self.likeliest(goal, bracket))?;
        let found =
            Estimate::new(questions::THRESHOLD, value, [low, high], terms.level, Assurance::Guaranteed);
        // The ends are values that were tried, so they keep all their digits.
        Some(match self.bets {
            Some(_) if !goal.values.places.integer => {
                Estimate { value: found.value.clamp(low, high), low, high, ..found }
            }
            Some(_) => Estimate { value, low, high, ..found },
            None => Estimate { value, low, high, confidence: None, label: Assurance::Approximate, ..found },
        })
    }

    fn of_bracket(&self, terms: Terms, tally: &Tally, bracket: [f64; 2], is_over: bool) -> Finding {
        let goal = self.goal(terms.evidence);
        let decision = if is_over { goal.decision(bracket) } else { Decision::Inconclusive };
        let is_open = decision == Decision::Inconclusive;
        if is_over && is_open && self.responses.within(bracket).any(|tried| tried.valid == 0) {
            return Finding::inconclusive(Ground::UnusableBorder, tally.cases);
        }
        let mut finding = Finding::new(decision, Ground::Threshold, tally.cases);
        let found = self.estimate(terms, bracket);
        if goal.is_closed(bracket) && is_over || !is_open && !goal.is_listed() && goal.is_narrow(bracket) {
            let place = self.likeliest(goal, bracket);
            let value = found.as_ref().filter(|_| !goal.values.places.integer).map(|found| found.value);
            finding.answers.push(goal.values.case_at(value.unwrap_or(place)));
        }
        let Some(found) = found else { return finding };
        let Evidence { expect, .. } = terms.evidence;
        let outlook = || judging::outlook(&found, tally.cases.total(), terms.evidence.precision(), expect);
        finding.outlook = (!is_over && self.bets.is_some() && !goal.values.places.integer).then(outlook);
        finding.with(found)
    }
}

impl Decider for Threshold {
    /// Its guarantee holds wherever the trials were put.
    fn accepts(&self, _: Design) -> bool {
        true
    }

    fn validate(&self, evidence: &Evidence) -> Result<(), Flaw> {
        validate(evidence)
    }

    fn test(&self) -> Option<&dyn StatisticalTest> {
        Some(self)
    }

    fn take(&mut self, terms: Terms, _: &Tally, counted: Counted) -> Option<Remark> {
        let evidence = terms.evidence;
        let values = self.values.clone();
        let goal = CrossingGoal { evidence, values: values.get(|| OrderedValues::of(evidence)) };
        let place = goal.values.place_of(counted.trial.spec.case.get(&goal.values.name)?)?;
        let holds = counted.outcome.is_judged().then_some(counted.outcome == Outcome::Pass);
        let is_first = self.responses.all.is_empty();
        if self.bets.is_none()
            && (is_first && is_known_to_be_noisy(evidence, goal.values)
                || self.shows_noise(terms, place, &counted))
        {
            let written = written_level(evidence);
            // A test that has become flaky seldom fails half the time.
            let sets_its_level = written.is_none() && goal.seeks_a_commit() && !evidence.reads_a_cost();
            self.bets =
                Some(Bets::new(goal, &self.responses, written.unwrap_or(DEFAULT_LEVEL), sets_its_level));
            self.results.clear();
        }
        match &mut self.bets {
            Some(bets) => bets.take(goal, &mut self.responses, place, holds, terms.level),
            None => self.responses.add(place, holds),
        }
        None
    }

    fn prospect(&self, terms: Terms, _: &Tally, _: u64) -> Prospect {
        let goal = self.goal(terms.evidence);
        match self.shape() {
            shape if !self.is_over(goal, shape) => Prospect::Open,
            Shape::Bracket { ends, .. } => Prospect::Decided(goal.decision(ends)),
            _ => Prospect::Hopeless,
        }
    }

    fn finding(&self, terms: Terms, tally: &Tally) -> Finding {
        let goal = self.goal(terms.evidence);
        let shape = self.shape();
        let is_over = self.is_over(goal, shape);
        let open = |ground| Finding::inconclusive(ground, tally.cases);
        let finding = match shape {
            Shape::Bracket { ends, .. } => self.of_bracket(terms, tally, ends, is_over),
            Shape::Alike { .. } if is_over => open(Ground::NoCrossing),
            Shape::Several if is_over => open(Ground::SeveralCrossings),
            _ if is_over && tally.cases.invalid > 0 => open(Ground::InvalidTrials),
            _ if is_over => open(Ground::NoneEligible),
            _ => open(Ground::Threshold),
        };
        finding.with_detail(Detail::Crossing(CrossingDetail {
            shape,
            level: self.bets.as_ref().map(|bets| bets.level),
            tried: self.responses.all.clone(),
            curve: self
                .bets
                .iter()
                .filter(|_| matches!(shape, Shape::Bracket { .. }))
                .flat_map(|bets| bets.curve(goal))
                .collect(),
        }))
    }
}

impl StatisticalTest for Threshold {
    fn can_decide(&self, _: &Evidence, trials: u64, _: f64) -> bool {
        trials >= 4
    }
}
