//! Accepts HTTP connections, and closes those whose client keeps the host waiting.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::Router;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, interval, sleep};
use tokio_util::task::AbortOnDropHandle;
use tower::ServiceExt;

use crate::process::descriptor_limit;

const MAX_CONNECTIONS: usize = 1024;
/// How long a client has to read one reply and send the head of its next request.
const IDLE_LIMIT: Duration = Duration::from_secs(30);
/// How long a client may keep the host waiting while a new one needs its place.
const CROWDED_LIMIT: Duration = Duration::from_millis(250);

/// The open connections. Dropping this closes them.
#[derive(Default)]
pub(super) struct Connections(Vec<Connection>);

struct Connection {
    task: AbortOnDropHandle<()>,
    phase: SharedPhase,
}

#[derive(Clone, Copy)]
enum Phase {
    /// Waiting since then for the client to read a reply, or to send a request's head.
    Idle(Instant),
    /// Waiting since then for a request's body. Its handler has the time limit for that.
    Receiving(Instant),
    /// The client is waiting for the host.
    Working,
}

#[derive(Clone)]
struct SharedPhase(Arc<Mutex<Phase>>);

impl Connections {
    /// Serves `routes` to each client of `listener`. Dropping the future only stops the accepting.
    pub(super) async fn accept(&mut self, listener: TcpListener, routes: Router) {
        // The other half of the descriptors is for plugins, agents and files.
        let most = MAX_CONNECTIONS.min(descriptor_limit() / 2);
        let mut sweeps = interval(IDLE_LIMIT / 10);
        loop {
            let accepted = tokio::select! {
                accepted = listener.accept() => accepted,
                _ = sweeps.tick() => {
                    self.0.retain(Connection::may_stay);
                    continue;
                }
            };
            match accepted {
                Ok((stream, _)) => {
                    self.0.retain(|connection| !connection.task.is_finished());
                    while self.0.len() >= most {
                        self.make_room().await;
                    }
                    self.0.push(Connection::serve(stream, routes.clone()));
                }
                // No descriptor is left, or the client has gone already.
                Err(_) => self.make_room().await,
            }
        }
    }

    /// Closes the connection that has kept the host waiting longest, or else lets some time pass.
    async fn make_room(&mut self) {
        let waiting = self.0.iter().enumerate().filter_map(|(index, it)| match *it.phase.lock() {
            Phase::Idle(since) | Phase::Receiving(since) => Some((since, index)),
            Phase::Working => None,
        });
        match waiting.min() {
            Some((since, index)) if since.elapsed() >= CROWDED_LIMIT => {
                // Waiting for the task makes sure that its descriptor is free.
                let task = self.0.swap_remove(index).task;
                task.abort();
                let _ = task.await;
            }
            _ => sleep(CROWDED_LIMIT / 10).await,
        }
        self.0.retain(Connection::may_stay);
    }
}

impl Connection {
    fn serve(stream: TcpStream, routes: Router) -> Self {
        let _ = stream.set_nodelay(true);
        let phase = SharedPhase(Arc::new(Mutex::new(Phase::Idle(Instant::now()))));
        let shared = phase.clone();
        let service = service_fn(move |request: http::Request<Incoming>| {
            *shared.lock() = Phase::Receiving(Instant::now());
            let (phase, receipt) = (shared.clone(), BodyReceipt(shared.clone()));
            // The closure changes nothing. It only makes the receipt live as long as the body.
            let request = request.map(|body| body.map_err(move |error| (error, &receipt).0));
            let response = routes.clone().oneshot(request);
            async move {
                let response = response.await;
                *phase.lock() = Phase::Idle(Instant::now());
                response
            }
        });
        let serving = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
        Self { task: AbortOnDropHandle::new(tokio::spawn(async { drop(serving.await) })), phase }
    }

    fn may_stay(&self) -> bool {
        let is_overdue = matches!(*self.phase.lock(), Phase::Idle(at) if at.elapsed() > IDLE_LIMIT);
        !is_overdue && !self.task.is_finished()
    }
}

/// Dropped with a request's body, which is when its handler has all of it that it wants.
struct BodyReceipt(SharedPhase);

impl Drop for BodyReceipt {
    fn drop(&mut self) {
        let mut phase = self.0.lock();
        if let Phase::Receiving(_) = *phase {
            *phase = Phase::Working;
        }
    }
}

impl SharedPhase {
    fn lock(&self) -> MutexGuard<'_, Phase> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
