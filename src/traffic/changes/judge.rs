//! What it means that one request gets two answers.

use super::ChangeKind;
use crate::routing::compare::{certificate, is_opened, is_same_guard};
use crate::routing::{Answer, Backend, ClientAddress, Effect, Policy, Reply, Request, decode};
use crate::traffic::survey::Handling;

/// What becomes of a request, whatever the details.
#[derive(Clone, Copy, PartialEq)]
enum Course {
    Passed,
    ToHttps,
    /// By the proxy itself.
    Answered,
    Refused,
    Unserved,
}

fn course(request: &Request, answer: &Answer) -> Course {
    match &answer.reply {
        Reply::Redirect(to, _) if to.only_goes_to_https() && !request.is_https => Course::ToHttps,
        Reply::Unknown if answer.rule.is_none() => Course::Unserved,
        Reply::Forward(..) | Reply::PassedThrough(_) | Reply::Unknown => Course::Passed,
        Reply::Redirect(..) | Reply::Fixed(_) | Reply::Preflight | Reply::Status(..400) => Course::Answered,
        Reply::Refused(..) => Course::Refused,
        Reply::NoListener | Reply::Status(_) => Course::Unserved,
    }
}

/// Whether the request gets something, or is kept from it on purpose.
fn is_served(request: &Request, one: &Handling) -> bool {
    let answer = |request: &Request| one.proxy.table_for(request.is_https).answer(request);
    let over_https = Request {
        is_https: true,
        ..*request
    };
    match course(request, &one.answer) {
        // A redirect to nothing serves nobody.
        Course::ToHttps => course(&over_https, &answer(&over_https)) != Course::Unserved,
        Course::Refused => one.answer.rule.is_some_and(|rule| rule.forward().is_some()),
        other => other != Course::Unserved,
    }
}

/// None without TLS to the backend, and otherwise whether its certificate is verified.
fn backend_tls(answer: &Answer) -> Option<bool> {
    let is_verified = |effect: &Effect| match effect {
        Effect::BackendTls(_) => Some(true),
        Effect::UnverifiedTls => Some(false),
        _ => None,
    };
    answer
        .passed
        .iter()
        .filter_map(|policy| is_verified(&policy.effect))
        .max()
}

/// Where one side has no proxy for the host.
pub fn alone(request: &Request, one: &Handling, kind: ChangeKind) -> Option<ChangeKind> {
    is_served(request, one).then_some(kind)
}

/// None if nothing that counts differs.
pub fn between(request: &Request, old: &Handling, new: &Handling) -> Option<ChangeKind> {
    let (before, after) = (&old.answer, &new.answer);
    // Its listeners and the routes that they share are out of sight.
    let is_out_of_sight = !old.proxy.is_in_input || !new.proxy.is_in_input;
    let is_one_proxy = old.proxy.is_same_as(new.proxy);
    if is_opened(request, before, after) {
        return Some(of_lost_guard(before, after));
    }
    if is_one_proxy && judges_another_address(before, after) {
        return Some(ChangeKind::MayLoseGuard);
    }
    let (was_served, is_still_served) = (is_served(request, old), is_served(request, new));
    // A default certificate that somebody has chosen is there to be used.
    let has_secret = |answer| certificate(answer).is_some_and(|one| one.secret.is_some());
    let loses_certificate =
        !after.has_own_certificate() && (before.has_own_certificate() || (has_secret(before) && !has_secret(after)));
    match (course(request, before), course(request, after)) {
        _ if request.is_https
            && was_served
            && loses_certificate
            && new.proxy.is_in_input
            && is_served_at_all(request, new) =>
        {
            Some(ChangeKind::LosesTls)
        }
        (Course::ToHttps, Course::Passed) | (Course::Passed, Course::ToHttps) if is_out_of_sight && !is_one_proxy => {
            None
        }
        (Course::ToHttps, Course::Passed) => Some(ChangeKind::LosesTls),
        (Course::Unserved, Course::Passed) if was_kept_out(request, old) => Some(ChangeKind::LosesGuard),
        // Whatever certificate the proxy had, it was not this host's.
        _ if request.is_https && was_served && !is_still_served && is_served_at_all(request, new) => {
            Some(if is_one_proxy {
                ChangeKind::LosesTls
            } else {
                ChangeKind::Slight
            })
        }
        (Course::Refused, Course::Unserved) | (Course::Unserved, Course::Refused) => None,
        _ if !was_served && !is_still_served => None,
        (Course::Refused, Course::ToHttps) | (Course::ToHttps, Course::Refused) => Some(ChangeKind::Slight),
        _ if !was_served => Some(ChangeKind::Appears),
        _ if !is_still_served => Some(ChangeKind::Vanishes),
        (Course::Passed, Course::Passed) if is_one_proxy && backend_tls(after) < backend_tls(before) => {
            Some(ChangeKind::LosesTls)
        }
        (Course::Passed, Course::Passed) => when_both_pass(before, after),
        (Course::Passed, Course::Refused) => Some(ChangeKind::GainsGuard),
        (Course::Refused, Course::Refused) => None,
        _ => when_one_answers(before, after, is_one_proxy),
    }
}

/// Over either scheme.
fn is_served_at_all(request: &Request, one: &Handling) -> bool {
    [true, false].into_iter().any(|is_https| {
        let request = Request { is_https, ..*request };
        let answer = one.proxy.table_for(is_https).answer(&request);
        !matches!(course(&request, &answer), Course::Unserved | Course::ToHttps)
    })
}

/// Whether a rule refused the request, or it found no rule only because of its address.
fn was_kept_out(request: &Request, old: &Handling) -> bool {
    if matches!(old.answer.reply, Reply::Status(401 | 403)) {
        return true;
    }
    let from_any = Request {
        client: None,
        ..*request
    };
    let rule = old.proxy.table_for(request.is_https).answer(&from_any).rule;
    rule.is_some_and(|rule| rule.conditions.iter().any(|one| one.client_ranges().is_some()))
}

/// Whether an address list now takes the client's address from a header, or from another, which a client may write.
fn judges_another_address(before: &Answer, after: &Answer) -> bool {
    let [old, new] = [before, after].map(|answer| {
        let mut effects = answer.rule?.effects();
        effects.find(|effect| effect.is_address_list())?.client_address()
    });
    old.zip(new)
        .is_some_and(|(old, new)| old != new && *new != ClientAddress::Peer)
}

/// The guards of the first that the second does not have as they are.
fn lacking<'a>(first: &'a Answer, second: &'a Answer) -> impl Iterator<Item = &'a Policy> {
    let is_kept = |guard: &Policy| {
        second
            .passed
            .iter()
            .any(|other| is_same_guard(&guard.effect, &other.effect))
    };
    first.open_questions().filter(move |guard| !is_kept(guard))
}

fn is_unread(guard: &Policy) -> bool {
    matches!(guard.effect, Effect::Unread { .. })
}

fn of_lost_guard(before: &Answer, after: &Answer) -> ChangeKind {
    let has_successor = |old: &Policy| {
        let is_alike = |new: &Policy| std::mem::discriminant(&new.effect) == std::mem::discriminant(&old.effect);
        is_unread(old) || lacking(after, before).any(|new| is_alike(new) || is_unread(new))
    };
    let mut lost = lacking(before, after).peekable();
    match lost.peek().is_some() && !matches!(before.reply, Reply::Refused(..)) && lost.all(has_successor) {
        true => ChangeKind::MayLoseGuard,
        false => ChangeKind::LosesGuard,
    }
}

fn when_both_pass(before: &Answer, after: &Answer) -> Option<ChangeKind> {
    // Such as `satisfy: any`, or a snippet with `allow all`.
    if before.passed.iter().any(|policy| policy.effect.is_guard()) && lacking(after, before).any(is_unread) {
        return Some(ChangeKind::MayLoseGuard);
    }
    let is_same = match (&before.reply, &after.reply) {
        (Reply::Forward(old, old_path), Reply::Forward(new, new_path)) if have_same_shares(old, new) => {
            if decode(old_path) != decode(new_path) {
                return Some(ChangeKind::OtherPath);
            }
            true
        }
        (Reply::PassedThrough(old), Reply::PassedThrough(new)) => old.is_same_as(new),
        (Reply::Unknown, Reply::Unknown) => before.to_string() == after.to_string(),
        _ => false,
    };
    let secret = |answer| certificate(answer).and_then(|certificate| certificate.secret.as_ref());
    match lacking(after, before).map(is_unread).min() {
        _ if !is_same => Some(ChangeKind::OtherBackend),
        Some(false) => Some(ChangeKind::GainsGuard),
        Some(true) => Some(ChangeKind::Slight),
        None => secret(before)
            .zip(secret(after))
            .and_then(|(old, new)| (old != new).then_some(ChangeKind::Slight)),
    }
}

/// In any order. A port that the input does not show may be any.
fn have_same_shares(old: &[Backend], new: &[Backend]) -> bool {
    let is_alike = |a: &Backend, b: &Backend| {
        a.is_same_as(b) || (a.service == b.service && a.subset == b.subset && (a.port.is_none() || b.port.is_none()))
    };
    let share = |of: &Backend, all: &[Backend]| {
        let sum = |is_counted: &dyn Fn(&&Backend) -> bool| -> u128 {
            all.iter().filter(is_counted).map(|one| u128::from(one.weight)).sum()
        };
        (sum(&|one| is_alike(one, of)), sum(&|_| true))
    };
    old.iter().chain(new).all(|backend| {
        let ((old_part, old_total), (new_part, new_total)) = (share(backend, old), share(backend, new));
        old_part * new_total == new_part * old_total
    })
}

fn when_one_answers(before: &Answer, after: &Answer, is_one_proxy: bool) -> Option<ChangeKind> {
    let page = |location: &str| {
        location
            .split('?')
            .next()
            .map(|page| page.trim_end_matches('/').to_owned())
    };
    match (&before.reply, &after.reply) {
        _ if before.to_string() == after.to_string() => None,
        (Reply::Redirect(old, was), Reply::Redirect(new, now)) if (old.status, was) == (new.status, now) => None,
        // Proxies have their own statuses, and their own ways with a query and a closing slash.
        (Reply::Redirect(_, old), Reply::Redirect(_, new)) if !is_one_proxy && page(old) == page(new) => {
            Some(ChangeKind::Slight)
        }
        (Reply::Preflight, Reply::Redirect(..)) | (Reply::Redirect(..), Reply::Preflight) => Some(ChangeKind::Slight),
        _ => Some(ChangeKind::OtherAnswer),
    }
}
