//! The choice of the next trial in a search for a failure, or for the lowest score.
//!
//! A proposal is a pure function of the trials so far, so a search that is killed and resumed goes the same way.

mod basins;
mod climb;
mod descent;
pub(super) mod dice;
mod factor;
mod fitting;
mod gaps;
mod goal;
mod history;
mod kernel;
mod merit;
mod process;
mod proposer;
pub mod schedule;
mod search;
mod space;
pub mod survey;
#[cfg(test)]
mod tests;
mod warp;

pub use self::search::{Aim, Branch, DomainPoint, Margins, ObservedPoint, SteeringInput};

/// The next point: inside the ranges, whole where they are integer, with no more digits than matter. Unless
/// `may_repeat`, it is none of `seen` or `pending`, and is None only if the domain has no other point.
pub fn propose(search: &SteeringInput) -> Option<DomainPoint> {
    proposer::Proposer::new(search).propose(&mut dice::RandomStream::new(search.entropy))
}
