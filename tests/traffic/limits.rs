//! The sandbox refuses what Gateway API's CRDs refuse. With LBFIX_GATEWAY_CRDS, this shows that they do.

use serde_json::{Value, json};

use crate::sandbox;
use crate::support::{self, command, object, yaml};

#[test]
#[ignore = "needs Traefik and an API server: scripts/test-real"]
fn objects_are_taken_up_to_each_limit_and_no_further() {
    let taken = sized("at", 0);
    let refused = [sized("over", 1), malformed()].concat();
    let folder = tempfile::tempdir().unwrap();
    let (manifests, requests) = (folder.path().join("objects.yaml"), folder.path().join("requests"));
    std::fs::write(&manifests, yaml::print(&[&taken[..], &refused].concat())).unwrap();
    std::fs::write(&requests, "").unwrap();

    let run = command::run(sandbox::script("traffic-sandbox").args([manifests, requests]), "");
    let is_refused = |each: &Value| {
        let line = format!("FAIL {} default/{}:", object::kind(each), object::name(each));
        run.stdout.contains(&line)
    };
    let wrong = taken
        .iter()
        .filter(|each| is_refused(each))
        .chain(refused.iter().filter(|each| !is_refused(each)));
    let faults: Vec<_> = wrong
        .map(|each| format!("{}, in:\n{}{}", object::label(each), run.stdout, run.stderr))
        .collect();
    support::assert_no_faults(&faults);
}

fn make(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "gateway.networking.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn route(name: &str, rule: Value) -> Value {
    make("HTTPRoute", name, json!({"rules": [rule]}))
}

fn gateway(name: &str, listeners: Value) -> Value {
    make(
        "Gateway",
        name,
        json!({"gatewayClassName": "other", "listeners": listeners}),
    )
}

fn list(count: usize, item: impl Fn(usize) -> Value) -> Value {
    (0..count).map(item).collect()
}

/// One object for each limit, with `excess` items more than it allows.
fn sized(prefix: &str, excess: usize) -> Vec<Value> {
    let name = |what: &str| format!("{prefix}-{what}");
    let matches = |count| json!({"matches": list(count, |n| json!({"path": {"value": format!("/{n}")}}))});
    let named = |n| json!({"name": format!("n{n}"), "port": 80});
    let listener = |n| json!({"name": format!("l{n}"), "port": 80, "protocol": "HTTP", "hostname": format!("h{n}")});
    let hostnames = list(16 + excess, |n| format!("h{n}").into());
    vec![
        make(
            "HTTPRoute",
            &name("rules"),
            json!({"rules": list(16 + excess, |_| matches(1))}),
        ),
        make("HTTPRoute", &name("hostnames"), json!({"hostnames": hostnames})),
        make(
            "HTTPRoute",
            &name("parents"),
            json!({"parentRefs": list(32 + excess, named)}),
        ),
        make(
            "HTTPRoute",
            &name("all-matches"),
            json!({"rules": [matches(64), matches(63), matches(1 + excess)]}),
        ),
        route(&name("matches"), matches(64 + excess)),
        route(&name("backends"), json!({"backendRefs": list(16 + excess, named)})),
        gateway(&name("listeners"), list(64 + excess, listener)),
    ]
}

fn malformed() -> Vec<Value> {
    let redirect = json!({"type": "RequestRedirect", "requestRedirect": {"scheme": "https"}});
    let rewrite = |change| json!({"type": "URLRewrite", "urlRewrite": change});
    let strip = rewrite(json!({"path": {"type": "ReplacePrefixMatch", "replacePrefixMatch": "/"}}));
    let listener = |name| json!({"name": name, "port": 80, "protocol": "HTTP"});
    vec![
        route("portless", json!({"backendRefs": [{"name": "web"}]})),
        route("regex-as-prefix", json!({"matches": [{"path": {"value": "/a(/|$)"}}]})),
        route(
            "redirect-and-backend",
            json!({"filters": [redirect], "backendRefs": [{"name": "web", "port": 80}]}),
        ),
        route("redirect-and-rewrite", json!({"filters": [redirect, strip]})),
        route(
            "rewrite-twice",
            json!({"filters": [strip, rewrite(json!({"hostname": "inner"}))]}),
        ),
        route(
            "host-with-port",
            json!({"filters": [rewrite(json!({"hostname": "inner:8080"}))]}),
        ),
        route(
            "strip-exact",
            json!({"matches": [{"path": {"type": "Exact", "value": "/a"}}], "filters": [strip]}),
        ),
        make(
            "HTTPRoute",
            "parent-twice",
            json!({"parentRefs": [{"name": "g"}, {"name": "g", "sectionName": "a"}]}),
        ),
        gateway("same-listener", json!([listener("a"), listener("b")])),
        gateway("listener-name", json!([listener("*.example.com")])),
    ]
}
