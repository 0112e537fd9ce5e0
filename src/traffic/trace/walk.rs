//! The steps of one way, as they are taken.

use std::collections::HashSet;

use crate::engine::{Lookup, RunSettings};
use crate::model::{Code, Finding, Id, Object, Path, Severity, code};
use crate::routing::{Provenance, Request};
use crate::traffic::check;
use crate::traffic::graph::{Graph, Referent};
use crate::traffic::proxies::Proxies;

/// With these faults the request still arrives, or may.
const PASSABLE: [Code; 6] = [
    code::TRAFFIC_EXTERNAL_IPS,
    code::TRAFFIC_LOCAL_POLICY,
    code::TRAFFIC_NODE_ROLE,
    code::TRAFFIC_OTHER_NGINX,
    code::TRAFFIC_REMOVED_SETTING,
    code::TRAFFIC_REWRITE,
];
/// The overlay whose findings these are, by the name that skips it.
const CHECKS: &str = "traffic-path";

/// The worst last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    /// The proxy answers by itself, as it is meant to.
    Answered,
    SentToHttps,
    Arrives,
    Leaves,
    Stops,
}

impl Fate {
    pub fn name(self) -> &'static str {
        match self {
            Self::Arrives => "arrives",
            Self::Answered | Self::SentToHttps => "answered",
            Self::Leaves => "leaves",
            Self::Stops => "stops",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum StepRole {
    Request,
    /// With the name of the hop.
    Hop(&'static str),
    /// Tells more of the hop before it.
    Remark,
    /// A guard of the hop before it, which the request may have to pass.
    Guard,
    /// What a check found at the hop before it.
    Fault,
    End(Fate),
}

/// Its text is a finding, so that it gets its file and line as one does.
#[derive(Clone)]
pub struct TraceStep {
    pub role: StepRole,
    pub finding: Finding,
    /// At an end, what the proxy itself answers, if that is sure.
    pub status: Option<u16>,
    /// At an end, where a redirect leads.
    pub redirect: Option<String>,
}

impl TraceStep {
    pub fn new(role: StepRole, finding: Finding) -> Self {
        Self {
            role,
            finding,
            status: None,
            redirect: None,
        }
    }

    /// Whether it ends a way short of the pods and of an answer.
    pub fn falls_short(&self) -> bool {
        matches!(self.role, StepRole::End(Fate::Leaves | Fate::Stops))
    }
}

/// What becomes of the request. Steps return it as their error, since nothing comes after it.
pub struct End {
    fate: Fate,
    text: String,
    help: String,
    status: Option<u16>,
    redirect: Option<String>,
}

/// `Ok` if the way has forked, and each branch has its own end.
pub type Followed = Result<(), End>;

impl End {
    pub fn new(fate: Fate, text: impl Into<String>) -> Self {
        Self {
            fate,
            text: text.into(),
            help: String::new(),
            status: None,
            redirect: None,
        }
    }

    pub fn stops(text: impl Into<String>) -> Self {
        Self::new(Fate::Stops, text)
    }

    pub fn leaves(text: impl Into<String>) -> Self {
        Self::new(Fate::Leaves, text)
    }

    pub fn without_backend() -> Self {
        Self::stops("at the rule: it has no backend with a weight, so the request gets 500 or 503").help("give it one")
    }

    pub fn to_https() -> Self {
        Self::new(Fate::SentToHttps, "with a redirect to HTTPS, which is followed below")
    }

    /// `place` is as in `at the rule: no path takes the request`.
    pub fn not_found(place: &str) -> Self {
        Self::stops(format!("{place}, so it gets 404")).status(404)
    }

    pub fn status(self, status: u16) -> Self {
        Self {
            status: Some(status),
            ..self
        }
    }

    pub fn redirect(self, status: u16, location: &str) -> Self {
        Self {
            redirect: Some(location.to_owned()),
            ..self.status(status)
        }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: help.into(),
            ..self
        }
    }
}

pub struct Walk<'a> {
    pub graph: &'a Graph<'a>,
    pub proxies: &'a Proxies<'a>,
    pub request: &'a Request<'a>,
    plan: &'a RunSettings,
    steps: Vec<TraceStep>,
    last_hop: &'static str,
    met: HashSet<Id>,
}

impl<'a> Walk<'a> {
    pub fn new(graph: &'a Graph, proxies: &'a Proxies, plan: &'a RunSettings, request: &'a Request) -> Self {
        Self {
            graph,
            proxies,
            request,
            plan,
            steps: Vec::new(),
            last_hop: "",
            met: HashSet::new(),
        }
    }

    /// The steps of a way of its own.
    pub fn branch(&self, follow: impl FnOnce(&mut Self) -> Followed) -> Vec<TraceStep> {
        let mut walk = Self::new(self.graph, self.proxies, self.plan, self.request);
        walk.push(StepRole::Request, Finding::new(code::STEP, self.request.to_string()));
        let outcome = follow(&mut walk);
        walk.finish(outcome);
        walk.steps
    }

    /// Follows each backend that has a weight, to an end of its own.
    pub fn fork<T>(&mut self, backends: Vec<(T, u64)>, mut follow: impl FnMut(&mut Self, T) -> Followed) -> Followed {
        let total: f64 = backends.iter().map(|(_, weight)| *weight as f64).sum();
        let backends: Vec<_> = backends.into_iter().filter(|(_, weight)| *weight > 0).collect();
        let is_split = backends.len() > 1;
        if backends.is_empty() {
            return Err(End::without_backend());
        }
        for (backend, weight) in backends {
            if is_split {
                self.unseen(
                    "split",
                    format!("{:.0}% of the requests", 100.0 * weight as f64 / total),
                );
            }
            let outcome = follow(self, backend);
            self.finish(outcome);
        }
        Ok(())
    }

    fn finish(&mut self, outcome: Followed) {
        if let Err(end) = outcome {
            self.steps.push(TraceStep {
                status: end.status,
                redirect: end.redirect,
                ..TraceStep::new(
                    StepRole::End(end.fate),
                    Finding::new(code::STEP, end.text).help(end.help),
                )
            });
        }
    }

    fn push(&mut self, role: StepRole, finding: Finding) {
        if let StepRole::Hop(name) = role {
            self.last_hop = name;
        }
        self.steps.push(TraceStep::new(role, finding));
    }

    /// `text` follows the name of the object.
    pub fn hop(&mut self, name: &'static str, object: &Object, field: impl Into<Path>, text: impl Into<String>) {
        let is_new = self.met.insert(object.id);
        self.push(StepRole::Hop(name), object.finding(code::STEP, field, text));
        let as_read = self
            .graph
            .stream
            .history(object.id)
            .original
            .as_ref()
            .map(Object::api_version);
        if let Some(old) = as_read.filter(|old| is_new && *old != object.api_version()) {
            self.remark(format!(
                "it is {old}, and is traced as lbfix migrates it; a newer cluster takes only that form"
            ));
        }
    }

    /// A hop that is no object of the input.
    pub fn unseen(&mut self, name: &'static str, text: impl Into<String>) {
        self.push(StepRole::Hop(name), Finding::new(code::STEP, text));
    }

    pub fn remark(&mut self, text: impl Into<String>) {
        self.push(StepRole::Remark, Finding::new(code::STEP, text));
    }

    pub fn remark_on(&mut self, object: &Object, field: impl Into<Path>, text: impl Into<String>) {
        self.push(StepRole::Remark, object.finding(code::STEP, field, text));
    }

    pub fn guard(&mut self, origin: &Provenance, text: String) {
        self.push(StepRole::Guard, origin.object.finding(code::STEP, &origin.field, text));
    }

    /// Shows findings that do not lie on this way, or that cannot stop it.
    pub fn mention(&mut self, findings: Vec<Finding>) {
        _ = self.judge(findings);
    }

    /// Shows what the checks of the last hop found. It is an end if one of them stops the request.
    pub fn judge(&mut self, findings: impl IntoIterator<Item = Finding>) -> Followed {
        let mut is_stopped = false;
        for finding in findings {
            let object = finding.id().and_then(|id| self.graph.stream.get(id));
            let is_skipped = self.plan.skipped_codes.contains(finding.code.name)
                || object.is_some_and(|object| object.skips(finding.code.name) || object.skips(CHECKS));
            if !is_skipped {
                is_stopped |= finding.severity > Severity::Note && !PASSABLE.contains(&finding.code);
                self.push(StepRole::Fault, finding);
            }
        }
        if is_stopped {
            Err(End::stops(format!("at the {}, for the reason above", self.last_hop)))
        } else {
            Ok(())
        }
    }

    /// The same for what lies between a rule and its Service.
    pub fn judge_backend(&mut self, findings: Vec<Finding>) -> Followed {
        self.last_hop = "rule's backend";
        self.judge(findings)
    }

    /// The same, after the check of the object's version.
    pub fn judge_object(&mut self, object: &Object, findings: Vec<Finding>) -> Followed {
        self.judge(check::version::check(self.graph, object).into_iter().chain(findings))
    }

    /// As the graph finds it; or, where a namespace is not stated, the only object of that name.
    pub fn find(&self, target: Referent) -> Option<Object> {
        let graph = self.graph;
        match graph.find(target) {
            Lookup::Missing => {
                let may_be_there =
                    |only: &Object| graph.namespace_in(target).is_none() || graph.stream.namespace_of(only).is_none();
                graph.only_namesake(target).filter(may_be_there)
            }
            lookup => lookup.found(),
        }
    }
}
