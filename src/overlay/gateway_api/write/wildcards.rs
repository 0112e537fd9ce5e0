//! The Secrets that are known to hold a wildcard certificate.

use std::collections::HashSet;

use crate::k8s::kinds;
use crate::k8s::names::NamespacedName;
use crate::k8s::view::Ingress;
use crate::model::Fields;
use crate::overlay::gateway_api::existing::Existing;
use crate::overlay::gateway_api::select::ClassGroup;

/// Each with one of its wildcards.
pub type WildcardSecrets = HashSet<(NamespacedName, String)>;

/// From cert-manager's Certificates, and from what any Ingress of the class lists under `tls`.
pub fn of_secrets(group: &ClassGroup, existing: &Existing) -> WildcardSecrets {
    let mut all = WildcardSecrets::new();
    let mut add = |namespace: &str, secret: &str, name: &str| {
        all.extend(
            name.starts_with("*.")
                .then(|| (NamespacedName::new(namespace, secret), name.to_owned())),
        );
    };
    for certificate in existing.of_kind(kinds::CERTIFICATE) {
        let spec = &certificate["spec"];
        spec["dnsNames"]
            .texts()
            .for_each(|name| add(certificate.namespace(), spec["secretName"].text(), name));
    }
    for ingress in group.members.values().map(|member| &member.served.ingress) {
        for tls in Ingress::of(ingress).tls() {
            tls.hosts()
                .texts()
                .for_each(|name| add(ingress.namespace(), tls.secret_name().text(), name));
        }
    }
    all
}
