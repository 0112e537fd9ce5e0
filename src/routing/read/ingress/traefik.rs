//! A host's rules as Traefik 3.7 makes them of Ingresses. Its prefixes go letter by letter, and the router whose rule
//! is the longest text wins. From `loadRouter` in pkg/provider/kubernetes/ingress/kubernetes.go.

use std::sync::Arc;

use super::api::{doubt_pattern, last_resort};
use super::servers::{Server, ServerPath};
use super::source::IngressProxy;
use crate::k8s::view::Ingress;
use crate::model::Object;
use crate::routing::caveat::Caveats;
use crate::routing::read::traefik::ingress_routes::is_secure;
use crate::routing::{PathMatch, Pattern, Policy, Provenance, Rule};

pub const ENTRY_POINTS: &str = "traefik.ingress.kubernetes.io/router.entrypoints";
const MATCHER: &str = "traefik.ingress.kubernetes.io/router.pathmatcher";
const MIDDLEWARES: &str = "traefik.ingress.kubernetes.io/router.middlewares";
const PRIORITY: &str = "traefik.ingress.kubernetes.io/router.priority";
const RESOLVER: &str = "traefik.ingress.kubernetes.io/router.tls.certresolver";
const TLS: &str = "traefik.ingress.kubernetes.io/router.tls";

pub fn may_listen(ingress: Ingress, is_https: bool) -> bool {
    is_secure(ingress.annotations().get(ENTRY_POINTS).text().trim()) != Some(!is_https)
}

/// The policies that one of Traefik's annotations stands for. None if it is not read.
pub fn annotation(proxy: &IngressProxy, ingress: &Object, key: &str) -> Option<Vec<Arc<Policy>>> {
    let objects = proxy.traefik?;
    if key != MIDDLEWARES {
        return [ENTRY_POINTS, MATCHER, PRIORITY, RESOLVER, TLS]
            .contains(&key)
            .then(Vec::new);
    }
    let names = Ingress::of(ingress).annotations().get(MIDDLEWARES);
    let origin = Provenance::new(ingress, names);
    let each = names.text().split(',').map(str::trim).filter(|name| !name.is_empty());
    Some(each.flat_map(|name| objects.policies(&origin, "", name)).collect())
}

pub fn rules(proxy: &IngressProxy, server: &Server, caveats: &mut Caveats) -> Vec<Rule> {
    let is_strict = proxy
        .flags
        .and_then(|flags| flags.is_on("providers.kubernetesingress.strictprefixmatching"))
        == Some(true);
    for path in &server.paths {
        doubt_pattern(path, caveats);
    }
    server
        .paths
        .iter()
        .map(|path| rule(&server.hostname, path, is_strict))
        .collect()
}

fn rule(hostname: &str, path: &ServerPath, is_strict: bool) -> Rule {
    let Some(entry) = path.entry() else {
        return last_resort(path);
    };
    let text = entry.url_path().text().to_owned();
    let annotations = Ingress::of(&path.source.ingress).annotations();
    let chosen = annotations.get(MATCHER).as_str().filter(|_| !entry.is_literal());
    let stem = text.trim_end_matches('/');
    let (of_path, matched) = match chosen.unwrap_or(if entry.is_exact() { "Path" } else { "PathPrefix" }) {
        _ if text.is_empty() => (String::new(), PathMatch::any()),
        "PathPrefix" if is_strict && text != "/" => (
            format!("(Path(`{stem}`) || PathPrefix(`{stem}/`))"),
            PathMatch::Prefix(text),
        ),
        "PathPrefix" => (format!("PathPrefix(`{text}`)"), PathMatch::StartsWith(text)),
        "PathRegexp" => (format!("PathRegexp(`{text}`)"), PathMatch::Regex(Pattern::new(&text))),
        _ => (format!("Path(`{text}`)"), PathMatch::Exact(text)),
    };
    let of_host = if hostname.is_empty() {
        String::new()
    } else {
        format!("Host(`{hostname}`)")
    };
    let parts: Vec<String> = [of_host, of_path].into_iter().filter(|part| !part.is_empty()).collect();
    let priority = annotations
        .get(PRIORITY)
        .text()
        .parse()
        .unwrap_or(parts.join(" && ").len() as i64);
    Rule {
        rank: [priority, 0, 0, 0],
        ..path.rule(matched)
    }
}
