//! The edits for every fix of every render, which must all agree.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::coverage::Coverage;
use super::edit::{Obstacle, TemplateEdit};
use super::goal::RenderGoal;
use super::refusal::{ChartRefusal, Fix};
use super::render::TemplateDocument;
use super::template_edits::{self, Derivations, RenderContext};
use super::{encrypted, guard, made_up, selector};
use crate::sources::withhold::Limits;

#[derive(Default)]
pub struct ChartPlan {
    pub fixes: Vec<(Fix, Vec<TemplateEdit>)>,
}

impl ChartPlan {
    pub fn new(
        coverage: &Coverage,
        goals: &[RenderGoal],
        limits: &Limits<TemplateDocument>,
    ) -> Result<Self, Vec<ChartRefusal>> {
        let all = Fix::all(goals);
        let is_for_the_cluster = |fix: &&Fix| !goals[fix.goal].scenario.is_offline;
        let needed: BTreeSet<TemplateDocument> = all.iter().filter(is_for_the_cluster).map(|fix| fix.source).collect();
        let encrypted = encrypted::sources(goals);
        let (mut plan, mut refusals) = (Self::default(), Vec::new());
        for fixes in all.chunk_by(|a, b| a.goal == b.goal) {
            let goal = &goals[fixes[0].goal];
            let pipe =
                |values, namespace: &str| goal.pipe(values, namespace, &|overlay, source| limits.bars(source, overlay));
            let derivations = Derivations::new(coverage.chart, &goal.old, goal.namespace, &pipe);
            let half_fixed = goal.half_fixed();
            for fix in fixes {
                if fix.addition.is_none() && half_fixed.contains(&fix.position) {
                    refusals.push(fix.refused_with_another());
                } else if encrypted.contains(&fix.source) {
                    refusals.push(fix.refused(encrypted::obstacle()));
                } else if !needed.contains(&fix.source) {
                    refusals.push(fix.refused(only_offline()));
                } else {
                    let migrated = &|value| goal.migrated(fix.position, value);
                    let setting = RenderContext {
                        coverage,
                        derivations: &derivations,
                        migrated,
                    };
                    match edits_of(fix, goal, setting, limits).and_then(|edits| made_up::check(coverage.chart, edits)) {
                        Ok(edits) => plan.fixes.push((fix.clone(), edits)),
                        Err(obstacle) => refusals.push(fix.refused(obstacle)),
                    }
                }
            }
        }
        if refusals.is_empty() {
            plan.add_each_key_once();
            refusals = plan.clashes(goals);
        }
        if refusals.is_empty() { Ok(plan) } else { Err(refusals) }
    }

    pub fn edits(&self) -> impl Iterator<Item = &TemplateEdit> {
        self.fixes.iter().flat_map(|(_, edits)| edits)
    }

    /// Where a new key goes depends on the neighbours that rendered. The first place holds for all values.
    fn add_each_key_once(&mut self) {
        let mut firsts = HashMap::new();
        for edit in self
            .fixes
            .iter_mut()
            .flat_map(|(_, edits)| edits)
            .filter(|edit| edit.map.is_some())
        {
            let words: Vec<String> = edit.text.split_whitespace().map(str::to_owned).collect();
            *edit = firsts.entry((edit.map, words)).or_insert_with(|| edit.clone()).clone();
        }
    }

    fn clashes(&self, goals: &[RenderGoal]) -> Vec<ChartRefusal> {
        let mut all: Vec<(&Fix, &TemplateEdit)> = self
            .fixes
            .iter()
            .flat_map(|(fix, edits)| edits.iter().map(move |edit| (fix, edit)))
            .collect();
        all.sort_by_key(|(_, edit)| (edit.spot(), edit.range.end, &edit.subject, &edit.text));
        all.dedup_by(|a, b| a.1 == b.1 && a.0.source == b.0.source);
        let mut refusals = Vec::new();
        for (number, (fix, edit)) in all.iter().enumerate() {
            let near = all[number + 1..]
                .iter()
                .take_while(|(_, other)| other.file == edit.file && other.range.start <= edit.range.end);
            for (other_fix, _) in near.filter(|(_, other)| edit.clashes_with(other)) {
                let [one, other] = [fix, other_fix].map(|fix| goals[fix.goal].scenario.name());
                let problem = match one == other {
                    true => "this line renders more than once, and would need a different edit each time".to_owned(),
                    false => format!("this line needs one edit under {one}, and another under {other}"),
                };
                refusals.extend([fix, other_fix].map(|fix| fix.refused(Obstacle::new(edit.spot(), &problem))));
            }
        }
        refusals
    }
}

fn edits_of(
    fix: &Fix,
    goal: &RenderGoal,
    setting: RenderContext,
    limits: &Limits<TemplateDocument>,
) -> Result<Vec<TemplateEdit>, Obstacle> {
    let object = &goal.old.objects[fix.position];
    if let Some(number) = fix.addition {
        return template_edits::addition(setting, object, number, &goal.wanted().additions[number]);
    }
    let change = &goal.wanted().changes[&fix.position];
    selector::check(goal, fix.position, change)?;
    let edits = template_edits::change(setting, object, fix.position, change)?;
    let fixed = |other: Value| {
        let mut values = goal.old.values();
        values[fix.position] = other.clone();
        let piped = goal.pipe(values, goal.namespace, &|overlay, source| limits.bars(source, overlay));
        piped.result(fix.position, &other).clone()
    };
    guard::check(setting.coverage, object, change, &edits, &fixed)?;
    Ok(edits)
}

fn only_offline() -> Obstacle {
    Obstacle::new(
        None,
        "only `helm template` renders it so, which claims APIs that the cluster does not serve",
    )
    .advice("an install needs no change; if you apply what `helm template` prints, ask for the newer API first")
}
