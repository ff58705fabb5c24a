//! Errors as gRPC statuses and back (R10).

use std::collections::HashMap;

use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::invocation::{Error, Reason};

/// The `google.rpc.ErrorInfo` domain of our reasons.
pub const DOMAIN: &str = "utility-host";

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let info = ErrorDetails::with_error_info(error.reason().name(), DOMAIN, HashMap::new());
        Self::with_error_details(code_of(error.reason()), error.message(), info)
    }
}

impl From<Status> for Error {
    fn from(status: Status) -> Self {
        let reason = stated_reason(&status).unwrap_or(match status.code() {
            Code::PermissionDenied => Reason::CapabilityMissing,
            Code::InvalidArgument => Reason::InvalidRequest,
            Code::FailedPrecondition => Reason::Misconfigured,
            Code::Unimplemented => Reason::Unsupported,
            Code::Unavailable => Reason::Unavailable,
            Code::Cancelled => Reason::Cancelled,
            Code::DeadlineExceeded => Reason::DeadlineExceeded,
            // tonic says OutOfRange for a message past its size limit.
            Code::ResourceExhausted | Code::OutOfRange => Reason::Exhausted,
            _ => Reason::Other,
        });
        Self::new(reason, status.message())
    }
}

fn code_of(reason: Reason) -> Code {
    Code::from_i32(reason.code() as i32)
}

/// The reason in the status's details, unless it contradicts the code.
fn stated_reason(status: &Status) -> Option<Reason> {
    let info = status.get_details_error_info().filter(|info| info.domain == DOMAIN)?;
    let mut reasons = Reason::ALL.iter().copied();
    reasons.find(|reason| reason.name() == info.reason && code_of(*reason) == status.code())
}
