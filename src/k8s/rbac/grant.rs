//! What bindings give to one subject.

use std::cell::RefCell;
use std::collections::HashMap;

use serde_json::Value;

use super::access::ApiRequest;
use crate::engine::Lookup;
use crate::k8s::kinds;
use crate::model::Object;

/// One binding, with its role.
pub struct Grant {
    pub binding: Object,
    pub role: Lookup,
    /// None if the role is not in the input, so that they are unknown.
    pub rules: Option<Vec<Value>>,
}

impl Grant {
    /// None for the whole cluster.
    pub fn namespace(&self) -> Option<&str> {
        self.binding.is(kinds::ROLE_BINDING).then(|| self.binding.namespace())
    }
}

/// Indexed, as those of a group may be many and are asked for each of its accounts.
#[derive(Default)]
pub struct Grants {
    all: Vec<Grant>,
    /// Positions in `all`.
    cluster_wide: Vec<usize>,
    by_namespace: HashMap<String, Vec<usize>>,
    first_unknown: Option<usize>,
    /// Whether the cluster-wide ones allow each request that was asked so far.
    answers: RefCell<HashMap<ApiRequest, bool>>,
}

impl Grants {
    pub fn new(all: Vec<Grant>) -> Self {
        let mut grants = Self::default();
        for (position, grant) in all.iter().enumerate() {
            match grant.namespace() {
                Some(namespace) => grants
                    .by_namespace
                    .entry(namespace.to_owned())
                    .or_default()
                    .push(position),
                None => grants.cluster_wide.push(position),
            }
        }
        grants.first_unknown = all.iter().position(|grant| grant.rules.is_none());
        grants.all = all;
        grants
    }

    pub fn iter(&self) -> impl Iterator<Item = &Grant> {
        self.all.iter()
    }

    pub fn first_unknown(&self) -> Option<&Grant> {
        self.all.get(self.first_unknown?)
    }

    /// The rules that are known to apply in a namespace, or everywhere.
    pub fn rules_in(&self, namespace: Option<&str>) -> impl Iterator<Item = &Value> + use<'_> {
        self.rules_of(&self.cluster_wide)
            .chain(self.rules_of(self.only_in(namespace)))
    }

    pub fn allow(&self, request: &ApiRequest) -> bool {
        let is_allowed_by = |positions| self.rules_of(positions).any(|rule| request.is_allowed_by(rule));
        let anywhere = ApiRequest {
            namespace: None,
            ..request.clone()
        };
        let is_allowed_anywhere = *self
            .answers
            .borrow_mut()
            .entry(anywhere)
            .or_insert_with(|| is_allowed_by(&self.cluster_wide));
        is_allowed_anywhere || is_allowed_by(self.only_in(request.namespace.as_deref()))
    }

    fn only_in(&self, namespace: Option<&str>) -> &[usize] {
        namespace
            .and_then(|namespace| self.by_namespace.get(namespace))
            .map_or(&[], Vec::as_slice)
    }

    fn rules_of<'a>(&'a self, positions: &'a [usize]) -> impl Iterator<Item = &'a Value> {
        positions
            .iter()
            .filter_map(|&position| self.all[position].rules.as_ref())
            .flatten()
    }
}
