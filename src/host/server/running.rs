//! Starts the host, serves its HTTP interface, and stops it.

use std::fs::File;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::middleware;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use super::guard::{self, Token};
use super::shared::Shared;
use super::{control, relay};
use crate::host::{Home, LocalHost, Options};

/// A host whose plugins have started, and which is ready for requests.
pub struct Server {
    shared: Arc<Shared>,
    listener: TcpListener,
    _claim: File,
}

impl Server {
    /// Claims `home`, starts its enabled plugins, then wires the utility dependencies.
    pub async fn start(home: &Home, listen: SocketAddr, options: Options) -> io::Result<Self> {
        if !listen.ip().is_loopback() {
            return Err(io::Error::other(format!(
                "{listen} is not a loopback address; use 127.0.0.1"
            )));
        }
        let token = Token::new(home.token()?);
        let host = LocalHost::unwired(home, options).map_err(io::Error::other)?;
        let (claim, listener) = home.claim(|| {
            std::net::TcpListener::bind(listen).map_err(|error| {
                io::Error::other(format!("cannot listen on {listen}: {error}; try another port"))
            })
        })?;
        listener.set_nonblocking(true)?;
        if let Err(error) = home.plugins().and_then(|store| store.tidy()) {
            tracing::warn!(error = error.to_string(), "cannot tidy the plugins folder");
        }

        host.start_plugins().await.map_err(io::Error::other)?;
        host.wire();
        let shared =
            Arc::new(Shared { host, token, body_budget: Semaphore::new(relay::BODY_BUDGET) });
        Ok(Self { shared, listener: TcpListener::from_std(listener)?, _claim: claim })
    }

    /// Where it listens.
    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Serves until `stop` resolves, then stops the plugins and the agents.
    pub async fn run(self, stop: impl Future<Output = ()>) -> io::Result<()> {
        let routes = relay::routes()
            .merge(control::routes(self.shared.clone()))
            .layer(middleware::map_request(guard::refuse_foreign))
            .with_state(self.shared.clone());
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let tend = async {
            self.shared.host.tend_spares().await;
            std::future::pending().await
        };
        let served = tokio::select! {
            served = axum::serve(listener, routes) => served,
            () = stop => Ok(()),
            () = tend => Ok(()),
        };
        self.shared.host.shutdown().await;
        served
    }
}
