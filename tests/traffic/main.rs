//! Real requests through Traefik, Envoy and nginx, each run in a network namespace of its own.
//! `scripts/test-real` runs these.

mod access;
mod envoy;
mod gateway_api;
mod limits;
mod oracle;
mod probe;
mod sandbox;
#[path = "../support/mod.rs"]
mod support;
mod trace;
