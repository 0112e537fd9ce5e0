//! From a host's matches to its rules: what each answers over HTTP and over HTTPS.

use std::collections::HashMap;

use super::prefixes::{PathChoice, ancestors, is_of_a_path};
use crate::overlay::gateway_api::host_plan::{PlannedAction, PlannedRule, RoutePath};
use crate::overlay::gateway_api::options::Options;
use crate::routing::{Action, Effect, OrderedRules, PathMatch, Redirect, Rule};

/// `choices` are those for the paths among `all`.
pub fn rules<'t>(
    options: &Options,
    all: &'t OrderedRules,
    choices: &[PathChoice<'t>],
    is_https: bool,
) -> Vec<PlannedRule<'t>> {
    let plan = |choice: &PathChoice<'t>| {
        Some(PlannedRule {
            path: choice.path.clone(),
            action: action(options, choice, is_https)?,
            from: choice.rule,
        })
    };
    let mut rules = without_repeated_redirects(choices.iter().filter_map(plan).collect());
    for first in all
        .iter()
        .filter(|rule| !is_of_a_path(rule))
        .filter_map(|rule| plan(&as_it_is(rule)))
    {
        rules.retain(|rule| rule.path != first.path);
        rules.insert(0, first);
    }
    rules
}

fn as_it_is(rule: &Rule) -> PathChoice<'_> {
    let path = if let PathMatch::Exact(path) = &rule.path {
        RoutePath::Exact(path.clone())
    } else {
        RoutePath::any()
    };
    PathChoice {
        path,
        rule,
        rewrite: None,
    }
}

/// None is 404.
fn action<'t>(options: &Options, choice: &PathChoice<'t>, is_https: bool) -> Option<PlannedAction<'t>> {
    let of_policy = choice.rule.effects().find_map(|effect| match effect {
        Effect::Redirect(to) => Some(to),
        Effect::RequireHttps(required) if !is_https => Some(&required.redirect),
        _ => None,
    });
    match (of_policy, &choice.rule.action) {
        (Some(to), _) | (None, Action::Redirect(to)) => {
            // A route's redirect keeps the query and a closing slash.
            let status = options.status_for(to.status);
            Some(PlannedAction::Redirect(Redirect {
                status,
                query: None,
                drops_closing_slash: false,
                ..to.clone()
            }))
        }
        (None, Action::Forward(forward)) => Some(PlannedAction::Forward(forward, choice.rewrite.clone())),
        (None, Action::Status(_) | Action::Unread(_)) => None,
    }
}

/// Leaves out each redirect that the prefix above it gives anyway.
fn without_repeated_redirects(rules: Vec<PlannedRule>) -> Vec<PlannedRule> {
    let mut prefixes = HashMap::new();
    for rule in &rules {
        if let RoutePath::Prefix(path) = &rule.path {
            prefixes.insert(path.trim_end_matches('/'), rule.redirect());
        }
    }
    // A regex may shield any other, so it can go only if all answer alike.
    let are_all_alike = rules.iter().all(|rule| prefixes.get("") == Some(&rule.redirect()));
    let is_repeated = |rule: &PlannedRule| {
        let above = match &rule.path {
            RoutePath::Regex(_) => return are_all_alike,
            RoutePath::Exact(path) => ancestors(path).find_map(|above| prefixes.get(above)),
            RoutePath::Prefix(path) => ancestors(path.trim_end_matches('/'))
                .skip(1)
                .find_map(|above| prefixes.get(above)),
        };
        above == Some(&rule.redirect())
    };
    rules
        .iter()
        .filter(|rule| rule.redirect().is_none() || !is_repeated(rule))
        .cloned()
        .collect()
}
