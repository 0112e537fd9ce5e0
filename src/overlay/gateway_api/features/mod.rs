//! One file a feature. Each claims its annotations, and what none claims is judged by what losing it would do.

mod addresses;
mod canary;
mod claims;
mod cors;
mod foreign;
mod headers;
mod leftovers;
mod limits;
mod login;
mod names;
mod protocol;
mod redirect;
mod rewrite;
pub mod shared;

use super::entry::Options;
use super::plan::Behaviour;
use super::remarks::Remarks;
use super::site::Site;
use crate::engine::Stream;
use crate::model::Object;
use claims::Claims;

/// The guards come last, and in nginx's order.
const FEATURES: &[fn(&mut Claims, &mut Behaviour)] = &[
    names::read,
    redirect::read,
    rewrite::read,
    headers::read,
    cors::read,
    protocol::read,
    limits::read,
    addresses::read,
    login::read,
];

pub fn read(stream: &Stream, entry: &Options, site: &Site, ingress: &Object) -> (Behaviour, Remarks) {
    let mut claims = Claims::new(stream, entry, site, ingress);
    let mut behaviour = Behaviour::default();
    if site.class.is_nginx() {
        canary::read(&mut claims, &mut behaviour);
        if behaviour.canary.is_none() {
            FEATURES.iter().for_each(|read| read(&mut claims, &mut behaviour));
        }
        behaviour.is_guarded |= leftovers::judge(&mut claims);
    }
    behaviour.is_guarded |= foreign::judge(&mut claims);
    (behaviour, claims.remarks)
}
