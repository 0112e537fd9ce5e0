//! The Ingresses that one controller merges, as a table. The merging, the certificates and the hosts' names are
//! shared; each vendor's file turns a host's paths into rules.

mod alb;
mod api;
mod canaries;
mod certificates;
mod foreign;
mod hosts;
pub mod nginx;
mod servers;
mod source;
#[cfg(test)]
mod tests;
mod traefik;

use std::rc::Rc;

use foldhash::HashMap;

use crate::controllers::classes::ServedIngress;
use crate::controllers::nginx::admission::{self, Admission};
use crate::controllers::nginx::settings::NginxSettings;
use crate::controllers::vendor::Vendor;
use crate::engine::Stream;
use crate::k8s::ingress::by_age;
use crate::k8s::workload::flags::Flags;
use crate::routing::caveat::{Caveat, Caveats, Weight};
use crate::routing::read::traefik::TraefikObjects;
use crate::routing::{Effect, HostChoice, Manner, PathReading, RouteTable};
pub use alb::SSL_REDIRECT;
pub use nginx::settings::is_left_to_the_gateway;
pub use nginx::upstream;
use servers::Servers;
use source::{Behaviour, IngressProxy, ReadIngress};
pub use traefik::ENTRY_POINTS;

/// What to do with an Ingress that ingress-nginx refuses, and that it may have taken in before.
#[derive(Clone, Copy, PartialEq)]
pub enum Refused {
    LeaveOut,
    /// Its rules are read as if it were served, with a doubt, so that none of its guards is overlooked.
    Doubt,
}

/// What is known of the controller.
pub struct ControllerFacts<'a> {
    pub vendor: Vendor,
    /// The input shows the vendor, which is otherwise told from names.
    pub is_certain: bool,
    /// Empty for any other vendor.
    pub nginx: &'a NginxSettings,
    pub flags: Option<&'a Flags>,
    /// With these, Traefik's annotations are read. A conversion cannot carry them, and leaves them unread.
    pub traefik: Option<&'a TraefikObjects<'a>>,
}

pub fn table(
    stream: &Stream,
    controller: &ControllerFacts,
    ingresses: &[&ServedIngress],
    refused: Refused,
) -> RouteTable {
    let proxy = IngressProxy {
        stream,
        vendor: controller.vendor,
        is_certain: controller.is_certain,
        settings: controller.nginx,
        flags: controller.flags,
        traefik: controller.traefik,
    };
    let mut object_caveats = HashMap::default();
    let (mut sources, mut ignored) = (Vec::new(), Vec::new());
    for served in ingresses {
        let (source, caveats, why_ignored) = read(&proxy, served, refused);
        match why_ignored {
            Some(caveat) => ignored.push((source, caveat)),
            None => {
                object_caveats.insert(source.ingress.id, caveats);
                sources.push(Rc::new(source));
            }
        }
    }
    sources.sort_by_cached_key(|source| by_age(&source.ingress));

    let mut servers = Servers::merge(&proxy, &sources);
    servers.doubt_for_ignored(&ignored);
    canaries::join(&proxy, &sources, &mut servers, &object_caveats);
    let mut table = RouteTable::new(manner(proxy.vendor), hosts::all(&proxy, &sources, servers));
    table.object_caveats = object_caveats;
    table.ignored = ignored.into_iter().map(|(_, caveat)| caveat).collect();
    if proxy.is_nginx() {
        table.caveats = nginx::settings::caveats(proxy.settings);
    }
    table
}

/// Whether ingress-nginx leaves the Ingress out, or gives its paths such an effect. That takes no table to tell.
pub fn is_left_out_or_has(
    stream: &Stream,
    settings: &NginxSettings,
    served: &ServedIngress,
    is_wanted: impl Fn(&Effect) -> bool,
) -> bool {
    let proxy = IngressProxy {
        stream,
        vendor: Vendor::Nginx,
        is_certain: served.is_certain,
        settings,
        flags: None,
        traefik: None,
    };
    let (ReadIngress { behaviour, .. }, _, why_ignored) = read(&proxy, served, Refused::LeaveOut);
    why_ignored.is_some() || behaviour.effects().chain(behaviour.guards()).any(is_wanted)
}

/// Also returns why the controller takes no notice of the Ingress, if so.
fn read(proxy: &IngressProxy, served: &ServedIngress, refused: Refused) -> (ReadIngress, Caveats, Option<Caveat>) {
    let ingress = &served.ingress;
    let (mut behaviour, mut caveats) = (Behaviour::default(), Caveats::default());
    let mut admission = Admission::Served;
    if proxy.is_nginx() {
        (behaviour, caveats) = nginx::behaviour(proxy, ingress);
        admission = admission::admit(proxy.stream, proxy.settings, ingress);
    }
    foreign::read(proxy, ingress, &mut behaviour, &mut caveats);
    let source = ReadIngress {
        ingress: ingress.clone(),
        behaviour,
        may_be_ignored: matches!(admission, Admission::WithoutClass),
    };

    let (start, mut problem, is_left_out) = match admission {
        Admission::Served | Admission::WithoutClass => return (source, caveats, None),
        Admission::Ignored(problem) => ("ingress-nginx ignores the Ingress", problem, true),
        Admission::Dropped(problem) => ("ingress-nginx drops the Ingress", problem, refused == Refused::LeaveOut),
        Admission::Unsure(problem) => ("the input does not show whether the Ingress is served", problem, false),
    };
    problem.message = format!("{start}, as {}", problem.message);
    let caveat = Caveat {
        weight: Weight::Doubt("an Ingress that is not served".to_owned()),
        object: ingress.clone(),
        problem,
    };
    if is_left_out {
        return (source, caveats, Some(caveat));
    }
    caveats.0.insert(0, caveat);
    (source, caveats, None)
}

fn manner(vendor: Vendor) -> Manner {
    match vendor {
        Vendor::Nginx | Vendor::F5 => Manner::new(HostChoice::Closest, PathReading::Decoded),
        Vendor::Traefik => Manner::new(HostChoice::ByRank, PathReading::KeepsReserved),
        Vendor::Alb => Manner::new(HostChoice::ByRank, PathReading::Unstated),
        Vendor::Cilium | Vendor::Gce | Vendor::Other => Manner::new(HostChoice::Closest, PathReading::Unstated),
    }
}

/// False if an annotation ties the Ingress to listeners of the other scheme.
pub fn may_listen(served: &ServedIngress, is_https: bool) -> bool {
    match served.vendor {
        Vendor::Traefik => traefik::may_listen(served.view(), is_https),
        Vendor::Alb => alb::may_listen(served, is_https),
        _ => true,
    }
}
