//! A version that Gateway API or cert-manager no longer serves.

use crate::k8s::view::Definition;
use crate::model::{Finding, Object, Severity, code, group_and_version};
use crate::traffic::facts::{RemovedApi, facts};
use crate::traffic::graph::Graph;

pub fn check(graph: &Graph, object: &Object) -> Option<Finding> {
    let api_version = object.api_version();
    let covers = |api: &&RemovedApi| {
        api.versions.iter().any(|version| version == api_version)
            && api
                .kinds
                .as_ref()
                .is_none_or(|kinds| kinds.iter().any(|kind| kind == object.kind()))
    };
    let RemovedApi {
        since,
        instead,
        effect,
        experimental,
        ..
    } = facts().removed_apis.iter().find(covers)?;
    let (group, version) = group_and_version(api_version);
    let serves_it = |definition: &Object| {
        let is_its = || {
            let view = Definition::of(definition);
            view.kind().text() == object.kind() && view.served_versions().any(|served| served.text() == version)
        };
        definition.name().ends_with(group) && is_its()
    };
    if graph.definitions.iter().any(serves_it) {
        return None;
    }
    let message = format!(
        "{since} and later do not serve {} as {api_version}; with their CRDs the API server refuses it, and {effect}",
        object.kind()
    );
    let help = format!("move it to {instead}, and check its fields with `kubectl apply --dry-run=server`");
    Some(
        object
            .finding(code::TRAFFIC_API_VERSION, "apiVersion", message)
            .help(help)
            .with_severity(if *experimental {
                Severity::Note
            } else {
                Severity::Warning
            }),
    )
}
