//! A running `utility-host serve`.

use std::net::SocketAddr;

use super::{Finished, Request, Running, Scratch, Signal};

/// A host that has reported ready. Dropping it kills it.
pub struct Serving {
    /// Its process, whose standard error is the log.
    pub process: Running,
    /// Where it listens.
    pub address: SocketAddr,
    /// The home folder's token.
    pub token: String,
}

impl Scratch {
    /// Starts `serve` on a free port, with the words of `options`, and waits until it is ready.
    pub fn serve(&self, options: &str) -> Serving {
        let line = format!("serve --listen 127.0.0.1:0 {options}");
        self.once_ready(Running::start(&mut self.command(&line)))
    }

    /// Waits until a `serve` that was started in some other way is ready.
    pub fn once_ready(&self, mut process: Running) -> Serving {
        let address = process.first_line().strip_prefix("ready http://").unwrap().parse().unwrap();
        Serving { process, address, token: self.read("home/token").trim().into() }
    }
}

impl Serving {
    /// A request to a webhook, without the token. `key` may end in a query.
    pub fn anonymous(&self, method: &str, plugin: &str, key: &str) -> Request {
        Request::new(self.address, method, &format!("/api/plugins/{plugin}/webhooks/{key}"))
    }

    /// A POST to a webhook, with the token.
    pub fn webhook(&self, plugin: &str, key: &str) -> Request {
        let bearer = format!("Bearer {}", self.token);
        self.anonymous("POST", plugin, key).header("Authorization", &bearer)
    }

    /// Sends SIGTERM, and asserts a clean exit.
    #[track_caller]
    pub fn stop(self) -> String {
        let Finished { status, stderr, .. } = self.process.stop(Signal::TERM);
        assert!(status.success(), "{status}\n{stderr}");
        stderr
    }
}
