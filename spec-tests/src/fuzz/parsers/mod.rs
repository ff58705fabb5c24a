//! What the product parses itself. The first byte picks the parser.

mod agent;
mod agent_turn;
mod package;

use std::path::{Component, Path};

use serde_json::Value;
use utility_host::host::plugins::masked;
use utility_host::package::Manifest;
use utility_host::protocol::go_plugin::Handshake;
use utility_host::protocol::grpc::Config;

use super::Input;

/// A handshake line, a manifest, an agent's output or a package.
pub fn parsers(input: &[u8]) {
    let input = &mut Input::new(input);
    match input.byte() {
        b'h' => handshake(input.rest()),
        b'm' => manifest(input.rest()),
        b'a' => agent::any_output(input),
        b'r' => agent::retyped_output(input),
        b's' => agent_turn::scripted_output(input),
        b'z' => package::any_bytes(input.rest()),
        b't' => package::generated(input),
        _ => {}
    }
}

fn handshake(line: &[u8]) {
    let line = String::from_utf8_lossy(line);
    match line.parse::<Handshake>() {
        Ok(handshake) => {
            let start = format!("1|1|unix|{}|grpc|", handshake.socket.display());
            assert!(line.trim_start().starts_with(&start), "accepted another protocol");
            assert!(!handshake.certificate.is_empty(), "accepted a plugin without TLS");
            assert_eq!(handshake.to_string().parse(), Ok(handshake));
        }
        Err(error) => {
            assert!(error.len() < 1024 && !error.contains(char::is_control), "{error:?}");
        }
    }
}

fn manifest(text: &[u8]) {
    let Ok(manifest) = Manifest::parse(text) else { return };

    // These three become paths under the store.
    let is_name = |part| matches!(part, Component::Normal(_));
    for name in [manifest.id(), manifest.version()] {
        assert!(!name.contains(['/', '\0']), "{name:?}");
        assert!(Path::new(name).components().next().is_some_and(is_name), "{name:?}");
    }
    if let Ok(executable) = manifest.executable() {
        assert!(executable.components().all(is_name), "{executable:?}");
    }

    // The operator is shown the document, so it must hold every permission that is granted.
    let document = Value::Object(manifest.document().clone());
    let shown = &document["capabilities"]["agent_invoke"];
    assert!(!manifest.agent_invoke() || *shown == true || shown.is_string(), "{document}");
    for key in document["webhooks"].as_array().into_iter().flatten().map(|hook| &hook["key"]) {
        if let Ok(webhook) = manifest.webhook(key.as_str().unwrap_or_default()) {
            assert!((1..=16 << 20).contains(&webhook.max_body_bytes));
        }
    }

    let schema = manifest.schema();
    let secret = "a secret that no manifest holds";
    let config = Config(schema.fields().map(|f| (f.name.clone(), f.parse(secret))).collect());
    let masked = masked(schema, config.clone());
    assert!(schema.fields().all(|field| !field.secret || masked[&field.name] != secret));
    if let Err(error) = schema.check(&config) {
        assert!(!error.to_string().contains(secret), "{error}");
    }

    if let Ok(text) = str::from_utf8(text)
        && !text.contains(['\r', '\u{feff}'])
    {
        let from_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let again = Manifest::parse(from_windows.as_bytes()).expect("a BOM and CRLF are refused");
        assert_eq!(again.document(), manifest.document(), "a BOM and CRLF change the manifest");
    }
}
