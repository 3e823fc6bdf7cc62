//! Rising maps of a margin that make it easier to model.
//!
//! The family is log(y - floor) - log(ceiling - y). A near floor tames values that blow up. A near ceiling turns a well
//! in a plain into a bowl, so that its faint rim already points to the middle. With both far away, it is a line.

/// So far away, as a multiple of the span of the values, a floor or a ceiling bends nothing.
const FAR: f64 = 30.0;
/// The floors and ceilings that are tried lie so many equal ratios apart, from far to near.
const STEPS: i32 = 8;
/// The log likelihood that a near floor and a near ceiling must gain to be chosen.
const FLOOR_PRICE: f64 = 0.9;
const CEILING_PRICE: f64 = 1.0;
/// The floor lies at least this share of the way from the lowest value to the target, since lower ones are sought.
const FLOOR_ROOM: f64 = 0.2;
/// The ceiling lies over the highest value by at least this share of that value's lead.
const CEILING_ROOM: f64 = 0.7;

#[derive(Clone, Copy)]
pub struct Warp {
    lowest: f64,
    highest: f64,
    /// How far the floor lies under the lowest value, and the ceiling over the highest.
    under: f64,
    over: f64,
}

impl Warp {
    /// The warped value. Beyond the values that were seen it goes on as a line, through the floor or the ceiling.
    pub fn apply(&self, value: f64) -> f64 {
        let side = |inside: f64, room: f64| {
            if inside >= 0.0 {
                libm::log(inside + room)
            } else {
                libm::log(room) + (inside / room).max(-1e12)
            }
        };
        side(value - self.lowest, self.under) - side(self.highest - value, self.over)
    }

    /// How far apart the lowest and the highest value are once warped.
    pub fn span(&self) -> f64 {
        self.apply(self.highest) - self.apply(self.lowest)
    }

    /// The value that is warped to `warped`. It lies between the floor and the ceiling.
    pub fn undo(&self, warped: f64) -> f64 {
        let whole = self.highest - self.lowest + self.under + self.over;
        self.lowest - self.under + whole / (1.0 + libm::exp(-warped))
    }

    pub fn slope(&self, value: f64) -> f64 {
        let value = value.clamp(self.lowest, self.highest);
        1.0 / (value - self.lowest + self.under) + 1.0 / (self.highest - value + self.over)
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

    /// The warped values, and the logarithm of how much the warp stretches them.
    pub fn warped(&self, warp: Warp) -> (Vec<f64>, f64) {
        let levels: Vec<f64> = self.distinct.iter().map(|level| warp.apply(*level)).collect();
        let stretch = |rank: &usize| {
            let below = rank.saturating_sub(1);
            let above = (rank + 1).min(levels.len() - 1);
            let rise = levels[above] - levels[below];
            let tangent = warp.slope(self.distinct[*rank]);
            // The tangent alone would reward a ceiling that touches a plateau without bound.
            let chord = rise / (self.distinct[above] - self.distinct[below]);
            libm::log(if rise > 1e-9 { chord.min(tangent) } else { tangent })
        };
        (self.ranks.iter().map(|rank| levels[*rank]).collect(), self.ranks.iter().map(stretch).sum())
    }

    /// The likeliest warp that moving the ceiling of `from`, and then its floor, leads to.
    pub fn refine(&self, from: Warp, target: Option<f64>, log_likelihood: impl Fn(&[f64]) -> f64) -> Warp {
        let straight = self.straight();
        let rooms = |nearest: f64| {
            let ratio = libm::pow((nearest / straight.under).clamp(1e-100, 1.0), 1.0 / f64::from(STEPS));
            (0..=STEPS).map(move |step| straight.under * libm::pow(ratio, f64::from(step)))
        };
        let bend = |room: f64| (libm::log1p((straight.highest - straight.lowest) / room) / 3.0).min(1.0);
        let judged = |warp: Warp| {
            let (values, stretch) = self.warped(warp);
            let price = FLOOR_PRICE * bend(warp.under) + CEILING_PRICE * bend(warp.over);
            (log_likelihood(&values) + stretch - price, warp)
        };
        let better = |best: (f64, Warp), other: (f64, Warp)| if other.0 > best.0 { other } else { best };
        let last = self.distinct.len() - 1;
        let lead = straight.highest - self.distinct[last - 1];
        let to_target = target.map_or(0.0, |target| straight.lowest - target);
        let nearest_floor = (self.distinct[last.min(2)] - straight.lowest).max(FLOOR_ROOM * to_target);

        let first = judged(Warp { under: from.under, over: from.over, ..straight });
        let second =
            rooms(CEILING_ROOM * lead).map(|over| judged(Warp { over, ..first.1 })).fold(first, better);
        rooms(nearest_floor).map(|under| judged(Warp { under, ..second.1 })).fold(second, better).1
    }
}
