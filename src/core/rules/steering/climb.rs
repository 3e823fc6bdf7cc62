//! Resilient gradient ascent. It reads only the signs of slopes, so no scale upsets it, and it lands on bounds exactly.

pub struct Climb {
    pub at: Vec<f64>,
    steps: Vec<f64>,
    last_slopes: Vec<f64>,
}

impl Climb {
    pub fn new(at: Vec<f64>, step: f64) -> Self {
        Self { steps: vec![step; at.len()], last_slopes: vec![0.0; at.len()], at }
    }

    /// Moves each coordinate that has a slope uphill, within the bounds that `bounds` gives for its index.
    pub fn step(&mut self, slopes: &[f64], bounds: impl Fn(usize) -> [f64; 2]) {
        for (index, slope) in slopes.iter().enumerate().filter(|(_, slope)| slope.abs() > 0.0) {
            let [low, high] = bounds(index);
            let turn = slope.signum() * self.last_slopes[index];
            if turn < 0.0 {
                self.steps[index] *= 0.5;
            } else if turn > 0.0 && low < self.at[index] && self.at[index] < high {
                self.steps[index] *= 1.3;
            }
            self.at[index] = (self.at[index] + self.steps[index].copysign(*slope)).max(low).min(high);
            self.last_slopes[index] = if turn < 0.0 { 0.0 } else { slope.signum() };
        }
    }
}
