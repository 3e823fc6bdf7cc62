//! What a campaign and each of its trials may spend.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::base::units::{Size, Span};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Budget {
    /// Active time, summed over every resume.
    pub wall: Span,
    /// An absolute time, with its offset; a pause does not move it.
    #[serde(deserialize_with = "deadline")]
    #[schemars(with = "Option<String>")]
    pub deadline: Option<Timestamp>,
    /// Actions, and model turns that hold none.
    pub actions: u64,
    /// Prompt and completion tokens together.
    pub tokens: u64,
    /// What the models may cost, by their `price`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// The time of one run or trial.
    pub command: Span,
    /// The memory of one run or trial, over all its processes and temporary files.
    pub memory: Size,
    /// The size of the workspace, or of one trial's directory.
    pub workspace: Size,
    /// The size of one file.
    pub file: Size,
    /// What one run or trial prints, and the size of a result file.
    pub output: Size,
    /// The size of all files that trials keep, over the whole campaign.
    pub kept: Size,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            wall: Span::seconds(6 * 3600),
            deadline: None,
            actions: 5000,
            tokens: 20_000_000,
            cost: None,
            command: Span::seconds(600),
            memory: Size::mib(4096),
            workspace: Size::mib(2048),
            file: Size::mib(512),
            output: Size::mib(16),
            kept: Size::mib(4096),
        }
    }
}

impl Budget {
    /// Whether some limit of a single trial is higher than in `other`.
    pub fn allows_a_trial_more_than(&self, other: &Self) -> bool {
        let sizes =
            |budget: &Self| [budget.memory, budget.workspace, budget.file, budget.output].map(|size| size.0);
        self.command.0 > other.command.0
            || sizes(self).iter().zip(sizes(other)).any(|(own, others)| *own > others)
    }
}

fn deadline<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Timestamp>, D::Error> {
    let parse = |text: String| {
        text.parse().map_err(|_| {
            serde::de::Error::custom(format!(
                "{text} is not a time with an offset; write it like \"2027-01-31T06:00:00Z\""
            ))
        })
    };
    Option::<String>::deserialize(deserializer)?.map(parse).transpose()
}

/// How many trials run at once.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub enum Jobs {
    Count(u64),
    /// As many as the machine bears.
    Auto,
}

impl Jobs {
    pub const AUTO: &str = "auto";
}

impl TryFrom<Value> for Jobs {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let auto = (value == Self::AUTO).then_some(Self::Auto);
        value
            .as_u64()
            .map(Self::Count)
            .or(auto)
            .ok_or("this is no number of jobs; write a whole number, or \"auto\"".to_owned())
    }
}

impl From<Jobs> for Value {
    fn from(jobs: Jobs) -> Self {
        match jobs {
            Jobs::Count(count) => count.into(),
            Jobs::Auto => Jobs::AUTO.into(),
        }
    }
}

impl JsonSchema for Jobs {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Jobs".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"anyOf": [{"type": "integer", "minimum": 1}, {"const": Self::AUTO}]})
    }
}
