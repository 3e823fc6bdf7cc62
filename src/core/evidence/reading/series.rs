//! The values that a text gives a metric: steps towards one result, or samples side by side, which `reduce` joins.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::mentions;
use super::node::{Node, STEPS};
use super::place::{Obscurity, PlacedObscurity};
use super::screen::ascii_regex;
use crate::base::limits::RECORDS;
use crate::base::text::round;
use crate::evidence::contract::Reduction;

/// These tell samples apart in a record or in a heading above it.
const SAMPLES: &str = "rank|fold|seed|split|run|rep|repeat|repetition|replicate|replica|trial|chain|cv";
/// These do so only in the record itself, since a log is full of them.
const OWN_SAMPLES: &str = "sample|worker|thread|proc|process|pid|gpu|device|shard|partition|task|node|host|model|method|dataset|name";

static MARKS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let names = format!("(?:local_|mpi_|cv_|random_)?(?:({SAMPLES})|({OWN_SAMPLES}))(?:_?(?:id|idx|index))?");
    let value = r#"(?:["']?[ \t]*[:=][ \t"']*([\w.+:/-]*\w)|[ \t#\[_-]*([0-9][0-9./]*)\b)"#;
    ascii_regex(&format!(r"(?i)\b(?:{names}|({})){value}", STEPS.join("|")))
});
static SUMMARY: LazyLock<Option<Regex>> = LazyLock::new(|| {
    ascii_regex(
        r"(?i)\b(?:mean|average|avg|median|std|overall|total|sum|summary|final|global|all)\b(?:[^=]|$)",
    )
});

/// One record, or one match of a pattern.
pub struct Entry {
    pub span: Range<usize>,
    /// Its names and values, with the words beside them.
    pub context: String,
    /// One for each metric that is being read.
    pub values: Vec<Option<Node>>,
}

#[derive(Default)]
pub struct Series {
    pub entries: VecDeque<Entry>,
    has_dropped_some: bool,
}

/// The sample that an entry belongs to, as in rank=2.
type Tag = BTreeMap<String, String>;

#[derive(Default)]
struct Marks {
    tag: Tag,
    step: Option<String>,
    /// Whether the step is named first, so that each step may have a seed or a worker of its own.
    leads_with_its_step: bool,
    is_summary: bool,
}

fn is_summary(text: &str) -> bool {
    SUMMARY.as_ref().is_some_and(|summary| summary.is_match(text.as_bytes()))
}

fn marks(text: &str, metric: &str, is_a_heading: bool) -> Marks {
    let mut marks = Marks::default();
    // This is how `mpirun --tag-output` names a rank.
    if let Some((rank, _)) = text.split_once("]<stdout>").filter(|_| !is_a_heading) {
        marks.tag.insert("rank".to_owned(), rank.to_owned());
    }
    for place in MARKS.iter().flat_map(|marks| marks.find_iter(text.as_bytes())) {
        // Only the first step counts, and a long log has one in each line. Finding the groups takes most of the time.
        let word = place.as_bytes().split(|byte| !byte.is_ascii_alphabetic() && *byte != b'_').next();
        let is_a_step = |step: &&str| word.is_some_and(|word| word.eq_ignore_ascii_case(step.as_bytes()));
        if marks.step.is_some() && STEPS.iter().any(is_a_step) {
            continue;
        }
        let Some(found) = MARKS.as_ref().and_then(|marks| marks.captures_at(text.as_bytes(), place.start()))
        else {
            continue;
        };
        let group = |at| Some(String::from_utf8_lossy(found.get(at)?.as_bytes()).to_lowercase());
        let value = group(4).or(group(5)).unwrap_or_default();
        let sample = group(1).or(group(2).filter(|_| !is_a_heading));
        match (sample, group(3)) {
            (Some(name), _) if name != metric && !is_summary(&value) => _ = marks.tag.insert(name, value),
            (_, Some(name)) if name != metric && marks.step.is_none() => {
                marks.leads_with_its_step = marks.tag.is_empty() && !["time", "t"].contains(&&*name);
                marks.step = Some(value);
            }
            _ => {}
        }
    }
    marks.is_summary = marks.tag.is_empty() && is_summary(text);
    marks
}

struct Sample<'a> {
    entry: &'a Entry,
    value: &'a Node,
    marks: Marks,
}

/// A metric's value, and the entries that it comes from.
pub struct Resolved<'a> {
    /// Nothing where the last record's value stands.
    pub value: Option<Node>,
    pub entries: Vec<&'a Entry>,
    /// Whether the last entry looks like one step of a run that could have gone on.
    pub is_a_step: bool,
    /// Where the step before the last ends.
    pub earlier_step: Option<usize>,
}

fn joined(reduction: Reduction, values: &[&Node]) -> Result<Node, Obscurity> {
    let mut amounts = Vec::new();
    for value in values {
        // What is no number makes the trial invalid, as it does alone.
        let Some(amount) = value.amount() else { return Ok((*value).clone()) };
        amounts.push((amount.0.float(), amount.1, *value));
    }
    let (_, unit, last) = amounts.last().ok_or(Obscurity::Blank)?;
    if amounts.iter().any(|(_, own, _)| own != unit) {
        return Err(Obscurity::Units);
    }
    let sum: f64 = amounts.iter().map(|(number, ..)| number).sum();
    let spelled = |number: f64| {
        let figure = if number.abs() < 9e15 { number.to_string() } else { format!("{number:e}") };
        Node::Word(unit.as_ref().map_or(figure.clone(), |unit| format!("{figure} {unit}")))
    };
    let extreme =
        |sign: f64| amounts.iter().max_by(|a, b| (sign * a.0).total_cmp(&(sign * b.0))).map(|one| one.2);
    Ok(match reduction {
        Reduction::Max => extreme(1.0).unwrap_or(last).clone(),
        Reduction::Min => extreme(-1.0).unwrap_or(last).clone(),
        Reduction::Sum => spelled(sum),
        Reduction::Mean => spelled(round(sum / amounts.len() as f64, 15)),
        Reduction::Last => (*last).clone(),
    })
}

/// The last entry of each sample. Where nothing tells samples apart, each entry is one.
fn last_of_each<'s, 'a>(samples: &'s [Sample<'a>]) -> Result<Vec<&'s Sample<'a>>, &'s Sample<'a>> {
    let most = samples.iter().map(|sample| sample.marks.tag.len()).max().unwrap_or(0);
    let has_parts = samples.iter().any(|sample| !sample.marks.is_summary);
    let is_a_part =
        |sample: &&Sample| sample.marks.tag.len() == most && !(has_parts && sample.marks.is_summary);
    let parts: Vec<&Sample> = samples.iter().filter(is_a_part).collect();
    if parts.iter().all(|part| part.marks.tag == parts[0].marks.tag) {
        return Ok(parts);
    }
    let mut last = BTreeMap::new();
    for part in parts {
        let earlier = last.insert(&part.marks.tag, part);
        if earlier.is_some_and(|earlier| {
            earlier.marks.step == part.marks.step && !earlier.value.is_same(part.value)
        }) {
            return Err(part);
        }
    }
    Ok(last.into_values().collect())
}

/// Whether `last` is one sample among others that end in other values.
fn has_rivals(samples: &[Sample], last: &Sample) -> bool {
    let number = |sample: &Sample| {
        let step = sample.marks.step.as_ref().filter(|_| sample.marks.leads_with_its_step)?;
        step.split('/').next()?.parse::<f64>().ok()
    };
    let rises = |pair: &[Sample]| number(&pair[0]).zip(number(&pair[1])).is_some_and(|(a, b)| a < b);
    let alike = samples.iter().filter(|sample| sample.marks.tag.keys().eq(last.marks.tag.keys()));
    let ends: BTreeMap<&Tag, &Node> = alike.map(|sample| (&sample.marks.tag, sample.value)).collect();
    !samples.windows(2).all(rises) && ends.values().any(|value| !value.is_same(last.value))
}

impl Series {
    pub fn push(&mut self, entry: Entry) {
        if self.entries.len() >= RECORDS {
            self.entries.pop_front();
            self.has_dropped_some = true;
        }
        self.entries.push_back(entry);
    }

    /// The entries that have the metric at `position`. One with no tag of its own has that of the text beside it.
    fn samples(&self, text: &str, position: usize, name: &str) -> Vec<Sample<'_>> {
        let mut samples = Vec::new();
        let mut headings = Vec::new();
        let mut end =
            self.entries.front().filter(|_| self.has_dropped_some).map_or(0, |first| first.span.start);
        for entry in &self.entries {
            let Some(value) = entry.values.get(position).and_then(Option::as_ref) else { continue };
            headings.push(marks(text.get(end..entry.span.start).unwrap_or_default(), name, true));
            samples.push(Sample { entry, value, marks: marks(&entry.context, name, false) });
            end = entry.span.end;
        }
        // Where the first has no heading, each may be named below its value.
        let below = marks(text.get(end..).unwrap_or_default(), name, true);
        if headings.first().is_some_and(|first| first.tag.is_empty()) && !below.tag.is_empty() {
            headings.remove(0);
            headings.push(below);
        }
        let mut inherited = Tag::new();
        for (sample, heading) in samples.iter_mut().zip(headings) {
            let own = &mut sample.marks;
            own.is_summary |= heading.is_summary && own.tag.is_empty() && !inherited.is_empty();
            own.step = own.step.take().or(heading.step);
            if own.is_summary && heading.tag.is_empty() {
                inherited.clear();
            }
            inherited.extend(heading.tag);
            own.is_summary &= inherited.is_empty();
            own.tag = inherited.clone().into_iter().chain(std::mem::take(&mut own.tag)).collect();
        }
        samples
    }

    /// A place outside every entry that gives `name` a value, which a reduction would leave out.
    pub fn stray(&self, text: &str, name: &str) -> Option<PlacedObscurity> {
        let lowered = text.to_ascii_lowercase();
        let is_outside = |at: usize| {
            let next = self.entries.partition_point(|entry| entry.span.end <= at);
            self.entries.get(next).is_none_or(|entry| at < entry.span.start)
        };
        let mut all = mentions::find(text, &lowered, 0, name).filter(|mention| is_outside(mention.at));
        let found = all.find(|mention| mention.gives_a_figure() && !is_summary(mention.before))?;
        Some(PlacedObscurity::new(Obscurity::Stray, name, found.at))
    }

    pub fn resolve(
        &self,
        text: &str,
        position: usize,
        name: &str,
        reduction: Option<Reduction>,
    ) -> Result<Resolved<'_>, PlacedObscurity> {
        let samples = self.samples(text, position, name);
        let mut resolved =
            Resolved { value: None, entries: Vec::new(), is_a_step: false, earlier_step: None };
        let Some((last, earlier)) = samples.split_last() else { return Ok(resolved) };
        let snag = |kind, sample: &Sample| PlacedObscurity::new(kind, name, sample.entry.span.start);
        if is_cut(text, last, earlier) {
            return Err(snag(Obscurity::Cut, last));
        }
        let step = last.marks.step.as_ref();
        let is_the_last = step.and_then(|step| step.split_once('/')).is_some_and(|(own, all)| own == all);
        let is_one_of_many = earlier.last().is_some_and(|before| before.marks.step.is_none());
        resolved.is_a_step = (step.is_some() || is_one_of_many) && !is_the_last && !last.marks.is_summary;
        resolved.entries = vec![last.entry];
        match reduction {
            None if has_rivals(&samples, last) => return Err(snag(Obscurity::Apart, last)),
            None | Some(Reduction::Last) => {
                let is_earlier =
                    |before: &&Sample| step.zip(before.marks.step.as_ref()).is_some_and(|(a, b)| a != b);
                resolved.earlier_step = earlier.last().filter(is_earlier).map(|before| before.entry.span.end);
            }
            Some(_) if self.has_dropped_some => return Err(snag(Obscurity::Countless, last)),
            Some(reduction) => {
                let parts = last_of_each(&samples).map_err(|again| snag(Obscurity::Twice, again))?;
                let values: Vec<&Node> = parts.iter().flat_map(|part| part.value.items()).collect();
                resolved.value = Some(joined(reduction, &values).map_err(|kind| snag(kind, last))?);
                resolved.entries = parts.iter().map(|part| part.entry).collect();
            }
        }
        Ok(resolved)
    }
}

/// Whether the text ends inside the last value: at the end of a buffer, or with fewer digits than every earlier one.
fn is_cut(text: &str, last: &Sample, earlier: &[Sample]) -> bool {
    let digits = |value: &Node| Some(value.text()?.split_once('.').map_or(0, |(_, rest)| rest.len()));
    let Some(word) = last.value.text().filter(|_| last.value.number().is_some()) else { return false };
    let is_short =
        !earlier.is_empty() && earlier.iter().all(|before| digits(before.value) > digits(last.value));
    let is_at_the_end =
        last.entry.span.end == text.len() && text.trim_end_matches('.').ends_with(word.trim_end_matches('.'));
    is_at_the_end
        && (is_short
            || text.ends_with('.') && !word.trim_end_matches('.').contains('.')
            || text.len().is_multiple_of(4096))
}

#[cfg(test)]
mod tests;
