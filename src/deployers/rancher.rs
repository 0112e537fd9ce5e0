//! The HelmChart and HelmChartConfig of k3s and RKE2.

use serde_json::Value;

use super::release::{ChartReference, Holder, Release, ValuesHome};
use super::{DeployerReach, values};
use crate::k8s::kinds;
use crate::model::{Fields, Path};

/// A HelmChartConfig adds to the HelmChart of its name. It is a release by itself if the distribution ships that one.
pub fn release(object: &Value, namespace: &str, reach: &dyn DeployerReach) -> Option<Release> {
    let (spec, name) = (&object["spec"], object["metadata"]["name"].text());
    let is_config = object["kind"] == kinds::RANCHER_CHART_CONFIG.name;
    if is_config && reach.object(kinds::RANCHER_CHART, namespace, name).is_some() {
        return None;
    }
    let mut chart = ChartReference::called(spec["chart"].as_str().unwrap_or(name));
    if !is_config {
        chart = chart.pinned(&spec["version"], (None, "spec.version".into()));
        chart.repository = chart.repository.or(spec["repo"].as_str().map(str::to_owned));
    }
    let target = spec["targetNamespace"].as_str().unwrap_or(namespace);
    let mut release = Release::new(name, target, "spec".into(), chart);
    add_values(&mut release, spec, None, namespace, reach);
    if let Some((number, config)) = reach
        .object(kinds::RANCHER_CHART_CONFIG, namespace, name)
        .filter(|_| !is_config)
    {
        add_values(&mut release, &config["spec"], Some(number), namespace, reach);
    }
    for (key, value) in spec["set"].fields() {
        release.set(Path::from("spec.set").key(key), key, values::as_helm_sets(value));
    }
    Some(release)
}

/// `number` is that of the object with this spec, unless it is the release's own.
fn add_values(release: &mut Release, spec: &Value, number: Option<usize>, namespace: &str, reach: &dyn DeployerReach) {
    let home = |field: &'static str, own| number.map_or(own, |number| ValuesHome::Object(number, field.into()));
    let text = spec["valuesContent"].text();
    release.add_text(
        "spec.valuesContent".into(),
        home("spec.valuesContent", ValuesHome::Text),
        "valuesContent",
        text,
    );
    release.add(
        "spec.values".into(),
        home("spec.values", ValuesHome::InPlace),
        spec["values"].clone(),
    );
    for (field, secret) in spec["valuesSecrets"].items_at("spec.valuesSecrets") {
        for key in secret["keys"].texts() {
            let holder = Holder {
                kind: "Secret",
                namespace,
                name: secret["name"].text(),
                key,
            };
            match Release::text_in(&holder, reach) {
                Some((text, home)) => release.add_text(field.clone(), home, key, &text),
                None => release.note_missing(field.clone(), &holder.title()),
            }
        }
    }
}
