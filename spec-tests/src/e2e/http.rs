//! Plain HTTP requests, with every header in the test's hands.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};

use serde_json::Value;

use super::PATIENCE;

/// One request on a connection of its own.
#[derive(Clone)]
#[must_use]
pub struct Request {
    address: SocketAddr,
    line: String,
    headers: Vec<(String, String)>,
}

/// A server's response.
#[derive(Debug)]
#[must_use = "check its status"]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// The status line and the headers.
    pub head: String,
    /// The body.
    pub body: String,
}

impl Request {
    /// A request to a server on loopback.
    pub fn new(address: SocketAddr, method: &str, path: &str) -> Self {
        assert!(address.ip().is_loopback());
        // Version 1.0, so that a reply ends with its connection and is never chunked.
        let line = format!("{method} {path} HTTP/1.0\r\n");
        Self { address, line, headers: Vec::new() }.header("Host", &address.to_string())
    }

    /// Sets a header, in place of any with exactly this name.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(other, _)| other != name);
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sends it, and waits for the reply.
    pub fn send(self, body: impl AsRef<[u8]>) -> Response {
        Response::read(self.begin(body))
    }

    /// Sends it. Dropping the connection abandons the request.
    pub fn begin(self, body: impl AsRef<[u8]>) -> TcpStream {
        let body = body.as_ref();
        let mut stream = self.announce(body.len());
        stream.write_all(body).unwrap();
        stream
    }

    /// Sends only the head of a request whose body has `length` bytes.
    pub fn announce(self, length: usize) -> TcpStream {
        let Self { address, line, headers } = self.header("Content-Length", &length.to_string());
        let head = headers.iter().fold(line, |head, (name, v)| format!("{head}{name}: {v}\r\n"));
        let mut stream = TcpStream::connect(address).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.write_all((head + "\r\n").as_bytes()).unwrap();
        stream
    }
}

impl Response {
    /// Waits for the reply to a request that was begun.
    pub fn read(mut stream: TcpStream) -> Self {
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut bytes = Vec::new();
        // A server that refuses a body unread resets the connection after its reply.
        let ending = stream.read_to_end(&mut bytes);
        let text = String::from_utf8_lossy(&bytes);
        let (head, body) =
            text.split_once("\r\n\r\n").unwrap_or_else(|| panic!("no reply: {ending:?}"));
        let status = head.split(' ').nth(1).unwrap().parse().unwrap();
        Self { status, head: head.into(), body: body.into() }
    }

    /// Asserts a status of 2xx, and returns the body.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status / 100, 2, "{} {}", self.status, self.body);
        self.body
    }

    /// Asserts a status of 2xx, and parses the body.
    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    /// Asserts `status`, and an `error` in the body that contains `part`. Returns that error.
    #[track_caller]
    pub fn refused(self, status: u16, part: &str) -> String {
        assert_eq!(self.status, status, "{}", self.body);
        let body: Value = serde_json::from_str(&self.body).unwrap();
        let error = body["error"].as_str().unwrap();
        super::assert_has(error, part);
        error.into()
    }
}
