//! A run that traces one request, through each cluster or else through one stream of the plain manifests and the charts.

use std::collections::{HashMap, HashSet};

use super::gather::{Gathered, Run};
use crate::config::Config;
use crate::engine::{Arrival, History, Place, RunSettings, Stream};
use crate::input::Loaded;
use crate::model::{Finding, Id, Purpose, Severity, Unexamined, code};
use crate::outcome::Outcome;
use crate::output;
use crate::overlay;
use crate::report::{self, HostTable, Report, Verdict};
use crate::routing::Request;
use crate::routing::read::ingress::Refused;
use crate::sources::clusters::{ClusterRun, StreamUse};
use crate::sources::kustomize::document::SourceDocuments;
use crate::sources::rendering::Rendering;
use crate::traffic::proxies::Proxies;
use crate::traffic::trace::{Fate, StepRole, Trace, TraceStep, Tracer, each_way, wording};
use crate::traffic::{self, Graph};
use crate::wording::listed_up_to;

pub fn run(sources: Gathered, run: &Run, request: &Request) -> Result<Outcome, Finding> {
    let Gathered {
        loaded,
        tree,
        clusters,
        object_count,
        mut unexamined,
        left_alone: mut findings,
        ..
    } = sources;
    let Loaded {
        files, objects, places, ..
    } = loaded;
    let trace = |unexamined| TraceRun {
        request,
        config: run.config,
        unexamined,
    };
    let (mut steps, as_read) = if clusters.are_checked {
        let in_clusters = ClusterRun {
            clusters: &clusters,
            tree: run.for_tree(&tree, &files),
        };
        findings.extend(in_clusters.own_findings());
        let stream = overlay::stream_of(objects, &places, run.config.namespace.as_deref());
        (
            trace(unexamined.clone()).through_clusters(&in_clusters),
            stream.into_histories(),
        )
    } else {
        let mut failures = Vec::new();
        let renderings = run
            .for_charts()
            .map(|helm| helm.renderings(&mut failures))
            .transpose()?;
        unexamined.charts += failures.len();
        findings.extend(failures);
        trace(unexamined.clone()).through_one_stream(objects, places, &renderings.unwrap_or_default())
    };
    run.config.plan.drop_skipped(&mut findings, &as_read);
    report::arrange(&mut findings);
    let step_count = steps.len();
    findings.splice(..0, steps.iter().map(|step| step.finding.clone()));
    output::locate(&files, &as_read, &mut findings)?;
    steps
        .iter_mut()
        .zip(findings.drain(..step_count))
        .for_each(|(step, located)| step.finding = located);
    Ok(Outcome::of_report(Report {
        unexamined,
        trace: Some(steps),
        hosts: HostTable {
            clusters: clusters.found(),
            ..HostTable::default()
        },
        ..Report::new(Verdict::Passed, object_count, Vec::new(), findings)
    }))
}

struct TraceRun<'a> {
    request: &'a Request<'a>,
    config: &'a Config,
    unexamined: Unexamined,
}

impl TraceRun<'_> {
    /// The clusters that know the host best are shown. If none does, the first speaks for all.
    fn through_clusters(&self, run: &ClusterRun) -> Vec<TraceStep> {
        let mut traces: Vec<(_, Vec<String>, Vec<TraceStep>)> = Vec::new();
        let with_hosts: HashSet<String> = run.clusters.found().into_iter().map(|cluster| cluster.name).collect();
        run.each_stream(
            &SourceDocuments::new(&run.tree.tree.documents),
            StreamUse::Trace,
            &mut |mut cluster| {
                let (closeness, mut steps) = self.steps(&mut cluster.stream);
                let is_own_rule = |step: &TraceStep| {
                    step.role == StepRole::Hop("rule") && step.finding.id().is_some_and(cluster.is_given)
                };
                let rank = (
                    closeness,
                    steps.iter().any(is_own_rule),
                    with_hosts.contains(cluster.name),
                );
                steps
                    .iter_mut()
                    .for_each(|step| step.finding = (cluster.place)(step.finding.clone()));
                match traces
                    .iter_mut()
                    .find(|(own, _, known)| *own == rank && (closeness == 0 || wording(known) == wording(&steps)))
                {
                    Some((_, names, _)) => names.push(cluster.name.to_owned()),
                    None => traces.push((rank, vec![cluster.name.to_owned()], steps)),
                }
            },
        );
        let best = traces.iter().map(|(rank, ..)| *rank).max();
        if best.is_none() {
            return self.steps(&mut overlay::stream_of(Vec::new(), &[], None)).1;
        }
        traces.retain(|(rank, ..)| Some(*rank) == best);
        for (_, names, steps) in traces
            .iter_mut()
            .filter(|(rank, ..)| with_hosts.len() > 1 && rank.0 > 0)
        {
            for step in steps.iter_mut().filter(|step| step.role == StepRole::Request) {
                step.finding.message += &format!(", in {}", listed_up_to(4, names.iter()));
            }
        }
        traces.into_iter().flat_map(|(.., steps)| steps).collect()
    }

    /// `objects` and `places` are those of the files. Also returns their histories.
    fn through_one_stream(
        &self,
        mut objects: Vec<Arrival>,
        mut places: Vec<Place>,
        renderings: &[Rendering],
    ) -> (Vec<TraceStep>, Vec<History>) {
        for object in objects.iter_mut().filter(|object| object.purpose != Purpose::Manifest) {
            object.purpose = Purpose::Instruction;
        }
        let read_count = objects.len();
        let mut origins = Vec::new();
        for rendering in renderings {
            for (position, body) in rendering.objects.iter().enumerate() {
                objects.push(Arrival {
                    body: body.copy(),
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
        let mut stream = overlay::stream_of(objects, &places, self.config.namespace.as_deref());
        let (_, mut steps) = self.steps(&mut stream);
        for step in &mut steps {
            let origin = step
                .finding
                .id()
                .and_then(|id| origins.get(id.0.checked_sub(read_count)?));
            if let Some((rendering, position)) = origin {
                step.finding = (rendering.place)(*position, step.finding.clone());
            }
        }
        let mut histories = stream.into_histories();
        histories.truncate(read_count);
        (steps, histories)
    }

    /// With how closely the stream knows the host.
    fn steps(&self, stream: &mut Stream) -> (u8, Vec<TraceStep>) {
        let plan = &self.config.plan;
        // The graph knows only the current APIs.
        let migrations = self.config.steps.iter().filter(|(overlay, _)| overlay.is_migration);
        let (mut refusals, _) = overlay::run_all(migrations, plan, stream, &|_, _| false);
        refusals.retain(|finding| finding.severity == Severity::Error);
        let graph = Graph::new(stream, plan.kube_version);
        let tracer = Tracer {
            graph: &graph,
            proxies: &Proxies::new(&graph, Refused::LeaveOut),
            plan,
            unexamined: &self.unexamined,
        };
        let Trace { closeness, steps } = tracer.follow(self.request);
        let flaws = flaws(stream, plan, &steps, refusals);
        let mut steps = with_flaws(steps, flaws);
        for finding in steps.iter_mut().map(|step| &mut step.finding) {
            if let Some(id) = finding.id() {
                finding.field = stream.history(id).moves.origin(&finding.field);
            }
        }
        (closeness, steps)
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
    let fault = |finding| TraceStep::new(StepRole::Fault, finding);
    let (misspelt, others): (Vec<_>, Vec<_>) = flaws.into_iter().partition(|flaw| flaw.code == code::MISSPELT_KIND);
    let mut by_object = HashMap::<Option<Id>, Vec<Finding>>::new();
    for flaw in others.into_iter().filter(|flaw| flaw.id().is_some()) {
        by_object.entry(flaw.id()).or_default().push(flaw);
    }
    let mut all = Vec::new();
    for way in each_way(&steps) {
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
                all.push(TraceStep::new(StepRole::End(Fate::Stops), finding));
                break;
            }
        }
    }
    if all.iter().any(TraceStep::falls_short) {
        all.extend(misspelt.into_iter().map(fault));
    }
    all
}
