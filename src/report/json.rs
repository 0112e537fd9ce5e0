//! The report for programs. Within a `version`, keys are only ever added.

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::{Change, ChangeKind, Report, View, brief, escaped};
use crate::model::{ExampleRequest, Finding, Location, ObjectName, Severity, Version};

pub(super) const VERSION: u32 = 1;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct JsonReport<'r> {
    version: u32,
    exit_code: u8,
    summary: Value,
    findings: Value,
    clusters: Value,
    #[serde(serialize_with = "one_by_one")]
    changes: Vec<&'r Change>,
}

/// All changes together, as values, would take several times the room of the report.
fn one_by_one<S: Serializer>(changes: &[&Change], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(changes.iter().copied().map(change))
}

pub fn render(report: &Report, view: View) -> String {
    let summary = json!({
        "objects": report.objects,
        "changed": report.count_changes(ChangeKind::Changed),
        "added": report.count_changes(ChangeKind::Added),
        "removed": report.count_changes(ChangeKind::Removed),
        "errors": report.count(Severity::Error),
        "warnings": report.count(Severity::Warning),
        "notes": report.count(Severity::Note),
        "files": brief::by_file(&report.changes).into_iter().map(|(file, _)| text(file)).collect::<Value>(),
        "kubeVersion": report.kube_version.map(Version::line),
        "kubeVersionAssumed": report.is_kube_version_assumed,
        "foundConfig": report.found_config.as_deref().map(text),
        "inBaseline": report.in_baseline,
        "charts": report.proofs,
        "notExamined": report.unexamined,
    });
    let document = JsonReport {
        version: VERSION,
        exit_code: report.verdict.exit_code(),
        summary,
        findings: report.shown_findings(view).map(finding).collect(),
        clusters: report.hosts.as_json(),
        changes: report.shown_changes(view),
    };
    printed(&document)
}

pub(super) fn printed(document: &impl Serialize) -> String {
    // Only a map with keys that are no strings can fail.
    serde_json::to_string_pretty(document).unwrap_or_default() + "\n"
}

/// What `--routes` prints.
pub fn routes(report: &Report) -> String {
    printed(&json!({"version": VERSION, "clusters": report.hosts.as_json(), "notExamined": report.unexamined}))
}

/// Null for an empty string.
pub(super) fn text(text: &str) -> Value {
    if text.is_empty() {
        Value::Null
    } else {
        escaped(text).into()
    }
}

pub fn object(name: &ObjectName) -> Value {
    json!({
        "apiVersion": text(&name.api_version),
        "kind": text(&name.kind),
        "name": text(&name.name),
        "namespace": text(&name.namespace),
    })
}

pub(super) fn location(location: &Location) -> Value {
    let known = |number: usize| (number > 0).then_some(number);
    json!({
        "file": text(&location.file),
        "line": known(location.line),
        "column": known(location.column),
        "source": location.template.as_deref().map(text),
    })
}

pub(super) fn texts(all: &[String]) -> Value {
    all.iter().map(|one| text(one)).collect()
}

pub(super) fn example(example: &ExampleRequest) -> Value {
    json!({"request": text(&example.request), "before": text(&example.before), "after": text(&example.after)})
}

pub(super) fn finding(finding: &Finding) -> Value {
    let traffic = finding.traffic.as_deref();
    json!({
        "code": finding.code.name,
        "severity": finding.severity.name(),
        "overlay": finding.overlay,
        "object": finding.object.as_ref().map(|(_, name)| object(name)),
        "field": text(&finding.field.to_string()),
        "location": finding.location.as_ref().map(location),
        "message": text(&finding.message),
        "help": text(&finding.help),
        "builds": texts(&finding.builds),
        "kind": traffic.map(|traffic| traffic.kind),
        "hosts": texts(traffic.map_or(&[], |traffic| &traffic.hosts)),
        "paths": texts(traffic.map_or(&[], |traffic| &traffic.paths)),
        "examples": traffic.iter().flat_map(|traffic| &traffic.examples).map(example).collect::<Value>(),
    })
}

pub(super) fn change(change: &Change) -> Value {
    let mut whole = change_without_diff(change);
    whole["diff"] = change.diff().into();
    whole
}

pub(super) fn change_without_diff(change: &Change) -> Value {
    let reasons = change
        .reasons
        .iter()
        .map(|(overlay, why)| json!({"overlay": overlay, "why": text(why)}));
    json!({
        "action": change.action.name(),
        "object": object(&change.object),
        "location": location(&change.location),
        "reasons": reasons.collect::<Value>(),
    })
}
