//! The table that names an agent, and its defaults.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::document::Flaw;
use crate::base::path::is_script;
use crate::base::text::named_enum;
use crate::base::units::Span;
use crate::evidence::arguments::Arguments;
use crate::evidence::cases::variables;
use crate::evidence::placeholder::word_length;

/// Programs that look for a script in the folder where they start.
const INTERPRETERS: [&str; 8] = ["python", "sh", "bash", "node", "Rscript", "julia", "perl", "ruby"];
/// What `{prompt}` is counted as. No prompt is shorter.
const PROMPT_BYTES: u64 = 1024;

named_enum! {
    /// An agent whose flags are known.
    Preset { Claude = "claude", Codex = "codex" }
}

/// An agent's command line, which is started and given the actions as MCP tools.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Agent {
    pub preset: Option<Preset>,
    /// An argv, in which `{prompt}` and `{mcp_config}` are replaced. A preset's flags follow its first word.
    pub command: Vec<String>,
    /// Variables beyond the runner's own. Their values are recorded.
    #[serde(deserialize_with = "variables")]
    #[schemars(with = "BTreeMap<String, crate::evidence::cases::Scalar>")]
    pub env: BTreeMap<String, String>,
    /// Paths, absolute or from `~`, that it may write to beside its own.
    pub writable: Vec<String>,
    /// How often in a row it is started again after getting nothing done.
    pub restarts: u32,
    /// How long it may take no action before it is started again.
    pub timeout: Span,
}

impl Default for Agent {
    fn default() -> Self {
        Self {
            preset: None,
            command: Vec::new(),
            env: BTreeMap::new(),
            writable: Vec::new(),
            restarts: 3,
            timeout: Span::seconds(1800),
        }
    }
}

impl Agent {
    pub fn program(&self) -> &str {
        self.command.first().map(String::as_str).or(self.preset.map(Preset::name)).unwrap_or_default()
    }

    /// The script that its command gives to an interpreter by a relative path.
    pub(super) fn relative_script(&self) -> Option<&str> {
        let [program, script, ..] = self.command.as_slice() else { return None };
        let name = program.rsplit('/').next()?.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let is_relative = !script.starts_with(['/', '-']);
        (INTERPRETERS.contains(&name) && is_script(script) && is_relative).then_some(script)
    }

    pub(super) fn validate_lengths(&self) -> Result<(), Flaw> {
        let mut arguments = Arguments::default();
        arguments.add_variables(&self.env, |text| text.len() as u64)?;
        self.command.iter().try_for_each(|word| {
            let bytes = word_length(word, |name| (name == "prompt").then_some(PROMPT_BYTES));
            arguments.add_word("command", bytes)
        })
    }
}
