//! What a search remembers of its trials, in the form in which steering takes it.

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::base::limits::REMEMBERED_TRIALS;
use crate::evidence::cases::Case;
use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::evidence::domain::{self, CaseNumbers};
use crate::evidence::trial::{Outcome, Spec};
use crate::rules::sampler::Probe;
use crate::rules::steering::{self, Aim, DomainPoint, Margins, ObservedPoint};
use crate::rules::terms::Counted;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SearchHistory {
    /// It only grows, so a proposal finds it as it was when its probe was named.
    seen: Vec<ObservedPoint>,
    /// The index of each of those trials.
    indices: Vec<u64>,
    /// The least margin so far of each check in `expect`.
    least: Vec<f64>,
    /// How many trials are remembered only since they lowered one of those.
    lows: u64,
    /// How many different points there are. They are counted only in a domain that could run out.
    pub distinct: u64,
    /// Whether two valid trials have differed in a margin.
    pub has_slope: bool,
    #[serde(skip)]
    numbers: CaseNumbers,
}

/// Whether a trial is remembered whatever its outcome.
fn is_always_kept(spec: &Spec) -> bool {
    spec.index < REMEMBERED_TRIALS || spec.steered.is_some()
}

fn margins(evidence: &Evidence, Counted { trial, outcome, .. }: &Counted) -> Option<Margins> {
    // Under `trials_of`, a check in `given` may name a parameter.
    let mut values = trial.checked.clone();
    for name in evidence.given.iter().flat_map(Check::names) {
        if let Some(value) = trial.spec.case.get(name) {
            values.entry(name).or_insert_with(|| value.0.clone());
        }
    }
    let of = |checks: &[Check]| checks.iter().map(|check| check.signed_margin(&values)).collect();
    (*outcome != Outcome::Invalid)
        .then(|| Margins { expect: of(&evidence.expect), given: of(&evidence.given) })
}

impl SearchHistory {
    fn point(&self, evidence: &Evidence, case: &Case) -> Option<DomainPoint> {
        let (listed, values) = self.numbers.locate(evidence, case)?;
        Some(DomainPoint { listed, values })
    }

    pub fn has_valid_trial(&self) -> bool {
        !self.least.is_empty()
    }

    pub fn add(&mut self, evidence: &Evidence, counted: &Counted) {
        let spec = &counted.trial.spec;
        let margins = margins(evidence, counted);
        let mut is_a_low = false;
        if let Some(margins) = &margins {
            let first = self.seen.iter().find_map(|seen| seen.margins.as_ref());
            self.has_slope |= first.is_some_and(|first| first != margins);
            self.least.resize(margins.expect.len(), f64::MAX);
            let is_eligible = counted.outcome != Outcome::Ineligible;
            for (least, margin) in self.least.iter_mut().zip(&margins.expect).filter(|_| is_eligible) {
                is_a_low |= margin < least;
                *least = least.min(*margin);
            }
        }
        if !is_always_kept(spec) {
            if !is_a_low || self.lows >= REMEMBERED_TRIALS {
                return;
            }
            self.lows += 1;
        }
        let Some(point) = self.point(evidence, &spec.case) else { return };
        if domain::size(evidence).is_some() && self.seen.iter().all(|seen| seen.point != point) {
            self.distinct += 1;
        }
        self.indices.push(spec.index);
        self.seen.push(ObservedPoint {
            point,
            margins,
            is_steered: spec.steered.is_some(),
            trials: 1,
            is_partial: false,
        });
    }

    /// The case for `probe`, which is followed by `left - 1` more.
    pub fn propose(
        &self,
        evidence: &Evidence,
        entropy: Digest,
        (probe, left): (&Probe, u64),
        uncounted: &[Spec],
        may_repeat: bool,
    ) -> Option<Case> {
        // Outcomes that came in after the probe was named depend on timing, so only their points may be used.
        let (seen, later) = self.seen.split_at(self.indices.partition_point(|index| *index < probe.rests_on));
        let later = later.iter().zip(&self.indices[seen.len()..]);
        let later = later.filter(|(seen, index)| **index < REMEMBERED_TRIALS || seen.is_steered);
        let coming = uncounted.iter().filter(|spec| spec.is_of_a_case() && is_always_kept(spec));
        let pending: Vec<DomainPoint> = later
            .map(|(seen, _)| seen.point.clone())
            .chain(coming.filter_map(|spec| self.point(evidence, &spec.case)))
            .collect();
        let point = steering::propose(&steering::SteeringInput {
            ranges: &Vec::from_iter(evidence.ranges.values().map(|range| range.places())),
            factors: &domain::factors(&evidence.cases),
            branch_of: None,
            seen,
            pending: &pending,
            aim: Aim::Violation,
            left,
            may_repeat,
            is_noisy: may_repeat,
            entropy: Digest::of_json(&(entropy, "probe", probe.number)),
        })?;
        Some(domain::case(evidence, point.listed, &point.values))
    }
}
