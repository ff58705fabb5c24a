//! Who may speak to the host over HTTP, and how a request is refused.

use std::net::IpAddr;

use axum::Json;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use http::uri::Authority;
use http::{HeaderMap, StatusCode};
use subtle::ConstantTimeEq;

use crate::host::plugins;

/// An HTTP error, sent as `{"error": "..."}`.
pub(super) struct Refusal(pub(super) StatusCode, pub(super) String);

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let challenge =
            (self.0 == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        (self.0, challenge, Json(serde_json::json!({"error": self.1}))).into_response()
    }
}

impl From<plugins::Error> for Refusal {
    fn from(error: plugins::Error) -> Self {
        let status = match error {
            plugins::Error::NotInstalled(_) | plugins::Error::Undeclared(_) => {
                StatusCode::NOT_FOUND
            }
            plugins::Error::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            plugins::Error::InvalidStatus(_) => StatusCode::BAD_GATEWAY,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self(status, error.to_string())
    }
}

/// The home folder's token.
pub(super) struct Token(String);

impl Token {
    pub(super) fn new(token: String) -> Self {
        Self(token)
    }

    pub(super) fn require(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let given =
            headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let is_ours = |token: &str| token.trim().as_bytes().ct_eq(self.0.as_bytes()).into();
        if given
            .is_some_and(|(scheme, token)| scheme.eq_ignore_ascii_case("bearer") && is_ours(token))
        {
            return Ok(());
        }
        let message = "send `Authorization: Bearer TOKEN`, with the token in the home folder";
        Err(Refusal(StatusCode::UNAUTHORIZED, message.into()))
    }

    pub(super) fn appears_in(&self, text: &str) -> bool {
        text.contains(&self.0)
    }
}

/// Any web page can send requests to loopback, under its own origin or by rebinding its name.
pub(super) async fn refuse_foreign(request: Request) -> Result<Request, Refusal> {
    let header =
        |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or("?"));
    let host = header("host").unwrap_or_default();
    let other_origin =
        header("origin").is_some_and(|from| from.strip_prefix("http://") != Some(host));
    // A link or an image sends no Origin.
    let other_site =
        header("sec-fetch-site").is_some_and(|site| !matches!(site, "same-origin" | "none"));
    let cause = if !host.parse().is_ok_and(|authority| is_loopback(&authority)) {
        "the Host header must be localhost or a loopback address"
    } else if other_origin || other_site {
        "requests from other web origins are refused"
    } else {
        return Ok(request);
    };
    Err(Refusal(StatusCode::FORBIDDEN, cause.into()))
}

fn is_loopback(authority: &Authority) -> bool {
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
