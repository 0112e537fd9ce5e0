//! Which parts of the templates ran under some values, and what would make the others run.

use super::chart::{Chart, Spot};
use super::goal::RenderGoal;
use super::references::{self, ValueReference};
use super::template::{Keyword, ROOT, Template};
use super::trace::Branches;
use crate::wording::listed;

pub struct Coverage<'a> {
    pub chart: &'a Chart,
    pub ran: Branches,
}

impl<'a> Coverage<'a> {
    pub fn of<'g>(chart: &'a Chart, goals: impl IntoIterator<Item = &'g RenderGoal<'g>>) -> Self {
        Self {
            chart,
            ran: goals.into_iter().flat_map(|goal| goal.old.ran()).collect(),
        }
    }

    pub fn has_run(&self, spot: Spot) -> bool {
        self.chart
            .template(spot.file)
            .is_some_and(|own| self.ran.contains(&(spot.file, own.branch_at(spot.at))))
    }

    /// Whether other values could make it run. None do for a branch that is meant for another release of Kubernetes.
    pub fn awaits_values(&self, spot: Spot) -> bool {
        !self.has_run(spot) && !self.is_for_other_clusters(spot)
    }

    pub fn is_for_other_clusters(&self, spot: Spot) -> bool {
        let Some(template) = self.chart.template(spot.file) else {
            return false;
        };
        // Only the outermost of the idle branches was put to the test.
        let Some(&tested) = self.idle_branches(template, spot).first() else {
            return false;
        };
        let has_run = |branch: usize| self.ran.contains(&(spot.file, branch));
        // Either an earlier branch took its turn, or its own condition was false.
        let decisive = template
            .earlier(tested)
            .find(|&earlier| has_run(earlier))
            .unwrap_or(tested);
        has_run(template.branches[tested].parent) && self.asks_cluster(spot.file, decisive)
    }

    /// Whether a branch depends on the cluster's release or APIs, and not on values.
    pub fn asks_cluster(&self, file: usize, branch: usize) -> bool {
        self.chart.template(file).is_some_and(|template| {
            let at = template.actions[template.branches[branch].opener].range.start;
            !template.condition(branch).contains(".Values")
                && references::of(self.chart, Spot { file, at }).contains(&ValueReference::Capabilities)
        })
    }

    /// From the outermost.
    fn idle_branches(&self, template: &Template, spot: Spot) -> Vec<usize> {
        let is_idle = |&branch: &usize| !self.ran.contains(&(spot.file, branch));
        let mut idle: Vec<usize> = template.around(template.branch_at(spot.at)).filter(is_idle).collect();
        idle.retain(|&branch| template.branches[branch].keyword != Keyword::Define);
        idle.reverse();
        idle
    }

    /// How to make a line render, as advice.
    pub fn way_to_cover(&self, spot: Spot) -> String {
        let mut needs = Vec::new();
        if let Some(template) = self.chart.template(spot.file) {
            let file = &self.chart.files[spot.file];
            if file.is_manifest() && !file.owner.is_empty() && !self.ran.contains(&(spot.file, ROOT)) {
                needs.push(format!("the subchart {} is enabled", file.owner));
            }
            for branch in self.idle_branches(template, spot) {
                let tests = template
                    .earlier(branch)
                    .map(|earlier| (earlier, false))
                    .chain([(branch, true)]);
                let of_values = tests.filter(|(tested, _)| !self.asks_cluster(spot.file, *tested));
                needs.extend(of_values.filter_map(|(tested, holds)| need(template, tested, holds)));
            }
        }
        match needs.is_empty() {
            true => "pass --values with a file that renders this line".to_owned(),
            false => format!("pass --values with a file in which {}", listed(needs)),
        }
    }
}

fn need(template: &Template, branch: usize, holds: bool) -> Option<String> {
    let state = match (template.branches[branch].keyword, holds) {
        (Keyword::If, true) => "true",
        (Keyword::If, false) => "false",
        (Keyword::With | Keyword::Range, true) => "not empty",
        (Keyword::With | Keyword::Range, false) => "empty",
        _ => return None,
    };
    Some(format!(
        "`{}` is {state}",
        template
            .condition(branch)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    ))
}
