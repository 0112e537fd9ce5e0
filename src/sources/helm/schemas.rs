//! Helm fetches what a `values.schema.json` refers to, so each is set aside under another name. A schema only checks
//! values, and a render is the same without it. Values that lbfix writes are checked, with no reference that leads out.

use std::io::{self, Read};

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use serde_json::Value;

use super::load::LARGEST;
use crate::model::file_names::{is_inside, normalised};

/// Of archives in archives.
const DEEPEST: usize = 16;
const SCHEMA: &str = "values.schema.json";
const SET_ASIDE: &str = ".set-aside";
/// Helm has these in its binary.
const DRAFTS: [&str; 5] = [
    "http://json-schema.org/draft-04/schema#",
    "http://json-schema.org/draft-06/schema#",
    "http://json-schema.org/draft-07/schema#",
    "https://json-schema.org/draft/2019-09/schema",
    "https://json-schema.org/draft/2020-12/schema",
];

/// By its path in a chart.
type PathAndBytes = (String, Vec<u8>);

/// The path of a file below its innermost subchart.
fn in_own_chart(mut path: &str) -> &str {
    while let Some((_, inner)) = path.strip_prefix("charts/").and_then(|rest| rest.split_once('/')) {
        path = inner;
    }
    path
}

pub fn is_subchart_archive(path: &str) -> bool {
    let name = in_own_chart(path).strip_prefix("charts/");
    name.is_some_and(|name| !name.starts_with(['_', '.']) && name.ends_with(".tgz"))
}

/// What Helm may be handed of a chart's file: a schema under another name, and an archive packed again with those in it
/// renamed. `room` is the number of bytes that may still be unpacked.
pub fn set_aside(path: &str, bytes: Vec<u8>, room: &mut u64, depth: usize) -> io::Result<PathAndBytes> {
    Ok(match in_own_chart(path) {
        SCHEMA => (format!("{path}{SET_ASIDE}"), bytes),
        _ if is_subchart_archive(path) => (path.to_owned(), packed(&unpacked(&bytes, room, depth)?)?),
        _ => (path.to_owned(), bytes),
    })
}

/// None if it is no schema that was set aside.
pub fn name_when_restored(path: &str) -> Option<&str> {
    path.strip_suffix(SET_ASIDE).filter(|path| in_own_chart(path) == SCHEMA)
}

/// The reverse, for a render that checks the values.
pub fn restored(path: &str, bytes: &[u8]) -> io::Result<PathAndBytes> {
    if let Some(schema) = name_when_restored(path) {
        let mut value = serde_json::from_slice(bytes)?;
        drop_outer_references(&mut value);
        return Ok((schema.to_owned(), value.to_string().into_bytes()));
    }
    if !is_subchart_archive(path) {
        return Ok((path.to_owned(), bytes.to_vec()));
    }
    let inner = unpacked(bytes, &mut { LARGEST }, 0)?;
    let inner: io::Result<Vec<_>> = inner.iter().map(|(path, bytes)| restored(path, bytes)).collect();
    Ok((path.to_owned(), packed(&inner?)?))
}

fn drop_outer_references(schema: &mut Value) {
    match schema {
        Value::Object(fields) => {
            fields.retain(|key, value| match (key.as_str(), value.as_str()) {
                ("$ref" | "$dynamicRef" | "$recursiveRef", Some(target)) => target.starts_with('#'),
                ("$schema", Some(draft)) => DRAFTS.contains(&draft),
                // With an address of its own, a reference within the schema could mean that address.
                ("$id" | "id", Some(_)) => false,
                _ => true,
            });
            fields.values_mut().for_each(drop_outer_references);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_outer_references),
        _ => {}
    }
}

/// The files of an archive, with the schemas set aside.
pub fn unpacked(archive: &[u8], room: &mut u64, depth: usize) -> io::Result<Vec<PathAndBytes>> {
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
        files.push(set_aside(&path, bytes, room, depth + 1)?);
    }
    Ok(files)
}

/// Helm then sees no name that lbfix has not seen, however an older archive spelt it. It is compressed, as Helm refuses
/// a file of over 5 MiB in a chart.
pub fn packed(files: &[PathAndBytes]) -> io::Result<Vec<u8>> {
    let mut packed = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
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

    #[test]
    fn a_large_subchart_stays_below_the_size_of_file_that_helm_takes() {
        let definitions = "description: one of many fields\n".repeat(200_000).into_bytes();
        assert!(definitions.len() > 5 << 20);
        assert!(packed(&[("crds/all.yaml".to_owned(), definitions)]).unwrap().len() < 1 << 20);
    }

    /// The names and the contents of all files, in inner archives too.
    fn plain_text(archive: &[u8]) -> String {
        let mut text = String::new();
        for entry in tar::Archive::new(flate2::read::GzDecoder::new(archive))
            .entries()
            .unwrap()
        {
            let (mut entry, mut bytes) = (entry.unwrap(), Vec::new());
            let name = entry.path().unwrap().display().to_string();
            entry.read_to_end(&mut bytes).unwrap();
            let contents = if name.ends_with(".tgz") {
                plain_text(&bytes)
            } else {
                String::from_utf8_lossy(&bytes).into()
            };
            text.extend([&name, "\0", &contents]);
        }
        text
    }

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
    fn a_schema_is_set_aside_in_an_archive_in_an_archive() {
        let schema = br##"{"$ref": "https://example.com/REMOTE", "not": {"$ref": "#/LOCAL"}}"##;
        let inner = archive(&[("b/Chart.yaml", b"KEPT"), ("b\\values.schema.json", schema)]);
        let outer = archive(&[("a/charts/b.tgz", &inner), ("a/charts/c/values.schema.json", schema)]);
        let (path, aside) = set_aside("charts/a.tgz", outer.clone(), &mut 100_000, 0).unwrap();
        let text = plain_text(&aside);
        assert!(text.contains("KEPT") && !text.contains("values.schema.json\0"));

        let text = plain_text(&restored(&path, &aside).unwrap().1);
        assert_eq!(text.matches("values.schema.json\0").count(), 2);
        assert!(text.contains("LOCAL") && !text.contains("REMOTE"));
        let error = set_aside("charts/a.tgz", outer, &mut 1000, 0).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::FileTooLarge);
    }

    #[test]
    fn only_a_charts_own_schema_is_one() {
        let is_kept = |path| set_aside(path, Vec::new(), &mut 0, 0).unwrap().0 == path;
        assert!(is_kept("files/values.schema.json") && !is_kept("charts/a/values.schema.json"));
    }
}
