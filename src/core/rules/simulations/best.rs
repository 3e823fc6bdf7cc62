use serde_json::{Value, json};

use super::harness::{Summary, Trial, campaign, evidence, study};
use crate::base::json::lay_over;
use crate::evidence::contract::Evidence;
use crate::rules::finding::{Decision, Ground};

fn contest(values: u32, more: Value) -> Evidence {
    let mut keys = json!({"cases": {"n": Vec::from_iter(0..values)}, "rule": {"kind": "best", "among": "n", "minimize": "y"}});
    lay_over(&mut keys, &more);
    evidence(keys)
}

/// The value 1 is the best.
fn crowning(name: &str, campaigns: u64, evidence: &Evidence, loss: fn(&mut Trial) -> f64) -> Summary {
    study(name, campaigns, |seed| {
        let run = campaign(evidence, seed, loss);
        let is_right = run.finding.answers.first().is_some_and(|answer| answer["n"].0 == 1);
        (run, is_right)
    })
}

fn rank(trial: &Trial) -> f64 {
    [1.0, 0.0].get(trial.get("n") as usize).copied().unwrap_or(trial.get("n"))
}

#[test]
fn the_best_of_ten_takes_fewer_trials_than_its_target() {
    let found =
        crowning("best of 10", 201, &contest(10, json!({})), |trial| 0.5 * rank(trial) + trial.normal());
    let found = found.nearly_always_answers();
    assert!(found.median_trials <= 400 && found.speed_up >= 4.0);
}

#[test]
fn a_value_that_usually_wins_and_loses_on_average_is_not_crowned() {
    fn spiky(trial: &mut Trial, chance: f64) -> f64 {
        let usual =
            if trial.get("n") == 0.0 { -1.0 + 2.0 / chance * trial.coin(chance) } else { rank(trial) };
        usual + 0.1 * trial.normal()
    }
    let three = contest(3, json!({}));
    crowning("a spike in 20%", 100, &three, |trial| spiky(trial, 0.2)).nearly_always_answers();
    crowning("a spike in 10%", 100, &three, |trial| spiky(trial, 0.1)).nearly_always_answers();
    crowning("a spike in 6.1%", 100, &three, |trial| spiky(trial, 0.061)).nearly_always_answers();
    let skewed = |trial: &mut Trial| {
        if trial.get("n") == 0.0 {
            1.5 * (1.5 * trial.normal() - 1.125).exp()
        } else {
            1.0 + rank(trial) + 0.1 * trial.normal()
        }
    };
    crowning("a log-normal loss", 100, &three, skewed).nearly_always_answers();
    let lottery = |trial: &mut Trial| {
        0.1 * trial.normal()
            + if trial.get("n") == 1.0 { 2.0 - 30.0 * trial.coin(0.1) } else { trial.get("n") / 4.0 }
    };
    crowning("a rare gain in 10%, of a value that is usually last", 100, &contest(2, json!({})), lottery)
        .nearly_always_answers();
}

#[test]
fn a_rival_that_is_barely_worse_is_seldom_crowned() {
    for values in [2, 5] {
        let evidence = contest(values, json!({"rule": {"max_trials": 1000}}));
        let name = format!("{values} that are nearly equal");
        crowning(&name, 60, &evidence, |trial| 1e-6 * rank(trial) + trial.normal()).holds_its_level();
        crowning(&format!("{name} and skewed"), 60, &evidence, |trial| {
            1e-6 * rank(trial) + trial.normal().exp()
        })
        .holds_its_level();
    }
}

#[test]
fn within_the_margin_is_a_tie() {
    let claim = |value: u32| {
        contest(
            4,
            json!({"rule": {"margin": 0.3}, "expect": [{"metric": "best", "op": "==", "value": value}]}),
        )
    };
    let loss = |trial: &mut Trial| [0.05, 0.0, 0.8, 3.0][trial.get("n") as usize] + 0.5 * trial.normal();
    let decisions = [0, 1, 2, 3].map(|value| campaign(&claim(value), 0, loss).finding.decision());
    assert_eq!(
        decisions,
        [Decision::Supported, Decision::Supported, Decision::Falsified, Decision::Falsified]
    );
}

#[test]
fn a_program_with_no_noise_pays_one_repeat_for_each_value() {
    let evidence = contest(4, json!({"command": ["program"], "cases": {"file": [1, 2, 3]}}));
    let run = campaign(&evidence, 0, |trial| rank(trial) + trial.get("file"));
    assert_eq!(
        (run.trials, run.finding.decision(), run.finding.answers[0]["n"].0.clone()),
        (16, Decision::Measured, json!(1))
    );
    let noisy = campaign(&evidence, 0, |trial| rank(trial) + 0.1 * trial.normal());
    assert!(noisy.trials > 300 && noisy.finding.answers[0]["n"].0 == 1);
    let failing = campaign(&evidence, 0, |trial| if trial.get("n") == 2.0 { f64::NAN } else { rank(trial) });
    assert_eq!((failing.finding.ground, failing.finding.answers), (Ground::InvalidTrials, vec![]));
}
