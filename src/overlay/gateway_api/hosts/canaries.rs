//! Joins each canary to its primary's backend. The split then holds wherever that backend is used, on any host.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::backends::{self, Upstream};
use super::servers::{self, Servers};
use crate::controllers::dialect::Dialect;
use crate::engine::Stream;
use crate::k8s::view::Ingress;
use crate::model::{Id, Problem, Severity, code};
use crate::overlay::gateway_api::plan::{Canary, Source, shown};
use crate::overlay::gateway_api::remarks::Remarks;

/// A canary, with the server on which it found its primary.
type Joined = HashMap<Upstream, (Canary, usize)>;

/// Returns the pairs of servers where the first is split by a canary of the second.
pub fn join(stream: &Stream, sources: &[Rc<Source>], servers: &mut Servers) -> Vec<(usize, usize)> {
    let locations = servers.all.iter().flat_map(|server| &server.locations);
    let of_primaries: HashSet<Upstream> = locations.filter_map(|location| location.upstream.clone()).collect();
    let mut joined = Joined::new();
    // One fault costs a canary all its paths, so it holds for every host that the canary touches.
    let mut faults = HashMap::<Id, Remarks>::new();
    let mut owners = HashMap::<Upstream, Canary>::new();
    let mut shared = HashMap::<Upstream, Id>::new();

    for source in sources {
        let Some(split) = &source.behaviour.canary else {
            continue;
        };
        let (ingress, remarks) = (&source.ingress, faults.entry(source.ingress.id).or_default());
        let default = Ingress::of(ingress).default_backend();
        if !default.is_null() {
            let problem = Problem::new("a canary has a defaultBackend")
                .at(default)
                .help("give it rules alone");
            remarks.block("canary", ingress, problem);
        }
        for (rule, path) in Ingress::of(ingress)
            .rules()
            .flat_map(|rule| rule.paths().map(move |path| (rule, path)))
        {
            let index = servers.by_name[rule.host().text()];
            let server = &mut servers.all[index];
            let key = servers::read_path(Dialect::Nginx, source, path, remarks);
            let own = Upstream::of(ingress, path.backend());
            let backend = backends::resolve(stream, source, path.backend(), remarks);
            let canary = Canary {
                backend,
                split: split.clone(),
                source: source.clone(),
            };
            let at_path = |message: String, help: &str| Problem::new(message).at(path.url_path()).help(help);

            if of_primaries.contains(&own)
                || owners.entry(own.clone()).or_insert_with(|| canary.clone()).split != *split
            {
                let message = "a canary's Service port is another Ingress's too, and ingress-nginx lets the older decide for both";
                remarks.block(
                    "canary",
                    ingress,
                    at_path(message.to_owned(), "give the canary a Service of its own"),
                );
                shared.insert(own, ingress.id);
            }
            let Some(primary) = server
                .by_path
                .get(&key)
                .and_then(|&at| server.locations[at].upstream.clone())
            else {
                let message = format!(
                    "the canary's path {} on {} has no primary in the input",
                    key.0,
                    shown(&server.hostname)
                );
                remarks.block(
                    "canary",
                    ingress,
                    at_path(message, "add the primary Ingress to the input, or remove the canary"),
                );
                continue;
            };
            let (first, _) = joined.entry(primary).or_insert_with(|| (canary.clone(), index));
            if first.backend != canary.backend {
                let message = format!(
                    "only a backend's oldest canary counts, which is taken to be {}",
                    first.source.ingress
                );
                server.remarks.differ(
                    code::ROUTE_PATH_DIFFERS,
                    ingress,
                    at_path(message, "remove one of the two"),
                );
            }
        }
    }
    spread(servers, &joined, &shared, &faults)
}

fn spread(
    servers: &mut Servers,
    joined: &Joined,
    shared: &HashMap<Upstream, Id>,
    faults: &HashMap<Id, Remarks>,
) -> Vec<(usize, usize)> {
    let mut borrowings = Vec::new();
    for (index, server) in servers.all.iter_mut().enumerate() {
        let mut canaries: Vec<Id> = server.sources.iter().map(|source| source.ingress.id).collect();
        for location in &mut server.locations {
            canaries.extend(location.upstream.as_ref().and_then(|upstream| shared.get(upstream)));
            let Some((canary, home)) = location.upstream.as_ref().and_then(|upstream| joined.get(upstream)) else {
                continue;
            };
            location.canary = Some(canary.clone());
            if *home != index {
                let message = format!(
                    "{} splits {} too, as nginx ties a canary to its primary's Service port",
                    canary.source.ingress, location.text
                );
                let problem = location
                    .problem(message)
                    .help("the route does the same; remove the split if it is not meant");
                server.remarks.differ(
                    code::ROUTE_PATH_DIFFERS,
                    &location.source.ingress,
                    problem.with_severity(Severity::Note),
                );
                server.remarks.extend(&canary.source.remarks);
                canaries.push(canary.source.ingress.id);
                borrowings.push((index, *home));
            }
        }
        canaries.sort_unstable();
        canaries.dedup();
        canaries
            .iter()
            .filter_map(|id| faults.get(id))
            .for_each(|remarks| server.remarks.extend(remarks));
    }
    borrowings
}
