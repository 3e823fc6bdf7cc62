//! One trial's work: make its directory, run its command, and pick up what it left.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::error::{Context, Result};
use crate::base::path::RelPath;
use crate::evidence::files::Files;
use crate::evidence::trial::{Interruption, Limit};
use crate::exec::command::{Completion, Control, Invocation, MachineFault, Setting};
use crate::exec::launcher::Launcher;
use crate::exec::sandbox::{overlay, room};
use crate::store::disk::{self, RealDisk};
use crate::store::objects::{Objects, copy_out};
use crate::store::scratch::Scratch;
use crate::store::tree;

/// Files that lie under their own names in a folder of the run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layer {
    pub folder: String,
    pub files: Files,
}

/// What all trials of an attempt have in common.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobContext {
    /// The run directory.
    pub run: PathBuf,
    /// The files that are copied from the objects for each trial.
    pub files: Files,
    /// The files that trials share, where the machine has a safe way to do that.
    #[serde(default)]
    pub layers: Vec<Layer>,
    pub output: Option<RelPath>,
    pub keep: Vec<String>,
    pub setting: Setting,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub index: u64,
    pub argv: Vec<String>,
}

#[derive(Debug)]
pub struct Finished {
    pub completion: Completion,
    /// The result file, if the contract names one and the program left it.
    pub output: Option<Vec<u8>>,
    pub sandbox: String,
    /// The files that `keep` names, and where they are for as long as `_scratch` lives.
    pub kept: Vec<(RelPath, PathBuf)>,
    pub _scratch: Option<Scratch>,
}

pub enum Performed {
    Finished(Finished),
    Interrupted(MachineFault),
}

impl JobContext {
    /// Runs a job in a new folder below `parent`.
    pub fn perform(
        &self,
        launcher: &Launcher,
        job: &Job,
        parent: &Path,
        control: &Control,
    ) -> Result<Performed> {
        // A trial that began on a full disk would only be lost.
        let has_room = || match !control.is_stopped() && room::is_full(parent) {
            true => Err(std::io::ErrorKind::StorageFull.into()),
            false => Ok(()),
        };
        let performed = disk::patiently(&RealDisk, has_room).cannot("write to", parent);
        match performed.and_then(|()| self.run_in(launcher, job, parent, control)) {
            Err(error) if error.is_disk_full() => {
                Ok(Performed::Interrupted(MachineFault::new(Interruption::DiskFull, error)))
            }
            performed => performed,
        }
    }

    fn run_in(&self, launcher: &Launcher, job: &Job, parent: &Path, control: &Control) -> Result<Performed> {
        let scratch = Scratch::within(parent, "")?;
        let directory = scratch.0.join("work");
        fs::create_dir(&directory)
            .and_then(|()| fs::create_dir(scratch.0.join("tmp")))
            .cannot("make", &scratch.0)?;
        let place = scratch.0.canonicalize().cannot("open", &scratch.0)?;
        let setting = self.setting.clone().hiding(&self.run);
        let mut invocation =
            Invocation::new(job.argv.clone(), place.join("work"), place.join("tmp"), setting);
        let has_moved = || scratch.0.canonicalize().is_ok_and(|now| now != place);
        let executed = self
            .furnish(launcher, &mut invocation, &scratch.0)
            .and_then(|()| launcher.executor.execute(&invocation, control));
        let mut completion = match executed {
            Err(_) if has_moved() => MachineFault::new(Interruption::Moved, "").into(),
            executed => executed?,
        };
        // A program that knew its old path and was hurt by the move has failed, or has at least complained.
        let is_hurt = !completion.exit.succeeded() || !completion.stderr.is_empty();
        if is_hurt && (completion.fault.is_some() || !launcher.has_own_mounts()) && has_moved() {
            completion.fault = Some(MachineFault::new(Interruption::Moved, ""));
        } else if completion.exit.code != 0
            && completion.exit.limit.is_none()
            && room::refuses_writes(&scratch.0)
        {
            completion.fault = Some(MachineFault::new(Interruption::DiskFull, ""));
        }
        if let Some(fault) = completion.fault {
            return Ok(Performed::Interrupted(fault));
        }
        let most = self.setting.limits.output.0;
        let mut output = self.output.as_ref().and_then(|name| read_result(name, &directory, most + 1));
        if output.take_if(|bytes| bytes.len() as u64 > most).is_some() {
            completion.exit.limit.get_or_insert(Limit::Output);
        }
        let kept = self.kept_in(&directory);
        Ok(Performed::Finished(Finished {
            completion,
            output,
            sandbox: launcher.executor.name(),
            kept,
            _scratch: Some(scratch),
        }))
    }

    /// The canonical path of each layer.
    pub fn layer_paths(&self) -> Result<Vec<PathBuf>> {
        let folders = self.layers.iter().map(|layer| self.run.join(&layer.folder));
        folders.map(|folder| folder.canonicalize().cannot("open", &folder)).collect()
    }

    /// Gives the trial in `place` its files.
    fn furnish(&self, launcher: &Launcher, invocation: &mut Invocation, place: &Path) -> Result<()> {
        let directory = place.join("work");
        let objects = Objects::of(&self.run);
        for (name, file) in &self.files {
            copy_out(&objects.path(file.sha256), file, &directory.join(name.as_str()))?;
        }
        let layers = self.layer_paths()?;
        if !layers.is_empty() && launcher.can_overlay(disk::folder_of(place), &layers) {
            return overlay::lay(invocation, &layers).cannot("make", place);
        }
        for Layer { folder, files } in &self.layers {
            let folder = self.run.join(folder);
            for (name, file) in files {
                copy_out(&folder.join(name.as_str()), file, &directory.join(name.as_str()))?;
            }
        }
        Ok(())
    }

    /// The plain files in `directory` that are not sealed and that `keep` names, or names a folder of.
    fn kept_in(&self, directory: &Path) -> Vec<(RelPath, PathBuf)> {
        let pattern = |glob: &String| glob::Pattern::new(RelPath::try_from(glob.clone()).ok()?.as_str()).ok();
        let globs: Vec<_> = self.keep.iter().filter_map(pattern).collect();
        let is_named = |name: &RelPath| {
            Path::new(name.as_str()).ancestors().any(|path| globs.iter().any(|glob| glob.matches_path(path)))
        };
        let is_sealed = |name: &RelPath| {
            self.files.contains_key(name) || self.layers.iter().any(|layer| layer.files.contains_key(name))
        };
        let mut kept = Vec::new();
        if !globs.is_empty() {
            tree::walk(directory, |path, file| {
                let name = RelPath::below(directory, path)
                    .filter(|name| file.is_file() && !is_sealed(name) && is_named(name));
                kept.extend(name.map(|name| (name, path.to_owned())));
            });
        }
        kept.sort();
        kept
    }
}

/// A link out of the directory, a pipe or a device is no result.
fn read_result(name: &RelPath, directory: &Path, most: u64) -> Option<Vec<u8>> {
    let path = name.resolve(directory).ok().filter(|path| path.is_file())?;
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(most).read_to_end(&mut bytes).ok().map(|_| bytes)
}
