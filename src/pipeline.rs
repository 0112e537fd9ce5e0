//! One run: parse, configure, apply the overlays, write back, judge.

use std::io;
use std::path::Path;

use rayon::prelude::*;

use crate::config::{Config, FunctionConfig, Layers, Settings};
use crate::input::{self, Input, Kustomization, Loaded};
use crate::k8s::account;
use crate::model::{Finding, History, Stream, code};
use crate::outcome::Outcome;
use crate::output::{self, Results};
use crate::patch::source::ReadFile;
use crate::report::{self, Report, Verdict, krm};
use crate::{overlay, yaml};

/// Room for the deepest document that the limits allow, in a debug build too.
const STACK_BYTES: usize = 32 << 20;
/// Below this, starting more threads costs more than they save.
const PARALLEL_BYTES: usize = 64 << 10;

/// Repairs the inputs. `read` supplies the config and the files that it names.
pub fn run(inputs: Vec<Input>, settings: &Settings, read: &(dyn Fn(&Path) -> io::Result<Vec<u8>> + Sync)) -> Outcome {
    let is_small = inputs.iter().map(Input::len).sum::<usize>() < PARALLEL_BYTES;
    // A caller that is itself a pool of one thread can do small work with no hand-over.
    if is_small && rayon::current_thread_index().is_some() && rayon::current_num_threads() == 1 {
        return stacker::grow(STACK_BYTES, || run_here(inputs, settings, read));
    }
    let threads = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).num_threads(usize::from(is_small));
    match threads.build() {
        Ok(threads) => threads.install(|| run_here(inputs, settings, read)),
        Err(error) => Outcome::refused(vec![Finding::new(code::IO_ERROR, format!("cannot start a thread: {error}"))]),
    }
}

fn run_here(inputs: Vec<Input>, settings: &Settings, read: ReadFile) -> Outcome {
    let config_file = settings.config.as_ref().map(|path| path.display().to_string());
    let main_file = config_file.or_else(|| Some(inputs.first()?.name().to_owned()));
    let loaded = input::load(inputs);
    let host = loaded.as_ref().ok().and_then(Loaded::resource_list).map(|(file, document, list)| FunctionConfig {
        value: &list["functionConfig"],
        file: &file.name,
        text: file.body(document),
        line: document.piece.line,
    });
    let (layers, gathered) = Layers::gather(settings, host, read);
    let mut outcome = match (gathered.and_then(|()| Config::new(&layers, read)), loaded) {
        (Ok(config), Ok(loaded)) => {
            repair(loaded, config, settings, read).unwrap_or_else(|finding| Outcome::refused(vec![finding]))
        }
        (config, loaded) => {
            Outcome::refused(config.err().into_iter().chain(loaded.err().into_iter().flatten()).collect())
        }
    };
    (outcome.report_file, outcome.report_format) = (layers.report_file(), layers.report_format());
    outcome.report.is_preview = settings.preview;
    if let Some(main_file) = main_file {
        outcome.report.main_file = main_file;
    }
    outcome
}

fn repair(mut loaded: Loaded, config: Config, settings: &Settings, read: ReadFile) -> Result<Outcome, Finding> {
    let wants_loose_files = config.steps.iter().any(|(overlay, _)| overlay.reads_loose_files());
    loaded.add_loose_files(wants_loose_files, settings.in_place || config.check, read)?;
    let is_resource_list = loaded.resource_list().is_some();
    let Loaded { files, objects, places, kustomizations, mut findings, .. } = loaded;
    let count = objects.len();
    let namespace =
        config.namespace.clone().or_else(|| account::infer_namespace(objects.par_iter().map(|(value, ..)| value)));
    let mut stream = Stream::new(objects, places, namespace.as_deref());
    findings.extend(config.findings.iter().cloned());
    overlay::run_all(&config.steps, &config.plan, &mut stream, &mut findings);

    let histories = stream.into_histories();
    let read_text = |path: &str| Some(yaml::decode_file(path, read(Path::new(path)).ok()?).ok()?.0);
    findings.extend(Kustomization::outdated(&kustomizations, &histories, config.plan.kube_version, &read_text));
    drop_skipped(&mut findings, &config, &histories);
    report::mask_messages(&mut findings, &histories);
    report::arrange(&mut findings);

    let results_for = |findings: &[Finding], is_applied| {
        if is_resource_list { krm::results(findings, &histories, is_applied) } else { Vec::new() }
    };
    let results = results_for(&findings, true);
    let mut written = output::write(&files, &Results::new(&histories), &mut findings, &results)?;
    drop_skipped(&mut findings, &config, &histories);

    let verdict = if findings.iter().any(|finding| config.fail_on.is_some_and(|least| finding.severity >= least)) {
        Verdict::Findings
    } else if config.check && !written.changes.is_empty() {
        Verdict::Changes
    } else {
        Verdict::Passed
    };
    if is_resource_list && verdict != Verdict::Passed {
        // A host gets its items back as they came, with the reasons.
        let as_read = histories.iter().take(count).map(History::reverted).collect::<Vec<_>>();
        let results = results_for(&findings, false);
        written.texts = output::write(&files, &Results::new(&as_read), &mut Vec::new(), &results)?.texts;
    }
    let report = Report::new(verdict, count, written.changes, findings);
    Ok(Outcome::new(report, files, written.texts, histories, config.check, is_resource_list))
}

fn drop_skipped(findings: &mut Vec<Finding>, config: &Config, histories: &[History]) {
    findings.retain(|finding| {
        let object = finding.id().and_then(|id| histories[id.0].original.as_ref());
        !config.plan.skipped_codes.contains(finding.code.name)
            && !object.is_some_and(|o| o.skipped().any(|name| name == finding.code.name))
    });
}
