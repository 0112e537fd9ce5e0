//! What stands around an Ingress: Secrets, cert-manager, the tools that steer it, and ingress-nginx as Flux installs it.

use super::common::{Reference, StringMap};
use super::field::{Field, views};

views! {
    pub struct Secret: of;
    pub struct Certificate: of;
    /// An Issuer or a ClusterIssuer.
    pub struct Issuer: of;
    /// An Argo Rollout, as far as it routes through ingress-nginx.
    pub struct NginxRollout: of;
    pub struct FlaggerCanary: of;
    /// A Flux HelmRelease, read as one of ingress-nginx's chart.
    pub struct NginxRelease: of;
}

impl<'a> Secret<'a> {
    pub fn keys(self) -> impl Iterator<Item = &'a str> {
        StringMap(self.key("data")).keys().chain(StringMap(self.key("stringData")).keys())
    }
}

impl<'a> Certificate<'a> {
    pub fn secret_name(self) -> Field<'a> {
        self.key("spec").key("secretName")
    }

    pub fn issuer(self) -> Reference<'a> {
        Reference(self.key("spec").key("issuerRef"))
    }
}

impl<'a> Issuer<'a> {
    /// The solver that answers HTTP-01 challenges through an Ingress, unless another does through a route.
    pub fn lone_ingress_solver(self) -> Option<Field<'a>> {
        let solvers = || self.key("spec").key("acme").key("solvers").items().map(|solver| solver.key("http01"));
        let has_route_solver = solvers().any(|solver| !solver.key("gatewayHTTPRoute").is_null());
        solvers().map(|solver| solver.key("ingress")).find(|ingress| ingress.is_present() && !has_route_solver)
    }
}

impl<'a> NginxRollout<'a> {
    pub fn stable_ingresses(self) -> impl Iterator<Item = &'a str> {
        let nginx = self.key("spec").key("strategy").key("canary").key("trafficRouting").key("nginx");
        nginx.key("stableIngress").as_str().into_iter().chain(nginx.key("stableIngresses").texts())
    }
}

impl<'a> FlaggerCanary<'a> {
    pub fn ingress(self) -> Reference<'a> {
        Reference(self.key("spec").key("ingressRef"))
    }
}

impl<'a> NginxRelease<'a> {
    /// The chart's name, or that of the source that is the chart.
    pub fn chart(self) -> &'a str {
        let spec = self.key("spec");
        spec.key("chart").key("spec").key("chart").as_str().unwrap_or(spec.key("chartRef").key("name").text())
    }

    fn controller(self) -> Field<'a> {
        self.key("spec").key("values").key("controller")
    }

    pub fn class_name(self) -> Field<'a> {
        self.controller().key("ingressClassResource").key("name")
    }

    /// What becomes the controller's ConfigMap.
    pub fn config(self) -> StringMap<'a> {
        StringMap(self.controller().key("config"))
    }

    pub fn extra_args(self) -> StringMap<'a> {
        StringMap(self.controller().key("extraArgs"))
    }

    /// The values from which the chart makes the ConfigMaps that `add-headers` and `proxy-set-headers` name.
    pub fn headers(self) -> [StringMap<'a>; 2] {
        ["addHeaders", "proxySetHeaders"].map(|key| StringMap(self.controller().key(key)))
    }
}
