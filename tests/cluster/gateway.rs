//! The main job: an Istio gateway behind a Local NodePort Service ends up on every node, with no flags.

use serde_json::json;

use crate::sandbox::{self, Sandbox};
use crate::support::object::{items, kind, text};
use crate::support::{self, command};

const NODES: [&str; 3] = ["node-a", "node-b", "node-c"];

#[test]
#[ignore = "needs a real API server: scripts/test-real"]
fn a_gateway_gets_one_pod_on_every_node() {
    let cluster = Sandbox::with_controllers();
    cluster.add_namespaces(["istio-system"]);
    cluster.create(
        "",
        &NODES.map(|name| json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}})),
    );

    let input = support::read("examples/gateway-on-every-node/input.yaml");
    let output = command::run(&mut command::lbfix(), &input).output();
    cluster.kubectl("apply --validate=strict -f -", &output).output();

    sandbox::wait_until("the DaemonSet has placed its Pods", || {
        let status = &cluster.get("-n istio-system daemonset istio-ingressgateway")[0]["status"];
        status["currentNumberScheduled"] == NODES.len() && status["desiredNumberScheduled"] == NODES.len()
    });

    // Only the Pods that the Service selects take its traffic.
    let service = &cluster.get("-n istio-system service istio-ingressgateway")[0]["spec"];
    assert_eq!(
        (text(&service["type"]), text(&service["externalTrafficPolicy"])),
        ("NodePort", "Local")
    );
    let selector = service["selector"]
        .as_object()
        .unwrap()
        .iter()
        .map(|(key, value)| format!("{key}={}", text(value)));
    let pods = cluster.get(&format!(
        "-n istio-system pods -l {}",
        selector.collect::<Vec<_>>().join(",")
    ));
    assert!(
        pods.iter()
            .all(|pod| kind(&pod["metadata"]["ownerReferences"][0]) == "DaemonSet")
    );

    // No scheduler runs, so a Pod's node is the one that the controller pinned it to.
    let pinned = "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution\
                  /nodeSelectorTerms/0/matchFields/0/values";
    let mut nodes: Vec<_> = pods
        .iter()
        .flat_map(|pod| items(pod.pointer(pinned).unwrap()))
        .map(text)
        .collect();
    nodes.sort();
    assert_eq!(nodes, NODES);
    assert!(
        cluster
            .get("-n istio-system deployments,horizontalpodautoscalers")
            .is_empty()
    );
}
