//! JSON lines, which every part of the audit speaks.

use std::io;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufRead, AsyncWrite, AsyncWriteExt};

use super::text::quote;
use crate::process::read_line;

const MAX_LINE_BYTES: usize = 32 << 20;

pub(super) async fn send(
    writer: &mut (impl AsyncWrite + Unpin),
    message: &impl Serialize,
) -> io::Result<()> {
    writer.write_all((serde_json::to_string(message)? + "\n").as_bytes()).await
}

/// The next message. The end of the stream is an error.
pub(super) async fn receive<T: DeserializeOwned>(
    reader: &mut (impl AsyncBufRead + Unpin),
) -> io::Result<T> {
    let line = read_line(reader, MAX_LINE_BYTES).await?;
    let line = line.ok_or_else(|| io::Error::other("it ended with no reply"))?;
    serde_json::from_slice(&line).map_err(|_| {
        let junk = quote(String::from_utf8_lossy(&line).trim_end());
        io::Error::other(format!("it printed {junk} in place of a reply"))
    })
}
