//! SecurityPolicy: all of a route's guards in one, as only one counts.

use ipnet::IpNet;
use serde_json::{Value, json};

use super::at_gateway::AtGateway;
use super::login;
use crate::k8s::kinds;
use crate::model::Problem;
use crate::overlay::gateway_api::emit::EmitterInput;
use crate::overlay::gateway_api::emit::emitter::Support;
use crate::overlay::gateway_api::emit::rules::{Extension, compact, compact_or_null};
use crate::overlay::gateway_api::host_plan::{HostPlan, PlannedRule};
use crate::routing::read::gateway::envoy::SECURITY_POLICY;
use crate::routing::{ClientAddress, Effect, Redirect, Rule, kind};

pub fn address_support(effect: &Effect) -> Support {
    let problem = match effect.client_address() {
        Some(ClientAddress::Forwarded { header, .. }) => {
            Problem::new(format!("its address list judges {header}, from the proxies that the controller believes"))
                .help("put the same balancer in front of the Gateway, and test from a refused address")
        }
        _ => Problem::new("its address list holds only if Envoy sees the clients' own addresses")
            .help("keep `externalTrafficPolicy: Local` on the Gateway's Service, or the PROXY protocol, and test from a refused address"),
    };
    Support::Differs(kind::CLIENT_ADDRESS, problem)
}

/// A route's policy can add to someone else's on the Gateway, but where both have a guard of one kind it replaces theirs.
pub fn clash(gateway: &AtGateway, effect: &Effect) -> Option<Problem> {
    let key = match effect {
        Effect::Allow(..) | Effect::Deny(..) => "authorization",
        Effect::Passwords(_) => "basicAuth",
        Effect::Login(_) => "extAuth",
        _ => return None,
    };
    let theirs = gateway.security.foreign_with(key)?;
    let message = format!(
        "its route's own `{key}` would take the place of that in the SecurityPolicy {theirs}, which guards the Gateway"
    );
    Some(
        Problem::new(message)
            .help("move the host to a Gateway of its own, or write one SecurityPolicy with both by hand"),
    )
}

/// The address lists that the controller has for all its hosts. Its login stays with the routes, as at the Gateway it
/// would be asked before the redirect to HTTPS, without the cookies that need HTTPS.
pub fn of_controller(input: &EmitterInput) -> Value {
    let has_only_the_controllers = |rule: &&Rule| {
        let mut lists = rule
            .policies
            .iter()
            .filter(|policy| policy.effect.is_address_list())
            .peekable();
        lists.peek().is_some()
            && lists.all(|list| !list.origin.object.is(kinds::INGRESS) && !input.options.drops(&list.name))
    };
    let rule = input
        .table
        .hosts()
        .iter()
        .flat_map(|host| host.rules.iter())
        .find(has_only_the_controllers);
    compact_or_null(json!({"authorization": rule.and_then(|rule| authorization(rule.effects()))}))
}

/// The first rule that has the address decides.
fn authorization<'e>(effects: impl Iterator<Item = &'e Effect>) -> Option<Value> {
    let rule = |action: &str, ranges: &[IpNet]| {
        let ranges: Vec<String> = ranges.iter().map(|range| range.trunc().to_string()).collect();
        json!({"action": action, "principal": {"clientCIDRs": ranges}})
    };
    let (mut rules, mut default) = (Vec::new(), "Allow");
    for effect in effects {
        match effect {
            Effect::Deny(ranges, _) => rules.insert(0, rule("Deny", ranges)),
            Effect::Allow(ranges, _) => {
                rules.push(rule("Allow", ranges));
                default = "Deny";
            }
            _ => {}
        }
    }
    (!rules.is_empty()).then(|| json!({"defaultAction": default, "rules": rules}))
}

pub fn policy(gateway: &AtGateway, rule: &PlannedRule) -> Option<Extension> {
    let (mut passwords, mut server, mut service) = (None, None, None);
    for effect in rule.effects() {
        match effect {
            Effect::Passwords(own) => passwords = Some(json!({"users": {"name": own.secret.name}})),
            Effect::Login(own) => {
                (server, service) = (
                    Some(login::ext_auth(own, rule.ingress().namespace())),
                    own.service.clone(),
                )
            }
            _ => {}
        }
    }
    let own = compact_or_null(
        json!({"authorization": authorization(rule.effects()), "basicAuth": passwords, "extAuth": server}),
    );
    let above = &gateway.security;
    let has_controllers = !above.in_force.is_null() && !above.is_foreign();
    // Whom the controller's lists refuse over HTTPS, they may as well refuse before the redirect.
    let leads_to_the_same = || {
        rule.redirect().is_some_and(Redirect::only_goes_to_https)
            && rule.from.forward().is_some()
            && authorization(rule.from.effects()).as_ref() == Some(&above.in_force["authorization"])
    };
    let mut spec = match own {
        _ if has_controllers && (own == above.in_force || leads_to_the_same()) => return None,
        Value::Null if has_controllers => json!({"authorization": {"defaultAction": "Allow"}}),
        Value::Null => return None,
        own => own,
    };
    spec["mergeType"] = gateway.merge_type(above).into();
    Some(Extension {
        referent: service.map(|service| (kinds::SERVICE, service)),
        guards: true,
        ..Extension::new(SECURITY_POLICY, "access", compact(spec))
    })
}

/// Envoy asks for a login first, where nginx asked last.
pub fn review(host: &mut HostPlan) {
    let asks = |effect: &Effect| matches!(effect, Effect::Passwords(_) | Effect::Login(_));
    for rule in host
        .names
        .iter()
        .flat_map(|name| name.rules())
        .filter(|rule| rule.effects().any(asks))
    {
        let has_server = rule.has(|effect| matches!(effect, Effect::Login(_)));
        let is_later = |effect: &Effect| match effect {
            Effect::Passwords(_) => has_server,
            _ => effect.is_foreseeable() || matches!(effect, Effect::Rate(..)),
        };
        let later = rule.from.policies.iter().find(|policy| is_later(&policy.effect));
        if let Some(later) = later {
            let message = format!(
                "Envoy asks for the login before {} is applied, so a client that it refuses can still try passwords",
                later.name
            );
            let problem = Problem::new(message)
                .at(&later.origin.field)
                .help("check that the login can bear that");
            host.remarks.differ(kind::GUARD_ORDER, &later.origin.object, problem);
        }
    }
}
