//! What changed from one ingress-nginx release to the next, from overlays/ingress-nginx.yaml.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::k8s::workload::catalog::Releases;
use crate::model::Version;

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
    pub dots_in_strict_paths: Vec<Releases>,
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
    pub hsts_for_a_year: Version,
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
