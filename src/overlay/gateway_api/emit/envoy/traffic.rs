//! BackendTrafficPolicy: timeouts, retries, the choice of a pod, limits, and the redirect to a sign-in page.

use serde_json::{Value, json};

use super::at_gateway::AtGateway;
use super::login;
use crate::controllers::nginx::settings::NginxSettings;
use crate::k8s::kinds;
use crate::model::{Problem, Severity};
use crate::overlay::gateway_api::emit::emitter::Support;
use crate::overlay::gateway_api::emit::rules::{Extension, compact};
use crate::overlay::gateway_api::grpc;
use crate::overlay::gateway_api::host_plan::{HostPlan, PlannedRule, at_path};
use crate::routing::read::gateway::envoy::TRAFFIC_POLICY;
use crate::routing::read::ingress::upstream;
use crate::routing::{Affinity, Effect, Policy, Rate, SessionCookie, Timeouts, USUAL_BODY_BYTES, kind};
use crate::wording::Command;

/// Envoy limits a body by holding it in memory. A larger limit is there to let uploads through.
const LARGEST_BUFFER: u64 = 128 << 20;
/// The CRD takes five digits for each unit.
const MOST_OF_A_UNIT: u32 = 99_999;

pub fn carries_setting(key: &str) -> bool {
    upstream::TIMEOUTS.contains(&key) || upstream::RETRIES.contains(&key) || ["load-balance", "use-gzip"].contains(&key)
}

/// None for what is no matter of this policy.
pub fn support(policy: &Policy) -> Option<Support> {
    Some(match &policy.effect {
        Effect::Timeouts(Timeouts { read, send, .. }) if read != send => {
            let message = format!(
                "Envoy has one limit on silence for both directions, which is now the longer, {} s",
                read.max(send)
            );
            Support::Differs(kind::TIMEOUT, Problem::new(message).with_severity(Severity::Note))
        }
        Effect::Timeouts(_) | Effect::Tries(_) => Support::Same,
        Effect::Affinity(Affinity::Session(_)) => Support::differs(
            kind::AFFINITY,
            "Envoy picks the pod by a hash of its cookie, so sessions move at the cut-over and some whenever pods come or go",
            "check that the application can bear that",
        ),
        Effect::Affinity(_) => Support::differs(
            kind::AFFINITY,
            "Envoy has another hash, so each key moves to another pod once",
            "",
        ),
        Effect::Rate(..) => Support::differs(
            kind::LIMIT,
            "over its limit Envoy answers 429 where nginx answered 503; it allows no burst, counts each host and path apart, \
             and remembers only 20 clients for each",
            "raise `requests` if pages load many files at once; against many clients, use a global limit",
        ),
        Effect::Connections(..) => Support::lacks(
            "Envoy Gateway has no limit on the connections of each client",
            "use limit-rps in its place",
        ),
        _ => return None,
    })
}

pub fn body_support(policy: &Policy, bytes: u64, is_dropped: bool) -> Support {
    let cost = "Envoy limits a body only by holding all of it in memory, which turns WebSockets off";
    let is_for_all = !policy.origin.object.is(kinds::INGRESS) && bytes >= USUAL_BODY_BYTES;
    if is_dropped {
        Support::lacks(cost, "")
    } else if is_for_all || bytes > LARGEST_BUFFER {
        let problem = Problem::new(format!("larger bodies are no longer refused with 413, as {cost}"));
        Support::Omitted(
            kind::BODY_LIMIT,
            problem.help("if the limit matters, set it in the backend"),
        )
    } else {
        let flag = Command::set("gateway-api.drop", &policy.name);
        let help = format!("for WebSockets or streams, set proxy-body-size to 0, or add {flag}");
        Support::differs(
            kind::BODY_LIMIT,
            format!("{cost}; and a redirect or a login now answers before the 413"),
            &help,
        )
    }
}

/// For another controller, it only lifts Envoy's 15 seconds for a whole answer.
pub fn of_controller(settings: Option<&NginxSettings>) -> Value {
    let Some(settings) = settings else {
        return json!({"timeout": {"http": {"requestTimeout": "0s"}}});
    };
    compact(json!({
        "timeout": timeout(upstream::timeouts(settings, [None; 3])),
        "retry": retry(upstream::tries(settings, None, None)),
        "loadBalancer": (settings.value("load-balance") != Some("ewma")).then(|| json!({"type": "RoundRobin"})),
        "compressor": (settings.switch("use-gzip") == Some(true)).then(|| json!([{"type": "Gzip", "gzip": {}}])),
    }))
}

/// None if the Gateway's says it all.
pub fn policy(gateway: &AtGateway, rule: &PlannedRule) -> Option<Extension> {
    let (above, merge_type) = (&gateway.traffic, gateway.merge_type(&gateway.traffic));
    let mut spec = above.wanted.clone();
    if merge_type.is_some() {
        spec["loadBalancer"] = Value::Null;
    }
    let mut limits = Vec::new();
    for effect in rule.effects() {
        match effect {
            Effect::Timeouts(own) => spec["timeout"] = timeout(*own),
            Effect::Tries(tries) => spec["retry"] = retry(*tries).into(),
            Effect::Affinity(own) => {
                spec["loadBalancer"] = json!({"type": "ConsistentHash", "consistentHash": hash(own)})
            }
            Effect::BodySize(bytes) => spec["requestBuffer"] = json!({"limit": quantity(*bytes)}),
            Effect::Login(own) => spec["responseOverride"] = login::sign_in(own).into(),
            Effect::Rate(rate, _) => limits.extend(["0.0.0.0/0", "::/0"].map(|clients| limit(rate, clients))),
            _ => {}
        }
    }
    spec["rateLimit"] = (!limits.is_empty()).then(|| json!({"local": {"rules": limits}})).into();
    spec["mergeType"] = merge_type.into();
    let spec = compact(spec);
    (rule.forwards() && spec != above.in_force).then(|| Extension::new(TRAFFIC_POLICY, "traffic", spec))
}

fn timeout(timeouts: Timeouts) -> Value {
    json!({
        "http": {"requestTimeout": "0s", "streamIdleTimeout": duration(timeouts.read.max(timeouts.send))},
        "tcp": {"connectTimeout": duration(timeouts.connect)},
    })
}

/// Envoy sends any method again, so only a request that the backend has not seen.
fn retry(tries: u32) -> Option<Value> {
    (tries > 1)
        .then(|| json!({"numRetries": tries - 1, "retryOn": {"triggers": ["connect-failure", "reset-before-request"]}}))
}

fn limit(rate: &Rate, clients: &str) -> Value {
    json!({
        "clientSelectors": [{"sourceCIDR": {"type": "Distinct", "value": clients}}],
        "limit": {"requests": rate.requests, "unit": if rate.seconds == 60 { "Minute" } else { "Second" }},
    })
}

fn hash(affinity: &Affinity) -> Value {
    match affinity {
        Affinity::Session(cookie) => json!({"type": "Cookie", "cookie": session_cookie(cookie)}),
        Affinity::Address => json!({"type": "SourceIP"}),
        Affinity::Header(name) => json!({"type": "Headers", "headers": [{"name": name}]}),
        Affinity::Cookie(name) => json!({"type": "Cookie", "cookie": {"name": name}}),
        Affinity::Parameter(name) => json!({"type": "QueryParams", "queryParams": [{"name": name}]}),
    }
}

/// Without a `ttl` Envoy sets no cookie, and with 0 one for the browser's session.
fn session_cookie(cookie: &SessionCookie) -> Value {
    let attributes = json!({"Path": cookie.path, "Domain": cookie.domain, "SameSite": cookie.same_site, "Secure": cookie.is_secure.then_some("")});
    json!({"name": cookie.name, "ttl": duration(cookie.seconds.unwrap_or(0)), "attributes": compact(attributes)})
}

fn duration(seconds: u32) -> String {
    match ((seconds / 3600).min(MOST_OF_A_UNIT), seconds % 3600) {
        _ if seconds <= MOST_OF_A_UNIT => format!("{seconds}s"),
        (hours, 0) => format!("{hours}h"),
        (hours, rest) => format!("{hours}h{rest}s"),
    }
}

fn quantity(bytes: u64) -> String {
    let unit = [("Mi", 20), ("Ki", 10)]
        .into_iter()
        .find(|(_, shift)| bytes.trailing_zeros() >= *shift);
    unit.map_or_else(
        || bytes.to_string(),
        |(unit, shift)| format!("{}{unit}", bytes >> shift),
    )
}

pub fn review(host: &mut HostPlan) {
    for rule in host
        .names
        .iter()
        .flat_map(|name| name.rules())
        .filter(|rule| rule.forwards())
    {
        if grpc::is_spoken(rule) && rule.has(|effect| matches!(effect, Effect::BodySize(_))) {
            let help = format!(
                "set proxy-body-size to 0, or add {}",
                Command::set("gateway-api.drop", "proxy-body-size")
            );
            let problem = at_path(
                rule.from,
                "to limit its bodies Envoy would hold each gRPC stream back until it ends",
            );
            host.remarks
                .block("proxy-body-size", rule.ingress(), problem.help(help));
        }
        let is_sticky = rule.has(|effect| matches!(effect, Effect::Affinity(_)));
        if is_sticky && rule.backends().iter().filter(|backend| backend.weight > 0).count() > 1 {
            let problem = at_path(rule.from, "with a hash, Envoy takes no notice of its canary's weight");
            host.remarks
                .block("affinity", rule.ingress(), problem.help("finish the canary first"));
        }
        if is_sticky && rule.has(|effect| *effect == Effect::UnverifiedTls) {
            let problem = at_path(
                rule.from,
                "a Backend reaches the pods through the Service's own address, so its affinity would be lost",
            );
            host.remarks.block(
                "affinity",
                rule.ingress(),
                problem.help("have the backend's certificate verified, or remove the affinity"),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_written_as_the_crds_take_them() {
        assert_eq!(
            [0, 99_999, 172_800, 100_001].map(duration),
            ["0s", "99999s", "48h", "27h2801s"]
        );
        assert_eq!(
            [8 << 20, 1 << 30, 2048, 1000].map(quantity),
            ["8Mi", "1024Mi", "2Ki", "1000"]
        );
    }
}
