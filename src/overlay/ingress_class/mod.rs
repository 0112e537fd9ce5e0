//! Moves the class annotation to `spec.ingressClassName` where the input shows that the same controller will go on
//! serving the Ingress, and adds a controller's missing IngressClass. ingress-gce never reads the field.

mod annotation;
mod missing;

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Overlay;
use crate::controllers::controller::{self, Controller};
use crate::controllers::{needs, nginx};
use crate::engine::{Context, Task};
use crate::k8s::kinds;
use crate::k8s::rbac::access::ApiRequest;
use crate::k8s::rbac::account::Bindings;
use crate::model::{Id, Kind, Version};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Options {}

impl Overlay for Options {
    const NAME: &'static str = "ingress-class";
    const MANUAL: &'static str = include_str!("../../../docs/overlays/ingress-class.md");
    const IS_AUTOMATIC: bool = true;
    const TASK: Option<Task> = Some(Task::MoveClasses);
    const READS: &'static [Kind] = kinds::workloads_and![
        kinds::INGRESS,
        kinds::INGRESS_CLASS,
        kinds::SERVICE_ACCOUNT,
        kinds::ROLE,
        kinds::CLUSTER_ROLE,
        kinds::ROLE_BINDING,
        kinds::CLUSTER_ROLE_BINDING
    ];

    fn run(_: &[Self], cx: &mut Context) {
        if cx.plan.kube_version < Version::kubernetes(19) {
            return;
        }
        let controllers = controller::all(cx.stream);
        let denied = cannot_read_classes(cx, &controllers);
        let reading: Vec<&Controller> = controllers
            .iter()
            .filter(|controller| !denied.contains(&controller.workload.id))
            .collect();
        missing::add_classes(cx, &reading, &controllers);
        annotation::move_all(cx, &controllers, &denied);
    }
}

/// Controllers whose accounts are known to lack access to IngressClasses, when nothing in this run will grant it.
fn cannot_read_classes(cx: &Context, controllers: &[Controller]) -> HashSet<Id> {
    let mut bindings = Bindings::default();
    let mut denied = HashSet::new();
    for controller in controllers
        .iter()
        .filter(|controller| !will_be_granted_access(cx, controller))
    {
        bindings.refresh(cx.stream);
        let account = bindings.account(cx.stream, &controller.workload);
        let is_old_nginx = controller.is(controller::NGINX) && !nginx::is_v1(controller);
        let request = ApiRequest {
            group: "networking.k8s.io".to_owned(),
            resource: "ingressclasses".to_owned(),
            verb: if is_old_nginx { "get" } else { "list" }.to_owned(),
            ..ApiRequest::default()
        };
        if account.is_bound() && account.unknown_grant().is_none() && !account.may(&request) {
            denied.insert(controller.workload.id);
        }
    }
    denied
}

fn will_be_granted_access(cx: &Context, controller: &Controller) -> bool {
    let workload = &controller.workload;
    let needs_classes = || {
        let needs = controller
            .version
            .and_then(|version| needs::of(controller, version, &HashSet::new()));
        needs.is_some_and(|needs| {
            needs
                .requests
                .iter()
                .any(|request| request.resource == "ingressclasses")
        })
    };
    cx.plan
        .tasks
        .get(&Task::GrantAccess)
        .is_some_and(|overlay| !workload.skips(overlay))
        && needs_classes()
        && cx.stream.knows_namespace_of(workload)
}
