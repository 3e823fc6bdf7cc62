//! One trial's work: make its directory, run its command, and pick up what it left.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::error::{Context, Error, Result};
use crate::base::path::RelPath;
use crate::evidence::arm_run::ArmRun;
use crate::evidence::contract::Evidence;
use crate::evidence::files::{FileRef, Files, Layout};
use crate::evidence::placeholder;
use crate::evidence::trial::{Interruption, Limit};
use crate::exec::command::{Completion, Control, Hindrance, Invocation, MachineFault, Setting};
use crate::exec::folders::{TEMPORARY, WORK};
use crate::exec::launcher::Launcher;
use crate::exec::runtime::libraries;
use crate::exec::sandbox::{overlay, room};
use crate::ledger::action::ActionId;
use crate::store::disk::{self, RealDisk};
use crate::store::live::{self, LiveOutput};
use crate::store::objects::{Objects, copy_out, lay_out, mode_of};
use crate::store::scratch::Scratch;
use crate::store::tree;

/// Files that lie under their own names in a folder of the run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layer {
    pub folder: String,
    pub files: Files,
}

/// What all trials of an attempt have in common.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct JobContext {
    /// The run directory.
    pub run: PathBuf,
    /// The files that are copied from the objects for each trial.
    pub files: Files,
    /// The files that trials share, where the machine has a safe way to do that. A later layer covers an earlier one.
    pub layers: Vec<Layer>,
    /// Whether the layers are copied even there.
    pub must_copy: bool,
    pub layout: Layout,
    /// The time of each file for which the layout has none.
    pub sealed_at: Timestamp,
    pub is_setup: bool,
    pub output: Option<RelPath>,
    pub keep: Vec<String>,
    pub setting: Setting,
    pub templates: Vec<RelPath>,
    /// The attempt under whose name the output is shown while a trial runs.
    pub shown_as: Option<ActionId>,
    /// In a race, the arm that has other files.
    pub rival: Option<(String, Box<JobContext>)>,
    pub judge: Option<Box<JobContext>>,
    /// The files that make up a candidate. Its judge gets them, beside what the command wrote.
    pub submitted: BTreeSet<RelPath>,
    /// Whether it can read hidden files, so that nothing it prints may be quoted.
    pub sees_hidden: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    pub index: u64,
    pub argv: Vec<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stdin: Option<String>,
    /// What the templates' placeholders become.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub values: BTreeMap<String, String>,
    /// The jobs that run in its place, one after another, each under its arm's name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arms: Vec<(String, Job)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judge: Option<Box<Job>>,
    #[serde(skip)]
    pub handout: Handout,
}

/// The files that an analysis gets beside the sealed ones.
#[derive(Clone, Debug, Default)]
pub struct Handout {
    pub tables: Vec<(&'static str, Vec<u8>)>,
    pub kept: Files,
}

#[derive(Debug, Default)]
pub struct Finished {
    pub completion: Completion,
    /// The result file, if the contract names one and the program left it, or else a judge's stdout.
    pub output: Option<Vec<u8>>,
    /// What else a judge printed, if one ran.
    pub judge_log: Option<Vec<u8>>,
    pub sandbox: String,
    /// The files that `keep` names, and where they are for as long as `scratch` lives.
    pub kept: Vec<(RelPath, PathBuf)>,
    /// How a setup left its directory.
    pub layout: Option<Layout>,
    pub scratch: Vec<Scratch>,
    pub arms: Vec<ArmRun>,
}

#[expect(clippy::large_enum_variant, reason = "each is passed on once, and none is stored")]
pub enum Performed {
    Finished(Finished),
    Interrupted(MachineFault),
}

impl JobContext {
    /// Everything that a setup changes is kept. That is plain to see only in a whole copy.
    pub fn for_setup(self) -> Self {
        Self { is_setup: true, must_copy: true, ..self }
    }

    pub fn for_trials(self, evidence: &Evidence) -> Self {
        Self {
            output: evidence.output.clone(),
            keep: evidence.keep.clone(),
            templates: evidence.templates.clone(),
            ..self
        }
    }

    /// The result file is then the judge's.
    pub fn judged_in(self, judge: Self, sees_hidden: bool) -> Self {
        Self {
            judge: Some(Box::new(Self { output: self.output, sees_hidden, ..judge })),
            output: None,
            ..self
        }
    }

    pub fn for_analysis(self, evidence: &Evidence) -> Self {
        Self { keep: evidence.keep.clone(), ..self }
    }

    /// Runs one command in a new folder below `parent`, to which `add_files` may add.
    pub(super) fn perform_one(
        &self,
        launcher: &Launcher,
        job: &Job,
        parent: &Path,
        control: &Control,
        add_files: &dyn Fn(&Path) -> std::io::Result<()>,
    ) -> Result<Performed> {
        // A trial that began on a full disk would only be lost.
        let has_room = || match !control.is_stopped() && room::is_full(parent) {
            true => Err(std::io::ErrorKind::StorageFull.into()),
            false => Ok(()),
        };
        let performed = disk::patiently(&RealDisk, has_room).cannot("write to", parent);
        match performed.and_then(|()| self.run_in(launcher, job, parent, control, add_files)) {
            Err(error) if error.is_disk_full() => {
                Ok(Performed::Interrupted(MachineFault::new(Interruption::DiskFull, error)))
            }
            performed => performed,
        }
    }

    fn run_in(
        &self,
        launcher: &Launcher,
        job: &Job,
        parent: &Path,
        control: &Control,
        add_files: &dyn Fn(&Path) -> std::io::Result<()>,
    ) -> Result<Performed> {
        let (scratch, place) = launcher.folders.take(parent)?;
        let directory = scratch.0.join(WORK);
        let setting = self.setting.clone().hiding(&self.run);
        let mut invocation =
            Invocation::new(job.argv.clone(), place.join(WORK), place.join(TEMPORARY), setting);
        invocation.nursery = place.parent().map(Path::to_owned);
        invocation.awaits_children = true;
        let has_moved = || scratch.0.canonicalize().is_ok_and(|now| now != place);
        if let Some(action) = self.shown_as {
            let mut output = LiveOutput::new(live::paths(&self.run, action, job.index));
            control.listen(Some(Box::new(move |streams| output.show(streams))));
        }
        let executed = self
            .furnish(launcher, &mut invocation, &scratch.0)
            .and_then(|()| self.fit(job, &mut invocation, &scratch.0))
            .and_then(|()| add_files(&directory).cannot("write to", &directory))
            .and_then(|()| self.make_links(&directory))
            .and_then(|()| launcher.executor.execute(&invocation, control));
        control.listen(None);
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
        if matches!(completion.exit.code, 126 | 127) {
            let script = job.argv.first().and_then(|word| self.stored(word));
            completion.hindrance =
                script.and_then(|(_, path)| libraries::script_fault(&path)).map(Hindrance::Script);
        }
        let most = self.setting.limits.output.0;
        let mut output = self.result_in(&directory, most + 1);
        if output.take_if(|bytes| bytes.len() as u64 > most).is_some() {
            completion.exit.limit.get_or_insert(Limit::Output);
        }
        let (mut kept, layout) = if self.is_setup {
            let (built, layout) = self.built_in(&directory, launcher.name_of(&invocation.directory));
            (built, Some(layout))
        } else {
            (self.kept_in(&directory), None)
        };
        let Handout { tables, kept: handed } = &job.handout;
        kept.retain(|(name, _)| {
            !handed.contains_key(name) && tables.iter().all(|(table, _)| name.as_str() != *table)
        });
        Ok(Performed::Finished(Finished {
            completion,
            output,
            judge_log: None,
            sandbox: launcher.executor.name(),
            kept,
            layout,
            scratch: vec![scratch],
            arms: Vec::new(),
        }))
    }

    /// The canonical path of each layer.
    pub fn layer_paths(&self) -> Result<Vec<PathBuf>> {
        let folders = self.layers.iter().map(|layer| self.run.join(&layer.folder));
        folders.map(|folder| folder.canonicalize().cannot("open", &folder)).collect()
    }

    /// Gives the trial in `place` its files.
    fn furnish(&self, launcher: &Launcher, invocation: &mut Invocation, place: &Path) -> Result<()> {
        let directory = place.join(WORK);
        let objects = Objects::of(&self.run);
        let lay = |source: PathBuf, name: &RelPath, file| {
            lay_out(&source, file, self.time_of(name), &directory.join(name.as_str()))
        };
        for (name, file) in &self.files {
            lay(objects.path(file.sha256), name, file)?;
        }
        for name in &self.layout.folders {
            let folder = directory.join(name.as_str());
            // A driver's file may have taken the name.
            match fs::create_dir_all(&folder) {
                Err(error) if matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::NotADirectory) => {
                }
                made => made.cannot("make", &folder)?,
            }
        }
        let layers = self.layer_paths()?;
        if !layers.is_empty() && !self.must_copy && launcher.can_overlay(disk::folder_of(place), &layers) {
            return overlay::lay(invocation, &layers).cannot("make", place);
        }
        for Layer { folder, files } in &self.layers {
            for (name, file) in files {
                lay(self.run.join(folder).join(name.as_str()), name, file)?;
            }
        }
        Ok(())
    }

    /// The links come last, so that nothing is written through one.
    fn make_links(&self, directory: &Path) -> Result<()> {
        for (name, target) in &self.layout.links {
            let Ok(path) = name.resolve(directory) else { continue };
            if path.symlink_metadata().is_err() {
                fs::create_dir_all(disk::folder_of(&path))
                    .and_then(|()| symlink(target, &path))
                    .cannot("make", &path)?;
            }
        }
        Ok(())
    }

    pub(super) fn time_of(&self, name: &RelPath) -> Timestamp {
        self.layout.times.get(name).copied().unwrap_or(self.sealed_at)
    }

    /// The file that a command starts with under `name`.
    pub(super) fn given(&self, name: &RelPath) -> Option<&FileRef> {
        self.files.get(name).or_else(|| self.layers.iter().find_map(|layer| layer.files.get(name)))
    }

    pub(super) fn given_names(&self) -> impl Iterator<Item = &RelPath> {
        self.files.keys().chain(self.layers.iter().flat_map(|layer| layer.files.keys()))
    }

    /// The input or the sealed file `name`, and where the run has it.
    fn stored(&self, name: &str) -> Option<(FileRef, PathBuf)> {
        let name = RelPath::try_from(name.to_owned()).ok()?;
        let shared = |layer: &Layer| {
            Some((*layer.files.get(&name)?, self.run.join(&layer.folder).join(name.as_str())))
        };
        let own = self.files.get(&name).map(|file| (*file, Objects::of(&self.run).path(file.sha256)));
        own.or_else(|| self.layers.iter().find_map(shared))
    }

    /// Gives the trial in `place` what depends on its case: its variables, its templates and its stdin.
    fn fit(&self, job: &Job, invocation: &mut Invocation, place: &Path) -> Result<()> {
        let stored = |name: &str| {
            self.stored(name).ok_or_else(|| Error::damaged(format!("the trial holds no file `{name}`")))
        };
        invocation.env.clone_from(&job.env);
        self.hand_out(&job.handout, &place.join(WORK))?;
        for name in &self.templates {
            let (file, source) = stored(name.as_str())?;
            let filled = placeholder::fill(&fs::read(&source).cannot("read", &source)?, |name| {
                job.values.get(name).cloned()
            });
            let target = place.join(WORK).join(name.as_str());
            tree::remove(&target)
                .and_then(|()| fs::create_dir_all(disk::folder_of(&target)))
                .and_then(|()| fs::write(&target, filled))
                .and_then(|()| fs::set_permissions(&target, Permissions::from_mode(mode_of(&file))))
                .cannot("write", &target)?;
        }
        if let Some(name) = &job.stdin {
            let (file, source) = stored(name)?;
            let is_template =
                RelPath::try_from(name.clone()).is_ok_and(|name| self.templates.contains(&name));
            // It is a copy, since a program can reach a file through its descriptor.
            copy_out(
                &if is_template { place.join(WORK).join(name) } else { source },
                &file,
                &place.join("stdin"),
            )?;
            invocation.stdin = Some(invocation.directory.with_file_name("stdin"));
        }
        Ok(())
    }

    fn hand_out(&self, handout: &Handout, directory: &Path) -> Result<()> {
        for (name, bytes) in &handout.tables {
            let target = directory.join(name);
            tree::remove(&target).and_then(|()| fs::write(&target, bytes)).cannot("write", &target)?;
        }
        handout.kept.iter().try_for_each(|(name, file)| {
            let target = directory.join(name.as_str());
            tree::remove(&target).cannot("write", &target)?;
            copy_out(&Objects::of(&self.run).path(file.sha256), file, &target)
        })
    }
}
