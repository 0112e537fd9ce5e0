//! An emitter for each implementation. It says what it can carry, and turns a planned rule into the rules of a route.

mod emitter;
pub mod rules;
mod standard;
mod traefik;

pub use standard::MOST_HEADERS;
pub use traefik::EXTENSION;

use super::options::{ImplementationName, Options};
use crate::controllers::vendor::has_word;
pub use emitter::{Emitter, Support};

/// `class` is that of the Gateway, or empty.
pub fn emitter(options: &Options, class: &str) -> Box<dyn Emitter> {
    match options.implementation {
        Some(ImplementationName::Traefik) => Box::new(traefik::TraefikEmitter {
            writes_middlewares: true,
        }),
        None if has_word(class, traefik::NAME) => Box::new(traefik::TraefikEmitter {
            writes_middlewares: false,
        }),
        None => Box::new(standard::StandardEmitter),
    }
}
