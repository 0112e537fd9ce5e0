//! `canary` and `canary-*`: which requests go to the canary. `hosts/canaries.rs` finds whose requests they are.

use super::claims::Claims;
use super::headers::is_header_name;
use crate::controllers::nginx::pattern;
use crate::model::code;
use crate::overlay::gateway_api::plan::{Behaviour, HeaderTest, Split};
use crate::wording::listed_up_to;

const HEAVIEST: u32 = 1_000_000;
/// ingress-nginx reads these on a canary too.
const OWN: [&str; 6] = [
    "affinity",
    "load-balance",
    "service-upstream",
    "session-cookie",
    "upstream-hash-by",
    "upstream-hash-by-subset",
];

pub fn read(claims: &mut Claims, behaviour: &mut Behaviour) {
    if claims.flag("canary") != Some(true) {
        return;
    }
    let mut tests = by_header(claims);
    tests.extend(by_cookie(claims));
    let total = claims.number("canary-weight-total").unwrap_or(100).max(100);
    let mut weight = claims.number("canary-weight").unwrap_or(0).min(total);
    if total > HEAVIEST {
        claims.cannot(
            "canary-weight",
            format!("a backend's weight is at most {HEAVIEST}"),
            "scale the weights down",
        );
        weight = 0;
    }
    // With no weight, the rest go to the primary anyway.
    while weight == 0 && tests.last().is_some_and(|test| !test.picks_canary) {
        tests.pop();
    }
    behaviour.canary = Some(Split { tests, weight, total });

    let ignored: Vec<&str> = claims
        .unclaimed
        .keys()
        .copied()
        .filter(|name| !OWN.iter().any(|own| name.starts_with(own)))
        .collect();
    if let Some(first) = ignored.first() {
        let message = format!(
            "a canary takes its primary's annotations, so its own {} had no effect",
            listed_up_to(8, ignored.iter())
        );
        claims.differs(code::ROUTE_OTHER_ANNOTATIONS, first, message, "they can be removed");
    }
    ignored.iter().for_each(|name| _ = claims.take(name));
}

fn by_header(claims: &mut Claims) -> Vec<HeaderTest> {
    let (value, regex) = (
        claims.take("canary-by-header-value"),
        claims.take("canary-by-header-pattern"),
    );
    let Some(header) = claims.take("canary-by-header") else {
        return Vec::new();
    };
    if !is_header_name(header) || value.or(regex).is_some_and(|text| text.len() > 4000) {
        claims.cannot(
            "canary-by-header",
            "canary-by-header names no header that a route can match",
            "correct it",
        );
        return Vec::new();
    }
    // nginx looks `X_Beta` up as the variable that `X-Beta` sets, and drops headers with an underscore.
    let header = header.replace('_', "-");
    let test = |value: String, is_regex, picks_canary| HeaderTest {
        header: header.clone(),
        value,
        is_regex,
        picks_canary,
    };
    match (value, regex) {
        (Some(value), _) => vec![test(value.to_owned(), false, true)],
        (None, Some(regex)) if pattern::is_portable(regex) => {
            needs_regex_match(claims, "canary-by-header-pattern");
            vec![test(format!(".*(?:{regex}).*"), true, true)]
        }
        (None, Some(_)) => {
            claims.cannot(
                "canary-by-header-pattern",
                "canary-by-header-pattern needs PCRE, which gateways lack",
                "simplify it",
            );
            Vec::new()
        }
        (None, None) => vec![
            test("always".to_owned(), false, true),
            test("never".to_owned(), false, false),
        ],
    }
}

fn by_cookie(claims: &mut Claims) -> Vec<HeaderTest> {
    let Some(cookie) = claims.take("canary-by-cookie") else {
        return Vec::new();
    };
    if !is_header_name(cookie) {
        claims.cannot("canary-by-cookie", "canary-by-cookie names no cookie", "correct it");
        return Vec::new();
    }
    needs_regex_match(claims, "canary-by-cookie");
    let test = |word: &str, picks_canary| {
        let value = format!(
            "^(.*; *)?(?i:{})={word}(;.*)?$",
            regex::escape(cookie).replace(r"\-", "-")
        );
        HeaderTest {
            header: "Cookie".to_owned(),
            value,
            is_regex: true,
            picks_canary,
        }
    };
    vec![test("always", true), test("never", false)]
}

fn needs_regex_match(claims: &mut Claims, name: &str) {
    let message = format!("{name} becomes a header match by regular expression, which is optional in Gateway API");
    claims.differs(
        code::ROUTE_POLICY_DIFFERS,
        name,
        message,
        "check that the implementation has it",
    );
}
