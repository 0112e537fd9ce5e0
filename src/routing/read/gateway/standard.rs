//! An implementation that has no objects of its own in a table: what Gateway API says, and what its profile adds.

use super::profile::{PathOrder, Profile};
use super::{Implementation, MatchPlace};
use crate::routing::Rank;

pub struct Standard(pub &'static Profile);

impl Implementation for Standard {
    fn profile(&self) -> &'static Profile {
        self.0
    }

    /// The path, then a method, the most headers, the most query parameters.
    fn rank(&self, place: &MatchPlace) -> Rank {
        let Some(matched) = place.matched else {
            return [if place.is_grpc { 0 } else { path_rank(self.0, place) }, 0, 0, 0];
        };
        let (service, method) = matched.grpc_method();
        let (of_path, of_method) = match place.is_grpc {
            true => (service.len() as i64, method.len() as i64),
            false => (path_rank(self.0, place), matched.method().as_str().is_some().into()),
        };
        [
            of_path,
            of_method,
            matched.headers().count() as i64,
            matched.query_parameters().count() as i64,
        ]
    }
}

pub fn path_rank(profile: &Profile, place: &MatchPlace) -> i64 {
    /// Longer than any path.
    const AHEAD: i64 = 1 << 32;
    let (path_type, path) = place.path();
    let length = path.len() as i64;
    match (path_type, profile.rank) {
        ("Exact", _) => 2 * AHEAD + length,
        ("RegularExpression", PathOrder::RegexInOrder) => AHEAD,
        ("RegularExpression", PathOrder::RegexFirst) | ("PathPrefix", PathOrder::PrefixFirst) => AHEAD + length,
        _ => length,
    }
}
