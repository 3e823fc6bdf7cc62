//! The trials so far, as places and margins that a model can take.

use super::process::{Process, Sample};
use super::space::{Place, Space, squared_distance};
use super::{Margins, Observation, Search};

/// Margins are held within this, so that their differences stay finite.
const HUGE: f64 = 1e150;

pub fn tame(margin: f64) -> f64 {
    if margin.is_nan() { HUGE } else { margin.clamp(-HUGE, HUGE) + 0.0 }
}

/// A trial that has a value of the margin in work.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub sample: Sample<'a>,
    /// Its number among all trials.
    pub index: usize,
    pub is_steered: bool,
    pub is_eligible: bool,
}

pub struct History<'a> {
    pub seen: &'a [Observation],
    pub places: Vec<Place>,
    pub pending: Vec<Place>,
}

/// Up to `count` of `sites`, with the most telling first. They lie densely around `centre` and ever more thinly
/// away from it, so that a model of bounded size knows both the detail there and what is bad elsewhere.
pub fn telling<'a>(sites: &[Site<'a>], centre: &[f64], relevance: &[f64], count: usize) -> Vec<Sample<'a>> {
    let away: Vec<f64> =
        sites.iter().map(|site| squared_distance(site.sample.place, centre, relevance)).collect();
    let weights: Vec<f64> = away.iter().map(|away| libm::pow(away + 1e-12, -1.0)).collect();
    let mut room = vec![relevance.iter().sum::<f64>(); sites.len()];
    let mut chosen = Vec::new();
    while chosen.len() < count.min(sites.len()) {
        let worth = |at: usize| room[at] * weights[at];
        let next = (0..sites.len()).fold(0, |best, at| if worth(at) > worth(best) { at } else { best });
        chosen.push(sites[next].sample);
        room[next] = -1.0;
        for (room, site) in room.iter_mut().zip(sites).filter(|(room, _)| **room > 0.0) {
            *room = room.min(squared_distance(site.sample.place, sites[next].sample.place, relevance));
        }
    }
    chosen
}

/// The `count` of `places` that are nearest to `centre`.
pub fn nearest<'a>(
    places: impl Iterator<Item = &'a Place>,
    centre: &[f64],
    relevance: &[f64],
    count: usize,
) -> Vec<&'a Place> {
    let mut places: Vec<_> =
        places.map(|place| (squared_distance(place, centre, relevance), place)).collect();
    places.sort_by(|a, b| a.0.total_cmp(&b.0));
    places.into_iter().take(count).map(|(_, place)| place).collect()
}

impl<'a> History<'a> {
    pub fn new(search: &Search<'a>, space: &Space) -> Self {
        Self {
            seen: search.seen,
            places: search.seen.iter().map(|one| space.place_of(&one.point)).collect(),
            pending: search.pending.iter().map(|point| space.place_of(point)).collect(),
        }
    }

    fn margins(&self) -> impl Iterator<Item = &Margins> {
        self.seen.iter().filter_map(|one| one.margins.as_ref())
    }

    pub fn checks(&self) -> usize {
        self.margins().map(|margins| margins.expect.len()).max().unwrap_or(0)
    }

    pub fn crashes(&self) -> impl Iterator<Item = &Place> {
        self.seen.iter().zip(&self.places).filter(|(one, _)| one.margins.is_none()).map(|(_, place)| place)
    }

    /// The trials for which `value` has one, in their order.
    pub fn sites(&self, value: impl Fn(Option<&Margins>) -> Option<f64>) -> Vec<Site<'_>> {
        let site = |(index, (one, place)): (usize, (&Observation, &'_ Place))| {
            let _ = place;
            Some(Site {
                sample: Sample {
                    place: &self.places[index],
                    value: tame(value(one.margins.as_ref())?),
                    trials: one.trials.max(1) as f64,
                },
                index,
                is_steered: one.is_steered,
                is_eligible: one
                    .margins
                    .as_ref()
                    .is_some_and(|margins| margins.given.iter().all(|margin| *margin >= 0.0)),
            })
        };
        self.seen.iter().zip(&self.places).enumerate().filter_map(site).collect()
    }

    /// The `given` checks that some trial has failed, each with the typical size of its margin.
    pub fn binding_givens(&self) -> Vec<(usize, f64)> {
        let count = self.margins().map(|margins| margins.given.len()).max().unwrap_or(0);
        let binding = |at: usize| {
            let margins: Vec<f64> = self
                .margins()
                .filter_map(|margins| margins.given.get(at))
                .map(|margin| tame(*margin))
                .collect();
            let mut sizes: Vec<f64> =
                margins.iter().map(|margin| margin.abs()).filter(|size| *size > 0.0).collect();
            sizes.sort_by(f64::total_cmp);
            margins.iter().any(|margin| *margin < 0.0).then(|| (at, sizes[sizes.len() / 2]))
        };
        (0..count).filter_map(binding).collect()
    }

    /// Models of what must be over 0 for a trial near `centre` to count.
    pub fn conditions(&self, centre: &[f64]) -> Vec<Process> {
        let givens = self.binding_givens();
        let groups = givens.chunks(givens.len().div_ceil(2).max(1));
        let mut all: Vec<_> =
            groups.map(|group| self.sites(|margins| Some(least_given(margins?, group)))).collect();
        all.push(self.sites(|margins| Some(if margins.is_some() { 1.0 } else { -1.0 })));
        all.retain(|sites| sites.iter().any(|site| site.sample.value < 0.0));
        let fit =
            |sites: &Vec<Site>| Process::fit(&telling(sites, centre, &vec![1.0; centre.len()], 90), 50, None);
        all.iter().filter_map(fit).collect()
    }
}

/// The least margin among `givens`, each in units of its typical size.
pub fn least_given(margins: &Margins, givens: &[(usize, f64)]) -> f64 {
    givens.iter().filter_map(|(at, size)| Some(margins.given.get(*at)? / size)).fold(HUGE, f64::min)
}
