//! The few jobs that must keep to a host, or keep off one. Dask places all the others as it likes.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::base::digest::Digest;
use crate::base::sync::locked;
use crate::exec::backend::job::Job;
use crate::store::layout::UNFINISHED;

/// The host of a later job is not remembered.
const REMEMBERED: usize = 200_000;

/// It is followed only while some fit worker meets it.
pub enum HostWish {
    On(String),
    Off(String),
}

/// What is needed of a job once it has been sent.
#[derive(Clone)]
pub struct SentJob {
    pub index: u64,
    /// The same for two jobs that run the same commands.
    commands: Digest,
    checkpoints: Vec<Digest>,
    leaves_checkpoints: bool,
}

impl SentJob {
    pub fn of(job: &Job) -> Self {
        let mut arms = Vec::from_iter(&job.arms);
        arms.sort_by_key(|(name, _)| name);
        let runs = Vec::from_iter(arms.into_iter().map(|(_, arm)| arm).chain([job]));
        Self {
            index: job.index,
            commands: Digest::of_json(&Vec::from_iter(
                runs.iter().map(|run| (&run.argv, &run.env, &run.values, &run.stdin)),
            )),
            checkpoints: runs.iter().filter_map(|run| run.resumes_as).collect(),
            leaves_checkpoints: runs.iter().any(|run| run.leaves_checkpoints),
        }
    }
}

/// A job whose program could not start.
pub struct FalseStart {
    pub host: String,
    pub words: String,
}

pub struct Placement {
    /// Has a file for each set of checkpoints, with the name of its host. It outlasts the runner.
    notes: PathBuf,
    hosts: Mutex<HashMap<Digest, String>>,
    false_starts: Mutex<HashMap<u64, FalseStart>>,
}

impl Placement {
    pub fn new(run: &Path) -> Self {
        Self {
            notes: run.join(UNFINISHED).join("hosts"),
            hosts: Mutex::default(),
            false_starts: Mutex::default(),
        }
    }

    pub fn has_checkpoints_on_hosts(&self) -> bool {
        self.notes.is_dir()
    }

    /// A repeat runs on another host than its original, so that no verdict rests on the quirk of one machine.
    pub fn wish(&self, job: &SentJob, is_repeat: bool) -> Option<HostWish> {
        let failed_on = locked(&self.false_starts).get(&job.index).map(|start| start.host.clone());
        let ran_on = || is_repeat.then(|| locked(&self.hosts).get(&job.commands).cloned()).flatten();
        let noted = |identity: &Digest| fs::read_to_string(self.notes.join(identity.to_string())).ok();
        failed_on
            .or_else(ran_on)
            .map(HostWish::Off)
            .or_else(|| job.checkpoints.iter().find_map(noted).map(HostWish::On))
    }

    /// Without a note, the job starts afresh wherever Dask puts it.
    pub fn note_running(&self, job: &SentJob, host: &str) {
        for identity in &job.checkpoints {
            let _ = fs::create_dir_all(&self.notes)
                .and_then(|()| fs::write(self.notes.join(identity.to_string()), host));
        }
    }

    pub fn note_finished(&self, job: &SentJob, host: &str, has_succeeded: bool) {
        if has_succeeded && !job.leaves_checkpoints {
            job.checkpoints
                .iter()
                .for_each(|identity| _ = fs::remove_file(self.notes.join(identity.to_string())));
        } else {
            self.note_running(job, host);
        }
        let mut hosts = locked(&self.hosts);
        if hosts.len() < REMEMBERED {
            hosts.entry(job.commands).or_insert_with(|| host.to_owned());
        }
    }

    pub fn note_false_start(&self, job: &SentJob, start: FalseStart) {
        locked(&self.false_starts).insert(job.index, start);
    }

    pub fn take_false_start(&self, job: &SentJob) -> Option<FalseStart> {
        locked(&self.false_starts).remove(&job.index)
    }
}
