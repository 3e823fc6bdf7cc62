//! The rule `across`: every case runs, and the checks speak of quantities that the trials of a group give together.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::document::Flaw;
use crate::base::limits::POINTS;
use crate::base::text::round;
use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::evidence::criteria::{HIGH, LOW};
use crate::evidence::groups::{Groups, LazyGroups};
use crate::evidence::metrics::Metrics;
use crate::evidence::quantity::Quantity;
use crate::evidence::trial::{Outcome, Role};
use crate::rules::copies::GivenPoints;
use crate::rules::decider::{Decider, Remark};
use crate::rules::finding::{self, Crux, Decision, Estimate, Finding, Gap, Ground, Outlook};
use crate::rules::quantities::{self, Computed, Convergence, Point};
use crate::rules::sweep;
use crate::rules::tally::{Counts, Tally, Witness};
use crate::rules::terms::{Counted, Design, Terms};

/// What the trials of one group have given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct GroupData {
    counts: Counts,
    /// By the name of the quantity.
    points: BTreeMap<String, GivenPoints>,
    /// The result of its analysis, which is empty if that failed.
    analysed: Option<Metrics>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Across {
    data: BTreeMap<usize, GroupData>,
    #[serde(skip)]
    groups: LazyGroups,
}

type Results<'a> = BTreeMap<&'a str, Result<Computed, Gap>>;

fn from_analysis(analysed: Option<&Metrics>, name: &str) -> Result<Computed, Gap> {
    let get = |suffix: &str| analysed?.get(&format!("{name}{suffix}"));
    let value = get("").and_then(|value| value.as_f64()).ok_or(Gap::AnalysisFailed)?;
    match [LOW, HIGH].map(|suffix| get(suffix).map(|end| end.as_f64())) {
        [None, None] => Ok(Computed::exact(value)),
        [Some(Some(low)), Some(Some(high))] if low <= value && value <= high => {
            Ok(Computed { value, interval: Some([low, high]), confidence: None })
        }
        _ => Err(Gap::BadInterval),
    }
}

/// Whether all of an interval meets `check`, none of it does, or only a part.
fn standing(check: &Check, [low, high]: [f64; 2]) -> Decision {
    let threshold = check.threshold().unwrap_or(0.0);
    let inside = (low < threshold && threshold < high).then_some(threshold);
    let met: Vec<bool> = [low, high].into_iter().chain(inside).map(|value| check.is_met_by(value)).collect();
    match (met.contains(&true), met.contains(&false)) {
        (true, false) => Decision::Supported,
        (false, true) => Decision::Falsified,
        _ => Decision::Inconclusive,
    }
}

/// The interval of a check's subject, or the name of a quantity that it lacks.
fn subject<'a>(
    evidence: &Evidence,
    check: &'a Check,
    results: &Results,
) -> Result<[f64; 2], (&'a String, Gap)> {
    let ends = |name: &'a String| {
        let found = results
            .get(name.as_str())
            .cloned()
            .unwrap_or(Err(Gap::AnalysisFailed))
            .map_err(|gap| (name, gap))?;
        let [low, high] = found.ends();
        // A crossing lies between its two cases, and at neither of them.
        let is_open = matches!(evidence.quantities.get(name), Some(Quantity::Crossing { .. })) && low < high;
        Ok(if is_open { [low.next_up(), high.next_down()] } else { [low, high] })
    };
    let [low, high] = ends(&check.metric)?;
    let Some(other) = &check.other else { return Ok([low, high]) };
    let [first, second] = ends(other)?.map(|end| check.factor() * end);
    Ok([low - first.max(second), high - first.min(second)].map(|end| round(end, 12)))
}

/// What could take the interval of `quantity` off `threshold`.
fn outlook(quantity: &Quantity, points: &[Point], found: Computed, threshold: f64) -> Option<Outlook> {
    let distance = (found.value - threshold).abs();
    let x = quantity.x()?.to_owned();
    match quantity {
        Quantity::Slope { scale, .. } => {
            let line = quantities::fit(points, scale.logs());
            let confidence = found.confidence?;
            let decides = |times: f64| {
                let count = (line.points as f64 * times).round() as usize;
                quantities::reach_of_slope(count, confidence) * line.standard_error / times.sqrt() < distance
            };
            Some(
                finding::needed(line.points as u64, POINTS, decides)
                    .map_or(Outlook::TooClose, Outlook::Cases),
            )
        }
        Quantity::Limit { .. } if distance == 0.0 => Some(Outlook::TooClose),
        Quantity::Limit { .. } => {
            let converging = Convergence::of(points).ok()?;
            let reach = converging.band() + (converging.limit - converging.finest[1]).abs();
            let shrink = libm::pow(distance / reach, 1.0 / converging.order).min(0.5);
            Some(Outlook::Case(x, round(converging.finest[0] * shrink * 0.9, 2)))
        }
        Quantity::Crossing { .. } => Some(Outlook::Case(x, threshold)),
        _ => None,
    }
}

impl GroupData {
    fn counted_points(&self, name: &str) -> Vec<Point> {
        self.points.get(name).map(GivenPoints::counted).unwrap_or_default()
    }

    fn compute(
        &self,
        name: &str,
        quantity: &Quantity,
        is_pinned: bool,
        groups: usize,
    ) -> Result<Computed, Gap> {
        let from = |points: &[Point]| {
            quantities::admit(quantity, points, !is_pinned)?;
            quantities::compute(quantity, points, sweep::confidence(quantity, is_pinned, groups))
        };
        // A driver's slope may not repeat an `x`, not even as a copy.
        let with_copies = from(self.points.get(name).map_or(&[], |given| &given.all))?;
        // What looks like a copy may be a second subject with the same answer, so a verdict must hold either way.
        Ok(from(&self.counted_points(name))?.widened_to(with_copies))
    }

    fn results<'a>(&self, terms: Terms<'a>, groups: usize) -> Results<'a> {
        let computed = terms
            .evidence
            .quantities
            .iter()
            .map(|(name, quantity)| (name.as_str(), self.compute(name, quantity, terms.pinned, groups)));
        let analysed = terms.evidence.analysis_metrics().into_iter();
        computed.chain(analysed.map(|name| (name, from_analysis(self.analysed.as_ref(), name)))).collect()
    }

    fn finding(&self, terms: Terms, groups: usize) -> Finding {
        let evidence = terms.evidence;
        if self.counts.invalid > 0 {
            return Finding::inconclusive(Ground::InvalidTrials, self.counts);
        }
        if self.counts.eligible() == 0 {
            return Finding::inconclusive(Ground::NoneEligible, self.counts);
        }
        let results = self.results(terms, groups);
        let estimate = |name: &str| {
            let found = *results.get(name)?.as_ref().ok()?;
            let [low, high] = found.ends();
            let Computed { value, confidence, .. } = found;
            Some(Estimate {
                quantity: name.to_owned(),
                value,
                low,
                high,
                confidence,
                label: found.label(),
                group: Default::default(),
            })
        };
        let subjects: Vec<_> =
            evidence.expect.iter().map(|check| subject(evidence, check, &results)).collect();
        let first_that_is = |decision: Decision| {
            let mut checks = evidence.expect.iter().zip(&subjects);
            checks
                .position(|(check, ends)| ends.as_ref().is_ok_and(|ends| standing(check, *ends) == decision))
        };
        let gap = subjects.iter().find_map(|ends| ends.clone().err()).map(|(name, gap)| (name.clone(), gap));
        let (decision, ground, crux) =
            match (first_that_is(Decision::Falsified), gap, first_that_is(Decision::Inconclusive)) {
                (check @ Some(_), ..) => {
                    (Decision::Falsified, Ground::Across, Crux { check, ..Crux::default() })
                }
                (None, gap @ Some(_), _) => {
                    (Decision::Inconclusive, Ground::NoQuantity, Crux { gap, ..Crux::default() })
                }
                (None, None, check @ Some(_)) => {
                    (Decision::Inconclusive, Ground::Across, Crux { check, ..Crux::default() })
                }
                (None, None, None) => (Decision::Supported, Ground::Across, Crux::default()),
            };
        let check = evidence.expect.get(crux.check.unwrap_or(0)).filter(|_| ground == Ground::Across);
        let overlapped = check
            .filter(|check| decision == Decision::Inconclusive && check.other.is_none() && check.op.orders());
        let outlook = overlapped.and_then(|check| {
            let name = check.metric.as_str();
            outlook(
                evidence.quantities.get(name)?,
                &self.counted_points(name),
                *results.get(name)?.as_ref().ok()?,
                check.threshold()?,
            )
        });
        Finding {
            estimate: check.and_then(|check| estimate(&check.metric)),
            estimates: results.keys().filter_map(|name| estimate(name)).collect(),
            gaps: results
                .iter()
                .filter_map(|(name, found)| {
                    Some((Default::default(), (*name).to_owned(), found.clone().err()?))
                })
                .collect(),
            crux: Some(Box::new(crux)),
            outlook,
            ..Finding::new(decision, ground, self.counts)
        }
    }
}

impl Across {
    fn groups(&self, evidence: &Evidence) -> &Groups {
        self.groups.get(&evidence.cases, evidence.rule.by())
    }
}

impl Decider for Across {
    fn accepts(&self, design: Design) -> bool {
        design != Design::Adaptive
    }

    fn validate(&self, evidence: &Evidence) -> Result<(), Flaw> {
        sweep::validate(evidence)
    }

    fn take(&mut self, terms: Terms, _: &Tally, counted: Counted) -> Option<Remark> {
        let Counted { trial, outcome, .. } = counted;
        let Witness { spec, checked } = trial;
        let is_of_a_group = matches!(spec.role, Role::Case | Role::Analysis);
        let position = self.groups(terms.evidence).position(&spec.case).filter(|_| is_of_a_group)?;
        let data = self.data.entry(position).or_default();
        if spec.role == Role::Analysis {
            data.analysed = Some(if outcome == Outcome::Pass { checked } else { Metrics::new() });
            return None;
        }
        *data.counts.of(outcome) += 1;
        for (name, quantity) in terms.evidence.quantities.iter().filter(|_| outcome == Outcome::Pass) {
            let points =
                sweep::points(terms.evidence, quantity, &spec.case, |metric| checked.get(metric)?.as_f64());
            data.points.entry(name.clone()).or_default().add(quantity, &spec.case, points);
        }
        None
    }

    fn release(&mut self) {
        self.data.clear();
    }

    fn finding(&self, terms: Terms, tally: &Tally) -> Finding {
        let groups = &self.groups(terms.evidence).all;
        let nothing = GroupData::default();
        let findings = groups.iter().enumerate().map(|(position, group)| {
            (group.values.clone(), self.data.get(&position).unwrap_or(&nothing).finding(terms, groups.len()))
        });
        let room = |estimate: &Estimate| {
            let checks = terms.evidence.expect.iter().filter(|check| check.metric == estimate.quantity);
            estimate.distance_to(checks.filter_map(Check::threshold))
        };
        Finding::of_groups(findings.collect(), tally.cases, room)
    }
}
