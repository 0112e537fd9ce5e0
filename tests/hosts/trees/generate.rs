//! Seeded kustomize trees: a base of old objects, and overlays that pick from what people do to them.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::case::Case;

pub const DEPLOYER: &str = "clusters/live/apps.yaml";
const OBJECTS: &str = include_str!("objects.yaml");

/// For each object of objects.yaml: its type and name, merge patches for it, and operations on it.
fn edits(unique: u32) -> Vec<(Value, Vec<Value>, Vec<Value>)> {
    let op = |op: &str, path: &str, value: Value| json!({"op": op, "path": path, "value": value});
    let backend = |port: Value| json!({"serviceName": "shop", "servicePort": port});
    let target = |group: &str, version: &str, kind: &str, name: &str| json!({"group": group, "version": version, "kind": kind, "name": name});
    let pod = |spec: Value| json!({"spec": {"template": {"spec": spec}}});
    vec![
        (
            target("extensions", "v1beta1", "Ingress", "shop"),
            vec![
                json!({"spec": {"backend": {"servicePort": "web"}}}),
                json!({"spec": {"backend": null}}),
                json!({"spec": {"rules": [{"host": "a.example.com", "http": {"paths": [{"backend": backend(json!(80))}]}}]}}),
                json!({"metadata": {"annotations": {"kubernetes.io/ingress.class": "private"}}}),
            ],
            vec![
                op("replace", "/spec/rules/0/host", json!("b.example.com")),
                op(
                    "replace",
                    "/spec/rules/0/http/paths/0/backend/servicePort",
                    json!("web"),
                ),
                op(
                    "replace",
                    "/spec/rules/0/http/paths/0/backend/serviceName",
                    json!("canary"),
                ),
                op(
                    "add",
                    "/spec/rules/0/http/paths/0",
                    json!({"path": "/api", "backend": backend(json!(8080))}),
                ),
                op(
                    "add",
                    "/spec/rules/-",
                    json!({"http": {"paths": [{"path": "/", "backend": backend(json!("web"))}]}}),
                ),
                op("add", "/spec/backend", backend(json!(81))),
            ],
        ),
        (
            target("apps", "v1", "Deployment", "edge"),
            vec![
                json!({"spec": {"replicas": 4}}),
                json!({"spec": {"strategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 2}}}}),
                pod(json!({"containers": [{"name": "log", "image": "example.com/log:1"}]})),
                pod(json!({"containers": [{"name": "controller", "env": [{"name": "TZ", "value": "UTC"}]}]})),
                pod(json!({"containers": [{"name": "controller", "args": ["/nginx-ingress-controller", "--v=3"]}]})),
            ],
            vec![
                op("replace", "/spec/replicas", json!(3)),
                op("add", "/spec/template/spec/containers/0/args/-", json!("--v=2")),
            ],
        ),
        (
            target("extensions", "v1beta1", "Deployment", "web"),
            vec![
                json!({"spec": {"revisionHistoryLimit": 3}}),
                json!({"spec": {"strategy": {"type": "Recreate"}}}),
                json!({"spec": {"template": {"metadata": {"labels": {"track": "stable"}}}}}),
                pod(json!({"containers": [{"name": "web", "image": "example.com/web:2"}]})),
            ],
            vec![
                op("add", "/spec/strategy", json!({"rollingUpdate": {"maxSurge": 3}})),
                op("add", "/spec/replicas", json!(2)),
            ],
        ),
        (
            target("autoscaling", "v2beta1", "HorizontalPodAutoscaler", "web"),
            vec![
                json!({"spec": {"maxReplicas": 9}}),
                json!({"spec": {"metrics": [{"type": "Pods", "pods": {"metricName": "requests", "targetAverageValue": "1k"}}]}}),
                json!({"$patch": "delete"}),
            ],
            vec![
                op(
                    "replace",
                    "/spec/metrics/0/resource/targetAverageUtilization",
                    json!(50),
                ),
                op(
                    "add",
                    "/spec/metrics/-",
                    json!({"type": "Resource", "resource": {"name": "memory", "targetAverageValue": "1Gi"}}),
                ),
            ],
        ),
        (
            target(
                "apiextensions.k8s.io",
                "v1beta1",
                "CustomResourceDefinition",
                "carts.shop.example.com",
            ),
            vec![
                json!({"spec": {"preserveUnknownFields": false}}),
                json!({"spec": {"subresources": {"status": {}}}}),
                json!({"spec": {"validation": {"openAPIV3Schema": {"required": ["spec"]}}}}),
            ],
            vec![
                op(
                    "add",
                    "/spec/validation/openAPIV3Schema/properties/status",
                    json!({"type": "string"}),
                ),
                op(
                    "add",
                    "/spec/additionalPrinterColumns",
                    json!([{"name": "Age", "type": "date", "JSONPath": ".status"}]),
                ),
            ],
        ),
        (
            target(
                "admissionregistration.k8s.io",
                "v1beta1",
                "ValidatingWebhookConfiguration",
                "carts",
            ),
            vec![json!({"webhooks": [{"name": "carts.example.com", "failurePolicy": "Fail"}]})],
            vec![op(
                "add",
                "/webhooks/-",
                json!({"name": format!("{unique}.example.com"), "sideEffects": "None", "clientConfig": {"url": "b"}}),
            )],
        ),
    ]
}

fn patch(rng: &mut Rng, kustomization: &mut Value) {
    let all = edits(rng.u32(..));
    let (target, fragments, mut operations) = rng.choice(all).unwrap();
    let (list, entry) = if rng.bool() {
        rng.shuffle(&mut operations);
        operations.truncate(rng.usize(1..4));
        let is_legacy = rng.bool();
        let target = if is_legacy || rng.bool() {
            target
        } else {
            json!({"kind": target["kind"], "name": target["name"]})
        };
        (
            if is_legacy { "patchesJson6902" } else { "patches" },
            json!({"target": target, "patch": json!(operations).to_string()}),
        )
    } else {
        let mut fragment = rng.choice(fragments).unwrap();
        fragment["apiVersion"] = format!(
            "{}/{}",
            target["group"].as_str().unwrap(),
            target["version"].as_str().unwrap()
        )
        .into();
        (fragment["kind"], fragment["metadata"]["name"]) = (target["kind"].clone(), target["name"].clone());
        let text = serde_yaml::to_string(&fragment).unwrap();
        match rng.usize(..4) {
            3 => {
                let list = json!({"apiVersion": "v1", "kind": "List", "items": [fragment]});
                ("patches", json!({"patch": serde_yaml::to_string(&list).unwrap()}))
            }
            0 => ("patchesStrategicMerge", json!(text)),
            1 => ("patches", json!({"patch": text})),
            _ => ("patches", json!({"patch": text, "target": target})),
        }
    };
    let entries = kustomization[list].as_array().cloned().unwrap_or_default();
    kustomization[list] = entries.into_iter().chain([entry]).collect();
}

/// kustomize takes its own keys in any letter case.
fn respell(rng: &mut Rng, value: &mut Value) {
    value
        .as_array_mut()
        .into_iter()
        .flatten()
        .for_each(|item| respell(rng, item));
    let Some(fields) = value.as_object_mut() else { return };
    for (key, mut inner) in std::mem::take(fields) {
        if !["commonLabels", "commonAnnotations", "pairs"].contains(&key.as_str()) {
            respell(rng, &mut inner);
        }
        fields.insert(
            rng.choice([key.to_uppercase(), key.to_lowercase(), key]).unwrap(),
            inner,
        );
    }
}

fn kustomization(rng: &mut Rng, name: &str, resource: &str) -> String {
    let mut kustomization = json!({"resources": [resource]});
    // kustomize looks for the selector's text anywhere in the field.
    let rule = rng.choice(["0", "[host=example]"]).unwrap();
    let field = format!("spec.rules.{rule}.http.paths.0.backend.serviceName");
    let replacement = json!({
        "source": {"kind": "Service", "name": "shop"},
        "targets": [{"select": {"kind": "Ingress", "version": "v1beta1"}, "fieldPaths": [field]}],
    });
    let settings = [
        ("namespace", json!(name)),
        ("namePrefix", json!(format!("{name}-"))),
        ("nameSuffix", json!("-v2")),
        ("commonLabels", json!({name: "here"})),
        ("commonAnnotations", json!({"owner": name})),
        ("labels", json!([{"pairs": {"team": name}, "includeTemplates": true}])),
        ("replicas", json!([{"name": rng.choice(["edge", "web"]), "count": 3}])),
        (
            "images",
            json!([{"name": "registry.k8s.io/ingress-nginx/controller", "newTag": "v1.11.2"}]),
        ),
        ("replacements", json!([replacement])),
    ];
    for (key, value) in settings {
        if rng.usize(..5) == 0 {
            kustomization[key] = value;
        }
    }
    (0..rng.usize(..4)).for_each(|_| patch(rng, &mut kustomization));
    if rng.usize(..3) == 0 {
        respell(rng, &mut kustomization);
    }
    format!(
        "-- {name}/kustomization.yaml --\n{}",
        serde_yaml::to_string(&kustomization).unwrap()
    )
}

fn args(rng: &mut Rng) -> &'static str {
    if rng.bool() {
        "args: --set ingress-nginx.version=1.15.1\n"
    } else {
        ""
    }
}

/// A Flux Kustomization with settings of its own, over an overlay, a base or a plain folder.
pub fn deployed_tree(seed: u64) -> (Case, String) {
    let rng = &mut Rng::with_seed(seed);
    let layers = [("base", "objects.yaml"), ("prod", "../base")];
    let layers = &layers[..rng.usize(..=2)];
    let mut spec = json!({
        "interval": "10m",
        "prune": true,
        "sourceRef": {"kind": "GitRepository", "name": "flux-system"},
        "path": layers.last().map_or("base", |(name, _)| name),
    });
    let guard = json!({"annotations": {"nginx.ingress.kubernetes.io/whitelist-source-range": "10.0.0.0/8"}});
    let settings = [
        ("targetNamespace", json!("live")),
        ("namePrefix", json!("live-")),
        ("nameSuffix", json!("-v3")),
        ("commonMetadata", guard),
        (
            "images",
            json!([{"name": "registry.k8s.io/ingress-nginx/controller", "newTag": "v1.10.1"}]),
        ),
    ];
    for (key, value) in settings {
        if rng.usize(..3) == 0 {
            spec[key] = value;
        }
    }
    let mut patched = json!({});
    (0..rng.usize(..5)).for_each(|_| patch(rng, &mut patched));
    spec["patches"] = patched.get("patches").cloned().unwrap_or(json!([]));
    let object = json!({
        "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
        "kind": "Kustomization",
        "metadata": {"name": "apps", "namespace": "flux-system"},
        "spec": spec,
    });
    let deployer = serde_yaml::to_string(&object).unwrap();
    let layers: String = layers
        .iter()
        .map(|(name, resource)| kustomization(rng, name, resource))
        .collect();
    let text = format!(
        "{}-- {DEPLOYER} --\n{deployer}{layers}-- base/objects.yaml --\n{OBJECTS}",
        args(rng)
    );
    (Case::parse(&format!("seed {seed}"), &text), text)
}

pub fn tree(seed: u64) -> (Case, String) {
    let rng = &mut Rng::with_seed(seed);
    let args = args(rng);
    let layers = [
        ("base", "objects.yaml"),
        ("dev", "../base"),
        ("prod", "../base"),
        ("eu", "../prod"),
    ];
    let layers = layers.map(|(name, resource)| kustomization(rng, name, resource));
    let text = format!("{args}{}-- base/objects.yaml --\n{OBJECTS}", layers.concat());
    (Case::parse(&format!("seed {seed}"), &text), text)
}
