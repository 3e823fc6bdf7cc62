//! What the back ends that run trials on other machines have in common.

pub mod done;
pub mod losses;
pub mod node;
