//! What made-up answers mean. The tests in tests/traffic have real proxies give them.

use super::{HostResult, ProbeAnswer, ProbeScope, Standing, judge};
use crate::{Input, Origin, Settings};

const MANIFESTS: &str = "
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  annotations: {nginx.ingress.kubernetes.io/ANNOTATION}
spec:
  ingressClassName: nginx
  tls: [{hosts: [shop.example.com], secretName: shop}]
  rules:
  - host: shop.example.com
    http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [shop.example.com]
  rules: [{backendRefs: [{name: web, port: 80}]}]
";

/// The host's, if the old and the new proxy give every request these statuses and Locations.
fn standing(annotation: &str, answers: [(u16, &str); 2]) -> Option<Standing> {
    let text = MANIFESTS.replace("ANNOTATION", annotation);
    let input = Input::new("shop.yaml", Ok(text.into()), Origin::Named);
    let settings = Settings {
        routes: true,
        probe: true,
        ..Settings::default()
    };
    let mut outcome = crate::run(vec![input], &settings, &|path| std::fs::read(path));
    let scope = ProbeScope {
        https: true,
        limit: 100,
        ..ProbeScope::default()
    };
    let probes = outcome.plan_probes(&scope);
    let both = answers.map(|(status, location)| ProbeAnswer::Http {
        status,
        headers: vec![("location".to_owned(), location.to_owned())],
        names: Vec::new(),
        is_trusted: false,
    });
    let results = judge(&probes, &vec![both; probes.len()]);
    results.first().map(HostResult::standing)
}

#[test]
fn the_applications_redirect_is_no_refusal() {
    let found = standing("allowlist-source-range: 10.0.0.0/8", [(403, ""), (302, "/dashboard")]);
    assert!(found == Some(Standing::Opened));
}

#[test]
fn the_applications_401_is_no_demand_for_a_certificate() {
    let annotation = "auth-tls-secret: default/ca";
    assert!(standing(annotation, [(400, ""), (401, "")]) == Some(Standing::Differs));
    assert!(standing(annotation, [(400, ""), (403, "")]) == Some(Standing::Named));
}

#[test]
fn a_querys_values_count_only_in_a_stated_redirect() {
    let answers = [(302, "https://example.org/?to=a"), (302, "https://example.org/?to=b")];
    let stated = "temporal-redirect: 'https://example.org/?to=a'";
    assert!(standing(stated, answers) == Some(Standing::Differs));
    assert!(standing("ssl-redirect: 'true'", answers) == Some(Standing::Same));
}
