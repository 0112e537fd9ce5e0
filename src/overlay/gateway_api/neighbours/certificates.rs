//! The Certificate that cert-manager makes for an annotation belongs to the Ingress, and renewal would stop unseen with it.
//! So it is written out, under the name that cert-manager gave it, and applying it issues nothing anew.

use serde_json::{Value, json};

use crate::engine::Stream;
use crate::k8s::kinds;
use crate::k8s::view::{Ingress, IngressTls, Issuer};
use crate::model::{Fields, Finding, Object, Path, Step, code};
use crate::overlay::gateway_api::facts::{self, FieldType};

const PREFIX: &str = "cert-manager.io/";
const DEFAULT_ISSUER: &str = "kubernetes.io/tls-acme";

pub fn is_annotation(key: &str) -> bool {
    key == DEFAULT_ISSUER
        || [PREFIX, "acme.cert-manager.io/", "certmanager.k8s.io/"]
            .iter()
            .any(|prefix| key.starts_with(prefix))
}

fn annotation<'a>(ingress: &'a Object, name: &str) -> Option<&'a str> {
    ingress
        .annotation(&format!("{PREFIX}{name}"))
        .filter(|value| !value.is_empty())
}

/// The `issuerRef` that the annotations give.
fn issuer(ingress: &Object) -> Option<Value> {
    if let Some(name) = annotation(ingress, "cluster-issuer") {
        return Some(json!({"name": name, "kind": "ClusterIssuer"}));
    }
    let mut issuer =
        json!({"name": annotation(ingress, "issuer")?, "kind": annotation(ingress, "issuer-kind").unwrap_or("Issuer")});
    if let Some(group) = annotation(ingress, "issuer-group") {
        issuer["group"] = group.into();
    }
    Some(issuer)
}

/// The `spec` for one entry of `tls`; none if cert-manager makes none; or why lbfix cannot write it.
pub fn spec(ingress: &Object, tls: IngressTls) -> Result<Option<Value>, Finding> {
    let annotations = Ingress::of(ingress).annotations();
    let secret = tls.secret_name().text();
    let cannot = |key: &str, why: &str| {
        let message = format!("{secret} will no longer be renewed once the Ingress is gone: {why}");
        ingress
            .finding(code::ROUTE_CERTIFICATE, annotations.path().key(key), message)
            .help("write a Certificate for that Secret")
    };
    if tls.hosts().list().is_empty() {
        return Ok(None);
    }
    let Some(issuer) = issuer(ingress) else {
        let asks = |(key, value): &(&str, &Value)| {
            (*key == DEFAULT_ISSUER && value.printed() == "true") || key.starts_with("certmanager.k8s.io/")
        };
        return annotations.entries().find(asks).map_or(Ok(None), |(key, _)| {
            Err(cannot(key, "the input does not show its issuer"))
        });
    };
    let mut spec = json!({"secretName": secret, "dnsNames": tls.hosts().value(), "issuerRef": issuer});
    for (name, field) in &facts::neighbours().certificate_fields {
        let Some(text) = annotation(ingress, name) else {
            continue;
        };
        let path = Path(field.field.iter().map(|key| Step::key(key)).collect());
        let value = match field.r#type {
            FieldType::Text => Some(text.into()),
            FieldType::Number => text.parse::<u32>().ok().map(Value::from),
            FieldType::Json => serde_json::from_str(text).ok().filter(Value::is_object),
            // A quote lets an item hold a comma.
            FieldType::List => {
                (!text.contains('"')).then(|| path.get(&spec).texts().chain(text.split(',').map(str::trim)).collect())
            }
        };
        let value = value.ok_or_else(|| {
            cannot(
                &format!("{PREFIX}{name}"),
                &format!("lbfix cannot read the value of {name}"),
            )
        })?;
        path.put(&mut spec, value);
    }
    Ok(Some(spec))
}

pub fn find_issuer(stream: &Stream, ingress: &Object, reference: &Value) -> Option<Object> {
    let name = reference["name"].text();
    let is_it = |issuer: &Object| issuer.name() == name && stream.are_related(issuer, ingress);
    match reference["kind"].as_str().unwrap_or("Issuer") {
        "ClusterIssuer" => stream.of_kinds(&[kinds::CLUSTER_ISSUER]).into_iter().find(is_it),
        _ => stream.find_near(ingress, kinds::ISSUER, name).found(),
    }
}

/// Warns of an issuer that answers challenges only through an Ingress. `reference` is an `issuerRef`.
pub fn check_issuer(issuer: &Object) -> Option<Finding> {
    let solver = Issuer::of(issuer).lone_ingress_solver()?;
    let message = "it answers HTTP-01 challenges through an Ingress, so renewal fails once DNS leads to the Gateway";
    let help = "at the cut-over, give it a `gatewayHTTPRoute` solver that names the Gateway";
    Some(issuer.finding(code::ROUTE_CERTIFICATE, solver, message).help(help))
}
