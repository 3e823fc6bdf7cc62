//! What a try or a draft has printed so far. One of them runs at a time, and its page asks for this while it waits.

use std::sync::{Arc, Mutex};

use crate::base::error::{Result, refuse};
use crate::base::sync::locked;

/// It has no lines while nothing runs.
#[derive(Clone, Default)]
pub struct LiveOutput(Arc<Mutex<Option<Vec<String>>>>);

/// The right to run. The next may begin once this is dropped.
pub struct Turn(LiveOutput);

impl LiveOutput {
    fn with<T>(&self, work: impl FnOnce(&mut Option<Vec<String>>) -> T) -> T {
        work(&mut locked(&self.0))
    }

    pub fn begin(&self) -> Result<Turn> {
        let is_taken = self.with(|lines| {
            let is_taken = lines.is_some();
            lines.get_or_insert_default();
            is_taken
        });
        if is_taken {
            refuse!(
                "another case is being tried, or a contract drafted",
                "wait for it, or stop it on its page"
            );
        }
        Ok(Turn(self.clone()))
    }

    pub fn show(&self, fresh: Vec<String>) {
        self.with(|lines| lines.iter_mut().for_each(|lines| lines.clone_from(&fresh)));
    }

    pub fn text(&self) -> String {
        self.with(|lines| lines.as_ref().map(|lines| lines.join("\n")).unwrap_or_default())
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.with(|lines| *lines = None);
    }
}
