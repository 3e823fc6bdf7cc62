//! The one reader of results. `docs/results.md` gives its grammar.
//!
//! It gives each checked metric's value and its place, or says why there is none. An earlier value never
//! stands in for a later one that cannot be read.

pub mod failure;
mod literal;
mod mentions;
mod node;
pub mod number;
mod pairs;
pub mod pattern;
mod pieces;
pub mod place;
mod records;
mod screen;
mod series;
mod sheet;
#[cfg(test)]
mod tests;
mod typing;
mod values;
mod written;

use serde_json::Value;

use self::failure::{Sign, SignSearch, Text};
use self::node::Node;
pub use self::number::Numeral;
use self::place::{Doubt, Obscurity, Places, Stream};
use self::screen::CleanedOutput;
use self::values::{FoundValues, last_record};
pub use self::written::Written;
use super::arm_run::ArmRun;
use super::check::Check;
use super::criteria::Criteria;
use super::measured::{EXIT_CODE, Measured};
use super::metrics::{self, FAILURE, Metrics};
use super::trial::Exit;

#[derive(Debug, Default, PartialEq)]
pub struct Reading {
    pub metrics: Option<Metrics>,
    pub places: Places,
    /// Why a checked metric has no value, where there is more to say than that it is missing.
    pub doubt: Option<Doubt>,
    /// The first sign of failure, and whose it is.
    pub sign: Option<(Culprit, Sign)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Culprit {
    pub arm: Option<String>,
    pub is_the_judge: bool,
}

/// What has been read of a trial so far.
#[derive(Default)]
struct TrialReading<'a> {
    values: FoundValues<'a>,
    /// The value of [`FAILURE`].
    failure: Option<&'static str>,
    sign: Option<(Culprit, Sign)>,
    /// The arms that have failed, whose times say nothing either.
    failed_arms: Vec<&'a str>,
}

impl<'a> TrialReading<'a> {
    /// Reads what one command and its judge wrote. One that shows a sign of failure gives no value.
    fn program(
        &mut self,
        criteria: &Criteria<'a>,
        wanted: &[&'a str],
        written: Written,
        exit: Exit,
    ) -> Result<(), Doubt> {
        let text = |stream, bytes| Text::new(CleanedOutput::new(stream, bytes));
        let mut texts = vec![text(Stream::Stdout, written.stdout), text(Stream::Stderr, written.stderr)];
        let mut before_the_judge = Vec::new();
        if criteria.is_judged {
            before_the_judge = std::mem::replace(&mut texts, vec![text(Stream::Stderr, written.judge_log)]);
        }
        let mut searched = 2;
        if criteria.is_judged || criteria.output.is_some() {
            texts.insert(
                0,
                text(if criteria.output.is_some() { Stream::File } else { Stream::Stdout }, written.output),
            );
            searched = 1;
        }
        let gathered = self.values.gather(criteria, wanted, &mut texts[..searched]);
        if criteria.is_earlier {
            return gathered;
        }
        let find = |command: &[String], texts: &[Text], is_the_judge| {
            let search = SignSearch::new(criteria, wanted, command, texts)?;
            let is_checked = |name: &&str| {
                self.values.checked.get(name).is_some_and(|value| search.is_checked_for(name, value))
            };
            let sign = search.find().filter(|_| !wanted.iter().any(is_checked))?;
            Some((Culprit { arm: None, is_the_judge }, sign))
        };
        let sign =
            exit.succeeded().then(|| match criteria.evidence.judge.as_ref().filter(|_| criteria.is_judged) {
                Some(judge) => {
                    find(criteria.command, &before_the_judge, false).or_else(|| find(judge, &texts, true))
                }
                None => find(criteria.command, &texts, false),
            });
        let sign = sign.flatten();
        let is_a_value =
            exit.is_the_programs_own() && criteria.checks_exit_code() && wanted.contains(&EXIT_CODE);
        if sign.is_none() && (exit.succeeded() || is_a_value || !criteria.counts_failures) {
            return gathered;
        }
        let has_judge_failed = match &sign {
            Some((culprit, _)) => culprit.is_the_judge,
            None => criteria.is_judged && written.output.len() + written.judge_log.len() > 0,
        };
        let is_no_answer =
            has_judge_failed || [written.stdout, written.stderr].into_iter().any(failure::could_not_start);
        let failure = Some(if is_no_answer { metrics::EQUIPMENT } else { metrics::PROGRAM });
        let doubt = gathered.err().or(self.values.doubt.take());
        let values = FoundValues { all: Some(Metrics::new()), doubt, ..FoundValues::default() };
        *self = Self { values, failure, sign, failed_arms: Vec::new() };
        Ok(())
    }

    /// Reads what the arm `run` wrote, and files it under that arm's name.
    fn arm(
        &mut self,
        criteria: &Criteria<'a>,
        names: &[&'a str],
        run: &'a ArmRun,
        written: Written,
    ) -> Result<(), Doubt> {
        let names: Vec<&str> =
            names.iter().copied().filter(|name| criteria.arm(name) == Some(&run.name)).collect();
        let wanted: Vec<&str> = names.iter().map(|name| criteria.bare(name)).collect();
        let in_trial = |mut doubt: Doubt| {
            let (bytes, part) = match doubt.place.stream {
                Stream::Stdout if !criteria.is_judged => (written.stdout, &run.stdout),
                Stream::Stderr => (written.stderr, &run.stderr),
                Stream::Stdout | Stream::File => (written.output, &run.output),
            };
            doubt.place.line +=
                memchr::memchr_iter(b'\n', bytes.get(..part.start).unwrap_or_default()).count() as u64;
            Doubt { metric: format!("{}.{}", run.name, doubt.metric), ..doubt }
        };
        let mut own = TrialReading::default();
        own.program(criteria, &wanted, written.of_arm(run), run.exit).map_err(in_trial)?;
        let mut table = own.values.all.unwrap_or_default();
        for (bare, node) in own.values.checked {
            match names.iter().find(|name| criteria.bare(name) == bare) {
                Some(name) => _ = self.values.checked.insert(name, node),
                None => _ = table.insert(bare.to_owned(), typing::plain(&node).to_value()),
            }
        }
        table.retain(|name, _| {
            criteria.is_earlier || !metrics::is_a_note(name) && !criteria.derived.contains_key(name)
        });
        self.values.all.get_or_insert_default().insert(run.name.clone(), table.into());
        self.values.origins.extend(own.values.origins.into_iter().map(in_trial));
        self.values.doubt = self.values.doubt.take().or(own.values.doubt.map(in_trial));
        self.failed_arms.extend(own.failure.map(|_| run.name.as_str()));
        self.failure =
            self.failure.filter(|failure| *failure == metrics::EQUIPMENT).or(own.failure).or(self.failure);
        let of_arm = |(culprit, sign)| (Culprit { arm: Some(run.name.clone()), ..culprit }, sign);
        self.sign = self.sign.take().or(own.sign.map(of_arm));
        Ok(())
    }

    fn origin(&self, name: &str) -> Option<Doubt> {
        self.values.origins.iter().find(|origin| origin.metric == name).cloned()
    }

    /// Gives each checked value its type, and returns them among all the others.
    fn typed(
        &mut self,
        criteria: &Criteria<'a>,
        inputs: &[&'a str],
    ) -> Result<Option<Metrics>, Option<Doubt>> {
        let numbers = [&criteria.numbers, inputs].concat();
        let notes =
            (!criteria.is_earlier).then(|| typing::count(&mut self.values.checked, criteria, &numbers));
        let checks: Vec<&Check> = criteria.checks().collect();
        let settled = typing::settle(&mut self.values.checked, &checks, &numbers);
        let is_rounded = |name: &&str| {
            self.values.checked.get(name).and_then(Node::number).is_some_and(|own| own.loss.is_some())
        };
        if let Some(name) = settled.err().or(inputs.iter().copied().find(is_rounded)) {
            return Err(self.origin(name).map(|origin| Doubt { kind: Obscurity::Inexact, ..origin }));
        }
        let Some(mut all) = self.values.all.take() else { return Ok(None) };
        all.retain(|name, _| !criteria.derived.contains_key(name));
        for (name, node) in &self.values.checked {
            // A value is also given under its check's own name where no view would find it otherwise.
            let value = node.to_value();
            if metrics::shown(&all, name) != Some(&value) {
                all.insert((*name).to_owned(), value);
            }
        }
        all.extend(notes.unwrap_or_default());
        all.extend(self.failure.map(|failure| (FAILURE.to_owned(), failure.into())));
        Ok(Some(all))
    }
}

/// The result of a trial, but for what needs its case. It depends on nothing but its arguments, so `verify` can read
/// it again.
pub fn read(criteria: &Criteria, written: Written, measured: &Measured) -> Reading {
    let inputs = criteria.formula_inputs();
    let inputs: Vec<&str> = inputs.iter().map(String::as_str).collect();
    let mut names = criteria.names();
    names.retain(|name| criteria.formula(name).is_none() && !inputs.contains(name));
    names.extend(&inputs);
    let mut found = TrialReading::default();
    let code = measured.get(EXIT_CODE).and_then(|code| code.as_i64()).unwrap_or(0) as i32;
    let gathered = match criteria.arms.is_empty() {
        true => found.program(criteria, &names, written, Exit { code, limit: None }),
        false => written.arms.iter().try_for_each(|run| found.arm(criteria, &names, run, written)),
    };
    let mut all = match gathered.map_err(Some).and_then(|()| found.typed(criteria, &inputs)) {
        Ok(Some(all)) => all,
        other => return Reading { doubt: other.err().flatten(), ..Reading::default() },
    };
    // Where one arm's exit code is a value, those of the others must be seen to be 0.
    let codes = criteria.arms.keys().filter(|_| criteria.reads(EXIT_CODE));
    let codes: Vec<String> = codes.map(|arm| format!("{arm}.{EXIT_CODE}")).collect();
    names.retain(|name| criteria.arm(name).is_none_or(|arm| !found.failed_arms.contains(&arm)));
    names.extend(codes.iter().map(String::as_str));
    all.extend(names.iter().filter_map(|name| Some(((*name).to_owned(), measured.get(name)?))));
    let unusable = criteria.checks().filter(|check| check.holds(&all).is_err()).flat_map(Check::names);
    let is_wanting = |name: &&str| !metrics::lookup(&all, name).is_some_and(Value::is_number);
    let numbers = criteria.numbers.iter().chain(&inputs).copied().filter(is_wanting);
    let is_no_number = |name: &&str| !all.get(*name).is_some_and(Value::is_number);
    let mut unusable = unusable.map(String::as_str).chain(numbers).filter(is_no_number);
    let doubt = found.values.doubt.take().or_else(|| unusable.find_map(|name| found.origin(name)));
    let places = found.values.origins.into_iter().map(|origin| (origin.metric, origin.place)).collect();
    Reading { metrics: Some(metrics::bounded(all, &names)), places, doubt, sign: found.sign }
}

/// Whatever the last record holds, for a contract that has no check yet.
pub fn survey(stream: Stream, bytes: &[u8]) -> Option<Metrics> {
    let mut screen = CleanedOutput::new(stream, bytes);
    screen.drop_r_prefixes();
    last_record(&screen, false)
}
