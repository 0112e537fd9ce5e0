//! A TLS Secret that is in another namespace than its Ingress.

use crate::controllers::classes::ServedIngress;
use crate::k8s::view::IngressTls;
use crate::model::{Finding, code};
use crate::traffic::graph::Graph;

pub fn check(graph: &Graph, entry: &ServedIngress, tls: IngressTls) -> Option<Finding> {
    let name = tls.secret_name().as_str()?;
    let namespace = graph.stream.namespace_of(&entry.ingress)?;
    let hosts: Vec<&str> = tls.hosts().texts().collect();
    let maker = graph.secret_outside(&entry.ingress, namespace, name, &hosts)?;
    if graph.is_secret_used(maker.namespace(), name) {
        return None;
    }
    let message = format!(
        "it reads the Secret {name} in {namespace}, while {maker} is in another namespace; \
         clients get the controller's default certificate, and a TLS error"
    );
    let help = format!(
        "move the {} to {namespace}, or have a replicator copy the Secret there",
        maker.kind()
    );
    Some(
        entry
            .ingress
            .finding(code::TRAFFIC_TLS_SECRET, tls.secret_name(), message)
            .help(help),
    )
}
