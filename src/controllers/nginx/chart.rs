//! The ingress-nginx that a Flux HelmRelease or an Argo CD Application installs from upstream's chart.

use serde_json::Value;

use super::{DEFAULT_CLASS, facts};
use crate::controllers::controller::NGINX;
use crate::engine::Stream;
use crate::k8s::kinds;
use crate::k8s::view::{Application, ApplicationSource, Field, NginxRelease, NginxValues, OciRepository};
use crate::k8s::workload::flags::{Flag, Flags, parse_bool};
use crate::model::{Fields, Kind, Object, Path, Step, Version};

pub const RELEASE_KINDS: [Kind; 3] = [kinds::HELM_RELEASE, kinds::APPLICATION, kinds::APPLICATION_SET];
/// No value of the chart lies deeper.
const DEEPEST_PARAMETER: usize = 8;

pub struct ChartRelease {
    pub object: Object,
    /// Those that the object itself gives.
    values: Value,
    pub values_field: Path,
    /// The field that names further values, in files or objects, or patches of what the chart renders.
    pub other_values: Option<Path>,
    namespace: String,
    /// The controller's. None if the input does not tell.
    pub version: Option<Version>,
    /// None if the input does not show the chart to be upstream's own.
    pub pin: Option<ChartPin>,
}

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

impl ChartRelease {
    /// Those among these objects of the `RELEASE_KINDS`.
    pub fn among(stream: &Stream, objects: &[Object]) -> Vec<Self> {
        let mut releases = Vec::new();
        for object in objects {
            if object.is(kinds::HELM_RELEASE) {
                releases.extend(Self::of_flux(stream, object));
            } else {
                let sources = Application::of(object)
                    .sources()
                    .filter(|source| is_the_chart(source.chart().text()));
                releases.extend(sources.map(|source| Self::of_argo(object, source)));
            }
        }
        releases
    }

    fn of_flux(stream: &Stream, release: &Object) -> Option<Self> {
        let view = NginxRelease::of(release);
        let pin = pin_of_flux(stream, release);
        if pin.is_none() && !view.chart().ends_with(NGINX) {
            return None;
        }
        Some(Self {
            object: release.clone(),
            values: view.values().value().clone(),
            values_field: view.values().path(),
            other_values: [view.values_from(), view.post_renderers()]
                .into_iter()
                .find(|field| !field.list().is_empty())
                .map(|field| field.path()),
            namespace: view
                .target_namespace()
                .as_str()
                .unwrap_or(release.namespace())
                .to_owned(),
            version: pin.as_ref().and_then(|pin| pin.release),
            pin,
        })
    }

    fn of_argo(application: &Object, source: ApplicationSource) -> Self {
        let (mut values, field) = if source.values().is_null() {
            // Argo CD reports text that is no YAML itself.
            (
                crate::yaml::read(source.values_text().text()).unwrap_or_default(),
                source.values_text(),
            )
        } else {
            (source.values().value().clone(), *source.values())
        };
        for (name, value) in source.parameters() {
            if let Some(path) = path_of_parameter(name) {
                path.put(&mut values, as_helm_sets(value));
            }
        }
        let pin = pin(application, source.target_revision(), NginxValues::new(&values));
        Self {
            object: application.clone(),
            values,
            values_field: field.path(),
            other_values: (!source.value_files().list().is_empty()).then(|| source.value_files().path()),
            namespace: Application::of(application).destination_namespace().text().to_owned(),
            version: pin.release,
            pin: Some(pin),
        }
    }

    pub fn values(&self) -> NginxValues<'_> {
        NginxValues::new(&self.values)
    }

    /// A switch under `controller`.
    pub fn is_on(&self, keys: &[&'static str]) -> bool {
        self.values().of_controller(keys).is_true()
    }

    pub fn class_name(&self) -> &str {
        self.values()
            .of_controller(&["ingressClassResource", "name"])
            .as_str()
            .unwrap_or(DEFAULT_CLASS)
    }

    /// The value of the class annotation that it serves.
    pub fn class_annotation(&self) -> &str {
        self.values()
            .of_controller(&["ingressClass"])
            .as_str()
            .unwrap_or(DEFAULT_CLASS)
    }

    /// Those of the controller's flags that bear on routing. From charts/ingress-nginx/templates/_params.tpl.
    pub fn flags(&self) -> Flags {
        let values = self.values();
        let mut flags = Vec::new();
        let scope = |key| values.of_controller(&["scope", key]).text();
        if self.is_on(&["scope", "enabled"]) {
            let namespace = if scope("namespace").is_empty() {
                &self.namespace
            } else {
                scope("namespace")
            };
            flags.push(("watch-namespace".to_owned(), namespace.to_owned()));
        } else {
            flags.push((
                "watch-namespace-selector".to_owned(),
                scope("namespaceSelector").to_owned(),
            ));
        }
        if self.pin.as_ref().is_some_and(|pin| pin.has_webhook) {
            flags.push(("validating-webhook".to_owned(), ":8443".to_owned()));
        }
        if let Some(is_on) = values.of_controller(&["enableAnnotationValidations"]).value().as_bool() {
            flags.push(("enable-annotation-validation".to_owned(), is_on.to_string()));
        }
        for protocol in ["tcp", "udp"] {
            if values.forwarded_ports(protocol).keys().next().is_some() {
                flags.push((
                    format!("{protocol}-services-configmap"),
                    format!("that `{protocol}` fills"),
                ));
            }
        }
        let mut flags: Vec<Flag> = flags
            .into_iter()
            .map(|(name, value)| Flag {
                name,
                value: Some(value),
                position: None,
            })
            .collect();
        // The chart writes a bare switch for an empty value.
        for (name, value) in values.map(&["extraArgs"]).entries() {
            let value = Some(value.printed()).filter(|text| !text.is_empty() && !value.is_null());
            flags.push(Flag {
                name: name.to_owned(),
                value,
                position: None,
            });
        }
        Flags(flags)
    }
}

/// As `--set` reads `a.b\.c[0]`. None for one that the chart cannot have.
fn path_of_parameter(name: &str) -> Option<Path> {
    let mut steps = Vec::new();
    for part in name.replace(r"\.", "\n").split('.') {
        let mut pieces = part.split('[');
        steps.push(Step::key(&pieces.next()?.replace('\n', ".")));
        for index in pieces {
            steps.push(Step::Index(index.strip_suffix(']')?.parse::<u8>().ok()?.into()));
        }
    }
    (steps.len() <= DEEPEST_PARAMETER).then_some(Path(steps))
}

/// The value that `--set` makes of a parameter.
fn as_helm_sets(parameter: Field) -> Value {
    match parameter.as_str() {
        Some("true") => true.into(),
        Some("false") => false.into(),
        Some(text) => match text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            Some(items) => items.split(',').collect(),
            None => text.replace(r"\,", ",").into(),
        },
        None => parameter.value().clone(),
    }
}

/// By its name, or its path in a registry.
fn is_the_chart(reference: &str) -> bool {
    reference.rsplit('/').next() == Some(NGINX)
}

fn pin_of_flux(stream: &Stream, release: &Object) -> Option<ChartPin> {
    let view = NginxRelease::of(release);
    let reference = view.chart_reference();
    if reference.is_null() {
        // Flux ignores the version of a chart that it takes from a path.
        return (view.chart() == NGINX).then(|| pin(release, view.chart_version(), view.values()));
    }
    let namespace = reference.namespace().as_str().unwrap_or(release.namespace());
    let source = stream
        .find(release, kinds::OCI_REPOSITORY, namespace, reference.name().text())
        .found()?;
    let repository = OciRepository::of(&source);
    is_the_chart(repository.url().text()).then(|| pin(&source, repository.version(), view.values()))
}

fn pin(object: &Object, version: Field, values: NginxValues) -> ChartPin {
    let given = |field: Field| (!field.is_null()).then(|| field.value().printed());
    let written = given(version).unwrap_or_else(|| "*".to_owned());
    let chart = newest_allowed(&written);
    let of_chart = chart.and_then(|chart| facts().release_in(chart));
    let has_own_digest =
        !values.image_digest().is_present() && chart.is_some_and(|chart| chart >= facts().chart.digest_since);
    let of_tag =
        given(values.image_tag()).map(|tag| tag.parse().ok().filter(|release| facts().line(*release).is_some()));
    ChartPin {
        object: object.clone(),
        field: version.path(),
        written,
        release: of_tag.filter(|_| !has_own_digest).unwrap_or(of_chart),
        ignores_tag: has_own_digest && of_tag.is_some_and(|tagged| tagged != of_chart),
        has_webhook: given(values.webhook_enabled()).and_then(|text| parse_bool(&text)) != Some(false),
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
