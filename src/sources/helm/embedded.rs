//! Plain manifests in a chart's folder are fixed like any other. A template may read one with `.Files`.

use super::chart::{Chart, ChartFile, path_in};
use super::compare::compare;
use super::goal::RenderGoal;
use super::program::{Helm, Replaced};
use super::template::{Template, TemplateAction};
use crate::model::{Finding, code};

/// Whether a file is a template, or an action with `.Files` may name it.
pub fn may_be_read(chart: &Chart, file: &ChartFile) -> bool {
    let path = path_in(&file.owner, &file.path);
    let may_name_it = |template: &Template, action: &TemplateAction| {
        let words = template.words(action);
        let mut arguments = (0..words.len())
            .filter(|&at| words[at].text.contains(".Files"))
            .map(|at| words.get(at + 1));
        arguments.any(|word| match word.and_then(|word| word.string()) {
            Some(glob) => path.starts_with(glob.split(['*', '?', '[', '{', '\\']).next().unwrap_or_default()),
            None => true,
        })
    };
    file.template().is_some()
        || chart
            .templates()
            .any(|(_, template)| template.actions.iter().any(|action| may_name_it(template, action)))
}

/// Whether, with these files fixed, each object renders as it did or as the pipe makes it.
pub fn is_proven(chart: &Chart, helm: &Helm, goals: &[RenderGoal], fixed: &Replaced) -> Result<bool, Finding> {
    for goal in goals {
        let old = goal.old.values().into_iter().enumerate();
        let piped = goal
            .full
            .changes
            .iter()
            .map(|(&position, change)| (position, (*change.after).clone()));
        let unused = goal.full.changes.len();
        let mismatch = compare(chart, helm, goal, fixed, old.chain(piped).collect())?;
        if !mismatch.is_ok_and(|mismatch| mismatch.surplus.is_empty() && mismatch.missing.len() == unused) {
            return Ok(false);
        }
    }
    Ok(true)
}

pub fn left(name: &str) -> Finding {
    let message =
        "the fixes of this file are not made: a template reads it, and would render something else than the pipe gives";
    Finding::new(code::HELM_FIX_LEFT, message)
        .help("to make them all the same, run lbfix --write on the file alone")
        .in_file(name)
}
