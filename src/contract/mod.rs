//! The launch contract: everything that an operator says about a campaign.

mod drivers;
mod launch;
mod settings;
mod validate;

pub use self::drivers::*;
pub use self::launch::*;
pub use self::settings::*;
