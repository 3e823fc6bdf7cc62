//! One command: what it is given, what it may use, and what came of it.

use crate::base::sync::locked;
use crate::evidence::measured::{Measured, Used};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::limits::{Bound, Bounds, LiveLimits};
use super::secrets::Secrets;
use crate::base::endpoint::Endpoint;
use crate::base::error::Result;
use crate::contract::Budget;
use crate::evidence::trial::{Exit, Interruption};
use crate::ledger::event::Heartbeat;

/// Runs one command to its end. The built-in executor is the sandbox.
pub trait Executor: Send + Sync {
    /// The name that each trial records as its sandbox.
    fn name(&self) -> String;

    /// Runs `invocation`, and returns soon after `control` is stopped.
    ///
    /// A program that fails is an ordinary [`Completion`]. An error means that nothing could be
    /// run; it stops the campaign, which can then be resumed.
    fn execute(&self, invocation: &Invocation, control: &Control) -> Result<Completion>;
}

/// One command, and where it runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Invocation {
    /// The program and its arguments.
    pub argv: Vec<String>,
    /// The working directory, which holds the sealed files.
    pub directory: PathBuf,
    /// An empty folder for temporary files.
    pub temporary: PathBuf,
    /// The variables that the evidence contract gives this trial, and any `secrets`.
    pub env: BTreeMap<String, String>,
    /// The file to feed to the command.
    pub stdin: Option<PathBuf>,
    pub(crate) setting: Setting,
    /// How many folders of shared files an overlay lays under `directory`.
    pub(crate) shared_layers: usize,
    /// For a trial, the folder that holds its own folders and those of the trials that follow.
    pub(crate) nursery: Option<PathBuf>,
    /// Whether it lasts for as long as a process that its program has left behind is at work.
    pub(crate) awaits_children: bool,
}

impl Invocation {
    pub(crate) fn new(argv: Vec<String>, directory: PathBuf, temporary: PathBuf, setting: Setting) -> Self {
        Self {
            argv,
            directory,
            temporary,
            env: BTreeMap::new(),
            stdin: None,
            setting,
            shared_layers: 0,
            nursery: None,
            awaits_children: false,
        }
    }

    /// A shell script with nothing but `folder`, to see what a sandbox can do.
    pub(crate) fn probe(folder: &std::path::Path, script: &str) -> Self {
        let argv = ["/bin/sh", "-c", script].map(String::from).into();
        Self::new(argv, folder.to_owned(), folder.to_owned(), Setting::default())
    }
}

/// What a command may see and use.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Setting {
    pub env: BTreeMap<String, String>,
    /// Paths outside the system's own that it may read.
    pub readable: Vec<PathBuf>,
    /// Paths that stay out of sight, also where they lie inside a readable one.
    pub hidden: Vec<PathBuf>,
    /// Globs of the devices that it may use.
    pub devices: Vec<String>,
    pub limits: Budget,
    /// Folders of its own directory, and folders outside, that Python imports from.
    #[serde(default)]
    pub own_imports: Vec<String>,
    #[serde(default)]
    pub live_imports: Vec<PathBuf>,
    /// Whether its memory is measured closely, which costs time.
    #[serde(default)]
    pub measures_memory: bool,
    #[serde(default)]
    pub secrets: Secrets,
    /// All that it may reach on the network.
    #[serde(default)]
    pub endpoints: Vec<Endpoint>,
}

impl Setting {
    /// Keeps the run directory out of sight, where it is now.
    pub fn hiding(mut self, run: &std::path::Path) -> Self {
        self.hidden.extend(run.canonicalize());
        self
    }
}

/// What a command did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Completion {
    /// How it ended.
    pub exit: Exit,
    /// What it printed.
    pub stdout: Vec<u8>,
    /// What it printed as errors.
    pub stderr: Vec<u8>,
    /// How long it ran.
    pub duration: Duration,
    /// Set if the machine failed it. All the rest then says nothing about the program.
    pub(crate) fault: Option<MachineFault>,
    pub(crate) used: Used,
    /// The most memory that it was seen to use, whether or not that was measured closely.
    pub(crate) rough_peak_bytes: u64,
    pub(crate) hindrance: Option<Hindrance>,
    pub(crate) bound: Option<Bound>,
}

impl Completion {
    pub(crate) fn measured(&self) -> Measured {
        Measured::new(self.exit.code, self.duration, self.used)
    }
}

/// What may have made a program fail, and would not show in its own error.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Hindrance {
    /// Landlock refused it a socket.
    Socket,
    /// An endpoint that it may reach did not answer.
    Endpoint,
    Script(ScriptFault),
    /// The program had ended, and a process that it left behind had not.
    Straggler,
}

/// What keeps the kernel from reading a script's `#!` line, as an editor on Windows leaves it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ScriptFault {
    Crlf,
    ByteOrderMark,
}

/// Is shown all of stdout and stderr so far, many times a second.
type Listener = Box<dyn FnMut(&[Vec<u8>; 2]) + Send>;

#[derive(Default)]
struct OutputListener(Mutex<Option<Listener>>);

impl std::fmt::Debug for OutputListener {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Audience")
    }
}

/// A failure that is not the program's. Only what Inquest measures itself makes one, never what a program prints.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MachineFault {
    pub cause: Interruption,
    /// The system's own words, if it had any.
    pub detail: String,
}

impl MachineFault {
    pub fn new(cause: Interruption, detail: impl ToString) -> Self {
        Self { cause, detail: detail.to_string() }
    }
}

impl From<MachineFault> for Completion {
    fn from(fault: MachineFault) -> Self {
        let stderr = fault.detail.clone().into_bytes();
        Self { exit: Exit { code: 125, limit: None }, stderr, fault: Some(fault), ..Self::default() }
    }
}

/// The link between a running command and the runner.
#[derive(Debug, Default)]
pub struct Control {
    stopped: AtomicBool,
    vitals: Mutex<Heartbeat>,
    audience: OutputListener,
    limits: Arc<LiveLimits>,
}

impl Control {
    /// Whether the runner wants the command ended.
    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::Relaxed)
    }

    pub(crate) fn under(limits: Arc<LiveLimits>) -> Self {
        Self { limits, ..Self::default() }
    }

    /// The limits that a command with `setting` has now.
    pub(crate) fn bounds(&self, setting: &Setting) -> Bounds {
        self.limits.over(&setting.limits)
    }

    /// What the command has used so far.
    pub(crate) fn vitals(&self) -> MutexGuard<'_, Heartbeat> {
        locked(&self.vitals)
    }

    pub(crate) fn listen(&self, listener: Option<Listener>) {
        *locked(&self.audience.0) = listener;
    }

    pub(crate) fn show(&self, streams: &[Vec<u8>; 2]) {
        if let Some(listener) = &mut *locked(&self.audience.0) {
            listener(streams);
        }
    }

    pub(crate) fn stop(&self) {
        self.stopped.store(true, Ordering::Relaxed);
    }
}
