//! Runs the sealed trials again, outside the run directory, and names the first that differs.

use crate::base::error::{Context, Result, refuse};
use crate::contract::BackendChoice;
use crate::contract::SandboxChoice;
use crate::exec::Control;
use crate::ledger::attempt::Attempt;
use crate::ledger::cases;
use crate::ledger::event::Trial;
use crate::ledger::state::State;
use crate::ledger::trial::Spec;
use crate::runner::Parts;
use crate::runner::equipment::Equipment;
use crate::runner::prepare::Source;
use crate::store::manifest::Launch;
use crate::store::record::Record;

#[derive(Default)]
pub struct Replay {
    pub matched: u64,
    pub difference: Option<String>,
    pub notes: Vec<String>,
}

/// The record may be anyone's, so its choice of sandbox and its stored paths count only with `trusted`.
pub fn replay(record: &Record, claim: Option<&str>, parts: &Parts, trusted: bool) -> Result<Replay> {
    let (Launch { contract, origin, .. }, state) = (record.launch()?, record.fold()?.state);
    if let Some(id) = claim.filter(|id| state.claims.iter().all(|claim| claim.id.as_str() != *id)) {
        refuse!("there is no claim `{id}`", "`inquest status` lists the claims");
    }
    let folder = origin.filter(|_| trusted).map_or(record.dir.clone(), |origin| origin.folder.into());
    let mut source = Source::new(contract, &folder);
    let contract = &mut source.contract;
    (contract.model, contract.fallback, contract.reviewer, contract.notify) = (None, None, None, None);
    contract.agent = None;
    contract.validate()?;
    (contract.execution.backend, contract.execution.jobs) = (BackendChoice::Local, None);
    if !trusted {
        contract.execution.sandbox = SandboxChoice::Auto;
        if let Some(path) = source.outside(&state.charter.inputs).first() {
            refuse!("the trials use {path}, outside the run", "if you trust this record, add --trust");
        }
    }
    let mut equipment = Equipment::gather(&source, &state.charter.inputs, parts)?;
    let mut replay = Replay::default();
    for (name, then) in &state.runtimes {
        let now = equipment.current(name).ok().flatten();
        let label = now.as_ref().map_or("missing".to_owned(), |now| now.label());
        replay.notes.extend(
            (now.as_ref() != Some(then))
                .then(|| format!("the runtime was {}, and is {label} here", then.label())),
        );
    }
    for attempt in state.attempts.iter().filter(|attempt| claim.is_none_or(|id| attempt.claim.as_str() == id))
    {
        if replay.difference.is_none() {
            replay.attempt(record, &state, attempt, &mut equipment)?;
        }
    }
    Ok(replay)
}

impl Replay {
    fn attempt(
        &mut self,
        record: &Record,
        state: &State,
        attempt: &Attempt,
        equipment: &mut Equipment,
    ) -> Result<()> {
        let (evidence, scratch) = (&attempt.evidence, tempfile::tempdir()?);
        let run = record.dir.canonicalize().cannot("open", &record.dir)?;
        let (bench, tooling) = equipment.bench(&run, state, attempt, &evidence.command[0])?;
        let mut compare = |trial: Trial| {
            let spec = Spec {
                index: trial.index,
                role: trial.role,
                case: trial.case.clone(),
                seed: trial.seed,
                shrinking: trial.shrinking,
            };
            let job = equipment.job(evidence, &spec, &tooling);
            let finished = bench.perform(
                &*equipment.executor,
                &job,
                scratch.path().join("trial"),
                &Control::default(),
            )?;
            let (found, outcome, _) = finished.judge(evidence);
            let [then, now] =
                [trial.metrics, found].map(|found| evidence.checked(&found.unwrap_or_default()));
            if (outcome, &now) == (trial.outcome, &then) {
                self.matched += 1;
                return Ok(None);
            }
            let [then, now] = [then, now].map(serde_json::Value::Object);
            Ok(Some(format!(
                "{} attempt {}, trial {} ({} {}, seed {}): recorded {} {then}, replayed {outcome} {now}",
                trial.claim,
                trial.attempt,
                trial.index + 1,
                trial.role,
                cases::describe(&trial.case),
                trial.seed,
                trial.outcome
            )))
        };
        let first: Option<Result<String>> =
            record.with_trials(attempt, |trials| trials.map(&mut compare).find_map(Result::transpose))?;
        self.difference = first.transpose()?;
        Ok(())
    }
}
