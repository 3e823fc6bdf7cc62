use serde_json::{Value, json};

use super::harness::{Program, Trial, campaign, covers, evidence, study};
use crate::evidence::contract::Evidence;
use crate::rules::finding::Decision;
use crate::rules::gap::Gap;
use crate::rules::stats;

fn fitting(command: &str, model: &str, start: Value) -> Evidence {
    let fit = json!({"kind": "fit", "x": "n", "y": "y", "model": model, "start": start});
    evidence(
        json!({"command": [command], "cases": {"n": [1, 2, 3, 5, 8, 13, 21, 34]}, "rule": {"kind": "across"}, "quantities": {"f": fit}}),
    )
}

fn power(trial: &Trial) -> f64 {
    2.0 * trial.get("n").powf(1.5) + 3.0
}

#[test]
fn points_on_the_curve_give_its_parameters_from_a_poor_start() {
    let run = campaign(&fitting("program", "a * x^b + c", json!({"a": 1, "b": 1, "c": 0})), 0, |trial| {
        power(trial)
    });
    assert_eq!((run.finding.decision(), run.trials), (Decision::Measured, 9));
    for (found, truth) in run.finding.estimates.iter().zip([2.0, 1.5, 3.0]) {
        assert!(covers(&run.finding, &found.quantity, truth) && found.high - found.low < 1e-5, "{found:?}");
    }
}

/// NIST's Statistical Reference Datasets, each from the further of its two starts. The last five are of higher difficulty.
#[test]
fn the_certified_fits_of_nist_hold() {
    let sets: Vec<Value> =
        serde_json::from_str(include_str!("../../../../tests/reference/nist.json")).unwrap();
    assert_eq!(sets.len(), 6);
    for set in sets {
        let [xs, ys, values, errors] = ["x", "y", "certified", "deviations"]
            .map(|key| serde_json::from_value::<Vec<f64>>(set[key].clone()).unwrap());
        let mut evidence = fitting("program", set["model"].as_str().unwrap(), set["start"].clone());
        evidence.cases = serde_json::from_value(json!({"n": xs})).unwrap();
        let finding =
            campaign(&evidence, 0, |trial| ys[xs.iter().position(|x| *x == trial.get("n")).unwrap()]).finding;
        assert_eq!(finding.estimates.len(), values.len(), "{}: {:?}", set["name"], finding.gaps);
        let reach = stats::t_quantile(0.025, (xs.len() - values.len()) as f64);
        for ((found, value), error) in finding.estimates.iter().zip(values).zip(errors) {
            assert!((found.value / value - 1.0).abs() < 1e-6, "{}: {found:?}", set["name"]);
            assert!(
                ((found.high - found.low) / (2.0 * reach * error) - 1.0).abs() < 1e-5,
                "{}: {found:?}",
                set["name"]
            );
        }
    }
}

#[test]
fn the_parameters_of_a_noisy_program_are_covered() {
    let evidence = fitting("{seed}", "a * n^b + c", json!({"a": 1, "b": 1, "c": 0}));
    let laws: [(&str, Program); 2] = [
        ("fit, even noise", |trial| power(trial) + trial.normal()),
        ("fit, skewed noise that grows", |trial| power(trial) * (1.0 + 0.03 * (-trial.uniform().ln() - 1.0))),
    ];
    for (name, program) in laws {
        let found = study(name, 30, |seed| {
            let run = campaign(&evidence, seed, program);
            let is_right = [("f.a", 2.0), ("f.b", 1.5), ("f.c", 3.0)]
                .iter()
                .all(|(name, truth)| covers(&run.finding, name, *truth));
            (run, is_right)
        });
        found.nearly_always_answers();
    }
}

#[test]
fn a_local_minimum_does_not_pass_for_the_fit() {
    let wave = |frequency: f64| {
        let mut evidence = fitting("program", "a * sin(w * x)", json!({"a": 1, "w": 1}));
        evidence.cases =
            serde_json::from_value(json!({"n": Vec::from_iter((0..=200).map(|at| f64::from(at) / 20.0))}))
                .unwrap();
        campaign(&evidence, 0, |trial| {
            2.0 * (frequency * trial.get("n")).sin()
                + 0.1 * (1e4 * trial.get("n").powi(2)).sin()
                + f64::from(frequency > 10.0) * trial.get("n") / 2.0
        })
        .finding
    };
    assert!(covers(&wave(3.0), "f.w", 3.0));
    assert!(matches!(wave(15.0).gaps[..], [(_, _, Gap::PoorFit)]));
}

#[test]
fn a_fit_that_has_no_answer_says_why() {
    let untold = |names: &[&str]| Gap::Untold(names.iter().map(|name| name.to_string()).collect());
    let table = [
        ("a * b * x + c", json!({"a": 1, "b": 2, "c": 0}), untold(&["a", "b"])),
        ("a * x + 0 * b", json!({"a": 1, "b": 2}), untold(&["b"])),
        ("a * ln(x - b)", json!({"a": 1, "b": 2}), Gap::NoValueAtTheStart(1.0)),
    ];
    for (model, start, gap) in table {
        let finding = campaign(&fitting("program", model, start), 0, |trial| power(trial)).finding;
        assert_eq!(
            (finding.decision(), finding.gaps),
            (Decision::Inconclusive, vec![(Default::default(), "f".to_owned(), gap)])
        );
    }
    let runaway =
        campaign(&fitting("program", "a * (1 - exp(-b * x))", json!({"a": 100, "b": 0.1})), 0, |trial| {
            3.1 * trial.get("n")
        })
        .finding;
    assert!(
        matches!(runaway.gaps[..], [(_, _, Gap::NoConvergence | Gap::Untold(_))]),
        "{:?}",
        runaway.estimates
    );
}
