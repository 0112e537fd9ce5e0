//! One run: parse, configure, apply the overlays, write back, judge.

mod trace;

use std::collections::HashSet;
use std::path::Path;
use std::{io, panic, thread};

use crate::config::{self, Config, FunctionConfig, Layers, Settings};
use crate::engine::{History, Stream};
use crate::input::{self, Input, Loaded};
use crate::k8s::inspection::Inspection;
use crate::k8s::rbac::account;
use crate::model::{Finding, Purpose, Unexamined, code};
use crate::outcome::Outcome;
use crate::output::{self, Results};
use crate::outside::{Files, Renderer};
use crate::patch::source::{ReadFile, SourceFile};
use crate::report::{self, Report, Verdict, krm};
use crate::sources::helm::{self, Charts};
use crate::sources::kustomize;
use crate::traffic::trace::Request;
use crate::{overlay, schema};

/// Room for the deepest document that the limits allow, in a debug build too.
const STACK_BYTES: usize = 32 << 20;

/// Repairs the inputs. `read` supplies the config and the files that it or a kustomization names.
pub fn run(inputs: Vec<Input>, settings: &Settings, read: &(dyn Fn(&Path) -> io::Result<Vec<u8>> + Sync)) -> Outcome {
    struct ByPath<'a>(ReadFile<'a>);
    impl Files for ByPath<'_> {
        fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
            self.0(path)
        }
    }
    run_with(inputs, settings, &ByPath(read), None)
}

/// The same as [`run`]. With a renderer, a fix in a kustomize tree is kept only if the real builds prove it, and
/// Helm charts are fixed too.
pub fn run_with(
    inputs: Vec<Input>,
    settings: &Settings,
    files: &dyn Files,
    renderer: Option<&dyn Renderer>,
) -> Outcome {
    on_own_threads(|| run_here(inputs, settings, files, renderer)).unwrap_or_else(|error| {
        Outcome::refused(vec![Finding::new(
            code::IO_ERROR,
            format!("cannot start a thread: {error}"),
        )])
    })
}

fn on_own_threads(work: impl FnOnce() -> Outcome + Send) -> io::Result<Outcome> {
    let pool = rayon::ThreadPoolBuilder::new()
        .stack_size(STACK_BYTES)
        .build()
        .map_err(io::Error::other)?;
    // A caller that is a rayon thread would take up its other jobs while it waits, one inside the other, until its
    // stack overflows. So a plain thread does the waiting.
    thread::scope(|scope| {
        let waiter = thread::Builder::new().spawn_scoped(scope, || pool.install(work))?;
        Ok(waiter.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
    })
}

fn run_here(
    mut inputs: Vec<Input>,
    settings: &Settings,
    files: &dyn Files,
    renderer: Option<&dyn Renderer>,
) -> Outcome {
    let read = &|path: &Path| files.read(path);
    let config_file = settings.config.as_ref().map(|path| path.display().to_string());
    let main_file = config_file.or_else(|| Some(inputs.first()?.name().to_owned()));
    let source = settings.config.as_ref().map(|path| SourceFile::read(path, read));
    // An excluded file may be broken, and the last layer of the config comes with the inputs.
    let (first_layers, _) = Layers::gather(settings, None, source.as_ref());
    let inspection = Inspection::of(overlay::kinds_read(config::planned_overlays(&first_layers)));
    let exclude = first_layers.exclude();
    let charts = Charts::among(&inputs, &exclude);
    if renderer.is_some_and(Renderer::renders_charts) {
        charts.take_own_files(&mut inputs, &exclude);
    }
    let loaded = input::load(
        inputs,
        &exclude,
        &|name| settings.in_place && files.leads_out(name),
        &inspection,
    );
    let host = loaded
        .as_ref()
        .ok()
        .and_then(Loaded::resource_list)
        .map(|(file, document, list)| FunctionConfig {
            value: &list["functionConfig"],
            file: &file.name,
            text: file.body(document),
            line: document.piece.line,
        });
    let (layers, gathered) = Layers::gather(settings, host, source.as_ref());
    let mut outcome = match (gathered.and_then(|()| Config::new(&layers, read)), loaded) {
        (Ok(config), Ok(loaded)) => repair(loaded, &charts, config, settings, files, renderer)
            .unwrap_or_else(|finding| Outcome::refused(vec![finding])),
        (config, loaded) => Outcome::refused(
            config
                .err()
                .into_iter()
                .chain(loaded.err().into_iter().flatten())
                .collect(),
        ),
    };
    if settings.trace.is_none() {
        outcome.report_file = layers.report_file();
        outcome.report_format = layers.report_format();
    }
    if outcome.report_file.is_some() {
        // A report file shows every diff, and can use the room.
        outcome.free_objects();
    }
    outcome.report.is_preview = settings.preview;
    if let Some(main_file) = main_file {
        outcome.report.main_file = main_file;
    }
    outcome
}

fn repair(
    mut loaded: Loaded,
    charts: &Charts,
    config: Config,
    settings: &Settings,
    outside: &dyn Files,
    renderer: Option<&dyn Renderer>,
) -> Result<Outcome, Finding> {
    let request = settings.trace.as_deref().map(Request::parse).transpose()?;
    let wants_loose_files = config.steps.iter().any(|(overlay, _)| overlay.reads_loose_files());
    let edits_files = settings.in_place || config.check;
    loaded.add_loose_files(wants_loose_files, edits_files, &config.exclude, &|path| {
        outside.read(path)
    })?;
    let is_resource_list = loaded.resource_list().is_some();
    if is_resource_list {
        loaded.exclude_items(&config.exclude);
    }
    loaded
        .findings
        .extend(loaded.run_as_generator(settings.config_folder.is_some()));
    let count = loaded.objects.len();
    let mut unexamined = Unexamined::default();
    for object in &loaded.objects {
        unexamined.note(&object.body);
    }
    let has_charts = !charts.roots.is_empty();
    let helm = renderer.filter(|renderer| renderer.renders_charts() && (has_charts || !settings.values.is_empty()));
    let helm = helm.map(|renderer| helm::ChartRun {
        charts,
        config: &config,
        settings,
        outside,
        renderer,
    });
    let edited_charts = if helm.is_some() { &charts.given } else { &HashSet::new() };
    let mut tree = kustomize::load(
        &mut loaded,
        outside,
        &config.exclude,
        edits_files,
        edited_charts,
        &mut unexamined,
    )?;
    if !edits_files {
        loaded.keep_instructions_off_stdout();
    }
    // A tree and a chart are planned apart, so neither may change a file that both read.
    let mut claims = HashSet::new();
    if let Some(helm) = &helm {
        claims = &tree.claims(&loaded.files) | &helm.patched_by_releases(&loaded.objects);
        tree.freeze(&helm.read_by_charts(&claims), &loaded.files);
    }
    let has_idle_charts = has_charts && helm.is_none();
    let not_rendered = charts.not_rendered(&loaded).filter(|_| has_idle_charts);
    let left_alone = loaded
        .summarise(&mut unexamined, has_idle_charts)
        .into_iter()
        .chain(not_rendered);

    // What no kustomization names is one stream. The rest stands in it as evidence only.
    let Loaded {
        mut files,
        objects,
        places,
        mut findings,
        ..
    } = loaded;
    if let Some(request) = &request {
        let trees = kustomize::TreeRun {
            tree: &tree,
            config: &config,
            files: &files,
            outside,
            renderer,
        };
        let mut renderings = trees.renderings()?;
        let mut failures = Vec::new();
        if let Some(helm) = &helm {
            renderings.extend(helm.renderings(&mut failures)?);
        }
        unexamined.charts += failures.len();
        let steps = trace::TraceRun {
            request,
            config: &config,
            files: &files,
            renderings: &renderings,
        }
        .steps(objects, places)?;
        let report = Report::new(Verdict::Passed, count, Vec::new(), left_alone.chain(failures).collect());
        return Ok(Outcome::of_report(Report {
            unexamined,
            trace: Some(steps),
            ..report
        }));
    }
    let read_count = objects.len();
    let is_apart = |purpose: &Purpose| matches!(purpose, Purpose::Evidence | Purpose::Instruction);
    let has_own_objects = tree.is_empty() || !objects.iter().all(|object| is_apart(&object.purpose));
    let namespace = config.namespace.clone().or_else(|| account::infer_namespace(&objects));
    let mut stream = Stream::new(objects, &places, namespace.as_deref(), schema::is_cluster_scoped);
    let mut found =
        has_own_objects.then(|| overlay::run_all(config.steps.iter(), &config.plan, &mut stream, &|_, _| false));
    let mut histories = stream.into_histories();
    if let Some(found) = &mut found {
        let object = |finding: &Finding| histories[finding.id()?.0].original.as_ref();
        found.retain(|finding| !object(finding).is_some_and(|object| is_apart(&object.purpose)));
    }
    if !tree.is_empty() {
        let run = kustomize::TreeRun {
            tree: &tree,
            config: &config,
            files: &files,
            outside,
            renderer,
        };
        found = Some(run.repair(&mut histories, found)?);
    }
    findings.extend(
        left_alone
            .chain(config.findings.iter().cloned())
            .chain(found.into_iter().flatten()),
    );
    // What the overlays counted is summed up once, with the charts.
    let mut tallies = Vec::new();
    match &helm {
        Some(_) => tallies.extend(findings.extract_if(.., |finding| finding.code == code::TALLY)),
        None => overlay::conclude(&mut findings),
    }
    config.plan.drop_skipped(&mut findings, &histories);
    report::mask_messages(&mut findings, &histories);
    report::arrange(&mut findings);

    let as_applied = |findings: &[Finding]| krm::results(findings, &histories, true);
    let mut written = output::write(&files, &Results::new(&histories), &mut findings, &as_applied)?;
    config.plan.drop_skipped(&mut findings, &histories);

    let plain_changes = written.changes.len();
    let mut rendered = helm::ChartsSummary::default();
    if let Some(helm) = &helm {
        rendered = helm.repair(&mut files, &mut written, &claims)?;
        unexamined.charts += rendered.failures.len();
        findings.extend(tallies);
        rendered.join(&mut findings, read_count > 0, &config);
    }
    // A template is no part of a stream, so its changes are made only in place.
    let awaits_write = !settings.in_place && written.changes.len() > plain_changes;

    let verdict = if findings
        .iter()
        .any(|finding| config.fail_on.is_some_and(|least| finding.severity >= least))
    {
        Verdict::Findings
    } else if config.check && !written.changes.is_empty() {
        Verdict::Changes
    } else if config.check && findings.iter().any(Finding::fails_a_check) {
        Verdict::Unfixed
    } else {
        Verdict::Passed
    };
    if is_resource_list && verdict != Verdict::Passed {
        // A host gets its items back as they came, with the reasons.
        let as_read = histories
            .iter()
            .take(read_count)
            .map(History::reverted)
            .collect::<Vec<_>>();
        let as_proposed = |_: &[Finding]| krm::results(&findings, &histories, false);
        written.edits = output::write(&files, &Results::new(&as_read), &mut Vec::new(), &as_proposed)?.edits;
    }
    let report = Report::new(verdict, count + rendered.objects, written.changes, findings);
    let report = Report {
        unexamined,
        is_check: config.check,
        awaits_write,
        proofs: rendered.proofs,
        ..report
    };
    let kube_version = Some(config.plan.kube_version);
    let report = Report {
        kube_version,
        is_kube_version_assumed: config.is_kube_version_assumed,
        ..report
    };
    Ok(Outcome::new(
        report,
        files,
        written.edits,
        histories,
        config.check,
        is_resource_list,
    ))
}
