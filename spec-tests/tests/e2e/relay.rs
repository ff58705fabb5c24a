//! `serve`'s webhooks: who gets through, and what is passed on.

use serde_json::json;
use spec_tests::e2e::{Request, Response, assert_has, assert_lacks};

use crate::{NOTHING, assert_runs, mode_of, notes_manifest, with_notes, with_peer};

#[test]
fn get_and_post_reach_a_declared_webhook_as_under_kandev() {
    let scratch = with_peer();
    let host = scratch.serve("");
    for method in ["GET", "POST"] {
        let request = host.anonymous(method, "peer", "inspect-public?a=1&b=x%20y");
        let request = request.header("content-type", "text/plain").header("Cookie", "a=b");
        let seen = request.header("x-multi", "1").header("X-MULTI", "2").send("four").json();
        assert_eq!([&seen["method"], &seen["query"]], [method, "a=1&b=x%20y"]);
        assert_eq!(
            seen["headers"],
            json!({"Content-Length": "4", "Content-Type": "text/plain", "X-Multi": "1, 2"})
        );
        assert_eq!(seen["body_bytes"], 4);
    }
    for method in ["PUT", "DELETE", "HEAD", "OPTIONS"] {
        assert_eq!(host.anonymous(method, "peer", "inspect-public").send("").status, 405);
    }
    host.webhook("peer", "deadlines").send("").refused(404, r#"declares no webhook "deadlines""#);
    host.webhook("absent", "inspect").send("").refused(404, "is not installed");
    host.webhook("..%2Fplugins%2Fpeer", "inspect").send("").refused(404, "is not installed");
}

#[test]
fn the_reply_keeps_its_status_and_headers_unless_http_cannot_carry_them() {
    let scratch = with_peer();
    let host = scratch.serve("");
    let reply = |wanted: serde_json::Value| host.webhook("peer", "reply").send(wanted.to_string());

    let headers = json!({"X-Note": "kept", "Content-Length": "1", "Set-Cookie": "a=b"});
    let teapot = reply(json!({"status": 418, "headers": headers, "bytes": 3}));
    assert_eq!((teapot.status, &*teapot.body), (418, "xxx"));
    assert_has(&teapot.head, "x-note: kept");
    assert_has(&teapot.head, "nosniff");
    assert_lacks(&teapot.head, "cookie");

    assert_eq!(reply(json!({"status": 200, "bytes": 5 << 20})).ok().len(), 5 << 20);
    reply(json!({"status": 0})).refused(502, "the status 0");
    reply(json!({"status": 101})).refused(502, "the status 101");
    let split = json!({"status": 200, "headers": {"X-Note": "a\r\nX-Other: b"}});
    reply(split).refused(502, "an invalid header");
}

#[test]
fn a_body_past_its_limit_is_refused_before_it_is_sent() {
    let scratch = with_peer();
    let host = scratch.serve("");
    for (key, limit) in [("inspect-public", 10), ("inspect", 4 << 20), ("inspect-large", 16 << 20)]
    {
        assert_eq!(host.webhook("peer", key).send(vec![0; limit]).json()["body_bytes"], limit);
        let refusal = Response::read(host.webhook("peer", key).announce(limit + 1));
        refusal.refused(413, &format!("over the limit of {limit} bytes"));
    }
}

#[test]
fn an_authenticated_webhook_needs_the_token() {
    let scratch = with_notes();
    let host = scratch.serve("");
    let (request, token) = (host.anonymous("POST", "notes", "summarize"), &host.token);
    request.clone().send("hello").refused(401, "Authorization: Bearer");
    let longer = format!("Bearer {token}0");
    for wrong in ["Bearer ", &longer, &longer[..longer.len() - 2], &format!("Basic {token}"), token]
    {
        request.clone().header("Authorization", wrong).send("hello").refused(401, "token");
    }
    for path in ["/control/reports", "/control/reload", "/control/call"] {
        Request::new(host.address, "POST", path).send("notes").refused(401, "token");
    }
    assert_eq!(scratch.ran(), NOTHING);
    assert_runs(&scratch, &host, "a");

    assert_eq!((token.len(), mode_of(scratch.path("home/token"))), (64, 0o600));
    assert_ne!(*token, crate::scratch().serve("").token);
}

#[test]
fn unstated_access_is_public_in_version_1_and_authenticated_in_2() {
    let scratch = with_notes();
    let host = scratch.serve("");
    let manifest = notes_manifest().replace("    access: authenticated\n", "");
    for (version, status) in [("api_version: 1", 200), ("api_version: 2", 401)] {
        scratch.write("notes/manifest.yaml", manifest.replace("api_version: 1", version));
        scratch.run("plugin install notes").ok();
        assert_eq!(host.anonymous("POST", "notes", "summarize").send("hello").status, status);
    }
}

#[test]
fn the_token_never_reaches_a_plugin() {
    let scratch = with_peer();
    let host = scratch.serve("");
    for key in ["inspect", "inspect-public"] {
        let seen = host.webhook("peer", key).header("X-Copy", &host.token).send("").ok();
        assert_lacks(&seen, &host.token);
    }
    let in_query = format!("inspect-public?token={}", host.token);
    host.anonymous("GET", "peer", &in_query).send("").refused(400, "not in the query");

    let own = host.anonymous("GET", "peer", "inspect-public").header("Authorization", "Bearer own");
    assert_eq!(own.send("").json()["headers"]["Authorization"], "Bearer own");
}

#[test]
fn a_foreign_origin_or_host_name_is_refused_even_with_the_token() {
    let scratch = with_notes();
    let host = scratch.serve("");
    let request = || host.webhook("notes", "summarize");
    for (name, value) in [
        ("Origin", "https://example.test"),
        ("Origin", "http://127.0.0.1:1"),
        ("Origin", "null"),
        ("Sec-Fetch-Site", "cross-site"),
        ("Sec-Fetch-Site", "same-site"),
        ("Host", "example.test"),
        ("Host", "localhost.example.test"),
        ("Host", "127.0.0.1.example.test"),
        ("Host", ""),
    ] {
        assert_eq!(request().header(name, value).send("hello").status, 403, "{name}: {value}");
    }
    assert_eq!(scratch.ran(), NOTHING);
    request().header("Origin", &format!("http://{}", host.address)).send("hello").ok();
    request().header("Host", "localhost:7411").send("hello").ok();
}

#[test]
fn it_listens_only_on_a_free_loopback_port() {
    let scratch = crate::scratch();
    scratch.run("serve --listen 0.0.0.0:0").fails("is not a loopback address");
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let line = format!("serve --listen {}", taken.local_addr().unwrap());
    scratch.run(&line).fails("try another port");
}
