//! What the charts render today.

use std::rc::Rc;

use super::chart::Chart;
use super::program::Helm;
use super::{ChartRun, findings, repair};
use crate::model::Finding;
use crate::sources::rendering::Rendering;

impl ChartRun<'_> {
    /// One for each values file that was given, or else one with the chart's defaults. A subchart is in its parent's.
    /// `failures` gets a warning for each chart that is passed over.
    pub fn renderings(&self, failures: &mut Vec<Finding>) -> Result<Vec<Rendering<'static>>, Finding> {
        let helm = self.helm()?;
        let mut renderings = Vec::new();
        for folder in self.charts.outermost() {
            match self.with_chart(folder, |(chart, _)| self.renderings_of(Rc::new(chart), &helm))? {
                Ok(more) => renderings.extend(more),
                Err(warning) => failures.push(warning),
            }
        }
        Ok(renderings)
    }

    fn renderings_of(&self, chart: Rc<Chart>, helm: &Helm) -> Result<Vec<Rendering<'static>>, Finding> {
        if chart.is_library() {
            return Ok(Vec::new());
        }
        let mut values = self.values(&chart)?;
        values.truncate(self.settings.values.len());
        let mut renderings = Vec::new();
        for goal in repair::goals(&chart, helm, self.config, &values)? {
            if goal.scenario.is_offline || goal.scenario.values.is_some() == values.is_empty() {
                continue;
            }
            let (chart, render) = (chart.clone(), goal.old);
            let name = goal.scenario.values.map(|values| values.name.clone());
            renderings.push(Rendering {
                folder: chart.folder.clone(),
                objects: render
                    .objects
                    .iter()
                    .map(|object| object.body_with(object.value.clone()))
                    .collect(),
                place: Box::new(move |position, mut finding| {
                    finding.builds.extend(name.clone());
                    findings::placed(&chart, &render.objects[position], finding)
                }),
            });
        }
        Ok(renderings)
    }
}
