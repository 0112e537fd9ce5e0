//! What Gateway API itself says, for an implementation that lbfix does not know.

use super::{Implementation, MatchPlace};
use crate::routing::{HostChoice, Manner, PathMatch, PathReading, Pattern, Rank};

pub struct Standard;

impl Implementation for Standard {
    fn manner(&self) -> Manner {
        Manner::new(HostChoice::ClosestWithRule, PathReading::Unstated)
    }

    /// The API leaves the anchoring open. Those built on Envoy match the whole text.
    fn regex(&self, text: &str) -> Pattern {
        Pattern::whole(text)
    }

    fn grpc_path(&self, service: &str, method: &str) -> PathMatch {
        match (service, method) {
            (_, "") => PathMatch::Prefix(format!("/{service}")),
            ("", _) => PathMatch::Regex(Pattern::whole(&format!("/[^/]+/{}", regex::escape(method)))),
            _ => PathMatch::Exact(format!("/{service}/{method}")),
        }
    }

    /// Exact, then the longest path, a method, the most headers, the most query parameters.
    fn rank(&self, place: &MatchPlace) -> Rank {
        let Some(matched) = place.matched else {
            return [i64::from(!place.is_grpc), 0, 0, 0];
        };
        let (path_type, path) = place.path();
        let (service, method) = matched.grpc_method();
        let (of_path, of_method) = match path_type {
            _ if place.is_grpc => (service.len() as i64, method.len() as i64),
            "Exact" => (i64::MAX, matched.method().as_str().is_some().into()),
            _ => (path.len() as i64, matched.method().as_str().is_some().into()),
        };
        [
            of_path,
            of_method,
            matched.headers().count() as i64,
            matched.query_parameters().count() as i64,
        ]
    }

    fn without_backend(&self) -> u16 {
        500
    }
}
