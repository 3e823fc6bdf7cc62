//! What a rule concludes, as a decision, a code and numbers.

use serde::{Deserialize, Serialize};

use super::detail::Detail;
use super::gap::Gap;
use super::nearest_miss::NearestMiss;
use super::tally::Counts;
use crate::base::limits::TRIALS;
use crate::base::text::{named_enum, round};
use crate::evidence::cases::Case;
use crate::evidence::trial::Outcome;

named_enum! {
    /// What an attempt concludes.
    Decision { Supported = "supported", Falsified = "falsified", Measured = "measured", Inconclusive = "inconclusive" }
}

named_enum! {
    /// How far an interval can be trusted. Only `guaranteed` falls under the campaign's `alpha`.
    Assurance { Guaranteed = "guaranteed", Approximate = "approximate", Descriptive = "descriptive" }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Estimate {
    pub quantity: String,
    pub value: f64,
    pub low: f64,
    pub high: f64,
    /// Null where the interval has none. Without any interval, `low` and `high` are the value.
    pub confidence: Option<f64>,
    pub label: Assurance,
    /// The values of `by` in its group and, in a ranking, the value that it is for.
    #[serde(default, skip_serializing_if = "Case::is_empty")]
    pub group: Case,
}

impl Estimate {
    /// The figures are rounded to ten digits, so that every machine's maths library gives the same record.
    pub fn new(
        quantity: impl Into<String>,
        value: f64,
        [low, high]: [f64; 2],
        level: f64,
        label: Assurance,
    ) -> Self {
        let [value, low, high, confidence] = [value, low, high, 1.0 - level].map(|x| round(x, 10));
        Self {
            quantity: quantity.into(),
            value,
            low,
            high,
            confidence: Some(confidence),
            label,
            group: Case::new(),
        }
    }

    /// How far its value lies from the nearest of `thresholds`.
    pub fn distance_to(&self, thresholds: impl Iterator<Item = f64>) -> f64 {
        thresholds.map(|bound| (self.value - bound).abs()).fold(f64::MAX, f64::min)
    }

    /// A value with no interval.
    pub fn bare(quantity: impl Into<String>, value: f64) -> Self {
        Self { confidence: None, ..Self::new(quantity, value, [value; 2], 0.0, Assurance::Descriptive) }
    }
}

/// In a list, each has its `group` even where the cases are not split.
pub fn with_groups<S: serde::Serializer>(estimates: &[Estimate], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(estimates.iter().map(|estimate| {
        let mut listed = serde_json::json!(estimate);
        listed["group"] = serde_json::json!(estimate.group);
        listed
    }))
}

/// What could decide an attempt that is inconclusive, if its estimate holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outlook {
    /// About so many in all, in each group.
    Trials(u64),
    Cases(u64),
    Rounds(u64),
    /// More rounds, by a number that cannot be told.
    MoreRounds,
    /// More rounds, and cases nearer to the bound.
    NearerCases,
    /// A narrower range of cases, since these bend.
    StraighterCases,
    /// A further case with this value of a quantity's `x`.
    Case(String, f64),
    /// The estimate is too near the bound for any number that an attempt can have.
    TooClose,
}

impl Outlook {
    /// `decides` says whether so many times the `done` trials would.
    pub fn of_trials(done: u64, decides: impl Fn(f64) -> bool) -> Self {
        needed(done, TRIALS, decides).map_or(Self::TooClose, Self::Trials)
    }
}

/// The number, up to `most` and rounded up to two digits, at which `decides` turns true for so many times `done`.
pub fn needed(done: u64, most: u64, decides: impl Fn(f64) -> bool) -> Option<u64> {
    let done = done.max(1);
    let is_enough = |count: u64| decides(count as f64 / done as f64);
    let mut counts = std::iter::successors(Some(done + 1), |count| Some(count + count.div_ceil(8)));
    let count = counts.find(|count| *count > most || is_enough(*count)).filter(|count| *count <= most)?;
    Some(count.next_multiple_of(10u64.pow(count.ilog10().saturating_sub(1))))
}

/// The part of an attempt on which its finding turns, where it has groups or quantities.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Crux {
    pub group: Case,
    /// That group's trials.
    pub counts: Counts,
    /// How many groups there are, and how many of them have the same decision.
    pub groups: usize,
    pub alike: usize,
    pub undecided: usize,
    /// The position in `expect` of the check that is failed or overlapped.
    pub check: Option<usize>,
    pub gap: Option<(String, Gap)>,
    /// The parameters whose values have lines of their own, where one slope was fitted through them all.
    pub unlike: Vec<String>,
}

/// What a finding rests on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ground {
    /// A violation recurred.
    Counterexample,
    NoRecurrence,
    /// `drawn` of the passes were drawn from inside the ranges.
    AllPass {
        drawn: u64,
    },
    /// The repeat of a passing case had this outcome.
    RepeatDiffers(Outcome),
    InvalidTrials,
    NoneEligible,
    Count,
    Rate,
    Mean,
    /// So many values lie outside a mean's bounds.
    OutOfBounds(u64),
    TooFewValues,
    SetupFailed,
    /// The setup left a file where a sealed one needs a folder, or the other way round.
    SetupClash,
    Forked,
    /// The driver stopped it.
    Stopped,
    /// The intervals of the quantities, against the checks.
    Across,
    /// A quantity could not be computed.
    NoQuantity,
    CalibrationFailed,
    /// Some files that an analysis would read were not kept.
    FilesDropped,
    /// The attempt whose trials it judges does not have them all.
    NoSource,
    /// The start of an improvement campaign has run every case.
    Started,
    /// A candidate has shown a gain over the best so far, or has not.
    Kept,
    Discarded,
    /// The start, a candidate or the best had a trial with this outcome.
    Faulted(Outcome),
    /// The interval of the final test, against the margin.
    Gain,
    /// `given` left a noisy program too few passing trials.
    TooFewPasses,
    /// So many trials are copies of one another.
    SameResults(u64),
    /// Every value was the same, and there are no bounds.
    ConstantValues,
    /// The values depend on the order in which they ran.
    Drift,
    /// An earlier attempt at this mean had an invalid trial.
    EarlierInvalid,
    MixedUnits,
    Quantile,
    /// What a search has found of its threshold.
    Threshold,
    NoCrossing,
    SeveralCrossings,
    /// Values with no valid trial lie between the two sides.
    UnusableBorder,
    Best,
    Sensitivity,
    /// `given` has left out too much of the ranges.
    TooManyIneligible,
    /// The indices turn on the places where trials failed.
    LostTrialsMatter,
    /// No mean could meet both checks of an equivalence.
    EmptyBand,
}

impl Ground {
    /// Its name in the record.
    pub fn code(self) -> &'static str {
        match self {
            Self::Counterexample => "counterexample",
            Self::NoRecurrence => "no_recurrence",
            Self::AllPass { .. } => "all_pass",
            Self::RepeatDiffers(_) => "repeat_differs",
            Self::InvalidTrials => "invalid_trials",
            Self::NoneEligible => "none_eligible",
            Self::Count => "count",
            Self::Rate => "rate",
            Self::Mean => "mean",
            Self::OutOfBounds(_) => "out_of_bounds",
            Self::TooFewValues => "too_few_values",
            Self::SetupFailed => "setup_failed",
            Self::SetupClash => "setup_clash",
            Self::Forked => "forked",
            Self::Stopped => "stopped",
            Self::Across => "across",
            Self::NoQuantity => "no_quantity",
            Self::CalibrationFailed => "calibration_failed",
            Self::FilesDropped => "files_dropped",
            Self::NoSource => "no_source",
            Self::Started => "started",
            Self::Kept => "kept",
            Self::Discarded => "discarded",
            Self::Faulted(_) => "faulted",
            Self::Gain => "gain",
            Self::TooFewPasses => "too_few_passes",
            Self::SameResults(_) => "same_results",
            Self::ConstantValues => "constant_values",
            Self::Drift => "drift",
            Self::EarlierInvalid => "earlier_invalid",
            Self::MixedUnits => "mixed_units",
            Self::Quantile => "quantile",
            Self::Threshold => "threshold",
            Self::NoCrossing => "no_crossing",
            Self::SeveralCrossings => "several_crossings",
            Self::UnusableBorder => "unusable_border",
            Self::Best => "best",
            Self::Sensitivity => "sensitivity",
            Self::TooManyIneligible => "too_many_ineligible",
            Self::LostTrialsMatter => "lost_trials_matter",
            Self::EmptyBand => "empty_band",
        }
    }
}

named_enum! {
    /// Why what the trials show is no verdict all the same.
    Objection {
        /// Every value was the same, which leaves Student's t with no width.
        ConstantValues = "constant_values",
        /// An earlier attempt rules out support.
        Contradicted = "contradicted",
        NoControl = "no_control",
        ControlHolds = "control_is_no_violation",
        BaselineFails = "baseline_is_no_pass",
        NoPass = "no_pass",
        /// One slope was fitted through groups that differ.
        GroupsDiffer = "groups_differ",
    }
}

/// The cases that outcomes led to, and how near any case came to a violation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Searched {
    pub probes: u64,
    /// The violations of earlier attempts that it tried again.
    pub known: u64,
    pub nearest_miss: Option<Box<NearestMiss>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// What the trials show, before any objection.
    pub shown: Decision,
    pub ground: Ground,
    pub objection: Option<Objection>,
    pub counts: Counts,
    /// The one that decided, among those of every group and quantity.
    pub estimate: Option<Estimate>,
    pub estimates: Vec<Estimate>,
    /// Each quantity that has no value, with its group.
    pub gaps: Vec<(Case, String, Gap)>,
    pub crux: Option<Box<Crux>>,
    pub outlook: Option<Outlook>,
    pub searched: Searched,
    /// Where it has no guarantee: the share of trials in which an event could occur and still have gone unseen.
    pub unseen: Option<f64>,
    /// Whether its guarantee rests on every value being 0 or 1, as each so far was.
    pub is_binary: bool,
    /// A case that never passed under a rate that pools its cases, and how often it ran.
    pub always_failed: Option<(Case, u64)>,
    /// The value that was sought, for each group that has found it, beside that group's own values.
    pub answers: Vec<Case>,
    /// What each group has seen.
    pub details: Vec<(Case, Detail)>,
}

impl Finding {
    pub fn new(shown: Decision, ground: Ground, counts: Counts) -> Self {
        Self {
            shown,
            ground,
            objection: None,
            counts,
            estimate: None,
            estimates: Vec::new(),
            gaps: Vec::new(),
            crux: None,
            outlook: None,
            searched: Searched::default(),
            unseen: None,
            is_binary: false,
            always_failed: None,
            answers: Vec::new(),
            details: Vec::new(),
        }
    }

    pub fn inconclusive(ground: Ground, counts: Counts) -> Self {
        Self::new(Decision::Inconclusive, ground, counts)
    }

    /// That of trials of which none was eligible.
    pub fn without_values(counts: Counts) -> Self {
        Self::inconclusive(
            if counts.invalid > 0 { Ground::InvalidTrials } else { Ground::NoneEligible },
            counts,
        )
    }

    pub fn with_detail(self, detail: Detail) -> Self {
        Self { details: vec![(Case::new(), detail)], ..self }
    }

    /// That of the group that decides.
    pub fn detail(&self) -> Option<&Detail> {
        let is_deciding = |group: &Case| self.crux.as_ref().is_none_or(|crux| crux.group == *group);
        self.details.iter().find(|(group, _)| is_deciding(group)).map(|(_, detail)| detail)
    }

    pub fn with(self, estimate: Estimate) -> Self {
        Self { estimates: vec![estimate.clone()], estimate: Some(estimate), ..self }
    }

    /// The finding of a whole attempt with `counts`, from that of each group: one group falsifies, and support needs
    /// them all. Where all agree, the one whose estimate has the least `room` speaks for them.
    pub fn of_groups(groups: Vec<(Case, Self)>, counts: Counts, room: impl Fn(&Estimate) -> f64) -> Self {
        let beside =
            |group: &Case, own: &Case| -> Case { group.clone().into_iter().chain(own.clone()).collect() };
        let placed = |group: &Case, estimate: &Estimate| Estimate {
            group: beside(group, &estimate.group),
            ..estimate.clone()
        };
        let answers = groups
            .iter()
            .flat_map(|(group, found)| found.answers.iter().map(|own| beside(group, own)))
            .collect();
        let details = groups
            .iter()
            .flat_map(|(group, found)| found.details.iter().map(|(_, own)| (group.clone(), own.clone())))
            .collect();
        let estimates =
            groups.iter().flat_map(|(group, found)| found.estimates.iter().map(|own| placed(group, own)));
        let estimates = estimates.collect();
        let gaps = groups.iter().flat_map(|(group, found)| {
            found.gaps.iter().map(|(_, name, gap)| (group.clone(), name.clone(), gap.clone()))
        });
        let gaps = gaps.collect();
        let with = |decision| groups.iter().filter(move |(_, found)| found.decision() == decision);
        let room = |(_, found): &&(Case, Self)| found.estimate.as_ref().map_or(f64::NEG_INFINITY, &room);
        let nearest = |decision| with(decision).min_by(|a, b| room(a).total_cmp(&room(b)));
        let Some((group, found)) = with(Decision::Falsified)
            .next()
            .or(nearest(Decision::Inconclusive))
            .or(nearest(Decision::Supported))
            .or(with(Decision::Measured).next())
        else {
            return Self::inconclusive(Ground::NoneEligible, counts);
        };
        let crux = Crux {
            group: group.clone(),
            counts: found.counts,
            groups: groups.len(),
            undecided: with(Decision::Inconclusive).count(),
            alike: with(found.decision()).count(),
            ..found.crux.as_deref().cloned().unwrap_or_default()
        };
        let estimate = found.estimate.as_ref().map(|own| placed(group, own));
        Self {
            counts,
            estimate,
            estimates,
            gaps,
            answers,
            details,
            crux: Some(Box::new(crux)),
            ..found.clone()
        }
    }

    pub fn decision(&self) -> Decision {
        if self.objection.is_some() { Decision::Inconclusive } else { self.shown }
    }

    /// Those of its groups or objectives, or else its only one.
    pub fn all_estimates(&self) -> &[Estimate] {
        if self.estimates.is_empty() { self.estimate.as_slice() } else { &self.estimates }
    }
}
