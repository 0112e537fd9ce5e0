//! What a whole snippet does, directive by directive.

use std::sync::Arc;

use super::answers::{self, HostTest, SnippetAnswer};
use super::headers::SnippetHeaders;
use crate::controllers::nginx::syntax::{self, Directive, LineFault};
use crate::routing::kind::{self, RouteKind};
use crate::routing::{Effect, FixedAnswer, HeaderChanges, PathMatch, Policy, Provenance, Requests};

/// They change nothing that a client or a backend depends on.
const HARMLESS: [&str; 4] = ["access_log", "log_not_found", "resolver", "server_tokens"];
/// They prepare a cache or a log, and do nothing until another directive switches it on.
const PREPARATIONS: [&str; 6] = [
    "log_format",
    "proxy_cache_key",
    "proxy_cache_lock",
    "proxy_cache_path",
    "proxy_cache_use_stale",
    "proxy_cache_valid",
];
/// Each becomes a rule of every name of its host.
const MOST_ANSWERS: usize = 64;

/// Whether a snippet of the controller's, which holds for all its hosts, changes no answer.
pub fn only_tunes(snippet: &str) -> bool {
    let tunes = |directive: &Directive| {
        let name = directive.name.as_str();
        directive.block.is_none() && (HARMLESS.contains(&name) || PREPARATIONS.contains(&name))
    };
    syntax::parse(snippet).is_ok_and(|directives| directives.iter().all(tunes))
}

/// Where ingress-nginx pastes it.
#[derive(Clone, Copy, PartialEq)]
pub enum SnippetLevel {
    Server,
    Location,
}

pub struct Snippet {
    pub name: &'static str,
    pub origin: Provenance,
    pub headers: Vec<Arc<Policy>>,
    /// As in [`SnippetHeaders`].
    pub changes_input: bool,
    /// Those of `add_header`, which a location does not inherit if it has one of its own.
    pub added_headers: Option<Arc<Policy>>,
    /// In the order in which nginx tries them.
    pub steps: Vec<SnippetStep>,
    pub locations: Vec<SnippetLocation>,
    pub notes: Vec<(RouteKind, String)>,
}

/// A `return` or a `rewrite`, with its `if`.
pub struct SnippetStep {
    pub host: Option<HostTest>,
    pub path: Option<PathMatch>,
    pub policy: Arc<Policy>,
}

/// One that answers every request itself.
pub struct SnippetLocation {
    pub path: PathMatch,
    /// It is written with `^~`.
    pub beats_regexes: bool,
    /// The last is its answer.
    pub policies: Vec<Arc<Policy>>,
}

impl Snippet {
    pub fn read(
        name: &'static str,
        origin: &Provenance,
        level: SnippetLevel,
        directives: &[Directive],
    ) -> Result<Self, LineFault> {
        let mut snippet = Self {
            name,
            origin: origin.clone(),
            headers: Vec::new(),
            changes_input: false,
            added_headers: None,
            steps: Vec::new(),
            locations: Vec::new(),
            notes: Vec::new(),
        };
        let mut headers = SnippetHeaders::default();
        for directive in directives.iter().filter(|directive| !is_harmless(directive)) {
            match directive.name.as_str() {
                "location" => snippet.add_location(directive)?,
                // It decides before the location's other directives are run.
                "limit_except" if level == SnippetLevel::Location => {
                    snippet.add_step(0, answers::limit_except(directive)?)
                }
                "if" => snippet.add_step(snippet.steps.len(), answers::conditional(directive)?),
                "return" | "rewrite" => snippet.add_step(snippet.steps.len(), answers::plain(directive)?),
                _ => headers.add(directive, level)?,
            }
            if snippet.steps.len() + snippet.locations.len() > MOST_ANSWERS {
                return Err(directive.fault(&format!(
                    "is one more than the {MOST_ANSWERS} answers that lbfix carries"
                )));
            }
        }
        snippet
            .notes
            .extend(headers.notes.into_iter().map(|note| (kind::HEADERS, note)));
        let policy = |effect: fn(HeaderChanges) -> Effect, changes: HeaderChanges| {
            (changes.values().next().is_some() || !changes.remove.is_empty())
                .then(|| Policy::new(name, effect(changes), origin.clone()))
        };
        snippet.headers.extend(policy(Effect::RequestHeaders, headers.request));
        snippet
            .headers
            .extend(policy(Effect::ResponseHeaders, headers.response));
        snippet
            .headers
            .extend(policy(Effect::ResponseHeaders, HeaderChanges::hiding(headers.hidden)));
        snippet.changes_input = headers.changes_input;
        snippet.added_headers = policy(Effect::ResponseHeaders, headers.added);
        Ok(snippet)
    }

    pub fn policies(&self) -> impl Iterator<Item = &Arc<Policy>> {
        let of_locations = self.locations.iter().flat_map(|location| &location.policies);
        self.steps.iter().map(|step| &step.policy).chain(of_locations)
    }

    fn policy(&self, effect: Effect) -> Arc<Policy> {
        Policy::new(self.name, effect, self.origin.clone())
    }

    fn add_note(&mut self, answer: &SnippetAnswer) {
        self.notes.extend(
            answer
                .notes
                .iter()
                .map(|(kind, text)| (*kind, format!("{} {text}", self.name))),
        );
    }

    fn add_step(&mut self, at: usize, answer: SnippetAnswer) {
        self.add_note(&answer);
        let SnippetAnswer { host, path, effect, .. } = answer;
        self.steps.insert(
            at,
            SnippetStep {
                host,
                path,
                policy: self.policy(effect),
            },
        );
    }

    fn add_location(&mut self, directive: &Directive) -> Result<(), LineFault> {
        let (path, beats_regexes) = answers::location_path(directive)?;
        let (mut headers, mut content_type) = (SnippetHeaders::default(), None);
        let (mut returned, mut is_denied) = (None, false);
        for inner in directive.block.iter().flatten().filter(|inner| !is_harmless(inner)) {
            match (inner.name.as_str(), &inner.words()[..]) {
                ("deny", ["all"]) => is_denied = true,
                ("internal", []) => returned = Some(Effect::Fixed(FixedAnswer::new(Requests::All, 404))),
                ("default_type", [text]) => content_type = Some((*text).to_owned()),
                ("add_header", [name, text, ..]) if name.eq_ignore_ascii_case("Content-Type") => {
                    content_type = Some((*text).to_owned())
                }
                ("return" | "rewrite", _) => match answers::plain(inner)? {
                    answer if answer.path.is_none() && !answers::has_captures(&answer.effect) => {
                        self.add_note(&answer);
                        returned = returned.or(Some(answer.effect));
                    }
                    _ => return Err(inner.fault("is for only some paths of its location, or takes them apart")),
                },
                ("add_header" | "more_set_headers", _) => headers.add(inner, SnippetLevel::Location)?,
                _ => {
                    return Err(
                        inner.fault("stands in a location, which lbfix carries only if it just refuses or returns")
                    );
                }
            }
        }
        // A `return` is run before any `deny`.
        let denial = is_denied.then(|| Effect::Fixed(FixedAnswer::new(Requests::All, 403)));
        let mut answer = returned
            .or(denial)
            .ok_or_else(|| directive.fault("neither refuses nor returns"))?;
        if let Effect::Fixed(FixedAnswer {
            body: Some(_),
            content_type: own,
            ..
        }) = &mut answer
        {
            *own = content_type.or(own.take());
        }
        headers.response.add(&headers.added);
        let headers =
            (headers.response != HeaderChanges::default()).then_some(Effect::ResponseHeaders(headers.response));
        let policies = headers
            .into_iter()
            .chain([answer])
            .map(|effect| self.policy(effect))
            .collect();
        self.locations.push(SnippetLocation {
            path,
            beats_regexes,
            policies,
        });
        Ok(())
    }
}

fn is_harmless(directive: &Directive) -> bool {
    HARMLESS.contains(&directive.name.as_str()) && directive.block.is_none()
}
