//! The changes to what keeps clients away from a balancer.

use std::collections::{BTreeMap, HashSet};

use super::{ChangeKind, Found, Side};
use crate::controllers::nginx::balancer::{self, BalancerGuard};
use crate::engine::Stream;
use crate::k8s::kinds;
use crate::k8s::service::ServiceSummary;
use crate::model::{ExampleRequest, Object};
use crate::traffic::proxies::Proxy;
use crate::wording::listed;

/// None if every guard still holds.
pub fn loss(had: &[BalancerGuard], has: &[BalancerGuard]) -> Option<ChangeKind> {
    match has {
        _ if had.iter().all(|old| has.iter().any(|new| new.is_as_strict_as(old))) => None,
        [] => Some(ChangeKind::LosesGuard),
        _ => Some(ChangeKind::MayLoseGuard),
    }
}

pub fn describe(guards: &[BalancerGuard]) -> String {
    match guards {
        [] => "a balancer with no guard".to_owned(),
        all => format!("a balancer with {}", listed(all.iter().map(|guard| &guard.text))),
    }
}

/// The guards of each Service, by its title, unless a proxy with hosts has them. None for one that is not exposed.
pub struct HostlessBalancers(BTreeMap<String, Option<Vec<BalancerGuard>>>);

impl HostlessBalancers {
    pub fn new(stream: &Stream, proxies: &[Proxy]) -> Self {
        let of_proxies = proxies.iter().flat_map(|proxy| proxy.balancer_guards.iter().flatten());
        let with_hosts: HashSet<_> = of_proxies.map(|guard| guard.object.id).collect();
        let is_wanted = |object: &Object| object.is(kinds::SERVICE) && !with_hosts.contains(&object.id);
        let guards = |service: &Object| {
            let is_exposed = ServiceSummary::of(service).is_exposed;
            (
                service.to_string(),
                is_exposed.then(|| balancer::of_services([service].into_iter())),
            )
        };
        Self(stream.matching(is_wanted).iter().map(guards).collect())
    }
}

pub(super) fn compare(old: &Side, new: &Side, found: &mut Found) {
    let (Some(old), Some(new)) = (old.survey, new.survey) else {
        return;
    };
    for (title, had) in &old.hostless_balancers.0 {
        let Some(Some(has)) = new.hostless_balancers.0.get(title) else {
            continue;
        };
        if let Some(kind) = had.as_ref().map_or(Some(ChangeKind::Appears), |had| loss(had, has)) {
            found.add(kind, "", &format!("behind {title}"), || ExampleRequest {
                request: format!("any connection to {title}"),
                before: had.as_deref().map_or("no balancer".to_owned(), describe),
                after: describe(has),
            });
        }
    }
}
