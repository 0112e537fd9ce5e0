//! The hosts of each cluster, for `--routes` and for the end of an inventory.

use std::collections::HashMap;

use super::gather::Run;
use crate::config::Config;
use crate::engine::{History, Inventory, Stream};
use crate::k8s::kinds;
use crate::model::{Finding, Unexamined};
use crate::output;
use crate::overlay::{self, Scope};
use crate::routing::read::ingress::Refused;
use crate::sources::clusters::{ClusterRun, StreamUse};
use crate::sources::kustomize::document::SourceDocuments;
use crate::traffic::Graph;
use crate::traffic::hosts::{ListedHost, Listing};
use crate::traffic::proxies::{Proxies, Proxy};
use crate::traffic::survey::Survey;
use crate::traffic::trace::Tracer;

/// As they are before any of them moves. Empty unless the run is about them; the surveys too.
pub fn list(
    run: &ClusterRun,
    documents: &SourceDocuments,
    histories: &[History],
    whole: &Run,
    unexamined: &Unexamined,
) -> Result<(Vec<ListedHost>, Vec<Survey>), Finding> {
    let (config, settings) = (run.tree.config, whole.settings);
    let (mut all, mut surveys) = (Vec::new(), Vec::new());
    let moves = config.runs(|overlay| overlay.scope == Scope::MovesHosts && run.takes(overlay));
    if !settings.routes && !moves {
        return Ok((all, surveys));
    }
    // In a stream the hosts have moved already.
    let as_read = SourceDocuments::new(documents.read);
    run.each_stream(
        if run.clusters.are_moved { documents } else { &as_read },
        StreamUse::Listing,
        &mut |mut cluster| {
            let migrations = config.steps.iter().filter(|(overlay, _)| overlay.is_migration);
            overlay::run_all(migrations, &config.plan, &mut cluster.stream, &|_, _| false);
            let (hosts, mut tables) = hosts_and_tables(&cluster.stream, config, whole, unexamined);
            if settings.probe {
                tables = before_and_after_the_move(&mut cluster.stream, config);
            }
            let count = all.len();
            for mut host in hosts {
                if host.places.iter().filter_map(Finding::id).any(cluster.is_given) {
                    cluster.name.clone_into(&mut host.cluster);
                    host.all_places()
                        .for_each(|place| *place = (cluster.place)(place.clone()));
                    all.push(host);
                }
            }
            if settings.compare || settings.probe {
                surveys.push(Survey::new(cluster.name, &cluster.stream, tables, &all[count..]));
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
    Ok((all, surveys))
}

/// There are tables only if the run is to be compared with another.
fn hosts_and_tables(
    stream: &Stream,
    config: &Config,
    run: &Run,
    unexamined: &Unexamined,
) -> (Vec<ListedHost>, Vec<Proxy>) {
    let graph = Graph::new(stream, config.plan.kube_version);
    let served = run.wants_ways.then(|| Proxies::new(&graph, Refused::LeaveOut));
    let tracer = served.as_ref().map(|proxies| Tracer {
        graph: &graph,
        proxies,
        plan: &config.plan,
        unexamined,
    });
    let listing = Listing {
        graph: &graph,
        proxies: &Proxies::new(&graph, Refused::Doubt),
        tracer: tracer.as_ref(),
    };
    let hosts = listing.hosts();
    let tables = served
        .filter(|_| run.settings.compare)
        .map(|served| served.into_tables(&graph));
    (hosts, tables.unwrap_or_default())
}

/// The proxies of the Ingresses as they are, and the others with what the run's conversion would add to them.
fn before_and_after_the_move(stream: &mut Stream, config: &Config) -> Vec<Proxy> {
    let tables = |stream: &Stream, are_of_ingresses: bool| {
        let graph = Graph::new(stream, config.plan.kube_version);
        let mut all = Proxies::new(&graph, Refused::LeaveOut).into_tables(&graph);
        all.retain(|proxy| (proxy.kind == kinds::INGRESS.name) == are_of_ingresses);
        all
    };
    let mut all = tables(stream, true);
    let moves = config
        .steps
        .iter()
        .filter(|(overlay, _)| overlay.scope == Scope::MovesHosts);
    overlay::run_all(moves, &config.plan, stream, &|_, _| false);
    all.extend(tables(stream, false));
    all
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
