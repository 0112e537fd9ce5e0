//! Merges Ingresses into one server for each host. From `createServers` and `getBackendServers` in ingress-nginx's
//! internal/ingress/controller/controller.go; the Ingress API says little of it, and other controllers do much the same.

use std::collections::HashMap;
use std::rc::Rc;

use super::source::{Behaviour, IngressProxy, ReadIngress, Split};
use crate::k8s::kinds;
use crate::k8s::names::NamespacedName;
use crate::k8s::view::{HttpPath, Ingress, IngressBackend, Service};
use crate::model::{Fields, Object, Path, Problem};
use crate::routing::caveat::{Caveat, Caveats};
use crate::routing::{Action, Backend, Effect, Forward, PathMatch, Provenance, Rule, RuleSource, kind};

/// A backend as it is written. To ingress-nginx, a port's name and its number are two.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Upstream(NamespacedName, String);

impl Upstream {
    pub fn of(ingress: &Object, backend: IngressBackend) -> Self {
        let (service, port) = (backend.service().name().text(), backend.service().port().given());
        Self(
            NamespacedName::new(ingress.namespace(), service),
            port.value().printed(),
        )
    }
}

pub fn resolve(proxy: &IngressProxy, ingress: &Object, backend: IngressBackend) -> Backend {
    let Upstream(service, written) = Upstream::of(ingress, backend);
    let found = proxy.stream.find_near(ingress, kinds::SERVICE, &service.name).found();
    let view = found.as_ref().map(Service::of);
    let port = view.and_then(|view| view.port_called(&written));
    let mut number = port.map_or(backend.service().port().number(), |port| port.port());
    // No kube-proxy stands before an ExternalName, so nginx itself dials the target port.
    if proxy.is_nginx() && view.is_some_and(Service::is_external_name) {
        number = port
            .map(|port| port.target_port())
            .filter(|target| target.value().is_u64())
            .unwrap_or(number);
    }
    Backend {
        service,
        port: number.value().as_i64(),
        subset: None,
        external_name: view
            .filter(|view| view.is_external_name())
            .map(|view| view.external_name().text().trim_end_matches('.').to_owned()),
        weight: 1,
        origin: Provenance::new(ingress, backend),
        found,
    }
}

/// One path of a host.
pub struct ServerPath {
    pub text: String,
    pub is_exact: bool,
    pub source: Rc<ReadIngress>,
    /// The entry of `paths`, and the position of its rule. None for a `/` that no Ingress lists.
    pub listed: Option<(Path, usize)>,
    pub upstream: Option<Upstream>,
    /// None answers 404.
    pub backend: Option<Backend>,
    pub canary: Option<(Backend, Split)>,
    /// The `/` of unknown hosts takes no redirect or rewrite from its Ingress.
    pub is_catch_all: bool,
    /// A `/` that gives way to any that is listed.
    is_implied: bool,
}

impl ServerPath {
    pub fn behaviour(&self) -> &Behaviour {
        &self.source.behaviour
    }

    /// The entry as it is written.
    pub fn entry(&self) -> Option<HttpPath<'_>> {
        self.listed
            .as_ref()
            .map(|(field, _)| HttpPath::new(field.get(self.source.ingress.value())))
    }

    /// A problem that points at its path.
    pub fn problem(&self, message: impl Into<String>) -> Problem {
        Problem::new(message).at(self
            .listed
            .as_ref()
            .map_or(Path::from("spec"), |(field, _)| field.key("path")))
    }

    /// With no policies.
    pub fn rule(&self, path: PathMatch) -> Rule {
        let ingress = &self.source.ingress;
        let (field, source) = match &self.listed {
            Some((field, _)) => (field.clone(), RuleSource::Listed(self.text.clone())),
            None => (Ingress::of(ingress).default_backend().path(), RuleSource::Unlisted),
        };
        Rule::new(path, self.action(), Provenance::new(ingress, field), source)
    }

    fn action(&self) -> Action {
        let Some(primary) = &self.backend else {
            return Action::Status(404);
        };
        let Some((canary, split)) = &self.canary else {
            return Action::Forward(Forward::to(vec![primary.clone()]));
        };
        let weighted = |backend: &Backend, weight| Backend {
            weight,
            ..backend.clone()
        };
        let pick = |(test, picks_canary): &(_, bool)| {
            (Clone::clone(test), if *picks_canary { canary } else { primary }.clone())
        };
        Action::Forward(Forward {
            backends: vec![
                weighted(primary, split.total - split.weight),
                weighted(canary, split.weight),
            ],
            overrides: split.tests.iter().map(pick).collect(),
        })
    }
}

pub struct Server {
    pub hostname: String,
    /// The oldest first, canaries among them, each with the field that names the host.
    pub sources: Vec<(Rc<ReadIngress>, Path)>,
    pub paths: Vec<ServerPath>,
    /// Each path's index, by its text and whether it is Exact.
    pub by_path: HashMap<(String, bool), usize>,
    /// The hosts whose canaries split this one's requests too.
    pub lenders: Vec<String>,
    pub caveats: Caveats,
}

impl Server {
    pub fn primaries(&self) -> impl Iterator<Item = &Rc<ReadIngress>> {
        self.sources
            .iter()
            .map(|(source, _)| source)
            .filter(|source| source.behaviour.canary.is_none())
    }

    fn add(&mut self, proxy: &IngressProxy, path: ServerPath) {
        let key = (path.text.clone(), path.is_exact);
        match self.by_path.get(&key).map(|&index| &mut self.paths[index]) {
            Some(earlier) if path.is_implied && (earlier.is_implied || !proxy.ranks_all_rules()) => {}
            Some(earlier) if !proxy.ranks_all_rules() => match earlier.is_implied {
                true => *earlier = path,
                false => contest(earlier, &path, &mut self.caveats),
            },
            _ => {
                self.by_path.insert(key, self.paths.len());
                self.paths.push(path);
            }
        }
    }

    /// The paths that no Ingress lists follow the oldest, which the input need not show.
    fn doubt_unlisted_paths(&mut self) {
        let Some(root) = self.paths.iter().find(|root| root.is_implied && !root.is_catch_all) else {
            return;
        };
        let default = |source: &ReadIngress| Ingress::of(&source.ingress).default_backend().value().clone();
        let rivals = || self.primaries().filter(|other| !root.source.is_surely_before(other));
        let guards_otherwise = |other: &&Rc<ReadIngress>| {
            let is_served = root.backend.is_some() || !default(other).is_null();
            is_served
                && !(root.behaviour().has_guards_of(&other.behaviour)
                    && other.behaviour.has_guards_of(root.behaviour()))
        };
        let answers_otherwise = |other: &&Rc<ReadIngress>| {
            let is_redirect = |effect: &&Effect| matches!(effect, Effect::Redirect(_) | Effect::RequireHttps(_));
            !other
                .behaviour
                .effects()
                .filter(is_redirect)
                .eq(root.behaviour().effects().filter(is_redirect))
                || other.behaviour.forces_https != root.behaviour().forces_https
                || default(other) != default(&root.source)
        };
        let (ingress, help) = (&root.source.ingress, "list the path / in one of them");
        let guarding = rivals().find(guards_otherwise).cloned();
        let answering = rivals().find(answers_otherwise).cloned();
        if let Some(rival) = guarding {
            let message = format!(
                "paths that no rule has get the guards of the oldest Ingress, and the input does not show whether that is this one or {}",
                rival.ingress
            );
            self.caveats
                .doubt("an unknown age", ingress, root.problem(message).help(help));
        } else if let Some(rival) = answering {
            let message = format!(
                "paths that no rule has follow the oldest Ingress; lbfix takes that to be this one, but it may be {}",
                rival.ingress
            );
            self.caveats.note(kind::AGE, ingress, root.problem(message).help(help));
        }
    }

    /// If the controller ignores an Ingress with no class, its paths fall to the others, and to their guards.
    fn doubt_classless(&mut self) {
        let with_class: Vec<_> = self
            .primaries()
            .filter(|source| !source.may_be_ignored && source.behaviour.is_guarded())
            .collect();
        let unguarded = self
            .primaries()
            .filter(|source| source.may_be_ignored)
            .find_map(|source| {
                let guarded = with_class
                    .iter()
                    .find(|other| !source.behaviour.has_guards_of(&other.behaviour))?;
                Some((source.ingress.clone(), guarded.ingress.clone()))
            });
        if let Some((ingress, guarded)) = unguarded {
            let message = format!(
                "the Ingress names no class and lacks a guard of {guarded}, and the input does not show whether the controller serves it"
            );
            let problem = Problem::new(message)
                .at("spec")
                .help("give it an ingressClassName, or remove it");
            self.caveats.doubt("an Ingress with no class", &ingress, problem);
        }
    }
}

/// Two Ingresses list one path, and the older keeps it.
pub fn contest(winner: &ServerPath, loser: &ServerPath, caveats: &mut Caveats) {
    let (path, holder, ingress) = (&loser.text, &winner.source.ingress, &loser.source.ingress);
    let is_sure = winner.source.is_surely_before(&loser.source);
    let message = if is_sure {
        format!("{holder} also has the path {path}, and as the older it keeps it")
    } else {
        format!("{holder} also has the path {path}, and the input does not show which of them is older")
    };
    let help = "remove the path from one of them";
    if !is_sure && (winner.behaviour().is_guarded() || loser.behaviour().is_guarded()) {
        caveats.doubt("a contested path", ingress, loser.problem(message).help(help));
    } else {
        caveats.note(
            kind::AGE,
            ingress,
            loser.problem(format!("{message}; this one gets no rule")).help(help),
        );
    }
}

pub struct Servers {
    pub all: Vec<Server>,
    pub by_name: HashMap<String, usize>,
}

impl Servers {
    /// `sources` has the oldest first.
    pub fn merge(proxy: &IngressProxy, sources: &[Rc<ReadIngress>]) -> Self {
        let mut servers = Self {
            all: Vec::new(),
            by_name: HashMap::new(),
        };
        for source in sources {
            let ingress = Ingress::of(&source.ingress);
            if proxy.vendor.has_catch_all(ingress) {
                let server = servers.join("", source, ingress.default_backend().path());
                if source.behaviour.canary.is_none() {
                    // In nginx it comes before any `/` of a rule with no host.
                    let root = ServerPath {
                        is_catch_all: true,
                        is_implied: !proxy.is_nginx(),
                        ..root(proxy, source)
                    };
                    server.add(proxy, root);
                }
            }
        }
        for source in sources {
            for rule in Ingress::of(&source.ingress).rules() {
                let field = if rule.host().is_null() {
                    rule.path()
                } else {
                    rule.host().path()
                };
                let server = servers.join(rule.host().text(), source, field);
                if source.behaviour.canary.is_some() {
                    continue;
                }
                let root = root(proxy, source);
                // nginx gives each named host a `/`, which answers 404 if there is no default backend.
                if !server.hostname.is_empty()
                    && !proxy.ranks_all_rules()
                    && (proxy.is_nginx() || root.backend.is_some())
                {
                    server.add(proxy, root);
                }
                for path in rule.paths() {
                    let (text, is_exact) = (path.text_or_root().to_owned(), path.is_exact());
                    let listed = Some((path.path(), rule.position()));
                    server.add(
                        proxy,
                        ServerPath {
                            text,
                            is_exact,
                            listed,
                            ..to_backend(proxy, source, path.backend())
                        },
                    );
                }
            }
        }
        for server in &mut servers.all {
            server.doubt_unlisted_paths();
            server.doubt_classless();
        }
        servers
    }

    fn join(&mut self, hostname: &str, source: &Rc<ReadIngress>, field: Path) -> &mut Server {
        let index = *self.by_name.entry(hostname.to_owned()).or_insert(self.all.len());
        if index == self.all.len() {
            self.all.push(Server {
                hostname: hostname.to_owned(),
                sources: Vec::new(),
                paths: Vec::new(),
                by_path: HashMap::new(),
                lenders: Vec::new(),
                caveats: Caveats::default(),
            });
        }
        let server = &mut self.all[index];
        if !server.sources.last().is_some_and(|(last, _)| Rc::ptr_eq(last, source)) {
            server.sources.push((source.clone(), field));
        }
        server
    }

    /// An ignored Ingress gives its hosts nothing. But if it is guarded, that is too much to stake on the input's
    /// showing all that the cluster has: a default class, say.
    pub fn doubt_for_ignored(&mut self, ignored: &[(ReadIngress, Caveat)]) {
        for (source, caveat) in ignored.iter().filter(|(source, _)| source.behaviour.is_guarded()) {
            for rule in Ingress::of(&source.ingress).rules() {
                if let Some(&index) = self.by_name.get(rule.host().text()) {
                    let mut caveat = caveat.clone();
                    caveat.problem.message += "; it has a guard, which was probably meant to hold";
                    self.all[index].caveats.0.push(caveat);
                }
            }
        }
    }
}

fn root(proxy: &IngressProxy, source: &Rc<ReadIngress>) -> ServerPath {
    ServerPath {
        is_implied: true,
        ..to_backend(proxy, source, Ingress::of(&source.ingress).default_backend())
    }
}

fn to_backend(proxy: &IngressProxy, source: &Rc<ReadIngress>, backend: IngressBackend) -> ServerPath {
    let is_given = !backend.is_null();
    ServerPath {
        text: "/".to_owned(),
        is_exact: false,
        source: source.clone(),
        listed: None,
        upstream: is_given.then(|| Upstream::of(&source.ingress, backend)),
        backend: is_given.then(|| resolve(proxy, &source.ingress, backend)),
        canary: None,
        is_catch_all: false,
        is_implied: false,
    }
}
