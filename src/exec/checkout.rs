//! The inputs as one commit has them. They are recorded like the files of a stage, so the record needs no repository.
//!
//! As after `git checkout`, the inputs that git does not track stay as they were at the launch.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;

use super::git::{Repository, TreeEntry};
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::limits::{INPUT_BYTES, SEALED_FILES};
use crate::base::path::{InputPath, RelPath, base_name, is_script};
use crate::base::sync::locked;
use crate::base::text::lossy;
use crate::base::units::Size;
use crate::contract::Contract;
use crate::evidence::contract::Evidence;
use crate::evidence::files::{DOT_ENV, FileRef, Layout, is_litter};
use crate::evidence::stages::StageRun;
use crate::format::manifest::LaunchState;
use crate::ledger::event::Built;
use crate::store::disk::Disk;
use crate::store::objects::Objects;

pub struct Checkouts {
    repository: Repository,
    /// The inputs that each commit replaces.
    pub tracked: Arc<BTreeSet<RelPath>>,
    /// Later than any input, so that a build takes the commit's files for new.
    time: Timestamp,
    /// The contents of the hidden inputs. An earlier commit may have had one under another name.
    hidden: BTreeSet<Digest>,
    /// The object of each blob that has been stored.
    stored: Mutex<HashMap<String, Digest>>,
}

/// Whether a launch would take the file `name` as an input that the command sees.
fn is_an_input(contract: &Contract, evidence: &Evidence, name: &RelPath) -> bool {
    let is_listed = |input: &InputPath| match input {
        InputPath::Named(own) => name.is_within(own),
        InputPath::Whole => true,
    };
    let is_named = contract.inputs.iter().any(|input| matches!(input, InputPath::Named(own) if own == name));
    let mut data = contract.execution.data.values().filter_map(|path| RelPath::try_from(path.clone()).ok());
    let is_apart = base_name(name.as_str()) == DOT_ENV
        || name.as_str().split('/').any(is_litter)
        || evidence.output.as_ref() == Some(name)
        || data.any(|set| name.is_within(&set));
    contract.inputs.iter().any(is_listed) && !contract.hides(name) && (is_named || !is_apart)
}

/// The files without which a trial cannot run. A shell that lacks its script fails just as a failed test does.
fn needed_files(evidence: &Evidence) -> impl Iterator<Item = RelPath> {
    let commands = evidence.stages.iter().map(|stage| &stage.command).chain([&evidence.command]);
    let words = commands.flat_map(|words| words.iter().enumerate());
    let programs = words.filter(|(at, word)| *at == 0 || is_script(word)).map(|(_, word)| word);
    let named = programs.chain(&evidence.stdin).filter_map(|word| RelPath::try_from(word.clone()).ok());
    named.chain(evidence.templates.iter().cloned())
}

impl Checkouts {
    /// `hidden` are the contents of the hidden inputs.
    pub fn new(folder: &Path, state: Option<&LaunchState>, hidden: BTreeSet<Digest>) -> Self {
        Self {
            repository: Repository::around(folder),
            tracked: Arc::new(state.map(|state| state.tracked.clone()).unwrap_or_default()),
            time: state.map(|state| state.sealed_at).unwrap_or_default(),
            hidden,
            stored: Mutex::default(),
        }
    }

    /// Stores the inputs of `commit` among `objects`.
    pub fn take(
        &self,
        contract: &Contract,
        evidence: &Evidence,
        commit: &str,
        objects: &Objects,
        disk: &dyn Disk,
    ) -> Result<Built> {
        let mut built = Built { stage: Some(StageRun::checkout(commit)), ..Built::default() };
        let mut entries = self.repository.tree(commit)?;
        entries.retain(|entry| is_an_input(contract, evidence, &entry.name));
        if entries.len() > SEALED_FILES || entries.iter().map(|entry| entry.bytes).sum::<u64>() > INPUT_BYTES
        {
            let error = format!("its inputs pass {SEALED_FILES} files or {}", Size(INPUT_BYTES));
            return Ok(Built { error: Some(error), ..built });
        }
        let mut layout = Layout::default();
        let mut stored = locked(&self.stored);
        let unread =
            Vec::from_iter(entries.iter().filter(|entry| entry.is_link || !stored.contains_key(&entry.blob)));
        self.repository.read(&unread, |entry: &TreeEntry, content| {
            if entry.is_link {
                layout.links.insert(entry.name.clone(), lossy(content).into_owned());
            } else {
                stored.insert(entry.blob.clone(), objects.put(disk, content)?);
            }
            Ok(())
        })?;
        for entry in entries.into_iter().filter(|entry| !entry.is_link) {
            let is_open = |digest: &&Digest| entry.bytes == 0 || !self.hidden.contains(digest);
            if let Some(digest) = stored.get(&entry.blob).filter(is_open) {
                layout.times.insert(entry.name.clone(), self.time);
                built.files.insert(
                    entry.name,
                    FileRef { sha256: *digest, bytes: entry.bytes, executable: entry.is_executable },
                );
            }
        }
        layout.removed =
            self.tracked.iter().filter(|name| !built.files.contains_key(name)).cloned().collect();
        let lacking = needed_files(evidence).find(|name| layout.removed.contains(name));
        built.error = lacking.map(|name| format!("it has no `{name}`"));
        Ok(Built { layout: Some(layout), ..built })
    }
}
