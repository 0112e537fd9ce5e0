//! Joins each canary to its primary's backend. The split then holds wherever that backend is used, on any host. From
//! `mergeAlternativeBackends` in ingress-nginx's internal/ingress/controller/controller.go.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::servers::{self, Servers, Upstream};
use super::source::{IngressProxy, ReadIngress, Split};
use crate::k8s::hostnames::shown;
use crate::k8s::view::Ingress;
use crate::model::{Id, Problem, Severity};
use crate::routing::caveat::Caveats;
use crate::routing::{Backend, kind};

struct JoinedCanary {
    backend: Backend,
    split: Split,
    /// The host on which it found its primary.
    home: String,
}

#[derive(Default)]
struct Canaries {
    by_primary: HashMap<Upstream, JoinedCanary>,
    /// The backends that are a canary's and another Ingress's, with that canary.
    shared: HashMap<Upstream, Id>,
    /// One fault costs a canary all its paths, so it holds for every host that the canary touches.
    faults: HashMap<Id, Caveats>,
}

pub fn join(
    proxy: &IngressProxy,
    sources: &[Rc<ReadIngress>],
    servers: &mut Servers,
    own_caveats: &foldhash::HashMap<Id, Caveats>,
) {
    let paths = servers.all.iter().flat_map(|server| &server.paths);
    let of_primaries: HashSet<Upstream> = paths.filter_map(|path| path.upstream.clone()).collect();
    let mut canaries = Canaries::default();
    let mut splits = HashMap::<Upstream, &Split>::new();

    for source in sources {
        let Some(split) = &source.behaviour.canary else {
            continue;
        };
        let ingress = &source.ingress;
        let faults = canaries.faults.entry(ingress.id).or_default();
        let default = Ingress::of(ingress).default_backend();
        if !default.is_null() {
            faults.doubt(
                "canary",
                ingress,
                Problem::new("a canary has a defaultBackend")
                    .at(default)
                    .help("give it rules alone"),
            );
        }
        for (rule, path) in Ingress::of(ingress)
            .rules()
            .flat_map(|rule| rule.paths().map(move |path| (rule, path)))
        {
            let server = &mut servers.all[servers.by_name[rule.host().text()]];
            let own = Upstream::of(ingress, path.backend());
            let at_path = |message: String, help: &str| Problem::new(message).at(path.url_path()).help(help);
            if of_primaries.contains(&own) || *splits.entry(own.clone()).or_insert(split) != split {
                let message = "a canary's Service port is another Ingress's too, and ingress-nginx lets the older decide for both";
                faults.doubt(
                    "canary",
                    ingress,
                    at_path(message.to_owned(), "give the canary a Service of its own"),
                );
                canaries.shared.insert(own, ingress.id);
            }
            let key = (path.text_or_root().to_owned(), path.is_exact());
            let Some(primary) = server
                .by_path
                .get(&key)
                .and_then(|&at| server.paths[at].upstream.clone())
            else {
                let message = format!(
                    "the canary's path {} on {} has no primary in the input",
                    key.0,
                    shown(&server.hostname)
                );
                faults.doubt(
                    "canary",
                    ingress,
                    at_path(message, "add the primary Ingress to the input, or remove the canary"),
                );
                continue;
            };
            let backend = servers::resolve(proxy, ingress, path.backend());
            let target = (backend.service.clone(), backend.port);
            let first = canaries.by_primary.entry(primary).or_insert(JoinedCanary {
                backend,
                split: split.clone(),
                home: server.hostname.clone(),
            });
            if (&first.backend.service, first.backend.port) != (&target.0, target.1) {
                let message = format!(
                    "only a backend's oldest canary counts, which is taken to be {}",
                    first.backend.origin.object
                );
                server
                    .caveats
                    .note(kind::CANARY, ingress, at_path(message, "remove one of the two"));
            }
        }
    }
    canaries.spread(servers, own_caveats);
}

impl Canaries {
    fn spread(&self, servers: &mut Servers, own_caveats: &foldhash::HashMap<Id, Caveats>) {
        for server in &mut servers.all {
            let mut touching: Vec<Id> = server.sources.iter().map(|(source, _)| source.ingress.id).collect();
            for path in &mut server.paths {
                let Some(upstream) = &path.upstream else { continue };
                touching.extend(self.shared.get(upstream));
                let Some(canary) = self.by_primary.get(upstream) else {
                    continue;
                };
                path.canary = Some((canary.backend.clone(), canary.split.clone()));
                let ingress = &canary.backend.origin.object;
                if canary.home != server.hostname {
                    let message = format!(
                        "{ingress} splits {} too, as nginx ties a canary to its primary's Service port",
                        path.text
                    );
                    let problem = path
                        .problem(message)
                        .help("the route does the same; remove the split if it is not meant");
                    server.caveats.note(
                        kind::CANARY,
                        &path.source.ingress,
                        problem.with_severity(Severity::Note),
                    );
                    own_caveats
                        .get(&ingress.id)
                        .into_iter()
                        .for_each(|own| server.caveats.extend(own));
                    server.lenders.push(canary.home.clone());
                    touching.push(ingress.id);
                }
            }
            touching.sort_unstable();
            touching.dedup();
            for faults in touching.iter().filter_map(|id| self.faults.get(id)) {
                server.caveats.extend(faults);
            }
        }
    }
}
