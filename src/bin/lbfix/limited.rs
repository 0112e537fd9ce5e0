//! Reading that stops at a size limit.

use std::fs;
use std::io::{self, Read};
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
