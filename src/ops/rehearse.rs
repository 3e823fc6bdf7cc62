//! Running one trial in the real sandbox, outside any campaign. Nothing is recorded.

use std::sync::Arc;

use super::inputs::InputKinds;
use super::source::Source;
use crate::base::digest::Digest;
use crate::base::error::{Context, Error, ErrorKind, Result, refuse};
use crate::base::long_integer;
use crate::base::text::nearest;
use crate::contract::{BackendChoice, Contract};
use crate::evidence::cases::{self, Case, CaseValue, Cases};
use crate::evidence::caution::{Caution, TemplateNames};
use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::evidence::files::{Files, are_large};
use crate::evidence::measured;
use crate::evidence::metrics::Metrics;
use crate::evidence::placeholder::substitute;
use crate::evidence::reading::place::Stream;
use crate::evidence::reading::{self, Numeral};
use crate::evidence::rendering::fill_words;
use crate::evidence::selection::ParameterSelection;
use crate::evidence::trial::{Role, Spec};
use crate::exec::backend::inputs::{SealedFiles, StoredInputs};
use crate::exec::backend::job::{Finished, Job, JobContext, Performed};
use crate::exec::backend::judgement::Judgement;
use crate::exec::command::{Completion, Control};
use crate::exec::pipeline::{Need, Pipeline, StageResults};
use crate::exec::runtime::grants::Grant;
use crate::exec::runtime::programs::Tooling;
use crate::exec::runtime::toolchain::Toolchain;
use crate::exec::visibility::Surveyor;
use crate::ledger::event::Built;
use crate::process::clock::TICK;
use crate::rules::planning;
use crate::runner::services::Services;
use crate::store::layout::{OBJECTS, SCRATCH};
use crate::store::objects::Objects;
use crate::store::scratch::Scratch;
use crate::view::words::trial::{self, fault};

/// A trial that is ready to run. Its folder goes with it.
pub struct Rehearsal {
    pub evidence: Evidence,
    pub spec: Spec,
    pub cautions: Vec<Caution>,
    toolchain: Toolchain,
    inputs: StoredInputs,
    in_templates: TemplateNames,
    built: Option<Built>,
    stages: StageResults,
    editable: Files,
    /// The inputs that only a judge gets.
    hidden: Files,
    services: Services,
    _scratch: Scratch,
}

/// Is shown all of stdout and stderr so far.
pub trait Echo: FnMut(&[Vec<u8>; 2]) + Send + 'static {}

impl<T: FnMut(&[Vec<u8>; 2]) + Send + 'static> Echo for T {}

/// A value as it is typed after `--case NAME=`. A whole number that would be rounded stays a text.
pub fn case_value(text: &str) -> CaseValue {
    let is_exact = Numeral::parse(text).is_none_or(|number| number.loss.is_none());
    let value = serde_json::from_slice::<serde_json::Value>(&long_integer::quote(text.as_bytes()))
        .ok()
        .filter(|_| is_exact);
    value.and_then(|value| CaseValue::try_from(value).ok()).unwrap_or(CaseValue(text.into()))
}

/// The first case that has the `given` values, or else the first case with them laid over it.
fn spec(evidence: &Evidence, given: &[(String, String)], used: impl Fn(&str) -> bool) -> Result<Spec> {
    let known = evidence.placeholders();
    if let Some((name, _)) = given.iter().find(|(name, _)| !known.contains(name.as_str()) && !used(name)) {
        let near = nearest(name, known.iter().copied()).unwrap_or("seed");
        refuse!("the evidence has no parameter `{name}`", "did you mean `{near}`?");
    }
    let entropy = Digest::random()?;
    let is_own = |name: &str| name != "seed" || evidence.parameters().any(|own| own == name);
    let values: Case = given
        .iter()
        .filter(|(name, _)| is_own(name))
        .map(|(name, text)| {
            let mut listed = evidence.values().filter(|(own, value)| *own == name && value.0 == **text);
            (name.clone(), listed.next().map_or_else(|| case_value(text), |(_, value)| value.clone()))
        })
        .collect();
    let has = |case: &Case, name: &String, value: &CaseValue| {
        case.get(name).is_some_and(|own| {
            own.words() == value.words() || own.0.as_f64().is_some_and(|own| Some(own) == value.0.as_f64())
        })
    };
    let listed = |case: &Case| {
        values.iter().all(|(name, value)| has(case, name, value) || evidence.ranges.contains_key(name))
    };
    let selection = ParameterSelection::new(&evidence.cases, |name| values.contains_key(name));
    let matching = (0..evidence.cases.count()).find(|index| listed(&selection.get(*index)));
    let matching = matching.map(|index| evidence.cases.get(index));
    let first = planning::planned_trials(evidence, entropy).find(Spec::is_of_a_case);
    let mut case = first.map(|first| first.case).unwrap_or_default();
    case.extend(evidence.cases.get(0).into_iter().chain(values).chain(matching.unwrap_or_default()));
    let seed = match given.iter().rfind(|(name, _)| !is_own(name)) {
        Some((_, text)) => text.parse().map_err(|_| {
            Error::input(format!("`{text}` is no seed"), "give a whole number from 0 to 4294967295")
        })?,
        None => (entropy.draw("try", 0) >> 33) as u32,
    };
    Ok(Spec {
        index: 0,
        role: Role::Case,
        steered: None,
        case,
        seed,
        shrinking: false,
        arm_order: evidence.arms.keys().cloned().collect(),
    })
}

/// The contract as far as one trial on this machine needs it. A check may still be missing.
pub fn for_one_trial(contract: &Contract) -> Contract {
    let mut contract = contract.clone().without_drivers();
    if contract.execution.backend != BackendChoice::Local {
        contract.execution.backend = BackendChoice::Local;
        contract.execution.jobs = None;
    }
    if contract.is_a_sweep() {
        return contract;
    }
    let is_improved = contract.improve.is_some();
    let needs_check = |key: &str, evidence: &Evidence| {
        evidence.expect.is_empty() && !evidence.only_measures() && !(is_improved && key == "evidence")
    };
    for (_, evidence) in contract.pinned_mut().filter(|(key, evidence)| needs_check(key, evidence)) {
        let arm = evidence.arms.keys().next().map(|arm| format!("{arm}.")).unwrap_or_default();
        let metric =
            evidence.quantities.keys().next().cloned().unwrap_or(format!("{arm}{}", measured::SECONDS));
        evidence.expect.push(Check::stand_in(&metric));
    }
    contract
}

fn evidence_of<'a>(contract: &'a Contract, claim: Option<&str>) -> Result<&'a Evidence> {
    let pinned: Vec<_> = contract.claims().filter_map(|(id, evidence)| Some((id, evidence?))).collect();
    match (pinned.iter().find(|(id, _)| claim.is_none_or(|claim| claim == id.as_str())), claim) {
        (Some((_, evidence)), _) => Ok(evidence),
        (None, Some(id)) if !pinned.is_empty() => {
            let near = nearest(id, pinned.iter().map(|(id, _)| id.as_str())).unwrap_or("root");
            refuse!("the contract has no evidence for a claim `{id}`", "did you mean `{near}`?")
        }
        (None, _) => refuse!("the contract has no evidence to try", "add an [evidence] table"),
    }
}

impl Rehearsal {
    pub fn new(
        source: &Source,
        claim: Option<&str>,
        given: &[(String, String)],
        services: Services,
    ) -> Result<Self> {
        let mut evidence = evidence_of(&source.contract, claim)?.clone();
        let improve = source.contract.improve.as_ref().filter(|_| claim.is_none_or(|id| id == "root"));
        if let Some(improve) = improve {
            let cases = improve.on_search_cases(&evidence).cases;
            evidence = Evidence { cases, ..evidence };
            evidence.measure.extend(improve.metrics().cloned());
        }
        let source = Source { contract: for_one_trial(&source.contract), ..source.clone() };
        let inputs = source.inputs()?;
        let in_templates = source.template_names(&evidence, &inputs.files)?;
        let spec = spec(&evidence, given, |name| evidence.uses(name))?;
        if let Some(name) = evidence
            .stdin_for(&spec.case)
            .filter(|name| !inputs.files.keys().any(|input| input.as_str() == name.trim_start_matches("./")))
        {
            refuse!("`stdin` names `{name}`, which is not among the inputs", "add it to `inputs`");
        }
        // Typed values are held to the same bounds on filled text as the contract's own.
        if !given.is_empty() {
            let chosen = Evidence {
                cases: Cases::List([spec.case.clone()].into_iter().collect()),
                ..evidence.clone()
            };
            source.template_names(&chosen, &inputs.files)?;
        }
        let (equipment, state) = source.equip_new(&inputs, &services)?;
        let scratch = Scratch(tempfile::Builder::new().prefix("inquest-try-").tempdir()?.keep());
        std::fs::create_dir(scratch.0.join(OBJECTS)).cannot("make", &scratch.0)?;
        inputs.store(&source.contract, &*services.disk, &scratch.0)?;
        let InputKinds { fixed, editable, hidden } = inputs.by_kind(&source.contract);
        if let Some((improve, setup)) = improve.zip(evidence.setup.as_mut()) {
            let tuned =
                |name: &str| Some(spec.case.get(name).filter(|_| improve.sets(name))?.words().join(" "));
            setup.iter_mut().for_each(|word| *word = substitute(word, tuned));
        }
        let cautions = evidence.cautions(&in_templates);
        Ok(Self {
            evidence,
            spec,
            cautions,
            toolchain: equipment.toolchain,
            inputs: StoredInputs {
                run: scratch.0.clone(),
                is_shared: are_large(&fixed),
                fixed,
                others: editable.clone().into_iter().chain(hidden.clone()).collect(),
                layout: state.layout,
                sealed_at: state.sealed_at,
            },
            in_templates,
            built: None,
            stages: StageResults::default(),
            editable,
            hidden,
            services,
            _scratch: scratch,
        })
    }

    pub fn sandbox(&self) -> String {
        self.toolchain.launcher.executor.name()
    }

    /// The context and the job of what has to run next, with its name unless that is the trial itself.
    fn next_job(&mut self) -> Result<(Option<String>, JobContext, Job)> {
        let evidence = &Evidence {
            cases: Cases::List([self.spec.case.clone()].into_iter().collect()),
            ..self.evidence.clone()
        };
        let sealed = SealedFiles::new(self.editable.clone(), self.built.as_ref());
        let open: Files = self.inputs.fixed.clone().into_iter().chain(sealed.files.clone()).collect();
        let held = open.clone().into_iter().chain(self.hidden.clone()).collect();
        let setup = evidence.setup.as_ref().filter(|_| self.built.is_none());
        let mut tooling = match setup {
            Some(words) => self.toolchain.tooling_for(evidence, &words[0], &held)?,
            None => self.toolchain.trial_tooling(evidence, &held, &held, true)?,
        };
        tooling.setting.measures_memory = true;
        let toolchain = &self.toolchain;
        let grant =
            Grant { evidence, is_pinned: true, budget: &toolchain.contract.budget, folder: &self.inputs.run };
        toolchain.grant(&mut tooling, &grant);
        let context = self.inputs.context(sealed.clone(), tooling.setting.clone());
        if setup.is_some() {
            return Ok((
                Some("the setup".to_owned()),
                context.for_setup(),
                toolchain.setup_job(&tooling, evidence),
            ));
        }
        let context = self.for_trial(context, sealed, &tooling);
        let machine = toolchain.machine();
        let control = Control::default();
        let mut surveyor = Surveyor::new(&machine, None, &open, &tooling.setting, &control);
        let pipeline = Pipeline::new(evidence, &tooling, &self.in_templates, None, &mut surveyor);
        match pipeline.need(&self.spec, &self.stages) {
            Need::Checkout(commit) => {
                let objects = Objects::of(&self.inputs.run);
                let built = toolchain.checkouts.take(
                    &toolchain.contract,
                    evidence,
                    &commit,
                    &objects,
                    &*self.services.disk,
                )?;
                if let Some(error) = &built.error {
                    refuse!(
                        "the commit {commit} cannot be run: {error}",
                        "try another, with --case commit=NAME"
                    );
                }
                self.stages.add(built);
                self.next_job()
            }
            Need::Stage(label, run) => Ok((
                Some(format!("stage {}", label.run.number)),
                context,
                pipeline.stage_job(toolchain, label, &run),
            )),
            Need::Command(_, runs) => Ok((None, context, pipeline.trial_job(toolchain, &self.spec, &runs))),
            Need::Failed(_) => refuse!("a stage of this trial has failed", "mend it, and try again"),
        }
    }

    fn for_trial(&self, context: JobContext, mut sealed: SealedFiles, tooling: &Tooling) -> JobContext {
        let mut context = context.for_trials(&self.evidence);
        context.submitted = self.editable.keys().cloned().collect();
        context.stage_settings = tooling.stages.iter().map(|stage| stage.setting.clone()).collect();
        let Some(judge) = &tooling.judge else { return context };
        sealed.files.extend(self.hidden.clone());
        context.judged_in(self.inputs.context(sealed, judge.setting.clone()), judge.sees_hidden)
    }

    /// Waits for the job, and ends it on a signal.
    fn attend(&self, context: &JobContext, job: &Job, echo: impl Echo) -> Result<Finished> {
        let control = Control::default();
        // Each arm's output starts anew, so it is shown once they have all ended.
        let mut echo = Some(echo);
        control.listen(echo.take_if(|_| job.arms.is_empty()).map(|echo| Box::new(echo) as _));
        let launcher = Arc::clone(&self.toolchain.launcher);
        let performed = std::thread::scope(|scope| {
            let work = || context.perform(&launcher, job, &context.run.join(SCRATCH), &control);
            let worker = std::thread::Builder::new().spawn_scoped(scope, work)?;
            while !worker.is_finished() {
                if self.was_stopped() {
                    control.stop();
                }
                std::thread::sleep(TICK / 5);
            }
            worker.join().unwrap_or_else(|_| Err(Error::new(ErrorKind::Io, "the trial's thread failed")))
        });
        match performed? {
            Performed::Finished(finished) => {
                if let Some(mut echo) = echo {
                    echo(&[finished.completion.stdout.clone(), finished.completion.stderr.clone()]);
                }
                Ok(finished)
            }
            Performed::Interrupted(interruption) => Err(fault(&interruption)),
        }
    }

    pub fn was_stopped(&self) -> bool {
        self.services.interrupt.pending().is_some()
    }

    /// The name and the words of the setup or the stage that has to run next, if one does.
    pub fn next_build(&mut self) -> Result<Option<(String, Vec<String>)>> {
        let (name, _, job) = self.next_job()?;
        let words = match &job.stage {
            Some(label) => {
                fill_words(&self.evidence.stages[label.run.number as usize - 1].command, &label.run.values, 0)
            }
            None => self.evidence.setup.clone().unwrap_or_default(),
        };
        Ok(name.map(|name| (name.trim_start_matches("the ").to_owned(), words)))
    }

    /// Runs that one, and gives what it makes to those after it. Returns what it did, and how it has failed if it has.
    pub fn build(&mut self, echo: impl Echo) -> Result<(Completion, Option<String>)> {
        let (name, context, job) = self.next_job()?;
        let finished = self.attend(&context, &job, echo)?;
        let built = context.seal(&self.evidence, &finished, &*self.services.disk)?;
        let failure = built
            .has_failed()
            .then(|| trial::failed_build(&name.unwrap_or_default(), built.exit, built.error.as_deref()));
        match built.stage {
            Some(_) => self.stages.add(built),
            None => self.built = Some(built),
        }
        Ok((finished.completion, failure))
    }

    /// The trial's command, or each arm's: a title, and the words as its program gets them.
    pub fn commands(&self) -> Vec<(String, Vec<String>)> {
        let seed = self.spec.seed;
        let command = |case: Case| {
            let title = format!("{}, seed {seed}, in {}", cases::describe(&case), self.sandbox());
            (title, self.evidence.argv(&case, seed))
        };
        self.evidence.runs_of(self.spec.case.clone()).into_iter().map(command).collect()
    }

    /// Runs the trial. The metrics are all that its output holds, where the checks find no result.
    pub fn run(&mut self, echo: impl Echo) -> Result<(Finished, Judgement, Option<Metrics>)> {
        let (_, context, job) = self.next_job()?;
        let finished = self.attend(&context, &job, echo)?;
        let mut judgement = Judgement::of(&finished, &self.evidence.criteria());
        judgement.heed_the_case(&self.evidence, &self.spec);
        let survey = || match &finished.output {
            Some(bytes) if self.evidence.output.is_some() => reading::survey(Stream::File, bytes),
            Some(judges) => reading::survey(Stream::Stdout, judges),
            None if self.evidence.judge.is_some() => None,
            None => reading::survey(Stream::Stdout, &finished.completion.stdout),
        };
        let unchecked =
            (judgement.reading.places.is_empty() && finished.arms.is_empty()).then(survey).flatten();
        Ok((finished, judgement, unchecked))
    }
}
