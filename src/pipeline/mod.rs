//! One run: read the config and the inputs, gather the sources, and repair them or trace a request through them.

mod gather;
mod hosts;
mod repair;
mod reread;
mod source_changes;
mod trace;

use std::path::{Path, PathBuf};
use std::{io, panic, thread};

use crate::config::{self, Config, FunctionConfig, Layers, Settings};
use crate::input::{self, Exclude, Input, Loaded, Origin};
use crate::k8s::inspection::Inspection;
use crate::model::{Finding, code};
use crate::outcome::Outcome;
use crate::outside::{Files, Renderer, read_named};
use crate::overlay::{self, Scope};
use crate::patch::source::{ReadFile, SourceFile};
use crate::report::{Format, HostTable, Verdict};
use crate::sources::helm::{Charts, ReleaseRenders};
use crate::traffic::trace::TracedRequest;
use gather::{Gathered, Run};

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

fn run_here(inputs: Vec<Input>, settings: &Settings, files: &dyn Files, renderer: Option<&dyn Renderer>) -> Outcome {
    let read = &|path: &Path| read_named(files, path, !settings.is_config_found);
    let config_file = settings.config.as_ref().map(|path| path.display().to_string());
    let main_file = config_file.clone().or_else(|| Some(inputs.first()?.name().to_owned()));
    let source = settings.config.as_ref().map(|path| SourceFile::read(path, read));
    // An excluded file may be broken, and the last layer of the config comes with the inputs.
    let (first_layers, _) = Layers::gather(settings, None, source.as_ref());
    let reading = Reading {
        inspection: Inspection::of(overlay::kinds_read(config::planned_overlays(&first_layers))),
        // A bad pattern is reported with the other faults of the config.
        exclude: first_layers.exclude().unwrap_or_default(),
        renders_charts: renderer.is_some_and(Renderer::renders_charts),
        in_place: settings.in_place,
    };
    let charts = Charts::among(&inputs, &reading.exclude);
    let may_reread = reading.renders_charts
        && config::planned_overlays(&first_layers)
            .into_iter()
            .any(|overlay| overlay.scope == Scope::MovesHosts);
    let mut copies: Vec<Input> = inputs
        .iter()
        .filter(|_| may_reread || first_layers.report_format(settings) == Format::Html)
        .map(|input| input.with_bytes(None))
        .collect();
    let loaded = load(inputs, &reading, &charts, files);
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
    let lacks_hosts = layers.report_format(settings) == Format::Html && settings.repairs();
    if let Some((file, ..)) = loaded
        .as_ref()
        .ok()
        .and_then(Loaded::resource_list)
        .filter(|_| lacks_hosts)
    {
        copies = vec![Input::new(&file.name, Ok(file.text.as_bytes().to_vec()), Origin::Named)];
    }
    let is_list = loaded.as_ref().is_ok_and(|loaded| loaded.resource_list().is_some());
    let report_file = report_file(&layers, settings, is_list);
    let config = gathered
        .and(report_file.clone())
        .and_then(|_| Config::new(&layers, files));
    let mut outcome = match (config, loaded) {
        (Ok(config), Ok(loaded)) => {
            let run = Run {
                config: &config,
                settings,
                charts: &charts,
                outside: files,
                renderer,
                renders: &ReleaseRenders::default(),
                inputs: &copies,
                reading: &reading,
                wants_ways: settings.compare || (settings.routes && layers.report_format(settings) == Format::Html),
            };
            trace_or_repair(loaded, &run).unwrap_or_else(|finding| Outcome::refused(vec![finding]))
        }
        (config, loaded) => Outcome::refused(
            config
                .err()
                .into_iter()
                .chain(loaded.err().into_iter().flatten())
                .collect(),
        ),
    };
    if lacks_hosts && outcome.report.verdict != Verdict::Refused {
        // A listing looks further than a repair, and the format of a report must not change what is repaired.
        let for_listing = Settings {
            routes: true,
            ..settings.clone()
        };
        outcome.report.hosts = HostTable {
            is_converted: outcome.report.hosts.is_converted,
            ..run_here(copies, &for_listing, files, renderer).report.hosts
        };
    }
    outcome.report_file = report_file.unwrap_or_default();
    outcome.report.found_config = config_file.filter(|_| settings.is_config_found);
    // The config's format is that of its reports, and a trace is none.
    if settings.trace.is_none() || settings.report_format.is_some() {
        outcome.report_format = layers.report_format(settings);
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

fn report_file(layers: &Layers, settings: &Settings, is_resource_list: bool) -> Result<Option<PathBuf>, Finding> {
    let file = layers.report_file(settings);
    let is_stdout_free = (layers.is_check() || settings.in_place) && !settings.preview && !is_resource_list;
    if file.as_ref().is_some_and(|file| file == "-") && !is_stdout_free {
        let message = "the report cannot go to stdout, as the manifests or the patch go there";
        let help = "give it a file; it can be `-` with --check or --write, and without --diff";
        return Err(Finding::new(code::BAD_CONFIG, message).help(help));
    }
    Ok(file)
}

/// How the inputs are read, which is settled before the config is whole.
pub struct Reading {
    inspection: Inspection,
    exclude: Exclude,
    renders_charts: bool,
    in_place: bool,
}

fn load(mut inputs: Vec<Input>, reading: &Reading, charts: &Charts, files: &dyn Files) -> Result<Loaded, Vec<Finding>> {
    if reading.renders_charts {
        charts.take_own_files(&mut inputs, &reading.exclude);
    }
    let is_foreign = |name: &str| reading.in_place && files.leads_out(name);
    input::load(inputs, &reading.exclude, &is_foreign, &reading.inspection)
}

fn trace_or_repair(loaded: Loaded, run: &Run) -> Result<Outcome, Finding> {
    let traced = run
        .settings
        .trace
        .as_deref()
        .map(|url| traced_request(url, run.settings));
    let traced = traced.transpose()?;
    let sources = Gathered::gather(loaded, run)?;
    match traced {
        Some(traced) => trace::run(sources, run, &traced.request()),
        None => repair::run(sources, run),
    }
}

fn traced_request(url: &str, settings: &Settings) -> Result<TracedRequest, Finding> {
    let request = TracedRequest::parse(url)?
        .with_method(settings.method.as_deref().unwrap_or("GET"))?
        .with_client(settings.client);
    settings
        .headers
        .iter()
        .try_fold(request, |request, line| request.with_header(line))
}
