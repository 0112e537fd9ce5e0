//! The matches of a regex host. There nginx reads every path as `~* "^PATH"`, and tries the longest text first.

use std::collections::{HashMap, HashSet};

use super::prefixes::{self, Slot};
use super::servers::{Location, Server};
use crate::controllers::nginx::locations::{self, Location as _, Served};
use crate::controllers::nginx::pattern::{self, Simple};
use crate::model::{Problem, Severity, code};
use crate::overlay::gateway_api::entry::Options;
use crate::overlay::gateway_api::implementation::Policy;
use crate::overlay::gateway_api::plan::{PathChange, PathMatch};
use crate::overlay::gateway_api::remarks::Remarks;
use crate::wording::{Command, listed_up_to};

const REWRITE: &str = "rewrite-target";

/// A location with the regex that nginx gives it.
type Tried<'a> = (String, &'a Location);

pub fn slots<'a>(entry: &Options, server: &'a Server, remarks: &mut Remarks) -> Vec<Slot<'a>> {
    let tried = locations::regexes_in_order(&server.locations);
    let mut served = server.locations.iter().filter(|location| location.is_proxied());
    // With prefixes, /ADMIN would slip past the guard on /admin to whatever serves the rest.
    let has_one_guard = served
        .next()
        .is_none_or(|first| served.all(|other| other.has_guards_of(first)));
    if let Some(slots) = has_one_guard.then(|| as_prefixes(&tried)).flatten() {
        explain_prefixes(server, &slots, remarks);
        return slots;
    }
    if !has_one_guard {
        check_ties(&tried, remarks);
    }
    as_regexes(entry, &tried, remarks)
}

fn as_prefixes<'a>(tried: &[Tried<'a>]) -> Option<Vec<Slot<'a>>> {
    let patterns: Vec<Simple> = tried
        .iter()
        .map(|(regex, _)| pattern::simple(regex))
        .collect::<Option<_>>()?;
    let mut by_literal = HashMap::<String, Vec<usize>>::new();
    for (rank, pattern) in patterns.iter().enumerate() {
        by_literal.entry(pattern.literal.to_lowercase()).or_default().push(rank);
    }
    let serve = |path: &str| {
        let lower = path.to_lowercase();
        let candidates = (0..=lower.len())
            .filter_map(|end| by_literal.get(lower.get(..end)?))
            .flatten();
        let matching = |&rank: &usize| {
            Some((
                rank,
                patterns[rank]
                    .ending
                    .captures(path.get(patterns[rank].literal.len()..)?)?,
            ))
        };
        let (rank, captures) = candidates.filter_map(matching).min_by_key(|(rank, _)| *rank)?;
        let location = tried[rank].1;
        let rewritten = |target| pattern::expand(target, |group| Some(captures.get(group)?.as_str()));
        Some(Served::By(
            location,
            location.rewrite_target().map_or_else(|| path.to_owned(), rewritten),
        ))
    };
    prefixes::slots(patterns.iter().map(|pattern| &pattern.literal), serve)
}

fn explain_prefixes(server: &Server, slots: &[Slot], remarks: &mut Remarks) {
    let listed = || server.locations.iter().filter(|location| location.origin.is_some());
    let with_stem = listed()
        .filter_map(|location| Some((location, pattern::simple(&location.text)?)))
        .filter(|(_, simple)| simple.literal.len() > 1);
    let with_stem: Vec<(&Location, Simple)> = with_stem.collect();
    if let Some((first, simple)) = with_stem.first() {
        let mut lost = vec![simple.literal.to_uppercase()];
        let is_open =
            |(_, simple): &&(&Location, Simple)| !simple.literal.ends_with('/') && simple.ending.is_match("x");
        lost.extend(
            with_stem
                .iter()
                .find(is_open)
                .map(|(_, simple)| format!("{}xyz", simple.literal)),
        );
        let message = format!(
            "nginx read its paths as regular expressions, and so also took paths such as {}; the routes match whole segments, and case counts",
            listed_up_to(2, lost.iter())
        );
        let problem = first.problem(message).help("check that no client depends on it");
        remarks.differ(code::ROUTE_PATH_DIFFERS, &first.source.ingress, problem);
    }
    let reached: HashSet<*const Location> = slots.iter().map(|slot| std::ptr::from_ref(slot.location)).collect();
    for location in listed().filter(|location| !reached.contains(&std::ptr::from_ref(*location))) {
        let message = format!(
            "{} gets no rule, as nginx gives its requests to a path whose text is longer",
            location.text
        );
        let problem = location
            .problem(message)
            .help("add a rule if it should serve")
            .with_severity(Severity::Note);
        remarks.differ(code::ROUTE_PATH_DIFFERS, &location.source.ingress, problem);
    }
}

fn as_regexes<'a>(entry: &Options, tried: &[Tried<'a>], remarks: &mut Remarks) -> Vec<Slot<'a>> {
    let mut seen = HashSet::new();
    let mut slots = Vec::new();
    for (regex, location) in tried {
        // An Exact path is open-ended here, so it leaves nothing to a prefix that is tried after it.
        let text = &location.text;
        if seen.contains(&(text, true)) || !seen.insert((text, text != "/" && location.is_exact)) {
            continue;
        }
        if !pattern::is_portable(regex) || pattern::has_bare_alternatives(regex) {
            let message = format!(
                "the path {regex} means something else, or nothing, in the regular expressions that gateways use"
            );
            let help = "write it for RE2: no look-around or back-reference, and alternatives in parentheses";
            remarks.block(
                "a regular expression that needs PCRE",
                &location.source.ingress,
                location.problem(message).help(help),
            );
            continue;
        }
        // The same is added to each, which keeps the longest the longest.
        let whole = format!("(?i)^{regex}.*");
        let change = path_change(entry, location, &whole, remarks);
        let path = if regex == "/" {
            PathMatch::Prefix(regex.clone())
        } else {
            PathMatch::Regex(whole)
        };
        slots.push(Slot {
            path,
            location,
            change,
            adds_slash: false,
        });
    }
    if let Some(Slot { location, .. }) = slots.iter().find(|slot| matches!(slot.path, PathMatch::Regex(_))) {
        let message = "its paths become regular expressions, whose dialect and rank are the implementation's; \
                       nginx tried the longest first, as Traefik does but for near ties";
        let problem = location
            .problem(message)
            .help("test the requests that two of the paths match");
        remarks.differ(code::ROUTE_PATH_DIFFERS, &location.source.ingress, problem);
    }
    slots
}

fn path_change(entry: &Options, location: &Location, whole: &str, remarks: &mut Remarks) -> PathChange {
    let Some(target) = location.rewrite_target().filter(|_| location.is_proxied()) else {
        return PathChange::None;
    };
    let (text, ingress) = (&location.text, &location.source.ingress);
    let fixed = pattern::expand(target, |_| None);
    if fixed.starts_with('/') && (!target.contains('$') || !pattern::has_groups(text)) {
        return PathChange::Full(fixed);
    }
    if pattern::is_identity(text, target) {
        return PathChange::None;
    }
    let carried = entry
        .implementation
        .map(|implementation| implementation.carry(&Policy::Rewrite { regex: whole, target }));
    let Problem { message, help, .. } = match carried {
        Some(Ok((extension, _))) => return PathChange::Extension(extension),
        Some(Err(problem)) => problem,
        None => Problem::new(format!(
            "standard Gateway API has no captures, which it takes to rewrite {text} to {target} on this host"
        ))
        .help(format!(
            "on Traefik, add {}",
            Command::set("gateway-api.implementation", "traefik")
        )),
    };
    remarks.lose(entry, REWRITE, ingress, location.problem(message).help(help));
    PathChange::None
}

/// Where two regexes are as long as each other, a gateway may try either first. A header match counts as a letter.
fn check_ties(tried: &[Tried], remarks: &mut Remarks) {
    let mut by_start = HashMap::<(usize, String), &Location>::new();
    let mut in_order: Vec<(String, &Tried)> = tried
        .iter()
        .filter(|(regex, _)| regex != "/")
        .map(|one| (pattern::literal_start(&one.0), one))
        .collect();
    in_order.sort_by_key(|(start, _)| start.len());
    for (start, (regex, location)) in in_order {
        let has_tests = location
            .canary
            .as_ref()
            .is_some_and(|canary| !canary.split.tests.is_empty());
        for length in regex.len()..=regex.len() + usize::from(has_tests) {
            let mut overlapping =
                (0..=start.len()).filter_map(|end| by_start.get(&(length, start.get(..end)?.to_owned())));
            if let Some(other) = overlapping.find(|other| !other.has_guards_of(location)) {
                let message = format!(
                    "{regex} and {} have different guards, and a gateway may try either first",
                    other.text
                );
                let problem = location.problem(message).help("make the one that must win longer");
                return remarks.block("regular expressions that tie", &location.source.ingress, problem);
            }
            by_start.entry((length, start.clone())).or_insert(location);
        }
    }
}
