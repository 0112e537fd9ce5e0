//! A host's rules as AWS's controller orders them: by the group and by the Ingress's rules; within one of those Exact,
//! then the longest Prefix, then the patterns in order.

use super::api::last_resort;
use super::servers::{Server, ServerPath};
use crate::controllers::classes::ServedIngress;
use crate::controllers::vendor::ALB_PREFIX;
use crate::model::is_placeholder;
use crate::routing::{Condition, PathMatch, Pattern, Rule};

/// The usual name of an action that redirects to HTTPS. The controller leaves it out of the HTTPS listener.
pub const SSL_REDIRECT: &str = "ssl-redirect";

pub fn may_listen(served: &ServedIngress, is_https: bool) -> bool {
    let key = if is_https { "\"HTTPS\"" } else { "\"HTTP\"" };
    served
        .annotation("listen-ports")
        .is_none_or(|ports| ports.contains(key) || is_placeholder(ports))
}

pub fn rules(server: &Server) -> Vec<Rule> {
    server.paths.iter().map(rule).collect()
}

fn rule(path: &ServerPath) -> Rule {
    let (Some(entry), Some((_, position))) = (path.entry(), &path.listed) else {
        return last_resort(path);
    };
    let text = entry.url_path().text();
    let (matched, within) = match entry.path_type().text() {
        "Exact" => (PathMatch::Exact(text.to_owned()), i64::MAX),
        "Prefix" => (PathMatch::Prefix(text.to_owned()), text.len() as i64),
        _ if text.is_empty() => (PathMatch::any(), 0),
        _ => {
            let regex = regex::escape(text).replace(r"\*", ".*").replace(r"\?", ".");
            (PathMatch::Regex(Pattern::whole(&regex)), 0)
        }
    };
    let ingress = &path.source.ingress;
    let order = ingress
        .annotation(&format!("{ALB_PREFIX}/group.order"))
        .and_then(|order| order.trim().parse::<i32>().ok());
    let mut rule = path.rule(matched);
    rule.rank = [
        -i64::from(order.unwrap_or(0)),
        -(ingress.id.0 as i64),
        -(*position as i64),
        within,
    ];
    if entry.backend().service().name().text() == SSL_REDIRECT {
        rule.conditions.push(Condition::over(false));
    }
    rule
}
