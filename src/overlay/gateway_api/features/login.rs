//! Logins: `auth-type` with its passwords, `auth-url` or the controller's `global-auth-url`, and `satisfy`.

use std::collections::BTreeSet;

use super::claims::{Claims, comma_list};
use crate::k8s::kinds;
use crate::k8s::view::Secret;
use crate::overlay::gateway_api::implementation::Policy;
use crate::overlay::gateway_api::plan::{Behaviour, Reference};

pub fn read(claims: &mut Claims, behaviour: &mut Behaviour) {
    passwords(claims, behaviour);
    auth_server(claims, behaviour);
    let checks = behaviour.guards.iter().filter(|guard| guard.is_access).count();
    if claims.take("satisfy") == Some("any") && checks > 1 {
        claims.cannot(
            "satisfy",
            "with `satisfy: any` one of its guards is enough, and a route applies them all",
            "",
        );
    }
}

fn passwords(claims: &mut Claims, behaviour: &mut Behaviour) {
    const NAME: &str = "auth-type";
    let Some(kind) = claims.take(NAME) else { return };
    behaviour.is_guarded = true;
    let ingress = claims.ingress;
    let realm = claims.take("auth-realm");
    let is_map = claims.take("auth-secret-type") == Some("auth-map");
    let secret = claims
        .take("auth-secret")
        .map(|text| Reference::parse_in(ingress.namespace(), text));
    let Some(secret) = secret.filter(|secret| secret.namespace == ingress.namespace()) else {
        return claims.cannot(
            NAME,
            "auth-type has no auth-secret in the Ingress's own namespace",
            "put the Secret there",
        );
    };
    if kind != "basic" {
        return claims.cannot(
            NAME,
            format!("lbfix carries no auth-type but basic, and this is {kind}"),
            "",
        );
    }
    let found = claims.stream.find_near(ingress, kinds::SECRET, &secret.name).found();
    let has_other_keys = found.is_some_and(|found| Secret::of(&found).keys().collect::<BTreeSet<_>>().len() > 1);
    let policy = Policy::Passwords {
        secret: &secret.name,
        realm,
        is_one_file: !is_map && !has_other_keys,
    };
    claims.guard(NAME, &policy, behaviour);
}

fn auth_server(claims: &mut Claims, behaviour: &mut Behaviour) {
    let follows_controller = claims.flag("enable-global-auth").unwrap_or(true);
    let is_own = claims.peek("auth-url").is_some();
    let mut option = |name: &str| {
        let global = format!("global-{name}");
        if is_own {
            (name.to_owned(), claims.take(name))
        } else {
            (global.clone(), claims.setting(&global))
        }
    };
    let (name, Some(url)) = option("auth-url") else { return };
    if !is_own && !follows_controller {
        return;
    }
    let (_, sign_in) = option("auth-signin");
    let headers = comma_list(option("auth-response-headers").1.unwrap_or_default()).collect();
    let method = Some(option("auth-method")).filter(|(_, method)| *method != Some("GET"));
    let others = [
        option("auth-snippet"),
        option("auth-request-redirect"),
        option("auth-proxy-set-headers"),
    ];
    option("auth-signin-redirect-param");
    option("auth-always-set-cookie");

    let count = behaviour.guards.len();
    claims.guard(&name, &Policy::AuthServer { url, sign_in, headers }, behaviour);
    for (other, _) in others
        .into_iter()
        .chain(method)
        .filter(|(_, value)| value.is_some() && behaviour.guards.len() > count)
    {
        claims.cannot(
            &other,
            format!("{other} changes what the authentication server is asked"),
            "",
        );
    }
}
