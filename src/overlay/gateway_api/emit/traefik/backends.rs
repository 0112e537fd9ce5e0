//! The TraefikService that stands in for a Service where a route's own reference cannot say how to reach it.

use serde_json::{Value, json};

use crate::model::{Problem, Severity};
use crate::overlay::gateway_api::emit::emitter::Support;
use crate::overlay::gateway_api::emit::rules::{Extension, compact, compact_or_null};
use crate::overlay::gateway_api::grpc;
use crate::overlay::gateway_api::host_plan::{HostPlan, PlannedRule, at_path};
use crate::routing::read::traefik::{SERVICE, TRANSPORT};
use crate::routing::{Affinity, Backend, Effect, Policy, SessionCookie, Timeouts, kind};

/// nginx's usual wait for an answer, in seconds. Traefik waits without limit, which keeps any wait that is no shorter.
pub const USUAL_WAIT: u32 = 60;

/// None for what needs no TraefikService.
pub fn support(policy: &Policy) -> Option<Support> {
    Some(match &policy.effect {
        Effect::UnverifiedTls => Support::Same,
        Effect::Timeouts(timeouts) => {
            let message = match timeouts.read < USUAL_WAIT {
                true => "Traefik limits only the wait for an answer's first line",
                false => "Traefik waits for an answer without limit",
            };
            let problem = Problem::new(format!("{message}, and its entry points end an upload after 60 s"));
            let help = "for longer uploads, raise the entry points' `transport.respondingTimeouts.readTimeout`";
            Support::Differs(kind::TIMEOUT, problem.help(help).with_severity(Severity::Note))
        }
        Effect::Affinity(Affinity::Session(_)) => Support::differs(
            kind::AFFINITY,
            "Traefik does not read nginx's cookies, so each session moves to another pod once, and a canary's share is drawn anew for each request",
            "cut over when few sessions are open",
        ),
        Effect::Affinity(_) => Support::lacks(
            format!("lbfix has nothing on Traefik for {}", policy.name),
            "use `affinity: cookie`",
        ),
        _ => return None,
    })
}

/// `usual` are the controller's timeouts.
pub fn stand_in(rule: &PlannedRule, backend: &Backend, usual: Option<Timeouts>) -> Option<Extension> {
    let (mut timeouts, mut cookie, mut is_unverified) = (usual, None, false);
    for effect in rule.effects() {
        match effect {
            Effect::Timeouts(own) => timeouts = Some(*own),
            Effect::Affinity(Affinity::Session(own)) => cookie = Some(own),
            Effect::UnverifiedTls => is_unverified = true,
            _ => {}
        }
    }
    // A BackendTLSPolicy, and a Service in another namespace, work only through a route's own reference.
    let is_plain = rule.backend_tls().is_none()
        && backend.service.namespace == rule.ingress().namespace()
        && !grpc::is_spoken(rule);
    let short = timeouts.filter(|timeouts| timeouts.read < USUAL_WAIT && is_plain);
    let waits = short.map(
        |own| json!({"dialTimeout": format!("{}s", own.connect), "responseHeaderTimeout": format!("{}s", own.read)}),
    );
    let transport =
        compact_or_null(json!({"insecureSkipVerify": is_unverified.then_some(true), "forwardingTimeouts": waits}));
    if transport.is_null() && cookie.is_none() && backend.external_name.is_none() {
        return None;
    }
    let service = compact(json!({
        "name": backend.service.name,
        "port": backend.port,
        "scheme": if is_unverified { "https" } else { "http" },
        "serversTransport": (!transport.is_null()).then_some(""),
        "sticky": cookie.map(sticky),
    }));
    let inner = (!transport.is_null()).then(|| Box::new(Extension::new(TRANSPORT, "transport", transport)));
    Some(Extension {
        inner: inner.map(|inner| ("/weighted/services/0/serversTransport", inner)),
        ..Extension::new(SERVICE, "backend", json!({"weighted": {"services": [service]}}))
    })
}

fn sticky(cookie: &SessionCookie) -> Value {
    json!({"cookie": compact(json!({
        "name": cookie.name,
        "path": cookie.path,
        "domain": cookie.domain,
        "maxAge": cookie.seconds,
        "sameSite": cookie.same_site.as_deref().map(str::to_lowercase),
        "secure": cookie.is_secure.then_some(true),
        "httpOnly": true,
    }))})
}

/// Blocks a host that needs a TraefikService where none can stand.
pub fn review(host: &mut HostPlan) {
    for rule in host.names.iter().flat_map(|name| name.rules()) {
        for backend in rule
            .backends()
            .iter()
            .filter(|backend| stand_in(rule, backend, None).is_some())
        {
            let reason = match backend.service.namespace == rule.ingress().namespace() {
                false => "is in another namespace",
                true if grpc::is_spoken(rule) => "speaks gRPC",
                true if rule.backend_tls().is_some() => "has its certificate verified",
                true => continue,
            };
            let message = format!(
                "Service {} {reason}, so no TraefikService can carry its affinity, its unverified TLS or its ExternalName",
                backend.service
            );
            host.remarks.block(
                "a backend that Traefik cannot reach",
                rule.ingress(),
                at_path(rule.from, message).help("give this host an IngressRoute"),
            );
        }
    }
}
