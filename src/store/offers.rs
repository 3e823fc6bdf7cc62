//! Trials, setups and stages that have run, as they are offered for reuse.
//!
//! A launch copies the offers of other campaigns into its own directory, so that it never needs them again. The objects of
//! its own earlier revisions stay where they are. Offers are no part of the record until a row takes one, and they are
//! removed when the campaign ends.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memchr::memmem;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::layout::{self, BUILD_OFFERS, OBJECTS, OFFERS, REUSE};
use super::record::Record;
use super::transcript::REUSED;
use super::trials::with_recorded;
use super::{changeover, integrity, tree};
use crate::base::collections::Inserted;
use crate::base::digest::Digest;
use crate::base::error::{Context, Result};
use crate::evidence::arm_run::ArmRun;
use crate::evidence::domain::KnownViolation;
use crate::evidence::files::Files;
use crate::evidence::measured;
use crate::evidence::metrics::Metrics;
use crate::evidence::trial::{Exit, Outcome, Role};
use crate::ledger::action::ActionId;
use crate::ledger::attempt::Attempt;
use crate::ledger::circumstances::ReusedFrom;
use crate::ledger::event::{Built, Event, Trial};

/// Where the objects of an offer are.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Home {
    /// The earlier revision that holds them, if one does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    revision: Option<u64>,
    #[serde(skip)]
    folder: Arc<PathBuf>,
}

#[derive(Default)]
pub struct Offers {
    pub trials: Vec<Offer>,
    pub builds: Vec<BuildOffer>,
}

/// A setup or a stage that has succeeded.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BuildOffer {
    pub built: Built,
    pub home: Home,
}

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
    /// The metrics of its whole output, if that has lost its middle since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read_before_cut: Option<Box<Metrics>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_resumed: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// What only a trial that is borrowed can have: a stage that failed, its measured time and memory, its arms, and
    /// files that it lost.
    #[serde(skip)]
    pub failed_stage: Option<u32>,
    #[serde(skip)]
    pub costs: Metrics,
    #[serde(skip)]
    pub arms: Vec<ArmRun>,
    #[serde(skip)]
    pub unkept: u64,
    #[serde(default)]
    pub home: Home,
}

impl Home {
    pub fn of(record: &Record) -> Self {
        Self { revision: None, folder: Arc::new(record.dir.clone()) }
    }

    /// That of `record`, as the next revision in its directory will find it.
    pub fn of_revision(record: &Record) -> Self {
        Self { revision: Some(record.manifest.revision_number()), ..Self::of(record) }
    }

    pub fn path(&self, digest: Digest) -> PathBuf {
        self.folder.join(layout::object(digest))
    }

    pub fn check(&self, digest: Digest) -> Result<()> {
        integrity::check(&self.folder, &layout::object(digest), digest)
    }

    /// A stream, which has no object if it was empty.
    pub fn read(&self, stream: Option<Digest>) -> Result<Vec<u8>> {
        stream.map_or(Ok(Vec::new()), |digest| integrity::read(&self.folder, &layout::object(digest), digest))
    }
}

impl BuildOffer {
    pub fn of(record: &Record, home: &Home, built: Built) -> Option<Self> {
        let reused_from = built.reused_from.clone().or_else(|| Some(record.manifest.campaign_id.clone()));
        (built.identity.is_some() && !built.has_failed())
            .then(|| Self { built: Built { reused_from, ..built }, home: home.clone() })
    }
}

/// Whether the setup and the stages of `attempt` are offered. A driver could stop those that it does not like.
pub fn offers_builds(attempt: &Attempt) -> bool {
    attempt.pinned || attempt.evidence.rule.race().is_some()
}

fn offer(record: &Record, home: &Home, trial: Trial) -> Offer {
    let limits = record.manifest.budget.limits();
    let violation = trial.as_violation().map(Box::new);
    let campaign_id = record.manifest.campaign_id.clone();
    let own = ReusedFrom { campaign_id, claim: trial.claim, attempt: trial.attempt, index: trial.index };
    Offer {
        identity: trial.identity.unwrap_or_default(),
        source: trial.reused_from.unwrap_or(own),
        was_valid: trial.outcome != Outcome::Invalid,
        may_be_taken: trial.role != Role::Repeat && trial.unkept.is_none(),
        limits: [limits.memory, limits.workspace, limits.file, limits.output].map(|size| size.0),
        exit: trial.exit,
        duration_ms: trial.duration_ms,
        written: [trial.stdout, trial.stderr, trial.output],
        kept: trial.kept,
        sandbox: trial.sandbox,
        violation,
        read_before_cut: trial.is_cut.then(|| Box::new(trial.metrics.clone().unwrap_or_default())),
        was_resumed: trial.was_resumed,
        host: trial.host,
        failed_stage: trial.failed_stage,
        costs: trial.metrics.into_iter().flatten().filter(|(name, _)| measured::is_cost(name)).inserted(),
        arms: trial.arms,
        unkept: trial.unkept.unwrap_or(0),
        home: home.clone(),
    }
}

/// The cases of `lender` in their committed order, for an attempt with `trials_of`.
pub fn of_lender(record: &Record, lender: &Attempt) -> Result<Vec<Offer>> {
    let home = Home::of(record);
    with_recorded(record, lender, |trials| {
        let cases = trials
            .filter(|trial| trial.role == Role::Case && trial.steered.is_none())
            .take(lender.rule.lent() as usize);
        cases.map(|trial| offer(record, &home, trial)).collect()
    })
}

/// Every recorded trial of `attempt` that says what it could see.
pub fn of_attempt(record: &Record, home: &Home, attempt: &Attempt) -> Result<Vec<Offer>> {
    let mut offers: Vec<Offer> = with_recorded(record, attempt, |trials| {
        trials.filter(|trial| trial.identity.is_some()).map(|trial| offer(record, home, trial)).collect()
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

/// The identity in the line of a row, which is not parsed for that.
fn identity_in(line: &[u8]) -> Option<Digest> {
    const KEY: &[u8] = b"\"identity\":\"";
    std::str::from_utf8(line.get(memmem::rfind(line, KEY)? + KEY.len()..)?.get(..64)?).ok()?.parse().ok()
}

/// Gathers the offers of several campaigns, from the newest to the oldest.
#[derive(Default)]
pub struct Gathering {
    pub offers: Offers,
    identities: HashSet<Digest>,
}

impl Gathering {
    /// Adds those of `attempts`, and checks the whole chain of `record`. Returns whether they have any. A reused row is a
    /// copy, so it adds nothing to one that is known.
    pub fn add(&mut self, record: &Record, home: &Home, attempts: &[&Attempt]) -> Result<bool> {
        let by_action: BTreeMap<ActionId, &Attempt> =
            attempts.iter().map(|attempt| (attempt.action, *attempt)).collect();
        let mut has_offers = false;
        let mut reader = record.reader()?;
        while reader.advance_to(&["trial", "setup"])? {
            let Some(identity) = identity_in(reader.line()) else { continue };
            if memmem::find(reader.line(), REUSED).is_some() && self.identities.contains(&identity) {
                has_offers = true;
                continue;
            }
            let row = reader.row()?;
            let Some(attempt) = row.action.and_then(|action| by_action.get(&action)) else { continue };
            match row.event {
                Event::Trial(trial) if attempt.pinned && trial.identity.is_some() => {
                    self.identities.insert(identity);
                    self.offers.trials.push(offer(record, home, trial));
                }
                Event::Built(built) if offers_builds(attempt) => {
                    let offer = BuildOffer::of(record, home, built);
                    self.offers.builds.extend(offer.filter(|_| self.identities.insert(identity)));
                }
                _ => {}
            }
            has_offers = true;
        }
        for attempt in attempts.iter().filter(|attempt| !attempt.pinned) {
            self.offers.trials.extend(of_attempt(record, home, attempt)?);
        }
        Ok(has_offers)
    }
}

impl Offer {
    pub fn read(&self) -> Result<[Vec<u8>; 3]> {
        let [stdout, stderr, output] = self.written.map(|stream| self.home.read(stream));
        Ok([stdout?, stderr?, output?])
    }
}

fn write_lines(path: &Path, items: &[impl Serialize]) -> Result<File> {
    let mut list = BufWriter::new(File::create(path).cannot("write", path)?);
    for item in items {
        serde_json::to_writer(&mut list, item)?;
        list.write_all(b"\n").cannot("write", path)?;
    }
    let file = list.into_inner().map_err(std::io::IntoInnerError::into_error).cannot("write", path)?;
    file.sync_data().cannot("sync", path).map(|()| file)
}

/// Copies `offers` into the run in `dir`, in place of any that are there.
pub fn store(offers: &Offers, dir: &Path) -> Result<()> {
    let folder = dir.join(REUSE);
    tree::remove(&folder).cannot("remove", &folder)?;
    if offers.trials.is_empty() && offers.builds.is_empty() {
        return Ok(());
    }
    fs::create_dir_all(folder.join(OBJECTS)).cannot("make", &folder)?;
    let of_trials = offers.trials.iter().flat_map(|offer| {
        let objects = offer.written.into_iter().flatten().chain(offer.kept.values().map(|file| file.sha256));
        objects.map(|digest| (&offer.home, digest))
    });
    let of_builds =
        offers.builds.iter().flat_map(|offer| offer.built.objects().map(|digest| (&offer.home, digest)));
    let mut has_objects = false;
    for (home, digest) in of_trials.chain(of_builds).filter(|(home, _)| home.revision.is_none()) {
        let source = home.path(digest);
        let target = folder.join(layout::object(digest));
        // An object that is missing only makes its trial run again.
        if !target.exists() && source.is_file() {
            fs::hard_link(&source, &target)
                .or_else(|_| fs::copy(&source, &target).map(drop))
                .cannot("write", &target)?;
            has_objects = true;
        }
    }
    write_lines(&dir.join(BUILD_OFFERS), &offers.builds)?;
    let list = write_lines(&dir.join(OFFERS), &offers.trials)?;
    if has_objects { nix::unistd::syncfs(list).cannot("sync", &folder) } else { Ok(()) }
}

fn read_lines<T: DeserializeOwned>(path: &Path) -> impl Iterator<Item = Option<T>> + use<T> {
    let lines = File::open(path).into_iter().flat_map(|file| BufReader::new(file).lines());
    lines.map(|line| serde_json::from_str(&line.ok()?).ok())
}

/// The violations among the offers that the launch brought.
pub fn violations(dir: &Path) -> impl Iterator<Item = KnownViolation> + use<> {
    read_lines(&dir.join(OFFERS))
        .flatten()
        .filter_map(|offer: Offer| offer.violation)
        .map(|violation| *violation)
}

/// The offers that the launch brought, unless one cannot be read.
pub fn load(dir: &Path) -> Option<Offers> {
    let mut folders = BTreeMap::new();
    let mut settle = |home: &mut Home| {
        let place = || home.revision.map_or(dir.join(REUSE), |number| changeover::place_of(dir, number));
        home.folder = Arc::clone(folders.entry(home.revision).or_insert_with(|| Arc::new(place())));
    };
    let mut trials: Vec<Offer> = read_lines(&dir.join(OFFERS)).collect::<Option<_>>()?;
    let mut builds: Vec<BuildOffer> = read_lines(&dir.join(BUILD_OFFERS)).collect::<Option<_>>()?;
    trials.iter_mut().for_each(|offer| settle(&mut offer.home));
    builds.iter_mut().for_each(|offer| settle(&mut offer.home));
    Some(Offers { trials, builds })
}

/// The rows of setups and stages from the row `first` on, each with its action.
pub fn builds_from(record: &Record, first: u64) -> Result<Vec<(Option<ActionId>, Built)>> {
    let mut reader = record.reader_at(first)?;
    let mut found = Vec::new();
    while let Some(row) = reader.next_of(&["setup"])? {
        if let Event::Built(built) = row.event {
            found.push((row.action, built));
        }
    }
    Ok(found)
}
