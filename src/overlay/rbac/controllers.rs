//! Completes the access of each recognised controller.

use std::collections::{BTreeSet, HashSet};

use super::grant::{self, ScopedRules};
use super::wording::{account_field, describe, unbound};
use crate::controllers::controller::{self, Controller};
use crate::controllers::needs;
use crate::engine::Context;
use crate::k8s::kinds;
use crate::k8s::rbac::access::{self, ApiRequest};
use crate::k8s::rbac::account::{Account, Bindings};
use crate::k8s::view::Metadata;
use crate::model::{Finding, Object, Severity, code};
use crate::wording::listed;

/// If the user counts on it to find a controller, it says so when there is none.
pub fn complete_all(cx: &mut Context, bindings: &mut Bindings, is_counted_on: bool) {
    let controllers = controller::all(cx.stream);
    if controllers.is_empty() {
        if is_counted_on {
            let message = "the rbac overlay found no controller that it knows, so it has judged no role";
            let help =
                "`lbfix --explain rbac` lists those that it knows; for another, give `rbac.target` and `rbac.rules`";
            cx.report(Finding::new(code::RBAC_NO_CONTROLLER, message).help(help));
        }
        return;
    }
    let definitions = cx.stream.matching(kinds::is_definition);
    let defined: HashSet<String> = definitions
        .iter()
        .map(|definition| definition.name().to_owned())
        .collect();
    for controller in controllers {
        if cx.may_edit(&controller.workload) && !is_copy(&controller.workload) {
            bindings.refresh(cx.stream);
            complete(cx, bindings, &controller, &defined);
        }
    }
}

/// An export lists a workload's Pods and ReplicaSets too, those of past versions among them.
fn is_copy(workload: &Object) -> bool {
    (workload.is(kinds::POD) || workload.is(kinds::REPLICA_SET)) && Metadata::of(workload).controlling_owner().is_some()
}

fn complete(cx: &mut Context, bindings: &Bindings, controller: &Controller, defined: &HashSet<String>) {
    let workload = &controller.workload;
    let version = controller.version.unwrap_or(controller.product.latest);
    let Some(needs) = needs::of(controller, version, defined) else {
        return;
    };
    if needs.providers_are_hidden {
        return cx.report(hidden_providers(controller));
    }
    let account = bindings.account(cx.stream, workload);
    let mut missing = lacking(&account, needs.requests);
    if controller.version.is_none() {
        return cx.report(unknown_version(controller, &missing));
    }
    let unsure = needs.unresolved.iter().filter(|(_, widest)| !account.may(widest));
    let unsure: BTreeSet<&String> = unsure.map(|(value, _)| value).collect();
    if !unsure.is_empty() {
        let values = listed(unsure);
        let message = format!("its flags name {values}, known only at run time, so the access for that was not added");
        let finding = workload.finding(code::RBAC_CANNOT_ADD, controller.container(), message);
        cx.report(finding.help("write the value out, or give `rules`"));
    }
    if missing.is_empty() {
        return;
    }

    let lead_in = format!("{} needs", controller.title());
    if let Some(finding) = unbound(&account, workload, &lead_in, &by_scope(&missing)) {
        return cx.report(finding);
    }
    let may_grant_secrets = cx.plan.enabled_by_name.contains(cx.overlay);
    let withheld: Vec<ApiRequest> = missing
        .extract_if(.., |request| request.resource == "secrets" && !may_grant_secrets)
        .collect();
    if !withheld.is_empty() {
        let message = format!(
            "{lead_in} {}, and lbfix grants access to Secrets only if you ask",
            describe(&by_scope(&withheld))
        );
        let finding = workload.finding(code::RBAC_SECRETS_WITHHELD, account_field(workload), message);
        cx.report(finding.help("run with `--enable rbac` to grant it; without it the controller cannot work"));
    }
    grant::to_account(cx, bindings, &account, workload, &by_scope(&missing), &lead_in);
}

/// What the account may not do, less what granting the rest would cover anyway.
fn lacking(account: &Account, mut requests: Vec<ApiRequest>) -> Vec<ApiRequest> {
    requests.retain(|request| !account.may(request));
    let all: HashSet<ApiRequest> = requests.iter().cloned().collect();
    requests.retain(|request| {
        request.namespace.is_none()
            || !all.contains(&ApiRequest {
                namespace: None,
                ..request.clone()
            })
    });
    requests
}

fn hidden_providers(controller: &Controller) -> Finding {
    let title = controller.title();
    let message = format!("its flags show no Kubernetes provider, so the access that {title} needs was not checked");
    let finding = controller
        .workload
        .finding(code::RBAC_UNKNOWN_NEEDS, controller.container(), message);
    finding
        .help("switch providers on by flag, or give `rules`")
        .with_severity(Severity::Note)
}

/// `missing` is what the latest version would lack.
fn unknown_version(controller: &Controller, missing: &[ApiRequest]) -> Finding {
    let image = controller.container().image();
    let title = controller.title();
    let latest = controller.product.latest;
    let (lack, severity) = if missing.is_empty() {
        (format!("its account has all that {latest} needs"), Severity::Note)
    } else {
        (
            format!("{latest} would also need {}", describe(&by_scope(missing))),
            Severity::Warning,
        )
    };
    let message = format!(
        "the image {} gives no {title} version that lbfix knows, so no access was added; {lack}",
        image.text()
    );
    let finding = controller.workload.finding(code::RBAC_UNKNOWN_NEEDS, image, message);
    finding
        .help("tag the image with its version, or give `rules`")
        .with_severity(severity)
}

/// The rules for these requests, those for the whole cluster first.
fn by_scope(requests: &[ApiRequest]) -> Vec<ScopedRules> {
    let mut namespaces: Vec<&Option<String>> = requests.iter().map(|request| &request.namespace).collect();
    namespaces.sort_unstable();
    namespaces.dedup();
    let rules = |namespace: &Option<String>| {
        access::rules_for(requests.iter().filter(|request| request.namespace == *namespace))
    };
    namespaces
        .into_iter()
        .map(|namespace| ScopedRules {
            namespace: namespace.clone(),
            rules: rules(namespace),
        })
        .collect()
}
