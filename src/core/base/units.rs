//! Durations and sizes, as people write and read them.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::limits::LARGEST_SIZE;

/// A positive duration: `"90s"`, `"1h 30m"`, or a number of seconds.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(try_from = "Value", into = "String")]
#[schemars(extend("type" = ["string", "number"]))]
pub struct Span(#[schemars(with = "String")] pub Duration);

impl Span {
    /// Ten years, which keeps every sum of instants far from overflow.
    pub const LONGEST: Duration = Duration::from_secs(3653 * 86_400);

    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }
}

impl TryFrom<Value> for Span {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let seconds = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        let duration = match seconds {
            Some(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            // A capital M would be read as months, which nobody means.
            None => {
                value.as_str().and_then(|text| humantime::parse_duration(&text.trim().to_lowercase()).ok())
            }
        };
        let usable =
            duration.filter(|duration| (Duration::from_millis(1)..=Self::LONGEST).contains(duration));
        usable.map(Self).ok_or(format!(
            "{value} is not a duration from 1 ms to 10 years; write it like \"90s\" or \"2h\""
        ))
    }
}

impl From<Span> for String {
    fn from(span: Span) -> Self {
        humantime::format_duration(span.0).to_string()
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.0.as_secs_f64();
        let (value, unit) = match seconds {
            ..1.0 => (self.0.as_millis() as f64, "ms"),
            ..120.0 => (seconds, "s"),
            ..7200.0 => (seconds / 60.0, "min"),
            ..172_800.0 => (seconds / 3600.0, "h"),
            _ => (seconds / 86_400.0, "days"),
        };
        write!(f, "{} {unit}", (value * 10.0).round() / 10.0)
    }
}

/// Milliseconds, for people.
pub fn millis(milliseconds: u64) -> Span {
    Span(Duration::from_millis(milliseconds))
}

/// A positive size: `"512MiB"`, `"2 GB"`, or a number of bytes.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(try_from = "Value")]
#[schemars(extend("type" = ["string", "integer"]))]
pub struct Size(pub u64);

impl Size {
    pub const fn mib(mebibytes: u64) -> Self {
        Self(mebibytes.saturating_mul(1 << 20))
    }
}

impl TryFrom<Value> for Size {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let parsed = || Some(value.as_str()?.trim().parse::<bytesize::ByteSize>().ok()?.as_u64());
        let usable = value.as_u64().or_else(parsed).filter(|bytes| (1..=LARGEST_SIZE).contains(bytes));
        usable
            .map(Self)
            .ok_or(format!("{value} is not a size from 1 byte to 1 PiB; write it like \"512MiB\" or \"2GB\""))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&bytesize::ByteSize(self.0).to_string().replace(".0 ", " "))
    }
}
