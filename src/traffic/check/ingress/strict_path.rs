//! A path that the admission webhook of ingress-nginx refuses under its type.

use serde_json::Value;

use crate::controllers::classes::ServedIngress;
use crate::controllers::nginx;
use crate::controllers::vendor::Vendor;
use crate::engine::Lookup;
use crate::k8s::view::{ConfigMap, HttpPath};
use crate::model::{Finding, Severity, code};
use crate::traffic::graph::Graph;

pub fn check(graph: &Graph, entry: &ServedIngress, path: HttpPath) -> Option<Finding> {
    if entry.vendor != Vendor::Nginx || !path.is_literal() {
        return None;
    }
    let problem = match graph.controller_of(entry) {
        Some(controller) => {
            controller.flags.non_empty("validating-webhook")?;
            let config = controller.config_map(graph.stream).and_then(Lookup::found);
            let settings = config
                .as_ref()
                .map_or(&Value::Null, |config| ConfigMap::of(config).data().value());
            nginx::refused_path(controller.version?, settings, path)?
        }
        None => {
            nginx::refused_path(nginx::facts().lines.last()?.last, &Value::Null, path)?.with_severity(Severity::Note)
        }
    };
    Some(problem.into_finding(code::NGINX_PATH, &entry.ingress))
}
