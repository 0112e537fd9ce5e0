//! Logins: `auth-type` with its passwords, `auth-url` or the controller's `global-auth-url`, and `satisfy`.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::reader::AnnotationReader;
use super::{rewrite, snippets};
use crate::controllers::nginx::annotations::{OWN_HOST, comma_list};
use crate::k8s::kinds;
use crate::k8s::names::NamespacedName;
use crate::k8s::view::Secret;
use crate::model::is_filled_in_later;
use crate::routing::login_servers::LoginUrl;
use crate::routing::{Effect, Login, Passwords, Policy};

const TYPE: &str = "auth-type";
/// The key of the Secret that has the htpasswd lines.
const PASSWORDS_KEY: &str = "auth";

pub fn read(reader: &mut AnnotationReader) {
    passwords(reader);
    login_server(reader);
    let checks = reader
        .behaviour
        .effects()
        .filter(|effect| effect.decides_access() && !matches!(effect, Effect::Fixed(_)))
        .count();
    if reader.take("satisfy") == Some("any") && checks > 1 {
        reader.unread(
            "satisfy",
            "with `satisfy: any` one of its guards is enough, and a route applies them all",
            "",
        );
    }
}

fn passwords(reader: &mut AnnotationReader) {
    let Some(kind) = reader.take(TYPE) else { return };
    let ingress = reader.ingress;
    let realm = reader.take("auth-realm").map(str::to_owned);
    let is_map = reader.take("auth-secret-type") == Some("auth-map");
    let Some(secret) = reader
        .take("auth-secret")
        .map(|text| NamespacedName::parse_in(ingress.namespace(), text))
    else {
        return reader.closed(
            TYPE,
            format!("{TYPE} has no auth-secret"),
            "name the Secret, or remove the annotation",
        );
    };
    if secret.namespace != ingress.namespace() {
        return reader.unread(
            TYPE,
            "auth-type has no auth-secret in the Ingress's own namespace",
            "put the Secret there",
        );
    }
    if kind != "basic" {
        return reader.unread(
            TYPE,
            format!("lbfix carries no auth-type but basic, and this is {kind}"),
            "",
        );
    }
    let found = reader
        .stream
        .find_unreviewed(ingress, kinds::SECRET, ingress.namespace(), &secret.name)
        .found();
    let keys: BTreeSet<&str> = found.iter().flat_map(|found| Secret::of(found).keys()).collect();
    let answers_itself = reader.behaviour.effects().any(Effect::answers_all)
        || reader.peek("rewrite-target").is_some_and(rewrite::is_url);
    if answers_itself && found.is_none() {
        let message = format!(
            "nginx answers before it asks for a password, but with 503 if the Secret {secret} is missing, which is not in the input"
        );
        return reader.unread(
            TYPE,
            message,
            "remove the annotations for passwords, or add the Secret to the input",
        );
    }
    if !is_map && !keys.is_empty() && !keys.contains(PASSWORDS_KEY) {
        return reader.closed(
            "auth-secret",
            format!("the Secret {secret} has no key `{PASSWORDS_KEY}`"),
            "rename its key",
        );
    }
    reader.add(
        TYPE,
        Effect::Passwords(Passwords {
            secret,
            realm,
            is_one_file: !is_map && keys.len() <= 1,
        }),
    );
}

fn login_server(reader: &mut AnnotationReader) {
    let follows_controller = reader.flag("enable-global-auth").unwrap_or(true);
    let is_own = reader.peek("auth-url").is_some();
    let mut option = |name: &str| {
        let global = format!("global-{name}");
        if is_own {
            (name.to_owned(), reader.take(name))
        } else {
            (global.clone(), reader.settings.value(&global))
        }
    };
    let (name, Some(url)) = option("auth-url") else { return };
    if !is_own && !follows_controller {
        return;
    }
    let sign_in = option("auth-signin").1.map(str::to_owned);
    let headers = comma_list(option("auth-response-headers").1.unwrap_or_default())
        .map(str::to_owned)
        .collect();
    let method = Some(option("auth-method")).filter(|(_, method)| *method != Some("GET"));
    let others = [option("auth-request-redirect"), option("auth-proxy-set-headers")];
    let (snippet_name, snippet) = option("auth-snippet");
    let return_parameter = option("auth-signin-redirect-param").1.map(str::to_owned);
    option("auth-always-set-cookie");

    let has_host = url
        .split_once("://")
        .is_some_and(|(scheme, rest)| !scheme.is_empty() && !rest.is_empty() && !rest.starts_with('/'));
    if is_own && !has_host && !is_filled_in_later(url) {
        return reader.closed(&name, format!("{name} has no scheme or no host"), "give the whole URL");
    }
    let told_in = snippet
        .map(|text| snippets::told_to_login(reader, &snippet_name, text))
        .unwrap_or_default();
    reader.add(
        &name,
        Effect::Login(Login {
            url: url.to_owned(),
            service: service_of(reader, LoginUrl::of(url).host),
            sign_in,
            return_parameter,
            told_in,
            headers,
        }),
    );
    for (other, _) in others.into_iter().chain(method).filter(|(_, value)| value.is_some()) {
        reader.unread(
            &other,
            format!("{other} changes what the authentication server is asked"),
            "",
        );
    }
}

/// `login.auth` may as well be a name outside the cluster, so it counts only if the input has that Service.
fn service_of(reader: &AnnotationReader, host: &str) -> Option<NamespacedName> {
    NamespacedName::of_service_host(host).or_else(|| {
        let (name, namespace) = host.split_once('.').unwrap_or((host, reader.ingress.namespace()));
        let found = reader
            .stream
            .find(reader.ingress, kinds::SERVICE, namespace, name)
            .found();
        found.map(|_| NamespacedName::new(namespace, name))
    })
}

/// Whether it asks a server at the request's own host.
pub fn is_on_own_host(effect: &Effect) -> bool {
    matches!(effect, Effect::Login(login) if OWN_HOST.contains(&LoginUrl::of(&login.url).host))
}

/// With that host filled in, if it is one name.
pub fn for_host(policy: &Arc<Policy>, name: &str) -> Arc<Policy> {
    match &policy.effect {
        Effect::Login(login) if is_on_own_host(&policy.effect) && !name.is_empty() && !name.starts_with('*') => {
            let url = login.url.replacen(LoginUrl::of(&login.url).host, name, 1);
            Policy::new(
                &policy.name,
                Effect::Login(Login { url, ..login.clone() }),
                policy.origin.clone(),
            )
        }
        _ => policy.clone(),
    }
}
