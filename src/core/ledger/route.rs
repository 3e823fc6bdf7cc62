//! What a route has learned about its server. Each route learns for itself.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::base::text::named_enum;

named_enum! {
    /// How a model is asked for actions: as native tools, as JSON under a schema, or as JSON in plain text.
    #[derive(Default)]
    Protocol { #[default] Tools = "tools", Schema = "schema", Text = "text" }
}

named_enum! {
    /// The wire form that a model's server speaks.
    #[derive(Default)]
    ProviderKind { #[default] OpenAi = "openai", OpenAiResponses = "openai-responses", Anthropic = "anthropic" }
}

named_enum! {
    /// A change to every later request of a route.
    Lesson {
        /// The server has sent chat requests on to the Responses protocol.
        Responses = "responses",
        /// It has no such path after all.
        NoResponses = "no_responses",
        CompletionLimit = "max_completion_tokens",
        NoTemperature = "no_temperature",
        NoReasoningEffort = "no_reasoning_effort",
        NoThinking = "no_thinking",
        NoStream = "no_stream",
        NoStreamOptions = "no_stream_options",
        NoInclude = "no_include",
        NoCacheControl = "no_cache_control",
        NoPictures = "no_pictures",
        /// It refuses its own reasoning in a request.
        NoReasoningBack = "no_reasoning_back",
        /// Its reasoning holds only after the very history that it was made with.
        BoundReasoning = "bound_reasoning",
        /// Turns that it did not make need a stand-in for its reasoning, or for its signature.
        ReasoningOnEveryTurn = "reasoning_on_every_turn",
        SignatureOnEveryTurn = "signature_on_every_turn",
        /// It takes a call only together with its own thinking.
        OtherTurnsAsText = "other_turns_as_text",
        NoUserAfterResult = "no_user_after_result",
        /// It drops old messages in silence, at fewer tokens than `context_tokens`.
        SmallerWindow = "smaller_window",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RouteKnowledge {
    pub protocol: Protocol,
    pub lessons: BTreeSet<Lesson>,
    /// The reasoning of the turns before this row is not sent back.
    pub reasoning_from: u64,
    /// The most tokens of a request that the server has been seen to keep.
    pub window: Option<u64>,
    pub has_used_tools: bool,
    /// Replies in a row that held no action.
    pub silent_turns: u32,
}

impl RouteKnowledge {
    pub fn knows(&self, lesson: Lesson) -> bool {
        self.lessons.contains(&lesson)
    }

    /// `row` lies after every turn so far.
    pub fn learn(&mut self, lesson: Lesson, row: u64, window: Option<u64>) {
        self.lessons.insert(lesson);
        self.window = window.or(self.window);
        if lesson == Lesson::BoundReasoning {
            self.reasoning_from = row;
        }
    }

    pub fn change_protocol(&mut self, protocol: Protocol) {
        self.protocol = protocol;
        self.silent_turns = 0;
    }

    /// The wire form that requests have, where the contract names `stated`.
    pub fn wire(&self, stated: ProviderKind) -> ProviderKind {
        if self.knows(Lesson::Responses) && !self.knows(Lesson::NoResponses) {
            ProviderKind::OpenAiResponses
        } else {
            stated
        }
    }
}
