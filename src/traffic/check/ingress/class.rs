//! A class that does not lead to the controller in the input.

use crate::controllers::classes::ServedIngress;
use crate::controllers::controller::Controller;
use crate::controllers::nginx;
use crate::k8s::ingress;
use crate::k8s::view::IngressClass;
use crate::model::{Finding, Object, Severity, code, is_placeholder};
use crate::traffic::graph::Graph;

fn named<'g>(graph: &'g Graph, class: &str) -> impl Iterator<Item = &'g Controller> {
    graph
        .installed
        .controllers
        .iter()
        .filter(move |controller| controller.class_name() == Some(class))
}

pub fn misspelt(graph: &Graph, entry: &ServedIngress) -> Option<Finding> {
    let class = entry.view().class()?;
    let near = graph.similar_class(class.text())?;
    let message = format!(
        "its class {} is not in the input, while {near} is; \
         no controller serves a class that does not exist, so it gets no address and its requests get 404",
        class.text()
    );
    Some(
        entry
            .ingress
            .finding(code::TRAFFIC_CLASS, class, message)
            .help(format!("did you mean `{near}`?")),
    )
}

pub fn unwatched(graph: &Graph, entry: &ServedIngress) -> Option<Finding> {
    let class = entry.view().class()?;
    let looks_elsewhere = |controller: &Controller| {
        controller
            .watched_namespace()
            .is_some_and(|watched| ingress::is_outside(graph.stream, &entry.ingress, watched))
    };
    let first = named(graph, class.text())
        .next()
        .filter(|_| named(graph, class.text()).all(looks_elsewhere))?;
    let message = format!(
        "its controller, {}, watches only another namespace, so its requests get 404",
        first.workload
    );
    let help = "move the Ingress, or remove the controller's --watch-namespace";
    Some(entry.ingress.finding(code::TRAFFIC_CLASS, class, message).help(help))
}

/// A class that has a controller's name but not its controller string.
pub fn unserved(graph: &Graph, class: &Object) -> Option<Finding> {
    let controller = named(graph, class.name()).find(|controller| controller.honours_class_field())?;
    let field = IngressClass::of(class).controller();
    let stated = field.text();
    let expected = controller.class_controller()?;
    if is_placeholder(&[stated, &expected].concat())
        || graph
            .installed
            .controllers
            .iter()
            .any(|other| other.serves_class(class))
    {
        return None;
    }
    let message = format!(
        "its controller is {stated}, but {} serves only {expected} and ignores Ingresses with this class in the field, so their requests get 404",
        controller.workload
    );
    let help = "make the two agree; spec.controller cannot be changed, so the class must be deleted and created anew";
    Some(class.finding(code::TRAFFIC_CLASS, field, message).help(help))
}

/// One note for all the entries with no class, and only that, since a controller outside the input may serve them.
pub fn classless(graph: &Graph, entries: &[ServedIngress]) -> Option<Finding> {
    let ignores_them = |controller: &Controller| {
        nginx::is_v1(controller) && controller.flags.is_on("watch-ingress-without-class") != Some(true)
    };
    let controller = graph.installed.controllers.first()?;
    let has_default = graph
        .installed
        .classes
        .iter()
        .any(|class| IngressClass::of(class).is_default());
    if has_default || !graph.installed.controllers.iter().all(ignores_them) {
        return None;
    }
    let mut classless = entries.iter().filter(|entry| entry.view().class().is_none());
    let first = &classless.next()?.ingress;
    let others = match classless.count() {
        0 => String::new(),
        count => format!(" or {count} more like it"),
    };
    let message = format!(
        "it has no class, so {} will not serve it{others} and answers 404, unless the cluster has a default class",
        controller.title()
    );
    let help = format!(
        "add `ingressClassName: {}`",
        controller.class_name().unwrap_or_default()
    );
    Some(
        first
            .finding(code::TRAFFIC_CLASS, "spec", message)
            .help(help)
            .with_severity(Severity::Note),
    )
}
