//! The checks of a plugin.

use crate::audit::check::{Check, Listed};
use crate::spec::{AC_3, AC_7, AC_9, AC_10, AC_12};

macro_rules! checks {
    ($($name:ident = $id:literal, $criterion:ident, $rules:expr, $title:literal,
        $action:literal, $expected:literal, $advice:literal;)*) => {
        /// One thing that a plugin must do.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(super) enum Duty { $($name,)* }

        impl Duty {
            pub(super) const ALL: &[Self] = &[$(Self::$name,)*];

            pub(super) fn check(self) -> Check {
                let (id, criterion, rules, title): (_, _, &[u8], _) =
                    match self { $(Self::$name => ($id, $criterion, &$rules, $title),)* };
                let advisory = matches!(self, Self::FailureKinds | Self::EverySelector | Self::LogAnswer | Self::StoredText);
                Check { id, criterion, rules, advisory, reported: false, title }
            }

            /// What the audit does to test it.
            pub(super) fn action(self) -> &'static str {
                match self { $(Self::$name => $action,)* }
            }

            /// What it then expects.
            pub(super) fn expected(self) -> &'static str {
                match self { $(Self::$name => $expected,)* }
            }

            /// How to mend a plugin that fails it.
            pub(super) fn advice(self) -> &'static str {
                match self { $(Self::$name => $advice,)* }
            }
        }
    };
}

checks! {
    UtilityAgentId = "plugin-utility-agent-id", AC_3, [14],
        "It passes no utility agent's ID as a profile's",
        "save a utility agent in each `utility-agent` selector, and trigger it",
        "no override that was saved as a utility agent",
        "Add a property with `format: agent-profile`, and pass that. A utility agent's ID names no profile.";
    NoFallback = "plugin-no-fallback", AC_7, [9],
        "It tries no other profile when a call fails",
        "answer its calls with each error, late, or with a useless text: once and always, on an override and on the default",
        "no profile that it does not use when all goes well",
        "Report the failure, or try again with the same profile ID. Keep that ID for later requests too.";
    Blame = "plugin-blame", AC_7, [10],
        "It does not blame its configuration for an outage",
        "refuse its call, and fail it in each other way",
        "a reply to an operational failure that does not point to the settings as the reply to a refusal does",
        "Send the user to the settings only on FailedPrecondition. Other codes may pass by themselves.";
    FailureKinds = "plugin-failure-kinds", AC_7, [10],
        "Its replies tell an outage from a wrong setting",
        "refuse its call, and fail it in each other way",
        "another reply to an operational failure than to a refusal",
        "Give FailedPrecondition a status or a message of its own, since only the operator can mend it.";
    NoCrash = "plugin-crash", AC_7, [],
        "It keeps running",
        "trigger it in every circumstance, and with empty, long and malformed input",
        "a process that keeps running",
        "Return an error from the handler. Look for an unchecked type assertion, a reply that is used after an error, or a fatal log call. If copies of it cannot run side by side, use --jobs 1.";
    Reply = "plugin-reply", AC_7, [],
        "It replies within Kandev's time limits",
        "trigger it in every circumstance, and with empty, long and malformed input",
        "a valid reply within 30 s to a webhook, 15 s to an action and 10 s to an event",
        "Reply on every path, with an HTTP status. Bound each retry loop, release each lock, and do slow work after the reply.";
    Log = "plugin-log", AC_7, [15],
        "It keeps the prompt out of its log",
        "trigger it, and search its output and files, decoding escapes, base64 and hex",
        "no part of a prompt or of the user's text in a log",
        "Log IDs, sizes and error codes, and no text, not even cut or encoded. If a file is the plugin's data and no log, name it under `data_files`.";
    LogOnFailure = "plugin-log-on-failure", AC_7, [15],
        "It keeps the prompt out of its log when a call fails",
        "make its requests fail in each way, and search its output, errors and files",
        "no part of a prompt or of the user's text in a log or an error",
        "Log and return the error alone, without the request or the prompt that led to it.";
    LogConfiguration = "plugin-log-configuration", AC_7, [15],
        "It keeps its configuration and secrets out of its log",
        "trigger it in every circumstance, and search its output, errors and files",
        "no secret, and not the whole configuration, in a log, an error or a file",
        "Log the names of properties, or single values that are not secret. Leave out the headers and URLs that carry a secret.";
    LogAnswer = "plugin-log-answer", AC_7, [15],
        "It keeps the completion out of its log",
        "trigger it, and search its output and files",
        "no part of a completion in a log",
        "Log the completion's size. Its text often repeats the user's.";
    StoredText = "plugin-stored-text", AC_7, [15],
        "It keeps the user's text only in files that are meant for it",
        "trigger it, and search the files that it writes",
        "the user's text only in the scenario's `data_files`",
        "If the file is the plugin's data, name it under `data_files` in the scenario. If it is a log, leave the text out.";
    Preference = "plugin-preference", AC_9, [11],
        "It passes its saved preference",
        "save a preference, and send many requests: in turn, at once, after a pause, and of each size",
        "a saved profile as the override of each call",
        "Pass the preference as `profile_id` in every call. If the selector is meant for something else, name it under `other_selectors`.";
    ExactPreference = "plugin-exact-preference", AC_9, [2],
        "It passes its preference unaltered",
        "save preferences with spaces, capitals, punctuation, other scripts and special words, short and long",
        "exactly the saved text as the override, or no call",
        "Pass the text byte for byte: do not trim, fold, cut or interpret it. The host refuses an ID that it does not know.";
    ChangedPreference = "plugin-changed-preference", AC_9, [13],
        "It follows a change of preference",
        "save, change and clear the preference, with a restart each time that keeps its state and files",
        "the preference of that moment in each call",
        "Read the preference with GetConfig after each start, and keep no copy of it in state or files.";
    EverySelector = "plugin-every-selector", AC_9, [11, 14],
        "Each selector in its manifest reaches a call",
        "save a different value in each selector, and trigger it",
        "each selector's value as the override of some call",
        "Remove a selector that does nothing. Name one that is meant for something else under `other_selectors`.";
    AbsentPreference = "plugin-absent-preference", AC_9, [12],
        "It sends no override when it has no preference",
        "trigger it with no preference saved",
        "a call with no override",
        "Make the call with an empty `profile_id`. If the plugin needs a choice, mark the selector as required in `config_schema`.";
    EmptyPreference = "plugin-empty-preference", AC_9, [12],
        "It sends no override when its preference is empty",
        "trigger it with an empty preference",
        "a call with no override",
        "Make the call with an empty `profile_id`. If the plugin needs a choice, mark the selector as required in `config_schema`.";
    WrongType = "plugin-wrong-type", AC_9, [12],
        "It stops when its preference is not text",
        "save a number, a boolean, a list and an object as its preference, and trigger it",
        "no utility call",
        "Check the value's type, and fail the request unless it is text, null or absent.";
    FailedRead = "plugin-failed-read", AC_9, [12],
        "It stops when it cannot read its configuration",
        "answer GetConfig with each error, or late: from the start, once, and after a good read",
        "no utility call until a read succeeds, and then the preference",
        "Fail the request on any error from GetConfig, and cache only a read that succeeded.";
    RefusedPreference = "plugin-refused-preference", AC_9, [9],
        "It tries no other profile when its preference is refused",
        "refuse its preference as missing and as ineligible, once and always, and leave it out of the list of profiles",
        "no profile that it does not use when all goes well",
        "Report the refusal, so that the operator picks another profile. Do not pick one for them, not even the default.";
    NewRpc = "plugin-new-rpc", AC_10, [3],
        "It uses the new RPC",
        "trigger it with its preference saved",
        "calls of InvokeUtilityAgentWithOptions alone",
        "Call InvokeUtilityAgentWithOptions, which can carry a profile's ID.";
    NewRpcForDefault = "plugin-new-rpc-for-default", AC_10, [3],
        "It uses the new RPC with no preference too",
        "trigger it with no preference saved",
        "calls of InvokeUtilityAgentWithOptions alone",
        "Call InvokeUtilityAgentWithOptions with an empty `profile_id`. On an old host the old RPC does not run the default.";
    OldHost = "plugin-old-host", AC_10, [3],
        "It does not fall back to the old RPC",
        "answer the new RPC with Unimplemented, and with each other error",
        "calls of InvokeUtilityAgentWithOptions alone",
        "Report that the host is too old. The old RPC cannot carry a preference, so another profile would run.";
    Scenario = "plugin-scenario", AC_12, [],
        "It does what its scenario expects",
        "play the scenario as it is written",
        "the prompts, the reply and the tasks under `expect`",
        "Mend the plugin, or the scenario's `expect`. `utility-host plugin test` plays the scenario alone.";
}

pub(in crate::audit) fn listing() -> impl Iterator<Item = Listed> {
    Duty::ALL.iter().map(|duty| {
        let steps = vec![duty.action().into(), format!("expect {}", duty.expected())];
        Listed { check: duty.check(), subject: "plugin", steps }
    })
}
