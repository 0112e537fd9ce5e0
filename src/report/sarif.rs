//! SARIF 2.1.0, for code scanning. Each change is a result too, under its overlay's name.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Report, Verdict, View, escaped};
use crate::manual;
use crate::model::Location;

pub fn render(report: &Report, view: View) -> String {
    // GitHub refuses the whole file if one result has no location.
    let fallback = Location {
        file: report.main_file.clone(),
        ..Location::default()
    };
    let mut rules = BTreeSet::new();
    let mut results = Vec::new();
    for finding in report.shown_findings(view) {
        rules.insert(finding.code.name);
        let help = if finding.help.is_empty() {
            String::new()
        } else {
            format!(". Help: {}", finding.help)
        };
        let message = finding.headline() + &help;
        let location = finding
            .location
            .as_ref()
            .filter(|location| !location.file.is_empty())
            .unwrap_or(&fallback);
        results.push(result(finding.code.name, finding.severity.name(), &message, location));
    }
    let level = if report.verdict == Verdict::Changes {
        "error"
    } else {
        "note"
    };
    for change in report.shown_changes(view) {
        for (overlay, why) in &change.reasons {
            rules.insert(overlay);
            results.push(result(
                overlay,
                level,
                &format!("{}: {why}", change.object),
                &change.location,
            ));
        }
    }
    let rule = |id: &str| {
        let help = manual::explain(id).unwrap_or_default();
        json!({"id": id, "shortDescription": {"text": manual::gist(&help)}, "help": {"text": help}})
    };
    let document = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "lbfix",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.into_iter().map(rule).collect::<Value>(),
            }},
            "invocations": [{
                "executionSuccessful": report.verdict != Verdict::Refused,
                "exitCode": report.verdict.exit_code(),
            }],
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    });
    format!("{document:#}\n")
}

fn result(rule: &str, level: &str, message: &str, location: &Location) -> Value {
    // In a SARIF message `[text](target)` is a link and `{0}` a placeholder.
    let message = escaped(message)
        .replace("](", "\\](")
        .replace('{', "{{")
        .replace('}', "}}");
    json!({"ruleId": rule, "level": level, "message": {"text": message}, "locations": [physical(location)]})
}

fn physical(location: &Location) -> Value {
    let region = json!({"startLine": location.line.max(1), "startColumn": location.column.max(1)});
    json!({"physicalLocation": {"artifactLocation": {"uri": uri(&location.file)}, "region": region}})
}

fn uri(path: &str) -> String {
    let is_unreserved = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~/".contains(&byte);
    let encode = |byte: u8| {
        if is_unreserved(byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    scheme.to_owned() + &path.bytes().map(encode).collect::<String>()
}
