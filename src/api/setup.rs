//! What a campaign takes from the program that embeds it.

use std::ffi::OsString;
use std::sync::Arc;

use crate::exec::command::Executor;
use crate::runner::services::Services;

/// What a campaign takes from the program that embeds it.
#[derive(Clone)]
pub struct Setup(pub(crate) Services);

impl Setup {
    /// `variables` are where `PATH`, `HOME` and a model's key are looked up, usually [`std::env::vars_os`].
    pub fn new<K: Into<OsString>, V: Into<OsString>>(variables: impl IntoIterator<Item = (K, V)>) -> Self {
        Self(Services::new(variables.into_iter().collect()))
    }

    /// Runs every command with `executor` in place of the sandbox. Confining and limiting it is then up to that.
    #[must_use]
    pub fn with_executor(self, executor: impl Executor + 'static) -> Self {
        Self(Services { executor: Some(Arc::new(executor)), ..self.0 })
    }
}
