//! From a reference to its object, or to the one that it was probably meant for.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use super::{Graph, service_target};
use crate::engine::{Group, Lookup, Stream};
use crate::k8s::kinds;
use crate::k8s::view::{IngressRoute, IstioRoute, ObjectReference, Route, RouteRule, TraefikRule, VirtualService};
use crate::model::{Kind, Object, is_placeholder};
use crate::routing::read::gateway::attach::is_service;
use crate::wording::NearMisses;

/// The longest name that a Service can have.
const LONGEST_NAME: usize = 63;
/// In the name of a Service, these say nothing about which it is.
const SERVICE_WORDS: [&str; 3] = ["service", "srv", "svc"];

/// What a reference names.
#[derive(Clone, Copy)]
pub struct Referent<'a> {
    pub from: &'a Object,
    pub kind: Kind,
    /// Empty if the reference states none, and so means that of its own object.
    pub stated_namespace: &'a str,
    pub name: &'a str,
}

impl<'a> Referent<'a> {
    pub fn beside(from: &'a Object, kind: Kind, name: &'a str) -> Self {
        Self {
            from,
            kind,
            stated_namespace: "",
            name,
        }
    }

    pub fn of(from: &'a Object, kind: Kind, reference: ObjectReference<'a>) -> Self {
        Self {
            from,
            kind,
            stated_namespace: reference.namespace().text(),
            name: reference.name().text(),
        }
    }

    pub fn namespace(self) -> &'a str {
        if self.stated_namespace.is_empty() {
            self.from.namespace()
        } else {
            self.stated_namespace
        }
    }
}

/// What the input has in place of a target that it lacks.
pub enum NearMiss {
    /// The only object of that name, which is in another namespace.
    Elsewhere(Object),
    /// The name with the prefix or suffix of the referring object, or one typing slip away.
    Named(String),
}

/// The objects of one kind.
pub struct NameIndex {
    by_name: HashMap<String, Group>,
    /// For each namespace.
    slips: OnceLock<HashMap<String, NearMisses>>,
}

impl NameIndex {
    fn new(stream: &Stream, objects: &[Object]) -> Self {
        let mut by_name = HashMap::<String, Group>::new();
        for object in objects {
            by_name
                .entry(object.name().to_owned())
                .or_default()
                .insert(stream, object);
        }
        Self {
            by_name,
            slips: OnceLock::new(),
        }
    }
}

/// The namespace and name of each Service that something routes to.
pub struct Routed(HashSet<(String, String)>);

impl Graph<'_> {
    pub fn find(&self, target: Referent) -> Lookup {
        match self
            .stream
            .find(target.from, target.kind, target.namespace(), target.name)
        {
            Lookup::Found(object) if self.stream.are_in_folders_apart(target.from, &object) => Lookup::Missing,
            lookup => lookup,
        }
    }

    /// The target's namespace, unless that is only assumed or is filled in later.
    pub fn namespace_in<'t>(&self, target: Referent<'t>) -> Option<&'t str> {
        match target.stated_namespace {
            "" => self.stream.namespace_of(target.from),
            stated => Some(stated).filter(|stated| !is_placeholder(stated)),
        }
    }

    /// For a Service or a Gateway that is missing.
    pub fn near_miss(&self, target: Referent) -> Option<NearMiss> {
        if target.name.is_empty() || is_placeholder(target.name) {
            return None;
        }
        if let Some(only) = self.only_namesake(target) {
            let is_elsewhere = self.namespace_in(target).is_some() && self.stream.namespace_of(&only).is_some();
            return (is_elsewhere && self.is_spare(&only)).then_some(NearMiss::Elsewhere(only));
        }
        let similar = self.affixed(target).or_else(|| self.without_kind_words(target));
        similar.or_else(|| self.slip(target)).map(NearMiss::Named)
    }

    /// The one object with the target's kind and name, in whatever namespace.
    pub fn only_namesake(&self, target: Referent) -> Option<Object> {
        let (names, _) = self.names_of(target.kind)?;
        let related = names.by_name.get(target.name)?.related(self.stream, target.from);
        let mut together = related.filter(|object| self.are_together(target.from, object));
        together.next().filter(|_| together.next().is_none())
    }

    /// A tool that renames objects may have passed over the reference.
    fn affixed(&self, target: Referent) -> Option<String> {
        let own = Some(target.from.name()).filter(|own| own.len() <= LONGEST_NAME)?;
        let dashes = || own.match_indices('-').map(|(at, _)| at);
        for prefix in [""].into_iter().chain(dashes().map(|at| &own[..=at])) {
            for suffix in [""]
                .into_iter()
                .chain(dashes().filter(|at| *at >= prefix.len()).map(|at| &own[at..]))
            {
                let name = [prefix, target.name, suffix].concat();
                if self
                    .find(Referent { name: &name, ..target })
                    .found()
                    .is_some_and(|found| self.is_spare(&found))
                {
                    return Some(name);
                }
            }
        }
        None
    }

    /// As `shop` for `service-shop`.
    fn without_kind_words(&self, target: Referent) -> Option<String> {
        let words: Vec<&str> = target
            .name
            .split('-')
            .filter(|word| !SERVICE_WORDS.contains(word))
            .collect();
        let name = words.join("-");
        let found = self.find(Referent { name: &name, ..target }).found()?;
        (target.kind == kinds::SERVICE && self.is_spare(&found)).then_some(name)
    }

    fn slip(&self, target: Referent) -> Option<String> {
        let (names, objects) = self.names_of(target.kind)?;
        let slips = names.slips.get_or_init(|| {
            let mut slips = HashMap::<String, NearMisses>::new();
            for object in objects.iter().filter(|object| self.is_spare(object)) {
                slips
                    .entry(object.namespace().to_owned())
                    .or_default()
                    .insert(object.name());
            }
            slips
        });
        slips.get(target.namespace())?.find(target.name).map(str::to_owned)
    }

    fn names_of(&self, kind: Kind) -> Option<(&NameIndex, &[Object])> {
        let (names, objects) = match kind {
            kinds::SERVICE => (&self.service_names, &self.services),
            kinds::GATEWAY => (&self.gateway_names, &self.gateways),
            kinds::ISTIO_GATEWAY => (&self.istio_gateway_names, &self.istio_gateways),
            _ => return None,
        };
        Some((names.get_or_init(|| NameIndex::new(self.stream, objects)), objects))
    }

    /// A Service that is in use is less likely the one that was meant. A Gateway is made to be shared.
    fn is_spare(&self, object: &Object) -> bool {
        !(object.is(kinds::SERVICE) && self.is_routed_to(object))
    }

    /// Whether an Ingress or a route of any kind names the Service.
    pub fn is_routed_to(&self, service: &Object) -> bool {
        let routed = self.routed.get_or_init(|| {
            Routed(
                self.backends()
                    .map(|target| (target.namespace().to_owned(), target.name.to_owned()))
                    .collect(),
            )
        });
        service
            .identities()
            .into_iter()
            .any(|(namespace, name)| routed.0.contains(&(namespace.into(), name.into())))
    }

    fn backends(&self) -> impl Iterator<Item = Referent<'_>> {
        let of_ingresses = self.entries.iter().flat_map(|entry| {
            let names = entry.view().backends().map(|backend| backend.service().name().text());
            names.map(|name| Referent::beside(&entry.ingress, kinds::SERVICE, name))
        });
        let of_routes = self.routes.iter().flat_map(|route| {
            let backends = Route::of(route).each_rule().flat_map(RouteRule::backends);
            backends
                .filter(|backend| is_service(*backend))
                .map(|backend| Referent::of(route, kinds::SERVICE, backend))
        });
        let of_istio = self.virtual_services.iter().flat_map(|service| {
            let destinations = VirtualService::of(service).routes().flat_map(IstioRoute::destinations);
            destinations.filter_map(|destination| service_target(service, destination.host().text()))
        });
        let of_traefik = self.ingress_routes.iter().flat_map(|route| {
            let services = IngressRoute::of(route).rules().flat_map(TraefikRule::services);
            services.map(|service| Referent::of(route, kinds::SERVICE, service))
        });
        of_ingresses.chain(of_routes).chain(of_istio).chain(of_traefik)
    }
}
