//! From a LoadBalancer Service to the others that ask for its address.

use std::collections::HashMap;
use std::net::IpAddr;

use super::Graph;
use crate::k8s::service::ServiceSummary;
use crate::k8s::view::Service;
use crate::model::{Fields, Object, Path};
use crate::traffic::facts::facts;

/// The Services that ask for each, in input order.
pub struct AskedAddresses(HashMap<IpAddr, Vec<Object>>);

/// With the field that asks for them.
pub fn asked_addresses(service: Service) -> Option<(Path, Vec<IpAddr>)> {
    let in_spec = || Some((service.load_balancer_ip().path(), service.load_balancer_ip().as_str()?));
    let (field, text) = metallb_annotation(service, "loadBalancerIPs").or_else(in_spec)?;
    let addresses = text.split(',').filter_map(|address| address.trim().parse().ok());
    service.is_load_balancer().then(|| (field, addresses.collect()))
}

pub fn metallb_annotation<'a>(service: Service<'a>, name: &str) -> Option<(Path, &'a str)> {
    facts().metallb_prefixes.iter().find_map(|prefix| {
        let key = format!("{prefix}/{name}");
        let value = service.annotations().value().get(&key)?;
        Some((service.annotations().path().key(&key), value.text()))
    })
}

impl Graph<'_> {
    pub fn asking_for(&self, address: IpAddr) -> &[Object] {
        let AskedAddresses(all) = self.addresses.get_or_init(|| {
            let mut all = HashMap::<_, Vec<_>>::new();
            for service in self.services.iter().filter(|one| ServiceSummary::of(one).is_exposed) {
                for address in asked_addresses(Service::of(service)).unwrap_or_default().1 {
                    all.entry(address).or_default().push(service.clone());
                }
            }
            AskedAddresses(all)
        });
        all.get(&address).map_or(&[], Vec::as_slice)
    }
}
