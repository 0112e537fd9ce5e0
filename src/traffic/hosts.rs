//! Every host of a stream, with its paths, backends, certificate and guards.

use std::collections::{BTreeMap, HashSet};

use super::graph::Graph;
use super::proxies::{self, per_environment};
use crate::controllers::nginx::NGINX_PREFIX;
use crate::controllers::nginx::annotations::{self, KeyPurpose};
use crate::deployers::named_hosts::{self, NamedHost};
use crate::deployers::stand_in;
use crate::engine::HostState;
use crate::k8s::hostnames::{hostnames_meet, shown};
use crate::k8s::kinds;
use crate::k8s::view::{Gateway, Ingress, Listener, Route, VirtualService};
use crate::model::{Finding, Object, Path, Purpose, code};
use crate::routing::read::gateway::{self, Attachment};
use crate::routing::read::ingress::Refused;
use crate::routing::read::istio::{self, IstioListener};
use crate::routing::{Action, Backend, Provenance, RouteTable, Rule, RuleSource, ServerCertificate, Tls, VirtualHost};

#[derive(Clone)]
pub struct ListedHost {
    pub cluster: String,
    /// Empty for the rules that take any host.
    pub name: String,
    /// The host that it is an alias of, and moves with.
    pub main_name: String,
    /// The kind of the objects that serve it. Empty if they are not examined.
    pub kind: String,
    /// That of its Ingresses, or the Gateway of its routes.
    pub class: String,
    /// The Secret, `default` or `passthrough`. Empty if it has none.
    pub tls: String,
    pub paths: Vec<ListedPath>,
    /// Where each object names it. They are findings, so that they get their file and line as those do.
    pub places: Vec<Finding>,
    /// Why nothing is sure of it but its name.
    pub why_unexamined: Option<String>,
    /// What a move to Gateway API makes of it, and what stands in the way.
    pub verdict: Option<(HostState, Vec<String>)>,
}

#[derive(Clone)]
pub struct ListedPath {
    pub path: String,
    /// Each a Service and its port, or what happens instead.
    pub backends: Vec<String>,
    pub guards: Vec<String>,
    pub place: Option<Finding>,
}

fn place(object: &Object, field: &Path) -> Finding {
    object.finding(code::STEP, field, "")
}

impl ListedHost {
    fn new(name: &str, kind: &str, class: &str, places: Vec<Finding>) -> Self {
        Self {
            cluster: String::new(),
            name: name.to_owned(),
            main_name: name.to_owned(),
            kind: kind.to_owned(),
            class: class.to_owned(),
            tls: String::new(),
            paths: Vec::new(),
            places,
            why_unexamined: None,
            verdict: None,
        }
    }

    /// What is not examined may be one too.
    pub fn may_be_of_an_ingress(&self) -> bool {
        self.kind.is_empty() || self.kind == kinds::INGRESS.name
    }

    pub fn shown_name(&self) -> &str {
        shown(&self.name)
    }

    /// Its own places, and then those of its paths.
    pub fn all_places(&mut self) -> impl Iterator<Item = &mut Finding> {
        self.places
            .iter_mut()
            .chain(self.paths.iter_mut().filter_map(|path| path.place.as_mut()))
    }
}

/// In the order of their names.
pub fn list(graph: &Graph) -> Vec<ListedHost> {
    let mut hosts = [
        of_ingresses(graph),
        of_routes(graph),
        of_istio(graph),
        of_other_kinds(graph),
    ]
    .concat();
    for (object, part) in stand_in::unseen_parts(graph.stream) {
        let why = format!("{} {}", part.title, part.why);
        hosts.extend(
            part.hosts
                .iter()
                .filter(|host| !host.is_mention)
                .map(|host| unexamined(&object, host, &why)),
        );
    }
    hosts.sort_by(|a, b| (&a.name, a.kind.is_empty()).cmp(&(&b.name, b.kind.is_empty())));
    hosts
}

fn of_ingresses(graph: &Graph) -> Vec<ListedHost> {
    let mut hosts = Vec::new();
    for members in proxies::all(graph).flat_map(|entries| per_environment(graph, &entries, |entry| &entry.ingress)) {
        let table = proxies::table(graph, &members, Refused::Doubt);
        let classes: BTreeMap<_, _> = members
            .iter()
            .map(|entry| (entry.ingress.id, entry.class_name()))
            .collect();
        let mut origins: &[Provenance] = &[];
        for host in table.hosts() {
            origins = if host.other_name_of.is_none() {
                &host.origins
            } else {
                origins
            };
            let class = origins
                .iter()
                .map(|origin| classes[&origin.object.id])
                .find(|class| !class.is_empty());
            hosts.push(listed(host, kinds::INGRESS.name, class.unwrap_or_default(), origins));
        }
        for caveat in &table.ignored {
            let hosts_of = Ingress::of(&caveat.object)
                .rules()
                .map(|rule| (rule.host().text(), rule.path()));
            for (name, field) in hosts_of.filter(|(name, _)| {
                table
                    .hosts_for(name)
                    .first()
                    .is_none_or(|(_, host)| host.name.text() != *name)
            }) {
                let mut host = ListedHost::new(
                    name,
                    kinds::INGRESS.name,
                    classes[&caveat.object.id],
                    vec![place(&caveat.object, &field)],
                );
                host.why_unexamined = Some(caveat.problem.message.clone());
                hosts.push(host);
            }
        }
    }
    hosts
}

fn of_routes(graph: &Graph) -> Vec<ListedHost> {
    let mut by_gateway = BTreeMap::<_, (Option<Object>, Vec<Attachment>)>::new();
    let has_hosts = |route: &&Object| {
        [kinds::HTTP_ROUTE, kinds::GRPC_ROUTE, kinds::TLS_ROUTE]
            .iter()
            .any(|&kind| route.is(kind))
    };
    for route in graph.routes.iter().filter(has_hosts) {
        let mut seen = HashSet::new();
        let parents = Route::of(route)
            .parents()
            .filter(|parent| gateway::attach::is_gateway(*parent));
        for parent in parents.filter(|parent| seen.insert(parent.name().text())) {
            let name = format!(
                "{}/{}",
                parent.namespace().as_str().unwrap_or(route.namespace()),
                parent.name().text()
            );
            let found = || (graph.gateway_of(route, parent), Vec::new());
            by_gateway
                .entry((name, graph.environment_of(route)))
                .or_insert_with(found)
                .1
                .push(Attachment::anywhere(route));
        }
    }
    let mut hosts = Vec::new();
    for ((name, _), (gateway, attachments)) in &by_gateway {
        let table = gateway::table_of(
            graph.stream,
            &*gateway::implementation_of(graph.stream, gateway.as_ref()),
            attachments,
        );
        for mut host in of_rules(&table, name) {
            host.tls = gateway
                .as_ref()
                .map(|gateway| certificate_on(gateway, &host.name))
                .unwrap_or_default();
            hosts.push(host);
        }
    }
    hosts
}

fn certificate_on(gateway: &Object, hostname: &str) -> String {
    let takes_it = |listener: &Listener| {
        matches!(listener.protocol().text(), "HTTPS" | "TLS") && hostnames_meet(listener.hostname().text(), hostname)
    };
    let listener = Gateway::of(gateway)
        .listeners()
        .filter(takes_it)
        .max_by_key(|listener| listener.hostname().text() == hostname);
    let secret = |listener: Listener| match listener.certificates().next() {
        Some(secret) => format!(
            "{}/{}",
            secret.namespace().as_str().unwrap_or(gateway.namespace()),
            secret.name().text()
        ),
        None => "passthrough".to_owned(),
    };
    listener.map(secret).unwrap_or_default()
}

/// Those that are bound to a gateway.
fn of_istio(graph: &Graph) -> Vec<ListedHost> {
    let mut by_gateway = BTreeMap::<&str, Vec<&Object>>::new();
    for service in &graph.virtual_services {
        for name in VirtualService::of(service)
            .gateways()
            .texts()
            .filter(|name| *name != "mesh")
        {
            by_gateway.entry(name).or_default().push(service);
        }
    }
    let of_gateway = |(name, services): (&str, Vec<&Object>)| {
        let listener = IstioListener {
            port: 443,
            is_own_gateway: &|_, other| other == name,
            find_delegate: &|_, _| None,
        };
        of_rules(&istio::table(&listener, &services), name)
    };
    by_gateway.into_iter().flat_map(of_gateway).collect()
}

/// For a table whose hosts do not say where they are named.
fn of_rules(table: &RouteTable, class: &str) -> Vec<ListedHost> {
    let of_host = |host: &VirtualHost| {
        let mut seen = HashSet::new();
        let objects = host
            .rules
            .iter()
            .map(|rule| &rule.origin.object)
            .filter(|object| seen.insert(object.id));
        let field = |object: &Object| {
            if object.is(kinds::VIRTUAL_SERVICE) {
                "spec.hosts"
            } else {
                "spec.hostnames"
            }
        };
        let origins: Vec<Provenance> = objects.map(|object| Provenance::new(object, field(object))).collect();
        Some(listed(host, origins.first()?.object.kind(), class, &origins))
    };
    table.hosts().iter().filter_map(of_host).collect()
}

/// The routers that lbfix has no reader for.
fn of_other_kinds(graph: &Graph) -> Vec<ListedHost> {
    let is_read = |object: &Object| {
        object.is(kinds::INGRESS) || object.is(kinds::VIRTUAL_SERVICE) || object.group() == kinds::GATEWAY_GROUP
    };
    let others = graph.stream.matching(|object| {
        object.purpose == Purpose::Manifest && named_hosts::is_route_kind(object.kind()) && !is_read(object)
    });
    let of_object = |object: &Object| {
        let why = format!("lbfix reads only the host of {object}");
        named_hosts::in_manifest(object.value())
            .iter()
            .map(|host| unexamined(object, host, &why))
            .collect::<Vec<_>>()
    };
    others.iter().flat_map(of_object).collect()
}

fn unexamined(object: &Object, named: &NamedHost, why: &str) -> ListedHost {
    let names = named
        .annotations
        .iter()
        .filter_map(|key| key.strip_prefix(NGINX_PREFIX)?.strip_prefix('/'));
    let guards: Vec<String> = names
        .filter(|name| matches!(annotations::facts().annotations.of(name), KeyPurpose::Guards))
        .map(str::to_owned)
        .collect();
    let paths = if named.paths.is_empty() && !guards.is_empty() {
        vec![String::new()]
    } else {
        named.paths.clone()
    };
    let path = |path: String| ListedPath {
        path,
        backends: Vec::new(),
        guards: guards.clone(),
        place: None,
    };
    ListedHost {
        tls: if named.has_tls { "yes" } else { "" }.to_owned(),
        paths: paths.into_iter().map(path).collect(),
        why_unexamined: Some(why.to_owned()),
        ..ListedHost::new(&named.name, "", &named.class, vec![place(object, &named.field)])
    }
}

fn listed(host: &VirtualHost, kind: &str, class: &str, origins: &[Provenance]) -> ListedHost {
    let secret = |certificate: &ServerCertificate| {
        certificate
            .secret
            .as_ref()
            .map_or("default".to_owned(), ToString::to_string)
    };
    let mut paths: Vec<ListedPath> = Vec::new();
    let mut seen = HashSet::new();
    // What no listed path takes is shown only if a backend or a redirect answers it.
    let is_shown =
        |rule: &&Rule| matches!(rule.source, RuleSource::Listed(_)) || !matches!(rule.action, Action::Status(_));
    for path in host.rules.iter().filter(is_shown).map(listed_path) {
        if seen.insert((path.path.clone(), path.backends.clone(), path.guards.clone())) {
            paths.push(path);
        }
    }
    paths.sort_by(|a, b| a.path.cmp(&b.path));
    ListedHost {
        main_name: host.main_name().to_owned(),
        tls: match &host.tls {
            Tls::Terminated(certificate) => secret(certificate),
            Tls::Fallback(certificate) if certificate.secret.is_some() => secret(certificate),
            Tls::PassedThrough(_) => "passthrough".to_owned(),
            Tls::Fallback(_) | Tls::Unknown | Tls::NoListener => String::new(),
        },
        paths,
        ..ListedHost::new(
            host.name.text(),
            kind,
            class,
            origins
                .iter()
                .map(|origin| place(&origin.object, &origin.field))
                .collect(),
        )
    }
}

fn listed_path(rule: &Rule) -> ListedPath {
    let backend = |backend: &Backend| match (backend.service.name.as_str(), backend.port) {
        ("", _) => "no Service".to_owned(),
        (_, Some(port)) => format!("{}:{port}", backend.service),
        (_, None) => backend.service.to_string(),
    };
    let backends = match (&rule.action, rule.redirect()) {
        (_, Some(redirect)) => vec![format!("redirect {}", redirect.status)],
        (Action::Forward(forward), _) => forward
            .backends
            .iter()
            .chain(forward.overrides.iter().map(|(_, to)| to))
            .map(backend)
            .collect(),
        (Action::Status(status), _) => vec![format!("status {status}")],
        (Action::Unread(text), _) => vec![text.clone()],
        (Action::Redirect(_), None) => Vec::new(),
    };
    let mut guards: Vec<String> = rule
        .reached_policies()
        .iter()
        .filter(|policy| policy.effect.is_guard())
        .map(|policy| policy.name.clone())
        .collect();
    guards.dedup();
    ListedPath {
        path: rule
            .listed_path()
            .filter(|path| !path.is_empty())
            .unwrap_or(match rule.path.start() {
                "" => "/",
                start => start,
            })
            .to_owned(),
        backends,
        guards,
        place: Some(place(&rule.origin.object, &rule.origin.field)),
    }
}
