//! An emitter for each implementation. It says what it can carry, and turns a planned rule into the rules of a route.

mod emitter;
mod envoy;
pub mod refusals;
pub mod rules;
mod standard;
mod traefik;

pub use emitter::{Emitter, Support};
pub use standard::{MOST_HEADERS, StandardEmitter};

use super::existing::Existing;
use super::options::Options;
use super::write::home::GatewayHome;
use crate::controllers::nginx::settings::NginxSettings;
use crate::engine::Stream;
use crate::model::Kind;
use crate::routing::RouteTable;
use crate::routing::read::gateway::profile::Profile;
use crate::routing::read::gateway::{envoy as of_envoy, traefik as of_traefik};
use crate::routing::read::traefik as traefik_kinds;

/// The implementations whose own objects lbfix can write.
pub const WITH_OWN_OBJECTS: [&str; 2] = [of_envoy::NAME, of_traefik::NAME];
/// The kinds of those objects.
pub const EXTENSIONS: [Kind; 8] = [
    traefik_kinds::MIDDLEWARE,
    traefik_kinds::SERVICE,
    traefik_kinds::TRANSPORT,
    of_envoy::SECURITY_POLICY,
    of_envoy::TRAFFIC_POLICY,
    of_envoy::CLIENT_POLICY,
    of_envoy::ROUTE_FILTER,
    of_envoy::BACKEND,
];

/// What an emitter is made from.
pub struct EmitterInput<'a> {
    pub profile: &'static Profile,
    /// The option `implementation` names it, and so asks for its own objects.
    pub is_named: bool,
    pub options: &'a Options,
    pub stream: &'a Stream,
    pub table: &'a RouteTable,
    /// None for another controller than ingress-nginx.
    pub settings: Option<&'a NginxSettings>,
    pub home: &'a GatewayHome,
    pub existing: &'a Existing,
}

pub fn emitter(input: &EmitterInput) -> Box<dyn Emitter> {
    let standard = StandardEmitter(input.profile);
    match input.profile.name.as_str() {
        of_traefik::NAME => Box::new(traefik::TraefikEmitter::new(standard, input)),
        of_envoy::NAME if input.is_named => Box::new(envoy::EnvoyEmitter::new(standard, input)),
        _ => Box::new(standard),
    }
}
