//! The places along the sought parameter, and round ones among them. A coordinate is a place on the range's own scale.

use crate::base::text::round;
use crate::evidence::interval::{Range, Scale};

/// Places differ within so many digits.
const DIGITS: usize = 14;
/// Near zero, digits alone would let a gap be halved for ever.
const SMALLEST_SHARE: f64 = 1e-30;

#[derive(Clone, Copy)]
pub struct Axis(pub Range);

/// The largest of 1, 2 and 5 times a power of ten that is at most `slack`.
fn round_step(slack: f64) -> f64 {
    let power = libm::pow(10.0, libm::floor(libm::log10(slack)));
    [5.0, 2.0].into_iter().map(|digit| digit * power).find(|step| *step <= slack).unwrap_or(power)
}

impl Axis {
    pub fn coordinate(self, place: f64) -> f64 {
        if self.0.scale == Scale::Log { libm::log(place) } else { place }
    }

    pub fn place(self, coordinate: f64) -> f64 {
        if self.0.scale == Scale::Log { libm::exp(coordinate) } else { coordinate }
    }

    pub fn ends(self) -> [f64; 2] {
        [self.0.min, self.0.max].map(|end| self.coordinate(end))
    }

    pub fn length(self) -> f64 {
        let [low, high] = self.ends();
        high - low
    }

    /// `place` within the range, and whole or without the noise of binary fractions.
    pub fn tidy(self, place: f64) -> f64 {
        let place = if self.0.integer { place.round() } else { round(place, DIGITS) };
        // Adding zero turns -0 into 0.
        place.max(self.0.min).min(self.0.max) + 0.0
    }

    /// A number near `place` that is a multiple of a round step of at most `slack`.
    pub fn near(place: f64, slack: f64) -> f64 {
        let step = round_step(slack);
        Some((place / step).round() * step).filter(|near| near.is_finite()).unwrap_or(place)
    }

    /// A round place near `coordinate`. `slack` is a distance between coordinates.
    pub fn round_place(self, coordinate: f64, slack: f64) -> f64 {
        let place = self.place(coordinate);
        self.tidy(Self::near(place, self.place(coordinate + slack) - place))
    }

    /// The ends and the places that cut the range into `parts`. Those of twice as many parts hold them all.
    pub fn spread(self, parts: u32) -> Vec<f64> {
        let [low, _] = self.ends();
        let slack = if self.0.integer { 0.0 } else { self.length() / 160.0 };
        let inner = (1..parts)
            .map(|part| self.round_place(low + self.length() * f64::from(part) / f64::from(parts), slack));
        let mut places = Vec::from_iter([self.0.min].into_iter().chain(inner).chain([self.0.max]));
        places.dedup();
        places
    }

    /// A place about midway between two others, unless there is none.
    pub fn split(self, [from, to]: [f64; 2]) -> Option<f64> {
        let [low, high] = [from, to].map(|place| self.coordinate(place));
        let middle = match self.0.integer {
            true => self.place(low.midpoint(high)).round().max(from + 1.0).min(to - 1.0),
            false => self.round_place(low.midpoint(high), (high - low) / 20.0),
        };
        (from < middle && middle < to && high - low > SMALLEST_SHARE * self.length()).then_some(middle)
    }
}
