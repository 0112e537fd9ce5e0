//! Host names with a wildcard, which an Ingress takes for one label and Gateway API for any number.

use std::collections::{BTreeMap, BTreeSet, HashMap};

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

/// Whether two names may be one once their variables are filled in. One that is nothing but a variable could be any,
/// and is taken to be no other.
pub fn may_be_one(a: &str, b: &str) -> bool {
    // The same variable at the end of both stands for the same text.
    let shared = a
        .rsplit('.')
        .zip(b.rsplit('.'))
        .take_while(|(a, b)| a == b)
        .map(|(label, _)| label.len() + 1)
        .sum::<usize>();
    let [own_a, own_b] = [a, b].map(|name| name.get(..name.len().saturating_sub(shared)).unwrap_or(name));
    let ends =
        |name: &'_ str| -> Option<(usize, usize)> { Some((name.find(['$', '{'])?, name.rfind(['}', ')'])? + 1)) };
    let could_be = |pattern: &str, other: &str| {
        let Some((start, end)) = ends(pattern).filter(|(start, end)| start < end) else {
            return false;
        };
        let (head, tail) = (&pattern[..start], &pattern[end..]);
        let (other_head, other_tail) =
            ends(other).map_or((other, other), |(start, end)| (&other[..start], &other[end..]));
        let is_open = ends(other).is_some();
        let fits = (other_head.starts_with(head) || (is_open && head.starts_with(other_head)))
            && (other_tail.ends_with(tail) || (is_open && tail.ends_with(other_tail)));
        let has_text = |head: &str, tail: &str| shared > 0 || !(head.is_empty() && tail.is_empty());
        fits && !other.is_empty() && has_text(head, tail) && has_text(other_head, other_tail)
    };
    a == b || could_be(own_a, own_b) || could_be(own_b, own_a)
}

/// Finds what may take a request for a host, without a look at all the rest.
pub struct Takers<T>(HashMap<String, Vec<T>>);

impl<T> Default for Takers<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T: Copy + Ord> Takers<T> {
    /// An empty hostname takes any host, and so may one that is filled in later.
    pub fn insert(&mut self, hostname: &str, taker: T) {
        let key = if hostname == "*" || is_placeholder(hostname) {
            ""
        } else {
            hostname
        };
        self.0.entry(key.to_ascii_lowercase()).or_default().push(taker);
    }

    /// In order, and without repeats.
    pub fn of(&self, host: &str) -> BTreeSet<T> {
        let host = host.trim_end_matches('.').to_ascii_lowercase();
        let keys = wider_than(&host).chain([host.clone()]);
        keys.filter_map(|key| self.0.get(&key)).flatten().copied().collect()
    }
}

/// Finds the names that may be a given one, without a look at all the others.
pub struct HostIndex<T> {
    /// By their first label. Those in which that has a variable are under the empty one.
    by_label: BTreeMap<String, Vec<(String, T)>>,
}

impl<T> Default for HostIndex<T> {
    fn default() -> Self {
        Self {
            by_label: BTreeMap::new(),
        }
    }
}

fn first_label(name: &str) -> &str {
    name.split('.')
        .next()
        .filter(|label| !is_placeholder(label))
        .unwrap_or_default()
}

impl<T> HostIndex<T> {
    pub fn insert(&mut self, name: &str, value: T) {
        self.by_label
            .entry(first_label(name).to_owned())
            .or_default()
            .push((name.to_owned(), value));
    }

    pub fn all(&self) -> impl Iterator<Item = (&str, &T)> {
        self.by_label
            .values()
            .flatten()
            .map(|(name, value)| (name.as_str(), value))
    }

    pub fn that_may_be<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (&'a str, &'a T)> {
        let label = first_label(name);
        let alike = [label, ""]
            .into_iter()
            .filter(move |_| !label.is_empty())
            .filter_map(|label| self.by_label.get(label));
        let any = self
            .by_label
            .values()
            .take(if label.is_empty() { usize::MAX } else { 0 });
        alike
            .chain(any)
            .flatten()
            .map(|(other, value)| (other.as_str(), value))
            .filter(move |(other, _)| may_be_one(name, other))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_with_a_variable_may_be_one_that_fits_its_text() {
        for (a, b, wanted) in [
            ("shop.${D}", "shop.${D}", true),
            ("shop.${D}", "shop.example.com", true),
            ("shop.${D}", "shop.${E}", true),
            ("${APP}.example.com", "shop.example.com", true),
            ("shop.${D}", "blog.${D}", false),
            ("shop.${D}", "blog.example.com", false),
            ("${D}", "shop.${D}", false),
            ("${APP}.example.com", "shop.example.org", false),
            ("${HOST}", "shop.example.com", false),
            ("${HOST}", "shop.${D}", false),
            ("shop.example.com", "example.com", false),
        ] {
            assert_eq!((may_be_one(a, b), may_be_one(b, a)), (wanted, wanted), "{a} and {b}");
        }
    }
}
