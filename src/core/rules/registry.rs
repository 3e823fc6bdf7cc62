//! The one place that pairs each rule's sampler with its decider.

use serde::{Deserialize, Serialize};

use super::decider::Decider;
use super::deciders::across::Across;
use super::deciders::all::All;
use super::deciders::best::Best;
use super::deciders::bounded_mean::Bounded;
use super::deciders::count::Count;
use super::deciders::equivalence::{self, Equivalence};
use super::deciders::estimated_rate::EstimatedRate;
use super::deciders::final_test::FinalTestRule;
use super::deciders::grouped::Grouped;
use super::deciders::mean::{Mean, MeanMethod};
use super::deciders::quantile::Quantile;
use super::deciders::race::RaceRule;
use super::deciders::rate::Rate;
use super::deciders::sensitivity::Sensitivity;
use super::deciders::steady::Steady;
use super::deciders::threshold::Threshold;
use super::deciders::unbounded_mean::Unbounded;
use super::earlier::mean::PlainStudent;
use super::earlier::{self, EveryCorner};
use super::sampler::{Next, Sampler, Seen};
use super::samplers::analysing::Analysing;
use super::samplers::chooser::Chooser;
use super::samplers::confirming::Confirming;
use super::samplers::draws::Draws;
use super::samplers::grid::Grid;
use super::samplers::placements::{Bracketing, Elimination, PickAndFreeze};
use super::samplers::race::RaceRounds;
use super::samplers::replicating::Replicating;
use super::samplers::rounds::GroupRounds;
use super::samplers::search::{GuidedSearch, SearchTerms};
use super::terms::Terms;
use crate::base::digest::Digest;
use crate::base::limits::{REAL_BISECTIONS, SHARED_BISECTIONS};
use crate::evidence::cases::Case;
use crate::evidence::contract::Evidence;
use crate::evidence::domain::KnownViolation;
use crate::evidence::race::RaceStage;
use crate::evidence::rule::RuleSpec;

/// Declares an enum of the types behind a trait. Unlike a trait object, it can be saved in a checkpoint.
macro_rules! one_of {
    ($(#[$meta:meta])* $name:ident for $behind:ident { $($variant:ident($type:ty)),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub enum $name {
            $($variant(Box<$type>)),+
        }

        impl $name {
            pub fn get(&self) -> &dyn $behind {
                match self {
                    $(Self::$variant(inner) => &**inner),+
                }
            }

            pub fn get_mut(&mut self) -> &mut dyn $behind {
                match self {
                    $(Self::$variant(inner) => &mut **inner),+
                }
            }
        }

        $(impl From<$type> for $name {
            fn from(inner: $type) -> Self {
                Self::$variant(Box::new(inner))
            }
        })+
    };
}

one_of!(AnyDecider for Decider {
    All(All),
    Count(Count),
    Rate(Steady<Rate>),
    Rates(Grouped<Steady<Rate>>),
    BoundedMean(Steady<Mean<Bounded>>),
    BoundedMeans(Grouped<Steady<Mean<Bounded>>>),
    Mean(Steady<Mean<Unbounded>>),
    Means(Grouped<Steady<Mean<Unbounded>>>),
    EarlierMean(Mean<PlainStudent>),
    EarlierMeans(Grouped<Mean<PlainStudent>>),
    EstimatedRates(Grouped<Steady<EstimatedRate>>),
    BoundedEquivalences(Grouped<Equivalence<Steady<Mean<Bounded>>>>),
    Equivalences(Grouped<Equivalence<Steady<Mean<Unbounded>>>>),
    Quantiles(Grouped<Steady<Quantile>>),
    Thresholds(Grouped<Threshold>),
    Bests(Grouped<Best>),
    Sensitivities(Grouped<Sensitivity>),
    Across(Across),
    Race(RaceRule),
    Final(FinalTestRule),
});

one_of!(AnySampler for Sampler {
    Planned(Planned),
    Confirming(Confirming<Replicating<GuidedSearch<Planned>>>),
    Analysing(Analysing<Replicating<Planned>>),
    Race(RaceRounds),
Bracketing(Chooser<Bracketing>),
Elimination(Chooser<Elimination>),
PickAndFreeze(Chooser<PickAndFreeze>),
});

one_of!(
    /// The trials that follow from the contract alone. Under `trials_of` they are those of the other claim's rule.
    Planned for Sampler {
        Grid(Grid),
        Draws(Draws),
        Groups(GroupRounds),
        EveryCorner(EveryCorner),
    }
);

impl Sampler for Planned {
    fn next(&mut self, seen: Seen) -> Next {
        self.get_mut().next(seen)
    }

    fn case(&self, evidence: &Evidence, entropy: Digest, position: u64) -> Option<Case> {
        self.get().case(evidence, entropy, position)
    }
}

/// What an attempt's choice of trials rests on, beside its evidence.
#[derive(Clone, Debug, Default)]
pub struct SamplingTerms {
    /// Whether another claim judges its trials, so that every planned one must run.
    pub lends_trials: bool,
    pub known: Vec<KnownViolation>,
    /// What the order of its rounds follows from.
    pub order_key: Digest,
    /// How many trials it borrows, where noise made those more than the contract plans.
    pub borrowed: Option<u64>,
    /// Whether the trials that it borrows are known to print the same when they are repeated.
    pub is_reproduced: bool,
}

/// A sampler with the most cases that it names: those that the contract plans, and those that outcomes lead to.
pub struct Sampling {
    pub sampler: AnySampler,
    pub planned: u64,
    pub steered: u64,
}

/// `test`, or the same in each group. `bounds` are those that the rule itself sets its estimate.
fn in_groups<D: Decider + Clone>(spec: &RuleSpec, test: D, bounds: Vec<f64>) -> AnyDecider
where
    AnyDecider: From<D> + From<Grouped<D>>,
{
    if spec.by().is_empty() { test.into() } else { Grouped::new(test, bounds).into() }
}

/// `test` in each group, also where all the cases are one.
fn in_each_group<D: Decider + Clone>(test: D) -> AnyDecider
where
    AnyDecider: From<Grouped<D>>,
{
    Grouped::new(test, Vec::new()).into()
}

/// The test of a mean by `method`, or two of them where `evidence` states an equivalence.
fn mean_by<M: MeanMethod + Clone + 'static>(evidence: &Evidence, method: M) -> AnyDecider
where
    AnyDecider:
        From<Steady<Mean<M>>> + From<Grouped<Steady<Mean<M>>>> + From<Grouped<Equivalence<Steady<Mean<M>>>>>,
{
    let test = Steady::mean_of(Mean::new(method));
    match equivalence::is_stated_by(evidence) {
        true => in_each_group(Equivalence::new(test)),
        false => in_groups(&evidence.rule, test, Vec::new()),
    }
}

pub fn decider(evidence: &Evidence) -> AnyDecider {
    let spec = &evidence.rule;
    match *spec {
        RuleSpec::All {} => All::default().into(),
        RuleSpec::Count { at_least, of } => Count { at_least, of }.into(),
        RuleSpec::Rate { at_least: Some(bound), .. } => {
            in_groups(spec, Steady::rate_of(Rate::new(bound), Some(bound)), vec![bound])
        }
        RuleSpec::Rate { at_least: None, .. } => {
            in_each_group(Steady::rate_of(EstimatedRate::default(), None))
        }
        RuleSpec::Mean { bounds: Some(bounds), .. } => mean_by(evidence, Bounded::new(bounds)),
        RuleSpec::Mean { bounds: None, .. } => mean_by(evidence, Unbounded::default()),
        RuleSpec::Quantile { p, .. } => in_each_group(Steady::mean_of(Quantile::new(p))),
        RuleSpec::Threshold { .. } => in_each_group(Threshold::default()),
        RuleSpec::Best { .. } => in_each_group(Best::default()),
        RuleSpec::Sensitivity { .. } => in_each_group(Sensitivity::default()),
        RuleSpec::Across { .. } => Across::default().into(),
        RuleSpec::Race(ref race) if race.stage == RaceStage::Final => FinalTestRule::default().into(),
        RuleSpec::Race(_) => RaceRule::default().into(),
    }
}

/// That of an attempt, which a stored record may judge by earlier semantics.
pub fn decider_under(terms: Terms) -> AnyDecider {
    match &terms.evidence.rule {
        spec @ RuleSpec::Mean { bounds: None, .. } if terms.is_earlier => {
            in_groups(spec, Mean::new(PlainStudent), vec![])
        }
        _ => decider(terms.evidence),
    }
}

pub fn sampling(terms: Terms, sampling: SamplingTerms) -> Sampling {
    let (cases, planned) = planned(terms, &sampling);
    let (sampler, steered) = match terms.evidence.rule {
        RuleSpec::All {} => search(cases, terms, sampling),
        RuleSpec::Across { .. } => (Analysing::new(Replicating::new(cases)).into(), 0),
        RuleSpec::Race(_) => (RaceRounds::default().into(), 0),
        RuleSpec::Threshold { .. } => (Chooser::<Bracketing>::new(terms.evidence).into(), 0),
        RuleSpec::Best { .. } => (Chooser::<Elimination>::new(terms.evidence).into(), 0),
        RuleSpec::Sensitivity { .. } => (Chooser::<PickAndFreeze>::new(terms.evidence).into(), 0),
        RuleSpec::Count { .. }
        | RuleSpec::Rate { .. }
        | RuleSpec::Mean { .. }
        | RuleSpec::Quantile { .. } => (cases.into(), 0),
    };
    Sampling { sampler, planned, steered }
}

fn planned(terms: Terms, sampling: &SamplingTerms) -> (Planned, u64) {
    let evidence = terms.evidence;
    let rule = evidence.sampling_rule();
    let cases = match rule.draws() {
        Some(_) if rule.by().is_empty() => Draws::default().into(),
        Some(_) => GroupRounds::new(evidence).into(),
        None if terms.is_earlier => {
            let grid = EveryCorner::new(evidence);
            let size = grid.0.size;
            return (grid.into(), size);
        }
        None if let Some(borrowed) = sampling.borrowed => {
            return (Grid::of(borrowed, evidence).into(), borrowed);
        }
        None => Grid::new(evidence).into(),
    };
    (cases, evidence.planned())
}

fn search(cases: Planned, terms: Terms, sampling: SamplingTerms) -> (AnySampler, u64) {
    let Terms { evidence, is_earlier, takes_seed, .. } = terms;
    let SamplingTerms { lends_trials, known, .. } = sampling;
    let probes = if is_earlier { 0 } else { evidence.probes() };
    let steered = probes + known.len() as u64;
    let mixes = !lends_trials && evidence.trials_of.is_none();
    let shared = SHARED_BISECTIONS / evidence.ranges.len().max(1) as u32;
    let bisections = if is_earlier { earlier::REAL_BISECTIONS } else { shared.clamp(1, REAL_BISECTIONS) };
    let search = GuidedSearch::new(cases, evidence, SearchTerms { probes, known, mixes, takes_seed });
    (Confirming::new(Replicating::new(search), mixes && probes > 0, bisections).into(), steered)
}
