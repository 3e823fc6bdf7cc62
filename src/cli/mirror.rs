//! Showing a command that is tried, and its output, on this process's own streams.

use std::sync::{Arc, Mutex};

use super::output::{self, BOLD};
use super::relay::Relay;
use crate::base::error::Result;
use crate::base::sync::locked;
use crate::base::text::{command_line, literal};
use crate::ops::rehearse::Echo;

/// The relays of its stdout and its stderr.
#[derive(Clone, Default)]
pub struct Mirror(Arc<Mutex<[Relay; 2]>>);

impl Mirror {
    /// A reader that has gone away does not end the trial.
    pub fn echo(&self) -> impl Echo {
        let relays = Arc::clone(&self.0);
        move |[stdout, stderr]: &[Vec<u8>; 2]| {
            let [out, err] = &mut *locked(&relays);
            let _ = out.pass(&stdout[out.taken..], &mut std::io::stdout());
            let _ = err.pass(&stderr[err.taken..], &mut std::io::stderr());
        }
    }

    /// Ends the command's last line, and makes ready for the next command.
    pub fn finish(&self) -> Result<()> {
        let [mut out, mut err] = std::mem::take(&mut *locked(&self.0));
        out.finish(&mut std::io::stdout())?;
        err.finish(&mut std::io::stderr())?;
        if err.is_mid_line {
            output::tell("");
        }
        if out.is_mid_line { output::say("") } else { Ok(()) }
    }
}

/// Shows the command that is about to run.
pub fn announce(what: &str, words: &[String]) -> Result<()> {
    output::say(format!("{BOLD}{}:{BOLD:#} {}", literal(what), literal(&command_line(words))))
}
