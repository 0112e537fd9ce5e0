//! `canary` and `canary-*`: which requests go to the canary. From rootfs/etc/nginx/lua/balancer.lua.

use super::reader::AnnotationReader;
use crate::controllers::nginx::pattern;
use crate::routing::read::ingress::source::Split;
use crate::routing::{Condition, Pattern, TextMatch, is_header_name, kind};
use crate::wording::listed_up_to;

/// Far above any use, and as much as a route's backend can weigh.
const HEAVIEST: u32 = 1_000_000;
const LONGEST_VALUE: usize = 4000;
/// ingress-nginx reads these on a canary too.
const OWN: [&str; 6] = [
    "affinity",
    "auth-tls",
    "load-balance",
    "service-upstream",
    "session-cookie",
    "upstream-hash-by",
];

pub fn read(reader: &mut AnnotationReader) {
    if reader.flag("canary") != Some(true) {
        return;
    }
    let mut tests = by_header(reader);
    tests.extend(by_cookie(reader));
    let mut total = reader.number("canary-weight-total").unwrap_or(100).max(100);
    let mut weight = reader.number("canary-weight").unwrap_or(0).min(total);
    if total > HEAVIEST {
        reader.unread(
            "canary-weight",
            format!("a backend's weight is at most {HEAVIEST}"),
            "scale the weights down",
        );
        (weight, total) = (0, 100);
    }
    // With no weight, the rest go to the primary anyway.
    while weight == 0 && tests.last().is_some_and(|(_, picks_canary)| !picks_canary) {
        tests.pop();
    }
    reader.behaviour.canary = Some(Split { tests, weight, total });

    let ignored: Vec<&str> = reader
        .untaken
        .keys()
        .copied()
        .filter(|name| !OWN.iter().any(|own| name.starts_with(own)))
        .collect();
    if let Some(first) = ignored.first() {
        let message = format!(
            "a canary takes its primary's annotations, so its own {} had no effect",
            listed_up_to(8, ignored.iter())
        );
        reader.note(kind::IGNORED_ANNOTATION, first, message, "they can be removed");
    }
    for name in ignored {
        reader.take(name);
    }
}

fn by_header(reader: &mut AnnotationReader) -> Vec<(Condition, bool)> {
    let (value, regex) = (
        reader.take("canary-by-header-value"),
        reader.take("canary-by-header-pattern"),
    );
    let Some(header) = reader.take("canary-by-header") else {
        return Vec::new();
    };
    if !is_header_name(header) || value.or(regex).is_some_and(|text| text.len() > LONGEST_VALUE) {
        reader.unread(
            "canary-by-header",
            "canary-by-header names no header that a route can match",
            "correct it",
        );
        return Vec::new();
    }
    // nginx looks `X_Beta` up as the variable that `X-Beta` sets, and drops headers with an underscore.
    let has = |wanted| Condition::Header(header.replace('_', "-"), wanted);
    let is = |value: &str| has(TextMatch::Exact(value.to_owned()));
    match (value, regex) {
        (Some(value), _) => vec![(is(value), true)],
        (None, Some(regex)) if pattern::is_portable(regex) => vec![(has(TextMatch::Regex(Pattern::new(regex))), true)],
        (None, Some(_)) => {
            reader.unread(
                "canary-by-header-pattern",
                "canary-by-header-pattern needs PCRE, which gateways lack",
                "simplify it",
            );
            Vec::new()
        }
        (None, None) => vec![(is("always"), true), (is("never"), false)],
    }
}

fn by_cookie(reader: &mut AnnotationReader) -> Vec<(Condition, bool)> {
    let Some(cookie) = reader.take("canary-by-cookie") else {
        return Vec::new();
    };
    if !is_header_name(cookie) {
        reader.unread("canary-by-cookie", "canary-by-cookie names no cookie", "correct it");
        return Vec::new();
    }
    let is = |value: &str| Condition::Cookie(cookie.to_owned(), value.to_owned());
    vec![(is("always"), true), (is("never"), false)]
}
