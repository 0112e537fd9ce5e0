//! The ingress-nginx that a release installs, as far as its values show it.

use serde_json::{Value, json};

use super::{DEFAULT_CLASS, facts};
use crate::controllers::controller::NGINX;
use crate::deployers::{Release, stand_in};
use crate::engine::Stream;
use crate::k8s::view::{Field, Ingress, NginxValues};
use crate::k8s::workload::flags::{Flag, Flags, parse_bool};
use crate::model::{Fields, Id, Object, Path, Version};

/// Bitnami's chart has the values of upstream's `controller` at the top.
const BITNAMI_CHART: &str = "nginx-ingress-controller";

pub struct ChartRelease {
    pub object: Object,
    release: Release,
    /// In the shape of upstream's chart.
    values: Value,
    /// The field that names values which are not read, or patches of what the chart renders.
    pub other_values: Option<Path>,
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

/// Upstream's chart, or one made from it such as RKE2's.
pub fn is_controllers(release: &Release) -> bool {
    release.chart.name.ends_with(NGINX) || release.chart.name == BITNAMI_CHART
}

impl ChartRelease {
    pub fn all(stream: &Stream) -> Vec<Self> {
        let releases = stand_in::releases(stream).into_iter();
        releases
            .filter(|(_, release)| is_controllers(release))
            .map(|(object, release)| Self::of(stream, object, release))
            .collect()
    }

    fn of(stream: &Stream, object: Object, release: Release) -> Self {
        let values = match release.chart.name == BITNAMI_CHART {
            true => json!({"controller": release.values, "tcp": release.values["tcp"], "udp": release.values["udp"]}),
            false => release.values.clone(),
        };
        let pinned = release
            .chart
            .version_field
            .as_ref()
            .filter(|_| release.chart.name == NGINX);
        let pin = pinned.map(|(holder, field)| {
            let holder = holder.and_then(|number| stream.get(Id(number)));
            let written = release.chart.version.as_deref().unwrap_or("*");
            pin(
                holder.as_ref().unwrap_or(&object),
                field,
                written,
                NginxValues::new(&values),
            )
        });
        let other_values = release.field_beyond_values().cloned();
        Self {
            object,
            values,
            other_values,
            version: pin.as_ref().and_then(|pin| pin.release),
            pin,
            release,
        }
    }

    /// The field of its object that is closest to one of its values.
    pub fn field_of(&self, value: &Path) -> Path {
        let skipped = usize::from(self.release.chart.name == BITNAMI_CHART).min(value.0.len());
        self.release.field_of(&Path(value.0[skipped..].to_vec()))
    }

    /// Why some of its values are not read.
    pub fn why_unread(&self) -> Option<&str> {
        self.release.unread.first().map(|problem| problem.message.as_str())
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

    /// Whether the values give it the Ingresses that name no class.
    pub fn takes_classless(&self) -> bool {
        self.is_on(&["watchIngressWithoutClass"])
            || self.is_on(&["ingressClassResource", "default"])
            || self.flags().is_on("watch-ingress-without-class") == Some(true)
    }

    /// Whether it serves this Ingress, as far as the class goes.
    pub fn serves(&self, ingress: Ingress, class: &str) -> bool {
        let is_by_annotation = ingress.class_field().is_null() && self.class_annotation() == class;
        self.class_name() == class || is_by_annotation || (ingress.class().is_none() && self.takes_classless())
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
                &self.release.namespace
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

fn pin(object: &Object, field: &Path, written: &str, values: NginxValues) -> ChartPin {
    let given = |field: Field| (!field.is_null()).then(|| field.value().printed());
    let chart = newest_allowed(written);
    let of_chart = chart.and_then(|chart| facts().release_in(chart));
    let has_own_digest =
        !values.image_digest().is_present() && chart.is_some_and(|chart| chart >= facts().chart.digest_since);
    let of_tag =
        given(values.image_tag()).map(|tag| tag.parse().ok().filter(|release| facts().line(*release).is_some()));
    ChartPin {
        object: object.clone(),
        field: field.clone(),
        written: written.to_owned(),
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
