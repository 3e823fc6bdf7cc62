//! The commands that make one trial: its stages in order, and then its own. Each has an identity, which is the same for
//! two commands if all that they can see is.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::backend::holding::Holding;
use super::backend::job::{Job, StageLabel};
use super::runtime::footprint::Packages;
use super::runtime::programs::Tooling;
use super::runtime::toolchain::Toolchain;
use super::visibility::{Surveyor, Visibility};
use crate::base::digest::Digest;
use crate::evidence::cases::Case;
use crate::evidence::caution::TemplateNames;
use crate::evidence::contract::Evidence;
use crate::evidence::redraws::Redraws;
use crate::evidence::stages::{self, StageRun};
use crate::evidence::trial::Spec;
use crate::ledger::event::Built;

/// What the stages of one attempt have given.
#[derive(Default)]
pub struct StageResults {
    runs: HashMap<Digest, Arc<StageResult>>,
    /// For each stage that has run twice with the same values, whether it made other files.
    varies: HashMap<u32, bool>,
}

struct StageResult {
    built: Built,
    content: Digest,
}

/// Identifies what a setup or a stage has left, apart from the times of its files.
pub fn content(built: &Built) -> Digest {
    let layout = built.layout.as_ref().map(|layout| (&layout.folders, &layout.links, &layout.removed));
    Digest::of_json(&(&built.files, layout))
}

impl StageResults {
    pub fn add(&mut self, built: Built) {
        self.add_as(content(&built), built);
    }

    /// The same for a result whose files are not known, and which `content` stands for.
    pub fn add_as(&mut self, content: Digest, built: Built) {
        let Some(run) = &built.stage else { return };
        if let Some(first) = self.first_content(run) {
            *self.varies.entry(run.number).or_default() |= first != content;
        }
        self.runs.insert(Digest::of_json(run), Arc::new(StageResult { built, content }));
    }

    fn get(&self, run: &StageRun) -> Option<&Arc<StageResult>> {
        self.runs.get(&Digest::of_json(run))
    }

    pub fn has(&self, run: &StageRun) -> bool {
        self.get(run).is_some()
    }

    /// What the first run with the values of `run` has left, if `run` is a further one.
    pub fn first_content(&self, run: &StageRun) -> Option<Digest> {
        run.draw.and_then(|_| self.get(&run.first())).map(|first| first.content)
    }

    /// Whether `run` must be made, and the first run with its values cannot stand for it. A stage that has not yet run
    /// twice needs both, so that they can be compared.
    fn needs_its_own(&self, run: &StageRun) -> bool {
        run.draw.is_some() && self.varies.get(&run.number).copied().unwrap_or_else(|| self.has(&run.first()))
    }

    pub fn all(&self) -> impl Iterator<Item = &Built> {
        self.runs.values().map(|result| &result.built)
    }
}

/// A stage, or the trial's own command.
struct Step {
    evidence: Evidence,
    tooling: Tooling,
    names: BTreeSet<String>,
    /// Identifies the command and the machine.
    method: Digest,
    packages: Packages,
    whole: Visibility,
    /// By what its `inputs` list for a case.
    narrowed: HashMap<Vec<String>, Visibility>,
}

impl Step {
    fn new(
        evidence: Evidence,
        tooling: Tooling,
        in_templates: &TemplateNames,
        surveyor: &mut Surveyor,
    ) -> Self {
        let mut narrowed = HashMap::new();
        for entries in evidence.every_listing().into_iter().filter(|_| evidence.commits.is_none()) {
            let visibility = surveyor.listing(&evidence, &entries, &tooling.setting);
            narrowed.insert(entries, visibility);
        }
        let machine = surveyor.machine;
        let packages =
            surveyor.identifying.map(|_| machine.footprints.packages(&tooling.footprint, surveyor.control));
        let packages = packages.unwrap_or_default();
        let Tooling { path, runtime, setting, layout, .. } = &tooling;
        let named = surveyor
            .on_path
            .as_ref()
            .map(|programs| programs.named_in(evidence.command.join(" ").as_bytes()));
        let installed = (path.as_ref().map(|path| path.to_string_lossy()), runtime, packages.digest, named);
        let given = (
            &machine.sandbox,
            &setting.env,
            &setting.own_imports,
            &setting.devices,
            &setting.secrets,
            layout,
        );
        let salt = surveyor.identifying.and_then(|own| own.salt);
        Self {
            names: evidence.given_names(in_templates),
            method: Digest::of_json(&(evidence.own_method(), installed, given, salt)),
            packages,
            whole: if evidence.commits.is_some() { surveyor.beside_a_commit() } else { surveyor.whole() },
            narrowed,
            evidence,
            tooling,
        }
    }

    fn visibility(&self, case: &Case) -> &Visibility {
        let listed = self.evidence.listed_inputs(case);
        listed.and_then(|entries| self.narrowed.get(&entries)).unwrap_or(&self.whole)
    }
}

/// The identity of the setup of `evidence`, which runs as `job`.
pub fn identity_of_setup(
    evidence: &Evidence,
    tooling: &Tooling,
    job: &Job,
    surveyor: &mut Surveyor,
) -> Digest {
    let own = Evidence {
        command: job.argv.clone(),
        env: job.env.clone(),
        capability: evidence.capability.clone(),
        output: evidence.output.clone(),
        ..Evidence::default()
    };
    let step = Step::new(own, tooling.clone(), &TemplateNames::new(), surveyor);
    Digest::of_json(&("setup", step.method, step.whole.digest))
}

pub struct Pipeline {
    stages: Vec<Step>,
    command: Step,
    /// Identifies what the setup has made.
    built: Option<Digest>,
    redraws: Option<Redraws>,
    /// In a race, the arm that has other files.
    rival: Option<(String, Box<Pipeline>)>,
    /// Identifies all that is installed and that its commands may use.
    pub packages: Packages,
}

/// A command that has all it needs from the stages before it.
pub struct Runnable {
    case: Case,
    is_rival: bool,
    earlier: Vec<Arc<StageResult>>,
    made: Digest,
}

impl Runnable {
    fn add(&mut self, result: &Arc<StageResult>) -> Result<(), Box<Need>> {
        if result.built.has_failed() {
            return Err(Need::Failed(Box::new(result.built.clone())).into());
        }
        self.made = Digest::of_json(&(self.made, result.content));
        self.earlier.push(Arc::clone(result));
        Ok(())
    }

    /// Whether a stage before it went on from a checkpoint.
    pub fn follows_a_resumed_stage(&self) -> bool {
        self.earlier.iter().any(|result| result.built.was_resumed)
    }
}

/// What a trial needs next.
pub enum Need {
    /// The inputs of this commit.
    Checkout(String),
    Stage(StageLabel, Runnable),
    /// A stage that it needs has failed.
    Failed(Box<Built>),
    /// Its own command, or that of each arm, with its identity.
    Command(Digest, Vec<Runnable>),
}

impl Pipeline {
    /// `tooling` is that of the command, with those of the stages. `built` identifies what the setup has made.
    pub fn new(
        evidence: &Evidence,
        tooling: &Tooling,
        in_templates: &TemplateNames,
        built: Option<Digest>,
        surveyor: &mut Surveyor,
    ) -> Self {
        let stages = evidence.of_stages().zip(&tooling.stages);
        let stages =
            stages.map(|(own, tooling)| Step::new(own, tooling.clone(), in_templates, surveyor)).collect();
        let command = Step::new(evidence.clone(), tooling.clone(), in_templates, surveyor);
        let digest = Digest::of_json(&(command.packages.digest, &surveyor.programs));
        Self {
            stages,
            built,
            redraws: Redraws::of(evidence, in_templates),
            rival: None,
            packages: Packages { digest, ..command.packages.clone() },
            command,
        }
    }

    pub fn against(self, arm: String, rival: Self) -> Self {
        Self { rival: Some((arm, Box::new(rival))), ..self }
    }

    fn of(&self, is_rival: bool) -> &Self {
        self.rival.as_ref().filter(|_| is_rival).map_or(self, |(_, rival)| rival)
    }

    /// Follows the stages of one run as far as they have results.
    fn follow(
        &self,
        case: Case,
        spec: &Spec,
        is_rival: bool,
        results: &StageResults,
    ) -> Result<Runnable, Box<Need>> {
        let own = self.of(is_rival);
        let mut next = Runnable { case, is_rival, earlier: Vec::new(), made: own.built.unwrap_or_default() };
        let draw = self.redraws.and_then(|redraws| redraws.draw(spec));
        if let Some(commit) = own.command.evidence.commit_of(&next.case) {
            let result = results.get(&StageRun::checkout(commit));
            next.add(result.ok_or_else(|| Need::Checkout(commit.to_owned()))?)?;
        }
        let mut has_other_files = false;
        for (number, step) in (1..).zip(&own.stages) {
            let values = stages::values_for(&step.names, &next.case, spec.seed);
            let mut run = StageRun { number, values, is_rival, draw };
            run.draw = draw.filter(|_| has_other_files || results.needs_its_own(&run));
            let Some(result) = results.get(&run) else {
                let seen = step.visibility(&run.values).digest;
                let identity =
                    Digest::of_json(&("stage", step.method, seen, next.made, &run.values, run.draw));
                return Err(Need::Stage(StageLabel { run, identity }, next).into());
            };
            has_other_files |= run.draw.is_some() && results.first_content(&run) != Some(result.content);
            next.add(result)?;
        }
        Ok(next)
    }

    pub fn need(&self, spec: &Spec, results: &StageResults) -> Need {
        let evidence = &self.command.evidence;
        let of_arm = |arm: &String| {
            (evidence.case_of_arm(arm, &spec.case), self.rival.as_ref().is_some_and(|(name, _)| name == arm))
        };
        let mut cases: Vec<(Case, bool)> = spec.arm_order.iter().map(of_arm).collect();
        cases.extend(cases.is_empty().then(|| (spec.case.clone(), false)));
        let runs = cases.into_iter().map(|(case, is_rival)| self.follow(case, spec, is_rival, results));
        let runs: Vec<Runnable> = match runs.collect() {
            Ok(runs) => runs,
            Err(need) => return *need,
        };
        let seen =
            Vec::from_iter(runs.iter().map(|run| (self.command.visibility(&run.case).digest, run.made)));
        let seed =
            (self.command.names.contains("seed") && !spec.case.contains_key("seed")).then_some(spec.seed);
        Need::Command(Digest::of_json(&(self.command.method, seen, &spec.case, seed)), runs)
    }

    fn holding(step: &Step, run: &Runnable) -> Holding {
        let mut holding = Holding { sight: step.visibility(&run.case).sight.clone(), ..Holding::default() };
        run.earlier.iter().for_each(|result| holding.add(&result.built));
        holding
    }

    pub fn stage_job(&self, toolchain: &Toolchain, label: StageLabel, run: &Runnable) -> Job {
        let step = &self.of(run.is_rival).stages[label.run.number as usize - 1];
        let job = toolchain.one_run(&step.tooling, &step.evidence, label.job_number(), &label.run.values, 0);
        Job { holding: Self::holding(step, run), stage: Some(label), ..job }
    }

    pub fn trial_job(&self, toolchain: &Toolchain, spec: &Spec, runs: &[Runnable]) -> Job {
        let Step { tooling, evidence, .. } = &self.command;
        let mut jobs = runs.iter().map(|run| Job {
            holding: Self::holding(&self.of(run.is_rival).command, run),
            ..toolchain.one_run(tooling, evidence, spec.index, &run.case, spec.seed)
        });
        match spec.arm_order.is_empty() {
            true => jobs.next().unwrap_or_default(),
            false => Job {
                index: spec.index,
                arms: spec.arm_order.iter().cloned().zip(jobs).collect(),
                ..Job::default()
            },
        }
    }
}
