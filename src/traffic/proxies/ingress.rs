//! Which Ingresses share a proxy, and the table that it makes of them.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::per_environment;
use crate::controllers::classes::ServedIngress;
use crate::controllers::nginx::settings::NginxSettings;
use crate::controllers::vendor::Vendor;
use crate::model::{Id, Object};
use crate::routing::RouteTable;
use crate::routing::read::ingress::{self, ControllerFacts, Refused};
use crate::routing::read::traefik::TraefikObjects;
use crate::traffic::graph::Graph;

/// What makes Ingresses share a proxy.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Bond<'a> {
    Controller(usize),
    Class(&'a str),
    AlbGroup(&'a str),
    Own(Id),
}

fn bond_of(entry: &ServedIngress) -> Bond<'_> {
    match (entry.vendor, entry.controller) {
        (Vendor::Alb, _) => entry
            .annotation("group.name")
            .map_or(Bond::Own(entry.ingress.id), Bond::AlbGroup),
        (Vendor::Gce, _) => Bond::Own(entry.ingress.id),
        (_, Some(controller)) => Bond::Controller(controller),
        (Vendor::Nginx, None) => Bond::Class(entry.nginx_class()),
        (_, None) => Bond::Class(entry.class_name()),
    }
}

/// The Ingresses of each proxy in each environment. No group is empty.
pub fn groups<'g>(graph: &'g Graph) -> impl Iterator<Item = Vec<&'g ServedIngress>> {
    let mut by_bond = BTreeMap::<Bond, Vec<&ServedIngress>>::new();
    for entry in &graph.entries {
        by_bond.entry(bond_of(entry)).or_default().push(entry);
    }
    by_bond
        .into_values()
        .flat_map(|entries| per_environment(graph, &entries, |entry| &entry.ingress))
}

/// The one that stands for the class.
pub fn leader_of<'g>(members: &[&'g ServedIngress]) -> &'g ServedIngress {
    let of_nginx = members.iter().find(|entry| entry.vendor == Vendor::Nginx);
    of_nginx.unwrap_or(&members[0])
}

pub struct IngressProxy<'g> {
    pub leader: &'g ServedIngress,
    members: HashMap<Id, &'g ServedIngress>,
    /// Empty for any other vendor.
    pub settings: NginxSettings,
    pub table: RouteTable,
    /// For HTTP and for HTTPS, the table without the Ingresses that are tied to the other, if any is.
    pub by_scheme: [Option<RouteTable>; 2],
}

impl<'g> IngressProxy<'g> {
    pub fn new(
        graph: &Graph,
        traefik: Option<&TraefikObjects>,
        members: &[&'g ServedIngress],
        refused: Refused,
    ) -> Self {
        let leader = leader_of(members);
        let settings = match leader.vendor {
            Vendor::Nginx => NginxSettings::find(graph.stream, &graph.installed, leader),
            _ => NginxSettings::default(),
        };
        let controller = ControllerFacts {
            vendor: leader.vendor,
            is_certain: leader.is_certain,
            nginx: &settings,
            flags: graph.controller_of(leader).map(|controller| &controller.flags),
            traefik: traefik.filter(|_| leader.vendor != Vendor::Nginx),
        };
        let table = |members: &[&ServedIngress]| ingress::table(graph.stream, &controller, members, refused);
        let for_scheme = |is_https| {
            let mut listening = members.to_vec();
            listening.retain(|entry| ingress::may_listen(entry, is_https));
            (listening.len() < members.len()).then(|| table(&listening))
        };
        Self {
            leader,
            members: members.iter().map(|entry| (entry.ingress.id, *entry)).collect(),
            table: table(members),
            by_scheme: [false, true].map(for_scheme),
            settings,
        }
    }

    pub fn entry_of(&self, ingress: &Object) -> &'g ServedIngress {
        self.members.get(&ingress.id).unwrap_or(&self.leader)
    }
}
