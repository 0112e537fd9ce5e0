//! The tools that read or steer an Ingress, and must go on working without it.

pub mod certificates;
pub mod dns;
pub mod steering;
