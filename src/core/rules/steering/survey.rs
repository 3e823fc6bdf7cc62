//! What a model of all the trials says of them afterwards: a point's losses without their luck, and what mattered.

use super::dice::RandomStream;
use super::fitting::Fitting;
use super::history::{History, ScoredSite, lowest_first, telling};
use super::process::Process;
use super::search::{DomainPoint, Margins, SteeringInput};
use super::space::Space;

const MOST_READINGS: usize = 300;
/// The pairs of places over which each parameter's effect is averaged.
const DRAWS: usize = 400;

fn model(search: &SteeringInput, space: &Space, sites: &[ScoredSite]) -> Option<Process> {
    let centre = lowest_first(sites).first().or(sites.first())?.reading.place;
    Fitting { is_wary: false, ..Fitting::wide(space, None, search.is_noisy) }.fit(&telling(
        sites,
        centre,
        MOST_READINGS,
    ))
}

/// The losses and the margins that each of `points` can be expected to have.
pub fn expected(search: &SteeringInput, points: &[DomainPoint]) -> Vec<Margins> {
    let space = Space::new(search);
    let history = History::new(search, &space);
    let places = Vec::from_iter(points.iter().map(|point| space.place_of(point)));
    let column = |sites: Vec<ScoredSite>| -> Vec<f64> {
        let Some(model) = model(search, &space, &sites) else {
            return vec![sites.first().map_or(0.0, |site| site.reading.value); places.len()];
        };
        places.iter().map(|place| model.warp.undo(model.mean(place))).collect()
    };
    let losses = Vec::from_iter((0..history.checks()).map(|loss| column(history.margins(loss))));
    let margins = Vec::from_iter(history.groups_of_given().map(column));
    let row = |columns: &[Vec<f64>], at: usize| columns.iter().map(|column| column[at]).collect();
    (0..places.len()).map(|at| Margins { expect: row(&losses, at), given: row(&margins, at) }).collect()
}

/// The share that each range, and then each listed parameter, has in how `loss` varies. They are Sobol's total indices
/// of the model, scaled to a sum of 1.
pub fn importance(search: &SteeringInput, loss: usize) -> Option<Vec<f64>> {
    let space = Space::new(search);
    let model = model(search, &space, &History::new(search, &space).margins(loss))?;
    let mean = |mut place: Vec<f64>| {
        space.snap(&mut place);
        model.mean(&place)
    };
    let mut dice = RandomStream::new(search.entropy);
    let mut effects = vec![0.0; space.parameters()];
    for _ in 0..DRAWS {
        let [own, other] = [(); 2].map(|()| space.drawn_within(|_| [0.0, 1.0], &mut dice));
        let base = mean(own.clone());
        for (parameter, effect) in effects.iter_mut().enumerate() {
            let mut moved = own.clone();
            space.coordinates_of(parameter).for_each(|at| moved[at] = other[at]);
            *effect += (mean(moved) - base).powi(2);
        }
    }
    let sum: f64 = effects.iter().sum();
    (sum > 0.0).then(|| effects.iter().map(|effect| effect / sum).collect())
}
