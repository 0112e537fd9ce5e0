//! The controllers that give each path a rank, and take the highest that fits.

use std::cmp::Reverse;

use super::{Choice, Rule, host_fit, rule_fit};
use crate::k8s::view::HttpPath;
use crate::model::is_placeholder;
use crate::traffic::graph::{ServedIngress, Vendor};
use crate::traffic::trace::request::{HostFit, Request, matches_part, matches_whole};
use crate::traffic::trace::walk::Walk;

/// The usual name of an ALB's action that redirects to HTTPS. The controller leaves it out of the HTTPS listener.
pub const SSL_REDIRECT: &str = "ssl-redirect";
const TRAEFIK_ENTRY_POINTS: &str = "traefik.ingress.kubernetes.io/router.entrypoints";
const TRAEFIK_MATCHER: &str = "traefik.ingress.kubernetes.io/router.pathmatcher";
const TRAEFIK_PRIORITY: &str = "traefik.ingress.kubernetes.io/router.priority";

/// The higher wins, and of equals the first.
type Rank = [i64; 4];

/// False if an annotation ties the Ingress to listeners of the other scheme.
pub fn may_listen(request: &Request, entry: &ServedIngress) -> bool {
    match entry.vendor {
        Vendor::Traefik => {
            // The names that Traefik's chart gives them.
            let other = if request.is_https { "web" } else { "websecure" };
            entry.view().annotations().get(TRAEFIK_ENTRY_POINTS).text().trim() != other
        }
        Vendor::Alb => {
            let key = format!("\"{}\"", request.scheme().to_uppercase());
            entry
                .annotation("listen-ports")
                .is_none_or(|ports| ports.contains(&key) || is_placeholder(ports))
        }
        _ => true,
    }
}

pub fn choose<'a>(walk: &Walk, entries: &[&'a ServedIngress]) -> Option<Choice<'a>> {
    let best_host = entries.iter().filter_map(|entry| host_fit(walk, entry)).max();
    let rank = |rule: Rule| {
        let (listed, path) = rule.listed?;
        let host = rule_fit(walk, rule.entry, rule.host())?;
        match rule.entry.vendor {
            Vendor::Traefik => of_traefik(walk, rule, path, host),
            Vendor::Alb => of_alb(walk, rule, path, listed.position()),
            _ if Some(host) != best_host => None,
            _ => of_the_api(walk, rule, path),
        }
    };
    let rules = entries.iter().flat_map(|entry| Rule::all_of(entry));
    let best = rules
        .filter_map(|rule| Some((rank(rule)?, rule)))
        .min_by_key(|(rank, _)| Reverse(*rank));
    // Traefik reads the default backend only of an Ingress with no rules.
    let is_read = |entry: &ServedIngress| entry.vendor != Vendor::Traefik || entry.view().rules().next().is_none();
    let with_default = entries
        .iter()
        .filter(|entry| !entry.view().default_backend().is_null() && is_read(entry));
    let default = with_default
        .min_by_key(|entry| Reverse(host_fit(walk, entry)))
        .map(|entry| Rule { entry, listed: None });
    let rule = best.map(|(_, rule)| rule).or(default)?;
    Some(Choice {
        rule,
        path: Some(walk.request.path.clone()),
    })
}

/// The longest path wins, and Exact over Prefix. ImplementationSpecific is a prefix, but for ingress-gce.
fn of_the_api(walk: &Walk, rule: Rule, path: HttpPath) -> Option<Rank> {
    let (request, text) = (walk.request, rule.text());
    let is_of_gce = rule.entry.vendor == Vendor::Gce && !path.is_literal() && !path.url_path().text().is_empty();
    let fits = match text.strip_suffix('*') {
        Some(stem) if is_of_gce => request.path.starts_with(stem),
        _ if is_of_gce || path.is_exact() => request.path == text,
        _ => request.is_below(text),
    };
    fits.then_some([
        text.trim_end_matches(['/', '*']).len() as i64,
        path.is_exact().into(),
        0,
        0,
    ])
}

/// Its prefixes go letter by letter, and the router with the longest rule wins. From `loadRouter` in Traefik 3.7.
fn of_traefik(walk: &Walk, rule: Rule, path: HttpPath, host: HostFit) -> Option<Rank> {
    let (request, text) = (walk.request, path.url_path().text());
    let annotations = rule.entry.view().annotations();
    let is_strict = (walk.graph.controller_of(rule.entry))
        .is_some_and(|traefik| traefik.flags.is_on("providers.kubernetesingress.strictprefixmatching") == Some(true));
    let chosen = annotations.get(TRAEFIK_MATCHER).as_str().filter(|_| !path.is_literal());
    let stem = text.trim_end_matches('/');
    let (fits, of_path) = match chosen.unwrap_or(if path.is_exact() { "Path" } else { "PathPrefix" }) {
        _ if text.is_empty() => (true, String::new()),
        "PathPrefix" if is_strict && text != "/" => (
            request.is_below(text),
            format!("(Path(`{stem}`) || PathPrefix(`{stem}/`))"),
        ),
        "PathPrefix" => (request.path.starts_with(text), format!("PathPrefix(`{text}`)")),
        "PathRegexp" => (matches_part(text, &request.path), format!("PathRegexp(`{text}`)")),
        _ => (request.path == text, format!("Path(`{text}`)")),
    };
    let of_host = if host == HostFit::Any {
        String::new()
    } else {
        format!("Host(`{}`)", rule.host())
    };
    let parts: Vec<String> = [of_host, of_path].into_iter().filter(|part| !part.is_empty()).collect();
    let priority = annotations
        .get(TRAEFIK_PRIORITY)
        .text()
        .parse()
        .unwrap_or(parts.join(" && ").len() as i64);
    fits.then_some([priority, 0, 0, 0])
}

/// By the order of the group and of the rules; within a rule Exact, then the longest Prefix, then the patterns in order.
fn of_alb(walk: &Walk, rule: Rule, path: HttpPath, position: usize) -> Option<Rank> {
    let (request, text) = (walk.request, path.url_path().text());
    if request.is_https && path.backend().service().name().text() == SSL_REDIRECT {
        return None;
    }
    let (fits, within) = match path.path_type().text() {
        "Exact" => (request.path == text, i64::MAX),
        "Prefix" => (request.is_below(text), text.len() as i64),
        _ => {
            let regex = regex::escape(text).replace(r"\*", ".*").replace(r"\?", ".");
            (text.is_empty() || matches_whole(&regex, &request.path), 0)
        }
    };
    let order: i32 = rule
        .entry
        .annotation("group.order")
        .and_then(|order| order.parse().ok())
        .unwrap_or(0);
    fits.then_some([
        -i64::from(order),
        -(rule.entry.ingress.id.0 as i64),
        -(position as i64),
        within,
    ])
}
