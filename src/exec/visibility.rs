//! What one command sees of the inputs and the data sets, and a digest of just that.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use super::backend::holding::Sight;
use super::command::{Control, Setting};
use super::runtime::data::{DataSet, Fingerprint};
use super::runtime::footprint::Footprints;
use super::runtime::named::{ProgramsOnPath, may_be_code};
use crate::base::digest::Digest;
use crate::base::path::RelPath;
use crate::evidence::contract::Evidence;
use crate::evidence::files::{FileRef, Files, Layout};
use crate::evidence::stages::{data_entry, files_within};

/// What this machine supplies to every command.
#[derive(Clone)]
pub struct Machine {
    pub sandbox: String,
    pub data: Arc<[DataSet]>,
    pub footprints: Arc<Footprints>,
    /// The times of the inputs, if the program shows a sign of comparing them.
    pub times: Option<Arc<Layout>>,
    /// The inputs that a commit replaces.
    pub tracked: Arc<BTreeSet<RelPath>>,
}

/// What is needed to tell that a command is the same as one that has run.
#[derive(Clone, Copy)]
pub struct Identifying<'a> {
    /// Those of the machine's data sets, in their order.
    pub data: &'a [Fingerprint],
    pub read: &'a dyn Fn(&RelPath, &FileRef) -> Option<Vec<u8>>,
    /// Sets the commands apart from all others, if what they meet cannot be known.
    pub salt: Option<Digest>,
}

#[derive(Clone, Default)]
pub struct Visibility {
    pub sight: Option<Sight>,
    pub digest: Digest,
}

/// Works out what commands see, and reads each file and each part of a data set once for them all.
pub struct Surveyor<'a> {
    pub machine: &'a Machine,
    pub identifying: Option<Identifying<'a>>,
    pub control: &'a Control,
    held: &'a Files,
    /// Identifies the programs that each script among `held` names.
    pub programs: BTreeMap<&'a RelPath, Digest>,
    pub on_path: Option<Arc<ProgramsOnPath>>,
    paths: HashMap<String, Digest>,
    parts: HashMap<PathBuf, (Vec<PathBuf>, Digest)>,
}

impl<'a> Surveyor<'a> {
    /// `held` are the inputs and the sealed files.
    pub fn new(
        machine: &'a Machine,
        identifying: Option<Identifying<'a>>,
        held: &'a Files,
        setting: &Setting,
        control: &'a Control,
    ) -> Self {
        let on_path =
            identifying.and(setting.env.get("PATH")).map(|path| machine.footprints.programs_on(path));
        let named =
            |(name, file)| Some((name, on_path.as_ref()?.named_in(&(identifying?.read)(name, file)?)));
        let programs = held.iter().filter(|(name, file)| may_be_code(name, file)).filter_map(named).collect();
        Self {
            machine,
            identifying,
            control,
            held,
            programs,
            on_path,
            paths: HashMap::new(),
            parts: HashMap::new(),
        }
    }

    /// The contents of the watched places that `is_seen` takes.
    fn data(&self, is_seen: impl Fn(&DataSet) -> bool) -> Digest {
        let found = self.machine.data.iter().zip(self.identifying.map_or(&[][..], |own| own.data));
        let seen = found
            .filter(|(set, _)| is_seen(set))
            .map(|(_, found)| (&found.content, found.path.to_string_lossy()));
        Digest::of_json(&Vec::from_iter(seen))
    }

    /// What a command sees that lists no inputs.
    pub fn whole(&self) -> Visibility {
        let order = self.machine.times.as_ref().map(|layout| layout.order());
        let digest = self
            .identifying
            .map(|_| Digest::of_json(&(self.held, &self.programs, order, self.data(|_| true))));
        Visibility { sight: None, digest: digest.unwrap_or_default() }
    }

    /// What a command sees beside the files of its commit. An edit to the working tree is no change to that.
    pub fn beside_a_commit(&self) -> Visibility {
        let untracked =
            Vec::from_iter(self.held.iter().filter(|(name, _)| !self.machine.tracked.contains(*name)));
        let programs = BTreeSet::from_iter(self.programs.values());
        let digest = self.identifying.map(|_| Digest::of_json(&(untracked, programs, self.data(|_| true))));
        Visibility { sight: None, digest: digest.unwrap_or_default() }
    }

    fn path(&mut self, path: &RelPath) -> Digest {
        let Self { held, programs, .. } = self;
        let described = || {
            Vec::from_iter(files_within(held, path).map(|name| (name, held.get(name), programs.get(name))))
        };
        *self.paths.entry(path.to_string()).or_insert_with(|| Digest::of_json(&described()))
    }

    /// What is mounted for the path `inner` of `set`, and its content. One that cannot be read is like no other.
    fn part(&mut self, set: &DataSet, inner: &str, setting: &Setting) -> (Vec<PathBuf>, Digest) {
        let Self { machine, identifying, control, .. } = *self;
        let path = set.path.join(inner);
        let look = || {
            let part = set.part(&path, machine.footprints.environment()).ok()?;
            let is_hidden = |place: &&PathBuf| {
                let mut around = setting.hidden.iter().filter(|hidden| place.starts_with(hidden));
                around.any(|hidden| set.mounts().iter().any(|mount| hidden.starts_with(mount)))
            };
            let mounts = part.mounts();
            let content = identifying.map(|_| part.fingerprint(control)).transpose().ok()?;
            let digest =
                content.map(|found| Digest::of_json(&(found.content.fingerprint, path.to_string_lossy())));
            (!mounts.iter().any(is_hidden))
                .then(|| (mounts.into_iter().chain([&path]).cloned().collect(), digest.unwrap_or_default()))
        };
        let unknown = || (Vec::new(), Digest::random().unwrap_or_default());
        self.parts.entry(path.clone()).or_insert_with(|| look().unwrap_or_else(unknown)).clone()
    }

    /// What the command of `evidence` sees, where it lists `entries`. It sees all of a data set that it names and of
    /// which it lists no part.
    pub fn listing(&mut self, evidence: &Evidence, entries: &[String], setting: &Setting) -> Visibility {
        let mut sight = Sight { paths: evidence.seen_paths(entries, self.held), ..Sight::default() };
        let mut digests: Vec<Digest> = sight.paths.iter().map(|path| self.path(path)).collect();
        let mut whole_sets = BTreeSet::new();
        let machine = self.machine;
        for set in machine.data.iter().filter(|set| setting.readable.contains(&set.path)) {
            let Some(name) = set.declared_name() else { continue };
            let listed = entries.iter().filter_map(|entry| data_entry(entry)).filter(|(own, _)| *own == name);
            let parts: Vec<&str> = listed.map(|(_, inner)| inner).collect();
            let placeholder = format!("{{data.{name}}}");
            let is_named =
                evidence.command.iter().chain(evidence.env.values()).any(|word| word.contains(&placeholder));
            if parts.contains(&"") || parts.is_empty() && is_named {
                whole_sets.insert(name);
                sight.shown.extend(set.mounts().into_iter().cloned());
                continue;
            }
            sight.unshown.extend(set.mounts().into_iter().cloned());
            for inner in parts {
                let (mounts, digest) = self.part(set, inner, setting);
                sight.shown.extend(mounts);
                digests.push(digest);
            }
        }
        digests.push(self.data(|set| set.declared_name().is_none_or(|name| whole_sets.contains(name))));
        digests.extend(machine.times.as_ref().map(|layout| {
            let seen = sight.paths.iter().flat_map(|path| files_within(self.held, path));
            let times = seen.filter_map(|name| Some((name.clone(), *layout.times.get(name)?))).collect();
            Digest::of_json(&Layout { times, ..Layout::default() }.order())
        }));
        Visibility { sight: Some(sight), digest: Digest::of_json(&digests) }
    }
}
