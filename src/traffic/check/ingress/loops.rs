//! A redirect of ingress-nginx that leads back to itself.

use std::sync::Arc;

use http::Uri;

use crate::controllers::classes::ServedIngress;
use crate::k8s::view::{Service, ServicePort, Workload};
use crate::model::{Finding, Object, code};
use crate::routing::probes::example_name;
use crate::routing::{Effect, Policy, Request, Rule, VirtualHost};
use crate::traffic::graph::Graph;
use crate::traffic::proxies::ingress::IngressProxy;

/// To `redirect_to_https` in rootfs/etc/nginx/lua/lua_ingress.lua the scheme is that of nginx's own listener, unless it
/// trusts a forwarded header, or a PROXY header names port 443.
pub fn to_https(graph: &Graph, proxy: &IngressProxy, rule: &Rule) -> Option<Finding> {
    let is_blind = |policy: &&Arc<Policy>| matches!(&policy.effect, Effect::RequireHttps(required) if !required.believes_forwarded_scheme);
    let policy = rule.reached_policies().iter().find(is_blind)?;
    if !proxy.settings.is_whole() || proxy.settings.switch("use-proxy-protocol") == Some(true) {
        return None;
    }
    let service = blind_entrance(graph, proxy.entry_of(&rule.origin.object))?;
    let message = format!(
        "{} redirects every request for ever: {service} sends port 443 to the controller's HTTP port, so nginx never sees HTTPS",
        policy.name
    );
    // The controller's settings may ask for the redirect, and so may the Ingress's certificate alone.
    let is_own = policy.origin.object.id == rule.origin.object.id;
    let field = if is_own {
        &policy.origin.field
    } else {
        &rule.origin.field
    };
    let help = "put `use-forwarded-headers: \"true\"` in the controller's ConfigMap if the balancer sets X-Forwarded-Proto, or send port 443 to the port https";
    let finding = rule.origin.object.finding(code::TRAFFIC_REDIRECT_LOOP, field, message);
    Some(finding.help(help))
}

/// A Service of the Ingress's controller, if each of them sends port 443 to the port for plain HTTP.
pub fn blind_entrance<'g>(graph: &'g Graph, entry: &ServedIngress) -> Option<&'g Object> {
    let controller = graph.controller_of(entry)?;
    let plain: i64 = controller.flags.value("http-port").unwrap_or("80").parse().ok()?;
    let target = |port: ServicePort| {
        let by_name = || Workload::of(&controller.workload).port_named(port.target_port().text());
        port.target_number().or_else(by_name)
    };
    let mut for_https = graph.entrances_of(&controller.workload).iter().filter_map(|service| {
        let port = Service::of(service).ports().find(|port| *port.port().value() == 443)?;
        Some((service, target(port) == Some(plain)))
    });
    let (service, _) = for_https
        .clone()
        .next()
        .filter(|_| for_https.all(|(_, is_plain)| is_plain))?;
    Some(service)
}

pub fn sign_in(effect: &Effect) -> Option<&str> {
    match effect {
        Effect::Login(login) => login.sign_in.as_deref(),
        _ => None,
    }
}

/// nginx.tmpl puts the login into every location of an Ingress, that of the sign-in page too.
pub fn to_sign_in(proxy: &IngressProxy, host: &VirtualHost, rule: &Rule) -> Option<Finding> {
    let url = rule
        .reached_policies()
        .iter()
        .find_map(|policy| sign_in(&policy.effect))?;
    let (own, page) = (example_name(&host.name), url.split('?').next()?);
    let page: Uri = page.replace("$http_host", &own).replace("$host", &own).parse().ok()?;
    let answer = proxy.table.answer(&Request::get(
        page.scheme_str() == Some("https"),
        page.host()?,
        page.path(),
    ));
    let policy = answer
        .passed
        .iter()
        .find(|policy| sign_in(&policy.effect) == Some(url))?;
    // An Ingress that is not in the input may have a longer path for the page, as login servers make their own.
    let is_its_rule = answer.rule?.path.start().trim_end_matches('/') == page.path().trim_end_matches('/');
    let is_its_host = answer.host?.name.text() == page.host()?;
    (is_its_rule && is_its_host).then(|| {
        let message = format!(
            "its auth-signin page on {} is behind the same login, so a visitor is redirected to it for ever",
            page.host().unwrap_or_default()
        );
        let finding = policy
            .origin
            .object
            .finding(code::TRAFFIC_REDIRECT_LOOP, &policy.origin.field, message);
        finding.help("serve the sign-in page from an Ingress of its own, with no login")
    })
}
