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
mod typing;

use std::cell::LazyCell;

use serde_json::Value;

use self::node::{Extract, Node};
pub use self::number::Numeral;
use self::pattern::Pattern;
use self::place::{Doubt, Obscurity, Places, Snag, Stream};
use self::screen::Screen;
use self::typing::Nodes;
use super::check::Check;
use super::contract::Evidence;
use super::measured::{self, Measured};
use super::metrics::{self, Metrics};

/// What a program wrote.
#[derive(Clone, Copy, Default)]
pub struct Written<'a> {
    pub stdout: &'a [u8],
    pub stderr: &'a [u8],
    /// The result file.
    pub output: &'a [u8],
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
struct Harvest<'a> {
    all: Option<Metrics>,
    checked: Nodes<'a>,
    /// The place of each value, with its line, in case it turns out to be of no use.
    origins: Vec<Doubt>,
    doubt: Option<Doubt>,
}

fn choose(screen: &Screen, names: &[&str]) -> records::Chosen {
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

impl<'a> Harvest<'a> {
    fn record(&mut self, screen: &Screen, names: &[&'a str]) -> Result<(), Doubt> {
        let (extract, snag) = choose(screen, names);
        self.doubt = snag.map(|snag| screen.doubt(snag));
        let Some(extract) = extract else { return self.doubt.take().map_or(Ok(()), Err) };
        for name in names {
            let found = extract.node.all_named(name);
            let Some(first) = found.first().map(|node| node.unboxed()) else { continue };
            let origin = |kind| screen.doubt(Snag::new(kind, name, extract.offset(name)));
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
        screens: impl Iterator<Item = &'s Screen>,
    ) -> Result<(), Doubt> {
        let Ok(pattern) = Pattern::compile(source) else { return Ok(()) };
        self.all.get_or_insert_default().remove(name);
        for screen in screens {
            let doubt = |(kind, at)| screen.doubt(Snag::new(kind, name, at));
            let Some(span) = pattern.find(&screen.text).map_err(doubt)? else { continue };
            let word = screen.text[span.clone()].trim();
            let number = word.strip_suffix([',', ';', '.']).filter(|bare| Numeral::parse(bare).is_some());
            self.checked.insert(name, Node::Word(number.unwrap_or(word).to_owned()));
            self.origins.push(doubt((Obscurity::Unreadable, span.start)));
            break;
        }
        Ok(())
    }

    fn gather(&mut self, evidence: &'a Evidence, written: Written) -> Result<(), Doubt> {
        let first = || match evidence.output {
            Some(_) => Screen::new(Stream::File, written.output),
            None => Screen::new(Stream::Stdout, written.stdout),
        };
        let checked = evidence.checked_names();
        let is_in_record =
            |name: &&str| !measured::is_measured(name) && !evidence.patterns.contains_key(*name);
        let names: Vec<&str> = checked.iter().copied().filter(is_in_record).collect();
        if !names.is_empty() {
            self.record(&first().without_r_prefixes(), &names)?;
        }
        let has_record = self.all.is_some() || names.is_empty();
        let first = LazyCell::new(first);
        let stderr = LazyCell::new(|| Screen::new(Stream::Stderr, written.stderr));
        for (name, source) in evidence.patterns.iter().filter(|_| has_record) {
            let second = std::iter::once_with(|| &*stderr).take(evidence.output.is_none().into());
            let found = self.pattern(name, source, std::iter::once(&*first).chain(second));
            found.or_else(|doubt| if checked.contains(&name.as_str()) { Err(doubt) } else { Ok(()) })?;
        }
        if has_record {
            self.all.get_or_insert_default();
        }
        Ok(())
    }

    fn origin(&self, name: &str) -> Option<Doubt> {
        self.origins.iter().find(|origin| origin.metric == name).cloned()
    }
}

/// The result of a trial. It depends on nothing but its arguments, so `verify` can read it again.
pub fn read(evidence: &Evidence, written: Written, measured: &Measured) -> Reading {
    let mut harvest = Harvest::default();
    let doubted = |doubt| Reading { doubt, ..Reading::default() };
    if let Err(doubt) = harvest.gather(evidence, written) {
        return doubted(Some(doubt));
    }
    let checks: Vec<&Check> = evidence.checks().collect();
    if let Err(name) = typing::settle(&mut harvest.checked, &checks) {
        return doubted(harvest.origin(name).map(|origin| Doubt { kind: Obscurity::Inexact, ..origin }));
    }
    let Some(mut all) = harvest.all.take() else { return Reading::default() };
    for (name, node) in &harvest.checked {
        // A value is also given under its check's own name where no view would find it otherwise.
        let value = node.to_value();
        if metrics::shown(&all, name) != Some(&value) {
            all.insert((*name).to_owned(), value);
        }
    }
    let names = evidence.checked_names();
    all.extend(names.iter().filter_map(|name| Some(((*name).to_owned(), measured.get(name)?))));
    let unusable = checks.iter().filter(|check| check.holds(&all).is_err()).flat_map(|check| check.names());
    let is_no_number = |name: &&String| !all.get(*name).is_some_and(Value::is_number);
    let doubt =
        harvest.doubt.take().or_else(|| unusable.filter(is_no_number).find_map(|name| harvest.origin(name)));
    let places = harvest.origins.into_iter().map(|origin| (origin.metric, origin.place)).collect();
    Reading { metrics: Some(metrics::bounded(all, &names)), places, doubt }
}

/// Whatever the last record holds, for a contract that has no check yet.
pub fn survey(stream: Stream, bytes: &[u8]) -> Option<Metrics> {
    let screen = Screen::new(stream, bytes).without_r_prefixes();
    let titles = screen
        .text
        .lines()
        .next()
        .filter(|_| stream == Stream::File)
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
