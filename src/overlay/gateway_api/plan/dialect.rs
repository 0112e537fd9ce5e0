//! Spells and ranks a host's matches and rewrites so that its implementation reads them as nginx did, or blocks the host.

use crate::controllers::nginx::pattern;
use crate::overlay::gateway_api::emit::{Emitter, Support, refusals};
use crate::overlay::gateway_api::host_plan::{PlannedAction, PlannedRule, RoutePath, at_path};
use crate::overlay::gateway_api::remarks::Remarks;
use crate::overlay::gateway_api::write::MOST_RULES;
use crate::routing::read::gateway::profile::{PathOrder, Profile};
use crate::routing::{Effect, FixedAnswer, PathReading, Pattern, Policy, Redirect, Requests, Rewrite, RuleSource};

/// A path's match holds this many characters.
const LONGEST: usize = 1024;
/// A lead of three letters leaves room for header matches, which Traefik counts as one each.
pub const LEAD: usize = 3;
/// To Traefik a match by method counts as this many letters.
const METHOD_LEAD: usize = 10;

/// In PCRE `$` also takes a line feed before the end, so otherwise `/admin%0A` would miss the guard on `/admin$`.
pub fn with_line_feed(profile: &Profile, regex: &str) -> String {
    let is_escaped = profile.paths == PathReading::Normalized;
    pattern::with_closing_line_feed(
        regex,
        if is_escaped {
            pattern::ESCAPED_LINE_FEED
        } else {
            pattern::LINE_FEED
        },
    )
}

/// `rules` are those of one name and scheme.
pub fn fit(emitter: &dyn Emitter, rules: &mut [PlannedRule], remarks: &mut Remarks) {
    let profile = emitter.profile();
    rules
        .iter_mut()
        .filter(|_| profile.drops_root_slash)
        .for_each(|rule| keep_root_slash(emitter, rule, remarks));
    if !rules.iter().any(|rule| regex_of(rule).is_some()) {
        return;
    }
    match profile.rank {
        PathOrder::PrefixFirst => rules.iter_mut().for_each(|rule| spell_as_regex(profile, rule, remarks)),
        PathOrder::RegexInOrder => check_order(profile, rules, remarks),
        PathOrder::RegexFirst | PathOrder::Length => spell_those_that_beat_snippets(profile, rules, remarks),
    }
    lengthen_those_of_snippets(profile, rules);
    for rule in rules {
        let RoutePath::Regex(regex) = &mut rule.path else {
            continue;
        };
        let form = profile.regex_form.as_ref();
        if let Some(form) = form {
            *regex = starting_with(&form.starts_with, regex).unwrap_or_default();
        }
        let reason = match form.filter(|form| !form.takes(regex)) {
            Some(form) => format!(
                "{} leaves out an expression that does not start with `{}`, or has a space or one of `{}`",
                profile.title,
                form.starts_with,
                form.never.trim()
            ),
            None if regex.len() > LONGEST => format!("an expression of a route has at most {LONGEST} characters"),
            None => continue,
        };
        block(rule, reason, "write the path in another way", remarks);
    }
}

fn keep_root_slash(emitter: &dyn Emitter, rule: &mut PlannedRule, remarks: &mut Remarks) {
    let is_at_root = |from: &str, to: &str| from.is_empty() && to != "/";
    match &mut rule.action {
        PlannedAction::Redirect(Redirect {
            path: Some(Rewrite::Prefix { from, to }),
            ..
        }) if is_at_root(from, to) => to.push('/'),
        PlannedAction::Forward(_, Some(Rewrite::Prefix { from, to })) if is_at_root(from, to) => {
            let whole = Rewrite::Captures {
                pattern: Pattern::new("^/(.*)"),
                target: format!("{to}/$1"),
            };
            let support = emitter.support(&Policy::new(
                "",
                Effect::Rewrite(whole.clone()),
                rule.from.origin.clone(),
            ));
            if let Support::Lacks(lack) = support {
                let message = format!(
                    "with the standard filter, {} would rewrite /page to {to}page",
                    emitter.profile().title
                );
                remarks.block(
                    "rewrite-target",
                    &rule.from.origin.object,
                    at_path(rule.from, message).help(lack.help),
                );
            } else if let PlannedAction::Forward(_, rewrite) = &mut rule.action {
                *rewrite = Some(whole);
            }
        }
        _ => {}
    }
}

/// In nginx a longer prefix beats a snippet's, which here is an expression and so may beat that prefix.
fn spell_those_that_beat_snippets(profile: &Profile, rules: &mut [PlannedRule], remarks: &mut Remarks) {
    let is_of_a_snippet = |rule: &&PlannedRule| rule.from.source == RuleSource::Snippet && regex_of(rule).is_some();
    let of_snippets: Vec<PlannedRule> = rules.iter().filter(is_of_a_snippet).cloned().collect();
    for rule in rules {
        if of_snippets.iter().any(|other| beats(rule, other)) {
            spell_as_regex(profile, rule, remarks);
        }
    }
}

/// Whether nginx tries it first for some request. The table's rules lie in one list, in that order.
fn beats(one: &PlannedRule, other: &PlannedRule) -> bool {
    std::ptr::from_ref(one.from) < std::ptr::from_ref(other.from) && may_overlap(one, other)
}

fn regex_of<'r>(rule: &'r PlannedRule) -> Option<&'r str> {
    if let RoutePath::Regex(regex) = &rule.path {
        Some(regex)
    } else {
        None
    }
}

fn block(rule: &PlannedRule, message: String, help: &str, remarks: &mut Remarks) {
    remarks.block(
        "a regular expression that the implementation reads otherwise",
        rule.ingress(),
        at_path(rule.from, message).help(help),
    );
}

/// Whether some path may start as both rules need it.
fn may_overlap(one: &PlannedRule, other: &PlannedRule) -> bool {
    let [one, other] = [one, other].map(|rule| rule.from.path.start().to_lowercase());
    one.starts_with(&other) || other.starts_with(&one)
}

/// Where any prefix outranks every expression, `/` would take all their requests.
fn spell_as_regex(profile: &Profile, rule: &mut PlannedRule, remarks: &mut Remarks) {
    let RoutePath::Prefix(prefix) = &rule.path else { return };
    let rewrite = rule.rewrite().or(rule.redirect().and_then(|to| to.path.as_ref()));
    if matches!(rewrite, Some(Rewrite::Prefix { .. })) {
        let message = format!(
            "{} ranks prefixes and expressions apart, and this prefix is needed for a rewrite",
            profile.title
        );
        return block(rule, message, "move the expression to a host of its own", remarks);
    }
    rule.path = RoutePath::Regex(match prefix.trim_end_matches('/') {
        "" => "(?i)^/.*".to_owned(),
        stem => format!("^{}(/.*)?$", pattern::escaped(stem)),
    });
}

/// Where length does not count, only the order within one route keeps the longer path first, and a header match
/// outranks even that.
fn check_order(profile: &Profile, rules: &[PlannedRule], remarks: &mut Remarks) {
    let has_tests =
        |rule: &PlannedRule| matches!(rule.action, PlannedAction::Forward(forward, _) if !forward.overrides.is_empty());
    let count: usize = rules.iter().map(|rule| if has_tests(rule) { 5 } else { 1 }).sum();
    let mut regexes: Vec<&PlannedRule> = rules.iter().filter(|rule| regex_of(rule).is_some()).collect();
    // Rules that fill several routes have no order at all. Sorted so, one that overlaps any overlaps the next.
    let has_order = count <= MOST_RULES;
    if !has_order {
        regexes.sort_by_cached_key(|rule| rule.from.path.start().to_lowercase());
    }
    for (position, later) in regexes.iter().enumerate() {
        let may_lose = |earlier: &&&PlannedRule| {
            may_overlap(earlier, later)
                && (!has_order || earlier.ingress().id != later.ingress().id || has_tests(later))
        };
        if let Some(earlier) = regexes[position.saturating_sub(MOST_RULES)..position]
            .iter()
            .find(may_lose)
        {
            let message = format!(
                "{} does not try the longer of two expressions first, and this one shares requests with {}",
                profile.title,
                earlier.from.listed_path().unwrap_or("a snippet")
            );
            return block(
                later,
                message,
                "list both in one short Ingress with no canary, or make sure that no path fits both",
                remarks,
            );
        }
    }
}

/// A snippet's expression wins by its place, and a route's by its length.
fn lengthen_those_of_snippets(profile: &Profile, rules: &mut [PlannedRule]) {
    for position in (0..rules.len()).rev() {
        let own = &rules[position];
        if own.from.source != RuleSource::Snippet || profile.rank == PathOrder::RegexInOrder {
            continue;
        }
        let length = |other: &PlannedRule| match &other.path {
            _ if own
                .from
                .fixed_answer()
                .is_some_and(|answer| other.from.fixed_answer() == Some(answer)) =>
            {
                0
            }
            RoutePath::Regex(regex) => regex.len(),
            RoutePath::Prefix(prefix) if profile.rank == PathOrder::Length => prefix.len(),
            _ => 0,
        };
        let lead_of = |other: &PlannedRule| {
            let by_method = |answer: &FixedAnswer| matches!(answer.to, Requests::WithOtherMethod(_));
            if profile.rank == PathOrder::Length && refusals::of(other).any(by_method) {
                METHOD_LEAD
            } else {
                0
            }
        };
        let least = rules
            .iter()
            .filter(|other| beats(own, other))
            .map(|other| length(other) + lead_of(other))
            .max()
            .unwrap_or(0)
            + LEAD;
        if let RoutePath::Regex(regex) = &mut rules[position].path {
            *regex += &".*".repeat(least.saturating_sub(regex.len()).div_ceil(2));
        }
    }
}

/// `(?i)^/a.*` as `/(?i)a.*`, for an implementation that anchors it and wants this start. None if it has another.
fn starting_with(start: &str, regex: &str) -> Option<String> {
    let (flag, body) = regex.strip_prefix("(?i)").map_or(("", regex), |body| ("(?i)", body));
    let rest = body
        .strip_prefix('^')?
        .strip_prefix(start)
        .filter(|rest| !rest.starts_with(['?', '*', '+', '{']))?;
    Some(format!("{start}{flag}{rest}"))
}
