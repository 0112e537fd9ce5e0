//! A part of an Ingress that gets few requests or none, by its controller's own matching.

use crate::controllers::classes::ServedIngress;
use crate::controllers::vendor::Vendor;
use crate::k8s::view::{HttpPath, IngressRule};
use crate::model::{Finding, Severity, code};

/// A path that ends in a slash is surely meant as a prefix. Any other may be meant as it is read.
pub fn whole_path(entry: &ServedIngress, path: HttpPath) -> Option<Finding> {
    let text = path.url_path().text();
    let is_plain = !text.is_empty() && !text.contains(['*', '(', '[', '+', '$']);
    (entry.vendor == Vendor::Cilium && !path.is_literal() && is_plain).then(|| {
        let message = format!(
            "Cilium reads an ImplementationSpecific path as an expression for the whole path, so this takes {text} alone, and what is below it gets 404"
        );
        entry
            .ingress
            .finding(code::TRAFFIC_RULE, path.url_path(), message)
            .help("give it the pathType Prefix, or Exact if that is meant")
            .with_severity(if text.ends_with('/') { Severity::Warning } else { Severity::Note })
    })
}

/// From `generateNginxCfg` in F5's internal/configs/ingress.go.
pub fn default_backend(entry: &ServedIngress) -> Option<Finding> {
    let view = entry.view();
    if entry.vendor != Vendor::F5 || !entry.is_certain || view.default_backend().is_null() {
        return None;
    }
    let lists_root = |rule: IngressRule| rule.paths().any(|path| path.text_or_root() == "/" && !path.is_exact());
    (view.rules().next().is_some() && view.rules().all(lists_root)).then(|| {
        let message = "F5's NGINX controller uses a defaultBackend only for the / of a host that lists none, so this one gets no request, and other hosts get 404";
        entry
            .ingress
            .finding(code::TRAFFIC_RULE, view.default_backend(), message)
            .help("add a rule for each host that it is to serve, or remove it")
    })
}
