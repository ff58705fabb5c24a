//! Starts the host, serves its HTTP interface, and stops it.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::middleware;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use super::connections::Connections;
use super::guard::{self, Token};
use super::shared::Shared;
use super::{control, relay};
use crate::host::claim::Claim;
use crate::host::{Home, LocalHost, Options};

/// A host whose plugins have started, and which is ready for requests.
pub struct Server {
    shared: Arc<Shared>,
    listener: TcpListener,
    claim: Claim,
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
        let mut claim = home.claim()?;
        let listener = std::net::TcpListener::bind(listen).map_err(|error| {
            io::Error::other(format!("cannot listen on {listen}: {error}; try another port"))
        })?;
        claim.publish(listener.local_addr()?)?;
        listener.set_nonblocking(true)?;
        if let Err(error) = home.plugins().and_then(|store| store.tidy()) {
            tracing::warn!(error = error.to_string(), "cannot tidy the plugins folder");
        }

        host.start_plugins().await.map_err(io::Error::other)?;
        host.wire();
        let shared =
            Arc::new(Shared { host, token, body_budget: Semaphore::new(relay::BODY_BUDGET) });
        Ok(Self { shared, listener: TcpListener::from_std(listener)?, claim })
    }

    /// Where it listens.
    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Serves until `stop` resolves, then stops the plugins and the agents.
    pub async fn run(mut self, stop: impl Future<Output = ()>) -> io::Result<()> {
        let routes = relay::routes()
            .merge(control::routes(self.shared.clone()))
            .layer(middleware::map_request(guard::refuse_foreign))
            .with_state(self.shared.clone());
        let tend = async {
            self.shared.host.tend_spares().await;
            std::future::pending().await
        };
        // Open connections outlive the loop, so that requests in flight get a reply.
        let (address, mut connections) = (self.address()?, Connections::default());
        tokio::select! {
            () = stop => {}
            () = connections.accept(self.listener, routes) => {}
            () = self.claim.keep_published(address) => {}
            () = tend => {}
        }
        self.shared.host.shutdown().await;
        Ok(())
    }
}
