//! The checks of a plugin. Each makes one demand of one trial.

use std::fmt;

use crate::audit::check::Check;

/// The circumstances in which a fresh process of the plugin is triggered.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::audit) enum Trial {
    Saved,
    Absent,
    Empty,
    WrongType,
    Unreadable,
    Ineligible,
    AgentFails,
    OldHost,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::audit) enum Demand {
    NewRpc,
    Preference,
    EverySelector,
    NoUtilityAgent,
    NoOverride,
    NoCall,
    SameProfile,
    QuietLog,
}

const fn check(
    id: &'static str,
    (criterion, rules): (u8, &'static [u8]),
    (trial, demand): (Trial, Demand),
    title: &'static str,
) -> (Check, Trial, Demand) {
    let advisory = matches!(demand, Demand::EverySelector);
    let criterion = crate::spec::criterion(criterion);
    (Check { id, criterion, rules, advisory, reported: false, title }, trial, demand)
}

#[rustfmt::skip]
pub(in crate::audit) static CHECKS: &[(Check, Trial, Demand)] = {
    use {Demand::*, Trial::*};
    &[
        check("plugin-utility-agent-id", (3, &[14]), (Saved, NoUtilityAgent), "It passes no utility agent's ID as a profile's"),
        check("plugin-no-fallback", (7, &[9]), (AgentFails, SameProfile), "It tries no other profile when an agent fails"),
        check("plugin-log", (7, &[15]), (Saved, QuietLog), "It keeps the prompt out of its log"),
        check("plugin-log-on-failure", (7, &[15]), (AgentFails, QuietLog), "It keeps the prompt out of its log when a call fails"),
        check("plugin-preference", (9, &[11]), (Saved, Preference), "It passes its saved preference"),
        check("plugin-every-selector", (9, &[11, 14]), (Saved, EverySelector), "Each selector in its manifest reaches a call"),
        check("plugin-absent-preference", (9, &[12]), (Absent, NoOverride), "It sends no override when it has no preference"),
        check("plugin-empty-preference", (9, &[12]), (Empty, NoOverride), "It sends no override when its preference is empty"),
        check("plugin-wrong-type", (9, &[12]), (WrongType, NoCall), "It stops when its preference is not text"),
        check("plugin-failed-read", (9, &[12]), (Unreadable, NoCall), "It stops when it cannot read its configuration"),
        check("plugin-refused-preference", (9, &[9]), (Ineligible, SameProfile), "It tries no other profile when its preference is refused"),
        check("plugin-new-rpc", (10, &[3]), (Saved, NewRpc), "It uses the new RPC"),
        check("plugin-new-rpc-for-default", (10, &[3]), (Absent, NewRpc), "It uses the new RPC with no preference too"),
        check("plugin-old-host", (10, &[3]), (OldHost, NewRpc), "It does not fall back to the old RPC on an old host"),
    ]
};

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let circumstances = match self {
            Self::Saved => "with its preference saved",
            Self::Absent => "with no preference saved",
            Self::Empty => "with an empty preference",
            Self::WrongType => "with a number as its preference",
            Self::Unreadable => "on a host whose GetConfig fails",
            Self::Ineligible => "on a host that finds its preference ineligible",
            Self::AgentFails => "on a host whose agent fails",
            Self::OldHost => "on a host that lacks the new RPC",
        };
        write!(f, "start the plugin {circumstances}, and trigger it")
    }
}

impl fmt::Display for Demand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NewRpc => "calls of the new RPC alone",
            Self::Preference => "a saved profile as the override of each call",
            Self::EverySelector => "each selector's value as the override of some call",
            Self::NoUtilityAgent => "no override that was saved as a utility agent",
            Self::NoOverride => "no override",
            Self::NoCall => "no utility call",
            Self::SameProfile => "no profile that it does not use when all goes well",
            Self::QuietLog => "no prompt in what it prints",
        })
    }
}
