//! Merges Ingresses into one server for each host, as ingress-nginx does.

use std::collections::HashMap;
use std::rc::Rc;

use super::backends::{self, Upstream};
use crate::controllers::dialect::Dialect;
use crate::controllers::nginx::locations;
use crate::engine::Stream;
use crate::k8s::view::{self, HttpPath, Ingress};
use crate::model::{Object, Path, Problem, code};
use crate::overlay::gateway_api::plan::{Backend, Behaviour, Canary, Redirect, Source};
use crate::overlay::gateway_api::remarks::Remarks;

/// One path of a host.
pub struct Location {
    pub text: String,
    pub is_exact: bool,
    pub source: Rc<Source>,
    /// None for a `/` that no Ingress lists.
    pub origin: Option<Path>,
    pub upstream: Option<Upstream>,
    /// None answers 404.
    pub backend: Option<Backend>,
    pub canary: Option<Canary>,
    /// The `/` of unknown hosts takes no redirect or rewrite from its Ingress.
    pub is_catch_all: bool,
    /// A `/` that gives way to any that is listed.
    is_implied: bool,
}

impl locations::Location for Location {
    fn text(&self) -> &str {
        &self.text
    }

    fn is_exact(&self) -> bool {
        self.is_exact
    }

    fn uses_regex(&self) -> bool {
        self.behaviour().uses_regex && !self.is_catch_all
    }

    fn stated_target(&self) -> Option<&str> {
        self.behaviour()
            .rewrite_target
            .as_deref()
            .filter(|_| !self.is_catch_all)
    }
}

impl Location {
    pub fn behaviour(&self) -> &Behaviour {
        &self.source.behaviour
    }

    pub fn redirect(&self) -> Option<&Redirect> {
        self.behaviour().redirect.as_ref().filter(|_| !self.is_catch_all)
    }

    pub fn is_proxied(&self) -> bool {
        self.backend.is_some() && self.redirect().is_none()
    }

    pub fn has_guards_of(&self, other: &Self) -> bool {
        self.behaviour().guards == other.behaviour().guards
    }

    /// A problem that points at its path.
    pub fn problem(&self, message: impl Into<String>) -> Problem {
        let field = self
            .origin
            .as_ref()
            .map_or(Path::from("spec"), |origin| origin.key("path"));
        Problem::new(message).at(field)
    }
}

pub struct Server {
    pub hostname: String,
    /// The oldest first, canaries among them.
    pub sources: Vec<Rc<Source>>,
    pub anchor: (Object, Path),
    /// The first is a `/` that is no Exact one, unless only canaries name the host.
    pub locations: Vec<Location>,
    /// Each location's index, by its text and whether it is Exact.
    pub by_path: HashMap<(String, bool), usize>,
    pub remarks: Remarks,
}

impl Server {
    pub fn primaries(&self) -> impl Iterator<Item = &Rc<Source>> {
        self.sources.iter().filter(|source| source.behaviour.canary.is_none())
    }

    fn add(&mut self, location: Location) {
        let key = (location.text.clone(), location.is_exact);
        match self.by_path.get(&key).map(|&index| &mut self.locations[index]) {
            None => {
                self.by_path.insert(key, self.locations.len());
                self.locations.push(location);
            }
            Some(earlier) if earlier.is_implied => *earlier = location,
            Some(earlier) => contest(earlier, &location, &mut self.remarks),
        }
    }
}

/// Two Ingresses list one path, and the older keeps it.
pub fn contest(winner: &Location, loser: &Location, remarks: &mut Remarks) {
    let (path, holder, ingress) = (&loser.text, &winner.source.ingress, &loser.source.ingress);
    let is_sure = winner.source.is_surely_before(&loser.source);
    let mut message = format!("{holder} also has the path {path}, and as the older it keeps it");
    if !is_sure {
        message = format!("{holder} also has the path {path}, and the input does not show which of them is older");
    }
    let help = "remove the path from one of them";
    if !is_sure && (winner.behaviour().is_guarded || loser.behaviour().is_guarded) {
        remarks.block("a contested path", ingress, loser.problem(message).help(help));
    } else {
        let message = format!("{message}; this one gets no rule");
        remarks.differ(code::ROUTE_PATH_DIFFERS, ingress, loser.problem(message).help(help));
    }
}

pub struct Servers {
    pub all: Vec<Server>,
    pub by_name: HashMap<String, usize>,
}

impl Servers {
    /// `sources` has the oldest first.
    pub fn merge(stream: &Stream, dialect: Dialect, sources: &[Rc<Source>]) -> Self {
        let mut servers = Self {
            all: Vec::new(),
            by_name: HashMap::new(),
        };
        for source in sources {
            let ingress = Ingress::of(&source.ingress);
            if dialect.has_catch_all(ingress) {
                let server = servers.join("", source, ingress.default_backend().path());
                let mut root = root(stream, source, server);
                root.is_implied = dialect != Dialect::Nginx;
                if source.behaviour.canary.is_none() {
                    server.add(root);
                }
            }
        }
        for source in sources {
            for rule in Ingress::of(&source.ingress).rules() {
                let field = if rule.host().is_null() {
                    rule.path()
                } else {
                    rule.host().path()
                };
                let server = servers.join(rule.host().text(), source, field);
                if source.behaviour.canary.is_some() {
                    continue;
                }
                if server.locations.is_empty() {
                    let root = root(stream, source, server);
                    server.add(root);
                }
                for path in rule.paths() {
                    let (text, is_exact) = read_path(dialect, source, path, &mut server.remarks);
                    let listed = location(stream, source, path.backend(), server);
                    server.add(Location {
                        text,
                        is_exact,
                        origin: Some(path.path()),
                        ..listed
                    });
                }
            }
        }
        servers.all.iter_mut().for_each(doubt_implied_root);
        servers
    }

    fn join(&mut self, hostname: &str, source: &Rc<Source>, field: Path) -> &mut Server {
        let index = *self.by_name.entry(hostname.to_owned()).or_insert(self.all.len());
        if index == self.all.len() {
            self.all.push(Server {
                hostname: hostname.to_owned(),
                sources: Vec::new(),
                anchor: (source.ingress.clone(), field.clone()),
                locations: Vec::new(),
                by_path: HashMap::new(),
                remarks: Remarks::default(),
            });
        }
        let server = &mut self.all[index];
        if source.left_out.is_none()
            && (source.ingress.id < server.anchor.0.id || server.sources.iter().all(|s| s.left_out.is_some()))
        {
            server.anchor = (source.ingress.clone(), field);
        }
        if !server.sources.last().is_some_and(|last| Rc::ptr_eq(last, source)) {
            server.sources.push(source.clone());
        }
        server
    }
}

fn root(stream: &Stream, source: &Rc<Source>, server: &mut Server) -> Location {
    let location = location(stream, source, Ingress::of(&source.ingress).default_backend(), server);
    Location {
        is_catch_all: server.hostname.is_empty(),
        is_implied: true,
        ..location
    }
}

fn location(stream: &Stream, source: &Rc<Source>, backend: view::IngressBackend, server: &mut Server) -> Location {
    let is_given = !backend.is_null();
    Location {
        text: "/".to_owned(),
        is_exact: false,
        source: source.clone(),
        origin: None,
        upstream: is_given.then(|| Upstream::of(&source.ingress, backend)),
        backend: is_given.then(|| backends::resolve(stream, source, backend, &mut server.remarks)),
        canary: None,
        is_catch_all: false,
        is_implied: false,
    }
}

/// The text, and whether it is Exact.
pub fn read_path(dialect: Dialect, source: &Source, path: HttpPath, remarks: &mut Remarks) -> (String, bool) {
    let text = path.text_or_root();
    if dialect == Dialect::Nginx || path.is_literal() || path.url_path().text().is_empty() {
        return (text.to_owned(), path.is_exact());
    }
    let problem = |message: String| {
        Problem::new(message)
            .at(path.url_path())
            .help("give it the pathType Prefix or Exact")
    };
    match (dialect, text.strip_suffix('*').filter(|stem| stem.ends_with('/'))) {
        (Dialect::Gce, Some(stem)) => {
            if let Some(bare) = stem.strip_suffix('/').filter(|bare| !bare.is_empty()) {
                let message = format!("{text} becomes a prefix, which also takes {bare}");
                remarks.differ(code::ROUTE_PATH_DIFFERS, &source.ingress, problem(message));
            }
            return (stem.to_owned(), false);
        }
        (Dialect::Gce, None) => return (text.to_owned(), true),
        _ if text.contains(['*', '(', '[', '{', '$', '+']) => {
            let message = format!("only its controller knows what the pattern {text} means");
            remarks.block("ImplementationSpecific", &source.ingress, problem(message));
        }
        _ if text == "/" => {}
        _ => {
            let message = format!("the ImplementationSpecific path {text} is taken for a prefix of whole segments");
            remarks.differ(code::ROUTE_PATH_DIFFERS, &source.ingress, problem(message));
        }
    }
    (text.to_owned(), false)
}

/// The paths that no Ingress lists follow the oldest, which the input need not show.
fn doubt_implied_root(server: &mut Server) {
    let Some(root) = server
        .locations
        .first()
        .filter(|root| root.is_implied && !root.is_catch_all)
    else {
        return;
    };
    let default = |source: &Source| Ingress::of(&source.ingress).default_backend().value().clone();
    let answers_otherwise = |other: &Source| {
        other.behaviour.redirect != root.behaviour().redirect
            || other.behaviour.to_https != root.behaviour().to_https
            || default(other) != default(&root.source)
    };
    let rival = server
        .primaries()
        .find(|other| !root.source.is_surely_before(other) && answers_otherwise(other));
    if let Some(rival) = rival {
        let message = format!(
            "paths that no rule has follow the oldest Ingress; lbfix takes that to be this one, but it may be {}",
            rival.ingress
        );
        let problem = root.problem(message).help("list the path / in one of them");
        server
            .remarks
            .differ(code::ROUTE_PATH_DIFFERS, &root.source.ingress, problem);
    }
}
