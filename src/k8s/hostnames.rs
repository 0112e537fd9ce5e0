//! Host names with a wildcard, which an Ingress takes for one label and Gateway API for any number.

use crate::model::is_placeholder;

/// How a host is called in messages. The empty one takes every name that no other has.
pub fn shown(hostname: &str) -> &str {
    if hostname.is_empty() { "*" } else { hostname }
}

/// The wildcard that takes this name by the rule of Ingresses and certificates: `*.b.c` for `a.b.c`.
pub fn wildcard_for(hostname: &str) -> Option<String> {
    hostname.split_once('.').map(|(_, parent)| format!("*.{parent}"))
}

/// The hostnames that take this one by Gateway API's rule, the narrowest first: `*.b.c`, `*.c` and the empty one.
pub fn wider_than(hostname: &str) -> impl Iterator<Item = String> {
    let wildcards = hostname
        .match_indices('.')
        .map(|(dot, _)| format!("*{}", &hostname[dot..]));
    wildcards.chain([String::new()]).filter(move |wider| wider != hostname)
}

/// `*.example.com` covers names with any number of labels before that.
pub fn wildcard_covers(wildcard: &str, name: &str) -> bool {
    wildcard.strip_prefix('*').is_some_and(|suffix| name.ends_with(suffix))
}

/// Whether some request could fit both. An empty one takes every request.
pub fn hostnames_meet(a: &str, b: &str) -> bool {
    let takes = |a: &str, b: &str| a.is_empty() || is_placeholder(a) || wildcard_covers(a, b);
    a == b || takes(a, b) || takes(b, a)
}
