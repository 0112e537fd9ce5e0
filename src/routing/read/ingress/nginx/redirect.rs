//! Redirects: to a fixed URL, to HTTPS, and from `/` to the application's root.

use super::reader::AnnotationReader;
use super::rewrite::is_path_with_captures;
use crate::controllers::nginx::annotations::OWN_HOST;
use crate::controllers::nginx::pattern;
use crate::routing::kind::RouteKind;
use crate::routing::{Effect, Pattern, Redirect, RequireHttps, Rewrite, kind};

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

    Some(to_url(status, url, None))
}

/// That of a `rewrite` which keeps the path. Unlike `return`, it decodes the path.
pub fn whole_path() -> Rewrite {
    Rewrite::Captures {
        pattern: Pattern::of_location("/(.*)"),
        target: "/$1".to_owned(),
    }
}

/// How a route's redirect differs from a `rewrite` to this URL. The text goes on after the annotation's name.
pub fn rewrite_notes(url: &str) -> Vec<(RouteKind, &'static str)> {
    let mut notes = Vec::new();
    // nginx puts the query after a `$request_uri` that has it already.
    if url.ends_with("$request_uri") {
        notes.push((
            kind::QUERY,
            "redirected with the query twice, and now does with it once",
        ));
    }
    if url.contains("$request_uri") {
        notes.push((
            kind::PATH_SPELLING,
            "kept `//` and `..` in the path of its redirect, which may now be resolved",
        ));
    }
    notes
}

/// The URL is taken apart as text, and a variable that stands for no whole part of the request stays where it is.
/// `rewritten` is the expression of a `rewrite`, which has captures and keeps the request's query.
pub fn to_url(status: u16, url: &str, rewritten: Option<&Pattern>) -> Redirect {
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let kept = ["$request_uri", "$uri$is_args$args"]
        .iter()
        .find_map(|end| address.strip_suffix(end));
    let keeps_query = query.is_empty() && (kept.is_some() || (rewritten.is_some() && !url.ends_with('?')));
    let mut redirect = Redirect {
        status,
        query: (!keeps_query).then(|| query.to_owned()),
        ..Redirect::default()
    };

    let mut path = kept.unwrap_or(address);
    if let Some((scheme, rest)) = path.split_once("://") {
        let capture = rest.find("$1").filter(|_| rewritten.is_some());
        let (authority, rest) = rest.split_at(rest.find('/').into_iter().chain(capture).min().unwrap_or(rest.len()));
        let with_port = authority
            .rsplit_once(':')
            .and_then(|(host, port)| Some((host, port.parse().ok()?)));
        let hostname = with_port.map_or(authority, |(host, _)| host);
        redirect.scheme = (scheme != "$scheme").then(|| scheme.to_owned());
        redirect.hostname = match hostname {
            _ if OWN_HOST.contains(&hostname) => None,
            _ if hostname.contains("${") => Some(hostname.to_owned()),
            _ => Some(hostname.to_lowercase()),
        };
        redirect.port = with_port.map(|(_, port)| port);
        path = rest;
    }
    let captures = |pattern: &Pattern, target: String| {
        Some(Rewrite::Captures {
            pattern: pattern.clone(),
            target,
        })
    };
    redirect.path = match rewritten {
        _ if kept.is_some() && path.is_empty() => rewritten.map(|_| whole_path()),
        _ if kept.is_some() && is_path_with_captures(path) && !path.contains('$') => {
            captures(&Pattern::new("^(.*)"), format!("{path}$1"))
        }
        _ if kept.is_some() => Some(Rewrite::Full(format!("{path}$request_uri"))),
        Some(pattern) if path.contains('$') && is_path_with_captures(path) => captures(pattern, path.to_owned()),
        _ => Some(Rewrite::Full(if path.is_empty() { "/" } else { path }.to_owned())),
    };
    redirect
}

/// From `redirect_to_https` in rootfs/etc/nginx/lua/lua_ingress.lua.
fn to_https(reader: &mut AnnotationReader) {
    let with_certificate = reader.flag_or_setting("ssl-redirect").unwrap_or(true);
    let is_forced = reader.flag_or_setting("force-ssl-redirect") == Some(true);
    let keeps_slash = reader.flag_or_setting("preserve-trailing-slash") == Some(true);
    reader.behaviour.forces_https = is_forced;
    if is_forced || with_certificate {
        let redirect = Redirect {
            drops_closing_slash: !keeps_slash,
            ..Redirect::to_https(reader.settings.redirect_status())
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
