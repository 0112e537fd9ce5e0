//! The matches of a regex host. There nginx reads every path as `~* "^PATH"`, and tries the longest text first.

use std::collections::{HashMap, HashSet};

use super::dialect::{self, LEAD};
use super::prefixes::{self, PathChoice};
use crate::controllers::nginx::pattern;
use crate::model::{Problem, Severity};
use crate::overlay::gateway_api::emit::{Emitter, Support};
use crate::overlay::gateway_api::host_plan::{RoutePath, at_path};
use crate::overlay::gateway_api::options::Options;
use crate::overlay::gateway_api::remarks::Remarks;
use crate::routing::read::gateway::profile::Profile;
use crate::routing::{ClientAddress, Effect, OrderedRules, PathMatch, Rewrite, Rule, kind};

/// A rule with its expression as nginx has it, but for the flag and the anchor.
type RegexLocation<'t> = (&'t str, &'t Rule);

/// None if the host has no regular expression.
pub fn choose<'t>(
    options: &Options,
    emitter: &dyn Emitter,
    rules: &'t OrderedRules,
    remarks: &mut Remarks,
) -> Option<Vec<PathChoice<'t>>> {
    let location = |rule: &'t Rule| {
        if let PathMatch::Regex(regex) = &rule.path {
            Some((regex.as_listed(), rule))
        } else {
            None
        }
    };
    let locations: Vec<RegexLocation> = rules
        .iter()
        .filter(|rule| prefixes::is_of_a_path(rule))
        .filter_map(location)
        .collect();
    locations.first()?;
    // With prefixes, /ADMIN would slip past the guard on /admin to whatever serves the rest.
    let mut served = locations
        .iter()
        .map(|(_, rule)| *rule)
        .filter(|rule| rule.forward().is_some() || rule.fixed_answer().is_some());
    let has_one_guard = served
        .next()
        .is_none_or(|first| served.all(|other| has_same_guards(first, other)));
    let starts: Option<Vec<String>> = locations
        .iter()
        .map(|(regex, _)| pattern::simple_start(regex))
        .collect();
    if let Some(choices) = starts
        .filter(|_| has_one_guard)
        .and_then(|starts| prefixes::choose(rules, starts.iter()))
    {
        report_unreached(&locations, &choices, remarks);
        return Some(choices);
    }
    if !has_one_guard {
        check_ties(&locations, remarks);
    }
    let locations = usable(locations, remarks);
    let paths = in_rank(emitter.profile(), &locations, has_one_guard);
    let choice = |((_, rule), path)| PathChoice {
        path,
        rule,
        rewrite: rewrite(options, emitter, rule, remarks),
    };
    let choices: Vec<PathChoice> = locations.into_iter().zip(paths).map(choice).collect();
    if let Some(PathChoice { rule, .. }) = choices.iter().find(|choice| matches!(choice.path, RoutePath::Regex(_))) {
        let profile = emitter.profile();
        let problem = match profile.is_known() {
            true => Problem::new(format!(
                "its paths become regular expressions, written for the rank that {} gives them; of two as long, either may win",
                profile.title
            ))
            .with_severity(Severity::Note),
            false => Problem::new("its paths become regular expressions, whose dialect and rank are the implementation's; nginx tried the longest first"),
        };
        remarks.differ(
            kind::RANK,
            &rule.origin.object,
            problem
                .at("spec.rules")
                .help("test the requests that two of the paths match"),
        );
    }
    Some(choices)
}

fn has_same_guards(one: &Rule, other: &Rule) -> bool {
    one.has_guards_of(other) && other.has_guards_of(one)
}

fn report_unreached(locations: &[RegexLocation], choices: &[PathChoice], remarks: &mut Remarks) {
    let reached: HashSet<_> = choices
        .iter()
        .map(|choice| (choice.rule.origin.object.id, &choice.rule.origin.field))
        .collect();
    for (_, rule) in locations
        .iter()
        .filter(|(_, rule)| !reached.contains(&(rule.origin.object.id, &rule.origin.field)))
    {
        let Some(text) = rule.listed_path() else { continue };
        let problem = at_path(
            rule,
            format!("{text} gets no rule, as nginx gives its requests to a path whose text is longer"),
        );
        remarks.differ(
            kind::PATH_READING,
            &rule.origin.object,
            problem
                .help("add a rule if it should serve")
                .with_severity(Severity::Note),
        );
    }
}

/// Without those that no request reaches, and those that no gateway can read.
fn usable<'t>(mut locations: Vec<RegexLocation<'t>>, remarks: &mut Remarks) -> Vec<RegexLocation<'t>> {
    let mut seen = HashSet::new();
    locations.retain(|(regex, rule)| {
        // An Exact `/a` is open-ended here, so it leaves nothing to the `/a/` of a prefix that is tried after it.
        if rule.listed_path().is_some_and(|text| seen.contains(text)) || !seen.insert(*regex) {
            return false;
        }
        let is_readable = pattern::is_portable(regex) && !pattern::has_bare_alternatives(regex);
        if !is_readable {
            let message = format!(
                "the path {regex} means something else, or nothing, in the regular expressions that gateways use"
            );
            let help = "write it for RE2: no look-around or back-reference, and alternatives in parentheses";
            remarks.block(
                "a regular expression that needs PCRE",
                &rule.origin.object,
                at_path(rule, message).help(help),
            );
        }
        is_readable
    });
    locations
}

/// The match for each location. As in nginx, the longer stays the longer.
fn in_rank(profile: &Profile, locations: &[RegexLocation], has_one_guard: bool) -> Vec<RoutePath> {
    let mut paths = Vec::new();
    // The length of the location that is tried next, in nginx and as it is written.
    let mut next = (0, 0);
    for (regex, rule) in locations.iter().rev() {
        if *regex == "/" {
            paths.push(RoutePath::any());
            continue;
        }
        let needs_line_feed = !has_one_guard && rule.guards().next().is_some();
        let body = if needs_line_feed {
            dialect::with_line_feed(profile, regex)
        } else {
            (*regex).to_owned()
        };
        let mut text = format!("(?i)^{body}.*");
        while text.len() < next.1 + regex.len().saturating_sub(next.0).min(LEAD) {
            text += ".*";
        }
        next = (regex.len(), text.len());
        paths.push(RoutePath::Regex(text));
    }
    paths.reverse();
    paths
}

fn rewrite(options: &Options, emitter: &dyn Emitter, rule: &Rule, remarks: &mut Remarks) -> Option<Rewrite> {
    let (policy, whole @ Rewrite::Captures { pattern: regex, target }) = prefixes::rewrite_of(rule)? else {
        return None;
    };
    let fixed = pattern::expand(target, |_| None);
    if fixed.starts_with('/') && (!target.contains('$') || !pattern::has_groups(regex.as_listed())) {
        return Some(Rewrite::Full(fixed));
    }
    if pattern::is_identity(regex.as_listed(), target) {
        return None;
    }
    if rule.forward().is_none() {
        let problem = at_path(
            rule,
            format!("its redirect to {target} has captures, which no route's redirect has on this host"),
        );
        remarks.block(
            &policy.name,
            &rule.origin.object,
            problem.help("give the redirect a host of its own, or a fixed URL"),
        );
        return None;
    }
    let Support::Lacks(problem) = emitter.support(policy) else {
        return Some(whole.clone());
    };
    remarks.lose(
        options,
        &policy.name,
        &rule.origin.object,
        at_path(rule, problem.message).help(problem.help),
    );
    None
}

/// Where two regexes are as long as each other, a gateway may try either first. A header match counts as a letter.
fn check_ties(locations: &[RegexLocation], remarks: &mut Remarks) {
    let mut by_start = HashMap::<(usize, String), &RegexLocation>::new();
    let mut in_order: Vec<(String, &RegexLocation)> = locations
        .iter()
        .filter(|(regex, _)| *regex != "/")
        .map(|one| (pattern::literal_start(one.0), one))
        .collect();
    in_order.sort_by_key(|(start, _)| start.len());
    for (start, location @ (regex, rule)) in in_order {
        let has_tests = rule.forward().is_some_and(|forward| !forward.overrides.is_empty());
        let is_forwarded = rule
            .effects()
            .filter_map(Effect::client_address)
            .any(|source| *source != ClientAddress::Peer);
        for length in regex.len()..=regex.len() + usize::from(has_tests) + usize::from(is_forwarded) {
            let mut overlapping =
                (0..=start.len()).filter_map(|end| by_start.get(&(length, start.get(..end)?.to_owned())));
            if let Some((other, _)) = overlapping.find(|(_, other)| !has_same_guards(rule, other)) {
                let message = format!("{regex} and {other} have different guards, and a gateway may try either first");
                let problem = at_path(rule, message).help("make the one that must win longer");
                return remarks.block("regular expressions that tie", &rule.origin.object, problem);
            }
            by_start.entry((length, start.clone())).or_insert(location);
        }
    }
}
