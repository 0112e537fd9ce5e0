//! The access that lbfix grants, as the server's authorizer sees it.
//!
//! The questions are SubjectAccessReviews: `kubectl auth can-i` misleads on unserved and cluster-scoped resources.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::sandbox::{self, Sandbox};
use crate::support::case::Case;
use crate::support::grants::{self, Grant};
use crate::support::object::{self, items, kind, name, namespace, text};
use crate::support::{self, yaml};

#[test]
#[ignore = "needs a real API server: scripts/test-real"]
fn the_authorizer_agrees_with_every_grant_in_the_cases() {
    let cluster = Sandbox::with_controllers();
    let (mut faults, mut allowed, mut denied) = (Vec::new(), 0, 0);
    for case in Case::all() {
        let grants = grants::parse(case.file("grants.txt").unwrap_or_default());
        let Some(first) = grants.first() else { continue };
        let args = [case.args(), vec!["--fail-on=never".into()]].concat();
        let output = object::parse(&case.run(&args, case.input()).output());

        let installed = install_rbac(&cluster, output, first.home);
        faults.extend(
            broken(&cluster, &grants)
                .iter()
                .map(|line| format!("{}: does not hold: {line}", case.name)),
        );
        if !installed.is_empty() {
            cluster
                .kubectl("delete --wait=false -f -", &sandbox::list(&installed))
                .output();
        }
        allowed += grants.iter().filter(|grant| grant.must_allow).count();
        denied += grants.iter().filter(|grant| !grant.must_allow).count();
    }
    support::assert_no_faults(&faults);
    support::note(&format!(
        "{allowed} requests allowed and {denied} denied, as the cases say"
    ));
    assert!(allowed > 0 && denied > 0);
}

/// Creates the roles and bindings among the objects, and returns them.
fn install_rbac(cluster: &Sandbox, mut objects: Vec<Value>, home: &str) -> Vec<Value> {
    objects.retain(|object| text(&object["apiVersion"]).starts_with("rbac.authorization.k8s.io/"));
    for object in objects.iter_mut().filter(|object| !kind(object).starts_with("Cluster")) {
        object["metadata"]["namespace"] = namespace(object).unwrap_or(home).into();
    }
    if objects.is_empty() {
        return objects;
    }
    // An aggregated role comes after its parts, so that the first rules it is given are all of them.
    let is_aggregated = |role: &Value| role["aggregationRule"].is_object();
    objects.sort_by_key(is_aggregated);
    cluster.add_namespaces(objects.iter().filter_map(namespace));
    cluster.create("--validate=strict", &objects);
    for role in objects
        .iter()
        .filter(|role| is_aggregated(role) && !grants::rules(role, &objects).is_empty())
    {
        let has_rules = || !items(&cluster.get(&format!("clusterrole {}", name(role)))[0]["rules"]).is_empty();
        sandbox::wait_until("the role is aggregated", has_rules);
    }
    objects
}

/// The lines that the authorizer contradicts.
pub fn broken<'a>(cluster: &Sandbox, grants: &[Grant<'a>]) -> Vec<&'a str> {
    wait_for_authorizer(cluster);
    let answers = grants.iter().zip(review(cluster, grants));
    answers
        .filter(|(grant, is_allowed)| grant.must_allow != *is_allowed)
        .map(|(grant, _)| grant.line)
        .collect()
}

fn review(cluster: &Sandbox, grants: &[Grant]) -> Vec<bool> {
    let question = |grant: &Grant| {
        let (resource, subresource) = grant.resource.split_once('/').unwrap_or((grant.resource, ""));
        json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SubjectAccessReview",
            "spec": {"user": grant.user(), "groups": grant.groups(), "resourceAttributes": {
                "verb": grant.verb, "group": grant.group, "resource": resource, "subresource": subresource,
                "name": grant.name, "namespace": grant.namespace,
            }},
        })
    };
    let answers = cluster.create("--validate=false", &grants.iter().map(question).collect::<Vec<_>>());
    assert_eq!(answers.len(), grants.len());
    answers
        .iter()
        .map(|answer| answer["status"]["allowed"].as_bool().expect("a verdict"))
        .collect()
}

/// The authorizer reads four caches, and a stale one could deny or allow wrongly. Each is filled in order, so once a
/// new object of each kind takes effect, so has every earlier change.
fn wait_for_authorizer(cluster: &Sandbox) {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let marker = format!("marker-{}", COUNT.fetch_add(1, Ordering::Relaxed));
    let pair = |role: &str, resource: &str| {
        let header = format!("apiVersion: rbac.authorization.k8s.io/v1\nmetadata: {{name: {marker}}}");
        yaml::documents(&format!(
            "{header}\nkind: {role}\nrules: [{{apiGroups: [''], resources: [{resource}], verbs: [get]}}]\n---\n\
             {header}\nkind: {role}Binding\nroleRef: {{kind: {role}, name: {marker}}}\n\
             subjects: [{{kind: ServiceAccount, name: {marker}, namespace: default}}]\n"
        ))
    };
    cluster.create(
        "--validate=false",
        &[pair("Role", "pods"), pair("ClusterRole", "nodes")].concat(),
    );
    let lines = format!("+ default/{marker} get core pods\n+ default/{marker} get core nodes");
    sandbox::wait_until("the authorizer is current", || {
        review(cluster, &grants::parse(&lines)) == [true, true]
    });
}
