//! Redirects: to a fixed URL, to HTTPS, and from `/` to the application's root.

use super::reader::AnnotationReader;
use crate::controllers::nginx::pattern;
use crate::routing::{Effect, Redirect, RequireHttps, Rewrite, kind};

const TEMPORAL: &str = "temporal-redirect";
const PERMANENT: &str = "permanent-redirect";
const APP_ROOT: &str = "app-root";

pub fn read(reader: &mut AnnotationReader) {
    to_fixed_url(reader);
    to_https(reader);
    match reader.take(APP_ROOT) {
        Some(root) if pattern::is_valid_path(root) && !root.contains('$') => {
            reader.behaviour.app_root = Some((root.to_owned(), reader.origin(APP_ROOT)));
        }
        Some(_) => reader.unread(
            APP_ROOT,
            "app-root is no plain path",
            "give one that starts with / and has no query or variable",
        ),
        None => {}
    }
}

fn to_fixed_url(reader: &mut AnnotationReader) {
    let permanent = fixed(reader, PERMANENT, 301, 308);
    let temporal = fixed(reader, TEMPORAL, 302, 307);
    // From `isValidURL` in internal/ingress/annotations/redirect/redirect.go.
    if reader
        .peek(TEMPORAL)
        .is_some_and(|url| !url.starts_with("http") && !url.starts_with('$'))
    {
        let message = format!(
            "{TEMPORAL} had no effect, as it is no http or https URL, and ingress-nginx then ignores the Ingress's other redirects too"
        );
        reader.behaviour.redirects_www = None;
        return reader.note(
            kind::NO_EFFECT,
            TEMPORAL,
            message,
            "give the whole URL, or remove the annotation",
        );
    }
    if let Some((name, redirect)) = temporal
        .map(|to| (TEMPORAL, to))
        .or(permanent.map(|to| (PERMANENT, to)))
    {
        reader.add(name, Effect::Redirect(redirect));
    }
}

/// nginx takes the usual status in place of one that is out of range.
fn fixed(reader: &mut AnnotationReader, name: &str, usual: u16, highest: u16) -> Option<Redirect> {
    let url = reader.take(name)?;
    let given = reader.number(&format!("{name}-code"));
    let status = given.filter(|status| (300..=highest).contains(status)).unwrap_or(usual);

    // It is taken apart as text, so that nginx's variables stay where they are.
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let mut redirect = Redirect {
        query: Some(query.to_owned()),
        ..Redirect::to_path(status, address)
    };
    if let Some((scheme, rest)) = address.split_once("://") {
        let (authority, path) = rest.find('/').map_or((rest, "/"), |slash| rest.split_at(slash));
        let with_port = authority
            .rsplit_once(':')
            .and_then(|(host, port)| Some((host, port.parse().ok()?)));
        redirect.scheme = Some(scheme.to_owned());
        redirect.hostname = Some(with_port.map_or(authority, |(host, _)| host).to_lowercase());
        redirect.port = with_port.map(|(_, port)| port);
        redirect.path = Some(Rewrite::Full(path.to_owned()));
    }
    Some(redirect)
}

/// From `redirect_to_https` in rootfs/etc/nginx/lua/lua_ingress.lua.
fn to_https(reader: &mut AnnotationReader) {
    let with_certificate = reader.flag_or_setting("ssl-redirect").unwrap_or(true);
    let is_forced = reader.flag_or_setting("force-ssl-redirect") == Some(true);
    let keeps_slash = reader.flag_or_setting("preserve-trailing-slash") == Some(true);
    reader.behaviour.forces_https = is_forced;
    if is_forced || with_certificate {
        let redirect = Redirect {
            status: reader.settings.redirect_status(),
            scheme: Some("https".to_owned()),
            drops_closing_slash: !keeps_slash,
            ..Redirect::default()
        };
        let believes_forwarded_scheme = reader.settings.switch("use-forwarded-headers") == Some(true);
        let name = if is_forced {
            "force-ssl-redirect"
        } else {
            "ssl-redirect"
        };
        reader.add(
            name,
            Effect::RequireHttps(RequireHttps {
                redirect,
                believes_forwarded_scheme,
            }),
        );
    }
}
