//! ClientTrafficPolicy: whose address counts, which of a client's headers are taken away, and client certificates.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::at_gateway::AtGateway;
use crate::controllers::nginx::settings::{FORWARDED_FOR, NginxSettings};
use crate::k8s::kinds;
use crate::model::{Fields, Problem};
use crate::overlay::gateway_api::emit::EmitterInput;
use crate::overlay::gateway_api::emit::emitter::Support;
use crate::overlay::gateway_api::emit::rules::{Extension, compact, compact_or_null};
use crate::overlay::gateway_api::grpc;
use crate::overlay::gateway_api::host_plan::{HostPlan, NamePlan, PlannedTls};
use crate::routing::read::gateway::envoy::{CLIENT_POLICY, is_harmless_from_a_client};
use crate::routing::{CertificateDemand, ClientCertificate, Effect, Login, RouteTable, Rule, kind};

/// The keys of the controller's ConfigMap that the Gateway's policy stands for.
pub const SETTINGS: [&str; 7] = [
    "compute-full-forwarded-for",
    "enable-real-ip",
    "enable-underscores-in-headers",
    "forwarded-for-header",
    "proxy-real-ip-cidr",
    "use-forwarded-headers",
    "use-proxy-protocol",
];
pub const FORWARDED_HOST: &str = "X-Forwarded-Host";
/// As many as one policy can take away. A login whose header is left over does not move.
const MOST_REMOVED: usize = 56;

pub fn of_gateway(input: &EmitterInput) -> Value {
    let Some(settings) = input.settings else {
        return Value::Null;
    };
    let tells_host = logins(input.table).any(is_told_host);
    let believed = settings.forwarded_address().map(|(header, _)| header);
    // nginx overwrote these, and so backends trust them.
    let overwritten = [
        (FORWARDED_FOR, believed.is_none()),
        (
            FORWARDED_HOST,
            settings.switch("use-forwarded-headers") != Some(true) && !tells_host,
        ),
        (
            "X-Real-IP",
            !believed.is_some_and(|header| header.eq_ignore_ascii_case("X-Real-IP")),
        ),
    ];
    let overwritten = overwritten
        .into_iter()
        .filter(|(_, is_removed)| *is_removed)
        .map(|(name, _)| name.to_owned());
    let vouched = vouched_headers(input.table)
        .into_iter()
        .filter(|name| !name.eq_ignore_ascii_case("X-Real-IP"));
    let early = json!({
        "set": tells_host.then(|| json!([{"name": FORWARDED_HOST, "value": "%REQ(:authority)%"}])),
        "remove": overwritten.chain(vouched).take(MOST_REMOVED).collect::<Vec<_>>(),
    });
    let keeps_underscores = settings.switch("enable-underscores-in-headers") == Some(true);
    compact(json!({
        "clientIPDetection": address_detection(settings),
        "proxyProtocol": (settings.switch("use-proxy-protocol") == Some(true)).then(|| json!({})),
        "headers": compact(json!({
            "withUnderscoresAction": if keeps_underscores { "Allow" } else { "DropHeader" },
            "host": {"stripTrailingHostDot": true},
            "earlyRequestHeaders": compact_or_null(early),
        })),
    }))
}

/// Another header than X-Forwarded-For is believed from any peer or from none.
fn address_detection(settings: &NginxSettings) -> Option<Value> {
    let (header, trusted) = settings.forwarded_address()?;
    let trusted: Vec<String> = trusted?.iter().map(ToString::to_string).collect();
    Some(
        match !header.eq_ignore_ascii_case(FORWARDED_FOR) && trusted == ["0.0.0.0/0"] {
            true => json!({"customHeader": {"name": header}}),
            false => json!({"xForwardedFor": {"trustedCIDRs": trusted}}),
        },
    )
}

pub fn address_settings(spec: &Value) -> String {
    match compact_or_null(
        json!({"clientIPDetection": spec["clientIPDetection"], "proxyProtocol": spec["proxyProtocol"]}),
    ) {
        Value::Null => "no clientIPDetection and no proxyProtocol".to_owned(),
        settings => settings.to_string(),
    }
}

/// Those of hosts that stay count too, so that they need no other policy when they follow.
fn logins(table: &RouteTable) -> impl Iterator<Item = &Login> {
    let effects = table
        .hosts()
        .iter()
        .flat_map(|host| host.rules.iter())
        .flat_map(Rule::effects);
    effects.filter_map(|effect| {
        if let Effect::Login(login) = effect {
            Some(login)
        } else {
            None
        }
    })
}

pub fn is_told_host(login: &Login) -> bool {
    login.told_in.iter().any(|name| name == FORWARDED_HOST)
}

/// Those that logins give a backend. Envoy lets the client's own through if the login server leaves one out.
pub fn vouched_headers(table: &RouteTable) -> Vec<String> {
    let mut seen = BTreeSet::new();
    let headers = logins(table)
        .flat_map(|login| &login.headers)
        .filter(|name| !is_harmless_from_a_client(name));
    headers
        .filter(|name| seen.insert(name.to_lowercase()))
        .cloned()
        .collect()
}

pub fn certificate_support(gateway: &AtGateway, certificate: &ClientCertificate) -> Support {
    if !gateway.may_write {
        return Support::lacks(
            "client certificates need a listener and a ClientTrafficPolicy of their own, on a Gateway that lbfix does not write",
            "give `className`, with the Gateway in the input",
        );
    }
    let told = match certificate.demand {
        CertificateDemand::Required => "",
        _ => "; the backend learns of it from X-Forwarded-Client-Cert, and no longer from ssl-client-*",
    };
    let message = format!(
        "without a good certificate the handshake now fails, where nginx answered 400 or its error page, and a chain may have any length{told}"
    );
    Support::differs(
        kind::CLIENT_CERTIFICATE,
        message,
        "try it with a certificate and without one",
    )
}

fn certificate<'t>(name: &NamePlan<'t>) -> Option<&'t ClientCertificate> {
    name.host.rules.iter().flat_map(Rule::effects).find_map(|effect| {
        if let Effect::ClientCertificate(own) = effect {
            Some(own)
        } else {
            None
        }
    })
}

fn is_one_name(name: &NamePlan) -> bool {
    !name.hostname().is_empty() && !name.hostname().starts_with('*')
}

/// It replaces the Gateway's, and so repeats that.
pub fn of_listener(gateway: &AtGateway, name: &NamePlan) -> Option<Extension> {
    if !matches!(name.tls, PlannedTls::Terminate(_)) || !is_one_name(name) || !gateway.may_write {
        return None;
    }
    let (certificate, has_grpc) = (certificate(name), name.https.iter().any(grpc::is_spoken));
    if certificate.is_none() && !has_grpc {
        return None;
    }
    let mut spec = gateway.client.in_force.clone();
    // Where two listeners' certificates overlap, Envoy Gateway turns HTTP/2 off unless it is asked for.
    if has_grpc {
        json_patch::merge(&mut spec, &json!({"tls": {"alpnProtocols": ["h2", "http/1.1"]}}));
    }
    if let Some(certificate) = certificate {
        let own = validation(certificate, &spec["headers"]["earlyRequestHeaders"]);
        json_patch::merge(&mut spec, &json!({"tls": {"clientValidation": null}}));
        json_patch::merge(&mut spec, &own);
    }
    Some(Extension {
        referent: certificate.map(|own| (kinds::SECRET, own.authority.clone())),
        guards: certificate.is_some(),
        ..Extension::new(CLIENT_POLICY, "clients", spec)
    })
}

/// nginx overwrote the `ssl-client-*` headers. Envoy can fill them in only where every client has a certificate, as an
/// empty value would leave the client's own.
fn validation(certificate: &ClientCertificate, early: &Value) -> Value {
    let is_required = certificate.demand == CertificateDemand::Required;
    let headers = [
        ("ssl-client-verify", "SUCCESS", is_required),
        ("ssl-client-subject-dn", "%DOWNSTREAM_PEER_SUBJECT%", is_required),
        ("ssl-client-issuer-dn", "%DOWNSTREAM_PEER_ISSUER%", is_required),
        (
            "ssl-client-cert",
            "%DOWNSTREAM_PEER_CERT%",
            is_required && certificate.is_passed_on,
        ),
    ];
    let (mut set, mut remove) = (early["set"].items().to_vec(), early["remove"].items().to_vec());
    for (name, value, is_set) in headers {
        if is_set {
            set.push(json!({"name": name, "value": value}))
        } else {
            remove.push(name.into())
        }
    }
    let mode = match certificate.demand {
        CertificateDemand::Required => "RequireAndVerify",
        CertificateDemand::VerifiedIfGiven => "VerifyIfGiven",
        CertificateDemand::Unverified => "Request",
    };
    let authority = json!({"group": "", "kind": "Secret", "name": certificate.authority.name, "namespace": certificate.authority.namespace});
    let passed = json!({"mode": "SanitizeSet", "certDetailsToAdd": ["Subject", "Cert"]});
    json!({
        "headers": compact(json!({
            "earlyRequestHeaders": compact(json!({"set": set, "remove": remove})),
            "xForwardedClientCert": (!is_required).then_some(passed),
        })),
        "tls": {"clientValidation": {"mode": mode, "caCertificateRefs": [authority]}},
    })
}

pub fn review(gateway: &AtGateway, host: &mut HostPlan) {
    let fault = |name: &NamePlan| match certificate(name)? {
        _ if !is_one_name(name) || !matches!(name.tls, PlannedTls::Terminate(_)) => Some((
            "it asks for client certificates, which needs an HTTPS listener for just its name",
            "name the host, and give it a certificate",
        )),
        _ if name.http.iter().any(|rule| rule.forwards()) => Some((
            "it is served over plain HTTP too, where a client could make up the ssl-client-* headers",
            "let it redirect to HTTPS",
        )),
        _ => None,
    };
    if let Some((message, help)) = host.names.iter().find_map(fault) {
        host.block("auth-tls-secret", message, help);
    }
    if !gateway.may_write && host.names.iter().any(|name| name.https.iter().any(grpc::is_spoken)) {
        let problem = Problem::new(
            "gRPC needs HTTP/2, which Envoy Gateway turns off where the certificates of two listeners overlap",
        );
        let problem = problem
            .at(&host.anchor.field)
            .help("if they do, give its listener a ClientTrafficPolicy with `tls.alpnProtocols`");
        host.remarks.differ(kind::BACKEND_TLS, &host.anchor.object, problem);
    }
}
