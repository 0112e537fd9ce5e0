//! How two answers to one request differ.

use std::sync::Arc;

use super::answer::{self, Answer, Reply};
use super::headers::HeaderChanges;
use super::kind::{self, RouteKind};
use super::login_servers;
use super::matching::PathMatch;
use super::policy::{CertificateDemand, ClientAddress, Effect, Policy};
use super::probes::Edge;
use super::request::Request;
use super::table::{Backend, RuleSource, ServerCertificate, Tls};
use super::url_path;

pub const HSTS: &str = "Strict-Transport-Security";

/// Empty if they are the same, or if one of the tables does not tell. `kind::OPENED` stands alone.
pub fn differences(request: &Request, edge: Edge, before: &Answer, after: &Answer) -> Vec<RouteKind> {
    if is_opened(request, before, after) {
        return vec![kind::OPENED];
    }
    if matches!(before.reply, Reply::Unknown) || matches!(after.reply, Reply::Unknown) {
        return Vec::new();
    }
    // A wider host's listener may take the connection, and have no route for it.
    let had_no_certificate = certificate(before).is_none_or(|old| old.secret.is_none())
        && matches!(before.tls, Some(Tls::Fallback(_) | Tls::Unknown));
    if request.is_https
        && (matches!(after.tls, None | Some(Tls::NoListener)) || (had_no_certificate && after.rule.is_none()))
    {
        let had_https = !matches!(before.tls, None | Some(Tls::NoListener | Tls::Unknown)) && !before.is_unserved();
        return if had_https { vec![kind::NO_HTTPS] } else { Vec::new() };
    }
    let mut kinds = Vec::new();
    if let (Some(old), Some(new)) = (certificate(before), certificate(after))
        && let Some(has) = &new.secret
        && old
            .secret
            .as_ref()
            .map_or(matches!(before.tls, Some(Tls::Fallback(_))), |had| {
                had != has && !new.alternatives.contains(had)
            })
        && !before.is_unserved()
    {
        kinds.push(kind::CERTIFICATE);
    }
    match same_reply(request, before, after) {
        Some(slight) => kinds.extend(slight),
        None => kinds.push(cause(edge, before, after)),
    }
    // Another host may answer all of its oddly spelt paths, and that does not say how they are read.
    if edge == Edge::Spelling && kinds.contains(&kind::OTHER_HOST) {
        kinds.push(kind::PATH_SPELLING);
    }
    kinds
}

pub fn certificate<'t>(answer: &Answer<'t>) -> Option<&'t ServerCertificate> {
    match answer.tls? {
        Tls::Terminated(certificate) | Tls::Fallback(certificate) => Some(certificate),
        _ => None,
    }
}

fn host_name<'t>(answer: &Answer<'t>) -> Option<&'t str> {
    answer.host.map(|host| host.name.text())
}

/// Whether a backend now gets a request that was refused, or gets it without a guard that it had to pass.
pub fn is_opened(request: &Request, before: &Answer, after: &Answer) -> bool {
    let may_be_served = match &after.reply {
        Reply::Forward(..) | Reply::PassedThrough(_) => true,
        Reply::Unknown => after.rule.is_some(),
        _ => false,
    };
    let is_kept = |old: &Effect| after.passed.iter().any(|new| is_same_guard(old, &new.effect));
    let would_stop = |policy: &Arc<Policy>| match &policy.effect {
        list if list.is_address_list() && request.client.is_some() => answer::keeps_out(policy, request),
        fixed @ Effect::Fixed(_) => fixed.is_guard() && answer::keeps_out(policy, request),
        Effect::ClientCertificate(_) if !request.is_https => false,
        other => other.is_guard() && !is_kept(other),
    };
    // Such a request may have been answered before it came to its rule's guards, or have no address for them to judge.
    let has_strayed = matches!(before.reply, Reply::Redirect(..)) || host_name(before) != host_name(after);
    may_be_served
        && (matches!(before.reply, Reply::Refused(..))
            || (has_strayed
                && before
                    .rule
                    .is_some_and(|rule| rule.reached_policies().iter().any(would_stop)))
            || before.open_questions().any(|guard| !is_kept(&guard.effect))
            || (escapes_its_rewrite(after) && !has_same_backend_path(before, after)))
}

pub fn is_same_guard(old: &Effect, new: &Effect) -> bool {
    match (old, new) {
        (Effect::Passwords(old), Effect::Passwords(new)) => old.secret == new.secret,
        (Effect::Login(old), Effect::Login(new)) => {
            login_servers::ask_the_same(old, new) && old.headers.iter().all(|header| new.headers.contains(header))
        }
        (Effect::ClientCertificate(old), Effect::ClientCertificate(new)) => {
            old.demand == new.demand && (old.authority == new.authority || old.demand == CertificateDemand::Unverified)
        }
        (Effect::Rate(old, _), Effect::Rate(new, _)) => {
            (old.requests, old.seconds) == (new.requests, new.seconds) && new.burst <= old.burst
        }
        (Effect::Connections(old, _), Effect::Connections(new, _)) => old == new,
        _ => old == new,
    }
}

/// A rewrite to `/public/$1` keeps clients below `/public`, unless `..` is resolved only after it, or its
/// expression misses a path that the rule takes.
fn escapes_its_rewrite(answer: &Answer) -> bool {
    let Reply::Forward(_, path) = &answer.reply else {
        return false;
    };
    let leaves = |folder: &str| !format!("{}/", url_path::resolve(&url_path::decode(path)).0).starts_with(folder);
    let is_left =
        |effect: &Effect| matches!(effect, Effect::Rewrite(rewrite) if rewrite.confinement().is_some_and(leaves));
    answer.passed.iter().any(|policy| is_left(&policy.effect))
}

fn has_same_backend_path(before: &Answer, after: &Answer) -> bool {
    let resolved = |path: &str| url_path::resolve(&url_path::decode(path)).0;
    match (&before.reply, &after.reply) {
        (Reply::Forward(old, old_path), Reply::Forward(new, new_path)) => {
            same_shares(old, new) && resolved(old_path) == resolved(new_path)
        }
        _ => false,
    }
}

/// None if the replies are not alike. Otherwise what little differs.
fn same_reply(request: &Request, before: &Answer, after: &Answer) -> Option<Vec<RouteKind>> {
    let same = |is_same: bool| is_same.then(Vec::new);
    match (&before.reply, &after.reply) {
        _ if before.is_unserved() && after.is_unserved() => same(before.open_questions().next().is_none()),
        (Reply::Status(old) | Reply::Refused(old, _), Reply::Status(new) | Reply::Refused(new, _)) => same(old == new),
        (Reply::Fixed(old), Reply::Fixed(new)) => same((old.status, &old.body) == (new.status, &new.body)),
        (Reply::Preflight, Reply::Preflight) => same(true),
        (Reply::PassedThrough(old), Reply::PassedThrough(new)) => same(old.is_same_as(new)),
        (Reply::Forward(old, old_path), Reply::Forward(new, new_path)) => {
            same(old_path == new_path && same_shares(old, new) && has_same_policies(before, after))
        }
        (Reply::Redirect(old, old_location), Reply::Redirect(new, new_location)) => {
            let mut kinds = Vec::new();
            match (new_location.strip_prefix(old_location)?, request.query) {
                ("", _) => {}
                ("/", _) => kinds.push(kind::CLOSING_SLASH),
                (rest, Some(query)) if rest.strip_prefix('?') == Some(query) => kinds.push(kind::QUERY),
                _ => return None,
            }
            if old.status != new.status {
                kinds.push(kind::REDIRECT_STATUS);
            }
            let has_headers = |answer: &Answer| {
                answer
                    .passed
                    .iter()
                    .any(|policy| matches!(policy.effect, Effect::ResponseHeaders(_) | Effect::Cors(_)))
            };
            if has_headers(before) && !has_headers(after) {
                kinds.push(kind::REDIRECT_HEADERS);
            }
            Some(kinds)
        }
        _ => None,
    }
}

fn same_shares(old: &[Backend], new: &[Backend]) -> bool {
    let used = |backend: &&Backend| backend.weight > 0;
    let total = |backends: &[Backend]| backends.iter().map(|backend| u64::from(backend.weight)).sum::<u64>();
    let is_same = |(a, b): (&Backend, &Backend)| {
        a.is_same_as(b) && u64::from(a.weight) * total(new) == u64::from(b.weight) * total(old)
    };
    old.iter().filter(used).count() == new.iter().filter(used).count()
        && old.iter().filter(used).zip(new.iter().filter(used)).all(is_same)
}

/// For two requests that both reach a backend.
fn has_same_policies(before: &Answer, after: &Answer) -> bool {
    let (old, new) = (
        || before.passed.iter().map(|policy| &policy.effect),
        || after.passed.iter().map(|policy| &policy.effect),
    );
    let is_compared = |effect: &&Effect| {
        matches!(
            effect,
            Effect::Cors(_)
                | Effect::UpstreamHost(_)
                | Effect::BodySize(_)
                | Effect::BackendTls(_)
                | Effect::UnverifiedTls
        )
    };
    let (old_request, old_response) = HeaderChanges::of(old());
    let (new_request, mut new_response) = HeaderChanges::of(new());
    // A table does not hold the controller's own.
    if !old_response.set.iter().any(|(name, _)| name.eq_ignore_ascii_case(HSTS)) {
        new_response.set.retain(|(name, _)| name != HSTS);
    }
    old()
        .filter(is_compared)
        .all(|effect| new().any(|other| other == effect))
        && after
            .open_questions()
            .all(|guard| old().any(|other| is_same_guard(other, &guard.effect)))
        && old_request.values().eq(new_request.values())
        && old_request
            .remove
            .iter()
            .all(|old| new_request.remove.iter().any(|new| new.eq_ignore_ascii_case(old)))
        && old_response == new_response
}

/// Why two replies are not alike.
fn cause(edge: Edge, before: &Answer, after: &Answer) -> RouteKind {
    let name = |answer: &Answer| host_name(answer).map(str::len);
    // One redirect with no host may stand for those of many.
    let is_shared = host_name(after) == Some("")
        && matches!((&before.reply, &after.reply), (Reply::Redirect(..), Reply::Redirect(to, _)) if to.hostname.is_none());
    let is_other_host = after.rule.is_some() && host_name(before) != host_name(after) && !is_shared;
    let is_regex = |answer: &Answer| answer.rule.is_some_and(|rule| matches!(rule.path, PathMatch::Regex(_)));
    let is_forwarded = |effect: &Effect| {
        effect
            .client_address()
            .is_some_and(|source| *source != ClientAddress::Peer)
    };
    let was_unlisted = before.rule.is_some_and(|rule| {
        rule.forward().is_none() && rule.source != RuleSource::Snippet && rule.listed_path().is_none()
    });
    if is_other_host {
        let is_wildcard = |answer: &Answer| answer.host.is_some_and(|host| host.name.text().starts_with('*'));
        let was_wider = before.host.is_none_or(|host| host.name.text().is_empty())
            || (is_wildcard(before) && name(before) < name(after));
        return if is_wildcard(after) && was_wider {
            kind::WILDCARD_DEPTH
        } else {
            kind::OTHER_HOST
        };
    }
    match (&before.reply, &after.reply, edge) {
        (_, _, Edge::ClosingDot) => kind::CLOSING_DOT,
        (Reply::Preflight, Reply::Redirect(..), _) => kind::REDIRECT_HEADERS,
        (
            Reply::Refused(..) | Reply::Status(404) | Reply::Preflight,
            Reply::Status(404) | Reply::Refused(404, _),
            _,
        ) if was_unlisted => kind::UNLISTED_PATH,
        (_, _, Edge::EncodedSlash) => kind::ENCODED_SLASH,
        (_, _, Edge::Spelling) => kind::PATH_SPELLING,
        (_, Reply::Redirect(..), Edge::ForwardedScheme) => kind::FORWARDED_SCHEME,
        (_, Reply::Refused(403, by), _)
            if by.effect.is_address_list() && before.passed.iter().any(|policy| is_forwarded(&policy.effect)) =>
        {
            kind::CLIENT_ADDRESS
        }
        (Reply::Refused(..), Reply::Redirect(..) | Reply::Refused(..) | Reply::Status(_) | Reply::Preflight, _) => {
            kind::REFUSAL_STATUS
        }
        (Reply::Redirect(to, _), Reply::Refused(_, by), _)
            if to.only_goes_to_https() && by.effect.is_address_list() =>
        {
            kind::GUARD_ORDER
        }
        (_, _, Edge::LetterCase) => kind::LETTER_CASE,
        (_, _, Edge::OpenEnd) => kind::OPEN_END,
        (_, _, Edge::RegexDot) => kind::REGEX_DOT,
        (Reply::Status(500), Reply::Forward(..), _) => kind::EMPTY_REWRITE,
        (Reply::Status(404), _, _) => kind::NOW_SERVED,
        _ if edge == Edge::Overlap || (is_regex(before) && is_regex(after)) => kind::RANK,
        _ => kind::OTHER_ANSWER,
    }
}
