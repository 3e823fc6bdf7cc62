//! The page with a trial's output.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::app::{App, Page};
use super::command::Screen;
use super::output_feed::{self, OutputWanted};

impl App {
    /// On a claim's screen, it is one of that claim's trials.
    pub fn show_output(&mut self, dir: PathBuf) {
        let claim = self
            .campaign
            .as_ref()
            .filter(|_| self.screen() == Screen::Claim)
            .map(|open| open.claim.id.clone());
        self.follow_output(OutputWanted { dir, claim, subject: OnceLock::new() });
    }

    pub fn turn_output(&mut self, forward: bool) {
        let Some(shown) = &self.page.output else { return };
        let Some(next) = shown.subject.get().and_then(|subject| subject.neighbour(forward)) else { return };
        self.follow_output(OutputWanted { dir: shown.dir.clone(), claim: None, subject: next.into() });
    }

    fn follow_output(&mut self, wanted: OutputWanted) {
        let wanted = Arc::new(wanted);
        output_feed::follow(&self.background, Arc::downgrade(&wanted), |app, wanted, lines| {
            if app.page.output.as_ref().is_some_and(|shown| Arc::downgrade(shown).ptr_eq(wanted)) {
                app.page.lines = lines;
            }
        });
        self.read(Page { output: Some(wanted), ..Page::new("Output", vec!["Reading…".to_owned()]) });
    }
}
