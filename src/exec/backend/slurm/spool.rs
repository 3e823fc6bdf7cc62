//! The folder through which the runner and its tasks talk. Nothing in it is part of the record.
//!
//! `BATCH.jobs` has a line of jobs for each task. `BATCH-TASK.out` is that task's file of [`TaskLine`]s.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::base::document;
use crate::base::error::{Context, Error, Result};
use crate::base::text;
use crate::contract::SandboxChoice;
use crate::evidence::trial::{Exit, Limit};
use crate::exec::backend::job::{Finished, Job, JobContext};
use crate::exec::backend::remote::done::{Done, travelling_files};
use crate::exec::command::MachineFault;
use crate::store::disk::{self, RealDisk};

pub const SCRIPT: &str = "task.sh";
const ASSIGNMENT: &str = "assignment.json";

/// A batch, and a task's number in it.
pub type TaskId = (u64, u32);

/// What every task of an attempt is told.
#[derive(Serialize, Deserialize)]
pub struct Assignment {
    #[serde(rename = "bench")]
    pub context: JobContext,
    pub sandbox: SandboxChoice,
    /// Where to look for bubblewrap.
    pub path: Option<String>,
    pub time_limit: Duration,
    /// Identifies the runtime and the data's stamps. Results from under other conditions do not count.
    pub conditions: Digest,
}

#[derive(Serialize, Deserialize)]
pub enum TaskLine {
    Began(u64),
    Done(Box<Done>),
    /// The node failed this trial.
    Lost(u64, MachineFault),
    Closed,
}

pub struct Spool(PathBuf);

impl Spool {
    pub fn at(folder: PathBuf) -> Self {
        Self(folder)
    }

    /// Puts a copy of `program` into `cluster`, since the nodes may not see the original and it may be upgraded.
    pub fn supply(cluster: &Path, program: &Path) -> Result<()> {
        let copy = cluster.join("inquest");
        let draft = cluster.join("inquest.draft");
        fs::create_dir_all(cluster)
            .and_then(|()| fs::copy(program, &draft))
            .and_then(|_| File::open(&draft)?.sync_all())
            .and_then(|()| fs::rename(&draft, &copy))
            .cannot("write", &copy)
    }

    pub fn open(folder: PathBuf, assignment: &Assignment) -> Result<Self> {
        fs::create_dir_all(&folder).cannot("make", &folder)?;
        disk::replace(
            &RealDisk,
            &folder.join(SCRIPT),
            b"#!/bin/sh\nexec ../inquest cluster-task \"$1\" \"$SLURM_ARRAY_TASK_ID\"\n",
        )?;
        disk::replace(&RealDisk, &folder.join(ASSIGNMENT), &serde_json::to_vec(assignment)?)?;
        Ok(Self(folder))
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    pub fn assignment(&self) -> Result<Option<Assignment>> {
        disk::read_json(&self.0.join(ASSIGNMENT))
    }

    fn path(&self, (batch, task): TaskId, ending: impl std::fmt::Display) -> PathBuf {
        self.0.join(format!("{batch}-{task}.{ending}"))
    }

    pub fn write_batch(&self, packs: &[&[Job]]) -> Result<u64> {
        let lines =
            packs.iter().map(|pack| Ok(serde_json::to_string(pack)? + "\n")).collect::<Result<String>>()?;
        let batch = Digest::random()?.draw("batch", 0) >> 16;
        disk::replace(&RealDisk, &self.0.join(format!("{batch}.jobs")), lines.as_bytes()).map(|()| batch)
    }

    pub fn remove_batch(&self, batch: u64) {
        let _ = fs::remove_file(self.0.join(format!("{batch}.jobs")));
    }

    /// The lines of a batch, each the jobs of one task.
    fn packs(&self, batch: u64) -> Result<impl Iterator<Item = std::io::Result<String>> + use<>> {
        let path = self.0.join(format!("{batch}.jobs"));
        Ok(BufReader::new(File::open(&path).cannot("read", &path)?).lines())
    }

    pub fn jobs(&self, (batch, task): TaskId) -> Result<Vec<Job>> {
        Ok(serde_json::from_str(&self.packs(batch)?.nth(task as usize).transpose()?.unwrap_or_default())?)
    }

    /// Every task that was ever written down, with its trials' indices.
    pub fn tasks(&self) -> Result<Vec<(TaskId, Vec<u64>)>> {
        let names = self.0.read_dir().cannot("read", &self.0)?.flatten();
        let mut tasks = Vec::new();
        for batch in names.filter_map(|entry| entry.file_name().to_str()?.strip_suffix(".jobs")?.parse().ok())
        {
            for (number, line) in (0..).zip(self.packs(batch)?) {
                tasks.push((
                    (batch, number),
                    serde_json::from_str::<Vec<Job>>(&line?)?.iter().map(|job| job.index).collect(),
                ));
            }
        }
        Ok(tasks)
    }

    /// Makes a task's file, unless the task has run before or the runner has given it up.
    pub fn claim(&self, id: TaskId) -> Result<Option<File>> {
        match File::options().append(true).create_new(true).open(self.path(id, "out")) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => Ok(None),
            made => made.map(Some).cannot("write", &self.path(id, "out")),
        }
    }

    /// A line starts with a break too, so that it never joins one that a killed task left torn.
    pub fn append(mut file: &File, line: &TaskLine) -> Result<()> {
        Ok(file
            .write_all(format!("\n{}\n", serde_json::to_string(line)?).as_bytes())
            .and_then(|()| file.sync_data())?)
    }

    /// Copies a trial's kept files into the spool, and makes its line.
    pub fn done(&self, id: TaskId, index: u64, finished: &Finished) -> Result<TaskLine> {
        for (number, path) in travelling_files(finished) {
            let copy = self.kept_file(id, index, number);
            fs::copy(path, &copy).and_then(|_| File::open(&copy)?.sync_data()).cannot("write", &copy)?;
        }
        Ok(TaskLine::Done(Box::new(Done::of(index, finished))))
    }

    pub fn kept_file(&self, id: TaskId, index: u64, number: usize) -> PathBuf {
        self.path(id, format!("{index}.{number}"))
    }

    /// Closes the file of a task that is gone. `killed` is a trial that the scheduler ended for passing a limit.
    pub fn close(&self, id: TaskId, killed: Option<(u64, Limit)>) -> Result<()> {
        let file =
            File::options().append(true).create(true).open(self.path(id, "out")).cannot("write", &self.0)?;
        if let Some((index, limit)) = killed {
            let exit = Exit { code: 137, limit: Some(limit) };
            let stage = self.jobs(id)?.into_iter().find(|job| job.index == index).and_then(|job| job.stage);
            let done = Done::killed(index, stage, exit, "slurm");
            Self::append(&file, &TaskLine::Done(Box::new(done)))?;
        }
        Self::append(&file, &TaskLine::Closed)
    }

    fn lines(&self, id: TaskId, offset: u64) -> std::io::Result<BufReader<File>> {
        let mut file = File::open(self.path(id, "out"))?;
        file.seek(SeekFrom::Start(offset)).map(|_| BufReader::new(file))
    }

    /// Shows `visit` each whole line from `offset` on, with its own offset, and returns where to go on.
    pub fn read(&self, id: TaskId, mut offset: u64, mut visit: impl FnMut(u64, TaskLine)) -> Result<u64> {
        let mut file = match self.lines(id, offset) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(offset),
            file => file.cannot("read", &self.0)?,
        };
        let mut bytes = Vec::new();
        while file.read_until(b'\n', &mut bytes).cannot("read", &self.0)? > 0 && bytes.ends_with(b"\n") {
            if let Ok(line) = serde_json::from_slice(&bytes) {
                visit(offset, line);
            }
            offset += bytes.len() as u64;
            bytes.clear();
        }
        Ok(offset)
    }

    pub fn result(&self, id: TaskId, offset: u64) -> Result<Done> {
        let damaged = || Error::damaged("a task's result has changed").at(self.path(id, "out").display());
        let mut bytes = Vec::new();
        self.lines(id, offset)
            .and_then(|mut file| file.read_until(b'\n', &mut bytes))
            .cannot("read", &self.0)?;
        let Ok(TaskLine::Done(done)) = serde_json::from_slice(&bytes) else { return Err(damaged()) };
        Ok(*done)
    }

    /// The end of what a task printed.
    pub fn log(&self, id: TaskId) -> String {
        let said = document::read(&self.path(id, "log"))
            .map(|bytes| text::ends(text::lossy(&bytes).trim(), 600).into_owned());
        said.ok().filter(|said| !said.is_empty()).unwrap_or(
            "it left no output; the run directory must be on a file system that the nodes share".to_owned(),
        )
    }
}
