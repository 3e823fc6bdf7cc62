//! An action's arguments as models really write them, and everything that is wrong with them at once.

use serde_json::{Value, json};

use crate::base::document::Flaw;
use crate::base::json::depth;
use crate::base::limits::{ACTION_DEPTH, CHECKS};
use crate::base::long_integer;

/// The arguments that are never text. Some servers hand each of them over as the text of its JSON.
const NOT_TEXT: [&str; 9] =
    ["command", "evidence", "offset", "give_up", "background", "dry_run", "job", "values", "candidate"];
/// The keys of an evidence contract that are text.
const TEXT: [&str; 4] = ["trials_of", "stdin", "capability", "output"];
/// So many keys of one table are tried.
const KEYS: usize = 64;

type JsonReader = fn(&str) -> serde_json::Result<Value>;

fn tidy(table: &mut Value, read: JsonReader, is_never_text: impl Fn(&str) -> bool) {
    let Some(table) = table.as_object_mut() else { return };
    for (_, value) in table.iter_mut().filter(|(key, _)| is_never_text(key)) {
        let inner = value.as_str().and_then(|text| match text.trim() {
            "True" => Some(true.into()),
            "False" => Some(false.into()),
            text => read(text).ok().filter(|inner| depth(inner) < ACTION_DEPTH),
        });
        if let Some(inner) = inner {
            *value = inner;
        }
    }
    table.retain(|_, value| !value.is_null());
}

/// The arguments with nested JSON read from its text, and without the keys that are null.
pub fn tidied(arguments: &Value) -> Value {
    tidied_with(arguments, |text| serde_json::from_str(text))
}

/// The digits of a whole number among the arguments that JSON would round, even in one that came as text.
pub fn long_integer(arguments: &Value) -> Option<String> {
    long_integer::first_marked(&tidied_with(arguments, long_integer::parse_marked)).map(str::to_owned)
}

fn tidied_with(arguments: &Value, read: JsonReader) -> Value {
    let mut arguments = arguments.clone();
    tidy(&mut arguments, read, |key| NOT_TEXT.contains(&key));
    if let Some(evidence) = arguments.get_mut("evidence") {
        tidy(evidence, read, |key| !TEXT.contains(&key));
    }
    arguments
}

fn sample_check() -> Value {
    json!({"metric": "x", "op": "<", "value": 0})
}

/// Sound values for the arguments that `action` needs.
fn sample(action: &str) -> Option<Value> {
    Some(match action {
        "write" => json!({"path": "x", "content": ""}),
        "edit" => json!({"path": "x", "old": "", "new": ""}),
        "read" => json!({"path": "x"}),
        "list" | "wait" | "restore" => json!({}),
        "run" => json!({"command": ["x"]}),
        "skill" => json!({"name": "x"}),
        "propose" => json!({"id": "x", "statement": "x", "parent": "root", "relation": "refines"}),
        "commit" => json!({"claim": "root", "evidence": {"command": ["x"], "expect": [sample_check()]}}),
        "withdraw" | "retract" => json!({"claim": "root", "reason": "x"}),
        "finish" => json!({"summary": "x"}),
        "stop" => json!({"job": 1}),
        "trials" => json!({"claim": "root"}),
        "note" => json!({"text": "x"}),
        "submit" => json!({"note": "x"}),
        "draft" => json!({"contract": "x", "explanation": "x"}),
        _ => return None,
    })
}

pub struct ArgumentSurvey {
    pub flaws: Vec<Flaw>,
    /// The sample, with every sound argument laid over it.
    pub salvaged: Value,
    pub replaced: Vec<String>,
}

/// A parser stops at its first error. So each argument is put alone into a sound sample, which `flaw_of` parses.
pub fn survey(
    action: &str,
    arguments: &Value,
    flaw_of: impl Fn(&Value) -> Option<Flaw>,
) -> Option<ArgumentSurvey> {
    let sample = sample(action).filter(|_| arguments.is_object())?;
    let mut surveyor = Surveyor {
        found: ArgumentSurvey { flaws: Vec::new(), salvaged: sample.clone(), replaced: Vec::new() },
        sample,
        flaw_of,
    };
    surveyor.table(&[], arguments);
    Some(surveyor.found)
}

struct Surveyor<F> {
    sample: Value,
    flaw_of: F,
    found: ArgumentSurvey,
}

fn at<'a>(value: &'a mut Value, path: &[&str]) -> &'a mut Value {
    path.iter().fold(value, |table, key| &mut table[*key])
}

impl<F: Fn(&Value) -> Option<Flaw>> Surveyor<F> {
    /// Says whether the sample is still sound after `change`.
    fn attempt(&mut self, path: &[&str], change: impl FnOnce(&mut Value)) -> bool {
        let mut trial = self.sample.clone();
        change(&mut trial);
        let Some(flaw) = (self.flaw_of)(&trial) else { return true };
        self.found.flaws.push(flaw);
        self.found.replaced.push(path.join("."));
        false
    }

    fn table(&mut self, path: &[&str], given: &Value) {
        for (key, value) in given.as_object().into_iter().flatten().take(KEYS) {
            let inner = [path, &[key.as_str()]].concat();
            let is_nested = value.is_object() && at(&mut self.sample, path)[key].is_object();
            let is_sound = match (&inner[..], value.as_array()) {
                _ if is_nested => {
                    self.table(&inner, value);
                    continue;
                }
                (["evidence", "expect" | "given"], Some(checks)) => self.checks(&inner, checks),
                _ => self.attempt(&inner, |trial| *at(trial, &inner) = value.clone()),
            };
            if is_sound {
                *at(&mut self.found.salvaged, &inner) = value.clone();
            }
        }
        let needed = at(&mut self.sample, path).as_object().into_iter().flat_map(|table| table.keys());
        let missing: Vec<String> = needed.filter(|key| given.get(key).is_none()).cloned().collect();
        for key in &missing {
            let remove =
                |trial: &mut Value| _ = at(trial, path).as_object_mut().map(|table| table.remove(key));
            self.attempt(&[path, &[key.as_str()]].concat(), remove);
        }
    }

    /// Each check keeps its position, so that its error names the right one.
    fn checks(&mut self, path: &[&str], checks: &[Value]) -> bool {
        let mut are_sound = true;
        for (position, check) in checks.iter().enumerate().take(CHECKS) {
            let mut list = vec![sample_check(); position];
            list.push(check.clone());
            are_sound &= self.attempt(path, |trial| *at(trial, path) = list.into());
        }
        are_sound
    }
}
