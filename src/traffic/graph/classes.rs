//! From an Ingress, through its class, to a controller.

use std::collections::HashSet;

use rayon::prelude::*;

use super::Graph;
use crate::controllers::controller::{self, Controller};
use crate::controllers::dialect::{self, Dialect};
use crate::controllers::nginx::{self, DEFAULT_CLASS, NGINX_PREFIX};
use crate::engine::Stream;
use crate::k8s::kinds;
use crate::k8s::view::{Ingress, IngressClass, Workload};
use crate::k8s::workload::flags::{Flags, parse_bool};
use crate::k8s::workload::{WorkloadSummary, catalog};
use crate::model::{Fields, OBJECTS_PER_TASK, Object, Path};
use crate::wording::NearMisses;

const ALB_PREFIX: &str = "alb.ingress.kubernetes.io";

/// Whose controller serves an Ingress.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Vendor {
    Nginx,
    F5,
    Traefik,
    Alb,
    Gce,
    Other,
}

/// An Ingress with its class.
pub struct ServedIngress {
    pub ingress: Object,
    /// The IngressClass that it names, or the default one.
    pub definition: Option<Object>,
    /// The first of the graph's controllers that serves it.
    pub controller: Option<usize>,
    pub vendor: Vendor,
    /// An IngressClass or a controller in the input shows the vendor, which is otherwise told from names.
    pub is_certain: bool,
    /// What its vendor's annotations start with, up to the slash.
    prefix: Box<str>,
}

impl ServedIngress {
    pub fn view(&self) -> Ingress<'_> {
        Ingress::of(&self.ingress)
    }

    /// Empty if it has no class.
    pub fn class_name(&self) -> &str {
        self.view()
            .class()
            .map(|class| class.text())
            .or(self.definition.as_ref().map(Object::name))
            .unwrap_or_default()
    }

    /// An annotation of ingress-nginx, or for an ALB of AWS's controller, by the name after the slash.
    pub fn annotation(&self, name: &str) -> Option<&str> {
        let is_it = |key: &str| key.strip_suffix(name).and_then(|rest| rest.strip_suffix('/')) == Some(&self.prefix);
        let (_, value) = self.view().annotations().entries().find(|(key, _)| is_it(key))?;
        Some(value.text().trim()).filter(|value| !value.is_empty())
    }

    pub fn annotation_path(&self, name: &str) -> Path {
        self.view().annotations().path().key(&format!("{}/{name}", self.prefix))
    }

    pub fn is_on(&self, name: &str) -> Option<bool> {
        parse_bool(self.annotation(name)?)
    }

    pub fn is_canary(&self) -> bool {
        self.vendor == Vendor::Nginx && self.is_on("canary") == Some(true)
    }
}

pub fn entries(
    stream: &Stream,
    ingresses: Vec<Object>,
    classes: &[Object],
    controllers: &[Controller],
    workloads: &[Object],
) -> Vec<ServedIngress> {
    let classifier = ClassResolver {
        stream,
        controllers,
        defaults: classes
            .iter()
            .filter(|class| IngressClass::of(class).is_default())
            .collect(),
        of_f5: workloads
            .iter()
            .filter_map(|workload| Some((workload, f5_class(workload)?)))
            .collect(),
    };
    ingresses
        .into_par_iter()
        .with_max_len(OBJECTS_PER_TASK)
        .map(|ingress| classifier.entry(ingress))
        .collect()
}

/// The class that it serves, if the workload is F5's controller.
fn f5_class(workload: &Object) -> Option<String> {
    if !WorkloadSummary::of(workload).is_f5 {
        return None;
    }
    let container = Workload::of(workload)
        .containers()
        .find(|container| catalog::f5().is_in(*container))?;
    let flags = Flags::of(container, workload.namespace(), None);
    Some(flags.non_empty("ingress-class").unwrap_or(DEFAULT_CLASS).to_owned())
}

struct ClassResolver<'a> {
    stream: &'a Stream,
    controllers: &'a [Controller],
    defaults: Vec<&'a Object>,
    of_f5: Vec<(&'a Object, String)>,
}

impl ClassResolver<'_> {
    fn entry(&self, ingress: Object) -> ServedIngress {
        let stated = Ingress::of(&ingress).class().map(|class| class.text());
        let definition = match stated {
            Some(name) => self.stream.find_near(&ingress, kinds::INGRESS_CLASS, name).found(),
            None => self
                .defaults
                .iter()
                .copied()
                .find(|class| self.stream.are_related(class, &ingress))
                .cloned(),
        };
        let serves = |controller: &Controller| match (stated, &definition) {
            (Some(name), _) if controller.is(controller::GCE) => controller.flags.value("ingress-class") == Some(name),
            (Some(_), _) => nginx::may_serve(self.stream, controller, &ingress),
            _ if !self.stream.are_related(&controller.workload, &ingress) => false,
            (None, Some(default)) => controller.serves_class(default),
            (None, None) => serves_without_class(controller) || nginx::may_serve(self.stream, controller, &ingress),
        };
        let position = self.controllers.iter().position(serves);
        let controller = position.map(|position| &self.controllers[position]);

        let name = stated.or(definition.as_ref().map(Object::name)).unwrap_or_default();
        let string = definition
            .as_ref()
            .map_or("", |class| IngressClass::of(class).controller().text());
        let (vendor, is_certain) = match (controller, self.is_of_f5(&ingress, name, string)) {
            (Some(_), true) => (Vendor::Other, false),
            (Some(controller), false) => (vendor_of(&controller.product.name), !name.is_empty()),
            (None, true) => (Vendor::F5, true),
            (None, false) => by_name(&ingress, name, string),
        };
        let own_prefix = controller.and_then(|controller| controller.flags.non_empty("annotations-prefix"));
        let prefix = if vendor == Vendor::Alb {
            ALB_PREFIX
        } else {
            own_prefix.unwrap_or(NGINX_PREFIX)
        }
        .into();
        ServedIngress {
            ingress,
            definition,
            controller: position,
            vendor,
            is_certain,
            prefix,
        }
    }

    fn is_of_f5(&self, ingress: &Object, name: &str, string: &str) -> bool {
        let serves =
            |(workload, class): &(&Object, String)| class == name && self.stream.are_related(workload, ingress);
        if string.is_empty() {
            self.of_f5.iter().any(serves)
        } else {
            string == catalog::f5().controller
        }
    }
}

fn serves_without_class(controller: &Controller) -> bool {
    let has_class_flag = controller
        .product
        .class
        .as_ref()
        .is_some_and(|class| controller.flags.get(&class.name_flag).is_some());
    controller.is(controller::GCE) || (controller.is(controller::TRAEFIK) && !has_class_flag)
}

fn vendor_of(product: &str) -> Vendor {
    match product {
        controller::NGINX => Vendor::Nginx,
        controller::TRAEFIK => Vendor::Traefik,
        controller::AWS => Vendor::Alb,
        controller::GCE => Vendor::Gce,
        _ => Vendor::Other,
    }
}

/// For a class whose controller is not in the input. `string` is the `spec.controller` of its IngressClass, or empty.
fn by_name(ingress: &Object, name: &str, string: &str) -> (Vendor, bool) {
    if let Some(product) = catalog::product_for_class(string) {
        return (vendor_of(&product.name), true);
    }
    let has_key = |is_wanted: fn(&str) -> bool| Ingress::of(ingress).annotations().keys().any(is_wanted);
    let has_nginx_signs = || dialect::has_nginx_annotation(ingress);
    match Dialect::of_class(name, string, has_nginx_signs) {
        (Dialect::Nginx, false) if has_key(|key| catalog::f5().reads(key)) && !has_nginx_signs() => (Vendor::F5, false),
        (Dialect::Nginx, is_certain) => (Vendor::Nginx, is_certain),
        // Alibaba's controller has the same class name and the same prefix.
        (Dialect::Alb, is_certain) if !string.contains("alibaba") => (Vendor::Alb, is_certain),
        (Dialect::Gce, is_certain) => (Vendor::Gce, is_certain),
        (Dialect::Plain, false) if dialect::has_word(name, "traefik") => (Vendor::Traefik, false),
        (Dialect::Plain, false) if has_key(|key| key.starts_with(ALB_PREFIX)) => (Vendor::Alb, false),
        (_, is_certain) => (Vendor::Other, is_certain),
    }
}

/// The names of the classes that the input defines or serves.
pub struct ClassNames {
    all: HashSet<String>,
    slips: NearMisses,
}

impl ClassNames {
    pub fn new(classes: &[Object], controllers: &[Controller]) -> Self {
        let defined = classes.iter().flat_map(Object::identities).map(|(_, name)| name);
        let mut names = Self {
            all: HashSet::new(),
            slips: NearMisses::default(),
        };
        for name in defined.chain(controllers.iter().filter_map(Controller::class_name)) {
            names.all.insert(name.to_owned());
            names.slips.insert(name);
        }
        names
    }
}

impl Graph<'_> {
    pub fn controller_of(&self, entry: &ServedIngress) -> Option<&Controller> {
        self.controllers.get(entry.controller?)
    }

    /// The class of the input that is one slip from a name which it lacks.
    pub fn similar_class(&self, name: &str) -> Option<&str> {
        if self.class_names.all.contains(name) {
            None
        } else {
            self.class_names.slips.find(name)
        }
    }
}
