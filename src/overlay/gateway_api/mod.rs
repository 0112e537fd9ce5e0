//! Moves Ingresses to Gateway API. Every request keeps its answer, or a finding names the difference, and a host moves
//! whole or not at all.
//!
//! `site` finds the Ingresses that merge, `features` reads their annotations, `hosts` plans each host's rules as its
//! controller would answer, and `write` makes objects of that plan.

mod conclusion;
mod entry;
mod existing;
mod facts;
mod features;
mod findings;
mod hosts;
mod implementation;
mod neighbours;
mod plan;
mod remarks;
mod site;
mod sources;
mod write;

use std::collections::HashMap;

pub use entry::Options;

use super::Overlay;
use crate::engine::{Context, Environment};
use crate::k8s::kinds;
use crate::model::{Finding, Kind};
use crate::patch::source::Loader;
use existing::{Existing, Inventory};
use hosts::Planner;
use neighbours::steering::Steering;
use plan::Host;
use site::Site;
use site::environments::Environments;
use write::home::Home;

impl Overlay for Options {
    const NAME: &'static str = "gateway-api";
    const MANUAL: &'static str = include_str!("../../../docs/overlays/gateway-api.md");
    const READS: &'static [Kind] = kinds::workloads_and![
        kinds::INGRESS,
        kinds::INGRESS_CLASS,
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
        implementation::traefik::MIDDLEWARE
    ];

    fn prepare(&mut self, _: &Loader) -> Result<(), Finding> {
        self.check()
    }

    fn run(entries: &[Self], cx: &mut Context) {
        let mut tenants = Tenants::new();
        for entry in entries {
            let ingresses = cx.stream.of_kinds(&[kinds::INGRESS]);
            let environments = Environments::new(cx.stream, &ingresses);
            let selection = site::select(cx, entry, &ingresses, &environments);
            findings::about_selection(cx, entry, &selection, &ingresses);

            let steering = Steering::of(cx.stream);
            let mut run = Run {
                entry,
                environments,
                steering,
                inventory: Inventory::default(),
                tenants: &mut tenants,
            };
            selection.sites.iter().for_each(|site| run.move_site(site, cx));
        }
    }

    fn conclude(tallies: &[Finding]) -> Vec<Finding> {
        conclusion::conclude(tallies)
    }
}

/// The Ingress class that each Gateway serves, by the option that names it.
type Tenants = HashMap<(Environment, Option<String>), String>;

struct Run<'a> {
    entry: &'a Options,
    environments: Environments,
    steering: Steering,
    inventory: Inventory,
    tenants: &'a mut Tenants,
}

impl Run<'_> {
    fn move_site(&mut self, site: &Site, cx: &mut Context) {
        let entry = self.entry;
        self.inventory.refresh(cx.stream, &self.environments);
        let existing = self.inventory.seen_from(cx.stream, site.environment);
        let home = Home::find(entry, site, &existing);

        let (mut shared, lost_settings) = features::shared::judge(entry, &site.settings);
        if entry.converts() {
            let tenant = self.tenants.entry((site.environment, entry.gateway.clone()));
            home.check(
                entry,
                site,
                tenant.or_insert_with(|| site.class.name.clone()),
                &mut shared,
            );
        }
        let hosts = self.plan(cx, site, &existing, &home, &shared);
        let moving: Vec<&Host> = hosts.iter().filter(|host| !host.is_blocked()).collect();

        let mut has_moved = false;
        if entry.converts() && !moving.is_empty() {
            let why = if entry.keep_ingress {
                "serves what the Ingress does"
            } else {
                "routes replace the Ingress"
            };
            has_moved = cx.fix(why, |edit| {
                write::Job {
                    entry,
                    site,
                    existing: &existing,
                    home: &home,
                }
                .write(&moving, edit)
            });
            if !has_moved {
                return;
            }
        }
        if !moving.is_empty() {
            lost_settings.into_iter().for_each(|finding| cx.report(finding));
        }
        findings::about_site(cx, entry, site, &hosts, has_moved);
    }

    fn plan(
        &self,
        cx: &Context,
        site: &Site,
        existing: &Existing,
        home: &Home,
        shared: &remarks::Remarks,
    ) -> Vec<Host> {
        let planner = Planner {
            stream: cx.stream,
            entry: self.entry,
            site,
            shared,
            is_tangled: &|hostname| self.environments.is_tangled(hostname),
            guarded_routes: &existing.guarded_hostnames(),
            compare_with_input: &write::earlier::comparer(existing, home),
        };
        planner.hosts(&sources::read(cx, self.entry, site, &self.steering))
    }
}
