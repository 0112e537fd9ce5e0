//! How the backend is spoken to: `backend-protocol`, `proxy-ssl-*` and `ssl-passthrough`.

use super::claims::Claims;
use crate::k8s::names;
use crate::model::code;
use crate::overlay::gateway_api::plan::{BackendTls, Behaviour, Reference};

const NAME: &str = "backend-protocol";

pub fn read(claims: &mut Claims, behaviour: &mut Behaviour) {
    let protocol = &mut behaviour.protocol;
    let given = claims.take(NAME).unwrap_or("HTTP").to_uppercase();
    if claims.flag("ssl-passthrough") == Some(true) {
        protocol.passes_tls_through = claims.site.settings.may_pass_tls_through();
        if protocol.passes_tls_through {
            return;
        }
        let message = "the controller lacks --enable-ssl-passthrough, so ssl-passthrough had no effect, and TLS ends at the Gateway";
        claims.differs(
            code::ROUTE_TLS_DIFFERS,
            "ssl-passthrough",
            message,
            "remove the annotation",
        );
    }
    protocol.is_grpc = given.starts_with("GRPC");
    match given.as_str() {
        "HTTP" | "GRPC" => {}
        "HTTPS" | "GRPCS" => protocol.tls = verified(claims, &given),
        _ => claims.cannot(NAME, format!("no route can speak {given} to a backend"), ""),
    }
}

/// A BackendTLSPolicy always verifies, and nginx does only if it is told how.
fn verified(claims: &mut Claims, given: &str) -> Option<BackendTls> {
    let namespace = claims.ingress.namespace();
    let is_verified = claims.take("proxy-ssl-verify") == Some("on");
    let hostname = claims
        .take("proxy-ssl-name")
        .filter(|name| names::is_dns_subdomain(name));
    let secret = claims
        .take("proxy-ssl-secret")
        .map(|text| Reference::parse_in(namespace, text));
    claims.take("proxy-ssl-server-name");
    claims.take("proxy-ssl-verify-depth");
    let (true, Some(hostname), Some(secret)) = (is_verified, hostname, secret) else {
        let message =
            format!("nginx speaks {given} to the backend without verifying it by name, and a BackendTLSPolicy must");
        claims.cannot(
            NAME,
            message,
            "add proxy-ssl-verify: \"on\", proxy-ssl-name and a proxy-ssl-secret with the CA",
        );
        return None;
    };
    if secret.namespace != namespace {
        let message = format!(
            "the CA of its {given} backend is in {secret}, and a BackendTLSPolicy reads only its own namespace"
        );
        claims.cannot(NAME, message, "copy the Secret");
        return None;
    }
    let message = format!(
        "the BackendTLSPolicy takes its CA from the Secret {secret}, where some implementations need a ConfigMap; \
         it always sends SNI, and shows the backend no client certificate"
    );
    claims.differs(
        code::ROUTE_TLS_DIFFERS,
        "proxy-ssl-secret",
        message,
        "check the policy's status after applying it",
    );
    Some(BackendTls {
        hostname: hostname.to_owned(),
        authority_secret: secret.name,
    })
}
