//! Follows balancer, Service, Ingress, class and pods, and reports where traffic would stop. It changes nothing.
//! An object that is simply not in the input is no warning, unless the input holds a near miss.

mod backends;
mod classes;
mod gce;
mod local_policy;
mod services;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Overlay;
use crate::k8s::{controller, kinds};
use crate::model::{Context, Finding, Kind, Object, Purpose};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Options {}

impl Overlay for Options {
    const NAME: &'static str = "traffic-path";
    const MANUAL: &'static str = include_str!("../../../docs/overlays/traffic-path.md");
    const IS_AUTOMATIC: bool = true;
    const READS: &'static [Kind] =
        kinds::workloads_and![kinds::SERVICE, kinds::INGRESS, kinds::INGRESS_CLASS, kinds::ISTIO_OPERATOR];

    fn run(_: &[Self], cx: &mut Context) {
        let manifests = |kind: Kind| -> Vec<Object> {
            cx.stream.of_kinds(&[kind]).into_iter().filter(|object| object.purpose == Purpose::Manifest).collect()
        };
        let services = manifests(kinds::SERVICE);
        let ingresses = manifests(kinds::INGRESS);
        let stream = &*cx.stream;
        let kube_version = cx.plan.kube_version;
        let controllers = controller::all(stream);
        let checks: [&(dyn Fn() -> Vec<Finding> + Sync); _] = [
            &|| services::check(stream, &services),
            &|| backends::check(stream, &ingresses, &services, &controllers),
            &|| classes::check(stream, &ingresses, &controllers, kube_version),
            &|| gce::check(stream, &ingresses, &controllers),
        ];
        let findings: Vec<_> = checks.par_iter().map(|check| check()).collect();
        findings.into_iter().flatten().for_each(|finding| cx.report(finding));
    }
}
