//! The value that a rule has found, in words.

use crate::base::text::clip;
use crate::evidence::cases::CaseValue;
use crate::evidence::contract::Evidence;

const HASH_DIGITS: usize = 12;
const VALUE_BYTES: usize = 80;

/// A commit's hash cut short, or else the value as it is.
pub fn short(evidence: &Evidence, name: &str, value: &CaseValue) -> String {
    let whole = value.to_string();
    match evidence.is_a_commit(name) {
        true => whole.chars().take(HASH_DIGITS).collect(),
        false => clip(&whole, VALUE_BYTES).into_owned(),
    }
}

/// "p=0.59", or "commit 0123456789ab (Use a faster sort)".
pub fn named(evidence: &Evidence, name: &str, value: &CaseValue) -> String {
    let short = short(evidence, name, value);
    match evidence.subject_of(&value.to_string()).filter(|_| evidence.is_a_commit(name)) {
        Some(subject) => format!("{name} {short} ({subject})"),
        None => format!("{name}={short}"),
    }
}
