//! Which Ingresses share a proxy, and the table that it makes of them.

use std::collections::BTreeMap;

use super::graph::Graph;
use crate::controllers::classes::ServedIngress;
use crate::controllers::nginx::settings::NginxSettings;
use crate::controllers::vendor::Vendor;
use crate::engine::Environment;
use crate::model::{Id, Object};
use crate::routing::RouteTable;
use crate::routing::read::ingress::{self, ControllerFacts, Refused};

/// What makes Ingresses share a proxy.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Proxy<'a> {
    Controller(usize),
    Class(&'a str),
    AlbGroup(&'a str),
    Own(Id),
}

fn proxy_of(entry: &ServedIngress) -> Proxy<'_> {
    match (entry.vendor, entry.controller) {
        (Vendor::Alb, _) => entry
            .annotation("group.name")
            .map_or(Proxy::Own(entry.ingress.id), Proxy::AlbGroup),
        (Vendor::Gce, _) => Proxy::Own(entry.ingress.id),
        (_, Some(controller)) => Proxy::Controller(controller),
        (Vendor::Nginx, None) => Proxy::Class(entry.nginx_class()),
        (_, None) => Proxy::Class(entry.class_name()),
    }
}

/// The Ingresses of each.
pub fn all<'g>(graph: &'g Graph) -> impl Iterator<Item = Vec<&'g ServedIngress>> {
    let mut by_proxy = BTreeMap::<Proxy, Vec<&ServedIngress>>::new();
    for entry in &graph.entries {
        by_proxy.entry(proxy_of(entry)).or_default().push(entry);
    }
    by_proxy.into_values()
}

/// There is one member at least.
pub fn table(graph: &Graph, members: &[&ServedIngress], refused: Refused) -> RouteTable {
    let leader = members
        .iter()
        .find(|entry| entry.vendor == Vendor::Nginx)
        .unwrap_or(&members[0]);
    let settings = match leader.vendor {
        Vendor::Nginx => NginxSettings::find(graph.stream, &graph.installed, leader),
        _ => NginxSettings::default(),
    };
    let controller = ControllerFacts {
        vendor: leader.vendor,
        is_certain: leader.is_certain,
        nginx: &settings,
        flags: graph.controller_of(leader).map(|controller| &controller.flags),
    };
    ingress::table(graph.stream, &controller, members, refused)
}

/// The items of each environment, together with those that are in none.
pub fn per_environment<'o, T: Copy>(graph: &Graph, items: &[T], object: impl Fn(T) -> &'o Object) -> Vec<Vec<T>> {
    let mut groups = BTreeMap::<Environment, Vec<T>>::new();
    for &item in items {
        groups.entry(graph.environment_of(object(item))).or_default().push(item);
    }
    let common = groups.remove(&Environment::COMMON).unwrap_or_default();
    if groups.is_empty() {
        return vec![common];
    }
    groups.into_values().map(|own| [own, common.clone()].concat()).collect()
}
