//! A reader for each router, from its objects to a table.

pub mod gateway;
pub mod ingress;
pub mod istio;
pub mod traefik;
