//! An IstioOperator's components, and the overlays that they list.

use super::common::StringMap;
use super::field::{Field, views};
use super::workload::{BudgetSpec, Strategy};

views! {
    pub struct IstioOperator: new;
    /// The chart values that cover every gateway of a direction.
    pub struct GatewayValues;
    /// What a gateway's Service is rendered from.
    pub struct ServiceSettings;
    pub struct ComponentSpec;
    pub struct K8sOverlay: new;
    pub struct OverlayPatch: new;
}

impl<'a> IstioOperator<'a> {
    pub fn profile(self) -> Field<'a> {
        self.key("spec").key("profile")
    }

    pub fn namespace(self) -> Field<'a> {
        self.key("spec").key("namespace")
    }

    pub fn tag(self) -> Field<'a> {
        self.key("spec").key("tag")
    }

    pub fn global_namespace(self) -> Field<'a> {
        self.key("spec").key("values").key("global").key("istioNamespace")
    }

    pub fn global_tag(self) -> Field<'a> {
        self.key("spec").key("values").key("global").key("tag")
    }

    /// A key of `spec.components`, which holds one component or a list of gateways.
    pub fn section(self, section: &'static str) -> Field<'a> {
        self.key("spec").key("components").key(section)
    }

    pub fn component(self, section: &'static str) -> ComponentSpec<'a> {
        ComponentSpec(self.section(section))
    }

    pub fn gateways(self, section: &'static str) -> impl Iterator<Item = ComponentSpec<'a>> {
        self.section(section).items().map(ComponentSpec)
    }

    /// Where one more gateway would stand.
    pub fn next_gateway(self, section: &'static str) -> ComponentSpec<'a> {
        let list = self.section(section);
        ComponentSpec(list.item(list.list().len()))
    }

    pub fn gateway_values(self, chart: &'static str) -> GatewayValues<'a> {
        GatewayValues(self.key("spec").key("values").key("gateways").key(chart))
    }
}

impl<'a> GatewayValues<'a> {
    pub fn autoscale_enabled(self) -> Field<'a> {
        self.key("autoscaleEnabled")
    }

    pub fn rolling_max_surge(self) -> Field<'a> {
        self.key("rollingMaxSurge")
    }

    pub fn rolling_max_unavailable(self) -> Field<'a> {
        self.key("rollingMaxUnavailable")
    }

    /// They stand among the other values.
    pub fn service(self) -> ServiceSettings<'a> {
        ServiceSettings(self.0)
    }
}

impl<'a> ServiceSettings<'a> {
    pub fn service_type(self) -> Field<'a> {
        self.key("type")
    }

    pub fn external_ips(self) -> Field<'a> {
        self.key("externalIPs")
    }

    pub fn external_traffic_policy(self) -> Field<'a> {
        self.key("externalTrafficPolicy")
    }
}

impl<'a> ComponentSpec<'a> {
    pub fn name(self) -> Field<'a> {
        self.key("name")
    }

    pub fn namespace(self) -> Field<'a> {
        self.key("namespace")
    }

    pub fn enabled(self) -> Field<'a> {
        self.key("enabled")
    }

    pub fn labels(self) -> StringMap<'a> {
        StringMap(self.key("label"))
    }

    pub fn k8s(self) -> Field<'a> {
        self.key("k8s")
    }

    pub fn affinity(self) -> Field<'a> {
        self.k8s().key("affinity")
    }

    pub fn budget(self) -> BudgetSpec<'a> {
        BudgetSpec(self.k8s().key("podDisruptionBudget"))
    }

    pub fn service(self) -> ServiceSettings<'a> {
        ServiceSettings(self.k8s().key("service"))
    }

    pub fn strategy(self) -> Strategy<'a> {
        Strategy(self.k8s().key("strategy"))
    }

    pub fn overlay_list(self) -> Field<'a> {
        self.k8s().key("overlays")
    }

    pub fn overlays(self) -> impl Iterator<Item = K8sOverlay<'a>> {
        self.overlay_list().items().map(K8sOverlay)
    }
}

impl<'a> K8sOverlay<'a> {
    pub fn kind(self) -> Field<'a> {
        self.key("kind")
    }

    pub fn name(self) -> Field<'a> {
        self.key("name")
    }

    pub fn patch_list(self) -> Field<'a> {
        self.key("patches")
    }

    pub fn patch(self, index: usize) -> OverlayPatch<'a> {
        OverlayPatch(self.patch_list().item(index))
    }

    pub fn patches(self) -> impl Iterator<Item = OverlayPatch<'a>> {
        self.patch_list().items().map(OverlayPatch)
    }
}

impl<'a> OverlayPatch<'a> {
    /// Its `path`. [`Field::path`] is where the patch stands.
    pub fn target(self) -> Field<'a> {
        self.key("path")
    }

    /// Its `value`; null for a deletion.
    pub fn new_value(self) -> Field<'a> {
        self.key("value")
    }
}
