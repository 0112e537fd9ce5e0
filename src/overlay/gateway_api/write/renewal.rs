//! Keeps cert-manager renewing the Secrets of the hosts that move.

use std::collections::HashSet;

use super::companions::Companions;
use crate::engine::{Renewal, Stream};
use crate::k8s::names::NamespacedName;
use crate::k8s::view::Ingress;
use crate::model::{Finding, Object};
use crate::overlay::gateway_api::neighbours::certificates;

/// Every entry of `tls` counts, also one that no listener gets: the backend may mount its Secret.
pub fn keep_up(
    stream: &Stream,
    ingresses: &[&Object],
    companions: &mut Companions,
    findings: &mut Vec<Finding>,
) -> Renewal {
    let (mut checked, mut renewal) = (HashSet::new(), Renewal::None);
    for ingress in ingresses {
        for tls in Ingress::of(ingress)
            .tls()
            .filter(|tls| !tls.secret_name().text().is_empty())
        {
            let secret = NamespacedName::new(ingress.namespace(), tls.secret_name().text());
            if !companions.renewed.contains_key(&secret) {
                match certificates::spec(ingress, tls) {
                    Ok(Some(spec)) => companions.certificate(ingress, &secret, spec),
                    Ok(None) => {}
                    Err(finding) => findings.push(finding),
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
                let found = certificates::find_issuer(stream, ingress, issuer);
                let fault = found.as_ref().and_then(certificates::check_issuer);
                renewal = renewal.max(if found.is_some() && fault.is_none() {
                    Renewal::GoesOn
                } else {
                    Renewal::MayNeedIngress
                });
                findings.extend(fault);
            }
        }
    }
    renewal
}
