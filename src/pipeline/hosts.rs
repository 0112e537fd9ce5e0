//! The hosts of each cluster, for `--routes` and for the end of an inventory.

use std::collections::HashMap;

use crate::config::Settings;
use crate::engine::{History, Inventory};
use crate::model::Finding;
use crate::output;
use crate::overlay::{self, Scope};
use crate::sources::clusters::{ClusterRun, StreamUse};
use crate::sources::kustomize::document::SourceDocuments;
use crate::traffic::Graph;
use crate::traffic::hosts::{self, ListedHost};

/// As they are before any of them moves. Empty unless the run is about them.
pub fn list(
    run: &ClusterRun,
    documents: &SourceDocuments,
    histories: &[History],
    settings: &Settings,
) -> Result<Vec<ListedHost>, Finding> {
    let (config, mut all) = (run.tree.config, Vec::new());
    if !settings.routes && !config.runs(|overlay| overlay.scope == Scope::MovesHosts && run.takes(overlay)) {
        return Ok(all);
    }
    // In a stream the hosts have moved already.
    let as_read = SourceDocuments::new(documents.read);
    run.each_stream(
        if run.clusters.are_moved { documents } else { &as_read },
        StreamUse::Listing,
        &mut |mut cluster| {
            let migrations = config.steps.iter().filter(|(overlay, _)| overlay.is_migration);
            overlay::run_all(migrations, &config.plan, &mut cluster.stream, &|_, _| false);
            for mut host in hosts::list(&Graph::new(&cluster.stream, config.plan.kube_version)) {
                if host.places.iter().filter_map(Finding::id).any(cluster.is_given) {
                    cluster.name.clone_into(&mut host.cluster);
                    host.all_places()
                        .for_each(|place| *place = (cluster.place)(place.clone()));
                    all.push(host);
                }
            }
        },
    );
    let mut places: Vec<Finding> = all
        .iter_mut()
        .flat_map(ListedHost::all_places)
        .map(|place| place.clone())
        .collect();
    output::locate(run.tree.files, histories, &mut places)?;
    all.iter_mut()
        .flat_map(ListedHost::all_places)
        .zip(places)
        .for_each(|(place, located)| *place = located);
    Ok(all)
}

/// Unless it `keeps_all`, the hosts that the move is not about are dropped.
pub fn add_verdicts(hosts: &mut Vec<ListedHost>, inventory: &Inventory, keeps_all: bool) {
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for ((cluster, name, class), verdict) in inventory.verdicts() {
        by_name.entry((cluster, name)).or_default().push((class, verdict));
    }
    for host in hosts.iter_mut().filter(|host| host.may_be_of_an_ingress()) {
        // A stream and a chart that moves by itself are counted in no cluster.
        let counted = [host.cluster.as_str(), ""]
            .into_iter()
            .find_map(|cluster| by_name.get(&(cluster, host.main_name.as_str())));
        let fits = |class: &str| class == host.class || class.is_empty() || host.class.is_empty();
        let own = counted
            .into_iter()
            .flatten()
            .filter(|(class, _)| fits(class))
            .max_by_key(|(class, _)| *class == host.class);
        host.verdict =
            own.map(|(_, (state, causes))| (*state, causes.iter().map(|cause| (*cause).to_owned()).collect()));
    }
    hosts.retain(|host| keeps_all || host.verdict.is_some());
}
