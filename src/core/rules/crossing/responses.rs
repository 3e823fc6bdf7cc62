//! The trials of a search for a threshold, by their place.

use serde::{Deserialize, Serialize};

use super::goal::CrossingGoal;
use crate::base::limits::UNUSABLE_PLACES;
use crate::rules::detail::Tried;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Responses {
    /// In the order of their places.
    pub all: Vec<Tried>,
}

impl Responses {
    /// The position of `place`, or else the one that it would have.
    pub fn position(&self, place: f64) -> Result<usize, usize> {
        self.all.binary_search_by(|tried| tried.place.total_cmp(&place))
    }

    pub fn at(&self, place: f64) -> Tried {
        self.position(place).map_or(Tried { place, ..Tried::default() }, |at| self.all[at])
    }

    /// Counts a trial. `holds` is nothing if it was lost.
    pub fn add(&mut self, place: f64, holds: Option<bool>) {
        let at = self.position(place).unwrap_or_else(|at| {
            self.all.insert(at, Tried { place, ..Tried::default() });
            at
        });
        let tried = &mut self.all[at];
        tried.holds += u64::from(holds == Some(true));
        tried.valid += u64::from(holds.is_some());
        tried.lost += u64::from(holds.is_none());
    }

    pub fn runs(&self) -> u64 {
        self.all.iter().map(Tried::runs).sum()
    }

    /// The places that have had a valid trial.
    pub fn usable(&self) -> impl DoubleEndedIterator<Item = &Tried> {
        self.all.iter().filter(|tried| tried.valid > 0)
    }

    /// The first and the last of those.
    pub fn ends(&self) -> Option<[Tried; 2]> {
        Some([*self.usable().next()?, *self.usable().next_back()?])
    }

    pub fn has_too_many_unusable(&self) -> bool {
        self.all.len() - self.usable().count() >= UNUSABLE_PLACES
    }

    /// The places strictly between two others.
    pub fn within(&self, [from, to]: [f64; 2]) -> impl Iterator<Item = &Tried> {
        self.all.iter().filter(move |tried| from < tried.place && tried.place < to)
    }

    pub fn untried(&self, mut places: Vec<f64>) -> Vec<f64> {
        places.retain(|place| self.position(*place).is_err());
        places
    }

    /// Each two neighbours that lie on different sides, among the places that `side` gives one.
    pub fn changes(&self, side: impl Fn(&Tried) -> Option<bool>) -> Vec<[f64; 2]> {
        let sides = Vec::from_iter(self.usable().filter_map(|tried| Some((tried.place, side(tried)?))));
        sides.windows(2).filter(|pair| pair[0].1 != pair[1].1).map(|pair| [pair[0].0, pair[1].0]).collect()
    }

    /// A new place in the gap between neighbours that `is_wanted` takes. A gap beside a usable place comes first, since
    /// unusable ones come in stretches, and then the widest.
    fn in_a_gap(&self, goal: CrossingGoal, is_wanted: impl Fn(&[Tried]) -> bool) -> Option<f64> {
        let axis = goal.axis();
        let usable = |pair: &[Tried]| pair.iter().filter(|tried| tried.valid > 0).count();
        let is_open = |pair: &&[Tried]| usable(pair) == 2 || pair[1].place - pair[0].place > goal.finest();
        let gaps = self.all.windows(2).filter(|pair| is_wanted(pair)).filter(is_open).filter_map(|pair| {
            let width = axis.coordinate(pair[1].place) - axis.coordinate(pair[0].place);
            Some((usable(pair), width, axis.split([pair[0].place, pair[1].place])?))
        });
        gaps.max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))).map(|(.., place)| place)
    }

    pub fn new_place_within(&self, goal: CrossingGoal, [from, to]: [f64; 2]) -> Option<f64> {
        self.in_a_gap(goal, |pair| from <= pair[0].place && pair[1].place <= to)
    }

    /// A change may hide between the outermost usable place and an unusable one beyond it.
    pub fn new_place_beyond_the_ends(&self, goal: CrossingGoal) -> Option<f64> {
        let [first, last] = self.ends()?;
        self.in_a_gap(goal, |pair| pair[1].place == first.place || pair[0].place == last.place)
    }
}
