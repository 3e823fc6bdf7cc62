//! Simjecture's JSON files, and the loose values in them.

use std::io::Read;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;

use crate::base::limits::{CLAIMS, PAGE_SOURCE_BYTES, ROW_BYTES, WARNINGS};
use crate::base::text;
use crate::evidence::metrics;
use crate::ledger::usage::Tokens;
use crate::ledger::usage::Usage;
use crate::store::disk::open_plain;
use crate::view::campaign::snapshot::Phase;

type Fits = fn(&Value) -> bool;

pub struct StudyFiles {
    pub dir: PathBuf,
    pub warnings: Vec<String>,
}

impl StudyFiles {
    pub fn new(dir: &Path) -> Self {
        Self { dir: dir.to_owned(), warnings: Vec::new() }
    }

    pub fn warn(&mut self, name: &str, cause: impl std::fmt::Display) {
        if self.warnings.len() < WARNINGS {
            self.warnings.push(format!("{name} cannot be read whole: {cause}"));
        }
    }

    /// The file's content. It is null if the file is absent, and null with a warning if it is damaged.
    pub fn json(&mut self, name: &str) -> Value {
        let read = || -> std::io::Result<Value> {
            let mut bytes = Vec::new();
            open_plain(&self.dir.join(name))?.take(ROW_BYTES as u64).read_to_end(&mut bytes)?;
            Ok(Value::Object(metrics::loose_json(&text::decode(&bytes))?))
        };
        read().unwrap_or_else(|error| {
            if error.kind() != std::io::ErrorKind::NotFound {
                self.warn(name, error);
            }
            Value::Null
        })
    }

    /// The start of a text that a model wrote, which may have put a link in its place.
    pub fn prose(&self, name: &str) -> Option<String> {
        let path = self.dir.join(name);
        path.canonicalize()
            .ok()
            .filter(|real| self.dir.canonicalize().is_ok_and(|dir| real.starts_with(dir)))?;
        let mut bytes = Vec::new();
        open_plain(&path).ok()?.take(PAGE_SOURCE_BYTES).read_to_end(&mut bytes).ok()?;
        Some(text::decode(&bytes))
    }

    /// Warns if one of `keys` is there and is not of its type, and says whether all is well.
    pub fn is_typed(&mut self, name: &str, value: &Value, keys: &[(&str, Fits)]) -> bool {
        let wrong = keys.iter().find(|(key, fits)| !value[*key].is_null() && !fits(&value[*key]));
        if let Some((key, _)) = wrong {
            self.warn(name, format!("`{key}` has the wrong type"));
        }
        wrong.is_none()
    }

    /// The receipts in `folder`, oldest first, with only `keys` and their time kept.
    pub fn receipts(&mut self, folder: &str, keys: &[&str]) -> Vec<Value> {
        let entries = self.dir.join(folder).read_dir().into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let mut names: Vec<String> =
            names.filter(|name| name.ends_with(".json") && !name.starts_with('.')).collect();
        names.sort();
        if names.len() > CLAIMS {
            self.warn(folder, format!("it has more than {CLAIMS} receipts"));
        }
        let mut receipts = Vec::new();
        for name in names.iter().take(CLAIMS) {
            if let Value::Object(mut receipt) = self.json(&format!("{folder}/{name}")) {
                receipt.retain(|key, _| key == "created_at" || keys.contains(&key.as_str()));
                receipts.push(Value::Object(receipt));
            }
        }
        receipts.sort_by_key(|receipt| time(&receipt["created_at"]));
        receipts
    }
}

pub fn text(value: &Value) -> Option<String> {
    value.as_str().map(|text| text.trim().to_owned())
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A time written as RFC 3339, or as Unix seconds.
pub fn time(value: &Value) -> Option<Timestamp> {
    let epoch = || Timestamp::from_millisecond((value.as_f64()? * 1000.0) as i64).ok();
    value.as_str().and_then(|text| text.parse().ok()).or_else(epoch)
}

/// Adds one call's usage, under whichever names its provider gave the counts.
pub fn charge(tokens: &mut Tokens, total: &mut u64, usage: &Value) {
    let given = usage["total_tokens"].as_u64();
    let counted = Usage::read(usage);
    *total = total.saturating_add(given.or(counted.map(Usage::total)).unwrap_or(0));
    tokens.charge(counted.or(given.map(|_| Usage::default())), 0, None);
}

/// The ending that Simjecture calls `status`, if that is one.
pub fn ending(status: &str) -> Option<Phase> {
    Some(match status {
        "completed" => Phase::Completed,
        "cancelled" => Phase::Cancelled,
        "budget_exhausted" => Phase::BudgetExhausted,
        "provider_failed" | "paused_external_error" => Phase::Failed,
        _ => return None,
    })
}
