//! The Applications that an ApplicationSet makes.

use std::collections::BTreeSet;

use globset::GlobBuilder;
use serde_json::{Value, json};

use super::{DeployerReach, KnownBy, TargetCluster, argo, templates, values};
use crate::engine::is_shared_name;
use crate::model::file_names::{file_name, folder_of, folders_above, joined};
use crate::model::{Fields, Path, Problem};
use crate::yaml;

/// A matrix multiplies, so a few lines can ask for any number.
const MOST_APPLICATIONS: usize = 5000;

#[derive(Default)]
pub struct Generated {
    /// Each with the cluster that it goes to.
    pub applications: Vec<(Value, Option<TargetCluster>)>,
    /// What lbfix could not follow.
    pub problems: Vec<Problem>,
    /// What it deploys may differ from these Applications.
    pub is_patched: bool,
}

/// Where a field of one of its Applications is written.
pub fn field_in_set(field: &Path) -> Path {
    Path::from("spec.template").join(&field.0)
}

pub fn generate(set: &Value, reach: &dyn DeployerReach) -> Generated {
    let spec = &set["spec"];
    let mut generator = SetGenerator {
        reach,
        has_go_templates: spec["goTemplate"] == true,
        problems: Vec::new(),
    };
    let mut applications = Vec::new();
    for (field, entry) in spec["generators"].items_at("spec.generators") {
        let mut template = spec["template"].clone();
        let own = entry.fields().map(|(_, options)| &options["template"]);
        own.filter(|own| own.is_object())
            .for_each(|own| values::merge(&mut template, own));
        // Only generators side by side are told apart by their labels. One alone may select any clusters.
        let labels = entry["clusters"]["selector"]["matchLabels"]
            .fields()
            .filter(|_| spec["generators"].items().len() > 1);
        let labels = labels.map(|(_, value)| value.printed()).collect::<Vec<_>>().join("-");
        for parameters in generator.parameters(&field, entry) {
            let mut application = json!({"apiVersion": set["apiVersion"], "kind": "Application"});
            values::merge(
                &mut application,
                &json!({"metadata": template["metadata"], "spec": template["spec"]}),
            );
            fill(&mut application, &parameters);
            for (application, step) in in_each_folder(application, reach) {
                let is_open = application["spec"]["destination"]
                    .fields()
                    .any(|(key, to)| key != "namespace" && to.text().contains("{{"));
                let guess = step.or(Some(labels.clone())).filter(|name| is_open && !name.is_empty());
                let guess = guess.map(|name| TargetCluster {
                    name,
                    known_by: KnownBy::Guess,
                });
                let target = argo::destination(&application["spec"]).or(guess);
                applications.push((application, target));
            }
        }
        if applications.len() > MOST_APPLICATIONS {
            applications.truncate(MOST_APPLICATIONS);
            let problem = Problem::new(format!(
                "it makes more than the limit of {MOST_APPLICATIONS} Applications"
            ));
            generator
                .problems
                .push(problem.at(field).help("run lbfix on one part at a time"));
            break;
        }
    }
    Generated {
        applications,
        problems: generator.problems,
        is_patched: spec["templatePatch"].is_string(),
    }
}

fn fill(value: &mut Value, parameters: &Value) {
    match value {
        Value::String(text) if text.contains("{{") => *text = templates::filled(text, parameters),
        Value::Array(items) => items.iter_mut().for_each(|item| fill(item, parameters)),
        Value::Object(fields) => fields.values_mut().for_each(|field| fill(field, parameters)),
        _ => {}
    }
}

/// A path that still has a parameter stands for each folder that it could become. Each comes with what the parameter is.
fn in_each_folder(application: Value, reach: &dyn DeployerReach) -> Vec<(Value, Option<String>)> {
    let source = &application["spec"]["source"];
    let pattern = templates::each_action(source["path"].text(), |_, _| "*".to_owned());
    if pattern == source["path"].text() {
        return vec![(application, None)];
    }
    let in_folder = |folder: String| {
        let steps = pattern
            .trim_start_matches("./")
            .trim_matches('/')
            .split('/')
            .zip(folder.split('/'));
        let step = steps.filter(|(wanted, _)| wanted.contains('*')).last()?.1.to_owned();
        let mut copy = application.clone();
        let name = format!("{}-{}", application["metadata"]["name"].text(), file_name(&folder));
        Path::from("metadata.name").put(&mut copy, name.into());
        Path::from("spec.source.path").put(&mut copy, folder.into());
        (!is_shared_name(&step)).then_some((copy, Some(step)))
    };
    let folders = matching(reach, source["repoURL"].text(), &pattern, true);
    let found: Vec<_> = folders.into_iter().filter_map(in_folder).collect();
    if found.is_empty() {
        vec![(application, None)]
    } else {
        found
    }
}

/// The paths of the repository's folders, or else of its files, that fit a pattern.
fn matching(reach: &dyn DeployerReach, url: &str, pattern: &str, wants_folders: bool) -> BTreeSet<String> {
    let pattern = pattern.trim_start_matches("./").trim_matches('/');
    let start = folder_of(pattern.split(['*', '?', '[', '{']).next().unwrap_or_default());
    let glob = GlobBuilder::new(pattern).literal_separator(wants_folders).build();
    let (Ok(glob), Some(folder)) = (glob, reach.name_at(&argo::source(url), start)) else {
        return BTreeSet::new();
    };
    let (glob, lead) = (glob.compile_matcher(), joined(&folder, ""));
    let mut paths = BTreeSet::new();
    for name in reach.files_below(&folder) {
        let path = joined(start, name.strip_prefix(&lead).unwrap_or(&name));
        let candidates: Vec<&str> = if wants_folders {
            folders_above(&path).collect()
        } else {
            vec![&path]
        };
        let fitting = candidates
            .into_iter()
            .filter(|path| !path.is_empty() && glob.is_match(path));
        paths.extend(fitting.map(str::to_owned));
    }
    paths
}

struct SetGenerator<'a> {
    reach: &'a dyn DeployerReach,
    has_go_templates: bool,
    problems: Vec<Problem>,
}

impl SetGenerator<'_> {
    /// A map of them for each Application.
    fn parameters(&mut self, field: &Path, entry: &Value) -> Vec<Value> {
        let Some((kind, options)) = entry.fields().find(|(key, _)| *key != "selector") else {
            return Vec::new();
        };
        let field = field.key(kind);
        let mut all = match kind.as_str() {
            "list" if options["elementsYaml"].is_null() => options["elements"].items().to_vec(),
            "git" => self.of_git(options),
            "matrix" => self.of_matrix(&field, options),
            "merge" => self.of_merge(&field, options),
            _ => {
                let message =
                    format!("its {kind} generator needs more than the repository, so its parameters are not filled in");
                let help = "if it deploys to several clusters, state them under `clusters` in the config";
                self.problems.push(Problem::new(message).at(field).help(help));
                vec![json!({})]
            }
        };
        for parameters in all.iter_mut().filter(|_| options["values"].is_object()) {
            let mut more = options["values"].clone();
            fill(&mut more, parameters);
            Path::from("values").put(parameters, more);
        }
        let wanted = &entry["selector"]["matchLabels"];
        all.retain(|parameters| {
            wanted
                .fields()
                .all(|(key, value)| parameters.get(key).is_none_or(|own| own == value))
        });
        all
    }

    fn of_git(&self, options: &Value) -> Vec<Value> {
        let url = options["repoURL"].text();
        let paths = |list: &str, wants_folders| {
            let of = |is_excluded: bool| -> BTreeSet<String> {
                let entries = options[list]
                    .items()
                    .iter()
                    .filter(|entry| (entry["exclude"] == true) == is_excluded);
                entries
                    .flat_map(|entry| matching(self.reach, url, entry["path"].text(), wants_folders))
                    .collect()
            };
            &of(false) - &of(true)
        };
        let prefix = options["pathParamPrefix"].text();
        let mut all: Vec<Value> = paths("directories", true)
            .iter()
            .map(|path| self.of_path(prefix, path, ""))
            .collect();
        for path in paths("files", false) {
            let text = self
                .reach
                .name_at(&argo::source(url), &path)
                .and_then(|name| self.reach.text(&name));
            let read = text
                .and_then(|text| yaml::read(&text).ok().or(values::read(&text).ok()))
                .unwrap_or_default();
            for mut parameters in read.as_array().cloned().unwrap_or(vec![read]) {
                values::merge(
                    &mut parameters,
                    &self.of_path(prefix, folder_of(&path), file_name(&path)),
                );
                all.push(parameters);
            }
        }
        all
    }

    fn of_path(&self, prefix: &str, folder: &str, file: &str) -> Value {
        let parts = json!({
            "basename": file_name(folder),
            "basenameNormalized": templates::as_name(file_name(folder)),
            "filename": file,
            "filenameNormalized": templates::as_name(file),
        });
        if self.has_go_templates {
            let mut path = json!({"path": folder, "segments": folder.split('/').collect::<Value>()});
            values::merge(&mut path, &parts);
            let parameters = json!({"path": path});
            return if prefix.is_empty() {
                parameters
            } else {
                json!({prefix: parameters})
            };
        }
        let key = if prefix.is_empty() {
            "path".to_owned()
        } else {
            format!("{prefix}.path")
        };
        let parts = parts
            .fields()
            .map(|(part, text)| (format!("{key}.{part}"), text.clone()));
        let segments = folder
            .split('/')
            .enumerate()
            .map(|(index, text)| (format!("{key}[{index}]"), text.into()));
        parts.chain(segments).chain([(key.clone(), folder.into())]).collect()
    }

    /// The second generator may use the parameters of the first.
    fn of_matrix(&mut self, field: &Path, options: &Value) -> Vec<Value> {
        let (list, mut all) = (field.at("generators"), Vec::new());
        for first in self.parameters(&list.index(0), &options["generators"][0]) {
            let mut second = options["generators"][1].clone();
            fill(&mut second, &first);
            for mut parameters in self.parameters(&list.index(1), &second) {
                values::merge(&mut parameters, &first);
                all.push(parameters);
                if all.len() > MOST_APPLICATIONS {
                    return all;
                }
            }
        }
        all
    }

    fn of_merge(&mut self, field: &Path, options: &Value) -> Vec<Value> {
        let generators = options["generators"].items_at(field.at("generators"));
        let mut lists = generators.map(|(field, entry)| self.parameters(&field, entry));
        let keys = |parameters: &Value| -> Vec<_> {
            options["mergeKeys"]
                .texts()
                .map(|key| templates::printed(key, parameters))
                .collect()
        };
        let mut all = lists.next().unwrap_or_default();
        for later in lists.flatten() {
            let alike = all.iter_mut().filter(|parameters| keys(parameters) == keys(&later));
            alike.for_each(|parameters| values::merge(parameters, &later));
        }
        all
    }
}
