//! The error rates and the costs that `docs/statistics.md` gives for noisy programs, measured on the real rules.

use serde_json::{Value, json};

use super::dice::Dice;
use crate::base::digest::Digest;
use crate::base::json::lay_over;
use crate::evidence::contract::Evidence;
use crate::evidence::metrics::Metrics;
use crate::evidence::outcome::outcome_of;
use crate::evidence::trial::{Exit, Outcome, Spec};
use crate::rules::finding::{Decision, Finding};
use crate::rules::registry::SamplingTerms;
use crate::rules::state::RuleState;
use crate::rules::stats;
use crate::rules::terms::Terms;
use crate::rules::witness::Witness;

const LEVEL: f64 = 0.025;

/// What a law of noise may depend on, beside chance.
struct Source {
    dice: Dice,
    /// How far the attempt has got, from 0 to 1.
    progress: f64,
    /// The case's `n`, from 1 to 5.
    n: f64,
    last: f64,
}

/// Its mean is 1.
type Law = fn(&mut Source) -> f64;

fn follows(source: &mut Source, correlation: f64) -> f64 {
    let fresh = if source.progress == 0.0 { 1.0 } else { (1.0 - correlation * correlation).sqrt() };
    source.last = correlation * source.last + fresh * source.dice.normal();
    1.0 + 0.1 * source.last
}

fn exponential(source: &mut Source) -> f64 {
    -source.dice.uniform().ln()
}

fn spike(source: &mut Source) -> f64 {
    (1.0 + 0.1 * source.dice.normal() + 25.0 * f64::from(source.dice.uniform() < 0.02)) / 1.5
}

fn students_t(source: &mut Source) -> f64 {
    let squares: f64 = (0..3).map(|_| source.dice.normal().powi(2)).sum();
    1.0 + 0.03 * source.dice.normal() / (squares / 3.0).sqrt()
}

/// Each law with the share of its rare event, if it has one. The last three had no part in the choice of any constant.
const LAWS: [(&str, Law, Option<f64>); 14] = [
    ("Normal", |source| 1.0 + 0.1 * source.dice.normal(), None),
    ("Exponential", exponential, None),
    ("Log-normal, σ = 1", |source| (source.dice.normal() - 0.5).exp(), None),
    ("Log-normal, σ = 2", |source| (2.0 * source.dice.normal() - 2.0).exp(), None),
    ("Pareto, 2.5", |source| 0.6 * source.dice.uniform().powf(-0.4), None),
    ("Weibull, 0.5", |source| exponential(source).powi(2) / 2.0, None),
    ("A spike in 2%", spike, Some(0.02)),
    (
        "A dip in 15%",
        |source| 1.075 + 0.02 * source.dice.normal() - 0.5 * f64::from(source.dice.uniform() < 0.15),
        Some(0.15),
    ),
    ("A steady drift", |source| 1.0 + 0.3 * (source.progress - 0.5) + 0.05 * source.dice.normal(), None),
    ("A wandering drift", |source| follows(source, 0.9), None),
    ("Unequal variance", |source| 1.0 + 0.001 * 3f64.powf(source.n) * source.dice.normal(), None),
    ("Student's t, 3", students_t, None),
    ("Log-logistic, 3", |source| (1.0 / source.dice.uniform() - 1.0).cbrt() / 1.209_199_576, None),
    ("Chi-squared, mirrored", |source| 1.05 - 0.05 * source.dice.normal().powi(2), None),
];

struct Study {
    name: &'static str,
    evidence: Evidence,
    /// The trials that it is expected to take.
    trials: u64,
    /// The metric `y`, from the case's `n` and a value of the law.
    response: fn(f64, f64) -> f64,
}

fn study(name: &'static str, trials: u64, more: Value, response: fn(f64, f64) -> f64) -> Study {
    let mut evidence = json!({"command": ["program", "{seed}", "{n}"], "cases": {"n": [1, 2, 3, 4, 5]}});
    lay_over(&mut evidence, &more);
    Study { name, evidence: serde_json::from_value(evidence).unwrap(), trials, response }
}

fn under(metric: &str, bound: f64) -> Value {
    json!([{"metric": metric, "op": "<", "value": bound}])
}

fn mean(name: &'static str, key: &str, trials: u64, bound: f64) -> Study {
    study(
        name,
        trials,
        json!({"expect": under("y", bound), "rule": {"kind": "mean", key: trials}}),
        |_, value| value,
    )
}

fn across(name: &'static str, quantity: Value, bound: f64, response: fn(f64, f64) -> f64) -> Study {
    let more =
        json!({"expect": under("q", bound), "rule": {"kind": "across"}, "quantities": {"q": quantity}});
    study(name, 51, more, response)
}

/// The start scores 1, the best scores `y`, and lower is better.
fn final_test(name: &'static str, trials: u64, response: fn(f64, f64) -> f64) -> Study {
    let race = json!({
        "stage": "final", "metric": "y", "maximizes": false, "margin": 0, "alpha": 0.05, "max_trials": trials,
        "known_score": null, "noise": null, "may_be_exact": false, "is_held_out": false,
    });
    let one: Evidence = serde_json::from_value(json!({"command": ["program", "{seed}"]})).unwrap();
    let none = Default::default();
    Study {
        name,
        evidence: one.raced(serde_json::from_value(race).unwrap(), &one.cases, [&none, &none]),
        trials,
        response,
    }
}

impl Study {
    fn metrics(&self, spec: &Spec, law: Law, source: &mut Source) -> Metrics {
        source.n = spec.case.get("n").and_then(|n| n.0.as_f64()).unwrap_or((spec.seed % 5 + 1).into());
        source.progress = spec.index as f64 / (self.trials - 1) as f64;
        let y = (self.response)(source.n, law(source));
        let all = json!({"y": y, "best.y": y, "start.y": 1, "best.@exit_code": 0, "start.@exit_code": 0});
        self.evidence.checked(all.as_object().unwrap())
    }

    fn run(&self, law: Law, label: &str, seed: u64) -> (Finding, u64) {
        let entropy = Digest::of_json(&(self.name, label, seed));
        let terms = Terms::pinned(&self.evidence, LEVEL);
        let mut rule =
            RuleState::new(terms, SamplingTerms { order_key: entropy, ..SamplingTerms::default() });
        let mut source = Source { dice: Dice::new(entropy), progress: 0.0, n: 0.0, last: 0.0 };
        let mut violation: Option<(u32, Metrics)> = None;
        while rule.is_open() {
            let spec = rule.spec(&self.evidence, entropy, rule.tally.trials).unwrap();
            let again = violation.clone().filter(|(seed, _)| *seed == spec.seed);
            let checked = again.map_or_else(|| self.metrics(&spec, law, &mut source), |(_, checked)| checked);
            let outcome = outcome_of(&self.evidence, &spec, Exit::default(), Some(&checked));
            if outcome == Outcome::Violation && self.evidence.rule.takes_a_counterexample() {
                violation.get_or_insert((spec.seed, checked.clone()));
            }
            rule.take(terms, Witness { spec, checked }, outcome, None);
        }
        (rule.finding(terms), rule.tally.trials)
    }
}

/// In each, the true value is the bound itself, so any verdict is wrong.
fn studies_at_the_bound() -> Vec<Study> {
    let two = |kind: &str| json!({"kind": kind, "y": "y", "of": {"n": 5}, "to": {"n": 1}});
    let along = |kind: &str| json!({"kind": kind, "x": "n", "y": "y"});
    vec![
        mean("mean, up to 1,000", "max_trials", 1000, 1.0),
        mean("mean of 300", "trials", 300, 1.0),
        mean("mean, up to 100", "max_trials", 100, 1.0),
        mean("mean of 30", "trials", 30, 1.0),
        final_test("final test", 100, |_, value| value),
        across("slope", along("slope"), 0.0, |_, value| value),
        across("ratio", two("ratio"), 1.0, |_, value| value),
        across("difference", two("difference"), 0.0, |_, value| value),
        across("max", json!({"kind": "max", "y": "y"}), 1.0, |_, value| value),
        across("max of one", json!({"kind": "max", "y": "y"}), 1.0, |n, value| {
            if n == 5.0 { value } else { value / 1000.0 }
        }),
        across("crossing", json!({"kind": "crossing", "x": "n", "y": "y", "level": 0}), 2.95, |n, value| {
            3.0 * (n - 2.95) + value - 1.0
        }),
        across("order", along("order"), 2.0, |n, value| 3.0 * n * n + value),
    ]
}

fn levels_hold(studies: &[Study], campaigns: u64) {
    println!("| | {} |", Vec::from_iter(studies.iter().map(|study| study.name)).join(" | "));
    let mut misses = Vec::new();
    for (label, law, rare) in LAWS {
        let mut cells = Vec::new();
        for study in studies {
            let findings = (0..campaigns).map(|seed| study.run(law, label, seed).0);
            let verdicts: Vec<Finding> =
                findings.filter(|found| found.decision() != Decision::Inconclusive).collect();
            let wrong = verdicts.len() as u64;
            let is_disclaimed = |found: &&Finding| rare.is_some() && rare < found.unseen;
            let promised = wrong - verdicts.iter().filter(is_disclaimed).count() as u64;
            cells.push(format!("{:.1}", 100.0 * wrong as f64 / campaigns as f64));
            let level = if study.evidence.rule.race().is_some() { LEVEL / 2.0 } else { LEVEL };
            if stats::binomial_tail(promised, campaigns, level) < 0.001 {
                misses.push((label, study.name));
            }
        }
        println!("| {label} | {} |", cells.join(" | "));
    }
    assert_eq!(misses, []);
}

#[test]
fn levels_hold_on_every_law() {
    levels_hold(&studies_at_the_bound()[2..], 20);
}

#[test]
#[ignore = "live: takes minutes"]
fn the_levels_of_means_hold_in_a_thousand_campaigns() {
    levels_hold(&studies_at_the_bound()[..5], 1000);
}

#[test]
#[ignore = "live: takes minutes"]
fn the_levels_across_cases_hold_in_a_thousand_campaigns() {
    levels_hold(&studies_at_the_bound()[5..], 1000);
}

fn supported(study: &Study, law: Law, campaigns: u64) -> u64 {
    (0..campaigns).filter(|seed| study.run(law, "power", *seed).0.decision() == Decision::Supported).count()
        as u64
}

#[test]
fn a_violation_in_one_run_of_twenty_is_missed_in_one_campaign_of_twenty() {
    let all = study("all", 60, json!({"expect": under("y", 0.95)}), |_, value| value);
    let missed = supported(&all, |source| source.dice.uniform(), 2000);
    println!("all: supported in {missed} of 2000");
    assert!(stats::binomial_tail(missed, 2000, 0.05) > 0.001 && missed > 0, "{missed}");
}

#[test]
fn six_values_confirm_a_gain_of_three_deviations() {
    let confirmed = supported(&final_test("six", 6, |_, value| value - 0.3), LAWS[0].1, 1000);
    println!("six values: confirmed in {confirmed} of 1000");
    assert!(confirmed >= 900, "{confirmed}");
}

#[test]
fn true_claims_are_supported() {
    let ratio = json!({"kind": "ratio", "y": "y", "of": {"n": 5}, "to": {"n": 1}});
    let studies = [
        across("ratio", ratio, 1.0, |n, value| if n == 5.0 { 0.8 * value } else { value }),
        across("max", json!({"kind": "max", "y": "y"}), 1.5, |_, value| value),
        across("slope", json!({"kind": "slope", "x": "n", "y": "y"}), 0.0, |n, value| value - 0.05 * n),
        final_test("final test", 100, |_, value| value - 0.05),
    ];
    for study in &studies {
        let found = supported(study, LAWS[0].1, 200);
        println!("{}: supported in {found} of 200", study.name);
        assert!(found >= 160, "{}: {found}", study.name);
    }
    for (label, law, _) in &LAWS[..7] {
        let study = mean("cost", "max_trials", 20_000, 1.5);
        let runs = Vec::from_iter((0..21).map(|seed| study.run(*law, label, seed)));
        assert!(runs.iter().all(|(found, _)| found.decision() != Decision::Falsified), "{label}");
        let mut trials = Vec::from_iter(runs.iter().map(|(_, trials)| *trials));
        trials.sort_unstable();
        println!("{label}: a mean of 1 is shown to be under 1.5 in a median of {} trials", trials[10]);
    }
}
