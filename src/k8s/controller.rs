//! Recognises ingress controllers, their versions, and the gateways that carry traffic.

use std::sync::LazyLock;

use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use super::flags::{self, Flags};
use super::image::Image;
use super::{kinds, workload};
use crate::model::{Fields, Object, Path, Standing, Stream, Version};

pub const NGINX: &str = "ingress-nginx";
pub const GCE: &str = "ingress-gce";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Catalog {
    controllers: Vec<Product>,
    gateways: Vec<Gateway>,
    generated_labels: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Product {
    pub name: String,
    images: Vec<String>,
    command: Option<String>,
    environment_prefix: Option<String>,
    known: Releases,
    pub latest: Version,
    pub ingress_v1_since: Option<Version>,
    pub zone_from_provider_id_since: Option<Version>,
    pub class: Option<Class>,
}

/// A range of releases; a missing bound does not limit.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct Releases {
    pub from: Option<Version>,
    pub before: Option<Version>,
}

impl Releases {
    pub fn contains(self, version: Version) -> bool {
        version.is_within(self.from, self.before)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Class {
    pub controller: String,
    /// Replaces the controller string.
    controller_flag: Option<String>,
    /// Is appended to the controller string.
    suffix_flag: Option<String>,
    /// Must be on for Ingresses to be served at all.
    requires: Option<String>,
    /// Any of these keeps it from reading IngressClasses.
    #[serde(default)]
    blind_flags: Vec<String>,
    name_flag: String,
    /// Once the name flag is given, IngressClasses of other names are ignored.
    #[serde(default)]
    name_flag_filters: bool,
    pub default_name: Option<String>,
    field_since: Version,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Gateway {
    name: String,
    images: Vec<String>,
    #[serde(default)]
    words: Vec<String>,
    #[serde(default)]
    unless_words: Vec<String>,
    alone_or_beside: Option<Vec<String>>,
}

static CATALOG: LazyLock<Catalog> =
    LazyLock::new(|| super::data::load(include_str!("../../overlays/controllers.yaml")));

/// A container that runs a recognised controller.
#[derive(Clone)]
pub struct Controller {
    pub product: &'static Product,
    pub workload: Object,
    pub container: Path,
    /// None if the tag gives no release that the data covers.
    pub version: Option<Version>,
    pub flags: Flags,
}

pub fn all(stream: &Stream) -> Vec<Controller> {
    let workloads = stream.of_kinds(kinds::WORKLOADS);
    workloads.par_iter().filter(|workload| workload.standing == Standing::Manifest).filter_map(Controller::of).collect()
}

pub fn named(stream: &Stream, product: &str) -> Vec<Controller> {
    all(stream).into_iter().filter(|controller| controller.product.name == product).collect()
}

/// The product that serves IngressClasses with this controller string.
pub fn product_for_class(controller: &str) -> Option<&'static Product> {
    let is_its = |class: &Class| {
        controller.strip_prefix(&class.controller).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    CATALOG.controllers.iter().find(|product| product.class.as_ref().is_some_and(is_its))
}

impl Controller {
    pub fn of(workload: &Object) -> Option<Self> {
        workload::containers(workload).iter().enumerate().find_map(|(index, container)| {
            let (image, words) = (Image::parse(container["image"].text()), flags::words(container));
            let runs = |product: &&Product| {
                image.is_any(&product.images) || words.iter().any(|(word, _)| Some(*word) == product.command.as_deref())
            };
            let product = CATALOG.controllers.iter().find(runs)?;
            Some(Self {
                product,
                workload: workload.clone(),
                container: workload::container_path(workload, index),
                version: image.version().filter(|version| product.known.contains(*version)),
                flags: Flags::of(container, workload.namespace(), product.environment_prefix.as_deref()),
            })
        })
    }

    pub fn spec(&self) -> &Value {
        self.container.get(self.workload.value())
    }

    pub fn image(&self) -> Image<'_> {
        Image::parse(self.spec()["image"].text())
    }

    /// The product and its version, for messages.
    pub fn title(&self) -> String {
        self.version.map_or_else(|| self.product.name.clone(), |version| format!("{} {version}", self.product.name))
    }

    /// The value of the class annotation that it serves.
    pub fn class_name(&self) -> Option<&str> {
        let class = self.product.class.as_ref()?;
        self.flags.value(&class.name_flag).filter(|name| !name.is_empty()).or(class.default_name.as_deref())
    }

    /// The `spec.controller` of the IngressClasses that it serves.
    pub fn class_controller(&self) -> Option<String> {
        let class = self.product.class.as_ref()?;
        let value = |flag: &Option<String>| self.flags.value(flag.as_ref()?).filter(|value| !value.is_empty());
        let suffixed = value(&class.suffix_flag).map(|suffix| format!("{}/{suffix}", class.controller));
        Some(value(&class.controller_flag).map(str::to_owned).or(suffixed).unwrap_or_else(|| class.controller.clone()))
    }

    /// Whether the input shows that it reads `spec.ingressClassName`.
    pub fn honours_class_field(&self) -> bool {
        self.product.class.as_ref().is_some_and(|class| {
            self.version.is_some_and(|version| version >= class.field_since)
                && class.requires.as_ref().is_none_or(|flag| self.flags.is_on(flag) == Some(true))
                && class.blind_flags.iter().all(|flag| self.flags.is_on(flag) != Some(true))
        })
    }

    /// Whether it serves the Ingresses of this IngressClass, given that it reads the field.
    pub fn serves_class(&self, class: &Object) -> bool {
        self.would_serve(class.name(), class["spec"]["controller"].text())
    }

    /// The same for a class with this name and controller string.
    pub fn would_serve(&self, name: &str, string: &str) -> bool {
        let Some(class) = &self.product.class else { return false };
        let is_named = self.class_name() == Some(name);
        if is_named && self.flags.is_on("ingress-class-by-name") == Some(true) {
            return true;
        }
        let filters = class.name_flag_filters && self.flags.value(&class.name_flag).is_some_and(|own| !own.is_empty());
        self.class_controller().as_deref() == Some(string) && (is_named || !filters)
    }

    /// The one namespace that it is confined to, if any.
    pub fn watched_namespace(&self) -> Option<&str> {
        self.flags.value("watch-namespace").filter(|namespace| !namespace.is_empty())
    }
}

/// The product's name, if the workload's pods are a data plane.
pub fn gateway(workload: &Object) -> Option<&'static str> {
    let containers = workload::containers(workload);
    let templates = workload::template(workload)["metadata"]["annotations"]["inject.istio.io/templates"].text();
    let is_injected = |container: &Value| container["name"] == "istio-proxy" && container["image"] == "auto";
    if templates.split(',').any(|name| name.trim() == "gateway") && containers.iter().any(is_injected) {
        return Some("Istio");
    }
    let fits = |gateway: &&Gateway| {
        let runs_it = |container: &Value| {
            let words = flags::words(container);
            let has = |wanted: &String| words.iter().any(|(word, _)| word.rsplit('/').next() == Some(wanted));
            Image::parse(container["image"].text()).is_any(&gateway.images)
                && gateway.words.iter().all(has)
                && !gateway.unless_words.iter().any(has)
        };
        let is_alone = |helpers: &Vec<String>| {
            let mut images = containers.iter().map(|container| Image::parse(container["image"].text()));
            let has_helper = images.clone().any(|image| image.is_any(helpers));
            has_helper || images.all(|image| image.is_any(&gateway.images))
        };
        containers.iter().any(runs_it) && gateway.alone_or_beside.as_ref().is_none_or(is_alone)
    };
    CATALOG.gateways.iter().find(fits).map(|gateway| gateway.name.as_str())
}

/// The label that shows a workload to be generated by a controller.
pub fn generated_label(workload: &Object) -> Option<&'static str> {
    let has = |label: &&String| {
        [&workload["metadata"]["labels"], workload::pod_labels(workload)].iter().any(|all| all.get(label).is_some())
    };
    CATALOG.generated_labels.iter().find(has).map(String::as_str)
}
