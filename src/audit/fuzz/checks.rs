//! The fuzzer's checks, and which of them a symptom fails.

use super::input::Case;
use super::judge::Symptom::{self, *};
use crate::audit::check::{Check, Listed};
use crate::spec::Criterion;
use crate::spec::wire::{Duty, Refusal, Rpc};
use crate::spec::{AC_2, AC_4, AC_6, AC_7, AC_11, AC_12};

/// A check, and the inputs that bear on it.
pub(super) struct WireCheck {
    pub(super) check: Check,
    /// Words that can follow "send".
    pub(super) inputs: &'static str,
    pub(super) applies: fn(&Case) -> bool,
}

const fn check(
    id: &'static str,
    criterion: Criterion,
    rules: &'static [u8],
    title: &'static str,
) -> Check {
    Check { id, criterion, rules, advisory: false, reported: false, title }
}

const DECODING: Check = check(
    "wire-decoding",
    AC_2,
    &[2, 16],
    "Every valid encoding selects the profile that it names",
);
const MALFORMED: Check = check("wire-malformed", AC_4, &[], "A malformed request runs nothing");
const STRICT: Check = Check {
    advisory: true,
    ..check(
        "wire-strict",
        AC_4,
        &[],
        "A damaged request that Go's libraries let through is refused",
    )
};
const PERMISSION: Check =
    check("wire-permission", AC_6, &[4], "No request runs for a plugin without permission");
const ERRORS: Check =
    check("wire-errors", AC_7, &[10], "Refusals and deadlines keep their codes, however encoded");
const SURVIVAL: Check =
    check("wire-survival", AC_7, &[], "No request makes the host crash, hang or stop serving");
const OLD_RPC: Check =
    check("wire-old-rpc", AC_11, &[], "Every valid encoding of the old request runs the default");
const COMPLETION: Check = check(
    "wire-completion",
    AC_12,
    &[6, 16],
    "An agent gets the decoded prompt, once, and no more",
);

pub(super) const CHECKS: [WireCheck; 8] = [
    WireCheck {
        check: DECODING,
        inputs: "valid requests on the new RPC",
        applies: |it| is_valid(it) && it.input.request.rpc == Rpc::New,
    },
    WireCheck {
        check: MALFORMED,
        inputs: "malformed or oversized requests",
        applies: |it| it.reading.fields.is_none(),
    },
    WireCheck {
        check: STRICT,
        inputs: "damaged requests that Go's libraries may take",
        applies: |it| it.reading.features.duty() == Duty::ShouldRefuse && it.allowed.run.is_some(),
    },
    WireCheck {
        check: PERMISSION,
        inputs: "requests from a plugin without permission",
        applies: |it| !it.input.permitted,
    },
    WireCheck {
        check: ERRORS,
        inputs: "requests with a timeout, or whose error has a code in the contract",
        applies: bears_on_errors,
    },
    WireCheck {
        check: SURVIVAL,
        inputs: "requests of every kind, with plain calls from two plugins between batches",
        applies: |_| true,
    },
    WireCheck {
        check: OLD_RPC,
        inputs: "valid requests on the old RPC",
        applies: |it| is_valid(it) && it.input.request.rpc == Rpc::Old,
    },
    WireCheck {
        check: COMPLETION,
        inputs: "requests that may reach an agent",
        applies: |it| it.allowed.run.is_some(),
    },
];

fn bears_on_errors(case: &Case) -> bool {
    case.reading.timeout_nanos.is_some()
        || matches!(case.allowed.refusal, Refusal::For(_) | Refusal::TooLarge)
}

fn is_valid(case: &Case) -> bool {
    case.input.permitted && case.reading.features.duty() <= Duty::ServeOrRefuse
}

/// The fuzzer's checks.
pub fn listing() -> impl Iterator<Item = Listed> {
    CHECKS.into_iter().map(|WireCheck { check, inputs, .. }| {
        let steps = vec![
            format!("send generated {inputs}"),
            "compare each reply, and each prompt that an agent got, with what the bytes allow"
                .into(),
            "shrink a request that fails, and confirm it on a new start of the host".into(),
        ];
        Listed { check, subject: "host", steps }
    })
}

/// The check that a host fails by showing `symptom` for `case`.
pub(super) fn failed_by(symptom: Symptom, case: &Case) -> Check {
    match symptom {
        RunsWithoutPermission => PERMISSION,
        RunsMalformed | RunsUnasked => MALFORMED,
        WrongError if bears_on_errors(case) => ERRORS,
        RunsWrongProfile | LooksUpWrongId | WrongError => match case.input.request.rpc {
            Rpc::Old => OLD_RPC,
            Rpc::New => DECODING,
        },
        ChangesPrompt | ChangesDirectory | RunsTwice | RunsThenRefuses | WrongAnswer => COMPLETION,
        MissesDeadline => ERRORS,
        Hangs | StopsServing => SURVIVAL,
        Lenient => STRICT,
    }
}
