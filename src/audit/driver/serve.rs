//! The drivers' end of the protocol.

use std::io::{self, Write};
use std::path::Path;

use serde_json::Value;

use super::protocol::{Request, Response, VERSION};
use crate::audit::Error;

/// A host under a driver's control.
pub(super) trait Driven: Sized {
    async fn handle(&mut self, request: Request) -> Result<Response, Error>;
    async fn stop(self);
}

/// Answers requests on standard input until it ends. `start` gives the host, and its name and
/// version, from the scratch folder and the agent.
pub(super) async fn serve<H: Driven>(
    start: impl AsyncFnOnce(&Path, &Path) -> Result<(H, Value), Error>,
) -> Result<(), Error> {
    let Some(Request::Start { protocol: VERSION, folder, agent }) = receive().await? else {
        return Err(format!("the first request must be \"start\", of protocol {VERSION}").into());
    };
    let (mut host, started) = match start(&folder, &agent).await {
        Ok(started) => started,
        Err(error) => return send(&Response::Error(error.to_string())),
    };
    let converse = async {
        send(&Response::Ok(started))?;
        while let Some(request) = receive().await? {
            send(
                &host
                    .handle(request)
                    .await
                    .unwrap_or_else(|error| Response::Error(error.to_string())),
            )?;
        }
        Ok(())
    };
    let conversed = converse.await;
    host.stop().await;
    conversed
}

async fn receive() -> Result<Option<Request>, Error> {
    let line = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await?.transpose()?;
    Ok(line.map(|line| serde_json::from_str(&line)).transpose()?)
}

fn send(reply: &Response) -> Result<(), Error> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(reply)?)?)
}
