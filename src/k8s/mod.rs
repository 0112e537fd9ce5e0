//! What Kubernetes objects mean: knowledge that several overlays share.

pub mod apis;
pub mod balancer;
pub mod hostnames;
pub mod ingress;
pub mod inspection;
pub mod kinds;
pub mod kubectl;
pub mod names;
pub mod rbac;
pub mod selector;
pub mod service;
pub mod target;
pub mod validity;
pub mod view;
pub mod workload;
