//! Runs the sealed trials again, outside the run directory, and names the first that differs.

use crate::base::collections::Inserted;
use crate::base::error::{Error, Result};
use crate::evidence::cases;
use crate::evidence::check::Check;
use crate::evidence::files::Files;
use crate::evidence::metrics::{self, Metrics};
use crate::evidence::stages::CHECKOUT;
use crate::evidence::trial::{Limit, Outcome, Role};
use crate::exec::backend::collect::Collected;
use crate::exec::backend::job::{Job, JobContext, Performed};
use crate::exec::backend::judgement::Judgement;
use crate::exec::backend::shared::{Holdings, SharedFiles};
use crate::exec::command::Control;
use crate::exec::pipeline::{Need, Pipeline, StageResults};
use crate::exec::runtime::grants::Grant;
use crate::exec::runtime::programs::Tooling;
use crate::exec::runtime::toolchain::Toolchain;
use crate::exec::visibility::Surveyor;
use crate::format::manifest::Software;
use crate::ledger::attempt::Attempt;
use crate::ledger::circumstances::Circumstances;
use crate::ledger::event::Trial;
use crate::ledger::state::State;
use crate::store::disk::RealDisk;
use crate::store::layout::OBJECTS;
use crate::store::offers;
use crate::store::record::Record;
use crate::store::trials::with_trials;
use crate::store::withheld::Withheld;
use crate::view::paper::packages;
use crate::view::results::handout;
use crate::view::words::trial::{fault, reason};

#[derive(Default)]
pub struct Replay {
    pub matched: u64,
    pub difference: Option<String>,
    pub notes: Vec<String>,
}

/// Replays the attempts on `claim`, or all of them.
pub fn replay(
    record: &Record,
    state: &State,
    claim: Option<&str>,
    toolchain: &mut Toolchain,
) -> Result<Replay> {
    let mut replay = Replay::default();
    for (name, then) in &state.runtimes {
        let now = toolchain.current(name);
        if now.as_ref() != Some(then) {
            let label = now.map_or("missing".to_owned(), |now| now.label());
            replay.notes.push(format!("the runtime was {}, and is {label} here", then.label()));
        }
    }
    let files = SharedFiles::new(record.clone());
    let chosen =
        |attempt: &&Attempt| attempt.trials() > 0 && claim.is_none_or(|id| attempt.claim.as_str() == id);
    for attempt in state.attempts_in_order().into_iter().filter(chosen) {
        if replay.difference.is_none() {
            replay.attempt(record, &files, (attempt, state), toolchain)?;
        }
    }
    if replay.difference.is_some() {
        replay.notes.extend(other_packages(record, toolchain));
    }
    Ok(replay)
}

/// For each program of the record, the packages that it had there and lacks here.
fn other_packages(record: &Record, toolchain: &mut Toolchain) -> Vec<String> {
    let names = record.manifest.software.iter().map(|program| program.name.clone()).collect();
    let here = toolchain.software(&record.manifest.all_inputs(), &names);
    let note = |then: &Software| {
        let others = packages::differences(then, here.iter().find(|now| now.name == then.name))?;
        Some(format!("in the record, {} had {others}", then.name))
    };
    let mut notes = Vec::from_iter(record.manifest.software.iter().filter_map(note));
    notes.extend(
        notes
            .first()
            .map(|_| "an export lists them all, in packages.csv and for pip in requirements.txt".to_owned()),
    );
    notes
}

fn has_ended_by_itself(trial: &Trial) -> bool {
    trial.exit.limit != Some(Limit::Stopped)
}

/// Gives a command and its stages the thread counts and the imports that they had.
fn as_recorded(tooling: &mut Tooling, circumstances: &Circumstances) {
    tooling.setting.env.retain(|name, _| !tooling.threads.contains_key(name));
    tooling.setting.env.extend(circumstances.variables.clone());
    if !circumstances.imports.is_empty() {
        tooling.setting.own_imports.clone_from(&circumstances.imports);
    }
    tooling.stages.iter_mut().for_each(|stage| as_recorded(stage, circumstances));
}

impl Replay {
    fn attempt(
        &mut self,
        record: &Record,
        files: &SharedFiles,
        (attempt, state): (&Attempt, &State),
        toolchain: &mut Toolchain,
    ) -> Result<()> {
        let evidence = &attempt.evidence;
        let holdings = &Holdings::of(state, attempt);
        let scratch = tempfile::tempdir()?;
        std::fs::create_dir(scratch.path().join(OBJECTS))?;
        let control = Control::default();
        let [all, judges] = [&holdings.own, &holdings.judges]
            .map(|own| record.manifest.inputs.clone().into_iter().chain(own.files.clone()).collect());
        let budget = record.manifest.budget.with(&state.extra);
        let grant =
            Grant { evidence, is_pinned: holdings.is_trusted, budget: &budget, folder: scratch.path() };
        let analyser = evidence.analysis.as_deref().map(|words| -> Result<_> {
            let mut tooling = toolchain.tooling_for(evidence, &words[0], &all)?;
            as_recorded(&mut tooling, &attempt.circumstances);
            toolchain.grant(&mut tooling, &grant);
            let context = files.context(holdings.own.clone(), tooling.setting.clone(), &control)?;
            Ok((context.for_analysis(evidence), tooling))
        });
        let analyser = analyser.transpose()?;
        let mut tooling = toolchain.trial_tooling(evidence, &all, &judges, holdings.is_trusted)?;
        as_recorded(&mut tooling, &attempt.circumstances);
        toolchain.grant(&mut tooling, &grant);
        let mut context = files.for_trials(evidence, holdings, &tooling, &control)?;
        context.store = Some(scratch.path().to_owned());
        let machine = toolchain.machine();
        let pipeline_of = |files: &Files| {
            let held = state.charter.with_inputs(files);
            let mut surveyor = Surveyor::new(&machine, None, &held, &tooling.setting, &control);
            Pipeline::new(evidence, &tooling, &attempt.in_templates, None, &mut surveyor)
        };
        let mut pipeline = pipeline_of(&holdings.own);
        if let Some((arm, files)) = &holdings.rival {
            pipeline = pipeline.against(arm.clone(), pipeline_of(files));
        }
        let mut stages = StageResults::default();
        if evidence.commits.is_some() {
            let own = offers::builds_from(record, attempt.action.0)?
                .into_iter()
                .filter(|(action, _)| *action == Some(attempt.action));
            let checkouts = own
                .map(|(_, built)| built)
                .filter(|built| built.stage.as_ref().is_some_and(|run| run.number == CHECKOUT));
            checkouts.for_each(|built| stages.add(built));
        }
        let perform = |context: &JobContext, job: &Job| match context.perform(
            &toolchain.launcher,
            job,
            scratch.path(),
            &control,
        )? {
            Performed::Finished(finished) => Ok(finished),
            Performed::Interrupted(interruption) => Err(fault(&interruption)),
        };
        let mut handouts =
            analyser.as_ref().map(|_| handout::by_group(record, attempt)).transpose()?.unwrap_or_default();
        let mut compare = |trial: Trial| {
            let spec = trial.spec();
            let criteria = evidence.criteria_at(spec.role, spec.index);
            let mut judgement = loop {
                if let Some((context, tooling)) = analyser.as_ref().filter(|_| spec.role == Role::Analysis) {
                    let handout = handouts.remove(&handout::key(evidence, &spec)).unwrap_or_default();
                    let job = toolchain.analysis_job(tooling, evidence, &spec, handout);
                    break Judgement::of(&perform(context, &job)?, &criteria);
                }
                match pipeline.need(&spec, &stages) {
                    Need::Checkout(commit) => {
                        return Err(Error::damaged(format!("the record lacks the files of {commit}")));
                    }
                    Need::Stage(label, run) => {
                        let finished = perform(&context, &pipeline.stage_job(toolchain, label, &run))?;
                        stages.add(context.seal(evidence, &finished, &RealDisk)?);
                    }
                    Need::Failed(built) => {
                        break Collected::after(&built, &criteria, String::new()).judgement;
                    }
                    Need::Command(_, runs) => {
                        break Judgement::of(
                            &perform(&context, &pipeline.trial_job(toolchain, &spec, &runs))?,
                            &criteria,
                        );
                    }
                }
            };
            judgement.heed_the_case(evidence, &spec);
            let outcome = judgement.classification.outcome();
            let failure = (outcome == Outcome::Invalid).then(|| {
                if criteria.is_judged && Withheld::first_hidden(record).is_some() {
                    judgement.withhold(&criteria);
                }
                reason(&criteria, &judgement)
            });
            // An analysis may read any of a case's metrics, so then they must all be the same.
            let compared = |found: Metrics| match criteria.is_open && spec.role == Role::Case {
                _ if criteria.is_judged => criteria.confined(&found),
                true => {
                    metrics::flatten(&found).into_iter().map(|(name, value)| (name, value.clone())).inserted()
                }
                false => criteria.checked(&found),
            };
            let [then, now] =
                [trial.metrics, judgement.reading.metrics].map(|found| compared(found.unwrap_or_default()));
            // No two runs take the same time or memory, so of those only the outcome is compared.
            let is_same = |name: &String| {
                // Rows of an earlier reading have no units.
                let is_new = name.ends_with(metrics::UNIT) && !then.contains_key(name);
                criteria.is_cost(name) || is_new || then.get(name) == now.get(name)
            };
            // Under a rule that samples, one trial's time is noise, and so is the outcome that turns on it.
            let is_noisy = evidence.rule.draws().is_some()
                && criteria.checks().flat_map(Check::names).any(|name| criteria.is_cost(name));
            let are_judged = [outcome, trial.outcome].iter().all(|one| one.is_judged());
            if (outcome == trial.outcome || is_noisy && are_judged && !evidence.arms.is_empty())
                && then.keys().chain(now.keys()).all(is_same)
            {
                self.matched += 1;
                return Ok(None);
            }
            let sandbox = toolchain.launcher.executor.name();
            if sandbox != trial.sandbox {
                self.notes.push(format!(
                    "that trial's sandbox was {}, and is {sandbox} here; --trust uses the record's choice",
                    trial.sandbox
                ));
            }
            let [then, now] = [then, now].map(serde_json::Value::Object);
            let now = failure.flatten().map_or_else(|| format!(" {now}"), |why| format!(": {why}"));
            Ok(Some(format!(
                "{} attempt {}, trial {} ({} {}, seed {}): recorded {} {then}, replayed {outcome}{now}",
                trial.claim,
                trial.attempt,
                trial.index + 1,
                trial.role,
                cases::describe(&trial.case),
                trial.seed,
                trial.outcome
            )))
        };
        let first: Option<Result<String>> = with_trials(record, attempt, |trials| {
            trials.filter(has_ended_by_itself).map(&mut compare).find_map(Result::transpose)
        })?;
        self.difference = first.transpose()?;
        Ok(())
    }
}
