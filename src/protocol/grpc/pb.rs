//! Code generated from `proto/plugin.proto` (R16).
#![allow(missing_docs)]

use std::fmt;

tonic::include_proto!("kandev.plugin.v1");

/// Every Host method's path starts with this.
pub(super) const HOST_PATH: &str = "/kandev.plugin.v1.Host/";

/// The name of the Host method that a request's path is for.
pub fn host_method(path: &str) -> Option<&str> {
    path.strip_prefix(HOST_PATH)
}

/// A `Debug` that shows only the fields named, so that no prompt or secret reaches a log (R15).
macro_rules! debug_only {
    ($message:ident { $($field:ident),* }) => {
        impl fmt::Debug for $message {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($message))
                    $(.field(stringify!($field), &self.$field))*
                    .finish_non_exhaustive()
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/debug.rs"));

impl WebhookResponse {
    /// A plain-text reply.
    pub fn text(status: u16, body: impl Into<String>) -> Self {
        Self {
            status: status.into(),
            headers: [("Content-Type".into(), "text/plain; charset=utf-8".into())].into(),
            body: body.into().into(),
        }
    }
}
