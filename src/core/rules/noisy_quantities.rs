//! Each kind of quantity for a noisy program: its value from the means of the cases, and an interval from their rounds.

use super::bends::{self, Polynomials};
use super::copies::GivenPoints;
use super::curve_fit::CurveModel;
use super::gap::Gap;
use super::moments::Moments;
use super::quantities::{self, Computed, Point};
use super::stats;
use crate::evidence::quantity::Quantity;

/// With more rounds than this, several are left out together.
const JACKKNIFE_BLOCKS: usize = 200;
/// Means that lie on a line pass for a curve with twice this chance, and for scattered with this one.
const FALSE_ALARM: f64 = 0.01;

/// Fewer means than this can leave their line only by a bend.
const FEWEST_TO_SCATTER: usize = 4;
/// A ratio's interval is twice as wide where the squared variation is half of this.
const SPREAD_WEIGHT: f64 = 10.0;

/// The points that the trials of each case gave one quantity, in the order of the rounds.
pub struct Replicates {
    /// In the order of their mean `x`.
    cases: Vec<Vec<Point>>,
    /// Whether every `y` is 0 or 1.
    is_binary: bool,
    /// How much less sure a mean is because each trial resembles the one before, whatever their cases.
    neighbour_factor: f64,
}

fn sum<'a>(points: impl Iterator<Item = &'a Point>, origin: Point) -> (Point, f64) {
    points.fold(([0.0; 2], 0.0), |([x, y], count), point| {
        ([x + (point[0] - origin[0]), y + (point[1] - origin[1])], count + 1.0)
    })
}

/// It is taken from the first point, so that a value which never changes stays exact.
fn mean(points: &[Point]) -> Point {
    let origin = points.first().copied().unwrap_or_default();
    let (total, count) = sum(points.iter(), origin);
    [0, 1].map(|axis| origin[axis] + total[axis] / count)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values
        .get(values.len().saturating_sub(1) / 2)
        .zip(values.get(values.len() / 2))
        .map_or(0.0, |(a, b)| a.midpoint(*b))
}

/// The median, and the median distance from it. A rare value moves neither.
fn centre_and_scale(values: &[f64]) -> [f64; 2] {
    let centre = median(values.to_vec());
    [centre, median(values.iter().map(|value| (value - centre).abs()).collect())]
}

fn hull([low, high]: [f64; 2], [from, to]: [f64; 2]) -> [f64; 2] {
    [low.min(from), high.max(to)]
}

impl Replicates {
    pub fn new(given: &GivenPoints) -> Self {
        let mut cases = given.by_case();
        cases.sort_by(|a, b| mean(a)[0].total_cmp(&mean(b)[0]));
        let is_binary = cases.iter().flatten().all(|[_, y]| *y == 0.0 || *y == 1.0);
        Self { cases, is_binary, neighbour_factor: given.residuals().neighbour_factor() }
    }

    pub fn means(&self) -> Vec<Point> {
        self.cases.iter().map(|case| mean(case)).collect()
    }

    /// Whether further rounds could have given other means. `takes_seed` is whether the program does.
    pub fn may_vary(&self, takes_seed: bool) -> bool {
        self.is_binary && takes_seed
            || self.cases.iter().any(|case| case.iter().any(|point| *point != case[0]))
    }

    /// Those of the case that has the fewest.
    pub fn rounds(&self) -> u64 {
        self.cases.iter().map(Vec::len).min().unwrap_or(0) as u64
    }

    fn part(&self, cases: &[Vec<Point>]) -> Self {
        Self { cases: cases.to_vec(), ..*self }
    }

    fn moments(&self) -> impl Iterator<Item = Moments> {
        self.cases.iter().map(|case| Moments::of(case.iter().map(|point| point[1])))
    }

    /// An interval for the mean of each case, with `tail` on each side. A rare value in one case could come in any, so
    /// each is also given the shape that the noise has in all of them together.
    fn each(&self, tail: f64) -> Vec<[f64; 2]> {
        let values: Vec<Vec<f64>> =
            self.cases.iter().map(|case| case.iter().map(|point| point[1]).collect()).collect();
        let scales: Vec<[f64; 2]> = values.iter().map(|own| centre_and_scale(own)).collect();
        let scaled = values.iter().zip(&scales).filter(|(_, [_, scale])| *scale > 0.0);
        let shape = Moments::of(
            scaled.flat_map(|(own, [centre, scale])| own.iter().map(move |value| (value - centre) / scale)),
        );
        let shared = if shape.count > 1 { shape.interval(tail) } else { [0.0; 2] };
        let interval = |(own, [centre, scale]): (Moments, [f64; 2])| match self.is_binary {
            true => stats::exact_interval((own.mean * own.count as f64).round() as u64, own.count, tail),
            false => hull(
                own.allowing_for_skew(own.student_reach(tail) * self.neighbour_factor),
                shared.map(|end| centre + scale * end),
            ),
        };
        self.moments().zip(scales).map(interval).collect()
    }

    /// Zeros and ones often agree by chance. So, as Agresti and Caffo do, each case gets one more of either. The cases
    /// at the two ends get them in opposite rounds, or they would cancel.
    fn with_doubt(&self) -> Vec<Vec<Point>> {
        let centre = mean(&self.means())[0];
        let doubted = |case: &Vec<Point>| {
            let [x, _] = mean(case);
            let first = f64::from(x > centre);
            [[x, first], [x, 1.0 - first]]
                .into_iter()
                .filter(|_| self.is_binary)
                .chain(case.iter().copied())
                .collect()
        };
        self.cases.iter().map(doubted).collect()
    }

    /// An interval for what `of_means` gives, from leaving out one round at a time. Each case keeps its own noise, and
    /// what a round's cases have in common cancels where it would in the quantity.
    fn jackknife(&self, tail: f64, of_means: impl Fn(&[Point]) -> Option<f64>) -> Result<[f64; 2], Gap> {
        let cases = self.with_doubt();
        let means: Vec<Point> = cases.iter().map(|case| mean(case)).collect();
        let value = |means: &[Point]| of_means(means).filter(|value| value.is_finite()).ok_or(Gap::TooNoisy);
        let whole = value(&means)?;
        let blocks = cases.iter().map(Vec::len).max().unwrap_or(0).min(JACKKNIFE_BLOCKS);
        let mut pseudo_values = Moments::default();
        for block in 0..blocks {
            let without = cases.iter().zip(&means).map(|(case, mean)| {
                let (offset, count) = sum(case.iter().skip(block).step_by(blocks), *mean);
                [0, 1].map(|axis| mean[axis] - offset[axis] / (case.len() as f64 - count))
            });
            let without = value(&without.collect::<Vec<_>>())?;
            pseudo_values.add(whole + (blocks - 1) as f64 * (whole - without));
        }
        Ok(hull(pseudo_values.interval(tail), [whole; 2]))
    }

    fn difference(&self, tail: f64) -> Result<[f64; 2], Gap> {
        self.jackknife(tail, |means| Some(means.first()?[1] - means.get(1)?[1]))
    }

    /// The ratio of positive values is far from symmetric, and its logarithm is not.
    fn ratio(&self, tail: f64) -> Result<[f64; 2], Gap> {
        let ratio = |means: &[Point]| Some(means.first()?[1] / means.get(1)?[1]);
        if self.is_binary {
            let [[low, high], [least, greatest]] = self.each(tail / 2.0)[..] else {
                return Err(Gap::TooNoisy);
            };
            return Ok([low / greatest, high / least]);
        }
        if self.cases.iter().flatten().all(|point| point[1] > 0.0) {
            let [low, high] = self.jackknife(tail, |means| ratio(means).map(libm::log))?;
            // Two long tails hide each other's skew, and show in how far the values spread.
            let variation = self.moments().map(|values| values.deviation() / values.mean).fold(0.0, f64::max);
            let more = (high - low) * variation * variation / SPREAD_WEIGHT;
            return Ok([low - more, high + more].map(libm::exp));
        }
        let divisor = self.moments().nth(1).map(|values| values.student(tail / 10.0));
        divisor.filter(|[low, high]| *low > 0.0 || *high < 0.0).ok_or(Gap::TooNoisy)?;
        self.jackknife(tail, ratio)
    }

    /// Means that lie further from their curve than noise would put them are like the points of a steady program.
    /// `squares` is what a curve with so many `parameters` leaves of them, or of their logarithms.
    fn is_scattered(&self, squares: f64, parameters: usize, is_log: bool) -> bool {
        let variance = |values: Moments| (values.error() / if is_log { values.mean } else { 1.0 }).powi(2);
        let noise = self.moments().map(variance).sum::<f64>() / self.cases.len() as f64;
        let freedom = self.cases.len() - parameters;
        stats::f_tail(squares / freedom as f64 / noise, freedom, self.rounds() as usize - 1) < FALSE_ALARM
    }

    /// The parameters of `model`, each with an interval that has `tail` on each side.
    pub fn fit(&self, model: &CurveModel, tail: f64) -> Result<Vec<Computed>, Gap> {
        if self.rounds() < 2 {
            return Err(Gap::TooNoisy);
        }
        let means = self.means();
        let parameters = model.solve(&means)?;
        let steady = model.intervals(&parameters, &means, 1.0 - 2.0 * tail)?;
        let is_scattered = self.is_scattered(model.squares(&parameters, &means), parameters.len(), false);
        let of_parameter = |(at, steady): (usize, Computed)| {
            let ends = self.jackknife(tail, |means| Some(model.refine(&parameters, means)?[at]))?;
            Ok(if is_scattered { steady } else { Computed { interval: None, ..steady } }.covering(ends))
        };
        steady.into_iter().enumerate().map(of_parameter).collect()
    }

    fn slope(&self, quantity: &Quantity, logs: [bool; 2], tail: f64) -> Result<[f64; 2], Gap> {
        let mut ends = self.jackknife(tail, |means| Some(quantities::fit(means, logs).slope))?;
        let means = bends::on_scale(&self.means(), logs);
        let curvature =
            |means: &[Point]| Some(Polynomials::fit(&bends::on_scale(means, logs), 2).curvature());
        let [low, high] = self.jackknife(FALSE_ALARM, curvature)?;
        if low > 0.0 || high < 0.0 {
            let width = bends::end_width(&means);
            for end in 0..2 {
                let at_end =
                    |means: &[Point]| Some(bends::end_slopes(&bends::on_scale(means, logs), width)[end]);
                ends = hull(ends, self.jackknife(tail, at_end)?);
            }
        }
        if self.is_scattered(Polynomials::fit(&means, 1).squares_off_the_line(), 2, logs[1])
            && means.len() >= FEWEST_TO_SCATTER
        {
            let steady = quantities::compute(quantity, &self.means(), 1.0 - 2.0 * tail)?;
            ends = hull(ends, bends::covering_bends(steady, &self.means(), logs).ends());
        }
        Ok(ends)
    }

    /// An order or a limit. Both divide by a difference, so they must have a value wherever the three finest means
    /// could lie.
    fn convergence(&self, quantity: &Quantity, tail: f64) -> Result<[f64; 2], Gap> {
        let finest = self.part(self.cases.get(..3).ok_or(Gap::TooNoisy)?);
        let means = finest.means();
        let ranges: Vec<[f64; 2]> = finest.moments().map(|values| values.student(tail)).collect();
        for corner in 0..8 {
            let points: Vec<Point> = (0..3).map(|at| [means[at][0], ranges[at][corner >> at & 1]]).collect();
            quantities::compute(quantity, &points, 0.0).map_err(|_| Gap::TooNoisy)?;
        }
        let end = |end: usize| {
            finest.jackknife(tail, |means| Some(quantities::compute(quantity, means, 0.0).ok()?.ends()[end]))
        };
        Ok(hull(end(0)?, end(1)?))
    }

    /// Intervals for the least and the greatest mean. The outer end of each can miss in one case only.
    fn extremes(&self, tail: f64) -> [[f64; 2]; 2] {
        let alone = self.each(tail);
        let together = self.each(tail / self.cases.len() as f64);
        let least =
            |ranges: &[[f64; 2]], end: usize| ranges.iter().map(|range| range[end]).fold(f64::MAX, f64::min);
        let greatest =
            |ranges: &[[f64; 2]], end: usize| ranges.iter().map(|range| range[end]).fold(f64::MIN, f64::max);
        [[least(&alone, 0), least(&together, 1)], [greatest(&together, 0), greatest(&alone, 1)]]
    }

    /// The least and the greatest of -1, 0 and 1 that the steps between neighbours leave possible.
    fn trend(&self, tail: f64) -> Result<[f64; 2], Gap> {
        let ends = [self.cases.first(), self.cases.last()].into_iter().flatten().cloned().collect::<Vec<_>>();
        // Steps that are each too small to show may add up to one that is not.
        let pairs = self.cases.windows(2).chain([&ends[..]]);
        let tail = tail / self.cases.len() as f64;
        let falls: Vec<[f64; 2]> =
            pairs.map(|pair| self.part(pair).difference(tail)).collect::<Result<_, _>>()?;
        let trend = |rises: usize, sinks: usize| {
            f64::from(falls.iter().all(|fall| fall[rises] < 0.0))
                - f64::from(falls.iter().all(|fall| fall[sinks] > 0.0))
        };
        Ok([trend(1, 1), trend(0, 0)])
    }

    /// It lies between the last case that is surely on one side of `level`, and the first that is surely on the other.
    fn crossing(&self, level: f64, tail: f64) -> Result<Computed, Gap> {
        let means = self.means();
        let ranges = self.each(tail / means.len() as f64);
        let is_sure = |at: &usize| ranges[*at][0] > level || ranges[*at][1] < level;
        let sure: Vec<usize> = (0..means.len()).filter(is_sure).collect();
        let crosses = |pair: &&[usize]| (means[pair[0]][1] < level) != (means[pair[1]][1] < level);
        match sure.windows(2).filter(crosses).collect::<Vec<_>>()[..] {
            [&[before, after]] => {
                let between = quantities::crossing(&means[before..=after], level);
                let found =
                    between.or_else(|_| quantities::crossing(&[means[before], means[after]], level))?;
                Ok(found.covering([means[before][0], means[after][0]]))
            }
            [] if sure.len() < means.len() => Err(Gap::TooNoisy),
            ref crossings => Err(Gap::Crossings(crossings.len())),
        }
    }

    /// `quantity`, with an interval that has `tail` on each side. Its means are ones that `admit` accepts.
    pub fn compute(&self, quantity: &Quantity, tail: f64) -> Result<Computed, Gap> {
        if self.rounds() < 2 {
            return Err(Gap::TooNoisy);
        }
        let ends = match quantity {
            Quantity::Crossing { level, .. } => {
                return Ok(self.crossing(*level, tail)?.at_confidence(1.0 - 2.0 * tail));
            }
            Quantity::Slope { scale, .. } => self.slope(quantity, scale.logs(), tail)?,
            Quantity::Order { .. } | Quantity::Limit { .. } => self.convergence(quantity, tail)?,
            Quantity::Ratio { .. } => self.ratio(tail)?,
            Quantity::Difference { .. } => self.difference(tail)?,
            Quantity::Min { .. } => self.extremes(tail)[0],
            Quantity::Max { .. } => self.extremes(tail)[1],
            Quantity::Spread { .. } => {
                let [least, greatest] = self.extremes(tail / 2.0);
                [(greatest[0] - least[1]).max(0.0), greatest[1] - least[0]]
            }
            Quantity::Trend { .. } => self.trend(tail)?,
            Quantity::Fit { .. } => return Err(Gap::NoConvergence),
        };
        if !ends.iter().all(|end| end.is_finite()) {
            return Err(Gap::TooNoisy);
        }
        let value = quantities::compute(quantity, &self.means(), 0.5)?.value;
        Ok(Computed::exact(value).covering(ends).at_confidence(1.0 - 2.0 * tail))
    }
}

/// The mean of what an analysis gave in each round, with an interval that holds the ends of its own.
pub fn mean_of_rounds(rounds: &[Computed], tail: f64) -> Option<Computed> {
    let first = *rounds.first()?;
    if rounds.iter().all(|round| *round == first) {
        return Some(first);
    }
    let of = |pick: fn(&Computed) -> f64| Moments::of(rounds.iter().map(pick));
    let ends = [of(|round| round.ends()[0]).interval(tail)[0], of(|round| round.ends()[1]).interval(tail)[1]];
    Some(Computed::rounded(of(|round| round.value).mean, Some(ends), Some(1.0 - 2.0 * tail)))
}
