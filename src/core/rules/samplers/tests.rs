//! Searches from their first trial to their finding, on programs that are functions.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::base::digest::Digest;
use crate::evidence::cases::{self, Case};
use crate::evidence::contract::Evidence;
use crate::evidence::domain::{CaseNumbers, KnownViolation};
use crate::evidence::metrics::Metrics;
use crate::evidence::outcome::classify;
use crate::evidence::ranges;
use crate::evidence::trial::{Exit, Role, Spec, Steered};
use crate::rules::finding::{Decision, Finding, Ground};
use crate::rules::registry::SamplingTerms;
use crate::rules::state::RuleState;
use crate::rules::terms::Terms;
use crate::rules::witness::Witness;

/// A pass is a `y` over 0. The ranges are `x0`, `x1` and so on, from 0 to 1.
fn evidence(dimensions: usize, more: Value) -> Evidence {
    let ranges: Value =
        (0..dimensions).map(|axis| (format!("x{axis}"), json!({"min": 0, "max": 1}))).collect();
    let mut evidence =
        json!({"command": ["p"], "ranges": ranges, "expect": [{"metric": "y", "op": ">", "value": 0}]});
    crate::base::json::lay_over(&mut evidence, &more);
    serde_json::from_value(evidence).unwrap()
}

fn distance(spec: &Spec, from: f64) -> f64 {
    let ranged = spec.case.iter().filter(|(name, _)| name.starts_with('x'));
    ranged.map(|(_, value)| (value.0.as_f64().unwrap() - from).powi(2)).sum::<f64>().sqrt()
}

#[derive(Default)]
struct TestRun {
    sampling: SamplingTerms,
    is_a_drivers: bool,
    /// Whether a probe gets its case only when its turn has come, as with one job.
    proposes_late: bool,
    short_of_time_at: Option<u64>,
}

impl TestRun {
    fn run(self, evidence: &Evidence, mut program: impl FnMut(&Spec) -> f64) -> (Vec<Spec>, Finding) {
        let entropy = Digest::of("search");
        let terms = Terms { pinned: !self.is_a_drivers, ..Terms::pinned(evidence, 0.0) };
        let mut rule = RuleState::new(terms, self.sampling);
        let mut trials = Vec::new();
        while rule.is_open() {
            let turn = rule.tally.trials;
            while let Some(index) = rule.open_probe().filter(|index| !self.proposes_late || *index == turn) {
                let case =
                    rule.propose(evidence, entropy, |index| rule.spec(evidence, entropy, index)).unwrap();
                assert!(CaseNumbers::default().holds(evidence, &case), "{case:?}");
                rule.place_probe(index, case);
            }
            if self.short_of_time_at == Some(turn) {
                assert!(rule.needed_beside_optional().is_some());
                rule.is_short_of_time = true;
            }
            let spec = rule.spec(evidence, entropy, turn).unwrap();
            let checked = Metrics::from_iter([("y".to_owned(), program(&spec).into())]);
            let outcome = classify(&evidence.criteria(), Exit::default(), Some(&checked)).outcome();
            trials.push(spec.clone());
            rule.take(terms, Witness { spec, checked }, outcome, None);
        }
        (trials, rule.finding(terms))
    }
}

fn probes(trials: &[Spec]) -> usize {
    trials.iter().filter(|spec| spec.steered == Some(Steered::Probe)).count()
}

#[test]
fn a_violation_that_recurs_ends_the_search() {
    let (trials, finding) =
        TestRun::default().run(&evidence(3, json!({})), |spec| distance(spec, 0.3) - 0.02);
    assert_eq!(finding.decision(), Decision::Falsified);
    let repeat = trials.iter().position(|spec| spec.role == Role::Repeat).unwrap();
    assert!(repeat < 100 && trials[repeat + 1..].iter().all(|spec| spec.shrinking), "{repeat}");
}

#[test]
fn only_the_draws_count_in_the_scope_and_they_are_those_of_a_search_with_no_probes() {
    let run = |probes: u64| {
        TestRun::default()
            .run(&evidence(2, json!({"probes": probes, "samples": 30})), |spec| distance(spec, 0.3) + 0.5)
    };
    let [(steered, finding), (plain, _)] = [40, 0].map(run);
    assert_eq!((finding.ground, finding.searched.probes), (Ground::AllPass { drawn: 30 }, 40));
    let planned = |trials: &[Spec]| -> BTreeSet<(String, u32)> {
        let own = trials.iter().filter(|spec| spec.is_of_a_case() && spec.steered.is_none());
        own.map(|spec| (cases::describe(&spec.case), spec.seed)).collect()
    };
    assert_eq!((planned(&steered).len(), planned(&steered)), (34, planned(&plain)));
    let least = steered.iter().map(|spec| distance(spec, 0.3)).fold(f64::MAX, f64::min);
    assert_eq!(distance(&finding.searched.nearest_miss.unwrap().trial.spec, 0.3), least);
}

#[test]
fn a_probe_is_the_same_however_late_it_gets_its_case() {
    let evidence = evidence(2, json!({"probes": 60, "samples": 20, "cases": {"n": [1, 2, 3]}}));
    let [early, late] = [false, true].map(|proposes_late| {
        TestRun { proposes_late, ..TestRun::default() }.run(&evidence, |spec| distance(spec, 0.7) + 1.0)
    });
    assert_eq!(early, late);
}

#[test]
fn a_violation_that_does_not_recur_lets_the_search_go_on() {
    let program = |spec: &Spec| if spec.index == 1 { -1.0 } else { distance(spec, 0.3) - 0.01 };
    let (trials, finding) = TestRun::default().run(&evidence(2, json!({})), program);
    let repeats = trials.iter().filter(|spec| spec.role == Role::Repeat && !spec.shrinking).count();
    assert_eq!((finding.decision(), repeats), (Decision::Falsified, 2));
}

#[test]
fn a_drivers_search_goes_on_until_it_has_a_pass() {
    let program = |spec: &Spec| 0.25 - distance(spec, 0.5).max(0.2);
    let (_, finding) =
        TestRun { is_a_drivers: true, ..TestRun::default() }.run(&evidence(2, json!({})), program);
    assert_eq!(finding.decision(), Decision::Falsified);
}

#[test]
fn a_program_that_always_fails_gets_no_probe() {
    let (trials, finding) = TestRun::default().run(&evidence(2, json!({})), |_| f64::NAN);
    assert_eq!((finding.ground, trials.len(), probes(&trials)), (Ground::InvalidTrials, 104, 0));
}

#[test]
fn probes_try_each_point_of_a_small_domain_and_then_end() {
    let evidence =
        evidence(0, json!({"ranges": {"x": {"min": 1, "max": 40, "integer": true}}, "samples": 5}));
    let (trials, finding) = TestRun::default().run(&evidence, |spec| distance(spec, -1.0));
    let points: BTreeSet<String> = trials.iter().map(|spec| cases::describe(&spec.case)).collect();
    assert_eq!((finding.decision(), points.len()), (Decision::Supported, 40));
    assert!(probes(&trials) <= 40);
}

#[test]
fn a_search_that_is_short_of_time_keeps_every_draw() {
    let short = TestRun { short_of_time_at: Some(20), ..TestRun::default() };
    let (trials, finding) = short.run(&evidence(2, json!({})), |spec| distance(spec, 0.3) + 1.0);
    assert_eq!(finding.ground, Ground::AllPass { drawn: 100 });
    assert!((1..30).contains(&probes(&trials)));
}

#[test]
fn shrinking_that_is_short_of_time_ends_with_a_confirmed_violation() {
    let program = |spec: &Spec| 0.3 - distance(spec, 0.0);
    let evidence = evidence(1, json!({"probes": 0, "samples": 1}));
    let (whole, _) = TestRun::default().run(&evidence, program);
    let (trials, finding) =
        TestRun { short_of_time_at: Some(5), ..TestRun::default() }.run(&evidence, program);
    assert_eq!((finding.decision(), trials.len()), (Decision::Falsified, 7));
    assert!(whole.len() > 10 && trials[6].role == Role::Repeat);
}

#[test]
fn a_known_violation_runs_first_and_alone() {
    let case: Case = serde_json::from_value(json!({"x0": 0.3618})).unwrap();
    let known = vec![KnownViolation { case: case.clone(), seed: 7 }];
    let first =
        TestRun { sampling: SamplingTerms { known, ..SamplingTerms::default() }, ..TestRun::default() };
    let (trials, finding) =
        first.run(&evidence(1, json!({})), |spec| if spec.case == case { -1.0 } else { 1.0 });
    assert_eq!((&trials[0].case, trials[0].seed, trials[1].role), (&case, 7, Role::Repeat));
    assert_eq!((finding.decision(), finding.counts.total()), (Decision::Falsified, 1));
}

#[test]
fn trials_that_are_lent_all_run_before_any_probe() {
    let lending = || TestRun {
        sampling: SamplingTerms { lends_trials: true, ..SamplingTerms::default() },
        ..TestRun::default()
    };
    let evidence = evidence(2, json!({"samples": 20}));
    let (trials, finding) = lending().run(&evidence, |spec| distance(spec, 0.3) - 0.005);
    assert_eq!((finding.decision(), probes(&trials[..24])), (Decision::Falsified, 0));
    let (trials, finding) = lending().run(&evidence, |spec| distance(spec, 0.3) - 0.5);
    assert_eq!((finding.counts.total(), probes(&trials)), (24, 0));
}

#[test]
fn any_three_ranges_meet_in_all_eight_ways_among_the_corners() {
    for dimensions in [3, 6, 7, 20, 32] {
        let ranges = evidence(dimensions, json!({})).ranges;
        let ends = |number| Vec::from_iter(ranges::corner(&ranges, number).values().map(|end| end.0 == 1.0));
        let corners: Vec<Vec<bool>> = (0..ranges::corners(&ranges)).map(ends).collect();
        assert_eq!(BTreeSet::from_iter(&corners).len(), 64.min(1 << dimensions));
        assert_eq!(corners[..2], [vec![false; dimensions], vec![true; dimensions]]);
        for a in 0..dimensions {
            for b in 0..a {
                for c in 0..b {
                    assert_eq!(
                        BTreeSet::from_iter(corners.iter().map(|ends| [ends[a], ends[b], ends[c]])).len(),
                        8
                    );
                }
            }
        }
    }
}
