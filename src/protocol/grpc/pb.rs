//! Code generated from `proto/plugin.proto` (R16).
#![allow(missing_docs)]

use std::fmt;

tonic::include_proto!("kandev.plugin.v1");

/// A `Debug` that shows only the fields named, so that no prompt or secret reaches a log (R15).
macro_rules! debug_only {
    ($($message:ident { $($field:ident),* })*) => {$(
        impl fmt::Debug for $message {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($message))
                    $(.field(stringify!($field), &self.$field))*
                    .finish_non_exhaustive()
            }
        }
    )*};
}

debug_only! {
    InvokeUtilityAgentRequest {}
    InvokeUtilityAgentWithOptionsRequest { profile_id }
    InvokeUtilityAgentResponse {}
    GetConfigResponse {}
    WebhookRequest { webhook_key, method }
    WebhookResponse { status }
    PluginActionRequest { action_key }
    PluginActionResponse { status }
    Event { event_id, event_type }
}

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
