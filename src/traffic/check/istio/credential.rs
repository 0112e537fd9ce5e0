//! A `credentialName` whose Secret is not beside the gateway's pods, which is where Istio reads it.

use crate::k8s::view::IstioServer;
use crate::model::{Finding, Object, code};
use crate::traffic::graph::Graph;

pub fn check(graph: &Graph, gateway: &Object, server: IstioServer) -> Option<Finding> {
    let name = server.credential_name().as_str().filter(|name| !name.contains("://"))?;
    let hosts: Vec<&str> = server
        .hosts()
        .texts()
        .filter_map(|host| host.rsplit('/').next())
        .collect();
    let with_maker = |workload: Object| {
        let maker = graph.secret_outside(gateway, graph.stream.namespace_of(&workload)?, name, &hosts)?;
        Some((workload, maker))
    };
    let misses: Vec<(Object, Object)> = graph.istio_pods_of(gateway).map(with_maker).collect::<Option<_>>()?;
    let (workload, maker) = misses.first()?;
    let namespace = workload.namespace();
    let message = format!(
        "Istio reads the Secret {name} in {namespace}, beside {workload}, while {maker} is in another namespace; \
         TLS connections are reset"
    );
    let help = format!("move the {} to {namespace}", maker.kind());
    Some(
        gateway
            .finding(code::TRAFFIC_TLS_SECRET, server.credential_name(), message)
            .help(help),
    )
}
