//! Whose controller serves a class, and so by whose rules its Ingresses are read.

use std::sync::LazyLock;

use serde::Deserialize;

use super::controller;
use super::nginx::{self, DEFAULT_CLASS};
use crate::data;
use crate::k8s::names::fits_any;
use crate::k8s::view::Ingress;
use crate::k8s::workload::catalog;
use crate::model::Object;

pub const ALB_PREFIX: &str = "alb.ingress.kubernetes.io";
/// The `spec.controller` of Cilium's IngressClass.
const CILIUM: &str = "cilium.io/ingress-controller";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Vendor {
    Nginx,
    F5,
    Traefik,
    Alb,
    Gce,
    Cilium,
    Other,
}

impl Vendor {
    pub fn of_product(product: &str) -> Self {
        match product {
            controller::NGINX => Self::Nginx,
            controller::TRAEFIK => Self::Traefik,
            controller::AWS => Self::Alb,
            controller::GCE => Self::Gce,
            _ => Self::Other,
        }
    }

    /// For a class whose controller is not in the input. `string` is the `spec.controller` of its IngressClass, or
    /// empty. Also returns whether that shows the vendor, which is otherwise told from the name and the annotations.
    pub fn of_class(name: &str, string: &str, ingress: &Object) -> (Self, bool) {
        let is_for = |word: &str| has_word(name, word);
        let has_key = |is_wanted: fn(&str) -> bool| Ingress::of(ingress).annotations().keys().any(is_wanted);
        if let Some(product) = catalog::product_for_class(string) {
            return (Self::of_product(&product.name), true);
        }
        if string.contains(controller::NGINX) {
            return (Self::Nginx, true);
        }
        if is_for("alb") || string.ends_with("/alb") {
            // Alibaba's controller has the same class name and the same prefix.
            return (
                if string.contains("alibaba") {
                    Self::Other
                } else {
                    Self::Alb
                },
                !string.is_empty(),
            );
        }
        if is_for("gce") {
            return (Self::Gce, false);
        }
        if string == CILIUM || (string.is_empty() && name == "cilium") {
            return (Self::Cilium, !string.is_empty());
        }
        if !string.is_empty() && !string.starts_with("k8s.io/") {
            return (Self::Other, true);
        }
        let vendor = if nginx::has_annotation(ingress)
            && (name.contains(DEFAULT_CLASS) || !catalog::other_class_words().any(is_for))
        {
            Self::Nginx
        } else if name.contains(DEFAULT_CLASS) {
            if has_key(|key| catalog::f5().reads(key)) {
                Self::F5
            } else {
                Self::Nginx
            }
        } else if is_for("traefik") {
            Self::Traefik
        } else if has_key(|key| key.starts_with(ALB_PREFIX)) {
            Self::Alb
        } else {
            Self::Other
        };
        (vendor, false)
    }

    /// Whose rules of matching it follows, for messages.
    pub fn rules(self) -> &'static str {
        match self {
            Self::Nginx => controller::NGINX,
            Self::Traefik => controller::TRAEFIK,
            Self::Alb => "AWS's controller",
            Self::Gce => controller::GCE,
            Self::Cilium => "Cilium",
            Self::F5 => "F5's NGINX controller",
            Self::Other => "the Ingress API",
        }
    }

    /// Whether the default backend takes unknown hosts. For some only that of an Ingress without rules does.
    pub fn has_catch_all(self, ingress: Ingress) -> bool {
        !ingress.default_backend().is_null()
            // It makes a server for each rule's host, and no other.
            && (self != Self::F5 || ingress.rules().next().is_none())
            && (ingress.rules().next().is_none() || !matches!(self, Self::Nginx | Self::Traefik))
    }
}

/// Whether the name of a class has this word.
pub fn has_word(name: &str, word: &str) -> bool {
    name.split(['-', '.', '/']).any(|part| part == word)
}

/// A controller that reads annotations of its own.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct AnnotationOwner {
    pub name: String,
    annotations: Vec<String>,
    /// Its class is called nginx too.
    #[serde(default)]
    pub shares_class_name: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct OtherAnnotations {
    guard_words: Vec<String>,
    owners: Vec<AnnotationOwner>,
}

static FACTS: LazyLock<OtherAnnotations> =
    LazyLock::new(|| data::load(include_str!("../../overlays/other-annotations.yaml")));

/// Whether the name of another controller's annotation tells of a guard.
pub fn sounds_like_guard(key: &str) -> bool {
    let name = key.rsplit('/').next().unwrap_or(key);
    FACTS.guard_words.iter().any(|word| name.contains(word))
}

/// The controller, other than ingress-nginx, that an annotation is for.
pub fn owner_of(key: &str) -> Option<&'static AnnotationOwner> {
    FACTS.owners.iter().find(|owner| fits_any(&owner.annotations, key))
}
