//! A helmfile's releases. helmfile itself is never run, as its templates may start any program.

mod template;

use std::collections::HashSet;

use serde_json::{Value, json};

use super::folder::{FolderOrder, ManifestFilter};
use super::release::{ChartReference, Release, ValuesHome};
use super::{DeployerReach, Order, TargetCluster, templates, values};
use crate::model::file_names::{file_name, folder_of, joined, normalised};
use crate::model::{Fields, Path, Problem, Severity, is_placeholder};
use crate::yaml;
use crate::yaml::text::{indentation, line_break};

const DEFAULT_ENVIRONMENT: &str = "default";
/// They change what the chart renders.
const PATCHES: [&str; 5] = [
    "strategicMergePatches",
    "jsonPatches",
    "transformers",
    "postRenderer",
    "dependencies",
];

/// Those of Helm's that do the same.
const VALUE_FLAGS: [&str; 4] = ["--post-renderer", "--set", "--values", "-f"];

/// One release in one environment.
pub struct HelmfileRelease {
    /// The environment or the context that it goes to, if the file names one.
    pub cluster: Option<TargetCluster>,
    /// A folder of manifests has its name as its path, and no source.
    pub order: Order,
}

/// Whether a file that holds no manifests is one.
pub fn is_one(name: &str, text: &str) -> bool {
    let has_line = |start: &str| text.lines().any(|line| line.starts_with(start));
    let is_named_so = file_name(name).starts_with("helmfile") || file_name(folder_of(name)) == "helmfile.d";
    let lists_charts = has_line("releases:") && (text.contains("chart:") || is_named_so);
    !has_line("kind:") && (lists_charts || (is_named_so && has_line("helmfiles:")))
}

/// With the same lines, so that a value can be found in it.
pub fn as_yaml(text: &str) -> String {
    template::fill(text, &Value::Null).yaml
}

/// The text with one more release: the manifests in a folder beside it. That comes first, where no condition is open.
pub fn with_folder(name: &str, text: &str, folder: &str, namespace: &str, environment: Option<&str>) -> Option<String> {
    let mut lines: Vec<String> = text.split_inclusive('\n').map(str::to_owned).collect();
    let key = lines
        .iter()
        .rposition(|line| line.split('#').next().map(str::trim_end) == Some("releases:"))?;
    let first = lines[key..].iter().find(|line| line.trim_start().starts_with('-'))?;
    let indent = &first[..indentation(first)];
    let release = yaml::print(&json!([{"name": folder, "namespace": namespace, "chart": format!("./{folder}")}]));
    let mut new: Vec<String> = release.lines().map(|line| format!("{indent}{line}")).collect();
    if let Some(environment) = environment {
        // Since helmfile 1 nothing else is a template.
        let is_template = name.ends_with(".gotmpl");
        new.insert(
            0,
            is_template.then(|| format!("{{{{- if eq .Environment.Name {} }}}}", Value::from(environment)))?,
        );
        new.push("{{- end }}".to_owned());
    }
    let newline = line_break(text).unwrap_or("\n");
    lines.insert(key + 1, new.join(newline) + newline);
    Some(lines.concat())
}

pub fn entries(name: &str, reach: &dyn DeployerReach) -> Vec<HelmfileRelease> {
    let entry = |order| HelmfileRelease { cluster: None, order };
    let helmfile = Helmfile { name, reach };
    let outline = match helmfile.state(&json!({})) {
        Ok(outline) => outline,
        Err(problem) => {
            let problem = Problem::new(format!(
                "with its templates left out it {problem}, so its releases are not examined"
            ));
            let help = "add what `helmfile build` prints to the paths";
            return vec![entry(Order::Unknown(
                problem.help(help).with_severity(Severity::Warning),
            ))];
        }
    };
    let mut environments: Vec<&str> = outline["environments"]
        .fields()
        .map(|(name, _)| name.as_str())
        .collect();
    if environments.is_empty() {
        environments.push(DEFAULT_ENVIRONMENT);
    }
    environments
        .into_iter()
        .flat_map(|environment| helmfile.entries_in(environment, &outline))
        .collect()
}

struct Helmfile<'a> {
    name: &'a str,
    reach: &'a dyn DeployerReach,
}

impl Helmfile<'_> {
    fn beside(&self, path: &str) -> String {
        normalised(&joined(folder_of(self.name), path))
    }

    fn read(&self, name: &str, scope: &Value) -> Result<Value, &'static str> {
        values::read(&template::fill(&self.reach.text(name).ok_or("cannot be read")?, scope).yaml)
    }

    /// With its `bases`.
    fn state(&self, scope: &Value) -> Result<Value, &'static str> {
        let (own, mut state) = (self.read(self.name, scope)?, json!({}));
        for base in own["bases"]
            .texts()
            .filter_map(|path| self.read(&self.beside(path), scope).ok())
        {
            values::merge(&mut state, &base);
        }
        values::merge(&mut state, &own);
        Ok(state)
    }

    fn entries_in(&self, environment: &str, outline: &Value) -> Vec<HelmfileRelease> {
        let settings = &outline["environments"][environment];
        let mut scope = json!({"Environment": {"Name": environment}});
        let mut given = json!({});
        for item in outline["values"].items().iter().chain(settings["values"].items()) {
            let read = item
                .as_str()
                .map(|path| self.read(&self.beside(path), &scope).unwrap_or_default());
            Some(read.as_ref().unwrap_or(item))
                .filter(|more| more.is_object())
                .inspect(|more| values::merge(&mut given, more));
        }
        for field in ["Values", "StateValues", "Environment.Values"] {
            Path::from(field).put(&mut scope, given.clone());
        }
        let state = self.state(&scope).unwrap_or_else(|_| outline.clone());
        let bases = state["bases"].texts().map(|path| self.beside(path));
        let texts = bases
            .chain([self.name.to_owned()])
            .filter_map(|name| self.reach.text(&name));
        let doubted: HashSet<Option<usize>> = texts
            .flat_map(|text| template::fill(&text, &scope).doubted_releases())
            .collect();
        let is_alone = outline["environments"]
            .fields()
            .all(|(name, _)| name == DEFAULT_ENVIRONMENT);
        let mut entries = Vec::new();
        for (position, (field, listed)) in state["releases"].items_at("releases").enumerate() {
            let item = inherited(listed, &state);
            let condition = item["condition"]
                .as_str()
                .and_then(|name| templates::printed(name, &given));
            if item["installed"].printed() == "false" || condition.is_some_and(|switch| switch == "false") {
                continue;
            }
            let contexts =
                [&item, settings, &state["helmDefaults"], &state].map(|holder| holder["kubeContext"].as_str());
            let named = Some(environment).filter(|_| !is_alone);
            let mut order = self.order(field.clone(), &item, &state, scope.clone());
            if let Order::Install(release) = &mut order
                && (doubted.contains(&None) || doubted.contains(&Some(position)))
            {
                release.unread.push(partly_read(self.name).at(field));
            }
            entries.push(HelmfileRelease {
                cluster: contexts[0]
                    .or(named)
                    .or(contexts.into_iter().flatten().next())
                    .map(TargetCluster::named),
                order,
            });
        }
        entries
    }

    fn order(&self, field: Path, item: &Value, state: &Value, mut scope: Value) -> Order {
        // A release's own fields may use its name, which was a placeholder when the file was read.
        let name = item["name"].text();
        let namespace = &item["namespace"].as_str().unwrap_or("default").replace("$(Name)", name);
        let own = |text: &str| text.replace("$(Name)", name).replace("$(Namespace)", namespace);
        let written = own(item["chart"].text());
        let mut chart = ChartReference::called(&written).pinned(&item["version"], (None, field.at("version")));
        let is_its = |repository: &&Value| written.split('/').next() == repository["name"].as_str();
        if let Some(repository) = state["repositories"].items().iter().find(is_its) {
            let scheme = if repository["oci"] == true { "oci://" } else { "" };
            chart.repository = Some(format!(
                "{scheme}{}",
                repository["url"].text().trim_start_matches(scheme)
            ));
        }
        let mut release = Release::new(name, namespace, field.clone(), chart);
        let folder = self.beside(&written);
        let is_path = release.chart.repository.is_none() && !written.is_empty();
        if is_path && !release.take_chart_in(&folder, self.reach) && !self.reach.files_below(&folder).is_empty() {
            return Order::Apply(FolderOrder {
                path: folder,
                path_field: field.at("chart"),
                filter: ManifestFilter::recursive(),
                default_namespace: Some(namespace.to_owned()),
                ..FolderOrder::default()
            });
        }

        Path::from("Release").put(&mut scope, json!({"Name": name, "Namespace": namespace}));
        let handler = item["missingFileHandler"]
            .as_str()
            .or(state["missingFileHandler"].as_str());
        let may_lack = |path: &str| {
            handler.is_some_and(|handler| handler != "Error")
                && !is_placeholder(path)
                && self.reach.text(&self.beside(path)).is_none()
        };
        for list in ["valuesTemplate", "values"] {
            for (field, given) in item[list].items_at(field.key(list)) {
                match given.as_str() {
                    Some(path) if may_lack(&own(path)) => {}
                    Some(path) => self.add_file(&mut release, field, &own(path), &scope),
                    None => release.add(field, ValuesHome::InPlace, given.clone()),
                }
            }
        }
        for (field, path) in item["secrets"].items_at(field.at("secrets")) {
            if !may_lack(&own(path.text())) {
                release.note_missing(field, &own(path.text()));
            }
        }
        for (field, setting) in item["set"].items_at(field.at("set")) {
            let value = setting
                .get("values")
                .cloned()
                .unwrap_or_else(|| values::as_helm_sets(&setting["value"]));
            release.set(field, setting["name"].text(), value);
        }
        for (field, setting) in item["setString"].items_at(field.at("setString")) {
            let value = setting
                .get("values")
                .cloned()
                .unwrap_or_else(|| setting["value"].printed().into());
            release.set(field, setting["name"].text(), value);
        }
        let own_patches = PATCHES
            .into_iter()
            .filter(|key| !item[key].is_null())
            .map(|key| (key, field.at(key)));
        let defaults = &state["helmDefaults"];
        let has_flags = defaults["args"]
            .texts()
            .any(|argument| VALUE_FLAGS.iter().any(|flag| argument.starts_with(flag)));
        let of_all = [
            ("postRenderer", !defaults["postRenderer"].is_null()),
            ("args", has_flags),
        ];
        let of_all = of_all
            .into_iter()
            .filter(|(_, is_there)| *is_there)
            .map(|(key, _)| (key, Path::from("helmDefaults").at(key)));
        for (key, field) in own_patches.chain(of_all) {
            let problem = Problem::new(format!("lbfix does not follow its {key}")).at(field);
            release
                .unread
                .push(problem.help("add what `helmfile template` prints to the paths"));
        }
        Order::Install(release)
    }

    fn add_file(&self, release: &mut Release, field: Path, path: &str, scope: &Value) {
        let name = self.beside(path);
        let Some(text) = self.reach.text(&name).filter(|_| name.ends_with(".gotmpl")) else {
            return release.add_file(field, &name, false, self.reach);
        };
        let filled = template::fill(&text, scope);
        let read = values::read(&filled.yaml);
        if !filled.doubts.is_empty() || read.is_err() {
            release.unread.push(partly_read(&name).at(&field));
        }
        release.add(field, ValuesHome::File(name), read.unwrap_or_default());
    }
}

fn partly_read(name: &str) -> Problem {
    Problem::new(format!(
        "{name} is a template, of which lbfix reads only the plain parts"
    ))
    .help("add what `helmfile build --embed-values` prints to the paths")
}

/// With what it takes from the file's `templates`. The lists of values add up.
fn inherited(item: &Value, state: &Value) -> Value {
    let mut whole = json!({});
    for entry in item["inherit"].items() {
        let template = &state["templates"][entry["template"].text()];
        for (key, value) in template
            .fields()
            .filter(|(key, _)| !entry["except"].texts().any(|other| other == *key))
        {
            Path::default().key(key).put(&mut whole, value.clone());
        }
    }
    let all_values: Value = whole["values"]
        .items()
        .iter()
        .chain(item["values"].items())
        .cloned()
        .collect();
    values::merge(&mut whole, item);
    Path::from("values").put(&mut whole, all_values);
    whole
}
