//! The launch contract: everything that an operator says about a campaign.

mod agent;
mod launch;
mod lending;
pub mod route;
mod settings;
mod validate;
pub mod validate_route;

pub use self::agent::*;
pub use self::launch::*;
pub use self::route::Route;
pub use self::settings::*;
