//! Asks the caller's Helm for a render of a copy of the chart.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use serde_json::Value;

use super::chart::{Chart, first_document};
use super::cluster::TargetApis;
use crate::model::{Finding, code};
use crate::outside::{Renderer, is_at_limit};
use crate::sources::complaint;
use crate::yaml;

/// The name and the namespace of the second release, under which the result must hold too.
pub const OTHER_RELEASE: &str = "lbfix-other";

pub struct ValuesFile {
    pub name: String,
    pub bytes: Vec<u8>,
    /// The keys that lbfix has set in them. Empty for a file of the user's.
    pub made_up: Vec<String>,
}

impl ValuesFile {
    pub fn of_file(name: String, bytes: Vec<u8>) -> Arc<Self> {
        Arc::new(Self {
            name,
            bytes,
            made_up: Vec::new(),
        })
    }
}

/// One way to render a chart.
#[derive(Clone)]
pub struct Scenario {
    /// None for the defaults.
    pub values: Option<Arc<ValuesFile>>,
    /// As `helm template` renders it, which claims that removed APIs are served. Otherwise as the cluster would.
    pub is_offline: bool,
    pub is_other_release: bool,
}

impl Scenario {
    pub fn name(&self) -> &str {
        self.values.as_ref().map_or("the default values", |values| &values.name)
    }

    /// Its values, without the defaults.
    pub fn given(&self) -> Value {
        let text = self
            .values
            .as_ref()
            .and_then(|values| str::from_utf8(&values.bytes).ok());
        text.and_then(|text| yaml::read(&first_document(text)).ok())
            .unwrap_or_default()
    }

    pub fn is_made_up(&self) -> bool {
        self.values.as_ref().is_some_and(|values| !values.made_up.is_empty())
    }

    /// Whether a cluster may really be given this render.
    pub fn is_real(&self) -> bool {
        !self.is_offline && !self.is_made_up()
    }
}

/// The new bytes of some of a chart's files, by their paths.
pub type Replaced = BTreeMap<String, Vec<u8>>;

pub struct Helm<'a> {
    pub renderer: &'a dyn Renderer,
    pub cluster: TargetApis,
    pub namespace: &'a str,
    pub arguments: &'a [String],
}

impl Helm<'_> {
    pub fn namespace_in(&self, scenario: &Scenario) -> &str {
        if scenario.is_other_release {
            OTHER_RELEASE
        } else {
            self.namespace
        }
    }

    /// As the cluster renders the chart with these values, and then as `helm template` does, if that would answer one
    /// of its questions differently.
    pub fn scenarios(&self, chart: &Chart, values: Option<&Arc<ValuesFile>>) -> Vec<Scenario> {
        let templates = chart.files.iter().filter(|file| file.template().is_some());
        let misleads = templates
            .map(|file| &file.bytes)
            .any(|bytes| *self.cluster.with_true_answers(bytes) != **bytes);
        let scenario = |is_offline| Scenario {
            values: values.cloned(),
            is_offline,
            is_other_release: false,
        };
        [false]
            .into_iter()
            .chain(misleads.then_some(true))
            .map(scenario)
            .collect()
    }

    /// The inner error is Helm's complaint, as far as it may be shown.
    pub fn render(
        &self,
        chart: &Chart,
        replaced: &Replaced,
        scenario: &Scenario,
    ) -> Result<Result<String, String>, Finding> {
        if let Some(finding) = chart.past_a_limit.get() {
            return Err(finding.clone());
        }
        let kept = chart.files.iter().filter(|file| !replaced.contains_key(&file.path));
        let all = kept.map(|file| (&file.path, &file.bytes)).chain(replaced);
        let copy = |(path, bytes): (&String, &Vec<u8>)| {
            let is_asking = !scenario.is_offline && path.contains("templates/");
            (
                path.clone(),
                if is_asking {
                    self.cluster.with_true_answers(bytes).into_owned()
                } else {
                    bytes.clone()
                },
            )
        };
        let files: Vec<_> = all.map(copy).collect();

        let version = self.cluster.version;
        let served: Vec<&str> = self.cluster.served.iter().map(String::as_str).collect();
        let mut arguments = vec![
            format!("--kube-version={}.{}", version.line(), version.patch),
            format!("--api-versions={}", served.join(",")),
            format!("--namespace={}", self.namespace_in(scenario)),
        ];
        arguments.extend_from_slice(self.arguments);
        arguments.extend(
            scenario
                .is_other_release
                .then(|| format!("--name-template={OTHER_RELEASE}")),
        );

        let values = scenario.values.as_ref().map(|values| values.bytes.as_slice());
        match self.renderer.helm(&files, values, &arguments) {
            Ok(Ok(output)) => Ok(Ok(String::from_utf8_lossy(&output).into_owned())),
            Ok(Err(stderr)) => Ok(Err(shown(&stderr, chart))),
            Err(error) if is_at_limit(&error) && !scenario.is_made_up() => {
                Err(chart.past_a_limit.get_or_init(|| stopped(&error, chart)).clone())
            }
            Err(error) if is_at_limit(&error) => Ok(Err(format!("{AT_A_LIMIT}: {error}"))),
            Err(error) => {
                let finding = Finding::new(code::IO_ERROR, format!("--render cannot run helm: {error}"));
                let help = "install Helm 3 or 4, or leave the chart out with --exclude";
                Err(finding.help(help).in_file(&chart.metadata_name()))
            }
        }
    }
}

/// Starts the complaint about a render with made-up values that went past a limit.
pub const AT_A_LIMIT: &str = "Helm was stopped";

fn stopped(error: &io::Error, chart: &Chart) -> Finding {
    Finding::new(code::LIMIT_EXCEEDED, format!("{AT_A_LIMIT}: {error}"))
        .help("look for a loop that does not end in its templates, or leave the chart out with --exclude")
        .in_file(&chart.metadata_name())
}

fn shown(stderr: &str, chart: &Chart) -> String {
    let messages = chart.templates().flat_map(|(_, template)| template.messages());
    complaint::of_helm(stderr, chart.files.iter().map(|file| file.path.as_str()), messages)
}
