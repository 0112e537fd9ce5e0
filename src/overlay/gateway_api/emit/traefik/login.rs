//! Passwords and login servers. From pkg/middlewares/auth in Traefik 3.7.1.

use serde_json::{Value, json};

use crate::controllers::nginx::annotations::{OWN_HOST, has_variable};
use crate::model::Problem;
use crate::overlay::gateway_api::emit::emitter::Support;
use crate::overlay::gateway_api::emit::rules::compact;
use crate::routing::login_servers::LoginUrl;
use crate::routing::{HeaderChanges, Login, Passwords, kind, login_servers};

/// nginx tells a login server the request in these. Traefik passes on what the client has put there.
pub const CLAIMED_URL: [&str; 3] = ["X-Original-URL", "X-Original-URI", "X-Original-Method"];
/// A browser fills the scheme and the host in as nginx did.
const OWN_SCHEMES: [&str; 4] = ["http", "https", "$scheme", "$pass_access_scheme"];

pub fn password_support(passwords: &Passwords) -> Support {
    if !passwords.is_one_file {
        let message = format!(
            "Traefik reads passwords from a Secret with one key, which {} is not",
            passwords.secret.name
        );
        return Support::Lacks(Problem::new(message).help("keep htpasswd lines under the key `auth` alone"));
    }
    let message = "Traefik takes only passwords that are hashed with bcrypt, MD5 or SHA-1, \
                   and without their Secret it fails otherwise than nginx's 503";
    Support::Differs(
        kind::PASSWORDS,
        Problem::new(message).help("log in once at the new address"),
    )
}

pub fn basic_auth(passwords: &Passwords) -> Value {
    json!({"basicAuth": compact(json!({"secret": passwords.secret.name, "removeHeader": true, "realm": passwords.realm}))})
}

pub fn support(login: &Login) -> Support {
    let lacks = |message: &str, help: &str| Support::Lacks(Problem::new(message).help(help));
    let replacement = login_servers::forwarded_endpoint(&login.url);
    if !login.url.starts_with("http") || has_variable(&login.url) {
        return lacks(
            "the URL of its authentication server has a variable, which Traefik does not fill in",
            "give the URL of the server's Service",
        );
    }
    if replacement.is_none() && LoginUrl::of(&login.url).is_for_nginx() {
        let message = "the endpoint of its authentication server is for nginx, and may need X-Original-URL, which Traefik does not send";
        return lacks(
            message,
            "give an endpoint that reads X-Forwarded-Host and X-Forwarded-Uri",
        );
    }
    if sign_in_page(login).is_some_and(|page| has_variable(&page)) {
        return lacks(
            "its auth-signin has a variable, which Traefik does not fill in",
            "give a fixed URL",
        );
    }
    let mut message = "Traefik tells the authentication server the request in X-Forwarded-Host and -Uri, not X-Original-URL, \
                       verifies its certificate, passes its refusals on as they are, and drops a cookie that it sets when it lets a request in"
        .to_owned();
    if let Some((product, url)) = replacement {
        message += &format!("; {product} is now asked at {url}");
    }
    if login.sign_in.is_some() {
        message += "; the sign-in page needs Traefik 3.7, and is not told which URL to return to";
    }
    let help = "check that the server decides as before; if it renews sessions, name its cookies in the Middleware's `addAuthCookiesToResponse`";
    Support::Differs(kind::LOGIN, Problem::new(message).help(help))
}

pub fn forward_auth(login: &Login) -> Value {
    let address = login_servers::forwarded_endpoint(&login.url).map_or_else(|| login.url.clone(), |(_, url)| url);
    // nginx dropped `X_User`, which CGI and WSGI backends take for the `X-User` that the login vouches for.
    let spellings: Vec<String> = login
        .headers
        .iter()
        .filter(|header| header.contains('-'))
        .map(|header| regex::escape(header).replace(r"\-", "[-_]"))
        .collect();
    let fields = json!({
        "address": address,
        "authResponseHeaders": login.headers,
        "authResponseHeadersRegex": (!spellings.is_empty()).then(|| format!("(?i)^({})$", spellings.join("|"))),
        "authSigninURL": sign_in_page(login),
    });
    json!({"forwardAuth": compact(fields)})
}

/// Without a query that only nginx could fill in.
fn sign_in_page(login: &Login) -> Option<String> {
    let url = login.sign_in.as_deref()?;
    let page = url
        .split_once('?')
        .filter(|(_, query)| has_variable(query))
        .map_or(url, |(page, _)| page);
    let parts = LoginUrl::of(page);
    let is_own = OWN_SCHEMES.contains(&parts.scheme) && OWN_HOST.contains(&parts.host);
    Some(if is_own {
        parts.path_and_query()
    } else {
        page.to_owned()
    })
}

/// So that a client cannot have the server judge another URL than the one it asks for.
pub fn without_claimed_url(mut changes: HeaderChanges) -> HeaderChanges {
    changes.add(&HeaderChanges::removing(CLAIMED_URL.map(str::to_owned).into()));
    changes
}
