//! The components of an IstioOperator, and what its profile and release add to them.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use crate::k8s::view::{ComponentSpec, GatewayValues, IstioOperator, K8sOverlay, Metadata};
use crate::model::{Object, Version};

pub const INGRESS_GATEWAYS: &str = "ingressGateways";
const EGRESS_GATEWAYS: &str = "egressGateways";
pub const GATEWAY_SECTIONS: [&str; 2] = [INGRESS_GATEWAYS, EGRESS_GATEWAYS];
const SINGLE_COMPONENTS: [&str; 5] = ["base", "pilot", "cni", "ztunnel", "istiodRemote"];
const COMPONENT_LABEL: &str = "operator.istio.io/component";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct IstioFacts {
    rewritten_in: Version,
    profiles: Vec<IstioProfile>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct IstioProfile {
    names: Vec<String>,
    gateways: Vec<String>,
    before: Option<Version>,
    without_autoscaling: bool,
    namespaces: HashMap<String, String>,
}

static FACTS: LazyLock<IstioFacts> = LazyLock::new(|| crate::data::load(include_str!("../../overlays/istio.yaml")));

/// None for a profile of the user's own.
fn profile(operator: &Value) -> Option<&'static IstioProfile> {
    let stated = IstioOperator::new(operator).profile().text();
    FACTS
        .profiles
        .iter()
        .find(|profile| profile.names.iter().any(|name| name == stated))
}

fn release(operator: &Value) -> Option<Version> {
    let operator = IstioOperator::new(operator);
    let tag = if operator.tag().is_null() {
        operator.global_tag()
    } else {
        operator.tag()
    };
    tag.text().parse().ok()
}

/// Whether it is for Istio's operator as rewritten in 1.24, if its tag tells.
pub fn is_for_rewritten_operator(operator: &Value) -> Option<bool> {
    release(operator).map(|release| release >= FACTS.rewritten_in)
}

pub fn profile_autoscales(operator: &Value) -> bool {
    !profile(operator).is_some_and(|profile| profile.without_autoscaling)
}

pub fn standard_gateway(section: &str) -> &'static str {
    if section == INGRESS_GATEWAYS {
        "istio-ingressgateway"
    } else {
        "istio-egressgateway"
    }
}

pub fn gateway_values<'a>(operator: &'a Value, section: &str) -> GatewayValues<'a> {
    IstioOperator::new(operator).gateway_values(standard_gateway(section))
}

#[derive(Clone, Copy)]
pub struct Component<'a> {
    /// Its key under `spec.components`.
    pub section: &'static str,
    /// Null for a gateway that only the profile has.
    pub spec: ComponentSpec<'a>,
    pub namespace: &'a str,
}

impl<'a> Component<'a> {
    fn new(operator: &'a Value, section: &'static str, spec: ComponentSpec<'a>) -> Self {
        let view = IstioOperator::new(operator);
        let of_profile = profile(operator).and_then(|profile| profile.namespaces.get(section));
        let candidates = [
            spec.namespace().text(),
            of_profile.map_or("", String::as_str),
            view.namespace().text(),
            view.global_namespace().text(),
        ];
        let namespace = candidates
            .into_iter()
            .find(|name| !name.is_empty())
            .unwrap_or("istio-system");
        Self {
            section,
            spec,
            namespace,
        }
    }

    /// Of a gateway.
    pub fn name(&self) -> &'a str {
        if self.spec.is_null() {
            standard_gateway(self.section)
        } else {
            self.spec.name().text()
        }
    }

    pub fn is_daemon_set(&self) -> bool {
        let mut patches = self.spec.overlays().flat_map(K8sOverlay::patches);
        patches.any(|patch| patch.target().text() == "kind" && patch.new_value().text() == "DaemonSet")
    }

    /// Whether the object can be one of this component's: neither its namespace nor Istio's label says otherwise.
    pub fn may_render(&self, object: &Object) -> bool {
        let label = Metadata::of(object).labels().get(COMPONENT_LABEL).text();
        let mut sections = SINGLE_COMPONENTS.into_iter().chain(GATEWAY_SECTIONS);
        let is_of_another = sections.any(|section| section != self.section && section.eq_ignore_ascii_case(label));
        let is_in_namespace = object.stated_namespace().is_empty()
            || object
                .identities()
                .iter()
                .any(|(namespace, _)| *namespace == self.namespace);
        // istioctl moves these by itself, as on GKE or by a profile that lbfix cannot read.
        let was_moved = matches!(self.section, "cni" | "ztunnel")
            && self.spec.namespace().is_null()
            && label.eq_ignore_ascii_case(self.section);
        was_moved || (is_in_namespace && !is_of_another)
    }
}

/// Whether the object looks like a part of what istioctl renders, and not like the user's own.
pub fn looks_rendered(object: &Object) -> bool {
    object.name().starts_with("istio") || Metadata::of(object).labels().get(COMPONENT_LABEL).is_present()
}

/// The components that are listed and not disabled, in the order that Istio renders them.
pub fn components(operator: &Value) -> Vec<Component<'_>> {
    let view = IstioOperator::new(operator);
    let mut all = Vec::new();
    for section in SINGLE_COMPONENTS {
        all.push(Component::new(operator, section, view.component(section)));
    }
    for section in GATEWAY_SECTIONS {
        all.extend(
            view.gateways(section)
                .map(|gateway| Component::new(operator, section, gateway)),
        );
    }
    all.retain(|component| component.spec.value().is_object() && *component.spec.enabled().value() != false);
    all
}

/// Whether the profile adds its standard gateway to those that the section lists. None if the input does not tell.
pub fn has_unlisted_gateway(operator: &Value, section: &'static str) -> Option<bool> {
    let view = IstioOperator::new(operator);
    // The rewritten operator replaces the profile's list, where the old one merged the two.
    let is_replaced = if view.section(section).is_null() {
        Some(false)
    } else {
        is_for_rewritten_operator(operator)
    };
    let is_listed = view
        .gateways(section)
        .any(|gateway| gateway.name().text() == standard_gateway(section));
    if is_listed || is_replaced == Some(true) {
        return Some(false);
    }
    let profile = profile(operator)?;
    if !profile.gateways.iter().any(|known| known == section) {
        return Some(false);
    }
    if let Some(before) = profile.before
        && release(operator)? >= before
    {
        return Some(false);
    }
    is_replaced.map(|is_replaced| !is_replaced)
}

/// The gateways that are known to be rendered. One from the profile has the path that it would get if it were listed.
pub fn gateways(operator: &Value) -> Vec<Component<'_>> {
    let mut gateways = components(operator);
    gateways.retain(|component| GATEWAY_SECTIONS.contains(&component.section));
    for section in GATEWAY_SECTIONS {
        if has_unlisted_gateway(operator, section) == Some(true) {
            gateways.push(Component::new(
                operator,
                section,
                IstioOperator::new(operator).next_gateway(section),
            ));
        }
    }
    gateways
}
