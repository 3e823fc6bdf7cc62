//! Whether a program is noisy, as far as the trials of an attempt under `all` or `across` have shown.
//!
//! It is noisy if two trials of one case differ in a metric that decides. One repeat cannot show that a pass or a
//! failure is steady, so it is also noisy if it takes a seed and such a metric has only been 0 or 1.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::terms::{Counted, Terms};
use super::witness::Witness;
use crate::base::digest::Digest;
use crate::evidence::cases::Case;
use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::evidence::measured::EXIT_CODE;
use crate::evidence::trial::{Outcome, Role, Spec};

/// An analysis may read any metric, so under this name a trial's checked metrics hold a digest of them all.
pub const EVERY_METRIC: &str = "@every_metric";

/// Under `across` they hold a digest of all that it printed too, which another claim on the same trials could read.
pub const WHOLE_OUTPUT: &str = "@whole_output";

/// They have this name too if the trial went on from a checkpoint.
pub const RESUMED: &str = "@resumed";

/// So many cases are compared with their later trials, so that the state stays small.
pub const WATCHED_CASES: usize = 1000;
/// A value with so many digits seldom comes twice by chance.
const MANY_DIGITS: usize = 4;

/// Stands for a case where only its sameness matters.
pub fn key_of(case: &Case) -> u64 {
    Digest::of_json(case).draw("case", 0)
}

/// Whether `value` is a truth value, 0 or 1.
pub fn is_binary(value: &Value) -> bool {
    value.is_boolean() || value.as_f64().is_some_and(|number| number == 0.0 || number == 1.0)
}

/// The digits are counted from the first to the last that is not 0.
pub fn has_many_digits(value: &Value) -> bool {
    let Some(number) = value.as_f64() else { return false };
    format!("{number:e}").chars().take_while(|c| *c != 'e').filter(char::is_ascii_digit).count()
        >= MANY_DIGITS
}

/// The metrics on which a verdict can turn. What `measure` only records is expected to vary.
fn deciding_names(evidence: &Evidence) -> Vec<&str> {
    let criteria = evidence.criteria();
    let checked = criteria.checks().flat_map(Check::names).map(String::as_str);
    let variables = evidence.quantities.values().flat_map(|quantity| quantity.variables());
    let metrics = checked.chain(variables.filter(|name| !evidence.has_parameter(name)));
    metrics.chain(evidence.analysis.as_ref().map(|_| EVERY_METRIC)).collect()
}

fn was_resumed(trial: &Witness) -> bool {
    trial.checked.contains_key(RESUMED)
}

/// What the trials of one case have given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct WatchedCase {
    /// Stands for the deciding metrics of its first trial.
    first: u64,
    /// The least and the greatest margin of each check.
    margins: Vec<[f64; 2]>,
}

/// How near the trials have come to failing one check, and how far two trials of a case have lain apart.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckRoom {
    pub least_margin: f64,
    pub spread: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Noise {
    watched: BTreeMap<u64, WatchedCase>,
    /// The trial whose repeat would say most, with whether it has many digits, and its rank among its like.
    telling: Option<(bool, f64, Witness)>,
    /// The outcome of that repeat.
    pub repeat: Option<Outcome>,
    /// Whether it printed the very same.
    pub is_reproduced: bool,
    /// The different cases among the watched ones that have run more than once.
    repeated: BTreeSet<u64>,
    pub has_moved: bool,
    /// Of a program that takes a seed: the metrics that have only been 0 or 1.
    coins: Option<BTreeSet<String>>,
    /// For each check in `expect`, under `all`.
    pub room: Vec<CheckRoom>,
}

impl Noise {
    pub fn new(is_reproduced: bool) -> Self {
        Self { is_reproduced, ..Self::default() }
    }

    pub fn is_noisy(&self) -> bool {
        self.has_moved || self.has_coins()
    }

    pub fn has_coins(&self) -> bool {
        self.coins.as_ref().is_some_and(|coins| !coins.is_empty())
    }

    /// The trial that would show whether the program is noisy, unless the trials so far have shown that.
    /// Where every case has run twice, a further repeat would say nothing new.
    pub fn due_repeat(&self, terms: Terms) -> Option<Spec> {
        let is_known = self.is_noisy()
            || self.is_reproduced
            || self.repeat.is_some()
            || self.repeated.len() == self.watched.len();
        let (.., telling) = self.telling.as_ref().filter(|_| !is_known)?;
        let repeat = telling.spec.repeated();
        let fresh_seed = (Digest::of_json(&repeat.seed).draw("repeat", 0) >> 33) as u32;
        // The seed also tells the stages of a second repeat from those of the first.
        let is_second = telling.spec.role == Role::Repeat && !terms.evidence.has_parameter("seed");
        Some(Spec { seed: if terms.takes_seed || is_second { fresh_seed } else { repeat.seed }, ..repeat })
    }

    /// Takes a case, or the repeat that `due_repeat` named. `before` cases have run.
    pub(super) fn observe(&mut self, terms: Terms, counted: &Counted, before: u64) {
        let Counted { trial, outcome, .. } = counted;
        let names = deciding_names(terms.evidence);
        let is_repeat = trial.spec.role == Role::Repeat;
        if is_repeat {
            self.repeat = Some(*outcome);
            let first = self.telling.as_ref().and_then(|(.., first)| first.checked.get(WHOLE_OUTPUT));
            self.is_reproduced = first.is_some() && first == trial.checked.get(WHOLE_OUTPUT);
        }
        if *outcome == Outcome::Invalid || names.is_empty() || terms.evidence.is_a_sweep() {
            return;
        }
        let key = key_of(&trial.spec.case);
        if is_repeat && *outcome == Outcome::Pass && self.starts_over(&names, trial) {
            self.watched.remove(&key);
            return self.watch(terms.evidence, &names, key, trial, *outcome);
        }
        if let Some((.., first)) =
            self.telling.clone().filter(|_| is_repeat && !self.watched.contains_key(&key))
        {
            self.watch(terms.evidence, &names, key, &first, Outcome::Pass);
        }
        if is_repeat || self.watched.len() < WATCHED_CASES || self.watched.contains_key(&key) {
            self.watch(terms.evidence, &names, key, trial, *outcome);
        }
        if *outcome == Outcome::Pass && !is_repeat {
            self.note_pass(terms, &names, trial, before);
        }
    }

    /// A restart from a checkpoint often changes the last digits. So a repeat that differs from a resumed trial is
    /// repeated in its turn, and only that shows noise.
    fn starts_over(&mut self, names: &[&str], repeat: &Witness) -> bool {
        let Some((.., first)) = &mut self.telling else { return false };
        let differs = names.iter().any(|name| first.checked.get(*name) != repeat.checked.get(*name));
        let starts_over =
            differs && first.spec.role != Role::Repeat && was_resumed(first) && !was_resumed(repeat);
        if starts_over {
            *first = repeat.clone();
            self.repeat = None;
        }
        starts_over
    }

    fn watch(&mut self, evidence: &Evidence, names: &[&str], key: u64, trial: &Witness, outcome: Outcome) {
        let values: Vec<_> = names.iter().map(|name| trial.checked.get(*name)).collect();
        let result = Digest::of_json(&values).draw("result", 0);
        if self.watched.contains_key(&key) {
            self.repeated.insert(key);
        }
        let case = self.watched.entry(key).or_insert(WatchedCase { first: result, margins: Vec::new() });
        self.has_moved |= case.first != result;
        if outcome != Outcome::Pass {
            return;
        }
        for (at, margin) in margins(evidence, trial).enumerate() {
            case.margins.extend((case.margins.len() == at).then_some([margin; 2]));
            self.room
                .extend((self.room.len() == at).then_some(CheckRoom { least_margin: margin, spread: 0.0 }));
            let [least, greatest] = case.margins[at];
            case.margins[at] = [least.min(margin), greatest.max(margin)];
            let room = &mut self.room[at];
            room.spread = room.spread.max(greatest.max(margin) - least.min(margin));
            room.least_margin = room.least_margin.min(margin);
        }
    }

    /// Noise shows in many digits. Beside that, the middle case tells most under `across`, since a response is often flat
    /// at its ends. Under `all` it is the one that another seed could most easily make fail, or else the first.
    fn note_pass(&mut self, terms: Terms, names: &[&str], trial: &Witness, before: u64) {
        let evidence = terms.evidence;
        if terms.takes_seed {
            let all = || {
                names
                    .iter()
                    .filter(|name| !evidence.has_parameter(name))
                    .map(|name| (*name).to_owned())
                    .collect()
            };
            let is_a_coin =
                |name: &String| name.ends_with(EXIT_CODE) || trial.checked.get(name).is_some_and(is_binary);
            self.coins.get_or_insert_with(all).retain(is_a_coin);
        }
        for (room, margin) in self.room.iter_mut().zip(margins(evidence, trial)) {
            room.least_margin = room.least_margin.min(margin);
        }
        let digits = names.iter().filter_map(|name| trial.checked.get(*name)).any(has_many_digits);
        let distance = match evidence.rule.is_across() {
            true => before.abs_diff(evidence.cases.count() / 2) as f64,
            false if terms.takes_seed => margins(evidence, trial).fold(f64::MAX, f64::min),
            false => 0.0,
        };
        if self.telling.as_ref().is_none_or(|(most, rank, other)| {
            (!was_resumed(trial), digits, -distance) > (!was_resumed(other), *most, *rank)
        }) {
            self.telling = Some((digits, -distance, trial.clone()));
        }
    }

    /// Drops all but what it has found.
    pub(super) fn release(&mut self) {
        self.watched.clear();
        self.repeated.clear();
        self.telling = None;
    }
}

fn margins(evidence: &Evidence, trial: &Witness) -> impl Iterator<Item = f64> {
    let checks = evidence.expect.iter().filter(|_| !evidence.rule.is_across());
    checks.map(|check| check.signed_margin(&trial.checked))
}
