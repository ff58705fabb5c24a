//! The contract's error table.

use super::ProfileId;

/// The largest request, in bytes.
pub const MAX_REQUEST_BYTES: usize = 4 << 20;
/// Longest profile ID that a message quotes, in bytes.
const MAX_QUOTED_BYTES: usize = 256;
/// Longest message, in bytes. Messages travel in HTTP/2 headers.
const MAX_MESSAGE_BYTES: usize = 1600;

/// Why a call returned no text. It never holds a prompt (R15).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    reason: Reason,
    message: String,
}

impl Error {
    /// An error in the caller's own words, cut to fit a header.
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        let mut message = message.into();
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
        Self { reason, message }
    }

    /// The precise cause.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// Who can mend it.
    pub fn class(&self) -> Class {
        self.reason.class()
    }

    /// The gRPC code that carries it.
    pub fn code(&self) -> Code {
        self.reason.code()
    }

    /// The text that `Display` prints.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The plugin's manifest lacks `capability`.
    pub fn capability_missing(capability: &str) -> Self {
        let message = format!("capability '{capability}' not declared");
        Self::new(Reason::CapabilityMissing, message)
    }

    /// The call had more than one options value.
    pub fn too_many_options() -> Self {
        let message = "InvokeUtilityAgent accepts at most one options value";
        Self::new(Reason::TooManyOptions, message)
    }

    /// The prompt was empty.
    pub fn empty_prompt() -> Self {
        Self::new(Reason::EmptyPrompt, "the prompt is empty")
    }

    /// The call named no profile and no default is set.
    pub fn no_default() -> Self {
        Self::new(Reason::NoDefault, "no default agent profile configured")
    }

    /// No profile has this ID.
    pub fn profile_not_found(id: &ProfileId) -> Self {
        let message = format!("agent profile {} not found", quote(id));
        Self::new(Reason::ProfileNotFound, message)
    }

    /// The profile exists and may not run utility calls.
    pub fn profile_ineligible(id: &ProfileId) -> Self {
        let id = quote(id);
        let message = format!("agent profile {id} is not eligible for utility execution");
        Self::new(Reason::ProfileIneligible, message)
    }

    /// The host has not wired its dependencies yet.
    pub fn not_wired() -> Self {
        Self::new(Reason::NotWired, "the host is still starting; try again")
    }

    /// The host is stopping.
    pub fn shutting_down() -> Self {
        Self::new(Reason::Unavailable, "the host is shutting down")
    }

    /// The call was cancelled.
    pub fn cancelled() -> Self {
        Self::new(Reason::Cancelled, "the call was cancelled")
    }

    /// The call's deadline passed.
    pub fn deadline_exceeded() -> Self {
        Self::new(Reason::DeadlineExceeded, "the call's deadline passed")
    }

    /// Stored data could not be read or written.
    pub fn storage(cause: impl std::fmt::Display) -> Self {
        Self::new(Reason::Storage, format!("storage failure: {cause}"))
    }

    /// The agent gave no complete answer.
    pub fn runner(cause: impl std::fmt::Display) -> Self {
        Self::new(Reason::Runner, format!("agent failure: {cause}"))
    }

    /// The request is over [`MAX_REQUEST_BYTES`].
    pub fn too_large() -> Self {
        let message = format!("the request is over {MAX_REQUEST_BYTES} bytes");
        Self::new(Reason::TooLarge, message)
    }

    /// Too many calls are waiting for an agent.
    pub fn queue_full() -> Self {
        let message = "too many calls are waiting for an agent; try again";
        Self::new(Reason::QueueFull, message)
    }
}

/// Spells escapes as Go does, since plugins match Kandev's messages as text.
fn quote(id: &ProfileId) -> String {
    let id = id.as_str();
    let mut quoted = String::from('"');
    for c in id[..id.floor_char_boundary(MAX_QUOTED_BYTES)].chars() {
        match c {
            '"' | '\\' | '\t' | '\n' | '\r' => quoted.extend(c.escape_default()),
            '\x07' => quoted += "\\a",
            '\x08' => quoted += "\\b",
            '\x0b' => quoted += "\\v",
            '\x0c' => quoted += "\\f",
            c if c.is_ascii_control() => quoted += &format!("\\x{:02x}", c as u32),
            c if c.is_control() => quoted += &format!("\\u{:04x}", c as u32),
            c => quoted.push(c),
        }
    }
    quoted + "\""
}

/// The coarse kind of an error (.7).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// The plugin's manifest must declare a capability.
    Permission,
    /// The caller must change the call.
    Usage,
    /// The operator must change a profile, the default or a preference.
    Configuration,
    /// The host predates the contract.
    Compatibility,
    /// The same call may succeed later.
    Operational,
}

/// The gRPC status codes that the contract uses, with their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "gRPC defines these")]
pub enum Code {
    Cancelled = 1,
    InvalidArgument = 3,
    DeadlineExceeded = 4,
    PermissionDenied = 7,
    ResourceExhausted = 8,
    FailedPrecondition = 9,
    Unimplemented = 12,
    Internal = 13,
    Unavailable = 14,
}

macro_rules! reasons {
    ($($(#[$doc:meta])* $reason:ident = $name:literal, $class:ident, $code:ident;)*) => {
        /// The precise cause of an error.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Reason { $($(#[$doc])* $reason,)* }

        impl Reason {
            /// Every reason.
            pub const ALL: &[Self] = &[$(Self::$reason,)*];

            /// Its name in `google.rpc.ErrorInfo`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$reason => $name,)* }
            }

            /// Who can mend it.
            pub fn class(self) -> Class {
                match self { $(Self::$reason => Class::$class,)* }
            }

            /// The gRPC code that carries it.
            pub fn code(self) -> Code {
                match self { $(Self::$reason => Code::$code,)* }
            }
        }
    };
}

reasons! {
    /// The manifest lacks a capability.
    CapabilityMissing = "CAPABILITY_MISSING", Permission, PermissionDenied;
    /// More than one options value.
    TooManyOptions = "TOO_MANY_OPTIONS", Usage, InvalidArgument;
    /// The prompt is empty.
    EmptyPrompt = "EMPTY_PROMPT", Usage, InvalidArgument;
    /// The request is malformed in some other way.
    InvalidRequest = "INVALID_REQUEST", Usage, InvalidArgument;
    /// No default is set.
    NoDefault = "NO_DEFAULT", Configuration, FailedPrecondition;
    /// The chosen profile does not exist.
    ProfileNotFound = "PROFILE_NOT_FOUND", Configuration, FailedPrecondition;
    /// The chosen profile is not eligible.
    ProfileIneligible = "PROFILE_INELIGIBLE", Configuration, FailedPrecondition;
    /// The plugin's saved preference is not text.
    InvalidPreference = "INVALID_PREFERENCE", Configuration, FailedPrecondition;
    /// Some other setting is wrong, or the host did not say which.
    Misconfigured = "MISCONFIGURED", Configuration, FailedPrecondition;
    /// The host does not have this method.
    Unsupported = "UNSUPPORTED", Compatibility, Unimplemented;
    /// The host has not wired its dependencies yet.
    NotWired = "NOT_WIRED", Operational, Unavailable;
    /// The peer cannot be reached, or did not say why it is unavailable.
    Unavailable = "UNAVAILABLE", Operational, Unavailable;
    /// The call was cancelled.
    Cancelled = "CANCELLED", Operational, Cancelled;
    /// The deadline passed.
    DeadlineExceeded = "DEADLINE_EXCEEDED", Operational, DeadlineExceeded;
    /// Stored data could not be read or written.
    Storage = "STORAGE", Operational, Internal;
    /// The agent gave no complete answer.
    Runner = "RUNNER", Operational, Internal;
    /// Any other failure.
    Other = "OTHER", Operational, Internal;
    /// The request is too large.
    TooLarge = "TOO_LARGE", Operational, ResourceExhausted;
    /// Too many calls are waiting.
    QueueFull = "QUEUE_FULL", Operational, ResourceExhausted;
    /// A limit was passed, and the host did not say which.
    Exhausted = "EXHAUSTED", Operational, ResourceExhausted;
}
