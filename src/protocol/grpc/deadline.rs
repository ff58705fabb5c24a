//! Deadlines. tonic's own report an expiry as `Cancelled`, so both adapters use these (R10).

use std::time::Duration;

use http::HeaderMap;
use tokio::time::{Instant, timeout_at};
use tonic::Request;

use crate::invocation::{Error, Reason};

/// Longer timeouts are cut to this, which both a clock and a header can hold.
const LONGEST: Duration = Duration::from_hours(24 * 365);

tokio::task_local! {
    static DEADLINE: Instant;
}

/// Gives `call` a deadline, which the host is told of too.
///
/// Past it, `call` is cancelled and the error's reason is [`Reason::DeadlineExceeded`].
pub async fn with_timeout<T>(
    timeout: Duration,
    call: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    if timeout.is_zero() {
        return Err(Error::deadline_exceeded());
    }
    let own = Instant::now() + timeout.min(LONGEST);
    let deadline = DEADLINE.try_get().map_or(own, |outer| outer.min(own));
    match timeout_at(deadline, DEADLINE.scope(deadline, call)).await {
        // grpc-go may signal an expiry by resetting the stream.
        Ok(Err(error)) if error.reason() == Reason::Cancelled && Instant::now() >= deadline => {
            Err(Error::deadline_exceeded())
        }
        Ok(result) => result,
        Err(_) => Err(Error::deadline_exceeded()),
    }
}

/// A request that carries the deadline of the enclosing [`with_timeout`], if any.
pub(super) fn request<T>(message: T) -> Request<T> {
    let mut request = Request::new(message);
    if let Ok(deadline) = DEADLINE.try_get() {
        // The header rounds down, by under 1 part in 100,000. The peer must not expire first,
        // or its reset would read as a cancellation.
        let left = deadline.saturating_duration_since(Instant::now());
        request.set_timeout(left.mul_f64(1.000_02));
    }
    request
}

/// Reads `grpc-timeout`: one to eight digits and a unit.
pub(super) fn from_headers(headers: &HeaderMap) -> Result<Option<Duration>, Error> {
    let parse = |value: &[u8]| {
        let (unit, digits) = value.split_last()?;
        if digits.len() > 8 || !digits.iter().all(u8::is_ascii_digit) {
            return None;
        }
        let count = str::from_utf8(digits).ok()?.parse().ok()?;
        Some(match unit {
            b'H' => Duration::from_hours(count),
            b'M' => Duration::from_mins(count),
            b'S' => Duration::from_secs(count),
            b'm' => Duration::from_millis(count),
            b'u' => Duration::from_micros(count),
            b'n' => Duration::from_nanos(count),
            _ => return None,
        })
    };
    let malformed = || Error::new(Reason::InvalidRequest, "malformed grpc-timeout header");
    let header = headers.get("grpc-timeout");
    header.map(|value| parse(value.as_bytes()).ok_or_else(malformed)).transpose()
}
