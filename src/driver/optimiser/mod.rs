//! What the plan does in an improvement campaign that has ranges and no driver, and how any search is closed.
//!
//! Each step follows from the state alone, and from no result that `jobs` or timing could have made known sooner.

pub mod closing;
mod earlier;
pub mod entries;
mod promotion;
