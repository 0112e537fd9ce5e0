//! From a host's matches to its rules: what each answers over HTTP and over HTTPS.

use std::collections::HashMap;
use std::sync::Arc;

use super::dialect;
use super::prefixes::{PathChoice, ancestors, is_of_a_path};
use crate::controllers::nginx::pattern;
use crate::overlay::gateway_api::emit::Emitter;
use crate::overlay::gateway_api::host_plan::{PlannedAction, PlannedRule, RoutePath};
use crate::overlay::gateway_api::options::Options;
use crate::routing::{
    Action, Effect, FixedAnswer, OrderedRules, PathMatch, Redirect, Requests, Rewrite, Rule, RuleSource,
};

pub struct AnswerPlanner<'a> {
    pub options: &'a Options,
    pub emitter: &'a dyn Emitter,
    /// For the rules over HTTPS.
    pub hsts: Option<Arc<str>>,
}

impl AnswerPlanner<'_> {
    /// `choices` are those for the paths among `all`.
    pub fn rules<'t>(&self, all: &'t OrderedRules, choices: &[PathChoice<'t>], is_https: bool) -> Vec<PlannedRule<'t>> {
        let plan = |choice: &PathChoice<'t>| {
            let action = self.action(choice, is_https)?;
            let is_for_browsers = matches!(action, PlannedAction::Forward(..))
                && !choice.rule.effects().any(|effect| *effect == Effect::Grpc);
            let hsts = self.hsts.clone().filter(|_| is_https && is_for_browsers);
            Some(PlannedRule {
                path: choice.path.clone(),
                action,
                from: choice.rule,
                hsts,
            })
        };
        let is_contested = |path: &RoutePath| match path {
            RoutePath::Exact(text) | RoutePath::Prefix(text) => {
                all.first_for(text, |rule| rule.source == RuleSource::Snippet).is_some()
            }
            RoutePath::Regex(_) => false,
        };
        // The prefix `/a` is `= /a` too, which beats a snippet's expression.
        let exact_half = |choice: &PathChoice<'t>| {
            let RoutePath::Prefix(text) = &choice.path else {
                return None;
            };
            let path = RoutePath::Exact(text.clone());
            let is_first = |rule: &&Rule| is_of_a_path(rule) && matches!(rule.path, PathMatch::Exact(_));
            let rule = all
                .first_for(text, |_| true)
                .filter(is_first)
                .filter(|_| is_contested(&path))?;
            choices.iter().all(|other| other.path != path).then_some(PathChoice {
                path,
                rule,
                rewrite: None,
            })
        };
        let halves: Vec<PathChoice> = choices.iter().filter_map(exact_half).collect();
        let mut rules =
            without_repeated_redirects(halves.iter().chain(choices).filter_map(plan).collect(), is_contested);
        let own = all.iter().rev().filter(|rule| !is_of_a_path(rule));
        for first in own.filter_map(|rule| plan(&self.as_it_is(rule))) {
            rules.retain(|rule| rule.path != first.path);
            rules.insert(0, first);
        }
        rules
    }

    fn as_it_is<'t>(&self, rule: &'t Rule) -> PathChoice<'t> {
        let path = match &rule.path {
            PathMatch::Exact(path) => RoutePath::Exact(path.clone()),
            PathMatch::Prefix(path) => RoutePath::Prefix(path.clone()),
            PathMatch::StartsWith(start) => RoutePath::Regex(format!("^{}.*", pattern::escaped(start))),
            PathMatch::Regex(regex) if rule.guards().next().is_some() => RoutePath::Regex(format!(
                "{}.*",
                dialect::with_line_feed(self.emitter.profile(), regex.text())
            )),
            PathMatch::Regex(regex) => RoutePath::Regex(format!("{}.*", regex.text())),
        };
        PathChoice {
            path,
            rule,
            rewrite: None,
        }
    }

    /// None is 404.
    fn action<'t>(&self, choice: &PathChoice<'t>, is_https: bool) -> Option<PlannedAction<'t>> {
        let redirect = |to: &Redirect| {
            // A route's redirect keeps the query and a closing slash.
            PlannedAction::Redirect(Redirect {
                status: self.options.status_for(self.emitter.profile(), to.status),
                path: if let Some(Rewrite::Captures { .. }) = to.path {
                    choice.rewrite.clone()
                } else {
                    to.path.clone()
                },
                query: None,
                drops_closing_slash: false,
                ..to.clone()
            })
        };
        let of_policy = choice.rule.effects().find_map(|effect| match effect {
            Effect::Redirect(to) => Some(redirect(to)),
            Effect::RequireHttps(required) if !is_https => Some(redirect(&required.redirect)),
            Effect::Fixed(answer) if effect.answers_all() => Some(PlannedAction::Fixed(answer.clone())),
            _ => None,
        });
        of_policy.or_else(|| match &choice.rule.action {
            Action::Redirect(to) => Some(redirect(to)),
            Action::Forward(forward) => Some(PlannedAction::Forward(forward, choice.rewrite.clone())),
            // Such as `/a` beside the prefix for `/a/(.*)`.
            Action::Status(404) if self.emitter.closes_gaps() && matches!(choice.path, RoutePath::Exact(_)) => {
                Some(PlannedAction::Fixed(FixedAnswer::new(Requests::All, 404)))
            }
            Action::Status(_) | Action::Unread(_) => None,
        })
    }
}

/// Leaves out each redirect that the prefix above it gives anyway, unless a snippet would then take its path.
fn without_repeated_redirects(rules: Vec<PlannedRule>, is_contested: impl Fn(&RoutePath) -> bool) -> Vec<PlannedRule> {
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
        .filter(|rule| rule.redirect().is_none() || !is_repeated(rule) || is_contested(&rule.path))
        .cloned()
        .collect()
}
