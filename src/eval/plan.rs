//! What an evaluation is to run: a suite's cases, for each contestant and seed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::black_box::BlackBox;
use super::truth::{RightVerdict, Truth};
use crate::base::digest::Digest;
use crate::base::document::{Document, Flaw};
use crate::base::error::{Result, refuse};
use crate::base::limits::EVALUATION_RUNS;
use crate::base::path::{InputPath, RelPath};
use crate::contract::{Agent, Budget, Contract, Execution, Route};
use crate::evidence::contract::Evidence;
use crate::ledger::claim::ClaimId;
use crate::store::disk;
use crate::store::layout::EVALUATION;

const REFERENCE: &str = "reference";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SuiteCase {
    pub id: ClaimId,
    pub field: Option<String>,
    pub hypothesis: String,
    pub instruction: Option<String>,
    /// A case has one of these two.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub truth: Option<RightVerdict>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub black_box: Option<BlackBox>,
    /// The files of the black box or else of the reference plan. No other contestant is given them.
    #[serde(default)]
    pub inputs: Vec<RelPath>,
    pub evidence: Evidence,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contestant {
    pub name: String,
    pub model: Option<Route>,
    pub agent: Option<Agent>,
    pub reviewer: Option<Route>,
    /// The default is the suite's.
    pub budget: Option<Budget>,
    #[serde(default)]
    pub execution: Execution,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Suite {
    #[serde(default = "Suite::default_seeds")]
    pub seeds: u64,
    /// With the case and the seed, it gives a black box its constants. By default each evaluation draws its own.
    pub secret: Option<String>,
    #[serde(default)]
    pub budget: Budget,
    #[serde(default)]
    pub contestant: Vec<Contestant>,
    pub case: Vec<SuiteCase>,
    #[serde(skip)]
    pub path: PathBuf,
    #[serde(skip)]
    pub folder: PathBuf,
}

/// The content of `evaluation.json`.
#[derive(Clone, Serialize, Deserialize)]
pub struct EvaluationPlan {
    pub seeds: u64,
    pub contestants: Vec<Contestant>,
    pub cases: Vec<SuiteCase>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    /// What each black box has said of itself, by its case and its seed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub truths: BTreeMap<String, Truth>,
}

/// One campaign of an evaluation.
pub struct PlannedRun<'a> {
    pub contestant: &'a Contestant,
    pub case: &'a SuiteCase,
    pub seed: u64,
}

impl Suite {
    fn default_seeds() -> u64 {
        3
    }

    /// `path` is a suite, or a folder with a `suite.toml`.
    pub fn load(path: &Path) -> Result<Self> {
        let path = if path.is_dir() { path.join("suite.toml") } else { path.to_owned() };
        let document = Document::open(&path)?;
        let suite: Self = document.parse()?;
        if let Some(at) = (0..suite.case.len())
            .find(|at| suite.case[..*at].iter().any(|earlier| earlier.id == suite.case[*at].id))
        {
            return Err(document.locate(Flaw::new(
                format!("case.{at}.id"),
                "this id is taken",
                "give each case an id of its own",
            )));
        }
        if let Some(at) = suite.case.iter().position(|case| case.truth.is_some() == case.black_box.is_some())
        {
            return Err(document.locate(Flaw::new(
                format!("case.{at}"),
                "a case needs exactly one of `truth` and `black_box`",
                "give `truth` its verdict, such as \"supported\"",
            )));
        }
        Ok(Self { folder: document.folder().to_owned(), path, ..suite })
    }

    /// The plan for the reference and `others`, each with its budget filled in.
    pub fn plan(&self, others: Vec<Contestant>, seeds: Option<u64>) -> Result<EvaluationPlan> {
        let mut contestants = vec![Contestant {
            name: REFERENCE.to_owned(),
            model: None,
            agent: None,
            reviewer: None,
            budget: None,
            execution: Execution::default(),
        }];
        for contestant in self.contestant.iter().cloned().chain(others) {
            let name = &contestant.name;
            if contestants.iter().any(|earlier| earlier.folder() == contestant.folder())
                || name.trim().is_empty()
            {
                refuse!("the contestant's name `{name}` is taken, or empty", "give each a name of its own");
            }
            if contestant.model.is_none() && contestant.agent.is_none() {
                refuse!("the contestant `{name}` has no driver", "give it a `model` or an `agent`");
            }
            contestants.push(contestant);
        }
        contestants
            .iter_mut()
            .for_each(|contestant| _ = contestant.budget.get_or_insert_with(|| self.budget.clone()));
        let has_boxes = self.case.iter().any(|case| case.black_box.is_some());
        let secret = self.secret.clone().unwrap_or(Digest::random()?.to_string());
        let plan = EvaluationPlan {
            seeds: seeds.unwrap_or(self.seeds),
            contestants,
            cases: self.case.clone(),
            secret: has_boxes.then_some(secret),
            truths: BTreeMap::new(),
        };
        plan.bounded()
    }
}

impl Contestant {
    fn folder(&self) -> String {
        self.name
            .chars()
            .take(100)
            .enumerate()
            .map(|(at, c)| if c.is_ascii_alphanumeric() || at > 0 && "-.".contains(c) { c } else { '_' })
            .collect()
    }

    pub fn contract(&self, case: &SuiteCase, seed: u64) -> Contract {
        let is_reference = self.model.is_none() && self.agent.is_none();
        Contract {
            instruction: case.instruction.clone(),
            seed: Some(seed),
            inputs: match &case.black_box {
                Some(black_box) => vec![InputPath::Named(black_box.stand_in.clone())],
                None if is_reference => case.inputs.iter().cloned().map(InputPath::Named).collect(),
                None => Vec::new(),
            },
            evidence: is_reference.then(|| case.evidence.clone()),
            budget: self.budget.clone().unwrap_or_default(),
            execution: self.execution.clone(),
            model: self.model.clone(),
            agent: self.agent.clone(),
            reviewer: self.reviewer.clone(),
            ..Contract::about(&case.hypothesis)
        }
    }
}

impl EvaluationPlan {
    fn bounded(self) -> Result<Self> {
        let runs = self.seeds.saturating_mul((self.contestants.len() * self.cases.len()) as u64);
        if !(1..=EVALUATION_RUNS).contains(&runs) {
            refuse!(
                "an evaluation has from 1 to {EVALUATION_RUNS} campaigns, and this would have {runs}",
                "change the seeds, the cases or the contestants"
            );
        }
        Ok(self)
    }

    pub fn read(dir: &Path) -> Result<Option<Self>> {
        disk::read_json(&dir.join(EVALUATION))?.map(Self::bounded).transpose()
    }

    /// An evaluation may gain contestants and seeds. Nothing that it has can change or be dropped.
    pub fn after(&self, earlier: Option<Self>) -> Result<Self> {
        let Some(mut plan) = earlier else { return Ok(self.clone()) };
        if plan.cases != self.cases {
            refuse!(
                "that evaluation has other cases",
                "undo the change to the suite, or choose another --output"
            );
        }
        for contestant in &self.contestants {
            match plan.contestants.iter().find(|known| known.folder() == contestant.folder()) {
                None => plan.contestants.push(contestant.clone()),
                Some(known) if known == contestant => {}
                Some(Contestant { name, .. }) => refuse!(
                    "that evaluation has `{name}` with other settings",
                    "undo the change, rename it, or choose another --output"
                ),
            }
        }
        Self { seeds: plan.seeds.max(self.seeds), ..plan }.bounded()
    }

    pub fn truth(&self, entry: &PlannedRun) -> Option<Truth> {
        entry.case.truth.map(Truth::of).or_else(|| self.truths.get(&entry.name()).cloned())
    }

    /// What the constants of the black box of `entry` are drawn from. Every contestant meets the same.
    pub fn seed_of_box(&self, entry: &PlannedRun) -> Digest {
        Digest::of_json(&(&self.secret, entry.name()))
    }

    pub fn entries(&self) -> impl Iterator<Item = PlannedRun<'_>> {
        let pairs = self
            .contestants
            .iter()
            .flat_map(|contestant| (1..=self.seeds).map(move |seed| (contestant, seed)));
        pairs.flat_map(|(contestant, seed)| {
            self.cases.iter().map(move |case| PlannedRun { contestant, case, seed })
        })
    }
}

impl PlannedRun<'_> {
    pub fn name(&self) -> String {
        format!("{}-{}", self.case.id, self.seed)
    }

    /// Its run directory, below the evaluation's.
    pub fn path(&self) -> String {
        format!("runs/{}/{}", self.contestant.folder(), self.name())
    }

    pub fn contract(&self) -> Contract {
        self.contestant.contract(self.case, self.seed)
    }
}
