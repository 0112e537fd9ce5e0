//! A helmfile's releases. helmfile itself is never run, as its templates may start any program.

use serde_json::{Value, json};

use super::folder::{FolderOrder, ManifestFilter};
use super::release::{ChartReference, Release, ValuesHome};
use super::{Order, Reach, templates, values};
use crate::model::file_names::{file_name, folder_of, joined, normalised};
use crate::model::{Fields, Path, Problem, Severity};

const DEFAULT_ENVIRONMENT: &str = "default";
/// They change what the chart renders.
const PATCHES: [&str; 5] = [
    "strategicMergePatches",
    "jsonPatches",
    "transformers",
    "postRenderer",
    "dependencies",
];
const CONTROL_WORDS: [&str; 7] = ["if", "else", "end", "range", "with", "define", "/*"];

/// One release in one environment.
pub struct Entry {
    /// The environment or the context that it goes to, if the file names one.
    pub cluster: Option<String>,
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

/// The text as YAML with the same lines, and whether that is all that it can become. An action that cannot be worked out
/// becomes a placeholder, and both branches of a condition stay.
pub fn as_yaml(text: &str, scope: &Value) -> (String, bool) {
    let mut is_exact = true;
    let filled = templates::each_action(text, |words, whole| {
        if let Some(printed) = templates::printed(words.trim_matches('`').trim_matches(['{', '}', ' ']), scope) {
            return printed;
        }
        let lines = "\n".repeat(whole.matches('\n').count());
        let first = words.split_whitespace().next().unwrap_or_default();
        let is_silent = CONTROL_WORDS.iter().any(|word| first.starts_with(word)) || words.contains(":=");
        // These put in whole lines.
        let is_block = words.contains("indent ") || words.contains("toYaml");
        is_exact &= !(is_silent || is_block) || first.starts_with("/*");
        if is_silent || is_block {
            return lines;
        }
        let name = words
            .rsplit(|c: char| !c.is_alphanumeric() && c != '_')
            .find(|word| !word.is_empty());
        format!("$({}){lines}", name.unwrap_or_default())
    });
    (filled, is_exact)
}

pub fn entries(name: &str, reach: &dyn Reach) -> Vec<Entry> {
    let entry = |order| Entry { cluster: None, order };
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
    // Beside others, the default is mostly there to be inherited from.
    environments.retain(|name| *name != DEFAULT_ENVIRONMENT);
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
    reach: &'a dyn Reach,
}

impl Helmfile<'_> {
    fn beside(&self, path: &str) -> String {
        normalised(&joined(folder_of(self.name), path))
    }

    fn read(&self, name: &str, scope: &Value) -> Result<Value, &'static str> {
        values::read(&as_yaml(&self.reach.text(name).ok_or("cannot be read")?, scope).0)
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

    fn entries_in(&self, environment: &str, outline: &Value) -> Vec<Entry> {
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
        let mut entries = Vec::new();
        for (field, listed) in state["releases"].items_at("releases") {
            let item = inherited(listed, &state);
            let condition = item["condition"]
                .as_str()
                .and_then(|name| templates::printed(name, &given));
            if item["installed"].printed() == "false" || condition.is_some_and(|switch| switch == "false") {
                continue;
            }
            let contexts =
                [&item, settings, &state["helmDefaults"], &state].map(|holder| holder["kubeContext"].as_str());
            let named = Some(environment).filter(|name| *name != DEFAULT_ENVIRONMENT);
            entries.push(Entry {
                cluster: contexts[0]
                    .or(named)
                    .or(contexts.into_iter().flatten().next())
                    .map(str::to_owned),
                order: self.order(field, &item, &state, scope.clone()),
            });
        }
        entries
    }

    fn order(&self, field: Path, item: &Value, state: &Value, mut scope: Value) -> Order {
        let (name, namespace) = (item["name"].text(), item["namespace"].as_str().unwrap_or("default"));
        // A release's own fields may use its name, which was a placeholder when the file was read.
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
        for list in ["valuesTemplate", "values"] {
            for (field, given) in item[list].items_at(field.key(list)) {
                match given.as_str() {
                    Some(path) => self.add_file(&mut release, field, &own(path), &scope),
                    None => release.add(field, ValuesHome::InPlace, given.clone()),
                }
            }
        }
        for (field, path) in item["secrets"].items_at(field.at("secrets")) {
            release.note_missing(field, &own(path.text()));
        }
        for (field, setting) in item["set"].items_at(field.at("set")) {
            let value = setting
                .get("values")
                .cloned()
                .unwrap_or_else(|| values::as_helm_sets(&setting["value"]));
            release.set(field, setting["name"].text(), value);
        }
        for key in PATCHES.into_iter().filter(|key| !item[key].is_null()) {
            let problem = Problem::new(format!("lbfix does not follow its {key}")).at(field.at(key));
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
        let (text, is_exact) = as_yaml(&text, scope);
        let read = values::read(&text);
        if !is_exact || read.is_err() {
            let problem = Problem::new(format!(
                "{name} is a template, of which lbfix reads only the plain parts"
            ));
            release.unread.push(
                problem
                    .at(&field)
                    .help("add what `helmfile build --embed-values` prints to the paths"),
            );
        }
        release.add(field, ValuesHome::File(name), read.unwrap_or_default());
    }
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
