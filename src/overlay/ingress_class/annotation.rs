//! Moves the class annotation to the field, where nothing in the input would notice.

use std::collections::{HashMap, HashSet};

use crate::controllers::controller::{self, Controller};
use crate::engine::{Context, Lookup, Stream};
use crate::k8s::view::{Ingress, IngressClass};
use crate::k8s::workload::{WorkloadSummary, catalog};
use crate::k8s::{kinds, names};
use crate::model::{Fields, Id, Object, Severity, Version, code};

/// From here on the server creates an Ingress that has both annotation and field, if they agree.
const BOTH_SINCE: Version = Version::kubernetes(27);

/// Whether the field would do what the annotation does.
enum FieldSupport {
    Honoured,
    Obstacle(String),
    Unknown,
}

/// What in the input reads an Ingress's class.
struct Readers<'a> {
    controllers: &'a [Controller],
    /// Controllers that may not read IngressClasses.
    denied: &'a HashSet<Id>,
    /// Workloads that pick Ingresses by the annotation, as external-dns does with `--annotation-filter`.
    filters: Vec<Object>,
}

pub fn move_all(cx: &mut Context, controllers: &[Controller], denied: &HashSet<Id>) {
    let mut filters = cx.stream.of_kinds(kinds::WORKLOADS);
    filters.retain(|workload| WorkloadSummary::of(workload).filters_by_class_annotation);
    let readers = Readers {
        controllers,
        denied,
        filters,
    };
    let mut support_by_class = HashMap::new();
    let mut reported = HashSet::new();
    let is_annotated = |ingress: &Object| {
        ingress.api_version() == "networking.k8s.io/v1" && Ingress::of(ingress).class_annotation().is_present()
    };
    for ingress in &cx.editable_if(kinds::INGRESS, is_annotated) {
        let view = Ingress::of(ingress);
        let Some(name) = view.class_annotation().as_str() else {
            continue;
        };
        let has_both = match view.class_field().as_str() {
            None => false,
            Some(field) if field == name && cx.plan.kube_version < BOTH_SINCE => true,
            Some(_) => continue,
        };
        match support_by_class
            .entry((name, ingress.place))
            .or_insert_with(|| readers.judge(cx.stream, ingress, name))
        {
            FieldSupport::Honoured => move_to_field(cx, ingress, name),
            _ if has_both => {
                let message =
                    "it has both the class annotation and the field, which the API server creates only from 1.27 on";
                let finding = ingress.finding(code::INGRESS_CLASS_CONFLICT, view.class_field(), message);
                cx.report(
                    finding
                        .help("keep the one that its controller reads")
                        .with_severity(Severity::Warning),
                );
            }
            FieldSupport::Obstacle(reason) if reported.insert((name, reason.clone())) => {
                let message = format!("it keeps its class annotation, like all others of class {name}: {reason}");
                let finding = ingress.finding(code::INGRESS_CLASS_KEPT, view.class_annotation(), message);
                cx.report(finding.help("nothing needs doing while the controller honours the annotation"));
            }
            FieldSupport::Obstacle(_) | FieldSupport::Unknown => {}
        }
    }
}

impl Readers<'_> {
    /// Whether the field would lead to the controller that the annotation leads to now, and to no other.
    fn judge(&self, stream: &Stream, ingress: &Object, name: &str) -> FieldSupport {
        if self.is_gce(name) || !names::is_dns_subdomain(name) {
            return FieldSupport::Unknown;
        }
        let class = match stream.find_near(ingress, kinds::INGRESS_CLASS, name) {
            Lookup::Found(class) => class,
            Lookup::Ambiguous => {
                return FieldSupport::Obstacle("two IngressClasses of that name are equally near".into());
            }
            Lookup::Missing => return FieldSupport::Unknown,
        };
        let related = || {
            self.controllers
                .iter()
                .filter(|one| stream.are_related(ingress, &one.workload))
        };
        if let Some(reason) = related().find_map(|controller| self.obstacle(controller, &class, name)) {
            return FieldSupport::Obstacle(reason);
        }
        let is_known = catalog::product_for_class(IngressClass::of(&class).controller().text()).is_some();
        if !is_known && !related().any(|controller| controller.serves_class(&class)) {
            FieldSupport::Unknown
        } else if !IngressClass::of(&class).parameters().is_null() {
            FieldSupport::Obstacle("the field would also bring in the IngressClass's parameters".to_owned())
        } else if let Some(filter) = self.filters.iter().find(|filter| stream.are_related(ingress, filter)) {
            FieldSupport::Obstacle(format!("{filter} picks Ingresses by that annotation"))
        } else {
            FieldSupport::Honoured
        }
    }

    fn is_gce(&self, name: &str) -> bool {
        let is_its = |controller: &Controller| {
            controller.is(controller::GCE) && controller.flags.value("ingress-class") == Some(name)
        };
        name == "gce" || name.starts_with("gce-") || self.controllers.iter().any(is_its)
    }

    fn obstacle(&self, controller: &Controller, class: &Object, name: &str) -> Option<String> {
        let workload = &controller.workload;
        let reads_field = controller.honours_class_field() && !self.denied.contains(&workload.id);
        match (controller.class_name() == Some(name), controller.serves_class(class)) {
            (true, true) if !reads_field => Some(format!("the input does not show that {workload} can read the field")),
            (true, false) => Some(format!("{workload} serves the annotation but not the IngressClass")),
            (false, true) => Some(format!("through the field, {workload} would start to serve it")),
            _ => None,
        }
    }
}

fn move_to_field(cx: &mut Context, ingress: &Object, name: &str) {
    cx.fix(
        &format!("the class annotation is deprecated, and the controller of {name} reads the field"),
        |edit| {
            let view = Ingress::of(ingress);
            let draft = edit.draft(ingress);
            draft.relocate(view.class_annotation(), view.class_field())?;
            draft.remove_if_empty(view.annotations());
            if let Some((first, _)) = view.spec().value().fields().find(|(key, _)| *key != "ingressClassName") {
                draft.place_before(view.class_field(), first);
            }
            Ok(())
        },
    );
}
