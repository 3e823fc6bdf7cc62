//! How often an improvement campaign confirms a gain that is not there, and how often it finds one that is.

use serde_json::{Value, json};

use super::bare_ledger::BareLedger;
use super::dice::Dice;
use crate::evidence::trial::Spec;
use crate::ledger::action::{DriverKind, Request};
use crate::ledger::charter::{Charter, Plan};
use crate::ledger::claim::Status;
use crate::ledger::plan;
use crate::rules::finding::Estimate;
use crate::view::campaign::search::ImproveView;

const ALPHA: f64 = 0.05;
const CANDIDATES: u64 = 100;

fn ledger(seed: u64, improve: Value, cases: Value) -> BareLedger {
    let evidence = json!({"command": ["./program", "{seed}"], "cases": cases});
    let plan = Plan::new(Some(serde_json::from_value(evidence).unwrap()), Vec::new());
    let improve = Some(serde_json::from_value(improve).unwrap());
    BareLedger::under(Charter { seed, plan, improve, ..Charter::default() })
}

/// One campaign, and what keeping every higher score would have made of the first trial of each candidate.
#[derive(Default)]
struct SearchResult {
    is_confirmed: bool,
    best: usize,
    kept: u64,
    gain: Option<Estimate>,
    race_trials: u64,
    naively_kept: u64,
    naive_gain: f64,
}

/// Candidate `n` scores `truth(n)`, and `noise` beside that.
fn night(
    seed: u64,
    cases: &Value,
    truth: impl Fn(usize) -> f64,
    noise: fn(&mut Dice) -> f64,
) -> SearchResult {
    let seeds = 20 / cases["fold"].as_array().map_or(1, Vec::len);
    let improve = json!({"maximize": "x", "editable": ["program"], "final": {"seeds": seeds}});
    let mut ledger = ledger(seed, improve, cases.clone());
    let mut dice = Dice::new(("night", seed));
    let mut firsts = Vec::new();
    let submit = Request::new("submit".to_owned(), json!({"note": "Try this."}));
    for number in 0..=CANDIDATES as usize + 1 {
        let best = ledger.0.search.best;
        let request = match number {
            0 => plan::next(&ledger.0),
            _ if ledger.0.takes_candidates() => Some(submit.clone()),
            _ => plan::final_test(&ledger.0),
        };
        let program = |spec: &Spec| {
            let who = match spec.arm_order[0].as_str() {
                "start" => 0,
                "best" => best,
                _ => number,
            };
            let score = truth(who) + noise(&mut dice);
            firsts.extend((who == number && firsts.len() == number).then_some(score));
            score
        };
        if let Some(request) = request {
            ledger.attempt_by(DriverKind::Plan, request, program).unwrap();
        }
    }
    let view = ImproveView::of(&ledger.0).unwrap();
    let highest = |through: usize| firsts[..through].iter().copied().fold(f64::MIN, f64::max);
    SearchResult {
        is_confirmed: ledger.0.verdict() == Status::Supported,
        best: view.best,
        kept: view.kept,
        gain: view.gain,
        race_trials: view.history[1..].iter().map(|one| one.trials).sum(),
        naively_kept: (1..firsts.len()).filter(|at| firsts[*at] > highest(*at)).count() as u64,
        naive_gain: highest(firsts.len()) - firsts[0],
    }
}

fn share(nights: &[SearchResult], of: impl Fn(&SearchResult) -> f64) -> f64 {
    nights.iter().map(of).sum::<f64>() / nights.len() as f64
}

fn skewed(dice: &mut Dice) -> f64 {
    -dice.uniform().ln()
}

fn right_or_wrong(dice: &mut Dice) -> f64 {
    dice.below(2) as f64
}

fn noise_alone(campaigns: u64) {
    type Noise = fn(&mut Dice) -> f64;
    let kinds: [(&str, Value, Noise); 4] = [
        ("normal", json!({}), Dice::normal),
        ("normal, 5 cases", json!({"fold": [0, 1, 2, 3, 4]}), Dice::normal),
        ("exponential", json!({}), skewed),
        ("0 or 1", json!({}), right_or_wrong),
    ];
    for (name, cases, noise) in kinds {
        let nights: Vec<SearchResult> =
            (0..campaigns).map(|seed| night(seed, &cases, |_| 0.0, noise)).collect();
        let confirmed = share(&nights, |night| f64::from(night.is_confirmed));
        let kept = share(&nights, |night| night.kept as f64) / CANDIDATES as f64;
        println!(
            "{name}: confirmed {confirmed}, kept {kept:.4}, trials a race {:.1}; naively claimed {}, kept {:.2}, gain {:.2}",
            share(&nights, |night| night.race_trials as f64) / CANDIDATES as f64,
            share(&nights, |night| f64::from(night.naive_gain > 0.0)),
            share(&nights, |night| night.naively_kept as f64),
            share(&nights, |night| night.naive_gain),
        );
        assert!(confirmed <= ALPHA && kept <= ALPHA, "{name}");
    }
}

fn one_real_gain(campaigns: u64) {
    let place = |seed: u64| 1 + Dice::new(("place", seed)).below(CANDIDATES) as usize;
    let one = |seed| night(seed, &json!({}), |who| if who == place(seed) { 2.0 } else { 0.0 }, Dice::normal);
    let nights: Vec<SearchResult> = (0..campaigns).map(one).collect();
    let found =
        (0..).zip(&nights).filter(|(seed, night)| night.is_confirmed && night.best == place(*seed)).count();
    let tested: Vec<bool> = (0..)
        .zip(&nights)
        .filter_map(|(seed, night)| {
            let truth = if night.best == place(seed) { 2.0 } else { 0.0 };
            night.gain.as_ref().map(|gain| (gain.low..=gain.high).contains(&truth))
        })
        .collect();
    let covered = tested.iter().filter(|covers| **covers).count() as f64 / tested.len() as f64;
    let label = nights.iter().find_map(|night| night.gain.as_ref()?.confidence).unwrap();
    println!(
        "kept and confirmed in {found} of {campaigns}; the {label} interval covers in {covered:.4} of {}",
        tested.len()
    );
    assert!(found as f64 >= 0.9 * campaigns as f64);
    assert!((covered - label).abs() <= 3.0 * (label * (1.0 - label) / tested.len() as f64).sqrt());
}

#[test]
fn noise_is_seldom_kept_and_a_real_gain_is_confirmed() {
    noise_alone(20);
    one_real_gain(40);
}

#[test]
#[ignore = "live: takes minutes"]
fn a_thousand_nights() {
    noise_alone(1000);
    one_real_gain(1000);
}

#[test]
fn a_clear_loser_costs_one_trial_and_a_close_call_many() {
    let trials = |gain: f64| {
        let nights: Vec<SearchResult> = (0..3)
            .map(|seed| night(seed, &json!({}), |who| gain * f64::from(who > 0), Dice::normal))
            .collect();
        share(&nights, |night| night.race_trials as f64) / CANDIDATES as f64
    };
    assert!(trials(-20.0) < 1.1 && trials(0.0) > 4.0);
}
