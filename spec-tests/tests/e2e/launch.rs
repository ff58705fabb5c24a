//! Starting a plugin: the handshake, mutual TLS and its environment.

use std::path::Path;

use spec_tests::e2e::{Running, Scratch, assert_has, assert_lacks};
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use utility_host::protocol::go_plugin::{Handshake, Identity};

use crate::{NOTES, inspect, notes_manifest, run_notes, scratch, with_peer, write_plugin};

/// Calls a plugin whose executable is `script`, and returns the error, which must hold `cause`.
pub(crate) fn failure_of(script: &str, cause: &str) -> String {
    let scratch = scratch();
    write_plugin(&scratch, "notes", &notes_manifest(), script);
    scratch.run("plugin install notes").ok();
    let message = scratch.run("plugin call notes --webhook summarize").fails(cause);
    scratch.assert_nothing_left();
    message
}

#[test]
fn a_plugin_that_starts_badly_gives_the_cause_and_its_last_lines_and_leaves_nothing() {
    for (script, cause) in [
        ("exit 7", "exited before its handshake (exit status: 7)"),
        ("kill -KILL $$", "exited before its handshake (signal: 9"),
        ("echo Welcome; sleep 600", r#"printed "Welcome" in place of a handshake"#),
        ("cat /dev/zero", "a line of over 16384 bytes"),
        ("echo '1|2|unix|/s|grpc|AA'; sleep 600", r#"protocol version is "2", not 1"#),
        ("echo '1|1|tcp|127.0.0.1:1|grpc|AA'; sleep 600", r#"network is "tcp", not unix"#),
        ("echo '1|1|unix|/s|netrpc|AA'; sleep 600", r#"protocol is "netrpc", not grpc"#),
        ("echo '1|1|unix|/s|grpc|'; sleep 600", "mutual TLS is required"),
        ("echo \"1|1|unix|$PWD/absent|grpc|AA\"; sleep 600", "cannot connect to it"),
    ] {
        let message = failure_of(&format!("seq 1000 >&2; echo last words >&2; {script}"), cause);
        assert_has(&message, "1000\n  last words");
        assert_lacks(&message, "900");
    }
}

#[test]
fn a_plugin_that_exits_is_noticed_while_its_child_holds_its_output_open() {
    failure_of("sleep 600 & exit 7", "exited before its handshake (exit status: 7)");
}

#[test]
fn a_plugin_run_by_hand_says_what_it_is() {
    let scratch = scratch();
    Running::start(&mut scratch.program(NOTES)).finish().fails("only a host can start it");
    let mut without_tls = scratch.program(NOTES);
    without_tls.env("KANDEV_PLUGIN", "kandev-plugin-v1");
    Running::start(&mut without_tls).finish().fails("mutual TLS is required");
}

/// `run` starts a sound plugin. Each side in turn is told of a certificate that the other lacks.
pub(crate) fn assert_wrong_certificates_are_refused(run: &str) {
    let other = Identity::generate().unwrap();
    let line = Handshake { socket: "".into(), certificate: other.der() }.to_string();
    let announced = line.rsplit('|').next().unwrap();
    let swap = format!("IFS='|' read a b c d e _; echo \"$a|$b|$c|$d|$e|{announced}\"; cat");
    failure_of(&format!("({run}) | ({swap})"), "invalid peer certificate");
    failure_of(&format!("PLUGIN_CLIENT_CERT='{}' {run}", other.pem()), "cannot connect to it");
}

#[test]
fn neither_side_accepts_another_certificate() {
    assert_wrong_certificates_are_refused(&run_notes());
}

#[tokio::test]
async fn the_hosts_own_socket_refuses_a_third_party() {
    let scratch = with_peer();
    let host = scratch.serve("");
    let environment = inspect(&host)["env"].take();
    let pem = environment["PLUGIN_CLIENT_CERT"].as_str().unwrap();
    let encoded: String = pem.lines().filter(|line| !line.starts_with('-')).collect();
    let line = format!("1|1|unix||grpc|{}", encoded.trim_end_matches('='));
    let certificate = line.parse::<Handshake>().unwrap().certificate;

    let folder = Path::new(environment["PLUGIN_UNIX_SOCKET_DIR"].as_str().unwrap());
    assert_eq!(crate::mode_of(folder), 0o700);
    let stranger = Identity::generate().unwrap().trusting(certificate).unwrap();
    let socket = UnixStream::connect(folder.join("host")).await.unwrap();
    // In TLS 1.3 a client learns of its refusal at its first read.
    let refusal = stranger.connect(socket).await.unwrap().read_u8().await.unwrap_err();
    assert_has(&refusal.to_string(), "received fatal alert");
    assert_eq!(inspect(&host)["env"], environment);
}

/// Also with a TMPDIR too long for a socket's path.
pub(crate) fn assert_small_environment(scratch: &Scratch, id: &str) {
    let long = scratch.path(&"long".repeat(30));
    std::fs::create_dir(&long).unwrap();
    let mut call = scratch.command(&format!("plugin call {id} --webhook inspect"));
    call.env("ANTHROPIC_API_KEY", "marked").env("OTHER", "marked").env("TMPDIR", long);
    let report = Running::start(&mut call).finish().json();

    // `PWD` is the shell's, where a script starts the plugin.
    let names = report["env"].as_object().unwrap().keys().filter(|name| *name != "PWD");
    let expected = [
        "HOME",
        "KANDEV_PLUGIN",
        "KANDEV_PLUGIN_DATA_DIR",
        "PATH",
        "PLUGIN_CLIENT_CERT",
        "PLUGIN_PROTOCOL_VERSIONS",
        "PLUGIN_UNIX_SOCKET_DIR",
        "TMPDIR",
        "UTILITY_HOST_GROUP",
    ];
    assert_eq!(Vec::from_iter(names.filter(|name| !["SHLVL", "_"].contains(&&***name))), expected);
    let folder = scratch.path("home/plugins").join(id);
    assert_eq!(report["env"]["KANDEV_PLUGIN_DATA_DIR"].as_str(), folder.join("data").to_str());
    assert_eq!(Path::new(report["cwd"].as_str().unwrap()).parent(), Some(&*folder));
}

#[test]
fn a_plugin_gets_a_small_environment() {
    assert_small_environment(&with_peer(), "peer");
}
