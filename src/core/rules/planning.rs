//! What can be known about an evidence contract before any trial runs.

use super::decider::Reach;
use super::deciders::unbounded_mean;
use super::registry::SamplingTerms;
use super::state::RuleState;
use super::terms::{Design, Terms};
use super::{across_checks, questions, registry, replication};
use crate::base::digest::Digest;
use crate::base::document::{Flaw, flaw};
use crate::base::limits::{DEFAULT_PROBES, DEFAULT_SAMPLES, PROBES, TRIALS};
use crate::base::text::number;
use crate::evidence::contract::Evidence;
use crate::evidence::trial::Spec;

/// The error budget of the `k`-th statistical attempt, from 1. Over all `k` these sum to `alpha`.
/// The first `equal` attempts share evenly what they would have had together.
pub fn level(alpha: f64, k: u64, equal: u64) -> f64 {
    if k <= equal { alpha / (equal as f64 + 1.0) } else { alpha / (k as f64 * (k as f64 + 1.0)) }
}

/// The sum of the first `k` levels.
pub fn spent(alpha: f64, k: u64, equal: u64) -> f64 {
    if k < equal { k as f64 * level(alpha, k, equal) } else { alpha * (1.0 - 1.0 / (k as f64 + 1.0)) }
}

pub fn spends_alpha(evidence: &Evidence) -> bool {
    registry::decider(evidence).get().test().is_some()
}

/// Whether it takes its share of `alpha` when it begins. Under `across` that is where a seed makes noise likely. Any
/// other program takes its share once it is found to be noisy, so that one which is not takes none.
pub fn reserves_alpha(evidence: &Evidence, takes_seed: bool) -> bool {
    spends_alpha(evidence) || evidence.rule.is_across() && takes_seed && evidence.ranges.is_empty()
}

/// The same, as far as the contract's own words show.
pub fn plans_alpha(evidence: &Evidence) -> bool {
    reserves_alpha(evidence, evidence.draws_seeds(&Default::default()))
}

/// Refuses a driver fewer trials than the defaults, which are what keeps a verdict right.
pub fn against_thrift(evidence: &Evidence) -> Vec<Flaw> {
    let samples = match evidence.ranges.is_empty() {
        true => replication::default_samples(evidence),
        false if evidence.draws_seeds(&Default::default()) => DEFAULT_SAMPLES,
        false => 0,
    };
    let keys = [
        ("samples", evidence.samples, samples),
        ("probes", evidence.probes, DEFAULT_PROBES),
        ("rule.min_trials", evidence.rule.min_trials(), unbounded_mean::default_min_trials(&evidence.rule)),
    ];
    let refusal = |(key, written, default): (&str, Option<u64>, u64)| {
        let name = key.trim_start_matches("rule.");
        let cause = format!("a driver cannot lower `{name}` from its default of {default}");
        (written? < default).then(|| Flaw::new(key, cause, format!("leave `{name}` out, or raise it")))
    };
    keys.into_iter().filter_map(refusal).collect()
}

/// Whether its verdict stays valid where outcomes lead to further cases, beside those that its rule names.
pub fn may_steer(evidence: &Evidence) -> bool {
    !evidence.rule.chooses() && registry::decider(evidence).get().accepts(Design::Adaptive)
}

/// The guards and the cases that `evidence` plans, as far as they follow from `entropy` alone.
pub fn planned_trials(evidence: &Evidence, entropy: Digest) -> impl Iterator<Item = Spec> {
    RuleState::new(Terms::pinned(evidence, 0.0), SamplingTerms::default())
        .into_planned_trials(evidence, entropy)
}

fn validate_probes(evidence: &Evidence) -> Result<(), Flaw> {
    let Some(probes) = evidence.probes else { return Ok(()) };
    if evidence.ranges.is_empty() || !may_steer(evidence) {
        flaw!(
            "probes",
            "`probes` counts the trials that are steered through `ranges` under the rule `all`",
            "remove `probes`; under any other rule, a steered trial would bias the estimate"
        );
    }
    if probes > PROBES {
        flaw!("probes", "there may be at most {PROBES} probes", "lower it; `samples` adds plain draws");
    }
    Ok(())
}

fn validate_samples(evidence: &Evidence) -> Result<(), Flaw> {
    if evidence.samples.is_some() && evidence.sampling_rule().draws().is_some() {
        flaw!(
            "samples",
            "only the rules `all` and `across` have `samples`",
            "remove it; this rule has its own number of trials"
        );
    }
    if evidence.ranges.is_empty() && evidence.samples.is_some_and(|samples| !(1..=TRIALS).contains(&samples))
    {
        flaw!(
            "samples",
            "with no `ranges`, `samples` must be from 1 to {TRIALS}",
            "change it, or leave it out"
        );
    }
    Ok(())
}

pub fn validate(evidence: &Evidence) -> Result<(), Flaw> {
    flaws(evidence).into_iter().next().map_or(Ok(()), Err)
}

pub fn flaws(evidence: &Evidence) -> Vec<Flaw> {
    evidence.flaws(|| {
        if evidence.rule.race().is_some() {
            flaw!("rule", "only Inquest writes the rule `race`", "use [improve] in a launch contract");
        }
        if !evidence.rule.is_across() {
            across_checks::refuse_its_keys(evidence)?;
        }
        if evidence.rule.size() == Some(0) {
            flaw!("rule", "the rule allows no trial", "raise its number of trials");
        }
        if evidence.rule.draws().is_some() && evidence.cases.names().iter().any(|name| *name == "seed") {
            flaw!(
                "cases",
                "under this rule the controller draws the seeds",
                "remove `seed` from `cases`, and keep `{{seed}}` in the command"
            );
        }
        questions::validate_precision(evidence)?;
        validate_samples(evidence)?;
        validate_probes(evidence)?;
        registry::decider(evidence).get().validate(evidence)
    })
}

/// The trials that support would need at `level`, if the contract plans too few for that.
pub fn shortfall(evidence: &Evidence, level: f64) -> Option<u64> {
    let fewest = registry::decider(evidence).get().test()?.fewest_to_support(evidence, level);
    fewest.filter(|fewest| evidence.rule.draws() < Some(*fewest))
}

/// What its trials can tell apart at `level`.
pub fn reach(evidence: &Evidence, level: f64) -> Vec<Reach> {
    let decider = registry::decider(evidence);
    let trials = evidence.rule.draws().unwrap_or(0);
    decider.get().test().map(|test| test.reach(evidence, trials, level)).unwrap_or_default()
}

/// Refuses a rule whose trials could not decide anything at `level`, however they came out.
pub fn can_decide(evidence: &Evidence, level: f64) -> Result<(), Flaw> {
    let decider = registry::decider(evidence);
    let Some(test) = decider.get().test() else { return Ok(()) };
    let decides = |trials: u64| test.can_decide(evidence, trials, level);
    let Some(trials) = evidence.rule.draws().filter(|trials| !decides(*trials)) else { return Ok(()) };
    let remedy = match (1..=20).map(|doubling| 1 << doubling).find(|more| decides(*more)) {
        Some(enough) => format!("plan {enough} or, for real data, many more"),
        None => "this bound cannot be decided; choose another".to_owned(),
    };
    let level = number(level);
    flaw!("rule", "{trials} trials are too few to decide anything at the level {level}", "{remedy}")
}
