//! Makes up the values that render what the given ones leave out, such as an Ingress that is off by default.
//!
//! The conditions around a line say which values to try, and a render says whether they work. Those that do become one
//! more goal, under which the fixes are planned and proven as under any other.

mod draft;
mod flow;
mod samples;
mod subcharts;
mod targets;
mod term;

use std::cell::OnceCell;
use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::Value;

use super::chart::{Chart, Spot};
use super::coverage::Coverage;
use super::edit::{Obstacle, TemplateEdit};
use super::goal::RenderGoal;
use super::program::{AT_A_LIMIT, Helm, ValuesFile};
use crate::config::Config;
use crate::model::Finding;
use crate::wording::listed_up_to;
use draft::ValuesDraft;
use flow::Flow;
use samples::Samples;
pub use subcharts::Subcharts;
use targets::IdleBranch;

/// Of sets of values for one chart.
const MOST_TRIALS: usize = 24;
/// Of those, the most that go to branches which only add to the proof.
const MOST_FOR_PROOF: usize = 3;

pub fn add_goals<'a>(
    chart: &Chart,
    helm: &'a Helm,
    config: &'a Config,
    goals: &mut Vec<RenderGoal<'a>>,
) -> Result<(), Finding> {
    let given = goals.first().map(|goal| goal.scenario.given());
    let model = OnceCell::new();
    let mut search = ValuesSearch {
        chart,
        helm,
        config,
        given: given.unwrap_or_default(),
        model: &model,
        tried: HashSet::new(),
        given_up: HashSet::new(),
    };
    let coverage = |goals: &[RenderGoal]| Coverage::of(chart, goals);
    search.cover(
        targets::outdated(&coverage(goals), config.plan.kube_version),
        MOST_TRIALS,
        goals,
    )?;
    search.cover(targets::bystanders(&coverage(goals), goals), MOST_TRIALS, goals)?;
    let most = MOST_TRIALS.min(search.tried.len() + MOST_FOR_PROOF);
    search.cover(targets::branches(&coverage(goals), goals), most, goals)?;
    search.given_up.clear();
    while search.cover(targets::obstacles(&coverage(goals), goals), MOST_TRIALS, goals)? {}
    Ok(())
}

/// Refuses edits that would write a made-up value.
pub fn check(chart: &Chart, edits: Vec<TemplateEdit>) -> Result<Vec<TemplateEdit>, Obstacle> {
    let is_leak = |edit: &&TemplateEdit| {
        samples::markers()
            .iter()
            .any(|marker| edit.text.contains(marker) && !chart.files[edit.file].text().contains(marker))
    };
    match edits.iter().find(is_leak) {
        Some(edit) => Err(Obstacle::new(
            edit.spot(),
            "the edit depends on a value that the chart leaves to each release",
        )),
        None => Ok(edits),
    }
}

/// What is learnt of a chart without rendering it.
struct Model<'c> {
    flow: Flow<'c>,
    samples: Samples,
    values: Value,
}

struct ValuesSearch<'s, 'a, 'c> {
    chart: &'c Chart,
    helm: &'a Helm<'a>,
    config: &'a Config,
    /// The values of the user's that lie under the made-up ones, where the defaults do not render alone.
    given: Value,
    model: &'s OnceCell<Model<'c>>,
    /// Each set of values that was rendered.
    tried: HashSet<String>,
    given_up: HashSet<Spot>,
}

/// Targets to try together. At first they come with their company, which may also be what fails.
struct Batch {
    targets: Vec<IdleBranch>,
    has_company: bool,
}

impl<'s, 'a, 'c> ValuesSearch<'s, 'a, 'c> {
    fn model(&self) -> &'s Model<'c> {
        self.model.get_or_init(|| {
            let subcharts = Subcharts(self.chart);
            let flow = Flow::of(self.chart, &subcharts);
            Model {
                samples: Samples::of(&flow),
                flow,
                values: subcharts.values(&self.given),
            }
        })
    }

    /// Adds goals that render the targets, until `most` sets of values have been tried. Returns whether it added any.
    fn cover(
        &mut self,
        targets: Vec<IdleBranch>,
        most: usize,
        goals: &mut Vec<RenderGoal<'a>>,
    ) -> Result<bool, Finding> {
        let count = goals.len();
        let mut batches = VecDeque::from([Batch {
            targets,
            has_company: true,
        }]);
        while let Some(Batch {
            mut targets,
            has_company,
        }) = batches.pop_front().filter(|_| self.tried.len() < most)
        {
            let coverage = Coverage::of(self.chart, &*goals);
            targets.retain(|target| coverage.awaits_values(target.spot) && !self.given_up.contains(&target.spot));
            if targets.is_empty() {
                continue;
            }
            let mut draft = ValuesDraft::new(self.model().values.clone(), &self.model().samples);
            let (mut taken, rest): (Vec<_>, Vec<_>) = targets
                .into_iter()
                .partition(|target| self.reach(target.spot, target.manifest, &mut draft));
            if taken.is_empty() {
                self.given_up.extend(rest.iter().map(|target| target.spot));
                continue;
            }
            for target in taken.iter().filter(|_| has_company) {
                target
                    .company
                    .iter()
                    .for_each(|&spot| _ = self.reach(spot, target.manifest, &mut draft));
            }
            draft.supply(&self.model().flow.events, &self.model().values);
            let new = match self.render(&draft, goals)? {
                Err(complaint) if complaint.starts_with(AT_A_LIMIT) => return Ok(false),
                new => new.unwrap_or_default(),
            };

            let is_alone = taken.len() == 1 && !has_company;
            let may_have_clashed = new.first().is_none_or(|goal| !goal.old.dropped.is_empty());
            let coverage = Coverage::of(self.chart, goals.iter().chain(&new));
            if taken
                .extract_if(.., |target| !coverage.awaits_values(target.spot))
                .count()
                > 0
            {
                goals.extend(new);
            }
            batches.push_back(Batch {
                targets: rest,
                has_company,
            });
            if may_have_clashed && !is_alone {
                let halves = [taken.split_off(taken.len() / 2), taken];
                batches.extend(halves.map(|targets| Batch {
                    has_company: has_company && targets.len() > 1,
                    targets,
                }));
            } else {
                self.given_up.extend(taken.iter().map(|target| target.spot));
            }
        }
        Ok(goals.len() > count)
    }

    fn reach(&self, spot: Spot, manifest: Option<usize>, draft: &mut ValuesDraft) -> bool {
        let branch = self
            .chart
            .template(spot.file)
            .map(|template| template.branch_at(spot.at));
        let ways = branch.and_then(|branch| self.model().flow.ways.get(&(spot.file, branch)));
        let mut fitting = ways
            .into_iter()
            .flatten()
            .filter(|(own, _)| manifest.is_none_or(|wanted| wanted == *own));
        fitting.any(|(_, conditions)| draft.meet(conditions))
    }

    /// The goals for a draft, of which the first is the cluster's. None if it has been tried. The inner error is Helm's
    /// complaint.
    fn render(
        &mut self,
        draft: &ValuesDraft,
        goals: &[RenderGoal<'a>],
    ) -> Result<Result<Vec<RenderGoal<'a>>, String>, Finding> {
        let (values, made_up) = draft.over(self.given.clone());
        let text = values.to_string();
        if made_up.is_empty() || !self.tried.insert(text.clone()) {
            return Ok(Ok(Vec::new()));
        }
        let name = format!("made-up values for {}", listed_up_to(3, made_up.iter()));
        let values = Arc::new(ValuesFile {
            name,
            bytes: text.into_bytes(),
            made_up,
        });
        let Self {
            chart, helm, config, ..
        } = *self;
        let scenarios = helm.scenarios(chart, Some(&values)).into_par_iter();
        let rendered: Vec<_> = scenarios
            .map(|scenario| RenderGoal::made_up(chart, helm, config, scenario, goals))
            .collect();
        let mut rendered = rendered.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter();
        Ok(rendered
            .next()
            .into_iter()
            .chain(rendered.filter(Result::is_ok))
            .collect())
    }
}
