//! What a pass over all Services needs to know of each, so that it builds a tree only for one that may be at fault.

use std::sync::Arc;

use serde_json::Value;

use super::view::Service;
use super::workload::{Labels, NamedPort};
use crate::model::Object;

pub struct ServiceSummary {
    /// None if its endpoints do not come from its selector.
    pub selector: Option<Labels>,
    pub ports: Box<[Port]>,
    /// Whether it states an `externalTrafficPolicy`.
    pub has_traffic_policy: bool,
    /// Whether it is a LoadBalancer or a NodePort, or has `externalIPs`.
    pub is_exposed: bool,
    pub has_removed_setting: bool,
}

pub struct Port {
    pub name: Box<str>,
    pub number: Option<i64>,
    /// Its `targetPort`, if that is a name.
    pub target: Option<NamedPort>,
    /// The pods' port, if that is a number.
    pub target_number: Option<i64>,
}

impl ServiceSummary {
    pub fn of(service: &Object) -> Arc<Self> {
        service.summary(Self::new)
    }

    pub(super) fn new(service: &Value) -> Self {
        let service = Service::new(service);
        let mut ports = Vec::with_capacity(service.port_list().list().len());
        for port in service.ports() {
            let target = NamedPort::new(port.target_port().text(), port.protocol());
            ports.push(Port {
                name: port.name().text().into(),
                number: port.port().value().as_i64(),
                target,
                target_number: port.target_number(),
            });
        }
        Self {
            selector: service.selects_pods().then(|| Labels::new(service.selector())),
            ports: ports.into(),
            has_traffic_policy: !service.external_traffic_policy().text().is_empty(),
            is_exposed: matches!(service.service_type().text(), "LoadBalancer" | "NodePort")
                || !service.external_ips().list().is_empty(),
            has_removed_setting: !service.topology_keys().is_null() || !service.tolerate_unready().is_null(),
        }
    }
}
