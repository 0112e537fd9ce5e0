//! Redirects: to HTTPS, to a fixed URL, and from `/` to the application's root.

use http::Uri;

use super::claims::Claims;
use crate::k8s::names;
use crate::model::code;
use crate::overlay::gateway_api::plan::{Behaviour, Redirect, ToHttps};

/// nginx's own, which no query survives.
const KEEPS_QUERY: &str = "dropped the request's query, which a route's redirect may keep";

pub fn read(claims: &mut Claims, behaviour: &mut Behaviour) {
    let with_certificate = claims.flag_or_setting("ssl-redirect").unwrap_or(true);
    behaviour.to_https = match claims.flag_or_setting("force-ssl-redirect") {
        Some(true) => ToHttps::Always,
        _ if with_certificate => ToHttps::WithCertificate,
        _ => ToHttps::Never,
    };
    // A route's redirect always does.
    claims.take("preserve-trailing-slash");

    let permanent = fixed(claims, "permanent-redirect", 301, 308);
    behaviour.redirect = fixed(claims, "temporal-redirect", 302, 307).or(permanent);

    let Some(root) = claims.take("app-root") else { return };
    if is_plain_path(root) {
        behaviour.app_root = Some(root.to_owned());
        claims.differs(
            code::ROUTE_REDIRECT_DIFFERS,
            "app-root",
            format!("app-root {KEEPS_QUERY}"),
            "check that it does no harm",
        );
    } else {
        claims.cannot(
            "app-root",
            "app-root is no plain path",
            "give one that starts with / and has no query or variable",
        );
    }
}

/// nginx takes the usual status in place of one that is out of range.
fn fixed(claims: &mut Claims, name: &str, usual: u16, highest: u16) -> Option<Redirect> {
    let url = claims.take(name)?;
    let given = claims.number(&format!("{name}-code"));
    let wanted = given.filter(|status| (300..=highest).contains(status)).unwrap_or(usual);
    if !matches!(wanted, 301..=303 | 307 | 308) {
        claims.cannot(
            name,
            format!("no route can redirect with the status {wanted}"),
            "use 301, 302, 303, 307 or 308",
        );
        return None;
    }
    let status = claims.entry.status_for(wanted);
    let Some(redirect) = to_url(url, status) else {
        let message = format!("the URL of {name} has a query, a fragment or a variable, which no route's redirect can");
        claims.cannot(name, message, "");
        return None;
    };
    let also = if status == wanted {
        String::new()
    } else {
        format!(", and its status {wanted} becomes {status}")
    };
    claims.differs(
        code::ROUTE_REDIRECT_DIFFERS,
        name,
        format!("{name} {KEEPS_QUERY}{also}"),
        "check that it does no harm",
    );
    Some(redirect)
}

pub fn to_url(url: &str, status: u16) -> Option<Redirect> {
    if is_plain_path(url) {
        return Some(Redirect {
            path: Some(url.to_owned()),
            status,
            ..Redirect::default()
        });
    }
    let uri: Uri = url.parse().ok().filter(|_| !url.contains(['?', '#', '@']))?;
    let scheme = uri.scheme_str().filter(|scheme| matches!(*scheme, "http" | "https"))?;
    let hostname = Some(uri.host()?.to_lowercase()).filter(|host| names::is_dns_subdomain(host))?;
    let path = Some(uri.path()).filter(|path| !path.contains('$') && path.len() <= 1024)?;
    let port = uri.port_u16().filter(|port| *port != 0);
    Some(Redirect {
        scheme: Some(scheme.to_owned()),
        hostname: Some(hostname),
        port,
        path: Some(path.to_owned()),
        status,
    })
}

fn is_plain_path(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._~:-".contains(c);
    text.starts_with('/') && !text.starts_with("//") && text.len() <= 1024 && text.chars().all(is_plain)
}
