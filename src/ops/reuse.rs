//! Finding the trials of other campaigns that a launch could take.

use std::collections::BTreeMap;
use std::path::Path;

use super::source::Source;
use crate::base::digest::Digest;
use crate::base::error::{ErrorKind, Result, refuse};
use crate::base::limits::OFFERS;
use crate::evidence::files::Files;
use crate::exec::runtime::data::Fingerprint;
use crate::exec::runtime::footprint::Packages;
use crate::exec::runtime::programs::Tooling;
use crate::ledger::attempt::Attempt;
use crate::ledger::circumstances::Circumstances;
use crate::ledger::event::Runtime;
use crate::store::offers::{self, Offer};
use crate::store::record::Record;
use crate::view::forecast::{MachineChange, Unfit};
use crate::view::history;

#[derive(Default)]
pub struct ReusableTrials {
    pub offers: Vec<Offer>,
    /// The campaigns that offer nothing, and why.
    pub unfit: Vec<(String, Unfit)>,
    pub precedents: BTreeMap<Digest, Precedent>,
}

/// What the latest attempt with some program ran under.
pub struct Precedent {
    circumstances: Circumstances,
    runtimes: BTreeMap<String, Runtime>,
}

impl Precedent {
    pub fn change(
        &self,
        tooling: &Tooling,
        packages: &Packages,
        data: &[Fingerprint],
    ) -> Option<MachineChange> {
        let mut now = tooling.runtime.iter().chain(data.iter().map(|set| &set.content));
        match now.find(|runtime| self.runtimes.get(&runtime.name) != Some(runtime)) {
            Some(runtime) => Some(MachineChange::Runtime(runtime.name.clone())),
            None if self.circumstances.variables != tooling.threads => Some(MachineChange::Threads),
            None => (self.circumstances.packages != Some(packages.digest)).then_some(MachineChange::Packages),
        }
    }
}

impl ReusableTrials {
    /// Reads every row of each campaign that `source` is to reuse. A damaged one is refused, since the row that
    /// cannot be read may be the one that disagrees.
    pub fn gather(source: &Source, inputs: &Files) -> Result<Self> {
        let mut reusable = Self::default();
        for root in &source.reuse {
            if !root.is_dir() {
                let root = root.display();
                refuse!(
                    "there is no folder {root} to reuse",
                    "give --reuse a run directory, or a folder of them"
                );
            }
            let mut dirs = history::find(root);
            dirs.sort();
            for dir in dirs {
                let added = reusable.add(&dir, source, inputs);
                added.map_err(|error| match error.kind() {
                    ErrorKind::Damaged => {
                        error.at(dir.display()).with_hint("a damaged campaign cannot be reused; leave it out")
                    }
                    _ => error,
                })?;
            }
        }
        Ok(reusable)
    }

    fn add(&mut self, dir: &Path, source: &Source, inputs: &Files) -> Result<()> {
        let name = dir.display().to_string();
        if crate::view::imported::detect(dir) {
            return Ok(());
        }
        let record = Record::open(dir)?;
        let theirs = &record.manifest.inputs;
        if let Some(input) =
            inputs.keys().chain(theirs.keys()).find(|name| inputs.get(*name) != theirs.get(*name))
        {
            let why = if theirs.contains_key(input) { Unfit::Input } else { Unfit::NewInput };
            self.unfit.push((name, why(input.clone())));
            return Ok(());
        }
        let mut fold = record.fold_from_start()?;
        fold.catch_up()?;
        let contract = &source.contract;
        let programs: Vec<Digest> =
            contract.pinned().map(|(_, evidence)| evidence.program(&Files::new(), inputs)).collect();
        let fits = |attempt: &&Attempt| contract.has_free_driver() || programs.contains(&attempt.program);
        let attempts: Vec<&Attempt> = fold.state.attempts.iter().filter(fits).collect();
        let before = self.offers.len();
        for attempt in &attempts {
            self.offers.extend(offers::of_attempt(&record, attempt)?);
            let precedent = Precedent {
                circumstances: attempt.circumstances.clone(),
                runtimes: fold.state.runtimes.clone(),
            };
            self.precedents.insert(attempt.program, precedent);
            if self.offers.len() > OFFERS {
                refuse!("the campaigns to reuse have over {OFFERS} trials", "name fewer of them");
            }
        }
        if self.offers.len() == before {
            self.unfit.push((name, if attempts.is_empty() { Unfit::Method } else { Unfit::NoIdentity }));
        }
        Ok(())
    }
}
