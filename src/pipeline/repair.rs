//! A run that repairs: the plain manifests, the trees, the clusters and the charts, and the verdict on it all.

use std::collections::BTreeMap;

use super::gather::{Gathered, Run};
use super::source_changes::{changes_in, changes_of_other};
use super::{hosts, reread};
use crate::config::Config;
use crate::engine::{Arrival, History, Inventory, Place};
use crate::input::{File, Loaded};
use crate::model::{Finding, Purpose, code};
use crate::outcome::Outcome;
use crate::output::{self, Edits, Results, Written};
use crate::overlay::{self, Scope};
use crate::patch::source::SourceFile;
use crate::report::{self, Baseline, HostTable, Report, Verdict, krm};
use crate::sources::clusters::{CarriedSources, ClusterRun, NewFileText, Reread};
use crate::sources::helm::{ChartRun, ChartsSummary};
use crate::sources::kustomize::{Tree, TreeRun};

pub fn run(sources: Gathered, run: &Run) -> Result<Outcome, Finding> {
    let Gathered {
        loaded,
        tree,
        clusters,
        mut claims,
        object_count,
        is_resource_list,
        mut unexamined,
        left_alone,
    } = sources;
    let Loaded {
        mut files,
        objects,
        places,
        mut findings,
        ..
    } = loaded;
    let config = run.config;
    let read_count = objects.len();
    let baseline = baseline(run)?;

    let in_clusters = ClusterRun {
        clusters: &clusters,
        tree: run.for_tree(&tree, &files),
    };
    let of_builds = config.with_only(|overlay| !in_clusters.takes(overlay));
    let (mut histories, found, mut inventory) = repair_plain(objects, &places, &tree, &of_builds);
    let in_builds = TreeRun {
        config: &of_builds,
        ..in_clusters.tree
    };
    let (documents, mut found) = in_builds.repair(&histories, &mut inventory, found)?;
    let documents = in_clusters.with_plain_fixes(documents, &histories);
    let (mut hosts, surveys) = hosts::list(&in_clusters, &documents, &histories, run, &unexamined)?;
    let reread = |edited: &BTreeMap<String, Vec<u8>>| reread::clusters_with(run, edited);
    let for_releases = run.for_releases().map(|helm| (helm, &reread as Reread));
    let CarriedSources {
        documents,
        other_files,
        emptied,
        ..
    } = in_clusters.repair(documents, for_releases, &histories, &mut inventory, &mut found)?;
    found.extend(in_builds.write_back(&documents, &mut histories)?);
    let mut new_files = in_clusters.new_files(&documents);
    findings.extend(
        left_alone
            .into_iter()
            .chain(in_clusters.own_findings())
            .chain(config.findings.iter().cloned())
            .chain(found),
    );

    let without_moves = config.with_only(|overlay| overlay.scope != Scope::MovesHosts);
    let helm = run.for_charts().map(|helm| ChartRun {
        config: &without_moves,
        ..helm
    });
    // What the overlays counted is summed up once, with the charts.
    if helm.is_none() {
        overlay::conclude(&inventory, &mut findings);
    }
    let mut written = write(&files, &histories, &mut findings, config)?;

    written.changes.extend(
        new_files
            .iter()
            .flat_map(|file| changes_in(&file.name, &file.text, &file.objects)),
    );
    written.changes.extend(other_files.0.iter().flat_map(changes_of_other));
    claims.extend(other_files.0.keys().cloned());
    let changes_outside_charts = written.changes.len();
    let mut charts = ChartsSummary::default();
    if let Some(helm) = &helm {
        charts = helm.repair(&mut files, &mut written, &claims)?;
        unexamined.charts += charts.failures.len();
        charts.join(&mut findings, &mut inventory, read_count > 0, config);
    }
    for (name, file) in other_files.0 {
        match file.old {
            Some((old, encoding)) => written.add_text(&mut files, name, (&old, encoding), file.text),
            None => new_files.push(NewFileText {
                name,
                text: file.text,
                objects: file.objects,
            }),
        }
    }
    hosts::add_verdicts(&mut hosts, &inventory, run.settings.routes);
    let hosts = HostTable {
        clusters: clusters.found(),
        hosts,
        is_converted: inventory.converts && !run.settings.routes,
    };
    if run.settings.routes {
        findings.retain(|finding| code::OF_SIGHT.contains(&finding.code));
        return Ok(Outcome::of_report(Report {
            unexamined,
            hosts,
            surveys,
            is_listing: true,
            ..Report::new(Verdict::Passed, object_count + charts.objects, Vec::new(), findings)
        }));
    }
    // A template is no part of a stream, so its changes are made only in place.
    let awaits_write = !run.settings.in_place && written.changes.len() > changes_outside_charts;

    let in_baseline = baseline.map(|baseline| baseline.sift(&mut written.changes, &mut findings));
    let verdict = verdict(&findings, &written, config);
    // A check that passes hands the input on, so what the baseline accepts must not be changed in it.
    if (is_resource_list && verdict != Verdict::Passed) || (in_baseline.is_some() && verdict == Verdict::Passed) {
        written.edits = only_reasons(&files, &histories, read_count, &findings)?;
    }
    let report = Report {
        unexamined,
        is_check: config.check,
        in_baseline,
        awaits_write,
        hosts,
        proofs: charts.proofs,
        kube_version: Some(config.plan.kube_version),
        is_kube_version_assumed: config.is_kube_version_assumed,
        ..Report::new(verdict, object_count + charts.objects, written.changes, findings)
    };
    let mut outcome = Outcome::new(report, files, written.edits, histories, config.check, is_resource_list);
    outcome.new_files = new_files.into_iter().map(|file| (file.name, file.text)).collect();
    outcome.emptied = emptied;
    Ok(outcome)
}

fn baseline(run: &Run) -> Result<Option<Baseline>, Finding> {
    let Some(path) = &run.settings.baseline else {
        return Ok(None);
    };
    if !run.config.check {
        let message = "--baseline says what a check accepts, and this run is no check";
        return Err(Finding::new(code::BAD_CONFIG, message).help("add --check"));
    }
    let source = SourceFile::read(path, &|path| run.outside.read(path));
    let source = source.map_err(|finding| finding.help(Baseline::HOW_TO_MAKE))?;
    Baseline::read(&source, |file| run.outside.name_of(file).is_some()).map(Some)
}

/// Runs the overlays on the objects that are in no tree. There are no findings if there are no such objects.
fn repair_plain(
    objects: Vec<Arrival>,
    places: &[Place],
    tree: &Tree,
    config: &Config,
) -> (Vec<History>, Option<Vec<Finding>>, Inventory) {
    let is_apart = |purpose: Purpose| matches!(purpose, Purpose::Evidence | Purpose::Instruction);
    let has_own_objects = tree.is_empty() || !objects.iter().all(|object| is_apart(object.purpose));
    let mut stream = overlay::stream_of(objects, places, config.namespace.as_deref());
    if !has_own_objects {
        return (stream.into_histories(), None, Inventory::default());
    }
    let (mut findings, inventory) = overlay::run_all(config.steps.iter(), &config.plan, &mut stream, &|_, _| false);
    let histories = stream.into_histories();
    let object = |finding: &Finding| histories[finding.id()?.0].original.as_ref();
    findings.retain(|finding| !object(finding).is_some_and(|object| is_apart(object.purpose)));
    (histories, Some(findings), inventory)
}

/// Turns the changes into edits of the files' text, and gives each finding its line.
fn write(
    files: &[File],
    histories: &[History],
    findings: &mut Vec<Finding>,
    config: &Config,
) -> Result<Written, Finding> {
    config.plan.drop_skipped(findings, histories);
    report::mask_messages(findings, histories);
    report::arrange(findings);
    let as_applied = |findings: &[Finding]| krm::results(findings, histories, true);
    let written = output::write(files, &Results::new(histories), findings, &as_applied)?;
    // Writing has findings of its own.
    config.plan.drop_skipped(findings, histories);
    Ok(written)
}

fn verdict(findings: &[Finding], written: &Written, config: &Config) -> Verdict {
    let fails = |finding: &Finding| config.fail_on.is_some_and(|least| finding.severity >= least);
    if findings.iter().any(fails) {
        Verdict::Findings
    } else if config.check && !written.changes.is_empty() {
        Verdict::Changes
    } else if config.check && findings.iter().any(Finding::fails_a_check) {
        Verdict::Unfixed
    } else {
        Verdict::Passed
    }
}

/// The input as it came. kustomize or kpt gets the reasons with it.
fn only_reasons(
    files: &[File],
    histories: &[History],
    read_count: usize,
    findings: &[Finding],
) -> Result<Vec<Edits>, Finding> {
    let as_read: Vec<History> = histories.iter().take(read_count).map(History::reverted).collect();
    let as_proposed = |_: &[Finding]| krm::results(findings, histories, false);
    Ok(output::write(files, &Results::new(&as_read), &mut Vec::new(), &as_proposed)?.edits)
}
