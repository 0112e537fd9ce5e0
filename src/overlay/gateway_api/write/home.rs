//! Which Gateway a class's routes go to.

use std::collections::HashSet;

use super::names::{numbered, slug};
use crate::engine::ClusterSources;
use crate::k8s::kinds;
use crate::k8s::names::NamespacedName;
use crate::k8s::view::{Gateway, Ingress, Route};
use crate::model::{Object, Problem, Purpose};
use crate::overlay::Overlay;
use crate::overlay::gateway_api::existing::Existing;
use crate::overlay::gateway_api::options::Options;
use crate::overlay::gateway_api::remarks::Remarks;
use crate::overlay::gateway_api::select::ClassGroup;
use crate::wording::{Command, listed};

const USUAL_NAME: &str = "gateway";

pub struct GatewayHome {
    pub name: String,
    /// None if it is to be that of the first Ingress that moves.
    pub namespace: Option<String>,
    /// The Gateway and those that take the listeners it has no room for, as far as the input has them.
    pub gateways: Vec<Object>,
    /// The controller beside which a new one goes.
    pub controller: Option<Object>,
    /// A Gateway of another class that has the name.
    squatter: Option<Object>,
    /// An inventory names no Gateway, so the routes of any count.
    is_any: bool,
}

/// In a cluster with several classes each has a Gateway named for it, unless its routes have the usual one already.
fn usual_name(group: &ClassGroup, existing: &Existing, cluster: Option<&ClusterSources>) -> String {
    let (prefix, suffix) = cluster.map_or(("", ""), |cluster| (&cluster.gateway_prefix, &cluster.gateway_suffix));
    let own: HashSet<NamespacedName> = group
        .members
        .values()
        .map(|member| NamespacedName::of(&member.served.ingress))
        .collect();
    let is_its_route = |route: &&Object| own.contains(&NamespacedName::of(route));
    let mut parents = existing
        .routes()
        .filter(is_its_route)
        .flat_map(|route| Route::of(route).parents());
    match slug(group.class.name) {
        _ if cluster.is_none() || parents.any(|parent| parent.name().text() == USUAL_NAME) => USUAL_NAME.to_owned(),
        class if group.is_one_of_several && !class.is_empty() => format!("{prefix}{class}{suffix}"),
        _ => format!("{prefix}{USUAL_NAME}{suffix}"),
    }
}

impl GatewayHome {
    pub fn find(options: &Options, group: &ClassGroup, existing: &Existing, cluster: Option<&ClusterSources>) -> Self {
        let given = options.gateway.as_deref().and_then(NamespacedName::parse);
        let name = given
            .as_ref()
            .map_or_else(|| usual_name(group, existing, cluster), |given| given.name.clone());
        let is_of_class = |gateway: &&Object| {
            options
                .class_name
                .as_deref()
                .is_none_or(|class| Gateway::of(gateway).class_name().text() == class)
        };
        let is_named = |gateway: &&Object| {
            gateway.name() == name
                && given
                    .as_ref()
                    .is_none_or(|given| given.namespace == gateway.namespace())
        };
        let named = || existing.of_kind(kinds::GATEWAY).filter(is_named);

        let first = named().find(is_of_class);
        let home_of = |controller: &Object| Some((controller.clone(), cluster?.gateway_homes.get(&controller.id)?));
        let (controller, beside_it) = group.settings.installation.as_ref().and_then(home_of).unzip();
        let may_clash = |gateway: &&Object| {
            given.is_some()
                || beside_it.is_some_and(|namespace| namespace == gateway.namespace())
                || group
                    .members
                    .values()
                    .any(|member| member.served.ingress.namespace() == gateway.namespace())
        };
        let squatter = named().find(|gateway| first.is_none() && may_clash(gateway)).cloned();
        let mut gateways: Vec<Object> = first.into_iter().cloned().collect();
        while let Some(last) = gateways.last().filter(|_| !options.only_attaches()) {
            let next = NamespacedName::new(last.namespace(), &numbered(&name, gateways.len()));
            let Some(next) = existing
                .of_kind(kinds::GATEWAY)
                .filter(is_of_class)
                .find(|gateway| NamespacedName::of(gateway) == next)
            else {
                break;
            };
            gateways.push(next.clone());
        }
        let namespace = given
            .as_ref()
            .map(|given| given.namespace.clone())
            .or(first.map(|first| first.namespace().to_owned()))
            .or(beside_it.cloned());
        Self {
            name,
            namespace,
            gateways,
            controller,
            squatter,
            is_any: !options.converts(),
        }
    }

    /// `tenant` is the Ingress class that came first to this Gateway.
    pub fn check(&self, options: &Options, group: &ClassGroup, tenant: &str, remarks: &mut Remarks) {
        let rename = format!(
            "name another: {}",
            Command::set("gateway-api.gateway", "NAMESPACE/NAME")
        );
        if let (Some(squatter), Some(class)) = (&self.squatter, &options.class_name) {
            let problem = Problem::new(format!("this Gateway has the name, and its class is not {class}"));
            remarks.block(
                "a Gateway of another class",
                squatter,
                problem.at(Gateway::of(squatter).class_name()).help(&rename),
            );
        }
        let ingress = group.first;
        let mut rivals: Vec<&str> = group.rival_classes.clone();
        if rivals.is_empty() && tenant != group.class.name {
            rivals.push(tenant);
        }
        if !rivals.is_empty() {
            let message = format!(
                "its class would share a Gateway with {}, which could make an internal host public",
                listed(rivals)
            );
            let help = format!(
                "move one class at a time, with {}; for its Gateway, {rename}",
                Command::set("gateway-api.ingressClass", group.class.name)
            );
            let field = Ingress::of(ingress)
                .class()
                .map(|class| class.path())
                .unwrap_or_default();
            remarks.block("several classes", ingress, Problem::new(message).at(field).help(help));
        }
    }

    /// Whether lbfix writes the Gateway, or adds to this one.
    pub fn may_write(options: &Options, found: Option<&Object>) -> bool {
        !options.only_attaches()
            && found.is_none_or(|gateway| gateway.purpose == Purpose::Manifest && !gateway.skips(Options::NAME))
    }

    /// Empty if neither the options nor the input show it.
    pub fn class<'a>(&'a self, options: &'a Options) -> &'a str {
        let of_gateway = self
            .gateways
            .first()
            .filter(|_| options.converts())
            .map(|gateway| Gateway::of(gateway).class_name().text());
        options.class_name.as_deref().or(of_gateway).unwrap_or_default()
    }

    pub fn is_parent_of(&self, route: &Object) -> bool {
        let is_its_name = |name: &str| name == self.name || self.gateways.iter().any(|gateway| gateway.name() == name);
        self.is_any
            || Route::of(route).parents().any(|parent| {
                let namespace = parent.namespace_from(route);
                is_its_name(parent.name().text()) && self.namespace.as_deref().is_none_or(|own| own == namespace)
            })
    }
}
