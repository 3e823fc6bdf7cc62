//! An attempt's plots: its fits or intervals, and then each checked metric over its trials.

use super::parameters::{self, Parameter};
use super::plot::{Plot, Point, Series};
use super::{answer_plot, fit_plot, interval_plot, margin_plot};
use crate::base::error::Result;
use crate::base::limits::PLOT_POINTS;
use crate::evidence::check::Check;
use crate::evidence::metrics::{self, Metrics};
use crate::evidence::race::Race;
use crate::evidence::trial::{Outcome, Role};
use crate::ledger::attempt::Attempt;
use crate::ledger::event::Trial;
use crate::rules::tally::Counts;
use crate::store::record::Record;
use crate::store::trials::with_trials;

fn measure(check: &Check, trial: &Trial) -> Option<f64> {
    let number = |name: &str| {
        let value = metrics::lookup(trial.metrics.as_ref()?, name)?;
        value.as_f64().or(value.as_bool().map(f64::from))
    };
    check.measure(number).filter(|value| value.is_finite())
}

/// The trials that are drawn: about [`PLOT_POINTS`], with the first failures, the nearest misses and the counterexample among them.
fn sample(record: &Record, attempt: &Attempt) -> Result<Vec<Trial>> {
    let stride = attempt.trials().div_ceil(PLOT_POINTS).max(1);
    let mut seen = Counts::default();
    let searched = margin_plot::deciding_check(attempt);
    let mut least = f64::MAX;
    let mut lows = 0;
    let is_shown = |trial: &Trial| {
        let margin = searched
            .filter(|_| trial.spec().is_of_a_case())
            .and_then(|check| margin_plot::margin(check, trial));
        let is_a_low = margin.is_some_and(|margin| margin < least);
        least = least.min(margin.unwrap_or(least));
        lows += u64::from(is_a_low);
        *seen.of(trial.outcome) += 1;
        let has_failed = matches!(trial.outcome, Outcome::Violation | Outcome::Invalid);
        let is_telling = trial.role != Role::Case || has_failed && *seen.of(trial.outcome) <= PLOT_POINTS / 4;
        // Every n-th trial of a grid could be one row of it, so the golden ratio scatters the choice.
        let is_drawn = trial.index.wrapping_mul(0x9E37_79B9_7F4A_7C15) <= u64::MAX / stride;
        let is_own =
            !matches!(trial.role, Role::Repeat | Role::Calibration | Role::Analysis) && !trial.shrinking;
        is_counterexample(attempt, trial)
            || is_own && (is_telling || is_drawn || is_a_low && lows <= PLOT_POINTS / 4)
    };
    let checked = |found: Metrics| attempt.evidence.checked(&found);
    let slim = |trial: Trial| Trial { metrics: trial.metrics.map(checked), ..trial };
    with_trials(record, attempt, |trials| trials.filter(is_shown).map(slim).collect())
}

pub fn is_counterexample(attempt: &Attempt, trial: &Trial) -> bool {
    attempt.rule.counterexample().is_some_and(|witness| witness.spec.index == trial.index)
}

struct Plotter<'a> {
    attempt: &'a Attempt,
    trials: &'a [Trial],
    parameters: Vec<Parameter>,
}

impl Plotter<'_> {
    fn point(&self, trial: &Trial, place: [f64; 2]) -> Point {
        let is_counterexample = is_counterexample(self.attempt, trial);
        Point { role: trial.role, is_counterexample, ..Point::plain(place, trial.outcome) }
    }

    fn empty(&self, quantity: String, across: Option<&Parameter>) -> Plot {
        Plot {
            quantity,
            x_label: across.map_or("trial", |across| &across.name).to_owned(),
            is_counted: across.is_none(),
            x_names: across.map(|across| across.names.clone()).unwrap_or_default(),
            is_thinned: self.attempt.trials() > PLOT_POINTS,
            ..Plot::default()
        }
    }

    /// A line for each set of the other parameters' values, unless those are too many.
    fn series(&self, place: impl Fn(&Trial) -> Option<[f64; 2]>) -> Vec<Series> {
        let others = self.parameters.get(1..).unwrap_or_default();
        let mut all: Vec<Series> = Vec::new();
        for trial in self.trials.iter().filter(|trial| trial.role == Role::Case && !trial.shrinking) {
            let name = parameters::series_of(&trial.case, others);
            match all.iter_mut().find(|series| series.name == name) {
                Some(series) => series.points.extend(place(trial)),
                None => all.push(Series { name, points: Vec::from_iter(place(trial)) }),
            }
            if others.is_empty() || all.len() > parameters::SERIES {
                return Vec::new();
            }
        }
        all.retain(|series| !series.points.is_empty());
        for series in &mut all {
            series.points.sort_by(|a, b| a[0].total_cmp(&b[0]));
            // Trials that repeat a case are joined at their mean.
            let mean =
                |same: &[[f64; 2]]| [same[0][0], same.iter().map(|[_, y]| y / same.len() as f64).sum()];
            series.points = series.points.chunk_by(|a, b| a[0] == b[0]).map(mean).collect();
        }
        all
    }

    /// The quantity of `checks`, each of which is an `expect`, a `where` or a `given`.
    fn metric(&self, checks: &[(&str, &Check)]) -> Option<Plot> {
        let (_, first) = checks.first()?;
        let across = self.parameters.first().filter(|across| across.fits_an_axis());
        let x =
            |trial: &Trial| across.map_or(Some(trial.index as f64 + 1.0), |across| across.of(&trial.case));
        let place = |trial: &Trial| {
            Some([x(trial)?, measure(first, trial).filter(|_| trial.outcome != Outcome::Invalid)?])
        };
        let expected = || checks.iter().filter(|(key, _)| *key != "given");
        let point = |trial: &Trial| {
            let found = trial.metrics.as_ref()?;
            let is_within = expected().all(|(_, check)| check.holds(found) == Ok(true));
            Some(Point { is_within, ..self.point(trial, place(trial)?) })
        };
        Some(Plot {
            checks: checks.iter().map(|(key, check)| format!("{key} {check}")).collect(),
            thresholds: checks.iter().filter_map(|(_, check)| check.threshold()).collect(),
            points: self.trials.iter().filter_map(point).collect(),
            invalid: self
                .trials
                .iter()
                .filter(|trial| trial.outcome == Outcome::Invalid)
                .filter_map(x)
                .collect(),
            series: across.map(|_| self.series(place)).unwrap_or_default(),
            ..self.empty(first.subject(), across)
        })
    }

    /// Each trial's outcome over the two parameters that vary most.
    fn map(&self) -> Option<Plot> {
        let [x, y, ..] = &self.parameters[..] else { return None };
        let point = |trial: &Trial| Some(self.point(trial, [x.of(&trial.case)?, y.of(&trial.case)?]));
        y.is_numeric().then(|| Plot {
            checks: vec![format!("the outcome at each {} and {}", x.name, y.name)],
            is_map: true,
            points: self.trials.iter().filter_map(point).collect(),
            ..self.empty(y.name.clone(), Some(x))
        })
    }
}

/// A plot for each checked quantity that has a number, those of `expect` first, and then a map.
pub fn plots(record: &Record, attempt: &Attempt) -> Result<Vec<Plot>> {
    let evidence = &attempt.evidence;
    let trials = sample(record, attempt)?;
    let plotter = Plotter { attempt, trials: &trials, parameters: parameters::varying(&trials) };
    let key = if evidence.rule.chooses() { "where" } else { "expect" };
    let expect = evidence.criteria().expect.iter().map(|check| (key, check));
    let mut by_quantity: Vec<Vec<(&str, &Check)>> = Vec::new();
    for (key, check) in expect.chain(evidence.given.iter().map(|check| ("given", check))) {
        match by_quantity.iter_mut().find(|own| own[0].1.subject() == check.subject()) {
            Some(own) => own.push((key, check)),
            None => by_quantity.push(vec![(key, check)]),
        }
    }
    let mut plots = answer_plot::plots(attempt);
    plots.extend(fit_plot::plots(record, attempt)?);
    plots.extend(interval_plot::plots(record, attempt)?);
    plots.extend(evidence.rule.race().and_then(|race| gains(race, &trials)));
    if let Some(check) = margin_plot::deciding_check(attempt) {
        let cases: Vec<&Trial> = trials.iter().filter(|trial| trial.spec().is_of_a_case()).collect();
        plots.push(margin_plot::plot(check, &cases, plotter.empty(String::new(), None)));
    }
    plots.extend(by_quantity.iter().filter_map(|checks| plotter.metric(checks)));
    plots.extend(plotter.map().filter(|_| !by_quantity.is_empty()));
    plots.retain(|plot| !plot.points.is_empty());
    Ok(plots)
}

/// What the entrant of `race` gained over its rival in each trial.
fn gains(race: &Race, trials: &[Trial]) -> Option<Plot> {
    let own = race.entrant();
    let rival = race.rival()?;
    let point = |trial: &Trial| {
        let score = |arm| metrics::lookup(trial.metrics.as_ref()?, &race.metric_of(arm))?.as_f64();
        Some(Point::plain([trial.index as f64 + 1.0, race.gain(score(own)?, score(rival)?)], trial.outcome))
    };
    Some(Plot {
        quantity: format!("gain in {}", race.metric),
        checks: vec![format!("the {own} against the {rival}; the mean must lie above {}", race.margin)],
        thresholds: vec![race.margin],
        x_label: "trial".to_owned(),
        is_counted: true,
        points: trials.iter().filter(|trial| trial.outcome != Outcome::Invalid).filter_map(point).collect(),
        invalid: trials
            .iter()
            .filter(|trial| trial.outcome == Outcome::Invalid)
            .map(|trial| trial.index as f64 + 1.0)
            .collect(),
        logs: Some([false; 2]),
        ..Plot::default()
    })
}
