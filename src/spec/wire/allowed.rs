//! The right outcomes of a request: a refusal that runs nothing, or one run of what it encodes.

use super::feature::{Duty, Feature};
use super::message::Rpc;
use super::request::Reading;
use crate::spec::{Cause, Code, Outcome, Situation, Transport};

/// Every right outcome of a request, on a host where nothing else goes wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allowed {
    /// The one run that a host may make, if any.
    pub run: Option<Run>,
    /// How it may refuse.
    pub refusal: Refusal,
}

/// A prompt that reaches an agent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// The ID of the agent's profile.
    pub profile: String,
    /// The prompt.
    pub prompt: String,
}

/// How a host may refuse a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// Not at all.
    Never,
    /// As the contract says for this cause.
    For(Cause),
    /// With ResourceExhausted.
    TooLarge,
    /// With any error. The contract names no code for a malformed request.
    Any,
}

impl Refusal {
    /// The codes that are right, or `None` if every error is.
    pub fn codes(&self) -> Option<&'static [Code]> {
        match self {
            Self::Never => Some(&[]),
            Self::For(cause) => Some(cause.accepted_codes()),
            Self::TooLarge => Some(&[Code::ResourceExhausted]),
            Self::Any => None,
        }
    }
}

impl Reading {
    /// Puts the call that it encodes into `situation`. False if it encodes none.
    pub fn apply_to(&self, situation: &mut Situation) -> bool {
        let Some(fields) = &self.fields else { return false };
        situation.transport = match self.rpc {
            Rpc::Old => Transport::PromptOnly,
            Rpc::New => Transport::Sdk,
        };
        situation.prompt.clone_from(&fields.prompt);
        situation.options = vec![fields.profile_id.clone()];
        true
    }

    /// Its right outcomes, with the caller, the default and the profiles of `situation`.
    pub fn allowed(&self, situation: &mut Situation) -> Allowed {
        if !self.apply_to(situation) {
            let mut defects = self.features.iter().filter(|it| it.duty() > Duty::Serve);
            let is_only_large = situation.permitted && defects.all(|it| it == Feature::TooLarge);
            let refusal = if is_only_large { Refusal::TooLarge } else { Refusal::Any };
            return Allowed { run: None, refusal };
        }
        // The design leaves a host free to run an empty prompt, so ask where any prompt would go.
        let prompt = std::mem::replace(&mut situation.prompt, "any".into());
        let (run, refusal) = match situation.expected().outcome {
            Outcome::Answer { profile } => (Some(Run { profile, prompt }), Refusal::Never),
            Outcome::Failure(cause) => (None, Refusal::For(cause)),
        };
        let must_serve = self.features.duty() == Duty::Serve;
        Allowed { run, refusal: if must_serve { refusal } else { Refusal::Any } }
    }
}
