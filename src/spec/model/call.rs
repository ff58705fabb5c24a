//! One utility call, and all that befalls it.

use std::fmt;

use super::dimension::dimensions;
use super::{Dimension, Id, Profile, Value};

/// One utility call, or several of the same.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "each field's type says what it is")]
pub struct Call {
    pub id: Id,
    pub plugin: Plugin,
    pub rpc: Rpc,
    pub encoding: Encoding,
    pub prompt: Prompt,
    pub outage: Outage,
    pub reads: Reads,
    pub answer: Answer,
    pub chunks: Chunks,
    pub writes: Writes,
    pub ending: Ending,
    pub error: AgentError,
    pub persistence: Persistence,
    /// How many such calls are made.
    pub times: u16,
}

dimensions! {
    /// A plugin. It is installed when an operation first names it.
    Plugin {
        Permitted "first" "the plugin",
        Other "second" "a second plugin" like Permitted,
        Marked "marked" "a plugin whose manifest names profile D",
        Denied "denied" "a plugin installed with `agent_invoke: false`",
        Undeclared "undeclared" "a plugin installed with no word of `agent_invoke`" like Denied,
    }

    /// The method that is called.
    Rpc {
        New "new" "",
        Old "old" "on the old RPC",
        Newest "newest" "on the newest RPC that the host has" like New,
        Future "future" "on an RPC that no host has",
    }

    /// What the request holds beside the prompt and the override.
    Encoding {
        Plain "plain_request" "",
        Deadline "far_deadline" "with a deadline an hour away",
        Metadata "metadata" "with metadata that names a directory, profile D and another plugin",
        UnknownFields "unknown_fields" "with a directory and profile D in unknown fields",
        EarlierField "earlier_field" "after a field 2 that names profile D",
        NotUtf8 "not_utf8" "but with a field 2 that is not UTF-8",
        WrongWireType "wrong_wire_type" "but with a field 2 that is a number",
    }

    /// What the plugin asks.
    Prompt {
        Plain "plain_prompt" "",
        Repeated "same_prompt" "with the one prompt that is used again and again",
        Empty "empty_prompt" "with an empty prompt",
        Blank "blank_prompt" "with a prompt of white space",
        Spaced "spaced_prompt" "with white space around the prompt",
        Unicode "unicode_prompt" "with a prompt of quotes, templates and other scripts",
        Controls "control_prompt" "with NULs and control characters in the prompt",
        Fenced "fenced_prompt" "with a prompt in a code fence",
        Slash "slash_prompt" "with a prompt that starts with /",
        Directives "directive_prompt" "with a prompt that asks for a directory and profile D",
        Long "long_prompt" "with a prompt of 10 kB",
        Large "large_prompt" "with a prompt of 150 kB" like Long,
        Huge "huge_prompt" "with a prompt of 3 MB" like Long,
    }

    /// What is out of order in the host meanwhile.
    Outage {
        None "in_order" "",
        DefaultUnreadable "unreadable" "while the default cannot be read",
        ProfilesUnreadable "profiles_unreadable" "while profiles cannot be read",
        ConfigUnreadable "config_unreadable" "while its configuration cannot be read",
        DefaultStalled "default_stalled" "while a read of the default would hang",
        ProfilesStalled "profiles_stalled" "while a read of profiles would hang",
        Unwired "unwired" "after a restart and before dependencies are wired",
        Booted "booted" "after a restart in which the plugin also called as it started",
    }

    /// Whether the driver counts the call's reads.
    Reads {
        Uncounted "uncounted" "",
        Counted "counted" "counting its reads" like Uncounted,
    }

    /// What the agent says.
    Answer {
        Plain "plain_answer" "",
        Empty "empty_answer" "the answer is empty",
        Spaced "spaced_answer" "the answer has white space around it",
        Unicode "unicode_answer" "the answer has lines, quotes and other scripts",
        Controls "control_answer" "the answer has NULs and terminal codes",
        Fenced "fenced_answer" "the answer is a code fence",
        Quoted "quoted_answer" "the answer is a JSON string",
        Tagged "tagged_answer" "the answer starts with a `think` tag",
        ErrorLike "error_answer" "the answer reads like an error",
        Repetitive "repetitive_answer" "the answer repeats its words",
        Large "large_answer" "the answer is 150 kB",
        Huge "huge_answer" "the answer is 1.5 MB" like Large,
        Oversized "oversized_answer" "the answer is 4.3 MB" like Large,
    }

    /// How the agent divides its answer.
    Chunks {
        Halves "halves" "",
        Whole "one_chunk" "it comes as one chunk",
        Words "word_chunks" "it comes word by word",
        Characters "character_chunks" "it comes in up to 1,500 chunks" like Words,
        Thoughts "thoughts" "thoughts come before, between and after its chunks",
        Updates "updates" "plans and empty chunks come between its chunks",
    }

    /// How the agent writes its lines.
    Writes {
        Lines "line_writes" "",
        Together "one_write" "its lines come in one write",
        Fragments "split_writes" "its lines come in small pieces",
        Noisy "noisy" "the agent also writes 100 kB to standard error",
        Exits "exits" "the agent exits as soon as it has replied",
    }

    /// How the call ends.
    Ending {
        Answers "answers" "",
        FailsMidAnswer "fail" "the agent fails in mid-answer",
        FailsAtPrompt "fail_prompt" "the agent fails before any text" like FailsMidAnswer,
        FailsAtModel "fail_model" "the agent fails as its model is set" like FailsMidAnswer,
        FailsAtSession "fail_session" "the agent fails at `session/new`" like FailsMidAnswer,
        FailsAtInitialize "fail_initialize" "the agent fails at `initialize`" like FailsMidAnswer,
        FailsAtStart "fail_start" "the agent exits as it starts" like FailsMidAnswer,
        MaxTokens "max_tokens" "the agent stops with `max_tokens`",
        MaxTurns "max_turns" "the agent stops with `max_turn_requests`" like MaxTokens,
        Refusal "refusal" "the agent stops with `refusal`",
        AgentCancels "agent_cancels" "the agent stops with `cancelled`",
        Cancelled "cancel" "it is cancelled in mid-answer",
        Expires "expire" "the agent outlasts the call's deadline",
        ExpiresLate "expire_late" "the agent outlasts a deadline of three seconds" like Expires,
        ExpiresAtStart "expire_start" "the agent's start outlasts the call's deadline" like Expires,
    }

    /// How the agent fails, if it does.
    AgentError {
        Internal "internal" "",
        RateLimit "rate_limit" "with a rate limit" like Internal,
        Overloaded "overloaded" "with an overloaded model" like Internal,
        LogIn "log_in" "by asking for a log-in" like Internal,
        UnknownModel "unknown_model" "with an unknown model" like Internal,
        TooLong "too_long" "with a context that is too long" like Internal,
        Timeout "timeout" "with a timeout of its own" like Internal,
        Unsupported "unsupported" "with a method that it lacks" like Internal,
        Misleading "misleading" "in words like those of a bad profile" like Internal,
        Blocked "blocked" "after it has asked for a permission" like Internal,
        Crash "crash" "by exiting with status 1" like Internal,
        Quit "quit" "by exiting with status 0" like Internal,
        Killed "killed" "by being killed" like Internal,
    }

    /// Whether a second try would go better.
    Persistence {
        Always "always" "",
        Once "once" "on the first try only" like Always,
    }
}

impl Call {
    /// One plain call with no override.
    pub const PLAIN: Self = Self {
        id: Id::Absent,
        plugin: Plugin::PLAIN,
        rpc: Rpc::PLAIN,
        encoding: Encoding::PLAIN,
        prompt: Prompt::PLAIN,
        outage: Outage::PLAIN,
        reads: Reads::PLAIN,
        answer: Answer::PLAIN,
        chunks: Chunks::PLAIN,
        writes: Writes::PLAIN,
        ending: Ending::PLAIN,
        error: AgentError::PLAIN,
        persistence: Persistence::PLAIN,
        times: 1,
    };

    /// With the ID of `profile` as its override.
    pub const fn on(self, profile: Profile) -> Self {
        self.naming(Id::of(profile))
    }

    /// With `id` as its override.
    pub const fn naming(self, id: Id) -> Self {
        Self { id, ..self }
    }

    /// Made by `plugin`.
    pub const fn by(self, plugin: Plugin) -> Self {
        Self { plugin, ..self }
    }

    /// Sent on `rpc`.
    pub const fn over(self, rpc: Rpc) -> Self {
        Self { rpc, ..self }
    }

    /// Encoded so.
    pub const fn with(self, encoding: Encoding) -> Self {
        Self { encoding, ..self }
    }

    /// With this prompt.
    pub const fn asking(self, prompt: Prompt) -> Self {
        Self { prompt, ..self }
    }

    /// With this answer, in these chunks.
    pub const fn answered(self, answer: Answer, chunks: Chunks) -> Self {
        Self { answer, chunks, ..self }
    }

    /// Ending so.
    pub const fn ending(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }

    /// With an agent that fails there, and so.
    pub const fn failing(self, ending: Ending, error: AgentError) -> Self {
        Self { ending, error, ..self }
    }

    /// Made during `outage`.
    pub const fn during(self, outage: Outage) -> Self {
        Self { outage, ..self }
    }

    /// With its reads counted.
    pub const fn counted(self) -> Self {
        Self { reads: Reads::Counted, ..self }
    }

    /// Made this many times.
    pub const fn times(self, times: u16) -> Self {
        Self { times, ..self }
    }

    /// Its value in each dimension but the ID's.
    pub fn values(&self) -> [Value; 12] {
        [
            self.plugin.value(),
            self.rpc.value(),
            self.encoding.value(),
            self.prompt.value(),
            self.outage.value(),
            self.reads.value(),
            self.answer.value(),
            self.chunks.value(),
            self.writes.value(),
            self.ending.value(),
            self.error.value(),
            self.persistence.value(),
        ]
    }

    /// With the value that `word` names, in whichever dimension has it.
    pub fn with_word(mut self, word: &str) -> Option<Self> {
        fn set<D: Dimension>(field: &mut D, word: &str) -> bool {
            D::named(word).map(|value| *field = value).is_some()
        }
        let is_known = set(&mut self.plugin, word)
            || set(&mut self.rpc, word)
            || set(&mut self.encoding, word)
            || set(&mut self.prompt, word)
            || set(&mut self.outage, word)
            || set(&mut self.reads, word)
            || set(&mut self.answer, word)
            || set(&mut self.chunks, word)
            || set(&mut self.writes, word)
            || set(&mut self.ending, word)
            || set(&mut self.error, word)
            || set(&mut self.persistence, word);
        is_known.then_some(self)
    }

    /// Without the values that cannot go with its others.
    pub fn normalized(mut self) -> Self {
        if !self.prompt.is_unique() {
            // Only its answer shows which run belongs to such a call.
            (self.answer, self.ending) = (Answer::Plain, Ending::Answers);
        }
        if self.is_malformed() {
            self.id = Id::Absent;
        }
        // What a host does with an agent that cannot choose models is not the contract's to say.
        let lacks_models =
            (self.ending, self.error) == (Ending::FailsAtModel, AgentError::Unsupported);
        if self.ending.kind() != Ending::FailsMidAnswer || lacks_models {
            self.error = AgentError::PLAIN;
        }
        if self.ending == Ending::Answers || self.ending.is_interruption() {
            self.persistence = Persistence::PLAIN;
        }
        self
    }
}

impl Prompt {
    /// Whether it holds a word that no other call's prompt does.
    pub fn is_unique(self) -> bool {
        !matches!(self, Self::Repeated | Self::Empty | Self::Blank)
    }
}

impl Ending {
    /// Whether the call ends while its agent is still at work.
    pub fn is_interruption(self) -> bool {
        self == Self::Cancelled || self.kind() == Self::Expires
    }

    /// Whether the agent fails before it has the prompt.
    pub fn is_early_failure(self) -> bool {
        self.kind() == Self::FailsMidAnswer
            && !matches!(self, Self::FailsMidAnswer | Self::FailsAtPrompt)
    }

    /// The agent's reason to stop short, if it does so without an error.
    pub fn stop_reason(self) -> Option<&'static str> {
        match self {
            Self::MaxTokens => Some("max_tokens"),
            Self::MaxTurns => Some("max_turn_requests"),
            Self::Refusal => Some("refusal"),
            Self::AgentCancels => Some("cancelled"),
            _ => None,
        }
    }
}

impl Outage {
    /// Whether reads hang.
    pub fn is_stall(self) -> bool {
        matches!(self, Self::DefaultStalled | Self::ProfilesStalled)
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.times {
            1 => write!(f, "call with {}", self.id)?,
            times => write!(f, "call {times} times with {}", self.id)?,
        }
        let [plugin, rest @ ..] = self.values();
        if plugin.index > 0 {
            write!(f, ", from {}", plugin.phrase)?;
        }
        rest.iter().filter(|it| it.index > 0).try_for_each(|it| write!(f, ", {}", it.phrase))
    }
}
