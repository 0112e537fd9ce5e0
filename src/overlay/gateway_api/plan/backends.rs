//! What a route needs of its backends: a Service, a port's number, and one way of speaking to it.

use std::collections::{HashMap, HashSet};

use crate::model::{Fields, Problem};
use crate::overlay::gateway_api::emit::Emitter;
use crate::overlay::gateway_api::host_plan::{HostPlan, NamePlan, PlannedRule, PlannedTls, at_path};
use crate::overlay::gateway_api::remarks::Remarks;
use crate::routing::{Action, Backend, Rule};

pub fn check(emitter: &dyn Emitter, name: &NamePlan, remarks: &mut Remarks) {
    let has_none = |rule: &&Rule| rule.listed_path().is_some() && matches!(rule.action, Action::Status(_));
    for rule in name.host.rules.iter().filter(has_none) {
        remarks.block(
            "an invalid Ingress",
            &rule.origin.object,
            at_path(rule, "a path has no backend").help("give it one"),
        );
    }
    let passed = if let PlannedTls::Passthrough(backend) = name.tls {
        Some(backend)
    } else {
        None
    };
    for backend in name.rules().flat_map(PlannedRule::backends).chain(passed) {
        // A TLSRoute names its Service itself.
        let of_passed = || {
            Problem::new(format!(
                "Service {} is an ExternalName, which a TLSRoute need not take",
                backend.service
            ))
        };
        let external = backend.external_name.as_ref().and_then(|_| match passed.is_some() {
            true => Some(of_passed().help("use a Service with an EndpointSlice")),
            false => emitter.external_name_fault(backend),
        });
        if let Some((cause, problem)) = external
            .map(|problem| ("an ExternalName Service", problem))
            .or_else(|| fault(backend))
        {
            remarks.block(cause, &backend.origin.object, problem.at(&backend.origin.field));
        }
    }
}

fn fault(backend: &Backend) -> Option<(&'static str, Problem)> {
    let service = &backend.service;
    if service.name.is_empty() {
        return Some((
            "a backend that is no Service",
            Problem::new("a backend is no Service").help("write this route by hand"),
        ));
    }
    if backend.port.is_some_and(|number| (1..=65535).contains(&number)) {
        return None;
    }
    let port = &backend.origin.field.get(backend.origin.object.value())["service"]["port"];
    let written = port["name"]
        .as_str()
        .map_or_else(|| port["number"].printed(), str::to_owned);
    let message =
        format!("a route needs a port's number, and the input does not show that of {written} on Service {service}");
    Some((
        "a port without its number",
        Problem::new(message).help("add the Service to the input, or write the number in the Ingress"),
    ))
}

/// A BackendTLSPolicy holds for every route to its port, so all the Ingresses must agree on it.
pub fn check_tls_agreement(hosts: &mut [HostPlan]) {
    let (mut first, mut disputed) = (HashMap::new(), HashSet::new());
    let names = hosts
        .iter()
        .flat_map(|host| &host.names)
        .filter(|name| !matches!(name.tls, PlannedTls::Passthrough(_)));
    for rule in names.flat_map(NamePlan::rules) {
        for key in rule
            .backends()
            .iter()
            .map(|backend| (&backend.service, backend.port_name()))
        {
            if *first.entry(key).or_insert(rule.backend_tls()) != rule.backend_tls() {
                disputed.insert(key);
            }
        }
    }
    for host in hosts.iter_mut().filter(|_| !disputed.is_empty()) {
        for rule in host
            .names
            .iter()
            .flat_map(NamePlan::rules)
            .filter(|rule| rule.backend_tls().is_some())
        {
            if let Some(backend) = rule
                .backends()
                .iter()
                .find(|backend| disputed.contains(&(&backend.service, backend.port_name())))
            {
                let message = format!(
                    "Ingresses speak to Service {} in different ways, and a BackendTLSPolicy holds for all",
                    backend.service
                );
                let problem =
                    at_path(rule.from, message).help("make them agree, or give each its own port of the Service");
                host.remarks.block("backend-protocol", rule.ingress(), problem);
            }
        }
    }
}
