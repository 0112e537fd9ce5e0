//! The steps of the cut-over, as far as this input needs them.

use crate::engine::{GatewayMove, Inventory, Renewal};
use crate::model::{Finding, code};
use crate::wording::{Command, listed, listed_up_to};

/// What to do, and how.
type Step = (String, String);

pub fn steps(example: &GatewayMove, inventory: &Inventory) -> Vec<Finding> {
    let steps = [
        prepare(example, inventory),
        guard_balancer(inventory),
        Some(apply(example)),
        Some(probe()),
        renew(inventory),
        Some(move_dns(example, inventory)),
        repoint(inventory),
        Some(remove_ingresses(example, inventory)),
    ];
    let finding = |(index, (message, help)): (usize, Step)| {
        Finding::new(code::ROUTE_CUT_OVER, format!("{}. {message}", index + 1)).help(help)
    };
    steps.into_iter().flatten().enumerate().map(finding).collect()
}

fn prepare(example: &GatewayMove, inventory: &Inventory) -> Option<Step> {
    let needs = Vec::from_iter(inventory.needs.iter().copied()).join("; ");
    let message = match &example.class {
        Some(_) if example.is_class_there && needs.is_empty() => return None,
        Some(class) if example.is_class_there => format!("prepare the implementation of the GatewayClass {class}"),
        Some(class) => format!(
            "install Gateway API's standard CRDs, 1.5 or later, and the implementation of the GatewayClass {class}"
        ),
        None => format!(
            "have the Gateway {}/{} take the routes",
            example.namespace, example.name
        ),
    };
    Some((message, needs))
}

fn guard_balancer(inventory: &Inventory) -> Option<Step> {
    let guards = Some(&inventory.balancer_guards).filter(|guards| !guards.is_empty())?;
    Some((
        format!(
            "give the Gateway's Service the guards of the old controller's: {}",
            listed(guards)
        ),
        "without them, the next step opens every host at the new address".to_owned(),
    ))
}

fn apply(example: &GatewayMove) -> Step {
    let wait = Command::new("kubectl wait --for=condition=Programmed gateways.gateway.networking.k8s.io")
        .operand(&example.name)
        .option("-n", &example.namespace);
    let message = if example.keeps_ingresses {
        "apply the manifests; the Ingresses go on serving"
    } else {
        "apply the manifests without pruning, as the old Ingresses must serve until DNS has moved"
    };
    (message.to_owned(), wait.to_string())
}

fn probe() -> Step {
    let message =
        "prove that the Gateway answers as the old controller does, also from a client that the guards must refuse";
    let help = "lbfix --probe OLD_ADDRESS,NEW_ADDRESS, with the paths and options of this run";
    (message.to_owned(), help.to_owned())
}

fn renew(inventory: &Inventory) -> Option<Step> {
    let help =
        "an HTTP-01 issuer needs a `gatewayHTTPRoute` solver, and cert-manager its Gateway API support turned on";
    (inventory.renewal == Renewal::MayNeedIngress)
        .then(|| ("have cert-manager renew without an Ingress".to_owned(), help.to_owned()))
}

/// A stream need not show that its cluster has external-dns.
fn move_dns(example: &GatewayMove, inventory: &Inventory) -> Step {
    let mut message = "point DNS at the Gateway".to_owned();
    if !inventory.controller_names.is_empty() {
        message += &format!(
            ", and give its Service the old one's {}",
            listed_up_to(4, inventory.controller_names.iter())
        );
    }
    let help = match inventory.has_external_dns || example.cluster.is_none() {
        true => "for external-dns, add its `gateway-httproute` source only now, and then remove the `ingress` one",
        false => "",
    };
    (message + "; pointing it back undoes the move", help.to_owned())
}

fn repoint(inventory: &Inventory) -> Option<Step> {
    let pointers = Some(&inventory.pointers).filter(|pointers| !pointers.is_empty())?;
    Some((
        format!(
            "put the Gateway's Service in place of the old controller's in {}",
            listed_up_to(8, pointers.iter())
        ),
        "a tunnel or a record that leads there must keep doing so for each host that is blocked".to_owned(),
    ))
}

fn remove_ingresses(example: &GatewayMove, inventory: &Inventory) -> Step {
    let in_files = (example.keeps_ingresses && example.cluster.is_some())
        .then(|| format!("run again with {}", Command::set("gateway-api.keepIngress", "false")));
    let orphans = "add `--cascade=orphan` to `kubectl delete`, or their Certificates go with them";
    let gateway = (example.is_gateway_new && example.is_with_controller)
        .then(|| "keep the Gateway's file when you remove the controller beside it".to_owned());
    let help = in_files
        .into_iter()
        .chain(gateway)
        .chain((inventory.renewal > Renewal::None).then(|| orphans.to_owned()));
    let message = "when the old controller's log is quiet, delete the Ingresses of the moved hosts";
    (message.to_owned(), help.collect::<Vec<_>>().join("; "))
}
