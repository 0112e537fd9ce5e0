//! What is reported of a controller whether or not it is upgraded.

use super::container;
use crate::controllers::controller::Controller;
use crate::controllers::nginx::chart::ChartPin;
use crate::controllers::nginx::{Advisory, ReleaseLine, facts};
use crate::model::{Code, Finding, Object, Path, Severity, Version, code};
use crate::wording::{Command, listed};

const MOVE: &str = "move to another controller, or to Gateway API: `lbfix --check --enable gateway-api` shows what can";

/// A controller in the input, or one that a chart will install.
pub struct Install<'a> {
    pub object: &'a Object,
    field: Path,
    title: String,
    release: Option<Version>,
    has_webhook: bool,
    is_chart: bool,
}

impl<'a> Install<'a> {
    pub fn of_controller(controller: &'a Controller) -> Self {
        Self {
            object: &controller.workload,
            field: controller.container().image().path(),
            title: controller.title(),
            release: container::release(controller),
            has_webhook: controller.flags.non_empty("validating-webhook").is_some(),
            is_chart: false,
        }
    }

    pub fn of_chart(pin: &'a ChartPin) -> Self {
        let release = pin.release.map(|release| format!(" {release}")).unwrap_or_default();
        let remark = if pin.ignores_tag {
            ", whose digest wins over the tag in the values"
        } else {
            ""
        };
        Self {
            object: &pin.object,
            field: pin.field.clone(),
            title: format!("ingress-nginx{release} (chart {}{remark})", pin.written),
            release: pin.release,
            has_webhook: pin.has_webhook,
            is_chart: true,
        }
    }

    fn finding(&self, code: Code, message: String) -> Finding {
        self.object.finding(code, &self.field, message)
    }
}

pub fn review(install: &Install, cluster: Version) -> Vec<Finding> {
    let Some(release) = install.release else {
        return Vec::new();
    };
    fitness(install, release, cluster)
        .into_iter()
        .chain(vulnerabilities(install, release, cluster))
        .collect()
}

pub fn retirement(install: &Install) -> Finding {
    let message = format!(
        "ingress-nginx was retired in {} and gets no more fixes, not even for security",
        facts().retired
    );
    install.finding(code::NGINX_RETIRED, message).help(MOVE)
}

/// The step that leads from this release to the best one for the cluster, if that is an upgrade.
pub fn upgrade_from(release: Option<Version>, cluster: Version, is_chart: bool) -> Option<String> {
    facts()
        .best_after(release, cluster)
        .map(|line| advice(line, cluster, is_chart))
}

fn advice(line: &ReleaseLine, cluster: Version, is_chart: bool) -> String {
    let caveat = if !facts().is_mended(line.last) {
        format!(
            "; like every release that runs on Kubernetes {}, it has known vulnerabilities",
            cluster.line()
        )
    } else if line.oldest > cluster {
        format!(
            ", which has every security fix but was tested only from Kubernetes {} on",
            line.oldest.line()
        )
    } else {
        String::new()
    };
    if is_chart {
        return format!("move to chart {}{caveat}", facts().chart_of(line.last));
    }
    format!(
        "run with {}{caveat}",
        Command::set("ingress-nginx.version", &line.last.to_string())
    )
}

fn fitness(install: &Install, release: Version, cluster: Version) -> Option<Finding> {
    let name = &install.title;
    let remedy = upgrade_from(Some(release), cluster, install.is_chart);
    if let Some(reason) = facts().obstacle(release, cluster) {
        let message = format!("{name} cannot run on Kubernetes {}: {reason}", cluster.line());
        let help = remedy.unwrap_or("upgrade the cluster first, or go back to an older release by hand".to_owned());
        return Some(install.finding(code::NGINX_CANNOT_RUN, message).help(help));
    }
    let line = facts()
        .line(release)
        .filter(|line| !(line.oldest..=line.newest).contains(&cluster))?;
    let oldest = line.oldest.line();
    let newest = line.newest.line();
    let message = format!(
        "{name} was tested on Kubernetes {oldest} to {newest}, not on {}",
        cluster.line()
    );
    // A later release is no better tested on a cluster that is too old for this one.
    let help = remedy
        .filter(|_| cluster > line.newest)
        .unwrap_or("try it before production".to_owned());
    Some(install.finding(code::NGINX_UNTESTED, message).help(help))
}

/// One finding for each effect. It is a warning where a later release mends it, and else a note.
fn vulnerabilities(install: &Install, release: Version, cluster: Version) -> Vec<Finding> {
    let advisories: Vec<&Advisory> = facts().advisories_for(release).collect();
    let has_webhook = install.has_webhook;
    let report = |alike: &[&Advisory]| {
        let first = alike[0];
        let code = if first.webhook {
            code::NGINX_CVE_2025_1974
        } else {
            code::NGINX_ADVISORY
        };
        let effect = if !first.webhook {
            first.effect.clone()
        } else if has_webhook {
            format!("through its admission webhook, {}", first.effect)
        } else {
            "it is exposed as soon as its admission webhook is switched on".to_owned()
        };
        let message = format!(
            "{} has {}: {effect}",
            install.title,
            listed(alike.iter().map(|advisory| &advisory.id))
        );
        let help = if first.has_fix() {
            cure(release, cluster, install.is_chart)
        } else {
            format!("no release mends it; {MOVE}")
        };
        let is_urgent = first.has_fix() && (has_webhook || !first.webhook);
        let severity = if is_urgent { Severity::Warning } else { Severity::Note };
        install.finding(code, message).help(help).with_severity(severity)
    };
    advisories
        .chunk_by(|a, b| a.effect == b.effect && a.has_fix() == b.has_fix())
        .map(report)
        .collect()
}

fn cure(release: Version, cluster: Version, is_chart: bool) -> String {
    match facts().best_after(Some(release), cluster) {
        Some(line) if facts().is_mended(line.last) => advice(line, cluster, is_chart),
        _ => format!(
            "no release with every security fix runs on Kubernetes {}; upgrade the cluster first",
            cluster.line()
        ),
    }
}
