//! What the commands about one installed plugin share.

use clap::Args;

use super::Outcome;
use crate::host::{Home, Remote};

#[derive(Args)]
pub(super) struct Named {
    /// The plugin's ID
    pub(super) id: String,
}

/// Returns once a running host, if there is one, has restarted or stopped the plugin (R13).
pub(super) async fn tell_running_host(home: &Home, id: &str) -> Outcome {
    let Some(host) = Remote::find(home)? else { return Ok(()) };
    Ok(host.reload_plugin(id).await.map_err(|error| format!("the change is saved, but {error}"))?)
}
