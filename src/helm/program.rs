//! Asks the caller's Helm for a render of a copy of the chart.

use std::collections::BTreeMap;

use super::chart::Chart;
use super::cluster::Cluster;
use crate::input::names::file_name;
use crate::model::{Finding, code};
use crate::outside::Renderer;

/// Helm's flags that would fetch something, reach a cluster, write files, or print something else than the render.
const REFUSED_FLAGS: [&str; 10] = [
    "--dependency-update",
    "--repo",
    "--validate",
    "--dry-run",
    "--enable-dns",
    "--output-dir",
    "--post-renderer",
    "--show-only",
    "-s",
    "--include-crds",
];
/// These have a flag of lbfix's own, as the overlays must know them too.
const OWN_FLAGS: [&str; 3] = ["--namespace", "-n", "--kube-version"];

/// The name and the namespace of the second release, under which the result must hold too.
pub const OTHER_RELEASE: &str = "lbfix-other";

pub struct Values {
    pub name: String,
    pub bytes: Vec<u8>,
}

/// One way to render a chart.
#[derive(Clone, Copy)]
pub struct Scenario<'a> {
    /// None for the defaults.
    pub values: Option<&'a Values>,
    /// As `helm template` renders it, which claims that removed APIs are served. Otherwise as the cluster would.
    pub is_offline: bool,
    pub is_other_release: bool,
}

impl Scenario<'_> {
    pub fn name(&self) -> &str {
        self.values.map_or("the default values", |values| &values.name)
    }
}

/// The new bytes of some of a chart's files, by their paths.
pub type Replaced = BTreeMap<String, Vec<u8>>;

pub struct Helm<'a> {
    pub renderer: &'a dyn Renderer,
    pub cluster: Cluster,
    pub namespace: &'a str,
    pub arguments: &'a [String],
}

impl Helm<'_> {
    pub fn check_arguments(&self) -> Result<(), Finding> {
        for argument in self.arguments {
            let flag = argument.split('=').next().unwrap_or_default();
            let (problem, help) = if REFUSED_FLAGS.contains(&flag) {
                ("would make Helm do more, or less, than render the chart", "leave it out")
            } else if OWN_FLAGS.contains(&flag) {
                ("would reach Helm and not the overlays", "give it to lbfix itself, which passes it on")
            } else {
                continue;
            };
            return Err(Finding::new(code::BAD_CONFIG, format!("--helm-arg {flag} {problem}")).help(help));
        }
        Ok(())
    }

    pub fn namespace_in(&self, scenario: Scenario) -> &str {
        if scenario.is_other_release { OTHER_RELEASE } else { self.namespace }
    }

    /// Whether `helm template` and the cluster would answer one of the chart's questions differently.
    pub fn misleads(&self, chart: &Chart) -> bool {
        let templates = chart.files.iter().filter(|file| file.template().is_some());
        templates.map(|file| &file.bytes).any(|bytes| *self.cluster.with_true_answers(bytes) != **bytes)
    }

    /// The inner error is Helm's complaint.
    pub fn render(
        &self,
        chart: &Chart,
        replaced: &Replaced,
        scenario: Scenario,
    ) -> Result<Result<String, String>, Finding> {
        let kept = chart.files.iter().filter(|file| !replaced.contains_key(&file.path));
        let all = kept.map(|file| (&file.path, &file.bytes)).chain(replaced);
        let copy = |(path, bytes): (&String, &Vec<u8>)| {
            let is_asking = !scenario.is_offline && path.contains("templates/");
            (path.clone(), if is_asking { self.cluster.with_true_answers(bytes).into_owned() } else { bytes.clone() })
        };
        let files: Vec<_> = all.filter(|(path, bytes)| !names_remote_schema(path, bytes)).map(copy).collect();

        let version = self.cluster.version;
        let served: Vec<&str> = self.cluster.served.iter().map(String::as_str).collect();
        let mut arguments = vec![
            format!("--kube-version={}.{}", version.line(), version.patch),
            format!("--api-versions={}", served.join(",")),
            format!("--namespace={}", self.namespace_in(scenario)),
        ];
        arguments.extend_from_slice(self.arguments);
        arguments.extend(scenario.is_other_release.then(|| format!("--name-template={OTHER_RELEASE}")));

        let values = scenario.values.map(|values| values.bytes.as_slice());
        let answer = self.renderer.helm(&files, values, &arguments).map_err(|error| {
            let finding = Finding::new(code::IO_ERROR, format!("--render cannot run helm: {error}"));
            finding.help("install Helm 3 or 4, or leave the chart out with --exclude").in_file(&chart.metadata_name())
        })?;
        Ok(answer.map(|output| String::from_utf8_lossy(&output).into_owned()))
    }
}

/// Helm would fetch it. A schema only checks values, so the render is the same without it.
fn names_remote_schema(path: &str, bytes: &[u8]) -> bool {
    let is_remote = |after: &str| after.split('"').nth(1).is_some_and(|target| target.contains("://"));
    file_name(path) == "values.schema.json" && String::from_utf8_lossy(bytes).split("\"$ref\"").skip(1).any(is_remote)
}
