//! Adds the IngressClass that a controller lacks.

use std::collections::HashSet;

use serde_json::json;

use crate::controllers::controller::Controller;
use crate::controllers::nginx;
use crate::engine::{Context, Lookup, Side};
use crate::k8s::view::Ingress;
use crate::k8s::{kinds, names};
use crate::model::{Object, code, is_placeholder};

/// `reading` are those of `all` that may read IngressClasses.
pub fn add_classes(cx: &mut Context, reading: &[&Controller], all: &[Controller]) {
    if reading.is_empty() {
        return;
    }
    let ingresses = cx.stream.of_kinds(&[kinds::INGRESS]);
    let used: HashSet<&str> = ingresses
        .iter()
        .filter_map(|ingress| Ingress::of(ingress).class()?.as_str())
        .collect();
    let mut seen = HashSet::new();
    for controller in reading {
        let workload = &controller.workload;
        let (Some(name), Some(string)) = (controller.class_name(), controller.class_controller()) else {
            continue;
        };
        let is_sound = controller.honours_class_field() && names::is_dns_subdomain(name) && !is_placeholder(&string);
        let is_allowed = cx.may_edit(workload) && !cx.is_skipped(code::INGRESS_CLASS_ADDED, workload);
        let is_first = is_sound && is_allowed && seen.insert((name, string.clone(), workload.place));
        if is_first && lacks_class(cx, controller, name, used.contains(name)) {
            add(cx, controller, name, &string, all);
        }
    }
}

fn lacks_class(cx: &Context, controller: &Controller, name: &str, is_used: bool) -> bool {
    // The class beside the controller's namesake in dev/ does not help the one in prod/.
    let is_related = |class: &Object| cx.stream.are_related(&controller.workload, class);
    let is_missing = match cx.stream.find_near(&controller.workload, kinds::INGRESS_CLASS, name) {
        Lookup::Found(class) => !is_related(&class),
        Lookup::Ambiguous => false,
        Lookup::Missing => true,
    };
    // ingress-nginx 1.x is meant to have a class; the others get one only for an Ingress that asks for it.
    let is_expected = nginx::is_v1(controller);
    let is_another = |class: &Object| class.name() != name && controller.serves_class(class) && is_related(class);
    is_missing && (is_used || (is_expected && !cx.stream.of_kinds(&[kinds::INGRESS_CLASS]).iter().any(is_another)))
}

fn add(cx: &mut Context, controller: &Controller, name: &str, string: &str, all: &[Controller]) {
    let workload = &controller.workload;
    let finding = |code, message: String| workload.finding(code, controller.container().image(), message);
    let disagrees = |other: &&Controller| {
        (other.class_name() == Some(name)) != other.would_serve(name, string)
            && cx.stream.are_related(workload, &other.workload)
    };
    if let Some(Controller { workload: other, .. }) = all.iter().find(disagrees) {
        let message = format!("no IngressClass {name} was added: {other} has the same class name or controller string");
        let help = "give each controller its own class and controller class";
        return cx.report(finding(code::INGRESS_CLASS_KEPT, message).help(help));
    }
    let class = json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "IngressClass",
        "metadata": {"name": name},
        "spec": {"controller": string},
    });
    cx.fix(
        &format!(
            "{} serves spec.ingressClassName only through an IngressClass",
            controller.title()
        ),
        |edit| {
            edit.add(class, Side::After, workload, None);
            let message = format!("added its IngressClass {name}, which is not in the input");
            let help =
                "if the cluster has it already, as from another Helm release, run with `--skip ingress-class-added`";
            edit.report(finding(code::INGRESS_CLASS_ADDED, message).help(help));
            Ok(())
        },
    );
}
