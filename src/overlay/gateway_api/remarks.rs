//! What stands in a host's way, and what will differ once it has moved. Each message goes on after the host's name.

use std::collections::BTreeSet;

use super::options::Options;
use crate::model::{ExampleRequest, Object, Problem, Severity};
use crate::routing::caveat::{Caveat, Weight};
use crate::routing::kind::{self, RouteKind};
use crate::wording::Command;

/// One obstacle stops a host, and a report that names more than this many helps nobody.
const MOST_OBSTACLES: usize = 16;

#[derive(Clone)]
pub struct Remark {
    pub kind: RouteKind,
    pub object: Object,
    pub problem: Problem,
    /// What the inventory counts it under, if it blocks.
    pub cause: Option<String>,
    /// The host has routes already, and they no longer do what its Ingresses do.
    pub is_about_stale_routes: bool,
    /// What the check saw, if the remark is its.
    pub sighting: Option<Box<Sighting>>,
}

#[derive(Clone)]
pub struct Sighting {
    pub example: ExampleRequest,
    /// The hosts and the listed paths whose requests showed it.
    pub hosts: BTreeSet<String>,
    pub paths: BTreeSet<String>,
}

impl Sighting {
    pub fn new(example: ExampleRequest) -> Self {
        Self {
            example,
            hosts: BTreeSet::new(),
            paths: BTreeSet::new(),
        }
    }

    pub fn add(&mut self, host: &str, path: Option<&str>) {
        for (known, text) in [(&mut self.hosts, Some(host)), (&mut self.paths, path)] {
            known.extend(text.filter(|text| !known.contains(*text)).map(str::to_owned));
        }
    }
}

impl Remark {
    pub fn new(kind: RouteKind, object: &Object, problem: Problem) -> Self {
        Self {
            kind,
            object: object.clone(),
            problem,
            cause: None,
            is_about_stale_routes: false,
            sighting: None,
        }
    }

    pub fn is_warning(&self) -> bool {
        self.problem.severity.unwrap_or(self.kind.code.severity) > Severity::Note
    }
}

#[derive(Clone, Default)]
pub struct Remarks {
    pub obstacles: Vec<Remark>,
    pub differences: Vec<Remark>,
}

impl Remarks {
    pub fn block(&mut self, cause: &str, object: &Object, problem: Problem) {
        self.add(Remark {
            cause: Some(cause.to_owned()),
            ..Remark::new(kind::BLOCKED, object, problem)
        });
    }

    pub fn differ(&mut self, kind: RouteKind, object: &Object, problem: Problem) {
        self.add(Remark::new(kind, object, problem));
    }

    pub fn add(&mut self, remark: Remark) {
        let is_known =
            |known: &Remark| known.object.id == remark.object.id && known.problem.message == remark.problem.message;
        if remark.cause.is_none() {
            self.differences.push(remark);
        } else if self.obstacles.len() < MOST_OBSTACLES && !self.obstacles.iter().any(is_known) {
            self.obstacles.push(remark);
        }
    }

    /// An annotation or a setting that cannot be carried. It blocks, unless `drop` names it.
    pub fn lose(&mut self, options: &Options, name: &str, object: &Object, problem: Problem) {
        if options.drops(name) {
            let message = format!("{name} is lost, as `drop` allows: {}", problem.message);
            let problem = Problem::new(message)
                .at(problem.field)
                .help("make up for it before the cut-over");
            return self.differ(kind::DROPPED, object, problem);
        }
        let give_up = format!("move without it: {}", Command::set("gateway-api.drop", name));
        let help = if problem.help.is_empty() {
            give_up
        } else {
            format!("{}; or {give_up}", problem.help)
        };
        self.block(name, object, problem.help(help));
    }

    /// What a reader's caveats mean for a move.
    pub fn weigh<'c>(&mut self, options: &Options, caveats: impl IntoIterator<Item = &'c Caveat>) {
        for Caveat {
            weight,
            object,
            problem,
        } in caveats
        {
            match weight {
                Weight::Doubt(cause) => self.block(cause, object, problem.clone()),
                Weight::Unread(name) => self.lose(options, name, object, problem.clone()),
                Weight::Note(kind) => self.differ(*kind, object, problem.clone()),
            }
        }
    }

    pub fn blocks(&self) -> bool {
        !self.obstacles.is_empty()
    }

    pub fn extend(&mut self, more: &Self) {
        more.obstacles
            .iter()
            .chain(&more.differences)
            .for_each(|remark| self.add(remark.clone()));
    }
}
