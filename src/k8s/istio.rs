//! The components of an IstioOperator, and what its profile and release add to them.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use crate::model::{Fields, Object, Path, Version};

pub const INGRESS_GATEWAYS: &str = "ingressGateways";
pub const EGRESS_GATEWAYS: &str = "egressGateways";
const SINGLE_COMPONENTS: [&str; 5] = ["base", "pilot", "cni", "ztunnel", "istiodRemote"];
const COMPONENT_LABEL: &str = "operator.istio.io/component";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Facts {
    rewritten_in: Version,
    profiles: Vec<Profile>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Profile {
    names: Vec<String>,
    gateways: Vec<String>,
    before: Option<Version>,
    without_autoscaling: bool,
    namespaces: HashMap<String, String>,
}

static FACTS: LazyLock<Facts> = LazyLock::new(|| super::data::load(include_str!("../../overlays/istio.yaml")));

/// None for a profile of the user's own.
fn profile(operator: &Value) -> Option<&'static Profile> {
    FACTS.profiles.iter().find(|profile| profile.names.iter().any(|name| name == operator["spec"]["profile"].text()))
}

fn release(operator: &Value) -> Option<Version> {
    let spec = &operator["spec"];
    [&spec["tag"], &spec["values"]["global"]["tag"]].into_iter().find(|tag| !tag.is_null())?.text().parse().ok()
}

/// Whether it is for Istio's operator as rewritten in 1.24, if its tag tells.
pub fn is_for_rewritten_operator(operator: &Value) -> Option<bool> {
    release(operator).map(|release| release >= FACTS.rewritten_in)
}

pub fn profile_autoscales(operator: &Value) -> bool {
    !profile(operator).is_some_and(|profile| profile.without_autoscaling)
}

pub fn standard_gateway(section: &str) -> &'static str {
    if section == INGRESS_GATEWAYS { "istio-ingressgateway" } else { "istio-egressgateway" }
}

pub struct Component<'a> {
    pub path: Path,
    /// Its key under `spec.components`.
    pub section: &'static str,
    /// Null for a gateway that only the profile has.
    pub spec: &'a Value,
    pub namespace: &'a str,
}

impl<'a> Component<'a> {
    /// Of a gateway.
    pub fn name(&self) -> &'a str {
        if self.spec.is_null() { standard_gateway(self.section) } else { self.spec["name"].text() }
    }

    pub fn is_daemon_set(&self) -> bool {
        let mut patches = self.spec["k8s"]["overlays"].items().iter().flat_map(|overlay| overlay["patches"].items());
        patches.any(|patch| patch["path"] == "kind" && patch["value"] == "DaemonSet")
    }

    /// Whether the object can be one of this component's: neither its namespace nor Istio's label says otherwise.
    pub fn may_render(&self, object: &Object) -> bool {
        let is_elsewhere = |label: &str| {
            let mut sections = SINGLE_COMPONENTS.iter().chain(&[INGRESS_GATEWAYS, EGRESS_GATEWAYS]);
            sections.any(|section| *section != self.section && section.eq_ignore_ascii_case(label))
        };
        let is_in_namespace = object.stated_namespace().is_empty()
            || object.identities().iter().any(|(namespace, _)| *namespace == self.namespace);
        let label = object["metadata"]["labels"][COMPONENT_LABEL].text();
        // istioctl moves these by itself, as on GKE or by a profile that lbfix cannot read.
        let was_moved = matches!(self.section, "cni" | "ztunnel")
            && self.spec["namespace"].is_null()
            && label.eq_ignore_ascii_case(self.section);
        was_moved || (is_in_namespace && !is_elsewhere(label))
    }
}

/// The components that are listed and not disabled, in the order that Istio renders them.
pub fn components(operator: &Value) -> Vec<Component<'_>> {
    let spec = &operator["spec"];
    let listed =
        |section: &'static str| (section, Path::from("spec.components").at(section), &spec["components"][section]);
    let single = SINGLE_COMPONENTS.map(listed);
    let gateways = [INGRESS_GATEWAYS, EGRESS_GATEWAYS]
        .map(listed)
        .into_iter()
        .flat_map(|(section, path, list)| list.items_at(path).map(move |(path, gateway)| (section, path, gateway)));
    let enabled = single
        .into_iter()
        .chain(gateways)
        .filter(|(.., component)| component.is_object() && component["enabled"] != false);
    enabled
        .map(|(section, path, spec)| Component { path, section, spec, namespace: namespace(operator, section, spec) })
        .collect()
}

fn namespace<'a>(operator: &'a Value, section: &str, component: &'a Value) -> &'a str {
    let spec = &operator["spec"];
    let of_profile = profile(operator).and_then(|profile| profile.namespaces.get(section)).map_or("", String::as_str);
    let candidates = [
        component["namespace"].text(),
        of_profile,
        spec["namespace"].text(),
        spec["values"]["global"]["istioNamespace"].text(),
    ];
    candidates.into_iter().find(|name| !name.is_empty()).unwrap_or("istio-system")
}

/// Whether the profile adds its standard gateway to those that the section lists. None if the input does not tell.
pub fn has_unlisted_gateway(operator: &Value, section: &str) -> Option<bool> {
    let list = &operator["spec"]["components"][section];
    let is_merged = if list.is_null() { Some(true) } else { is_for_rewritten_operator(operator).map(|is_new| !is_new) };
    if is_merged == Some(false) || list.items().iter().any(|gateway| gateway["name"] == standard_gateway(section)) {
        return Some(false);
    }
    let profile = profile(operator)?;
    let is_too_new = profile.before.map_or(Some(false), |before| Some(release(operator)? >= before));
    if is_too_new == Some(true) || !profile.gateways.iter().any(|known| known == section) {
        return Some(false);
    }
    is_too_new.and(is_merged)
}

/// The gateways that are known to be rendered. One from the profile has the path that it would get if it were listed.
pub fn gateways(operator: &Value) -> Vec<Component<'_>> {
    let mut gateways = components(operator);
    gateways.retain(|component| matches!(component.section, INGRESS_GATEWAYS | EGRESS_GATEWAYS));
    for section in [INGRESS_GATEWAYS, EGRESS_GATEWAYS] {
        if has_unlisted_gateway(operator, section) == Some(true) {
            let list = Path::from("spec.components").at(section);
            let path = list.index(list.get(operator).items().len());
            gateways.push(Component {
                path,
                section,
                spec: &Value::Null,
                namespace: namespace(operator, section, &Value::Null),
            });
        }
    }
    gateways
}
