//! Moves Ingresses to Gateway API. Every request keeps its answer, or a finding names the difference, and a host moves
//! whole or not at all.
//!
//! `select` finds the Ingresses that merge, and `routing` reads them into a table. `plan` gives each host its rules,
//! `emit` and `write` make objects of those, and `check` compares their answers with the table's.

mod check;
mod conclusion;
mod controller;
mod cut_over;
mod emit;
mod environments;
mod existing;
mod facts;
mod grpc;
mod host_plan;
mod implementation;
mod migration;
mod neighbours;
mod obstacles;
mod options;
mod plan;
mod remarks;
mod report;
mod select;
#[cfg(test)]
mod spoilt;
mod unseen;
mod write;

pub use options::Options;

use super::{Overlay, Scope};
use crate::controllers::classes::Installations;
use crate::engine::{Context, Inventory};
use crate::k8s::kinds;
use crate::model::{Finding, Kind};
use crate::patch::source::Loader;
use crate::routing::read::gateway::envoy;
use crate::routing::read::traefik;
use environments::Environments;
use existing::ExistingIndex;
use migration::{EmitterFor, Migration, Tenants};
use neighbours::steering::Steering;
use unseen::UnseenHosts;

impl Overlay for Options {
    const NAME: &'static str = "gateway-api";
    const MANUAL: &'static str = include_str!("../../../docs/overlays/gateway-api.md");
    const SCOPE: Scope = Scope::MovesHosts;
    const READS: &'static [Kind] = kinds::workloads_and![
        kinds::INGRESS,
        kinds::INGRESS_CLASS,
        kinds::NAMESPACE,
        kinds::SERVICE,
        kinds::CONFIG_MAP,
        kinds::SECRET,
        kinds::GATEWAY,
        kinds::HTTP_ROUTE,
        kinds::GRPC_ROUTE,
        kinds::TLS_ROUTE,
        kinds::REFERENCE_GRANT,
        kinds::BACKEND_TLS_POLICY,
        kinds::CERTIFICATE,
        kinds::ISSUER,
        kinds::CLUSTER_ISSUER,
        kinds::FLAGGER_CANARY,
        kinds::HELM_RELEASE,
        kinds::OCI_REPOSITORY,
        kinds::APPLICATION,
        kinds::APPLICATION_SET,
        kinds::GATEWAY_CLASS,
        traefik::MIDDLEWARE,
        traefik::SERVICE,
        traefik::TRANSPORT,
        envoy::SECURITY_POLICY,
        envoy::TRAFFIC_POLICY,
        envoy::CLIENT_POLICY,
        envoy::ROUTE_FILTER,
        envoy::BACKEND
    ];

    fn prepare(&mut self, _: &Loader) -> Result<(), Finding> {
        self.check()
    }

    fn run(entries: &[Self], cx: &mut Context) {
        migrate(entries, &emit::emitter, cx);
    }

    fn conclude(inventory: &Inventory) -> Vec<Finding> {
        conclusion::conclude(inventory)
    }
}

fn migrate(entries: &[Options], emitter_for: EmitterFor, cx: &mut Context) {
    let (mut tenants, unseen) = (Tenants::new(), UnseenHosts::of(cx.stream));
    for options in entries {
        let ingresses = cx.stream.of_kinds(&[kinds::INGRESS]);
        let environments = Environments::new(cx.stream, &ingresses);
        let installed = Installations::of(cx.stream);
        let served = installed.serve(cx.stream, ingresses.clone());
        let selection = select::select(cx, options, &installed, &served, &environments);
        report::about_selection(cx, options, &selection, &ingresses);

        unseen.report(cx, options, &installed);
        let mut migration = Migration {
            unseen: &unseen,
            options,
            emitter_for,
            environments,
            steering: Steering::of(cx.stream),
            existing: ExistingIndex::default(),
            tenants: &mut tenants,
        };
        selection
            .groups
            .iter()
            .for_each(|group| migration.move_group(group, cx));
    }
}
