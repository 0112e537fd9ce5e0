//! The ingress-nginx that a Flux HelmRelease or an Argo CD Application installs from upstream's chart.

use serde_json::Value;

use super::facts;
use crate::controllers::controller::NGINX;
use crate::engine::Stream;
use crate::k8s::kinds;
use crate::k8s::view::{Application, ApplicationSource, Field, NginxRelease, NginxValues, OciRepository};
use crate::k8s::workload::flags::parse_bool;
use crate::model::{Fields, Object, Path, Version};

pub struct ChartPin {
    /// The object and field that give the chart's version.
    pub object: Object,
    pub field: Path,
    /// The version or range, as it is written.
    pub written: String,
    /// None if the input does not tell.
    pub release: Option<Version>,
    /// The values give a tag, over which the chart's own digest wins.
    pub ignores_tag: bool,
    pub has_webhook: bool,
}

/// The values that decide which controller runs, and how exposed it is.
#[derive(Default)]
struct ImageValues {
    tag: Option<String>,
    has_digest: bool,
    webhook: Option<bool>,
}

impl ImageValues {
    /// Later ones win.
    fn lay_over(&mut self, tag: Option<Field>, digest: Option<Field>, webhook: Option<Field>) {
        let given = |field: Option<Field>| {
            field
                .filter(|field| !field.is_null())
                .map(|field| field.value().printed())
        };
        self.tag = given(tag).or(self.tag.take());
        self.has_digest |= digest.is_some_and(Field::is_present);
        self.webhook = given(webhook).and_then(|text| parse_bool(&text)).or(self.webhook);
    }

    fn read(&mut self, values: NginxValues) {
        self.lay_over(
            Some(values.image_tag()),
            Some(values.image_digest()),
            Some(values.webhook_enabled()),
        );
    }
}

pub fn pins(stream: &Stream, objects: &[Object]) -> Vec<ChartPin> {
    let mut pins = Vec::new();
    for object in objects {
        if object.is(kinds::HELM_RELEASE) {
            pins.extend(of_flux(stream, object));
        } else {
            let sources = Application::of(object)
                .sources()
                .filter(|source| is_the_chart(source.chart().text()));
            pins.extend(sources.map(|source| pin(object, source.target_revision(), &values_of_argo(source))));
        }
    }
    pins
}

/// By its name, or its path in a registry.
fn is_the_chart(reference: &str) -> bool {
    reference.rsplit('/').next() == Some(NGINX)
}

fn of_flux(stream: &Stream, release: &Object) -> Option<ChartPin> {
    let view = NginxRelease::of(release);
    let mut values = ImageValues::default();
    values.read(view.values());
    let reference = view.chart_reference();
    if reference.is_null() {
        // Flux ignores the version of a chart that it takes from a path.
        return (view.chart() == NGINX).then(|| pin(release, view.chart_version(), &values));
    }
    let namespace = reference.namespace().as_str().unwrap_or(release.namespace());
    let source = stream
        .find(release, kinds::OCI_REPOSITORY, namespace, reference.name().text())
        .found()?;
    let repository = OciRepository::of(&source);
    is_the_chart(repository.url().text()).then(|| pin(&source, repository.version(), &values))
}

fn values_of_argo(source: ApplicationSource) -> ImageValues {
    let mut values = ImageValues::default();
    // Argo CD reports text that is no YAML itself.
    let from_text: Value = crate::yaml::read(source.values_text().text()).unwrap_or_default();
    values.read(if source.values().is_null() {
        NginxValues::new(&from_text)
    } else {
        source.values()
    });
    let [tag, digest, webhook] = ["image.tag", "image.digest", "admissionWebhooks.enabled"]
        .map(|name| source.parameter(&format!("controller.{name}")));
    values.lay_over(tag, digest, webhook);
    values
}

fn pin(object: &Object, version: Field, values: &ImageValues) -> ChartPin {
    let written = if version.is_null() {
        "*".to_owned()
    } else {
        version.value().printed()
    };
    let chart = newest_allowed(&written);
    let of_chart = chart.and_then(|chart| facts().release_in(chart));
    let has_own_digest = !values.has_digest && chart.is_some_and(|chart| chart >= facts().chart.digest_since);
    let of_tag = values
        .tag
        .as_ref()
        .map(|tag| tag.parse().ok().filter(|release| facts().line(*release).is_some()));
    ChartPin {
        object: object.clone(),
        field: version.path(),
        written,
        release: of_tag.filter(|_| !has_own_digest).unwrap_or(of_chart),
        ignores_tag: has_own_digest && of_tag.is_some_and(|tagged| tagged != of_chart),
        has_webhook: values.webhook != Some(false),
    }
}

/// For a version, or a range such as `4.11.x`, `~4.11.3` or `^4`. None for any other range.
fn newest_allowed(constraint: &str) -> Option<Version> {
    let constraint = constraint.trim();
    let text = constraint.trim_start_matches(['~', '^', '=', 'v']);
    let fixed = text
        .split('-')
        .next()?
        .split('.')
        .take_while(|part| !matches!(*part, "x" | "X" | "*"));
    let fixed: Vec<u32> = fixed.map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let most_fixed = match constraint.chars().next() {
        Some('^') => 1,
        Some('~') => 2,
        _ => 3,
    };
    let part = |index: usize| {
        fixed
            .get(index)
            .copied()
            .filter(|_| index < most_fixed)
            .unwrap_or(u32::MAX)
    };
    Some(Version::new(*fixed.first()?, part(1), part(2)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_stands_for_its_newest_chart() {
        let release = |constraint| Some(facts().release_in(newest_allowed(constraint)?)?.to_string());
        let known = [
            ("4.11.3", "1.11.3"),
            ("v4.0.13", "1.1.0"),
            ("4.11.x", "1.11.8"),
            ("~4.7.1", "1.8.5"),
            ("3.*", "0.51.0"),
            ("^4.0.1", "1.15.1"),
        ];
        for (constraint, wanted) in known {
            assert_eq!(release(constraint).as_deref(), Some(wanted), "{constraint}");
        }
        for constraint in ["*", ">=4.0.0 <5", "${VERSION}", "1.41.3", "5.0.0", ""] {
            assert_eq!(release(constraint), None, "{constraint}");
        }
    }
}
