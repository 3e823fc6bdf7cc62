//! The statistical rules, the search through ranges, and the examples of both.

use serde_json::{Value, json};

use crate::common::{Lab, REPO, echo, with};

/// Evidence whose `x` is a shell expression of the seed, and must be under 10.
fn seeded(x: &str, rule: Value) -> Value {
    let script = format!(r#"echo "{{\"x\": $(({x})), \"y\": $(({{seed}} % 1000))}}""#);
    with(echo(json!([])), json!({"command": ["sh", "-c", script], "cases": {}, "rule": rule}))
}

fn rate(max_trials: u64) -> Value {
    json!({"kind": "rate", "at_least": 0.8, "max_trials": max_trials})
}

/// Evidence that draws `x` from `range`, and expects it under 10.
fn ranged(range: Value) -> Value {
    with(echo(json!([])), json!({"cases": {}, "ranges": {"x": range}, "samples": 20}))
}

fn lab(evidence: Value) -> Lab {
    Lab::with_contract(json!({"seed": 1, "evidence": evidence}))
}

fn attempts(lab: &Lab) -> Value {
    lab.verifies();
    serde_json::from_str::<Value>(&lab.read("run/mvp_report.json")).unwrap()["attempts"].take()
}

fn column(lab: &Lab, metric: &str) -> Vec<f64> {
    lab.trials().iter().map(|trial| trial["metrics"][metric].as_f64().unwrap()).collect()
}

#[track_caller]
fn close(found: &Value, expected: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() <= 1e-9 * expected.abs(), "{found} is not {expected}");
}

#[test]
fn count_turns_at_exactly_the_number_of_seeds_that_pass() {
    let of_twelve =
        |at_least| lab(seeded("{seed} % 20", json!({"kind": "count", "at_least": at_least, "of": 12})));
    let first = of_twelve(1);
    first.run().code(0).says("(descriptive)");
    let passes = column(&first, "x").iter().filter(|x| **x < 10.0).count();
    for (at_least, verdict) in [(passes, "root supported"), (passes + 1, "root falsified")] {
        let lab = of_twelve(at_least);
        lab.run().code(0).says(verdict).says(&format!("{passes} of 12 seeds pass"));
        assert_eq!(attempts(&lab)[0]["level"], Value::Null);
    }
}

#[test]
fn rate_stops_as_soon_as_it_decides_either_way() {
    for (x, verdict) in [("{seed} % 10", "the rate is above 0.8"), ("{seed} % 30", "the rate is below 0.8")] {
        let lab = lab(seeded(x, rate(500)));
        lab.run().code(0).says(verdict);
        assert!(lab.trials().len() < 50);
        let estimate = &attempts(&lab)[0]["estimate"];
        assert_eq!(estimate["label"], "guaranteed");
        assert!(estimate["low"].as_f64().unwrap() > 0.8 || estimate["high"].as_f64().unwrap() < 0.8);
    }
}

#[test]
fn a_rate_at_its_bound_stays_undecided() {
    let lab = lab(seeded("{seed} % 5 * 3", rate(40)));
    lab.run().code(3).says("cannot be told from 0.8");
    assert_eq!(lab.trials().len(), 40);
}

#[test]
fn a_bounded_mean_is_guaranteed_and_holds_the_program_to_its_bounds() {
    let rule = json!({"kind": "mean", "trials": 40, "bounds": [0, 20]});
    for (x, verdict) in [("{seed} % 5", "supported"), ("20 - {seed} % 5", "falsified")] {
        let lab = lab(seeded(x, rule.clone()));
        lab.run().code(0);
        let attempt = &attempts(&lab)[0];
        assert_eq!([&attempt["decision"], &attempt["estimate"]["label"]], [verdict, "guaranteed"]);
    }
    lab(seeded("{seed} % 5 - 1", rule)).run().code(3).says("values lie outside the bounds; stopped after");
}

#[test]
fn the_report_gives_each_seed_the_t_interval_and_percentiles() {
    let evidence = seeded("{seed} % 7", json!({"kind": "mean", "trials": 21}));
    let lab = Lab::with_contract(json!({"seed": 1, "alpha": 0.1, "evidence": evidence}));
    lab.run().code(0).says("root supported").says("95% interval").says("(approximate)");
    let (attempt, xs) = (&attempts(&lab)[0], column(&lab, "x"));
    let mean = xs.iter().sum::<f64>() / 21.0;
    let error = (xs.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / 20.0 / 21.0).sqrt();
    // This is the 0.975 quantile of Student's t with 20 degrees of freedom.
    let reach = 2.085_963_447_265_8 * error;
    let moment = |power: i32| xs.iter().map(|x| (x - mean).powi(power)).sum::<f64>() / 21.0;
    let skewness = moment(3) / moment(2).powf(1.5);
    let variation = error * 21f64.sqrt() / mean;
    let upwards = skewness.max((3.0 * variation * variation).min(2.0 * variation));
    let steps: f64 = xs.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum();
    let correlation = ((1.0 - steps / (42.0 * moment(2))) * (1.0 + 4.0 / 21.0) - 0.5 / 21f64.sqrt()).max(0.0);
    let reach = reach * ((1.0 + correlation) / (1.0 - correlation)).sqrt();
    let widened = |skewness: f64| reach * (1.0 + 12.0 * reach / error * skewness.max(0.0).powi(2) / 21.0);
    for (key, expected) in
        [("value", mean), ("low", mean - widened(-skewness)), ("high", mean + widened(upwards))]
    {
        close(&attempt["estimate"][key], expected);
    }
    let mut ys = column(&lab, "y");
    ys.sort_by(f64::total_cmp);
    assert_eq!(attempt["metrics"]["y"], json!({"p50": ys[10], "p95": ys[19]}));
    assert!(attempt["trial_seconds"]["p95"].is_number());
    let page = lab.read("run/summary.md");
    assert!(page.contains(&format!("y: p50 {}, p95 {}", ys[10], ys[19])), "{page}");
    assert_eq!(attempt["per_seed"].as_array().unwrap().len(), 21);
    for result in attempt["per_seed"].as_array().unwrap() {
        assert_eq!(result["metrics"]["x"], result["seed"].as_u64().unwrap() % 7);
        assert!(page.contains(&format!("| {} |", result["seed"])), "{page}");
    }
}

#[test]
fn pairing_finds_a_difference_far_smaller_than_the_spread() {
    let evidence = seeded("{seed} % 1000 - 1 - {seed} % 2", json!({"kind": "mean", "trials": 12}));
    for (op, verdict) in [("<", "root supported"), (">", "root falsified")] {
        let paired = with(evidence.clone(), json!({"expect": [{"metric": "x", "op": op, "other": "y"}]}));
        lab(paired).run().code(0).says(verdict).says("mean x - y");
    }
}

#[test]
fn attempts_share_alpha_at_the_levels_that_check_shows() {
    let repair = json!({
        "id": "narrower", "relation": "repairs", "parent": "root", "statement": "The last digit is under 10.",
        "evidence": seeded("{seed} % 10", rate(200)),
    });
    let lab = Lab::with_contract(json!({
        "seed": 1, "alpha": 0.06, "completion": "repair", "claim": [repair],
        "evidence": seeded("{seed} % 30", rate(200)),
    }));
    lab.inquest(&["check", "c.json"]).code(0).says("0.03 of alpha 0.06").says("0.01 of alpha 0.06");
    lab.run().code(0).says("97% interval").says("99% interval");
    let attempts = attempts(&lab);
    close(&attempts[0]["level"], 0.03);
    close(&attempts[1]["level"], 0.01);
}

#[test]
fn a_plan_that_could_decide_nothing_is_refused_before_it_runs() {
    let mean = |trials, bounds| seeded("1", json!({"kind": "mean", "trials": trials, "bounds": bounds}));
    let plans = [
        (seeded("1", rate(3)), "too few"),
        (mean(3, [0, 20]), "too few"),
        (mean(50, [20, 0]), "low under high"),
        (seeded("1", rate(0)), "allows no trial"),
        (seeded("1", with(rate(50), json!({"at_least": 80}))), "write 0.8 for 80%"),
        (seeded("1", json!({"kind": "count", "at_least": 6, "of": 5})), "from 1 to `of`"),
        (with(seeded("1", rate(50)), json!({"cases": {"seed": [1, 2]}})), "the controller draws the seeds"),
        (ranged(json!({"min": 5, "max": 1})), "`min` under `max`"),
        (ranged(json!({"min": 0, "max": 1, "scale": "log"})), "reaches 0 or below"),
        (ranged(json!({"min": 0.5, "max": 3, "integer": true})), "must be whole"),
    ];
    for (evidence, cause) in plans {
        let lab = lab(evidence);
        lab.run().code(2).says(cause);
        assert!(!lab.path("run").exists());
    }
}

#[test]
fn a_search_tries_the_corners_and_draws_on_its_scale_and_states_its_scope() {
    let lab = lab(ranged(json!({"min": 1e-6, "max": 1, "scale": "log"})));
    // Twenty clean draws bound the violating share at 1 - 0.05^(1/20).
    lab.run().code(0).says("root supported").says("the corners and 20 draws from x in").says("under 13.9%");
    let planned =
        lab.trials().into_iter().filter(|trial| trial["role"] == "case" && trial["steered"].is_null());
    let xs = planned.map(|trial| trial["case"]["x"].as_f64().unwrap());
    let (drawn, corners): (Vec<f64>, Vec<f64>) = xs.partition(|x| 1e-6 < *x && *x < 1.0);
    assert_eq!((drawn.len(), corners), (20, vec![1e-6, 1.0]));
    assert!(drawn.iter().filter(|x| **x < 1e-3).count() >= 4, "{drawn:?}");
    lab.verifies();
}

#[test]
fn a_violation_shrinks_to_the_boundary() {
    for range in [json!({"min": 0, "max": 1_000_000, "integer": true}), json!({"min": 0, "max": 77.7})] {
        let lab = lab(ranged(range));
        lab.run().code(0).says("root falsified").says("simplest found: x=10");
        close(&attempts(&lab)[0]["counterexample"]["spec"]["case"]["x"], 10.0);
    }
}

fn example(name: &str) -> Lab {
    let lab = Lab::new();
    lab.inquest(&["run", &format!("{REPO}/contracts/{name}.toml"), "--output", "run"])
        .code(0)
        .says("completed · root falsified (pinned) · repair supported");
    lab
}

#[test]
fn the_coverage_example_brackets_the_exact_coverage_of_both_intervals() {
    let attempts = attempts(&example("interval-coverage"));
    // Of 20 subjects, Wald's interval covers with 1 to 3 events, and Wilson's with 0 or 1.
    let chance =
        |k: i32| (0..k).fold(0.99f64.powi(20), |p, i| p * f64::from(20 - i) / f64::from(i + 1) / 99.0);
    for (index, events) in [1..=3, 0..=1].into_iter().enumerate() {
        let [low, high] = ["low", "high"].map(|end| attempts[index]["estimate"][end].as_f64().unwrap());
        assert!((low..high).contains(&events.map(chance).sum()), "{low} to {high}");
    }
}

#[test]
fn the_newton_example_finds_a_violation_that_no_corner_shows() {
    let lab = example("newton-start");
    for (e, m) in [("0.97", "0"), ("0.97", "0.5"), ("0.999", "0"), ("0.999", "0.5")] {
        let corner = [format!("e={e}"), format!("m={m}")];
        let contract = format!("{REPO}/contracts/newton-start.toml");
        lab.inquest(&["try", &contract, "--case", &corner[0], "--case", &corner[1]]).code(0).says("pass");
    }
    let attempts = attempts(&lab);
    assert!(attempts[0]["counterexample"]["checked"]["iterations"].as_u64().unwrap() > 12);
    assert!(attempts[1]["reason"].as_str().unwrap().contains("the corners and 20 draws"));
}
