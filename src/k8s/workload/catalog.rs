//! The ingress controllers and gateways that lbfix knows, and how to tell them by their containers.

use std::sync::LazyLock;

use serde::Deserialize;

use super::flags;
use super::image::Image;
use crate::k8s::view::{Container, Workload};
use crate::model::Version;

/// The name of Istio's gateway among the data planes.
pub const ISTIO: &str = "Istio";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Catalog {
    controllers: Vec<Product>,
    f5: Lookalike,
    other_classes: Vec<String>,
    gateways: Vec<DataPlane>,
    generated_labels: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Product {
    pub name: String,
    images: Vec<String>,
    command: Option<String>,
    pub environment_prefix: Option<String>,
    pub known: Releases,
    pub latest: Version,
    pub ingress_v1_since: Option<Version>,
    pub zone_from_provider_id_since: Option<Version>,
    pub class: Option<ClassRules>,
}

/// A controller that lbfix knows only so as not to take it for another.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lookalike {
    images: Vec<String>,
    /// The `spec.controller` of its IngressClasses.
    pub controller: String,
    /// What its annotations start with.
    prefixes: Vec<String>,
}

impl Lookalike {
    pub fn is_in(&self, container: Container) -> bool {
        Image::of(container).is_any(&self.images)
    }

    pub fn reads(&self, annotation: &str) -> bool {
        self.prefixes.iter().any(|prefix| annotation.starts_with(prefix))
    }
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
pub struct ClassRules {
    pub controller: String,
    /// Replaces the controller string.
    pub controller_flag: Option<String>,
    /// Is appended to the controller string.
    pub suffix_flag: Option<String>,
    /// Must be on for Ingresses to be served at all.
    pub requires: Option<String>,
    /// Any of these keeps it from reading IngressClasses.
    #[serde(default)]
    pub blind_flags: Vec<String>,
    pub name_flag: String,
    /// Once the name flag is given, IngressClasses of other names are ignored.
    #[serde(default)]
    pub name_flag_filters: bool,
    pub default_name: Option<String>,
    pub field_since: Version,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct DataPlane {
    name: String,
    images: Vec<String>,
    #[serde(default)]
    words: Vec<String>,
    #[serde(default)]
    unless_words: Vec<String>,
    alone_or_beside: Option<Vec<String>>,
}

static CATALOG: LazyLock<Catalog> =
    LazyLock::new(|| crate::data::load(include_str!("../../../overlays/controllers.yaml")));

/// The controller that the container runs.
pub fn product_in(container: Container) -> Option<&'static Product> {
    let image = Image::of(container);
    let words = flags::words(container);
    let has_command = |command: &String| words.iter().any(|word| word.text == command);
    let is_run =
        |product: &&Product| image.is_any(&product.images) || product.command.as_ref().is_some_and(has_command);
    CATALOG.controllers.iter().find(is_run)
}

/// The controller that an image holds, whatever its command.
pub fn product_of(image: Image) -> Option<&'static Product> {
    CATALOG.controllers.iter().find(|product| image.is_any(&product.images))
}

/// The product that serves IngressClasses with this controller string.
pub fn product_for_class(controller: &str) -> Option<&'static Product> {
    let is_its = |class: &ClassRules| {
        controller
            .strip_prefix(&class.controller)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    CATALOG
        .controllers
        .iter()
        .find(|product| product.class.as_ref().is_some_and(is_its))
}

/// F5's NGINX controller, which shares the class name `nginx` with ingress-nginx.
pub fn f5() -> &'static Lookalike {
    &CATALOG.f5
}

/// The words that mark the name of a class as not ingress-nginx's.
pub fn other_class_words() -> impl Iterator<Item = &'static str> {
    CATALOG.other_classes.iter().map(String::as_str)
}

/// The product's name, if the workload's pods are a data plane.
pub fn gateway(workload: Workload) -> Option<&'static str> {
    if is_injected_istio_gateway(workload) {
        return Some(ISTIO);
    }
    CATALOG
        .gateways
        .iter()
        .find(|gateway| gateway.is_run_by(workload))
        .map(|gateway| gateway.name.as_str())
}

fn is_injected_istio_gateway(workload: Workload) -> bool {
    let templates = workload
        .template()
        .annotations()
        .get("inject.istio.io/templates")
        .text();
    let is_injected =
        |container: Container| container.name().text() == "istio-proxy" && container.image().text() == "auto";
    templates.split(',').any(|name| name.trim() == "gateway") && workload.containers().any(is_injected)
}

impl DataPlane {
    fn is_run_by(&self, workload: Workload) -> bool {
        if !workload.containers().any(|container| self.is_in(container)) {
            return false;
        }
        let Some(helpers) = &self.alone_or_beside else {
            return true;
        };
        let images = || workload.containers().map(Image::of);
        images().any(|image| image.is_any(helpers)) || images().all(|image| image.is_any(&self.images))
    }

    fn is_in(&self, container: Container) -> bool {
        if !Image::of(container).is_any(&self.images) {
            return false;
        }
        let words = flags::words(container);
        let has = |wanted: &String| words.iter().any(|word| word.text.rsplit('/').next() == Some(wanted));
        self.words.iter().all(has) && !self.unless_words.iter().any(has)
    }
}

/// The label that shows a workload to be generated by a controller.
pub fn generated_label(workload: Workload) -> Option<&'static str> {
    let own_labels = workload.metadata().labels();
    let pod_labels = workload.template().labels();
    let mut known = CATALOG.generated_labels.iter().map(String::as_str);
    known.find(|label| own_labels.contains_key(label) || pod_labels.contains_key(label))
}
