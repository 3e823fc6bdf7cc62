//! How many of an attempt's trials would run and how many would be reused, in words.

use crate::base::path::RelPath;
use crate::base::text::count;
use crate::evidence::contract::Evidence;
use crate::ledger::circumstances::Unseen;
use crate::view::rules::registry::wording;

#[derive(Clone, Debug, Default)]
pub struct Forecast {
    /// The planned ones, with the control and the baseline.
    pub trials: u64,
    pub reused: u64,
    /// The same two counts for the setup and for each stage, under its name.
    pub builds: Vec<(String, [u64; 2])>,
    pub is_connected: bool,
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
            format!("nothing from {name}, which has no trial with a fingerprint of its runtime")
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
        let follow_ups = wording(&evidence.rule).follow_ups(evidence);
        let probes =
            (evidence.probes() > 0).then(|| format!("up to {} and ", count(evidence.probes(), "probe")));
        let is_unforeseen = evidence.rule.chooses() || evidence.commits.is_some();
        let counts = match (&evidence.trials_of, evidence.rule.draws()) {
            (Some(_), _) => {
                let own =
                    follow_ups.map(|rest| format!("; only {}{rest} would run", probes.unwrap_or_default()));
                format!("{reused} of that claim would be judged{}", own.unwrap_or_default())
            }
            (None, _) if is_unforeseen && self.has_offers && evidence.may_reuse(self.takes_seed) => {
                format!("at most {run} would run; any that has run before is reused")
            }
            (None, _) if is_unforeseen => format!("at most {run} would run"),
            (None, Some(_)) => format!("at most {run} would run, {reused} would be reused"),
            (None, None) => {
                let probes = probes.map(|probes| format!(" with {probes}")).unwrap_or(" and ".to_owned());
                let rest = follow_ups.map(|rest| format!(",{probes}then {rest}"));
                format!("{run} would run{}; {reused} would be reused", rest.unwrap_or_default())
            }
        };
        let change = self.change.as_ref().map(|change| match change {
            MachineChange::Runtime(name) => format!("`{name}` has changed since the earlier trials"),
            MachineChange::Threads => "the thread counts differ, as they do with another `jobs`; set OMP_NUM_THREADS in `env` to fix them".to_owned(),
            MachineChange::Packages => "an installed package or library has changed since the earlier trials".to_owned(),
        });
        let why = match self {
            Self { has_offers: false, .. } | Self { reused: 1.., .. } => None,
            _ if is_unforeseen => None,
            Self { is_connected: true, .. } => Some("a trial that may reach an endpoint is never reused"),
            _ if self.builds.iter().any(|(_, [all, reused])| reused < all) => {
                Some("what follows a setup or a stage is reused if that makes the same files again")
            }
            _ if !evidence.may_reuse(self.takes_seed) => Some(
                "a rule that samples reuses only trials with `{seed}`, and no rule those with `arms`, a `judge` or a checked time or memory",
            ),
            _ if evidence.has_separate_files() && change.is_none() => {
                Some("the command or the files that it sees differ")
            }
            Self { change: Some(_), .. } => change.as_deref(),
            Self { takes_seed: true, .. } => {
                Some("a trial with `{seed}` is the same only under the same `seed`")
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
        let build = |(name, [all, reused]): &(String, [u64; 2])| {
            ("before", format!("{name}: {} would run; {reused} would be reused", all - reused))
        };
        self.builds
            .iter()
            .map(build)
            .chain([("trials", counts)])
            .chain(why.map(|why| ("reuse", why.to_owned())))
            .chain(warning.map(|text| ("warning", text)))
            .collect()
    }
}
