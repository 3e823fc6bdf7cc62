//! Quick random numbers that follow from one digest.

use crate::base::digest::{Digest, share_of_bits};

/// The step of the generator's counter.
pub const STRIDE: u64 = 0x9e37_79b9_7f4a_7c15;

/// The number that the generator gives at `counter`.
pub fn scrambled(counter: u64) -> u64 {
    let mixed = (counter ^ (counter >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
}

/// The SplitMix64 generator. A proposal takes thousands of numbers, and a hash for each would cost more than the model.
pub struct RandomStream(u64);

impl RandomStream {
    pub fn new(entropy: Digest) -> Self {
        Self(entropy.draw("steering", 0))
    }

    fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(STRIDE);
        scrambled(self.0)
    }

    /// A number from 0 to just under 1.
    pub fn share(&mut self) -> f64 {
        share_of_bits(self.bits())
    }

    /// A whole number under `count`.
    pub fn below(&mut self, count: u64) -> u64 {
        self.bits() % count.max(1)
    }

    /// Gumbel noise. Once it is added to the logarithms of some odds, each is the largest with those odds.
    pub fn gumbel(&mut self) -> f64 {
        -libm::log(-libm::log(self.share().max(f64::MIN_POSITIVE)))
    }

    pub fn chance(&mut self, chance: f64) -> bool {
        self.share() < chance
    }
}
