//! Renders a release as its deployer would.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde_json::{Value, json};

use super::chart::{ChartFile, METADATA, REQUIREMENTS, VALUES};
use super::cluster::TargetApis;
use super::program::{Helm, Replaced, Scenario, ValuesFile};
use super::release_chart::ReleaseChart;
use super::store::ChartFiles;
use super::{ChartRun, schemas};
use crate::deployers::{ChartReference, Release, umbrella, values};
use crate::input::{is_list, skip_comment};
use crate::model::file_names::joined;
use crate::model::{Fields, Finding, ObjectName, Problem};
use crate::output::helm_source;
use crate::sources::complaint;
use crate::sources::deployed::{add_common_metadata, with_namespace};
use crate::yaml;

/// Of charts that depend on each other by path.
const DEEPEST: usize = 8;

pub struct ReleaseObject {
    pub value: Value,
    /// The path of its template in the chart, if that is known.
    pub template: Option<String>,
    /// What the `# lbfix: skip` comments of that template name.
    pub skip_comment: Option<String>,
}

pub type ReleaseRender = Result<Arc<[ReleaseObject]>, Problem>;

/// The chart's digest, all else that Helm is told, and whether it checks the schemas.
type RenderKey = (u64, String, bool);

/// So that each distinct release is rendered once.
#[derive(Default)]
pub struct ReleaseRenders(Mutex<HashMap<RenderKey, Arc<OnceLock<ReleaseRender>>>>);

#[derive(Clone, Copy, Default)]
pub struct RenderTerms {
    /// No deployer installs it, so the user's arguments count.
    pub is_by_hand: bool,
    /// lbfix has written some of the values.
    pub checks_schemas: bool,
}

impl ChartRun<'_> {
    pub fn chart_of(&self, reference: &ChartReference) -> Result<ReleaseChart, Problem> {
        let mut files = match &reference.folder {
            Some(folder) => self.files_in(folder).map_err(as_problem)?,
            None => self.stored(reference)?,
        };
        let missing = self.add_dependencies(&mut files, reference.folder.as_deref(), 0);
        Ok(ReleaseChart::new(files, missing))
    }

    pub(super) fn files_in(&self, folder: &str) -> Result<ChartFiles, Finding> {
        let (chart, _) = self.load_as_it_is(folder, &HashMap::new())?;
        Ok(chart.files.into_iter().map(|file| (file.path, file.bytes)).collect())
    }

    /// Adds an archive for each dependency that the chart lacks, and strikes out those that cannot be had. `folder` is
    /// the chart's own, if it is one of the repository.
    fn add_dependencies(&self, files: &mut ChartFiles, folder: Option<&str>, depth: usize) -> HashMap<String, Problem> {
        let mut missing = HashMap::new();
        for dependency in lacking_dependencies(files.iter().map(|(path, bytes)| (path.as_str(), &bytes[..]))) {
            let chart = umbrella::chart_of(&dependency, folder.unwrap_or_default());
            let by_path = chart.folder.as_deref().filter(|inner| {
                let is_own = dependency["repository"].text().starts_with("file://") && folder.is_some();
                is_own && depth < DEEPEST && !self.outside.leads_out(inner)
            });
            let inner = by_path.map_or_else(|| self.stored(&chart), |inner| self.files_in(inner).map_err(as_problem));
            let packed = inner.and_then(|mut inner| {
                if depth < DEEPEST {
                    self.add_dependencies(&mut inner, by_path, depth + 1);
                }
                schemas::packed(&inner).map_err(|error| Problem::new(error.to_string()))
            });
            match packed {
                Ok(bytes) => files.push((archive_path(&chart), bytes)),
                Err(problem) => drop(missing.insert(chart.name, problem)),
            }
        }
        for (_, bytes) in files
            .iter_mut()
            .filter(|(path, _)| !missing.is_empty() && is_list_of_dependencies(path))
        {
            let mut list = values::read(&String::from_utf8_lossy(bytes)).unwrap_or_default();
            if let Some(Value::Array(entries)) = list.get_mut("dependencies") {
                entries.retain(|entry| !missing.contains_key(entry["name"].text()));
                *bytes = list.to_string().into_bytes();
            }
        }
        missing
    }

    /// The archives from `--charts` that a chart lacks, with their paths in it.
    pub(super) fn stored_dependencies(&self, files: &[ChartFile]) -> ChartFiles {
        let lacking = lacking_dependencies(files.iter().map(|file| (file.path.as_str(), &file.bytes[..])));
        let stored = |dependency: &Value| {
            let chart = umbrella::chart_of(dependency, "");
            let mut inner = self.stored(&chart).ok()?;
            self.add_dependencies(&mut inner, None, 1);
            Some((archive_path(&chart), schemas::packed(&inner).ok()?))
        };
        lacking.iter().filter_map(stored).collect()
    }

    pub fn render_release(&self, release: &Release, chart: &ReleaseChart, terms: RenderTerms) -> ReleaseRender {
        let patches: Vec<&Value> = release.post_renderers.iter().map(|(_, edits)| edits).collect();
        let mut told = json!([
            release.name,
            release.namespace,
            release.values,
            release.common_metadata,
            patches,
            terms.is_by_hand
        ]);
        told.sort_all_objects();
        let slot = |checks_schemas: bool| {
            let mut renders = self.renders.0.lock().unwrap_or_else(PoisonError::into_inner);
            renders
                .entry((chart.digest, told.to_string(), checks_schemas))
                .or_default()
                .clone()
        };
        let checks_schemas = terms.checks_schemas && chart.has_schemas();
        let terms = RenderTerms {
            checks_schemas,
            ..terms
        };
        let render = slot(checks_schemas)
            .get_or_init(|| self.render_anew(release, chart, terms))
            .clone();
        if checks_schemas && render.is_ok() {
            _ = slot(false).set(render.clone());
        }
        render
    }

    pub fn render_anew(&self, release: &Release, chart: &ReleaseChart, terms: RenderTerms) -> ReleaseRender {
        let checked = terms.checks_schemas.then(|| chart.with_schemas()).transpose();
        let checked = checked.map_err(|_| Problem::new("a values.schema.json of its chart cannot be read"))?;
        let arguments = if terms.is_by_hand {
            &self.settings.helm_args[..]
        } else {
            &[]
        };
        let name = format!("--name-template={}", release.name);
        let is_template = release.name.contains("{{");
        let helm = Helm {
            renderer: self.renderer,
            cluster: TargetApis::new(self.config.plan.kube_version).with_gateway_api(),
            namespace: &release.namespace,
            arguments: &[
                if is_template { &[] } else { std::slice::from_ref(&name) },
                &["--skip-tests".to_owned()],
                arguments,
            ]
            .concat(),
        };
        let given = if release.values.is_null() {
            json!({})
        } else {
            release.values.clone()
        };
        let scenario = Scenario {
            values: Some(Arc::new(ValuesFile {
                name: VALUES.to_owned(),
                bytes: given.to_string().into_bytes(),
                made_up: Vec::new(),
            })),
            is_offline: false,
            is_other_release: false,
        };
        let rendered = helm
            .render(&checked.as_ref().unwrap_or(chart).chart, &Replaced::new(), &scenario)
            .map_err(as_problem)?;
        let mut text = rendered.map_err(|complaint| {
            let problem = Problem::new(format!("Helm fails on its chart {}: {complaint}", release.chart.name));
            let lacking = chart.missing.values().map(|missing| missing.help.as_str()).min();
            problem.help(lacking.unwrap_or("see whether `helm template` renders it with the release's values"))
        })?;
        let mut objects = objects_in(&text)?;
        for (field, edits) in &release.post_renderers {
            text = self.post_render(text, edits).map_err(|problem| problem.at(field))?;
            objects = with_comments_of(objects, objects_in(&text)?);
        }
        for ReleaseObject { value, .. } in &mut objects {
            add_common_metadata(value, &release.common_metadata);
            *value = with_namespace(value, &release.namespace).unwrap_or(value.take());
        }
        Ok(objects.into())
    }

    fn post_render(&self, rendered: String, edits: &Value) -> Result<String, Problem> {
        let as_text = |patch: &Value| {
            if patch.is_string() {
                patch.clone()
            } else {
                patch.to_string().into()
            }
        };
        // Only these keys, so that no entry names a file or a URL.
        let entry = |one: &Value| json!({"target": one["target"], "patch": as_text(&one["patch"])});
        let merges = edits["patchesStrategicMerge"]
            .items()
            .iter()
            .map(|patch| json!({"patch": as_text(patch)}));
        let listed = |key: &str| edits[key].items().iter().map(entry);
        let patches: Value = listed("patches")
            .chain(merges)
            .chain(listed("patchesJson6902"))
            .collect();
        let kustomization = json!({"resources": ["all.yaml"], "patches": patches, "images": edits["images"]});
        let files = [
            ("kustomization.yaml", kustomization.to_string()),
            ("all.yaml", rendered),
        ];
        let files = files.map(|(name, text)| (joined("release", name), text.into_bytes()));
        let failure = |why: String| {
            Problem::new(format!("kustomize fails on its post-renderer: {why}")).help("correct its patches")
        };
        match self.renderer.kustomize(&files, "release") {
            Ok(Ok(output)) => Ok(String::from_utf8_lossy(&output).into_owned()),
            Ok(Err(words)) => Err(failure(complaint::of_kustomize(&words, [].iter()))),
            Err(error) => Err(failure(error.to_string())),
        }
    }
}

fn as_problem(finding: Finding) -> Problem {
    Problem::new(&finding.message).help(&finding.help)
}

fn archive_path(chart: &ChartReference) -> String {
    format!("charts/{}-0.tgz", chart.name.replace(['/', '\\'], "-"))
}

fn is_list_of_dependencies(path: &str) -> bool {
    [METADATA, REQUIREMENTS].contains(&path)
}

/// One entry for each chart that is listed, and is not under charts/.
fn lacking_dependencies<'f>(files: impl Iterator<Item = (&'f str, &'f [u8])> + Clone) -> Vec<Value> {
    let lists = files.clone().filter(|(path, _)| is_list_of_dependencies(path));
    let mut entries = umbrella::dependencies(lists.map(|(_, bytes)| String::from_utf8_lossy(bytes).into_owned()));
    let mut seen = HashSet::new();
    entries.retain(|entry| {
        let name = entry["name"].text();
        let is_its = |path: &str| {
            let rest = path
                .strip_prefix("charts/")
                .and_then(|inner| inner.strip_prefix(name))
                .unwrap_or_default();
            let version = rest.strip_prefix('-').map(|version| version.trim_start_matches('v'));
            rest.starts_with('/') || version.is_some_and(|version| version.starts_with(|c: char| c.is_ascii_digit()))
        };
        seen.insert(name.to_owned()) && !files.clone().any(|(path, _)| is_its(path))
    });
    entries
}

/// kustomize drops comments.
fn with_comments_of(before: Vec<ReleaseObject>, mut after: Vec<ReleaseObject>) -> Vec<ReleaseObject> {
    let commented = |object: ReleaseObject| Some((ObjectName::of(&object.value), object.skip_comment?));
    let mut comments: HashMap<_, _> = before.into_iter().filter_map(commented).collect();
    for object in &mut after {
        object.skip_comment = comments.remove(&ObjectName::of(&object.value));
    }
    after
}

fn objects_in(text: &str) -> Result<Vec<ReleaseObject>, Problem> {
    let read = |piece: yaml::split::Piece| {
        let body = &text[piece.body];
        let unreadable = |_| {
            Problem::new("its chart renders YAML that lbfix cannot read")
                .help("pipe `helm template` to lbfix to see where")
        };
        let source = helm_source(body).unwrap_or_default().trim();
        Ok((source, body, yaml::read(body).map_err(unreadable)?))
    };
    let documents: Vec<_> = yaml::split::split(text)
        .into_iter()
        .map(read)
        .collect::<Result<_, _>>()?;
    let skip_comments = skip_comment::names_in_render(&documents);
    let mut objects = Vec::new();
    for ((source, _, value), skip_comment) in documents.into_iter().zip(skip_comments) {
        let items = if is_list(&value) {
            value["items"].items().to_vec()
        } else {
            vec![value]
        };
        let with_template = |value| ReleaseObject {
            value,
            template: source.split_once('/').map(|(_, path)| path.to_owned()),
            skip_comment: skip_comment.clone(),
        };
        objects.extend(
            items
                .into_iter()
                .filter(Fields::is_kubernetes_object)
                .map(with_template),
        );
    }
    Ok(objects)
}
