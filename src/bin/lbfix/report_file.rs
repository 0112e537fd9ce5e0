//! Saves the report where `--report` says.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use lbfix::{Format, INPUT_LIMIT, View};
use same_file::Handle;

use crate::limited::read_file;
use crate::read::has_known_name;
use crate::sources::Sources;

pub const STDOUT: &str = "-";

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

/// A report never overwrites an input or a manifest. What a walk has met and found no manifest in is no input.
fn reason_to_keep(path: &Path, sources: &Sources) -> io::Result<Option<&'static str>> {
    let is_stdin = Handle::stdin().is_ok_and(|stdin| Handle::from_path(path).is_ok_and(|file| file == stdin));
    let bytes = read_file(path, INPUT_LIMIT)?;
    // Kustomizations, patches and values need no apiVersion, and no report is YAML.
    let is_named_so = !bytes.is_empty() && has_known_name(path) && Format::of_file(path) == Format::Text;
    Ok(if lbfix::is_manifest(bytes) {
        Some("it holds a manifest")
    } else if is_stdin || sources.is_named(path) {
        Some("it is one of the inputs")
    } else {
        is_named_so.then_some("it is named like a manifest")
    })
}

/// Helm 4 hides stderr, so even a command line that does not parse gets its report.
pub fn save_usage_error(error: &clap::Error) {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let Some(path) = value_of("--report", &arguments).filter(|path| *path != STDOUT) else {
        return;
    };
    let mut view = View::default();
    view.format = serde_json::from_value(value_of("--report-format", &arguments).into())
        .unwrap_or(Format::of_file(path.as_ref()));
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
            sources.note_named(word.as_ref());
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
