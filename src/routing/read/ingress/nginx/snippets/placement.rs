//! Where the answers of snippets stand among a host's rules. nginx runs a server's `if`, `return` and `rewrite` first.
//! Then it picks an exact location, else a longest prefix with `^~`, else the first expression, else the longest prefix.

use std::cmp::Reverse;
use std::sync::Arc;

use super::idioms::{Snippet, SnippetLocation, SnippetStep};
use crate::model::Problem;
use crate::routing::caveat::Caveats;
use crate::routing::read::ingress::nginx::headers::OF_CONTROLLER;
use crate::routing::read::ingress::servers::Server;
use crate::routing::{Action, Effect, HeaderChanges, PathMatch, Policy, Rule, RuleSource, kind};

pub struct SnippetPlacer<'a> {
    pub server: &'a Server,
    /// The one of the server's names that the rules are for.
    pub name: &'a str,
    pub is_regex_host: bool,
    pub caveats: &'a mut Caveats,
}

/// Whether the server's rules may differ from name to name.
pub fn goes_by_name(server: &Server) -> bool {
    let mut steps = server
        .primaries()
        .flat_map(|source| source.behaviour.snippets())
        .flat_map(|snippet| &snippet.steps);
    steps.any(|step| step.host.is_some())
}

impl<'a> SnippetPlacer<'a> {
    /// `rules` are those of the Ingresses' paths, in nginx's order.
    pub fn add_of_locations(&mut self, rules: &mut Vec<Rule>) {
        for snippet in self
            .server
            .primaries()
            .filter_map(|source| source.behaviour.location_snippet.as_ref())
        {
            for step in snippet
                .steps
                .iter()
                .filter(|step| !self.holds(snippet, step))
                .collect::<Vec<_>>()
            {
                rules
                    .iter_mut()
                    .for_each(|rule| rule.policies.retain(|policy| !Arc::ptr_eq(policy, &step.policy)));
            }
            let mut nested: Vec<&SnippetLocation> = snippet.locations.iter().collect();
            nested.sort_by_key(|location| match &location.path {
                PathMatch::Exact(_) => (0, Reverse(0)),
                PathMatch::StartsWith(text) => (if location.beats_regexes { 1 } else { 3 }, Reverse(text.len())),
                _ => (2, Reverse(0)),
            });
            let mut own: Vec<Rule> = nested
                .into_iter()
                .map(|location| of_location(snippet, location))
                .collect();
            own.extend(self.of_steps(snippet).0);
            own.retain(|rule| self.is_within_its_ingress(snippet, rule, rules));
            rules.splice(..0, own);
        }
    }

    /// That of the oldest Ingress that has one. Its steps are left to [`Self::add_server_steps`].
    pub fn add_of_server(&mut self, rules: &mut Vec<Rule>) {
        let Some(snippet) = self.server_snippet() else { return };
        self.name_ignored();
        let mut prefixes = Vec::new();
        let mut regexes = Vec::new();
        for location in &snippet.locations {
            let rule = of_location(snippet, location);
            match &location.path {
                _ if !self.is_regex_host && rules.iter().any(|other| is_same_location(other, &location.path)) => {
                    self.give_up(
                        snippet,
                        format!(
                            "its location {} is there twice, which nginx refuses",
                            location.path.start()
                        ),
                    );
                }
                PathMatch::Exact(_) => rules.insert(0, rule),
                PathMatch::Regex(_) => regexes.push(rule),
                _ if self.is_regex_host && !location.beats_regexes => {
                    let message = format!(
                        "the location {} of server-snippet had no effect, as the host's paths are expressions, which nginx prefers",
                        location.path.start()
                    );
                    let problem = Problem::new(message)
                        .at(&snippet.origin.field)
                        .help("if it was meant to hold, write it with `^~`");
                    self.caveats.note(kind::NO_EFFECT, &snippet.origin.object, problem);
                }
                _ => prefixes.push((location.beats_regexes, rule)),
            }
        }
        self.add_wide_locations(snippet, regexes, prefixes, rules);
        for rule in rules {
            let has_own = |effect: &Effect| match effect {
                Effect::ResponseHeaders(changes) => !changes.appended.is_empty(),
                // The template then has one for the login server's cookie.
                other => matches!(other, Effect::Login(_)),
            };
            let added = snippet.added_headers.iter().filter(|_| !rule.effects().any(has_own));
            let inherited: Vec<Arc<Policy>> = snippet.headers.iter().chain(added).cloned().collect();
            // After the controller's own headers.
            let at = rule
                .policies
                .iter()
                .take_while(|policy| OF_CONTROLLER.contains(&policy.name.as_str()))
                .count();
            rule.policies.splice(at..at, inherited);
        }
    }

    /// The server-snippets of younger Ingresses.
    fn name_ignored(&mut self) {
        let mut all = self
            .server
            .primaries()
            .filter_map(|source| Some((source, source.behaviour.server_snippet.as_ref()?)));
        let Some((oldest, snippet)) = all.next() else { return };
        for (source, other) in all.filter(|(_, other)| text_of(other) != text_of(snippet)) {
            let message = format!(
                "{} has another server-snippet for the host, and only that of the older counts",
                oldest.ingress
            );
            let problem = Problem::new(message)
                .at(&other.origin.field)
                .help("keep one, or make them the same");
            match oldest.is_surely_before(source) {
                true => self.caveats.note(kind::NO_EFFECT, &source.ingress, problem),
                false => self.caveats.doubt("an unknown age", &source.ingress, problem),
            }
        }
    }

    /// Each prefix is with whether it beats expressions.
    fn add_wide_locations(
        &mut self,
        snippet: &Snippet,
        regexes: Vec<Rule>,
        mut prefixes: Vec<(bool, Rule)>,
        rules: &mut Vec<Rule>,
    ) {
        // The prefix `/a` is two locations, of which `= /a` beats an expression.
        let is_taken = |text: &str| regexes.iter().any(|regex| regex.path.takes(text) == Some(true));
        let exact_half = |rule: &Rule| match &rule.path {
            PathMatch::Prefix(text) if text != "/" && is_taken(text) => Some(Rule {
                path: PathMatch::Exact(text.clone()),
                ..rule.clone()
            }),
            _ => None,
        };
        let halves: Vec<Rule> = rules.iter().filter_map(exact_half).collect();
        let after_exact = rules
            .iter()
            .take_while(|rule| matches!(rule.path, PathMatch::Exact(_)))
            .count();
        let (first_regex, first_prefix) = (after_exact + halves.len(), after_exact + halves.len() + regexes.len());
        let has_regexes = self.is_regex_host || !regexes.is_empty();
        rules.splice(after_exact..after_exact, halves.into_iter().chain(regexes));

        // The shortest first, so that each goes before those that it beats.
        prefixes.sort_by_key(|(beats_regexes, rule)| (*beats_regexes && has_regexes, rule.path.start().len()));
        for (beats_regexes, rule) in prefixes {
            let text = rule.path.start().to_owned();
            // A longer one takes its requests, even if it then loses them to an expression.
            let is_below = |other: &SnippetLocation| matches!(&other.path, PathMatch::StartsWith(own) if !other.beats_regexes && own.len() > text.len() && own.starts_with(&text));
            let is_longer = |other: &Rule| prefix_of(other).is_some_and(|own| own.len() > text.len());
            if !(beats_regexes && has_regexes) {
                let at = first_prefix
                    + rules[first_prefix..]
                        .iter()
                        .take_while(|other| is_longer(other))
                        .count();
                rules.insert(at, rule);
            } else if snippet.locations.iter().any(is_below)
                || rules
                    .iter()
                    .any(|other| is_longer(other) && other.path.start().starts_with(&text))
            {
                self.give_up(
                    snippet,
                    format!("its location ^~ {text} has a longer one below it, and expressions beside it"),
                );
            } else {
                rules.insert(first_regex, rule);
            }
        }
    }

    /// A route changes a request's headers after its login and its canary have seen them, and once for both kinds.
    pub fn check_request_headers(&mut self, rules: &[Rule]) {
        for snippet in self.server.primaries().flat_map(|source| source.behaviour.snippets()) {
            let is_its = |policy: &Arc<Policy>| snippet.headers.iter().any(|own| Arc::ptr_eq(own, policy));
            let (changes, _) = HeaderChanges::of(snippet.headers.iter().map(|policy| &policy.effect));
            let is_changed = |header: &String| {
                changes
                    .values()
                    .map(|(name, _)| name)
                    .chain(&changes.remove)
                    .any(|name| name.eq_ignore_ascii_case(header))
            };
            let depends = |effect: &Effect| match effect {
                Effect::Login(login) => snippet.changes_input || login.headers.iter().any(is_changed),
                other => snippet.changes_input && matches!(other, Effect::Passwords(_)),
            };
            let has_canary = |rule: &Rule| rule.forward().is_some_and(|forward| !forward.overrides.is_empty());
            let clashes = |rule: &Rule| rule.effects().any(depends) || (snippet.changes_input && has_canary(rule));
            if rules
                .iter()
                .any(|rule| rule.policies.iter().any(is_its) && clashes(rule))
            {
                self.give_up(
                    snippet,
                    "it changes headers that a login or a canary of the host may read or set".to_owned(),
                );
            }
        }
    }

    pub fn add_server_steps(&mut self, rules: &mut Vec<Rule>) {
        let Some(snippet) = self.server_snippet() else { return };
        let (own, for_all) = self.of_steps(snippet);
        rules
            .iter_mut()
            .for_each(|rule| _ = rule.policies.splice(..0, for_all.iter().cloned()));
        rules.splice(..0, own);
    }

    fn server_snippet(&self) -> Option<&'a Snippet> {
        self.server
            .primaries()
            .find_map(|source| source.behaviour.server_snippet.as_ref())
    }

    /// A rule for each step that is for some paths, and the policies of those that are for all.
    fn of_steps(&mut self, snippet: &Snippet) -> (Vec<Rule>, Vec<Arc<Policy>>) {
        let (mut rules, mut for_all) = (Vec::new(), Vec::new());
        for step in snippet.steps.iter().filter(|step| self.holds(snippet, step)) {
            match &step.path {
                Some(path) => rules.push(rule(
                    snippet,
                    path,
                    [&for_all[..], std::slice::from_ref(&step.policy)].concat(),
                )),
                None => for_all.push(step.policy.clone()),
            }
        }
        (rules, for_all)
    }

    fn holds(&mut self, snippet: &Snippet, step: &SnippetStep) -> bool {
        step.host
            .as_ref()
            .map_or(Some(true), |test| test.takes(self.name))
            .unwrap_or_else(|| {
                self.give_up(
                    snippet,
                    "its `if` goes by the host, which here is a wildcard or a variable".to_owned(),
                );
                false
            })
    }

    /// A location's snippet holds only for the requests that come to the location, and a route's match knows no such limit.
    fn is_within_its_ingress(&mut self, snippet: &Snippet, own: &Rule, rules: &[Rule]) -> bool {
        let (start, is_exact) = (own.path.start().to_lowercase(), matches!(own.path, PathMatch::Exact(_)));
        // No path has that character, so a rule that takes this one takes all that start so.
        let probe = if is_exact {
            own.path.start().to_owned()
        } else {
            format!("{}\u{1}/x", own.path.start())
        };
        let (mut is_its, mut other) = (false, None);
        for rule in rules {
            let (theirs, takes_all) = (rule.path.start().to_lowercase(), rule.path.takes(&probe) == Some(true));
            let may_take_some =
                theirs.starts_with(&start) || (start.starts_with(&theirs) && matches!(rule.path, PathMatch::Regex(_)));
            if takes_all || (may_take_some && !is_exact) {
                let is_own = rule.origin.object.id == snippet.origin.object.id && rule.source != RuleSource::Snippet;
                (is_its, other) = (is_its || is_own, other.or((!is_own).then_some(&rule.origin.object)));
            }
            // An expression may ignore case, and so take paths that a longer prefix leaves to `/`.
            if takes_all && (is_exact || !own.path.ignores_case() || self.is_regex_host) {
                break;
            }
        }
        if let Some(other) = other.filter(|_| is_its) {
            self.give_up(
                snippet,
                format!("it answers for some paths, and a location of {other} may have some of those"),
            );
        }
        is_its && other.is_none()
    }

    fn give_up(&mut self, snippet: &Snippet, reason: String) {
        let problem = Problem::new(format!("{} is carried whole or not at all, and {reason}", snippet.name));
        self.caveats.unread(
            snippet.name,
            &snippet.origin.object,
            problem.at(&snippet.origin.field).help("change the snippet"),
        );
    }
}

fn text_of(snippet: &Snippet) -> &serde_json::Value {
    snippet.origin.field.get(snippet.origin.object.value())
}

fn rule(snippet: &Snippet, path: &PathMatch, policies: Vec<Arc<Policy>>) -> Rule {
    Rule {
        policies,
        ..Rule::new(
            path.clone(),
            Action::Status(404),
            snippet.origin.clone(),
            RuleSource::Snippet,
        )
    }
}

fn of_location(snippet: &Snippet, location: &SnippetLocation) -> Rule {
    rule(snippet, &location.path, location.policies.clone())
}

/// The text of its location, if that is a prefix.
fn prefix_of(rule: &Rule) -> Option<String> {
    match &rule.path {
        PathMatch::Prefix(text) => Some(format!("{}/", text.trim_end_matches('/'))),
        PathMatch::StartsWith(text) => Some(text.clone()),
        _ => None,
    }
}

fn is_same_location(rule: &Rule, path: &PathMatch) -> bool {
    match (path, &rule.path) {
        (PathMatch::Exact(own), PathMatch::Prefix(theirs)) => own == theirs && own != "/",
        // The redirect from `/a` to `/a/` is no location.
        (PathMatch::Exact(_), theirs) => path == theirs && !matches!(rule.action, Action::Redirect(_)),
        (PathMatch::StartsWith(own), _) => prefix_of(rule).as_ref() == Some(own),
        _ => false,
    }
}
