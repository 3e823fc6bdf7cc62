//! Finding the trials of other campaigns that a launch could take.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::earlier_search;
use super::source::Source;
use crate::base::digest::Digest;
use crate::base::error::{ErrorKind, Result, refuse};
use crate::base::limits::OFFERS;
use crate::base::phrase::Argument;
use crate::evidence::files::Files;
use crate::exec::runtime::data::Fingerprint;
use crate::exec::runtime::footprint::Packages;
use crate::exec::runtime::programs::Tooling;
use crate::ledger::attempt::Attempt;
use crate::ledger::circumstances::Circumstances;
use crate::ledger::earlier_search::EarlierSearch;
use crate::ledger::event::Runtime;
use crate::ledger::state::State;
use crate::store::offers::{Gathering, Home, Offers};
use crate::store::record::Record;
use crate::view::planned::forecast::{MachineChange, Unfit};
use crate::view::runs::history;

#[derive(Default)]
pub struct ReusableTrials {
    pub offers: Offers,
    /// The campaigns that offer nothing, and why.
    pub unfit: Vec<(String, Unfit)>,
    pub precedents: BTreeMap<Digest, Precedent>,
    /// That of the last campaign in which one of the launch's programs took seeds. Under another, nothing would be the same.
    pub seed: Option<u64>,
    pub earlier_search: Option<EarlierSearch>,
    /// Of the campaigns that spent `alpha` on one of the launch's statements and programs: the most levels that one had
    /// used, and the attempts of that kind that they all made themselves.
    most_levels: u64,
    own_attempts: u64,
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

/// What another campaign must have run for a launch to take its trials.
struct ReuseRequirement<'a> {
    inputs: &'a Files,
    /// Whether some command sees only a part of the inputs, so that any other campaign may have run it.
    has_separate_files: bool,
    /// The launch's programs, unless a driver may bring any other.
    programs: Option<Vec<Digest>>,
    statements: Vec<String>,
}

impl<'a> ReuseRequirement<'a> {
    fn new(source: &'a Source, inputs: &'a Files) -> Self {
        let contract = &source.contract;
        let pinned = contract.pinned().map(|(_, evidence)| evidence.program(&Files::new(), inputs));
        let further = contract.claim.iter().map(|claim| claim.statement.clone());
        let statements = further.chain([contract.statement()]).collect();
        let has_separate_files = contract.pinned().any(|(_, evidence)| evidence.has_separate_files());
        Self {
            inputs,
            has_separate_files,
            programs: (!contract.has_free_driver()).then(|| pinned.collect()),
            statements,
        }
    }

    fn differing_input(&self, record: &Record) -> Option<Unfit> {
        let theirs = &record.manifest.inputs;
        let mut names = self.inputs.keys().chain(theirs.keys());
        let name = names.find(|name| self.inputs.get(*name) != theirs.get(*name))?.clone();
        Some(if theirs.contains_key(&name) { Unfit::Input(name) } else { Unfit::NewInput(name) })
    }

    fn fits(&self, attempt: &Attempt) -> bool {
        self.programs.as_ref().is_none_or(|programs| programs.contains(&attempt.program))
    }

    /// Whether `attempt` may have run a command that the launch has too. Its setup may be the same for another program.
    fn may_offer(&self, attempt: &Attempt) -> bool {
        self.fits(attempt) || self.has_separate_files || attempt.evidence.setup.is_some()
    }

    /// At least this many trials are offered by the campaign in `dir`, going by its checkpoint. No row is read.
    fn least_offers(&self, dir: &Path) -> u64 {
        let record = Record::open(dir).ok().filter(|record| self.differing_input(record).is_none());
        let Some((_, state)) = record.and_then(|record| record.checkpoint(false)) else { return 0 };
        let fitting = state.attempts.iter().filter(|attempt| self.fits(attempt));
        let identified = fitting.filter(|attempt| attempt.circumstances.packages.is_some());
        identified
            .map(|attempt| attempt.trials().min(attempt.evidence.planned()))
            .fold(0, u64::saturating_add)
    }
}

fn campaigns(source: &Source) -> Result<Vec<PathBuf>> {
    let mut all = Vec::new();
    for root in &source.reuse {
        if !root.is_dir() {
            let root = root.display();
            refuse!(
                "there is no folder {root} to reuse",
                ["give ", Argument::Reuse, " a run directory, or a folder of them"]
            );
        }
        let mut dirs = history::find(root);
        dirs.sort();
        all.extend(dirs.into_iter().filter(|dir| !crate::view::imported::detect(dir)));
    }
    Ok(all)
}

fn check_count(offers: u64) -> Result<()> {
    if offers > OFFERS {
        refuse!("the campaigns to reuse have over {OFFERS} trials", "name fewer of them");
    }
    Ok(())
}

impl ReusableTrials {
    /// Reads every row of each campaign that `source` is to reuse. A damaged one is refused, since the row that
    /// cannot be read may be the one that disagrees.
    pub fn gather(source: &Source, inputs: &Files) -> Result<Self> {
        let mut reusable = Self::default();
        let mut dirs = campaigns(source)?;
        if dirs.is_empty() && source.revisions.is_empty() {
            return Ok(reusable);
        }
        let need = ReuseRequirement::new(source, inputs);
        check_count(dirs.iter().map(|dir| need.least_offers(dir)).fold(0, u64::saturating_add))?;
        dirs.extend(source.revisions.iter().cloned());
        let mut gathering = Gathering::default();
        for dir in dirs.iter().rev() {
            reusable.add(dir, source.revisions.contains(dir), &need, &mut gathering).map_err(|error| {
                match error.kind() {
                    ErrorKind::Damaged => error
                        .at(dir.display())
                        .with_hint("a damaged campaign cannot be reused; leave it out, or move it away"),
                    _ => error,
                }
            })?;
        }
        reusable.unfit.reverse();
        if let Some(inherited) = earlier_search::gather(source, inputs)? {
            reusable.most_levels = reusable.most_levels.max(inherited.spent_levels);
            reusable.earlier_search = Some(inherited.search);
        }
        Ok(Self { offers: gathering.offers, ..reusable })
    }

    /// The levels of `alpha` that a launch must leave to those campaigns. One that reused another counts that one's too.
    pub fn spent_levels(&self) -> u64 {
        self.most_levels.max(self.own_attempts)
    }

    fn count_levels(&mut self, state: &State, need: &ReuseRequirement) {
        let claims = need.statements.iter().flat_map(|statement| state.stating(statement));
        let attempts = claims.flat_map(|claim| state.attempts_of(claim));
        let spending: Vec<&Attempt> =
            attempts.filter(|attempt| attempt.level.is_some() && need.fits(attempt)).collect();
        if !spending.is_empty() {
            self.most_levels = self.most_levels.max(state.statistical_attempts);
            self.own_attempts += spending.iter().filter(|attempt| !attempt.inherited).count() as u64;
        }
    }

    fn add(
        &mut self,
        dir: &Path,
        is_a_revision: bool,
        need: &ReuseRequirement,
        gathering: &mut Gathering,
    ) -> Result<()> {
        let name = dir.display().to_string();
        let record = Record::open(dir)?;
        if let Some(why) = need.differing_input(&record).filter(|_| !need.has_separate_files) {
            self.unfit.push((name, why));
            return Ok(());
        }
        // This run has written the checkpoints of its own revisions.
        let mut fold =
            if is_a_revision { record.fold_from_checkpoint(false)? } else { record.fold_from_start()? };
        fold.catch_up()?;
        let state = &fold.state;
        self.count_levels(state, need);
        let attempts: Vec<&Attempt> =
            state.attempts.iter().filter(|attempt| need.may_offer(attempt)).collect();
        let shares_seeds = |attempt: &&Attempt| {
            attempt.takes_seed
                && attempt.evidence.may_reuse(true)
                && need.programs.is_some()
                && need.fits(attempt)
        };
        self.seed = self.seed.or(attempts.iter().any(shares_seeds).then_some(state.seed));
        for attempt in attempts.iter().rev() {
            let precedent = || Precedent {
                circumstances: attempt.circumstances.clone(),
                runtimes: state.runtimes.clone(),
            };
            self.precedents.entry(attempt.program).or_insert_with(precedent);
        }
        let home = if is_a_revision { Home::of_revision(&record) } else { Home::of(&record) };
        let before = gathering.offers.trials.len();
        if !gathering.add(&record, &home, &attempts)? && gathering.offers.trials.len() == before {
            self.unfit.push((name, if attempts.is_empty() { Unfit::Method } else { Unfit::NoIdentity }));
        }
        check_count((gathering.offers.trials.len() + gathering.offers.builds.len()) as u64)
    }
}
