//! `auth-tls-*`. One Ingress asks for client certificates on behalf of its whole host.

use std::sync::Arc;

use super::reader::AnnotationReader;
use crate::k8s::kinds;
use crate::k8s::names::NamespacedName;
use crate::k8s::view::Secret;
use crate::model::Problem;
use crate::routing::caveat::Caveats;
use crate::routing::read::ingress::servers::Server;
use crate::routing::{CertificateDemand, ClientCertificate, Effect, Policy};

const SECRET: &str = "auth-tls-secret";
const MATCH_NAME: &str = "auth-tls-match-cn";

pub fn read(reader: &mut AnnotationReader) {
    let Some(text) = reader.take(SECRET) else { return };
    reader.take("auth-tls-verify-depth");
    reader.take("auth-tls-error-page");
    let is_passed_on = reader.flag("auth-tls-pass-certificate-to-upstream") == Some(true);
    let verification = reader.take("auth-tls-verify-client");
    if reader.take(MATCH_NAME).is_some() {
        let help =
            "sign the certificates that may get in with an authority of their own, or check the name in the backend";
        reader.unread(
            MATCH_NAME,
            format!("{MATCH_NAME} lets in only some names, and no Gateway matches a certificate's subject"),
            help,
        );
    }
    let ingress = reader.ingress;
    let is_reachable = |secret: &NamespacedName| {
        secret.namespace == ingress.namespace() || !reader.settings.forbids_other_namespaces()
    };
    let Some(authority) = NamespacedName::parse(text).filter(is_reachable) else {
        let message =
            format!("nginx refuses the whole host, as {SECRET} is not NAMESPACE/NAME in the Ingress's own namespace");
        return reader.unread(SECRET, message, "put the Secret there, and name it with its namespace");
    };
    let found = reader
        .stream
        .find_unreviewed(ingress, kinds::SECRET, &authority.namespace, &authority.name)
        .found();
    let keys: Vec<&str> = found.iter().flat_map(|found| Secret::of(found).keys()).collect();
    if !keys.is_empty() && !keys.contains(&"ca.crt") {
        return reader.unread(
            SECRET,
            format!("the Secret {authority} has no key `ca.crt`"),
            "add the authority's certificate",
        );
    }
    if keys.contains(&"ca.crl") {
        let message = format!("the Secret {authority} lists revoked certificates, which lbfix does not carry");
        return reader.unread(SECRET, message, "move this host by hand");
    }
    let demand = match verification {
        Some("off") => return,
        Some("optional") => CertificateDemand::VerifiedIfGiven,
        Some("optional_no_ca") => CertificateDemand::Unverified,
        _ => CertificateDemand::Required,
    };
    let effect = Effect::ClientCertificate(ClientCertificate {
        authority,
        demand,
        is_passed_on,
    });
    let policy = Policy::new(SECRET, effect, reader.origin(SECRET));
    reader.behaviour.server_guards.insert(0, policy);
}

/// What holds for every request to the server before any rule: that of the oldest Ingress that asks for certificates.
pub fn server_guards(server: &Server, caveats: &mut Caveats) -> Vec<Arc<Policy>> {
    let all = || server.primaries().map(|source| &source.behaviour.server_guards);
    let asks = |guards: &&Vec<Arc<Policy>>| guards.first().is_some_and(|first| first.name == SECRET);
    let Some(first) = all().find(asks) else {
        return all().next().cloned().unwrap_or_default();
    };
    if let Some(other) = all()
        .filter(asks)
        .map(|guards| &guards[0])
        .find(|other| other.effect != first[0].effect)
    {
        let message = format!(
            "{} asks for other client certificates on the host, and only the older counts",
            first[0].origin.object
        );
        caveats.doubt(
            SECRET,
            &other.origin.object,
            Problem::new(message).at(&other.origin.field).help("make them agree"),
        );
    }
    first.clone()
}
