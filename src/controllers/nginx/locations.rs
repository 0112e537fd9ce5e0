//! How ingress-nginx picks among the paths of one host.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

/// One path of a host, as an Ingress lists it.
pub trait Location {
    fn text(&self) -> &str;
    fn is_exact(&self) -> bool;
    /// Whether its Ingress has `use-regex`.
    fn uses_regex(&self) -> bool;
    /// Its Ingress's `rewrite-target`.
    fn stated_target(&self) -> Option<&str>;

    /// A path is not rewritten to itself.
    fn rewrite_target(&self) -> Option<&str> {
        self.stated_target().filter(|target| *target != self.text())
    }

    /// One such location makes a regular expression of every path of its host.
    fn wants_regex(&self) -> bool {
        self.uses_regex() || self.rewrite_target().is_some()
    }
}

pub enum Served<'a, L> {
    /// With the path that the backend gets.
    By(&'a L, String),
    /// By a redirect to the path with a closing slash.
    SlashAdded(&'a L),
}

/// The path and each path above it, without closing slashes, down to the empty one.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::once(path).chain(path.rmatch_indices('/').map(|(slash, _)| &path[..slash]))
}

/// A host whose paths are taken as they are written.
pub struct PlainHost<'a, L> {
    exact: HashMap<&'a str, &'a L>,
    /// The prefixes, without closing slashes.
    below: HashMap<&'a str, &'a L>,
    /// If not, it follows the Ingress API.
    is_nginx: bool,
}

impl<'a, L: Location> PlainHost<'a, L> {
    /// Of two prefixes that take the same requests the first wins, and `on_tie` is told of both.
    pub fn new(locations: &'a [L], is_nginx: bool, mut on_tie: impl FnMut(&L, &L)) -> Self {
        let (exacts, prefixes): (Vec<&L>, Vec<&L>) = locations.iter().partition(|location| location.is_exact());
        let mut exact: HashMap<&str, &L> = exacts.into_iter().map(|location| (location.text(), location)).collect();
        let mut below = HashMap::<&str, &L>::new();
        for location in prefixes {
            let stem = location.text().trim_end_matches('/');
            // nginx makes `/a/` and `= /a` of the prefix /a, but only `/a/` of the prefix /a/.
            exact
                .entry(if is_nginx { location.text() } else { stem })
                .or_insert(location);
            let first = *below.entry(stem).or_insert(location);
            if !std::ptr::eq(first, location) {
                on_tie(first, location);
            }
        }
        Self { exact, below, is_nginx }
    }

    pub fn serve(&self, path: &str) -> Option<Served<'a, L>> {
        let by = |location: &&'a L| Served::By(*location, path.to_owned());
        let with_slash = || {
            let location = self.exact.get(format!("{path}/").as_str()).filter(|_| self.is_nginx)?;
            Some(Served::SlashAdded(*location))
        };
        let by_prefix = || ancestors(path).skip(1).find_map(|above| self.below.get(above)).map(by);
        self.exact.get(path).map(by).or_else(with_slash).or_else(by_prefix)
    }
}

/// The locations of a regex host as nginx tries them, the longest text first. It reads each as `~* "^REGEX"`.
pub fn regexes_in_order<L: Location>(locations: &[L]) -> Vec<(String, &L)> {
    let exact: HashSet<&str> = locations
        .iter()
        .filter(|location| location.is_exact())
        .map(L::text)
        .collect();
    let mut locations: Vec<&L> = locations.iter().collect();
    locations.sort_by_key(|location| Reverse((location.text().len(), location.text())));
    let regex = |location: &L| {
        let text = location.text();
        // A plain prefix leaves the path itself to an Exact twin.
        let has_twin = !location.is_exact() && !location.wants_regex() && exact.contains(text);
        if has_twin {
            format!("{}/", text.trim_end_matches('/'))
        } else {
            text.to_owned()
        }
    };
    locations
        .into_iter()
        .map(|location| (regex(location), location))
        .collect()
}
