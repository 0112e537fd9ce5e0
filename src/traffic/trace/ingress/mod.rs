//! The way in through the Ingresses of one class.

mod nginx;
mod ranked;

use std::collections::BTreeMap;

use super::request::HostFit;
use super::service::{self, TracedBackend};
use super::walk::{End, Followed, Walk};
use super::{Fit, Way, balancer, per_environment};
use crate::controllers::nginx::DEFAULT_CLASS;
use crate::k8s::ingress::by_age;
use crate::k8s::kinds;
use crate::k8s::view::{self, HttpPath, IngressClass, IngressRule};
use crate::model::{Finding, Id};
use crate::traffic::check;
use crate::traffic::check::backend::MissingPort;
use crate::traffic::check::ingress::ACTION;
use crate::traffic::graph::{Referent, ServedIngress, Vendor};
use crate::wording::listed_up_to;

/// A path of an Ingress, or its default backend.
#[derive(Clone, Copy)]
struct Rule<'a> {
    entry: &'a ServedIngress,
    listed: Option<(IngressRule<'a>, HttpPath<'a>)>,
}

impl<'a> Rule<'a> {
    fn all_of(entry: &'a ServedIngress) -> impl Iterator<Item = Self> {
        entry.view().rules().flat_map(move |rule| {
            rule.paths().map(move |path| Self {
                entry,
                listed: Some((rule, path)),
            })
        })
    }

    fn host(self) -> &'a str {
        self.listed.map_or("", |(rule, _)| rule.host().text())
    }

    fn text(self) -> &'a str {
        self.listed.map_or("/", |(_, path)| path.text_or_root())
    }

    fn is_exact(self) -> bool {
        self.listed.is_some_and(|(_, path)| path.is_exact())
    }

    fn claim(self) -> (&'a str, &'a str, bool) {
        (self.host(), self.text(), self.is_exact())
    }

    fn backend(self) -> view::IngressBackend<'a> {
        self.listed
            .map_or(self.entry.view().default_backend(), |(_, path)| path.backend())
    }
}

/// What makes Ingresses share a proxy.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Proxy<'a> {
    Controller(usize),
    Class(&'a str),
    AlbGroup(&'a str),
    Own(Id),
}

fn proxy_of(entry: &ServedIngress) -> Proxy<'_> {
    match (entry.vendor, entry.controller) {
        (Vendor::Alb, _) => entry
            .annotation("group.name")
            .map_or(Proxy::Own(entry.ingress.id), Proxy::AlbGroup),
        (Vendor::Gce, _) => Proxy::Own(entry.ingress.id),
        (_, Some(controller)) => Proxy::Controller(controller),
        (Vendor::Nginx, None) if entry.class_name().is_empty() => Proxy::Class(DEFAULT_CLASS),
        (_, None) => Proxy::Class(entry.class_name()),
    }
}

pub fn ways(start: &Walk) -> Vec<Way> {
    let mut by_proxy = BTreeMap::<Proxy, Vec<&ServedIngress>>::new();
    for entry in &start.graph.entries {
        if host_fit(start, entry).is_some() || !entry.view().default_backend().is_null() {
            by_proxy.entry(proxy_of(entry)).or_default().push(entry);
        }
    }
    let sites = by_proxy
        .values()
        .flat_map(|entries| per_environment(start.graph, entries, |entry| &entry.ingress));
    sites.filter_map(|entries| way(start, entries)).collect()
}

/// How closely the Ingress names the request's host.
fn host_fit(walk: &Walk, entry: &ServedIngress) -> Option<HostFit> {
    let of_rules = entry
        .view()
        .rules()
        .filter_map(|rule| rule_fit(walk, entry, rule.host().text()));
    of_rules.chain(nginx::alias_fit(walk.request, entry)).max()
}

fn rule_fit(walk: &Walk, entry: &ServedIngress, host: &str) -> Option<HostFit> {
    if entry.vendor == Vendor::Alb {
        walk.request.fit(host)
    } else {
        walk.request.fit_of_one_label(host)
    }
}

fn way<'a>(start: &Walk<'a>, mut entries: Vec<&'a ServedIngress>) -> Option<Way> {
    // If none is for the request's scheme, something in front may redirect or end TLS.
    if entries
        .iter()
        .any(|entry| ranked::may_listen(start.request, entry) && host_fit(start, entry).is_some())
    {
        entries.retain(|entry| ranked::may_listen(start.request, entry));
    }
    entries.sort_by_cached_key(|entry| by_age(&entry.ingress));
    let nearest = *entries.iter().rev().max_by_key(|entry| host_fit(start, entry))?;
    let server = entries
        .iter()
        .any(|entry| entry.vendor == Vendor::Nginx)
        .then(|| nginx::Server::new(start, &entries));
    let choice = match &server {
        Some(server) => server.choose(start),
        None => Ok(ranked::choose(start, &entries)),
    };
    let rule = choice.as_ref().ok().and_then(Option::as_ref).map(|choice| choice.rule);

    let fit = Fit::of(host_fit(start, nearest), rule.is_some() || choice.is_err());
    let steps = start.branch(|walk| {
        enter(walk, rule.map_or(nearest, |rule| rule.entry))?;
        let choice = choice?.ok_or_else(|| no_rule(walk, nearest, &entries))?;
        take(walk, choice.rule, &entries)?;
        match &server {
            Some(server) => server.answer(walk, &choice),
            None => to_backend(walk, choice.rule),
        }
    });
    Some((fit, steps))
}

/// The rule that takes the request.
struct Choice<'a> {
    rule: Rule<'a>,
    /// The path that the backend gets. None if nginx redirects to the path with a closing slash instead.
    path: Option<String>,
}

fn enter(walk: &mut Walk, entry: &ServedIngress) -> Followed {
    let graph = walk.graph;
    let controller = graph.controller_of(entry);
    match entry.vendor {
        Vendor::Alb => walk.unseen("balancer", "the ALB that AWS's controller makes for the Ingress"),
        Vendor::Gce => walk.unseen("balancer", "the one that ingress-gce makes for the Ingress"),
        _ => balancer::follow(walk, controller.map(|controller| &controller.workload))?,
    }
    let rules = match entry.vendor {
        Vendor::Nginx => "ingress-nginx",
        Vendor::Traefik => "Traefik",
        Vendor::Alb => "AWS's controller",
        Vendor::Gce => "ingress-gce",
        Vendor::F5 | Vendor::Other => "the Ingress API",
    };
    let name = Some(entry.class_name())
        .filter(|name| !name.is_empty())
        .unwrap_or("none");
    let verb = if entry.is_certain || entry.vendor == Vendor::Other {
        "matched by"
    } else {
        "taken to follow"
    };
    let text = format!("{verb} the rules of {rules}");
    match (&entry.definition, entry.view().class()) {
        (Some(class), _) => walk.hop("class", class, IngressClass::of(class).controller(), text),
        (None, Some(field)) => walk.hop("class", &entry.ingress, field, format!("class {name}, {text}")),
        (None, None) => walk.hop(
            "class",
            &entry.ingress,
            entry.view().spec(),
            format!("no class, {text}"),
        ),
    }
    if controller.is_none() {
        walk.judge(
            entry
                .definition
                .as_ref()
                .and_then(|class| check::ingress::class::unserved(graph, class)),
        )?;
    }
    walk.judge(check::ingress::class::classless(graph, std::slice::from_ref(entry)))?;
    walk.judge(check::ingress::ingress(graph, entry))?;
    let Some(controller) = controller else { return Ok(()) };
    walk.hop(
        "controller",
        &controller.workload,
        controller.container().image(),
        controller.title(),
    );
    walk.judge(check::ingress::controller(graph, controller))?;
    walk.judge(check::service::workload(graph, &controller.workload))
}

fn no_rule(walk: &mut Walk, nearest: &ServedIngress, entries: &[&ServedIngress]) -> End {
    let fits = |entry: &ServedIngress, host: &str| rule_fit(walk, entry, host) == host_fit(walk, nearest);
    let of_host = entries
        .iter()
        .flat_map(|entry| Rule::all_of(entry))
        .filter(|rule| fits(rule.entry, rule.host()));
    let paths: Vec<String> = of_host
        .map(|rule| format!("{}{}", rule.text(), if rule.is_exact() { " (Exact)" } else { "" }))
        .collect();
    let field = nearest
        .view()
        .rules()
        .find(|rule| fits(nearest, rule.host().text()))
        .map_or(nearest.view().spec(), |rule| *rule);
    walk.hop(
        "rule",
        &nearest.ingress,
        field,
        format!("no path for {}", walk.request.path),
    );
    // The path that was meant for the request may be one that the controller refuses.
    let refusals = nearest
        .view()
        .paths()
        .flat_map(|path| check::ingress::path(walk.graph, nearest, path));
    if let Err(end) = walk.judge(refusals) {
        return end;
    }
    let help = match paths[..] {
        [] => "add a path".to_owned(),
        _ => format!("add a path; the host has {}", listed_up_to(8, paths.iter())),
    };
    End::stops("at the rule: no path takes the request, so it gets 404").help(help)
}

fn take(walk: &mut Walk, rule: Rule, entries: &[&ServedIngress]) -> Followed {
    let (graph, entry) = (walk.graph, rule.entry);
    let Some((listed, path)) = rule.listed else {
        let text = if rule.backend().is_null() {
            "no path takes the request"
        } else {
            "its default backend"
        };
        walk.hop("rule", &entry.ingress, rule.backend(), text);
        return Ok(());
    };
    let host = Some(rule.host()).filter(|host| !host.is_empty()).unwrap_or("any host");
    let path_type = path.path_type().as_str().unwrap_or("no type");
    walk.hop(
        "rule",
        &entry.ingress,
        path,
        format!("{host}, path {} ({path_type})", rule.text()),
    );
    let is_rival = |other: &Rule| {
        other.entry.ingress.id != entry.ingress.id && !other.entry.is_canary() && other.claim() == rule.claim()
    };
    if let Some(Rule {
        entry: rival,
        listed: Some((_, other)),
    }) = entries.iter().flat_map(|one| Rule::all_of(one)).find(is_rival)
    {
        walk.remark_on(
            &rival.ingress,
            other,
            "has the same rule; if both are in one cluster, either may get the request",
        );
    }

    // A path that the controller refuses takes the whole Ingress with it.
    walk.judge(
        entry
            .view()
            .paths()
            .flat_map(|other| check::ingress::path(graph, entry, other)),
    )?;
    let is_here = |finding: &Finding| finding.field == path.url_path().path();
    walk.judge(check::ingress::rewrites(entry).into_iter().filter(is_here))?;
    let is_for_host = |tls: &view::IngressTls| {
        tls.hosts()
            .texts()
            .any(|host| host == listed.host().text() || walk.request.fit(host).is_some())
    };
    let tls = entry.view().tls().find(is_for_host).filter(|_| walk.request.is_https);
    walk.judge(tls.into_iter().flat_map(|tls| check::ingress::tls(graph, entry, tls)))
}

fn to_backend(walk: &mut Walk, rule: Rule) -> Followed {
    let (entry, backend) = (rule.entry, rule.backend());
    let named = backend.service();
    if named.is_null() {
        return Err(End::leaves("for a backend that is no Service"));
    }
    if named.port().name().text() == ACTION {
        return Err(match named.name().text() {
            ranked::SSL_REDIRECT => End::to_https(),
            action => End::leaves(format!("for the action {action}, which an annotation defines")),
        });
    }
    let target = Referent::beside(&entry.ingress, kinds::SERVICE, named.name().text());
    let port = named.port().given();
    let is_target_port = |service| MissingPort::of(&service, port).is_some_and(|missing| missing.as_target.is_some());
    let takes_target_port = entry.vendor == Vendor::Nginx && walk.find(target).is_some_and(is_target_port);
    let findings = check::ingress::backend(walk.graph, entry, backend);
    match takes_target_port {
        true => walk.mention(findings),
        false => walk.judge_backend(findings)?,
    }
    service::follow(
        walk,
        &TracedBackend {
            takes_target_port,
            ..TracedBackend::new(target, port.value())
        },
    )
}
