//! What may serve a host in a way that lbfix cannot follow: the parts that are not examined, and routers without a reader.

use serde_json::Value;

use crate::deployers::named_hosts::{self, NamedHost};
use crate::deployers::stand_in::{self, UnseenPart};
use crate::k8s::hostnames::{Takers, may_be_one, wildcard_covers, wildcard_for};
use crate::k8s::names::fits_any;
use crate::model::{Fields, Object, Path, Purpose};
use crate::traffic::facts::facts;
use crate::traffic::graph::{Graph, READS};

pub struct UnreadRouters {
    pub parts: Vec<(Object, UnseenPart)>,
    /// The positions of a part and of its host.
    by_host: Takers<(usize, usize)>,
}

fn has_reader(object: &Object) -> bool {
    READS.iter().any(|&kind| object.is(kind))
}

pub fn of_unknown_kind(object: &Object, hosts: Vec<NamedHost>) -> UnseenPart {
    UnseenPart {
        title: object.to_string(),
        why: "is of a kind that lbfix has no reader for".to_owned(),
        hosts,
        ..UnseenPart::default()
    }
}

impl UnreadRouters {
    pub fn new(graph: &Graph) -> Self {
        let is_router = |object: &Object| {
            object.purpose == Purpose::Manifest && named_hosts::is_route_kind(object.kind()) && !has_reader(object)
        };
        let mut parts = Vec::new();
        for object in graph.stream.matching(is_router) {
            let part = of_unknown_kind(&object, named_hosts::in_manifest(object.value()));
            parts.push((object, part));
        }
        parts.extend(stand_in::unseen_parts(graph.stream));
        let mut by_host = Takers::default();
        for (position, (_, part)) in parts.iter_mut().enumerate() {
            part.hosts.retain(|host| !host.is_mention);
            for (index, host) in part.hosts.iter().enumerate() {
                by_host.insert(&host.name, (position, index));
            }
        }
        Self { parts, by_host }
    }

    /// Each part once.
    pub fn naming(&self, host: &str) -> Vec<(&Object, &UnseenPart, &NamedHost)> {
        let entry = |(position, index): (usize, usize)| {
            let (object, part) = &self.parts[position];
            (object, part, &part.hosts[index])
        };
        let mut all: Vec<_> = self.by_host.of(host).into_iter().map(entry).collect();
        all.retain(|(.., named)| may_be_one(&named.name, host) || wildcard_covers(&named.name, host));
        all.dedup_by_key(|(_, part, _)| std::ptr::from_ref(*part));
        all
    }
}

/// The custom objects that have the host somewhere in their spec. Any of them may be a router.
pub fn mentioning(graph: &Graph, host: &str) -> Vec<(Object, Path)> {
    let may_route = |object: &Object| {
        let group = object.group();
        object.purpose == Purpose::Manifest
            && group.contains('.')
            && !has_reader(object)
            && !fits_any(&facts().groups_without_routers, group)
    };
    let names = [Some(host.to_owned()), wildcard_for(host)];
    let names: Vec<String> = names.into_iter().flatten().collect();
    let with_field = |object: Object| {
        let field = field_with(&object["spec"], "spec".into(), &names)?;
        Some((object, field))
    };
    graph
        .stream
        .matching(may_route)
        .into_iter()
        .filter_map(with_field)
        .collect()
}

fn field_with(value: &Value, field: Path, names: &[String]) -> Option<Path> {
    if let Some(text) = value.as_str() {
        let mut words = text.split(|c: char| !c.is_alphanumeric() && !"*.-".contains(c));
        return words.any(|word| names.iter().any(|name| name == word)).then_some(field);
    }
    let of_fields = value.fields().map(|(key, inner)| (field.key(key), inner));
    let mut all = of_fields.chain(value.items_at(&field));
    all.find_map(|(field, inner)| field_with(inner, field, names))
}
