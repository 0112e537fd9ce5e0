//! Fixes a Helm chart at its source, so that it renders what the pipe would make of its old render.
//!
//! Helm renders a copy in which each template is instrumented: it marks where its output comes from. The overlays run on
//! the objects, and their changes are replayed on the marked lines. Helm then renders the edited chart. A fix whose
//! result differs under any values is withheld, and the round is run again without it. Templates and
//! branches that the given values leave out are rendered with values that lbfix makes up.

mod arguments;
mod blame;
mod cautions;
mod changes;
mod chart;
mod class;
mod cluster;
mod compare;
mod coverage;
mod edit;
mod embedded;
mod encrypted;
mod explain;
mod find;
mod findings;
mod goal;
mod guard;
mod instrument;
mod load;
mod made_up;
mod next_version;
mod owners;
mod plan;
mod program;
mod prove;
mod references;
mod refusal;
mod release_chart;
mod releases;
mod render;
mod renderings;
mod repair;
pub mod route_template;
mod schemas;
mod selector;
mod store;
mod template;
mod template_edits;
mod trace;
mod unrendered;

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::absence::absence;
use crate::config::{Config, Settings};
use crate::engine::Inventory;
use crate::input::File;
use crate::model::file_names::as_path;
use crate::model::{Finding, Severity, code};
use crate::output::{Edits, Written};
use crate::outside::{Files, Renderer};
use crate::overlay;
use crate::report::{self, Proof};
use chart::Chart;
use cluster::TargetApis;
pub use find::Charts;
use owners::Locks;
use program::Helm;
pub use program::{OTHER_RELEASE, Replaced};
pub use release_chart::ReleaseChart;
pub use releases::{ReleaseObject, ReleaseRenders, RenderTerms};
use repair::Repaired;

#[derive(Clone, Copy)]
pub struct ChartRun<'a> {
    pub charts: &'a Charts,
    pub config: &'a Config,
    pub settings: &'a Settings,
    pub outside: &'a dyn Files,
    pub renderer: &'a dyn Renderer,
    pub renders: &'a ReleaseRenders,
}

/// What the charts add to a report, besides their changes.
#[derive(Default)]
pub struct ChartsSummary {
    /// For each chart.
    findings: Vec<Vec<Finding>>,
    about_plain_files: Vec<Finding>,
    inventory: Inventory,
    /// One for each chart that does not render.
    pub failures: Vec<Finding>,
    pub objects: usize,
    pub proofs: Vec<Proof>,
}

impl ChartsSummary {
    /// Adds the charts' findings to those of the plain manifests. What is absent must be so from all of them.
    pub fn join(
        &self,
        findings: &mut Vec<Finding>,
        inventory: &mut Inventory,
        has_plain_objects: bool,
        config: &Config,
    ) {
        let plain = findings.clone();
        let streams = || self.findings.iter().chain(has_plain_objects.then_some(&plain));
        let holds = |finding: &Finding| {
            absence(finding)
                .is_none_or(|own| streams().all(|stream| stream.iter().any(|other| absence(other) == Some(own))))
        };
        findings.extend(
            self.findings
                .iter()
                .flatten()
                .chain(&self.about_plain_files)
                .chain(&self.failures)
                .cloned(),
        );
        inventory.add(&self.inventory);
        overlay::conclude(inventory, findings);
        findings.retain(|finding| holds(finding) && !config.plan.skipped_codes.contains(finding.code.name));
        report::arrange(findings);
    }
}

/// The new bytes of plain manifests, by their names.
type PlainFiles = HashMap<String, Vec<u8>>;

/// What came of one chart.
#[derive(Default)]
struct Attempt {
    /// None for a library chart, which renders nothing, and for one that fails.
    repaired: Option<(Chart, Repaired)>,
    failure: Option<Finding>,
    /// The plain manifests that must stay as they are, as the chart reads them.
    left: Vec<String>,
}

impl ChartRun<'_> {
    /// Fails if the arguments or the values files do not fit the run.
    pub fn check_settings(&self) -> Result<(), Finding> {
        self.helm().map(drop)
    }

    fn helm(&self) -> Result<Helm<'_>, Finding> {
        let helm = Helm {
            renderer: self.renderer,
            cluster: TargetApis::new(self.config.plan.kube_version),
            namespace: self.config.namespace.as_deref().unwrap_or("default"),
            arguments: &self.settings.helm_args,
        };
        arguments::check(helm.arguments)?;
        let outermost = if self.settings.values.is_empty() {
            Vec::new()
        } else {
            self.charts.outermost()
        };
        if !self.settings.values.is_empty() && outermost.len() != 1 {
            let message = format!("--values is for a single chart, and the paths hold {}", outermost.len());
            return Err(Finding::new(code::BAD_CONFIG, message).help("give the folder of one chart"));
        }
        Ok(helm)
    }

    /// `files` and `written` hold the plain manifests and their edits. The charts' files join them. `claims` are the
    /// files and folders that kustomize trees read.
    pub fn repair(
        &self,
        files: &mut Vec<File>,
        written: &mut Written,
        claims: &HashSet<String>,
    ) -> Result<ChartsSummary, Finding> {
        let edited = files.iter().zip(&written.edits).filter(|(_, edits)| !edits.is_empty());
        let plain = edited
            .map(|(file, edits)| {
                (
                    file.name.clone(),
                    file.encoding.encode(&edits.apply(&file.text)).into_owned(),
                )
            })
            .collect();
        let attempts = self.agreed_attempts(&plain, self.first_locks(claims))?;

        let mut summary = ChartsSummary::default();
        let left: HashSet<&String> = attempts.iter().flat_map(|attempt| &attempt.left).collect();
        for (file, edits) in files
            .iter()
            .zip(&mut written.edits)
            .filter(|(file, _)| left.contains(&file.name))
        {
            *edits = Edits::default();
            summary.about_plain_files.push(embedded::left(&file.name));
        }
        written.changes.retain(|change| !left.contains(&change.location.file));

        // A file that charts share is written, and shown, with the first.
        let mut taken = HashSet::new();
        for Attempt { repaired, failure, .. } in attempts {
            summary.failures.extend(failure);
            let Some((chart, repaired)) = repaired else { continue };
            written.changes.extend(
                repaired
                    .changes
                    .into_iter()
                    .filter(|change| !taken.contains(&change.location.file)),
            );
            for (number, new) in repaired.texts {
                let file = &chart.files[number];
                if taken.insert(file.name.clone()) {
                    written.add_text(files, file.name.clone(), (file.text(), file.encoding), new);
                }
            }
            summary.findings.push(repaired.findings);
            summary.inventory.add(&repaired.inventory);
            summary.objects += repaired.objects;
            summary.proofs.push(repaired.proof);
        }
        Ok(summary)
    }

    /// Repairs each chart, and again with a shared file locked until all agree on what is left.
    fn agreed_attempts(&self, plain: &PlainFiles, mut locks: Locks) -> Result<Vec<Attempt>, Finding> {
        let (helm, roots) = (self.helm()?, &self.charts.roots);
        let first: Vec<_> = roots
            .par_iter()
            .map(|folder| self.attempt(folder, &helm, plain, &locks))
            .collect();
        let mut attempts = first.into_iter().collect::<Result<Vec<_>, _>>()?;
        loop {
            let failed = roots
                .iter()
                .zip(&attempts)
                .filter(|(_, attempt)| attempt.failure.is_some());
            let unrendered = failed.flat_map(|(folder, _)| self.names_in(folder));
            let results = attempts
                .iter()
                .flat_map(|attempt| &attempt.repaired)
                .map(|(chart, repaired)| (chart, repaired));
            let contested = owners::contested(&results.collect::<Vec<_>>(), &unrendered.collect());
            if contested.is_empty() {
                return Ok(attempts);
            }
            locks.add(
                contested.iter().cloned(),
                "is shared with a chart that cannot take the same edit",
            );
            let edits_one = |(chart, repaired): &(Chart, Repaired)| {
                repaired
                    .texts
                    .keys()
                    .any(|&file| contested.contains(&chart.files[file].name))
            };
            for (folder, attempt) in roots.iter().zip(&mut attempts) {
                if attempt.repaired.as_ref().is_some_and(edits_one) {
                    *attempt = self.attempt(folder, &helm, plain, &locks)?;
                }
            }
        }
    }

    fn attempt(&self, folder: &str, helm: &Helm, plain: &PlainFiles, locks: &Locks) -> Result<Attempt, Finding> {
        let mut attempt = Attempt::default();
        match self.with_chart(folder, |loaded| {
            self.repair_chart(loaded, helm, plain, locks, &mut attempt.left)
        })? {
            Ok(repaired) => attempt.repaired = repaired,
            Err(warning) => attempt.failure = Some(warning),
        }
        Ok(attempt)
    }

    /// Loads a chart and works on it. The inner error is the warning for a chart that is passed over.
    fn with_chart<T>(
        &self,
        folder: &str,
        work: impl FnOnce(load::LoadedChart) -> Result<T, Finding>,
    ) -> Result<Result<T, Finding>, Finding> {
        match self.load(folder, &PlainFiles::new()).map(work) {
            Ok(Ok(done)) => Ok(Ok(done)),
            // Helm itself cannot be run.
            Ok(Err(error)) if error.code == code::IO_ERROR => Err(error),
            Ok(Err(error)) | Err(error) => self.pass_over(folder, error).map(Err),
        }
    }

    /// The warning for a chart that fails. One that the user named ends the run instead.
    fn pass_over(&self, folder: &str, mut error: Finding) -> Result<Finding, Finding> {
        let has_values = !self.settings.values.is_empty() && self.charts.outermost() == [folder];
        if has_values || self.outside.is_named(as_path(folder).as_ref()) {
            return Err(error);
        }
        error.code = code::HELM_FAILED;
        error.message += "; so this chart is not examined";
        Ok(error.with_severity(Severity::Warning))
    }

    /// `left` gets the plain manifests that the chart reads, unless it is proven with their fixes.
    fn repair_chart(
        &self,
        (mut chart, note): load::LoadedChart,
        helm: &Helm,
        plain: &PlainFiles,
        locks: &Locks,
        left: &mut Vec<String>,
    ) -> Result<Option<(Chart, Repaired)>, Finding> {
        if chart.is_library() {
            return Ok(None);
        }
        let values = self.values(&chart)?;
        let read = chart
            .files
            .iter()
            .filter(|file| plain.contains_key(&file.name) && embedded::may_be_read(&chart, file));
        let fixed: Replaced = read
            .map(|file| (file.path.clone(), plain[&file.name].clone()))
            .collect();
        if !fixed.is_empty() {
            left.extend(
                chart
                    .files
                    .iter()
                    .filter(|file| fixed.contains_key(&file.path))
                    .map(|file| file.name.clone()),
            );
            if embedded::is_proven(
                &chart,
                helm,
                &repair::goals(&chart, helm, self.config, &values)?,
                &fixed,
            )? {
                left.clear();
                chart = self.load(&chart.folder, plain)?.0;
            }
        }
        for file in &mut chart.files {
            let as_plain = plain.contains_key(&file.name).then_some("is fixed as a plain manifest");
            file.lock = file.lock.or(as_plain).or_else(|| locks.on(file));
        }
        let goals = repair::goals(&chart, helm, self.config, &values)?;
        let mut repaired = repair::repair(&chart, helm, self.config, goals)?;
        repaired.findings.extend(note);
        Ok(Some((chart, repaired)))
    }
}
