//! The report for programs. Within a `version`, keys are only ever added.

use serde_json::{Value, json};

use super::{Action, Change, Report, View, brief, escaped};
use crate::model::{Finding, Location, ObjectName, Severity};

const VERSION: u32 = 1;

pub fn render(report: &Report, view: View) -> String {
    let document = json!({
        "version": VERSION,
        "exitCode": report.verdict.exit_code(),
        "summary": {
            "objects": report.objects,
            "changed": report.count_changes(Action::Changed),
            "added": report.count_changes(Action::Added),
            "removed": report.count_changes(Action::Removed),
            "errors": report.count(Severity::Error),
            "warnings": report.count(Severity::Warning),
            "notes": report.count(Severity::Note),
            "files": brief::by_file(&report.changes).into_iter().map(|(file, _)| text(file)).collect::<Value>(),
            "notExamined": report.unexamined,
        },
        "findings": report.shown_findings(view).map(finding).collect::<Value>(),
        "changes": report.shown_changes(view).iter().map(change).collect::<Value>(),
    });
    format!("{document:#}\n")
}

/// Null for an empty string.
fn text(text: &str) -> Value {
    if text.is_empty() { Value::Null } else { escaped(text).into() }
}

pub fn object(name: &ObjectName) -> Value {
    json!({
        "apiVersion": text(&name.api_version),
        "kind": text(&name.kind),
        "name": text(&name.name),
        "namespace": text(&name.namespace),
    })
}

fn location(location: &Location) -> Value {
    let known = |number: usize| (number > 0).then_some(number);
    json!({
        "file": text(&location.file),
        "line": known(location.line),
        "column": known(location.column),
        "source": location.template.as_deref().map(text),
    })
}

fn finding(finding: &Finding) -> Value {
    json!({
        "code": finding.code.name,
        "severity": finding.severity.name(),
        "overlay": finding.overlay,
        "object": finding.object.as_ref().map(|(_, name)| object(name)),
        "field": text(&finding.field.to_string()),
        "location": finding.location.as_ref().map(location),
        "message": text(&finding.message),
        "help": text(&finding.help),
        "builds": finding.builds.iter().map(|build| text(build)).collect::<Value>(),
    })
}

fn change(change: &Change) -> Value {
    let reasons = change.reasons.iter().map(|(overlay, why)| json!({"overlay": overlay, "why": text(why)}));
    json!({
        "action": change.action.name(),
        "object": object(&change.object),
        "location": location(&change.location),
        "reasons": reasons.collect::<Value>(),
        "diff": change.diff(),
    })
}
