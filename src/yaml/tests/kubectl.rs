//! The writer's proof cannot see a misreading that it shares, so here the real kubectl is the reader.
//! `scripts/test-real` installs it and runs these.

use std::collections::BTreeMap;
use std::process::Command;

use fastrand::Rng;
use serde_json::Value;

use super::generate::document;
use super::parse_with_spans;
use super::properties::{edit, seeds};
use super::untidy::untidy;
use crate::engine::Moves;
use crate::output::concatenate;
use crate::yaml::breaks::respelt;
use crate::yaml::{Parsed, rewrite, style_of};

const HEADER_KEYS: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// A generated document, two times in three an untidy one, as an object that is named after its seed.
fn object(seed: u64, rng: &mut Rng) -> String {
    let mut text = document(rng).text;
    if rng.usize(..3) > 0 {
        text = untidy(rng, &text);
    }
    match text.strip_prefix('{') {
        Some(rest) => {
            format!(r#"{{"apiVersion":"example.com/v1","kind":"Probe","metadata":{{"name":"{seed}"}},{rest}"#)
        }
        None => format!("apiVersion: example.com/v1\nkind: Probe\nmetadata: {{name: '{seed}'}}\n{text}"),
    }
}

/// The objects that kubectl reads from these files, by their seeds. A file that it refuses gives none.
fn read_by_kubectl<'t>(files: impl Iterator<Item = &'t str>) -> BTreeMap<u64, Value> {
    let folder = tempfile::tempdir().unwrap();
    for (index, text) in files.enumerate() {
        std::fs::write(folder.path().join(format!("{index}.yaml")), text).unwrap();
    }
    let arguments = [
        "patch",
        "--local",
        "--type=merge",
        "--patch={}",
        "--output=json",
        "--filename=.",
    ];
    let run = Command::new("kubectl")
        .args(arguments)
        .current_dir(&folder)
        .output()
        .expect("kubectl is on PATH");
    let objects = serde_json::Deserializer::from_slice(&run.stdout)
        .into_iter::<Value>()
        .map(Result::unwrap);
    objects
        .map(|object| (object["metadata"]["name"].as_str().unwrap().parse().unwrap(), object))
        .collect()
}

/// Each text with what lbfix takes it to mean, or None if lbfix refuses it.
type Readings = BTreeMap<u64, (String, Option<Value>)>;

fn assert_alike(readings: &Readings, by_kubectl: &BTreeMap<u64, Value>) {
    let mut faults = Vec::new();
    for (seed, (text, ours)) in readings {
        if ours.as_ref() != by_kubectl.get(seed) {
            let show = |value: Option<&Value>| value.map_or("refused".to_owned(), Value::to_string);
            faults.push(format!(
                "{text:?}\nlbfix:   {}\nkubectl: {}",
                show(ours.as_ref()),
                show(by_kubectl.get(seed))
            ));
        }
    }
    faults.sort_by_key(String::len);
    assert!(
        faults.is_empty(),
        "{} differ, such as\n{}",
        faults.len(),
        faults[..faults.len().min(10)].join("\n\n")
    );
    assert!(
        by_kubectl.len() * 2 > readings.len(),
        "kubectl read only {} of {}",
        by_kubectl.len(),
        readings.len()
    );
}

fn assert_alike_as_files(readings: &Readings) {
    assert_alike(
        readings,
        &read_by_kubectl(readings.values().map(|(text, _)| text.as_str())),
    );
}

fn as_generated() -> Readings {
    let read = |seed| {
        let text = object(seed, &mut Rng::with_seed(seed));
        match parse_with_spans(&text) {
            // The difference that docs/yaml.md lists as `block-hdr-nextline`.
            Err(_) if ["\n|", "\n>"].iter().any(|header| respelt(&text).contains(header)) => None,
            parsed => Some((seed, (text, parsed.ok().map(|parsed| parsed.value)))),
        }
    };
    seeds().filter_map(read).collect()
}

/// Random edits of all but the header, which kubectl needs.
fn edited(rng: &mut Rng, parsed: &Parsed) -> (Value, Moves) {
    let (mut header, mut body) = (parsed.value.clone(), parsed.value.clone());
    header
        .as_object_mut()
        .unwrap()
        .retain(|key, _| HEADER_KEYS.contains(&key.as_str()));
    body.as_object_mut()
        .unwrap()
        .retain(|key, _| !HEADER_KEYS.contains(&key.as_str()));
    let mut moves = Moves::default();
    for _ in 0..rng.usize(1..5) {
        edit(rng, &mut body, &mut moves);
    }
    header.as_object_mut().unwrap().append(body.as_object_mut().unwrap());
    (header, moves)
}

#[test]
#[ignore = "needs kubectl: scripts/test-real"]
fn kubectl_reads_and_refuses_what_lbfix_does() {
    assert_alike_as_files(&as_generated());
}

#[test]
#[ignore = "needs kubectl: scripts/test-real"]
fn kubectl_reads_an_edit_as_it_was_meant() {
    let mut readings = Readings::new();
    let mut reprinted = Vec::new();
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        let text = object(seed, &mut rng);
        let Ok(parsed) = parse_with_spans(&text) else { continue };
        let (new, moves) = edited(&mut rng, &parsed);
        let written = rewrite(&text, &parsed, &new, &moves, &style_of(&text, &parsed, "\n"));
        let written = written.unwrap_or_else(|| panic!("unwritable: {text:?}\nwanted {new}"));
        reprinted.extend(written.reprinted.then(|| format!("{text:?}\nwanted {new}")));
        readings.insert(seed, (written.text, Some(new)));
    }
    assert_alike_as_files(&readings);
    assert!(
        reprinted.len() * 1000 <= readings.len(),
        "too many were printed afresh:\n{}",
        reprinted.join("\n\n")
    );
}

#[test]
#[ignore = "needs kubectl: scripts/test-real"]
fn kubectl_reads_files_the_same_once_they_are_one_stream() {
    let mut readings = as_generated();
    readings.retain(|_, (_, value)| value.is_some());
    let texts: Vec<&str> = readings.values().map(|(text, _)| text.as_str()).collect();
    let streams: Vec<String> = texts
        .chunks(3)
        .map(|files| concatenate(files.iter().map(|&text| text.into())))
        .collect();
    assert_alike(&readings, &read_by_kubectl(streams.iter().map(String::as_str)));
}
