//! The trials so far, as places and margins that a model can take.

use super::process::ModelReading;
use super::search::{Aim, ObservedPoint, SteeringInput};
use super::space::{Space, UnitPlace, squared_distance};

/// Margins are held within this and its inverse, so that their differences and ratios stay finite.
const HUGE: f64 = 1e100;
/// How fast the readings of a model thin out with the squared distance from its centre, and with their rank.
const THINNING: f64 = 0.85;
const RANK_THINNING: f64 = 1.2;

fn tame(margin: f64) -> f64 {
    match margin.abs() {
        size if size < 1.0 / HUGE => 0.0,
        size if size.is_nan() => HUGE,
        _ => margin.clamp(-HUGE, HUGE),
    }
}

pub fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_unstable_by(f64::total_cmp);
    values
}

/// A trial that has a value of the margin in work.
#[derive(Clone, Copy)]
pub struct ScoredSite<'a> {
    pub reading: ModelReading<'a>,
    pub is_steered: bool,
    pub is_eligible: bool,
}

/// The eligible `sites`, the lowest first.
pub fn lowest_first<'a>(sites: &[ScoredSite<'a>]) -> Vec<ScoredSite<'a>> {
    let mut order: Vec<ScoredSite> = sites.iter().filter(|site| site.is_eligible).copied().collect();
    order.sort_by(|a, b| a.reading.value.total_cmp(&b.reading.value));
    order
}

/// The steered trials among `sites` since the first eligible one whose value `is_low`.
pub fn stall<'a>(sites: impl Iterator<Item = &'a ScoredSite<'a>>, is_low: impl Fn(f64) -> bool) -> f64 {
    let since = sites.skip_while(|site| !(site.is_eligible && is_low(site.reading.value)));
    since.skip(1).filter(|site| site.is_steered).count() as f64
}

/// Up to `count` of `sites`, the most telling first. They lie densely near `centre` and among low values, and thinly
/// elsewhere, so that a model of bounded size knows both the detail that matters and what is bad.
pub fn telling<'a>(sites: &[ScoredSite<'a>], centre: &[f64], count: usize) -> Vec<ModelReading<'a>> {
    let alike = vec![1.0; centre.len()];
    let values = sorted(sites.iter().map(|site| site.reading.value));
    let weight = |site: &ScoredSite| {
        let rank = values.partition_point(|value| *value < site.reading.value) as f64 / values.len() as f64;
        let away = squared_distance(site.reading.place, centre, &alike);
        libm::pow(away + 1e-30, -THINNING) * libm::pow(rank + 0.1, -RANK_THINNING)
    };
    let weights: Vec<f64> = sites.iter().map(weight).collect();
    // A site's worth is its weight times its squared distance from the nearest chosen one.
    let mut worths: Vec<f64> = weights.iter().map(|weight| weight * centre.len() as f64).collect();
    let mut chosen = Vec::new();
    while chosen.len() < count.min(sites.len()) {
        let next = (0..sites.len()).fold(0, |best, at| if worths[at] > worths[best] { at } else { best });
        chosen.push(sites[next].reading);
        worths[next] = -1.0;
        for ((worth, weight), site) in worths.iter_mut().zip(&weights).zip(sites) {
            *worth =
                worth.min(weight * squared_distance(site.reading.place, sites[next].reading.place, &alike));
        }
    }
    chosen
}

/// The indices of the `count` of `places` that are nearest to `centre`.
pub fn nearest<'a>(
    places: impl Iterator<Item = &'a [f64]>,
    centre: &[f64],
    relevance: &[f64],
    count: usize,
) -> Vec<usize> {
    let mut order: Vec<_> = places.map(|place| squared_distance(place, centre, relevance)).zip(0..).collect();
    order.sort_by(|a, b| a.0.total_cmp(&b.0));
    order.into_iter().take(count).map(|(_, index)| index).collect()
}

/// For each trial, its margin on the `given` check `check` in units of the usual one. None if no trial fails the check.
fn scaled_given(search: &SteeringInput, check: usize) -> Option<Vec<f64>> {
    let seen = search.seen;
    let margin = |one: &ObservedPoint| Some(tame(*one.margins.as_ref()?.given.get(check)?));
    let sizes = sorted(seen.iter().filter_map(margin).map(f64::abs).filter(|size| *size > 0.0));
    let unit = sizes.get(sizes.len() / 2)?;
    // A margin of 0 fails `count > 0`, but is the only way to meet `errors <= 0`.
    let zero = if seen.iter().filter_map(margin).any(|margin| margin > 0.0) { -0.5 } else { 0.5 };
    let scale = |one: &ObservedPoint| {
        let exact = *one.margins.as_ref()?.given.get(check)?;
        Some(match tame(exact) {
            // The best values often lie on the bound, so it must count on its own side and make no cliff.
            0.0 if search.aim == Aim::Lowest => (if exact > 0.0 { 0.5 } else { -0.5 }) * sizes[0] / unit,
            0.0 => zero,
            margin => margin / unit,
        })
    };
    let scaled: Vec<f64> = seen.iter().map(|one| scale(one).unwrap_or(HUGE)).collect();
    scaled.iter().any(|margin| *margin < 0.0).then_some(scaled)
}

pub struct History<'a> {
    pub seen: &'a [ObservedPoint],
    pub places: Vec<UnitPlace>,
    pub pending: Vec<UnitPlace>,
    /// Each trial's least margin in each of two groups of the `given` checks that some trial has failed. A model of
    /// every such check would take too long.
    givens: Vec<Vec<f64>>,
}

impl<'a> History<'a> {
    pub fn new(search: &SteeringInput<'a>, space: &Space) -> Self {
        let checks = search.seen.iter().filter_map(|one| Some(one.margins.as_ref()?.given.len())).max();
        let mut givens: Vec<Vec<f64>> = Vec::new();
        for (at, scaled) in
            (0..checks.unwrap_or(0)).filter_map(|check| scaled_given(search, check)).enumerate()
        {
            match givens.get_mut(at % 2) {
                Some(group) => {
                    group.iter_mut().zip(scaled).for_each(|(least, margin)| *least = least.min(margin))
                }
                None => givens.push(scaled),
            }
        }
        Self {
            seen: search.seen,
            places: search.seen.iter().map(|one| space.place_of(&one.point)).collect(),
            pending: search.pending.iter().map(|point| space.place_of(point)).collect(),
            givens,
        }
    }

    pub fn checks(&self) -> usize {
        self.seen.iter().filter_map(|one| Some(one.margins.as_ref()?.expect.len())).max().unwrap_or(0)
    }

    pub fn crashes(&self) -> Vec<&[f64]> {
        let crashed = self.seen.iter().zip(&self.places).filter(|(one, _)| one.margins.is_none());
        crashed.map(|(_, place)| place.as_slice()).collect()
    }

    fn least_given(&self, trial: usize) -> f64 {
        self.givens.iter().map(|group| group[trial]).fold(HUGE, f64::min)
    }

    /// The trials for whose number `value` has one, in their order.
    fn sites(&self, value: impl Fn(usize) -> Option<f64>) -> Vec<ScoredSite<'_>> {
        let site = |trial: usize| {
            let trials = self.seen[trial].trials.max(1) as f64;
            let reading = ModelReading { place: &self.places[trial], value: tame(value(trial)?), trials };
            Some(ScoredSite {
                reading,
                is_steered: self.seen[trial].is_steered,
                is_eligible: self.least_given(trial) > 0.0 && !self.seen[trial].is_partial,
            })
        };
        (0..self.seen.len()).filter_map(site).collect()
    }

    /// The margins of the `expect` check `check`.
    pub fn margins(&self, check: usize) -> Vec<ScoredSite<'_>> {
        self.sites(|trial| self.seen[trial].margins.as_ref()?.expect.get(check).copied())
    }

    /// How far each trial is from being eligible.
    pub fn shortfalls(&self) -> Vec<ScoredSite<'_>> {
        self.sites(|trial| self.seen[trial].margins.as_ref().map(|_| -self.least_given(trial)))
    }

    /// The least margin in each group of the `given` checks that some trial has failed.
    pub fn groups_of_given(&self) -> impl Iterator<Item = Vec<ScoredSite<'_>>> {
        self.givens.iter().map(|group| self.sites(|trial| Some(group[trial]).filter(|margin| *margin < HUGE)))
    }

    /// The values that must be over 0 for a trial to count: the groups of `given` checks, and 1 or else `crash`.
    pub fn conditions(&self, crash: f64) -> Vec<Vec<ScoredSite<'_>>> {
        let survival = self.sites(|trial| Some(if self.seen[trial].margins.is_some() { 1.0 } else { crash }));
        let all = self.groups_of_given().chain([survival]);
        all.filter(|sites| sites.iter().any(|site| site.reading.value < 0.0)).collect()
    }
}
