//! Keeps cert-manager renewing the Secrets of the hosts that move.

use std::collections::HashSet;

use super::companions::Companions;
use crate::engine::Edit;
use crate::k8s::view::Ingress;
use crate::model::{Finding, Object};
use crate::overlay::gateway_api::conclusion::Tally;
use crate::overlay::gateway_api::neighbours::certificates;
use crate::overlay::gateway_api::plan::Reference;

/// Every entry of `tls` counts, also one that no listener gets: the backend may mount its Secret.
pub fn keep_up(ingresses: &[&Object], companions: &mut Companions, edit: &mut Edit) {
    let mut checked = HashSet::new();
    for ingress in ingresses {
        for tls in Ingress::of(ingress)
            .tls()
            .filter(|tls| !tls.secret_name().text().is_empty())
        {
            let secret = Reference::new(ingress.namespace(), tls.secret_name().text());
            if !companions.renewed.contains_key(&secret) {
                match certificates::spec(ingress, tls) {
                    Ok(Some(spec)) => companions.certificate(ingress, &secret, spec),
                    Ok(None) => {}
                    Err(finding) => edit.report(finding),
                }
            }
            let Some(issuer) = companions.renewed.get(&secret) else {
                continue;
            };
            let scope = if issuer["kind"] == "ClusterIssuer" {
                ""
            } else {
                ingress.namespace()
            };
            if checked.insert((issuer.clone(), scope)) {
                edit.report(Finding::of_tally(Tally::CertManager));
                certificates::check_issuer(edit.stream, ingress, issuer)
                    .into_iter()
                    .for_each(|finding| edit.report(finding));
            }
        }
    }
}
