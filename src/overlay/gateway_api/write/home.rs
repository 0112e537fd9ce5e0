//! Which Gateway a class's routes go to.

use super::names::numbered;
use crate::k8s::kinds;
use crate::k8s::names::NamespacedName;
use crate::k8s::view::{Gateway, Ingress, Route};
use crate::model::{Object, Problem};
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
    /// A Gateway of another class that has the name.
    squatter: Option<Object>,
    /// An inventory names no Gateway, so the routes of any count.
    is_any: bool,
}

impl GatewayHome {
    pub fn find(options: &Options, group: &ClassGroup, existing: &Existing) -> Self {
        let given = options.gateway.as_deref().and_then(NamespacedName::parse);
        let name = given.as_ref().map_or(USUAL_NAME, |given| &given.name).to_owned();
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
        let may_clash = |gateway: &&Object| {
            given.is_some()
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
            .or(first.map(|first| first.namespace().to_owned()));
        Self {
            name,
            namespace,
            gateways,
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
                let namespace = parent.namespace().as_str().unwrap_or(route.namespace());
                is_its_name(parent.name().text()) && self.namespace.as_deref().is_none_or(|own| own == namespace)
            })
    }
}
