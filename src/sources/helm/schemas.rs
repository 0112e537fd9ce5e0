//! Keeps every `values.schema.json` from Helm, which fetches what a schema refers to. A schema only checks values,
//! so a render is the same without it.

use std::io::{self, Read};

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;

use crate::model::file_names::{is_inside, normalised};

/// Of archives in archives.
const DEEPEST: usize = 16;

/// The path of a file below its innermost subchart.
fn in_own_chart(mut path: &str) -> &str {
    while let Some((_, inner)) = path.strip_prefix("charts/").and_then(|rest| rest.split_once('/')) {
        path = inner;
    }
    path
}

/// What Helm may be handed of a chart's file: None for a schema, and an archive packed again without those in it.
/// `room` is the number of bytes that may still be unpacked.
pub fn stripped(path: &str, bytes: Vec<u8>, room: &mut u64) -> io::Result<Option<Vec<u8>>> {
    strip(path, bytes, room, 0)
}

fn strip(path: &str, bytes: Vec<u8>, room: &mut u64, depth: usize) -> io::Result<Option<Vec<u8>>> {
    let own = in_own_chart(path);
    let subchart = own.strip_prefix("charts/").filter(|name| !name.starts_with(['_', '.']));
    match subchart {
        _ if own == "values.schema.json" => Ok(None),
        Some(name) if name.ends_with(".tgz") => packed(&unpacked(&bytes, room, depth)?).map(Some),
        _ => Ok(Some(bytes)),
    }
}

/// The files of an archive, without the schemas.
pub fn unpacked(archive: &[u8], room: &mut u64, depth: usize) -> io::Result<Vec<(String, Vec<u8>)>> {
    let mut plain = Vec::new();
    let size = MultiGzDecoder::new(archive).take(*room + 1).read_to_end(&mut plain)? as u64;
    *room = room
        .checked_sub(size)
        .filter(|_| depth < DEEPEST)
        .ok_or(io::ErrorKind::FileTooLarge)?;
    let mut files = Vec::new();
    for entry in tar::Archive::new(&plain[..]).entries()? {
        let mut entry = entry?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).replace('\\', "/");
        // The first folder is the chart's own.
        let Some((_, path)) = name.split_once('/').filter(|_| entry.header().entry_type().is_file()) else {
            continue;
        };
        let (path, mut bytes) = (normalised(path), Vec::new());
        entry.read_to_end(&mut bytes)?;
        if !is_inside(&path, "") {
            return Err(io::Error::other("a path leads out of the archive"));
        }
        files.extend(strip(&path, bytes, room, depth + 1)?.map(|bytes| (path, bytes)));
    }
    Ok(files)
}

/// Helm then sees no name that lbfix has not seen, however an older archive spelt it.
pub fn packed(files: &[(String, Vec<u8>)]) -> io::Result<Vec<u8>> {
    let mut packed = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
    for (path, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o644);
        packed.append_data(&mut header, format!("chart/{path}"), &bytes[..])?;
    }
    packed.into_inner()?.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn archive(files: &[(&str, &[u8])]) -> Vec<u8> {
        let mut packed = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
        for (path, bytes) in files {
            let mut header = tar::Header::new_gnu();
            header.set_size(bytes.len() as u64);
            packed.append_data(&mut header, path, *bytes).unwrap();
        }
        packed.into_inner().unwrap().finish().unwrap()
    }

    #[test]
    fn a_schema_goes_from_an_archive_in_an_archive() {
        let inner = archive(&[("b/Chart.yaml", b"KEPT"), ("b\\values.schema.json", b"REMOTE")]);
        let outer = archive(&[("a/charts/b.tgz", &inner), ("a/charts/c/values.schema.json", b"REMOTE")]);
        let result = stripped("charts/a.tgz", outer.clone(), &mut 100_000).unwrap().unwrap();
        let text = String::from_utf8_lossy(&result);
        assert!(text.contains("KEPT") && !text.contains("REMOTE"));
        assert_eq!(
            stripped("charts/a.tgz", outer, &mut 1000).unwrap_err().kind(),
            io::ErrorKind::FileTooLarge
        );
    }

    #[test]
    fn only_a_charts_own_schema_is_one() {
        let is_kept = |path| stripped(path, Vec::new(), &mut 0).unwrap().is_some();
        assert!(is_kept("files/values.schema.json") && !is_kept("charts/a/values.schema.json"));
    }
}
