//! Reads a file with holes, as macOS's tar stores it: GNU sparse format 1.0, under a made-up name.
//! Linkers leave such holes in executables. The `tar` crate reads only an older format.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;
use std::path::PathBuf;

const BLOCK_BYTES: usize = 512;
/// Room in the map for thousands of holes.
const MAX_MAP_BYTES: usize = 64 << 10;

/// What an entry's extended header says of a sparse file.
pub(super) struct SparseFile {
    pub(super) name: PathBuf,
    pub(super) bytes: u64,
}

impl SparseFile {
    /// `None` for any other entry.
    pub(super) fn of(entry: &mut tar::Entry<impl Read>) -> Option<Self> {
        // Asking reads the content of an entry that is itself an extended header.
        entry.header().entry_type().is_file().then_some(())?;
        let records = Vec::from_iter(entry.pax_extensions().ok()??.flatten());
        let value = |key| records.iter().find(|record| record.key() == Ok(key))?.value().ok();
        (value("GNU.sparse.major")? == "1").then_some(())?;
        let bytes = value("GNU.sparse.realsize")?.parse().ok()?;
        Some(Self { name: value("GNU.sparse.name")?.into(), bytes })
    }

    /// The file's content, with zeros in its holes.
    pub(super) fn expand(&self, mut stored: impl Read) -> io::Result<impl Read> {
        // The map is lines of numbers: a count, then each stored part's offset and length.
        let (mut map, mut numbers) = (String::new(), Vec::<u64>::new());
        let invalid = || io::Error::other("the map of its holes is malformed");
        while numbers.first().is_none_or(|count| (numbers.len() as u64 - 1) / 2 < *count) {
            let mut block = [0; BLOCK_BYTES];
            stored.read_exact(&mut block)?;
            map += &String::from_utf8_lossy(&block);
            let lines = map.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
            let parsed = lines.map(|line| line.parse().ok()).collect::<Option<_>>();
            numbers = parsed.filter(|_| map.len() <= MAX_MAP_BYTES).ok_or_else(invalid)?;
        }
        let (mut parts, mut end) = (VecDeque::new(), 0);
        for &[offset, length] in numbers[1..].as_chunks().0 {
            if offset < end || offset.saturating_add(length) > self.bytes {
                return Err(invalid());
            }
            end = offset + length;
            parts.push_back(offset..end);
        }
        parts.push_back(self.bytes..self.bytes);
        Ok(Expanded { stored, parts, position: 0 })
    }
}

struct Expanded<R> {
    stored: R,
    /// Where in the file the stored bytes belong.
    parts: VecDeque<Range<u64>>,
    position: u64,
}

impl<R: Read> Read for Expanded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.parts.pop_front_if(|part| part.end == self.position).is_some() {}
        let count = match self.parts.front() {
            None => 0,
            Some(part) if self.position < part.start => {
                io::repeat(0).take(part.start - self.position).read(buffer)?
            }
            Some(part) => (&mut self.stored).take(part.end - self.position).read(buffer)?,
        };
        self.position += count as u64;
        Ok(count)
    }
}
