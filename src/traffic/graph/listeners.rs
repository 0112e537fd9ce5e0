//! From a route to its Gateway, directly or through a ListenerSet, and from a Gateway to the pods that serve it.

use std::borrow::Cow;
use std::collections::HashMap;

use super::{Graph, Referent};
use crate::controllers::controller::{self, Controller};
use crate::k8s::kinds;
use crate::k8s::view::{Gateway, ObjectReference, Route, RouteRule};
use crate::model::{Id, Object};
use crate::routing::read::gateway::attach::parent_kind;
use crate::routing::read::gateway::listeners::Listeners;
use crate::routing::read::gateway::profile::Profile;
use crate::routing::read::gateway::{envoy, traefik};
use crate::routing::read::traefik::MIDDLEWARE;

pub struct ByGateway(HashMap<Id, Listeners>);

impl Graph<'_> {
    /// The Gateway or the ListenerSet that the parent names.
    pub fn holder_of(&self, route: &Object, parent: ObjectReference) -> Option<Object> {
        self.find(Referent::of(route, parent_kind(parent)?, parent)).found()
    }

    /// A Gateway itself, or that of a ListenerSet.
    pub fn gateway_behind(&self, holder: &Object) -> Option<Object> {
        match holder.is(kinds::LISTENER_SET) {
            true => self
                .find(Referent::of(holder, kinds::GATEWAY, Gateway::of(holder).parent()))
                .found(),
            false => Some(holder.clone()),
        }
    }

    pub fn listeners_of(&self, gateway: &Object) -> Cow<'_, Listeners> {
        let ByGateway(all) = self.listeners.get_or_init(|| {
            let mut sets = HashMap::<Id, Vec<Object>>::new();
            for set in &self.listener_sets {
                if let Some(gateway) = self.gateway_behind(set) {
                    sets.entry(gateway.id).or_default().push(set.clone());
                }
            }
            let of_gateway = |gateway: &Object| {
                let sets = sets.remove(&gateway.id).unwrap_or_default();
                (gateway.id, Listeners::of(self.stream, gateway, sets))
            };
            ByGateway(self.gateways.iter().map(of_gateway).collect())
        });
        // One that is only evidence is no node.
        all.get(&gateway.id).map_or_else(
            || Cow::Owned(Listeners::of(self.stream, gateway, Vec::new())),
            Cow::Borrowed,
        )
    }

    pub fn profile_of(&self, gateway: &Object) -> &'static Profile {
        match Profile::of_class(self.stream, gateway, Gateway::of(gateway).class_name().text()) {
            (profile, None) if !profile.is_known() => self.likely_profile(),
            (profile, _) => profile,
        }
    }

    /// Where no class tells, an implementation's own guards do. They would go unseen otherwise.
    pub fn likely_profile(&self) -> &'static Profile {
        self.likely_profile.get_or_init(|| {
            let rules = self.routes.iter().flat_map(|route| Route::of(route).each_rule());
            let mut filters = rules.flat_map(RouteRule::filters);
            if !self
                .stream
                .matching(|object| object.is(envoy::SECURITY_POLICY))
                .is_empty()
            {
                Profile::called(envoy::NAME)
            } else if filters.any(|filter| filter.extension().kind().text() == MIDDLEWARE.name) {
                Profile::called(traefik::NAME)
            } else {
                Profile::unknown()
            }
        })
    }

    /// Those that may serve the object.
    pub fn traefiks_for<'a>(&'a self, object: &'a Object) -> impl Iterator<Item = &'a Controller> {
        let all = self.installed.controllers.iter();
        all.filter(move |one| one.is(controller::TRAEFIK) && self.are_together(object, &one.workload))
    }
}
