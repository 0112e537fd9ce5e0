//! From an Ingress, through its class, to a controller.

use std::collections::{HashMap, HashSet};

use crate::k8s::controller::Controller;
use crate::k8s::ingress::BETAS_GONE;
use crate::k8s::view::{Ingress, IngressClass};
use crate::k8s::{ingress, kinds, names, nginx};
use crate::model::{Finding, NearMisses, Object, Severity, Stream, Version, code};

pub fn check(stream: &Stream, ingresses: &[Object], controllers: &[Controller], cluster: Version) -> Vec<Finding> {
    let classes = stream.of_kinds(&[kinds::INGRESS_CLASS]);
    let mut by_name = HashMap::<&str, Vec<&Controller>>::new();
    for controller in controllers {
        if let Some(name) = controller.class_name() {
            by_name.entry(name).or_default().push(controller);
        }
    }
    let of_classes = classes.iter().flat_map(Object::identities).map(|(_, name)| name);
    let names: Vec<&str> = of_classes.chain(controllers.iter().filter_map(Controller::class_name)).collect();
    let mut similar = NearMisses::default();
    names.iter().for_each(|name| similar.insert(name));
    let known: HashSet<&str> = names.into_iter().collect();

    let mut findings: Vec<Finding> =
        controllers.iter().filter_map(|controller| outdated(controller, cluster)).collect();
    findings.extend(classes.iter().filter_map(|class| unserved(class, by_name.get(class.name())?, controllers)));
    let mut classless = Vec::new();
    for ingress in ingresses {
        let Some(class) = Ingress::of(ingress).class() else {
            classless.push(ingress);
            continue;
        };
        let name = class.text();
        let finding = |message: String| ingress.finding(code::TRAFFIC_CLASS, class, message);
        if !known.contains(name)
            && let Some(near) = similar.find(name)
        {
            let message = format!(
                "its class {name} is not in the input, while {near} is; \
                 no controller serves a class that does not exist"
            );
            findings.push(finding(message).help(format!("did you mean `{near}`?")));
        }
        let looks_elsewhere = |controller: &&Controller| {
            controller.watched_namespace().is_some_and(|watched| ingress::is_outside(stream, ingress, watched))
        };
        if let Some(serving) = by_name.get(name).filter(|serving| serving.iter().all(looks_elsewhere)) {
            let message = format!("its controller, {}, watches only another namespace", serving[0].workload);
            findings.push(finding(message).help("move the Ingress, or remove the controller's --watch-namespace"));
        }
    }
    if !classes.iter().any(|class| IngressClass::of(class).is_default()) {
        findings.extend(ignored(&classless, controllers));
    }
    findings
}

fn outdated(controller: &Controller, cluster: Version) -> Option<Finding> {
    // A release older than the data covers is older than `since` too.
    let version = controller.image().version()?;
    let since = controller.product.ingress_v1_since?;
    let is_on = |provider| controller.flags.is_on(provider);
    let serves_ingresses = is_on("providers.kubernetesingress").unwrap_or(is_on("providers.kubernetescrd").is_none());
    if version >= since || cluster < BETAS_GONE || !serves_ingresses {
        return None;
    }
    let product = &controller.product.name;
    let tag = controller.image().tag;
    let message =
        format!("{product} {tag} reads only v1beta1 Ingresses, which Kubernetes {} does not serve", cluster.line());
    let at = controller.container().image();
    let finding = controller.workload.finding(code::TRAFFIC_CONTROLLER_OUTDATED, at, message);
    Some(finding.help(format!("upgrade it to {} or later", since.line())))
}

/// A class that has a controller's name but not its controller string.
fn unserved(class: &Object, namesakes: &[&Controller], all: &[Controller]) -> Option<Finding> {
    let controller = namesakes.iter().find(|controller| controller.honours_class_field())?;
    let field = IngressClass::of(class).controller();
    let stated = field.text();
    let expected = controller.class_controller()?;
    if names::is_placeholder(&[stated, &expected].concat()) || all.iter().any(|other| other.serves_class(class)) {
        return None;
    }
    let message = format!(
        "its controller is {stated}, but {} serves only {expected} and ignores Ingresses with this class in the field",
        controller.workload
    );
    let help = "make the two agree; spec.controller cannot be changed, so the class must be deleted and created anew";
    Some(class.finding(code::TRAFFIC_CLASS, field, message).help(help))
}

/// A note only, since a controller outside the input may serve them.
fn ignored(classless: &[&Object], controllers: &[Controller]) -> Option<Finding> {
    let ignores_them = |controller: &Controller| {
        nginx::is_v1(controller) && controller.flags.is_on("watch-ingress-without-class") != Some(true)
    };
    let first = classless.first()?;
    let controller = controllers.first()?;
    if !controllers.iter().all(ignores_them) {
        return None;
    }
    let others = if classless.len() > 1 { format!(" or {} more like it", classless.len() - 1) } else { String::new() };
    let message = format!(
        "it has no class, so {} will not serve it{others}, unless the cluster has a default class",
        controller.title()
    );
    let help = format!("add `ingressClassName: {}`", controller.class_name().unwrap_or_default());
    Some(first.finding(code::TRAFFIC_CLASS, "spec", message).help(help).with_severity(Severity::Note))
}
