//! The `LbFix` object, a ConfigMap and the flags, merged into one checked configuration.

mod layers;
mod schema;
pub mod set;

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::engine::RunSettings;
use crate::input::Exclude;
use crate::k8s::names;
use crate::model::{BaseFolder, Finding, Path, Severity, Version, code};
use crate::outside::{Files, read_named};
use crate::overlay::{self, Configured, OVERLAYS, options};
use crate::patch::source::Loader;
use crate::report::Format;
use crate::wording::did_you_mean;
pub use layers::{FunctionConfig, Layers};
pub use schema::json_schema;

const DEFAULT_KUBE_VERSION: Version = Version::kubernetes(34);

/// The command line's settings. Each one that is given wins over the config.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// The file that holds an `LbFix` object.
    pub config: Option<PathBuf>,
    /// The user did not name that file, but it lay in the repository. Its paths then count from its own folder, and it
    /// can name no report file, nor a file outside the repository.
    pub is_config_found: bool,
    /// Where the config's `file` options are looked for, if not beside it.
    pub config_folder: Option<PathBuf>,
    /// `OVERLAY.KEY=VALUE` assignments.
    pub set: Vec<String>,
    /// Overlays to run besides the automatic ones.
    pub enable: Vec<String>,
    /// The only overlays to run.
    pub only: Vec<String>,
    /// Overlays that do not run, and finding codes that are not reported.
    pub skip: Vec<String>,
    /// Patterns, as in .gitignore, of files to leave as they are.
    pub exclude: Vec<String>,
    /// The release of Kubernetes that the result is for, such as `1.34`.
    pub kube_version: Option<String>,
    /// The namespace of the objects that state none.
    pub namespace: Option<String>,
    /// The least severity that fails the run: `warning`, `error` or `never`.
    pub fail_on: Option<String>,
    /// Nothing is written, and a change that is needed fails the run.
    pub check: bool,
    /// With `check`: an earlier JSON report. What it has too is not reported, and fails no check.
    pub baseline: Option<PathBuf>,
    /// The file that the caller should write the report to. Its ending chooses the format, unless one is given.
    pub report: Option<String>,
    /// `text`, `json`, `markdown`, `sarif` or `html`.
    pub report_format: Option<String>,
    /// The caller will show the changes and not apply them, so the report says "would".
    pub preview: bool,
    /// The caller takes the result file by file and not as one stream, so it may hold a file that is no manifest.
    pub in_place: bool,
    /// With a renderer: the values files for a single chart. Each is a render of its own.
    pub values: Vec<PathBuf>,
    /// With a renderer: more arguments for each `helm template`.
    pub helm_args: Vec<String>,
    /// A URL. The run changes nothing, and only follows a request for it through the inputs.
    pub trace: Option<String>,
    /// The method of the traced request, unless it is GET.
    pub method: Option<String>,
    /// Its headers, each as `Name: value`.
    pub headers: Vec<String>,
    /// The address that it comes from.
    pub client: Option<IpAddr>,
    /// The run changes nothing, and only lists the hosts of each cluster.
    pub routes: bool,
    /// With `routes`: the outcome is to be compared with that of another run.
    pub compare: bool,
    /// With `routes`: the outcome is to plan the requests for two running proxies. The caller sends them.
    pub probe: bool,
    /// With a renderer: the folder with the charts of the releases, each as `NAME-VERSION.tgz` or `NAME-VERSION/`.
    pub charts: Option<PathBuf>,
    /// The renderer is asked to fetch the pinned charts that this folder lacks.
    pub pull: bool,
}

impl Settings {
    /// False for a listing or a trace.
    pub(crate) fn repairs(&self) -> bool {
        !self.routes && self.trace.is_none()
    }
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum FailOn {
    #[default]
    Error,
    Warning,
    Never,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Spec {
    /// The cluster that the output is for, as a string: "1.34".
    #[schemars(with = "Option<String>")]
    kube_version: Option<Version>,
    /// The namespace of objects that state none.
    namespace: Option<String>,
    /// Overlays to run besides the automatic ones.
    enable: Vec<String>,
    /// Run these overlays and no others.
    only: Vec<String>,
    /// Overlays not to run, and finding codes not to report.
    skip: Vec<String>,
    /// Files and folders to leave as they are: patterns as in .gitignore.
    exclude: Vec<String>,
    /// For each cluster, the files and folders that are applied to it.
    clusters: BTreeMap<String, Vec<String>>,
    /// The least severity that fails the run.
    fail_on: Option<FailOn>,
    /// Change nothing, and fail if anything would change.
    check: bool,
    /// A file to write the report to.
    report: Option<String>,
    /// The format of the report.
    report_format: Option<Format>,
    /// Each overlay's options: one entry, or a list of them.
    overlays: Map<String, Value>,
}

#[derive(Clone)]
pub struct Config {
    pub plan: RunSettings,
    pub is_kube_version_assumed: bool,
    pub namespace: Option<String>,
    /// None if no finding fails the run.
    pub fail_on: Option<Severity>,
    pub check: bool,
    pub exclude: Exclude,
    pub clusters: BTreeMap<String, Vec<String>>,
    /// What the paths among their members count from.
    pub base_folder: BaseFolder,
    /// The overlays to run, in order.
    pub steps: Vec<(&'static overlay::Registered, Configured)>,
    pub findings: Vec<Finding>,
}

impl Config {
    pub fn new(layers: &Layers, files: &dyn Files) -> Result<Self, Finding> {
        Self::checked(layers, files).map_err(|finding| layers.locate(finding))
    }

    /// The same with only some of its overlays.
    pub fn with_only(&self, is_wanted: impl Fn(&overlay::Registered) -> bool) -> Self {
        let mut config = self.clone();
        config.steps.retain(|(overlay, _)| is_wanted(overlay));
        config
    }

    pub fn runs(&self, is_wanted: impl Fn(&overlay::Registered) -> bool) -> bool {
        self.steps.iter().any(|(overlay, _)| is_wanted(overlay))
    }

    fn checked(layers: &Layers, files: &dyn Files) -> Result<Self, Finding> {
        let spec: Spec = options::deserialize(&layers.spec)?;
        let kube_version = spec.kube_version.map_or(DEFAULT_KUBE_VERSION, Version::without_patch);
        if kube_version.major != 1 {
            return Err(options::bad("kubeVersion", "names no Kubernetes release").help("give one such as \"1.34\""));
        }
        if spec
            .namespace
            .as_ref()
            .is_some_and(|namespace| !names::is_dns_label(namespace))
        {
            return Err(
                options::bad("namespace", "is not a namespace name").help("use lower-case letters, digits and -")
            );
        }
        let plan = plan(&spec, kube_version)?;

        let mut steps = Vec::new();
        let mut findings = layers.findings.clone();
        for overlay in OVERLAYS {
            let path = Path::from("overlays").key(overlay.name);
            let given = spec.overlays.get(overlay.name);
            let runs = plan.running.contains(overlay.name);
            if !runs && !plan.configured.contains(overlay.name) {
                continue;
            }
            let may_leave = layers.may_leave_repository(&path.at("file"));
            let loader = Loader {
                read: &|file| read_named(files, file, may_leave),
                folders: layers.folders_for(&path.at("file")),
            };
            let mut entries = entries(&path, given, overlay.is_automatic);
            if given.is_some() {
                let schema = schema::entry(overlay);
                entries
                    .iter_mut()
                    .for_each(|(_, entry)| schema::unquote_numbers(entry, &schema));
            }
            let step = (overlay.configure)(&entries, &loader)?;
            if runs {
                steps.push((overlay, step));
            } else if !spec.skip.iter().any(|name| name == overlay.name) {
                let message = format!(
                    "the options of {} have no effect, as `only` leaves it out",
                    overlay.name
                );
                findings.push(Finding::new(code::OVERLAY_NOT_RUN, message).help("add it to `only` to run it"));
            }
        }
        let fail_on = match spec.fail_on.unwrap_or_default() {
            FailOn::Error => Some(Severity::Error),
            FailOn::Warning => Some(Severity::Warning),
            FailOn::Never => None,
        };
        let exclude = layers.exclude()?;
        let is_kube_version_assumed = spec.kube_version.is_none();
        Ok(Self {
            plan,
            is_kube_version_assumed,
            namespace: spec.namespace,
            fail_on,
            check: spec.check,
            exclude,
            clusters: spec.clusters,
            base_folder: layers.base_folder.clone(),
            steps,
            findings,
        })
    }
}

/// The overlays that the layers would run, with no look at their options. None, if the layers are at fault.
pub fn planned_overlays(layers: &Layers) -> impl Iterator<Item = &'static overlay::Registered> {
    let plan = options::deserialize(&layers.spec).and_then(|spec| plan(&spec, DEFAULT_KUBE_VERSION));
    let running = plan.map(|plan| plan.running).unwrap_or_default();
    OVERLAYS.iter().filter(move |overlay| running.contains(overlay.name))
}

/// An overlay's entries with their paths. One that is not automatic runs with one entry at least.
fn entries(path: &Path, given: Option<&Value>, is_automatic: bool) -> Vec<(Path, Value)> {
    let empty = || Value::Object(Map::new());
    match given {
        Some(Value::Array(list)) if !list.is_empty() => {
            let entry = |(index, entry): (usize, &Value)| {
                (path.index(index), if entry.is_null() { empty() } else { entry.clone() })
            };
            list.iter().enumerate().map(entry).collect()
        }
        None | Some(Value::Array(_)) if is_automatic => Vec::new(),
        None | Some(Value::Array(_) | Value::Null) => vec![(path.clone(), empty())],
        Some(entry) => vec![(path.clone(), entry.clone())],
    }
}

fn plan(spec: &Spec, kube_version: Version) -> Result<RunSettings, Finding> {
    let known = |path: Path, name: &str, with_codes: bool| {
        let names: Vec<_> = if with_codes {
            overlay::names_and_codes().collect()
        } else {
            overlay::names().collect()
        };
        names.iter().copied().find(|known| *known == name).ok_or_else(|| {
            let what = if with_codes {
                "overlay or finding code"
            } else {
                "overlay"
            };
            options::unknown(path, format!("there is no {what} `{name}`")).help(did_you_mean(name, names))
        })
    };
    let list = |key: &'static str, names: &[String]| -> Result<BTreeSet<&'static str>, Finding> {
        names
            .iter()
            .enumerate()
            .map(|(index, name)| known(Path::from(key).index(index), name, key == "skip"))
            .collect()
    };
    let enable = list("enable", &spec.enable)?;
    let only = list("only", &spec.only)?;
    let skip = list("skip", &spec.skip)?;
    let mut configured = BTreeSet::new();
    for (name, entries) in &spec.overlays {
        let name = known(Path::from("overlays").key(name), name, false)?;
        if !entries.as_array().is_some_and(Vec::is_empty) {
            configured.insert(name);
        }
    }

    let enabled_by_name = &enable | &only;
    let mut running = enabled_by_name.clone();
    if only.is_empty() {
        running.extend(
            OVERLAYS
                .iter()
                .filter(|overlay| overlay.is_automatic)
                .map(|overlay| overlay.name),
        );
        running.extend(&configured);
    }
    running.retain(|name| !skip.contains(name));
    let running_overlays = OVERLAYS.iter().filter(|overlay| running.contains(overlay.name));
    let tasks = running_overlays
        .filter_map(|overlay| Some((overlay.task?, overlay.name)))
        .collect();
    Ok(RunSettings {
        kube_version,
        running,
        tasks,
        enabled_by_name,
        configured,
        skipped_codes: skip,
    })
}
