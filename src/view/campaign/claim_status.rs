//! A claim's status as every view has it, whether it is computed or imported.

use std::fmt;

use crate::ledger::claim::Status;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ClaimStatus {
    #[default]
    Open,
    Supported,
    Falsified,
    Measured,
    Withdrawn,
    /// A word of a Simjecture record that is none of those.
    Imported(String),
}

impl ClaimStatus {
    pub fn named(word: String) -> Self {
        let known = [Self::Open, Self::Supported, Self::Falsified, Self::Measured, Self::Withdrawn];
        known.into_iter().find(|status| status.name() == word).unwrap_or(Self::Imported(word))
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Open => Status::Open.name(),
            Self::Supported => Status::Supported.name(),
            Self::Falsified => Status::Falsified.name(),
            Self::Measured => Status::Measured.name(),
            Self::Withdrawn => Status::Withdrawn.name(),
            Self::Imported(word) => word,
        }
    }

    /// A mark for each status, so that none rests on colour.
    pub fn mark(&self) -> &'static str {
        match self {
            Self::Supported => "✓",
            Self::Falsified => "✗",
            Self::Measured => "•",
            Self::Open => "○",
            Self::Withdrawn | Self::Imported(_) => "–",
        }
    }
}

impl From<Status> for ClaimStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::Open => Self::Open,
            Status::Supported => Self::Supported,
            Status::Falsified => Self::Falsified,
            Status::Measured => Self::Measured,
            Status::Withdrawn => Self::Withdrawn,
        }
    }
}

impl fmt::Display for ClaimStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl serde::Serialize for ClaimStatus {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
