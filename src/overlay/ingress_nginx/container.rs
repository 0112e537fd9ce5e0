//! The controller's own container: image, user, environment and flags.

use serde_json::json;

use super::upgrade::{NewFlag, Upgrade};
use crate::controllers::controller::Controller;
use crate::controllers::nginx::{RemovedFlag, facts};
use crate::engine::Draft;
use crate::k8s::view::{Container, Field, Workload};
use crate::k8s::workload::flags::{self, Flags, WordPosition};
use crate::k8s::workload::image::Image;
use crate::model::{Fields, Finding, Severity, Version, code};

const BINARY: &str = "/nginx-ingress-controller";

fn is_upstream(image: Image) -> bool {
    facts()
        .upstream_prefixes
        .iter()
        .any(|prefix| image.repository.starts_with(prefix))
}

/// The release, or for an untagged image under upstream's first name, the last one published there.
pub fn release(controller: &Controller) -> Option<Version> {
    let image = controller.image();
    let has_first_name = is_upstream(image) && image.is("nginx-ingress-controller*");
    controller.version.or(has_first_name.then_some(Version::new(0, 33, 0)))
}

pub fn upgrade(draft: &mut Draft, upgrade: &Upgrade, mut new_flags: Vec<NewFlag>) -> Result<Vec<Finding>, Finding> {
    draft.because(format!("upgrades ingress-nginx to {}", upgrade.to));
    let mut findings: Vec<Finding> = set_image(draft, upgrade)?.into_iter().collect();
    if upgrade.from.is_none() {
        let message =
            "its image does not tell which release it ran, so defaults that have changed since were not carried over";
        let help = "if it was a 0.x that served Ingresses without a class, add --watch-ingress-without-class";
        findings.push(
            upgrade
                .finding(code::NGINX_BEHAVIOUR, upgrade.container().image(), message)
                .help(help),
        );
    }
    if upgrade.to >= facts().user.since {
        run_as_new_user(draft, upgrade)?;
    }
    if upgrade.crosses(facts().since.strict_defaults) && upgrade.controller.flags.get("enable-metrics").is_none() {
        if is_scraped(&upgrade.controller) {
            new_flags.push(NewFlag::new(
                "--enable-metrics=true",
                "keeps the metrics that are scraped",
            ));
        } else {
            let finding = upgrade.finding(
                code::NGINX_BEHAVIOUR,
                upgrade.container().args(),
                format!("{} serves no metrics by default", upgrade.to),
            );
            findings.push(
                finding
                    .help("if you collect them, add --enable-metrics=true")
                    .with_severity(Severity::Note),
            );
        }
    }
    findings.extend(drop_removed_flags(draft, upgrade)?);
    add_flags(draft, upgrade, new_flags)?;
    Ok(findings)
}

/// A digest wins over the tag, so the old one has to go.
fn set_image(draft: &mut Draft, upgrade: &Upgrade) -> Result<Option<Finding>, Finding> {
    let old = upgrade.controller.image();
    let to = upgrade.to;
    if upgrade.controller.version == Some(to) {
        return Ok(None);
    }
    let upstream = upstream_image(old, to);
    // A rebuild that has always left the `v` off its tags will do so again.
    let is_bare = upgrade.controller.version >= Some(facts().tag_prefix_since) && !old.tag.starts_with('v');
    let mirrored = format!("{}:{}{to}", old.repository, if is_bare { "" } else { "v" });
    draft.set(
        upgrade.container().image(),
        if is_upstream(old) { &*upstream } else { &mirrored },
    )?;
    let finding = |message: &str| upgrade.finding(code::NGINX_IMAGE, upgrade.container().image(), message);
    if !is_upstream(old) {
        let message = format!("the image stays on your mirror, which must have {mirrored}");
        return Ok(Some(finding(&message).help(format!("copy {upstream} there"))));
    }
    let unpinned = finding("the old digest would have kept the old binary, so the image is no longer pinned");
    let unpinned = unpinned.help(format!("to pin it again, append the digest of {upstream}"));
    Ok((!old.digest.is_empty()).then(|| unpinned.with_severity(Severity::Note)))
}

/// The newest registry has the older releases too, so an image that is there already stays there.
fn upstream_image(old: Image, to: Version) -> String {
    let variant = if old.repository.ends_with("-chroot") {
        "-chroot"
    } else {
        ""
    };
    let mut repositories = facts().repositories.iter();
    let published =
        repositories.find(|repository| repository.from <= to || old.repository.starts_with(&repository.name));
    format!(
        "{}{variant}:v{to}",
        published.map_or(old.repository, |repository| &repository.name)
    )
}

/// The new image crashes as the old user, and its binaries carry a file capability that the pod must allow.
fn run_as_new_user(draft: &mut Draft, upgrade: &Upgrade) -> Result<(), Finding> {
    let user = &facts().user;
    let container = upgrade.container();
    let security = container.security_context();
    let pod = Workload::of(&upgrade.controller.workload).pod();
    let own_user = security.run_as_user();
    let pod_user = pod.security_context().run_as_user();
    let inherits_old_user = own_user.is_null() && *pod_user.value() == user.old;
    if inherits_old_user || *own_user.value() == user.old {
        // The pod's user is that of its other containers too.
        let field = if inherits_old_user && pod.containers().count() == 1 {
            pod_user
        } else {
            own_user
        };
        draft
            .because(format!("the new image runs only as user {}", user.new))
            .set(field, user.new)?;
    }

    let covers_binding = |capabilities: Field| {
        capabilities
            .texts()
            .any(|name| name.eq_ignore_ascii_case("all") || name.ends_with("NET_BIND_SERVICE"))
    };
    if covers_binding(security.dropped_capabilities()) && !covers_binding(security.added_capabilities()) {
        draft.because("its binaries do not start without NET_BIND_SERVICE");
        draft.include(security.added_capabilities(), "NET_BIND_SERVICE")?;
    }
    for (name, field) in [("POD_NAME", "metadata.name"), ("POD_NAMESPACE", "metadata.namespace")] {
        if !container.env().any(|variable| variable.name().text() == name) {
            let variable = json!({"name": name, "valueFrom": {"fieldRef": {"fieldPath": field}}});
            draft
                .because(format!("it does not start without {name}"))
                .include(container.env_list(), variable)?;
        }
    }
    Ok(())
}

fn is_scraped(controller: &Controller) -> bool {
    let annotations = Workload::of(&controller.workload).template().annotations();
    let mut port_names = controller.container().ports().map(|port| port.name().text());
    annotations.get("prometheus.io/scrape").text() == "true"
        || port_names.any(|name| name.contains("metrics") || name.contains("prom"))
}

fn in_script(upgrade: &Upgrade, change: &str) -> Finding {
    let message =
        format!("its flags are inside a shell script, which lbfix does not edit, and the upgrade must {change}");
    upgrade
        .finding(code::NGINX_CANNOT_UPGRADE, upgrade.container().command(), message)
        .help("make that change by hand, or list the flags under `args`")
}

/// An unknown flag ends the process.
fn drop_removed_flags(draft: &mut Draft, upgrade: &Upgrade) -> Result<Vec<Finding>, Finding> {
    let mut findings = Vec::new();
    for flag in upgrade.controller.flags.0.iter().rev() {
        let is_this = |removed: &&RemovedFlag| removed.name == flag.name && removed.r#in.contains(upgrade.to);
        let Some(removed) = facts().removed_flags.iter().find(is_this) else {
            continue;
        };
        let Some(WordPosition { list, items }) = flag.position.clone() else {
            return Err(in_script(upgrade, &format!("remove --{}", flag.name)));
        };
        let list = list.of(upgrade.container());
        draft.because(match &removed.renamed {
            Some(name) => format!("--{} is now --{name}", flag.name),
            None => format!("--{} is gone and would stop it from starting", flag.name),
        });
        let words = draft.list(list)?;
        match &removed.renamed {
            Some(name) => words[items.start] = words[items.start].text().replacen(&flag.name, name, 1).into(),
            None => {
                words.drain(items);
            }
        }
        if let Some(loss) = &removed.loss
            && upgrade.controller.flags.is_on(&flag.name) == Some(true)
        {
            let message = format!("--{} is gone in {}, so {loss}", flag.name, upgrade.to);
            let finding = upgrade.finding(code::NGINX_BEHAVIOUR, list, message);
            findings.push(finding.help("check that you can do without it"));
        }
    }
    Ok(findings)
}

/// A flag that is there already gets the new value.
fn add_flags(draft: &mut Draft, upgrade: &Upgrade, new_flags: Vec<NewFlag>) -> Result<(), Finding> {
    let container = upgrade.container();
    for NewFlag { flag, purpose } in new_flags {
        let edited = Container::new(draft.get(container));
        let positions: Option<Vec<WordPosition>> = flags::words(edited).into_iter().map(|word| word.position).collect();
        let Some(positions) = positions else {
            return Err(in_script(upgrade, &format!("add {flag}")));
        };
        let name = flag.trim_start_matches('-').split('=').next().unwrap_or_default();
        let present = Flags::of(edited, "", None)
            .get(name)
            .and_then(|old| old.position.clone());
        draft.because(format!("--{name} {purpose}"));
        if let Some(WordPosition { list, items }) = present {
            draft.list(list.of(container))?.splice(items, [flag.into()]);
        } else if let Some(last) = positions.last() {
            draft.list(last.list.of(container))?.push(flag.into());
        } else {
            // Arguments replace the image's default ones, which start with the binary.
            draft.set(container.args(), json!([BINARY, flag]))?;
        }
    }
    Ok(())
}
