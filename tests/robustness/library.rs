//! Runs a case's arguments through the library, which is many times faster than starting the binary.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use lbfix::{Format, Input, Origin, Settings, View};
use serde_json::Value;

use crate::support::case::Case;
use crate::support::object::{items, text};

pub struct Run {
    /// Whether the input or the config was refused as a whole.
    pub is_refused: bool,
    pub output: String,
    /// The warnings and errors.
    pub findings: BTreeSet<Finding>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    pub code: String,
    pub message: String,
    /// Which document of the input it points at, if any.
    pub document: Option<usize>,
    /// The name of its object, which tells the items of a list apart.
    pub name: String,
    /// As the report spells it: `spec.rules[0].host`.
    pub field: String,
}

impl Finding {
    fn read(finding: &Value, input: &str) -> Self {
        let location = &finding["location"];
        let line = location["line"].as_u64().filter(|_| location["file"] == "input.yaml");
        let separators_above = |line: u64| input.lines().take(line as usize).filter(|line| *line == "---").count();
        Self {
            code: text(&finding["code"]).into(),
            message: text(&finding["message"]).into(),
            document: line.map(separators_above),
            name: text(&finding["object"]["name"]).into(),
            field: text(&finding["field"]).into(),
        }
    }
}

/// Runs under `--fail-on never`, so that there is always output to look at. An error is a panic's message.
pub fn run(case: &Case, input: &str) -> Result<Run, String> {
    let settings = settings(&case.args());
    let read = |path: &Path| {
        let file = case.file(path.to_string_lossy().trim_start_matches("./"));
        file.map(Vec::from).ok_or_else(|| std::io::ErrorKind::NotFound.into())
    };
    let attempt = || {
        let outcome = lbfix::run(
            vec![Input::new("input.yaml", Ok(input.into()), Origin::Named)],
            &settings,
            &read,
        );
        let mut view = View::default();
        // Rendered only because it, too, must not panic.
        outcome.report(view);
        (view.format, view.quiet) = (Format::Json, true);
        let report: Value = serde_json::from_str(&outcome.report(view)).unwrap();
        Run {
            is_refused: outcome.exit_code() == 2,
            output: String::from_utf8(outcome.manifests().to_vec()).unwrap(),
            findings: items(&report["findings"])
                .iter()
                .map(|finding| Finding::read(finding, input))
                .collect(),
        }
    };
    catch_unwind(AssertUnwindSafe(attempt)).map_err(|panic| {
        let message = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        format!("panic: {}", message.unwrap_or_default())
    })
}

fn settings(args: &[String]) -> Settings {
    let mut settings = Settings::default();
    settings.fail_on = Some("never".into());
    let mut words = args.iter().flat_map(|arg| match arg.split_once('=') {
        Some((flag, value)) if arg.starts_with("--") => vec![flag, value],
        _ => vec![arg.as_str()],
    });
    while let Some(flag) = words.next() {
        let mut value = || {
            words
                .next()
                .unwrap_or_else(|| panic!("{flag} needs a value"))
                .to_string()
        };
        match flag {
            "-c" | "--config" => settings.config = Some(value().into()),
            "--set" => settings.set.push(value()),
            "--enable" => settings.enable.extend(value().split(',').map(String::from)),
            "--only" => settings.only.extend(value().split(',').map(String::from)),
            "--skip" => settings.skip.extend(value().split(',').map(String::from)),
            "--kube-version" => settings.kube_version = Some(value()),
            "-n" | "--namespace" => settings.namespace = Some(value()),
            // These decide only how the result is delivered.
            "--fail-on" | "--report" | "--report-format" => _ = value(),
            "--check" | "--diff" | "-q" | "--quiet" => {}
            // The case's own input is the one that is damaged.
            path if !path.starts_with('-') => {}
            _ => panic!("teach tests/robustness/library.rs the argument {flag}"),
        }
    }
    settings
}
