//! What ingress-nginx does with the request. The paths are matched by the code that `gateway-api` uses.

use std::collections::HashSet;

use regex::RegexBuilder;

use super::{Choice, Rule, host_fit, to_backend};
use crate::controllers::nginx::locations::{self, Location, PlainHost, Served};
use crate::controllers::nginx::pattern;
use crate::k8s::view::ConfigMap;
use crate::k8s::workload::flags::parse_bool;
use crate::model::Fields;
use crate::traffic::graph::{ServedIngress, Vendor};
use crate::traffic::trace::Request;
use crate::traffic::trace::request::HostFit;
use crate::traffic::trace::walk::{End, Fate, Followed, Walk};

/// ingress-nginx never sends a request below this to HTTPS.
const CHALLENGES: &str = "/.well-known/acme-challenge";
/// With one of these it refuses some requests.
const GUARDS: [&str; 6] = [
    "auth-url",
    "auth-type",
    "auth-tls-secret",
    "whitelist-source-range",
    "allowlist-source-range",
    "denylist-source-range",
];
const SNIPPETS: [&str; 2] = ["configuration-snippet", "server-snippet"];

impl Rule<'_> {
    /// The `/` of unknown hosts takes no redirect or rewrite from its Ingress.
    fn annotation(&self, name: &str) -> Option<&str> {
        let is_catch_all = self.listed.is_none() && self.entry.view().rules().all(|rule| rule.host().text().is_empty());
        self.entry.annotation(name).filter(|_| !is_catch_all)
    }
}

impl Location for Rule<'_> {
    fn text(&self) -> &str {
        Rule::text(*self)
    }

    fn is_exact(&self) -> bool {
        Rule::is_exact(*self)
    }

    fn uses_regex(&self) -> bool {
        self.annotation("use-regex").and_then(parse_bool) == Some(true)
    }

    fn stated_target(&self) -> Option<&str> {
        self.annotation("rewrite-target")
    }
}

pub fn alias_fit(request: &Request, entry: &ServedIngress) -> Option<HostFit> {
    let aliases = entry
        .annotation("server-alias")
        .filter(|_| entry.vendor == Vendor::Nginx)
        .unwrap_or_default();
    let fits = aliases
        .split(',')
        .map(str::trim)
        .filter(|alias| !alias.is_empty())
        .filter_map(|alias| request.fit(alias));
    fits.chain(redirects_www(request, entry).map(|_| HostFit::Exact)).max()
}

/// The host that it sends the request to, if the request has that with or without `www.`.
fn redirects_www<'a>(request: &Request, entry: &'a ServedIngress) -> Option<&'a str> {
    let mut hosts = entry.view().rules().map(|rule| rule.host().text());
    let is_twin = |host: &&str| {
        host.strip_prefix("www.") == Some(&request.host) || request.host.strip_prefix("www.") == Some(host)
    };
    hosts
        .find(is_twin)
        .filter(|_| entry.is_on("from-to-www-redirect") == Some(true))
}

/// The one host that takes the request.
pub struct Server<'a> {
    /// The oldest first, canaries among them.
    entries: Vec<&'a ServedIngress>,
    locations: Vec<Rule<'a>>,
    /// The request has the twin of this host, and is sent to it.
    redirects_to: Option<&'a str>,
}

impl<'a> Server<'a> {
    /// `entries` has the oldest first.
    pub fn new(walk: &Walk, entries: &[&'a ServedIngress]) -> Self {
        let request = walk.request;
        let hosts = |entry: &'a ServedIngress| entry.view().rules().map(|rule| rule.host().text());
        let primaries = || entries.iter().copied().filter(|entry| !entry.is_canary());
        let best = primaries().filter_map(|entry| host_fit(walk, entry)).max();
        let named = primaries()
            .flat_map(hosts)
            .find(|host| best.is_some() && request.fit_of_one_label(host) == best);
        let aliased = primaries().find(|entry| named.is_none() && best.is_some() && alias_fit(request, entry) == best);
        let redirects_to = aliased.and_then(|entry| redirects_www(request, entry));
        let host = named
            .or(redirects_to)
            .or_else(|| hosts(aliased?).next())
            .unwrap_or_default();

        let has_host = |entry: &&'a ServedIngress| hosts(entry).any(|own| own == host);
        // For unknown hosts, the default backend of an Ingress with no rules comes before any other `/`.
        let catch_all = primaries().find(|entry| host.is_empty() && hosts(entry).next().is_none());
        let listed = primaries().flat_map(Rule::all_of).filter(|rule| rule.host() == host);
        // What no path takes goes by the oldest Ingress.
        let implied = primaries().find(has_host);
        let root = |entry| Rule { entry, listed: None };
        let mut locations: Vec<Rule> = catch_all
            .map(root)
            .into_iter()
            .chain(listed)
            .chain(implied.map(root))
            .collect();
        let mut seen = HashSet::new();
        locations.retain(|rule| seen.insert((Rule::text(*rule), Rule::is_exact(*rule))));
        Self {
            entries: entries.iter().copied().filter(has_host).collect(),
            locations,
            redirects_to,
        }
    }

    /// None for a 404.
    pub fn choose(&self, walk: &Walk) -> Result<Option<Choice<'a>>, End> {
        let request = walk.request;
        if let Some(host) = self.redirects_to {
            return Err(End::new(
                Fate::Answered,
                format!("with a redirect to {host}, by from-to-www-redirect"),
            ));
        }
        let served = match self.locations.iter().any(Location::wants_regex) {
            true => self.by_regex(&request.path)?,
            false => PlainHost::new(&self.locations, true, |_, _| {}).serve(&request.path),
        };
        let choice = served.map(|served| match served {
            Served::By(rule, path) => Choice {
                rule: *rule,
                path: Some(path),
            },
            Served::SlashAdded(rule) => Choice {
                rule: *rule,
                path: None,
            },
        });
        let is_answered = |rule: &Rule| {
            !rule.backend().is_null() || redirect(rule, request).is_some() || self.goes_to_https(walk, rule.entry)
        };
        Ok(choice.filter(|choice| is_answered(&choice.rule)))
    }

    fn by_regex(&self, path: &str) -> Result<Option<Served<'_, Rule<'a>>>, End> {
        for (regex, rule) in locations::regexes_in_order(&self.locations) {
            if !pattern::is_portable(&regex) && !path.to_lowercase().starts_with(&pattern::literal_start(&regex)) {
                continue;
            }
            let compiled = RegexBuilder::new(&format!("^{regex}")).case_insensitive(true).build();
            let Some(compiled) = compiled.ok().filter(|_| pattern::is_portable(&regex)) else {
                return Err(End::leaves(format!(
                    "at the path {regex} of {}, which only nginx's PCRE can match",
                    rule.entry.ingress
                )));
            };
            if let Some(captures) = compiled.captures(path) {
                let rewritten = |target| pattern::expand(target, |group| Some(captures.get(group)?.as_str()));
                return Ok(Some(Served::By(
                    rule,
                    rule.rewrite_target().map_or_else(|| path.to_owned(), rewritten),
                )));
            }
        }
        Ok(None)
    }

    pub fn answer(&self, walk: &mut Walk, choice: &Choice) -> Followed {
        let (rule, request) = (choice.rule, walk.request);
        let entry = rule.entry;
        let Some(path) = &choice.path else {
            return Err(End::new(
                Fate::Answered,
                format!("with a redirect to {}/", request.path),
            ));
        };
        if let Some(to) = redirect(&rule, request) {
            return Err(End::new(Fate::Answered, format!("with a redirect to {to}")));
        }
        if self.goes_to_https(walk, entry) {
            return Err(End::to_https());
        }
        for name in GUARDS.into_iter().filter(|name| entry.annotation(name).is_some()) {
            walk.remark_on(
                &entry.ingress,
                entry.annotation_path(name),
                format!("{name} may refuse the request"),
            );
        }
        for name in SNIPPETS.into_iter().filter(|name| entry.annotation(name).is_some()) {
            walk.remark_on(
                &entry.ingress,
                entry.annotation_path(name),
                format!("its {name} is not followed"),
            );
        }
        if *path != request.path {
            walk.remark_on(
                &entry.ingress,
                entry.annotation_path("rewrite-target"),
                format!("the backend gets the path {path}"),
            );
        }

        let canaries = self.entries.iter().filter(|entry| entry.is_canary());
        let Some(canary) = canaries
            .flat_map(|entry| Rule::all_of(entry))
            .find(|one| one.claim() == rule.claim())
        else {
            return to_backend(walk, rule);
        };
        let number = |name| canary.entry.annotation(name).and_then(|text| text.parse::<u64>().ok());
        let total = number("canary-weight-total").filter(|total| *total > 0).unwrap_or(100);
        let weight = number("canary-weight").unwrap_or(0).min(total);
        let at = canary.entry.annotation_path("canary");
        walk.remark_on(
            &canary.entry.ingress,
            at,
            format!("its canary, with the weight {weight} of {total}; headers and cookies are not sent"),
        );
        walk.fork(vec![(rule, total - weight), (canary, weight)], to_backend)
    }

    fn goes_to_https(&self, walk: &Walk, entry: &ServedIngress) -> bool {
        let request = walk.request;
        let controller = walk.graph.controller_of(entry);
        let config = controller.and_then(|controller| controller.config_map(walk.graph.stream)?.found());
        let is_on = |name: &str| {
            entry
                .is_on(name)
                .or_else(|| parse_bool(ConfigMap::of(config.as_ref()?).data().value()[name].text()))
        };
        let mut tls_hosts = self
            .entries
            .iter()
            .flat_map(|entry| entry.view().tls())
            .flat_map(|tls| tls.hosts().texts());
        let has_certificate = tls_hosts.any(|host| request.fit_of_one_label(host).is_some());
        let is_wanted =
            is_on("force-ssl-redirect") == Some(true) || (has_certificate && is_on("ssl-redirect") != Some(false));
        is_wanted && !request.is_https && !request.path.starts_with(CHALLENGES)
    }
}

/// Where the rule's Ingress sends the request, in place of its backend.
fn redirect<'r>(rule: &'r Rule, request: &Request) -> Option<&'r str> {
    let app_root = rule.annotation("app-root").filter(|_| request.path == "/");
    app_root
        .or(rule.annotation("temporal-redirect"))
        .or(rule.annotation("permanent-redirect"))
}
