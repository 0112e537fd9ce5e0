//! Reading that stops at a size limit.

use std::fs;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

pub fn read_file(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let file = fs::File::open(path)?;
    let size = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
    if size > limit {
        Err(io::ErrorKind::FileTooLarge.into())
    } else {
        read_stream(file, size, limit)
    }
}

pub fn read_stream(stream: impl Read, expected: usize, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(expected);
    stream.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        Err(io::ErrorKind::FileTooLarge.into())
    } else {
        Ok(bytes)
    }
}

/// The first and the last `count` bytes, joined. It is an error if the file has fewer than `count`.
pub fn read_ends(path: &Path, count: u16) -> io::Result<Vec<u8>> {
    let mut file = fs::File::open(path)?;
    let mut ends = vec![0; 2 * usize::from(count)];
    let (start, end) = ends.split_at_mut(count.into());
    file.read_exact(start)?;
    file.seek(SeekFrom::End(-i64::from(count)))?;
    file.read_exact(end)?;
    Ok(ends)
}
