//! The library's surface: a campaign's owner, and the lesser powers of an actor.

mod actor;
mod observation;
mod owner;
mod runner_slot;
pub(crate) mod serve;
mod setup;

pub use self::actor::Actor;
pub use self::observation::{Driver, Observation};
pub use self::owner::Campaign;
pub use self::setup::Setup;
