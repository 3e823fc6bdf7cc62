//! Each rule against a table of inputs and findings.

use serde_json::{Value, json};

use super::finding::Decision::{Falsified, Inconclusive, Supported};
use super::finding::{Decision, Ground, Objection};
use super::registry::{self, Sampling, SamplingTerms};
use super::sampler::{Next, Seen};
use super::state::RuleState;
use super::tally::Tally;
use super::terms::{Design, Terms};
use super::witness::Witness;
use crate::base::digest::Digest;
use crate::evidence::contract::Evidence;
use crate::evidence::metrics::Metrics;
use crate::evidence::outcome::classify;
use crate::evidence::trial::{Exit, Outcome};

/// A value that makes a trial invalid.
const NONE: f64 = f64::NAN;

/// Gives the trials `values` in turn, and the last of them from then on. A pass is a value under 10.
fn judge(more: &Value, values: &[f64]) -> (Decision, Ground, Option<Objection>, u64) {
    let mut evidence = json!({"command": ["p"], "expect": [{"metric": "x", "op": "<", "value": 10}]});
    crate::base::json::lay_over(&mut evidence, more);
    let evidence: Evidence = serde_json::from_value(evidence).unwrap();
    let terms = Terms::pinned(&evidence, 0.025);
    let mut rule = RuleState::new(terms, SamplingTerms::default());
    while let Some(spec) =
        rule.spec(&evidence, Digest::default(), rule.tally.trials).filter(|_| rule.is_open())
    {
        let value = values[(spec.index as usize).min(values.len() - 1)];
        let checked = Metrics::from_iter([("x".to_owned(), value.into())]);
        let outcome = classify(&evidence.criteria(), Exit::default(), Some(&checked)).outcome();
        rule.take(terms, Witness { spec, checked }, outcome, None);
    }
    let finding = rule.finding(terms);
    (finding.decision(), finding.ground, finding.objection, rule.tally.trials)
}

#[test]
fn each_rule_gives_its_findings() {
    let two = json!({"cases": {"n": [1, 2]}});
    let count = json!({"rule": {"kind": "count", "at_least": 2, "of": 3}});
    let rate = json!({"rule": {"kind": "rate", "at_least": 0.5, "max_trials": 12}});
    let mean = json!({"rule": {"kind": "mean", "trials": 4}});
    let bounded = json!({"rule": {"kind": "mean", "trials": 4, "bounds": [0, 20]}});
    let given = json!({"given": [{"metric": "x", "op": ">", "value": 5}]});
    let controlled = json!({"control": {}});
    let based = json!({"baseline": {}});
    let table: [(&Value, &[f64], _); 20] = [
        (&two, &[1.0], (Supported, Ground::AllPass { drawn: 0 }, None, 3)),
        (&two, &[1.0, 20.0], (Falsified, Ground::Counterexample, None, 3)),
        (&two, &[20.0, 20.0, 1.0], (Inconclusive, Ground::NoRecurrence, None, 4)),
        (&two, &[1.0, NONE], (Inconclusive, Ground::InvalidTrials, None, 2)),
        (&two, &[1.0, 1.0, 20.0], (Inconclusive, Ground::RepeatDiffers(Outcome::Violation), None, 3)),
        (&given, &[1.0], (Inconclusive, Ground::NoneEligible, None, 1)),
        (&controlled, &[1.0], (Inconclusive, Ground::AllPass { drawn: 0 }, Some(Objection::ControlHolds), 3)),
        (&based, &[20.0], (Inconclusive, Ground::Counterexample, Some(Objection::NoPass), 3)),
        (&count, &[20.0, 1.0], (Supported, Ground::Count, None, 3)),
        (&count, &[1.0, 20.0], (Falsified, Ground::Count, None, 3)),
        (&count, &[1.0, NONE, 1.0], (Supported, Ground::Count, None, 3)),
        (&count, &[1.0, 20.0, NONE], (Inconclusive, Ground::Count, None, 3)),
        (&rate, &[1.0], (Supported, Ground::Rate, None, 10)),
        (&rate, &[20.0], (Falsified, Ground::Rate, None, 10)),
        (&rate, &[NONE, NONE, 1.0], (Inconclusive, Ground::InvalidTrials, None, 1)),
        (&count, &[NONE], (Inconclusive, Ground::Count, None, 2)),
        (&mean, &[1.0, 2.0], (Supported, Ground::Mean, None, 4)),
        (&mean, &[1.0, 19.0], (Inconclusive, Ground::Mean, None, 4)),
        (&mean, &[1.0, NONE], (Inconclusive, Ground::InvalidTrials, None, 2)),
        (&bounded, &[21.0, 1.0], (Inconclusive, Ground::OutOfBounds(1), None, 1)),
    ];
    for (more, values, expected) in table {
        assert_eq!(judge(more, values), expected, "{more} on {values:?}");
    }
}

#[test]
fn each_decider_accepts_every_case_that_its_sampler_names() {
    let rules = [
        json!({"kind": "all"}),
        json!({"kind": "across"}),
        json!({"kind": "count", "at_least": 2, "of": 3}),
        json!({"kind": "rate", "at_least": 0.5, "max_trials": 12}),
        json!({"kind": "rate", "at_least": 0.5, "max_trials": 12, "by": ["n"]}),
        json!({"kind": "mean", "trials": 4}),
        json!({"kind": "mean", "max_trials": 12, "by": ["n"]}),
    ];
    for rule in rules {
        let ranges = json!({"r": {"min": 0, "max": 1}});
        let expect = json!([{"metric": "x", "op": "<", "value": 1}]);
        let evidence = json!({"cases": {"n": [1, 2]}, "ranges": ranges, "expect": expect, "rule": rule});
        let evidence: Evidence = serde_json::from_value(evidence).unwrap();
        let decider = registry::decider(&evidence);
        let Sampling { mut sampler, planned, steered } =
            registry::sampling(Terms::pinned(&evidence, 0.025), SamplingTerms::default());
        assert_eq!(steered > 0, decider.get().accepts(Design::Adaptive), "{rule}");
        let terms = Terms::pinned(&evidence, 0.025);
        let seen = Seen {
            terms,
            tally: &Tally::default(),
            decider: decider.get(),
            planned,
            outstanding: 0,
            is_short_of_time: false,
        };
        let mut named = 0;
        while let Next::Run(batch) = sampler.get_mut().next(seen) {
            assert!(decider.get().accepts(batch.design()), "{rule} names {batch:?}");
            named += batch.size();
        }
        assert!(named >= planned, "{rule}");
    }
}
