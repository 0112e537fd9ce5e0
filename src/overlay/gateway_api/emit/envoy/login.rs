//! Login servers and their sign-in pages. From internal/xds/translator/extauth.go and custom_response.go.

use serde_json::{Value, json};

use super::at_gateway::AtGateway;
use super::clients::{FORWARDED_HOST, is_told_host};
use crate::controllers::nginx::annotations::{OWN_HOST, has_variable};
use crate::controllers::nginx::settings::FORWARDED_FOR;
use crate::model::Fields;
use crate::overlay::gateway_api::emit::emitter::Support;
use crate::overlay::gateway_api::emit::rules::compact;
use crate::routing::login_servers::LoginUrl;
use crate::routing::read::gateway::envoy::{is_harmless_from_a_client, removed_early};
use crate::routing::{FORWARDED_PROTO, Login, kind};
use crate::wording::listed;

/// nginx passed all of a client's headers on. Envoy passes Host, Authorization and these.
const PASSED: [&str; 7] = [
    "Accept",
    "Cookie",
    "Proxy-Authorization",
    "User-Agent",
    "X-Api-Key",
    FORWARDED_FOR,
    FORWARDED_PROTO,
];
/// What stands for nginx's variables, the longer names first.
const VARIABLES: [(&str, &str); 5] = [
    ("$escaped_request_uri", "%REQ(:path)%"),
    ("$pass_access_scheme", "%REQ(x-forwarded-proto)%"),
    ("$request_method", "%REQ(:method)%"),
    ("$request_uri", "%REQ(:path)%"),
    ("$scheme", "%REQ(x-forwarded-proto)%"),
];

pub fn support(gateway: &AtGateway, login: &Login) -> Support {
    let url = LoginUrl::of(&login.url);
    let (prefix, client) = (url.envoy_prefix(), &gateway.client);
    if let Some(server) = url.product().filter(|server| server.lets202) {
        return Support::lacks(
            format!(
                "{} lets a request in with 202, and Envoy lets in only a 200, so nobody would get in",
                server.product
            ),
            "log in with a SecurityPolicy's `oidc` in its place; or run a second one with `--upstream=static://200`, and write its `extAuth` by hand",
        );
    }
    if login.service.is_none() || url.scheme != "http" || url.port.is_none() || has_variable(&login.url) {
        return Support::lacks(
            "Envoy asks its authentication server under the client's own Host, so behind another proxy or a public name a stranger could answer",
            "give the plain HTTP URL of the server's Service, as in http://NAME.NAMESPACE.svc.cluster.local:PORT/PATH",
        );
    }
    let needs_path = url.is_for_nginx() || login.told_in.iter().any(|name| name.ends_with("-Uri"));
    if prefix.is_none() && (needs_path || url.product().is_some()) {
        return Support::lacks(
            "its authentication server may decide by the request's URL, which Envoy would not tell that endpoint",
            "write an `extAuth` by hand, with the server's endpoint for Envoy as its `path`",
        );
    }
    let open: Vec<&String> = login
        .headers
        .iter()
        .filter(|name| !is_harmless_from_a_client(name) && !removed_early(&client.in_force, name))
        .collect();
    if !open.is_empty() {
        return Support::lacks(
            format!(
                "a client could send its own {}, which Envoy keeps if the authentication server sets none",
                listed(&open)
            ),
            &format!(
                "name them in `headers.earlyRequestHeaders.remove` of {}",
                client.title()
            ),
        );
    }
    let sets_host = client.in_force["headers"]["earlyRequestHeaders"]["set"]
        .items()
        .iter()
        .any(|header| header["name"] == FORWARDED_HOST);
    if prefix.is_none() && is_told_host(login) && !sets_host {
        return Support::lacks(
            format!("its authentication server is told the host in {FORWARDED_HOST}, which Envoy does not set"),
            &format!(
                "set it to `%REQ(:authority)%` in `headers.earlyRequestHeaders` of {}",
                client.title()
            ),
        );
    }
    if sign_in_location(login).is_some_and(|page| has_variable(&page)) {
        return Support::lacks(
            "its auth-signin has a variable that Envoy cannot fill in",
            "give a fixed URL",
        );
    }
    let mut message = match (&prefix, url.product()) {
        (Some(prefix), Some(server)) => format!("{} is now asked at {prefix}, with the request's own host and path", server.product),
        _ => "Envoy asks the authentication server with the client's method and Host, a few of its headers and no X-Original-URL, \
              so the server does not learn the path"
            .to_owned(),
    };
    message +=
        "; only a 200 lets in, a redirect is passed on, and a cookie that it sets when it lets a request in is lost";
    if !removed_early(&client.in_force, FORWARDED_FOR) {
        message += "; it gets all of X-Forwarded-For, whose first address a client can make up";
    }
    if login.sign_in.is_some() {
        message += "; the URL to return to is not escaped";
    }
    Support::differs(
        kind::LOGIN,
        message,
        "check that the server decides as before; name any other header that it reads in `headersToExtAuth`",
    )
}

/// `namespace` is the policy's.
pub fn ext_auth(login: &Login, namespace: &str) -> Value {
    let url = LoginUrl::of(&login.url);
    let server = login.service.as_ref().map(|service| {
        compact(json!({"name": service.name, "namespace": Some(&service.namespace).filter(|own| *own != namespace), "port": url.port}))
    });
    let prefix = url.envoy_prefix();
    let passed: Vec<&str> = PASSED
        .into_iter()
        .chain((prefix.is_none() && is_told_host(login)).then_some(FORWARDED_HOST))
        .collect();
    json!({
        "http": compact(json!({
            "backendRefs": [server],
            "pathOverride": prefix.is_none().then(|| url.path_and_query()),
            "path": prefix,
            "headersToBackend": login.headers,
        })),
        "headersToExtAuth": passed,
        "statusOnError": 500,
    })
}

/// Turns the 401 of a guard into the redirect to the sign-in page. The field `redirect` would stay inside Envoy.
pub fn sign_in(login: &Login) -> Option<Value> {
    Some(json!([{
        "source": "Local",
        "match": {"statusCodes": [{"type": "Value", "value": 401}]},
        "response": {"statusCode": 302, "header": {"set": [{"name": "Location", "value": sign_in_location(login)?}]}},
    }]))
}

/// From `buildAuthSignURL` in ingress-nginx's template.go.
fn sign_in_location(login: &Login) -> Option<String> {
    let (mut page, parameter) = (
        login.sign_in.clone()?,
        login.return_parameter.as_deref().unwrap_or("rd"),
    );
    let query = page.split_once('?').map(|(_, query)| query);
    if !query
        .unwrap_or_default()
        .split('&')
        .any(|pair| pair.split('=').next() == Some(parameter))
    {
        page += &format!(
            "{}{parameter}=$scheme://$http_host$request_uri",
            if query.is_some() { '&' } else { '?' }
        );
    }
    let variables = VARIABLES
        .into_iter()
        .chain(OWN_HOST.map(|name| (name, "%REQ(:authority)%")));
    Some(variables.fold(page.replace('%', "%%"), |page, (name, operator)| {
        page.replace(name, operator)
    }))
}
