//! The repair of one chart. In each round its templates are edited in memory, and Helm renders the result.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::chart::Chart;
use super::coverage::Coverage;
use super::goal::RenderGoal;
use super::plan::ChartPlan;
use super::program::{Helm, Scenario, ValuesFile};
use super::prove::ChartProver;
use super::refusal::{ChartRefusal, Fix};
use super::render::{RenderedObject, TemplateDocument};
use super::{changes, edit, explain, findings, made_up, unrendered};
use crate::config::Config;
use crate::engine::Inventory;
use crate::model::file_names::as_path;
use crate::model::{Finding, ObjectName, code};
use crate::report::{Change, Proof};
use crate::sources::rounds::{self, Repair, Round, Settled};
use crate::sources::withhold::Limits;
use crate::wording::Command;

pub struct Repaired {
    /// The new text of each file that changes.
    pub texts: BTreeMap<usize, String>,
    pub changes: Vec<Change>,
    pub findings: Vec<Finding>,
    pub inventory: Inventory,
    pub objects: usize,
    pub proof: Proof,
}

/// The defaults may fail where other values render, as they do in a chart with a `required` value.
pub fn goals<'a>(
    chart: &Chart,
    helm: &'a Helm,
    config: &'a Config,
    values: &[Arc<ValuesFile>],
) -> Result<Vec<RenderGoal<'a>>, Finding> {
    let all = [None].into_iter().chain(values.iter().map(Some));
    let mut scenarios: Vec<Scenario> = all.flat_map(|values| helm.scenarios(chart, values)).collect();
    scenarios.sort_by_key(|scenario| scenario.is_offline);
    let rendered: Vec<_> = scenarios
        .par_iter()
        .map(|scenario| RenderGoal::new(chart, helm, config, scenario.clone()))
        .collect();
    let mut goals = Vec::new();
    for (scenario, goal) in scenarios.iter().zip(rendered) {
        match goal? {
            Ok(goal) => goals.push(goal),
            Err(_) if scenario.is_offline || (scenario.values.is_none() && !values.is_empty()) => {}
            Err(complaint) => return Err(failure(chart, scenario, &complaint)),
        }
    }
    Ok(goals)
}

fn failure(chart: &Chart, scenario: &Scenario, complaint: &str) -> Finding {
    let message = format!("Helm cannot render the chart with {}: {complaint}", scenario.name());
    let file = scenario.values.as_ref().map(|values| values.name.as_str());
    let command = Command::new("helm template")
        .operand(as_path(&chart.folder))
        .option_if("--values", file);
    let help = if complaint.contains("missing in charts/") {
        "lbfix fetches nothing, so run `helm dependency build` first".to_owned()
    } else {
        format!(
            "give what the chart needs with --values, or leave it out with --exclude; for the whole error, run {command}"
        )
    };
    Finding::new(code::HELM_FAILED, message)
        .help(help)
        .in_file(file.unwrap_or(&chart.metadata_name()))
}

struct ChartRepair<'r, 'a> {
    coverage: &'r Coverage<'a>,
    goals: &'r mut [RenderGoal<'a>],
    prover: ChartProver<'a>,
}

impl Repair for ChartRepair<'_, '_> {
    type Plan = ChartPlan;
    type Refusal = ChartRefusal;

    fn plan_and_prove(&mut self, limits: &Limits<TemplateDocument>) -> Result<Round<Self>, Finding> {
        let plan = match ChartPlan::new(self.coverage, self.goals, limits) {
            Ok(plan) => plan,
            Err(refusals) => return Ok(Err(refusals)),
        };
        let refusals = self.prover.check(self.goals, &plan, limits)?;
        Ok(if refusals.is_empty() { Ok(plan) } else { Err(refusals) })
    }

    fn all_fixes(&self) -> Vec<ChartRefusal> {
        Fix::all(self.goals).iter().map(Fix::refused_with_another).collect()
    }

    fn reduce(&mut self, limits: &Limits<TemplateDocument>, _: &BTreeSet<TemplateDocument>) {
        self.goals.par_iter_mut().for_each(|goal| goal.reduce(limits));
    }
}

pub fn repair<'a>(
    chart: &'a Chart,
    helm: &'a Helm<'a>,
    config: &'a Config,
    mut goals: Vec<RenderGoal<'a>>,
) -> Result<Repaired, Finding> {
    made_up::add_goals(chart, helm, config, &mut goals)?;
    let coverage = Coverage::of(chart, &goals);
    let mut repair = ChartRepair {
        coverage: &coverage,
        goals: &mut goals,
        prover: ChartProver::new(chart, helm),
    };
    let Some(Settled { plan, withheld }) = rounds::settle(&mut repair, config)? else {
        let message = "the edits of a chart do not render as intended, so nothing was written";
        return Err(Finding::new(code::UNWRITABLE, message)
            .help("report a bug")
            .in_file(&chart.metadata_name()));
    };

    let mut findings = findings::of_renders(&coverage, &goals);
    let is_reported = |ChartRefusal { fix, .. }: &&ChartRefusal| {
        !chart.files[fix.source.file].is_excluded
            && !goals[fix.goal].old.objects[fix.position].skips(code::HELM_FIX_LEFT)
    };
    findings.extend(
        withheld
            .iter()
            .filter(is_reported)
            .map(|refusal| explain::finding(refusal, chart, &goals, config)),
    );
    // Where an instrumented template failed, what rendered is unknown.
    let is_traced = |object: &RenderedObject| object.document.is_some() || chart.template(object.source.file).is_none();
    if goals.iter().flat_map(|goal| &goal.old.objects).all(is_traced) {
        findings.extend(unrendered::removed_apis(
            &coverage,
            &goals,
            &plan.edits().collect::<Vec<_>>(),
            config.plan.kube_version,
        ));
    }

    let for_the_cluster = || goals.iter().filter(|goal| !goal.scenario.is_offline);
    let given = || for_the_cluster().filter_map(|goal| goal.scenario.values.as_ref());
    let proof = Proof {
        chart: as_path(&chart.folder).to_owned(),
        defaults: for_the_cluster().any(|goal| goal.scenario.values.is_none()),
        values: given()
            .filter(|values| values.made_up.is_empty())
            .map(|values| values.name.clone())
            .collect(),
        made_up: given()
            .map(|values| values.made_up.clone())
            .filter(|keys| !keys.is_empty())
            .collect(),
    };
    let names = for_the_cluster()
        .flat_map(|goal| &goal.old.objects)
        .map(|object| ObjectName::of(&object.value));
    let objects = names.collect::<HashSet<_>>().len();
    let mut inventory = Inventory::default();
    for goal in goals
        .iter()
        .filter(|goal| !goal.scenario.is_offline && !goal.scenario.is_made_up())
    {
        inventory.add(&goal.wanted().inventory);
    }
    Ok(Repaired {
        inventory,
        texts: edit::new_texts(chart, plan.edits()),
        changes: changes::all(chart, &goals, &plan),
        findings,
        objects,
        proof,
    })
}
