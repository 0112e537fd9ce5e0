//! A server that serves an old API beside its replacement converts between them. lbfix must reach the same object.
//!
//! `LBFIX_SEED` picks other generated objects.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::generate::Generator;
use crate::sandbox::{LAST_WITH_BETAS, Sandbox, WITH_AUTOSCALER_BETAS};
use crate::support::object::{self, label};
use crate::support::{self, command, yaml};

#[test]
#[ignore = "needs a real API server: scripts/test-real"]
fn ingresses_equal_the_servers_conversion() {
    let cluster = Sandbox::start(LAST_WITH_BETAS);
    let old = generate(300, Generator::ingress);
    cluster.create("--validate=false", &old);
    // A v1 Ingress has no defaults, so our output is compared as it stands.
    assert_same(
        &old,
        &cluster.get("ingresses.v1.networking.k8s.io"),
        &convert("ingress-v1", &old),
    );
}

#[test]
#[ignore = "needs a real API server: scripts/test-real"]
fn webhooks_keep_the_defaults_that_the_server_gave_them() {
    let resources = "validatingwebhookconfigurations.v1.admissionregistration.k8s.io,\
                     mutatingwebhookconfigurations.v1.admissionregistration.k8s.io";
    assert_stored_alike(LAST_WITH_BETAS, resources, &generate(60, Generator::webhooks));
}

#[test]
#[ignore = "needs a real API server: scripts/test-real"]
fn definitions_equal_the_servers_conversion() {
    let resource = "customresourcedefinitions.v1.apiextensions.k8s.io";
    assert_stored_alike(LAST_WITH_BETAS, resource, &generate(30, Generator::definition));
}

#[test]
#[ignore = "needs a real API server: scripts/test-real"]
fn autoscalers_equal_the_servers_conversion() {
    let resource = "horizontalpodautoscalers.v2.autoscaling";
    assert_stored_alike(WITH_AUTOSCALER_BETAS, resource, &generate(100, Generator::autoscaler));
}

/// Stores the old objects in one server and ours in another, and reads both in the new version. So defaults count.
fn assert_stored_alike(version: &str, resources: &str, old: &[Value]) {
    let store = |flags, objects| {
        let cluster = Sandbox::start(version);
        cluster.create(flags, objects);
        cluster.get(resources)
    };
    let (theirs, ours) = (store("--validate=false", old), convert("api-versions", old));
    assert!(
        ours.iter()
            .all(|object| object["apiVersion"] == theirs[0]["apiVersion"]),
        "some were not converted"
    );
    assert_same(old, &theirs, &store("--validate=strict", &ours));
}

fn generate(count: usize, make: fn(&mut Generator, &str) -> Value) -> Vec<Value> {
    let mut generator = Generator(Rng::with_seed(support::number_from_env("LBFIX_SEED", 1)));
    (0..count)
        .map(|index| object::without_nulls(&make(&mut generator, &format!("item-{index}"))))
        .collect()
}

fn convert(overlay: &str, old: &[Value]) -> Vec<Value> {
    object::parse(&command::run(command::lbfix().args(["--only", overlay]), &yaml::print(old)).output())
}

fn assert_same(old: &[Value], theirs: &[Value], ours: &[Value]) {
    assert_eq!((theirs.len(), ours.len()), (old.len(), old.len()));
    let fault = |old: &Value| {
        let find = |all: &[Value]| [authored(all.iter().find(|new| label(new) == label(old)).unwrap())];
        let (theirs, ours) = (find(theirs), find(ours));
        (theirs != ours).then(|| format!("{old}\n{}", object::diff(&theirs, &ours)))
    };
    support::assert_no_faults(&old.iter().filter_map(fault).collect::<Vec<_>>());
}

/// The object without the server's own bookkeeping, or the nulls that it prints for some absent fields.
fn authored(object: &Value) -> Value {
    let mut authored = object.clone();
    let [name, labels, annotations] = ["name", "labels", "annotations"].map(|key| &object["metadata"][key]);
    authored["metadata"] = json!({"name": name, "labels": labels, "annotations": annotations});
    authored["status"] = Value::Null;
    object::without_nulls(&authored)
}
