//! The charts among the inputs.

use std::collections::HashSet;

use super::chart::{METADATA, REQUIREMENTS};
use crate::input::{Exclude, Input, Loaded, Origin};
use crate::model::file_names::{as_path, file_name, folder_of, is_inside, joined, normalised};
use crate::model::{Finding, code};
use crate::wording::{Command, listed_up_to};

/// What Helm reads of a chart's YAML files, besides templates and values.
const OWN_FILES: [&str; 4] = [METADATA, REQUIREMENTS, "values.schema.json", "Chart.lock"];

#[derive(Default)]
pub struct Charts {
    /// The folders of those that are no subcharts, in order.
    pub roots: Vec<String>,
    /// The folders of all.
    pub given: HashSet<String>,
    /// The folders of those that are not to be fixed, and may hold a link to a file that is.
    pub others: Vec<String>,
}

impl Charts {
    pub fn among(inputs: &[Input], exclude: &Exclude) -> Self {
        let folders = |origin: Origin| -> Vec<String> {
            let found = inputs
                .iter()
                .filter(|input| input.origin() == origin && file_name(input.name()) == METADATA);
            found.map(|input| folder_of(input.name()).to_owned()).collect()
        };
        let (mut roots, mut others) = (folders(Origin::Found), folders(Origin::Nearby));
        let given: HashSet<String> = roots.iter().cloned().collect();
        let is_subchart =
            |folder: &str| file_name(folder_of(folder)) == "charts" && given.contains(folder_of(folder_of(folder)));
        roots.retain(|folder| !is_subchart(folder));
        others.extend(roots.extract_if(.., |folder| exclude.has(&normalised(&joined(folder, METADATA)))));
        Self { roots, given, others }
    }

    /// Takes out the files that Helm reads, so that they are not reported as left alone.
    pub fn take_own_files(&self, inputs: &mut Vec<Input>, exclude: &Exclude) {
        inputs.retain(|input| {
            let (name, folder) = (input.name(), folder_of(input.name()));
            let is_own = input.origin() == Origin::ChartTemplate
                || (self.given.contains(folder)
                    && (OWN_FILES.contains(&file_name(name)) || file_name(name).starts_with("values")))
                || (self.given.contains(folder_of(folder))
                    && is_ci_values(&joined(file_name(folder), file_name(name))));
            !(is_own && self.holds(name) && !exclude.has(&normalised(name)))
        });
    }

    /// Those that lie in no other's folder, as examples and vendored charts do.
    pub fn outermost(&self) -> Vec<&String> {
        self.roots
            .iter()
            .filter(|inner| {
                !self
                    .roots
                    .iter()
                    .any(|outer| outer != *inner && is_inside(inner, outer))
            })
            .collect()
    }

    fn holds(&self, name: &str) -> bool {
        self.roots.iter().any(|root| is_inside(name, root))
    }

    /// For a run without `--render` that found nothing but charts.
    pub fn not_rendered(&self, loaded: &Loaded) -> Option<Finding> {
        let first = self
            .roots
            .first()
            .filter(|_| loaded.files.iter().all(|file| self.holds(&file.name)))?;
        let folders = self.roots.iter().map(|folder| as_path(folder));
        let message = match self.roots.len() {
            1 => "this is a Helm chart, and its templates were not examined".to_owned(),
            _ => format!(
                "the templates of these Helm charts were not examined: {}",
                listed_up_to(3, folders.clone())
            ),
        };
        let command = folders
            .take(1)
            .fold(Command::new("lbfix --diff --render"), Command::operand);
        let help = format!("add --render, which runs your helm on a copy: {command}");
        Some(
            Finding::new(code::HELM_NOT_RENDERED, message)
                .help(help)
                .in_file(&joined(first, METADATA)),
        )
    }
}

/// The files that chart-testing installs a chart with.
pub fn is_ci_values(path: &str) -> bool {
    folder_of(path) == "ci" && path.ends_with("-values.yaml")
}
