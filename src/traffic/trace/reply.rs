//! What a table's answer means for the way of a request, whatever the router.

use super::walk::{End, Fate, Walk};
use crate::routing::{Action, Answer, Backend, Effect, Reply};

/// Tells what the rule's policies do to the request, and returns the backends that it goes on to.
pub fn backends<'t>(walk: &mut Walk, answer: &Answer<'t>) -> Result<&'t [Backend], End> {
    remark_on_policies(walk, answer);
    let request = walk.request;
    Err(match &answer.reply {
        Reply::Forward(backends, _) => return Ok(backends),
        Reply::PassedThrough(backend) => return Ok(std::slice::from_ref(backend)),
        Reply::Redirect(to, _) if to.only_goes_to_https() && request.is_https => {
            End::stops("at the rule: it redirects HTTPS to HTTPS, so the client gives up after too many redirects")
                .help("attach the route to the HTTP listener alone, by its sectionName")
        }
        Reply::Redirect(to, _) if to.only_goes_to_https() => End::to_https(),
        Reply::Redirect(_, location) => {
            let own = format!("{}://{}", request.scheme(), request.host);
            let shown = location
                .strip_prefix(&own)
                .filter(|path| path.starts_with('/'))
                .unwrap_or(location);
            End::new(Fate::Answered, format!("with a redirect to {shown}"))
        }
        Reply::Refused(status, policy) => {
            walk.remark_on(
                &policy.origin.object,
                &policy.origin.field,
                format!("{} refuses the request", policy.name),
            );
            End::stops(format!("at the rule, with {status}"))
        }
        Reply::Status(400) if answer.rule.is_none() => {
            End::stops("at the proxy: the path climbs above the root, so it gets 400")
        }
        Reply::Status(500) if answer.rule.is_some_and(|rule| rule.forward().is_some()) => {
            End::stops("at the rule: it rewrites the path to nothing, so the request gets 500")
                .help("start the rewrite-target with a /")
        }
        Reply::Status(status) => End::stops(format!("at the rule, with {status}")),
        Reply::Fixed(fixed) => End::new(Fate::Answered, format!("by the proxy itself, with {}", fixed.status)),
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

fn remark_on_policies(walk: &mut Walk, answer: &Answer) {
    let goes_on = matches!(answer.reply, Reply::Forward(..));
    for policy in answer.passed {
        let name = &policy.name;
        let text = match (&policy.effect, &answer.reply) {
            (Effect::Unread { may_guard, .. }, _) if *may_guard || name.starts_with("rewrite") => {
                format!(
                    "{}{name} is not followed",
                    if name.starts_with("the ") { "" } else { "its " }
                )
            }
            (Effect::Rewrite(_), Reply::Forward(_, path)) if path != walk.request.path => {
                format!("the backend gets the path {path}")
            }
            (Effect::ClientCertificate(_), _) if !walk.request.is_https => continue,
            (effect, _) if goes_on && effect.decides_access() => format!("{name} may refuse the request"),
            _ => continue,
        };
        walk.remark_on(&policy.origin.object, &policy.origin.field, text);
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
