//! Work that must not hold up the screen. A runner is started as `inquest` itself, so it goes on if the
//! dashboard is left.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc::SyncSender;

use crate::base::error::Result;
use crate::base::text::{literal, lossy};
use crate::runner::services::Services;

type Update<App> = Box<dyn FnOnce(&mut App) + Send>;

/// What a command printed, as inert lines.
pub struct Printed {
    pub ok: bool,
    pub lines: Vec<String>,
}

/// `App` is the state that the screen's thread owns.
pub struct Outside<App> {
    sender: SyncSender<Update<App>>,
    program: PathBuf,
    complain: fn(&mut App, String),
}

impl<App> Clone for Outside<App> {
    fn clone(&self) -> Self {
        Self { sender: self.sender.clone(), program: self.program.clone(), complain: self.complain }
    }
}

impl<App: 'static> Outside<App> {
    pub fn new(sender: SyncSender<Update<App>>, complain: fn(&mut App, String)) -> Result<Self> {
        Ok(Self { sender, program: std::env::current_exe()?, complain })
    }

    /// Hands a change to the screen's thread. False once the dashboard has closed.
    pub fn send(&self, update: impl FnOnce(&mut App) + Send + 'static) -> bool {
        self.sender.send(Box::new(update)).is_ok()
    }

    pub fn spawn(&self, work: impl FnOnce(Self) + Send + 'static) {
        let outside = self.clone();
        if let Err(error) = std::thread::Builder::new().spawn(move || work(outside)) {
            let complain = self.complain;
            let _ = self.sender.try_send(Box::new(move |app| complain(app, format!("error: {error}"))));
        }
    }

    /// Calls an operation, and hands its result to the screen's thread.
    pub fn call<T: Send + 'static>(
        &self,
        operation: impl FnOnce(&Services) -> T + Send + 'static,
        then: impl FnOnce(&mut App, T) + Send + 'static,
    ) {
        self.spawn(move |outside| {
            let services = Services {
                program: Some(outside.program.clone()),
                ..Services::new(std::env::vars_os().collect())
            };
            let result = operation(&services);
            outside.send(move |app| then(app, result));
        });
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
