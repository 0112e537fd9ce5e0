//! Proves the edits under all values and a second release, and finds the fixes that are at fault.

use std::collections::{BTreeSet, HashSet};

use rayon::prelude::*;
use serde_json::Value;

use super::chart::Chart;
use super::compare::{Mismatch, compare};
use super::edit::{self, Edit, Obstacle};
use super::goal::Goal;
use super::hold::{Fix, Refusal};
use super::plan::Plan;
use super::program::{Helm, Replaced, Scenario};
use super::render::Source;
use super::template::ROOT;
use super::{complaint, references};
use crate::config::Config;
use crate::model::{Finding, ObjectName, Path};
use crate::rendered::difference::between;
use crate::rendered::hold::Limits;

enum Fault {
    /// With Helm's complaint.
    Fails(String),
    /// An object, and the first field that is not as it must be.
    Differs(usize, Option<Path>),
    /// The same for an added object, with the position of its neighbour.
    AddedDiffers(usize, ObjectName, Option<Path>),
    Surplus(ObjectName),
}

pub struct Prover<'a> {
    chart: &'a Chart,
    helm: &'a Helm<'a>,
    config: &'a Config,
    /// Renders under a second name and namespace, each with the goal whose values it has.
    others: Vec<(usize, Option<Goal<'a>>)>,
}

impl<'a> Prover<'a> {
    pub fn new(chart: &'a Chart, helm: &'a Helm<'a>, config: &'a Config) -> Self {
        Self { chart, helm, config, others: Vec::new() }
    }

    pub fn check(&mut self, goals: &[Goal<'a>], plan: &Plan, limits: &Limits<Source>) -> Result<Vec<Refusal>, Finding> {
        if plan.fixes.is_empty() {
            return Ok(Vec::new());
        }
        self.add_other_releases(goals, plan)?;
        self.others.iter_mut().filter_map(|(_, other)| other.as_mut()).for_each(|other| other.reduce(limits));
        // An overlay that is aimed at an object by its name misses it in another release.
        let overlays = |goal: &Goal| {
            Fix::all(std::slice::from_ref(goal))
                .iter()
                .flat_map(|fix| &fix.reasons)
                .map(|(name, _)| *name)
                .collect::<Vec<_>>()
        };
        let others = self.others.iter().filter_map(|(own, other)| Some((other.as_ref()?, &goals[*own])));
        let alike = others.filter(|(other, first)| overlays(other) == overlays(first));
        let all: Vec<(&Goal, &Goal)> = goals.iter().map(|goal| (goal, goal)).chain(alike).collect();

        let replaced = edit::replaced(self.chart, plan.edits());
        let refusals = |&(goal, first): &(&Goal, &Goal)| {
            Ok(self.faults(goal, &replaced)?.iter().flat_map(|fault| self.blame(goal, first, plan, fault)).collect())
        };
        let refusals: Result<Vec<Vec<Refusal>>, Finding> = all.par_iter().map(refusals).collect();
        Ok(refusals?.concat())
    }

    /// One for each render that is the first to change some source.
    fn add_other_releases(&mut self, goals: &[Goal<'a>], plan: &Plan) -> Result<(), Finding> {
        let mut sources = HashSet::new();
        let firsts: BTreeSet<usize> =
            plan.fixes.iter().filter(|(fix, _)| sources.insert(fix.source)).map(|(fix, _)| fix.goal).collect();
        let missing: Vec<usize> =
            firsts.into_iter().filter(|goal| !self.others.iter().any(|(own, _)| own == goal)).collect();
        let other = |&own: &usize| {
            let scenario = Scenario { is_other_release: true, ..goals[own].scenario };
            Ok((own, Goal::new(self.chart, self.helm, self.config, scenario)?.ok()))
        };
        let added: Result<Vec<_>, Finding> = missing.par_iter().map(other).collect();
        self.others.extend(added?);
        Ok(())
    }

    fn faults(&self, goal: &Goal, replaced: &Replaced) -> Result<Vec<Fault>, Finding> {
        let piped = goal.wanted();
        let kept =
            goal.old.objects.iter().enumerate().map(|(at, object)| (at, piped.result(at, &object.value).clone()));
        let added = (goal.old.objects.len()..).zip(piped.additions.iter().map(|addition| addition.value.clone()));
        let wanted = kept.chain(added).filter(|(_, value)| !value.is_null()).collect();
        let Mismatch { missing, surplus } = match compare(self.chart, self.helm, goal, replaced, wanted)? {
            Ok(mismatch) => mismatch,
            Err(complaint) => return Ok(vec![Fault::Fails(complaint)]),
        };
        let differs = |(position, value): &(usize, Value)| {
            let is_twin = |other: &&Value| {
                other["kind"] == value["kind"] && other["metadata"]["name"] == value["metadata"]["name"]
            };
            let first = surplus.iter().find(is_twin).and_then(|twin| between(twin, value).into_iter().next());
            let field = first.map(|(_, path)| path);
            match position.checked_sub(goal.old.objects.len()) {
                Some(number) => Fault::AddedDiffers(piped.additions[number].beside, ObjectName::of(value), field),
                None => Fault::Differs(*position, field),
            }
        };
        let extra = surplus.first().filter(|_| missing.is_empty()).map(|value| Fault::Surplus(ObjectName::of(value)));
        Ok(missing.iter().map(differs).chain(extra).collect())
    }

    /// `first` is the goal itself, or the one whose second release it is.
    fn blame(&self, goal: &Goal, first: &Goal, plan: &Plan, fault: &Fault) -> Vec<Refusal> {
        let chart = self.chart;
        let release = if goal.scenario.is_other_release { " and another release name" } else { "" };
        let under = format!("under {}{release}", goal.scenario.name());
        let those = |is_suspect: &dyn Fn(&Fix, &Edit) -> bool| {
            let found = plan.fixes.iter().filter(|(fix, edits)| edits.iter().any(|edit| is_suspect(fix, edit)));
            Some(found.map(|(fix, _)| fix).collect::<Vec<_>>()).filter(|found| !found.is_empty())
        };
        let differs = |name: &ObjectName, field: &Option<Path>| {
            let what = field.as_ref().map_or_else(String::new, |field| format!("{field} of "));
            format!("with the edit, {what}{name} is not as it must be {under}")
        };
        // Only the first release is traced, and its objects stand in the same order.
        let traced = |position: usize| first.old.objects.get(position).unwrap_or(&goal.old.objects[position]);
        let (suspects, obstacle) = match fault {
            Fault::Fails(words) => {
                let problem = format!("with the edit, Helm fails {under}: {}", complaint(words));
                (those(&|_, edit| words.contains(&chart.files[edit.file].path)), Obstacle::new(None, problem))
            }
            Fault::Surplus(name) => {
                (None, Obstacle::new(None, format!("with the edit, the chart also renders {name} {under}")))
            }
            Fault::AddedDiffers(position, name, field) => {
                let source = traced(*position).source;
                (
                    those(&|fix, _| fix.source == source && fix.addition.is_some()),
                    Obstacle::new(None, differs(name, field)),
                )
            }
            Fault::Differs(position, field) => {
                let sufferer = traced(*position);
                let at = field
                    .as_ref()
                    .and_then(|field| sufferer.span_of(field))
                    .map(|(file, span)| super::chart::Spot { file, at: span.start });
                let read = at.map(|at| references::of(chart, at)).unwrap_or_default();
                let origins = references::origins(chart, &chart.files[sufferer.source.file].owner, &read);
                let is_read = |edit: &Edit| {
                    origins.iter().any(|origin| origin.file == edit.file && origin.range.contains(&edit.range.start))
                };
                let suspects =
                    those(&|fix, _| fix.source == sufferer.source).or_else(|| those(&|_, edit| is_read(edit)));
                (suspects, Obstacle::new(at, differs(&ObjectName::of(&sufferer.value), field)))
            }
        };
        let is_shared = |edit: &Edit| {
            chart.template(edit.file).is_none_or(|own| own.define_of(own.branch_at(edit.range.start)) != ROOT)
        };
        let suspects = suspects.or_else(|| those(&|_, edit| is_shared(edit)));
        let suspects = suspects.unwrap_or_else(|| plan.fixes.iter().map(|(fix, _)| fix).collect());
        suspects.into_iter().map(|fix| fix.refused(obstacle.clone())).collect()
    }
}
