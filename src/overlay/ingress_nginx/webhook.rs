//! The controller's admission webhook and the Jobs that make its certificate.

use serde_json::json;

use super::upgrade::Upgrade;
use crate::controllers::nginx::facts;
use crate::engine::{Draft, Edit, Stream};
use crate::k8s::ingress::BETAS_GONE;
use crate::k8s::view::{Container, Service, Webhook, WebhookConfiguration, WebhookRule, Workload};
use crate::k8s::workload::WorkloadSummary;
use crate::k8s::workload::flags::Flags;
use crate::k8s::workload::image::Image;
use crate::k8s::{kinds, kubectl};
use crate::model::{Finding, Object, Purpose, Severity, Version, code};

/// `is_only` says that the input has no other ingress-nginx that a webhook could belong to.
pub fn upgrade(edit: &mut Edit, upgrade: &Upgrade, is_only: bool, cluster: Version) -> Result<(), Finding> {
    if upgrade.to < facts().since.ingress_v1 {
        return Ok(());
    }
    let stream = edit.stream;
    let workload = &upgrade.controller.workload;
    let related = |kind| {
        let mut objects = stream.of_kinds(&[kind]);
        objects.retain(|object| object.purpose == Purpose::Manifest && stream.are_related(workload, object));
        objects
    };
    let mut names = Vec::new();
    for configuration in related(kinds::VALIDATING_WEBHOOKS) {
        for webhook in WebhookConfiguration::of(&configuration).webhooks() {
            if belongs_to(stream, workload, &configuration, webhook, is_only) {
                names.extend(configuration.identities().into_iter().map(|(_, name)| name.to_owned()));
                move_to_v1(edit.draft(&configuration), webhook, cluster)?;
            }
        }
    }
    let pod = Workload::of(workload).pod();
    let is_mounted = |secret: &str| {
        pod.volumes()
            .any(|volume| volume.secret_name().as_str() == Some(secret))
    };
    let is_its = |flags: &Flags| {
        flags.value("secret-name").is_some_and(is_mounted)
            || flags
                .value("webhook-name")
                .is_some_and(|name| names.iter().any(|own| own == name))
            || flags
                .value("host")
                .is_some_and(|hosts| is_only && hosts.contains("nginx"))
    };
    for job in related(kinds::JOB)
        .iter()
        .filter(|job| job.namespace() == workload.namespace())
    {
        for container in Workload::of(job).containers() {
            if is_its(&Flags::of(container, job.namespace(), None)) {
                upgrade_job(edit, upgrade, job, container)?;
            }
        }
    }
    Ok(())
}

fn move_to_v1(draft: &mut Draft, webhook: Webhook, cluster: Version) -> Result<(), Finding> {
    draft.because("ingress-nginx 1.x validates only networking.k8s.io/v1 Ingresses");
    if webhook.service().value().is_object() {
        draft.set(webhook.service_path(), facts().webhook.path.as_str())?;
    }
    // The server sends the first version that it knows, and 1.x reads only v1.
    let review_versions = webhook.admission_review_versions();
    if review_versions.item(0).text() != "v1" {
        draft.set(review_versions, json!(["v1"]))?;
    }
    for rule in webhook.rules().filter(|rule| covers_ingresses(*rule)) {
        draft.set(rule.api_groups(), json!(["networking.k8s.io"]))?;
        draft.set(rule.api_versions(), json!(["v1"]))?;
    }
    // Or else an Ingress sent as v1beta1 would go unchecked.
    if cluster < BETAS_GONE && webhook.match_policy().text() == "Exact" {
        draft.set(webhook.match_policy(), "Equivalent")?;
    }
    Ok(())
}

fn upgrade_job(edit: &mut Edit, upgrade: &Upgrade, job: &Object, container: Container) -> Result<(), Finding> {
    let webhook = &facts().webhook;
    let image = Image::of(container);
    if image.is(&webhook.old_certificate_image) {
        return replace_certificate_tool(edit, job, container);
    }
    // The two tools share a name and some tags, so a renamed copy does not show which it is.
    let is_renamed = image.repository.ends_with("kube-webhook-certgen") && !image.repository.contains("ingress-nginx/");
    if is_renamed && upgrade.crosses(facts().since.ingress_v1) {
        let message = format!(
            "if its image is a copy of {}, it fails from Kubernetes 1.22 on",
            webhook.old_certificate_image
        );
        let finding = job.finding(code::NGINX_IMAGE, container.image(), message);
        edit.report(finding.help(format!("use a copy of {}", webhook.certificate_image)));
    }
    Ok(())
}

fn covers_ingresses(rule: WebhookRule) -> bool {
    rule.resources().texts().any(|resource| resource == "ingresses")
}

fn belongs_to(stream: &Stream, workload: &Object, configuration: &Object, webhook: Webhook, is_only: bool) -> bool {
    if !webhook.rules().any(covers_ingresses) {
        return false;
    }
    let reference = webhook.service();
    let lookup = stream.find(
        configuration,
        kinds::SERVICE,
        reference.namespace().text(),
        reference.name().text(),
    );
    let Some(service) = lookup.found() else {
        return is_only && webhook.name().text() == facts().webhook.name;
    };
    let selector = Service::of(&service).selector().value();
    service.namespace() == workload.namespace()
        && selector.is_object()
        && WorkloadSummary::of(workload).pod_labels.satisfy(selector)
}

fn replace_certificate_tool(edit: &mut Edit, job: &Object, container: Container) -> Result<(), Finding> {
    let at = container.image();
    let old = Image::of(container);
    let webhook = &facts().webhook;
    let registry = old
        .repository
        .strip_suffix(&webhook.old_certificate_image)
        .unwrap_or_default();
    let is_mirror = !matches!(registry, "" | "docker.io/" | "index.docker.io/");
    let path = webhook.certificate_image.split_once('/').map_or("", |(_, path)| path);
    let new = if is_mirror {
        format!("{registry}{path}")
    } else {
        webhook.certificate_image.clone()
    };
    edit.draft(job)
        .because("the old certificate tool uses an API that Kubernetes 1.22 removed")
        .set(at, new.as_str())?;
    if is_mirror {
        let finding = job.finding(
            code::NGINX_IMAGE,
            at,
            format!("the image stays on your mirror, which must have {new}"),
        );
        edit.report(finding.help(format!("copy {} there", webhook.certificate_image)));
    }
    let finding = job.finding(
        code::NGINX_IMAGE,
        at,
        "its image changes, which the cluster refuses for an existing Job",
    );
    let help = format!(
        "if the old Job is still there, first run {}",
        kubectl::delete("job", job)
    );
    edit.report(finding.help(help).with_severity(Severity::Note));
    Ok(())
}
