//! The one table of what servers say. It is read where an error's status and parameter do not tell enough.

use crate::ledger::route::Lesson;

/// What an error comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// There is no money or quota left.
    Quota,
    Overflow,
    /// The request alone has more tokens than the account may send in a minute.
    OverRate,
    /// The model wrote something that the server could not parse.
    BadGeneration,
    /// The server is busy, though its status does not say so.
    Busy,
    NoTools,
    NoSchema,
    Teaches(Lesson),
}

use Cause::{BadGeneration, Busy, NoSchema, NoTools, OverRate, Overflow, Quota, Teaches};

/// Each cause with the error codes that name it, and else with phrases of a message, in lower case.
/// A `*` stands for any text. The first cause that fits, and that a request can be changed for, counts.
const SIGNS: [(Cause, &[&str], &[&str]); 15] = [
    (
        Quota,
        &["insufficient_quota", "billing_error", "exceeded_current_quota_error"],
        &["insufficient_quota", "credit balance", "insufficient balance", "specified api usage limits"],
    ),
    (
        BadGeneration,
        &["tool_use_failed", "output_parse_failed", "json_validate_failed"],
        &[
            "failed to call a function",
            "error parsing tool call",
            "malformed_function_call",
            "model output*could not be parsed",
        ],
    ),
    (
        Overflow,
        &["context_length_exceeded", "exceed_context_size_error", "request_too_large"],
        &[
            "context length",
            "context_length",
            "context size",
            "context window",
            "context limit",
            "prompt*too long",
            "input*too long",
            "maximum prompt length",
            "maximum model length",
            "input token*exceed",
            "exceeded model token limit",
            "reduce the length of the messages",
            "maximum allowed input length",
            "range of input length",
            "too many tokens",
            "many-image",
        ],
    ),
    (OverRate, &[], &["request too large*tokens per min"]),
    (Teaches(Lesson::Responses), &[], &["v1/responses", "responses api"]),
    (Teaches(Lesson::CompletionLimit), &[], &["use*max_completion_tokens", "max_completion_tokens*instead"]),
    (Teaches(Lesson::SignatureOnEveryTurn), &[], &["missing*thought_signature", "missing*thought signature"]),
    (
        Teaches(Lesson::ReasoningOnEveryTurn),
        &[],
        &["reasoning_content*must be passed back", "missing*reasoning_content", "reasoning_content*missing"],
    ),
    (
        Teaches(Lesson::BoundReasoning),
        &["invalid_encrypted_content"],
        &[
            "invalid*signature",
            "corrupted thought signature",
            "thought signature is not valid",
            "items are not persisted",
        ],
    ),
    (
        Teaches(Lesson::OtherTurnsAsText),
        &[],
        &["expected*thinking*but found", "must start with a thinking block"],
    ),
    (Teaches(Lesson::NoUserAfterResult), &[], &["role 'user' after role 'tool'"]),
    (Teaches(Lesson::NoPictures), &[], &["image", "multimodal", "vision", "content must be a string"]),
    (
        NoTools,
        &["invalid_function_parameters"],
        &[
            "support tool",
            "support function",
            "tool use*not supported",
            "tool call*not supported",
            "function call*not supported",
            "function calling is not enabled",
            "tools param requires",
            "tool choice requires",
        ],
    ),
    (NoSchema, &[], &["response_format", "json_schema", "grammar", "structured output", "text.format"]),
    (Busy, &["overloaded_error", "rate_limit_exceeded", "rate_limit_error", "server_error"], &[]),
];

/// A message with one of these, and with the name of a parameter as a word, refuses that parameter.
const REFUSALS: [&str; 15] = [
    "unsupported",
    "not supported",
    "not support",
    "n't support",
    "unknown",
    "unrecognized",
    "unexpected keyword",
    "not permitted",
    "not allowed",
    "not available",
    "deprecated",
    "only*is allowed",
    "may only be",
    "only allowed",
    "does not match any of the expected",
];

/// The names by which servers call what a request holds.
const PARAMETERS: [(Cause, &[&str]); 10] = [
    (Teaches(Lesson::NoStreamOptions), &["stream_options", "include_usage"]),
    (Teaches(Lesson::NoTemperature), &["temperature"]),
    (Teaches(Lesson::NoReasoningBack), &["reasoning_content", "reasoning_details", "extra_content"]),
    (Teaches(Lesson::NoInclude), &["include", "encrypted_content"]),
    (Teaches(Lesson::NoThinking), &["thinking", "adaptive"]),
    (
        Teaches(Lesson::NoReasoningEffort),
        &["reasoning_effort", "effort", "output_config", "thinking", "reasoning"],
    ),
    (Teaches(Lesson::NoReasoningBack), &["reasoning"]),
    (Teaches(Lesson::NoCacheControl), &["cache_control"]),
    (Teaches(Lesson::NoStream), &["stream", "streaming"]),
    (NoTools, &["tools", "tool_choice"]),
];

/// What an error says, by its parts.
#[derive(Debug, Default)]
pub struct ServerError {
    pub codes: Vec<String>,
    /// The path of the parameter that it names, such as `messages[2].reasoning`.
    pub parameter: Option<String>,
    pub message: String,
    pub retry_after: Option<std::time::Duration>,
}

fn holds(message: &str, phrase: &str) -> bool {
    phrase.split('*').try_fold(message, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
}

impl ServerError {
    /// What it may come from, the surest first: by its code, by its words, and by the parameter that it names.
    pub fn causes(&self) -> Vec<Cause> {
        let message = self.message.to_lowercase();
        let has_code = |codes: &[&str]| self.codes.iter().any(|code| codes.contains(&code.as_str()));
        let by_code = SIGNS.iter().filter(|(_, codes, _)| has_code(codes));
        let by_words =
            SIGNS.iter().filter(|(.., phrases)| phrases.iter().any(|phrase| holds(&message, phrase)));
        let mut causes: Vec<Cause> = by_code.chain(by_words).map(|(cause, ..)| *cause).collect();
        if self.parameter.as_deref() == Some("max_tokens") && has_code(&["unsupported_parameter"]) {
            causes.push(Teaches(Lesson::CompletionLimit));
        }
        let is_refusal = REFUSALS.iter().any(|phrase| holds(&message, phrase));
        let named: Vec<&str> = match &self.parameter {
            Some(path) => words(path).collect(),
            None => words(&message).filter(|_| is_refusal).collect(),
        };
        // A path into the messages names nothing but what a past turn holds.
        let is_in_history =
            named.iter().any(|word| ["messages", "input"].contains(word)) && self.parameter.is_some();
        let is_possible = |cause: &Cause| !is_in_history || *cause == Teaches(Lesson::NoReasoningBack);
        let by_name = PARAMETERS.iter().filter(|(_, names)| names.iter().any(|name| named.contains(name)));
        causes.extend(by_name.map(|(cause, _)| *cause).filter(is_possible));
        causes
    }
}
