//! What stands in a host's way, and what will differ once it has moved. Each message goes on after the host's name.

use super::entry::Options;
use crate::model::{Code, Finding, Object, Problem, code};
use crate::wording::Command;

#[derive(Clone)]
pub struct Remark {
    pub code: Code,
    pub object: Object,
    pub problem: Problem,
    /// What the inventory counts it under, if it blocks.
    pub cause: Option<String>,
}

/// One obstacle stops a host, and a report that names more than this many helps nobody.
const MOST_OBSTACLES: usize = 16;

#[derive(Clone, Default)]
pub struct Remarks {
    pub obstacles: Vec<Remark>,
    pub differences: Vec<Remark>,
}

impl Remarks {
    pub fn block(&mut self, cause: &str, object: &Object, problem: Problem) {
        let cause = Some(cause.to_owned());
        self.add_obstacle(Remark {
            code: code::ROUTE_BLOCKED,
            object: object.clone(),
            problem,
            cause,
        });
    }

    fn add_obstacle(&mut self, remark: Remark) {
        let is_known =
            |known: &Remark| known.object.id == remark.object.id && known.problem.message == remark.problem.message;
        if self.obstacles.len() < MOST_OBSTACLES && !self.obstacles.iter().any(is_known) {
            self.obstacles.push(remark);
        }
    }

    pub fn differ(&mut self, code: Code, object: &Object, problem: Problem) {
        self.differences.push(Remark {
            code,
            object: object.clone(),
            problem,
            cause: None,
        });
    }

    /// An annotation or a setting that cannot be carried. It blocks, unless `drop` names it.
    pub fn lose(&mut self, entry: &Options, name: &str, object: &Object, problem: Problem) {
        if entry.drops(name) {
            let message = format!("{name} is lost, as `drop` allows: {}", problem.message);
            let problem = Problem::new(message)
                .at(problem.field)
                .help("make up for it before the cut-over");
            return self.differ(code::ROUTE_POLICY_DIFFERS, object, problem);
        }
        let give_up = format!("move without it: {}", Command::set("gateway-api.drop", name));
        let help = if problem.help.is_empty() {
            give_up
        } else {
            format!("{}; or {give_up}", problem.help)
        };
        self.block(name, object, problem.help(help));
    }

    pub fn blocks(&self) -> bool {
        !self.obstacles.is_empty()
    }

    pub fn extend(&mut self, more: &Self) {
        more.obstacles
            .iter()
            .for_each(|remark| self.add_obstacle(remark.clone()));
        self.differences.extend(more.differences.iter().cloned());
    }
}

impl Remark {
    pub fn about(&self, host: &str) -> Finding {
        let joint = if self.cause.is_some() { " cannot move:" } else { ":" };
        let message = format!("{host}{joint} {}", self.problem.message);
        Problem {
            message,
            ..self.problem.clone()
        }
        .into_finding(self.code, &self.object)
    }
}
