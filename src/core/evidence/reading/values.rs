//! Finding the values of metrics in what one program wrote: in its last record, or by their patterns.

use serde_json::Value;

use super::failure::Text;
use super::node::{Extract, Node, Query};
use super::pattern::{self, Pattern};
use super::place::{Doubt, Obscurity, PlacedObscurity, Stream};
use super::screen::CleanedOutput;
use super::series::Series;
use super::typing::Nodes;
use super::{records, sheet};
use crate::evidence::criteria::Criteria;
use crate::evidence::metrics::{self, Metrics, UNIT};
use crate::evidence::{measured, units};

/// The values that have been found so far.
#[derive(Default)]
pub struct FoundValues<'a> {
    pub all: Option<Metrics>,
    pub checked: Nodes<'a>,
    /// The place of each value, with its line, in case it turns out to be of no use.
    pub origins: Vec<Doubt>,
    pub doubt: Option<Doubt>,
}

fn choose(text: &mut Text, query: Query, series: &mut Series) -> records::Chosen {
    let is_object = |line: &str| line.trim_start().starts_with('{') && line.trim_end().ends_with('}');
    let source = &text.screen.text;
    let may_be_a_table = text.screen.stream == Stream::File
        && !source.trim_start().starts_with(['{', '['])
        && !source.lines().any(is_object);
    let table = may_be_a_table.then(|| sheet::read(source, query, series)).flatten();
    text.is_a_table = table.is_some();
    match table {
        Some(Ok(extract)) => (Some(extract), None),
        Some(Err(snag)) => (None, Some(snag)),
        None => records::choose(source, query, series),
    }
}

fn table(extract: &Extract, is_earlier: bool) -> Metrics {
    let Value::Object(mut metrics) = extract.node.to_value() else { return Metrics::new() };
    metrics.retain(|name, _| !measured::is_measured(name) && (is_earlier || !metrics::is_a_note(name)));
    let with_unit = |(name, value): (&String, &Value)| {
        let (number, unit) = units::split(value.as_str().filter(|text| text.contains(' '))?)?;
        (unit != "%").then(|| [(name.clone(), number.value.into()), (format!("{name}{UNIT}"), unit.into())])
    };
    let parted: Vec<_> = metrics.iter().filter(|_| !is_earlier).filter_map(with_unit).flatten().collect();
    metrics.extend(parted);
    metrics
}

/// `value`, with the unit that a field beside it gives, as in `{"time": 4, "unit": "ms"}`.
fn with_its_unit(record: &Node, name: &str, value: Node) -> Node {
    let parent = name.rsplit_once('.').map_or(String::new(), |(parent, _)| format!("{parent}."));
    let mut keys = vec![format!("{name}_unit"), format!("{parent}unit"), format!("{parent}units")];
    keys.extend(name.contains("time").then(|| format!("{parent}time_unit")));
    let unit = keys.iter().find_map(|key| record.named(key)?.text());
    let amount = value.number().zip(unit).map(|(number, unit)| format!("{} {unit}", number.value));
    amount
        .filter(|amount| units::split(amount).is_some_and(|(_, unit)| unit != "%"))
        .map_or(value, Node::Word)
}

/// The value that `series` comes to for the metric at `position`, if that is not its last. Notes in `text` where it is.
fn resolve(
    criteria: &Criteria,
    text: &mut Text,
    series: &Series,
    position: usize,
    name: &str,
) -> Result<Option<Node>, Doubt> {
    if criteria.is_earlier {
        return Ok(None);
    }
    let resolved = series.resolve(&text.screen.text, position, name, criteria.reduce.get(name).copied());
    let resolved = resolved.map_err(|snag| text.screen.doubt(snag))?;
    text.result = text.result.max(resolved.entries.iter().map(|entry| entry.span.end).max());
    text.last_step = text.last_step.max(resolved.earlier_step.unwrap_or(0));
    text.is_a_step |= resolved.is_a_step;
    text.records.extend(resolved.entries.iter().map(|entry| (entry.span.start, entry.context.clone())));
    Ok(resolved.value)
}

impl<'a> FoundValues<'a> {
    /// Reads the last record that names one of `names`. It may also hold those in `optional`.
    fn record(
        &mut self,
        criteria: &Criteria,
        text: &mut Text,
        names: &[&'a str],
        optional: &[&'a str],
    ) -> Result<(), Doubt> {
        let reduced: Vec<&str> =
            names.iter().copied().filter(|name| criteria.reduce.contains_key(*name)).collect();
        let mut series = Series::default();
        let query = Query { names, reduced: &reduced, is_earlier: criteria.is_earlier };
        let (extract, snag) = choose(text, query, &mut series);
        text.result = extract.as_ref().map(|extract| extract.at).or(snag.as_ref().map(|snag| snag.at));
        self.doubt = snag.map(|snag| text.screen.doubt(snag));
        let Some(extract) = extract else { return self.doubt.take().map_or(Ok(()), Err) };
        text.records.push((extract.at, extract.node.fields(2)));
        for (position, name) in names.iter().chain(optional).enumerate() {
            let found = extract.node.all_named(name);
            let Some(first) = found.first().map(|node| node.unboxed()) else { continue };
            let origin =
                text.screen.doubt(PlacedObscurity::new(Obscurity::Unreadable, name, extract.offset(name)));
            if found.iter().any(|other| !other.unboxed().is_same(first)) {
                return Err(Doubt { kind: Obscurity::Twice, ..origin });
            }
            let joined = resolve(criteria, text, &series, position, name)?;
            let stray = || series.stray(&text.screen.text, name).filter(|_| !text.is_a_table);
            if let Some(snag) = joined.is_some().then(stray).flatten() {
                return Err(text.screen.doubt(snag));
            }
            let value = joined.unwrap_or_else(|| first.clone());
            let is_plain = criteria.is_earlier || criteria.is_text(name);
            self.checked
                .insert(name, if is_plain { value } else { with_its_unit(&extract.node, name, value) });
            self.origins.push(origin);
        }
        self.all = Some(table(&extract, criteria.is_earlier));
        Ok(())
    }

    fn pattern(
        &mut self,
        criteria: &Criteria,
        name: &'a str,
        source: &str,
        texts: &mut [Text],
    ) -> Result<(), Doubt> {
        let Ok(pattern) = Pattern::compile(source) else { return Ok(()) };
        self.all.get_or_insert_default().remove(name);
        let keeps_unit = !criteria.is_earlier && !criteria.is_text(name);
        for text in texts {
            let doubt = |(kind, at)| text.screen.doubt(PlacedObscurity::new(kind, name, at));
            let source = &text.screen.text;
            let Some(span) = pattern.find(source).map_err(doubt)? else { continue };
            if keeps_unit && units::goes_on(&source[span.end..]) {
                return Err(doubt((Obscurity::Partial, span.start)));
            }
            let origin = doubt((Obscurity::Unreadable, span.start));
            let series = pattern.series(source, &span, keeps_unit);
            let last = pattern::value(source, span, keeps_unit);
            self.checked.insert(name, resolve(criteria, text, &series, 0, name)?.unwrap_or(last));
            self.origins.push(origin);
            break;
        }
        Ok(())
    }

    /// Reads the metrics `wanted` from `texts`: the one that holds the result, and then stderr if a pattern may look there.
    pub fn gather(
        &mut self,
        criteria: &Criteria<'a>,
        wanted: &[&'a str],
        texts: &mut [Text],
    ) -> Result<(), Doubt> {
        let is_in_record =
            |name: &&str| !measured::is_measured(name) && !criteria.patterns.contains_key(*name);
        let is_optional = |name: &&str| !criteria.is_earlier && criteria.takes_from_the_case(name);
        let (optional, names): (Vec<&str>, Vec<&str>) =
            wanted.iter().copied().filter(is_in_record).partition(is_optional);
        // A pattern is written for what R prints, so only records are read without its prefixes.
        let printed = (!criteria.patterns.is_empty()).then(|| texts[0].screen.clone());
        texts[0].screen.drop_r_prefixes();
        if !names.is_empty() {
            self.record(criteria, &mut texts[0], &names, &optional)?;
        } else if criteria.is_open
            || !criteria.is_earlier && (criteria.patterns.is_empty() || wanted.is_empty())
        {
            self.all = last_record(&texts[0].screen, criteria.is_earlier);
        }
        if let Some(printed) = printed.filter(|printed| printed.text != texts[0].screen.text) {
            texts[0].move_to(printed);
        }
        let has_record = self.all.is_some() || names.is_empty();
        for (name, source) in criteria.patterns.iter().filter(|_| has_record) {
            if wanted.contains(&name.as_str()) {
                self.pattern(criteria, name, source, texts)?;
            } else {
                let mut copies: Vec<Text> = texts.iter().map(|text| Text::new(text.screen.clone())).collect();
                self.pattern(criteria, name, source, &mut copies).ok();
            }
        }
        if has_record {
            self.all.get_or_insert_default();
        }
        Ok(())
    }
}

pub fn last_record(screen: &CleanedOutput, is_earlier: bool) -> Option<Metrics> {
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
    let query = Query { is_earlier, ..Query::default() };
    let of_a_table =
        || sheet::read(&screen.text, Query { names: &titles, ..query }, &mut Series::default())?.ok();
    let extract = records::choose(&screen.text, query, &mut Series::default()).0.or_else(of_a_table)?;
    Some(table(&extract, is_earlier))
}
