//! The sandboxes that a command can run in.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Sandbox {
    Bubblewrap(PathBuf),
    Landlock {
        abi: i32,
    },
    /// Limits and clean-up, and no confinement.
    None,
}

impl Sandbox {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Bubblewrap(_) => "bubblewrap",
            Self::Landlock { .. } => "landlock",
            Self::None => "none",
        }
    }
}
