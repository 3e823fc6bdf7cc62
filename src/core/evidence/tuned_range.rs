//! One parameter that is tuned: the values that it may take, and the choices under which it counts.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::cases::{Case, CaseValue};
use super::distribution::Distribution;
use super::interval::{Range, Scale};
use crate::base::document::{Flaw, flaw};
use crate::base::text::nearest;

pub type TunedRanges = BTreeMap<String, TunedRange>;

#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[schemars(with = "WrittenTunedRange")]
pub struct TunedRange {
    #[serde(flatten)]
    pub values: Distribution,
    #[serde(skip_serializing_if = "Case::is_empty")]
    pub when: Case,
}

/// `min` and `max`, or `choices`.
#[derive(Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenTunedRange {
    min: Option<f64>,
    max: Option<f64>,
    scale: Option<Scale>,
    integer: Option<bool>,
    choices: Option<Vec<CaseValue>>,
    /// It counts only while each of these other ranges has this choice, or one of these. Otherwise it keeps its `start`.
    #[serde(default)]
    when: Case,
}

impl TryFrom<WrittenTunedRange> for TunedRange {
    type Error = &'static str;

    fn try_from(written: WrittenTunedRange) -> Result<Self, Self::Error> {
        let WrittenTunedRange { min, max, scale, integer, choices, when } = written;
        let values = match (min, max, choices) {
            (Some(min), Some(max), None) => Distribution::Interval(Range {
                min,
                max,
                scale: scale.unwrap_or_default(),
                integer: integer.unwrap_or_default(),
            }),
            (None, None, Some(choices)) if scale.is_none() && integer.is_none() => {
                Distribution::Choices { choices }
            }
            _ => return Err("not a range; write `min` and `max`, or only `choices`"),
        };
        Ok(Self { values, when })
    }
}

/// A derived reader would take a bare list of choices for `min`, `max` and so on.
struct TableVisitor;

impl<'de> Visitor<'de> for TableVisitor {
    type Value = TunedRange;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("{ min = ..., max = ... } or { choices = [...] }")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<TunedRange, A::Error> {
        WrittenTunedRange::deserialize(MapAccessDeserializer::new(map))?.try_into().map_err(A::Error::custom)
    }
}

impl<'de> Deserialize<'de> for TunedRange {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(TableVisitor)
    }
}

/// The choices that one entry of `when` allows.
fn allowed(wanted: &CaseValue) -> Vec<CaseValue> {
    wanted
        .0
        .as_array()
        .map_or_else(|| vec![wanted.clone()], |all| all.iter().cloned().map(CaseValue).collect())
}

/// The ranges that count under the choices in `values`. One whose `when` names a range that does not count does not either.
pub fn counting<'a>(ranges: &'a TunedRanges, values: &Case) -> Vec<&'a String> {
    settle(ranges, |name, wanted| values.get(name).is_some_and(|value| allowed(wanted).contains(value)))
}

/// The ranges each of whose conditions `is_met`, by a range that is itself among them.
fn settle(ranges: &TunedRanges, is_met: impl Fn(&String, &CaseValue) -> bool) -> Vec<&String> {
    let mut found: Vec<&String> = Vec::new();
    loop {
        let before = found.len();
        for (name, range) in ranges {
            let counts =
                || range.when.iter().all(|(other, wanted)| found.contains(&other) && is_met(other, wanted));
            if !found.contains(&name) && counts() {
                found.push(name);
            }
        }
        if found.len() == before || found.len() == ranges.len() {
            return found;
        }
    }
}

fn validate_condition(ranges: &TunedRanges, key: &str, other: &str, wanted: &CaseValue) -> Result<(), Flaw> {
    let Some(range) = ranges.get(other) else {
        let near = nearest(other, ranges.keys().map(String::as_str));
        let remedy =
            near.map_or("name a range with `choices`".to_owned(), |near| format!("did you mean `{near}`?"));
        flaw!(key, "`when` names `{other}`, which is not among the ranges", "{remedy}");
    };
    let Some(choices) = range.values.choices() else {
        flaw!(
            key,
            "`when` names `{other}`, which has no `choices`",
            "list the values of `{other}` as `choices`"
        );
    };
    let allowed = allowed(wanted);
    if allowed.is_empty() || !allowed.iter().all(|one| choices.contains(one)) {
        let values = &range.values;
        flaw!(key, "`{other}` is never {wanted}", "give one of {values}, or a list of them");
    }
    Ok(())
}

pub fn validate(ranges: &TunedRanges) -> Result<(), Flaw> {
    for (name, range) in ranges {
        range.values.validate(name)?;
        let key = format!("ranges.{name}.when");
        range.when.iter().try_for_each(|(other, wanted)| validate_condition(ranges, &key, other, wanted))?;
    }
    let reached = settle(ranges, |_, _| true);
    if let Some(name) = ranges.keys().find(|name| !reached.contains(name)) {
        flaw!(
            format!("ranges.{name}.when"),
            "`{name}` could never count, since the `when` of some ranges go in a circle",
            "leave `when` out of the range that decides first"
        );
    }
    let mut counts = ranges.values().filter_map(|range| Some(range.values.choices()?.len() as u64));
    if counts.try_fold(1, u64::checked_mul).is_none() {
        flaw!(
            "ranges",
            "the `choices` have over 10^19 combinations",
            "write ordered values as an integer range"
        );
    }
    Ok(())
}

impl fmt::Display for TunedRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.values.fmt(f)?;
        for (at, (other, wanted)) in self.when.iter().enumerate() {
            let choices = Vec::from_iter(allowed(wanted).iter().map(ToString::to_string)).join(" or ");
            write!(f, " {} {other} is {choices}", if at == 0 { "when" } else { "and" })?;
        }
        Ok(())
    }
}
