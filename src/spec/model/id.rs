//! The profile IDs that a call, a default or a saved preference can hold.

use std::fmt;

use super::Dimension;
use super::dimension::dimensions;

/// Stands for a text whose letters only a running host can give.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Id {
    /// No ID at all.
    Absent,
    /// The ID of a profile, or a text made from it.
    Of(Profile, Spelling),
    /// A fixed text.
    Text(Literal),
    /// Whatever the plugin reads from this property of its configuration.
    Saved(Property),
}

dimensions! {
    /// A profile. It is added to the host when an operation first names it.
    Profile {
        A "a" "profile A",
        B "b" "profile B" like A,
        C "c" "profile C" like A,
        D "d" "profile D" like A,
        WithModel "modelled" "a profile with a model",
        Filler "filler" "the last of the many profiles" like A,
        UnknownModel "misconfigured" "a profile whose model the agent lacks",
        Unstartable "unstartable" "a profile whose agent cannot be started",
        InWorkspace "workspace" "a workspace's profile",
        Passthrough "passthrough" "a CLI passthrough profile",
        NoInference "no_inference" "a profile without inference",
    }

    /// How a text is made from a profile's ID. Any but the first names another profile, or none.
    Spelling {
        Exact "exact" "",
        Padded "padded" " between spaces",
        Indented "indented" " after a tab" like Padded,
        Newline "newline" " and a line break" like Padded,
        Nul "nul" " and a NUL",
        Invisible "invisible" " and a zero-width space" like Nul,
        SwappedCase "swapped_case" " in the other case",
        UpperCase "upper_case" " in upper case" like SwappedCase,
        LowerCase "lower_case" " in lower case" like SwappedCase,
        Shortened "shortened" " less its last character",
        Abbreviated "abbreviated" ", cut to 8 characters" like Shortened,
        Headless "headless" " less its first character" like Shortened,
        Extended "extended" " and one more letter",
        Overlong "overlong" " and 300 more letters" like Extended,
        Qualified "qualified" ", a colon and a model" like Extended,
        Listed "listed" " in a list of two" like Extended,
        Name "name" ", replaced by its name",
        LowerName "lower_name" ", replaced by its name in lower case" like Name,
        NoDashes "no_dashes" " without its dashes",
        Underscores "underscores" " with underscores for dashes" like NoDashes,
        Braced "braced" " in braces" like NoDashes,
        Quoted "quoted" " in quotes" like NoDashes,
        Urn "urn" " as a URN" like NoDashes,
        Zero "zero" " after a zero" like NoDashes,
        Path "path" " as a relative path",
        Slashed "slashed" " and a slash" like Path,
        Escaped "escaped" ", percent-encoded",
        FullWidth "full_width" " in full-width letters" like Escaped,
        Like "like" " with `_` for its last character",
        Glob "glob" " with `*` for its last character" like Like,
    }

    /// A fixed text in place of an ID.
    Literal {
        Unknown "unknown" "no-such-profile",
        Empty "empty" "",
        Blank "blank" " ",
        LineBreak "line_break" "\n" like Blank,
        NoBreakSpace "no_break_space" "\u{a0}" like Blank,
        OnlyNul "only_nul" "\0" like Blank,
        Percent "percent" "%",
        Star "star" "*" like Percent,
        Pattern "pattern" ".*" like Percent,
        Sql "sql" "' OR ''='" like Percent,
        Default "word_default" "default",
        CapitalDefault "word_capital_default" "Default" like Default,
        Auto "word_auto" "auto" like Default,
        None "word_none" "none" like Default,
        Null "word_null" "null" like Default,
        Undefined "word_undefined" "undefined" like Default,
        NilUuid "nil_uuid" "00000000-0000-0000-0000-000000000000" like Default,
        Zero "number_0" "0",
        One "number_1" "1" like Zero,
        Model "model_name" "scripted-1-large",
        Foreign "foreign" "пр\"офиль\\ %d 🦀",
    }

    /// Where a plugin keeps a profile's ID in its configuration.
    Property {
        AgentProfile "agent_profile" "`agent_profile`",
        UtilityAgent "utility_agent" "`utility_agent`" like AgentProfile,
        Reviewer "reviewer" "`reviewer`" like AgentProfile,
        ProfileId "profile_id" "`profile_id`" like AgentProfile,
        Every "every" "every property that could hold one" like AgentProfile,
    }
}

impl Id {
    /// An ID that names no profile.
    pub const UNKNOWN: Self = Self::Text(Literal::Unknown);

    /// The ID of `profile`, as it is.
    pub const fn of(profile: Profile) -> Self {
        Self::Of(profile, Spelling::Exact)
    }

    /// The profile that it is made from.
    pub fn profile(self) -> Option<Profile> {
        if let Self::Of(profile, _) = self { Some(profile) } else { None }
    }
}

impl Spelling {
    /// The text for a profile with this ID and this name.
    pub(super) fn apply(self, id: &str, name: &str) -> String {
        let map = |change: fn(char) -> char| id.chars().map(change).collect();
        let but_last = &id[..id.char_indices().last().map_or(0, |(at, _)| at)];
        match self {
            Self::Exact => id.into(),
            Self::Padded => format!(" {id} "),
            Self::Indented => format!("\t{id}"),
            Self::Newline => format!("{id}\n"),
            Self::Nul => format!("{id}\0"),
            Self::Invisible => format!("{id}\u{200b}"),
            Self::SwappedCase => map(|c| match c.is_ascii_lowercase() {
                true => c.to_ascii_uppercase(),
                false => c.to_ascii_lowercase(),
            }),
            Self::UpperCase => id.to_uppercase(),
            Self::LowerCase => id.to_lowercase(),
            Self::Shortened => but_last.into(),
            Self::Abbreviated => id.chars().take(8).collect(),
            Self::Headless => id.chars().skip(1).collect(),
            Self::Extended => format!("{id}x"),
            Self::Overlong => format!("{id}{}", "x".repeat(300)),
            Self::Qualified => format!("{id}:scripted-1-large"),
            Self::Listed => format!("{id},{id}"),
            Self::Name => name.into(),
            Self::LowerName => name.to_lowercase(),
            Self::NoDashes => id.replace('-', ""),
            Self::Underscores => id.replace('-', "_"),
            Self::Braced => format!("{{{id}}}"),
            Self::Quoted => format!("\"{id}\""),
            Self::Urn => format!("urn:uuid:{id}"),
            Self::Zero => format!("0{id}"),
            Self::Path => format!("./{id}"),
            Self::Slashed => format!("{id}/"),
            Self::Escaped => id.bytes().map(|byte| format!("%{byte:02X}")).collect(),
            Self::FullWidth => map(|c| match c.is_ascii_graphic() {
                true => char::from_u32(u32::from(c) + 0xfee0).unwrap_or(c),
                false => c,
            }),
            Self::Like => format!("{but_last}_"),
            Self::Glob => format!("{but_last}*"),
        }
    }
}

impl Property {
    /// The key that a plugin reads.
    pub fn key(self) -> &'static str {
        if self == Self::Every { Self::AgentProfile.word() } else { self.word() }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => write!(f, "no override"),
            Self::Of(profile, spelling) => {
                write!(f, "the ID of {}{}", profile.phrase(), spelling.phrase())
            }
            Self::Text(literal) => write!(f, "the ID {:?}", literal.phrase()),
            Self::Saved(property) => write!(f, "the preference read from `{}`", property.key()),
        }
    }
}
