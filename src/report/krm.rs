//! The `results` of a KRM ResourceList.

use rayon::prelude::*;
use serde_json::{Value, json};

use super::change::{ChangeKind, why};
use super::escaped;
use super::json::object;
use crate::engine::{History, package_index};
use crate::model::{Fields, Finding, Object, Severity};

/// One result for each changed object and each finding. They name files, not lines: the host holds the files.
pub fn results(findings: &[Finding], histories: &[History], is_applied: bool) -> Vec<Value> {
    let shown = |history: &'_ History| {
        let first = history.current.clone();
        let second = history.original.clone();
        if is_applied { first.or(second) } else { second.or(first) }
    };
    let of_change = |history: &History| {
        let action = ChangeKind::of(history)?.name();
        let message = format!(
            "{}{action}: {}",
            if is_applied { "" } else { "would be " },
            why(&history.reasons)
        );
        Some(result(&message, "info", action, shown(history).as_ref()))
    };
    let of_finding = |finding: &Finding| {
        let severity = if finding.severity == Severity::Note {
            "info"
        } else {
            finding.severity.name()
        };
        let help = if finding.help.is_empty() {
            String::new()
        } else {
            format!("; help: {}", finding.help)
        };
        let object = finding.id().and_then(|id| shown(&histories[id.0]));
        let mut result = result(
            &format!("{}{help}", finding.message),
            severity,
            finding.code.name,
            object.as_ref(),
        );
        if !finding.field.is_root() {
            result["field"] = json!({"path": escaped(&finding.field.to_string())});
        }
        result
    };
    histories
        .par_iter()
        .filter_map(of_change)
        .chain(findings.par_iter().map(of_finding))
        .collect()
}

fn result(message: &str, severity: &str, code: &str, about: Option<&Object>) -> Value {
    let mut result = json!({"message": escaped(message), "severity": severity});
    if let Some(about) = about {
        // The specification requires a name in a reference.
        if about.name().is_empty() {
            result["message"] = escaped(&format!("{about}: {message}")).into();
        } else {
            let reference = object(&about.full_name());
            let stated = reference.fields().filter(|(_, value)| !value.is_null());
            result["resourceRef"] = stated.map(|(key, value)| (key.clone(), value.clone())).collect();
        }
        if let Some(path) = about.package_path() {
            result["file"] = json!({"path": path});
            if let Some(index) = package_index(&about.peek()) {
                result["file"]["index"] = index.into();
            }
        }
    }
    result["tags"] = json!({"tool": "lbfix", "code": code});
    result
}

/// The list's new `results`, if they differ: other functions' stay, and an earlier run's of lbfix go.
pub fn merged(resource_list: &Value, ours: Vec<Value>) -> Option<Value> {
    let present = resource_list["results"].items();
    let others = present.iter().filter(|result| result["tags"]["tool"] != "lbfix");
    let merged: Vec<Value> = others.cloned().chain(ours).collect();
    (merged != present).then(|| merged.into())
}
