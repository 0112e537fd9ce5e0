//! Annotations that are meant for another controller than the class's.

use super::claims::Claims;
use crate::controllers::dialect::has_nginx_annotation;
use crate::controllers::nginx::NGINX_PREFIX;
use crate::k8s::view::Ingress;
use crate::model::{Problem, Severity, code};
use crate::overlay::gateway_api::facts::{self, Effect, Vendor};
use crate::wording::listed_up_to;

/// Returns whether one of them may be a guard.
pub fn judge(claims: &mut Claims) -> bool {
    let (ingress, site) = (claims.ingress, claims.site);
    let annotations = Ingress::of(ingress).annotations();
    let is_own = |key: &&str| site.class.is_nginx() && key.split('/').next() == Some(site.settings.prefix());
    let mut ignored = Vec::new();
    let mut may_guard = false;
    for key in annotations.keys().filter(|key| !is_own(key)) {
        let owner = match facts::others().vendor_of(key) {
            Some(vendor) if is_ignored(claims, vendor, key) => None,
            Some(vendor) => Some(vendor.name.as_str()),
            // Other controllers have learnt to read these.
            None if key.starts_with(NGINX_PREFIX) => (!site.class.is_nginx()).then_some("ingress-nginx"),
            None => continue,
        };
        let Some(owner) = owner else {
            ignored.push(key);
            continue;
        };
        may_guard = true;
        let problem = Problem::new(format!("{key} is for {owner}, and may give the Ingress its meaning"));
        claims
            .remarks
            .lose(claims.entry, key, ingress, problem.at(annotations.path().key(key)));
    }
    if let Some(first) = ignored.first() {
        let message = format!(
            "ingress-nginx ignores {}, and so do the routes",
            listed_up_to(8, ignored.iter())
        );
        let problem = Problem::new(message)
            .at(annotations.path().key(first))
            .with_severity(Severity::Note);
        claims.remarks.differ(
            code::ROUTE_OTHER_ANNOTATIONS,
            ingress,
            problem.help("they can be removed"),
        );
    }
    may_guard
}

/// Whether the Ingress is surely served by an ingress-nginx that does not read the annotation.
fn is_ignored(claims: &Claims, vendor: &Vendor, key: &str) -> bool {
    let class = &claims.site.class;
    let has_own = has_nginx_annotation(claims.ingress);
    // `--annotations-prefix` brings the old prefix back, and a guard is too much to stake on its absence.
    let is_old_guard = |name| facts::nginx().annotations.of(name) == Effect::Guards;
    let is_doubtful = (vendor.shares_class_name && !has_own)
        || key
            .strip_prefix("ingress.kubernetes.io/")
            .is_some_and(|name| !has_own || is_old_guard(name));
    class.is_nginx() && Ingress::of(claims.ingress).class().is_some() && (class.is_certain || !is_doubtful)
}
