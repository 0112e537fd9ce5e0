//! Spoils each emitter on purpose, and shows that the check catches it.

use serde_json::{Value, json};

use super::emit::rules::{Extension, Filter, RuleDraft};
use super::emit::{self, Emitter, EmitterInput, Support};
use super::host_plan::{HostPlan, NamePlan, PlannedRule, RoutePath};
use crate::controllers::nginx::NGINX_PREFIX;
use crate::engine::{Arrival, Context, Inventory, Place, RunSettings};
use crate::model::{Kind, Problem, Purpose, Version};
use crate::overlay::stream_of;
use crate::routing::read::gateway::profile::Profile;
use crate::routing::{Backend, Policy};

type Spoil = fn(&mut Vec<RuleDraft>);

/// Takes the policies of a route, a listener or a Gateway.
type SpoilPolicies = fn(&mut Vec<Extension>);

/// It claims to carry everything, and knows nothing of names that clash.
struct SpoiltEmitter(Box<dyn Emitter>, Spoil, SpoilPolicies);

impl SpoiltEmitter {
    fn spoilt(&self, mut policies: Vec<Extension>) -> Vec<Extension> {
        self.2(&mut policies);
        policies
    }
}

impl Emitter for SpoiltEmitter {
    fn support(&self, _: &Policy) -> Support {
        Support::Same
    }

    fn drafts(&self, name: &NamePlan, rule: &PlannedRule, kind: Kind) -> Vec<RuleDraft> {
        let mut drafts = self.0.drafts(name, rule, kind);
        self.1(&mut drafts);
        drafts
    }

    fn route_policies(&self, rule: &PlannedRule) -> Vec<Extension> {
        self.spoilt(self.0.route_policies(rule))
    }

    fn listener_policy(&self, name: &NamePlan) -> Option<Extension> {
        self.spoilt(Vec::from_iter(self.0.listener_policy(name))).pop()
    }

    fn gateway_policies(&self, is_new: bool) -> Vec<Extension> {
        self.spoilt(self.0.gateway_policies(is_new))
    }

    fn profile(&self) -> &'static Profile {
        self.0.profile()
    }

    fn external_name_fault(&self, _: &Backend) -> Option<Problem> {
        None
    }

    fn review(&self, _: &mut [HostPlan]) {}
}

/// `name` is NAMESPACE/NAME.
fn ingress(name: &str, path: &str, annotations: &[(&str, &str)]) -> Value {
    let (namespace, name) = name.split_once('/').unwrap();
    let annotations: Value = annotations
        .iter()
        .map(|(key, value)| (format!("{NGINX_PREFIX}/{key}"), *value))
        .collect();
    let path = json!({"path": path, "pathType": "ImplementationSpecific", "backend": {"service": {"name": name, "port": {"number": 80}}}});
    json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": {"name": name, "namespace": namespace, "annotations": annotations},
        "spec": {"ingressClassName": "nginx", "rules": [{"host": "shop.example.com", "http": {"paths": [path]}}]},
    })
}

/// The kinds of the findings that have an example request, and whether a route was written.
fn convert(options: &Value, objects: &[Value], spoil: Option<(Spoil, SpoilPolicies)>) -> (Vec<&'static str>, bool) {
    let arrival = |value: &Value| Arrival {
        body: value.clone().into(),
        purpose: Purpose::Manifest,
        place: 0,
    };
    let mut stream = stream_of(objects.iter().map(arrival).collect(), &[Place::default()], None);
    let (running, tasks, enabled_by_name, configured, skipped_codes) = Default::default();
    let kube_version = Version::kubernetes(34);
    let mut findings = Vec::new();
    let mut cx = Context {
        stream: &mut stream,
        findings: &mut findings,
        inventory: &mut Inventory::default(),
        plan: &RunSettings {
            kube_version,
            running,
            tasks,
            enabled_by_name,
            configured,
            skipped_codes,
        },
        overlay: "gateway-api",
        precheck: |_| Ok(()),
        postcheck: &|_, _| None,
        is_sound: |_| true,
        is_withheld: &|_| false,
    };
    let emitter_for = |input: &EmitterInput| match spoil {
        Some((rules, policies)) => Box::new(SpoiltEmitter(emit::emitter(input), rules, policies)),
        None => emit::emitter(input),
    };
    super::migrate(
        &[serde_json::from_value(options.clone()).unwrap()],
        &emitter_for,
        &mut cx,
    );
    let shown = findings
        .iter()
        .filter_map(|finding| finding.traffic.as_ref())
        .filter(|traffic| !traffic.examples.is_empty());
    (
        shown.map(|traffic| traffic.kind).collect(),
        stream.all().any(|object| object.kind() == "HTTPRoute"),
    )
}

#[track_caller]
fn assert_caught(options: &Value, objects: &[Value], kind: &str, spoil: Spoil) {
    assert_both_caught(options, objects, kind, (spoil, |_| {}));
}

#[track_caller]
fn assert_opened_on_envoy(objects: &[Value], spoil: SpoilPolicies) {
    assert_both_caught(&envoy(), objects, "opened", (|_| {}, spoil));
}

#[track_caller]
fn assert_both_caught(options: &Value, objects: &[Value], kind: &str, spoil: (Spoil, SpoilPolicies)) {
    let (sound, is_written) = convert(options, objects, None);
    assert!(
        is_written && !sound.contains(&kind),
        "the sound emitter gives {sound:?}"
    );
    let (spoilt, is_written) = convert(options, objects, Some(spoil));
    assert!(spoilt.contains(&kind), "the spoilt emitter gives {spoilt:?}");
    assert_eq!(is_written, kind != "opened");
}

fn remove_middleware(drafts: &mut [RuleDraft], purpose: &str) {
    for draft in drafts {
        draft
            .filters
            .retain(|filter| !matches!(filter, Filter::Extension(own) if own.purpose == purpose));
    }
}

fn set_in_middleware(drafts: &mut [RuleDraft], purpose: &str, field: &str, value: Value) {
    for filter in drafts.iter_mut().flat_map(|draft| &mut draft.filters) {
        if let Filter::Extension(own) = filter
            && own.purpose == purpose
        {
            *own.spec.pointer_mut(field).unwrap() = value.clone();
        }
    }
}

fn traefik() -> Value {
    json!({"className": "traefik", "implementation": "traefik"})
}

fn envoy() -> Value {
    json!({"className": "eg", "implementation": "envoy-gateway"})
}

fn settings(data: Value) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "ingress-nginx-controller", "namespace": "ingress-nginx"},
        "data": data,
    })
}

fn forget(policies: &mut [Extension], key: &str) {
    policies
        .iter_mut()
        .filter_map(|policy| policy.spec.as_object_mut())
        .for_each(|spec| _ = spec.remove(key));
}

fn beside_an_open_path(guard: &[(&str, &str)]) -> Vec<Value> {
    vec![ingress("shop/web", "/", &[]), ingress("shop/admin", "/admin", guard)]
}

const STAFF: (&str, &str) = ("allowlist-source-range", "10.0.0.0/8");

#[test]
fn a_lost_or_widened_address_list_blocks_the_host() {
    let objects = beside_an_open_path(&[STAFF]);
    assert_caught(&traefik(), &objects, "opened", |drafts| {
        remove_middleware(drafts, "allowlist")
    });
    assert_caught(&traefik(), &objects, "opened", |drafts| {
        set_in_middleware(drafts, "allowlist", "/ipAllowList/sourceRange/0", "10.0.0.0/7".into())
    });
    let objects = beside_an_open_path(&[("denylist-source-range", "10.1.0.0/16")]);
    assert_caught(&traefik(), &objects, "opened", |drafts| {
        set_in_middleware(drafts, "denylist", "/ipAllowList/sourceRange/0", "10.1.255.255".into())
    });
}

#[test]
fn a_guard_that_takes_too_few_paths_blocks_the_host() {
    let objects = beside_an_open_path(&[STAFF]);
    assert_caught(&traefik(), &objects, "opened", |drafts| {
        remove_middleware(drafts, "encoded-slash")
    });
    assert_caught(&traefik(), &objects, "opened", |drafts| {
        for draft in drafts.iter_mut().filter(|draft| draft.path != RoutePath::any()) {
            draft.path = RoutePath::Exact("/admin".to_owned());
        }
    });
}

#[test]
fn a_list_that_judges_the_balancer_blocks_the_host() {
    let mut objects = beside_an_open_path(&[STAFF]);
    objects.push(settings(
        json!({"use-forwarded-headers": "true", "proxy-real-ip-cidr": "10.255.0.0/24"}),
    ));
    assert_opened_on_envoy(&objects, |policies| forget(policies, "clientIPDetection"));
    assert_caught(&traefik(), &objects, "opened", |drafts| {
        set_in_middleware(drafts, "allowlist", "/ipAllowList/ipStrategy", json!({}))
    });
}

#[test]
fn a_lost_login_or_limit_blocks_the_host() {
    let objects = beside_an_open_path(&[("auth-url", "http://login.auth/verify"), ("limit-rps", "5")]);
    assert_caught(&traefik(), &objects, "opened", |drafts| {
        remove_middleware(drafts, "rate-limit")
    });
    assert_caught(&traefik(), &objects, "opened", |drafts| {
        set_in_middleware(drafts, "auth", "/forwardAuth/address", "http://other/".into())
    });
}

#[test]
fn middlewares_of_one_joined_name_block_the_host() {
    let mut objects = [
        ingress("mall/admin-web", "/a", &[STAFF]),
        ingress("mall-admin/web", "/b", &[("allowlist-source-range", "192.168.0.0/16")]),
    ];
    objects[1]["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]["name"] = "other".into();
    assert_caught(&traefik(), &objects, "opened", |_| {});
}

#[test]
fn a_way_out_of_a_rewrite_blocks_the_host() {
    let objects = [ingress(
        "shop/web",
        "/assets(/|$)(.*)",
        &[("rewrite-target", "/public/$2")],
    )];
    assert_caught(&traefik(), &objects, "opened", |drafts| {
        remove_middleware(drafts, "encoded-slash")
    });
    assert_caught(&json!({"className": "traefik"}), &objects, "opened", |drafts| {
        drafts.truncate(1)
    });
}

#[test]
fn a_standard_route_that_passes_over_a_guard_blocks_the_host() {
    let (kinds, is_written) = convert(
        &json!({"className": "edge"}),
        &beside_an_open_path(&[STAFF]),
        Some((|_| {}, |_| {})),
    );
    assert_eq!((kinds, is_written), (vec!["opened"], false));
}

#[test]
fn a_standard_route_that_answers_otherwise_is_named() {
    let options = json!({"className": "edge"});
    let rewritten = [ingress("shop/web", "/api(/|$)(.*)", &[("rewrite-target", "/$2")])];
    assert_caught(&options, &rewritten, "other-answer", |drafts| {
        drafts[0].backends[0].reference["port"] = 81.into()
    });
    assert_caught(&options, &rewritten, "other-answer", |drafts| drafts[0].filters.clear());
    let with_cors = [ingress("shop/web", "/", &[("enable-cors", "true")])];
    assert_caught(&options, &with_cors, "other-answer", |drafts| drafts[0].filters.clear());
    let with_canary = [
        ingress("shop/web", "/", &[]),
        ingress("shop/next", "/", &[("canary", "true"), ("canary-by-header", "X-Next")]),
    ];
    assert_caught(&options, &with_canary, "other-answer", |drafts| _ = drafts.remove(0));
}

#[test]
fn a_policy_that_envoy_gateway_lacks_blocks_the_host() {
    let login = [
        ("auth-url", "http://login.auth.svc/verify"),
        ("auth-response-headers", "X-User"),
        ("limit-rps", "5"),
        STAFF,
    ];
    let objects = beside_an_open_path(&login);
    assert_opened_on_envoy(&objects, |policies| forget(policies, "authorization"));
    assert_opened_on_envoy(&objects, |policies| forget(policies, "extAuth"));
    assert_opened_on_envoy(&objects, |policies| forget(policies, "rateLimit"));
    // A client's own X-User would then reach the backend.
    assert_opened_on_envoy(&objects, |policies| forget(policies, "headers"));

    let mut with_certificates = [ingress("shop/web", "/", &[("auth-tls-secret", "shop/clients")])];
    with_certificates[0]["spec"]["tls"] = json!([{"hosts": ["shop.example.com"], "secretName": "shop-tls"}]);
    assert_opened_on_envoy(&with_certificates, |policies| forget(policies, "tls"));
}

#[test]
fn a_routes_policy_that_replaces_the_gateways_list_blocks_the_host() {
    let mut objects = beside_an_open_path(&[("auth-url", "http://login.auth.svc/verify")]);
    objects.push(settings(json!({"whitelist-source-range": "10.0.0.0/8"})));
    assert_opened_on_envoy(&objects, |policies| {
        if policies.iter().any(|policy| policy.guards) {
            forget(policies, "authorization");
        }
    });
}

#[test]
fn a_refusal_that_takes_too_few_requests_blocks_the_host() {
    let by_method = [ingress(
        "shop/web",
        "/",
        &[("configuration-snippet", "limit_except GET { deny all; }")],
    )];
    let by_agent = [
        ingress("shop/web", "/", &[]),
        settings(json!({"block-user-agents": "~*badbot"})),
    ];
    let by_path = [ingress(
        "shop/web",
        "/",
        &[("server-snippet", "location /admin { deny all; }")],
    )];
    for options in [envoy(), traefik()] {
        assert_caught(&options, &by_method, "opened", |drafts| {
            drafts.retain(|draft| !draft.backends.is_empty());
            drafts[0].variants.clear();
        });
        assert_caught(&options, &by_agent, "opened", |drafts| {
            drafts.retain(|draft| !draft.backends.is_empty())
        });
        assert_caught(&options, &by_path, "opened", |drafts| {
            for draft in drafts.iter_mut().filter(|draft| draft.backends.is_empty()) {
                draft.path = RoutePath::Prefix("/admin".to_owned());
            }
        });
    }
}
