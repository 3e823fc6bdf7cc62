//! Work that must not hold up the screen. The dashboard acts only by running `inquest` itself, so a key
//! does exactly what the command does, and goes on if the dashboard is left.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc::SyncSender;

use super::app::App;
use crate::base::error::Result;
use crate::base::text::{literal, lossy};

type Update = Box<dyn FnOnce(&mut App) + Send>;

/// What a command printed, as inert lines.
pub struct Printed {
    pub ok: bool,
    pub lines: Vec<String>,
}

#[derive(Clone)]
pub struct Outside {
    sender: SyncSender<Update>,
    program: PathBuf,
}

impl Outside {
    pub fn new(sender: SyncSender<Update>) -> Result<Self> {
        Ok(Self { sender, program: std::env::current_exe()? })
    }

    /// Hands a change to the screen's thread. False once the dashboard has closed.
    pub fn send(&self, update: impl FnOnce(&mut App) + Send + 'static) -> bool {
        self.sender.send(Box::new(update)).is_ok()
    }

    pub fn spawn(&self, work: impl FnOnce(Self) + Send + 'static) {
        let outside = self.clone();
        if let Err(error) = std::thread::Builder::new().spawn(move || work(outside)) {
            let _ = self.sender.try_send(Box::new(move |app| app.notice = Some(format!("error: {error}"))));
        }
    }

    pub fn inquest(&self, words: Vec<OsString>, then: impl FnOnce(&mut App, Printed) + Send + 'static) {
        self.spawn(move |outside| {
            let mut command = Command::new(&outside.program);
            let (ok, bytes) =
                match command.args(words).env("NO_COLOR", "1").stdin(Stdio::null()).process_group(0).output()
                {
                    Ok(output) => (output.status.success(), [output.stdout, output.stderr].concat()),
                    Err(error) => (false, format!("error: cannot run inquest: {error}").into_bytes()),
                };
            let lines = lossy(&bytes).lines().map(literal).collect();
            outside.send(move |app| then(app, Printed { ok, lines }));
        });
    }
}
