//! A `targetPort` name that no container of the Service's pods has.

use crate::k8s::service::ServiceSummary;
use crate::k8s::view::Service;
use crate::k8s::workload::NamedPort;
use crate::k8s::workload::pods::SelectedPods;
use crate::model::{Finding, Object, code, is_placeholder};
use crate::wording::listed;

pub fn check(service: &Object, index: usize, selection: &SelectedPods) -> Option<Finding> {
    let workload = selection.workloads.first()?;
    let summary = ServiceSummary::of(service);
    let target = summary.ports[index].target.as_ref()?;
    if selection.named_ports.contains(target) || selection.may_gain_ports || is_placeholder(&target.name) {
        return None;
    }
    let NamedPort { name, protocol } = target;
    // Enough to tell whether there are too many to list.
    let mut declared: Vec<&str> = selection.named_ports.iter().map(|port| &*port.name).take(64).collect();
    declared.sort_unstable();
    declared.dedup();
    let help = if name.parse::<u16>().is_ok() {
        "remove the quotes, or it is taken for a name".to_owned()
    } else if (1..=8).contains(&declared.len()) {
        format!(
            "use a port's number, or one of the names {}, with its protocol",
            listed(declared)
        )
    } else {
        "use the port's number, or give a container port that name".to_owned()
    };
    let message = format!(
        "no container of {workload} has a {protocol} port named {name}, so this port has no endpoints and its requests get 503"
    );
    Some(
        service
            .finding(
                code::TRAFFIC_TARGET_PORT,
                Service::of(service).port(index).target_port(),
                message,
            )
            .help(help),
    )
}
