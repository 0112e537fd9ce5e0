//! One render of a chart, and what it should become.

use serde_json::Value;

use super::chart::Chart;
use super::program::{Helm, Replaced, Scenario};
use super::render::{Render, Source};
use super::twin;
use crate::config::Config;
use crate::input::purpose_by_itself;
use crate::model::{Finding, Purpose};
use crate::overlay::Registered;
use crate::rendered::hold::Limits;
use crate::rendered::pipe::{self, Piped};

pub struct Goal<'a> {
    pub scenario: Scenario<'a>,
    pub old: Render,
    config: &'a Config,
    pub namespace: &'a str,
    /// What the pipe makes of it.
    pub full: Piped,
    /// The same without the fixes that are held back, once there are any.
    reduced: Option<Piped>,
}

impl<'a> Goal<'a> {
    /// The inner error is Helm's complaint. A second release is only compared, so it is not traced.
    pub fn new(
        chart: &Chart,
        helm: &'a Helm,
        config: &'a Config,
        scenario: Scenario<'a>,
    ) -> Result<Result<Self, String>, Finding> {
        let twins = || match scenario.is_other_release {
            true => Ok(Ok(String::new())),
            false => helm.render(chart, &twin::files(chart).into_iter().collect(), scenario),
        };
        // Apart, as a template may change the values for those that run after it.
        let (plain, twins) = rayon::join(|| helm.render(chart, &Replaced::new(), scenario), twins);
        let twins = twins?.unwrap_or_default();
        Ok(plain?.and_then(|plain| Render::of(&plain, &twins, chart)).map(|old| {
            let namespace = helm.namespace_in(scenario);
            let mut goal = Self { scenario, old, config, namespace, full: Piped::default(), reduced: None };
            goal.full = goal.pipe(goal.old.values(), namespace, &|_, _| false);
            goal
        }))
    }

    /// `values` stand for the render's objects, in their order.
    pub fn pipe(
        &self,
        values: Vec<Value>,
        namespace: &str,
        is_held: &(dyn Fn(&Registered, Source) -> bool + Sync),
    ) -> Piped {
        let objects = values.into_iter().map(|value| {
            let purpose = purpose_by_itself(&value);
            (value, purpose)
        });
        let is_held = |overlay: &Registered, position: usize| is_held(overlay, self.old.objects[position].source);
        Piped::of(objects.enumerate(), self.config, Some(namespace), &is_held)
    }

    /// What the migrations alone make of one object.
    pub fn migrated(&self, value: Value) -> Value {
        let objects = vec![(value, Purpose::Manifest)];
        let (histories, _) =
            pipe::run(objects, self.config, Some(self.namespace), |overlay| overlay.is_migration, &|_, _| false);
        histories[0].current.as_ref().map(|object| object.value().clone()).unwrap_or_default()
    }

    pub fn reduce(&mut self, limits: &Limits<Source>) {
        self.reduced =
            Some(self.pipe(self.old.values(), self.namespace, &|overlay, source| limits.bars(source, overlay)));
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
        let mut positions: Vec<usize> =
            self.wanted().changes.keys().copied().filter(|&at| differs(&self.full, at)).collect();
        if !positions.is_empty() {
            let migrated = self.pipe(self.old.values(), self.namespace, &|overlay, _| !overlay.is_migration);
            positions.retain(|&position| differs(&migrated, position));
        }
        positions
    }
}
