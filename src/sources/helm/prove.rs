//! Proves the edits under all values and a second release.

use std::collections::{BTreeSet, HashSet};

use rayon::prelude::*;
use serde_json::Value;

use super::blame::{Blame, RenderFault};
use super::chart::Chart;
use super::compare::{Mismatch, compare};
use super::edit;
use super::goal::RenderGoal;
use super::plan::ChartPlan;
use super::program::{Helm, Replaced};
use super::refusal::{ChartRefusal, Fix};
use super::render::TemplateDocument;
use crate::model::{Finding, ObjectName};
use crate::sources::difference::between;
use crate::sources::withhold::Limits;

pub struct ChartProver<'a> {
    chart: &'a Chart,
    helm: &'a Helm<'a>,
    /// Renders under a second name and namespace, each with the goal whose values it has.
    others: Vec<(usize, Option<RenderGoal<'a>>)>,
}

impl<'a> ChartProver<'a> {
    pub fn new(chart: &'a Chart, helm: &'a Helm<'a>) -> Self {
        Self {
            chart,
            helm,
            others: Vec::new(),
        }
    }

    pub fn check(
        &mut self,
        goals: &[RenderGoal<'a>],
        plan: &ChartPlan,
        limits: &Limits<TemplateDocument>,
    ) -> Result<Vec<ChartRefusal>, Finding> {
        if plan.fixes.is_empty() {
            return Ok(Vec::new());
        }
        self.add_other_releases(goals, plan)?;
        self.others
            .iter_mut()
            .filter_map(|(_, other)| other.as_mut())
            .for_each(|other| other.reduce(limits));
        // An overlay that is aimed at an object by its name misses it in another release.
        let overlays = |goal: &RenderGoal| {
            Fix::all(std::slice::from_ref(goal))
                .iter()
                .flat_map(|fix| &fix.reasons)
                .map(|(name, _)| *name)
                .collect::<Vec<_>>()
        };
        let others = self
            .others
            .iter()
            .filter_map(|(own, other)| Some((other.as_ref()?, *own)));
        let alike = others.filter(|(other, first)| overlays(other) == overlays(&goals[*first]));
        let all: Vec<(&RenderGoal, usize)> = goals.iter().zip(0..).chain(alike).collect();

        let replaced = edit::replaced(self.chart, plan.edits());
        let refusals = |&(goal, first): &(&RenderGoal, usize)| {
            let blame = Blame {
                chart: self.chart,
                plan,
                goals,
                goal,
                first,
            };
            Ok(self
                .faults(goal, &replaced)?
                .iter()
                .flat_map(|fault| blame.refusals(fault))
                .collect())
        };
        let refusals: Result<Vec<Vec<ChartRefusal>>, Finding> = all.par_iter().map(refusals).collect();
        Ok(refusals?.concat())
    }

    /// One for each render that is the first to change some source.
    fn add_other_releases(&mut self, goals: &[RenderGoal<'a>], plan: &ChartPlan) -> Result<(), Finding> {
        let mut sources = HashSet::new();
        let firsts: BTreeSet<usize> = plan
            .fixes
            .iter()
            .filter(|(fix, _)| sources.insert(fix.source))
            .map(|(fix, _)| fix.goal)
            .collect();
        let missing: Vec<usize> = firsts
            .into_iter()
            .filter(|goal| !self.others.iter().any(|(own, _)| own == goal))
            .collect();
        let other = |&own: &usize| Ok((own, goals[own].other_release(self.chart, self.helm)?));
        let added: Result<Vec<_>, Finding> = missing.par_iter().map(other).collect();
        self.others.extend(added?);
        Ok(())
    }

    fn faults(&self, goal: &RenderGoal, replaced: &Replaced) -> Result<Vec<RenderFault>, Finding> {
        let piped = goal.wanted();
        let kept = goal
            .old
            .objects
            .iter()
            .enumerate()
            .map(|(at, object)| (at, piped.result(at, &object.value).clone()));
        let added = (goal.old.objects.len()..).zip(piped.additions.iter().map(|addition| addition.value.clone()));
        let wanted = kept.chain(added).filter(|(_, value)| !value.is_null()).collect();
        let Mismatch { missing, surplus } = match compare(self.chart, self.helm, goal, replaced, wanted)? {
            Ok(mismatch) => mismatch,
            Err(complaint) => return Ok(vec![RenderFault::Fails(complaint)]),
        };
        let differs = |(position, value): &(usize, Value)| {
            let is_namesake = |other: &&Value| {
                other["kind"] == value["kind"] && other["metadata"]["name"] == value["metadata"]["name"]
            };
            let first = surplus
                .iter()
                .find(is_namesake)
                .and_then(|namesake| between(namesake, value).into_iter().next());
            let field = first.map(|(_, path)| path);
            match position.checked_sub(goal.old.objects.len()) {
                Some(number) => RenderFault::AddedDiffers(piped.additions[number].beside, ObjectName::of(value), field),
                None => RenderFault::Differs(*position, field),
            }
        };
        let extra = surplus
            .first()
            .filter(|_| missing.is_empty())
            .map(|value| RenderFault::Surplus(ObjectName::of(value)));
        Ok(missing.iter().map(differs).chain(extra).collect())
    }
}
