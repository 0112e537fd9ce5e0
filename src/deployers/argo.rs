//! Argo CD's Application.

use serde_json::{Value, json};

use super::folder::{FolderOrder, ManifestFilter};
use super::release::{ChartReference, Release, ValuesHome};
use super::{DeployerReach, KnownBy, Order, TargetCluster, values};
use crate::model::file_names::{joined, normalised};
use crate::model::{Fields, Path, Problem, is_placeholder};

/// And without a user or a password.
fn without_scheme(url: &str) -> &str {
    let place = url.rsplit("://").next().unwrap_or(url);
    place.rsplit('@').next().unwrap_or(place)
}

/// The spellings of one repository's URL give one text.
pub fn source(url: &str) -> String {
    let place = without_scheme(url).replace(':', "/");
    place.trim_end_matches('/').trim_end_matches(".git").to_lowercase()
}

/// Argo CD ignores `source` beside `sources`.
fn sources<'v>(spec: &'v Value, field: &Path) -> Vec<(Path, &'v Value)> {
    let many: Vec<_> = spec["sources"].items_at(field.at("sources")).collect();
    if many.is_empty() && spec["source"].is_object() {
        vec![(field.at("source"), &spec["source"])]
    } else {
        many
    }
}

pub fn paths(spec: &Value) -> Vec<(String, &str)> {
    let sources = sources(spec, &Path::default()).into_iter();
    sources
        .filter_map(|(_, one)| Some((source(one["repoURL"].text()), one["path"].as_str()?)))
        .collect()
}

pub fn destination(spec: &Value) -> Option<TargetCluster> {
    let to = &spec["destination"];
    let (name, known_by) = match to["name"].as_str().filter(|name| !name.is_empty()) {
        Some(name) => (name.to_owned(), KnownBy::Name),
        None => (
            without_scheme(to["server"].as_str()?)
                .trim_end_matches('/')
                .to_lowercase(),
            KnownBy::Address,
        ),
    };
    let is_local = name.is_empty() || name == "in-cluster" || name.starts_with("kubernetes.default");
    (!is_local && !is_placeholder(&name)).then_some(TargetCluster { name, known_by })
}

/// `field` is that of the Application's spec.
pub fn orders(object: &Value, field: &Path, reach: &dyn DeployerReach) -> Vec<Order> {
    let spec = field.get(object);
    let application = Application {
        name: object["metadata"]["name"].text(),
        namespace: spec["destination"]["namespace"]
            .as_str()
            .filter(|name| !name.is_empty()),
        sources: sources(spec, field),
        reach,
    };
    let order = |(field, one): &(Path, &Value)| application.order(field, one);
    application.sources.iter().filter_map(order).collect()
}

struct Application<'a> {
    name: &'a str,
    namespace: Option<&'a str>,
    sources: Vec<(Path, &'a Value)>,
    reach: &'a dyn DeployerReach,
}

impl Application<'_> {
    /// None for a source that only lends its files to another.
    fn order(&self, field: &Path, one: &Value) -> Option<Order> {
        let url = one["repoURL"].text();
        let name = one["helm"]["releaseName"].as_str().unwrap_or(self.name);
        let release = |chart| Release::new(name, self.namespace.unwrap_or("default"), field.clone(), chart);
        let pin = |chart: ChartReference| chart.pinned(&one["targetRevision"], (None, field.at("targetRevision")));
        if let Some(chart) = one["chart"].as_str().filter(|chart| !chart.is_empty()) {
            let scheme = if url.contains("://") { "" } else { "oci://" };
            let mut chart = ChartReference::called(&format!("{scheme}{}/{chart}", url.trim_end_matches('/')));
            chart.repository = chart.repository.or(Some(url.to_owned()));
            return Some(self.install(release(pin(chart)), one));
        }
        if url.starts_with("oci://") && one["helm"].is_object() {
            return Some(self.install(release(pin(ChartReference::called(url))), one));
        }
        let path = one["path"].as_str()?;
        let mut of_path = release(ChartReference::called(path));
        let folder = self.reach.name_at(&source(url), path);
        let (overrides, mut one) = (self.overrides_in(folder.as_deref()), one.clone());
        values::merge(&mut one, &overrides);
        let is_chart =
            folder.is_some_and(|folder| one["kustomize"].is_null() && of_path.take_chart_in(&folder, self.reach));
        let mut edits = overrides["kustomize"].fields().map(|(key, _)| key.as_str());
        let unfollowed = if one["plugin"].is_object() {
            let problem = Problem::new("a plugin of Argo CD makes its objects").at(field.at("plugin"));
            Some(problem.help("pipe what the plugin prints to lbfix"))
        } else {
            let problem = Problem::new("an .argocd-source.yaml in its folder changes its build").at(field.at("path"));
            edits
                .any(|key| !["images", "replicas"].contains(&key))
                .then(|| problem.help("put those settings into the Application"))
        };
        Some(if is_chart || one["helm"].is_object() {
            of_path.unread.extend(unfollowed);
            self.install(of_path, &one)
        } else {
            Order::Apply(FolderOrder {
                unfollowed: unfollowed.map(Box::new),
                ..self.folder(field, &one, path)
            })
        })
    }

    /// What the files in a source's folder lay over it. From `mergeSourceParameters` in reposerver/repository.
    fn overrides_in(&self, folder: Option<&str>) -> Value {
        let mut all = json!({});
        for file in [
            ".argocd-source.yaml".to_owned(),
            format!(".argocd-source-{}.yaml", self.name),
        ] {
            let text = folder.and_then(|folder| self.reach.text(&joined(folder, &file)));
            let read = text.and_then(|text| values::read(&text).ok()).filter(Value::is_object);
            read.inspect(|read| values::merge(&mut all, read));
        }
        all
    }

    fn folder(&self, field: &Path, one: &Value, path: &str) -> FolderOrder {
        let (edits, directory) = (&one["kustomize"], &one["directory"]);
        let has_selectors = edits["labelWithoutSelector"] != true;
        FolderOrder {
            source: source(one["repoURL"].text()),
            path: path.to_owned(),
            path_field: field.at("path"),
            edits_field: field.at("kustomize"),
            stamps: json!({
                "namespace": edits["namespace"],
                "namePrefix": edits["namePrefix"],
                "nameSuffix": edits["nameSuffix"],
                "commonAnnotations": edits["commonAnnotations"],
                "labels": [{
                    "pairs": edits["commonLabels"],
                    "includeSelectors": has_selectors,
                    "includeTemplates": edits["labelIncludeTemplates"],
                }],
            }),
            filter: ManifestFilter::of_directory(
                directory["recurse"] == true,
                directory["include"].text(),
                directory["exclude"].text(),
            ),
            always_kustomizes: false,
            default_namespace: self.namespace.map(str::to_owned),
            common_metadata: Value::Null,
            variables: None,
            unfollowed: None,
        }
    }

    fn install(&self, mut release: Release, one: &Value) -> Order {
        let (helm, field) = (&one["helm"], release.field.at("helm"));
        let is_optional = helm["ignoreMissingValueFiles"] == true;
        for (field, path) in helm["valueFiles"].items_at(field.at("valueFiles")) {
            match self.file_named(path.text(), &release) {
                Some(name) => release.add_file(field, &name, is_optional, self.reach),
                None if is_optional || path == "values.yaml" => {}
                // A URL's user or query may be a token.
                None if path.text().contains("://") => release.note_missing(field, "a remote file"),
                None => release.note_missing(field, path.text()),
            }
        }
        match helm["values"].as_str() {
            Some(text) if helm["valuesObject"].is_null() => {
                release.add_text(field.at("values"), ValuesHome::Text, "the text of its values", text);
            }
            _ => release.add(
                field.at("valuesObject"),
                ValuesHome::InPlace,
                helm["valuesObject"].clone(),
            ),
        }
        for (field, parameter) in helm["parameters"].items_at(field.at("parameters")) {
            let value = match parameter["forceString"] == true {
                true => parameter["value"].clone(),
                false => values::as_helm_sets(&parameter["value"]),
            };
            release.set(field, parameter["name"].text(), value);
        }
        if !helm["fileParameters"].items().is_empty() {
            let problem = Problem::new("lbfix does not read its fileParameters");
            release.unread.push(
                problem
                    .at(field.at("fileParameters"))
                    .help("give them in a values file"),
            );
        }
        Order::Install(release)
    }

    /// `$name/` starts at the root of the source with that `ref`, and `/` at that of the chart's own.
    fn file_named(&self, path: &str, release: &Release) -> Option<String> {
        if let Some((reference, rest)) = path.strip_prefix('$').and_then(|rest| rest.split_once('/')) {
            let (_, lender) = self.sources.iter().find(|(_, other)| other["ref"] == reference)?;
            return self.reach.name_at(&source(lender["repoURL"].text()), rest);
        }
        let folder = release.chart.folder.as_ref().filter(|_| !path.contains("://"))?;
        match path.starts_with('/') {
            true => self.reach.name_at("", path),
            false => Some(normalised(&joined(folder, path))),
        }
    }
}
