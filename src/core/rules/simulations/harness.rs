//! Runs the real rules on simulated programs, and sums up their campaigns.

use serde_json::{Value, json};

use crate::base::digest::Digest;
use crate::evidence::contract::Evidence;
use crate::evidence::metrics::Metrics;
use crate::evidence::outcome::outcome_of;
use crate::evidence::trial::{Exit, Spec};
use crate::rules::finding::{Decision, Finding};
use crate::rules::registry::SamplingTerms;
use crate::rules::state::RuleState;
use crate::rules::steering::dice::RandomStream;
use crate::rules::terms::Terms;
use crate::rules::witness::Witness;
use crate::rules::{planning, stats};

const LEVEL: f64 = 0.025;
const SLOTS: u64 = 8;

pub type Program = fn(&mut Trial) -> f64;

pub struct Trial<'a> {
    spec: &'a Spec,
    stream: &'a mut RandomStream,
}

impl Trial<'_> {
    pub fn get(&self, name: &str) -> f64 {
        let value = &self.spec.case[name];
        value
            .number()
            .unwrap_or_else(|| f64::from(u32::from_str_radix(value.0.as_str().unwrap(), 16).unwrap()))
    }

    pub fn uniform(&mut self) -> f64 {
        self.stream.share().max(f64::MIN_POSITIVE)
    }

    pub fn normal(&mut self) -> f64 {
        (-2.0 * self.uniform().ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()
    }

    pub fn coin(&mut self, chance: f64) -> f64 {
        f64::from(self.stream.chance(chance))
    }
}

pub struct Campaign {
    pub finding: Finding,
    pub trials: u64,
    /// How many trials in turn it takes on eight slots.
    steps: u64,
}

pub fn evidence(mut keys: Value) -> Evidence {
    if keys["command"].is_null() {
        keys["command"] = json!(["program", "{seed}"]);
    }
    let evidence = serde_json::from_value(keys).unwrap();
    planning::validate(&evidence).unwrap();
    evidence
}

/// `program` gives the metric `y`, which is not a number where the trial fails.
pub fn campaign(evidence: &Evidence, seed: u64, program: impl Fn(&mut Trial) -> f64) -> Campaign {
    let entropy = Digest::of_json(&seed);
    let terms = Terms::pinned(evidence, LEVEL);
    let mut rule = RuleState::new(terms, SamplingTerms { order_key: entropy, ..SamplingTerms::default() });
    let mut stream = RandomStream::new(entropy);
    let mut steps = 0;
    while rule.is_open() {
        while let Some(index) = rule.open_probe() {
            rule.place_probe(index, rule.propose(evidence, entropy, |_| None).unwrap());
        }
        let first = rule.tally.trials;
        steps += 1;
        for spec in
            Vec::from_iter((first..first + SLOTS).map_while(|index| rule.spec(evidence, entropy, index)))
        {
            let y = program(&mut Trial { spec: &spec, stream: &mut stream });
            let checked = Metrics::from_iter(y.is_finite().then(|| ("y".to_owned(), json!(y))));
            let outcome = outcome_of(evidence, &spec, Exit::default(), Some(&checked));
            if !rule.has_stopped {
                rule.take(terms, Witness { spec, checked }, outcome, None);
            }
        }
    }
    Campaign { finding: rule.finding(terms), trials: rule.tally.trials, steps }
}

pub struct Summary {
    pub campaigns: u64,
    pub answered: u64,
    pub wrong: u64,
    pub median_trials: u64,
    pub speed_up: f64,
}

/// Runs `campaigns`, or as many as the environment asks for, and prints a row of a table.
pub fn study(name: &str, campaigns: u64, run: impl Fn(u64) -> (Campaign, bool)) -> Summary {
    let campaigns = std::env::var("INQUEST_CAMPAIGNS").map_or(campaigns, |count| count.parse().unwrap());
    let runs = Vec::from_iter((0..campaigns).map(run));
    let mut trials = Vec::from_iter(runs.iter().map(|(run, _)| run.trials));
    trials.sort_unstable();
    let summary = Summary {
        campaigns,
        answered: runs.iter().filter(|(run, _)| run.finding.decision() != Decision::Inconclusive).count()
            as u64,
        wrong: runs
            .iter()
            .filter(|(run, is_right)| !is_right && run.finding.decision() != Decision::Inconclusive)
            .count() as u64,
        median_trials: trials[trials.len() / 2],
        speed_up: trials.iter().sum::<u64>() as f64
            / runs.iter().map(|(run, _)| run.steps).sum::<u64>() as f64,
    };
    let Summary { answered, wrong, median_trials, speed_up, .. } = summary;
    println!(
        "| {name} | {campaigns} campaigns | {answered} answered | {wrong} wrong | {median_trials} trials | {speed_up:.1} times as fast on 8 slots |"
    );
    summary
}

impl Summary {
    /// A rule that errs at its level fails this once in a thousand seeds.
    pub fn holds_its_level(self) -> Self {
        assert!(
            stats::binomial_tail(self.wrong, self.campaigns, LEVEL) > 0.001,
            "{} of {} are wrong",
            self.wrong,
            self.campaigns
        );
        self
    }

    pub fn nearly_always_answers(self) -> Self {
        assert!(
            self.answered as f64 >= 0.9 * self.campaigns as f64,
            "{} of {} answered",
            self.answered,
            self.campaigns
        );
        self.holds_its_level()
    }
}

pub fn covers(finding: &Finding, quantity: &str, truth: f64) -> bool {
    finding
        .estimates
        .iter()
        .any(|found| found.quantity == quantity && (found.low..=found.high).contains(&truth))
}
