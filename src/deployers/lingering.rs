//! Why an object that is taken out of the files may stay in the cluster.

use serde_json::Value;

use crate::model::Fields;

pub const SUSPENDED: &str = "is suspended";

/// For all that a deployer applies. The text goes on after its name.
pub fn under(deployer: &Value) -> Option<&'static str> {
    let spec = &deployer["spec"];
    let is_pinned = |source: &Value| {
        let revision = source["targetRevision"].printed();
        let is_commit = revision.len() >= 7 && revision.chars().all(|c| c.is_ascii_hexdigit());
        source["chart"].is_null()
            && (is_commit
                || revision
                    .trim_start_matches('v')
                    .starts_with(|c: char| c.is_ascii_digit()))
    };
    match deployer["kind"].text() {
        _ if spec["suspend"] == true => Some(SUSPENDED),
        "Kustomization" if spec["prune"] != true => Some("does not prune"),
        "Application" if spec["syncPolicy"]["automated"]["prune"] != true => Some("does not prune by itself"),
        "Application" if spec["sources"].items().iter().chain(spec.get("source")).any(is_pinned) => {
            Some("is pinned to a revision")
        }
        _ => None,
    }
}

/// Whether an object asks its deployer never to delete it.
pub fn asks_to_stay(object: &Value) -> bool {
    let (labels, annotations) = (&object["metadata"]["labels"], &object["metadata"]["annotations"]);
    annotations["helm.sh/resource-policy"] == "keep"
        || annotations.get("helm.sh/hook").is_some()
        || annotations["argocd.argoproj.io/sync-options"].text().contains("Prune=")
        || [labels, annotations]
            .iter()
            .any(|map| map["kustomize.toolkit.fluxcd.io/prune"] == "disabled")
}
