//! How many of an attempt's trials would run and how many would be reused, in words.

use crate::base::path::RelPath;
use crate::evidence::contract::Evidence;
use crate::evidence::rule::RuleSpec;
use crate::ledger::circumstances::Unseen;

#[derive(Clone, Debug, Default)]
pub struct Forecast {
    /// The planned ones, with the control and the baseline.
    pub trials: u64,
    pub reused: u64,
    /// Whether other campaigns offer trials of some program of the plan.
    pub has_offers: bool,
    pub takes_seed: bool,
    pub unseen: Option<Unseen>,
    pub change: Option<MachineChange>,
}

/// How this machine differs from what the offered trials ran on.
#[derive(Clone, Debug)]
pub enum MachineChange {
    /// The runtime, the data set or the watched code of this name.
    Runtime(String),
    Threads,
    Packages,
}

/// Why a campaign has nothing to offer.
#[derive(Clone, Debug)]
pub enum Unfit {
    Input(RelPath),
    NewInput(RelPath),
    Method,
    NoIdentity,
}

pub fn unfit(name: &str, why: &Unfit) -> String {
    match why {
        Unfit::Input(input) => format!("nothing from {name}, where the input `{input}` differs"),
        Unfit::NewInput(input) => format!(
            "nothing from {name}, which lacks the input `{input}`; leave it out, or list it in .gitignore"
        ),
        Unfit::Method => format!("nothing from {name}, which ran another command"),
        Unfit::NoIdentity => {
            format!(
                "nothing from {name}, which has no trial under `all` or `across` with a fingerprint of its runtime"
            )
        }
    }
}

pub fn unseen(unseen: &Unseen) -> String {
    let what = match unseen {
        Unseen::StartedBy(word) => format!("the packages and libraries of what `{word}` starts"),
        Unseen::Libraries => "linked libraries, on a machine with no `ldd`,".to_owned(),
        Unseen::TooManyFiles => "all of so many installed files".to_owned(),
        Unseen::Executor => "the programs of an executor that is plugged in".to_owned(),
    };
    format!("{what} cannot be fingerprinted")
}

impl Forecast {
    pub fn facts(&self, evidence: &Evidence) -> Vec<(&'static str, String)> {
        let run = self.trials - self.reused;
        let reused = self.reused;
        let counts = match evidence.rule.draws() {
            _ if evidence.trials_of.is_some() => {
                let repeats =
                    if evidence.rule == RuleSpec::default() { "; only the repeats would run" } else { "" };
                format!("{reused} of that claim would be judged{repeats}")
            }
            None if evidence.rule.is_across() => {
                let analysis = if evidence.analysis.is_some() { ", and then the analysis" } else { "" };
                format!("{run} would run{analysis}; {reused} would be reused")
            }
            Some(_) => format!("at most {run} would run, {reused} would be reused"),
            None => format!("{run} would run, and then the repeats; {reused} would be reused"),
        };
        let change = self.change.as_ref().map(|change| match change {
            MachineChange::Runtime(name) => format!("`{name}` has changed since the earlier trials"),
            MachineChange::Threads => "the thread counts differ, as they do with another `jobs`; set OMP_NUM_THREADS in `env` to fix them".to_owned(),
            MachineChange::Packages => "an installed package or library has changed since the earlier trials".to_owned(),
        });
        let why = match self {
            Self { has_offers: false, .. } | Self { reused: 1.., .. } => None,
            _ if !evidence.may_reuse() => {
                Some("only `all` and `across` reuse trials, and not with `arms` or a checked time or memory")
            }
            _ if evidence.setup.is_some() => {
                Some("trials are reused if the setup builds the same files again")
            }
            Self { change: Some(_), .. } => change.as_deref(),
            Self { takes_seed: true, .. } => {
                Some("a trial with `{seed}` is the same only under the same `seed`, at the same position")
            }
            _ => Some(
                "the cases, variables, sandbox or limits differ, or the earlier results are invalid or disagree",
            ),
        };
        let warning = self
            .unseen
            .iter()
            .filter(|_| reused > 0)
            .map(|found| format!("{}, so reuse would miss a change to them", unseen(found)));
        [("trials", counts)]
            .into_iter()
            .chain(why.map(|why| ("reuse", why.to_owned())))
            .chain(warning.map(|text| ("warning", text)))
            .collect()
    }
}
