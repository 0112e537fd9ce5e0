//! A subject that has stayed in a namespace which its workload has left.

use crate::engine::Lookup;
use crate::k8s::kinds;
use crate::k8s::view::{Binding, ObjectReference};
use crate::model::{Finding, Object, Severity, code, is_placeholder};
use crate::traffic::graph::Graph;

pub fn check(graph: &Graph, binding: &Object, subject: ObjectReference) -> Option<Finding> {
    let (namespace, name) = (subject.namespace().text(), subject.name().text());
    let is_account = subject.kind().text() == kinds::SERVICE_ACCOUNT.name;
    // Every namespace has an account named `default`.
    if !is_account || namespace.is_empty() || is_placeholder(namespace) || name == "default" {
        return None;
    }
    let Lookup::Missing = graph.stream.find(binding, kinds::SERVICE_ACCOUNT, namespace, name) else {
        return None;
    };
    let is_elsewhere = |workload: &Object| {
        graph.stream.namespace_of(workload).is_some() && workload.identities().iter().all(|(own, _)| *own != namespace)
    };
    let mut workloads = graph.running_as(name, binding);
    let workload = workloads.next().filter(is_elsewhere)?;
    let home = workload.namespace();
    if !workloads.all(|other| other.namespace() == home) {
        return None;
    }

    let names_it = |other: &Object| {
        let is_it = |one: ObjectReference| {
            let stated = one.namespace().text();
            one.name().text() == name && (stated == home || stated.is_empty() || is_placeholder(stated))
        };
        Binding::of(other).subjects().any(is_it)
    };
    let own: Vec<Object> = graph.binding(name, &workload).filter(names_it).collect();
    let role = Binding::of(binding).role_ref();
    if own
        .iter()
        .any(|other| Binding::of(other).role_ref().name().value() == role.name().value())
    {
        return None;
    }
    let message = format!(
        "it binds the account {name} in {namespace}, where the input has none, while {workload} runs as {name} in {home}; \
         that one lacks the role {}, and gets 403 from the API server",
        role.name().text()
    );
    // With other bindings of its own, it may be meant to do without this one.
    let severity = if own.is_empty() {
        Severity::Warning
    } else {
        Severity::Note
    };
    let finding = binding.finding(code::TRAFFIC_ACCOUNT, subject.namespace(), message);
    Some(
        finding
            .help(format!("write `namespace: {home}`"))
            .with_severity(severity),
    )
}
