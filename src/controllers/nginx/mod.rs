//! ingress-nginx: its releases, how it is installed and set up, and which Ingresses it takes.

pub mod admission;
pub mod annotations;
pub mod balancer;
pub mod chart;
pub mod pattern;
pub mod ports;
mod releases;
pub mod settings;
pub mod syntax;

use super::controller::{self, Controller};
use crate::k8s::view::Ingress;
use crate::model::Object;
pub use admission::{may_serve, refused_path};
pub use releases::*;

pub use crate::k8s::view::NGINX_PREFIX;

pub const DEFAULT_CLASS: &str = "nginx";

pub fn has_annotation(ingress: &Object) -> bool {
    Ingress::of(ingress)
        .annotations()
        .keys()
        .any(|key| key.starts_with(NGINX_PREFIX))
}

/// Whether it is an ingress-nginx that is known to be 1.x, which needs an IngressClass and reads only v1 Ingresses.
pub fn is_v1(controller: &Controller) -> bool {
    controller.is(controller::NGINX) && controller.version >= Some(facts().since.ingress_v1)
}
