//! From an Ingress, through its class, to a controller. The converter, the checks and the trace all ask here.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::controller::{self, Controller};
use super::nginx::chart::ChartRelease;
use super::nginx::{self, DEFAULT_CLASS, NGINX_PREFIX};
use super::vendor::{ALB_PREFIX, Vendor};
use crate::engine::Stream;
use crate::k8s::kinds;
use crate::k8s::view::{Ingress, IngressClass, Workload};
use crate::k8s::workload::flags::{Flags, parse_bool};
use crate::k8s::workload::{WorkloadSummary, catalog};
use crate::model::{Fields, Id, OBJECTS_PER_TASK, Object, Path, Purpose};

/// An Ingress with its class.
pub struct ServedIngress {
    pub ingress: Object,
    /// The IngressClass that it names, or the default one.
    pub definition: Option<Object>,
    /// The first of the input's controllers that serves it.
    pub controller: Option<usize>,
    pub vendor: Vendor,
    /// An IngressClass or a controller in the input shows the vendor, which is otherwise told from names.
    pub is_certain: bool,
    class_name: Box<str>,
    /// What its vendor's annotations start with, up to the slash.
    prefix: Box<str>,
}

impl ServedIngress {
    pub fn view(&self) -> Ingress<'_> {
        Ingress::of(&self.ingress)
    }

    /// Empty if it has no class.
    pub fn class_name(&self) -> &str {
        &self.class_name
    }

    /// The same, where an Ingress with no class counts as one of ingress-nginx's usual class.
    pub fn nginx_class(&self) -> &str {
        if self.class_name().is_empty() {
            DEFAULT_CLASS
        } else {
            self.class_name()
        }
    }

    fn written(&self, name: &str) -> Option<&str> {
        let is_it = |key: &str| key.strip_suffix(name).and_then(|rest| rest.strip_suffix('/')) == Some(&self.prefix);
        let (_, value) = self.view().annotations().entries().find(|(key, _)| is_it(key))?;
        Some(value.text())
    }

    /// An annotation of ingress-nginx, or for an ALB of AWS's controller, by the name after the slash.
    pub fn annotation(&self, name: &str) -> Option<&str> {
        Some(self.written(name)?.trim()).filter(|value| !value.is_empty())
    }

    pub fn annotation_path(&self, name: &str) -> Path {
        self.view().annotations().path().key(&format!("{}/{name}", self.prefix))
    }

    pub fn is_canary(&self) -> bool {
        self.vendor == Vendor::Nginx && self.written("canary").and_then(parse_bool) == Some(true)
    }
}

#[derive(PartialEq, Eq, Hash)]
pub enum ControllerSign<'s> {
    Workload(usize),
    /// The `spec.controller` of an IngressClass.
    Named(&'s str),
    Release(Id),
}

/// The controllers and the classes of the input, however they are installed.
pub struct Installations {
    pub controllers: Vec<Controller>,
    pub releases: Vec<ChartRelease>,
    pub classes: Vec<Object>,
    defaults: Vec<Object>,
    /// F5's controllers, each with the class that it serves.
    of_f5: Vec<(Object, String)>,
    config_maps: OnceLock<Vec<Object>>,
    services: OnceLock<Vec<Object>>,
}

impl Installations {
    pub fn of(stream: &Stream) -> Self {
        let classes = stream.of_kinds(&[kinds::INGRESS_CLASS]);
        let workloads = stream
            .of_kinds(kinds::WORKLOADS)
            .into_iter()
            .filter(|workload| workload.purpose == Purpose::Manifest);
        Self {
            controllers: controller::all(stream),
            releases: ChartRelease::all(stream),
            defaults: classes
                .iter()
                .filter(|class| IngressClass::of(class).is_default())
                .cloned()
                .collect(),
            classes,
            of_f5: workloads
                .filter_map(|workload| f5_class(&workload).map(|class| (workload, class)))
                .collect(),
            config_maps: OnceLock::new(),
            services: OnceLock::new(),
        }
    }

    pub fn config_maps(&self, stream: &Stream) -> &[Object] {
        self.config_maps.get_or_init(|| stream.with_patches(kinds::CONFIG_MAP))
    }

    pub fn services(&self, stream: &Stream) -> &[Object] {
        self.services.get_or_init(|| stream.with_patches(kinds::SERVICE))
    }

    /// The names of the classes that the input shows an ingress-nginx for.
    pub fn nginx_classes(&self) -> BTreeSet<&str> {
        let mut names: BTreeSet<&str> = self.releases.iter().map(ChartRelease::class_name).collect();
        for controller in self.controllers.iter().filter(|one| one.is(controller::NGINX)) {
            let mut served = self
                .classes
                .iter()
                .filter(|class| controller.serves_class(class))
                .map(Object::name);
            names.extend(served.next().or(controller.class_name()));
        }
        names
    }

    pub fn serve(&self, stream: &Stream, ingresses: Vec<Object>) -> Vec<ServedIngress> {
        ingresses
            .into_par_iter()
            .with_max_len(OBJECTS_PER_TASK)
            .map(|ingress| self.resolve(stream, ingress))
            .collect()
    }

    /// The ingress-nginx controllers that serve the Ingress; or, if none does, those of its class, which ignore it.
    pub fn nginx_controllers_for(&self, stream: &Stream, served: &ServedIngress) -> Vec<&Controller> {
        let ingress = &served.ingress;
        let related = || {
            self.controllers
                .iter()
                .filter(|one| one.is(controller::NGINX) && stream.are_related(&one.workload, ingress))
        };
        let serving: Vec<&Controller> = related().filter(|one| nginx::may_serve(stream, one, ingress)).collect();
        let has_the_class = |one: &&Controller| match &served.definition {
            Some(class) => one.serves_class(class),
            None => one.class_name() == Some(served.nginx_class()),
        };
        if serving.is_empty() {
            related().filter(has_the_class).collect()
        } else {
            serving
        }
    }

    /// Two Ingresses that have one of these in common are served by one ingress-nginx.
    pub fn signs_of_nginx<'s>(&self, served: &'s ServedIngress) -> Vec<ControllerSign<'s>> {
        if served.vendor != Vendor::Nginx || served.class_name().is_empty() {
            return Vec::new();
        }
        // A class that is not in the input may be that of any controller of this name.
        let has_no_class_field = served.view().class_field().is_null();
        let workload = served
            .controller
            .filter(|_| served.definition.is_some() || has_no_class_field);
        let string = served
            .definition
            .as_ref()
            .map(|class| IngressClass::of(class).controller().text());
        let is_its = |release: &&ChartRelease| release.class_name() == served.class_name();
        let by_annotation =
            |release: &&ChartRelease| has_no_class_field && release.class_annotation() == served.class_name();
        let release = self
            .releases
            .iter()
            .find(is_its)
            .or_else(|| self.releases.iter().find(by_annotation));
        let signs = [
            workload.map(ControllerSign::Workload),
            string.filter(|string| !string.is_empty()).map(ControllerSign::Named),
            release.map(|release| ControllerSign::Release(release.object.id)),
        ];
        signs.into_iter().flatten().collect()
    }

    fn resolve(&self, stream: &Stream, ingress: Object) -> ServedIngress {
        let stated = Ingress::of(&ingress).class().map(|class| class.text());
        let definition = match stated {
            Some(name) => stream.find_near(&ingress, kinds::INGRESS_CLASS, name).found(),
            None => self
                .defaults
                .iter()
                .find(|class| stream.are_related(class, &ingress))
                .cloned(),
        };
        let serves = |controller: &Controller| match (stated, &definition) {
            (Some(name), _) if controller.is(controller::GCE) => controller.flags.value("ingress-class") == Some(name),
            (Some(_), _) => nginx::may_serve(stream, controller, &ingress),
            _ if !stream.are_related(&controller.workload, &ingress) => false,
            (None, Some(default)) => controller.serves_class(default),
            (None, None) => serves_without_class(controller) || nginx::may_serve(stream, controller, &ingress),
        };
        let position = self.controllers.iter().position(serves);
        let controller = position.map(|position| &self.controllers[position]);

        let name = stated.or(definition.as_ref().map(Object::name)).unwrap_or_default();
        let string = definition
            .as_ref()
            .map_or("", |class| IngressClass::of(class).controller().text());
        let is_its_release = |release: &ChartRelease| {
            release.serves(Ingress::of(&ingress), name) && stream.are_related(&release.object, &ingress)
        };
        let (vendor, is_certain) = match (controller, self.is_of_f5(stream, &ingress, name, string)) {
            (Some(_), true) => (Vendor::Other, false),
            (Some(controller), false) => (Vendor::of_product(&controller.product.name), !name.is_empty()),
            (None, true) => (Vendor::F5, true),
            (None, false) if self.releases.iter().any(is_its_release) => (Vendor::Nginx, !name.is_empty()),
            (None, false) => Vendor::of_class(name, string, &ingress),
        };
        let own_prefix = controller.and_then(|controller| controller.flags.non_empty("annotations-prefix"));
        let prefix = if vendor == Vendor::Alb {
            ALB_PREFIX
        } else {
            own_prefix.unwrap_or(NGINX_PREFIX)
        };
        let class_name = stated
            .or(definition.as_ref().map(Object::name))
            .unwrap_or_default()
            .into();
        ServedIngress {
            class_name,
            prefix: prefix.into(),
            ingress,
            definition,
            controller: position,
            vendor,
            is_certain,
        }
    }

    fn is_of_f5(&self, stream: &Stream, ingress: &Object, name: &str, string: &str) -> bool {
        let serves = |(workload, class): &(Object, String)| class == name && stream.are_related(workload, ingress);
        if string.is_empty() {
            self.of_f5.iter().any(serves)
        } else {
            string == catalog::f5().controller
        }
    }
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

fn serves_without_class(controller: &Controller) -> bool {
    let has_class_flag = controller
        .product
        .class
        .as_ref()
        .is_some_and(|class| controller.flags.get(&class.name_flag).is_some());
    controller.is(controller::GCE) || (controller.is(controller::TRAEFIK) && !has_class_flag)
}
