//! What an agent's output says about its tokens and its end.

use serde_json::Value;

use crate::base::limits::AGENT_LOG_BYTES;
use crate::base::text::clip;
use crate::ledger::usage::Usage;

#[derive(Default)]
pub struct AgentOutput {
    /// The highest total that it has stated.
    stated: Option<Usage>,
    /// The sum over its requests before the latest.
    earlier: Usage,
    /// The latest request's id and usage. Claude Code repeats those with each part of the reply, and gives the count of
    /// the output only at its end.
    latest: Option<(Value, Usage)>,
    pub last_words: String,
    logged: u64,
}

impl AgentOutput {
    /// `logged` is the size of the log so far.
    pub fn after(logged: u64) -> Self {
        Self { logged, ..Self::default() }
    }

    pub fn total(&self) -> Option<Usage> {
        let summed = self.latest.as_ref().map(|(_, usage)| usage.join(self.earlier, u64::saturating_add));
        self.stated.into_iter().chain(summed).reduce(|one, other| one.join(other, u64::max))
    }

    fn note_request(&mut self, message: &Value) {
        let Some(usage) = Usage::read(&message["usage"]) else { return };
        let id = &message["id"];
        match &mut self.latest {
            Some((known, so_far)) if known == id && !id.is_null() => *so_far = so_far.join(usage, u64::max),
            latest => {
                let (_, before) = latest.replace((id.clone(), usage)).unwrap_or_default();
                self.earlier = self.earlier.join(before, u64::saturating_add);
            }
        }
    }

    /// Takes a line, and says whether it belongs in the log. A line's `usage` is the process's total so far, and a
    /// `message.usage` is one request's.
    pub fn absorb(&mut self, line: &str) -> bool {
        let json: Value = serde_json::from_str(line).unwrap_or_default();
        if json["type"] == "stream_event" {
            let event = &json["event"];
            self.note_request(&event["message"]);
            if let Some(((_, usage), output)) =
                self.latest.as_mut().zip(event["usage"]["output_tokens"].as_u64())
            {
                usage.completion_tokens = usage.completion_tokens.max(output);
            }
            return false;
        }
        match Usage::read(&json["usage"]) {
            Some(total) => self.stated = Some(self.stated.unwrap_or_default().join(total, u64::max)),
            None => self.note_request(&json["message"]),
        }
        let words =
            ["/result", "/error/message", "/message"].iter().find_map(|key| json.pointer(key)?.as_str());
        if let Some(words) =
            words.or((!json.is_object()).then_some(line)).map(str::trim).filter(|words| !words.is_empty())
        {
            self.last_words = clip(words, 300).into_owned();
        }
        self.logged += line.len() as u64;
        self.logged <= AGENT_LOG_BYTES
    }
}
