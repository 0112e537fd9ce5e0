//! Saves the report where `--report` says.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use lbfix::{INPUT_LIMIT, View};
use regex::Regex;
use same_file::Handle;
use serde::de::IgnoredAny;

use crate::limited::{read_ends, read_file};
use crate::read::has_known_name;
use crate::sources::Sources;

const SUMMARY: &str = r"(\d+ objects? read,|stopped by \d+ errors?)";
const START_OF_PAGE: &str = "<!doctype html>\n<!-- A report of lbfix -->";
const END_BYTES: u16 = 4096;

/// `lbfix --report app.yaml` is an easy slip, and must not cost the manifest.
pub fn save(path: &Path, report: impl FnOnce(&mut dyn Write) -> io::Result<()>, sources: &Sources) -> io::Result<()> {
    if path.is_file()
        && let Some(reason) = reason_to_keep(path, sources)?
    {
        return Err(io::Error::other(reason));
    }
    sources.forget(path);
    let mut file = io::BufWriter::with_capacity(64 << 10, fs::File::create(path)?);
    report(&mut file).and_then(|()| file.flush())
}

fn reason_to_keep(path: &Path, sources: &Sources) -> io::Result<Option<&'static str>> {
    let is_stdin = Handle::stdin().is_ok_and(|stdin| Handle::from_path(path).is_ok_and(|file| file == stdin));
    let is_named = if is_stdin { Some(true) } else { sources.is_named(path) };
    // A text report or a page shows at its ends what it is, so a large one need not be read beside the run's own memory.
    let is_long_report = |ends: &str| is_text_report(ends) || ends.starts_with(START_OF_PAGE);
    if is_named != Some(true)
        && read_ends(path, END_BYTES).is_ok_and(|ends| is_long_report(&String::from_utf8_lossy(&ends)))
    {
        return Ok(None);
    }
    // Without its NULs, UTF-16 shows the same words.
    let mut bytes = read_file(path, INPUT_LIMIT)?;
    bytes.retain(|&byte| byte != 0);
    let text = String::from_utf8_lossy(&bytes);
    let is_json = path
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
    Ok(match is_named {
        // A walk meets the report of the run before.
        None | Some(false) if text.trim().is_empty() || is_report(&text) => None,
        _ if has(r#"apiVersion["']?\s*:"#, &text) => Some("it holds a manifest"),
        Some(_) => Some("it is one of the inputs"),
        // Kustomizations, patches and overlays need no apiVersion.
        None if has_known_name(path) && !is_json => Some("it is named like an input, and is no earlier report"),
        None => None,
    })
}

fn has(pattern: &str, text: &str) -> bool {
    Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(text))
}

fn is_report(text: &str) -> bool {
    if let Ok(keys) = serde_json::from_str::<HashMap<String, IgnoredAny>>(text) {
        let has_all = |wanted: [&str; 2]| wanted.iter().all(|key| keys.contains_key(*key));
        return !keys.contains_key("apiVersion") && (has_all(["exitCode", "findings"]) || has_all(["version", "runs"]));
    }
    is_text_report(text) || has(&format!(r"\A## lbfix\n\n{SUMMARY}"), text)
}

fn is_text_report(text: &str) -> bool {
    has(r"\A(lbfix: |(changed|added|removed): |(error|warning|note)\[)", text)
        && has(
            &format!("^lbfix: {SUMMARY}"),
            text.lines().next_back().unwrap_or_default(),
        )
}

/// Helm 4 hides stderr, so even a command line that does not parse gets its report.
pub fn save_usage_error(error: &clap::Error) {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let Some(path) = value_of("--report", &arguments) else {
        return;
    };
    let mut view = View::default();
    view.format = serde_json::from_value(value_of("--report-format", &arguments).into()).unwrap_or_default();
    let text = error.to_string();
    let lines = text
        .lines()
        .map(str::trim)
        .take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
    let message = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("; ");
    // Any other word may have been meant as an input.
    let sources = Sources::new(false);
    for (before, word) in arguments.iter().zip(&arguments[1..]) {
        if before != "--report" {
            sources.note(word.as_ref(), None, true);
        }
    }
    let report = view.usage_error(message.trim_start_matches("error: "), "see `lbfix --help`");
    // The usage error goes to stderr whether or not this succeeds.
    _ = save(path.as_ref(), |file| file.write_all(report.as_bytes()), &sources);
}

/// The last `FLAG VALUE` or `FLAG=VALUE`.
fn value_of<'a>(flag: &str, arguments: &'a [OsString]) -> Option<&'a str> {
    arguments
        .iter()
        .enumerate()
        .rev()
        .find_map(|(index, argument)| match argument.to_str()?.strip_prefix(flag)? {
            "" => arguments
                .get(index + 1)?
                .to_str()
                .filter(|value| !value.starts_with('-')),
            rest => rest.strip_prefix('='),
        })
}
