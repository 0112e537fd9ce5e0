//! Finds the Exact and PathPrefix matches that send each request where the controller did.
//!
//! It asks a model of the controller about three paths for each stem: the stem, the stem with a slash, and one below.
//! A match is kept only where the answer differs from what the prefix above it gives.

use std::collections::{BTreeSet, HashMap};

use super::servers::Location;
use crate::controllers::nginx::locations::{Served, ancestors};
use crate::overlay::gateway_api::plan::{PathChange, PathMatch};

/// Stands for any segment. No valid path has it.
const ANY_SEGMENT: &str = "/\u{1}";

/// A match, and what nginx does there whatever the scheme.
#[derive(Clone)]
pub struct Slot<'a> {
    pub path: PathMatch,
    pub location: &'a Location,
    pub change: PathChange,
    pub adds_slash: bool,
}

/// None if a rewrite fits no filter. `serve` must answer every path.
pub fn slots<'a>(
    paths: impl Iterator<Item = impl AsRef<str>>,
    serve: impl Fn(&str) -> Option<Served<'a, Location>>,
) -> Option<Vec<Slot<'a>>> {
    // Sorted, so that a stem comes after those above it.
    let stems: BTreeSet<String> = paths
        .map(|path| path.as_ref().trim_end_matches('/').to_owned())
        .collect();
    let mut prefixes = HashMap::<&str, Slot>::new();
    let mut slots = Vec::new();
    for stem in &stems {
        for probe in [format!("{stem}{ANY_SEGMENT}"), stem.clone(), format!("{stem}/")]
            .into_iter()
            .filter(|probe| !probe.is_empty())
        {
            let (location, result) = match serve(&probe)? {
                Served::By(location, result) => (location, result),
                Served::SlashAdded(location) => {
                    slots.push(Slot {
                        path: PathMatch::Exact(probe),
                        location,
                        change: PathChange::None,
                        adds_slash: true,
                    });
                    continue;
                }
            };
            let result = if location.is_proxied() { result } else { probe.clone() };
            let above = ancestors(&probe).find_map(|above| Some((above, prefixes.get(above)?)));
            if above.is_some_and(|(above, slot)| {
                std::ptr::eq(slot.location, location) && apply(&slot.change, above, &probe) == result
            }) {
                continue;
            }
            let change = change(&probe, result)?;
            if probe.ends_with(ANY_SEGMENT) {
                let path = PathMatch::Prefix(if stem.is_empty() { "/".to_owned() } else { stem.clone() });
                let slot = Slot {
                    path,
                    location,
                    change,
                    adds_slash: false,
                };
                prefixes.insert(stem, slot.clone());
                slots.push(slot);
            } else {
                slots.push(Slot {
                    path: PathMatch::Exact(probe),
                    location,
                    change,
                    adds_slash: false,
                });
            }
        }
    }
    // As the Ingresses list them.
    slots.sort_by(|a, b| {
        (a.location.origin.is_none(), &a.location.origin).cmp(&(b.location.origin.is_none(), &b.location.origin))
    });
    Some(slots)
}

fn change(probe: &str, result: String) -> Option<PathChange> {
    let is_path = |text: &str| text.starts_with('/') && text.len() <= 1024 && !text.contains(&ANY_SEGMENT[1..]);
    match result.strip_suffix(ANY_SEGMENT) {
        _ if result == probe => Some(PathChange::None),
        Some("") => Some(PathChange::Prefix("/".to_owned())),
        Some(start) => (is_path(start) && !start.ends_with('/')).then(|| PathChange::Prefix(start.to_owned())),
        None => is_path(&result).then_some(PathChange::Full(result)),
    }
}

/// What a rule for the prefix `stem` makes of a path.
fn apply(change: &PathChange, stem: &str, path: &str) -> String {
    let rest = &path[stem.len()..];
    match change {
        PathChange::Full(full) => full.clone(),
        PathChange::Prefix(start) if rest.is_empty() => start.clone(),
        PathChange::Prefix(start) => format!("{}{rest}", start.trim_end_matches('/')),
        PathChange::None | PathChange::Extension(_) => path.to_owned(),
    }
}
