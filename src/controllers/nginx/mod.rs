//! What changed from one ingress-nginx release to the next, and which Ingresses a controller serves.

pub mod chart;
pub mod locations;
pub mod pattern;

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use super::controller::{self, Controller};
use crate::engine::Stream;
use crate::k8s::view::{HttpPath, Ingress};
use crate::k8s::workload::catalog::Releases;
use crate::k8s::workload::flags::parse_bool;
use crate::k8s::{ingress, kinds};
use crate::model::{Fields, Object, Problem, Version, is_whole_placeholder};

pub const DEFAULT_CLASS: &str = "nginx";
/// Of its annotations, unless `--annotations-prefix` gives another.
pub const NGINX_PREFIX: &str = "nginx.ingress.kubernetes.io";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct NginxReleases {
    pub retired: String,
    pub repositories: Vec<Repository>,
    pub tag_prefix_since: Version,
    pub upstream_prefixes: Vec<String>,
    pub lines: Vec<ReleaseLine>,
    pub chart: ChartReleases,
    limits: Vec<Limit>,
    advisories: Vec<Advisory>,
    pub user: ImageUser,
    pub removed_flags: Vec<RemovedFlag>,
    pub removed_annotations: Vec<RemovedAnnotations>,
    pub snippets: Vec<String>,
    pub references: Vec<String>,
    pub since: Since,
    dots_in_strict_paths: Vec<Releases>,
    pub webhook: WebhookFacts,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Repository {
    pub from: Version,
    pub name: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReleaseLine {
    pub last: Version,
    pub oldest: Version,
    pub newest: Version,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ChartReleases {
    in_step_since: Version,
    pub digest_since: Version,
    /// A chart and its release.
    earlier: Vec<(Version, Version)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Limit {
    releases: Releases,
    clusters: Releases,
    reason: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Advisory {
    pub id: String,
    pub effect: String,
    /// It needs the admission webhook.
    #[serde(default)]
    pub webhook: bool,
    from: Option<Version>,
    fixed_in: Vec<Version>,
}

impl Advisory {
    pub fn has_fix(&self) -> bool {
        !self.fixed_in.is_empty()
    }

    fn affects(&self, release: Version) -> bool {
        let is_mended_in_line = |fix: &Version| release >= *fix && release.without_patch() == fix.without_patch();
        let is_past_all_fixes = self.fixed_in.iter().max().is_some_and(|last| release >= *last);
        release.is_within(self.from, None) && !is_past_all_fixes && !self.fixed_in.iter().any(is_mended_in_line)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ImageUser {
    pub since: Version,
    pub old: u32,
    pub new: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RemovedFlag {
    pub name: String,
    pub r#in: Releases,
    pub renamed: Option<String>,
    pub loss: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RemovedAnnotations {
    pub since: Version,
    pub names: Vec<String>,
    pub instead: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Since {
    pub capture_groups: Version,
    pub distrusts_forwarded_headers: Version,
    pub ingress_v1: Version,
    pub class_by_name: Version,
    pub snippets_off: Version,
    pub strict_defaults: Version,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct WebhookFacts {
    pub name: String,
    pub path: String,
    pub old_certificate_image: String,
    pub certificate_image: String,
}

pub fn facts() -> &'static NginxReleases {
    static FACTS: LazyLock<NginxReleases> =
        LazyLock::new(|| crate::data::load(include_str!("../../../overlays/ingress-nginx.yaml")));
    &FACTS
}

impl NginxReleases {
    pub fn line(&self, release: Version) -> Option<&ReleaseLine> {
        self.lines
            .iter()
            .find(|line| line.last.without_patch() == release.without_patch())
    }

    /// The release in the newest chart that is no newer than this one.
    pub fn release_in(&self, chart: Version) -> Option<Version> {
        if chart < self.chart.in_step_since {
            return self
                .chart
                .earlier
                .iter()
                .rfind(|(first, _)| *first <= chart)
                .map(|(_, release)| *release);
        }
        let release = Some(Version { major: 1, ..chart }).filter(|_| chart.major == self.chart.in_step_since.major)?;
        Some(
            self.lines
                .iter()
                .rfind(|line| line.last.without_patch() <= release)?
                .last
                .min(release),
        )
    }

    /// The first chart that installs the release.
    pub fn chart_of(&self, release: Version) -> Version {
        let earlier = self.chart.earlier.iter().find(|(_, own)| *own == release);
        earlier.map_or(
            Version {
                major: self.chart.in_step_since.major,
                ..release
            },
            |(chart, _)| *chart,
        )
    }

    /// Why the release cannot work on the cluster, if it cannot.
    pub fn obstacle(&self, release: Version, cluster: Version) -> Option<&str> {
        let limit = self
            .limits
            .iter()
            .find(|limit| limit.releases.contains(release) && limit.clusters.contains(cluster));
        limit.map(|limit| limit.reason.as_str())
    }

    pub fn advisories_for(&self, release: Version) -> impl Iterator<Item = &Advisory> {
        self.advisories.iter().filter(move |advisory| advisory.affects(release))
    }

    /// Whether it has every security fix that upstream made.
    pub fn is_mended(&self, release: Version) -> bool {
        !self.advisories_for(release).any(Advisory::has_fix)
    }

    /// The line to move to: of those after `release` that run on the cluster, a mended one if there is any. Of these,
    /// the newest that was tested on a cluster no newer than this one, or else the oldest.
    pub fn best_after(&self, release: Option<Version>, cluster: Version) -> Option<&ReleaseLine> {
        let is_open = |line: &&ReleaseLine| Some(line.last) > release && self.obstacle(line.last, cluster).is_none();
        let mut lines: Vec<&ReleaseLine> = self.lines.iter().filter(is_open).collect();
        if lines.iter().any(|line| self.is_mended(line.last)) {
            lines.retain(|line| self.is_mended(line.last));
        }
        lines
            .iter()
            .rfind(|line| line.oldest <= cluster)
            .or(lines.first())
            .copied()
    }
}

/// Why the admission webhook of this release refuses the path, if it does. `settings` is the data of its ConfigMap.
pub fn refused_path(release: Version, settings: &Value, entry: HttpPath) -> Option<Problem> {
    let path = entry.url_path().text();
    let allows_dots = || {
        facts()
            .dots_in_strict_paths
            .iter()
            .any(|releases| releases.contains(release))
    };
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/_-".contains(c) || (c == '.' && allows_dots());
    let is_filled_in_later = || path.contains("${") || path.contains("{{") || is_whole_placeholder(path);
    if !entry.is_literal() || path.chars().all(is_plain) || is_filled_in_later() {
        return None;
    }
    if release < facts().since.strict_defaults
        || parse_bool(settings["strict-validate-path-type"].text()) == Some(false)
    {
        return None;
    }
    let path_type = entry.path_type().text();
    let message = format!(
        "the admission webhook of ingress-nginx {release} refuses the path {path} under pathType {path_type}, \
         so the Ingress is not created and its requests get 404"
    );
    let help = "use `pathType: ImplementationSpecific`, which it matches as a prefix, or under use-regex as a pattern";
    Some(Problem::new(message).at(entry.url_path()).help(help))
}

/// Whether it is an ingress-nginx that is known to be 1.x, which needs an IngressClass and reads only v1 Ingresses.
pub fn is_v1(controller: &Controller) -> bool {
    controller.is(controller::NGINX) && controller.version >= Some(facts().since.ingress_v1)
}

/// Whether the controller serves the Ingress, or may, where the input does not show the class.
pub fn may_serve(stream: &Stream, controller: &Controller, ingress: &Object) -> bool {
    let is_watched = controller
        .watched_namespace()
        .is_none_or(|watched| !ingress::is_outside(stream, ingress, watched));
    let view = Ingress::of(ingress);
    let is_its = match (view.class_field().as_str(), view.class_annotation().as_str()) {
        (Some(name), _) => match stream.find_near(ingress, kinds::INGRESS_CLASS, name).found() {
            Some(class) => controller.serves_class(&class),
            None => controller.class_name() == Some(name),
        },
        (None, Some(name)) => controller.class_name() == Some(name),
        (None, None) => {
            controller.class_name() == Some(DEFAULT_CLASS)
                || controller.flags.is_on("watch-ingress-without-class") == Some(true)
        }
    };
    is_watched && is_its && stream.are_related(&controller.workload, ingress)
}
