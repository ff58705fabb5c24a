//! HTTP clients that stall, and commands that meet a host which they cannot reach.

use std::io::Write;
use std::net::TcpStream;

use spec_tests::e2e::{
    Gate, Response, Running, Scratch, Serving, Signal, assert_has, eventually, signal, wait_until,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{Duration, Instant, timeout};
use utility_host::host::{Home, Options, Remote, Server, Trigger};

use super::{HOST, home_with_default, serve_after};

const HEAD: &str = "POST /api/plugins/notes/webhooks/summarize HTTP/1.1\r\nHost: localhost\r\n";

/// Sends the head of a request, with `rest` after its token, and then nothing.
fn stall(host: &Serving, rest: &str) -> TcpStream {
    let mut stream = TcpStream::connect(host.address).unwrap();
    // The host may refuse it before all is sent.
    let _ = write!(stream, "{HEAD}Authorization: Bearer {}\r\n{rest}", host.token);
    stream
}

#[test]
fn only_the_bytes_that_have_arrived_count_against_the_budget_for_bodies() {
    let scratch = home_with_default("exec $agent");
    let host = scratch.serve("");
    let summarize = || host.webhook("notes", "summarize").send("notes");
    let _small: Vec<_> =
        ["Transfer-Encoding: chunked\r\n\r\n1\r\nx\r\n", "Content-Length: 4194304\r\n\r\nx"]
            .into_iter()
            .flat_map(|rest| [(); 40].map(|()| stall(&host, rest)))
            .collect();
    for _ in 0..2 {
        assert_eq!(summarize().ok(), "from a");
    }

    let nearly_all = format!("Content-Length: 4194304\r\n\r\n{}", "x".repeat((4 << 20) - 1));
    let large = [(); 33].map(|()| stall(&host, &nearly_all));
    large.iter().for_each(|stream| stream.set_nonblocking(true).unwrap());
    let refused = eventually("a refusal", || large.iter().find(|it| it.peek(&mut [0]).is_ok()));
    refused.set_nonblocking(false).unwrap();
    Response::read(refused.try_clone().unwrap()).refused(503, "over 128 MiB of bodies");
    drop(large);
    wait_until("room again", || summarize().status == 200);
}

#[test]
fn stalled_connections_give_way_to_a_new_one_and_a_call_under_way_does_not() {
    let scratch = home_with_default("exec $agent $GATE");
    let gate = Gate::new(&scratch);
    let host = serve_after(&scratch, &format!("ulimit -n 100; export GATE='{}'", gate.option()));
    let call = || (host.webhook("notes", "summarize").begin("notes"), gate.arrival());
    let under_way = call();
    let _stalled: Vec<_> = (0..55)
        .flat_map(|_| {
            let half_a_head = stall(&host, "");
            let half_a_body = stall(&host, "Content-Length: 2\r\n\r\nx");
            [TcpStream::connect(host.address).unwrap(), half_a_head, half_a_body]
        })
        .collect();
    for (request, held) in [call(), under_way] {
        drop(held);
        assert_eq!(Response::read(request).ok(), "from a");
    }
}

#[tokio::test(start_paused = true)]
async fn a_connection_that_sends_no_whole_request_is_closed_after_half_a_minute() {
    let scratch = Scratch::new(HOST);
    let home = Home::open(scratch.path("home")).unwrap();
    let mut options = Options::default();
    options.agents_folder = Some(scratch.path("tmp"));
    let server = Server::start(&home, "127.0.0.1:0".parse().unwrap(), options).await.unwrap();
    let address = server.address().unwrap();
    let clients = async {
        for sent in ["", HEAD, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"] {
            let since = Instant::now();
            let mut stream = tokio::net::TcpStream::connect(address).await.unwrap();
            stream.write_all(sent.as_bytes()).await.unwrap();
            let closed =
                timeout(Duration::from_hours(1), stream.read_to_end(&mut Vec::new())).await;
            assert!(closed.is_ok() && since.elapsed().as_secs() >= 30, "{sent:?}");
        }
    };
    server.run(clients).await.unwrap();
}

#[test]
fn a_host_whose_lock_file_is_deleted_or_emptied_is_still_found() {
    let scratch = home_with_default("exec $agent");
    let host = scratch.serve("");
    std::fs::remove_file(scratch.path("home/serve.lock")).unwrap();
    scratch.run("plugin disable notes").ok();
    host.webhook("notes", "summarize").send("notes").refused(503, "not running");

    scratch.write("home/serve.lock", "");
    let running = format!("already running on this home, at {}", host.address);
    scratch.run("serve --listen 127.0.0.1:0").fails(&running);
}

#[test]
fn a_call_to_a_stopped_host_says_so_and_goes_on_when_the_host_does() {
    let scratch = home_with_default("exec $agent");
    let host = scratch.serve("");
    signal(host.process.pid(), Signal::STOP);
    let call = Running::start(&mut scratch.command("plugin call notes --webhook summarize"));
    wait_until("a warning", || call.stderr().contains("is not answering; is it stopped?"));
    signal(host.process.pid(), Signal::CONT);
    assert_eq!(call.finish().ok(), "from a");
}

#[tokio::test(start_paused = true)]
async fn a_call_to_a_host_that_stays_stopped_fails() {
    let scratch = Scratch::new(HOST);
    let host = scratch.serve("");
    signal(host.process.pid(), Signal::STOP);
    let remote = Remote::find(&Home::open(scratch.path("home")).unwrap()).unwrap().unwrap();
    let delivery = remote.deliver("notes", Trigger::webhook("summarize", Vec::new()), None);
    let result = timeout(Duration::from_mins(2), delivery).await.expect("it waits in silence");
    assert_has(&result.unwrap_err().to_string(), "it is stopped or stuck");
}
