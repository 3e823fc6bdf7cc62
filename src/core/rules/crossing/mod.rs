//! Where a condition begins or ceases to hold along one parameter: the parts of the rule `threshold`.

mod axis;
pub mod bets;
mod curves;
pub mod exact;
pub mod goal;
pub mod placing;
pub mod responses;
