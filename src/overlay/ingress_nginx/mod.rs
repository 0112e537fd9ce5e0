//! Upgrades ingress-nginx when given a version. Unasked it changes nothing, and reports a controller that cannot
//! run on the target, one with a known vulnerability, and the project's retirement.

mod classes;
mod container;
mod health;
mod ingresses;
mod upgrade;
mod webhook;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Overlay, options};
use crate::controllers::controller::{self, Controller};
use crate::controllers::nginx::chart::ChartRelease;
use crate::controllers::nginx::facts;
use crate::engine::{Context, Task};
use crate::k8s::kinds;
use crate::k8s::target::Target;
use crate::model::{Finding, Kind, Object, Problem, Version, code, is_placeholder};
use crate::patch::source::Loader;
use health::Install;
use upgrade::Upgrade;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Options {
    /// The release to upgrade to, such as "1.15.1".
    version: Option<String>,
    /// Which controllers to upgrade; by default, all.
    target: Option<Target>,
    /// There may be no controller to upgrade.
    #[serde(default)]
    optional: bool,
    #[serde(skip)]
    release: Option<Version>,
}

impl Overlay for Options {
    const NAME: &'static str = "ingress-nginx";
    const MANUAL: &'static str = include_str!("../../../docs/overlays/ingress-nginx.md");
    const IS_AUTOMATIC: bool = true;
    const TASK: Option<Task> = Some(Task::UpgradeNginx);
    const READS: &'static [Kind] = kinds::workloads_and![
        kinds::APPLICATION,
        kinds::APPLICATION_SET,
        kinds::CONFIG_MAP,
        kinds::HELM_RELEASE,
        kinds::INGRESS,
        kinds::INGRESS_CLASS,
        kinds::JOB,
        kinds::OCI_REPOSITORY,
        kinds::SERVICE,
        kinds::VALIDATING_WEBHOOKS
    ];

    fn prepare(&mut self, _: &Loader) -> Result<(), Finding> {
        let Some(text) = &self.version else {
            let finding = options::bad("version", "is required: without it nothing is upgraded")
                .help("give one such as \"1.15.1\"");
            return if self.target.is_some() { Err(finding) } else { Ok(()) };
        };
        self.release = Some(parse_release(text)?);
        Ok(())
    }

    fn run(entries: &[Self], cx: &mut Context) {
        for entry in entries {
            entry.upgrade_all(cx);
        }
        let controllers = controller::named(cx.stream, controller::NGINX);
        let releases = ChartRelease::all(cx.stream).into_iter();
        let pins: Vec<_> = releases
            .filter(|release| cx.may_edit(&release.object))
            .filter_map(|release| release.pin)
            .collect();
        let installs: Vec<Install> = controllers
            .iter()
            .map(Install::of_controller)
            .chain(pins.iter().map(Install::of_chart))
            .collect();
        for install in &installs {
            health::review(install, cx.plan.kube_version)
                .into_iter()
                .for_each(|finding| cx.report(finding));
        }
        if let Some(first) = installs.iter().find(|install| !install.object.skips(Self::NAME)) {
            cx.report(health::retirement(first));
        }
    }
}

fn parse_release(text: &str) -> Result<Version, Finding> {
    let release = text.parse::<Version>().ok();
    let line = release.and_then(|release| facts().line(release));
    if let (Some(release), Some(line)) = (release, line) {
        let is_spelt_out = text.strip_prefix('v').unwrap_or(text) == release.to_string();
        if is_spelt_out && release <= line.last {
            return Ok(release);
        }
    }
    let nearest = line
        .or(facts().lines.last())
        .map(|line| format!("did you mean \"{}\"?", line.last));
    let problem = format!("{text:?} is not a release that lbfix can upgrade to");
    Err(options::bad("version", problem).help(nearest.unwrap_or_default()))
}

impl Options {
    fn upgrade_all(&self, cx: &mut Context) {
        let Some(to) = self.release else { return };
        let all = controller::named(cx.stream, controller::NGINX);
        let chosen = controller::selected(cx, &all, self.target.as_ref());
        if chosen.is_empty() && !self.optional {
            let workloads: Vec<Object> = all.iter().map(|controller| controller.workload.clone()).collect();
            let unmatched = self
                .target
                .as_ref()
                .map(|target| target.unmatched(cx, "ingress-nginx controller", &workloads));
            return cx.report(unmatched.unwrap_or_else(no_controller));
        }
        for controller in chosen
            .into_iter()
            .filter(|controller| !controller.workload.skips(Self::NAME))
        {
            let from = container::release(&controller);
            upgrade(cx, &Upgrade { controller, from, to }, &all);
        }
    }
}

fn no_controller() -> Finding {
    Finding::new(
        code::TARGET_UNMATCHED,
        "a version is given for ingress-nginx, but no such controller is in the input",
    )
    .help(
        "include its Deployment or DaemonSet; \
               F5's nginx/nginx-ingress is another product (`optional: true` allows none)",
    )
}

fn upgrade(cx: &mut Context, upgrade: &Upgrade, all: &[Controller]) {
    let cluster = cx.plan.kube_version;
    if let Some(problem) = refusal(upgrade, cluster) {
        let problem = problem.at(upgrade.controller.container().image());
        return cx.report(problem.into_finding(code::NGINX_CANNOT_UPGRADE, &upgrade.controller.workload));
    }
    let is_done = cx.fix(&format!("upgrades ingress-nginx to {}", upgrade.to), |edit| {
        let (new_flags, mut findings) = classes::keep_served(edit.stream, upgrade, all);
        findings.extend(container::upgrade(
            edit.draft(&upgrade.controller.workload),
            upgrade,
            new_flags,
        )?);
        findings.into_iter().for_each(|finding| edit.report(finding));
        webhook::upgrade(edit, upgrade, all.len() == 1, cluster)
    });
    if is_done {
        ingresses::review(cx, upgrade);
    }
}

/// Why the upgrade must not start.
fn refusal(upgrade: &Upgrade, cluster: Version) -> Option<Problem> {
    let to = upgrade.to;
    let image = upgrade.controller.image();
    // A fork may carry on past the last release that the data covers.
    let running = upgrade
        .from
        .or(image.version().filter(|tagged| tagged.major == to.major));
    if let Some(from) = running.filter(|from| *from > to) {
        let help = "give a later version, or a target that leaves this controller out";
        return Some(Problem::new(format!("it runs {from}, and lbfix does not downgrade to {to}")).help(help));
    }
    if let Some(reason) = facts().obstacle(to, cluster) {
        let help = health::upgrade_from(upgrade.from, cluster, false).unwrap_or("upgrade the cluster first".to_owned());
        let message = format!(
            "ingress-nginx {to} cannot run on Kubernetes {}: {reason}",
            cluster.line()
        );
        return Some(Problem::new(message).help(help));
    }
    let last_segment = image.repository.rsplit('/').next().unwrap_or_default();
    if last_segment.is_empty() || (image.tag.is_empty() && is_placeholder(last_segment)) {
        let problem = Problem::new("its image is blank or a placeholder, so there is no tag to change");
        return Some(problem.help("run lbfix after the step that fills it in"));
    }
    None
}
