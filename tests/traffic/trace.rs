//! `--trace` names the backend that real Traefik sends the request to, on seeded Ingresses, HTTPRoutes and IngressRoutes.

use std::collections::HashSet;
use std::fs;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::sandbox;
use crate::support;
use crate::support::trace::{self, Answer};

const HOSTS: [&str; 4] = ["shop.example.com", "api.shop.example.com", "*.shop.example.com", ""];
const PATHS: [&str; 7] = ["/", "/api", "/api/", "/api/v1", "/apiary", "/cart", "/cart/items"];
const ASKED_HOSTS: [&str; 5] = [
    "shop.example.com",
    "api.shop.example.com",
    "eu.shop.example.com",
    "a.b.shop.example.com",
    "other.example.org",
];
const ASKED_PATHS: [&str; 9] = [
    "/",
    "/api",
    "/api/",
    "/api/v1/x",
    "/apiary",
    "/apis",
    "/cart?page=2",
    "/cart/items",
    "/API",
];

#[test]
#[ignore = "needs Traefik and an API server: scripts/test-real"]
fn traefik_and_the_trace_name_the_same_backend() {
    let folder = tempfile::tempdir().unwrap();
    let mut script = sandbox::script("traffic-sandbox");
    script.args(["--provider", "gateway", "--provider", "ingress", "--provider", "crd"]);
    for seed in 0..support::number_from_env("LBFIX_SEEDS", 12) {
        let mut rng = Rng::with_seed(seed);
        let objects = [ingresses, routes, ingress_routes][seed as usize % 3](&mut rng);
        let [manifests, requests] = ["yaml", "requests"].map(|suffix| folder.path().join(format!("{seed}.{suffix}")));
        fs::write(
            &manifests,
            objects
                .iter()
                .map(|object| format!("---\n{object}\n"))
                .collect::<String>(),
        )
        .unwrap();

        let urls = ASKED_HOSTS
            .iter()
            .flat_map(|host| ASKED_PATHS.map(|path| format!("http://{host}{path}")));
        let line = |url: String| match trace::answer(&manifests, &url) {
            Answer::Backends(backends) => format!("GET {url} -> 200 backend={}\n", backends.join(",")),
            Answer::NotFound => format!("GET {url} -> 404\n"),
            other => panic!("no seeded site gives {other:?}"),
        };
        fs::write(&requests, urls.map(line).collect::<String>()).unwrap();
        script.args([manifests, requests]);
    }
    sandbox::assert_passes(&mut script);
}

/// Each rule gets a Service of its own, so that the backend tells which rule won.
fn service(objects: &mut Vec<Value>) -> String {
    let name = format!("backend-{}", objects.len());
    objects.push(json!({
        "apiVersion": "v1", "kind": "Service", "metadata": {"name": name, "namespace": "shop"},
        "spec": {"selector": {"app": name}, "ports": [{"name": "http", "port": 80}]},
    }));
    name
}

fn some_of<'a>(rng: &mut Rng, all: &[&'a str], least: usize) -> Vec<&'a str> {
    let count = rng.usize(least..=all.len());
    rng.choose_multiple(all.iter().copied(), count)
}

fn ingresses(rng: &mut Rng) -> Vec<Value> {
    let mut objects = Vec::new();
    // Traefik does not say which of two rules of one length wins.
    let mut lengths = HashSet::new();
    for (index, host) in some_of(rng, &HOSTS, 2).into_iter().enumerate() {
        let mut paths = Vec::new();
        for path in some_of(rng, &PATHS, 3) {
            let path_type = rng
                .choice(["Prefix", "Prefix", "Exact", "ImplementationSpecific"])
                .unwrap();
            let of_host = if host.is_empty() {
                0
            } else {
                host.len() + "Host(``) && ".len()
            };
            if lengths.insert(of_host + path.len() + if path_type == "Exact" { 0 } else { "Prefix".len() }) {
                let port = if rng.bool() {
                    json!({"number": 80})
                } else {
                    json!({"name": "http"})
                };
                let backend = json!({"service": {"name": service(&mut objects), "port": port}});
                paths.push(json!({"path": path, "pathType": path_type, "backend": backend}));
            }
        }
        if !paths.is_empty() {
            let backend = json!({"service": {"name": service(&mut objects), "port": {"number": 80}}});
            let rules = json!([{"host": host, "http": {"paths": paths}}]);
            objects.push(ingress(&format!("site-{index}"), rules, rng.bool().then_some(backend)));
        }
    }
    if rng.bool() {
        let backend = json!({"service": {"name": service(&mut objects), "port": {"number": 80}}});
        objects.push(ingress("fallback", Value::Null, Some(backend)));
    }
    objects
}

fn ingress(name: &str, rules: Value, default_backend: Option<Value>) -> Value {
    json!({
        "apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": name, "namespace": "shop"},
        "spec": {"ingressClassName": "traefik", "rules": rules, "defaultBackend": default_backend},
    })
}

fn routes(rng: &mut Rng) -> Vec<Value> {
    let object = |kind: &str, namespace: &str, name: &str, spec: Value| json!({"apiVersion": "gateway.networking.k8s.io/v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec});
    let from = rng.choice(["All", "All", "All", "Same"]).unwrap();
    let listeners = json!([
        {"name": "open", "port": 80, "protocol": "HTTP", "allowedRoutes": {"namespaces": {"from": from}}},
    ]);
    let mut objects = vec![object(
        "Gateway",
        "edge",
        "front",
        json!({"gatewayClassName": "traefik", "listeners": listeners}),
    )];
    for (index, host) in some_of(rng, &HOSTS, 2).into_iter().enumerate() {
        let mut rules = Vec::new();
        for path in some_of(rng, &PATHS, 2) {
            let mut by =
                json!({"path": {"type": rng.choice(["PathPrefix", "PathPrefix", "Exact"]).unwrap(), "value": path}});
            match rng.usize(..8) {
                0 => by["method"] = rng.choice(["GET", "POST"]).into(),
                1 => by["headers"] = json!([{"name": "x-beta", "value": "yes"}]),
                2 => by["queryParams"] = json!([{"name": "page", "value": "2"}]),
                _ => {}
            }
            rules.push(json!({"matches": [by], "backendRefs": [{"name": service(&mut objects), "port": 80}]}));
        }
        let hostnames: Vec<&str> = [host].into_iter().filter(|host| !host.is_empty()).collect();
        let spec =
            json!({"parentRefs": [{"name": "front", "namespace": "edge"}], "hostnames": hostnames, "rules": rules});
        objects.push(object("HTTPRoute", "shop", &format!("site-{index}"), spec));
    }
    objects
}

fn ingress_routes(rng: &mut Rng) -> Vec<Value> {
    let hosts = [
        "Host(`shop.example.com`)",
        "(Host(`shop.example.com`) || Host(`api.shop.example.com`))",
        r"HostRegexp(`^[a-z]+\.shop\.example\.com$`)",
        "!Host(`eu.shop.example.com`)",
    ];
    let (mut objects, mut rules, mut priorities) = (Vec::new(), Vec::new(), HashSet::new());
    for host in some_of(rng, &hosts, 2) {
        for path in some_of(rng, &PATHS, 2) {
            let of_path = match rng.usize(..8) {
                0 => format!("Path(`{path}`)"),
                1 => format!("PathRegexp(`(?i)^{path}`)"),
                2 => format!("PathPrefix(`{path}`) && !PathPrefix(`/api/v1`)"),
                3 => format!("(Path(`{path}`) || Query(`page`, `2`))"),
                4 => format!(
                    "PathPrefix(`{path}`) && Method(`{}`)",
                    rng.choice(["GET", "POST"]).unwrap()
                ),
                _ => format!("PathPrefix(`{path}`)"),
            };
            let (rule, stated) = (
                format!("{host} && {of_path}"),
                (rng.usize(..4) == 0).then(|| rng.usize(1..150)),
            );
            // Traefik does not say which of two rules of one priority wins.
            if priorities.insert(stated.unwrap_or(rule.len())) {
                let services = json!([{"name": service(&mut objects), "port": 80}]);
                rules.push(
                    json!({"kind": "Rule", "match": rule, "priority": stated.unwrap_or(0), "services": services}),
                );
            }
        }
    }
    objects.push(json!({
        "apiVersion": "traefik.io/v1alpha1", "kind": "IngressRoute", "metadata": {"name": "site", "namespace": "shop"},
        "spec": {"routes": rules},
    }));
    objects
}
