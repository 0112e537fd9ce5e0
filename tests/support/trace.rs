//! Reads what `--trace` prints as the answer that a client would get.

use std::path::Path;

use super::command;

#[derive(Debug, PartialEq)]
pub enum Answer {
    /// `NAMESPACE/SERVICE:PORT` of each backend that may get it.
    Backends(Vec<String>),
    Redirect,
    NotFound,
    /// The proxy gives it itself.
    Fixed,
    /// `NAMESPACE/SERVICE` of an ExternalName, whose port the trace does not follow.
    Outside(String),
}

pub fn answer(manifests: &Path, url: &str) -> Answer {
    let run = command::run(command::lbfix().args(["--trace", url]).arg(manifests), "");
    // A redirect to HTTPS is followed in a paragraph of its own.
    let first = run.stdout.split("\n\n").next().unwrap();
    let backend = |line: &str| {
        let (service, rest) = line.strip_prefix("  service     Service ")?.split_once(": port ")?;
        Some(format!("{service}:{}", rest.split(' ').next()?))
    };
    let backends: Vec<String> = first.lines().filter_map(backend).collect();
    if first.contains("by the proxy itself") {
        Answer::Fixed
    } else if first.contains("\n  answered ") {
        Answer::Redirect
    } else if let Some((start, _)) = first.split_once(": an alias of ") {
        Answer::Outside(start.rsplit(' ').next().unwrap().to_owned())
    } else if run.code == Some(1) && first.contains("404") {
        Answer::NotFound
    } else {
        assert!(
            run.is_ok() && !backends.is_empty(),
            "{url} in {}:\n{}{}",
            manifests.display(),
            run.stdout,
            run.stderr
        );
        Answer::Backends(backends)
    }
}
