//! What a runner and a node say to each other. Both are the same program, so none of this has a version.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::transfer::Piece;
use crate::base::digest::Digest;
use crate::base::units::Size;
use crate::contract::SandboxChoice;
use crate::evidence::files::FileRef;
use crate::exec::backend::job::{Job, JobContext};
use crate::exec::backend::remote::done::Done;
use crate::exec::command::MachineFault;
use crate::exec::limits::LearnedLimits;
use crate::exec::runtime::data::DataSet;
use crate::exec::runtime::reliance::{Installation, Reliance};
use crate::ledger::event::Heartbeat;

/// Names a task. A later one has a higher ticket.
pub type Ticket = u64;

/// The reply to each is a `Result`, whose error says what is wrong with the worker.
#[derive(Serialize, Deserialize)]
pub enum Request {
    Greet(Greeting),
    /// The reply is a [`Fitness`].
    Examine(Arc<Requirements>),
    /// The reply is a [`JobReply`] for each job that has begun, unless [`Notice::HoldsFiles`] comes first.
    Run(Box<TaskOrder>),
    /// The same reply, of a task that holds files.
    Replies(Ticket),
    /// The reply is a [`TaskProgress`] for each task that the node has, and then their new output.
    Tend(Tending),
    /// The bytes that the [`Want`] with this number has asked for follow, unless there is an error.
    Supply(u64, Option<String>),
    /// The reply is followed by these pieces of the files that a task's jobs have kept.
    Read(Ticket, Vec<Piece>),
    /// The runner has all that it wants of those files.
    Release(Ticket),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Greeting {
    pub sandbox: SandboxChoice,
    pub secrets: BTreeMap<String, String>,
    pub cache: Size,
    /// Tells this runner's shared files from another's.
    pub runner: Digest,
}

/// What a worker must have in order to run the trials of an attempt.
#[derive(Serialize, Deserialize)]
pub struct Requirements {
    pub reliance: Reliance,
    pub installation: Installation,
    /// Each with the digest of its content.
    pub data: Vec<(DataSet, Digest)>,
    pub gpus: u32,
    /// Globs of further devices.
    pub devices: Vec<String>,
    pub has_endpoints: bool,
    /// Whether a trial has its machine to itself.
    pub runs_alone: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Fitness {
    /// How many trials its machine bears at once, if fewer than its threads may be.
    pub most: Option<u64>,
    pub processor: String,
}

/// What all jobs of an attempt are told. It travels as a file, so each machine gets it once.
#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub context: JobContext,
    pub requirements: Arc<Requirements>,
}

#[derive(Serialize, Deserialize)]
pub struct TaskOrder {
    pub ticket: Ticket,
    pub assignment: FileRef,
    /// They run one after another.
    pub jobs: Vec<Job>,
    /// Those of the command, and of each stage.
    pub limits: Vec<LearnedLimits>,
}

#[derive(Serialize, Deserialize)]
pub enum JobReply {
    /// With the files that the node holds for the runner, by their number among the kept ones.
    Done(Box<Done>, BTreeMap<usize, FileRef>),
    Interrupted(MachineFault),
    /// The machine could not run it, for this reason.
    Unfit(String),
    CalledOff,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Tending {
    pub called_off: Vec<Ticket>,
    /// No further job begins of this task or an earlier one.
    pub held_through: Ticket,
    /// The assignments that are still open, with the limits of their command and of each stage.
    pub open: Vec<(Digest, Vec<LearnedLimits>)>,
}

#[derive(Serialize, Deserialize)]
pub struct TaskProgress {
    pub ticket: Ticket,
    /// The job that it is at, whose output the news are.
    pub index: u64,
    pub vitals: Heartbeat,
    /// For stdout and stderr, where the new output starts and its length.
    pub news: [(u64, usize); 2],
}

/// What a node says unasked.
#[derive(Serialize, Deserialize)]
pub enum Notice {
    Want(Want),
    /// The jobs of this task are over and have kept files. The task lasts until those are released, since an
    /// adaptive cluster retires a worker that runs none.
    HoldsFiles(Ticket),
}

/// A node asks for files that its cache lacks.
#[derive(Serialize, Deserialize)]
pub struct Want {
    pub number: u64,
    pub pieces: Vec<Piece>,
}
