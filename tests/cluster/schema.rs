//! The schema agrees with the server that it was made from.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};

use crate::sandbox::{CURRENT, Sandbox};
use crate::support::object::{items, kind, text};
use crate::support::{self, command, yaml};

#[test]
#[ignore = "needs real API servers: scripts/test-real"]
fn the_tables_are_what_the_servers_give() {
    command::run(
        Command::new(support::repository().join("scripts/make-schema")).arg("--check"),
        "",
    )
    .output();
}

/// One operation of a JSON patch, on a copy of a valid object that has a name of its own.
struct Trial {
    object: Value,
    operation: Value,
    /// The server has more rules for absent fields than the schema, but no more for types and unknown fields.
    must_agree: bool,
}

#[test]
#[ignore = "needs a real API server: scripts/test-real"]
fn a_patch_is_refused_only_if_the_server_refuses_its_result() {
    let cluster = Sandbox::start(CURRENT);
    let valid = include_str!("valid.yaml");
    let dry_run = |stream: &str| cluster.kubectl("create --dry-run=server --validate=strict -o name -f -", stream);
    dry_run(valid).output();

    let trials = trials(&yaml::documents(valid));
    let results: Vec<Value> = trials.iter().map(result).collect();
    let created = dry_run(&yaml::print(&results)).stdout;
    let accepted: BTreeSet<&str> = created.lines().filter_map(|line| line.rsplit('/').next()).collect();
    let refused = refused_by_lbfix(&trials);

    let fault = |trial: &Trial| {
        let name = text(&trial.object["metadata"]["name"]);
        let verdict = match (accepted.contains(name), refused.contains(name)) {
            (true, true) => "the server accepts it",
            (false, false) if trial.must_agree => "lbfix accepts it",
            _ => return None,
        };
        Some(format!("{} {}: only {verdict}", kind(&trial.object), trial.operation))
    };
    support::assert_no_faults(&trials.iter().filter_map(fault).collect::<Vec<_>>());
    let (count, by_server) = (trials.len(), trials.len() - accepted.len());
    support::note(&format!(
        "of {count} patches the server refuses {by_server}, and lbfix {}",
        refused.len()
    ));
    assert!(accepted.len() > count / 10, "the server stopped early");
}

fn trials(objects: &[Value]) -> Vec<Trial> {
    let mut trials = Vec::new();
    for object in objects {
        let mut operations = Vec::new();
        for (key, value) in object.as_object().unwrap() {
            if !["apiVersion", "kind", "metadata"].contains(&key.as_str()) {
                list_operations(value, &format!("/{key}"), &mut operations);
            }
        }
        for (operation, must_agree) in operations {
            let mut object = object.clone();
            object["metadata"]["name"] = json!(format!("trial-{}", trials.len()));
            trials.push(Trial {
                object,
                operation,
                must_agree,
            });
        }
    }
    trials
}

fn list_operations(value: &Value, path: &str, operations: &mut Vec<(Value, bool)>) {
    let replace = |value: Value| json!({"op": "replace", "path": path, "value": value});
    operations.push((replace(Value::Null), false));
    operations.push((
        replace(if value.is_boolean() { json!("true") } else { json!(true) }),
        true,
    ));
    match value {
        Value::Object(fields) => {
            operations.push((replace(json!({})), false));
            operations.push((
                json!({"op": "add", "path": format!("{path}/stray"), "value": [1]}),
                true,
            ));
            fields
                .iter()
                .for_each(|(key, inner)| list_operations(inner, &format!("{path}/{key}"), operations));
        }
        Value::Array(list) => {
            operations.push((replace(json!([])), false));
            list.iter()
                .zip(0..)
                .for_each(|(item, index)| list_operations(item, &format!("{path}/{index}"), operations));
        }
        Value::String(_) => operations.push((replace(json!("")), false)),
        _ => {}
    }
}

fn result(Trial { object, operation, .. }: &Trial) -> Value {
    let mut result = object.clone();
    json_patch::patch(&mut result, &[serde_json::from_value(operation.clone()).unwrap()]).unwrap();
    result
}

fn refused_by_lbfix(trials: &[Trial]) -> BTreeSet<String> {
    let entry =
        |trial: &Trial| json!({"target": {"name": trial.object["metadata"]["name"]}, "jsonPatch": [trial.operation]});
    let overlays = json!({"patch": trials.iter().map(entry).collect::<Value>()});
    let config = json!({"apiVersion": "lbfix.dev/v1", "kind": "LbFix", "spec": {"overlays": overlays}});
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, config.to_string()).unwrap();

    let objects: Vec<Value> = trials.iter().map(|trial| trial.object.clone()).collect();
    let mut lbfix = command::lbfix();
    lbfix
        .args(["--only", "patch", "--report-format", "json", "-c"])
        .arg(file.path());
    let report: Value = serde_json::from_str(&command::run(&mut lbfix, &yaml::print(&objects)).stderr).unwrap();
    let refusals = items(&report["findings"])
        .iter()
        .filter(|finding| finding["code"] == "invalid-result");
    refusals
        .map(|finding| text(&finding["object"]["name"]).to_owned())
        .collect()
}
