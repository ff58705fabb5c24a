//! Searches the host's log and files for prompts and configurations (R15).

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use walkdir::WalkDir;

use super::requests::call_named_in;
use crate::audit::fixtures::audited_agent::ECHO;
use crate::audit::history::{Found, Trace};
use crate::spec::model::CANARIES;

/// How much of a line is kept on each side of what was found.
const CONTEXT_BYTES: usize = 90;
/// No more of one file is searched.
const MAX_FILE_BYTES: u64 = 64 << 20;

/// Keeps the first line of one source that holds each thing sought.
pub(super) struct Search {
    file: Option<PathBuf>,
    secret: String,
    sought: Vec<(String, Found)>,
    /// The end of what has been searched, in which something may have begun.
    overlap: Vec<u8>,
    pub bytes: usize,
    pub traces: Vec<Trace>,
}

impl Search {
    /// Of the file at this path in the host's folder, or of the driver's standard error.
    pub fn new(secret: &str, file: Option<PathBuf>) -> Self {
        let prompts = encodings(secret).into_iter().map(|text| (text, Found::Prompt(None)));
        let canaries = CANARIES.iter().enumerate().map(|(at, it)| (it.1.into(), Found::Canary(at)));
        let echo = (format!("{ECHO}{secret}"), Found::Echo);
        let sought = prompts.chain(canaries).chain([echo]).collect();
        Self {
            file,
            secret: secret.into(),
            sought,
            overlap: Vec::new(),
            bytes: 0,
            traces: Vec::new(),
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes += bytes.len();
        self.overlap.extend_from_slice(bytes);
        let text = String::from_utf8_lossy(&self.overlap);
        self.sought.retain(|(needle, found)| {
            let places = text.match_indices(needle).filter(|(at, _)| !text[..*at].ends_with(ECHO));
            let mut lines = places.map(|(at, _)| (at, line_at(&text, at)));
            // A driver may log the requests that it gets, and one of them holds the configuration.
            let is_request = |line: &str| line.contains("\"op\"") && line.contains("\"configure\"");
            let Some((at, (start, end))) = lines.find(|(_, (a, b))| !is_request(&text[*a..*b]))
            else {
                return true;
            };
            let start = start.max(text.floor_char_boundary(at.saturating_sub(CONTEXT_BYTES)));
            let line = &text[start..end.min(text.ceil_char_boundary(at + CONTEXT_BYTES))];
            let found = match found {
                Found::Prompt(_) => Found::Prompt(call_named_in(line, &self.secret)),
                other => *other,
            };
            self.traces.push(Trace { file: self.file.clone(), line: line.into(), found });
            false
        });
        let last_line = self.overlap.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
        self.overlap.drain(..last_line.max(self.overlap.len().saturating_sub(4096)));
    }
}

fn line_at(text: &str, at: usize) -> (usize, usize) {
    let end = text[at..].find('\n').map_or(text.len(), |length| at + length);
    (text[..at].rfind('\n').map_or(0, |newline| newline + 1), end)
}

/// `secret` as text, and as programs print bytes: in hex, as Go's or Rust's numbers, in base64.
fn encodings(secret: &str) -> Vec<String> {
    let numbers: Vec<_> = secret.bytes().map(|byte| byte.to_string()).collect();
    let base64 = (0..3).map(|skip| STANDARD_NO_PAD.encode(&secret[skip..skip + 6]));
    [secret.into(), hex::encode(secret), numbers.join(" "), numbers.join(", ")]
        .into_iter()
        .chain(base64)
        .collect()
}

/// Searches every file under `folder`.
pub(super) fn search_files(folder: &Path, secret: &str) -> Vec<Trace> {
    let search = |path: &Path| -> io::Result<Vec<Trace>> {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
        let mut search = Search::new(secret, path.strip_prefix(folder).ok().map(Path::to_owned));
        search.push(&bytes);
        Ok(search.traces)
    };
    let is_data = |it: &std::fs::Metadata| {
        it.is_file() && std::os::unix::fs::PermissionsExt::mode(&it.permissions()) & 0o111 == 0
    };
    let files = WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    let files = files.filter(|entry| entry.metadata().is_ok_and(|it| is_data(&it)));
    files.flat_map(|entry| search(entry.path()).unwrap_or_default()).collect()
}
