//! Has a release's chart make its routes, and takes its Ingresses away.
//!
//! Each way is tried by a render. It counts if the release gains just the routes that are wanted, or loses just the
//! Ingresses, and nothing else in it changes.

mod behaviour;
mod block;
mod gateway;
mod places;
mod render_change;
mod route_values;
mod switch;
mod template;
mod values_edit;
mod values_text;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::Value;

use super::rename::Renames;
use super::{Carrier, ClusterGoal, ClusterRefusal, RuledOut};
use crate::deployers::Release;
use crate::k8s::kinds;
use crate::model::Path;
use crate::sources::clusters::part::ReleasePart;
use crate::sources::helm::{ChartRun, ReleaseChart, Replaced};
use crate::sources::pipe::FixReasons;
pub use behaviour::forwards;
use block::IngressBlock;
pub use places::ReleasePlace;
pub use render_change::RenderChange;
use values_edit::ValuesEdit;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Way {
    /// The chart's own values for a route, by their position in the data.
    RouteValues(usize),
    /// A new template beside that of the Ingress.
    Template,
    /// One of the ways to switch an Ingress off.
    Switch(usize),
    /// More of them for a Gateway of the chart.
    Listeners,
}

/// What one way changes in the sources.
#[derive(Default)]
struct ReleaseEdits {
    values: Vec<ValuesEdit>,
    /// The new texts by their paths in the chart.
    files: BTreeMap<String, String>,
}

/// One way that a render has proven, for some of a release's Ingresses.
pub struct ReleaseStep {
    pub cluster: usize,
    part: usize,
    /// That of the first object that it is for.
    pub position: usize,
    pub way: Way,
    edits: ReleaseEdits,
    reasons: FixReasons,
    pub change: RenderChange,
    /// The positions of the additions that the chart now makes.
    pub taken: Vec<usize>,
    /// The chart names them in its own way.
    pub renames: Renames,
}

/// An Ingress of a release that moves.
struct MovingIngress<'a> {
    position: usize,
    value: &'a Value,
    /// Its template's path in the chart, if the repository has that.
    template: Option<&'a str>,
    block: IngressBlock,
    /// Each with its position.
    additions: Vec<(usize, &'a Value)>,
}

/// A release as the steps so far have left it.
struct ReleaseTrial<'a, 't> {
    carrier: &'a Carrier<'a, 't>,
    helm: &'a ChartRun<'a>,
    ruled_out: &'a RuledOut,
    cluster: usize,
    part: usize,
    original: &'a ReleasePart,
    state: ReleaseState,
    steps: Vec<ReleaseStep>,
}

struct ReleaseState {
    release: Release,
    chart: Arc<ReleaseChart>,
    objects: Vec<Arc<Value>>,
}

/// What an accepted change does for the cluster's additions.
#[derive(Default)]
struct Fulfilled {
    taken: Vec<usize>,
    renames: Renames,
}

impl<'a> ReleaseTrial<'a, '_> {
    fn goal(&self) -> &'a ClusterGoal<'a> {
        &self.carrier.goals[self.cluster]
    }

    /// Takes the step if `judge` accepts what it does to the render, and returns whether it did.
    fn attempt(
        &mut self,
        (way, why): (Way, &str),
        position: usize,
        edits: ReleaseEdits,
        judge: impl FnOnce(&RenderChange) -> Option<Fulfilled>,
    ) -> bool {
        let is_open = !self.ruled_out.ways.contains(&(self.cluster, position, way));
        let Some(state) = (is_open && self.carrier.may_write(self.part, &edits))
            .then(|| self.with(&edits))
            .flatten()
        else {
            return false;
        };
        let change = RenderChange::between(&self.state.objects, &state.objects, &|| self.original.noise(self.helm));
        let is_admitted = change
            .gained
            .iter()
            .all(|object| self.carrier.project_against(self.part, object).is_none());
        let Some(Fulfilled { taken, renames }) = judge(&change).filter(|_| is_admitted) else {
            return false;
        };
        self.state = state;
        self.steps.push(ReleaseStep {
            cluster: self.cluster,
            part: self.part,
            position,
            way,
            edits,
            reasons: Vec::from_iter(
                self.goal()
                    .wanted
                    .reasons(position)
                    .first()
                    .map(|(overlay, _)| (*overlay, why.to_owned())),
            ),
            change,
            taken,
            renames,
        });
        true
    }

    /// None if Helm fails.
    fn with(&self, edits: &ReleaseEdits) -> Option<ReleaseState> {
        let mut release = self.state.release.clone();
        edits.values.iter().for_each(|edit| edit.apply(&mut release.values));
        let as_bytes = |(path, text): (&String, &String)| (path.clone(), text.clone().into_bytes());
        let files: Replaced = edits.files.iter().map(as_bytes).collect();
        let chart = match files.is_empty() {
            true => self.state.chart.clone(),
            false => Arc::new(self.state.chart.with_files(&files)),
        };
        let objects = self.original.render(self.helm, &release, Some(&chart))?;
        Some(ReleaseState {
            release,
            chart,
            objects,
        })
    }
}

impl<'a> Carrier<'a, '_> {
    /// `refusals` gets the Ingresses that cannot be switched off.
    pub(super) fn release_steps(&self, ruled_out: &RuledOut, refusals: &mut Vec<ClusterRefusal>) -> Vec<ReleaseStep> {
        let mut touched = BTreeMap::<(usize, usize), BTreeSet<usize>>::new();
        for (cluster, goal) in self.goals.iter().enumerate() {
            for position in goal
                .wanted
                .touched()
                .filter(|&position| goal.objects[position].rendered().is_some())
            {
                touched
                    .entry((cluster, goal.objects[position].part))
                    .or_default()
                    .insert(position);
            }
        }
        let plan = |((cluster, part), positions): ((usize, usize), BTreeSet<usize>)| {
            let (original, (helm, _)) = self.clusters.parts[part].release().zip(self.helm.as_ref())?;
            let mut trial = ReleaseTrial {
                carrier: self,
                helm,
                ruled_out,
                cluster,
                part,
                original,
                state: ReleaseState {
                    release: original.release.clone(),
                    chart: original.chart.clone()?,
                    objects: original.values_of_objects(),
                },
                steps: Vec::new(),
            };
            let goal = trial.goal();
            let ingresses: Vec<_> = positions
                .iter()
                .filter_map(|&position| self.moving_ingress(goal, position))
                .collect();
            let mut refusals = trial.move_all(&ingresses);
            let gateways = positions
                .into_iter()
                .filter(|&position| goal.objects[position].header.is(kinds::GATEWAY));
            refusals.extend(gateways.filter_map(|position| trial.extend_gateway(position)));
            Some((trial.steps, refusals))
        };
        let (steps, refused): (Vec<_>, Vec<_>) = touched.into_par_iter().filter_map(plan).unzip();
        refusals.extend(refused.into_iter().flatten());
        steps.into_iter().flatten().collect()
    }

    fn moving_ingress(&self, goal: &'a ClusterGoal, position: usize) -> Option<MovingIngress<'a>> {
        let object = Some(&goal.objects[position]).filter(|object| object.header.is(kinds::INGRESS))?;
        let release = self.clusters.parts[object.part].release()?;
        let own = goal
            .wanted
            .additions
            .iter()
            .enumerate()
            .filter(|(_, addition)| addition.beside == position);
        Some(MovingIngress {
            position,
            value: &object.value,
            template: release.own_template(object.rendered()?),
            block: IngressBlock::of(&object.value, &release.release),
            additions: own.map(|(number, addition)| (number, &addition.value)).collect(),
        })
    }
}

impl ReleaseTrial<'_, '_> {
    /// Those of one block go together, as a chart may name each route by how many it has.
    fn move_all(&mut self, ingresses: &[MovingIngress]) -> Vec<ClusterRefusal> {
        let mut by_block = BTreeMap::<Option<&Path>, Vec<&MovingIngress>>::new();
        for ingress in ingresses {
            by_block.entry(ingress.block.field.as_ref()).or_default().push(ingress);
        }
        let without_values: Vec<_> = by_block
            .values()
            .filter(|group| !self.try_route_values(group))
            .flatten()
            .copied()
            .collect();
        self.try_templates(&without_values);
        by_block.values().flat_map(|group| self.switch_off(group)).collect()
    }
}
