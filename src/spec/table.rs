//! The decision table. Every column is worked out first, as if the call got that far, and then
//! the first row that fits decides. The compiler checks that some row does.

use super::{Expected, Failure, Mishap, Outcome, Port, PortCall, Situation, Standing, Way};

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
        use Failure::*;
        use Way::*;

        let (asks, chosen) = match (self.way, self.options.as_slice()) {
            (PromptOnly, _) | (_, []) => (Default, self.default.as_ref()),
            (_, [id]) if id.is_empty() => (Default, self.default.as_ref()),
            (_, [id]) => (Override, Some(id)),
            (_, _) => (Several, None),
        };
        let id = chosen.cloned().unwrap_or_default();
        let default = self.trouble(Port::Default).or(chosen.is_none().then_some(NoDefault));
        let profile = self.trouble(Port::Profiles).or(unfit(&id, self.profiles.get(&id)));
        let runner = match &self.mishap {
            _ if self.prompt.is_empty() => Some(EmptyPrompt),
            Some(Mishap::BeforeDispatch(standing)) => unfit(&id, Some(standing)),
            _ => self.trouble(Port::Runner),
        };

        let read = PortCall::ReadDefault;
        let look = PortCall::LookUp(id.clone());
        let run = PortCall::Run { profile: id.clone(), prompt: self.prompt.clone() };
        let columns = (self.way, self.permitted, asks, self.wired, default, profile, runner);
        #[rustfmt::skip]
        let (failure, calls) = match columns {
            // way               may    asks      wired  default  profile  runner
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
            (None, Default) if self.way == PromptOnly => 11,
            (None, Default) => 1,
            (None | Some(TooManyOptions), _) => 2,
            (Some(NoDefault | Missing(_) | Deleted(_) | Ineligible(_)), Default) => 5,
            (Some(NoDefault | Missing(_) | Deleted(_) | Ineligible(_)), _) => 4,
            (Some(NoPermission), _) => 6,
            (Some(NotWired | Operational(_)), _) => 7,
            (Some(OldHost), _) => 10,
            (Some(EmptyPrompt), _) => 12,
        };
        let outcome = failure.map_or(Outcome::Answer { profile: id }, Outcome::Failure);
        Expected { outcome, calls, criterion }
    }

    fn trouble(&self, port: Port) -> Option<Failure> {
        match self.mishap {
            Some(Mishap::At(at, trouble)) if at == port => Some(Failure::Operational(trouble)),
            _ => None,
        }
    }
}

fn unfit(id: &str, standing: Option<&Standing>) -> Option<Failure> {
    match standing {
        Some(Standing::Eligible) => None,
        None => Some(Failure::Missing(id.into())),
        Some(Standing::Deleted) => Some(Failure::Deleted(id.into())),
        Some(_) => Some(Failure::Ineligible(id.into())),
    }
}
