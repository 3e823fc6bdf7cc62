//! The one reader of results. `docs/results.md` gives its grammar.
//!
//! It gives each checked metric's value and its place, or says why there is none. An earlier value never
//! stands in for a later one that cannot be read.

mod literal;
mod mentions;
mod node;
mod number;
mod pairs;
pub mod pattern;
mod pieces;
pub mod place;
mod records;
mod screen;
mod sheet;
#[cfg(test)]
mod tests;
mod typing;

use std::cell::LazyCell;

use serde_json::Value;

use self::node::{Extract, Node};
pub use self::number::Numeral;
use self::pattern::Pattern;
use self::place::{Doubt, Obscurity, PlacedObscurity, Places, Stream};
use self::screen::CleanedOutput;
use self::typing::Nodes;
use super::arm_run::ArmRun;
use super::check::Check;
use super::criteria::Criteria;
use super::measured::{self, Measured};
use super::metrics::{self, Metrics};

/// What a program wrote.
#[derive(Clone, Copy, Default)]
pub struct Written<'a> {
    pub stdout: &'a [u8],
    pub stderr: &'a [u8],
    /// The result file.
    pub output: &'a [u8],
    /// Whose each part of those is.
    pub arms: &'a [ArmRun],
}

impl Written<'_> {
    pub fn of_arm(self, run: &ArmRun) -> Self {
        let parts = [(self.stdout, &run.stdout), (self.stderr, &run.stderr), (self.output, &run.output)];
        let [stdout, stderr, output] = parts.map(|(bytes, part)| bytes.get(part.clone()).unwrap_or_default());
        Self { stdout, stderr, output, arms: &[] }
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Reading {
    pub metrics: Option<Metrics>,
    pub places: Places,
    /// Why a checked metric has no value, where there is more to say than that it is missing.
    pub doubt: Option<Doubt>,
}

/// The values that have been found so far.
#[derive(Default)]
struct FoundMetrics<'a> {
    all: Option<Metrics>,
    checked: Nodes<'a>,
    /// The place of each value, with its line, in case it turns out to be of no use.
    origins: Vec<Doubt>,
    doubt: Option<Doubt>,
}

fn choose(screen: &CleanedOutput, names: &[&str]) -> records::Chosen {
    let is_object = |line: &str| line.trim_start().starts_with('{') && line.trim_end().ends_with('}');
    let text = &screen.text;
    let may_be_a_table = screen.stream == Stream::File
        && !text.trim_start().starts_with(['{', '['])
        && !text.lines().any(is_object);
    match may_be_a_table.then(|| sheet::read(text, names)).flatten() {
        Some(Ok(extract)) => (Some(extract), None),
        Some(Err(snag)) => (None, Some(snag)),
        None => records::choose(text, names),
    }
}

fn table(extract: &Extract) -> Metrics {
    let Value::Object(mut metrics) = extract.node.to_value() else { return Metrics::new() };
    metrics.retain(|name, _| !measured::is_measured(name));
    metrics
}

impl<'a> FoundMetrics<'a> {
    fn record(&mut self, screen: &CleanedOutput, names: &[&'a str]) -> Result<(), Doubt> {
        let (extract, snag) = choose(screen, names);
        self.doubt = snag.map(|snag| screen.doubt(snag));
        let Some(extract) = extract else { return self.doubt.take().map_or(Ok(()), Err) };
        for name in names {
            let found = extract.node.all_named(name);
            let Some(first) = found.first().map(|node| node.unboxed()) else { continue };
            let origin = |kind| screen.doubt(PlacedObscurity::new(kind, name, extract.offset(name)));
            if found.iter().any(|other| !other.unboxed().is_same(first)) {
                return Err(origin(Obscurity::Twice));
            }
            self.checked.insert(name, first.clone());
            self.origins.push(origin(Obscurity::Unreadable));
        }
        self.all = Some(table(&extract));
        Ok(())
    }

    fn pattern<'s>(
        &mut self,
        name: &'a str,
        source: &str,
        screens: impl Iterator<Item = &'s CleanedOutput>,
    ) -> Result<(), Doubt> {
        let Ok(pattern) = Pattern::compile(source) else { return Ok(()) };
        self.all.get_or_insert_default().remove(name);
        for screen in screens {
            let doubt = |(kind, at)| screen.doubt(PlacedObscurity::new(kind, name, at));
            let Some(span) = pattern.find(&screen.text).map_err(doubt)? else { continue };
            let word = screen.text[span.clone()].trim();
            let number = word.strip_suffix([',', ';', '.']).filter(|bare| Numeral::parse(bare).is_some());
            self.checked.insert(name, Node::Word(number.unwrap_or(word).to_owned()));
            self.origins.push(doubt((Obscurity::Unreadable, span.start)));
            break;
        }
        Ok(())
    }

    /// Reads the metrics `wanted` from what one program wrote.
    fn gather(&mut self, criteria: &Criteria<'a>, wanted: &[&'a str], written: Written) -> Result<(), Doubt> {
        let first = || match criteria.output {
            Some(_) => CleanedOutput::new(Stream::File, written.output),
            None => CleanedOutput::new(Stream::Stdout, written.stdout),
        };
        let is_in_record =
            |name: &&str| !measured::is_measured(name) && !criteria.patterns.contains_key(*name);
        let names: Vec<&str> = wanted.iter().copied().filter(is_in_record).collect();
        if !names.is_empty() {
            self.record(&first().without_r_prefixes(), &names)?;
        } else if criteria.is_open {
            self.all = last_record(&first().without_r_prefixes());
        }
        let has_record = self.all.is_some() || names.is_empty();
        let first = LazyCell::new(first);
        let stderr = LazyCell::new(|| CleanedOutput::new(Stream::Stderr, written.stderr));
        for (name, source) in criteria.patterns.iter().filter(|_| has_record) {
            let second = std::iter::once_with(|| &*stderr).take(criteria.output.is_none().into());
            let found = self.pattern(name, source, std::iter::once(&*first).chain(second));
            found.or_else(|doubt| if wanted.contains(&name.as_str()) { Err(doubt) } else { Ok(()) })?;
        }
        if has_record {
            self.all.get_or_insert_default();
        }
        Ok(())
    }

    /// Reads what the arm `run` wrote, and files it under that arm's name.
    fn gather_arm(&mut self, criteria: &Criteria<'a>, run: &ArmRun, written: Written) -> Result<(), Doubt> {
        let is_own = |name: &&str| name.split_once('.').is_some_and(|(arm, _)| arm == run.name);
        let names: Vec<&str> = criteria.names().into_iter().filter(is_own).collect();
        let wanted: Vec<&str> = names.iter().map(|name| criteria.bare(name)).collect();
        let in_trial = |mut doubt: Doubt| {
            let (bytes, part) = match doubt.place.stream {
                Stream::Stdout => (written.stdout, &run.stdout),
                Stream::Stderr => (written.stderr, &run.stderr),
                Stream::File => (written.output, &run.output),
            };
            doubt.place.line +=
                memchr::memchr_iter(b'\n', bytes.get(..part.start).unwrap_or_default()).count() as u64;
            Doubt { metric: format!("{}.{}", run.name, doubt.metric), ..doubt }
        };
        let mut own = FoundMetrics::default();
        own.gather(criteria, &wanted, written.of_arm(run)).map_err(in_trial)?;
        let mut table = own.all.unwrap_or_default();
        for (bare, node) in own.checked {
            match names.iter().find(|name| criteria.bare(name) == bare) {
                Some(name) => _ = self.checked.insert(name, node),
                None => _ = table.insert(bare.to_owned(), typing::plain(&node).to_value()),
            }
        }
        self.all.get_or_insert_default().insert(run.name.clone(), table.into());
        self.origins.extend(own.origins.into_iter().map(in_trial));
        self.doubt = self.doubt.take().or(own.doubt.map(in_trial));
        Ok(())
    }

    fn origin(&self, name: &str) -> Option<Doubt> {
        self.origins.iter().find(|origin| origin.metric == name).cloned()
    }
}

/// The result of a trial. It depends on nothing but its arguments, so `verify` can read it again.
pub fn read(criteria: &Criteria, written: Written, measured: &Measured) -> Reading {
    if criteria.is_judged {
        let of_judge = |run: &ArmRun| ArmRun { stdout: run.output.clone(), stderr: 0..0, ..run.clone() };
        let arms: Vec<ArmRun> = written.arms.iter().map(of_judge).collect();
        let judges = Written { stdout: written.output, stderr: &[], output: written.output, arms: &arms };
        return read(&Criteria { is_judged: false, ..criteria.clone() }, judges, measured);
    }
    let mut found_metrics = FoundMetrics::default();
    let doubted = |doubt| Reading { doubt, ..Reading::default() };
    let names = criteria.names();
    let gathered = match criteria.arms.is_empty() {
        true => found_metrics.gather(criteria, &names, written),
        false => written.arms.iter().try_for_each(|run| found_metrics.gather_arm(criteria, run, written)),
    };
    if let Err(doubt) = gathered {
        return doubted(Some(doubt));
    }
    let checks: Vec<&Check> = criteria.checks().collect();
    if let Err(name) = typing::settle(&mut found_metrics.checked, &checks, &criteria.numbers) {
        return doubted(
            found_metrics.origin(name).map(|origin| Doubt { kind: Obscurity::Inexact, ..origin }),
        );
    }
    let Some(mut all) = found_metrics.all.take() else { return Reading::default() };
    for (name, node) in &found_metrics.checked {
        // A value is also given under its check's own name where no view would find it otherwise.
        let value = node.to_value();
        if metrics::shown(&all, name) != Some(&value) {
            all.insert((*name).to_owned(), value);
        }
    }
    // Where one arm's exit code is a value, those of the others must be seen to be 0.
    let codes = criteria.arms.keys().filter(|_| criteria.reads(measured::EXIT_CODE));
    let codes: Vec<String> = codes.map(|arm| format!("{arm}.{}", measured::EXIT_CODE)).collect();
    let names: Vec<&str> = names.into_iter().chain(codes.iter().map(String::as_str)).collect();
    all.extend(names.iter().filter_map(|name| Some(((*name).to_owned(), measured.get(name)?))));
    let unusable = checks.iter().filter(|check| check.holds(&all).is_err()).flat_map(|check| check.names());
    let is_wanting = |name: &&str| !metrics::lookup(&all, name).is_some_and(Value::is_number);
    let unusable = unusable.map(String::as_str).chain(criteria.numbers.iter().copied().filter(is_wanting));
    let is_no_number = |name: &&str| !all.get(*name).is_some_and(Value::is_number);
    let doubt = found_metrics
        .doubt
        .take()
        .or_else(|| unusable.filter(is_no_number).find_map(|name| found_metrics.origin(name)));
    let places = found_metrics.origins.into_iter().map(|origin| (origin.metric, origin.place)).collect();
    Reading { metrics: Some(metrics::bounded(all, &names)), places, doubt }
}

/// Whatever the last record holds, for a contract that has no check yet.
pub fn survey(stream: Stream, bytes: &[u8]) -> Option<Metrics> {
    last_record(&CleanedOutput::new(stream, bytes).without_r_prefixes())
}

fn last_record(screen: &CleanedOutput) -> Option<Metrics> {
    let titles = screen
        .text
        .lines()
        .next()
        .filter(|_| screen.stream == Stream::File)
        .unwrap_or_default()
        .split([',', ';', '\t']);
    let titles: Vec<&str> = titles
        .map(|title| title.trim().trim_matches('"'))
        .filter(|title| !title.is_empty())
        .take(64)
        .collect();
    let extract =
        records::choose(&screen.text, &[]).0.or_else(|| sheet::read(&screen.text, &titles)?.ok())?;
    Some(table(&extract))
}
