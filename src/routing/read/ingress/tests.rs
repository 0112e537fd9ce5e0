use serde_json::{Value, json};

use super::*;
use crate::controllers::classes::Installations;
use crate::engine::{Arrival, Place};
use crate::k8s::kinds;
use crate::model::Purpose;
use crate::routing::Request;

const INGRESS: &str = "
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: admin
  namespace: shop
  annotations:
    nginx.ingress.kubernetes.io/allowlist-source-range: 10.0.0.0/8
    nginx.ingress.kubernetes.io/enable-modsecurity: 'true'
spec:
  rules:
  - host: shop.example.com
    http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
";

fn read_table() -> RouteTable {
    let arrival = Arrival {
        body: serde_yaml::from_str::<Value>(INGRESS).unwrap().into(),
        purpose: Purpose::Manifest,
        place: 0,
    };
    let stream = Stream::new(vec![arrival], &[Place::default()], None, |_, _| false);
    let served = Installations::of(&stream).serve(&stream, stream.of_kinds(&[kinds::INGRESS]));
    let controller = ControllerFacts {
        traefik: None,
        vendor: Vendor::Nginx,
        is_certain: true,
        nginx: &NginxSettings::default(),
        flags: None,
    };
    table(&stream, &controller, &[&served[0]], Refused::Doubt)
}

#[test]
fn a_table_prints_with_the_field_behind_each_part_and_with_what_is_not_understood() {
    let at = |field: &str| format!("Ingress shop/admin: {field}");
    let at_annotation = |name: &str| at(&format!("metadata.annotations[\"nginx.ingress.kubernetes.io/{name}\"]"));
    let backend =
        json!({"service": "shop/web", "port": 80, "weight": 1, "origin": at("spec.rules[0].http.paths[0].backend")});
    let unread = json!({"unread": {"text": "enable-modsecurity: true", "mayGuard": true}});
    let rule = json!({
        "path": {"prefix": "/"},
        "policies": [
            {"name": "allowlist-source-range", "effect": {"allow": [["10.0.0.0/8"], "peer"]}, "origin": at_annotation("allowlist-source-range")},
            {"name": "enable-modsecurity", "effect": unread, "origin": at_annotation("enable-modsecurity")},
        ],
        "action": {"forward": {"backends": [backend]}},
        "origin": at("spec.rules[0].http.paths[0]"),
    });
    let printed = serde_json::to_value(read_table()).unwrap();
    assert_eq!(printed["hosts"][0]["name"], json!({"exact": "shop.example.com"}));
    assert_eq!(printed["hosts"][0]["rules"], json!([rule]));
}

#[test]
fn an_answer_depends_on_the_client_and_names_the_guards_that_it_cannot_judge() {
    let table = read_table();
    let from = |client: &str| {
        let request = Request {
            client: client.parse().ok(),
            ..Request::get(false, "Shop.example.com.", "/a%2Fb")
        };
        table.answer(&request).to_string()
    };
    assert_eq!(from("192.0.2.1"), "403");
    assert_eq!(
        from("10.0.0.1"),
        "/a%2Fb from shop/web:80 if enable-modsecurity let it in"
    );
}
