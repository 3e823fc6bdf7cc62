//! Which listed case runs at each position, where the cases run in rounds.

use serde::{Deserialize, Serialize};

use super::steering::dice::{STRIDE, scrambled};
use crate::base::digest::Digest;

/// After so many steps of the shuffle, no order of up to a million cases is measurably likelier than another.
const STEPS: u64 = 96;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RoundOrder {
    /// The cases of one round.
    pub size: u64,
    /// It does not change in a fork, as the seeds do, so a round that is under way stays whole.
    pub key: Digest,
    /// Later rounds always have a drawn order, so that a drift of the machine falls on every case alike.
    pub draws_the_first: bool,
}

impl RoundOrder {
    /// The round of `position`, from 0, and the number of its case.
    pub fn place(&self, position: u64) -> (u64, u64) {
        let round = position / self.size.max(1);
        let turn = position % self.size.max(1);
        (round, if round > 0 || self.draws_the_first { self.shuffled(round, turn) } else { turn })
    }

    /// The swap-or-not shuffle of Hoang, Morris and Rogaway, which places one case without listing the others.
    fn shuffled(&self, round: u64, turn: u64) -> u64 {
        let key = self.key.draw("round", round);
        let size = self.size.max(1);
        (0..STEPS).fold(turn, |place, step| {
            let of_step = mixed(key, step);
            let partner = (of_step % size + size - place) % size;
            if mixed(of_step, place.max(partner)) & 1 == 1 { partner } else { place }
        })
    }
}

fn mixed(key: u64, number: u64) -> u64 {
    scrambled(key.wrapping_add((number + 1).wrapping_mul(STRIDE)))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn each_round_has_every_case_once_and_every_order_is_as_likely() {
        let order = RoundOrder { size: 4, key: Digest::of("order"), draws_the_first: false };
        let round = |round: u64| Vec::from_iter((0..4).map(|turn| order.place(4 * round + turn).1));
        assert_eq!(round(0), [0, 1, 2, 3]);
        let mut counts = BTreeMap::new();
        (1..=4800).for_each(|number| *counts.entry(round(number)).or_insert(0) += 1);
        assert_eq!(counts.len(), 24, "{counts:?}");
        assert!(counts.values().all(|count| (150..250).contains(count)), "{counts:?}");
    }
}
