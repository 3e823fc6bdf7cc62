//! Rising maps of a margin that make it easier to model.
//!
//! The family is log(y - floor) - log(ceiling - y). A near floor tames values that blow up. A near ceiling turns a well
//! in a plain into a bowl, so that its faint rim already points to the middle. With both far away, it is a line.

/// So far away, as a multiple of the span of the values, a floor or a ceiling bends nothing.
const FAR: f64 = 30.0;

#[derive(Clone, Copy)]
pub struct Warp {
    lowest: f64,
    highest: f64,
    /// How far the floor lies under the lowest value, and the ceiling over the highest.
    under: f64,
    over: f64,
}

impl Warp {
    /// The warped value. Beyond the values that were seen, it goes on as a line past the floor or the ceiling.
    pub fn apply(&self, value: f64) -> f64 {
        let side = |inside: f64, room: f64| {
            if inside >= 0.0 { libm::log(inside + room) } else { libm::log(room) + inside / room }
        };
        side(value - self.lowest, self.under) - side(self.highest - value, self.over)
    }
}

/// The values that a warp is chosen for.
pub struct Levels {
    /// Each value once, in rising order. There are at least two.
    distinct: Vec<f64>,
    /// Where each of the values is in `distinct`.
    ranks: Vec<usize>,
}

impl Levels {
    /// None if all `values` are equal.
    pub fn new(values: &[f64]) -> Option<Self> {
        let mut distinct = values.to_vec();
        distinct.sort_by(f64::total_cmp);
        distinct.dedup();
        let ranks = values.iter().map(|value| distinct.partition_point(|level| level < value)).collect();
        (distinct.len() > 1).then_some(Self { distinct, ranks })
    }

    pub fn straight(&self) -> Warp {
        let lowest = self.distinct[0];
        let highest = self.distinct[self.distinct.len() - 1];
        Warp { lowest, highest, under: FAR * (highest - lowest), over: FAR * (highest - lowest) }
    }

    /// `warp`, which was chosen for some of these values, with its ends moved to take in all of them.
    pub fn widen(&self, warp: Warp) -> Warp {
        Warp { under: warp.under, over: warp.over, ..self.straight() }
    }

    /// The warped values, and the logarithm of how much the warp stretches them. The stretch at a value is measured
    /// between its neighbours. The slope itself would reward a floor that touches the lowest value without bound.
    fn warped(&self, warp: Warp) -> (Vec<f64>, f64) {
        let levels: Vec<f64> = self.distinct.iter().map(|level| warp.apply(*level)).collect();
        let last = levels.len() - 1;
        let stretch = |rank: &usize| {
            let [below, above] = [rank.saturating_sub(1), (rank + 1).min(last)];
            let slope = (levels[above] - levels[below]) / (self.distinct[above] - self.distinct[below]);
            let level = self.distinct[*rank];
            let tangent = 1.0 / (level - warp.lowest + warp.under) + 1.0 / (warp.highest - level + warp.over);
            // Between neighbours that rounding cannot tell apart, the tangent is as good.
            libm::log(if levels[above] - levels[below] > 1e-9 { slope.min(tangent) } else { tangent })
        };
        (self.ranks.iter().map(|rank| levels[*rank]).collect(), self.ranks.iter().map(stretch).sum())
    }

    /// The likeliest warp near `warp`, where `fitness` gives the log likelihood of warped values.
    pub fn refine(&self, mut warp: Warp, target: Option<f64>, fitness: impl Fn(&[f64]) -> f64) -> Warp {
        let far = self.straight().under;
        let last = self.distinct.len() - 1;
        let rooms = |nearest: f64| {
            let ratio = libm::pow(nearest.min(far) / far, 1.0 / 8.0);
            (0..=8_i32).map(move |step| far * libm::pow(ratio, f64::from(step)))
        };
        let judge = |warp: Warp| {
            let (values, stretch) = self.warped(warp);
            let bend = libm::log1p(far / FAR / warp.under).min(3.0) * 0.0
                + libm::log1p(far / FAR / warp.over).min(3.0) * 0.0;
            fitness(&values) + stretch - bend
        };
        let to_target = target.map_or(0.0, |target| warp.lowest - target) * 0.3;
        let nearest_floor = (self.distinct[(2_usize).min(last)] - warp.lowest).max(to_target);
        let nearest_ceiling = (warp.highest - self.distinct[last - 1]) * 0.3;
        let mut best = judge(warp);
        for is_floor in [false, true] {
            let from = warp;
            for room in rooms(if is_floor { nearest_floor } else { nearest_ceiling }) {
                let other = if is_floor { Warp { under: room, ..from } } else { Warp { over: room, ..from } };
                let fitness = judge(other);
                if fitness > best {
                    best = fitness;
                    warp = other;
                }
            }
        }
        warp
    }
}
