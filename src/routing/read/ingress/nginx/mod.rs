//! ingress-nginx 1.15. Each file of a feature takes its annotations, and what none takes is judged by what losing it
//! would do. They follow the packages of the same name under internal/ingress/annotations.

mod addresses;
pub mod blocks;
mod canary;
pub mod client_certificates;
mod cors;
mod headers;
mod leftovers;
mod limits;
mod login;
mod names;
pub mod passthrough;
mod protocol;
mod reader;
mod redirect;
mod rewrite;
pub mod rules;
pub mod settings;
pub mod snippets;
pub mod upstream;

use super::source::{Behaviour, IngressProxy};
use crate::model::Object;
use crate::routing::caveat::Caveats;
use reader::AnnotationReader;

/// In the order in which nginx applies their policies: a preflight is answered before any redirect, and a redirect
/// before any guard.
const FEATURES: &[fn(&mut AnnotationReader)] = &[
    names::read,
    blocks::read,
    client_certificates::read,
    headers::read,
    cors::read,
    snippets::read,
    redirect::read,
    limits::read,
    addresses::read,
    login::read,
    rewrite::read,
    protocol::read,
    upstream::read,
];

pub fn behaviour(proxy: &IngressProxy, ingress: &Object) -> (Behaviour, Caveats) {
    let mut reader = AnnotationReader::new(proxy, ingress);
    canary::read(&mut reader);
    if reader.behaviour.canary.is_none() {
        snippets::leave_out_forbidden(&mut reader);
        FEATURES.iter().for_each(|read| read(&mut reader));
    }
    leftovers::read(&mut reader);
    (reader.behaviour, reader.caveats)
}
