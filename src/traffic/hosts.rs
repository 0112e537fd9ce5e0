//! Every host of a stream, with its paths, backends, certificate and guards.

use std::collections::HashSet;

use super::graph::Graph;
use super::proxies::ingress::IngressProxy;
use super::proxies::{Proxies, gateways, istio};
use super::trace::{StepRole, TraceStep, Tracer};
use crate::controllers::nginx::NGINX_PREFIX;
use crate::controllers::nginx::annotations::{self, KeyPurpose};
use crate::deployers::named_hosts::NamedHost;
use crate::engine::HostState;
use crate::k8s::hostnames::{hostnames_meet, shown};
use crate::k8s::kinds;
use crate::k8s::view::Ingress;
use crate::model::{Finding, Object, Path, code};
use crate::routing::read::gateway::Attachment;
use crate::routing::read::gateway::listeners::{HeldListener, Listeners};
use crate::routing::{
    Action, Backend, Provenance, Request, RouteTable, Rule, RuleSource, ServerCertificate, Tls, VirtualHost, probes,
};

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
    /// The trace of a request that it takes. Empty unless the run asks for it.
    pub way: Vec<TraceStep>,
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

    /// Its own places, and then those of its paths and their ways.
    pub fn all_places(&mut self) -> impl Iterator<Item = &mut Finding> {
        let of_paths = self.paths.iter_mut().flat_map(|path| {
            let of_way = path.way.iter_mut().map(|step| &mut step.finding);
            path.place.iter_mut().chain(of_way)
        });
        self.places.iter_mut().chain(of_paths)
    }
}

pub struct Listing<'a> {
    pub graph: &'a Graph<'a>,
    pub proxies: &'a Proxies<'a>,
    /// With one, each path gets its way.
    pub tracer: Option<&'a Tracer<'a>>,
}

impl Listing<'_> {
    /// In the order of their names.
    pub fn hosts(&self) -> Vec<ListedHost> {
        let (graph, proxies) = (self.graph, self.proxies);
        let mut hosts: Vec<ListedHost> = proxies
            .ingresses
            .iter()
            .flat_map(|one| self.of_ingresses(one))
            .collect();
        for group in gateways::groups(graph) {
            // A route that is not attached is listed too, and its way shows that.
            let attachments: Vec<Attachment> = group.routes().map(Attachment::anywhere).collect();
            let table = proxies.readers.of(graph, group.gateway.as_ref()).table_of(&attachments);
            let listeners = group.gateway.as_ref().map(|gateway| graph.listeners_of(gateway));
            let tls = |host: &VirtualHost| certificate_on(listeners.as_ref()?, host.name.text());
            hosts.extend(self.of_rules(&table, &group.name, tls));
        }
        for group in istio::groups(graph) {
            let (table, served) = (
                istio::table_on_port(graph, &group.bindings, None, 443),
                group.table(graph),
            );
            let tls = |host: &VirtualHost| certificate_of(served.hosts_for(host.name.text()).first()?.1);
            hosts.extend(self.of_rules(&table, &group.name, tls));
        }
        for proxy in &proxies.traefiks {
            hosts.extend(self.of_rules(&proxy.table, proxy.class, certificate_of));
        }
        for balancer in &proxies.balancers {
            hosts.extend(self.of_rules(&balancer.table(), "", |_| None));
        }
        for (object, part) in &proxies.unread.parts {
            let why = format!("{} {}", part.title, part.why);
            hosts.extend(part.hosts.iter().map(|host| unexamined(object, host, &why)));
        }
        hosts.sort_by(|a, b| (&a.name, a.kind.is_empty()).cmp(&(&b.name, b.kind.is_empty())));
        hosts
    }

    fn of_ingresses(&self, proxy: &IngressProxy) -> Vec<ListedHost> {
        let (table, kind) = (&proxy.table, kinds::INGRESS.name);
        let class_of = |ingress| proxy.entry_of(ingress).class_name();
        let (mut hosts, mut origins): (_, &[Provenance]) = (Vec::new(), &[]);
        for host in table.hosts() {
            if host.other_name_of.is_none() {
                origins = &host.origins;
            }
            let mut classes = origins.iter().map(|origin| class_of(&origin.object));
            let class = classes.find(|class| !class.is_empty()).unwrap_or_default();
            hosts.push(self.listed(host, (kind, class), origins, certificate_of(host)));
        }
        for caveat in &table.ignored {
            for rule in Ingress::of(&caveat.object).rules() {
                let name = rule.host().text();
                if table
                    .hosts_for(name)
                    .first()
                    .is_none_or(|(_, host)| host.name.text() != name)
                {
                    let places = vec![place(&caveat.object, &rule.path())];
                    hosts.push(ListedHost {
                        why_unexamined: Some(caveat.problem.message.clone()),
                        ..ListedHost::new(name, kind, class_of(&caveat.object), places)
                    });
                }
            }
        }
        hosts
    }

    /// For a table whose hosts may not say where they are named.
    fn of_rules(
        &self,
        table: &RouteTable,
        class: &str,
        tls: impl Fn(&VirtualHost) -> Option<String>,
    ) -> Vec<ListedHost> {
        let of_host = |host: &VirtualHost| {
            let mut seen = HashSet::new();
            let rules = host.rules.iter().filter(|rule| seen.insert(rule.origin.object.id));
            let origin = |rule: &Rule| match &rule.origin.object {
                service if service.is(kinds::VIRTUAL_SERVICE) => Provenance::new(service, "spec.hosts"),
                route if route.group() == kinds::GATEWAY_GROUP => Provenance::new(route, "spec.hostnames"),
                _ => host.origins.first().unwrap_or(&rule.origin).clone(),
            };
            let origins: Vec<Provenance> = rules.map(origin).collect();
            Some(self.listed(host, (origins.first()?.object.kind(), class), &origins, tls(host)))
        };
        table.hosts().iter().filter_map(of_host).collect()
    }

    fn listed(
        &self,
        host: &VirtualHost,
        (kind, class): (&str, &str),
        origins: &[Provenance],
        tls: Option<String>,
    ) -> ListedHost {
        let mut paths: Vec<ListedPath> = Vec::new();
        let mut seen = HashSet::new();
        // What no listed path takes is shown only if a backend or a redirect answers it.
        let is_shown =
            |rule: &&Rule| matches!(rule.source, RuleSource::Listed(_)) || !matches!(rule.action, Action::Status(_));
        for rule in host.rules.iter().filter(is_shown) {
            let mut path = listed_path(rule);
            if seen.insert((path.path.clone(), path.backends.clone(), path.guards.clone())) {
                if let Some(tracer) = self.tracer {
                    let is_https = tls.is_some() && !rule.redirect().is_some_and(|to| to.only_goes_to_https());
                    let way = |request: &Request| tracer.through(request, &rule.origin.object);
                    // A rule may be meant for one scheme alone, and then the other leads to no listener.
                    let reaches_it = |way: &Vec<TraceStep>| way.iter().any(|step| step.role == StepRole::Hop("rule"));
                    let over = |is_https| probes::with_example(host, rule, is_https, way);
                    let first = over(is_https);
                    path.way = match reaches_it(&first) {
                        true => first,
                        false => Some(over(!is_https)).filter(reaches_it).unwrap_or(first),
                    };
                }
                paths.push(path);
            }
        }
        paths.sort_by(|a, b| a.path.cmp(&b.path));
        let places = origins.iter().map(|origin| place(&origin.object, &origin.field));
        ListedHost {
            main_name: host.main_name().to_owned(),
            tls: tls.unwrap_or_default(),
            paths,
            ..ListedHost::new(host.name.text(), kind, class, places.collect())
        }
    }
}

fn certificate_on(listeners: &Listeners, hostname: &str) -> Option<String> {
    let takes_it = |HeldListener { listener, .. }: &HeldListener| {
        matches!(listener.protocol().text(), "HTTPS" | "TLS") && hostnames_meet(listener.hostname().text(), hostname)
    };
    let HeldListener { holder, listener } = listeners
        .all()
        .filter(takes_it)
        .max_by_key(|held| held.listener.hostname().text() == hostname)?;
    Some(match listener.certificates().next() {
        Some(secret) => format!("{}/{}", secret.namespace_from(holder), secret.name().text()),
        None => "passthrough".to_owned(),
    })
}

fn certificate_of(host: &VirtualHost) -> Option<String> {
    let secret = |certificate: &ServerCertificate| certificate.secret.as_ref().map(ToString::to_string);
    match &host.tls {
        Tls::Terminated(certificate) => secret(certificate).or(Some("default".to_owned())),
        Tls::Fallback(certificate) => secret(certificate),
        Tls::PassedThrough(_) => Some("passthrough".to_owned()),
        Tls::Unknown | Tls::NoListener => None,
    }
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
        way: Vec::new(),
    };
    ListedHost {
        tls: if named.has_tls { "yes" } else { "" }.to_owned(),
        paths: paths.into_iter().map(path).collect(),
        why_unexamined: Some(why.to_owned()),
        ..ListedHost::new(&named.name, "", &named.class, vec![place(object, &named.field)])
    }
}

fn listed_path(rule: &Rule) -> ListedPath {
    let backend = |backend: &Backend| match (backend.service.name.as_str(), backend.port) {
        ("", _) => "no Service".to_owned(),
        (name, _) if name.contains('.') || backend.subset.is_some() => backend.to_string(),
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
        path: rule.shown_path().to_owned(),
        backends,
        guards,
        place: Some(place(&rule.origin.object, &rule.origin.field)),
        way: Vec::new(),
    }
}
