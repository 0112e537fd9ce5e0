//! Flux's Kustomization and HelmRelease.

use serde_json::{Value, json};

use super::folder::{FolderOrder, ManifestFilter};
use super::release::{ChartReference, Holder, Release, UNREAD, ValuesHome};
use super::variables::VariableSource;
use super::{DeployerReach, TargetCluster, named_hosts, values};
use crate::k8s::kinds;
use crate::model::{Fields, Path};

/// Of a map with a `sourceRef`.
pub fn source(spec: &Value) -> String {
    spec["sourceRef"]["name"].text().to_owned()
}

pub fn destination(spec: &Value) -> Option<TargetCluster> {
    let config = &spec["kubeConfig"];
    let name = config["secretRef"]["name"]
        .as_str()
        .or(config["configMapRef"]["name"].as_str())?;
    Some(TargetCluster::named(name.trim_end_matches("-kubeconfig")))
}

pub fn folder(kustomization: &Value) -> FolderOrder {
    let spec = &kustomization["spec"];
    let after_build = &spec["postBuild"];
    let variables = after_build.is_object().then(|| {
        let named = after_build["substituteFrom"]
            .items()
            .iter()
            .map(|from| match from["kind"].text() {
                "ConfigMap" => VariableSource::ConfigMap(from["name"].text().to_owned()),
                _ => VariableSource::Secret(from["name"].text().to_owned()),
            });
        named
            .chain([VariableSource::Inline(after_build["substitute"].clone())])
            .collect()
    });
    FolderOrder {
        source: source(spec),
        path: spec["path"].text().to_owned(),
        path_field: "spec.path".into(),
        edits_field: "spec".into(),
        stamps: json!({
            "namespace": spec["targetNamespace"],
            "namePrefix": spec["namePrefix"],
            "nameSuffix": spec["nameSuffix"],
        }),
        filter: ManifestFilter::recursive(),
        always_kustomizes: true,
        default_namespace: None,
        common_metadata: spec["commonMetadata"].clone(),
        unfollowed: None,
        variables,
    }
}

/// The order of the values is that of `ChartValuesFromReferences` in fluxcd/pkg, chartutil/values.go.
pub fn release(object: &Value, own_namespace: &str, reach: &dyn DeployerReach) -> Release {
    let (spec, own_name) = (&object["spec"], object["metadata"]["name"].text());
    let target = spec["targetNamespace"].as_str().filter(|target| !target.is_empty());
    let name = match (spec["releaseName"].as_str(), target) {
        (Some(name), _) => name.to_owned(),
        (None, Some(target)) => format!("{target}-{own_name}"),
        (None, None) => own_name.to_owned(),
    };
    let mut release = Release::new(
        &name,
        target.unwrap_or(own_namespace),
        "spec".into(),
        ChartReference::default(),
    );
    add_chart(&mut release, spec, own_namespace, reach);
    release.common_metadata = spec["commonMetadata"].clone();
    release.creates_namespace = target.is_some() && spec["install"]["createNamespace"] == true;

    let mut parameters = Vec::new();
    for (field, from) in spec["valuesFrom"].items_at("spec.valuesFrom") {
        let holder = Holder {
            kind: from["kind"].text(),
            namespace: own_namespace,
            name: from["name"].text(),
            key: from["valuesKey"].as_str().unwrap_or("values.yaml"),
        };
        match (Release::text_in(&holder, reach), from["targetPath"].as_str()) {
            (Some((text, _)), Some(path)) => parameters.push((field, path, text)),
            (Some((text, home)), None) => release.add_text(field, home, &holder.title(), &text),
            (None, Some(path)) if !named_hosts::may_steer(path) => parameters.push((field, path, UNREAD.to_owned())),
            (None, _) => release.note_missing(field, &holder.title()),
        }
    }
    release.add("spec.values".into(), ValuesHome::InPlace, spec["values"].clone());
    for (field, path, text) in parameters {
        release.set(field, path, values::as_helm_sets(&text.into()));
    }
    let renderers = spec["postRenderers"].items_at("spec.postRenderers");
    release.post_renderers = renderers
        .map(|(field, one)| (field, one["kustomize"].clone()))
        .collect();
    release
}

fn add_chart(release: &mut Release, spec: &Value, namespace: &str, reach: &dyn DeployerReach) {
    let reference = &spec["chartRef"];
    if reference.is_null() {
        let template = ChartTemplate {
            spec: &spec["chart"]["spec"],
            at: (None, "spec.chart.spec".into()),
            namespace,
        };
        return template.add_to(release, reach);
    }
    let (name, namespace) = (
        reference["name"].text(),
        reference["namespace"].as_str().unwrap_or(namespace),
    );
    release.chart = ChartReference::called(name);
    if reference["kind"] == "HelmChart" {
        if let Some((number, chart)) = reach.object(kinds::FLUX_CHART, namespace, name) {
            let template = ChartTemplate {
                spec: &chart["spec"],
                at: (Some(number), "spec".into()),
                namespace,
            };
            template.add_to(release, reach);
        }
    } else if let Some((number, repository)) = reach.object(kinds::OCI_REPOSITORY, namespace, name) {
        // A range wins over a tag.
        let fields = ["spec.ref.semver", "spec.ref.tag"].map(Path::from);
        let field = &fields[usize::from(fields[0].get(&repository).is_null())];
        let chart = ChartReference::called(repository["spec"]["url"].text());
        release.chart = chart.pinned(field.get(&repository), (Some(number), field.clone()));
    }
}

/// The spec of a HelmChart, which a HelmRelease may have in place.
struct ChartTemplate<'a> {
    spec: &'a Value,
    /// The number of its object, and its field there.
    at: (Option<usize>, Path),
    namespace: &'a str,
}

impl ChartTemplate<'_> {
    fn add_to(&self, release: &mut Release, reach: &dyn DeployerReach) {
        let (chart, from) = (self.spec["chart"].text(), &self.spec["sourceRef"]);
        release.chart = ChartReference::called(chart);
        // Flux ignores the version of a chart that it takes from a path.
        if chart.contains('/') || matches!(from["kind"].text(), "GitRepository" | "Bucket") {
            if let Some(folder) = reach.name_at(&source(self.spec), chart) {
                release.take_chart_in(&folder, reach);
                let field = if self.at.0.is_none() {
                    self.at.1.at("chart")
                } else {
                    "spec.chartRef".into()
                };
                release.chart.follows_version = Some(field).filter(|_| self.spec["reconcileStrategy"] != "Revision");
            }
        } else {
            let pin = (self.at.0, self.at.1.at("version"));
            release.chart = ChartReference::called(chart).pinned(&self.spec["version"], pin);
            let namespace = from["namespace"].as_str().unwrap_or(self.namespace);
            let repository = reach.object(kinds::HELM_REPOSITORY, namespace, from["name"].text());
            release.chart.repository = repository.map(|(_, found)| found["spec"]["url"].text().to_owned());
        }
        for path in self.spec["valuesFiles"].texts().chain(self.spec["valuesFile"].as_str()) {
            let is_local = release.chart.folder.is_some();
            match reach.name_at(&source(self.spec), path).filter(|_| is_local) {
                Some(name) => release.add_file(release.field.clone(), &name, false, reach),
                None if path == "values.yaml" || self.spec["ignoreMissingValuesFiles"] == true => {}
                None => release.note_missing(release.field.clone(), path),
            }
        }
    }
}
