//! A run that traces one request: plain manifests, builds and renders become one stream, and each step gets its line.

use std::collections::{HashMap, HashSet};

use super::gather::{Gathered, Run};
use crate::config::Config;
use crate::engine::{Arrival, History, Place, RunSettings, Stream};
use crate::input::{File, Loaded};
use crate::model::{Finding, Id, Purpose, Severity, code};
use crate::outcome::Outcome;
use crate::output::{self, Results};
use crate::overlay;
use crate::report::{Report, Verdict};
use crate::routing::Request;
use crate::sources::rendering::Rendering;
use crate::traffic::trace::{self, Fate, StepRole, TraceStep};
use crate::traffic::{self, Graph};

pub fn run(sources: Gathered, run: &Run, request: &Request) -> Result<Outcome, Finding> {
    let Gathered {
        loaded,
        tree,
        object_count,
        mut unexamined,
        mut left_alone,
        ..
    } = sources;
    let Loaded {
        files, objects, places, ..
    } = loaded;
    let trees = run.for_tree(&tree, &files);
    let mut renderings = trees.renderings()?;
    let mut failures = Vec::new();
    if let Some(helm) = run.for_charts() {
        renderings.extend(helm.renderings(&mut failures)?);
    }
    unexamined.charts += failures.len();
    left_alone.extend(failures);
    let trace = TraceRun {
        request,
        config: run.config,
        files: &files,
        renderings: &renderings,
    };
    Ok(Outcome::of_report(Report {
        unexamined,
        trace: Some(trace.steps(objects, places)?),
        ..Report::new(Verdict::Passed, object_count, Vec::new(), left_alone)
    }))
}

struct TraceRun<'a> {
    request: &'a Request<'a>,
    config: &'a Config,
    files: &'a [File],
    renderings: &'a [Rendering<'a>],
}

impl TraceRun<'_> {
    /// `objects` and `places` are those of the files.
    fn steps(&self, mut objects: Vec<Arrival>, mut places: Vec<Place>) -> Result<Vec<TraceStep>, Finding> {
        // What a kustomization builds from counts only as it is built.
        for object in objects.iter_mut().filter(|object| object.purpose != Purpose::Manifest) {
            object.purpose = Purpose::Instruction;
        }
        let read_count = objects.len();
        let mut origins = Vec::new();
        for rendering in self.renderings {
            for (position, value) in rendering.objects.iter().enumerate() {
                objects.push(Arrival {
                    body: value.clone().into(),
                    purpose: Purpose::Manifest,
                    place: places.len(),
                });
                origins.push((rendering, position));
            }
            let folders = rendering.folder.split('/').filter(|folder| !folder.is_empty());
            places.push(Place {
                folders: folders.map(str::to_owned).collect(),
            });
        }
        let Config {
            plan, steps: overlays, ..
        } = self.config;
        let mut stream = overlay::stream_of(objects, &places, self.config.namespace.as_deref());
        // The graph knows only the current APIs.
        let migrations = overlays.iter().filter(|(overlay, _)| overlay.is_migration);
        let (mut refusals, _) = overlay::run_all(migrations, plan, &mut stream, &|_, _| false);
        refusals.retain(|finding| finding.severity == Severity::Error);

        let steps = trace::follow(&Graph::new(&stream, plan.kube_version), plan, self.request);
        let flaws = flaws(&stream, plan, &steps, refusals);
        let steps = with_flaws(steps, flaws);
        let at_source = |mut finding: Finding| {
            let Some(id) = finding.id() else { return finding };
            finding.field = stream.history(id).moves.origin(&finding.field);
            match id.0.checked_sub(read_count).and_then(|index| origins.get(index)) {
                Some((rendering, position)) => (rendering.place)(*position, finding),
                None => finding,
            }
        };
        let (roles, mut findings): (Vec<_>, Vec<_>) = steps
            .into_iter()
            .map(|step| (step.role, at_source(step.finding)))
            .unzip();
        let as_read: Vec<History> = stream
            .into_histories()
            .iter()
            .take(read_count)
            .map(History::reverted)
            .collect();
        output::write(self.files, &Results::new(&as_read), &mut findings, &|_| Vec::new())?;
        Ok(roles
            .into_iter()
            .zip(findings)
            .map(|(role, finding)| TraceStep { role, finding })
            .collect())
    }
}

/// The migrations' refusals, and the mistyped or unknown fields and kinds of which no step tells.
fn flaws(stream: &Stream, plan: &RunSettings, steps: &[TraceStep], refusals: Vec<Finding>) -> Vec<Finding> {
    let mut findings: Vec<Finding> = steps.iter().map(|step| step.finding.clone()).chain(refusals).collect();
    let read = traffic::READS.iter().map(|kind| kind.name).collect();
    overlay::review::run(stream, &read, plan.kube_version, &mut findings);
    let is_skipped = |finding: &Finding| {
        let object = finding.id().and_then(|id| stream.get(id));
        plan.skipped_codes.contains(finding.code.name) || object.is_some_and(|object| object.skips(finding.code.name))
    };
    findings
        .into_iter()
        .skip(steps.len())
        .filter(|finding| !is_skipped(finding))
        .collect()
}

/// Each flaw follows the first hop of its object, and an error ends the way there. An object of a misspelt kind is no
/// hop, and may be the one that a way misses.
fn with_flaws(steps: Vec<TraceStep>, flaws: Vec<Finding>) -> Vec<TraceStep> {
    let fault = |finding| TraceStep {
        role: StepRole::Fault,
        finding,
    };
    let (misspelt, others): (Vec<_>, Vec<_>) = flaws.into_iter().partition(|flaw| flaw.code == code::MISSPELT_KIND);
    let mut by_object = HashMap::<Option<Id>, Vec<Finding>>::new();
    for flaw in others.into_iter().filter(|flaw| flaw.id().is_some()) {
        by_object.entry(flaw.id()).or_default().push(flaw);
    }
    let mut all = Vec::new();
    for way in steps.chunk_by(|_, next| next.role != StepRole::Request) {
        let mut met = HashSet::new();
        for step in way {
            all.push(step.clone());
            let id = step.finding.id();
            let Some(own) = by_object.get(&id).filter(|_| met.insert(id)) else {
                continue;
            };
            all.extend(own.iter().cloned().map(fault));
            if matches!(step.role, StepRole::Hop(_)) && own.iter().any(|flaw| flaw.severity == Severity::Error) {
                let finding = Finding::new(code::STEP, "at this object, as the API server refuses it");
                all.push(TraceStep {
                    role: StepRole::End(Fate::Stops),
                    finding,
                });
                break;
            }
        }
    }
    if all.iter().any(TraceStep::falls_short) {
        all.extend(misspelt.into_iter().map(fault));
    }
    all
}
