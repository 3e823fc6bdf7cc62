//! What a model of all the trials says of them afterwards: each one's loss without its luck, and what mattered.

use super::dice::RandomStream;
use super::fitting::Fitting;
use super::history::{History, lowest_first, telling};
use super::process::Process;
use super::search::SteeringInput;
use super::space::Space;

const MOST_READINGS: usize = 300;
/// The pairs of places over which each parameter's effect is averaged.
const DRAWS: usize = 400;

fn model(
    search: &SteeringInput,
    space: &Space,
    history: &History,
    loss: usize,
    is_wary: bool,
) -> Option<Process> {
    let sites = history.margins(loss);
    let centre = lowest_first(&sites).first().or(sites.first())?.reading.place;
    Fitting { is_wary, ..Fitting::wide(space, None, search.is_noisy) }.fit(&telling(
        &sites,
        centre,
        MOST_READINGS,
    ))
}

/// For each point that was seen, a number that orders them by the first loss that they can be expected to have.
pub fn expected_order(search: &SteeringInput) -> Option<Vec<f64>> {
    let space = Space::new(search);
    let history = History::new(search, &space);
    let model = model(search, &space, &history, 0, true)?;
    Some(history.places.iter().map(|place| model.mean(place)).collect())
}

/// The share that each range, and then each listed parameter, has in how `loss` varies. They are Sobol's total indices
/// of the model, scaled to a sum of 1.
pub fn importance(search: &SteeringInput, loss: usize) -> Option<Vec<f64>> {
    let space = Space::new(search);
    let model = model(search, &space, &History::new(search, &space), loss, false)?;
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
