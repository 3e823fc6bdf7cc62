//! A seeded stream of numbers.

use crate::base::digest::Digest;

pub struct Dice(Digest, u64);

impl Dice {
    pub fn new(seed: impl serde::Serialize) -> Self {
        Self(Digest::of_json(&seed), 0)
    }

    pub fn below(&mut self, bound: u64) -> u64 {
        self.1 += 1;
        self.0.draw("dice", self.1) % bound
    }
}
