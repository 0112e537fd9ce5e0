//! A wildcard in a path that AWS's controller takes letter by letter.

use crate::controllers::classes::ServedIngress;
use crate::controllers::vendor::Vendor;
use crate::k8s::view::HttpPath;
use crate::model::{Finding, code};

/// Only Alibaba's like-named controller has these, and with them it allows patterns.
const OF_ALIBABA: [&str; 2] = ["use-regex", "rewrite-target"];

pub fn check(entry: &ServedIngress, path: HttpPath) -> Option<Finding> {
    let text = path.url_path().text();
    if entry.vendor != Vendor::Alb || !path.is_literal() || !text.contains(['*', '?']) {
        return None;
    }
    if !entry.is_certain && OF_ALIBABA.iter().any(|name| entry.annotation(name).is_some()) {
        return None;
    }
    let message = format!(
        "AWS's controller refuses the wildcard in {text} under pathType {}, \
         so the whole Ingress fails: it gets no address, or keeps its old rules",
        path.path_type().text()
    );
    let help = match text.strip_suffix("/*").filter(|stem| !stem.contains(['*', '?'])) {
        Some(stem) => format!("write `path: {stem}/` under Prefix, or use `pathType: ImplementationSpecific`"),
        None => "use `pathType: ImplementationSpecific`".to_owned(),
    };
    Some(
        entry
            .ingress
            .finding(code::TRAFFIC_ALB, path.url_path(), message)
            .help(help),
    )
}
