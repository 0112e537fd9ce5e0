//! The hosts that a release's values name. No chart is modelled: this goes by the words that charts use, so it can say
//! that a host may be served, and never how.

mod search;

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::release::Release;
use super::templates::filled_for_release;
use super::values::is_disabled;
use crate::data;
use crate::k8s::hostnames::wider_than;
use crate::k8s::names::is_host;
use crate::k8s::view::NGINX_PREFIX;
use crate::model::{Fields, Path, Step, is_placeholder};
use search::Search;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ValueWords {
    route_blocks: Vec<String>,
    route_kinds: Vec<String>,
    hosts: Vec<String>,
    urls: Vec<String>,
    classes: Vec<String>,
    of_an_ingress: Vec<String>,
    no_hosts: Vec<String>,
    inner_domains: Vec<String>,
    steering: Vec<String>,
}

static WORDS: LazyLock<ValueWords> = LazyLock::new(|| data::load(include_str!("../../../overlays/values.yaml")));
/// A host in the text of a manifest, or in one of Traefik's rules.
static IN_TEXT: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?m)(?:^[ \t-]*|[{,][ \t]*)["']?host["']?:[ \t]*([^#,\n]+)|Host\(`([^`]+)`"#).ok());

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct NamedHost {
    pub name: String,
    /// Empty if the values do not say.
    pub class: String,
    pub paths: Vec<String>,
    pub annotations: Vec<String>,
    pub has_tls: bool,
    /// It is that of a route or the like, and not of an Ingress.
    pub is_route: bool,
    /// Nothing shows that it is served. It is not listed, but no host of its name moves.
    pub is_mention: bool,
    /// Where it stands in the values.
    #[serde(skip)]
    pub field: Path,
}

/// `skipped` are the keys of the subcharts' values, which count for those.
pub fn in_release(release: &Release, skipped: &[&str]) -> Vec<NamedHost> {
    let mut search = Search::new(release);
    for (key, value) in release
        .values
        .fields()
        .filter(|(key, _)| !skipped.contains(&key.as_str()))
    {
        search.outside_blocks(key, value, &Path::default().key(key));
    }
    for (_, edits) in &release.post_renderers {
        search.in_patches(edits);
    }
    let Search {
        mut hosts,
        mentions,
        has_block_without_host,
        has_disabled_block,
        ..
    } = search;
    let is_served_nowhere = has_disabled_block && hosts.is_empty() && !has_block_without_host;
    let has_hosts = !hosts.is_empty();
    for mut mention in mentions.into_iter().filter(|_| !is_served_nowhere) {
        let is_near_the_top = mention.field.0.len() == 1 || mention.field.starts_with(&"global".into());
        mention.is_mention = !(has_block_without_host || (is_near_the_top && !has_hosts));
        hosts.push(mention);
    }
    if has_ingress_annotation(&release.values) {
        hosts.extend(bare_hosts(&release.values, Path::default(), release));
    }
    // A domain with hosts below it is where the chart puts those.
    let parents: HashSet<String> = hosts.iter().flat_map(|host| wider_than(&host.name)).collect();
    let is_domain = |host: &NamedHost| host.field.0.last() == Some(&Step::key("domain"));
    hosts.retain(|host| !(is_domain(host) && parents.contains(&format!("*.{}", host.name))));
    without_repeats(hosts)
}

/// Whether the value at this path may bear on an Ingress, or on how its controller routes.
pub fn may_steer(path: &str) -> bool {
    let path = path.to_lowercase();
    WORDS.steering.iter().any(|word| path.contains(word))
}

fn has_ingress_annotation(value: &Value) -> bool {
    let mut fields = value.fields().filter(|_| !is_disabled(value));
    fields.any(|(key, inner)| key.starts_with(NGINX_PREFIX) || has_ingress_annotation(inner))
        || value.items().iter().any(has_ingress_annotation)
}

/// Every value that is a host's name and nothing else, as a mention. A chart may have any word for its host.
fn bare_hosts(value: &Value, field: Path, release: &Release) -> Vec<NamedHost> {
    if let Some(text) = value.as_str() {
        let name = as_host(text, release).filter(|name| !text.contains(['/', '@']) && !is_placeholder(name));
        return Vec::from_iter(name.map(|name| NamedHost {
            name,
            field,
            is_mention: true,
            ..NamedHost::default()
        }));
    }
    let fields = value
        .fields()
        .filter(|(key, _)| !is_disabled(value) && !is_among(&WORDS.no_hosts, key));
    let inner = fields
        .map(|(key, inner)| (field.key(key), inner))
        .chain(value.items_at(&field));
    inner
        .flat_map(|(field, inner)| bare_hosts(inner, field, release))
        .collect()
}

/// For a manifest, or a patch of one.
pub fn in_manifest(value: &Value) -> Vec<NamedHost> {
    let release = Release::default();
    let mut search = Search::new(&release);
    search.in_block(value, &Path::default(), &NamedHost::default());
    without_repeats(search.hosts)
}

/// The hosts that one of Traefik's rules spells out.
pub fn in_traefik_rule(text: &str) -> impl Iterator<Item = &str> {
    let found = IN_TEXT.iter().flat_map(|pattern| pattern.captures_iter(text));
    found.filter_map(|found| Some(found.get(2)?.as_str()))
}

pub fn is_route_kind(kind: &str) -> bool {
    WORDS.route_kinds.iter().any(|known| known == kind)
}

/// The hosts that the text of a manifest or of its template spells out, each with its line.
pub fn in_text(text: &str, release: &Release) -> Vec<(usize, NamedHost)> {
    let condition = text
        .trim_start()
        .strip_prefix("{{")
        .and_then(|rest| rest.split_once("if ")?.1.split_once("}}"));
    let is_off =
        condition.is_some_and(|(switch, _)| filled_for_release(&format!("{{{{{switch}}}}}"), release) == "false");
    let leads = ["kind: ", "kind: '", "kind: \"", "\"kind\": \""];
    let has_kind = |kind: &str| leads.iter().any(|lead| text.contains(&format!("{lead}{kind}")));
    if is_off || !WORDS.route_kinds.iter().any(|kind| has_kind(kind)) {
        return Vec::new();
    }
    let is_route = !has_kind("Ingress") || has_kind("IngressRoute");
    let (mut line, mut counted) = (1, 0);
    let found = IN_TEXT.iter().flat_map(|pattern| pattern.captures_iter(text));
    let host = |found: regex::Captures| {
        let written = found.get(1).or(found.get(2))?;
        line += text[counted..written.start()].matches('\n').count();
        counted = written.start();
        let name = as_host(written.as_str().trim().trim_matches(['"', '\'']), release)?;
        Some((
            line,
            NamedHost {
                name,
                is_route,
                ..NamedHost::default()
            },
        ))
    };
    found.filter_map(host).collect()
}

fn without_repeats(mut hosts: Vec<NamedHost>) -> Vec<NamedHost> {
    let mut seen = HashSet::new();
    hosts.retain(|host| {
        let is_known = !seen.insert((host.name.clone(), None));
        seen.insert((host.name.clone(), Some((host.class.clone(), host.paths.clone()))))
            && !(is_known && host.class.is_empty() && host.paths.is_empty())
    });
    hosts
}

/// None for a text that is no public host's name. One that is nothing but an action says too little.
fn as_host(text: &str, release: &Release) -> Option<String> {
    let filled = filled_for_release(text, release);
    // A URL may have a password before its host.
    let name = filled.split_once("://").map_or(filled.as_str(), |(_, rest)| rest);
    let name = name.rsplit('@').next()?.split(['/', '?']).next()?;
    let name = if is_placeholder(name) {
        name.to_owned()
    } else {
        name.split(':').next()?.to_lowercase()
    };
    let is_action = name.starts_with("{{") && name.ends_with("}}") && !name.contains("}}.");
    let is_name = name.contains('.') && is_host(&name) && name.ends_with(|c: char| !c.is_ascii_digit());
    let is_inner = WORDS.inner_domains.iter().any(|domain| name.ends_with(domain));
    (!is_inner && !is_action && !name.contains('\n') && (is_name || is_placeholder(&name))).then_some(name)
}

fn is_among(words: &[String], key: &str) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(key))
}

#[cfg(test)]
mod tests {
    use super::super::values;
    use super::*;

    /// A mention is in brackets.
    fn hosts(text: &str) -> String {
        let mut release = Release::default();
        (release.name, release.values) = ("shop".to_owned(), values::read(text).unwrap());
        let shown = |host: NamedHost| {
            if host.is_mention {
                format!("[{}]", host.name)
            } else {
                host.name
            }
        };
        in_release(&release, &[])
            .into_iter()
            .map(shown)
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn the_hosts_of_the_usual_shapes_are_found() {
        for (text, wanted) in [
            (
                "ingress: {enabled: true, hosts: [{host: a.io, paths: [{path: /}]}], tls: [{hosts: [a.io]}]}",
                "a.io",
            ),
            (
                "ingress: {main: {hosts: [{host: '{{ .Release.Name }}.io'}]}, b: {enabled: false, host: b.io}}",
                "shop.io",
            ),
            (
                "server: {ingress: {hostname: a.io, extraHosts: [{name: b.io}]}}",
                "a.io b.io",
            ),
            (
                "expose: {ingress: {hosts: {core: a.io}}}\ningress: {hosts: {b.io: [/]}}",
                "a.io b.io",
            ),
            ("route: {main: {hostnames: ['a.${DOMAIN}']}}", "a.${DOMAIN}"),
            ("global: {domain: a.io}\nserver: {ingress: {enabled: true}}", "a.io"),
            (
                "hostname: a.io\ndatabase: {host: db.io}\ncache: {host: a.b.svc}",
                "a.io [db.io]",
            ),
            (
                "global: {hosts: {domain: a.io, web: {name: b.a.io}}, ingress: {class: nginx}}",
                "b.a.io",
            ),
            (
                "extra: [{kind: IngressRoute, spec: {routes: [{match: 'Host(`a.io`)'}]}}]",
                "a.io",
            ),
            (
                "extra: [\"kind: Ingress\\nspec:\\n  rules:\\n  - host: a.io\\n\"]",
                "a.io",
            ),
            ("host: a.io\ningress: {enabled: false, hosts: [b.io]}", ""),
            (
                "ingress: {enabled: false, admin: {enabled: true, hosts: [b.io]}}",
                "b.io",
            ),
            (
                "ingress: {host: a.io, annotations: {nginx.ingress.kubernetes.io/server-alias: 'b.io, c.io'}}",
                "a.io b.io c.io",
            ),
            (
                "site: a.io\nannotations: {nginx.ingress.kubernetes.io/auth-type: basic}",
                "[a.io]",
            ),
            (
                r#"extra: '{"kind": "Ingress",

                "host": "a.io",}'"#,
                "a.io",
            ),
            ("sites: [{host: a.io, ingressAnnotations: {}}]", "a.io"),
            ("url: 'postgres://app:pass/word@${DB}/x'", "${DB}"),
            (
                "extra: \"{kind: 'Ingress',\\n spec: {rules: [{host: 'a.io', http: {}}]}}\"",
                "a.io",
            ),
            ("grafana: {enabled: false, ingress: {hosts: [a.io]}}", ""),
            ("tunnel: {ingress: [{hostname: a.io, service: 'https://nginx'}]}", ""),
        ] {
            assert_eq!(hosts(text), wanted, "{text}");
        }
    }
}
