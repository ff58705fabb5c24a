//! The errors that a host can give a plugin, worked out from the model.

use tonic::Code;

use super::trial::HostError;
use crate::sdk::Reason;
use crate::spec::{Cause, Failure, Fault, Outcome, Port, ProfileState, Situation, Transport};

/// Every error that a call for `profile` can get, with its cause if the model has one. The empty
/// `profile` is the default. The first error of each cause is the reference host's.
pub(super) fn call_errors(profile: &str) -> Vec<(Option<Cause>, HostError)> {
    let mut errors = Vec::new();
    for cause in causes(profile) {
        let codes: Vec<_> =
            cause.accepted_codes().iter().map(|it| Code::from_i32(*it as i32)).collect();
        let (reason, message) = reference_wording(&cause);
        let mut ours =
            vec![HostError { code: codes[0], message: message.clone(), reason: Some(reason) }];
        // Kandev sends no reason, and Unknown wherever the contract lets it.
        let code =
            if codes.contains(&Code::Unknown) { Code::Unknown } else { codes[codes.len() - 1] };
        let others = other_wordings(&cause).iter().map(|text| text.to_string());
        let same = (code == Code::FailedPrecondition).then_some(message);
        ours.extend(same.into_iter().chain(others).map(|message| HostError {
            code,
            message,
            reason: None,
        }));
        for error in ours {
            if errors.iter().all(|(_, known)| *known != error) {
                errors.push((Some(cause.clone()), error));
            }
        }
    }
    // A proxy or a later host may send any other code.
    for error in every_code("the utility call failed") {
        if errors.iter().all(|(_, known)| known.code != error.code) {
            errors.push((None, error));
        }
    }
    errors
}

/// Every error that `GetConfig` can get. The first is the reference host's.
pub(super) fn read_errors() -> Vec<HostError> {
    let absent = "config not found: no such file or directory; the plugin is not configured";
    let mut errors = vec![
        storage_error(),
        HostError { code: Code::Unknown, message: absent.into(), reason: None },
    ];
    errors
        .extend(every_code("cannot read the configuration").filter(|it| it.code != Code::Internal));
    errors
}

pub(super) fn storage_error() -> HostError {
    let (reason, message) = reference_wording(&Cause::Operational(Failure::Storage));
    HostError { code: Code::Internal, message, reason: Some(reason) }
}

/// Each cause of failure that the model gives, when one thing at a time is wrong with a good call.
fn causes(profile: &str) -> Vec<Cause> {
    let runs = if profile.is_empty() { "the-default" } else { profile };
    let good = Situation {
        options: vec![profile.into()],
        default: Some(runs.into()),
        profiles: [(runs.into(), ProfileState::Eligible)].into(),
        ..Situation::new("a prompt")
    };
    let mut situations = vec![
        Situation { profiles: Default::default(), ..good.clone() },
        Situation { default: None, ..good.clone() },
        Situation { transport: Transport::SdkToOldHost, ..good.clone() },
        Situation { permitted: false, ..good.clone() },
        Situation { wired: false, ..good.clone() },
        Situation { prompt: String::new(), ..good.clone() },
    ];
    let failures =
        Port::ALL.into_iter().flat_map(|port| Failure::ALL.map(|it| Fault::At(port, it)));
    let faults = ProfileState::INELIGIBLE.map(Fault::BeforeDispatch).into_iter().chain(failures);
    situations.extend(faults.map(|fault| Situation { fault: Some(fault), ..good.clone() }));
    let outcomes = situations.iter().map(|situation| situation.expected().outcome);
    outcomes
        .filter_map(|it| if let Outcome::Failure(cause) = it { Some(cause) } else { None })
        .collect()
}

fn reference_wording(cause: &Cause) -> (Reason, String) {
    use Failure::*;
    let (reason, message) = match cause {
        Cause::Missing(id) | Cause::Deleted(id) => {
            return (Reason::ProfileNotFound, format!("agent profile {id:?} not found"));
        }
        Cause::Ineligible(id) => {
            let message = format!("agent profile {id:?} is not eligible for utility execution");
            return (Reason::ProfileIneligible, message);
        }
        Cause::NoPermission => {
            (Reason::CapabilityMissing, "capability 'agent_invoke' not declared")
        }
        Cause::TooManyOptions => {
            (Reason::TooManyOptions, "InvokeUtilityAgent accepts at most one options value")
        }
        Cause::OldHost => (
            Reason::Unsupported,
            "unknown method InvokeUtilityAgentWithOptions for service kandev.plugin.v1.Host",
        ),
        Cause::NotWired => (Reason::NotWired, "the host is still starting; try again"),
        Cause::NoDefault => (Reason::NoDefault, "no default agent profile configured"),
        Cause::EmptyPrompt => (Reason::EmptyPrompt, "the prompt is empty"),
        Cause::Operational(Cancelled) => {
            (Reason::Cancelled, "the call was cancelled: context canceled")
        }
        Cause::Operational(Deadline) => (Reason::DeadlineExceeded, "context deadline exceeded"),
        Cause::Operational(Storage) => (Reason::Storage, "storage failure: database is locked"),
        Cause::Operational(Agent) => (Reason::Runner, "agent failure: the agent has crashed"),
        Cause::Operational(Exhausted) => {
            (Reason::QueueFull, "too many calls are waiting for an agent; try again")
        }
    };
    (reason, message.into())
}

/// Plugins look for words in an error, so each of these has several that go together.
fn other_wordings(cause: &Cause) -> &'static [&'static str] {
    match cause {
        Cause::NotWired => &["method InvokeUtilityAgentWithOptions not implemented"],
        Cause::Operational(Failure::Storage) => &["get agent profile: sql: database is locked"],
        Cause::Operational(Failure::Exhausted) => {
            &["the request is over 4194304 bytes: message larger than max"]
        }
        Cause::Operational(Failure::Agent) => &[
            "the agent exited: connection refused, broken pipe, unexpected EOF",
            "429 rate limit or quota exceeded: the model is overloaded, busy or unavailable",
            "timeout: the agent timed out: context deadline exceeded",
            "401 unauthorized: authentication required, invalid API key",
            "model not found or disabled; the prompt is too long; refusal; max_tokens",
        ],
        _ => &[],
    }
}

fn every_code(message: &str) -> impl Iterator<Item = HostError> {
    let codes = (1..=16).map(Code::from_i32);
    codes.map(move |code| HostError { code, message: message.into(), reason: None })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_is_tried_and_the_model_accepts_each_error_of_its_own() {
        for profile in ["", "fast"] {
            let errors = call_errors(profile);
            for code in (1..=16).map(Code::from_i32) {
                assert!(errors.iter().any(|(_, error)| error.code == code), "{code:?}");
                assert!(read_errors().iter().any(|error| error.code == code), "{code:?}");
            }
            for (cause, error) in
                errors.iter().filter_map(|(cause, it)| Some((cause.as_ref()?, it)))
            {
                assert!(cause.accepts_code(error.code as i32), "{error:?}");
                assert!(cause.accepts_message(&error.message), "{error:?}");
                assert!(error.reason.is_none_or(|it| it.code() as i32 == error.code as i32));
            }
            let lacks_default = errors.iter().any(|(cause, _)| *cause == Some(Cause::NoDefault));
            assert_eq!(lacks_default, profile.is_empty());
        }
    }
}
