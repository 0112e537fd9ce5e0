//! What the fields of Envoy Gateway's policies and filters do to a request.

use ipnet::{IpNet, Ipv4Net};
use serde_json::Value;

use super::{CLIENT_POLICY, SECURITY_POLICY};
use crate::controllers::nginx::annotations::{address_list, bytes};
use crate::controllers::nginx::settings::FORWARDED_FOR;
use crate::k8s::names::NamespacedName;
use crate::model::{Fields, Object};
use crate::routing::read::gateway::filters::{number, texts, whole_path_regex};
use crate::routing::read::gateway::profile::Profile;
use crate::routing::{
    CertificateDemand, ClientAddress, ClientCertificate, Effect, FixedAnswer, Login, Passwords, Rate, Requests, Rewrite,
};

pub fn unread(text: &str, may_guard: bool) -> Effect {
    Effect::Unread {
        text: text.to_owned(),
        may_guard,
    }
}

/// `client` is the spec of the listener's ClientTrafficPolicy, or null.
pub fn of_policy(policy: &Object, spec: &Value, client: &Value) -> Vec<Effect> {
    let namespace = policy.namespace();
    if policy.is(CLIENT_POLICY) {
        return Vec::from_iter(client_certificate(namespace, &spec["tls"]["clientValidation"]));
    }
    let read = |(key, fields): (&String, &Value)| {
        let known = match key.as_str() {
            "authorization" => address_lists(fields, client),
            "basicAuth" => Some(vec![Effect::Passwords(Passwords {
                secret: named(namespace, &fields["users"]),
                realm: None,
                is_one_file: true,
            })]),
            "extAuth" => login(namespace, fields, client).map(|login| vec![Effect::Login(login)]),
            "rateLimit" => rates(fields, client),
            "requestBuffer" => {
                bytes(fields["limit"].printed().trim_end_matches('i')).map(|bytes| vec![Effect::BodySize(bytes)])
            }
            _ => (key == "cors" || !policy.is(SECURITY_POLICY)).then(Vec::new),
        };
        known.unwrap_or_else(|| vec![unread(&format!("{key} in {namespace}: {fields}"), true)])
    };
    spec.fields().flat_map(read).collect()
}

/// None if it is not understood.
pub fn of_filter(profile: &Profile, key: &str, fields: &Value) -> Option<Effect> {
    match key {
        "directResponse" => Some(Effect::Fixed(FixedAnswer {
            body: fields["body"]["inline"].as_str().and_then(|body| profile.sent(body)),
            content_type: fields["contentType"].as_str().map(str::to_owned),
            ..FixedAnswer::new(Requests::All, number(&fields["statusCode"]).unwrap_or(200))
        })),
        "urlRewrite" if fields["hostname"].is_null() => {
            let rewrite = &fields["path"]["replaceRegexMatch"];
            Some(Effect::Rewrite(Rewrite::Captures {
                pattern: whole_path_regex(rewrite["pattern"].text())?,
                target: rewrite["substitution"].text().replace('\\', "$"),
            }))
        }
        _ => None,
    }
}

fn named(namespace: &str, reference: &Value) -> NamespacedName {
    NamespacedName::new(
        reference["namespace"].as_str().unwrap_or(namespace),
        reference["name"].text(),
    )
}

fn ranges(list: &Value) -> Option<Vec<IpNet>> {
    address_list(&texts(list).join(","))
}

/// By the spec of a ClientTrafficPolicy. None if it counts hops, or is broken.
pub fn client_address(client: &Value) -> Option<ClientAddress> {
    let detection = &client["clientIPDetection"];
    let (header, trusted) = match detection["customHeader"]["name"].as_str() {
        Some(header) => (header, vec![Ipv4Net::default().into()]),
        None if detection["xForwardedFor"].is_null() => return Some(ClientAddress::Peer),
        None => (FORWARDED_FOR, ranges(&detection["xForwardedFor"]["trustedCIDRs"])?),
    };
    Some(ClientAddress::Forwarded {
        header: header.to_owned(),
        trusted,
    })
}

/// The first rule that has the address decides, so only refusals before admissions are two plain lists.
fn address_lists(fields: &Value, client: &Value) -> Option<Vec<Effect>> {
    let (mut denied, mut allowed) = (Vec::new(), Vec::new());
    for rule in fields["rules"].items() {
        let is_denial = rule["action"] == "Deny";
        let is_plain = rule["operation"].is_null()
            && rule["principal"].fields().count() == 1
            && (allowed.is_empty() || !is_denial);
        let own = ranges(&rule["principal"]["clientCIDRs"]).filter(|_| is_plain)?;
        if is_denial { &mut denied } else { &mut allowed }.extend(own);
    }
    let mut lists = Vec::new();
    if !denied.is_empty() {
        lists.push(Effect::Deny(denied, client_address(client)?));
    }
    if fields["defaultAction"] != "Allow" {
        lists.push(Effect::Allow(allowed, client_address(client)?));
    }
    Some(lists)
}

/// Whether a ClientTrafficPolicy takes the client's own header away before anything reads it.
pub fn removed_early(client: &Value, header: &str) -> bool {
    let mut removed = client["headers"]["earlyRequestHeaders"]["remove"].texts();
    removed.any(|name| name.eq_ignore_ascii_case(header))
}

/// A backend does not take these on trust, and the login server needs them.
pub fn is_harmless_from_a_client(header: &str) -> bool {
    ["Authorization", "Proxy-Authorization", "Cookie", "Set-Cookie"]
        .iter()
        .any(|name| name.eq_ignore_ascii_case(header))
}

fn login(namespace: &str, fields: &Value, client: &Value) -> Option<Login> {
    let http = &fields["http"];
    let [server] = http["backendRefs"].items() else {
        return None;
    };
    if fields["failOpen"] == true || server["kind"].as_str().is_some_and(|kind| kind != "Service") {
        return None;
    }
    let service = named(namespace, server);
    let path = http["pathOverride"].as_str().unwrap_or(http["path"].text());
    let mut headers = texts(&http["headersToBackend"]);
    // If the server leaves one out, the client's own gets through.
    headers.retain(|header| removed_early(client, header) || is_harmless_from_a_client(header));
    Some(Login {
        url: format!(
            "http://{}.{}.svc:{}{path}",
            service.name,
            service.namespace,
            server["port"].printed()
        ),
        service: Some(service),
        headers,
        ..Login::default()
    })
}

/// Those that count each address apart.
fn rates(fields: &Value, client: &Value) -> Option<Vec<Effect>> {
    let mut rates = Vec::new();
    for rule in fields["local"]["rules"].items() {
        let [selector] = rule["clientSelectors"].items() else {
            return None;
        };
        let (source, requests) = (&selector["sourceCIDR"], number(&rule["limit"]["requests"])?);
        let seconds = [("Second", 1), ("Minute", 60)]
            .into_iter()
            .find(|(unit, _)| rule["limit"]["unit"] == *unit)?
            .1;
        if source["type"] != "Distinct" || !source["value"].text().ends_with("/0") || selector.fields().count() > 1 {
            return None;
        }
        let rate = Effect::Rate(
            Rate {
                requests,
                seconds,
                burst: requests.into(),
            },
            client_address(client)?,
        );
        rates.extend((!rates.contains(&rate)).then_some(rate));
    }
    fields["global"].is_null().then_some(rates)
}

fn client_certificate(namespace: &str, fields: &Value) -> Option<Effect> {
    let demand = match fields.as_object().and(Some(fields["mode"].text()))? {
        "" if fields["optional"] == true => CertificateDemand::VerifiedIfGiven,
        "" | "RequireAndVerify" => CertificateDemand::Required,
        "VerifyIfGiven" => CertificateDemand::VerifiedIfGiven,
        _ => CertificateDemand::Unverified,
    };
    Some(match fields["caCertificateRefs"].items() {
        [_, _, ..] => unread(&format!("several authorities in {namespace}: {fields}"), true),
        _ => Effect::ClientCertificate(ClientCertificate {
            authority: named(namespace, &fields["caCertificateRefs"][0]),
            demand,
            is_passed_on: false,
        }),
    })
}
