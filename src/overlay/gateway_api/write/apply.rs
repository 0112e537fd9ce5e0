//! Puts the written objects into the stream.

use super::gateway::GatewayChange;
use super::output::WrittenObjects;
use super::replace;
use crate::controllers::vendor::Vendor;
use crate::engine::{Edit, Side};
use crate::k8s::view::Gateway;
use crate::model::Finding;

pub fn apply(
    mut written: WrittenObjects,
    keeps_ingresses: bool,
    vendor: Vendor,
    edit: &mut Edit,
) -> Result<(), Finding> {
    let mut beside = written.gateway_place.clone().map(|(first, _)| (first, Side::Before));
    for gateway in written.gateways {
        match (gateway.change, &written.gateway_place) {
            (GatewayChange::Add, Some((first, _))) => {
                edit.add(
                    gateway.expected,
                    Side::Before,
                    first,
                    Some("takes the traffic for the routes".to_owned()),
                );
            }
            (
                GatewayChange::Extend {
                    gateway,
                    listeners,
                    opened,
                },
                _,
            ) => {
                beside = Some((gateway.clone(), Side::After));
                let draft = edit.draft(&gateway).because("more routes attach to it");
                if !listeners.is_empty() {
                    draft.list(Gateway::of(&gateway).listener_list())?.extend(listeners);
                }
                opened.into_iter().try_for_each(|field| draft.set(field, "All"))?;
            }
            _ => {}
        }
    }
    if let Some((neighbour, side)) = beside {
        for value in written.of_gateway {
            edit.add(
                value,
                side,
                &neighbour,
                Some("does at the Gateway what the controller does".to_owned()),
            );
        }
    }
    for ingress in written.ingresses {
        for value in written.policies.remove(&ingress.id).unwrap_or_default() {
            edit.add(
                value,
                Side::Before,
                ingress,
                Some(format!("holds for the routes of {ingress}")),
            );
        }
        let mut own = written.routes.remove(&ingress.id).unwrap_or_default().into_iter();
        if !keeps_ingresses && !written.kept.contains(&ingress.id) {
            if !replace::is_spent(ingress, &written.hostnames, vendor) {
                replace::cut_moved_rules(ingress, &written.hostnames, edit)?;
            } else if let Some((route, value)) = own.next() {
                replace::turn_into(ingress, &route, value, edit);
            } else {
                edit.remove(ingress);
            }
        }
        for (_, value) in own {
            edit.add(value, Side::After, ingress, Some(format!("serves what {ingress} does")));
        }
    }
    for (ingress, values) in written.companions {
        for value in values {
            edit.add(
                value,
                Side::After,
                &ingress,
                Some(format!("goes with the routes of {ingress}")),
            );
        }
    }
    written.findings.into_iter().for_each(|finding| edit.report(finding));
    Ok(())
}
