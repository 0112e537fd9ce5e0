//! From a reference across namespaces to the ReferenceGrant that allows it.

use std::collections::HashMap;

use super::Graph;
use crate::engine::{Group, Stream};
use crate::k8s::kinds;
use crate::k8s::view::{Field, ObjectReference, ReferenceGrant};
use crate::model::{Object, is_placeholder};

/// Stands in a key for a part that is not known, and so may be anything.
const ANY: &str = "";

#[derive(Default)]
pub struct ReferenceGrants {
    by_namespace: HashMap<String, Group>,
    /// By their own namespace, one that they allow references from, and the only name that they open.
    by_terms: HashMap<[String; 3], Group>,
}

impl ReferenceGrants {
    pub fn new(stream: &Stream) -> Self {
        let known = |text: &str| if is_placeholder(text) { ANY } else { text }.to_owned();
        let mut grants = Self::default();
        for grant in stream.of_kinds(&[kinds::REFERENCE_GRANT]) {
            let view = ReferenceGrant::of(&grant);
            let namespace = if stream.knows_namespace_of(&grant) {
                grant.namespace()
            } else {
                ANY
            };
            let only = view.to().next().filter(|_| view.to().count() == 1);
            let name = only.map_or(ANY, |only| only.name().text());
            for from in view.from() {
                let terms = [namespace, from.namespace().text(), name].map(known);
                grants.by_terms.entry(terms).or_default().insert(stream, &grant);
            }
            grants
                .by_namespace
                .entry(known(namespace))
                .or_default()
                .insert(stream, &grant);
        }
        grants
    }

    /// Those whose terms are these, or may be.
    fn with(&self, [namespace, from, name]: [&str; 3]) -> Vec<&Group> {
        let mut groups = Vec::new();
        for namespace in [namespace, ANY] {
            for from in [from, ANY] {
                groups.extend([name, ANY].map(|name| self.by_terms.get(&[namespace, from, name].map(str::to_owned))));
            }
        }
        groups.into_iter().flatten().collect()
    }
}

pub enum Permission {
    /// It stays in its namespace, or a grant covers it, or may.
    Given,
    /// The input has no grant in that namespace.
    Unseen,
    /// With one of the grants that are there.
    Denied(Object),
}

impl Graph<'_> {
    /// `kind` is that of the reference, stated or not.
    pub fn permission(&self, from: &Object, reference: ObjectReference, kind: &str) -> Permission {
        let wanted = reference.namespace().text();
        let Some(own) = self.stream.namespace_of(from) else {
            return Permission::Given;
        };
        if wanted.is_empty() || wanted == own || is_placeholder(wanted) {
            return Permission::Given;
        }
        let is =
            |field: Field, text: &str| field.text() == text || is_placeholder(field.text()) || is_placeholder(text);
        let is_referrer = |one: ObjectReference| {
            is(one.group(), from.group()) && is(one.kind(), from.kind()) && is(one.namespace(), own)
        };
        let is_target = |one: ObjectReference| {
            is(one.group(), reference.group().text())
                && is(one.kind(), kind)
                && (one.name().is_null() || is(one.name(), reference.name().text()))
        };
        let covers = |grant: Object| {
            let grant = ReferenceGrant::of(&grant);
            grant.from().any(is_referrer) && grant.to().any(is_target)
        };
        let name = reference.name().text();
        let there = self.grants.by_namespace.get(wanted);
        let candidates = match is_placeholder(name) {
            true => there.into_iter().chain(self.grants.by_namespace.get(ANY)).collect(),
            false => self.grants.with([wanted, own, name]),
        };
        if candidates
            .into_iter()
            .flat_map(|group| group.related(self.stream, from))
            .any(covers)
        {
            return Permission::Given;
        }
        let mut there = there.into_iter().flat_map(|group| group.related(self.stream, from));
        there
            .find(|grant| self.are_together(from, grant))
            .map_or(Permission::Unseen, Permission::Denied)
    }
}
