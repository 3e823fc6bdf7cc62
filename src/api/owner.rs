//! A campaign, with every power over it.

use std::path::Path;

use serde_json::{Value, json};

use super::observation::{Driver, Observation};
use super::runner_slot::RunnerSlot;
use super::setup::Setup;
use crate::base::document::typed;
use crate::base::error::{Result, refuse};
use crate::base::json::lay_over;
use crate::base::limits::TRAJECTORY_BYTES;
use crate::driver::queue::ActionOutcome as Outcome;
use crate::driver::tools;
use crate::ledger::action::Request;
use crate::ledger::attempt::Attempt;
use crate::ledger::halt::Halt;
use crate::ledger::state::State;
use crate::ops::resume::{self, Opening, Permit};
use crate::ops::run;
use crate::ops::source::Source;
use crate::ops::{control, fork};
use crate::runner::handle::Runner;
use crate::store::record::Record;
use crate::view::campaign::claim_status::ClaimStatus;
use crate::view::campaign::snapshot::{Phase, RunnerView, Snapshot};
use crate::view::told::{briefing, outcome};
use crate::view::words::verdict;

const PERMIT: Permit = Permit { lift_pause: true, runtime_change: false, revise: false };

/// A campaign, held by its owner. While it can take steps, this process is its runner and holds its lock.
///
/// Dropping it leaves the campaign resumable, unless its answer is in, which completes it. The library
/// installs no signal handler, so the SIGINT of `inquest cancel` reaches the embedding program.
pub struct Campaign {
    record: Record,
    dir: std::path::PathBuf,
    slot: RunnerSlot,
    /// What it was launched from, unless it was opened.
    source: Option<Source>,
    task: Option<String>,
    setup: Setup,
    outcome: Option<Outcome>,
}

impl Campaign {
    fn new(dir: &Path, opening: Opening, source: Option<Source>, setup: Setup) -> Result<Self> {
        let record = Record::hold(dir)?;
        let slot = RunnerSlot::Empty;
        let mut campaign =
            Self { dir: record.place(), record, slot, source, task: None, setup, outcome: None };
        campaign.take_up(opening).map(|()| campaign)
    }

    fn take_up(&mut self, opening: Opening) -> Result<()> {
        if let Some(runner) = opening.into_runner()? {
            self.task = Some(runner.task().to_owned());
            self.slot = RunnerSlot::keep(runner)?;
        }
        Ok(())
    }

    /// Whether it takes further steps.
    fn is_live(&self) -> bool {
        match self.slot {
            RunnerSlot::Empty => false,
            RunnerSlot::Resting(_) => true,
            RunnerSlot::Tending { .. } => RunnerView::of(&self.record.dir).pid == Some(std::process::id()),
        }
    }

    pub(super) fn launch(source: &Source, dir: &Path, setup: Setup) -> Result<Self> {
        Self::new(dir, run::open(source, dir, setup.0.clone(), PERMIT)?, Some(source.clone()), setup)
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
        Self::launch(&Source::of_json(contract, folder.as_ref())?, dir.as_ref(), setup)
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
        Self::new(dir, opening, None, setup)
    }

    /// The run directory.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Lets the runner work. It is let go once it has left, and after an error.
    fn with_runner<T>(&mut self, work: impl FnOnce(&mut Runner) -> Result<T>) -> Result<T> {
        let Some(mut runner) = self.slot.take()? else {
            let phase = Snapshot::read(&self.record)?.phase;
            refuse!(
                "the campaign takes no step: it is {phase}",
                "answer one that waits for approval, open a paused one again, or fork one that has ended"
            );
        };
        let done = work(&mut runner)?;
        self.slot = RunnerSlot::keep(runner)?;
        Ok(done)
    }

    fn advance(&mut self, request: Option<Request>) -> Result<Option<Outcome>> {
        self.outcome = self.with_runner(|runner| runner.step(request))?;
        Ok(self.outcome.clone())
    }

    pub(super) fn act(&mut self, action: &Value) -> Result<Outcome> {
        let Some(request) = action.as_object().cloned().and_then(Request::from_object) else {
            refuse!(
                "that is not an action",
                "give an object like {{\"action\": \"read\", \"path\": \"main.py\"}}"
            );
        };
        Ok(self.advance(Some(request))?.unwrap_or_else(|| Outcome::new(false, outcome::NOT_DONE)))
    }

    /// Heeds `pause`, `cancel` and the clock while no step is taken.
    pub(super) fn idle(&mut self) -> Result<()> {
        if !self.slot.is_busy()
            && let Some(mut runner) = self.slot.take()?
        {
            runner.idle()?;
            self.slot = RunnerSlot::keep(runner)?;
        }
        Ok(())
    }

    /// The phase, whether it takes no further step, and the root's status.
    pub(super) fn standing(&self) -> Result<(Phase, bool, ClaimStatus)> {
        Ok(match self.slot.resting() {
            Some(runner) => (Phase::Running, false, runner.state().verdict().into()),
            None => Snapshot::read(&self.record)
                .map(|snapshot| (snapshot.phase, !self.is_live(), snapshot.verdict))?,
        })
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
        self.slot.take()?.map_or(Ok(()), |mut runner| runner.run())
    }

    /// Runs the plan, and then takes the actions of `driver` until it stops or the campaign does.
    ///
    /// # Errors
    ///
    /// As for [`Actor::step`](crate::Actor::step).
    pub fn drive(&mut self, driver: &mut impl Driver) -> Result<()> {
        while self.is_live() {
            self.outcome = self.with_runner(Runner::make_way)?.or(self.outcome.take());
            let observation = self.is_live().then(|| self.observation()).transpose()?;
            let Some(action) = observation.and_then(|observation| driver.next_action(&observation)) else {
                break;
            };
            self.act(&action)?;
        }
        Ok(())
    }

    /// Grants or denies what waits for approval, as `inquest approve` does, and takes the campaign up again.
    ///
    /// # Errors
    ///
    /// If nothing waits, or the campaign cannot be taken up.
    pub fn approve(&mut self, grant: bool, message: Option<&str>) -> Result<()> {
        if self.with_state(State::awaits_operator)?
            && let Some(mut runner) = self.slot.take()?
        {
            runner.dismiss(Halt::Approval)?;
        }
        let services = self.setup.0.clone();
        let dir = self.record.place();
        control::approve(&dir, grant, message, None, &services)?;
        self.take_up(match &self.source {
            Some(source) => run::open(source, &dir, services, Permit::default())?,
            None => resume::resume(&dir, services, Permit::default())?,
        })
    }

    fn with_state<T>(&self, read: impl FnOnce(&State) -> T) -> Result<T> {
        Ok(match self.slot.resting() {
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
                done: !self.is_live(),
                verdict: verdict.to_string(),
                instructions: format!(
                    "{}\n{}",
                    tools::CampaignKind::of(state).prompt(),
                    self.task.as_ref().unwrap_or(&state.charter.hypothesis)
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
        Ok(json!(Snapshot::read(&self.record)?))
    }

    /// What no driver is shown: the `seed`, the `contract`, `alpha_spent`, and each of the `attempts` with its entropy.
    ///
    /// # Errors
    ///
    /// If the record cannot be read.
    pub fn inspect(&self) -> Result<Value> {
        let mut contract = self.record.launch()?.contract;
        contract.budget = contract.budget.spelled_out();
        self.with_state(|state| {
            let attempts = state.attempts.iter().map(|a| {
                json!({"claim": a.claim, "attempt": a.number, "evidence": a.evidence, "files": a.files, "entropy": a.entropy, "level": a.level, "finding": finding(a)})
            });
            let spent = state.alpha_spent();
            json!({"directory": self.record.place().to_string_lossy(), "seed": state.seed, "contract": contract, "alpha_spent": spent, "attempts": attempts.collect::<Value>()})
        })
    }

    /// The transcript's rows from number `from` on: `limit` at most, and no more once they pass 16 MiB.
    ///
    /// # Errors
    ///
    /// If the record cannot be read.
    pub fn trajectory(&self, from: u64, limit: usize) -> Result<Vec<Value>> {
        let mut reader = self.record.reader_at(from)?;
        let mut rows = Vec::new();
        let mut bytes = 0;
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
        self.branch(fork::Branch { at, max_trials: None }, changes, dir.as_ref())
    }

    pub(super) fn branch(&self, branch: fork::Branch, changes: &Value, dir: &Path) -> Result<()> {
        let mut source = fork::inherit(&self.record, false, &self.setup.0)?;
        let mut contract = json!(source.contract);
        if !changes.is_null() {
            lay_over(&mut contract, changes);
        }
        source.contract = typed(&contract)?;
        fork::fork(&self.record, branch, &source, dir, &self.setup.0)
    }
}

fn finding(attempt: &Attempt) -> Option<Value> {
    let finding = attempt.finding.as_ref()?;
    Some(
        json!({"decision": finding.decision(), "reason": verdict::reason(attempt, finding), "estimate": finding.estimate}),
    )
}

impl Drop for Campaign {
    fn drop(&mut self) {
        if let Ok(Some(mut runner)) = self.slot.take() {
            let _ = runner.dismiss(Halt::OwnerLeft);
        }
    }
}
