//! The labels by which ingress-gce picks Nodes and finds their zones.

use super::entry::Options;
use crate::engine::Edit;
use crate::k8s::target::WholeRegex;
use crate::k8s::view::Metadata;
use crate::k8s::workload::MASTER_ROLE;
use crate::model::{Finding, Object, Path, Severity, code};

const EXCLUDE: &str = "node.kubernetes.io/exclude-from-external-load-balancers";
const OLDER_EXCLUSIONS: [&str; 2] = [MASTER_ROLE, "alpha.service-controller.kubernetes.io/exclude-balancer"];
const ZONE: &str = "topology.kubernetes.io/zone";

pub fn takes_traffic(node: &Object) -> bool {
    ![EXCLUDE]
        .iter()
        .chain(&OLDER_EXCLUSIONS)
        .any(|key| has_label(node, key))
}

fn has_label(node: &Object, key: &str) -> bool {
    Metadata::of(node).labels().contains_key(key)
}

fn label_path(key: &str) -> Path {
    Path::from("metadata.labels").key(key)
}

pub fn label(edit: &mut Edit, nodes: &[Object], options: &Options) -> Result<(), Finding> {
    let is_idle = |pattern: &&WholeRegex| !options.optional && !nodes.iter().any(|node| pattern.matches(node.name()));
    for (option, patterns) in [
        ("externalNodes", &options.external_nodes),
        ("gceNodes", &options.gce_nodes),
    ] {
        for pattern in patterns.0.iter().filter(is_idle) {
            let message = format!("the {option} pattern `{}` matches no Node in the input", pattern.text);
            let help = "it must match a whole name; Nodes come from `kubectl get nodes -o yaml`";
            edit.report(Finding::new(code::GCE_NODES, message).help(help));
        }
    }
    nodes.iter().try_for_each(|node| label_one(edit, node, options))
}

fn label_one(edit: &mut Edit, node: &Object, options: &Options) -> Result<(), Finding> {
    let draft = edit.draft(node);
    if let Some(zone) = options.zone.as_deref().filter(|_| !has_label(node, ZONE)) {
        draft
            .because("ingress-gce reads the zone from a label")
            .set(label_path(ZONE), zone)?;
    }
    match (options.external_nodes.matches(node), options.gce_nodes.matches(node)) {
        (true, true) => {
            let finding = node.finding(
                code::GCE_NODES,
                "metadata.name",
                "it matches both externalNodes and gceNodes",
            );
            return Err(finding
                .help("narrow one of the patterns")
                .with_severity(Severity::Error));
        }
        (true, false) if !has_label(node, EXCLUDE) => {
            draft
                .because("it is outside GCE, so the balancer must leave it out")
                .set(label_path(EXCLUDE), "true")?;
        }
        (false, true) => {
            if draft.remove(label_path(EXCLUDE)).is_some() {
                draft
                    .because("it is in GCE and should take traffic")
                    .remove_if_empty("metadata.labels");
            }
            if let Some(key) = OLDER_EXCLUSIONS.into_iter().find(|key| has_label(node, key)) {
                let message = format!("ingress-gce still leaves it out, for its {key} label");
                let finding = node.finding(code::GCE_NODES, label_path(key), message);
                edit.report(finding.help("remove that label if nothing else depends on it"));
            }
        }
        _ => {}
    }
    Ok(())
}
