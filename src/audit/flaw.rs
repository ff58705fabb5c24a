//! What can be wrong with a history.

use crate::spec::Criterion;

macro_rules! flaws {
    ($($(#[$doc:meta])* $name:ident $word:literal,)*) => {
        /// A kind of thing that a host gets wrong.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Flaw {
            $(#[doc = $word] $(#[$doc])* $name,)*
        }

        impl Flaw {
            /// How it starts a finding's name. Baselines hold these words.
            pub fn words(self) -> &'static str {
                match self { $(Self::$name => $word,)* }
            }
        }
    };
}

flaws! {
    WrongProfile "a profile ran that must not",
    WrongDefinition "the profile ran with another model or other variables",
    Refused "a call failed that must succeed",
    WrongCode "a call failed with the wrong code",
    WrongAnswer "a call succeeded without its own whole answer",
    NoEnd "a call did not end",
    LeftRunning "an agent was left running",
    WrongConfig "a plugin read another configuration than it had saved",
    NotRestarted "a Save did not restart the plugin",
    Reads "a call read what it must not",
    DeniedLate "a call without permission waited for an agent to be free",
    RanTwice "a call ran twice",
    LateRun "a call ran after it had ended",
    PromptAltered "the prompt was altered",
    AnswerAltered "the answer was altered",
    Directory "the agent ran in a forbidden directory",
    Created "a call created something",
    PromptLogged "a prompt was logged",
    ConfigLogged "a configuration was logged",
    PromptInError "an error quoted a prompt or a configuration",
    PromptStored "a prompt was stored",
    AgentOutputKept "a prompt that an agent printed was passed on",
    SessionReused "an agent's session was used again",
    Wording "an error had other words than plugins match",
    PartialAnswer "an answer that was cut short was a success",
    AnswerTrimmed "the answer was trimmed",
    EmptyPrompt "an empty prompt was not refused as such",
    CommandPrompt "a prompt could pass for a command",
    WireTypeDropped "an override of the wrong wire type was dropped",
}

impl Flaw {
    /// Whether it is unwise, and breaks no criterion.
    pub const fn is_advisory(self) -> bool {
        self as u8 >= Self::PromptStored as u8
    }

    /// Whether the call's circumstances decide which criterion it breaks.
    pub fn is_of_outcome(self) -> bool {
        self <= Self::NoEnd
    }

    /// Whether it takes a long wait to see.
    pub fn is_hang(self) -> bool {
        matches!(self, Self::NoEnd | Self::LeftRunning)
    }
}

/// One place where a history departs from the model.
#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    /// What is wrong.
    pub flaw: Flaw,
    /// What it breaks, to judge by this call alone.
    pub criterion: Criterion,
    /// The index of the call that it is about, if it is about one.
    pub call: Option<usize>,
    /// The index of the step that it is about.
    pub step: usize,
    /// The index of the last step that it takes to see it.
    pub last_step: usize,
    /// Whether it rests on how long something took. If so, it counts only when a patient run
    /// shows it again.
    pub is_inferred: bool,
    /// What the model allows.
    pub expected: String,
    /// What was seen.
    pub happened: String,
}
