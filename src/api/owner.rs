//! A campaign, with every power over it.

use std::path::Path;

use serde_json::{Value, json};

use super::{Actor, Driver, Observation, Setup};
use crate::base::document::typed;
use crate::base::error::{Result, refuse};
use crate::base::limits::TRAJECTORY_BYTES;
use crate::driver::desk::Outcome;
use crate::driver::{briefing, plan, tools};
use crate::ledger::action::Request;
use crate::ledger::state::State;
use crate::runner::prepare::Source;
use crate::runner::resume::{self, Opening, Permit};
use crate::runner::{Runner, fork, launch};
use crate::store::record::Record;
use crate::view::snapshot::{RunnerView, Snapshot};

const PERMIT: Permit = Permit { lift_pause: true, runtime_change: false };

/// A campaign, held by its owner. While it can take steps, this process is its runner and holds its lock.
///
/// Dropping it leaves the campaign resumable, unless its answer is in, which completes it. The library
/// installs no signal handler, so the SIGINT of `inquest cancel` reaches the embedding program.
pub struct Campaign {
    record: Record,
    runner: Option<Runner>,
    setup: Setup,
    outcome: Option<Outcome>,
}

/// Tables are merged, and any other value is replaced.
fn lay_over(base: &mut Value, changes: &Value) {
    match changes.as_object().filter(|_| base.is_object()) {
        Some(table) => table.iter().for_each(|(key, value)| lay_over(&mut base[key], value)),
        None => *base = changes.clone(),
    }
}

impl Campaign {
    fn new(dir: &Path, opening: Opening, setup: Setup) -> Result<Self> {
        let runner =
            if let Opening::Ready(ready) = opening { Some(Runner::new(*ready, None)?) } else { None };
        Ok(Self { record: resume::open(dir)?, runner, setup, outcome: None })
    }

    pub(super) fn launch(source: &Source, dir: &Path, setup: Setup) -> Result<Self> {
        Self::new(dir, launch::launch(source, dir, setup.0.clone(), PERMIT)?, setup)
    }

    /// Starts the campaign of the launch contract file `contract` in `dir`, or takes it up if it is there.
    ///
    /// # Errors
    ///
    /// For anything that `inquest run` refuses.
    pub fn create(contract: impl AsRef<Path>, dir: impl AsRef<Path>, setup: Setup) -> Result<Self> {
        Self::launch(&Source::load(contract.as_ref())?, dir.as_ref(), setup)
    }

    /// Like [`create`](Self::create), from a contract in JSON whose paths are relative to `folder`.
    ///
    /// # Errors
    ///
    /// For anything that `inquest run` refuses.
    pub fn create_from_json(
        contract: &Value,
        folder: impl AsRef<Path>,
        dir: impl AsRef<Path>,
        setup: Setup,
    ) -> Result<Self> {
        Self::launch(&Source::new(typed(contract)?, folder.as_ref()), dir.as_ref(), setup)
    }

    /// Takes up the campaign in `dir`, as `inquest resume` does. One that has ended can be read and forked.
    ///
    /// # Errors
    ///
    /// For anything else that `inquest resume` refuses.
    pub fn open(dir: impl AsRef<Path>, setup: Setup) -> Result<Self> {
        let dir = dir.as_ref();
        let opening = if resume::is_reported(&Record::open(dir)?)? {
            Opening::AtRest
        } else {
            resume::resume(dir, setup.0.clone(), PERMIT)?
        };
        Self::new(dir, opening, setup)
    }

    /// The run directory.
    pub fn dir(&self) -> &Path {
        &self.record.dir
    }

    /// The powers that a driver may be given.
    pub fn actor(&mut self) -> Actor<'_> {
        Actor(self)
    }

    pub(super) fn advance(&mut self, request: Option<Request>) -> Result<Option<Outcome>> {
        let Some(mut runner) = self.runner.take() else {
            let phase = Snapshot::read(&self.record.dir)?.phase;
            refuse!(
                "the campaign takes no step: it is {phase}",
                "open a paused one again, or fork one that has ended"
            );
        };
        let stepped = runner.step(request)?;
        (self.runner, self.outcome) = ((!stepped.has_left).then_some(runner), stepped.outcome);
        Ok(self.outcome.clone())
    }

    /// Heeds `pause`, `cancel` and the clock while no step is taken.
    pub(super) fn idle(&mut self) -> Result<()> {
        if let Some(mut runner) = self.runner.take() {
            self.runner = (!runner.idle()?).then_some(runner);
        }
        Ok(())
    }

    /// Takes the plan's next action, or else a turn of the contract's model. Returns nothing if there is neither.
    ///
    /// # Errors
    ///
    /// If the campaign has ended or paused, or its record cannot be written.
    pub fn step(&mut self) -> Result<Option<Outcome>> {
        self.advance(None)
    }

    /// Lets the contract's own drivers work until the campaign ends or pauses, as `inquest run` does.
    ///
    /// # Errors
    ///
    /// If its record cannot be written. It can then be opened again.
    pub fn run(&mut self) -> Result<()> {
        self.runner.take().map_or(Ok(()), |mut runner| runner.run())
    }

    /// Runs the plan, and then takes the actions of `driver` until it stops or the campaign does.
    ///
    /// # Errors
    ///
    /// As for [`Actor::step`].
    pub fn drive(&mut self, driver: &mut impl Driver) -> Result<()> {
        while let Some(state) = self.runner.as_ref().map(Runner::state) {
            if state.pending.is_some() || plan::next(state).is_some() {
                self.step()?;
            } else if let Some(action) = driver.next_action(&self.observation()?) {
                self.actor().step(action)?;
            } else {
                break;
            }
        }
        Ok(())
    }

    fn with_state<T>(&self, read: impl FnOnce(&State) -> T) -> Result<T> {
        Ok(match &self.runner {
            Some(runner) => read(runner.state()),
            None => read(&self.record.fold()?.state),
        })
    }

    pub(super) fn observation(&self) -> Result<Observation> {
        self.with_state(|state| {
            let Snapshot { phase, verdict, claims, .. } =
                Snapshot::of(&self.record, state, RunnerView::of(&self.record.dir));
            Observation {
                phase: phase.to_string(),
                done: self.runner.is_none(),
                verdict,
                instructions: format!(
                    "{}\n{}",
                    tools::PROMPT,
                    self.runner.as_ref().map_or(&*state.charter.hypothesis, Runner::task)
                ),
                situation: briefing::situation(state, briefing::ROOM),
                claims: claims.iter().map(|claim| json!(claim)).collect(),
                outcome: self.outcome.clone(),
            }
        })
    }

    /// What `inquest status --json` prints.
    ///
    /// # Errors
    ///
    /// If the record cannot be read.
    pub fn snapshot(&self) -> Result<Value> {
        Ok(json!(Snapshot::read(&self.record.dir)?))
    }

    /// What no driver is shown: the `seed`, the `contract`, `alpha_spent`, and each of the `attempts` with its entropy.
    ///
    /// # Errors
    ///
    /// If the record cannot be read.
    pub fn inspect(&self) -> Result<Value> {
        let contract = self.record.launch()?.contract;
        self.with_state(|state| {
            let attempts = state.attempts.iter().map(|a| {
                json!({"claim": a.claim, "attempt": a.number, "evidence": a.evidence, "files": a.files, "entropy": a.entropy, "level": a.level, "finding": a.finding})
            });
            let spent = state.charter.alpha * (1.0 - 1.0 / (state.statistical_attempts as f64 + 1.0));
            json!({"directory": self.record.dir.to_string_lossy(), "seed": state.seed, "contract": contract, "alpha_spent": spent, "attempts": attempts.collect::<Value>()})
        })
    }

    /// The transcript's rows from number `from` on: `limit` at most, and no more once they pass 16 MiB.
    ///
    /// # Errors
    ///
    /// If the record cannot be read.
    pub fn trajectory(&self, from: u64, limit: usize) -> Result<Vec<Value>> {
        let (mut reader, mut rows, mut bytes) = (self.record.reader_at(from)?, Vec::new(), 0);
        while rows.len() < limit && bytes < TRAJECTORY_BYTES && reader.advance()? {
            bytes += reader.line().len();
            rows.push(serde_json::from_slice(reader.line())?);
        }
        Ok(rows)
    }

    /// The digest of the claims and the evidence, now or after the row `at`. No time, cost or driver is part of it.
    ///
    /// # Errors
    ///
    /// If there is no such row, or the record cannot be read.
    pub fn state_hash(&self, at: Option<u64>) -> Result<String> {
        let Some(at) = at else { return self.with_state(|state| state.digest().to_string()) };
        let mut fold = self.record.fold_from_start()?;
        while fold.state.rows < at {
            if fold.step()?.is_none() {
                let rows = fold.state.rows;
                refuse!("the campaign has no row {at}", "give a row from 0 to {rows}");
            }
        }
        Ok(fold.state.digest().to_string())
    }

    /// Makes a new campaign in `dir` from the row `at`, or from the last, as `inquest fork --no-run` does.
    ///
    /// `changes` are contract keys to lay over the parent's, such as `{"budget": {"actions": 500}}`.
    ///
    /// # Errors
    ///
    /// For anything that `inquest fork` refuses.
    pub fn fork(&self, at: Option<u64>, changes: &Value, dir: impl AsRef<Path>) -> Result<()> {
        let mut source = fork::inherit(&self.record, false, &self.setup.0)?;
        let mut contract = json!(source.contract);
        if !changes.is_null() {
            lay_over(&mut contract, changes);
        }
        source.contract = typed(&contract)?;
        fork::fork(&self.record, at, &source, dir.as_ref(), &self.setup.0)
    }
}

impl Drop for Campaign {
    fn drop(&mut self) {
        let _ = self.runner.as_mut().map(|runner| runner.dismiss("its owner let go of it"));
    }
}
