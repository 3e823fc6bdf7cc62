//! The library's surface: a campaign's owner, and the lesser powers of an actor.

mod actor;
mod owner;
pub(crate) mod serve;

use std::ffi::OsString;
use std::sync::Arc;

pub use self::actor::{Actor, Driver, Observation};
pub use self::owner::Campaign;
use crate::exec::Executor;
use crate::runner::Parts;

/// What a campaign takes from the program that embeds it.
#[derive(Clone)]
pub struct Setup(pub(crate) Parts);

impl Setup {
    /// `variables` are where `PATH`, `HOME` and a model's key are looked up, usually [`std::env::vars_os`].
    pub fn new<K: Into<OsString>, V: Into<OsString>>(variables: impl IntoIterator<Item = (K, V)>) -> Self {
        Self(Parts::new(variables.into_iter().collect()))
    }

    /// Runs every command with `executor` in place of the sandbox. Confining and limiting it is then up to that.
    #[must_use]
    pub fn with_executor(self, executor: impl Executor + 'static) -> Self {
        Self(Parts { executor: Some(Arc::new(executor)), ..self.0 })
    }
}
