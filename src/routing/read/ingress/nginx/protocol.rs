//! How the backend is spoken to: `backend-protocol`, `proxy-ssl-*` and `ssl-passthrough`.

use super::reader::AnnotationReader;
use crate::k8s::names::{self, NamespacedName};
use crate::routing::{BackendTls, Effect, kind};

const NAME: &str = "backend-protocol";
const PASSTHROUGH: &str = "ssl-passthrough";
const SECRET: &str = "proxy-ssl-secret";

pub fn read(reader: &mut AnnotationReader) {
    let given = reader.take(NAME).unwrap_or("HTTP").to_uppercase();
    if reader.flag(PASSTHROUGH) == Some(true) {
        if reader.settings.is_on("enable-ssl-passthrough") || !reader.settings.knows_flags() {
            reader.behaviour.passes_tls_through = true;
            return;
        }
        let message = "the controller lacks --enable-ssl-passthrough, so ssl-passthrough had no effect, and TLS ends at the Gateway";
        reader.note(kind::BACKEND_TLS, PASSTHROUGH, message, "remove the annotation");
    }
    if given.starts_with("GRPC") {
        reader.add(NAME, Effect::Grpc);
    }
    match given.as_str() {
        "HTTP" | "GRPC" => {}
        "HTTPS" | "GRPCS" => verified(reader, &given),
        _ => reader.unread(NAME, format!("no route can speak {given} to a backend"), ""),
    }
}

/// nginx verifies a backend only if it is told how.
fn verified(reader: &mut AnnotationReader, given: &str) {
    let is_verified = reader.take("proxy-ssl-verify") == Some("on");
    let hostname = reader
        .take("proxy-ssl-name")
        .filter(|name| names::is_dns_subdomain(name));
    let secret = reader.take(SECRET);
    reader.take("proxy-ssl-server-name");
    reader.take("proxy-ssl-verify-depth");
    // Without a Secret it reads none of the others.
    if secret.is_none() && !is_verified {
        return reader.add(NAME, Effect::UnverifiedTls);
    }
    if secret.is_some_and(|secret| !secret.contains('/')) {
        return reader.closed(
            SECRET,
            format!("{SECRET} names its Secret without a namespace"),
            "write NAMESPACE/NAME",
        );
    }
    let (true, Some(hostname), Some(secret)) = (is_verified, hostname, secret.and_then(NamespacedName::parse)) else {
        let message =
            format!("nginx speaks {given} to the backend without verifying it by name, and a BackendTLSPolicy must");
        return reader.unread(
            NAME,
            message,
            "add proxy-ssl-verify: \"on\", proxy-ssl-name and a proxy-ssl-secret with the CA",
        );
    };
    if secret.namespace != reader.ingress.namespace() {
        let message = format!(
            "the CA of its {given} backend is in {secret}, and a BackendTLSPolicy reads only its own namespace"
        );
        return reader.unread(NAME, message, "copy the Secret");
    }
    reader.add(
        SECRET,
        Effect::BackendTls(BackendTls {
            hostname: hostname.to_owned(),
            authority_secret: secret.name,
        }),
    );
}
