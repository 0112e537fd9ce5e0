//! Holds the ranking of matches and the attachment of policies to Envoy Gateway's own golden files, in the checkout
//! that `LBFIX_ENVOY_GATEWAY` names. Each file has some objects, and the routes that Envoy Gateway makes of them, in order.

use std::collections::{BTreeMap, BTreeSet};
use std::{env, fs};

use serde_json::Value;

use super::attachment::PolicyTarget;
use super::{EnvoyGateway, SECURITY_POLICY, TRAFFIC_POLICY};
use crate::engine::{Arrival, Place, Stream};
use crate::k8s::kinds;
use crate::k8s::view::TargetedPolicy;
use crate::model::{Fields, Object, Purpose};
use crate::routing::read::gateway::{Attachment, Implementation, RouteReader};
use crate::schema;

const LISTS: [(&str, &str, &str); 4] = [
    ("gateways", "gateway.networking.k8s.io/v1", "Gateway"),
    ("httpRoutes", "gateway.networking.k8s.io/v1", "HTTPRoute"),
    ("securityPolicies", "gateway.envoyproxy.io/v1alpha1", "SecurityPolicy"),
    (
        "backendTrafficPolicies",
        "gateway.envoyproxy.io/v1alpha1",
        "BackendTrafficPolicy",
    ),
];
const GUARDS: [&str; 7] = [
    "apiKeyAuth",
    "authorization",
    "basicAuth",
    "cors",
    "extAuth",
    "jwt",
    "oidc",
];

#[derive(Default)]
struct Tally {
    agreed: BTreeMap<&'static str, usize>,
    differing: Vec<String>,
    left_out: usize,
}

impl Tally {
    fn compare<T: PartialEq + std::fmt::Debug>(&mut self, what: &'static str, place: &str, ours: T, theirs: T) {
        if ours == theirs {
            *self.agreed.entry(what).or_default() += 1;
        } else {
            self.differing
                .push(format!("{place}: {what}: {ours:?}, and not {theirs:?}"));
        }
    }
}

#[test]
#[ignore = "needs a checkout of Envoy Gateway in LBFIX_ENVOY_GATEWAY"]
fn matches_rank_and_policies_attach_as_in_the_golden_files() {
    let Ok(checkout) = env::var("LBFIX_ENVOY_GATEWAY") else {
        return;
    };
    let read = |path: &str| serde_yaml::from_str::<Value>(&fs::read_to_string(path).ok()?).ok();
    let mut tally = Tally::default();
    for entry in fs::read_dir(format!("{checkout}/internal/gatewayapi/testdata")).unwrap() {
        let path = entry.unwrap().path().display().to_string();
        let Some(stem) = path.strip_suffix(".in.yaml") else {
            continue;
        };
        let (Some(input), Some(output)) = (read(&path), read(&format!("{stem}.out.yaml"))) else {
            continue;
        };
        let stream = stream_of(&input);
        for listener in output["xdsIR"].fields().flat_map(|(_, proxy)| proxy["http"].items()) {
            let place = format!("{} {}", stem.rsplit('/').next().unwrap(), listener["name"].text());
            compare_listener(&stream, listener, &place, &mut tally);
        }
    }
    let counts = format!("agreed: {:?}; left out: {}\n", tally.agreed, tally.left_out);
    std::io::Write::write_all(&mut std::io::stderr(), counts.as_bytes()).unwrap();
    assert!(tally.differing.is_empty(), "{}", tally.differing.join("\n"));
    assert_eq!(tally.agreed.len(), 3, "some kind of comparison was never made");
}

fn stream_of(input: &Value) -> Stream {
    let mut objects = Vec::new();
    for (key, api_version, kind) in LISTS {
        for mut object in input[key].items().iter().cloned() {
            (object["apiVersion"], object["kind"]) = (api_version.into(), kind.into());
            // Envoy Gateway sorts by age before it translates, and its tests take the order of the file for that.
            object["metadata"]["creationTimestamp"] = format!("{:05}", objects.len()).into();
            objects.push(Arrival {
                body: object.into(),
                purpose: Purpose::Manifest,
                place: 0,
            });
        }
    }
    Stream::new(objects, &[Place::default()], None, schema::is_cluster_scoped)
}

fn find(stream: &Stream, metadata: &Value) -> Option<Object> {
    let is_it = |object: &Object| {
        [object.kind(), object.namespace(), object.name()]
            == ["kind", "namespace", "name"].map(|key| metadata[key].text())
    };
    stream.all().find(is_it)
}

fn compare_listener(stream: &Stream, listener: &Value, place: &str, tally: &mut Tally) {
    // That of a ListenerSet is not read.
    let Some(gateway) = find(stream, &listener["metadata"]).filter(|_| listener["name"].text().split('/').count() == 3)
    else {
        return;
    };
    let reader = EnvoyGateway::new(stream);
    let section = listener["metadata"]["sectionName"].text();
    let mut by_host = BTreeMap::<&str, Vec<(Object, String)>>::new();
    for golden in listener["routes"].items() {
        let Some(route) = find(stream, &golden["metadata"]).filter(|route| route.is(kinds::HTTP_ROUTE)) else {
            continue;
        };
        let ["httproute", _, _, "rule", rule, "match", matched, _] =
            golden["name"].text().split('/').collect::<Vec<_>>()[..]
        else {
            continue;
        };
        let field = if matched == "-1" {
            format!("spec.rules[{rule}]")
        } else {
            format!("spec.rules[{rule}].matches[{matched}]")
        };
        by_host
            .entry(golden["hostname"].text())
            .or_default()
            .push((route.clone(), field));

        let targets = [
            PolicyTarget(&route, golden["metadata"]["sectionName"].text()),
            PolicyTarget(&route, ""),
            PolicyTarget(&gateway, section),
            PolicyTarget(&gateway, ""),
        ];
        compare_policies(stream, &reader, &targets, golden, place, tally);
    }
    for (hostname, golden) in by_host
        .into_iter()
        .filter(|(_, all)| all.len() > 1 && listener["preserveRouteOrder"] != true)
    {
        let mut routes: Vec<&Object> = golden.iter().map(|(route, _)| route).collect();
        routes.sort_by_key(|route| route.id);
        routes.dedup_by_key(|route| route.id);
        let hostname = if hostname == "*" { "" } else { hostname };
        let attachments: Vec<Attachment> = routes
            .into_iter()
            .map(|route| Attachment {
                hostname,
                ..Attachment::anywhere(route)
            })
            .collect();
        let table = RouteReader::new(stream, reader.profile()).table_of(&attachments);
        // Those come from a filter that lbfix does not read.
        if listener["routes"]
            .items()
            .iter()
            .any(|golden| !golden["cookieMatches"].is_null())
        {
            tally.left_out += 1;
            continue;
        }
        let mut theirs: Vec<String> = golden.iter().map(|(route, field)| format!("{route} {field}")).collect();
        // One file has two routes of one name, which no cluster can.
        theirs.dedup();
        let rules = table
            .hosts()
            .iter()
            .filter(|host| host.name.text() == hostname)
            .flat_map(|host| host.rules.iter());
        let mut ours: Vec<String> = rules
            .map(|rule| format!("{} {}", rule.origin.object, rule.origin.field))
            .collect();
        ours.retain(|rule| theirs.contains(rule));
        tally.compare("orders of a host's matches", place, ours, theirs);
    }
}

fn compare_policies(
    stream: &Stream,
    reader: &EnvoyGateway,
    targets: &[PolicyTarget],
    golden: &Value,
    place: &str,
    tally: &mut Tally,
) {
    let place = format!("{place} {}", golden["name"].text());
    // A broken policy gives 500, or nothing if it is to fail open. lbfix reads none that reaches across namespaces.
    let reaches_out = |policy: &Object| {
        let is_of_a_set = TargetedPolicy::of(policy)
            .targets()
            .any(|target| target.kind().text() == "ListenerSet");
        is_of_a_set
            || policy["spec"]["targetSelectors"]
                .items()
                .iter()
                .any(|selector| !selector["namespaces"].is_null())
    };
    let is_broken = golden["directResponse"]["statusCode"] == 500 || golden["security"] == serde_json::json!({});
    if !stream
        .all()
        .any(|object| object.is(SECURITY_POLICY) || object.is(TRAFFIC_POLICY))
    {
        return;
    }
    if is_broken || stream.all().any(|object| reaches_out(&object)) {
        tally.left_out += 1;
        return;
    }
    if stream.all().any(|object| object.is(SECURITY_POLICY)) {
        let spec = reader
            .policies
            .in_force(stream, SECURITY_POLICY, targets)
            .map(|found| found.spec)
            .unwrap_or_default();
        let guards = |spec: &Value| {
            GUARDS
                .into_iter()
                .filter(|key| !spec[key].is_null())
                .collect::<BTreeSet<_>>()
        };
        // CORS is in most of them, and its methods and origins tell one policy from another.
        let mark = |spec: &Value| {
            (
                spec["cors"]["allowOrigins"].items().len(),
                spec["cors"]["allowMethods"].clone(),
            )
        };
        tally.compare(
            "guards of a match",
            &place,
            (guards(&spec), mark(&spec)),
            (guards(&golden["security"]), mark(&golden["security"])),
        );
    }
    if stream.all().any(|object| object.is(TRAFFIC_POLICY)) {
        let ours = reader
            .policies
            .in_force(stream, TRAFFIC_POLICY, targets)
            .map(|found| found.policy.name().to_owned());
        let theirs = golden["metadata"]["policies"]
            .items()
            .first()
            .map(|policy| policy["name"].text().to_owned());
        tally.compare("traffic policies of a match", &place, ours, theirs);
    }
}
