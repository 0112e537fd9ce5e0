//! A difference between two answers, in words.

use crate::model::{ExampleRequest, Problem, Severity};
use crate::routing::compare::certificate;
use crate::routing::kind::{self, RouteKind};
use crate::routing::{Answer, PathMatch, Reply, Request};
use crate::wording::{Command, listed};

const NO_HARM: &str = "check that it does no harm";
const NO_CLIENT: &str = "check that no client depends on it";

/// Most hosts have these, so one finding names many.
pub fn is_widespread(kind: RouteKind) -> bool {
    [
        kind::CLIENT_ADDRESS,
        kind::CLOSING_DOT,
        kind::CLOSING_SLASH,
        kind::ENCODED_SLASH,
        kind::FORWARDED_SCHEME,
        kind::GUARD_ORDER,
        kind::NO_HTTPS,
        kind::OTHER_HOST,
        kind::PATH_SPELLING,
        kind::REFUSAL_STATUS,
        kind::REDIRECT_HEADERS,
        kind::REDIRECT_STATUS,
        kind::UNLISTED_PATH,
    ]
    .contains(&kind)
}

/// These lie in how a request is read or answered, so they hold for paths that the check did not try.
pub fn is_of_any_path(kind: RouteKind) -> bool {
    [
        kind::CLOSING_DOT,
        kind::ENCODED_SLASH,
        kind::GUARD_ORDER,
        kind::NO_HTTPS,
        kind::OTHER_HOST,
        kind::PATH_SPELLING,
        kind::QUERY,
        kind::REFUSAL_STATUS,
        kind::WILDCARD_DEPTH,
    ]
    .contains(&kind)
}

/// `answering` is the host whose route now answers.
pub fn problem(kind: RouteKind, before: &Answer, after: &Answer, answering: &str) -> Problem {
    let warning = |message: &str, help: &str| Problem::new(message).help(help);
    let note = |message: &str, help: &str| warning(message, help).with_severity(Severity::Note);
    let was_regex = before.rule.is_some_and(|rule| matches!(rule.path, PathMatch::Regex(_)));
    match (kind, &before.reply, &after.reply) {
        (kind::NO_HTTPS, ..) => warning(
            "nginx also answered over HTTPS, with its default certificate, and the Gateway has no certificate to do so",
            &format!(
                "if clients use that, add {}",
                Command::set("gateway-api.defaultCertificate", "NAMESPACE/NAME")
            ),
        ),
        (kind::CERTIFICATE, ..) => warning(
            "the Gateway's listener takes it with another certificate",
            "check that it covers the host",
        ),
        (kind::WILDCARD_DEPTH, ..) => warning(
            "a route's wildcard takes any number of labels, where the Ingress's took one",
            NO_HARM,
        ),
        (kind::OTHER_HOST, ..) => warning(
            &format!("{answering} may now answer for it"),
            "test it at the new address",
        ),
        (kind::CLOSING_DOT, ..) => note("its wildcard no longer takes a name with a closing dot", NO_CLIENT),
        (kind::REDIRECT_STATUS, Reply::Redirect(was, _), Reply::Redirect(now, _)) => {
            let change = match (was.status, now.status) {
                (308, now) => format!("a redirect is now {now}, not 308, so a POST becomes a GET"),
                (307, now) => format!("a redirect's status 307 becomes {now}, so a POST becomes a GET"),
                (was, now) => format!("a redirect's status {was} becomes {now}"),
            };
            note(&change, "have clients that send a body use the final URL")
        }
        (kind::CLOSING_SLASH, ..) => note(
            "a redirect to HTTPS or to the other of www keeps a closing slash, which nginx dropped",
            "",
        ),
        (kind::QUERY, ..) => warning(
            "nginx's redirect dropped the request's query, which a route's may keep",
            NO_HARM,
        ),
        (kind::REDIRECT_HEADERS, ..) => warning(
            "a redirect no longer has the headers of CORS or of the controller, and a CORS preflight is redirected too",
            "have clients use the final URL",
        ),
        (kind::FORWARDED_SCHEME, ..) => warning(
            "a request that X-Forwarded-Proto marks as HTTPS is now redirected to HTTPS, which loops behind a balancer that ends TLS",
            "have such a balancer speak HTTPS to the Gateway",
        ),
        (kind::LETTER_CASE, ..) if was_regex => warning(
            "nginx read its paths as regular expressions, in any letter case; now case counts",
            NO_CLIENT,
        ),
        (kind::OPEN_END, ..) if was_regex => warning(
            "nginx read its paths as regular expressions, which are open at the end; the routes match whole segments",
            NO_CLIENT,
        ),
        (kind::OPEN_END, ..) => warning(
            "its paths were compared letter by letter, and the routes match whole segments",
            NO_CLIENT,
        ),
        (kind::REGEX_DOT, ..) => warning(
            "nginx read its paths as regular expressions, where a dot is any character",
            NO_CLIENT,
        ),
        (kind::RANK, ..) => warning(
            "of two paths that take a request, the other now has the higher rank",
            "make the one that must win longer",
        ),
        (kind::PATH_SPELLING, ..) => note("`//`, `..` and escapes in a path are read otherwise", ""),
        (kind::ENCODED_SLASH, _, Reply::Refused(400, _) | Reply::Status(500..)) => warning(
            "a path with `%2F` is now refused where it could pass a guard or leave a rewrite's target",
            NO_CLIENT,
        ),
        (kind::ENCODED_SLASH, _, Reply::Redirect(..)) if after.rule.is_none() => note(
            "a path with `%2F` is now redirected to the one with a slash, so that it passes no guard",
            "for clients that need `%2F`, as those of GitLab do, set `path.escapedSlashesAction` in a ClientTrafficPolicy of a listener whose hosts guard all their paths alike",
        ),
        (kind::REFUSAL_STATUS, _, Reply::Redirect(..)) => {
            note("a request that was refused at once is now redirected first", "")
        }
        (kind::REFUSAL_STATUS, ..) => note("a request that was refused now gets another answer from the proxy", ""),
        (kind::GUARD_ORDER, ..) => note(
            "a client that an address list refuses is no longer redirected to HTTPS first",
            "",
        ),
        (kind::ENCODED_SLASH, ..) => note("`%2F` in a path is no longer read as a slash", ""),
        (kind::NOW_SERVED, ..) => warning(
            "a request that got 404 is now answered, like those for the paths around it",
            NO_HARM,
        ),
        (kind::EMPTY_REWRITE, ..) => warning(
            "where its rewrite is empty nginx answered 500, and now the backend is asked",
            NO_HARM,
        ),
        (kind::UNLISTED_PATH, ..) => note(
            "a path that no rule takes gets 404, also where nginx first refused it or answered a CORS preflight",
            "",
        ),
        (kind::CLIENT_ADDRESS, ..) => warning(
            "its address list now also refuses requests that may be a balancer's own",
            "test from an address that it must let in",
        ),
        _ => warning("a request gets another answer", "test it at the new address"),
    }
}

pub fn example(kind: RouteKind, request: &Request, before: &Answer, after: &Answer) -> ExampleRequest {
    let told = |answer: &Answer| match certificate(answer).and_then(|certificate| certificate.secret.as_ref()) {
        Some(secret) if kind == kind::CERTIFICATE => format!("the certificate {secret}"),
        _ => answer.to_string(),
    };
    ExampleRequest {
        request: request.to_string(),
        before: if kind == kind::OPENED {
            with_address_lists(before)
        } else {
            told(before)
        },
        after: told(after),
    }
}

/// An answer names only the guards that its request came through and that the table cannot judge.
fn with_address_lists(answer: &Answer) -> String {
    let is_said = matches!(answer.reply, Reply::Refused(..)) || answer.open_questions().next().is_some();
    let policies = answer.rule.iter().flat_map(|rule| rule.reached_policies());
    let guards: Vec<&str> = policies
        .filter(|policy| policy.effect.is_guard())
        .map(|policy| policy.name.as_str())
        .collect();
    if is_said || guards.is_empty() {
        answer.to_string()
    } else {
        format!("{answer}, on a path with {}", listed(guards))
    }
}
