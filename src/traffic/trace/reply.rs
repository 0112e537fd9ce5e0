//! What a table's answer means for the way of a request, whatever the router.

use super::walk::{End, Fate, Walk};
use crate::routing::{Action, Answer, Backend, Effect, Redirect, Reply, Request};

/// Tells what the rule's policies do to the request, and returns the backends that it goes on to.
pub fn backends<'t>(walk: &mut Walk, answer: &Answer<'t>) -> Result<&'t [Backend], End> {
    remark_on_policies(walk, answer);
    let request = walk.request;
    Err(match &answer.reply {
        Reply::Forward(backends, _) => return Ok(backends),
        Reply::PassedThrough(backend) => return Ok(std::slice::from_ref(backend)),
        Reply::Redirect(to, location) => redirected(request, to, location).redirect(to.status, location),
        Reply::Refused(_, policy) if policy.effect.is_address_list() && may_satisfy_any(answer) => {
            End::leaves(format!(
                "at {}, which refuses the client unless satisfy lets a login do",
                policy.name
            ))
        }
        Reply::Refused(status, policy) => {
            walk.guard(&policy.origin, format!("{} refuses the request", policy.name));
            End::stops(format!("at the rule, with {status}")).status(*status)
        }
        Reply::Status(400) if answer.rule.is_none() => {
            End::stops("at the proxy: the path climbs above the root, so it gets 400").status(400)
        }
        Reply::Status(500) if answer.rule.is_some_and(|rule| rule.forward().is_some()) => {
            End::stops("at the rule: it rewrites the path to nothing, so the request gets 500")
                .status(500)
                .help("start the rewrite-target with a /")
        }
        Reply::Status(status) => End::stops(format!("at the rule, with {status}")).status(*status),
        Reply::Fixed(fixed) => {
            End::new(Fate::Answered, format!("by the proxy itself, with {}", fixed.status)).status(fixed.status)
        }
        Reply::Preflight => End::new(Fate::Answered, "as a CORS preflight"),
        Reply::NoListener => End::stops("at the listener: none takes the request"),
        Reply::Unknown => End::leaves(match answer.rule {
            Some(rule) => match &rule.action {
                Action::Unread(what) => format!("for {what}"),
                _ => format!(
                    "at the path {} of {}, which only nginx's PCRE can match",
                    rule.listed_path().unwrap_or_default(),
                    rule.origin.object
                ),
            },
            None => "at the proxy, as it is not known what that makes of `//`, `..` or an escape in a path".to_owned(),
        }),
    })
}

/// With nginx's `satisfy: any`, one guard that lets a client in is enough.
fn may_satisfy_any(answer: &Answer) -> bool {
    let mut policies = answer.rule.iter().flat_map(|rule| &rule.policies);
    policies.any(|policy| policy.name == "satisfy")
}

fn redirected(request: &Request, to: &Redirect, location: &str) -> End {
    let keeps_port = i64::from(to.port.unwrap_or(443)) == request.port();
    if to.only_goes_to_https() && request.is_https && keeps_port {
        return End::stops("at the rule: it redirects HTTPS to HTTPS, so the client gives up after too many redirects")
            .help("attach the route to the HTTP listener alone, by its sectionName");
    }
    if to.only_goes_to_https() && !request.is_https {
        return End::to_https();
    }
    if location == request.url() {
        return End::stops(
            "at the rule: it redirects to the same URL, so the client gives up after too many redirects",
        );
    }
    let own = format!("{}://{}", request.scheme(), request.host);
    let shown = location.strip_prefix(&own).filter(|path| path.starts_with('/'));
    End::new(
        Fate::Answered,
        format!("with a redirect to {}", shown.unwrap_or(location)),
    )
}

fn remark_on_policies(walk: &mut Walk, answer: &Answer) {
    let goes_on = matches!(answer.reply, Reply::Forward(..) | Reply::Unknown);
    let last_rewrite = answer
        .passed
        .iter()
        .rposition(|policy| matches!(policy.effect, Effect::Rewrite(_)));
    for (index, policy) in answer.passed.iter().enumerate() {
        let (name, origin) = (&policy.name, &policy.origin);
        let not_followed = || {
            format!(
                "{}{name} is not followed",
                if name.starts_with("the ") { "" } else { "its " }
            )
        };
        match (&policy.effect, &answer.reply) {
            (Effect::Unread { may_guard: true, .. }, _) => walk.guard(origin, not_followed()),
            (Effect::Unread { .. }, _) if name.starts_with("rewrite") => {
                walk.remark_on(&origin.object, &origin.field, not_followed());
            }
            (_, Reply::Forward(_, path)) if Some(index) == last_rewrite && path != walk.request.path => {
                walk.remark_on(
                    &origin.object,
                    &origin.field,
                    format!("the backend gets the path {path}"),
                );
            }
            (Effect::ClientCertificate(_), _) if !walk.request.is_https => {}
            (list, _) if list.is_address_list() && walk.request.client.is_some() => {
                walk.guard(origin, format!("{name} lets the client in"));
            }
            (effect, _) if goes_on && effect.decides_access() => {
                walk.guard(origin, format!("{name} may refuse the request"));
            }
            _ => {}
        }
    }
}

/// Whether no rule takes the request, or only one that answers 404.
pub fn is_not_found(answer: &Answer) -> bool {
    matches!(answer.reply, Reply::Status(404))
}

pub fn with_weights(backends: &[Backend]) -> Vec<(&Backend, u64)> {
    backends
        .iter()
        .map(|backend| (backend, backend.weight.into()))
        .collect()
}
