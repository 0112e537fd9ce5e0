//! A VirtualService that names its Gateway wrongly. A bare name means its own namespace.

use crate::engine::Lookup;
use crate::k8s::hostnames::hostnames_meet;
use crate::k8s::view::{Field, IstioGateway, VirtualService};
use crate::model::{Finding, Object, code};
use crate::traffic::graph::{Graph, NearMiss, gateway_target};

pub fn check(graph: &Graph, service: &Object, reference: Field) -> Option<Finding> {
    let target = gateway_target(service, reference.text())?;
    let Lookup::Missing = graph.find(target) else {
        return None;
    };
    let name = target.name;
    let (cause, help) = match graph.near_miss(target)? {
        NearMiss::Elsewhere(gateway) if is_for_other_hosts(&gateway, service) => return None,
        NearMiss::Elsewhere(gateway) => {
            let home = gateway.namespace();
            let cause = format!(
                "it looks for the Gateway {name} in {}, while the only one is in {home}",
                target.namespace()
            );
            (cause, format!("write `{home}/{name}`"))
        }
        NearMiss::Named(similar) => (
            format!("its Gateway {name} is not in the input, while {similar} is"),
            format!("did you mean `{similar}`?"),
        ),
    };
    let message = format!("{cause}, so it is not bound there and its requests get 404");
    Some(
        service
            .finding(code::TRAFFIC_ISTIO_GATEWAY, reference, message)
            .help(help),
    )
}

fn is_for_other_hosts(gateway: &Object, service: &Object) -> bool {
    let stated = IstioGateway::of(gateway)
        .servers()
        .flat_map(|server| server.hosts().texts());
    let served: Vec<&str> = stated.filter_map(|host| host.rsplit('/').next()).collect();
    let is_served = |host: &str| served.iter().any(|own| hostnames_meet(own, host));
    !served.is_empty() && !VirtualService::of(service).hosts().texts().any(is_served)
}
