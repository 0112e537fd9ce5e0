//! The ingress controllers of the input: their versions, their flags and the classes that they serve.

use std::collections::HashSet;

use rayon::prelude::*;

use crate::engine::{Context, Lookup, Stream};
use crate::k8s::kinds;
use crate::k8s::target::Target;
use crate::k8s::view::{Container, IngressClass, Workload};
use crate::k8s::workload::WorkloadSummary;
use crate::k8s::workload::catalog::Product;
use crate::k8s::workload::flags::Flags;
use crate::k8s::workload::image::Image;
use crate::model::{Id, Object, Purpose, Version};

pub const NGINX: &str = "ingress-nginx";
pub const GCE: &str = "ingress-gce";
pub const AWS: &str = "AWS Load Balancer Controller";
pub const TRAEFIK: &str = "Traefik";

/// A container that runs a recognised controller.
#[derive(Clone)]
pub struct Controller {
    pub product: &'static Product,
    pub workload: Object,
    container_index: usize,
    /// None if the tag gives no release that the data covers.
    pub version: Option<Version>,
    pub flags: Flags,
}

pub fn all(stream: &Stream) -> Vec<Controller> {
    let workloads = stream.of_kinds(kinds::WORKLOADS);
    workloads
        .par_iter()
        .filter(|workload| workload.purpose == Purpose::Manifest)
        .filter_map(Controller::of)
        .collect()
}

pub fn named(stream: &Stream, product: &str) -> Vec<Controller> {
    all(stream)
        .into_iter()
        .filter(|controller| controller.is(product))
        .collect()
}

/// Those that an entry's target means; with no target, all.
pub fn selected(cx: &Context, all: &[Controller], target: Option<&Target>) -> Vec<Controller> {
    let Some(target) = target else { return all.to_vec() };
    let selected: HashSet<Id> = target.select(cx).iter().map(|object| object.id).collect();
    all.iter()
        .filter(|controller| selected.contains(&controller.workload.id))
        .cloned()
        .collect()
}

impl Controller {
    /// Reads the workload's tree only if its summary shows a controller.
    pub fn of(workload: &Object) -> Option<Self> {
        let (container_index, product) = WorkloadSummary::of(workload).controller?;
        let container = Workload::of(workload).pod().container(container_index);
        Some(Self {
            product,
            workload: workload.clone(),
            container_index,
            version: Image::of(container)
                .version()
                .filter(|version| product.known.contains(*version)),
            flags: Flags::of(container, workload.namespace(), product.environment_prefix.as_deref()),
        })
    }

    pub fn is(&self, product: &str) -> bool {
        self.product.name == product
    }

    pub fn container(&self) -> Container<'_> {
        Workload::of(&self.workload).pod().container(self.container_index)
    }

    pub fn image(&self) -> Image<'_> {
        Image::of(self.container())
    }

    /// The product and its version, for messages.
    pub fn title(&self) -> String {
        self.version.map_or_else(
            || self.product.name.clone(),
            |version| format!("{} {version}", self.product.name),
        )
    }

    /// The value of the class annotation that it serves.
    pub fn class_name(&self) -> Option<&str> {
        let class = self.product.class.as_ref()?;
        self.flags.non_empty(&class.name_flag).or(class.default_name.as_deref())
    }

    /// The `spec.controller` of the IngressClasses that it serves.
    pub fn class_controller(&self) -> Option<String> {
        let class = self.product.class.as_ref()?;
        let given = |flag: &Option<String>| self.flags.non_empty(flag.as_ref()?);
        if let Some(own) = given(&class.controller_flag) {
            return Some(own.to_owned());
        }
        match given(&class.suffix_flag) {
            Some(suffix) => Some(format!("{}/{suffix}", class.controller)),
            None => Some(class.controller.clone()),
        }
    }

    /// Whether the input shows that it reads `spec.ingressClassName`.
    pub fn honours_class_field(&self) -> bool {
        self.product.class.as_ref().is_some_and(|class| {
            self.version.is_some_and(|version| version >= class.field_since)
                && class
                    .requires
                    .as_ref()
                    .is_none_or(|flag| self.flags.is_on(flag) == Some(true))
                && class
                    .blind_flags
                    .iter()
                    .all(|flag| self.flags.is_on(flag) != Some(true))
        })
    }

    /// Whether it serves the Ingresses of this IngressClass, given that it reads the field.
    pub fn serves_class(&self, class: &Object) -> bool {
        self.would_serve(class.name(), IngressClass::of(class).controller().text())
    }

    /// The same for a class with this name and controller string.
    pub fn would_serve(&self, name: &str, string: &str) -> bool {
        let Some(class) = &self.product.class else { return false };
        let is_named = self.class_name() == Some(name);
        if is_named && self.flags.is_on("ingress-class-by-name") == Some(true) {
            return true;
        }
        let filters = class.name_flag_filters && self.flags.non_empty(&class.name_flag).is_some();
        self.class_controller().as_deref() == Some(string) && (is_named || !filters)
    }

    /// What `--configmap` names. None without that flag.
    pub fn config_map(&self, stream: &Stream) -> Option<Lookup> {
        let (namespace, name) = self.flags.value("configmap")?.split_once('/')?;
        Some(stream.find(&self.workload, kinds::CONFIG_MAP, namespace, name))
    }

    /// The one namespace that it is confined to, if any.
    pub fn watched_namespace(&self) -> Option<&str> {
        self.flags.non_empty("watch-namespace")
    }
}
