//! A listener that names a generated Secret without its hash, as kustomize does not follow a name into a Gateway.

use crate::deployers::stand_in::HASH;
use crate::k8s::kinds;
use crate::k8s::view::ObjectReference;
use crate::model::{Finding, Object, code};
use crate::traffic::graph::Graph;

pub fn check(graph: &Graph, gateway: &Object, certificate: ObjectReference) -> Option<Finding> {
    let (namespace, name) = (certificate.namespace_from(gateway), certificate.name().text());
    let find = |name: &str| {
        graph
            .stream
            .find_unreviewed(gateway, kinds::SECRET, namespace, name)
            .found()
    };
    find(&format!("{name}{HASH}")).filter(|_| find(name).is_none())?;
    let message = format!(
        "kustomize adds a hash to the name of the generated Secret {name}, and not to this reference, so the listener has no certificate"
    );
    let finding = gateway.finding(code::TRAFFIC_TLS_SECRET, certificate.name(), message);
    Some(finding.help("set `disableNameSuffixHash: true` in the generator's options"))
}
