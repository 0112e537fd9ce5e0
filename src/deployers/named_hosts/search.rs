//! The walk through a release's values, or through a manifest.

use serde_json::Value;

use super::{NamedHost, WORDS, as_host, in_text, in_traefik_rule, is_among, is_route_kind};
use crate::deployers::Release;
use crate::deployers::values::is_disabled;
use crate::k8s::view::CLASS_ANNOTATION;
use crate::model::{Fields, Path, Step};
use crate::yaml;

/// A host further down than this, outside any block for routing, is one that the application speaks to.
const DEEPEST_MENTION: usize = 3;

const ALIASES: &str = "nginx.ingress.kubernetes.io/server-alias";

/// Such as `host`, `extraHosts` or `server_domain`.
fn names_hosts(key: &str) -> bool {
    let key = key.to_lowercase();
    WORDS.hosts.iter().any(|word| key.ends_with(word))
}

pub struct Search<'a> {
    release: &'a Release,
    pub hosts: Vec<NamedHost>,
    pub mentions: Vec<NamedHost>,
    /// A block is switched on and names no host, so the chart takes it from another value.
    pub has_block_without_host: bool,
    pub has_disabled_block: bool,
}

impl<'a> Search<'a> {
    pub fn new(release: &'a Release) -> Self {
        Self {
            release,
            hosts: Vec::new(),
            mentions: Vec::new(),
            has_block_without_host: false,
            has_disabled_block: false,
        }
    }

    pub fn outside_blocks(&mut self, key: &str, value: &Value, field: &Path) {
        let lower = key.to_lowercase();
        let is_ingress = lower.ends_with("ingress")
            || lower.ends_with("ingresses")
            || (lower.starts_with("ingress") && !lower.contains("nginx"));
        let is_route =
            is_among(&WORDS.route_blocks, key) || (is_route_kind(value["kind"].text()) && value["kind"] != "Ingress");
        // As in a list of sites, each with its host and its `ingressAnnotations`.
        let is_site = key.is_empty() && value.fields().any(|(key, _)| is_among(&WORDS.of_an_ingress, key));
        let is_block = is_route || is_site || value["kind"] == "Ingress" || (is_ingress && !lower.contains("class"));
        if is_disabled(value) {
            self.has_disabled_block |= is_ingress;
            // Some charts give each of their Ingresses a switch of its own.
            for (key, inner) in value
                .fields()
                .filter(|(_, inner)| is_ingress && inner["enabled"] == true)
            {
                self.in_block(inner, &field.key(key), &NamedHost::default());
            }
        } else if is_block && (value.is_object() || value.is_array()) {
            let known = self.hosts.len();
            self.in_block(
                value,
                field,
                &NamedHost {
                    is_route,
                    ..NamedHost::default()
                },
            );
            self.has_block_without_host |= is_ingress && self.hosts.len() == known && value["enabled"] == true;
        } else if field.0.len() <= DEEPEST_MENTION && (names_hosts(key) || is_among(&WORDS.urls, key)) {
            let known = self.hosts.len();
            self.add_all(value, field, &NamedHost::default());
            let found = self.hosts.split_off(known);
            if is_ingress {
                &mut self.hosts
            } else {
                &mut self.mentions
            }
            .extend(found);
        } else if let Some(text) = value.as_str().filter(|text| text.contains('\n')) {
            let at_field = |(_, host)| NamedHost {
                field: field.clone(),
                ..host
            };
            self.hosts.extend(in_text(text, self.release).into_iter().map(at_field));
        } else {
            value
                .fields()
                .for_each(|(key, inner)| self.outside_blocks(key, inner, &field.key(key)));
            value
                .items_at(field)
                .for_each(|(field, item)| self.outside_blocks("", item, &field));
        }
    }

    /// Those of a post-renderer, each of which is a text or a map.
    pub fn in_patches(&mut self, edits: &Value) {
        for entry in edits.fields().flat_map(|(_, list)| list.items()) {
            let written = entry.get("patch").unwrap_or(entry);
            let read = written.as_str().and_then(|text| yaml::read(text).ok());
            let patch = read.as_ref().unwrap_or(written);
            if [patch, &entry["target"]]
                .iter()
                .any(|header| is_route_kind(header["kind"].text()))
            {
                self.in_block(patch, &Path::default(), &NamedHost::default());
            }
        }
    }

    /// `outer` has what the maps around it say of their hosts.
    pub fn in_block(&mut self, value: &Value, field: &Path, outer: &NamedHost) {
        // A tunnel's list of hosts is often called `ingress` too.
        let is_tunnel_rule = value["service"].text().contains("://");
        if is_disabled(value) || is_tunnel_rule {
            return;
        }
        let (around, known) = (described(value, outer), self.hosts.len());
        for (key, inner) in value.fields().filter(|(key, _)| !is_among(&WORDS.no_hosts, key)) {
            if names_hosts(key)
                || (key == "url" && field.0.last() == Some(&Step::key("ingress")))
                || (key == "value" && value["path"].text().ends_with("/host"))
            {
                self.add_all(inner, &field.key(key), &around);
            } else if let Some(rule) = inner.as_str().filter(|text| text.contains("Host(")) {
                for name in in_traefik_rule(rule) {
                    self.add(name, &field.key(key), &around);
                }
            } else {
                self.in_block(inner, &field.key(key), &around);
            }
        }
        value
            .items_at(field)
            .for_each(|(field, item)| self.in_block(item, &field, &around));
        for holder in [Path::from("annotations"), Path::from("metadata.annotations")] {
            for alias in holder.get(value)[ALIASES].text().split(',') {
                self.add(alias.trim(), &field.join(&holder.0).key(ALIASES), &around);
            }
        }
        if self.hosts.len() == known {
            for (field, entry) in value["tls"].items_at(field.at("tls")) {
                self.add_all(&entry["hosts"], &field.at("hosts"), &around);
            }
        }
    }

    /// A host, a list of hosts or of maps that name one, or a map from or to hosts.
    fn add_all(&mut self, value: &Value, field: &Path, around: &NamedHost) {
        match value {
            Value::String(text) => self.add(text, field, around),
            Value::Array(items) => {
                (0..items.len()).for_each(|index| self.add_all(&items[index], &field.index(index), around))
            }
            _ if is_disabled(value) => {}
            _ => {
                let around = described(value, around);
                for (key, inner) in value.fields().filter(|(key, _)| !is_among(&WORDS.no_hosts, key)) {
                    self.add(key, &field.key(key), &described(inner, &around));
                    self.add_all(inner, &field.key(key), &around);
                }
            }
        }
    }

    fn add(&mut self, text: &str, field: &Path, around: &NamedHost) {
        self.hosts.extend(as_host(text, self.release).map(|name| NamedHost {
            name,
            field: field.clone(),
            ..around.clone()
        }));
    }
}

/// With the class, paths, annotations and TLS that this map gives.
fn described(map: &Value, outer: &NamedHost) -> NamedHost {
    let annotations = map.get("annotations").unwrap_or(&map["metadata"]["annotations"]);
    let class = WORDS
        .classes
        .iter()
        .find_map(|key| map[key].as_str().filter(|class| !class.is_empty()));
    let listed = map
        .get("paths")
        .unwrap_or(&map["http"]["paths"])
        .items()
        .iter()
        // That of a JSON patch is a field's.
        .chain(map.get("path").filter(|_| map["op"].is_null()));
    let paths: Vec<String> = listed
        .filter_map(|path| path.as_str().or(path["path"].as_str()))
        .map(str::to_owned)
        .collect();
    let tls = &map["tls"];
    NamedHost {
        class: class
            .or(annotations[CLASS_ANNOTATION].as_str())
            .unwrap_or(&outer.class)
            .to_owned(),
        paths: if paths.is_empty() { outer.paths.clone() } else { paths },
        annotations: outer
            .annotations
            .iter()
            .chain(annotations.fields().map(|(key, _)| key))
            .cloned()
            .collect(),
        is_route: outer.is_route,
        has_tls: outer.has_tls || *tls == true || !tls.items().is_empty() || (tls.is_object() && !is_disabled(tls)),
        ..NamedHost::default()
    }
}
