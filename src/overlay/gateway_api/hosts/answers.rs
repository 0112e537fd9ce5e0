//! From a host's matches to its rules: what each answers over HTTP and over HTTPS, in nginx's order of precedence.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::prefixes::Slot;
use super::servers::{Location, Server};
use crate::controllers::nginx::locations::{Location as _, ancestors};
use crate::controllers::nginx::pattern;
use crate::model::code;
use crate::overlay::gateway_api::entry::Options;
use crate::overlay::gateway_api::features::shared;
use crate::overlay::gateway_api::plan::{Action, PathMatch, Proxy, Redirect, Rule, ToHttps};
use crate::overlay::gateway_api::remarks::Remarks;
use crate::overlay::gateway_api::site::controller::Settings;

#[derive(Clone, Copy, PartialEq)]
pub enum Scheme {
    Http { has_certificate: bool },
    Https,
}

pub struct Answers<'a> {
    pub entry: &'a Options,
    pub settings: &'a Settings,
    pub server: &'a Server,
    pub slots: &'a [Slot<'a>],
}

impl Answers<'_> {
    pub fn rules(&self, scheme: Scheme) -> Vec<Rule> {
        let rule = |slot: &Slot| {
            let (source, origin) = (slot.location.source.clone(), slot.location.origin.clone());
            Some(Rule {
                path: slot.path.clone(),
                action: self.action(slot, scheme)?,
                source,
                origin,
            })
        };
        let mut rules = without_repeated_redirects(self.slots.iter().filter_map(rule).collect());
        if let Some(app_root) = self.app_root() {
            rules.retain(|rule| rule.path != app_root.path);
            rules.insert(0, app_root);
        }
        rules
    }

    /// The status of the redirects to HTTPS and to or from www.
    pub fn status(&self) -> u16 {
        self.entry.status_for(shared::redirect_status(self.settings))
    }

    /// None is 404.
    fn action(&self, slot: &Slot, scheme: Scheme) -> Option<Action> {
        let location = slot.location;
        if let (true, PathMatch::Exact(path)) = (slot.adds_slash, &slot.path) {
            return Some(Action::Redirect(Redirect {
                path: Some(format!("{path}/")),
                status: 301,
                ..Redirect::default()
            }));
        }
        if let Some(redirect) = location.redirect() {
            return Some(Action::Redirect(redirect.clone()));
        }
        if matches!(scheme, Scheme::Http { has_certificate } if self.goes_to_https(location, has_certificate)) {
            return Some(Action::Redirect(Redirect {
                scheme: Some("https".to_owned()),
                status: self.status(),
                ..Redirect::default()
            }));
        }
        Some(Action::Proxy(Box::new(Proxy {
            backend: location.backend.clone()?,
            canary: location.canary.clone(),
            path: slot.change.clone(),
            is_rewritten: location.rewrite_target().is_some(),
            skips_login: shared::exempts(self.settings, "no-auth-locations", &location.text),
        })))
    }

    pub fn goes_to_https(&self, location: &Location, has_certificate: bool) -> bool {
        let is_wanted = match location.behaviour().to_https {
            ToHttps::Never => false,
            ToHttps::WithCertificate => has_certificate,
            ToHttps::Always => true,
        };
        is_wanted
            && !location.is_catch_all
            && !shared::exempts(self.settings, "no-tls-redirect-locations", &location.text)
    }

    /// It holds for the whole host, and that of the longest path counts.
    fn app_root(&self) -> Option<Rule> {
        let having = self
            .server
            .locations
            .iter()
            .filter(|location| location.behaviour().app_root.is_some() && !location.is_catch_all);
        let location = having.min_by_key(|location| Reverse((location.text.len(), &location.text)))?;
        let redirect = Redirect {
            path: location.behaviour().app_root.clone(),
            status: 302,
            ..Redirect::default()
        };
        let path = PathMatch::Exact("/".to_owned());
        Some(Rule {
            path,
            action: Action::Redirect(redirect),
            source: location.source.clone(),
            origin: None,
        })
    }

    pub fn report_odd_rewrites(&self, remarks: &mut Remarks) {
        for location in self
            .server
            .locations
            .iter()
            .filter(|location| location.origin.is_some())
        {
            let (text, Some(target)) = (&location.text, &location.behaviour().rewrite_target) else {
                continue;
            };
            // ingress-nginx skips a rewrite to the path itself, but compares the two after it has added a slash to a prefix.
            let problem = if target == text && !location.is_exact && text != "/" {
                let message = format!(
                    "its rewrite-target equals the path {text}, so the route rewrites nothing; nginx may have cut longer \
                     paths down to it, and read the host's paths as regular expressions, where the routes match whole \
                     segments, and case counts"
                );
                location.problem(message).help("remove the annotation")
            } else if pattern::expand(target, |_| None).is_empty() {
                let message =
                    format!("where {target} is empty for {text}, nginx answered 500, and the route asks for /");
                location.problem(message).help("check that it does no harm")
            } else {
                continue;
            };
            remarks.differ(code::ROUTE_PATH_DIFFERS, &location.source.ingress, problem);
        }
    }

    /// No rule can answer 404, so a path that nginx left unserved falls to the prefix above it.
    pub fn report_gaps(&self, remarks: &mut Remarks) {
        let is_gap =
            |slot: &&Slot| !slot.adds_slash && slot.location.backend.is_none() && slot.location.redirect().is_none();
        for slot in self.slots.iter().filter(is_gap) {
            let PathMatch::Exact(path) = &slot.path else { continue };
            let (ingress, field) = &self.server.anchor;
            let problem = slot
                .location
                .problem(format!("{path} got 404, and is now served like the paths below it"));
            remarks.differ(
                code::ROUTE_PATH_DIFFERS,
                ingress,
                problem.at(field).help("check that it does no harm"),
            );
        }
    }
}

/// Leaves out each redirect that the prefix above it gives anyway.
fn without_repeated_redirects(rules: Vec<Rule>) -> Vec<Rule> {
    let redirect = |rule: &Rule| {
        if let Action::Redirect(redirect) = &rule.action {
            Some(redirect.clone())
        } else {
            None
        }
    };
    let mut prefixes = HashMap::new();
    for rule in &rules {
        if let PathMatch::Prefix(path) = &rule.path {
            prefixes.insert(path.trim_end_matches('/').to_owned(), redirect(rule));
        }
    }
    // A regex may shield any other, so it can go only if all answer alike.
    let are_all_alike = rules.iter().all(|rule| prefixes.get("") == Some(&redirect(rule)));
    let is_repeated = |rule: &Rule| {
        let above = match &rule.path {
            PathMatch::Regex(_) => return are_all_alike,
            PathMatch::Exact(path) => ancestors(path).find_map(|above| prefixes.get(above)),
            PathMatch::Prefix(path) => ancestors(path.trim_end_matches('/'))
                .skip(1)
                .find_map(|above| prefixes.get(above)),
        };
        above == Some(&redirect(rule))
    };
    rules
        .into_iter()
        .filter(|rule| redirect(rule).is_none() || !is_repeated(rule))
        .collect()
}
