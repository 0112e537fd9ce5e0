//! The way in through the Ingresses of one class.

use super::service::{self, TracedBackend};
use super::walk::{End, Fate, Followed, Walk};
use super::{Fit, Way, balancer, reply};
use crate::controllers::classes::ServedIngress;
use crate::controllers::nginx::annotations::{self, KeyPurpose};
use crate::controllers::vendor::Vendor;
use crate::k8s::kinds;
use crate::k8s::view::{HttpPath, IngressClass, IngressRule, IngressTls};
use crate::model::{Finding, Object};
use crate::routing::caveat::Weight;
use crate::routing::read::ingress::SSL_REDIRECT;
use crate::routing::{
    Answer, Backend, HostFit, HostName, Provenance, Reply, Request, RouteTable, Rule, RuleSource, VirtualHost,
};
use crate::traffic::check;
use crate::traffic::check::backend::MissingPort;
use crate::traffic::check::ingress::ACTION;
use crate::traffic::graph::Referent;
use crate::traffic::proxies::ingress::IngressProxy;
use crate::wording::listed_up_to;

pub fn ways(start: &Walk) -> Vec<Way> {
    let proxies = start.proxies.ingresses_for(start.request.host);
    proxies.map(|proxy| way(start, proxy)).collect()
}

/// If no Ingress with the host is for the request's scheme, something in front may redirect or end TLS.
fn table_for<'p>(proxy: &'p IngressProxy, request: &Request) -> &'p RouteTable {
    let closest = |table: &RouteTable| table.hosts_for(request.host).first().map(|(fit, _)| *fit);
    let listening = proxy.by_scheme[usize::from(request.is_https)].as_ref();
    listening
        .filter(|table| closest(table) >= closest(&proxy.table))
        .unwrap_or(&proxy.table)
}

/// The rule that names the request's host most closely, whatever its controller makes of a wildcard.
fn rule_for<'a>(request: &Request, entry: &'a ServedIngress) -> Option<(HostFit, IngressRule<'a>)> {
    let with_fit = |rule: IngressRule<'a>| Some((HostName::of_any_depth(rule.host().text()).fit(request.host)?, rule));
    entry
        .view()
        .rules()
        .filter_map(with_fit)
        .min_by_key(|(fit, _)| std::cmp::Reverse(*fit))
}

fn way(start: &Walk, proxy: &IngressProxy) -> Way {
    let table = table_for(proxy, start.request);
    let answer = table.answer(start.request);
    let traced = TracedIngresses {
        proxy,
        table,
        answer: &answer,
    };

    let host_fit = table.hosts_for(start.request.host).first().map(|(fit, _)| *fit);
    if let Some((fit, entry)) = traced
        .ignored(start.request)
        .filter(|(fit, _)| reply::is_not_found(&answer) && Some(*fit) >= host_fit)
    {
        return Way::new(
            Fit::of(Some(fit), false),
            start.branch(|walk| traced.not_served(walk, entry)),
        );
    }
    let rank = answer.rule.map(|rule| rule.rank[0]);
    Way {
        priority: rank.filter(|_| proxy.leader.vendor == Vendor::Traefik),
        ..Way::new(
            Fit::of(host_fit, !reply::is_not_found(&answer)),
            start.branch(|walk| traced.follow(walk)),
        )
    }
}

struct TracedIngresses<'a> {
    proxy: &'a IngressProxy<'a>,
    table: &'a RouteTable,
    answer: &'a Answer<'a>,
}

impl<'a> TracedIngresses<'a> {
    fn entry_of(&self, ingress: &Object) -> &'a ServedIngress {
        self.proxy.entry_of(ingress)
    }

    /// Where Ingresses name the answer's host, or the one of which that is another name.
    fn origins(&self) -> &'a [Provenance] {
        let name = self.answer.host.map_or("", VirtualHost::main_name);
        let mut hosts = self.table.hosts_for(name).into_iter();
        let main = hosts.find(|(_, host)| host.name.text() == name);
        main.map_or(&[], |(_, host)| &host.origins)
    }

    /// Those Ingresses.
    fn entries(&self) -> Vec<&'a ServedIngress> {
        let mut entries: Vec<_> = self
            .origins()
            .iter()
            .map(|origin| self.entry_of(&origin.object))
            .collect();
        entries.sort_by_key(|entry| entry.ingress.id);
        entries.dedup_by_key(|entry| entry.ingress.id);
        entries
    }

    /// An Ingress with a rule for the host, of which the controller takes no notice.
    fn ignored(&self, request: &Request) -> Option<(HostFit, &'a ServedIngress)> {
        let entries = self.table.ignored.iter().map(|caveat| self.entry_of(&caveat.object));
        entries
            .filter_map(|entry| Some((rule_for(request, entry)?.0, entry)))
            .max_by_key(|(fit, _)| *fit)
    }

    fn not_served(&self, walk: &mut Walk, entry: &ServedIngress) -> Followed {
        enter(walk, entry)?;
        let Some(caveat) = self
            .table
            .ignored
            .iter()
            .find(|caveat| caveat.object.id == entry.ingress.id)
        else {
            return Ok(());
        };
        walk.hop("rule", &entry.ingress, &caveat.problem.field, "is not served");
        walk.judge(
            entry
                .view()
                .paths()
                .flat_map(|path| check::ingress::path(walk.graph, entry, path)),
        )?;
        Err(End::not_found(&format!("at the rule: {}", caveat.problem.message)).help(&caveat.problem.help))
    }

    fn follow(&self, walk: &mut Walk) -> Followed {
        let answer = self.answer;
        let of_host = self.origins().first();
        let origin = match (&answer.reply, answer.rule) {
            (Reply::PassedThrough(backend), _) => Some(&backend.origin),
            (_, Some(rule)) if !reply::is_not_found(answer) => Some(&rule.origin),
            _ => of_host,
        };
        let entry = origin.map_or(self.proxy.leader, |origin| self.entry_of(&origin.object));
        enter(walk, entry)?;
        if reply::is_not_found(answer) {
            return Err(self.no_rule(walk, entry, of_host));
        }
        match (answer.rule, origin) {
            (Some(rule), _) => self.take(walk, entry, rule)?,
            (None, Some(origin)) if matches!(answer.reply, Reply::PassedThrough(_)) => {
                walk.hop("rule", &origin.object, &origin.field, "its TLS is passed through");
            }
            _ => {}
        }
        for caveat in &self.table.caveats.0 {
            if let Weight::Unread(key) = &caveat.weight
                && annotations::facts().settings.of(key) == KeyPurpose::Guards
            {
                let origin = Provenance::new(&caveat.object, &caveat.problem.field);
                walk.guard(&origin, format!("its {key} is not followed"));
            }
        }
        let backends = reply::backends(walk, answer)?;
        if let [primary, canary] = backends {
            let (weight, total) = (canary.weight, primary.weight + canary.weight);
            let entry = self.entry_of(&canary.origin.object);
            let text = format!("its canary, with the weight {weight} of {total}");
            walk.remark_on(&entry.ingress, entry.annotation_path("canary"), text);
        }
        walk.fork(reply::with_weights(backends), |walk, backend| {
            to_backend(walk, self.entry_of(&backend.origin.object), backend)
        })
    }

    fn no_rule(&self, walk: &mut Walk, entry: &ServedIngress, origin: Option<&Provenance>) -> End {
        let is_named = |rule: &IngressRule| origin.is_some_and(|origin| origin.field.starts_with(&rule.path()));
        let field = entry
            .view()
            .rules()
            .find(is_named)
            .map_or(entry.view().spec(), |rule| *rule);
        walk.hop(
            "rule",
            &entry.ingress,
            field,
            format!("no path for {}", walk.request.path),
        );
        // The path that was meant for the request may be one that the controller refuses.
        let refusals = entry
            .view()
            .paths()
            .flat_map(|path| check::ingress::path(walk.graph, entry, path));
        let is_near = |path: &HttpPath| walk.request.path.starts_with(path.text_or_root());
        let misses = entry
            .view()
            .paths()
            .filter(is_near)
            .flat_map(|path| check::ingress::near_path(entry, path));
        if let Err(end) = walk.judge(refusals.chain(misses).collect::<Vec<_>>()) {
            return end;
        }
        let host = self.answer.host.map(|host| host.main_name());
        let rules = self
            .entries()
            .into_iter()
            .flat_map(|entry| entry.view().rules())
            .filter(|rule| Some(rule.host().text()) == host);
        let describe = |path: HttpPath| {
            format!(
                "{}{}",
                path.text_or_root(),
                if path.is_exact() { " (Exact)" } else { "" }
            )
        };
        let paths: Vec<String> = rules.flat_map(IngressRule::paths).map(describe).collect();
        let help = match paths[..] {
            [] => "add a path".to_owned(),
            _ => format!("add a path; the host has {}", listed_up_to(8, paths.iter())),
        };
        End::not_found("at the rule: no path takes the request").help(help)
    }

    fn take(&self, walk: &mut Walk, entry: &ServedIngress, rule: &Rule) -> Followed {
        let graph = walk.graph;
        let Some((listed, path)) = paths_of(entry).find(|(_, path)| path.path() == rule.origin.field) else {
            let text = match rule.source {
                RuleSource::Setting(name) => name,
                RuleSource::Snippet => "a path of its snippet",
                _ if entry.view().default_backend().is_null() => "no path takes the request",
                _ => "its default backend",
            };
            walk.hop("rule", &rule.origin.object, &rule.origin.field, text);
            return match (&rule.source, rule.redirect().and_then(|to| to.hostname.as_ref())) {
                (RuleSource::Setting(name), Some(host)) => Err(End::new(
                    Fate::Answered,
                    format!("with a redirect to {host}, by {name}"),
                )),
                _ => Ok(()),
            };
        };
        let host = Some(listed.host().text())
            .filter(|host| !host.is_empty())
            .unwrap_or("any host");
        let path_type = path.path_type().as_str().unwrap_or("no type");
        walk.hop(
            "rule",
            &entry.ingress,
            path,
            format!("{host}, path {} ({path_type})", path.text_or_root()),
        );

        let is_same = |(other_rule, other): &(IngressRule, HttpPath)| {
            other_rule.host().text() == listed.host().text()
                && other.text_or_root() == path.text_or_root()
                && other.is_exact() == path.is_exact()
        };
        let mut others = self
            .entries()
            .into_iter()
            .filter(|other| other.ingress.id != entry.ingress.id && !other.is_canary());
        if let Some((rival, (_, other))) = others.find_map(|other| Some((other, paths_of(other).find(is_same)?))) {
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
        let of_table = self
            .answer
            .host
            .map(|host| check::ingress::rule_in_table(graph, self.proxy, host, rule));
        // Over plain HTTP the first redirect is as it is meant to be.
        walk.judge(
            of_table
                .filter(|_| !matches!(self.answer.reply, Reply::Redirect(..)))
                .unwrap_or_default(),
        )?;
        let takes_request = |host: &str| HostName::of_any_depth(host).fit(walk.request.host).is_some();
        let is_for_host = |tls: &IngressTls| {
            tls.hosts()
                .texts()
                .any(|host| host == listed.host().text() || takes_request(host))
        };
        let tls = entry.view().tls().find(is_for_host).filter(|_| walk.request.is_https);
        walk.judge(tls.into_iter().flat_map(|tls| check::ingress::tls(graph, entry, tls)))
    }
}

fn paths_of(entry: &ServedIngress) -> impl Iterator<Item = (IngressRule<'_>, HttpPath<'_>)> {
    entry
        .view()
        .rules()
        .flat_map(|rule| rule.paths().map(move |path| (rule, path)))
}

fn enter(walk: &mut Walk, entry: &ServedIngress) -> Followed {
    let graph = walk.graph;
    let controller = graph.controller_of(entry);
    match entry.vendor {
        Vendor::Alb => walk.unseen("balancer", "the ALB that AWS's controller makes for the Ingress"),
        Vendor::Gce => walk.unseen("balancer", "the one that ingress-gce makes for the Ingress"),
        _ => balancer::follow(walk, controller.map(|controller| &controller.workload))?,
    }
    let name = Some(entry.class_name())
        .filter(|name| !name.is_empty())
        .unwrap_or("none");
    let verb = if entry.is_certain || entry.vendor == Vendor::Other {
        "matched by"
    } else {
        "taken to follow"
    };
    let text = format!("{verb} the rules of {}", entry.vendor.rules());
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

fn to_backend(walk: &mut Walk, entry: &ServedIngress, backend: &Backend) -> Followed {
    let written = entry
        .view()
        .backends()
        .find(|written| written.path() == backend.origin.field);
    let Some(backend) = written.filter(|written| !written.service().is_null()) else {
        return Err(End::leaves("for a backend that is no Service"));
    };
    let named = backend.service();
    if named.port().name().text() == ACTION {
        return Err(match named.name().text() {
            SSL_REDIRECT => End::to_https(),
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
