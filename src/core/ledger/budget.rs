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
    /// The time of one run or trial: by default 10 minutes. A pinned trial is then ended only if it seems to hang.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<Span>,
    /// The memory of one run or trial, with its temporary files: by default 4 GiB, or the machine's for a pinned trial.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<Size>,
    /// The size of the workspace or of one trial's directory: by default 2 GiB, or the free disk for a pinned trial.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<Size>,
    /// The size of one file: by default 512 MiB, or the free disk for a pinned trial.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Size>,
    /// What one run or trial prints, and the size of a result file: by default 16 MiB, or 256 MiB for a pinned trial.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Size>,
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
            command: None,
            memory: None,
            workspace: None,
            file: None,
            output: None,
            kept: Size::mib(4096),
        }
    }
}

/// The limits of one command, each as it is written or else by default.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CommandLimits {
    pub time: Span,
    pub memory: Size,
    pub workspace: Size,
    pub file: Size,
    pub output: Size,
}

impl Budget {
    pub fn limits(&self) -> CommandLimits {
        CommandLimits {
            time: self.command.unwrap_or(Span::seconds(600)),
            memory: self.memory.unwrap_or(Size::mib(4096)),
            workspace: self.workspace.unwrap_or(Size::mib(2048)),
            file: self.file.unwrap_or(Size::mib(512)),
            output: self.output.unwrap_or(Size::mib(16)),
        }
    }

    /// This budget with every limit written, at the value that a driver's commands have.
    pub fn spelled_out(&self) -> Self {
        let CommandLimits { time, memory, workspace, file, output } = self.limits();
        Self {
            command: Some(time),
            memory: Some(memory),
            workspace: Some(workspace),
            file: Some(file),
            output: Some(output),
            ..self.clone()
        }
    }

    pub fn written_sizes(&self) -> [Option<Size>; 4] {
        [self.memory, self.workspace, self.file, self.output]
    }

    /// Whether some limit of a single trial is higher than in `other`, or is no longer written.
    pub fn allows_a_trial_more_than(&self, other: &Self) -> bool {
        fn is_raised<T: Ord>(own: Option<T>, written: Option<T>, effective: Option<T>) -> bool {
            if own.is_some() { own > effective } else { written.is_some() }
        }
        let effective = other.spelled_out();
        let sizes =
            self.written_sizes().into_iter().zip(other.written_sizes()).zip(effective.written_sizes());
        is_raised(self.command, other.command, effective.command)
            || sizes.into_iter().any(|((own, written), effective)| is_raised(own, written, effective))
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
