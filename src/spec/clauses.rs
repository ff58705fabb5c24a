//! The acceptance criteria and the design rules.

/// The requirement that the criteria belong to.
pub const REQUIREMENT: &str = "REQ-PLUGINS-EXPLICIT-UTILITY-001";

/// Something that every host, SDK or plugin must do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Criterion {
    /// From 1 to 12.
    pub number: u8,
    /// A few words for a table.
    pub title: &'static str,
    /// What must hold.
    pub text: &'static str,
}

impl Criterion {
    /// The short form, such as `.7`.
    pub fn id(&self) -> String {
        format!(".{}", self.number)
    }

    /// The full form, such as `AC-PLUGINS-EXPLICIT-UTILITY-001.7`.
    pub fn identifier(&self) -> String {
        format!("AC-PLUGINS-EXPLICIT-UTILITY-001.{}", self.number)
    }
}

/// How the design meets the criteria.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rule {
    /// From 1 to 17.
    pub number: u8,
    /// The numbers of the criteria that it serves.
    pub serves: &'static [u8],
    /// What must hold.
    pub text: &'static str,
}

impl Rule {
    /// Such as `R7`.
    pub fn id(&self) -> String {
        format!("R{}", self.number)
    }
}

/// The criterion with this number.
///
/// # Panics
///
/// Unless `number` is from 1 to 12.
pub const fn criterion(number: u8) -> Criterion {
    CRITERIA[number as usize - 1]
}

macro_rules! name_criteria {
    ($($name:ident = $number:literal),*) => {
        $(#[doc = concat!("Criterion .", $number, ".")] pub const $name: Criterion = criterion($number);)*
    };
}

name_criteria! {
    AC_1 = 1, AC_2 = 2, AC_3 = 3, AC_4 = 4, AC_5 = 5, AC_6 = 6,
    AC_7 = 7, AC_8 = 8, AC_9 = 9, AC_10 = 10, AC_11 = 11, AC_12 = 12
}

/// The rule with this number.
///
/// # Panics
///
/// Unless `number` is from 1 to 17.
pub const fn rule(number: u8) -> &'static Rule {
    &RULES[number as usize - 1]
}

/// The criteria, in order.
pub static CRITERIA: [Criterion; 12] = [
    Criterion {
        number: 1,
        title: "The default runs",
        text: "A call that names no profile, or the empty one, runs on the current default.",
    },
    Criterion {
        number: 2,
        title: "An override runs",
        text: "A call that names an eligible profile runs on that profile and no other, \
               regardless of the default.",
    },
    Criterion {
        number: 3,
        title: "No hidden routing",
        text: "The host never takes the profile from a plugin's configuration, property names, \
               manifest selectors or leftover transition markers.",
    },
    Criterion {
        number: 4,
        title: "A bad override fails",
        text: "A call that names a missing or ineligible profile fails with FailedPrecondition \
               and runs nothing.",
    },
    Criterion {
        number: 5,
        title: "A bad default fails",
        text: "A call that names no profile fails with FailedPrecondition when the default is \
               unset, missing or ineligible.",
    },
    Criterion {
        number: 6,
        title: "Permission comes first",
        text: "The host refuses a plugin that lacks `agent_invoke` before it reads settings, \
               looks up a profile or calls the runner.",
    },
    Criterion {
        number: 7,
        title: "Failures keep their kind",
        text: "A caller can tell a cancellation or an operational failure from a configuration \
               failure, and no failure moves the call to another profile.",
    },
    Criterion {
        number: 8,
        title: "A new default takes effect",
        text: "Changing the default affects the next default call, and neither an override nor a \
               call that is already dispatched.",
    },
    Criterion {
        number: 9,
        title: "The plugin passes its preference",
        text: "A plugin reads its saved preference and passes it as the override, and keeps doing \
               so across a save, a clear and a reload.",
    },
    Criterion {
        number: 10,
        title: "No silent downgrade",
        text: "A host that does not support overrides refuses the new call and runs nothing. An \
               override is never ignored.",
    },
    Criterion {
        number: 11,
        title: "Old clients get the default",
        text: "On a revised host the prompt-only call runs on the default, and the migration \
               guide names this as a change in behaviour.",
    },
    Criterion {
        number: 12,
        title: "One completion, nothing more",
        text: "A call is a single text completion: it creates no task, host session or worktree, \
               and its caller has no say in the working directory.",
    },
];

const ALL: &[u8] = &[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12];

/// The rules, in order.
pub static RULES: [Rule; 17] = [
    Rule {
        number: 1,
        serves: &[1, 2],
        text: "The SDK's one utility method takes at most one `UtilityAgentOptions`. Given more, \
               it returns InvalidArgument and sends nothing.",
    },
    Rule {
        number: 2,
        serves: &[2, 4],
        text: "A profile ID that is not empty is used as given, with no trimming or normalising, \
               so `\" \"` is an override.",
    },
    Rule {
        number: 3,
        serves: &[10],
        text: "Every SDK call uses `InvokeUtilityAgentWithOptions`, with or without options, and \
               none is retried on the old RPC.",
    },
    Rule {
        number: 4,
        serves: &[6],
        text: "A host goes through permission, option count, dependencies, default, profile and \
               runner, in that order.",
    },
    Rule {
        number: 5,
        serves: &[1, 2, 8],
        text: "A default call reads the default once. An override does not read it, and so \
               succeeds even when the read would fail.",
    },
    Rule {
        number: 6,
        serves: &[12],
        text: "The prompt reaches the runner, and the runner's text reaches the caller, with no \
               byte changed.",
    },
    Rule {
        number: 7,
        serves: &[1, 8],
        text: "Each call takes its dependencies from a mutex-protected accessor, so a plugin that \
               starts before they are wired sees them once they are.",
    },
    Rule {
        number: 8,
        serves: &[5, 7],
        text: "When settings cannot be read, the call reports a storage failure and not an unset \
               default.",
    },
    Rule {
        number: 9,
        serves: &[4, 7],
        text: "The runner repeats the eligibility check just before dispatch, and no retry uses a \
               different profile.",
    },
    Rule {
        number: 10,
        serves: &[7],
        text: "Both gRPC adapters preserve the kind of a cancellation, a deadline, a storage \
               failure and a runner failure.",
    },
    Rule {
        number: 11,
        serves: &[3, 6, 9],
        text: "A property with `format: agent-profile` gets a picker whatever its name. Its value \
               is ordinary data and confers no permission.",
    },
    Rule {
        number: 12,
        serves: &[9],
        text: "A preference that is absent or empty gives no override. One that cannot be read, \
               or has the wrong type, stops the request.",
    },
    Rule {
        number: 13,
        serves: &[9],
        text: "Save restarts the plugin, and Discard writes nothing. A saved profile that has \
               become ineligible stays saved and is shown as unavailable, and a failure to list \
               profiles does not clear it.",
    },
    Rule {
        number: 14,
        serves: &[3, 11],
        text: "A record that holds old marker fields still loads, and they have no effect. No \
               utility-agent ID turns into a profile ID, no configuration file is removed, and \
               `format: utility-agent` fields stay editable.",
    },
    Rule {
        number: 15,
        serves: ALL,
        text: "Logs, errors and `Debug` output contain neither a prompt nor a plugin's whole \
               configuration.",
    },
    Rule {
        number: 16,
        serves: &[10, 12],
        text: "The new request has exactly two fields, `prompt = 1` and `profile_id = 2`. Wire \
               code comes from the generator and is not edited.",
    },
    Rule {
        number: 17,
        serves: ALL,
        text: "Tests learn which profile ran from the runner or the agent, not from a request \
               echoed back.",
    },
];
