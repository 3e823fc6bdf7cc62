//! The rule `best`: the value of a parameter with the best mean of a metric.
//!
//! A round runs each value on every case, with shared seeds. A value is held against another by the mean of their
//! paired differences, and never by how often it wins, with a sequential t test that allows for skew.

use serde::{Deserialize, Serialize};

use crate::base::document::{Flaw, flaw};
use crate::base::limits::{CHOICES, MEAN_VALUE};
use crate::base::memo::Memo;
use crate::evidence::check::{Check, Op};
use crate::evidence::contract::Evidence;
use crate::evidence::metrics::Metrics;
use crate::evidence::ordered::OrderedValues;
use crate::evidence::rule::RuleSpec;
use crate::evidence::trial::{Outcome, Role};
use crate::rules::contest::{Contest, Contestant};
use crate::rules::decider::{Decider, Prospect, Remark, StatisticalTest};
use crate::rules::detail::{Contender, Detail, RankingDetail};
use crate::rules::finding::{Assurance, Decision, Estimate, Finding, Ground};
use crate::rules::moments::{FEWEST_FOR_SEQUENTIAL_T, Moments};
use crate::rules::tally::Tally;
use crate::rules::terms::{Counted, Design, Terms, TrialAim};
use crate::rules::{questions, stats};

/// The winner and its closest rival run so many rounds, in which a loss that comes in 5% of them shows with 95% confidence.
pub const FINAL_ROUNDS: u64 = 59;
/// The closest rival keeps that part against a value that is fewer rounds behind it.
const RIVALS_LEAD: u64 = 16;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Best {
    contest: Contest,
    pub is_noisy: bool,
    /// Each value's loss in its first trial, and how many repeats have given the same.
    first_losses: Vec<f64>,
    repeats: usize,
    /// The value that leads, and the one that leads among those that meet `expect`.
    leader: usize,
    favourite: usize,
    /// The values that need further rounds.
    pub wanted: Vec<usize>,
    decision: Option<Decision>,
    /// The losses that are too large to add up.
    strays: u64,
    #[serde(skip)]
    values: Memo<OrderedValues>,
}

/// Whether the contract alone shows that two rounds may differ.
pub fn is_known_to_be_noisy(terms: Terms) -> bool {
    let evidence = terms.evidence;
    let draws_others = evidence.ranges.keys().any(|name| Some(name) != evidence.rule.sought());
    let is_a_cost = evidence.rule.metric().is_some_and(|name| evidence.criteria().is_cost(name));
    terms.takes_seed || draws_others || is_a_cost
}

/// What turns the metric into a loss, and the margin.
fn sign_and_margin(evidence: &Evidence) -> (f64, f64) {
    let RuleSpec::Best { maximize, margin, .. } = &evidence.rule else { return (1.0, 0.0) };
    (if maximize.is_some() { -1.0 } else { 1.0 }, margin.unwrap_or(0.0))
}

fn validate(evidence: &Evidence) -> Result<(), Flaw> {
    let RuleSpec::Best { among, minimize, maximize, margin, .. } = &evidence.rule else { return Ok(()) };
    if minimize.is_some() == maximize.is_some() {
        flaw!(
            "rule",
            "`best` needs exactly one of `minimize` and `maximize`",
            "name the metric, as in minimize = \"@seconds\""
        );
    }
    if margin.is_some_and(|margin| !(margin >= 0.0 && margin.is_finite())) {
        flaw!(
            "rule.margin",
            "`margin` must be 0 or more",
            "give the difference of means that is still a tie"
        );
    }
    questions::validate_chooser(evidence, &[questions::BEST.to_owned()])?;
    let values = questions::sought_values(evidence, "among")?;
    if !(2..=CHOICES).contains(&values.values.len()) {
        flaw!(
            "rule.among",
            "`best` compares from 2 to {CHOICES} listed values of `{among}`",
            "list them in `cases`; [improve] searches a range"
        );
    }
    if values.groups().iter().any(|lists| lists.iter().any(|members| members.len() != lists[0].len())) {
        flaw!(
            "cases",
            "the values of `{among}` have unlike numbers of cases, so their means cannot be compared",
            "give each the same cases"
        );
    }
    Ok(())
}

impl Best {
    pub fn values(&self, evidence: &Evidence) -> &OrderedValues {
        self.values.get(|| OrderedValues::of(evidence))
    }

    /// The values that are not ruled out, once each has had a round.
    pub fn running_after_a_round(&self) -> Option<Vec<usize>> {
        let running = Vec::from_iter(self.contest.running());
        let has_begun = !self.contest.entries.is_empty();
        (has_begun && running.iter().all(|at| self.contest.rounds(*at) > 0)).then_some(running)
    }

    fn meets_the_checks(&self, evidence: &Evidence, at: usize) -> bool {
        let value = self.values(evidence).value_at(at as f64);
        let holds =
            |check: &Check, value| check.holds(&Metrics::from_iter([(questions::BEST.to_owned(), value)]));
        evidence.expect.iter().all(|check| {
            let found = holds(check, value.0.clone()).or_else(|_| holds(check, value.meaning()));
            found.unwrap_or(check.op == Op::Unequal)
        })
    }

    /// The true best can lose to any of the others, so they share the level.
    fn interval(&self, terms: Terms, moments: Moments) -> Option<[f64; 2]> {
        if !self.is_noisy {
            return Some([moments.mean; 2]);
        }
        let tail = terms.level / (self.contest.entries.len().max(3) - 1) as f64;
        Some(moments.allowing_for_skew(moments.sequential_reach(tail)? * moments.neighbour_factor()))
    }

    /// Whether `other` is shown to be worse than `reference` by more than `by`, or with `or_as_much` by no less.
    fn lags(&self, terms: Terms, [other, reference]: [usize; 2], by: f64, or_as_much: bool) -> bool {
        let interval = self.interval(terms, self.contest.lag(other, reference));
        interval.is_some_and(|[low, _]| low > by || or_as_much && low == by)
    }

    /// The values that may yet be better than `reference`, by more than the margin.
    fn threats(&self, terms: Terms, reference: usize) -> Vec<usize> {
        let (_, margin) = sign_and_margin(terms.evidence);
        let is_a_threat =
            |other: &usize| *other != reference && !self.lags(terms, [*other, reference], -margin, true);
        self.contest.running().filter(is_a_threat).collect()
    }

    /// `reference` and the closest of `rivals`, while they lack rounds.
    fn finalists(&self, reference: usize, rivals: impl Iterator<Item = usize>) -> Vec<usize> {
        let rank = |at: &usize| {
            (self.contest.rounds(*at).min(FINAL_ROUNDS) / RIVALS_LEAD, -self.contest.lag(*at, reference).mean)
        };
        let closest = rivals.filter(|at| *at != reference).max_by(|a, b| {
            let [a, b] = [a, b].map(rank);
            a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))
        });
        let lacks_rounds = |at: &usize| self.is_noisy && self.contest.rounds(*at) < FINAL_ROUNDS;
        closest.into_iter().chain([reference]).filter(lacks_rounds).collect()
    }

    /// Works out who leads, whether that decides, and who must run on.
    fn review(&mut self, terms: Terms, running: &[usize]) {
        let evidence = terms.evidence;
        let named = Vec::from_iter(running.iter().copied().filter(|at| self.meets_the_checks(evidence, *at)));
        let Some(leader) = self.contest.leader(self.leader, running.iter().copied()) else { return };
        self.leader = leader;
        self.contest.remember(leader);
        let Some(favourite) = self.contest.leader(self.favourite, named.iter().copied()) else {
            self.decision = Some(Decision::Falsified);
            return;
        };
        self.favourite = if named.contains(&leader) { leader } else { favourite };
        let favourite = self.favourite;
        self.contest.remember(favourite);
        let (_, margin) = sign_and_margin(evidence);
        let threats = self.threats(terms, favourite);
        let unbeaten = Vec::from_iter(
            named
                .iter()
                .copied()
                .filter(|at| *at == leader || !self.lags(terms, [*at, leader], margin, false)),
        );
        let (decision, mut wanted) = match evidence.expect.is_empty() {
            false if unbeaten.is_empty() => (Decision::Falsified, self.finalists(leader, named.into_iter())),
            is_measured if threats.is_empty() => {
                let decision = if is_measured { Decision::Measured } else { Decision::Supported };
                (decision, self.finalists(favourite, running.iter().copied()))
            }
            _ if favourite == leader => (Decision::Inconclusive, [threats, vec![leader]].concat()),
            _ => (Decision::Inconclusive, [threats, unbeaten, vec![favourite, leader]].concat()),
        };
        wanted.sort_unstable();
        wanted.dedup();
        self.decision = wanted.is_empty().then_some(decision);
        self.wanted = wanted;
    }

    fn contender(&self, terms: Terms, at: usize) -> Contender {
        let (_, margin) = sign_and_margin(terms.evidence);
        let lag = self.contest.lag(at, self.leader);
        Contender {
            value: self.values(terms.evidence).value_at(at as f64),
            rounds: self.contest.rounds(at),
            lag: lag.mean,
            lag_interval: self.interval(terms, lag).filter(|_| at != self.leader),
            is_beaten: at != self.leader && self.lags(terms, [at, self.leader], margin, false),
        }
    }

    fn estimate(&self, terms: Terms, at: usize) -> Estimate {
        let (sign, _) = sign_and_margin(terms.evidence);
        let own = Moments::of(self.contest.entries[at].losses.iter().map(|loss| sign * loss));
        let name = format!("mean {}", terms.evidence.rule.metric().map_or("", String::as_str));
        let reach = own.sequential_reach(terms.level / 2.0).filter(|_| self.is_noisy);
        let found = match reach.map(|reach| own.allowing_for_skew(reach * own.neighbour_factor())) {
            Some(ends) => Estimate::new(name, own.mean, ends, terms.level, Assurance::Approximate),
            None => Estimate::bare(name, own.mean),
        };
        Estimate { group: self.values(terms.evidence).case_at(at as f64), ..found }
    }
}

impl Decider for Best {
    /// Which values run may turn on outcomes, since a round's seed and cases do not.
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
        let choice = counted.choice?;
        let TrialAim::Value(at) = choice.aim else { return None };
        let count = self.values(evidence).values.len();
        let cases = self.values(evidence).members(choice.group, 0.0).len() as u64;
        if self.contest.entries.is_empty() {
            self.contest.entries = vec![Contestant::default(); count];
            self.first_losses = vec![0.0; count];
            self.is_noisy = is_known_to_be_noisy(terms);
        }
        let (sign, _) = sign_and_margin(evidence);
        let loss =
            evidence.rule.metric().and_then(|name| Some(sign * counted.trial.checked.get(name)?.as_f64()?));
        match (counted.outcome, loss) {
            (Outcome::Pass, Some(loss)) if loss.abs() > MEAN_VALUE => self.strays += 1,
            (_, loss) if counted.trial.spec.role == Role::Repeat => {
                self.is_noisy |=
                    loss.filter(|_| counted.outcome == Outcome::Pass) != Some(self.first_losses[at]);
                self.repeats += 1;
            }
            (Outcome::Pass, Some(loss)) => {
                if choice.draw == 0 {
                    self.first_losses[at] = loss;
                }
                self.contest.entries[at].add(loss, cases);
            }
            (Outcome::Invalid, _) => return None,
            _ => self.contest.entries[at].is_ruled_out = true,
        }
        let running = self.running_after_a_round()?;
        // One repeat cannot show that a win or a loss is steady.
        self.is_noisy |= running.iter().all(|at| [0.0, 1.0].contains(&self.first_losses[*at].abs()));
        if self.is_noisy || self.repeats >= running.len() {
            self.review(terms, &running);
        }
        None
    }

    fn prospect(&self, _: Terms, tally: &Tally, _: u64) -> Prospect {
        match self.decision {
            _ if tally.cases.invalid > 0 || self.strays > 0 || self.contest.running().next().is_none() => {
                Prospect::Hopeless
            }
            Some(decision) => Prospect::Decided(decision),
            None => Prospect::Open,
        }
    }

    fn finding(&self, terms: Terms, tally: &Tally) -> Finding {
        let counts = tally.cases;
        let mut order = match self.running_after_a_round() {
            _ if counts.invalid > 0 => return Finding::inconclusive(Ground::InvalidTrials, counts),
            _ if self.strays > 0 => return Finding::inconclusive(Ground::OutOfBounds(self.strays), counts),
            None => return Finding::inconclusive(Ground::Best, counts),
            Some(running) if running.is_empty() => {
                return Finding::inconclusive(Ground::NoneEligible, counts);
            }
            Some(running) => running,
        };
        let rank =
            |at: &usize| if *at == self.leader { f64::MIN } else { self.contest.lag(*at, self.leader).mean };
        order.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
        let values = self.values(terms.evidence);
        let decision = self.decision.unwrap_or(Decision::Inconclusive);
        let is_settled = self.decision.is_some() && self.threats(terms, self.leader).is_empty();
        let winner = if decision == Decision::Supported {
            Some(self.favourite)
        } else {
            is_settled.then_some(self.leader)
        };
        let fewest = order.iter().map(|at| self.contest.rounds(*at)).min().filter(|_| self.is_noisy);
        let ruled_out = (0..self.contest.entries.len()).filter(|at| self.contest.entries[*at].is_ruled_out);
        let detail = RankingDetail {
            ranking: order.iter().map(|at| self.contender(terms, *at)).collect(),
            ruled_out: ruled_out.map(|at| values.value_at(at as f64)).collect(),
            is_noisy: self.is_noisy,
        };
        let estimates: Vec<Estimate> = order.iter().map(|at| self.estimate(terms, *at)).collect();
        let finding = Finding {
            answers: Vec::from_iter(winner.map(|at| values.case_at(at as f64))),
            estimate: estimates.first().cloned(),
            estimates,
            unseen: fewest.map(|_| {
                stats::unseen_share(self.contest.rounds(winner.unwrap_or(self.leader)), terms.level)
            }),
            ..Finding::new(decision, Ground::Best, counts)
        };
        finding.with_detail(Detail::Ranking(detail))
    }
}

/// The trials of a group in which every other value loses clearly, if each runs on so many `cases`.
pub fn fewest_trials(values: u64, cases: u64, is_noisy: bool) -> u64 {
    match is_noisy {
        true => cases * (2 * FINAL_ROUNDS + values.saturating_sub(2) * FEWEST_FOR_SEQUENTIAL_T),
        false => (cases + 1) * values,
    }
}

impl StatisticalTest for Best {
    fn can_decide(&self, evidence: &Evidence, trials: u64, _: f64) -> bool {
        let values = self.values(evidence);
        let is_noisy = is_known_to_be_noisy(Terms::pinned(evidence, 0.0));
        trials >= fewest_trials(values.values.len() as u64, values.members(0, 0.0).len() as u64, is_noisy)
    }
}
