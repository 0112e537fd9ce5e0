//! What in a cluster leads to ingress-nginx by its Service's name or address: tunnels, DNS records and probes.

use std::collections::BTreeSet;
use std::net::IpAddr;

use serde_json::Value;

use super::objects::ClusterObject;
use super::part::Part;
use super::{Cluster, Clusters};
use crate::controllers::nginx::chart::is_controllers;
use crate::engine::Inventory;
use crate::k8s::kinds;
use crate::model::file_names::normalised;
use crate::model::{Fields, Path, each_text};
use crate::sources::kustomize::TreeRun;

const EXTERNAL_DNS: &str = "external-dns";

/// How others may name the controller's Service.
#[derive(Default)]
struct ControllerAddresses {
    /// Ends of its name, each with a dot and its namespace.
    names: BTreeSet<String>,
    addresses: BTreeSet<String>,
    hostnames: BTreeSet<String>,
}

impl ControllerAddresses {
    /// `fields` are a Service's spec, or the chart's values for it.
    fn add(&mut self, name: &str, namespace: &str, fields: &Value, annotations: &Value) {
        self.names.insert(format!("{name}.{namespace}"));
        let annotated = annotations
            .fields()
            .filter(|(key, _)| key.to_lowercase().ends_with("ips"));
        let texts = fields["externalIPs"].texts().chain(fields["loadBalancerIP"].as_str());
        let texts = texts
            .chain(annotated.flat_map(|(_, list)| list.text().split(',')))
            .map(str::trim);
        let is_address = |text: &&str| text.parse::<IpAddr>().is_ok() || text.starts_with("${");
        self.addresses.extend(texts.filter(is_address).map(str::to_owned));
        let hostnames = annotations
            .fields()
            .filter(|(key, _)| key.starts_with(EXTERNAL_DNS) && key.ends_with("/hostname"));
        self.hostnames.extend(
            hostnames
                .flat_map(|(_, list)| list.text().split(','))
                .map(|name| name.trim().to_owned()),
        );
    }

    fn are_in(&self, value: &Value) -> bool {
        let mut is_found = false;
        each_text(value, &mut |text| {
            let mut words = text.split(|c: char| c.is_whitespace() || "\"',=/[]".contains(c));
            let is_it = |word: &str| {
                let host = word.rsplit_once(':').map_or(word, |(host, _)| host);
                let short = host.split(".svc").next().unwrap_or(host);
                [word, host].iter().any(|one| self.addresses.contains(*one))
                    || self.names.iter().any(|name| short.ends_with(name))
            };
            is_found |= words.any(is_it);
        });
        is_found
    }
}

fn installs_controller(part: &Part) -> bool {
    part.release()
        .is_some_and(|own| is_controllers(&own.release) || !part.controller_namespaces.is_empty())
}

impl Clusters {
    /// Adds to the cut-over of a cluster what its sources show.
    pub(super) fn note_pointers(
        &self,
        cluster: &Cluster,
        objects: &[ClusterObject],
        run: &TreeRun,
        inventory: &mut Inventory,
    ) {
        let parts = || {
            cluster
                .parts
                .iter()
                .chain(&cluster.guests)
                .map(|&part| &self.parts[part])
        };
        let is_controllers_service = |object: &&ClusterObject| {
            let namespaces = &self.parts[object.part].controller_namespaces;
            object.header.is(kinds::SERVICE)
                && object.header.name().contains("nginx")
                && namespaces.iter().any(|own| own == object.header.namespace())
        };
        let mut old = ControllerAddresses::default();
        for service in objects.iter().filter(is_controllers_service) {
            let annotations = &service.value["metadata"]["annotations"];
            old.add(
                service.header.name(),
                service.header.namespace(),
                &service.value["spec"],
                annotations,
            );
        }
        for own in parts()
            .filter_map(Part::release)
            .filter(|own| own.stands_for_controller)
        {
            let (values, service) = (&own.release.values, &own.release.values["controller"]["service"]);
            let name = values["fullnameOverride"]
                .as_str()
                .filter(|name| !name.is_empty())
                .unwrap_or("nginx");
            old.add(
                &format!("{name}-controller"),
                &own.release.namespace,
                service,
                &service["annotations"],
            );
        }

        for object in objects
            .iter()
            .filter(|object| !object.is_route() && !is_controllers_service(object))
        {
            inventory.has_external_dns |= object.header.name().contains(EXTERNAL_DNS);
            let is_controllers_own = object.header.name().contains("nginx");
            if let Some(item) = object
                .item()
                .filter(|_| !is_controllers_own && old.are_in(&object.value))
            {
                let file = item.files.first().map_or(run.file_of(item.source), |(_, name)| name);
                inventory.pointers.insert(normalised(file));
            }
        }
        for own in parts()
            .filter(|part| !installs_controller(part))
            .filter_map(Part::release)
        {
            inventory.has_external_dns |= own.release.chart.name == EXTERNAL_DNS;
            for (key, _) in own.release.values.fields().filter(|(_, inner)| old.are_in(inner)) {
                let file = own.site_of_value(&Path::default().key(key), &self.holders).file(run);
                inventory.pointers.insert(file);
            }
        }
        inventory.controller_names.extend(old.hostnames);
    }
}
