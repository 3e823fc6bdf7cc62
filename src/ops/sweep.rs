//! The contract of a sweep, from the words of a command line.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use super::scaffold::{Scaffold, list};
use crate::base::digest::Digest;
use crate::base::document;
use crate::base::error::{Result, refuse};
use crate::base::limits::SWEEP_VALUES;
use crate::base::text::toml_key;
use crate::base::text::toml_string;
use crate::base::text::{decode, round};
use crate::process::environment::Environment;

const MARK: &str = "# `inquest sweep` replaces this file until you edit it. It wrote ";
/// The points of a range are rounded to so many digits, so that 0.3 is not 0.30000000000000004.
const DIGITS: usize = 12;

/// A parameter and its values.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    name: String,
    values: Vec<Value>,
}

/// A word is a number only if the program would get it back as it was typed.
fn value(word: &str) -> Value {
    let typed = serde_json::from_str::<Value>(word)
        .ok()
        .filter(|found| found.is_boolean() || found.is_i64() || found.is_f64());
    typed.filter(|found| *found.to_string() == *word).unwrap_or_else(|| word.into())
}

/// The points of `LOW..HIGH:COUNT`, which may end in `:log`.
fn points(low: f64, rest: &str) -> Result<Vec<Value>, String> {
    let form = || "write a range like 0.1..1:10 for ten values, or 1e-4..1:5:log".to_owned();
    let (rest, is_log) = rest.strip_suffix(":log").map_or((rest, false), |rest| (rest, true));
    let (high, count) = rest.split_once(':').ok_or_else(form)?;
    let high = high.parse::<f64>().ok().filter(|high| (high - low).is_finite()).ok_or_else(form)?;
    let count: u32 = count.parse().map_err(|_| form())?;
    if !(2..=SWEEP_VALUES).contains(&count) || low == high {
        return Err(format!("a range needs two different ends, and from 2 to {SWEEP_VALUES} values"));
    }
    if is_log && low.min(high) <= 0.0 {
        return Err("a log scale needs two ends above 0".to_owned());
    }
    let point = |at: u32| {
        let [before, after] = [count - 1 - at, at].map(|steps| f64::from(steps) / f64::from(count - 1));
        let exact = if is_log { low.powf(before) * high.powf(after) } else { low * before + high * after };
        let is_zero = !is_log && exact.abs() < 1e-13 * (high - low).abs();
        if is_zero { 0.0 } else { round(exact, DIGITS) }
    };
    let is_whole = |point: f64| point.fract() == 0.0 && point.abs() < 9e15;
    Ok((0..count)
        .map(point)
        .map(|point| if is_whole(point) { json!(point as i64) } else { json!(point) })
        .collect())
}

impl Axis {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (name, values) =
            text.split_once('=').ok_or("write it like n=1,2,4, and put `--` before the command")?;
        let range = values.split_once("..").and_then(|(low, rest)| Some((low.parse::<f64>().ok()?, rest)));
        let values = match range {
            Some((low, rest)) => points(low, rest)?,
            None => values.split(',').map(str::trim).map(value).collect(),
        };
        if name.is_empty() || values.iter().any(|value| value == "") {
            return Err("a name or a value is empty; write it like n=1,2,4".to_owned());
        }
        Ok(Self { name: name.to_owned(), values })
    }
}

fn signed(body: &str) -> String {
    format!("{MARK}{}\n{body}", Digest::of(body).short())
}

/// Refuses to replace the contract at `path`, unless it is just as a sweep wrote it.
pub fn require_unedited(path: &Path) -> Result<()> {
    if path.symlink_metadata().is_err() {
        return Ok(());
    }
    let text = decode(&document::read(path)?).replace("\r\n", "\n");
    if text.split_once('\n').is_none_or(|(_, body)| signed(body) != text) {
        let path = path.display();
        refuse!(
            "{path} has been written or edited by hand, and a sweep would replace it",
            "change its `cases` and use `inquest run`, or sweep in another folder"
        );
    }
    Ok(())
}

/// What `inquest sweep` is asked to do.
pub struct Sweep<'a> {
    pub axes: &'a [Axis],
    pub command: &'a [String],
    /// Inputs beside those that the command names.
    pub inputs: &'a [String],
    pub run_directory: &'a str,
    pub jobs: &'a Value,
}

impl Sweep<'_> {
    /// The text of its contract, for a file in `folder`.
    pub fn contract(&self, folder: &Path, environment: &Environment) -> Result<String> {
        let mut cases = BTreeMap::new();
        for Axis { name, values } in self.axes {
            if cases.insert(name.clone(), values.clone()).is_some() {
                refuse!("the parameter `{name}` is given twice", "give all its values in one list");
            }
        }
        let mut scaffold = Scaffold::new(self.command, &cases, self.inputs, folder)?;
        while scaffold.add_files_read(folder, environment)? {}
        let mut lines = vec![
            "# hypothesis = \"What you expect, once there is a check.\"".to_owned(),
            format!("run_directory = {}", toml_string(self.run_directory)),
            format!("inputs = {}", list(&scaffold.inputs)),
            format!("execution.jobs = {}", self.jobs),
        ];
        lines.push(format!("\n[evidence]\ncommand = {}", list(self.command)));
        for (name, values) in &cases {
            let spelled =
                values.iter().map(|value| value.as_str().map_or_else(|| value.to_string(), toml_string));
            let key = toml_key(name);
            lines.push(format!("cases.{key} = [{}]", Vec::from_iter(spelled).join(", ")));
        }
        lines.push(
            "# To test a claim on these trials, add a check like this one, and then `inquest run`:"
                .to_owned(),
        );
        lines.push("# expect = [{ metric = \"error\", op = \"<\", value = 0.01 }]\n".to_owned());
        Ok(signed(&lines.join("\n")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_listed_or_spread_between_two_ends() {
        let read = [
            ("n=1,2,4", json!([1, 2, 4])),
            ("n=a, true,0.5,007,1e3,3.10", json!(["a", true, 0.5, "007", "1e3", "3.10"])),
            ("n=../a,../b", json!(["../a", "../b"])),
            ("n=0.1..0.4:4", json!([0.1, 0.2, 0.3, 0.4])),
            ("n=-0.1..0.2:4", json!([-0.1, 0, 0.1, 0.2])),
            ("n=10..1:4", json!([10, 7, 4, 1])),
            ("n=1e-3..10:5:log", json!([0.001, 0.01, 0.1, 1, 10])),
        ];
        for (text, values) in read {
            assert_eq!(json!(Axis::parse(text).unwrap().values), values, "{text}");
        }
        for text in [
            "n",
            "=1",
            "n=",
            "n=1,,2",
            "n=1..5",
            "n=1..5:1",
            "n=1..1:3",
            "n=0..1:3:log",
            "n=1..inf:3",
            "n=nan..1:3",
        ] {
            assert!(Axis::parse(text).is_err(), "{text}");
        }
    }
}
