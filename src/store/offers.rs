//! Trials that have run, as they are offered for reuse.
//!
//! A launch copies the offers of other campaigns into its own directory, so that it never needs them again. They are
//! no part of the record until a row takes one, and they are removed when the campaign ends.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::layout::{self, OBJECTS, OFFERS, REUSE};
use super::record::Record;
use super::trials::with_recorded;
use super::{integrity, tree};
use crate::base::collections::Inserted;
use crate::base::digest::Digest;
use crate::base::error::{Context, Result};
use crate::contract::Budget;
use crate::evidence::arm_run::ArmRun;
use crate::evidence::domain::KnownViolation;
use crate::evidence::files::Files;
use crate::evidence::measured;
use crate::evidence::metrics::Metrics;
use crate::evidence::trial::{Exit, Outcome, Role};
use crate::ledger::attempt::Attempt;
use crate::ledger::circumstances::ReusedFrom;
use crate::ledger::event::Trial;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offer {
    pub identity: Digest,
    pub source: ReusedFrom,
    pub was_valid: bool,
    /// Whether it may be taken. One that may not still counts against another that disagrees with it.
    pub may_be_taken: bool,
    /// The limits that it kept to.
    pub limits: [u64; 4],
    pub exit: Exit,
    pub duration_ms: u64,
    /// Its stdout, its stderr and its result file.
    pub written: [Option<Digest>; 3],
    pub kept: Files,
    pub sandbox: String,
    /// What a search must try, whether or not this offer stands for one of its trials.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub violation: Option<Box<KnownViolation>>,
    /// What only a trial that is borrowed can have: its measured time and memory, its arms, and files that it lost.
    #[serde(skip)]
    pub costs: Metrics,
    #[serde(skip)]
    pub arms: Vec<ArmRun>,
    #[serde(skip)]
    pub unkept: u64,
    /// The folder that holds its objects.
    #[serde(skip)]
    pub home: Arc<PathBuf>,
}

pub fn limits(budget: &Budget) -> [u64; 4] {
    [budget.memory, budget.workspace, budget.file, budget.output].map(|size| size.0)
}

fn offer(record: &Record, home: &Arc<PathBuf>, trial: Trial) -> Offer {
    let violation = trial.as_violation().map(Box::new);
    let campaign_id = record.manifest.campaign_id.clone();
    let own = ReusedFrom { campaign_id, claim: trial.claim, attempt: trial.attempt, index: trial.index };
    Offer {
        identity: trial.identity.unwrap_or_default(),
        source: trial.reused_from.unwrap_or(own),
        was_valid: trial.outcome != Outcome::Invalid,
        may_be_taken: trial.role != Role::Repeat && trial.unkept.is_none(),
        limits: limits(&record.manifest.budget),
        exit: trial.exit,
        duration_ms: trial.duration_ms,
        written: [trial.stdout, trial.stderr, trial.output],
        kept: trial.kept,
        sandbox: trial.sandbox,
        violation,
        costs: trial.metrics.into_iter().flatten().filter(|(name, _)| measured::is_cost(name)).inserted(),
        arms: trial.arms,
        unkept: trial.unkept.unwrap_or(0),
        home: Arc::clone(home),
    }
}

/// The cases of `lender` in their committed order, for an attempt with `trials_of`.
pub fn of_lender(record: &Record, lender: &Attempt) -> Result<Vec<Offer>> {
    let home = Arc::new(record.dir.clone());
    with_recorded(record, lender, |trials| {
        let cases = trials
            .filter(|trial| trial.role == Role::Case && trial.steered.is_none())
            .take(lender.rule.lent() as usize);
        cases.map(|trial| offer(record, &home, trial)).collect()
    })
}

/// Every recorded trial of `attempt` that says what it could see.
pub fn of_attempt(record: &Record, attempt: &Attempt) -> Result<Vec<Offer>> {
    let home = Arc::new(record.dir.clone());
    let mut offers: Vec<Offer> = with_recorded(record, attempt, |trials| {
        trials.filter(|trial| trial.identity.is_some()).map(|trial| offer(record, &home, trial)).collect()
    })?;
    // A driver could crash or stop the trials that go against it, and keep the rest.
    let is_whole = attempt.finding.is_some()
        && !attempt.was_cut_short()
        && !attempt.is_stopped
        && offers.iter().all(|offer| offer.was_valid);
    if !attempt.pinned && (!is_whole || attempt.uses("seed")) {
        offers.iter_mut().for_each(|offer| offer.may_be_taken = false);
    }
    Ok(offers)
}

impl Offer {
    pub fn path(&self, digest: Digest) -> PathBuf {
        self.home.join(layout::object(digest))
    }

    pub fn check(&self, digest: Digest) -> Result<()> {
        integrity::check(&self.home, &layout::object(digest), digest)
    }

    pub fn read(&self) -> Result<[Vec<u8>; 3]> {
        let read = |digest: Digest| integrity::read(&self.home, &layout::object(digest), digest);
        let [stdout, stderr, output] = self.written.map(|digest| digest.map_or(Ok(Vec::new()), read));
        Ok([stdout?, stderr?, output?])
    }
}

/// Copies `offers` into the run in `dir`, in place of any that are there.
pub fn store(offers: &[Offer], dir: &Path) -> Result<()> {
    let home = dir.join(REUSE);
    tree::remove(&home).cannot("remove", &home)?;
    if offers.is_empty() {
        return Ok(());
    }
    fs::create_dir_all(home.join(OBJECTS)).cannot("make", &home)?;
    let mut list = BufWriter::new(File::create(dir.join(OFFERS)).cannot("write", &home)?);
    for offer in offers {
        for digest in offer.written.into_iter().flatten().chain(offer.kept.values().map(|file| file.sha256)) {
            let source = offer.path(digest);
            let target = home.join(layout::object(digest));
            // An object that is missing only makes its trial run again.
            if !target.exists() && source.is_file() {
                fs::hard_link(&source, &target)
                    .or_else(|_| fs::copy(&source, &target).map(drop))
                    .cannot("write", &target)?;
            }
        }
        writeln!(list, "{}", serde_json::to_string(offer)?).cannot("write", &home)?;
    }
    list.flush().cannot("write", &home)?;
    nix::unistd::syncfs(list.get_ref()).cannot("sync", &home)
}

/// The offers that the launch brought, with `None` for each that cannot be read.
pub fn load(dir: &Path) -> impl Iterator<Item = Option<Offer>> {
    let home = Arc::new(dir.join(REUSE));
    let lines = File::open(dir.join(OFFERS)).into_iter().flat_map(|file| BufReader::new(file).lines());
    lines.map(move |line| Some(Offer { home: Arc::clone(&home), ..serde_json::from_str(&line.ok()?).ok()? }))
}
