//! The rule `across`: every case runs, and the checks speak of quantities that the trials of a group give together.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::base::document::Flaw;
use crate::base::limits::TRIALS;
use crate::base::text::round;
use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::evidence::criteria::{HIGH, LOW};
use crate::evidence::groups::{Groups, LazyGroups};
use crate::evidence::metrics::Metrics;
use crate::evidence::quantity::Quantity;
use crate::evidence::trial::{Outcome, Role};
use crate::rules::copies::GivenPoints;
use crate::rules::curve_fit::CurveModel;
use crate::rules::decider::{Decider, Remark};
use crate::rules::finding::{Crux, Decision, Estimate, Finding, Ground, Objection, Outlook};
use crate::rules::gap::Gap;
use crate::rules::judging::standing;
use crate::rules::noisy_quantities::{self, Replicates};
use crate::rules::quantities::{self, Computed, Point};
use crate::rules::tally::{Counts, Tally};
use crate::rules::terms::{Counted, Design, Terms};
use crate::rules::witness::Witness;
use crate::rules::{across_checks, bends, outlook, stats};

/// What the trials of one group have given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct GroupData {
    counts: Counts,
    /// By the name of the quantity.
    points: BTreeMap<String, GivenPoints>,
    /// The result of each of its analyses, which is empty if that failed.
    analysed: Vec<Metrics>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Across {
    data: BTreeMap<usize, GroupData>,
    #[serde(skip)]
    groups: LazyGroups,
}

/// What the quantities of every group are computed under.
#[derive(Clone, Copy)]
struct Footing<'a> {
    terms: Terms<'a>,
    groups: usize,
    is_noisy: bool,
    /// How often each case ran, if that was more than once.
    rounds: Option<u64>,
}

impl Footing<'_> {
    /// The chance with which an interval from rounds may miss on each side. The groups and the checked quantities share
    /// the attempt's level.
    fn tail(&self) -> f64 {
        let checked: BTreeSet<&String> = self.terms.evidence.expect.iter().flat_map(Check::names).collect();
        let quantities = &self.terms.evidence.quantities;
        let all = || quantities.iter().map(|(name, quantity)| quantity.results(name).len()).sum();
        let sharing: usize = if checked.is_empty() { all() } else { checked.len() };
        self.terms.level / (2 * self.groups * sharing.max(1)) as f64
    }
}

type Results = BTreeMap<String, Result<Computed, Gap>>;

fn from_analysis(analysed: &Metrics, name: &str) -> Result<Computed, Gap> {
    let get = |suffix: &str| analysed.get(&format!("{name}{suffix}"));
    let value = get("").and_then(|value| value.as_f64()).ok_or(Gap::AnalysisFailed)?;
    match [LOW, HIGH].map(|suffix| get(suffix).map(|end| end.as_f64())) {
        [None, None] => Ok(Computed::exact(value)),
        [Some(Some(low)), Some(Some(high))] if low <= value && value <= high => {
            Ok(Computed { value, interval: Some([low, high]), confidence: None })
        }
        _ => Err(Gap::BadInterval),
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

/// A slope with an interval that allows for a bend and, where seeds are listed as cases, for unequal noise.
fn with_its_doubts(found: Computed, quantity: &Quantity, points: &[Point], evidence: &Evidence) -> Computed {
    let (Quantity::Slope { scale, .. }, Some(confidence)) = (quantity, found.confidence) else {
        return found;
    };
    let found = bends::covering_bends(found, points, scale.logs());
    let is_sampled = evidence.uses("seed") && (evidence.has_parameter("seed") || !evidence.ranges.is_empty());
    let error = bends::error_under_unequal_scatter(points, scale.logs()).filter(|_| is_sampled);
    let reach = error.map_or(0.0, |error| quantities::reach_of_slope(points.len(), confidence) * error);
    found.covering([found.value - reach, found.value + reach])
}

impl GroupData {
    fn counted_points(&self, name: &str) -> Vec<Point> {
        self.points.get(name).map(GivenPoints::counted).unwrap_or_default()
    }

    /// The points of `name` by their case, if further rounds could have given others.
    fn noisy_points(&self, name: &str, footing: Footing) -> Option<Replicates> {
        let given = self.points.get(name).filter(|_| footing.is_noisy)?;
        let is_a_metric = footing
            .terms
            .evidence
            .quantities
            .get(name)
            .is_some_and(|quantity| !footing.terms.evidence.has_parameter(quantity.y()));
        Some(Replicates::new(given)).filter(|points| points.may_vary(footing.terms.takes_seed && is_a_metric))
    }

    /// Each value that `quantity` gives.
    fn compute(&self, name: &str, quantity: &Quantity, footing: Footing) -> Result<Vec<Computed>, Gap> {
        let terms = footing.terms;
        let model = CurveModel::of(quantity);
        let confidence = quantities::confidence(quantity, terms.pinned, footing.groups);
        if let Some(noisy) = self.noisy_points(name, footing) {
            quantities::admit(quantity, &noisy.means(), !terms.pinned)?;
            let tail = footing.tail().min(quantity.confidence().map_or(1.0, |_| (1.0 - confidence) / 2.0));
            return match &model {
                Some(model) => noisy.fit(model, tail),
                None => Ok(vec![noisy.compute(quantity, tail)?]),
            };
        }
        let from = |points: &[Point]| {
            quantities::admit(quantity, points, !terms.pinned)?;
            if let Some(model) = &model {
                return model.intervals(&model.solve(points)?, points, confidence);
            }
            let found = quantities::compute(quantity, points, confidence)?;
            Ok(vec![if terms.is_earlier {
                found
            } else {
                with_its_doubts(found, quantity, points, terms.evidence)
            }])
        };
        let given = self.points.get(name);
        if footing.rounds.is_some() {
            return from(&given.map(|given| Replicates::new(given).means()).unwrap_or_default());
        }
        // A driver's slope may not repeat an `x`, not even as a copy.
        let with_copies = from(given.map_or(&[], |given| &given.all))?;
        // What looks like a copy may be a second subject with the same answer, so a verdict must hold either way.
        let counted = self.counted_points(name);
        if given.is_none_or(|given| given.all == counted) {
            return Ok(with_copies);
        }
        Ok(from(&counted)?.into_iter().zip(with_copies).map(|(own, other)| own.widened_to(other)).collect())
    }

    fn analysed(&self, name: &str, footing: Footing) -> Result<Computed, Gap> {
        let rounds: Vec<Computed> =
            self.analysed.iter().map(|result| from_analysis(result, name)).collect::<Result<_, _>>()?;
        noisy_quantities::mean_of_rounds(&rounds, footing.tail()).ok_or(Gap::AnalysisFailed)
    }

    fn results(&self, footing: Footing) -> Results {
        let evidence = footing.terms.evidence;
        let mut results = Results::new();
        for (name, quantity) in &evidence.quantities {
            let values = self.compute(name, quantity, footing);
            let value = |at: usize| values.as_ref().map(|values| values[at]).map_err(Gap::clone);
            results.extend(quantity.results(name).into_iter().enumerate().map(|(at, own)| (own, value(at))));
        }
        let analysed = evidence.analysis_metrics().into_iter();
        results.extend(analysed.map(|name| (name.to_owned(), self.analysed(name, footing))));
        results
    }

    /// The parameters whose values have lines of their own under a slope that is checked.
    fn unlike_groups(&self, terms: Terms) -> Vec<String> {
        let evidence = terms.evidence;
        let of_slope = |name: &String| {
            let Quantity::Slope { scale, .. } = evidence.quantities.get(name)? else { return None };
            let unlike =
                self.points.get(name)?.unlike_groups(scale.logs(), |parameter| evidence.uses(parameter));
            Some(unlike).filter(|unlike| !unlike.is_empty())
        };
        evidence
            .expect
            .iter()
            .flat_map(Check::names)
            .filter(|_| !terms.is_earlier)
            .find_map(of_slope)
            .unwrap_or_default()
    }

    fn finding(&self, footing: Footing) -> Finding {
        let evidence = footing.terms.evidence;
        if self.counts.invalid > 0 {
            return Finding::inconclusive(Ground::InvalidTrials, self.counts);
        }
        if self.counts.eligible() == 0 {
            return Finding::inconclusive(Ground::NoneEligible, self.counts);
        }
        let results = self.results(footing);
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
        // The parameters of a fit have one gap between them.
        let owner =
            |name: &String| evidence.quantity(name).and(name.split('.').next()).unwrap_or(name).to_owned();
        let mut gaps = Vec::from_iter(
            results.iter().filter_map(|(name, found)| Some((owner(name), found.clone().err()?))),
        );
        gaps.dedup();
        let gap = match evidence.only_measures() {
            true => gaps.first().cloned(),
            false => {
                subjects.iter().find_map(|ends| ends.clone().err()).map(|(name, gap)| (owner(name), gap))
            }
        };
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
                (None, None, None) if evidence.only_measures() => {
                    (Decision::Measured, Ground::Across, Crux::default())
                }
                (None, None, None) => (Decision::Supported, Ground::Across, Crux::default()),
            };
        let check = evidence.expect.get(crux.check.unwrap_or(0)).filter(|_| ground == Ground::Across);
        let overlapped = check.filter(|check| {
            decision == Decision::Inconclusive
                && check.other.is_none()
                && (check.op.orders() || footing.is_noisy)
        });
        let outlook = overlapped.and_then(|check| {
            let name = check.metric.as_str();
            let found = *results.get(name)?.as_ref().ok()?;
            let quantity = evidence.quantity(name);
            let is_noisy = quantity.is_none() || self.noisy_points(&owner(&check.metric), footing).is_some();
            match (quantity, footing.rounds.filter(|_| is_noisy)) {
                (Some(Quantity::Crossing { .. }), Some(_)) => Some(Outlook::NearerCases),
                (Some(Quantity::Trend { .. }), Some(_)) => Some(Outlook::MoreRounds),
                (_, Some(rounds)) => {
                    Some(outlook::of_rounds(found, check.threshold()?, rounds, TRIALS / evidence.planned()))
                }
                (_, None) => {
                    outlook::of_cases(quantity?, &self.counted_points(name), found, check.threshold()?)
                }
            }
        });
        let unlike = if ground == Ground::Across { self.unlike_groups(footing.terms) } else { Vec::new() };
        let only = results.keys().next().filter(|_| evidence.only_measures() && results.len() == 1);
        let has_verdict = decision != Decision::Inconclusive;
        // One case that misses an event is enough to mislead.
        let unseen = footing.rounds.filter(|_| footing.is_noisy && has_verdict);
        Finding {
            estimate: check.map(|check| &check.metric).or(only).and_then(|name| estimate(name)),
            estimates: results.keys().filter_map(|name| estimate(name)).collect(),
            gaps: gaps.into_iter().map(|(name, gap)| (Default::default(), name, gap)).collect(),
            objection: (!unlike.is_empty()).then_some(Objection::GroupsDiffer),
            outlook: outlook.filter(|_| unlike.is_empty()),
            crux: Some(Box::new(Crux { unlike, ..crux })),
            unseen: unseen.map(|rounds| {
                stats::unseen_share(rounds, footing.tail() / self.counts.total().div_ceil(rounds) as f64)
            }),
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
        across_checks::validate(evidence)
    }

    fn take(&mut self, terms: Terms, _: &Tally, counted: Counted) -> Option<Remark> {
        let Counted { trial, outcome, .. } = counted;
        let Witness { spec, checked } = trial;
        let is_of_a_group = matches!(spec.role, Role::Case | Role::Analysis);
        let position = self.groups(terms.evidence).position(&spec.case).filter(|_| is_of_a_group)?;
        let data = self.data.entry(position).or_default();
        if spec.role == Role::Analysis {
            data.analysed.push(if outcome == Outcome::Pass { checked } else { Metrics::new() });
            return None;
        }
        *data.counts.of(outcome) += 1;
        for (name, quantity) in terms.evidence.quantities.iter().filter(|_| outcome == Outcome::Pass) {
            let points = quantities::points(terms.evidence, quantity, &spec.case, |metric| {
                checked.get(metric)?.as_f64()
            });
            data.points.entry(name.clone()).or_default().add(quantity, &spec.case, points);
        }
        None
    }

    fn release(&mut self) {
        self.data.clear();
    }

    fn finding(&self, terms: Terms, tally: &Tally) -> Finding {
        let groups = &self.groups(terms.evidence).all;
        if tally.noise.repeat == Some(Outcome::Invalid) {
            return Finding::inconclusive(Ground::RepeatDiffers(Outcome::Invalid), tally.cases);
        }
        let evidence = terms.evidence;
        let rounds = tally.cases.total().div_ceil(evidence.cases.count().max(1));
        let rounds = Some(rounds).filter(|rounds| *rounds > 1 && terms.seeks_noise());
        let footing = Footing { terms, groups: groups.len(), is_noisy: tally.noise.is_noisy(), rounds };
        let nothing = GroupData::default();
        let findings = groups.iter().enumerate().map(|(position, group)| {
            (group.values.clone(), self.data.get(&position).unwrap_or(&nothing).finding(footing))
        });
        let room = |estimate: &Estimate| {
            let checks = terms.evidence.expect.iter().filter(|check| check.metric == estimate.quantity);
            estimate.distance_to(checks.filter_map(Check::threshold))
        };
        Finding::of_groups(findings.collect(), tally.cases, room)
    }
}
