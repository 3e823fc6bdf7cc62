//! What readers show. Every surface starts from the one [`snapshot::Snapshot`].

pub mod compare;
pub mod follow;
pub mod history;
pub mod imported;
pub mod page;
pub mod plot;
pub mod preview;
pub mod rows;
pub mod snapshot;
pub mod tree;
pub mod trials;
