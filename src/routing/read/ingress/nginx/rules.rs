//! A host's rules in the order in which nginx tries its locations. From `updateServerLocations` in
//! internal/ingress/controller/location.go, and `buildLocation` and `buildProxyPass` in its template/template.go.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use super::snippets::placement::{self, SnippetPlacer};
use super::{client_certificates, login, redirect, rewrite};
use crate::routing::caveat::Caveats;
use crate::routing::read::ingress::api::contest_equal_prefixes;
use crate::routing::read::ingress::servers::{Server, ServerPath};
use crate::routing::read::ingress::source::IngressProxy;
use crate::routing::{Action, Effect, PathMatch, Pattern, Policy, Provenance, Redirect, Rewrite, Rule, RuleSource};

/// Whether [`all`] depends on more of a name than whether it has a certificate.
pub fn go_by_name(server: &Server) -> bool {
    placement::goes_by_name(server)
        || server
            .primaries()
            .any(|source| source.behaviour.effects().any(login::is_on_own_host))
}

/// `name` is one of the server's.
pub fn all(
    proxy: &IngressProxy,
    server: &Server,
    name: &str,
    has_certificate: bool,
    caveats: &mut Caveats,
) -> Vec<Rule> {
    let maker = RuleMaker {
        proxy,
        name,
        has_certificate,
    };
    // One such path makes a regular expression of every path of its host.
    let is_regex_host = server
        .paths
        .iter()
        .any(|path| wants_regex(path) || rewrites_below_itself(path));
    let mut rules = if is_regex_host {
        maker.as_regexes(server)
    } else {
        contest_equal_prefixes(server, caveats);
        maker.as_written(server)
    };
    let guards = client_certificates::server_guards(server, caveats);
    let mut snippets = SnippetPlacer {
        server,
        name,
        is_regex_host,
        caveats,
    };
    snippets.add_of_server(&mut rules);
    snippets.add_of_locations(&mut rules);
    snippets.check_request_headers(&rules);
    rules.splice(..0, app_root(server));
    snippets.add_server_steps(&mut rules);
    rules
        .iter_mut()
        .for_each(|rule| _ = rule.policies.splice(..0, guards.iter().cloned()));
    rules
}

fn stated_target(path: &ServerPath) -> Option<&(String, Provenance)> {
    path.behaviour().rewrite_target.as_ref().filter(|_| !path.is_catch_all)
}

fn wants_regex(path: &ServerPath) -> bool {
    (path.behaviour().uses_regex && !path.is_catch_all)
        || stated_target(path).is_some_and(|(target, _)| *target != path.text)
}

/// A path is not rewritten to itself. But the controller makes the locations `/a/` and `= /a` of the prefix `/a`, and
/// compares the target with those, so with the target `/a` all that lies below `/a/` is cut down to `/a`.
fn rewrites_below_itself(path: &ServerPath) -> bool {
    stated_target(path).is_some() && !wants_regex(path) && !path.is_exact && !path.text.ends_with('/')
}

/// It holds for the whole host, and that of the longest path counts.
fn app_root(server: &Server) -> Option<Rule> {
    let having = server
        .paths
        .iter()
        .filter(|path| path.behaviour().app_root.is_some() && !path.is_catch_all);
    let path = having.min_by_key(|path| Reverse((path.text.len(), &path.text)))?;
    let (root, origin) = path.behaviour().app_root.clone()?;
    let redirect = Redirect {
        query: Some(String::new()),
        ..Redirect::to_path(302, &root)
    };
    Some(Rule::new(
        PathMatch::Exact("/".to_owned()),
        Action::Redirect(redirect),
        origin,
        RuleSource::Setting("app-root"),
    ))
}

struct RuleMaker<'a> {
    proxy: &'a IngressProxy<'a>,
    name: &'a str,
    has_certificate: bool,
}

impl RuleMaker<'_> {
    /// Exact paths, then the redirects from `/a` to a path `/a/`, then the longest prefix.
    fn as_written(&self, server: &Server) -> Vec<Rule> {
        let (exact, mut prefixes): (Vec<&ServerPath>, Vec<&ServerPath>) =
            server.paths.iter().partition(|path| path.is_exact);
        prefixes.sort_by_key(|path| Reverse(path.text.trim_end_matches('/').len()));
        let mut rules: Vec<Rule> = exact
            .iter()
            .map(|path| self.rule(path, PathMatch::Exact(path.text.clone())))
            .collect();

        let mut taken: HashSet<&str> = server.paths.iter().map(|path| path.text.as_str()).collect();
        for path in exact.iter().chain(&prefixes) {
            if let Some(bare) = path
                .text
                .strip_suffix('/')
                .filter(|bare| !bare.is_empty() && taken.insert(bare))
            {
                let mut rule = self.rule(path, PathMatch::Exact(bare.to_owned()));
                rule.action = Action::Redirect(Redirect::to_path(301, &path.text));
                rule.policies
                    .retain(|policy| matches!(policy.effect, Effect::ResponseHeaders(_)));
                rules.push(rule);
            }
        }
        for path in prefixes {
            let text = path.text.clone();
            let matched = if text.ends_with('/') && text != "/" {
                PathMatch::StartsWith(text)
            } else {
                PathMatch::Prefix(text)
            };
            rules.push(self.rule(path, matched));
        }
        rules
    }

    /// The longest text first, each as `~* "^TEXT"`.
    fn as_regexes(&self, server: &Server) -> Vec<Rule> {
        let exact: HashSet<&str> = server
            .paths
            .iter()
            .filter(|path| path.is_exact)
            .map(|path| path.text.as_str())
            .collect();
        let mut paths: Vec<&ServerPath> = server.paths.iter().collect();
        // Every server starts with a `/`, if only for its 404, and as expressions that one takes all from an Exact `/`.
        paths.retain(|path| !(path.is_exact && path.text == "/"));
        paths.sort_by_key(|path| Reverse((path.text.len(), &path.text)));
        let mut rules = Vec::new();
        for path in paths {
            // A plain prefix leaves the path itself to an Exact one of the same text.
            let leaves_itself = !path.is_exact && !wants_regex(path) && exact.contains(path.text.as_str());
            if leaves_itself || rewrites_below_itself(path) {
                rules.push(self.regex_rule(path, &format!("{}/", path.text.trim_end_matches('/'))));
            }
            if !leaves_itself {
                rules.push(self.regex_rule(path, &path.text));
            }
        }
        rules
    }

    fn regex_rule(&self, path: &ServerPath, regex: &str) -> Rule {
        let pattern = Pattern::of_location(regex);
        let mut rule = self.rule(path, PathMatch::Regex(pattern.clone()));
        let stated = stated_target(path).filter(|(target, _)| target != regex);
        if let Some((url, origin)) = stated.filter(|(target, _)| rewrite::is_url(target)) {
            // It is the last of the location's own answers, which all come before the redirect to HTTPS and the guards.
            let is_earlier = |policy: &&Arc<Policy>| {
                matches!(
                    policy.effect,
                    Effect::RequestHeaders(_)
                        | Effect::ResponseHeaders(_)
                        | Effect::Cors(_)
                        | Effect::Fixed(_)
                        | Effect::Redirect(_)
                        | Effect::Closed
                )
            };
            let redirect = Effect::Redirect(redirect::to_url(302, url, Some(&pattern)));
            let at = rule.policies.iter().take_while(is_earlier).count();
            rule.policies
                .insert(at, Policy::new("rewrite-target", redirect, origin.clone()));
        } else if let Some((target, origin)) = stated {
            let rewrite = Rewrite::Captures {
                pattern,
                target: target.clone(),
            };
            rule.policies
                .push(Policy::new("rewrite-target", Effect::Rewrite(rewrite), origin.clone()));
            rule.policies.extend(path.behaviour().forwarded_prefix.clone());
        }
        rule
    }

    fn rule(&self, path: &ServerPath, matched: PathMatch) -> Rule {
        let (settings, behaviour) = (self.proxy.settings, path.behaviour());
        let holds_here = |policy: &&Arc<Policy>| match policy.effect {
            Effect::Redirect(_) => !path.is_catch_all || policy.name.ends_with("-snippet"),
            Effect::RequireHttps(_) => {
                (self.has_certificate || behaviour.forces_https)
                    && !path.is_catch_all
                    && !settings.exempts("no-tls-redirect-locations", &path.text)
            }
            Effect::Passwords(_) | Effect::Login(_) => !settings.exempts("no-auth-locations", &path.text),
            _ => true,
        };
        Rule {
            policies: behaviour
                .policies
                .iter()
                .filter(holds_here)
                .map(|policy| login::for_host(policy, self.name))
                .collect(),
            ..path.rule(matched)
        }
    }
}
