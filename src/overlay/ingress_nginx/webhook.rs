//! The controller's admission webhook and the Jobs that make its certificate.

use serde_json::{Value, json};

use super::Upgrade;
use crate::k8s::flags::Flags;
use crate::k8s::image::Image;
use crate::k8s::ingress::BETAS_GONE;
use crate::k8s::nginx::facts;
use crate::k8s::{kinds, kubectl, workload};
use crate::model::{Draft, Edit, Fields, Finding, Object, Path, Severity, Standing, Stream, Version, code};

/// `is_only` says that the input has no other ingress-nginx that a webhook could belong to.
pub fn upgrade(edit: &mut Edit, upgrade: &Upgrade, is_only: bool, cluster: Version) -> Result<(), Finding> {
    if upgrade.to < facts().since.ingress_v1 {
        return Ok(());
    }
    let (stream, workload) = (edit.stream, &upgrade.controller.workload);
    let related = |kind| {
        let mut objects = stream.of_kinds(&[kind]);
        objects.retain(|object| object.standing == Standing::Manifest && stream.are_related(workload, object));
        objects
    };
    let mut names = Vec::new();
    for configuration in related(kinds::VALIDATING_WEBHOOKS) {
        for (at, webhook) in configuration["webhooks"].items_at("webhooks") {
            if belongs_to(stream, workload, &configuration, webhook, is_only) {
                names.extend(configuration.identities().into_iter().map(|(_, name)| name.to_owned()));
                move_to_v1(edit.draft(&configuration), &at, webhook, cluster)?;
            }
        }
    }
    let volumes = workload::pod(workload)["volumes"].items();
    let is_mounted = |secret: &str| volumes.iter().any(|volume| volume["secret"]["secretName"] == secret);
    let is_its = |flags: &Flags| {
        flags.value("secret-name").is_some_and(is_mounted)
            || flags.value("webhook-name").is_some_and(|name| names.iter().any(|own| own == name))
            || flags.value("host").is_some_and(|hosts| is_only && hosts.contains("nginx"))
    };
    for job in related(kinds::JOB).iter().filter(|job| job.namespace() == workload.namespace()) {
        for (index, container) in workload::containers(job).iter().enumerate() {
            if is_its(&Flags::of(container, job.namespace(), None)) {
                upgrade_job(edit, upgrade, job, index, Image::parse(container["image"].text()))?;
            }
        }
    }
    Ok(())
}

fn move_to_v1(draft: &mut Draft, at: &Path, webhook: &Value, cluster: Version) -> Result<(), Finding> {
    draft.because("ingress-nginx 1.x validates only networking.k8s.io/v1 Ingresses");
    if webhook["clientConfig"]["service"].is_object() {
        draft.set(at.at("clientConfig.service.path"), facts().webhook.path.as_str())?;
    }
    draft.set(at.at("admissionReviewVersions"), keeping_if_v1_first(&webhook["admissionReviewVersions"]))?;
    for (rule, _) in webhook["rules"].items_at(at.at("rules")).filter(|(_, rule)| covers_ingresses(rule)) {
        draft.set(rule.at("apiGroups"), json!(["networking.k8s.io"]))?;
        draft.set(rule.at("apiVersions"), json!(["v1"]))?;
    }
    // Or else an Ingress sent as v1beta1 would go unchecked.
    if cluster < BETAS_GONE && webhook["matchPolicy"] == "Exact" {
        draft.set(at.at("matchPolicy"), "Equivalent")?;
    }
    Ok(())
}

fn upgrade_job(edit: &mut Edit, upgrade: &Upgrade, job: &Object, index: usize, image: Image) -> Result<(), Finding> {
    let (webhook, at) = (&facts().webhook, workload::container_path(job, index).at("image"));
    if image.is(&webhook.old_certificate_image) {
        return replace_certificate_tool(edit, job, at, image);
    }
    // The two tools share a name and some tags, so a renamed copy does not show which it is.
    let is_renamed = image.repository.ends_with("kube-webhook-certgen") && !image.repository.contains("ingress-nginx/");
    if is_renamed && upgrade.crosses(facts().since.ingress_v1) {
        let message =
            format!("if its image is a copy of {}, it fails from Kubernetes 1.22 on", webhook.old_certificate_image);
        edit.report(
            job.finding(code::NGINX_IMAGE, at, message).help(format!("use a copy of {}", webhook.certificate_image)),
        );
    }
    Ok(())
}

/// The server sends the first version that it knows, and 1.x reads only v1.
fn keeping_if_v1_first(versions: &Value) -> Value {
    if versions[0] == "v1" { versions.clone() } else { json!(["v1"]) }
}

fn covers_ingresses(rule: &Value) -> bool {
    rule["resources"].texts().any(|resource| resource == "ingresses")
}

fn belongs_to(stream: &Stream, workload: &Object, configuration: &Object, webhook: &Value, is_only: bool) -> bool {
    let reference = &webhook["clientConfig"]["service"];
    let service =
        stream.find(configuration, kinds::SERVICE, reference["namespace"].text(), reference["name"].text()).found();
    let selects = |service: Object| {
        let selector = &service["spec"]["selector"];
        service.namespace() == workload.namespace()
            && selector.is_object()
            && workload::has_labels(workload::pod_labels(workload), selector)
    };
    let by_name = || webhook["name"] == facts().webhook.name && is_only;
    webhook["rules"].items().iter().any(covers_ingresses) && service.map_or_else(by_name, selects)
}

fn replace_certificate_tool(edit: &mut Edit, job: &Object, at: Path, old: Image) -> Result<(), Finding> {
    let webhook = &facts().webhook;
    let registry = old.repository.strip_suffix(&webhook.old_certificate_image).unwrap_or_default();
    let is_mirror = !matches!(registry, "" | "docker.io/" | "index.docker.io/");
    let path = webhook.certificate_image.split_once('/').map_or("", |(_, path)| path);
    let new = if is_mirror { format!("{registry}{path}") } else { webhook.certificate_image.clone() };
    edit.draft(job)
        .because("the old certificate tool uses an API that Kubernetes 1.22 removed")
        .set(&at, new.as_str())?;
    if is_mirror {
        let finding =
            job.finding(code::NGINX_IMAGE, &at, format!("the image stays on your mirror, which must have {new}"));
        edit.report(finding.help(format!("copy {} there", webhook.certificate_image)));
    }
    let finding =
        job.finding(code::NGINX_IMAGE, at, "its image changes, which the cluster refuses for an existing Job");
    let help = format!("if the old Job is still there, first run {}", kubectl::delete("job", job));
    edit.report(finding.help(help).with_severity(Severity::Note));
    Ok(())
}
