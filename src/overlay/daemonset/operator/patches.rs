//! The patches that make one gateway a DaemonSet, joined to those that it has.

use serde_json::{Value, json};

use crate::controllers::istio::{self, Component, INGRESS_GATEWAYS};
use crate::engine::Draft;
use crate::k8s::view::{Field, K8sOverlay, OverlayPatch, PodTemplate, Workload};
use crate::model::{Fields, Finding, Path, Version, code};
use crate::overlay::daemonset::overrides::Overrides;
use crate::overlay::daemonset::rollout::{self, OldStrategy};
use crate::patch::istio::IstioPatch;

pub fn write(
    draft: &mut Draft,
    gateway: &Component,
    overrides: &Overrides,
    kube_version: Version,
) -> Result<Option<Finding>, Finding> {
    let at = patch_list(draft, gateway)?;
    let patches: Vec<OverlayPatch> = draft.get(&at).items().iter().map(OverlayPatch::new).collect();
    let rendered = rendered_strategies(draft, gateway, &patches);
    let rendered = Workload::new(&rendered);
    let own = rendered.update_strategy();
    let is_deployments = !own.is_present();
    let old = OldStrategy {
        strategy: if is_deployments { rendered.strategy() } else { own },
        is_deployments,
    };
    let obstacle = rollout::surge_obstacle(PodTemplate::new(&template(gateway, &patches)), kube_version);
    let (strategy, loss) = rollout::decide(draft, &gateway.spec.name().path(), overrides, old, obstacle)?;

    let list = draft.list(&at)?;
    ensure(list, json!({"path": "kind", "value": "DaemonSet"}));
    ensure(list, json!({"path": "spec.strategy"}));
    ensure(list, json!({"path": "spec.replicas"}));
    if is_deployments || *own.value() != strategy {
        ensure(list, json!({"path": "spec.updateStrategy", "value": strategy}));
    }
    Ok(loss)
}

/// Up to Istio 1.23 only the last overlay for an object counts, so the patches join that one.
fn patch_list(draft: &mut Draft, gateway: &Component) -> Result<Path, Finding> {
    let name = gateway.spec.name().text();
    if name.is_empty() {
        return Err(draft
            .finding(code::WRONG_TYPE, gateway.spec, "this gateway has no name")
            .help("give it one"));
    }
    let at = gateway.spec.overlay_list().path();
    let overlays = draft.list(&at)?;
    let is_for_it = |overlay: K8sOverlay| overlay.kind().text() == "Deployment" && overlay.name().text() == name;
    let last = overlays.iter().map(K8sOverlay::new).rposition(is_for_it);
    let position = last.unwrap_or_else(|| {
        overlays.push(json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": name}));
        overlays.len() - 1
    });
    Ok(at.index(position).at("patches"))
}

/// A Deployment with only the `strategy` that the chart renders, and any `updateStrategy`, once the patches that set
/// them have run.
fn rendered_strategies(draft: &Draft, gateway: &Component, patches: &[OverlayPatch]) -> Value {
    let own = gateway.spec.strategy();
    let values = istio::gateway_values(&draft.value, gateway.section);
    let amount = |candidates: [Field; 2], default: &str| {
        let stated = candidates.into_iter().find(|amount| !amount.is_null());
        stated.map_or(default.into(), |amount| amount.value().clone())
    };
    let mut rendered = json!({"spec": {"strategy": {
        "type": own.strategy_type().as_str().unwrap_or("RollingUpdate"),
        "rollingUpdate": {
            "maxSurge": amount([own.max_surge(), values.rolling_max_surge()], "100%"),
            "maxUnavailable": amount([own.max_unavailable(), values.rolling_max_unavailable()], "25%"),
        },
    }}});
    for patch in patches.iter().filter(|patch| !patch.new_value().is_null()) {
        let path = patch.target().text();
        if path.to_lowercase().contains("strategy") {
            // One that does not fit is for istioctl to report.
            _ = IstioPatch::new(path, patch.new_value().value()).apply(&mut rendered);
        }
    }
    rendered
}

/// As much of the pod template as decides whether it can surge. Host ports can come only from patches.
fn template(gateway: &Component, patches: &[OverlayPatch]) -> Value {
    let binds_host = patches.iter().any(|patch| {
        let key = patch.target().text().rsplit('.').next().unwrap_or_default();
        IstioPatch::new(key, patch.new_value().value())
            .value
            .is_some_and(|value| binds_host(key, &value))
    });
    let spec = json!({"hostNetwork": binds_host, "affinity": gateway.spec.affinity().value()});
    json!({"metadata": {"labels": labels(gateway)}, "spec": spec})
}

/// The labels that the chart gives a gateway's pods, and the component's own.
fn labels(gateway: &Component) -> Value {
    let app = if gateway.section == INGRESS_GATEWAYS {
        "ingressgateway"
    } else {
        "egressgateway"
    };
    let defaults = [("app", format!("istio-{app}").into()), ("istio", app.into())];
    let own = gateway.spec.labels().entries().map(|(key, value)| (key, value.clone()));
    defaults.into_iter().chain(own).collect()
}

fn binds_host(key: &str, value: &Value) -> bool {
    match key {
        "hostNetwork" => value == true,
        "hostPort" => value.as_u64().is_some_and(|port| port > 0),
        _ => {
            value.fields().any(|(key, value)| binds_host(key, value))
                || value.items().iter().any(|item| binds_host("", item))
        }
    }
}

/// Makes this patch the last word on its path.
fn ensure(list: &mut Vec<Value>, patch: Value) {
    let new = OverlayPatch::new(&patch);
    let path = new.target().text();
    let touches_path = |other: &&mut Value| {
        let rest = OverlayPatch::new(other).target().text().strip_prefix(path);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    match list.iter_mut().rfind(touches_path) {
        Some(last) if OverlayPatch::new(last).target().text() == path => {
            if OverlayPatch::new(last).new_value().value() != new.new_value().value() {
                *last = patch;
            }
        }
        _ => list.push(patch),
    }
}
