//! The decision table. Every column is worked out first, as if the call got that far, and then
//! the first row that fits decides. The compiler checks that some row does.

use super::{
    AC_1, AC_2, AC_4, AC_5, AC_6, AC_7, AC_10, AC_11, AC_12, Cause, Expected, Fault, Outcome, Port,
    PortCall, ProfileState, Situation, Transport,
};

/// What the call asks for.
#[derive(Clone, Copy)]
enum Asks {
    Default,
    Override,
    Several,
}

impl Situation {
    /// What this call must do.
    pub fn expected(&self) -> Expected {
        use Asks::*;
        use Cause::*;
        use Transport::*;

        let (asks, chosen) = match (self.transport, self.options.as_slice()) {
            (PromptOnly, _) | (_, []) => (Default, self.default.as_ref()),
            (_, [id]) if id.is_empty() => (Default, self.default.as_ref()),
            (_, [id]) => (Override, Some(id)),
            (_, _) => (Several, None),
        };
        let id = chosen.cloned().unwrap_or_default();
        let default = self.failure(Port::Default).or(chosen.is_none().then_some(NoDefault));
        let profile = self.failure(Port::Profiles).or(unfit(&id, self.profiles.get(&id)));
        let runner = match &self.fault {
            _ if self.prompt.is_empty() => Some(EmptyPrompt),
            Some(Fault::BeforeDispatch(state)) => unfit(&id, Some(state)),
            _ => self.failure(Port::Runner),
        };

        let read = PortCall::ReadDefault;
        let look = PortCall::LookUp(id.clone());
        let run = PortCall::Run { profile: id.clone(), prompt: self.prompt.clone() };
        let columns = (self.transport, self.permitted, asks, self.wired, default, profile, runner);
        #[rustfmt::skip]
        let (failure, calls) = match columns {
            // transport         may    asks      wired  default  profile  runner
            (Sdk | SdkToOldHost, _,     Several,  _,     _,       _,       _) => (Some(TooManyOptions), vec![]),
            (SdkToOldHost,       _,     _,        _,     _,       _,       _) => (Some(OldHost),        vec![]),
            (_,                  false, _,        _,     _,       _,       _) => (Some(NoPermission),   vec![]),
            (_,                  true,  Several,  _,     _,       _,       _) => (Some(TooManyOptions), vec![]),
            (_,                  true,  _,        false, _,       _,       _) => (Some(NotWired),       vec![]),
            (_,                  true,  Default,  true,  Some(f), _,       _) => (Some(f),              vec![read]),
            (_,                  true,  Default,  true,  None,    Some(f), _) => (Some(f),              vec![read, look]),
            (_,                  true,  Default,  true,  None,    None,    f) => (f,                    vec![read, look, run]),
            (_,                  true,  Override, true,  _,       Some(f), _) => (Some(f),              vec![look]),
            (_,                  true,  Override, true,  _,       None,    f) => (f,                    vec![look, run]),
        };

        let criterion = match (&failure, asks) {
            (None, Default) if self.transport == PromptOnly => AC_11,
            (None, Default) => AC_1,
            (None | Some(TooManyOptions), _) => AC_2,
            (Some(NoDefault | Missing(_) | Deleted(_) | Ineligible(_)), Default) => AC_5,
            (Some(NoDefault | Missing(_) | Deleted(_) | Ineligible(_)), _) => AC_4,
            (Some(NoPermission), _) => AC_6,
            (Some(NotWired | Operational(_)), _) => AC_7,
            (Some(OldHost), _) => AC_10,
            (Some(EmptyPrompt), _) => AC_12,
        };
        let outcome = failure.map_or(Outcome::Answer { profile: id }, Outcome::Failure);
        Expected { outcome, calls, criterion }
    }

    fn failure(&self, port: Port) -> Option<Cause> {
        match self.fault {
            Some(Fault::At(at, failure)) if at == port => Some(Cause::Operational(failure)),
            _ => None,
        }
    }
}

fn unfit(id: &str, state: Option<&ProfileState>) -> Option<Cause> {
    match state {
        Some(ProfileState::Eligible) => None,
        None => Some(Cause::Missing(id.into())),
        Some(ProfileState::Deleted) => Some(Cause::Deleted(id.into())),
        Some(_) => Some(Cause::Ineligible(id.into())),
    }
}
