//! Finds the Exact and PathPrefix matches that send each request where the controller did.
//!
//! It asks the table about three paths for each stem: the stem, the stem with a slash, and one below. A match is kept
//! only where the answer differs from what the prefix above it gives.

use std::collections::{BTreeSet, HashMap};

use crate::overlay::gateway_api::host_plan::RoutePath;
use crate::routing::{Action, Effect, OrderedRules, Policy, Redirect, Rewrite, Rule, RuleSource};

/// Stands for any segment. No valid path has it.
const ANY_SEGMENT: &str = "/\u{1}";

/// A route's match with the table's rule that answers there, whatever the scheme.
#[derive(Clone)]
pub struct PathChoice<'t> {
    pub path: RoutePath,
    pub rule: &'t Rule,
    pub rewrite: Option<Rewrite>,
}

/// The rules that come from paths, and not from annotations for the whole host.
pub fn is_of_a_path(rule: &Rule) -> bool {
    !matches!(rule.source, RuleSource::Setting(_) | RuleSource::Snippet)
}

/// `/a/b` gives `/a/b`, `/a` and the empty text.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| path.rfind('/').map(|slash| &path[..slash]))
}

/// `starts` are the texts that the rules' paths start with. None if a rewrite fits no filter.
pub fn choose<'t>(
    rules: &'t OrderedRules,
    starts: impl Iterator<Item = impl AsRef<str>>,
) -> Option<Vec<PathChoice<'t>>> {
    // Sorted, so that a stem comes after those above it.
    let stems: BTreeSet<String> = starts
        .map(|path| path.as_ref().trim_end_matches('/').to_owned())
        .collect();
    let mut prefixes = HashMap::<&str, PathChoice>::new();
    let mut choices = Vec::new();
    for stem in &stems {
        for probe in [format!("{stem}{ANY_SEGMENT}"), stem.clone(), format!("{stem}/")] {
            let Some(rule) = rules.first_for(&probe, is_of_a_path).filter(|_| !probe.is_empty()) else {
                continue;
            };
            let result = rewrite_of(rule).map_or_else(|| probe.clone(), |(_, rewrite)| rewrite.apply(&probe));
            let gives_the_same = |above: &PathChoice| {
                is_of_one_entry(above.rule, rule)
                    && above
                        .rewrite
                        .as_ref()
                        .map_or_else(|| probe.clone(), |rewrite| rewrite.apply(&probe))
                        == result
            };
            if ancestors(&probe)
                .find_map(|above| prefixes.get(above))
                .is_some_and(gives_the_same)
            {
                continue;
            }
            let rewrite = if result == probe {
                None
            } else {
                Some(rewrite_to(stem, result)?)
            };
            let is_prefix = probe.ends_with(ANY_SEGMENT);
            let path = match stem.as_str() {
                _ if !is_prefix => RoutePath::Exact(probe),
                "" => RoutePath::any(),
                _ => RoutePath::Prefix(stem.clone()),
            };
            choices.push(PathChoice { path, rule, rewrite });
            prefixes.extend(
                choices
                    .last()
                    .filter(|_| is_prefix)
                    .map(|choice| (stem.as_str(), choice.clone())),
            );
        }
    }
    // As the Ingresses list them.
    choices.sort_by_key(|choice| (choice.rule.listed_path().is_none(), &choice.rule.origin.field));
    Some(choices)
}

/// The one for the backend, or for a redirect that takes the path apart, with its policy.
pub fn rewrite_of(rule: &Rule) -> Option<(&Policy, &Rewrite)> {
    rule.reached_policies().iter().find_map(|policy| match &policy.effect {
        Effect::Rewrite(rewrite) if rule.forward().is_some() => Some((&**policy, rewrite)),
        Effect::Redirect(Redirect {
            path: Some(rewrite @ Rewrite::Captures { .. }),
            ..
        }) => Some((&**policy, rewrite)),
        _ => None,
    })
}

/// One entry of `paths` may have several rules, of which only the redirect to a closing slash answers otherwise.
fn is_of_one_entry(one: &Rule, other: &Rule) -> bool {
    let adds_slash = |rule: &Rule| matches!(rule.action, Action::Redirect(_));
    (one.origin.object.id, &one.origin.field, adds_slash(one))
        == (other.origin.object.id, &other.origin.field, adds_slash(other))
}

fn rewrite_to(stem: &str, result: String) -> Option<Rewrite> {
    let is_path = |text: &str| text.starts_with('/') && text.len() <= 1024 && !text.contains(&ANY_SEGMENT[1..]);
    let from_stem = |to: &str| Rewrite::Prefix {
        from: stem.to_owned(),
        to: to.to_owned(),
    };
    match result.strip_suffix(ANY_SEGMENT) {
        Some("") => Some(from_stem("/")),
        Some(start) => (is_path(start) && !start.ends_with('/')).then(|| from_stem(start)),
        None => is_path(&result).then_some(Rewrite::Full(result)),
    }
}
