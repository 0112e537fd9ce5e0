//! Istio's VirtualServices on one server of a Gateway, as a table.

use std::collections::BTreeMap;

use crate::k8s::names::NamespacedName;
use crate::k8s::view::{Destination, IstioMatch, IstioRoute, ObjectReference, StringMatch, VirtualService};
use crate::k8s::workload::WorkloadSummary;
use crate::model::{Fields, Object, is_placeholder};
use crate::routing::{
    Action, Backend, Condition, Effect, Forward, HostChoice, HostName, Manner, PathMatch, PathReading, Pattern, Policy,
    Provenance, Redirect, Rewrite, RouteTable, Rule, RuleSource, TextMatch, VirtualHost,
};

/// What the routes need to know of their surroundings.
pub struct IstioListener<'a> {
    pub port: i64,
    /// The gateway's workload, if the input has that.
    pub pods: Option<&'a Object>,
    /// Whether an item of a match's `gateways` means the gateway that this VirtualService is bound to here.
    pub is_own_gateway: &'a dyn Fn(&Object, &str) -> bool,
    /// The VirtualService that another one delegates to.
    pub find_delegate: &'a dyn Fn(&Object, ObjectReference) -> Option<Object>,
}

pub fn table(listener: &IstioListener, services: &[&Object]) -> RouteTable {
    let mut by_host = BTreeMap::<&str, Vec<Rule>>::new();
    for service in services {
        let mut rules = listener.rules(service, service);
        // Where several merge, Istio puts the routes that take everything last. What follows one is never reached.
        if let Some(last) = rules.iter().position(takes_all) {
            rules.truncate(last + 1);
            rules[last].rank[0] = -1;
        }
        for host in VirtualService::of(service).hosts().texts() {
            by_host.entry(host).or_default().extend(rules.iter().cloned());
        }
    }
    let hosts = by_host
        .into_iter()
        .map(|(host, rules)| VirtualHost::new(HostName::of_any_depth(host), rules));
    RouteTable::new(manner(), hosts.collect())
}

pub fn manner() -> Manner {
    Manner::new(HostChoice::Closest, PathReading::Unstated)
}

fn takes_all(rule: &Rule) -> bool {
    let takes_any = |path: &PathMatch| match path {
        PathMatch::Prefix(text) | PathMatch::StartsWith(text) => text == "/",
        PathMatch::Regex(regex) => *regex == Pattern::whole(".*"),
        PathMatch::Exact(_) => false,
    };
    takes_any(&rule.path)
        && rule
            .conditions
            .iter()
            .all(|condition| matches!(condition, Condition::Path(path) if takes_any(path)))
}

impl IstioListener<'_> {
    /// `holder` has the routes: it is `root`, or its delegate.
    fn rules(&self, root: &Object, holder: &Object) -> Vec<Rule> {
        let mut rules = Vec::new();
        for route in VirtualService::of(holder).http() {
            // Istio delegates only once.
            let delegate = (self.find_delegate)(holder, route.delegate())
                .filter(|found| holder.id == root.id && found.id != root.id);
            let all_matches = route
                .matches()
                .map(Some)
                .chain(route.matches().next().is_none().then_some(None));
            for matched in all_matches.filter(|matched| matched.is_none_or(|matched| self.holds_here(root, matched))) {
                let own = rule(holder, route, matched);
                let Some(delegate) = &delegate else {
                    rules.push(own);
                    continue;
                };
                for mut inner in self.rules(root, delegate) {
                    inner.conditions.extend(
                        own.conditions
                            .iter()
                            .cloned()
                            .chain([Condition::Path(own.path.clone())]),
                    );
                    rules.push(inner);
                }
            }
        }
        rules
    }

    fn holds_here(&self, root: &Object, matched: IstioMatch) -> bool {
        matched.port().value().as_i64().is_none_or(|wanted| wanted == self.port)
            && match matched.gateways().list() {
                [] => self.pods.is_none_or(|pods| is_source(pods, matched)),
                _ => matched.gateways().texts().any(|name| (self.is_own_gateway)(root, name)),
            }
    }
}

/// Whether a match that names no gateways holds in these pods. From `sourceMatchHTTP` in pilot/pkg/networking/core/route.
pub fn is_source(pods: &Object, matched: IstioMatch) -> bool {
    let namespaces = [matched.source_namespace().text(), pods.namespace()];
    WorkloadSummary::of(pods)
        .pod_labels
        .satisfy(matched.source_labels().value())
        && (namespaces[0] == namespaces[1] || namespaces.iter().any(|one| one.is_empty() || is_placeholder(one)))
}

fn rule(holder: &Object, route: IstioRoute, matched: Option<IstioMatch>) -> Rule {
    let path = matched.and_then(path_of).unwrap_or_else(PathMatch::any);
    let origin = Provenance::new(holder, matched.map_or(route.path(), |matched| matched.path()));
    let source = RuleSource::Listed(path.start().to_owned());
    let mut rule = Rule::new(path, action(holder, route), origin, source);
    rule.conditions = matched.map(conditions).unwrap_or_default();
    if !route.rewrite().is_null() {
        let effect = Effect::Unread {
            text: route.rewrite().value().to_string(),
            may_guard: false,
        };
        rule.policies
            .push(Policy::new("rewrite", effect, Provenance::new(holder, route.rewrite())));
    }
    rule
}

fn text_match(wanted: StringMatch) -> Option<TextMatch> {
    match [wanted.exact(), wanted.prefix(), wanted.regex()]
        .map(|field| (!field.is_null()).then(|| field.value().printed()))
    {
        [Some(exact), ..] => Some(TextMatch::Exact(exact)),
        [_, Some(prefix), _] => Some(TextMatch::StartsWith(prefix)),
        [.., regex] => regex.map(|regex| TextMatch::Regex(Pattern::whole(&regex))),
    }
}

fn path_of(matched: IstioMatch) -> Option<PathMatch> {
    let in_any_case =
        |text: &str, end: &str| PathMatch::Regex(Pattern::new(&format!("(?i)^{}{end}", regex::escape(text))));
    Some(match text_match(matched.uri())? {
        TextMatch::Exact(text) if matched.ignores_uri_case() => in_any_case(&text, "$"),
        TextMatch::StartsWith(text) if matched.ignores_uri_case() => in_any_case(&text, ""),
        TextMatch::Exact(text) => PathMatch::Exact(text),
        TextMatch::StartsWith(text) => PathMatch::StartsWith(text),
        TextMatch::Regex(regex) => PathMatch::Regex(regex),
    })
}

fn conditions(matched: IstioMatch) -> Vec<Condition> {
    // An empty match asks only that the header or the parameter is there.
    let wanted = |value| text_match(StringMatch::new(value)).unwrap_or(TextMatch::StartsWith(String::new()));
    let mut conditions = Vec::new();
    conditions.extend(text_match(matched.scheme()).map(Condition::Scheme));
    conditions.extend(text_match(matched.method()).map(Condition::Method));
    conditions.extend(text_match(matched.authority()).map(Condition::Host));
    conditions.extend(
        matched
            .headers()
            .entries()
            .map(|(name, value)| Condition::Header(name.to_owned(), wanted(value))),
    );
    for (name, value) in matched.without_headers().entries() {
        conditions.push(Condition::Not(Box::new(Condition::Header(
            name.to_owned(),
            wanted(value),
        ))));
    }
    conditions.extend(
        matched
            .query_parameters()
            .entries()
            .map(|(name, value)| Condition::Query(name.to_owned(), wanted(value))),
    );
    conditions
}

fn action(holder: &Object, route: IstioRoute) -> Action {
    if let Some(name) = route.delegate().name().as_str() {
        return Action::Unread(format!("the VirtualService {name}, which is not in the input"));
    }
    let status = |value: &serde_json::Value, usual| {
        value
            .as_u64()
            .and_then(|status| status.try_into().ok())
            .unwrap_or(usual)
    };
    if !route.redirect().is_null() {
        let fields = route.redirect().value();
        let text = |key: &str| fields[key].as_str().map(str::to_owned);
        return Action::Redirect(Redirect {
            status: status(&fields["redirectCode"], 301),
            scheme: text("scheme"),
            hostname: text("authority"),
            port: fields["port"].as_u64().and_then(|port| port.try_into().ok()),
            path: text("uri").map(Rewrite::Full),
            ..Redirect::default()
        });
    }
    let abort = &route.value()["fault"]["abort"];
    if abort["percentage"]["value"].as_f64() == Some(100.0) {
        return Action::Status(status(&abort["httpStatus"], 503));
    }
    if !route.direct_response().is_null() {
        return Action::Status(status(&route.direct_response().value()["status"], 200));
    }
    // A lone destination gets all, whatever its weight.
    let is_alone = route.destinations().count() == 1;
    let backend = |to: Destination| {
        let host = to.host().text();
        let in_full = NamespacedName::of_service_host(host);
        let weight = to.weight().value().as_u64().and_then(|weight| weight.try_into().ok());
        Backend {
            external_name: (in_full.is_none() && host.contains('.')).then(|| host.to_owned()),
            subset: to.subset().as_str().map(str::to_owned),
            ..Backend::new(
                in_full.unwrap_or_else(|| NamespacedName::new(holder.namespace(), host)),
                to.port().value().as_i64(),
                if is_alone { 1 } else { weight.unwrap_or(0) },
                Provenance::new(holder, to),
            )
        }
    };
    Action::Forward(Forward::to(route.destinations().map(backend).collect()))
}
