//! One render of a chart, and what it should become.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::chart::Chart;
use super::program::{Helm, Replaced, Scenario};
use super::render::{Render, TemplateDocument};
use super::{class, instrument, next_version, selector};
use crate::config::Config;
use crate::engine::Task;
use crate::input::purpose_by_itself;
use crate::k8s::apis::{self, ApiFate};
use crate::model::{Fields, Finding, Purpose, Severity};
use crate::overlay::Registered;
use crate::sources::pipe::{self, Piped, PipedChange};
use crate::sources::withhold::Limits;

pub struct RenderGoal<'a> {
    pub scenario: Scenario,
    pub old: Render,
    config: &'a Config,
    pub namespace: &'a str,
    pub departures: Departures,
    /// What the pipe makes of it, but for the departures.
    pub full: Piped,
    /// The same without the fixes that are withheld, once there are any.
    reduced: Option<Piped>,
}

/// Where a chart, which must serve other values and later versions too, is not to follow the pipe.
#[derive(Clone, Default)]
pub struct Departures {
    /// The overlays that change nothing here.
    idle: HashSet<&'static str>,
    /// The same for one source.
    barred: HashSet<(TemplateDocument, &'static str)>,
    /// The Ingresses that keep their class annotation, by position.
    pub kept_classes: Vec<usize>,
    /// The labels that a new selector leaves out, by position.
    pub changing_labels: HashMap<usize, Vec<String>>,
}

/// The inner error is Helm's complaint.
type Rendered<'a> = Result<Result<RenderGoal<'a>, String>, Finding>;

impl<'a> RenderGoal<'a> {
    pub fn new(chart: &Chart, helm: &'a Helm, config: &'a Config, scenario: Scenario) -> Rendered<'a> {
        let mut rendered = Self::render(chart, helm, config, scenario)?;
        if let Ok(goal) = &mut rendered {
            goal.run_pipe();
            goal.depart(chart, helm)?;
        }
        Ok(rendered)
    }

    /// Values that lbfix made up must start no work but migrations, and add no object. `given` are the other goals.
    pub fn made_up(
        chart: &Chart,
        helm: &'a Helm,
        config: &'a Config,
        scenario: Scenario,
        given: &[Self],
    ) -> Rendered<'a> {
        let real = || given.iter().filter(|goal| goal.scenario.is_real());
        let reasons = real().flat_map(|goal| goal.full.touched().flat_map(|position| goal.full.reasons(position)));
        let active: HashSet<&str> = reasons.map(|(overlay, _)| overlay).collect();
        let adding: HashSet<_> = real().flat_map(Self::adding).collect();
        let others = config
            .steps
            .iter()
            .filter(|(overlay, _)| !overlay.is_migration && !active.contains(overlay.name));
        let mut rendered = Self::render(chart, helm, config, scenario)?;
        if let Ok(goal) = &mut rendered {
            goal.departures.idle = others.map(|(overlay, _)| overlay.name).collect();
            goal.run_pipe();
            goal.departures.barred = goal.adding().filter(|pair| !adding.contains(pair)).collect();
            goal.old.drop_templates(&goal.invalid_templates());
            goal.run_pipe();
            goal.depart(chart, helm)?;
        }
        Ok(rendered)
    }

    /// The same values under a second name and namespace. None unless they give the same objects. It is only compared,
    /// so it is not traced.
    pub fn other_release(&self, chart: &Chart, helm: &'a Helm) -> Result<Option<Self>, Finding> {
        let scenario = Scenario {
            is_other_release: true,
            ..self.scenario.clone()
        };
        let Ok(mut other) = Self::render(chart, helm, self.config, scenario)? else {
            return Ok(None);
        };
        other.old.drop_templates(&self.old.dropped);
        if other.old.objects.len() != self.old.objects.len() {
            return Ok(None);
        }
        other
            .old
            .objects
            .iter_mut()
            .zip(&self.old.objects)
            .for_each(|(instrumented, object)| instrumented.source = object.source);
        other.departures = self.departures.clone();
        other.run_pipe();
        Ok(Some(other))
    }

    fn render(chart: &Chart, helm: &'a Helm, config: &'a Config, scenario: Scenario) -> Rendered<'a> {
        let instrumented = || match scenario.is_other_release {
            true => Ok(Ok(String::new())),
            false => helm.render(chart, &instrument::files(chart).into_iter().collect(), &scenario),
        };
        // Apart, as a template may change the values for those that run after it.
        let (plain, instrumented) = rayon::join(|| helm.render(chart, &Replaced::new(), &scenario), instrumented);
        let instrumented = instrumented?.unwrap_or_default();
        Ok(plain?
            .and_then(|plain| Render::of(&plain, &instrumented, chart))
            .map(|old| {
                let (namespace, departures) = (helm.namespace_in(&scenario), Departures::default());
                Self {
                    scenario,
                    old,
                    config,
                    namespace,
                    departures,
                    full: Piped::default(),
                    reduced: None,
                }
            }))
    }

    fn run_pipe(&mut self) {
        self.full = self.pipe(self.old.values(), self.namespace, &|_, _| false);
    }

    fn depart(&mut self, chart: &Chart, helm: &Helm) -> Result<(), Finding> {
        let gains_a_selector = |(&position, change): (&usize, &PipedChange)| {
            selector::is_new(&self.old.objects[position].value, &change.after)
        };
        let next = if self.full.changes.iter().any(gains_a_selector) {
            next_version::objects(chart, helm, self)?
        } else {
            None
        };
        let mover = self.config.plan.tasks.get(&Task::MoveClasses).copied();
        for (&position, change) in &self.full.changes {
            let object = &self.old.objects[position];
            let mover = mover.filter(|mover| change.reasons.iter().any(|(overlay, _)| overlay == mover));
            if let Some(mover) = mover.filter(|_| class::values_may_override(chart, object)) {
                self.departures.barred.insert((object.source, mover));
                self.departures.kept_classes.push(position);
            }
            let labels = Some(selector::changing_labels(
                chart,
                object,
                next.as_ref().map(|next| &next[position]),
            ))
            .filter(|labels| !labels.is_empty());
            self.departures
                .changing_labels
                .extend(labels.map(|labels| (position, labels)));
        }
        if !self.departures.kept_classes.is_empty() || !self.departures.changing_labels.is_empty() {
            self.run_pipe();
        }
        Ok(())
    }

    /// Each overlay that adds an object, with the source beside which it does.
    fn adding(&self) -> impl Iterator<Item = (TemplateDocument, &'static str)> {
        self.full.additions.iter().flat_map(|addition| {
            addition
                .reasons
                .iter()
                .map(|(overlay, _)| (self.old.objects[addition.beside].source, *overlay))
        })
    }

    /// A kind that is gone for good is an error under all values, and spoils nothing beside it.
    fn invalid_templates(&self) -> HashSet<String> {
        let errors = self
            .full
            .findings
            .iter()
            .filter(|(_, finding)| finding.severity == Severity::Error);
        let is_gone = |value: &Value| {
            let fate = apis::fate(
                value["apiVersion"].text(),
                value["kind"].text(),
                self.config.plan.kube_version,
            );
            matches!(fate, ApiFate::Removed { .. })
        };
        let objects = errors.filter_map(|(position, _)| self.old.objects.get((*position)?));
        objects
            .filter(|object| !is_gone(&object.value))
            .map(|object| object.template.clone())
            .collect()
    }

    /// `values` stand for the render's objects, in their order.
    pub fn pipe(
        &self,
        values: Vec<Value>,
        namespace: &str,
        is_withheld: &(dyn Fn(&Registered, TemplateDocument) -> bool + Sync),
    ) -> Piped {
        let Departures {
            idle,
            barred,
            changing_labels,
            ..
        } = &self.departures;
        let unselected: Vec<_> = changing_labels
            .iter()
            .filter(|(at, _)| selector::is_missing(&values[**at]))
            .collect();
        let objects = values.into_iter().zip(&self.old.objects).map(|(value, object)| {
            let purpose = purpose_by_itself(&value);
            (object.body_with(value), purpose)
        });
        let is_withheld = |overlay: &Registered, position: usize| {
            let source = self.old.objects[position].source;
            idle.contains(overlay.name) || barred.contains(&(source, overlay.name)) || is_withheld(overlay, source)
        };
        let mut piped = Piped::of(objects.enumerate(), self.config, Some(namespace), &is_withheld);
        for (position, labels) in unselected {
            if let Some(change) = piped.changes.get_mut(position) {
                selector::leave_out(labels, Arc::make_mut(&mut change.after));
            }
        }
        piped
    }

    /// What the migrations alone make of a value that stands for the object at this position.
    pub fn migrated(&self, position: usize, value: Value) -> Value {
        let labels = self
            .departures
            .changing_labels
            .get(&position)
            .filter(|_| selector::is_missing(&value));
        let objects = vec![(self.old.objects[position].body_with(value), Purpose::Manifest)];
        let (histories, ..) = pipe::run(
            objects,
            self.config,
            Some(self.namespace),
            |overlay| overlay.is_migration,
            &|_, _| false,
        );
        let mut after = histories[0]
            .current
            .as_ref()
            .map(|object| object.value().clone())
            .unwrap_or_default();
        selector::leave_out(labels.map_or(&[], Vec::as_slice), &mut after);
        after
    }

    pub fn reduce(&mut self, limits: &Limits<TemplateDocument>) {
        self.reduced = Some(self.pipe(self.old.values(), self.namespace, &|overlay, source| {
            limits.bars(source, overlay)
        }));
    }

    pub fn wanted(&self) -> &Piped {
        self.reduced.as_ref().unwrap_or(&self.full)
    }

    /// The objects whose wanted form is none of these: as they were, only migrated, or as the pipe makes them.
    pub fn half_fixed(&self) -> Vec<usize> {
        let objects = &self.old.objects;
        let differs = |piped: &Piped, position: usize| {
            piped.result(position, &objects[position].value) != self.wanted().result(position, &objects[position].value)
        };
        let mut positions: Vec<usize> = self
            .wanted()
            .changes
            .keys()
            .copied()
            .filter(|&at| differs(&self.full, at))
            .collect();
        if !positions.is_empty() {
            let migrated = self.pipe(self.old.values(), self.namespace, &|overlay, _| !overlay.is_migration);
            positions.retain(|&position| differs(&migrated, position));
        }
        positions
    }
}
